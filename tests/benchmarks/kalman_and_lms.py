"""kalman and lms-filter on long tables, beside the textbook loops in NumPy. Whole processes are timed.

    python tests/benchmarks/kalman_and_lms.py [--rows 100000] [--repeats 3]

The digits printed are checked against the same loops in 60-digit decimals, which share no code with lmscli. Times are
wall times, with CPU times beside them. Needs a Unix system. The exit status is 1 if a bar is missed.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from operator import mul
from pathlib import Path

from timing import ENVIRONMENT, LMSCLI, python, show_ratio

TIME_BAR, MEGABYTES_BAR = 3, 300
TAPS, STEP = 32, "0.01"
MODEL = {
    "F": "1 0.1 0 0; 0 1 0 0; 0 0 1 0.1; 0 0 0 1",
    "H": "1 0 0 0; 0 0 1 0",
    "Q": "0.001 0.01 0 0; 0.01 0.2 0 0; 0 0 0.001 0.01; 0 0 0.01 0.2",
    "R": "1 0.3; 0.3 2",
}
KALMAN = f"""
import sys, numpy as np
F, H, Q, R = (np.array([row.split() for row in text.split(";")], float) for text in {list(MODEL.values())})
x, P, track = np.zeros(4), 100 * np.eye(4), []
for y in np.loadtxt(sys.argv[1], delimiter=",", skiprows=1):
    x, P = F @ x, F @ P @ F.T + Q
    K = P @ H.T @ np.linalg.inv(H @ P @ H.T + R)
    x, P = x + K @ (y - H @ x), P - K @ H @ P
    if sys.argv[2:]:
        track.append([*x, *np.sqrt(P.diagonal())])
np.savetxt(sys.stdout, track or [x], delimiter=",")
"""
LMS = f"""
import sys, numpy as np
x, d = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1).T
x, w = np.concatenate([np.zeros({TAPS - 1}), x]), np.zeros({TAPS})
for n in range(len(d)):
    window = x[n : n + {TAPS}][::-1]
    w += {STEP} * (d[n] - w @ window) * window
print(*w)
"""


def write_track(path, count):
    """Two positions, each of which drifts with a wandering velocity."""
    draw, state = random.Random(1).gauss, [[0.0, 1.0], [5.0, -1.0]]
    with path.open("w") as stream:
        print("east,north", file=stream)
        for _ in range(count):
            state = [[position + velocity / 10, 0.99 * velocity + draw(0, 0.4)] for position, velocity in state]
            print(*(f"{position + draw(0, 1):.6f}" for position, _ in state), sep=",", file=stream)


def write_signals(path, count):
    """White noise, and its echo through a short filter, in noise."""
    draw, past = random.Random(2).gauss, [0.0, 0.0, 0.0]
    with path.open("w") as stream:
        print("x,d", file=stream)
        for _ in range(count):
            past = [draw(0, 1), *past[:2]]
            print(f"{past[0]:.6f},{past[0] - past[1] / 2 + past[2] / 4 + draw(0, 0.1):.6f}", file=stream)


def rows_of(path):
    with path.open() as stream:
        next(stream)
        yield from ([Decimal(cell) for cell in line.split(",")] for line in stream)


def product(left, right):
    return [[sum(map(mul, row, column)) for column in zip(*right, strict=True)] for row in left]


def combined(left, right, sign=1):
    return [[a + sign * b for a, b in zip(*rows, strict=True)] for rows in zip(left, right, strict=True)]


def precise_kalman(path):
    """The last estimate, in 60 digits. The gain is kept once it has stopped changing in the first 50."""
    f, h, q, r = ([list(map(Decimal, row.split())) for row in text.split(";")] for text in MODEL.values())
    x, p, gain, is_steady = (
        [[Decimal(0)]] * 4,
        [[Decimal(100 * (i == j)) for j in range(4)] for i in range(4)],
        [],
        False,
    )
    for y in rows_of(path):
        if not is_steady:
            p = combined(product(product(f, p), list(zip(*f, strict=True))), q)
            cross = product(h, p)
            (a, b), (c, d) = combined(product(cross, list(zip(*h, strict=True))), r)
            inverse = [[value / (a * d - b * c) for value in row] for row in ((d, -b), (-c, a))]
            before, gain = gain, product(list(zip(*cross, strict=True)), inverse)
            p = combined(p, product(gain, cross), -1)
            p = [[(p[i][j] + p[j][i]) / 2 for j in range(4)] for i in range(4)]
            is_steady = bool(before) and all(abs(e) < 1e-50 for row in combined(gain, before, -1) for e in row)
        x = product(f, x)
        x = combined(x, product(gain, combined([[each] for each in y], product(h, x), -1)))
    return [value for (value,) in x]


def precise_lms(path):
    taps, window = [Decimal(0)] * TAPS, [Decimal(0)] * TAPS
    for x, d in rows_of(path):
        window = [x, *window[:-1]]
        factor = Decimal(STEP) * (d - sum(map(mul, taps, window)))
        taps = [tap + factor * value for tap, value in zip(taps, window, strict=True)]
    return taps


def measure(command):
    """Wall seconds, CPU seconds, peak megabytes and the last line of output."""
    started, last = time.perf_counter(), ""
    child = subprocess.Popen(command, stdout=subprocess.PIPE, env=ENVIRONMENT, text=True)
    for line in child.stdout:
        last = line
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"{command[:3]} failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes, last.strip()


def compare(label, ours, theirs, truth, bar, repeats):
    rounds = [(measure(ours), measure(theirs)) for _ in range(repeats)]
    own, peer = (
        [statistics.median(run[place] for run in runs) for place in range(3)] for runs in zip(*rounds, strict=True)
    )
    printed = list(map(Decimal, rounds[0][0][3].replace(",", " ").split()))
    printed = printed[1:] if "csv" in ours else printed
    are_right = printed[: len(truth)] == list(map(Context(17, ROUND_HALF_UP).plus, truth))
    is_quick = show_ratio(label, own[0], peer[0], bar)
    print(f"  CPU {own[1]:.2f} s / {peer[1]:.2f} s = {own[1] / peer[1]:.2f}; {own[2]:.0f} MB (at most {MEGABYTES_BAR})")
    print(f"  all 17 digits are {'right' if are_right else 'NOT RIGHT'}", flush=True)
    return is_quick and are_right and own[2] <= MEGABYTES_BAR


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, localcontext(prec=60):
        write_track(track := Path(folder) / "track.csv", options.rows)
        write_signals(signals := Path(folder) / "signals.csv", options.rows)
        kalman = [LMSCLI, "kalman", track, "--prior-cov", "100", *(f"--{key}={text}" for key, text in MODEL.items())]
        lms = [LMSCLI, "lms-filter", signals, "--taps", str(TAPS), "--step", STEP, "--get", "taps"]
        state = precise_kalman(track)
        cases = [
            ("kalman, the last estimate", [*kalman, "--get", "solution"], [*python(KALMAN), track], state, TIME_BAR),
            ("kalman, the whole track", [*kalman, "--format", "csv"], [*python(KALMAN), track, "all"], state, TIME_BAR),
            ("lms-filter", lms, [*python(LMS), signals], precise_lms(signals), TIME_BAR),
        ]
        return int(not all([compare(*case, options.repeats) for case in cases]))  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
