"""lmmse with many observations, its error surface and its error ellipse."""

import numpy as np
import pytest
import sympy

import lmscli as package
from lmscli.algebra.matrix import Matrix
from lmscli.commands.shared.estimators.figures import estimator_figure
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.solver.linear_lms import LinearEstimator, linear_model
from tests.support import exact, floats, solved, typed


@pytest.mark.parametrize("is_white", [True, False])
def test_the_information_form_is_the_covariance_form(is_white):
    random = np.random.default_rng(3)
    gain, x = random.integers(-5, 6, (105, 3)), random.integers(-9, 10, 105)
    variances = np.full(105, 2) if is_white else random.integers(1, 5, 105)
    prior, mean = np.array([[2, 1, 3], [1, 1, 2], [3, 2, 5]]), np.array([1, -2, 0])  # the prior is singular
    result = solved(
        "lmmse --verify --steps --prior-mean '1 -2 0'",
        f"--H={typed(gain.tolist())}",
        f"--prior-cov={typed(prior.tolist())}",
        f"--noise-cov={2 if is_white else typed(variances.tolist())}",
        f"--at={typed(x.tolist())}",
    )
    coefficients = prior @ gain.T @ np.linalg.inv(gain @ prior @ gain.T + np.diag(variances))
    assert np.allclose(floats(result["coefficients"]), coefficients)
    assert np.allclose(floats(result["error_cov"]), prior - coefficients @ gain @ prior)
    assert np.allclose(floats(result["estimate"]), mean + coefficients @ (x - gain @ mean))
    assert "information form" in result["steps"][0]["text"]
    assert all(each["holds"] for each in result["properties"])


def test_a_complex_surface_keeps_its_conjugates():
    matrix, cross, weights = np.array([[2, 1j], [-1j, 2]]), np.array([1, 1 + 1j]), np.array([1 + 2j, -3j])
    cost = package.lmmse(R=matrix, g=cross, power=5, eigen=True).cost.to_sympy()
    value = complex(cost.subs(dict(zip(sympy.symbols("w1 w2"), weights, strict=True))))
    assert value == pytest.approx(5 - 2 * np.vdot(cross, weights).real + np.vdot(weights, matrix @ weights))


def test_a_cost_is_accepted_with_its_square_completed():
    answer = "cost=3/4 + (w1 - 1/2)^2 + (w1 - 1/2)*w2 + w2^2"
    result = solved("lmmse --R '1 1/2; 1/2 1' --g '1/2 1/4' --power 1 --eigen --check", answer)
    assert result["checks"][0]["verdict"] == "correct"
    assert exact([result["spread"], result["step_limit"]]) == ["3", "4/3"]


def test_a_singular_matrix_has_a_step_limit_and_no_spread():
    result = solved("lmmse --R '1 1; 1 1' --g '1 1' --eigen")
    assert (exact(result["step_limit"]), result["spread"], result["cost"]) == ("1", None, None)


def test_the_ellipse_lies_one_deviation_from_the_estimate():
    zeros = Matrix.zeros(2, 1)
    moments = linear_model(Matrix.of([[1, 1], [0, 1]]), zeros, Matrix.diagonal([4, 1]), zeros, Matrix.identity(2))
    problem = LinearProblem.of_names(moments)._replace(observed=Matrix.column([3, 1]))
    error, _, estimate = estimator_figure(problem, LinearEstimator(moments))[0].series
    information = np.array([[1.25, 1], [1, 3]])
    assert np.allclose(estimate.points[0], np.linalg.solve(information, [3, 4]))
    offsets = np.array(error.points) - estimate.points[0]
    assert np.allclose(np.sum(offsets @ information * offsets, axis=1), 1)


@pytest.mark.parametrize(
    ("matrix", "eigenvalues", "spread"),
    [("2 1; 1 2", "1 3", "3"), ("diag(1, 4, 2)", "1 4 2", "4"), ("2 1; 1 1", "0.382 2.618", "6.854")],
)
def test_eigenvalues_in_another_order_leave_the_spread_as_it_is(matrix, eigenvalues, spread):
    g = " ".join("1" for _ in eigenvalues.split())
    checks = "--check", f"eigenvalues={eigenvalues}", "--check", f"spread={spread}"
    found = solved("lmmse --eigen --R", matrix, "--g", g, *checks)
    assert {check["verdict"] for check in found["checks"]} <= {"correct", "rounded"}


@pytest.mark.parametrize(("answer", "status"), [("1-r 1+r", 0), ("1+r 1-r", 0), ("1+2r 1-2r", 1)])
def test_eigenvalues_in_symbols_need_no_order(answer, status):
    solved('lmmse --eigen --R "1 r; r 1" --g "1 0" --check', f"eigenvalues={answer}", status=status)
