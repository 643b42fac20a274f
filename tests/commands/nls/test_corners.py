"""Minima at corners and jumps, against fits of every piece by linear least squares."""

from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest

from tests.support import floats, lmscli, refused, solved

PLATEAU = "y = if(x < c, a + b*x, a + b*c)"
CORNER = f"nls --x '0 20 40 60 80 100 120' --y '2.1 3.4 4.9 7.0 6.4 6.5 6.3' --fit '{PLATEAU}'"
JUMP = "nls --x '1 2 3 4 5 6 7 8' --y '1.1 0.9 1.0 1.2 5.1 4.8 5.0 5.3'"
STEP = f"{JUMP} --fit 'y = if(x < c, lo, hi)'"


def points(x, y):
    return "--x", " ".join(map(str, x)), "--y", " ".join(map(str, y))


def least_squares(y, *columns):
    matrix = np.column_stack(columns).astype(float)
    solution = np.linalg.lstsq(matrix, y)[0]
    return np.sum((y - matrix @ solution) ** 2), solution


def best_plateau(x, y):
    """The least rss and its c: at a point, or where a line and a level that are fitted apart meet within their gap."""
    places = np.unique(x)
    found = [(least_squares(y, x**0, np.minimum(x, c))[0], c) for c in places[1:]]
    for low, high in pairwise(places[1:]):
        rss, (a, b, level) = least_squares(y, x <= low, x * (x <= low), x > low)
        found += [(rss, (level - a) / b)] if low < (level - a) / b < high else []
    return min(found)


def plateau_trial(seed):
    random = np.random.default_rng(seed)
    x = np.repeat(np.arange(random.integers(6, 12)) * 20, random.integers(1, 4))
    return x, (2 + 0.07 * np.minimum(x, x[-1] * random.uniform(0.35, 0.7)) + random.normal(0, 0.8, len(x))).round(2)


def test_seeded_plateaus_reach_the_least_rss_on_a_point_or_between():
    corners = 0
    for x, y in map(plateau_trial, (33, 34, 35, 37, 256)):
        rss, place = best_plateau(x, y)
        result = solved("nls", *points(x, y), "--fit", PLATEAU)
        assert (floats(result["rss"]), floats(result["solution"])[0]) == pytest.approx((rss, place), rel=1e-9)
        corners += place in x
    assert corners


def test_a_corner_has_the_digits_of_the_linear_fit_there():
    ours = solved(CORNER, "--digits", 50, "--verify", "--steps", "--predict", 60)
    exact = solved(CORNER.replace("nls", "ls"), "--set", "c=60", "--digits", 50)
    assert [x["value"] for x in ours["solution"]] == [60, *(x["value"] for x in exact["solution"])]
    assert ours["rss"]["value"] == exact["rss"]["value"] and ours["dof"] == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("x", "y", "formula", "places"),
    [
        ("0 1 2 3 4", "2 1 -0.5 1 2", "a*abs(x - c) + b", {"c": 2}),
        ("0 1 2 3 4 5 6 7 8", "0 0.1 -0.5 1 2 3.6 3 3.1 2.9", "a + b*min(max(x, c), d)", {"c": 2, "d": 5}),
        ("0 1 2 3 4 5 6", "0 1 2 3.6 3 3.1 2.9", "min(a + b*x, h)", {}),
        ("0 0.1 0.2 0.3 0.4 0.5 0.6", "5 5.1 5 5.6 3 2 1.2", "a*exp(-k*max(0, x - c))", {"c": 0.3}),
    ],
)
def test_other_corners(x, y, formula, places):
    result = solved(f"nls --x '{x}' --y '{y}' --fit 'y = {formula}' --verify")
    found = dict(zip(result["parameters"], floats(result["solution"]), strict=True))
    assert {name: found[name] for name in places} == places


@pytest.mark.parametrize(("constraint", "place"), [("c <= 60", 60), ("c >= 60", 60), ("c = 60", 60), ("c <= 50", 50)])
def test_a_constraint_may_lie_on_a_corner(constraint, place):
    result = solved(CORNER, "--constraint", constraint, "--verify")
    assert result["rss"]["value"] == solved(CORNER.replace("nls", "ls"), "--set", f"c={place}")["rss"]["value"]


