"""A level in white noise, with N samples, beside the time that SymPy takes to load.

Run: python tests/benchmarks/samples.py
"""

import sys

from timing import LMSCLI, medians, python, show_ratio

SAMPLES = "X[1..N] ~ Normal(A, var=s)"
PRIOR = "A ~ Normal(m, var=v)"
MODELS = dict.fromkeys(["linear-lms", "mmse"], f"{PRIOR}; {SAMPLES}") | dict.fromkeys(["blue", "mle", "crlb"], SAMPLES)
SIZES = {"N a symbol": [], "N = 10,000": ["--set", "N=10000"]}


def main():
    commands = {
        f"{command}, {size}": [LMSCLI, command, "--model", model, "--estimate", "A", "--from", "X", *setting]
        for command, model in MODELS.items()
        for size, setting in SIZES.items()
    }
    *times, loading = medians([*commands.values(), python("import sympy")], 9)
    met = [show_ratio(f"{label} / import sympy", own, loading, 3) for label, own in zip(commands, times, strict=True)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
