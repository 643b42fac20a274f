"""Start-up, a large exact fit and a long sheet, each beside its peer. Run: python tests/benchmarks/core.py"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import LMSCLI, medians, python, seconds, show_ratio

SYMPY_SMALL = """
from sympy import Matrix
print(Matrix([[1, 0], [1, 1], [1, 2]]).solve_least_squares(Matrix([6, 0, 0])))
"""
NUMPY_SMALL = """
import numpy as np
print(np.linalg.lstsq(np.array([[1, 0], [1, 1], [1, 2]]), np.array([6, 0, 0])))
"""
SYMPY_SYMBOLS = """
from sympy import simplify, sqrt, symbols
a, b, c, X = symbols("a b c X")
gain = c / b
print(simplify(gain * X), simplify(a - gain * c), simplify(gain**2 * b), simplify(c / sqrt(a * b)))
"""
BARE_TYPER = """
import typer
from rich.console import Console
from rich.table import Table

def main(name: str = typer.Option("theta")):
    table = Table("parameter", "estimate")
    table.add_row(name, "5")
    Console().print(table)

typer.run(main)
"""
SYMPY_LARGE = """
from sympy import Matrix
rows = [[int(cell) for cell in line.split(",")] for line in open({path!r}).readlines()[1:]]
print(Matrix([row[:-1] for row in rows]).solve_least_squares(Matrix([row[-1] for row in rows])))
"""


def start_up():
    ours = [LMSCLI, "ls", "--A", "1 0; 1 1; 1 2", "--b", "6 0 0"]
    own, numpy, sympy, typer = medians([ours, *map(python, (NUMPY_SMALL, SYMPY_SMALL, BARE_TYPER))], 30)
    return [
        show_ratio("3×2 ls / NumPy script", own, numpy, 1.25),
        show_ratio("3×2 ls / SymPy script", own, sympy, 0.7),
        show_ratio("3×2 ls / bare Typer", own, typer, 1.3),
    ]


def symbols():
    ours = [LMSCLI, "linear-lms", "--var-theta", "a", "--var-x", "b", "--cov", "c"]
    return [show_ratio("linear-lms in three symbols / SymPy script", *medians([ours, python(SYMPY_SYMBOLS)], 15), 0.6)]


def large_fit(folder):
    generator = random.Random(1)
    path = folder / "large.csv"
    rows = [[generator.randint(-99, 99) for _ in range(101)] for _ in range(200)]
    header = [*(f"x{k}" for k in range(1, 101)), "y"]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))
    (own,) = medians([[LMSCLI, "ls", path, "--no-intercept"]], 5)
    try:
        theirs, label = seconds(python(SYMPY_LARGE.format(path=str(path))), timeout=40 * own), "SymPy"
    except subprocess.TimeoutExpired:
        theirs, label = 40 * own, "SymPy, stopped unfinished"
    return [show_ratio(f"200×100 with standard errors / {label}", own, theirs, 1 / 20)]


def problem_text(generator, number):
    if number % 2:
        variance, cov = generator.randint(4, 9), generator.randint(1, 3)
        stated = (
            f'command = "linear-lms"\nmean_theta = 1\nmean_x = "1/3"\nvar_theta = 5\nvar_x = {variance}\ncov = {cov}'
        )
        return f'[[problem]]\n{stated}\ncheck.mse = "5 - {cov**2}/{variance}"\n'
    low, middle, high = (generator.randint(-9, 9) for _ in range(3))
    stated = f'command = "ls"\nA = "1 0; 1 1; 1 2"\nb = [{low}, {middle}, {high}]'
    return f'[[problem]]\n{stated}\ncheck.solution = "{5 * low + 2 * middle - high}/6, {high - low}/2"\n'


def sheet(folder):
    generator = random.Random(2)
    problems = [problem_text(generator, number) for number in range(200)]
    (folder / "one.toml").write_text(problems[0])
    (folder / "many.toml").write_text("\n".join(problems))
    many, one = medians([[LMSCLI, "run", folder / name] for name in ("many.toml", "one.toml")], 15)
    return [show_ratio("sheet of 200 / sheet of 1", many, one, 6)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(not all(start_up() + symbols() + large_fit(Path(name)) + sheet(Path(name))))