def test_a_wrong_answer_is_costed_on_its_own_branches():
    x, y = np.arange(7) * 20, np.array([2.1, 3.4, 4.9, 7.0, 6.4, 6.5, 6.3])
    hint = solved(CORNER, "--check", "solution=90 2 0.05", status=1)["checks"][0]["hint"]
    assert f"{np.sum((y - 2 - 0.05 * np.minimum(x, 90)) ** 2):.6g}," in hint


def test_a_jump_has_an_interval_and_no_error_bar():
    result = solved(STEP, "--verify", "--steps")
    assert floats(result["solution"]) == [4.5, 1.05, 5.05] and floats(result["jump_intervals"]) == [[4, 5]]
    assert result["solution"][0]["exact"] == "9/2"
    assert result["std_errors"][0] is None and floats(result["std_errors"][1]) == pytest.approx((0.03 / 4) ** 0.5)
    assert "between 4 and 5" in lmscli(STEP, "--get", "solution.c").text


@pytest.mark.parametrize(
    ("more", "interval"),
    [
        ("--fit 'y = a + b*sign(x - c)'", [4, 5]),
        ("--fit 'y = if(x < c, lo, hi)' --start 'c=1, lo=0, hi=0'", [4, 5]),
        ("--fit 'y = if(x < c^2, lo, hi)'", [2, 5**0.5]),
        ("--fit 'y = if(x < c, lo, hi)' --constraint 'c <= 4.25'", [4, 4.25]),
        ("--fit 'y = if(x < c, lo, hi)' --constraint 'c <= 3.5'", [3, 3.5]),
        ("--fit 'y = if(x < c, a*exp(k*x), hi)'", [4, 5]),
    ],
)
def test_the_ends_of_a_jumps_interval(more, interval):
    assert floats(solved(f"{JUMP} {more}")["jump_intervals"]) == [pytest.approx(interval, rel=1e-15)]


def test_a_jump_in_any_units():
    result = solved("nls --x '1e-40 2e-40 3e-40 4e-40' --y '1e30 1.1e30 5e30 5.2e30' --fit 'y = if(x < c, lo, hi)'")
    assert floats(result["jump_intervals"]) == [[2e-40, 3e-40]]


def test_two_jumps_in_many_rows():
    x = np.arange(600) / 10
    y = (1 + 2 * ((x > 11.05) & (x < 40.35)) + np.random.default_rng(0).normal(0, 0.2, 600)).round(2)
    result = solved("nls", *points(x, y), "--fit", "y = a + if(x > c and x < d, h, 0)")
    assert floats(result["jump_intervals"]) == [[11, 11.1], [40.3, 40.4]]


def test_any_place_in_the_interval_is_right_and_no_other():
    assert solved(STEP, "--check", "solution=4.2 1.05 5.05")["checks"][0]["verdict"] == "correct"
    assert solved(STEP, "--check", "solution=3.9 1.05 5.05", status=1)["checks"][0]["verdict"] == "wrong"


def test_no_prediction_is_made_within_the_interval():
    assert [x["value"] for x in solved(STEP, "--predict", "4 5")["prediction"]] == [Decimal("1.05"), Decimal("5.05")]
    assert "either side" in refused(STEP, "--predict", "4.2", status=3)


def test_a_place_that_the_data_leave_open_is_no_fit():
    line = "nls --x '1 2 3 4 5' --y '1 2 3 4 5'"
    assert "do not determine" in refused(line, "--fit", "y = if(x < c, a*x, 0)", status=3)
    assert "No fit" in refused(line, "--fit", PLATEAU, status=3)


def test_an_rss_that_falls_until_a_jump_has_a_minimum_only_on_the_closed_side():
    command = "nls --x '1 2 3 4 5' --y '6 6 6 0 0' --fit"
    assert floats(solved(command, "y = if(x < c, c, 0)")["solution"]) == [4]
    assert "jump" in refused(command, "y = if(x <= c, c, 0)", status=3)
