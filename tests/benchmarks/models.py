"""Two symbolic problems beside the time that SymPy takes to load. Run: python tests/benchmarks/models.py"""

import subprocess
import sys

from timing import LMSCLI, medians, python, seconds, show_ratio

COIN = "Theta ~ Uniform(0,1); X ~ Binomial(n, Theta)"
BAND = "X, Theta ~ Density(c, 0<=X<=2, 0<=Theta<=2, X-1<=Theta<=X)"
SYMPY_COIN = """
from sympy import Symbol, simplify
from sympy.stats import Binomial, E, Uniform, covariance, variance
theta = Uniform("Theta", 0, 1)
heads = Binomial("X", Symbol("n", integer=True, positive=True), theta)
print(simplify(covariance(theta, heads) / variance(heads)), E(heads))
"""
PATIENCE = 15


def main():
    question = ["--estimate", "Theta", "--from", "X"]
    commands = [[LMSCLI, "linear-lms", "--model", COIN, *question], [LMSCLI, "mmse", "--model", BAND, *question]]
    coin, band, loading = medians([*commands, python("import sympy")], 15)
    met = [show_ratio("coin with symbolic n / import sympy", coin, loading, 3)]
    met.append(show_ratio("band through mmse / import sympy", band, loading, 3))
    try:
        print(f"sympy.stats on the coin: {seconds(python(SYMPY_COIN), PATIENCE):.1f} s")
    except subprocess.TimeoutExpired:
        print(f"sympy.stats on the coin: no answer in {PATIENCE} s")
    except subprocess.CalledProcessError:
        print("sympy.stats on the coin: it failed")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
