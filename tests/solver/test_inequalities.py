"""Inequalities, against the enumeration of active sets and against SciPy."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import linprog, lsq_linear, nnls

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import Scope
from lmscli.errors import NoAnswer
from lmscli.solver import inequalities
from lmscli.solver.inequalities import BoundedFit, Infeasible
from lmscli.solver.least_squares import Equations, Sums
from tests.support import exact, floats, fractions, refused, solved, typed

LINE = 'ls --x "0 1 2 3" --y "1 3 2 6" --fit "y = a + b*x"'


def matrix(array):
    return Matrix.filled(len(array), array.size // len(array), array.ravel().tolist())


def numbers(column):
    return np.array([float(entry) for entry in column.entries()])


def by_enumeration(design, response, left, right, equalities):
    """The shortest of the best feasible points among the minimum-norm minimisers of all faces."""
    found, others = [], range(equalities, len(left))
    for held in (chosen for count in range(len(others) + 1) for chosen in combinations(others, count)):
        rows = [*range(equalities), *held]
        point = np.linalg.pinv(left[rows], rtol=1e-10) @ right[rows]
        free = null_space(left[rows], rcond=1e-10) if rows else np.eye(design.shape[1])
        reduced = np.where(np.abs(design @ free) < 1e-11, 0, design @ free)
        point = point + free @ np.linalg.pinv(reduced, rtol=1e-10) @ (response - design @ point)
        slack = left @ point - right
        if slack.min() > -1e-9 and np.allclose(slack[rows], 0):
            found.append((round(np.sum((design @ point - response) ** 2), 7), point @ point, point))
    return min(found, key=lambda each: each[:2])[2] if found else None


def is_pinned(direction, design, left, right, equalities, point):
    """Whether direction·θ is the same for all minimisers, by linear programming."""
    fixed = np.vstack([design, left[:equalities]])
    ends = [linprog(sign * direction, -left, -right, fixed, fixed @ point, bounds=(None, None)) for sign in (1, -1)]
    return all(end.status == 0 for end in ends) and abs(ends[0].fun + ends[1].fun) < 1e-6


@pytest.mark.parametrize("seed", range(100))
def test_small_degenerate_problems_agree_with_enumeration(seed):
    random = np.random.default_rng(seed)
    size, rows, count, equalities = random.integers([1, 1, 2, 0], [5, 6, 7, 2])
    rank = random.integers(1, size + 1)
    design = random.integers(-2, 3, (rows, rank)) @ random.integers(-1, 2, (rank, size))
    response, left = random.integers(-4, 5, rows), random.integers(-1, 2, (count, size))
    # Most constraints pass through one point, so that ties and redundant rows are the rule.
    right = left @ random.integers(-1, 2, size) + random.choice([0, 0, 0, -1, 1], count)
    expected = by_enumeration(design, response, left, right, equalities)
    with Scope().entered():
        every = Equations(matrix(left), matrix(right))
        problem = Sums.of(matrix(design), matrix(response)), every.take(range(equalities, count))
        if expected is None:
            with pytest.raises(NoAnswer, match="infeasible") as error:
                BoundedFit(*problem, every.take([0]) if equalities else None)
            if isinstance(error.value, Infeasible):
                named = [*range(equalities), *(place + equalities for place in error.value.conflict)]
                assert by_enumeration(design, response, left[named], right[named], equalities) is None
            return
        fit = BoundedFit(*problem, every.take([0]) if equalities else None)
        assert fit.solution.is_rational
        assert np.allclose(numbers(fit.solution), expected)
        pinned = [is_pinned(axis, design, left, right, equalities, expected) for axis in np.eye(size)]
        assert fit.determines(Matrix.identity(size)) == pinned


@pytest.mark.parametrize("seed", range(20))
def test_any_starting_guess_ends_at_the_same_point(seed, monkeypatch):
    random = np.random.default_rng(seed)
    design, response = random.integers(-3, 4, (random.integers(2, 9), 6)), random.integers(-9, 10, 8)
    left = random.integers(-1, 2, (14, 6))
    right = left @ random.integers(-1, 2, 6) - random.choice([0, 0, 1, 3], 14)
    with Scope().entered():
        problem = Sums.of(matrix(design), matrix(response[: len(design)])), Equations(matrix(left), matrix(right))
        expected = BoundedFit(*problem).solution
        for count in (3, 6, 14):
            guess = sorted(random.permutation(14)[:count].tolist())
            monkeypatch.setattr(inequalities._Search, "_likely", lambda *_, guess=guess: guess)
            assert BoundedFit(*problem).solution.equals(expected)


@pytest.mark.parametrize("rows", [150, 60, 25])
def test_a_hundred_nonnegative_unknowns_agree_with_scipy(rows):
    random = np.random.default_rng(rows)
    design, response = random.integers(-9, 10, (rows, 100)), random.integers(-99, 100, rows)
    with Scope().entered():
        bounds = Equations(Matrix.identity(100), Matrix.zeros(100, 1))
        fit = BoundedFit(Sums.of(matrix(design), matrix(response)), bounds)
        theirs, distance = nnls(design, response)
        assert fit.solution.is_rational
        assert np.allclose(design @ numbers(fit.solution), design @ theirs)
        assert float(fit.rss) == pytest.approx(distance**2, abs=1e-9)
        assert np.linalg.norm(numbers(fit.solution)) <= np.linalg.norm(theirs) + 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_bounds_with_weights_ridge_and_numeric_terms_agree_with_scipy(seed):
    random = np.random.default_rng(seed)
    x, y, weights = np.arange(8), random.integers(-9, 10, 8), random.integers(1, 5, 8)
    result = solved(
        "wls --fit 'y = a + b*sin(x) + c*cos(x) + d*x' --ridge 2 --verify",
        *("--x", typed(x), "--y", typed(y), "--weights", typed(weights)),
        *("--constraint", "-1 <= a <= 1, 0 <= b <= 2, -1 <= c <= 0, -1 <= d <= 1"),
    )
    design = np.sqrt(weights)[:, None] * np.c_[np.ones(8), np.sin(x), np.cos(x), x]
    stacked = np.vstack([design, np.sqrt(2) * np.eye(4)[1:]]), np.r_[np.sqrt(weights) * y, 0, 0, 0]
    assert np.allclose(floats(result["solution"]), lsq_linear(*stacked, ([-1, 0, -1, -1], [1, 2, 0, 1]), "bvls").x)


def test_the_answer_does_not_depend_on_units():
    plain = fractions(solved('ls --A "1 0; 1 1; 1 2" --b "3 1 0" --constraint "theta2 >= -1"')["solution"])
    scaled = solved('ls --A "1e-400 0; 1e-400 1e400; 1e-400 2e400" --b "3 1 0" --constraint "1e300*theta2 >= -1e-100"')
    assert plain == [Fraction(7, 3), -1]
    assert fractions(scaled["solution"]) == [plain[0] * 10**400, plain[1] / 10**400]


def test_a_multiplier_is_the_rate_of_half_the_rss():
    def at(bound):
        return solved(LINE, "--constraint", f"b <= {bound}", "--constraint", "a >= 0")

    result, (tighter, looser) = at(1), (fractions(at(bound)["rss"]) for bound in ("0.9", "1.1"))
    assert fractions(result["multipliers"]) == [(tighter - looser) / 2 / Fraction(2, 10), 0]
    assert result["active"] == [True, False]
    assert exact(result["slack"]) == ["0", "3/2"]


def test_error_bars_are_null_only_under_an_active_inequality():
    assert solved(LINE, "--constraint", "b <= 1")["std_errors"] is None
    assert solved(LINE, "--constraint", "b <= 2")["std_errors"] == solved(LINE)["std_errors"]


def test_a_noise_free_row_is_kept():
    result = solved('wls --x "0 1 2 3" --y "1 3 2 6" --sigma "1 1 2 0" --constraint "x <= 1" --verify')
    assert exact(result["solution"]) == ["3", "1"]


def test_infeasible_constraints_are_named():
    message = refused(LINE, "--constraint", "b <= 1, a >= 0, b >= 2", status=3)
    assert "b <= 1; b >= 2." in message


def test_symbols_need_a_known_active_set():
    problem = 'ls --A "1 0; 1 1; 1 2" --b "3 1 0" --constraint "theta2 >= c"'
    assert "depends on c" in refused(problem, status=3)
    assert exact(solved(problem, "--assume", "c > 0")["solution"])[1] == "c"
    assert exact(solved(problem, "--assume", "c < -2")["solution"]) == ["17/6", "-3/2"]


def test_bounds_that_may_be_meant_for_both_parameters_are_refused():
    assert "0 <= a <= 1, 0 <= b <= 1" in refused(LINE, "--constraint", "0 <= a, b <= 1")
    assert exact(solved(LINE, "--constraint", "0 <= a", "--constraint", "b <= 1")["solution"]) == ["3/2", "1"]


def test_complex_data_are_refused():
    assert "real data" in refused('ls --A "eye(2)" --b "1 i" --nonnegative')
