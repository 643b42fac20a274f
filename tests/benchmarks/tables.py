"""Large tables: lmscli beside a Polars + NumPy script and a pandas + statsmodels one, as whole processes.

    python tests/benchmarks/tables.py [--runs 5] [--folder DIR] [--skip-largest]

Needs the `bench` extra, a Unix system (for a child's peak memory) and 3 GB of disk. The commands take turns, and the
median is reported. The exit status is 1 if a bar is missed or the solutions disagree.
"""

import argparse
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from timing import ENVIRONMENT

GENERATE = """
import sys, numpy as np, polars as pl
path, rows, columns, places = sys.argv[1], *map(int, sys.argv[2:])
random = np.random.default_rng(1)
slopes = random.normal(size=columns - 1)
with open(path, "wb") as stream:
    for start in range(0, rows, 100_000):
        x = random.normal(size=(min(rows - start, 100_000), columns - 1))
        frame = pl.DataFrame(x, schema=[f"x{k}" for k in range(1, columns)], orient="row")
        frame = frame.with_columns(y=1 + x @ slopes + random.normal(size=len(x)))
        frame.write_csv(stream, include_header=not start, float_precision=places or None)
"""
POLARS = """
import sys, numpy as np, polars as pl
table = pl.read_csv(sys.argv[1]).to_numpy()
design = np.column_stack([np.ones(len(table)), table[:, :-1]])
print(*np.linalg.lstsq(design, table[:, -1])[0])
"""
STATSMODELS = """
import sys, pandas as pd, statsmodels.api as sm
table = pd.read_csv(sys.argv[1])
fit = sm.OLS(table["y"], sm.add_constant(table.drop(columns="y"))).fit()
print(*fit.params, *fit.bse)
"""
LMSCLI = str(Path(sys.executable).with_name("lmscli"))


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def run(command: list[str]) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, env=ENVIRONMENT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{command[:2]} failed")
        output.seek(0)
        unit = 1 if sys.platform == "darwin" else 1024
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6, output.read())


def side_by_side(title: str, commands: dict[str, list[str]], runs: int) -> dict[str, Run]:
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(runs)]
    results = {}
    print(title)
    for name in commands:
        seconds, cpu_seconds, megabytes, outputs = zip(*(each[name] for each in rounds), strict=True)
        results[name] = Run(statistics.median(seconds), statistics.median(cpu_seconds), max(megabytes), outputs[0])
        print("  {:<22}{:7.2f} s{:7.2f} s of CPU{:7.0f} MB".format(name, *results[name]), flush=True)
    return results


def table(folder: Path, rows: int, columns: int, places: int) -> str:
    """With `places` 0, the values are floats printed in full. Another process writes them, to keep this one small."""
    path = folder / f"{rows}x{columns}-{places}.csv"
    if not path.exists():
        draft = path.with_suffix(".part")
        subprocess.run([sys.executable, "-c", GENERATE, draft, *map(str, (rows, columns, places))], check=True)
        draft.rename(path)
    return str(path)


def contenders(path: str) -> dict[str, list[str]]:
    return {
        "lmscli": [LMSCLI, "ls", path],  # the whole report, standard errors included
        "Polars + NumPy": [sys.executable, "-c", POLARS, path],
        "pandas + statsmodels": [sys.executable, "-c", STATSMODELS, path],
    }


def is_shown(numbers: str, report: str) -> bool:
    """Whether each of the numbers that a script printed stands in lmscli's report, to six digits."""
    shown = {abs(float(number)) for number in re.findall(r"\d+(?:\.\d+)?(?:e[+-]\d+)?", report)}
    expected = [abs(float(number)) for number in numbers.split()]
    return all(any(math.isclose(value, each, rel_tol=6e-6) for each in shown) for value in expected)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="keep the generated tables here, to use them again")
    parser.add_argument("--skip-largest", action="store_true", help="leave out the ten million rows")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        million = table(folder, 10**6, 21, 6)
        short = side_by_side("1,000,000 × 21, six decimals", contenders(million), options.runs)
        long = side_by_side("1,000,000 × 21, 17 digits", contenders(table(folder, 10**6, 21, 0)), options.runs)
        wide = side_by_side("2,000 × 500, six decimals", contenders(table(folder, 2000, 500, 6)), options.runs)
        commands = {"all": [LMSCLI, "ls", million], "half": [LMSCLI, "ls", million, "--where", "x1 > 0"]}
        side_by_side("1,000,000 × 21, with and without --where", commands, options.runs)
        bars = [
            ("six decimals / Polars script", short["lmscli"].seconds / short["Polars + NumPy"].seconds, 1),
            ("17 digits / Polars script", long["lmscli"].seconds / long["Polars + NumPy"].seconds, 2),
            ("2,000 × 500 / statsmodels script", wide["lmscli"].seconds / wide["pandas + statsmodels"].seconds, 2),
            ("MB at one million rows", max(short["lmscli"].megabytes, long["lmscli"].megabytes), 300),
        ]
        if not options.skip_largest:
            commands = {"one": [LMSCLI, "ls", million], "ten": [LMSCLI, "ls", table(folder, 10**7, 21, 6)]}
            growth = side_by_side("Millions of rows, lmscli alone", commands, min(options.runs, 3))
            bars.append(("MB at ten million rows", growth["ten"].megabytes, 300))
            bars.append(("time for ten times the rows", growth["ten"].seconds / growth["one"].seconds, 11))
    print()
    for name, measured, bar in bars:
        print(f"{name:<34}{measured:8.2f}  at most {bar:<4} {'holds' if measured <= bar else 'MISSED'}")
    same = all(is_shown(each["pandas + statsmodels"].output, each["lmscli"].output) for each in (short, long, wide))
    print("Estimates and standard errors", "agree" if same else "DISAGREE", "with statsmodels.")
    return 0 if same and all(measured <= bar for _, measured, bar in bars) else 1


if __name__ == "__main__":
    sys.exit(main())
