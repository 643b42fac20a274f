import numpy as np
import pytest
import sympy
from scipy.linalg import solve_toeplitz, toeplitz
from scipy.signal import correlate

from tests.support import exact, floats, lmscli, refused, solved, value_of


def vector(values):
    return ", ".join(
        f"{int(value.real)}{int(value.imag):+}i" if value.imag else str(int(value.real)) for value in values
    )


def samples(random, count, is_complex):
    return random.integers(-9, 10, count) + 1j * is_complex * random.integers(-9, 10, count)


def lagged(u, x, count):
    """Σ u[n]·x*[n−k] for k = 0, 1, …"""
    return np.concatenate([correlate(u, x, method="direct")[len(x) - 1 :], np.zeros(count)])[:count]


def all_hold(result):
    return len(result["properties"]) >= 3 and all(each["holds"] for each in result["properties"])


@pytest.mark.parametrize("seed", range(12))
def test_correlations_agree_with_levinson(seed):
    random = np.random.default_rng(seed)
    taps, (x, d) = 1 + seed % 5, (samples(random, 12, seed % 2) for _ in range(2))
    auto, cross, power = lagged(x, x, taps), lagged(d, x, taps), np.vdot(d, d).real
    result = solved("wiener --verify --rx", vector(auto), "--rdx", vector(cross), "--power", int(power))
    expected = solve_toeplitz(auto, cross)
    assert np.allclose(floats(result["taps"]), expected, rtol=1e-10)
    assert floats(result["mse"]) == pytest.approx(power - np.vdot(cross, expected).real)
    assert all_hold(result)


@pytest.mark.parametrize("seed", range(8))
def test_samples_give_the_filter_of_least_error_over_the_padded_signals(seed):
    random = np.random.default_rng(seed)
    taps, (x, d) = 1 + seed, (samples(random, 6, seed % 2) for _ in range(2))
    result = solved("wiener --verify --x", vector(x), "--d", vector(d), "--taps", taps)
    padding = np.zeros(taps - 1)
    expected = np.linalg.lstsq(toeplitz([*x, *padding], [x[0], *padding]), [*d, *padding])[0]
    assert np.allclose(floats(result["taps"]), expected)
    assert floats(result["mse"]) == pytest.approx(np.linalg.norm([*d, *padding] - np.convolve(x, expected)) ** 2 / 6)
    assert all_hold(result)


@pytest.mark.parametrize("ahead", [-5, -2, -1, 0, 1, 3])
@pytest.mark.parametrize("is_complex", [False, True])
def test_a_signal_in_noise_is_estimated_as_by_its_innovations(ahead, is_complex):
    """Both are white noise through short filters, so the Wiener filter is a least-squares fit of impulse responses."""
    random, taps, room = np.random.default_rng(7), 3, 20
    shape, colour = samples(random, 7, is_complex), samples(random, 3, is_complex)

    def response(weights, delay):
        return np.roll(np.concatenate([weights, np.zeros(room - len(weights))]), delay + 4)

    inputs = np.array([[*response(shape, delay), *response(colour, delay)] for delay in range(taps)]).T
    target = np.concatenate([response(shape, -ahead), np.zeros(room)])
    expected, (error,), *_ = np.linalg.lstsq(inputs, target)
    signal, noise = vector(lagged(shape, shape, 9)), vector(lagged(colour, colour, 3))
    result = solved(f"wiener --verify --taps 3 --ahead={ahead} --signal-acf", signal, "--noise-acf", noise)
    assert np.allclose(floats(result["taps"]), expected)
    assert floats(result["mse"]) == pytest.approx(error)
    assert all_hold(result)


def test_a_symbolic_filter_is_the_known_formula():
    result = solved("wiener --signal-acf a^k --noise-var v --taps 2 --verify")
    expected = ["(1 + v - a^2)/((1 + v)^2 - a^2)", "a*v/((1 + v)^2 - a^2)"]
    assert all(value_of(x).equals(value_of(y)) for x, y in zip(exact(result["taps"]), expected, strict=True))
    assert result["symbols"] == ["a", "v"]
    assert all_hold(result)


def test_a_numeric_autocorrelation_gives_right_digits():
    taps = solved("wiener --signal-acf 'exp(-k^2/9)' --noise-var 0.001 --taps 8 --digits 30")["taps"]
    lags = [sympy.exp(sympy.Rational(-k * k, 9)).evalf(80) for k in range(8)]
    matrix = sympy.Matrix(8, 8, lambda m, k: lags[abs(m - k)]) + sympy.eye(8) / 1000
    for found, expected in zip(taps, matrix.LUsolve(sympy.Matrix(lags)), strict=True):
        assert abs(sympy.Float(str(found["value"]), 50) / expected - 1) < 1e-29


