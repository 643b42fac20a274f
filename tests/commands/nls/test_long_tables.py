"""A long table in double-double balls gives the digits that FLINT gives for the same rows."""

import csv
from unittest import mock

import numpy as np
import pytest

from lmscli.commands.shared.curves import descent, long_tables, newton
from tests.support import floats, lmscli, refused, solved

ROWS = 2200


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Doses with zeros among them, a cell with an exponent, a missing one, and padding that makes the file long."""
    random, path = np.random.default_rng(5), tmp_path_factory.mktemp("long") / "doses.csv"
    x, sigma = random.integers(0, 400, ROWS) / 40, random.integers(1, 9, ROWS) / 20
    y = 5 * x / (2 + x) + random.normal(0, sigma)
    lines = [f"{a},{b:.5f},{c},{'note' * 9}" for a, b, c in zip(x, y, sigma, strict=True)]
    lines[700], lines[900] = "1.5e-7,2.5e-2,0.1,note", "1,NA,0.1,note"
    path.write_text("\n".join(["x,y,s,remark", *lines]))
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        "--fit 'y = a/(1 + K/x)' --start 'a=4, K=1' --sigma s",
        "--fit 'y = a*x^p' --start 'a=1, p=1' --weights x",
        "--fit 'y = a*erf(x/w)' --start 'a=4, w=1'",
        "--fit 'y = a*min(x, c)' --start 'a=1, c=3' --constraint 'a <= 1'",
    ],
)
def test_both_arithmetics_give_the_same_digits(table, arguments):
    command = f"nls {arguments} --drop-missing --get solution,rss,normal_matrix"
    fast = lmscli(command, table)
    with mock.patch.object(long_tables.rounding, "floats_may_serve", lambda: False):
        assert fast.status == 0 and lmscli(command, table) == fast


def test_the_usual_fit_needs_flint_for_no_row(table):
    with mock.patch.object(long_tables.ScannedStore, "balls", side_effect=AssertionError):
        result = lmscli("nls --fit 'y = a*x/(K + x)' --start 'a=1, K=1' --drop-missing --get solution", table)
    assert [*map(float, result.out.split())] == pytest.approx([5, 2], rel=0.05)


def test_blocks_of_rows_give_the_descent_that_all_at_once_do(table):
    command = "nls --fit 'y = a*exp(-k*x) + c' --start 'a=-4, k=1, c=4' --drop-missing --get solution"
    blockwise = mock.patch.multiple(descent, LONG_ROWS=1000, _BLOCK_ROWS=1000, MIDDLE_ROWS=200)
    with blockwise, mock.patch.object(newton, "_enclosure", side_effect=AssertionError):
        result = lmscli(command, table)
    assert result.status == 0 and result == lmscli(command, table)


def test_rows_keep_their_order_and_their_lines(table, tmp_path):
    command, written = "nls --fit 'y = a*x/(K + x)' --start 'a=5, K=2' --drop-missing", tmp_path / "out.csv"
    residuals = floats(solved(command, table, "--residuals", written)["residual"])
    assert [float(row["residual"]) for row in csv.DictReader(written.open()) if row["residual"]] == residuals
    assert "negative at line 702" in refused(command, table, "--weights", "if(x > 0 and x < 0.001, -1, 1)")
