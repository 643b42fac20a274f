"""Each statistic of the analysis, against NumPy, SciPy, or leaving the rows out one by one."""

import csv
import io

import numpy as np
import pytest
from scipy import optimize, stats

from tests.support import exact, floats, lmscli, refused, solved

LINE = 'ls --x "0 2 4 6 8" --y "0.1 4.3 7.9 12.4 15.8"'
WEIGHTINGS = {"ls": False, "wls --weights 1/s^2": True}


def close(expected):
    return pytest.approx(np.asarray(expected), rel=1e-7)


def reference(matrix, y, weights):
    """The estimate, its covariance and the rss."""
    inverse = np.linalg.inv(matrix.T * weights @ matrix)
    estimate = inverse @ (matrix.T * weights) @ y
    rss = weights @ (y - matrix @ estimate) ** 2
    return estimate, inverse * rss / (len(y) - matrix.shape[1]), rss


def problem(trial, command):
    weights = trial["s"] ** -2 if WEIGHTINGS[command] else np.ones(30)
    return np.c_[np.ones(30), trial["x"], trial["z"]], trial["y"], weights


@pytest.mark.parametrize("command", WEIGHTINGS)
def test_diagnostics_and_robust_errors_are_those_of_leaving_each_row_out(command, trial, written, either_size):
    matrix, y, weights = problem(trial, command)
    estimate, covariance, _ = reference(matrix, y, weights)
    leverages, distances, studentized, moves = [], [], [], []
    for row in range(30):
        others = np.arange(30) != row
        own, own_covariance, rss = reference(matrix[others], y[others], weights[others])
        miss, move = y[row] - matrix[row] @ own, estimate - own
        leverages.append(matrix[row] @ move / miss)
        distances.append(move @ np.linalg.solve(covariance, move) / 3)
        studentized.append(miss / np.sqrt(rss / 26 / weights[row] + matrix[row] @ own_covariance @ matrix[row]))
        moves.append(move)
    command = f"{command} {written(**trial)} --y y --x x,z --diagnostics"
    result = solved(command, "--robust-errors")
    assert floats(result["leverage"]) == close(leverages)
    assert floats(result["cooks_distance"]) == close(distances)
    assert floats(result["studentized"]) == close(studentized)
    assert np.array(floats(result["covariance"])) == close(np.array(moves).T @ np.array(moves))
    assert [row["line"] for row in result["influential"]] == list(np.argsort(distances)[:-6:-1] + 2)
    rows = list(csv.DictReader(io.StringIO(lmscli(command, "--residuals", "-").out)))
    assert [float(row["studentized"]) for row in rows] == close(studentized)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["x,z", "x+1e9,z", "x,floor(z)", "x,if(row=3,1,0)"])
def test_streamed_diagnostics_have_the_digits_of_the_exact_ones(model, trial, written, stream):
    data = written(**trial | {"s": [0, *trial["s"][1:]], "y": [*trial["y"][:-1], "22/3"]})
    command = f"wls {data} --y y --x '{model}' --weights s --diagnostics --robust-errors"
    outputs = ["--residuals -", "--get influential.1,influential.2,aic", "--format csv"]
    expected = [lmscli(f"{command} {output}") for output in outputs]
    stream()
    assert [lmscli(f"{command} {output}") for output in outputs] == expected


@pytest.mark.parametrize("command", WEIGHTINGS)
def test_the_criteria_come_from_the_gaussian_likelihood(command, trial, written, either_size):
    matrix, y, weights = problem(trial, command)
    estimate, _, rss = reference(matrix, y, weights)
    deviance = -2 * stats.norm.logpdf(y, matrix @ estimate, np.sqrt(rss / 30 / weights)).sum()
    result = solved(f"{command} {written(**trial)} --y y --x x,z")
    assert floats([result["aic"], result["bic"]]) == close([deviance + 8, deviance + 4 * np.log(30)])