@pytest.mark.parametrize(
    "formula", ["delta(k) + 0.9^|k| cos(pi k/3)", "if(k = 0, 1, 0) + 0.9^abs(k)*cos(pi*k/3)", "2, 0.45, -0.405"]
)
def test_an_autocorrelation_may_be_written_in_several_ways(formula):
    result = solved("wiener --taps 2 --ahead 1 --signal-acf", formula)
    assert np.allclose(floats(result["taps"]), solve_toeplitz([2, 0.45], [0.45, -0.405]))


def test_a_singular_autocorrelation_gives_the_shortest_filter_and_accepts_others():
    result = solved("wiener --signal-acf 'cos(pi*k/2)' --taps 3 --ahead 2 --check 'taps=-1 0 0'")
    assert (exact(result["taps"]), exact(result["mse"]), result["unique"]) == (["-1/2", "0", "1/2"], "0", False)
    assert result["checks"][0]["verdict"] == "correct"


def test_the_lag_convention_is_printed():
    assert "r_dx[k] = E[d[n] x*[n-k]]" in lmscli("wiener --rx '2 1' --rdx '1 0'").text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--rx '1 2' --rdx '1 0'", "not positive semidefinite"),
        ("--rx '1 0.9 0' --rdx '1 0' --taps 2", "not positive semidefinite"),
        ("--rx '1+i, 0' --rdx '1 0'", "not real"),
        ("--rx '1 0.5' --rdx '1 0' --power 1", "would be negative"),
        ("--rx '1 1' --rdx '1 0'", "joint matrix"),
        ("--rx '2 1 0' --rdx '1 0'", "--taps"),
        ("--rx '2 1' --rdx '1 0' --ahead 1", "cannot be used together"),
        ("--rx '2 1' --ahead 0", "--ahead"),
        ("--rx '2 1' --ahead 1 --noise-var 1", "no effect"),
        ("--x '1 2' --taps 1 --ahead -1", "--ahead"),
        ("--signal-acf 'sin(k)/k' --noise-var 1 --taps 2", "if(k = 0, 1, sin(k)/k)"),
        ("--signal-acf '1 0.9 0' --noise-var 5 --taps 2 --ahead 1", "--signal-acf is not positive semidefinite"),
        ("--signal-acf '1.1^k' --noise-var 5 --taps 2", "not positive semidefinite"),
        ("--signal-acf '9 1' --noise-acf '1 2'", "--noise-acf is not positive semidefinite"),
        ("--signal-acf '2 1' --noise-var 1 --taps 2 --ahead 1", "lags 0 to 2"),
        ("--signal-acf '2 1' --noise-var 1 --taps 1 --ahead -2", "lags 0 to 2"),
        ("--signal-acf '0.5^k' --noise-acf 1 --taps 2", "--noise-acf has 1 value"),
        ("--signal-acf 'cos(a*b)' --noise-var 1 --taps 2", "could be a or b"),
        ("--signal-acf '2, k' --noise-var 1", "k is the lag"),
        ("--signal-acf '1/k' --noise-var 1 --taps 2", "At lag k = 0"),
        ("--signal-acf '0.5^k' --taps 2", "--noise-var is missing"),
        ("--signal-acf '0.5^k' --noise-var 1", "--taps is missing"),
        ("--signal-acf '0.5^k' --noise-var 1 --taps 100000", "limit"),
        ("--signal-acf '0.5^k' --noise-var 1 --taps 2 --power 1", "no effect"),
        ("--x '1 2' --d '1 2' --taps 1 --ahead 1", "no effect"),
    ],
)
def test_a_bad_problem_is_refused(options, words):
    assert words in refused(f"wiener {options}")


PREDICTOR = "--signal-acf 0.5^k --noise-var 4 --taps 2 --ahead 1"


