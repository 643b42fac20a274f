"""The Python interface, in a script with no main guard and from threads, leaves its caller's process as it was."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import gc, os, signal, sys
from concurrent.futures import ThreadPoolExecutor
import flint, typer.core

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    limits = sys.getrecursionlimit(), sys.get_int_max_str_digits(), gc.get_threshold()
    return handlers, limits, dict(os.environ), list(sys.path), flint.ctx.prec, dict(vars(typer.core.TyperOption))

print("started")
before = state()
import lmscli

def root(digits):
    return lmscli.project(A=[[1], [1]], b=[0, 2], digits=digits).distance.decimal

with ThreadPoolExecutor(2) as pool:
    print(*pool.map(root, [3, 25, 5, 12]))
print(lmscli.linear_lms(var_x="a", cov=1).coefficients, state() == before)
"""


@pytest.mark.slow
def test_a_script_with_threads(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment, timeout=120)
    assert (done.stderr, done.returncode) == ("", 0)
    assert done.stdout == "started\n1.41 1.414213562373095048801689 1.4142 1.41421356237\n[[1/a]] True\n"
