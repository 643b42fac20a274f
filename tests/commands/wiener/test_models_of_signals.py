"""FIR Wiener filters for signals that are given by a filter, a spectrum or a channel."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.linalg import solve_toeplitz, toeplitz
from scipy.signal import lfilter

from tests.support import exact, floats, fractions, refused, solved, value_of

AR1 = "--noise-var 1 --taps 2"


def all_hold(result):
    return len(result["properties"]) >= 3 and all(each["holds"] for each in result["properties"])


@pytest.mark.parametrize(
    "signal",
    [
        "--signal-filter '1/(1 - 0.8*z^-1)' --signal-var 0.36",
        "--signal-filter 'H(z) = 0.6z/(z - 0.8)'",
        "--signal-filter 's(n) = 0.8 s(n-1) + 0.6 w(n)'",
        "--signal-filter '0.6/(1 - 0.8*exp(-i*w))'",
        "--signal-psd '0.36/((1 - 0.8/z)*(1 - 0.8*z))'",
        "--signal-psd '0.36/(1.64 - 1.6*cos(2*pi*f))'",
        "--signal-psd '0.36/(0.04 + 3.2*sin(pi*f)^2)'",
        "--signal-psd '0.36/|1 - 0.8*e^(-j*omega)|^2'",
        "--signal-acf '0.8^|l|'",
        "--signal-acf '0.8^q'",
        "--signal-acf 'delta[m] + 0.8*delta[m - 1]'",
        "--channel '0.6/(1 - 0.8*z^-1)' --signal-acf 'delta(l)' --check 'rx=2 0.8'",
    ],
)
def test_one_input_may_be_stated_in_many_ways(signal):
    assert exact(solved(f"wiener {signal} {AR1}")["rx"]) == ["2", "4/5"]


def test_a_vector_with_a_symbol_in_a_function_stays_a_vector():
    assert exact(solved("wiener --rx '2 cos(w)' --rdx '1 0'")["rx"]) == ["2", "cos(w)"]
    assert exact(solved("wiener --rx 'exp(-a)' --rdx 1")["taps"]) == ["exp(a)"]


@pytest.mark.parametrize("seed", range(6))
def test_an_equaliser_is_the_least_squares_fit_of_impulse_responses(seed):
    random, taps, room, ahead = np.random.default_rng(seed), 4, 300, seed - 4
    channel = random.integers(-5, 6, 3) + 1j * (seed % 2) * random.integers(-5, 6, 3)
    pole, zero = random.integers(-7, 8, 2) / 10
    signal = lfilter([1, zero], [1, -pole], np.eye(room)[10])
    colour = lfilter([2], [1, 0.5], np.eye(room)[10])
    heard = lfilter(channel, [1], signal)
    inputs = np.array([[*np.roll(heard, delay), *np.roll(colour, delay)] for delay in range(taps)]).T
    expected, (error,), *_ = np.linalg.lstsq(inputs, np.concatenate([np.roll(signal, -ahead), np.zeros(room)]))
    result = solved(
        f"wiener --taps {taps} --ahead={ahead} --verify --noise-var 4 --noise-filter '1/(1 + 0.5/z)'",
        f"--signal-filter=(1 + ({zero})/z)/(1 - ({pole})/z)",
        "--channel=" + ", ".join(f"{tap.real:.0f}{tap.imag:+.0f}i" for tap in channel),
    )
    assert np.allclose(floats(result["taps"]), expected)
    assert floats(result["mse"]) == pytest.approx(error)
    assert all_hold(result)


def test_a_band_has_the_lags_of_a_sinc():
    result = solved("wiener --signal-psd 'if(|f| < 1/8, 4, 0)' --noise-var 1 --taps 7")
    assert np.allclose(floats(result["rdx"]), np.sinc(np.arange(7) / 4))


@pytest.mark.parametrize("seed", range(6))
def test_each_order_of_levinson_is_the_direct_solution(seed):
    random, taps = np.random.default_rng(seed), 5
    x, d = (random.integers(-9, 10, 12) + 1j * (seed % 2) * random.integers(-9, 10, 12) for _ in range(2))
    typed = [", ".join(f"{value.real:.0f}{value.imag:+.0f}i" for value in each) for each in (x, d)]
    wanted = ["--ahead=1"] if seed < 3 else [f"--d={typed[1]}"]
    result = solved(f"wiener --orders --verify --taps {taps}", f"--x={typed[0]}", *wanted)
    lags, cross, power = (np.array(floats(result[key])) for key in ("rx", "rdx", "power"))
    for count, order in enumerate(result["orders"], 1):
        direct = np.linalg.solve(toeplitz(lags[:count]), cross[:count])
        assert np.allclose(floats(order["taps"]), direct)
        assert floats(order["mse"]) == pytest.approx(power - np.vdot(cross[:count], direct).real)
    assert result["reflection"] == ([order["taps"][-1] for order in result["orders"]] if seed < 3 else None)
    assert all_hold(result)


def test_the_reflection_coefficients_end_where_the_prediction_is_perfect():
    result = solved("wiener --rx 'cos(pi*k/3)' --ahead 1 --taps 4 --orders")
    assert exact(result["reflection"]) == ["1/2", "-1"]
    assert [exact(order["mse"]) for order in result["orders"]] == ["3/4", "0", "0", "0"]


def test_the_eigenvalues_and_the_surface_are_those_of_the_correlations():
    result = solved("wiener --channel '0 0.2194 1 0.2194' --noise-var 0.001 --taps 11 --delay 7 --eigen --verify")
    expected = np.linalg.eigvalsh(toeplitz(floats(result["rx"])))[::-1]
    assert np.allclose(floats(result["eigenvalues"]), expected)
    assert floats([result["spread"], result["step_limit"]]) == pytest.approx(
        [expected[0] / expected[-1], 2 / expected[0]]
    )
    assert all_hold(result)
    cost = exact(solved("wiener --channel '1 1.6' --taps 2 --eigen")["cost"])
    assert value_of(cost).equals(value_of("(1 - w0)^2 + (1.6*w0 + w1)^2 + (1.6*w1)^2"))


def test_every_digit_of_a_long_filter_is_right():
    """In white noise the taps of this signal are a·2⁻ᵏ + b·2ᵏ, with a and b fixed by the first and last equations."""
    taps = 200
    lags = [Fraction(4, 5) ** lag for lag in range(taps)]
    falling, rising = ([Fraction(2) ** (sign * lag) for lag in range(taps)] for sign in (-1, 1))
    (p, q), (r, s) = (
        [own[row] + sum(lags[abs(row - lag)] * own[lag] for lag in range(taps)) for own in (falling, rising)]
        for row in (0, taps - 1)
    )
    a, b = (s - q * lags[-1]) / (p * s - q * r), (p * lags[-1] - r) / (p * s - q * r)
    found = solved(f"wiener --signal-acf 0.8^k --noise-var 1 --taps {taps} --digits 25")["taps"]
    for tap, down, up in zip(found, falling, rising, strict=True):
        assert tap["exact"] is None
        assert abs(Fraction(tap["value"]) / (a * down + b * up) - 1) < Fraction(5, 10**25)


def test_a_long_predictor_has_exact_zeros():
    found = solved("wiener --signal-filter '1/(1 - 0.81*z^-1)' --ahead 1 --taps 150")["taps"]
    assert floats(found) == [0.81] + [0] * 149


def test_a_sinusoid_in_noise_has_a_long_filter():
    signal = np.cos(0.3 * np.arange(60))
    result = solved("wiener --signal-acf 'cos(0.3*k)' --noise-var 1 --taps 60")
    assert np.allclose(floats(result["taps"]), solve_toeplitz(signal + np.eye(60)[0], signal))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--signal-filter '1/(1 - 1.2*z^-1)'", "unstable"),
        ("--signal-filter '1/(1 - z^-1)'", "unstable"),
        ("--signal-filter 's[n] = 1.5 s[n-1] - 0.4 s[n-2] + w[n]'", "unstable"),
        ("--signal-filter 's[n] = s[n-1]*w[n]'", "linear equation"),
        ("--signal-filter 'sqrt(z)'", "quotient of polynomials"),
        ("--signal-filter 'z^-100000'", "limit"),
        ("--signal-psd '1 + 2*cos(2*pi*f)'", "negative at some frequency"),
        ("--signal-psd '-1/(2 - cos(w))'", "negative at some frequency"),
        ("--signal-psd '(z + 1/z - 1)^2 - 1e-40'", "negative at some frequency"),
        ("--signal-psd '1 - 3*|f|'", "negative at some frequency"),
        ("--signal-psd '1/(1 - 0.8/z)'", "not real"),
        ("--signal-psd '1/(1 - cos(w))'", "infinite"),
        ("--signal-psd '1/(2 - cos(theta))'", "no frequency"),
        ("--signal-psd 'f*z'", "both z and f"),
        ("--signal-acf '0.8^k' --signal-var 2", "cannot be used together"),
        ("--signal-acf '0.8^n' --channel '1 n'", "n is the lag"),
        ("--signal-acf '1 0.5' --channel '1 1'", "lags 0 to 2"),
        ("--signal-acf '0.8^k' --residuals out.csv", "needs samples"),
    ],
)
def test_a_signal_that_cannot_be_is_refused(options, words):
    assert words in refused(f"wiener {options} {AR1}")


@pytest.mark.parametrize(
    ("options", "answer", "words"),
    [
        (f"--signal-filter '1/(1 - 0.8/z)' {AR1}", "taps=17/42 5/21", "taken for the power of the signal"),
        ("--channel '1 2' --taps 2", "taps=10/21 -4/21", "reverse order"),
        ("--rx '1 0.5 0.5 0.25' --ahead 1 --orders", "reflection=-1/2 -1/3 1/8", "opposite sign"),
        ("--rx '1 0.5 0.5 0.25' --ahead 1 --orders", "reflection=1/2 1/4 -1/12", "divided by r_x[0]"),
        ("--channel '1 1.6' --taps 2 --eigen", "step_limit=25/129", "1/λmax"),
        ("--channel '1 1.6' --taps 2 --eigen", "J=1 - w0 + 3.56w0^2 + 3.2w0*w1 + 3.56w1^2", "factor 2"),
    ],
)
def test_a_slip_is_named(options, answer, words):
    assert words in solved(f"wiener {options} --check", answer, status=1)["checks"][0]["hint"]


def test_a_rounded_autocorrelation_is_mended_before_the_channel():
    lags = " ".join(repr(float(value)) for value in np.cos(0.7 * np.arange(5)))
    result = solved("wiener --channel '1 0.5' --noise-var 1 --taps 4 --signal-acf", lags)
    gain = abs(1 + 0.5 * np.exp(-0.7j)) ** 2
    assert [float(lag) for lag in fractions(result["rx"])] == pytest.approx(
        gain * np.cos(0.7 * np.arange(4)) + np.eye(4)[0]
    )
