"""Weights, functions, residuals and large matrices, each beside the script that a user would write.

    python tests/benchmarks/variants.py [--runs 5] [--rows 1000000] [--folder DIR] [--only TEXT]

Needs a Unix system, for a child's peak memory. The commands take turns as whole processes, and the median is reported.
The exit status is 1 if a bar is missed, or if a number that the script prints is not in lmscli's report.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tables import LMSCLI, is_shown, side_by_side, table

MOST_MEGABYTES = 300
GENERATE = """
import sys, numpy as np, polars as pl
random, rows = np.random.default_rng(1), int(sys.argv[2])
x, sigma = random.uniform(0.5, 20, rows), random.uniform(0.5, 2, rows)
y = 1 + 2 * np.sin(x) + 3 * np.log(x) + 4 / x + sigma * random.normal(size=rows)
pl.DataFrame({"x": x, "y": y, "s": sigma.round(int(sys.argv[3]))}).write_csv(sys.argv[1], float_precision=6)
"""
READ = "import sys, numpy as np, polars as pl\ntable = pl.read_csv(sys.argv[1])\n"
CURVE = READ + "x, y, s = (table[name].to_numpy() for name in 'xys')\n"
WEIGHTED = f"""{CURVE}
design = np.column_stack([1 / s, x / s])
print(*np.linalg.lstsq(design, y / s)[0], *np.sqrt(np.diag(np.linalg.inv(design.T @ design))))
"""
FUNCTIONS = f"""{CURVE}
print(*np.linalg.lstsq(np.column_stack([np.ones(len(x)), np.sin(x), np.log(x), 1 / x]), y)[0])
"""
RESIDUALS = f"""{CURVE}
design = np.column_stack([np.ones(len(x)), x])
solution = np.linalg.lstsq(design, y)[0]
fitted = design @ solution
table.with_columns(fitted=fitted, residual=y - fitted).write_csv(sys.argv[2])
print(*solution)
"""
MATRIX = "import sys, numpy as np\ntable = np.loadtxt(sys.argv[1], delimiter=',', skiprows=1)\n"
MATRIX += "A, b = table[:, :-1], table[:, -1]\n"
PROJECTION = f"""{MATRIX}
coefficients = np.linalg.lstsq(A, b)[0]
print(*coefficients, np.linalg.norm(b - A @ coefficients))
"""
SINGULAR = f"""{MATRIX}
solution, _, _, values = np.linalg.lstsq(A, b)
print(*solution, *values)
"""
BY_POLARS = SINGULAR.replace(MATRIX, READ + "A, b = table[:, :-1].to_numpy(), table[:, -1].to_numpy()\n")


class Work(NamedTuple):
    title: str
    arguments: list[str]
    script: list[str]
    bar: float


def curve(folder: Path, rows: int, places: int) -> str:
    """σ has this many decimal places. With two, its values are so few that the weighted sums stay exact."""
    path = folder / f"curve-{rows}-{places}.csv"
    if not path.exists():
        subprocess.run([sys.executable, "-c", GENERATE, path, str(rows), str(places)], check=True)
    return str(path)


def works(folder: Path, rows: int) -> list[Work]:
    path, coarse = curve(folder, rows, 6), curve(folder, rows, 2)
    narrow, wide = table(folder, 1000, 3, 6), table(folder, 2000, 201, 6)
    line, written = [path, "--x", "x", "--y", "y"], str(folder / "residuals.csv")
    formula = "y = a + b*sin(x) + c*log(x) + d/x"
    return [
        Work(f"{rows:,} rows, wls --sigma", ["wls", *line, "--sigma", "s"], [WEIGHTED, path], 2),
        Work(f"{rows:,} rows, wls --sigma, exact", ["wls", coarse, *line[1:], "--sigma", "s"], [WEIGHTED, coarse], 2),
        Work(f"{rows:,} rows, {formula}", ["ls", path, "--fit", formula], [FUNCTIONS, path], 4),
        Work(f"{rows:,} rows, --residuals", ["ls", *line, "--residuals", written], [RESIDUALS, path, written], 3),
        Work("project, 1,000 × 2", ["project", narrow, "--no-intercept"], [PROJECTION, narrow], 3),
        Work("ls --svd, 2,000 × 200", ["ls", wide, "--no-intercept", "--svd"], [SINGULAR, wide], 4),
        Work("ls --svd, the script reading with Polars", ["ls", wide, "--no-intercept", "--svd"], [BY_POLARS, wide], 4),
    ]


def at_the_limits(folder: Path) -> dict[str, list[str]]:
    """Floating point has no right answer to the first, and no exact one to the second, so these have no peer."""
    return {
        "ls --degree 200": [LMSCLI, "ls", curve(folder, 1000, 6), "--x", "x", "--y", "y", "--degree", "200"],
        "project --json": [LMSCLI, "project", table(folder, 1000, 3, 6), "--no-intercept", "--json"],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--folder", type=Path, help="keep the generated tables here, to use them again")
    parser.add_argument("--only", default="", help="run only the work whose title holds this text")
    options = parser.parse_args()
    verdicts = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for work in (each for each in works(folder, options.rows) if options.only in each.title):
            commands = {"lmscli": [LMSCLI, *work.arguments], "script": [sys.executable, "-c", *work.script]}
            ours, theirs = side_by_side(work.title, commands, options.runs).values()
            ratio, agrees = ours.seconds / theirs.seconds, is_shown(theirs.output, ours.output)
            verdicts.append(agrees and ratio <= work.bar and ours.megabytes <= MOST_MEGABYTES)
            print(
                f"  ratio {ratio:.2f} (at most {work.bar}), of CPU {ours.cpu_seconds / theirs.cpu_seconds:.2f};",
                "the numbers agree;" if agrees else "the numbers DISAGREE;",
                "holds" if verdicts[-1] else "MISSED",
            )
        if options.only in (title := "At the limits"):
            side_by_side(f"{title}, with 1,000 rows", at_the_limits(folder), 1)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