@pytest.mark.parametrize("command", WEIGHTINGS)
def test_each_order_is_tested_against_the_one_before(command, trial, written):
    matrix, y, weights = problem(trial, command)
    rss = [reference(matrix[:, :count], y, weights)[2] for count in (1, 2, 3)]
    ratios = [(rss[0] - rss[1]) / rss[1] * 28, (rss[1] - rss[2]) / rss[2] * 27]
    first, *orders = solved(f"{command} {written(**trial)} --y y --x x,z --orders")["orders"]
    assert first["f_statistic"] is None
    assert floats([order["f_statistic"] for order in orders]) == close(ratios)
    assert floats([order["f_p_value"] for order in orders]) == close(stats.f.sf(ratios, 1, [28, 27]))


@pytest.mark.parametrize("option", ["--ridge 1", "--robust-errors"])
def test_orders_have_no_test_where_it_is_not_valid(option):
    assert solved(f"{LINE} --orders {option}")["orders"][1]["f_statistic"] is None


def test_an_order_with_no_test_is_still_printed():
    assert lmscli('ls --x "0 1 2 3" --y "1 3 2 6" --orders --get orders').out.startswith(
        "solution 3\nrss 14\nsolution "
    )


def test_a_derived_quantity_has_the_error_of_a_fit_in_which_it_is_a_parameter(trial, written):
    def model(x, peak, place, width):
        return peak + width * (x - place) ** 2

    x, y = trial["x"], (10 - (trial["x"] - 4) ** 2 + trial["z"]).round(3)
    values, covariance = optimize.curve_fit(model, x, y, [10, 4, -1], xtol=1e-14, ftol=1e-14)
    derive = ["--derive", "top = -b/(2c)", "--derive", "peak = a + b*top + c*top^2", "--level", "0.9"]
    result = solved(f'ls {written(x=x, y=y)} --fit "y = a + b*x + c*x^2"', *derive)
    errors = np.sqrt(np.diag(covariance))
    assert floats(result["derived"]) == close(values[1::-1])
    assert floats(result["derived_std_errors"]) == pytest.approx(errors[1::-1], rel=1e-5)
    assert floats(result["derived_intervals"][0]) == pytest.approx(stats.t.interval(0.9, 27, values[1], errors[1]))


def test_derived_quantities_stay_exact_and_join_the_csv():
    assert exact(solved(LINE, "--derive", "r = intercept/x")["derived"]) == ["8/79"]
    rows = lmscli(LINE, "--derive", "twice = 2x", "--invert", "8.1", "--format", "csv").out.splitlines()
    assert [row.split(",")[:2] for row in rows[3:]] == [["twice", "3.95"], ["x at y = 8.1", "4"]]


@pytest.mark.parametrize(
    ("formula", "status", "words"),
    [
        ("g = 1/slop", 2, "no parameter slop"),
        ("x = 2*x", 2, "is taken"),
        ("g = 1/(intercept - 0.2)", 3, "no value"),
        ("g = sqrt(-x)", 3, "no real value"),
    ],
)
def test_a_derived_quantity_with_no_meaning_is_refused(formula, status, words):
    assert words in refused(LINE, "--derive", formula, status=status)


def test_a_parameter_is_called_by_its_column_or_term_unless_that_is_ambiguous(written):
    command = f"ls {written('t [s],y' + chr(10) + chr(10).join(['0,1', '1,6', '2,17']))} --derive"
    assert exact(solved(command, "v = 2t")["derived"]) == ["16"]
    parabola = 'ls --x "0 1 2" --y "1 6 17" --degree 2 --derive'
    assert "Write {x^2} for the coefficient of that term, or {x}^2" in refused(parabola, "top = -x/(2*x^2)")
    assert exact(solved(parabola, "own = {x^2}, square = {x}^2")["derived"]) == ["3", "4"]


