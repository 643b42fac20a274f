"""Timing whole processes side by side."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

LMSCLI = shutil.which("lmscli", path=Path(sys.executable).parent)
# An installed package has its bytecode; so must a checkout that is being measured.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def seconds(command, timeout=None):
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=ENVIRONMENT, timeout=timeout)
    return time.perf_counter() - started


def medians(commands, repeats):
    """For each command. They take turns, so that a change in the machine's load falls on all alike."""
    for command in commands:
        seconds(command)
    rounds = [[seconds(command) for command in commands] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def python(script):
    return [sys.executable, "-c", script]


def show_ratio(label, ours, theirs, bar):
    """Prints the ratio beside its bar, and says whether it is met."""
    ratio = ours / theirs
    print(
        f"{label}: {ours:.3f} s / {theirs:.3f} s = {ratio:.3g} (at most {bar:g}) {'ok' if ratio <= bar else 'MISSED'}"
    )
    return ratio <= bar
