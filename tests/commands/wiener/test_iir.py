"""The causal and non-causal Wiener filters."""

import numpy as np
import pytest
import sympy
from scipy.integrate import quad
from scipy.signal import lfilter

import lmscli as package
from tests.support import exact, floats, lmscli, refused, solved, value_of

AR1 = "wiener --signal-acf 0.8^k --noise-var 1"


def all_hold(result):
    return len(result["properties"]) >= 3 and all(each["holds"] for each in result["properties"])


def random_model(seed):
    """A signal with two poles and a zero, through a channel, in coloured noise. Odd seeds are complex."""
    random = np.random.default_rng(seed)
    first, second, zero, echo, colour = (f"({tenths}/10)" for tenths in random.integers(-6, 7, 5))
    pole = f"({first} + i/3)" if seed % 2 else first
    return [
        f"--signal-filter=(1 + 2*{zero}/z)/((1 - {pole}/z)*(1 - {second}/z + 0.2/z^2))",
        f"--channel=1, 3*{echo}",
        f"--noise-acf=delta(k) + {colour}^k",
    ]


@pytest.mark.parametrize("seed", range(4))
def test_a_long_fir_filter_tends_to_the_causal_one(seed):
    model, taps = [*random_model(seed), f"--ahead={seed - 2}"], 30
    iir, fir = solved("wiener --iir causal --verify", *model), solved(f"wiener --taps {taps}", *model)
    response = lfilter(floats(iir["numerator"]), floats(iir["denominator"]), np.eye(taps)[0])
    assert np.allclose(response[:8], floats(fir["taps"])[:8], atol=1e-7)
    assert np.allclose(response[:6], floats(iir["taps"]))
    assert floats(iir["mse"]) == pytest.approx(floats(fir["mse"]), rel=1e-7)
    assert all_hold(iir)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4, 7))
def test_a_long_smoother_tends_to_the_noncausal_filter(seed):
    iir = solved("wiener --iir noncausal --verify", *random_model(seed))
    fir = solved("wiener --taps 37 --delay 18", *random_model(seed))
    assert np.allclose(floats(iir["taps"]), floats(fir["taps"])[15:22], atol=1e-5)
    assert floats(iir["mse"]) == pytest.approx(floats(fir["mse"]), rel=1e-6)
    assert all_hold(iir)


@pytest.mark.parametrize("seed", range(4))
def test_the_causal_filter_is_the_steady_kalman_filter(seed):
    random = np.random.default_rng(seed)
    first, second = random.integers(-5, 6) / 10, random.integers(1, 5) / 10
    drive, noise = random.integers(1, 9, 2)
    kalman = solved(f"kalman --steady --H '1 0' --F '{first} {second}; 1 0' --Q '{drive} 0' --R {noise}")
    signal = f"--signal-filter 's[n] = ({first}) s[n-1] + {second} s[n-2] + w[n]' --signal-var {drive}"
    wiener = solved(f"wiener --iir causal {signal} --noise-var {noise}")
    gain, transition = np.array(floats(kalman["gain"])), np.array([[first, second], [1, 0]])
    closed = transition - gain @ transition[:1]
    assert np.allclose(floats(wiener["taps"]), [(np.linalg.matrix_power(closed, k) @ gain)[0, 0] for k in range(6)])
    assert floats(wiener["mse"]) == pytest.approx(floats(kalman["covariance"])[0][0], rel=1e-14)


@pytest.mark.parametrize(
    "formula",
    ["0.7^k*cos(k/2)", "(1 + k/2)*exp(-k)", "max(0, 1 - |k|/3)", "if(k < 2, 2 - k/2, 0) + 3*delta(k)", "2^(-k)*(i)^k"],
)
def test_the_spectrum_of_a_formula_is_the_transform_of_its_lags(formula):
    iir = solved("wiener --noise-var 3 --iir causal --signal-acf", formula)
    fir = solved("wiener --noise-var 3 --taps 20 --signal-acf", formula)
    assert np.allclose(floats(iir["taps"]), floats(fir["taps"])[:6], atol=1e-7)


def test_the_symbolic_error_solves_the_riccati_equation():
    result = solved("wiener --signal-filter '1/(1 - a/z)' --signal-var q --noise-var r --iir causal")
    error = value_of(exact(result["mse"]))
    predicted = value_of("a^2") * error + value_of("q")
    assert (error * (predicted + value_of("r"))).equals(predicted * value_of("r"))
    assert error.substituted({"a": value_of("0.8"), "q": value_of("0.36"), "r": value_of("1")}).equals(value_of("3/8"))
    assert "a != 0" in result["conditions"]


