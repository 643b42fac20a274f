"""The steady state of the Kalman filter, against SciPy's Riccati solver and the causal Wiener filter."""

import random

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from tests.commands.kalman.textbook import random_model
from tests.support import exact, floats, lmscli, refused, solved


@pytest.mark.parametrize("seed", range(12))
def test_it_solves_the_riccati_equation_as_scipy_does(seed):
    generator = random.Random(seed)
    model = random_model(generator, generator.randint(1, 4), generator.randint(1, 3), is_regular=True)
    model = model._replace(F=model.F * (1 + seed % 2))
    F, H, Q, R = (matrix.astype(float) for matrix in model[:4])
    spread = solve_discrete_are(F.T, H.T, Q, R)
    result = solved("kalman --steady --verify", *model.flags())
    assert np.allclose(floats(result["predicted_covariance"]), spread, rtol=1e-9)
    assert np.allclose(floats(result["gain"]), spread @ H.T @ np.linalg.inv(H @ spread @ H.T + R), rtol=1e-9)


def test_a_complex_model_agrees_with_scipy():
    F, H = np.array([[0.5j, 1], [0, 1.5]]), np.array([[1, 1j]])
    result = solved('kalman --F "0.5i 1; 0 1.5" --H "1 i" --Q 1 --R 1 --steady --verify')
    truth = solve_discrete_are(F.conj().T, H.conj().T, np.eye(2), np.eye(1))
    assert np.allclose(floats(result["predicted_covariance"]), truth)


@pytest.mark.parametrize(
    ("model", "signal"),
    [
        ("--F 0.8 --H 1 --Q 1", "1/(1 - 0.8*z^-1)"),
        ('--F "1.2 -0.5; 1 0" --H "1 0" --Q "1 0"', "1/(1 - 1.2*z^-1 + 0.5*z^-2)"),
    ],
)
def test_it_is_the_causal_wiener_filter(model, signal):
    ours = lmscli(f"kalman {model} --R 2 --steady --get transfer,covariance").out.splitlines()
    theirs = lmscli("wiener --noise-var 2 --iir causal --get transfer,mse --signal-filter", signal).out.splitlines()
    assert ours[0] == theirs[0]
    assert ours[len(ours) // 2].split()[0] == theirs[1]


def test_the_alpha_beta_tracker_is_exact():
    result = solved('kalman --F "1 1; 0 1" --H "1 0" --G "1/2 1" --Q 1 --R 1 --steady')
    assert exact(result["gain"]) == [["3/4"], ["1/2"]]


def test_a_random_walk_has_a_formula():
    answer = "predicted_covariance=(q + sqrt(q^2 + 4*q*r))/2"
    result = solved("kalman --F 1 --H 1 --Q q --R r --steady --verify --check", answer)
    assert result["checks"][0]["verdict"] == "correct"


@pytest.mark.parametrize(("transition", "variance"), [("2", "3"), ("1/2", "0"), ("1", "0")])
def test_a_state_with_no_noise_keeps_a_variance_only_if_it_grows(transition, variance):
    result = solved(f"kalman --F {transition} --H 1 --Q 0 --R 1 --steady")
    assert exact(result["predicted_covariance"]) == [[variance]]
    assert any("never correct" in note for note in result["notes"]) == (transition == "1")


def test_parts_that_do_not_interact_have_exact_zeros_and_their_own_poles():
    command = 'kalman --F "1 0.1 0; 0 1 0; 0 0 0.5" --H "1 0 0; 0 0 1" --Q 0.1 --R 1 --steady --get transfer'
    functions = lmscli(command).out.splitlines()
    assert functions[1] == "0" and "z^-2" in functions[0] and "z^-3" not in functions[0]


@pytest.mark.parametrize("transition", ["2 0; 0 1/2", "1 0; 0 1/2", "1 1; 0 1"])
def test_a_hidden_mode_that_does_not_decay_has_no_steady_state(transition):
    assert "not detectable" in refused('kalman --H "0 1" --Q 1 --R 1 --steady --F', transition, status=3)


@pytest.mark.parametrize("model", ['--H "1 0; 2 0" --Q 1', '--H "1 0; 1 1" --Q "0 1"'], ids=["repeated", "revealing"])
def test_measurements_without_noise_give_the_limit_of_a_long_run(model):
    command = f'kalman --F "1 1; 0 1" {model} --R 0 --prior-cov 1'
    steady = solved(command, "--steady", "--verify")
    assert np.allclose(floats(steady["covariance"]), floats(solved(command, "--count=40")["covariance"]))
    assert any("not unique" in note for note in steady["notes"])


def test_with_measurements_the_gain_is_fixed():
    result = solved('kalman --F 0.8 --H 1 --Q 0.36 --R 1 --steady --y "8 0 8"')
    assert exact(result["history"]) == [["3"], ["3/2"], ["15/4"]]


@pytest.mark.parametrize(("answer", "hint"), [("covariance=3/5", "before the update"), ("gain=3/10", "predictor")])
def test_a_slip_is_named(answer, hint):
    result = solved("kalman --F 0.8 --H 1 --Q 0.36 --R 1 --steady --check", answer, status=1)
    assert hint in result["checks"][0]["hint"]
