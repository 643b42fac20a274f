"""What follows a nonlinear fit, against NumPy on the Jacobian at SciPy's minimum."""

import csv

import numpy as np
import pytest
from scipy.optimize import curve_fit

from tests.support import floats, lmscli, solved

X, Y = np.arange(8.0), np.array([9.8, 6.3, 3.6, 2.3, 1.3, 0.9, 0.4, 0.35])
SIGMA = np.array([0.3, 0.2, 0.2, 0.1, 0.1, 0.1, 0.05, 0.05])
POINTS = f"nls --x '{' '.join(map(str, X))}' --y '{' '.join(map(str, Y))}'"
DECAY = f"{POINTS} --fit 'y = a*exp(-k*x)'"


@pytest.mark.parametrize("weights", [np.ones(8), SIGMA**-2])
def test_each_statistic_agrees_with_numpy(weights):
    (a, k), covariance = curve_fit(lambda x, a, k: a * np.exp(-k * x), X, Y, [9, 0.5], weights**-0.5, ftol=1e-15)
    jacobian = np.column_stack([np.exp(-k * X), -a * X * np.exp(-k * X)]) * weights[:, None] ** 0.5
    residual, spread = (Y - a * np.exp(-k * X)) * weights**0.5, np.linalg.inv(jacobian.T @ jacobian)
    leverage, rss = np.diag(jacobian @ spread @ jacobian.T), residual @ residual
    deviance = 8 * (np.log(2 * np.pi * rss / 8) + 1) - np.log(weights).sum()
    place = np.log(a / 2) / k
    gradient = np.array([2 / a, -2 * place])
    expected = {
        "derived": [np.log(2) / k],
        "derived_std_errors": [np.log(2) / k**2 * covariance[1, 1] ** 0.5],
        "inverse": [place],
        "inverse_std_errors": [(0.01 + gradient @ covariance @ gradient) ** 0.5 / (2 * k)],
        "leverage": leverage,
        "cooks_distance": residual**2 * leverage / (2 * rss / 6 * (1 - leverage) ** 2),
        "aic": deviance + 6,
        "bic": deviance + 3 * np.log(8),
    }
    command = f"{DECAY} --weights '{' '.join(map(str, weights))}' --verify"
    result = solved(command, "--derive", "T = log(2)/k", "--invert", 2, "--invert-sigma", 0.1, "--diagnostics")
    for key, value in expected.items():
        np.testing.assert_allclose(floats(result[key]), value, rtol=1e-5, err_msg=key)
    scores = jacobian * (residual / (1 - leverage))[:, None]
    robust = floats(solved(command, "--robust-errors")["covariance"])
    np.testing.assert_allclose(robust, spread @ scores.T @ scores @ spread, rtol=1e-5)


def test_each_group_has_its_own_fit_and_one_that_fails_stops_no_other(tmp_path):
    path = tmp_path / "runs.csv"
    rows = [f"{run},{x},{y * scale}" for run, scale in (("b", 2), ("a", 1)) for x, y in zip(X, Y, strict=True)]
    path.write_text("\n".join(["run,x,y", *rows, "c,1,2"]))
    first, second, third = solved("nls --fit 'y = a*exp(-k*x)' --by run", path)["groups"]
    assert first["solution"] == solved(DECAY)["solution"] and second["solution"][1] == first["solution"][1]
    assert third["group"] == "c" and not third.get("solution")


def test_residuals_go_to_stdout_with_their_diagnostics():
    rows = list(csv.DictReader(lmscli(DECAY, "--residuals", "-", "--diagnostics").out.splitlines()))
    result = solved(DECAY, "--diagnostics")
    assert all([float(row[key]) for row in rows] == floats(result[key]) for key in ("residual", "leverage"))


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ a*exp(-k*x)",
        "f(x) = a*exp(-k*x)",
        "y = a*np.exp(-k*x)",
        "y = ifelse(x < 0, 0, a*exp(-k*x))",
        "y = a + a*expm1(-k*x)",
        "y = a*exp(-k*log1p(expm1(x)))",
        "y = a*exp(-radians(k*x)*180/pi)",
    ],
)
def test_pasted_notation_gives_the_same_fit(formula):
    assert solved(POINTS, "--fit", formula)["solution"] == solved(DECAY)["solution"]


def test_the_plot_has_a_band_and_known_error_bars():
    text = lmscli(DECAY, "--sigma", " ".join(map(str, SIGMA)), "--plot").text
    assert "95% band" in text and "± σ" in text and "Error ellipse" in text
