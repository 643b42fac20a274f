"""Wiener filters and a tall linear model, against the scripts that a user would write.

python -m tests.benchmarks.filters
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

from tests.benchmarks.timing import LMSCLI, medians, python, show_ratio

FROM_SAMPLES = """
import numpy as np, polars as pl
table = pl.read_csv({path!r})
x, d = table["x"].to_numpy(), table["d"].to_numpy()
n = len(x)
r = np.array([x[k:] @ x[: n - k] for k in range(32)]) / n
g = np.array([d[k:] @ x[: n - k] for k in range(32)]) / n
lags = np.arange(32)
w = np.linalg.solve(r[abs(lags[:, None] - lags)], g)
print(w, d @ d / n - g @ w)
"""

FROM_MODEL = """
import numpy as np
from scipy.linalg import solve_toeplitz
g = 0.8 ** np.arange(512)
r = g.copy()
r[0] += 1
w = solve_toeplitz(r, g)
print(w, 1 - g @ w)
"""

TALL_MODEL = """
import numpy as np
H = np.loadtxt({path!r}, delimiter=",")
C = np.linalg.inv(np.eye(10) + H.T @ H / 0.25)
K = C @ H.T / 0.25
print(K, C, np.trace(C))
"""


def write_signals(path, count):
    random = np.random.default_rng(1)
    d = lfilter([0.6], [1, -0.8], random.standard_normal(count))
    pl.DataFrame({"x": d + random.standard_normal(count), "d": d}).write_csv(path, float_precision=6)


def write_gain(path, count):
    np.savetxt(path, np.random.default_rng(2).standard_normal((count, 10)), fmt="%.6f", delimiter=",")


def cases(folder):
    """Each label with our command, the peer's, and the bar for their ratio."""
    signals, gain = str(folder / "signals.csv"), str(folder / "gain.csv")
    write_signals(signals, 1_000_000)
    write_gain(gain, 2_000)
    model = ["--signal-acf", "0.8^k", "--noise-var", "1", "--taps", "512"]
    tall = ["--H", f"@{gain}", "--prior-cov", "1", "--noise-cov", "0.25"]
    return [
        ("wiener, 1M samples, 32 taps", ["wiener", signals, "--taps", "32"], FROM_SAMPLES.format(path=signals), 1.5),
        ("wiener, 512 taps from a formula", ["wiener", *model], FROM_MODEL, 2),
        ("lmmse, H of 2,000 x 10", ["lmmse", *tall], TALL_MODEL.format(path=gain), 3),
    ]


def main():
    with tempfile.TemporaryDirectory() as folder:
        met = [
            show_ratio(label, *medians([[LMSCLI, *ours], python(theirs)], 21), bar)
            for label, ours, theirs, bar in cases(Path(folder))
        ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