@pytest.mark.parametrize(
    ("options", "answer", "words"),
    [
        (PREDICTOR, "taps=1/2 0", "noise was forgotten"),
        (PREDICTOR, "taps=19/99 8/99", "estimates s[n], not s[n+1]"),
        (PREDICTOR, "taps=8/99 19/99", "wrong sign"),
        (PREDICTOR, "taps=4/99 19/198", "reverse order"),
        (PREDICTOR, "taps=11/70 2/35", "standard deviation"),
        (PREDICTOR, "taps=0 0", "mean squared error is 1, against"),
        ("--rx '2, i' --rdx '1, 1+i'", "taps=1/3-i/3, 2/3-i/3", "wᴴx"),
        ("--rx '2, i' --rdx '1, 1+i'", "taps=1-i/3, 2/3+i", "wrong sign"),
        ("--rx '2 1' --rdx '1 0'", "taps=0 0", "is 2/3 ≈ 0.666667 above the least"),
        ("--x '0 1 0' --d '1 0 0' --taps 2", "taps=0 1", "wrong sign"),
    ],
)
def test_a_slip_is_named(options, answer, words):
    assert words in solved(f"wiener {options} --check", answer, status=1)["checks"][0]["hint"]


@pytest.mark.parametrize("problem", [PREDICTOR, "--x '1 i 3' --d '0 1 2' --taps 2", "--rx '1 1' --rdx '1 1'"])
@pytest.mark.parametrize("output", ["table", "json", "latex", "markdown"])
def test_every_format_shows_the_working(problem, output):
    result = lmscli(f"wiener {problem} --steps --plot --format {output}")
    assert result.status == 0
    assert "Wiener-Hopf" in result.text


def test_a_long_numeric_filter_needs_no_caution():
    result, lags = solved("wiener --signal-acf 'exp(-k/50)*cos(k)' --noise-var 1 --taps 64"), np.arange(64)
    signal = np.exp(-lags / 50) * np.cos(lags)
    assert np.allclose(floats(result["taps"]), solve_toeplitz(signal + (lags == 0), signal))
    assert not any("Caution" in note for note in result["notes"])
    assert "semidefinite" in refused("wiener --signal-acf 'exp(-(k/30)^3)' --noise-var 1 --taps 64")


def test_a_symbolic_sinusoid_is_predicted_without_error():
    result = solved("wiener --signal-acf 'cos(w*k)' --taps 2 --ahead 1")
    assert (exact(result["taps"]), exact(result["mse"])) == (["2*cos(w)", "-1"], "0")


@pytest.mark.parametrize("ahead", [1, 3])
@pytest.mark.parametrize("is_complex", [False, True])
def test_an_input_predicts_itself_as_yule_and_walker_have_it(ahead, is_complex):
    x = samples(np.random.default_rng(ahead), 12, is_complex)
    sums = lagged(x, x, 3 + ahead)
    taps = solve_toeplitz(sums[:3], sums[ahead:])
    error = (sums[0] - sums[ahead:].conj() @ taps).real
    for option, values, count in (("--x", x, len(x)), ("--rx", sums, 1)):
        result = solved(f"wiener --taps 3 --ahead {ahead} --verify --steps", option, vector(values))
        assert floats(result["taps"]) == pytest.approx(taps)
        assert floats(result["mse"]) == pytest.approx(error / count)
        assert all(identity["holds"] for identity in result["properties"])


def test_a_column_predicts_itself():
    command = "wiener - --taps 1 --ahead 1"
    assert exact(solved(command, stdin="level\n1\n2\n3\n")["taps"]) == ["4/7"]
    assert exact(solved(command, "--x", "level", stdin="t,level\n7,1\n8,2\n9,3\n")["taps"]) == ["4/7"]
    assert "--x" in refused(command, stdin="t,level\n7,1\n8,2\n9,3\n")


@pytest.mark.parametrize("command", ["wiener", "ls-filter"])
def test_the_order_points_to_the_taps_and_says_how_they_differ(command):
    said = refused(f"{command} --x '1 2 3' --d '1 0 1' --order 1")
    assert "Did you mean --taps?" in said and "the order plus 1" in said


@pytest.mark.parametrize(
    ("command", "answers"),
    [
        ('wiener --signal-acf "0.8^k" --noise-var 1 --taps 2', ["w=17/42 5/21", "w0=17/42", "w[1]=5/21", "w₁=5/21"]),
        ('wiener --signal-acf "0.8^k" --noise-var 1 --iir causal', ["Q(z)=(z - 0.5)/(z - 0.8)"]),
        ('lms-filter --x "1 2" --d "1 1" --taps 2 --step 0.1', ["w=0.26 0.08", "w_1=0.08"]),
        ('rls --x "1 2" --d "1 1" --taps 2', ["W(z)=1 - z^-1", "w1=-1"]),
        ('lmmse --R "2 1; 1 2" --g "3 3"', ["w=1 1"]),
    ],
)
def test_answers_may_have_the_names_that_the_output_gives_them(command, answers):
    found = solved(command, *(f"--check={answer}" for answer in answers))
    assert [check["verdict"] for check in found["checks"]] == ["correct"] * len(answers)
