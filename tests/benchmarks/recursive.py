"""rls --follow must take the same time a row, and the same memory, however many rows have gone by.

    python tests/benchmarks/recursive.py [--rows 10000]

Each stream is followed to that many rows and to ten times as many, beside the textbook recursion in NumPy. Times are
CPU time, less that of a run of 100 rows. Needs a Unix system. The exit status is 1 if a bar is missed.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import ENVIRONMENT, LMSCLI, python

START_ROWS = 100
TIME_BAR, MEMORY_BAR = 1.25, 1.05
NUMPY = """
import sys, numpy as np
np.seterr(all="ignore")
forgetting, estimate, spread = float(sys.argv[1]), np.zeros(3), 1e8 * np.eye(3)
next(sys.stdin)
for line in sys.stdin:
    u, v, y = map(float, line.split(","))
    row = np.array([1, u, v])
    gain = spread @ row / (forgetting + row @ spread @ row)
    estimate = estimate + gain * (y - row @ estimate)
    spread = (spread - np.outer(gain, row @ spread)) / forgetting
    print(*(f"{value:.6g}" for value in estimate), flush=True)
"""


def write_rows(path, count, is_stuck):
    """y = 1 + 2u − v + noise. A stuck input stops varying after 50 rows."""
    draw = random.Random(1).gauss
    with path.open("w") as stream:
        print("u,v,y", file=stream)
        for row in range(count):
            u, v = (0.5, 2.0) if is_stuck and row >= 50 else (draw(0, 1), draw(0, 1))
            print(f"{u:.6f},{v:.6f},{1 + 2 * u - v + draw(0, 0.1):.6f}", file=stream)


def measure(command, path):
    """CPU seconds, peak megabytes and the last line of output."""
    with path.open("rb") as rows:
        child = subprocess.Popen(command, stdin=rows, stdout=subprocess.PIPE, env=ENVIRONMENT, text=True)
        last = ""
        for line in child.stdout:
            last = line
        _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"{command[:3]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), last.strip()


def compare(label, forgetting, is_stuck, rows, folder):
    commands = [LMSCLI, "rls", "-", "--follow", "--forgetting", forgetting, "--get", "solution", "--digits", "6"]
    counts, ours, theirs = (START_ROWS, rows, 10 * rows), [], []
    for count in counts:
        write_rows(path := folder / "rows.csv", count, is_stuck)
        ours.append(measure(commands, path))
        theirs.append(measure([*python(NUMPY), forgetting], path))

    def microseconds(runs, place):
        return 1e6 * (runs[place][0] - runs[0][0]) / (counts[place] - START_ROWS)

    print(label)
    for place in (1, 2):
        own, peer = microseconds(ours, place), microseconds(theirs, place)
        print(f"  {counts[place]:>9,} rows: {own:.0f} µs a row, {ours[place][1]:.1f} MB (NumPy: {peer:.0f} µs a row)")
    print(f"  last estimate: {ours[2][2]} (NumPy: {theirs[2][2]})")
    time, memory = microseconds(ours, 2) / microseconds(ours, 1), ours[2][1] / ours[1][1]
    is_met = time <= TIME_BAR and memory <= MEMORY_BAR
    verdict = "ok" if is_met else "MISSED"
    print(f"  time {time:.2f}× (at most {TIME_BAR}), memory {memory:.2f}× (at most {MEMORY_BAR}) {verdict}", flush=True)
    return is_met


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=10_000)
    rows = parser.parse_args().rows
    streams = [("No forgetting", "1", False), ("λ = 0.99", "0.99", False), ("λ = 0.99, stuck input", "0.99", True)]
    with tempfile.TemporaryDirectory() as folder:
        results = [compare(*stream, rows, Path(folder)) for stream in streams]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
