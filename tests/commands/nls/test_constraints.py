"""Constrained nonlinear fits, against SciPy's bounded solver and the exact digits of `ls`."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from tests.support import floats, lmscli, refused, solved

POWER = "nls --x '1 2 3 4 5 6' --y '2.0 4.4 6.9 9.7 12.5 15.4' --fit 'y = a*x^p'"
WAVE = "nls --x '0 1 2 3 4 5 6 7' --y '0 .91 -.76 -.28 .99 -.54 -.54 .99' --fit 'y = a*sin(w*x)'"


def values(value):
    return [values(each) for each in value] if isinstance(value, list) else value and value["value"]


def bounded_decay(seed):
    """A seeded decay with a box that often cuts off the truth: the arguments, and SciPy's best of several starts."""
    random, x, truth = np.random.default_rng(seed), np.arange(12) / 2, np.array([5, 0.7, 1])
    y = (5 * np.exp(-0.7 * x) + 1 + random.normal(0, 0.1, 12)).round(3)
    low = (truth * random.uniform(0.3, 1.3, 3)).round(2)
    high = (low + truth * random.uniform(0.1, 1, 3)).round(2)
    fits = [
        least_squares(
            lambda p: p[0] * np.exp(-p[1] * x) + p[2] - y, start, bounds=(low, high), method="dogbox", ftol=1e-15
        )
        for start in random.uniform(low, high, (3, 3))
    ]
    box = ", ".join(f"{a} <= {name} <= {b}" for name, a, b in zip("akc", low, high, strict=True))
    data = "--x", " ".join(map(str, x)), "--y", " ".join(map(str, y))
    return (*data, "--fit", "y = a*exp(-k*x) + c", "--constraint", box), min(fits, key=lambda fit: fit.cost)


@pytest.mark.parametrize("seed", range(3))
def test_bounds_agree_with_scipy(seed):
    arguments, peer = bounded_decay(seed)
    result = solved("nls", *arguments, "--verify")
    assert floats(result["solution"]) == pytest.approx(peer.x, rel=1e-5)
    assert result["dof"] == 9 + np.count_nonzero(peer.active_mask)
    multipliers = np.reshape(floats(result["multipliers"]), (3, 2))
    assert multipliers[:, 0] - multipliers[:, 1] == pytest.approx(peer.grad, abs=1e-4)


@pytest.mark.parametrize("constraint", ["a + b = 1", "c <= 0, a >= 1", "a + b + c <= 2, b >= c", "a >= 0, a <= 0"])
def test_a_linear_formula_has_every_key_of_ls(constraint):
    command = f"--x '0 1 2 3 4' --y '0.8 2.1 4.7 9.2 17' --fit 'y = a + b*x + c*x^2' --constraint '{constraint}'"
    ours, exact = (solved(f"{name} {command} --digits 30") for name in ("nls", "ls"))
    for key in ("solution", "std_errors", "slack", "rss", "aic", "residual_sd"):
        assert values(ours[key]) == values(exact[key]), key
    assert all(ours[key] == exact[key] for key in ("active", "dof", "constraints"))
    assert constraint.endswith("a <= 0") or values(ours["multipliers"]) == values(exact["multipliers"])


def test_an_active_bound_is_exact_and_an_idle_one_changes_nothing():
    result = solved(POWER, "--constraint", "p <= 1", "--steps")
    assert result["solution"][1]["exact"] == "1" and result["std_errors"] is None
    assert solved(POWER, "--nonnegative")["covariance"] == solved(POWER)["covariance"]


def test_a_bound_that_the_free_minimum_only_touches_is_active():
    result = solved("nls --x '0 1 2 3' --y '8 4 2 1' --fit 'y = a*b^x + c' --constraint 'c >= 0'")
    assert (values(result["solution"]), result["active"], values(result["multipliers"])) == ([8, 0.5, 0], [True], [0])


def test_bounds_choose_among_valleys_and_twins():
    alias = lmscli(WAVE, "--constraint", "7 <= w <= 9, a >= 0", "--get", "solution.w")
    assert float(alias.out) == pytest.approx(1.9994 + 2 * np.pi, abs=1e-4) and not alias.err
    assert floats(solved(WAVE, "--constraint", "a <= 0, w >= -3, w <= 3")["solution"])[1] == pytest.approx(
        -1.9994, 1e-4
    )


def test_a_constraint_can_determine_what_the_data_do_not_or_cure_a_drift():
    line = "nls --x '1 2 3 4' --y '2 4 6 8'"
    assert values(solved(line, "--fit", "y = a*b*x", "--constraint", "a = 4")["solution"]) == [4, 0.5]
    assert values(solved(line, "--fit", "y = a*x/(b + x)", "--constraint", "0 <= b <= 100")["solution"])[1] == 100


def test_an_idle_bound_on_an_amplitude_past_the_range_of_floats():
    command = "nls --x '2000 2001 2002' --y '9.8 6.1 3.7' --fit 'y = a*exp(-k*x)'"
    assert solved(command, "--nonnegative")["solution"] == solved(command)["solution"]


def test_a_start_outside_the_bounds_is_moved_in():
    expected = solved(POWER, "--constraint", "p <= 1")["solution"]
    assert solved(POWER, "--constraint", "p <= 1", "--start", "a=1, p=3")["solution"] == expected


def test_with_a_row_that_has_no_noise():
    result = solved(POWER, "--constraint", "p <= 1", "--sigma", "1 1 1 1 1 0", "--verify")
    assert floats(result["solution"]) == pytest.approx([15.4 / 6, 1]) and result["dof"] == 5


@pytest.mark.parametrize(
    ("constraint", "status", "words"),
    [
        ("p <= 1, p >= 2", 3, "conflict lies in"),
        ("a <= 0", 3, "do not determine p"),
        ("a*p <= 1", 2, "not linear"),
        ("p < 1", 2, "strict"),
        ("p - p <= 1", 2, "cancel"),
    ],
)
def test_refusals(constraint, status, words):
    assert words in refused(POWER, "--constraint", constraint, status=status)


def test_slips_are_named():
    a, p = floats(solved(POWER)["solution"])
    for answer, words in ((f"{a:.4f} {p:.4f}", "were ignored"), (f"{a:.4f} 1", "cut off"), ("2 1.5", "breaks")):
        result = solved(POWER, "--constraint", "p <= 1", "--check", f"solution={answer}", status=1)
        assert words in result["checks"][0]["hint"]