def test_a_limit_of_detection_has_the_spread_of_its_simulation():
    random, x = np.random.default_rng(3), np.arange(40.0)
    trials = 5 * x[:, None] + random.normal(size=(40, 4000))
    (slopes, _), squares, *_ = np.polyfit(x, trials, 1, full=True)
    limits = 3.3 * np.sqrt(squares / 38) / slopes
    result = solved(
        "ls --derive lod=3.3*residual_sd/x --x", " ".join(map(str, x)), "--y", " ".join(map(str, trials[:, 0]))
    )
    (value,), (error,) = floats(result["derived"]), floats(result["derived_std_errors"])
    assert (value, error / value) == (pytest.approx(limits[0]), pytest.approx(limits.std() / limits.mean(), rel=0.05))


def test_only_an_estimable_quantity_is_derived():
    command = 'ls --A "1 1; 2 2; 3 3" --b "1 2 4" --names "p q" --derive'
    assert exact(solved(command, "total = p + q")["derived"]) == ["17/14"]
    assert "do not determine" in refused(command, "gap = p - q", status=3)


def test_a_line_is_inverted_by_the_formula_of_analytical_chemistry(trial, written, either_size):
    x, y = trial["x"], trial["y"]
    line = stats.linregress(x, y)
    deviation = np.std(y - line.intercept - line.slope * x, ddof=2)
    error = deviation / line.slope * np.sqrt(1 + 1 / 30 + (12 - y.mean()) ** 2 / line.slope**2 / (30 * x.var()))
    result = solved(f"ls {written(x=x, y=y)} --invert 12")
    assert floats(result["inverse"] + result["inverse_std_errors"]) == close(
        [(12 - line.intercept) / line.slope, error]
    )


def test_a_curve_is_inverted_with_the_error_of_its_numerical_gradient(trial, written):
    def terms(x):
        return np.array([x**0, np.log(x), x**2]).T

    def root(values):
        return optimize.brentq(lambda x: terms(x) @ values[:3] - values[3], 1, 9, xtol=1e-14)

    estimate, covariance, _ = reference(terms(trial["x"]), trial["y"], np.ones(30))
    point = np.append(estimate, 12)
    slopes = np.array([root(point + step) - root(point - step) for step in 1e-6 * np.eye(4)]) / 2e-6
    error = np.sqrt(slopes[:3] @ covariance @ slopes[:3] + (0.5 * slopes[3]) ** 2)
    result = solved(f'ls {written(**trial)} --fit "y = a + b*log(x) + c*x^2" --invert 12 --invert-sigma 0.5')
    assert floats(result["inverse"] + result["inverse_std_errors"]) == pytest.approx([root(point), error], rel=1e-6)


def test_a_reading_must_have_one_x():
    parabola = 'ls --x "-2 -1 0 1 2" --y "4 1 0 1 4" --degree 2 --invert'
    assert "-1.41421, 1.41421" in refused(parabola, 2, status=3)
    assert "does not reach" in refused(parabola + " -1", status=3)
    assert "extrapolated" in lmscli(LINE, "--invert", 40, "--get", "inverse").err


def test_the_table_of_diagnostics_names_the_lines_of_the_file(written):
    shown = lmscli(f"ls {written(x=range(5), y=[1, 9, 2, 4, 4])} --where 'x != 1' --diagnostics").out
    rows = shown.partition("Diagnostics\n")[2].partition("\n\n")[0].splitlines()
    assert [row.split()[0] for row in (rows[0], *rows[2:])] == ["line", "2", "4", "5", "6"]


def test_a_row_of_leverage_one_has_no_robust_error():
    result = solved('ls --x "0 0 0 1" --y "1 2 4 7" --diagnostics --robust-errors')
    assert (exact(result["leverage"][3]), result["studentized"][3], result["std_errors"]) == ("1", None, None)


def test_leaving_out_the_covariances_is_named():
    result = solved(LINE, "--derive", "end = intercept + 8x", "--check", "derived_std_errors=0.41513", status=1)
    assert "covariances" in result["checks"][0]["hint"]