@pytest.mark.parametrize(
    ("options", "transfer", "response"),
    [
        (f"{AR1} --iir causal", "(3/8)/(1 - (1/2)*z^-1)", "(3/8)*(1/2)^k"),
        (f"{AR1} --iir noncausal", "(9/40)/((1 - (1/2)*z^-1)*(1 - (1/2)*z))", "(3/10)*(1/2)^abs(k)"),
        ("wiener --rx 0.5^k --ahead 2 --iir causal", "1/4", "(1/4)*delta(k)"),
        ("wiener --channel '1 2' --iir noncausal", "((1/2)*z)/(1 + (1/2)*z)", "if(k >= 0, 0, -(-1/2)^(-k))"),
        ("wiener --signal-psd '1/(1 - cos(w)*4/5)' --noise-var 4 --iir noncausal", "(1/5)/(1 - (16/25)*cos(w))", None),
    ],
)
def test_the_filter_is_written_as_in_a_book(options, transfer, response):
    result = solved(options)
    assert exact(result["transfer"]) == transfer
    assert response in (None, exact(result["impulse_response"]))


def test_correlations_give_the_filter_of_their_model():
    for kind in ("causal", "noncausal"):
        typed = solved(f"wiener --rx 'delta(k) + 0.8^k' --rdx '0.8^|k + 1|' --power 1 --iir {kind}")
        model = solved(f"{AR1} --ahead 1 --iir {kind}")
        assert (typed["transfer"], typed["mse"]) == (model["transfer"], model["mse"])


def test_a_spectrum_that_is_not_rational_is_filtered_frequency_by_frequency():
    result = solved("wiener --signal-psd '1 - 2*|f|' --noise-var 1/2 --iir noncausal --verify")
    taps = [
        2 * quad(lambda f, k=k: (1 - 2 * f) / (1.5 - 2 * f) * np.cos(2 * np.pi * f * k), 0, 0.5)[0]
        for k in range(-3, 4)
    ]
    assert np.allclose(floats(result["taps"]), taps)
    assert value_of(exact(result["mse"])).equals(value_of("1/2 - log(3)/4"))
    assert all_hold(result)


@pytest.mark.parametrize(
    ("kind", "answer", "verdict", "words"),
    [
        ("causal", "H(z)=3z/(8z - 4)", "correct", ""),
        ("causal", "transfer=0.375/(1 - exp(-j*w)/2)", "correct", ""),
        ("causal", "h(n)=0.375(1/2)^n u(n)", "correct", ""),
        ("causal", "transfer=0.38/(1 - 0.50/z)", "rounded", ""),
        ("causal", "transfer=0.39/(1 - 0.50/z)", "wrong", ""),
        ("causal", "transfer=0.6/(1 - 0.5/z)", "wrong", "1/σ₀² was left out"),
        ("causal", "transfer=0.3/(1 - 0.5/z)", "wrong", "cut off at k = 0"),
        ("causal", "mse=3/10", "wrong", "non-causal"),
        ("noncausal", "h[k]=0.3*0.5^|k|", "correct", ""),
        ("noncausal", "h[k]=0.3*0.5^k", "wrong", ""),
        ("noncausal", "h[-1]=0.15", "correct", ""),
    ],
)
def test_an_answer_is_judged_in_any_form(kind, answer, verdict, words):
    (check,) = solved(f"{AR1} --iir {kind} --check", answer, status=int(verdict == "wrong"))["checks"]
    assert check["verdict"] == verdict
    assert words in check["hint"]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--signal-acf '1 0.9 0' --noise-var 5 --iir causal", 2, "negative at some frequency"),
        ("--signal-acf '1.1^k' --noise-var 1 --iir causal", 2, "largest at a lag other than 0"),
        ("--signal-acf 'cos(pi*k/3)' --noise-var 1 --iir causal", 3, "does not die away"),
        ("--signal-acf '1/(1 + k^2)' --noise-var 1 --iir causal", 3, "not a rational function"),
        ("--signal-acf 'max(0, 1 - k/150)' --noise-var 1 --iir causal", 2, "past the limit of 100"),
        ("--channel '1 1' --iir noncausal", 3, "No stable filter"),
        ("--rx 0.8^k --rdx 0.8^k --iir noncausal", 2, "negative lags"),
        ("--rx 'delta(k)' --rdx 0.8^k --power 1 --iir causal", 2, "would be negative"),
        ("--rx 0.8^k --ahead 1 --iir noncausal", 2, "sees the sample"),
        ("--signal-acf 0.8^k --noise-var 1 --iir causal --taps 2", 2, "cannot be used together"),
        ("--x '1 2' --d '1 2' --iir causal", 2, "not samples"),
    ],
)
def test_a_problem_with_no_such_filter_is_refused(options, status, words):
    assert words in refused(f"wiener {options}", status=status)


@pytest.mark.parametrize("output", ["table", "latex", "markdown"])
def test_every_format_shows_the_factors(output):
    result = lmscli(f"{AR1} --iir causal --steps --plot --format {output}")
    assert result.status == 0
    assert "Factor the spectrum" in result.text


def test_python_gets_the_response_as_a_formula():
    response = package.wiener(signal_acf="0.8^k", noise_var=1, iir="causal", delay=1).impulse_response.to_sympy()
    taps = floats(solved(f"{AR1} --iir causal --delay 1")["taps"])
    assert [float(response.subs(sympy.Symbol("k"), lag)) for lag in range(6)] == pytest.approx(taps)
