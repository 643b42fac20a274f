"""Problems in matrices: equations, estimators with no b, weights that do not match the noise, and what is shown."""

import numpy as np
import pytest

from tests.support import exact, floats, lmscli, refused, solved, typed

SMALL = '--A "1 0; 1 1; 1 2" --b "6 0 0"'


def close(expected):
    return pytest.approx(np.asarray(expected), abs=1e-9)


def array(value):
    return np.array(floats(value))


@pytest.mark.parametrize(("rows", "columns", "rank"), [(4, 2, 2), (2, 4, 2), (3, 3, 3), (4, 3, 2), (3, 4, 1)])
@pytest.mark.parametrize("unit", [0, 1j])
def test_with_no_b_ls_gives_the_pseudo_inverse(rows, columns, rank, unit):
    random = np.random.default_rng(rows + 5 * columns)
    left, other, right = (random.integers(-4, 5, shape) for shape in ((rows, rank), (rows, rank), (rank, columns)))
    matrix = (left + unit * other) @ right
    result = solved("ls --steps --verify --A", typed(matrix.tolist()))
    assert array(result["estimator_matrix"]) == close(np.linalg.pinv(matrix))


@pytest.mark.parametrize(
    "command",
    [
        'wls --V "2 1 0; 1 2 1; 0 1 2"',
        'wls --weights "1 0 3"',
        'wls --noise-cov "0 1 2"',
        'wls --noise-cov "1 1 0; 1 1 0; 0 0 3"',
        "ls --ridge 2",
        "ls --rcond 0.5",
    ],
)
@pytest.mark.parametrize("matrix", ["1 0; 1 1; 1 3", "1 2; 2 4; 3 6"])
def test_the_estimator_takes_b_to_the_estimate(command, matrix):
    estimator = array(solved(command, "--A", matrix, "--verify", "--steps")["estimator_matrix"])
    assert estimator @ [3, -1, 7] == close(floats(solved(command, "--A", matrix, "--b", "3 -1 7")["solution"]))


def test_other_weights_have_their_true_covariance_which_is_not_the_least():
    matrix, weights, noise = (
        np.c_[[1, 1, 1], [0, 1, 2]],
        np.diag([1, 1, 4]),
        np.array([[2, 1, 0], [1, 2, 1], [0, 1, 5]]),
    )
    estimator = np.linalg.solve(matrix.T @ weights @ matrix, matrix.T @ weights)
    result = solved(f'wls {SMALL} --weights "1 1 4" --noise-cov', typed(noise.tolist()))
    assert array(result["solution"]) == close(estimator @ [6, 0, 0])
    assert array(result["covariance"]) == close(estimator @ noise @ estimator.T)
    assert array(result["wls_covariance"]) == close(np.linalg.inv(matrix.T @ np.linalg.solve(noise, matrix)))
    assert result["chi2"] is None


def test_the_weights_of_the_blue_may_hold_symbols():
    result = solved('wls --A "1; 1" --sigma "p q"', "--check", "estimator_matrix=q^2/(p^2+q^2), p^2/(p^2+q^2)")
    assert result["checks"][0]["verdict"] == "correct"


def test_what_needs_b_says_so():
    assert "--orders needs --b" in refused('ls --A "1; 2" --orders')
    assert "Give --b" in refused('ls --A "1; 2" --get solution', status=3)
    assert "--noise-cov" in refused('ls --A "1; 2" --get covariance', status=3)


@pytest.mark.parametrize(
    ("options", "names", "solution"),
    [
        ('"x + y = 3; 2x - y = 1; x = 2y - 2"', ["x", "y"], ["4/3", "5/3"]),
        ('"2(v - 1) = u, u = 4" --names "u v"', ["u", "v"], ["4", "3"]),
        ('"x = a; x = b" --names x', ["x"], ["(a + b)/2"]),
        ('"d + e = 3; e = 1" --names "d e"', ["d", "e"], ["2", "1"]),
        ('"k*x = 6" --set k=3', ["x"], ["2"]),
    ],
)
def test_equations_are_read_as_written(options, names, solution):
    result = solved(f"ls --equations {options}", "--check", "solution=" + ", ".join(solution))
    assert (result["parameters"], result["checks"][0]["verdict"]) == (names, "correct")


def test_an_equation_counts_as_it_is_scaled():
    assert exact(solved('ls --equations "x = 1; 2x = 4"')["solution"]) == ["9/5"]
    assert exact(solved('wls --equations "x = 1; 2x = 4" --sigma "1 2"')["solution"]) == ["3/2"]


@pytest.mark.parametrize(
    ("equations", "words"),
    [("x*y = 1", "not linear"), ("x + y", "not an equation"), ("x = 1; 2 = 3", "no unknown"), ("d + e = 1", "Euler")],
)
def test_what_is_no_linear_system_is_refused(equations, words):
    assert words in refused("ls --equations", equations)


def test_an_exercise_shows_its_projectors_and_keeps_its_tests_for_stats():
    plain = lmscli(f"ls {SMALL}").text
    assert "P⊥" in plain and "residual" in plain and "p-value" not in plain
    for command in (f"ls {SMALL} --stats", f"ls {SMALL} --noise-var 1", 'ls --x "0 1 2" --y "6 0 0"'):
        assert "p-value" in lmscli(command).text
    assert exact(solved(f"ls {SMALL}")["f_statistic"]) == "3"
