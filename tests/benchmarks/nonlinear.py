"""The time and memory of nls on a long table, beside Polars and curve_fit; and how many of NIST's sets it solves.

    python tests/benchmarks/nonlinear.py [FOLDER] [--rows 1000000]

FOLDER holds NAME.csv for each set, and certified.json with each one's response, model, estimates and rss.

With no start, a set is solved
when the rss and every parameter agree with all 11 certified digits. The parameters may come in another
order, as they do when like terms (two peaks, three exponentials) are swapped; those sets are counted apart as well.
A change of sign is a miss. curve_fit sets out from its default, all ones, and needs only 4 digits of the rss.
"""

import argparse
import json
import subprocess
import tempfile
import time
import warnings
from decimal import Decimal
from pathlib import Path

import numpy as np
from scipy.optimize import curve_fit
from tables import side_by_side
from timing import LMSCLI, python, show_ratio

from lmscli.algebra.scope import Scope
from lmscli.commands.shared.curves.arithmetic import FLOATS
from lmscli.commands.shared.curves.program import Program
from lmscli.errors import Source
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Name

SCRIPT = """
import numpy as np
import polars as pl
from scipy.optimize import curve_fit
table = pl.read_csv({path!r})
print(curve_fit(lambda x, a, k, c: a * np.exp(-k * x) + c, table["x"].to_numpy(), table["y"].to_numpy(), [4, 0.5, 0.5]))
"""
RATIO, MEGABYTES = 3, 300


def agrees(value, certified):
    return abs(value - certified) <= Decimal(1).scaleb(certified.as_tuple().exponent)


def verdict(path, known):
    command = [LMSCLI, "nls", str(path), "--fit", f"{known['response']} = {known['model']}", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    if done.returncode:
        return f"missed (exit {done.returncode})"
    result = json.loads(done.stdout, parse_float=Decimal)
    by_name = dict(zip(result["parameters"], result["solution"], strict=True))
    values = [by_name[name]["value"] for name in sorted(by_name)]
    certified = [Decimal(text) for text in known["estimates"]]
    if not agrees(result["rss"]["value"], Decimal(known["rss"])):
        return f"missed (rss {result['rss']['value']:.6g}, certified {known['rss']})"
    if all(map(agrees, values, certified)):
        return "solved"
    return "solved, terms swapped" if all(map(agrees, sorted(values), sorted(certified))) else "missed (same rss)"


def scipy_solves(path, known):
    table = np.genfromtxt(path, delimiter=",", names=True)
    columns = {Name(name): table[name] for name in table.dtype.names}
    names = [f"b{k + 1}" for k in range(len(known["estimates"]))]
    with Scope().entered(), warnings.catch_warnings(action="ignore"):
        program = Program(names, columns, table.dtype.names)

        def value(text, point):
            given = columns | dict(zip(map(Name, names), point, strict=False))
            return program.run([program.slot(parse_formula(Source(text)))], FLOATS, given)[0]

        response = value(known["response"], [])
        try:
            point = curve_fit(lambda _, *point: value(known["model"], point), None, response, np.ones(len(names)))[0]
        except (RuntimeError, ValueError):
            return False
        return abs(np.sum((response - value(known["model"], point)) ** 2) / float(known["rss"]) - 1) < 1e-4


def count_solved(folder):
    verdicts, peers = [], 0
    for name, known in json.loads((folder / "certified.json").read_text()).items():
        started = time.perf_counter()
        verdicts.append(verdict(folder / f"{name}.csv", known))
        print(f"{name:10}{time.perf_counter() - started:5.1f} s  {verdicts[-1]}", flush=True)
        peers += scipy_solves(folder / f"{name}.csv", known)
    solved = sum(each.startswith("solved") for each in verdicts)
    swapped = solved - verdicts.count("solved")
    print(f"With no start: nls {solved} of {len(verdicts)} ({swapped} with terms swapped), curve_fit {peers}")
    return solved


def time_long_table(rows):
    random = np.random.default_rng(1)
    x = np.linspace(0, 10, rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "decay.csv")
        table = np.column_stack([x, 5 * np.exp(-0.7 * x) + 1 + random.normal(0, 0.1, rows)])
        np.savetxt(path, table, "%.6f", ",", header="x,y", comments="")
        ours = [LMSCLI, "nls", str(path), "--fit", "y = a*exp(-k*x) + c"]
        started = [*ours, "--start", "a=4, k=0.5, c=0.5"]
        commands = {"with a start": started, "with a start, JSON": [*started, "--json"], "with no start": ours}
        runs = side_by_side(f"{rows:,} rows", commands | {"curve_fit": python(SCRIPT.format(path=str(path)))}, 5)
    mine = runs["with a start"]
    print(f"Memory: {mine.megabytes:.0f} MB (at most {MEGABYTES})")
    return (
        show_ratio("nls with a start", mine.seconds, runs["curve_fit"].seconds, RATIO) and mine.megabytes <= MEGABYTES
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--rows", type=int, default=1_000_000, help="0 leaves the long table out")
    arguments = parser.parse_args()
    is_fast = not arguments.rows or time_long_table(arguments.rows)
    raise SystemExit(not is_fast or (arguments.folder is not None and count_solved(arguments.folder) < 20))
