import csv
from decimal import Decimal

import mpmath
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import curve_fit

from lmscli.algebra.scope import Scope
from lmscli.commands.nls.options import Nls
from lmscli.engine.registry import report_of
from lmscli.inputs.given import Given
from tests.support import floats, lmscli, refused, solved, typed

X, Y = "0 1 2 3 4", "9.8 6.1 3.7 2.2 1.4"
POINTS = f"nls --x '{X}' --y '{Y}'"
DECAY = f"{POINTS} --fit 'y = a*exp(-k*x)'"
WAVE = "nls --x '0 1 2 3 4 5 6 7' --y '0 .91 -.76 -.28 .99 -.54 -.54 .99' --fit 'y = a*sin(w*x)'"
TIGHT = {"ftol": 1e-15, "xtol": 1e-15}


def decay(x, a, k, c):
    return a * np.exp(-k * x) + c


def slopes(x, a, k, c):
    return np.column_stack([np.exp(-k * x), -a * x * np.exp(-k * x), np.ones_like(x)])


def spaced(values):
    return " ".join(map(str, values))


def hint(command, answer):
    return solved(command, "--check", answer, status=1)["checks"][0]["hint"]


@pytest.mark.parametrize("option", [None, "--weights", "--sigma", "--V", "--noise-cov"])
@pytest.mark.parametrize("seed", range(3))
def test_estimates_and_inference_agree_with_scipy(option, seed):
    random, x = np.random.default_rng(seed), np.arange(12) / 2
    y, sigma = (decay(x, 5, 0.7, 1) + random.normal(0, 0.1, 12)).round(3), random.integers(5, 20, 12) / 100
    covariance = (np.outer(sigma, sigma) * 0.5 ** np.abs(2 * (x - x[:, None]))).round(12)
    text, noise = {
        None: ("", None),
        "--weights": (spaced(sigma), sigma**-0.5),
        "--sigma": (spaced(sigma), sigma),
    }.get(option, (typed(covariance.tolist()), covariance))
    is_known = option in ("--sigma", "--noise-cov")
    command = f"nls --x '{spaced(x)}' --y '{spaced(y)}' --fit 'y = a*exp(-k*x) + c' --level 0.9 --predict 7 --verify"
    result = solved(command, *([option, text] if option else []))
    point, spread = curve_fit(decay, x, y, [5, 0.7, 1], noise, is_known, jac=slopes, **TIGHT)
    errors, law = np.sqrt(np.diag(spread)), stats.norm if is_known else stats.t(9)
    row = slopes(np.array([7.0]), *point)
    expected = {
        "solution": point,
        "covariance": spread,
        "t_values": point / errors,
        "intervals": np.transpose(law.interval(0.9)) * errors[:, None] + point[:, None],
        "residual": y - decay(x, *point),
        "prediction": [decay(7, *point)],
        "prediction_std_errors": np.sqrt(row @ spread @ row.T)[0],
    }
    for key, value in expected.items():
        np.testing.assert_allclose(floats(result[key]), value, rtol=1e-5, atol=1e-8, err_msg=key)
    np.testing.assert_allclose(floats(result["p_values"]), 2 * law.sf(np.abs(floats(result["t_values"]))), rtol=1e-9)
    assert (result["chi2"] == result["rss"]) is is_known
    assert (result["prediction_intervals"] is None) is bool(option)
    assert len(result["properties"]) == 7


@pytest.mark.parametrize("row", [0, 2])
def test_a_row_with_no_noise_is_met_as_if_a_parameter_were_eliminated(row):
    x, y, sigma = np.arange(5.0), np.array(Y.split(), float), np.array([1, 2, 1, 3, 2]) / 10
    others = x != row
    (k,), ((variance,),) = curve_fit(
        lambda x, k: y[row] * np.exp(-k * (x - row)), x[others], y[others], [0.5], sigma[others], True, **TIGHT
    )
    a = y[row] * np.exp(k * row)
    result = solved(DECAY, "--sigma", spaced(sigma * others), "--verify", "--steps")
    assert floats(result["solution"]) == pytest.approx([a, k], rel=1e-7)
    np.testing.assert_allclose(floats(result["covariance"]), np.outer([a * row, 1], [a * row, 1]) * variance, rtol=1e-5)
    assert result["dof"] == 3 and result["residual"][row]["value"] == 0
    assert all(identity["holds"] for identity in result["properties"])


@pytest.mark.parametrize(
    "noise", ["x", "0 1 0 1 2", "0 1 0 1 0", "1 1 0 0 0; 1 1 0 0 0; 0 0 2 1 0; 0 0 1 2 0; 0 0 0 0 1"]
)
def test_singular_noise_has_the_digits_of_wls(noise):
    command = f"{POINTS} --fit 'y = a + b*x + c*x^2' --V '{noise}' --digits 40"
    ours, exact = solved(command), solved(command.replace("nls", "wls"))
    for key in ("solution", "std_errors", "residual"):
        assert [each["value"] for each in ours[key]] == [each["value"] for each in exact[key]]
    assert all(ours[key] == exact[key] for key in ("dof", "case", "rank", "r_squared"))


def test_a_row_with_no_noise_that_every_curve_meets_changes_nothing():
    command = "nls --fit 'y = a*x^b' --sigma 'sqrt(y)'"
    ours, plain = (
        solved(f"{command} --x '0 1 2 3' --y '0 1.1 3.9 9.2'"),
        solved(f"{command} --x '1 2 3' --y '1.1 3.9 9.2'"),
    )
    assert all(ours[key] == plain[key] for key in ("solution", "covariance", "dof"))


def test_prediction_interval_and_r_squared():
    result, y = solved(DECAY, "--predict", "2.5"), np.array(Y.split(), float)
    (centre,), (error,) = floats(result["prediction"]), floats(result["prediction_std_errors"])
    half = stats.t(3).ppf(0.975) * np.hypot(error, floats(result["residual_sd"]))
    assert floats(result["prediction_intervals"])[0] == pytest.approx([centre - half, centre + half])
    assert floats(result["r_squared"]) == pytest.approx(1 - floats(result["rss"]) / (5 * y.var()), rel=1e-12)
    assert result["f_statistic"] is result["adjusted_r_squared"] is result["unique"] is None


@pytest.mark.parametrize("digits", [3, 17, 300])
def test_every_digit_is_right(digits):
    with mpmath.workdps(digits + 40):
        pairs = [(mpmath.mpf(x), mpmath.mpf(y)) for x, y in zip(X.split(), Y.split(), strict=True)]

        def pull(a, k):
            return [sum(x**n * mpmath.exp(-k * x) * (y - a * mpmath.exp(-k * x)) for x, y in pairs) for n in (0, 1)]

        expected = [Decimal(mpmath.nstr(value, digits)) for value in mpmath.findroot(pull, (9.8, 0.49), maxsteps=50)]
    assert [each["value"] for each in solved(DECAY, "--digits", digits)["solution"]] == expected


def test_a_linear_formula_has_the_digits_of_ls():
    ours, exact = (solved(POINTS.replace("nls", name), "--fit", "y = a + b*x + c*x^2") for name in ("nls", "ls"))
    for key in ("solution", "std_errors", "p_values", "residual"):
        assert [each["value"] for each in ours[key]] == [each["value"] for each in exact[key]]


@pytest.mark.parametrize(
    ("x", "y", "formula", "solution"),
    [
        ("0 1 2 3", "8 4 2 1", "a*b^x + c", "8 0.5 0"),
        ("0 1 2 3", "0 0.3 1.2 2.7", "a*x^b", "0.3 2"),
        ("1 3", "2.5 3.75", "a*x/(b + x)", "5 1"),
        ("0 1 2 3 4 5 6", "1 1 1 1 3 5 7", "a + b*max(0, x - c)", "1 2 3"),
        ("1 1; 4 1; 1 8; 9 8", "2 4 4 12", "A*x1^a*x2^(b/3)", "2 0.5 1"),
        ("0 1 2 4", "0 1 3 5", "if(x > 0, a*log2(x) + b^3, 0)", "2 1"),
    ],
)
def test_noise_free_data(x, y, formula, solution):
    command = f"nls --x '{x}' --y '{y}' --fit 'y = {formula}'"
    assert lmscli(command, "--get", "solution", "--verify").out.strip() == solution
    result = solved(command)
    assert result["rss"]["value"] == 0 and result["consistent"]


def test_an_amplitude_past_the_range_of_floats():
    stamps = spaced(1_700_000_000 + 100 * k for k in range(5))
    result, plain = solved(DECAY.replace(X, stamps), "--verify", "--steps", "--plot"), solved(DECAY)
    assert result["rss"] == plain["rss"]
    assert result["solution"][1]["value"] * 100 == plain["solution"][1]["value"]
    assert result["solution"][0]["value"].adjusted() > 3_000_000


def test_the_start_sets_the_order_and_may_be_partial():
    whole, partial = solved(DECAY, "--start", "k=1, a=1"), solved(DECAY, "--start", "k=1")
    assert whole["parameters"] == partial["parameters"] == ["k", "a"]
    assert whole["solution"] == partial["solution"] == solved(DECAY)["solution"][::-1]


@pytest.mark.parametrize("start", ["a=0, k=0", "a=1, k=-1000", "a=1, k=1000", "a=-1e300, k=1e-300"])
def test_a_hopeless_start_is_not_reported_as_the_fit(start):
    assert solved(DECAY, "--start", start)["solution"] == solved(DECAY)["solution"]


def test_a_start_chooses_its_valley_and_a_lower_one_is_named():
    assert floats(solved(WAVE, "--start", "a=-1, w=-2")["solution"]) == pytest.approx([-1, -2], rel=1e-3)
    assert floats(solved(WAVE, "--start", "a=1, w=0.3")["solution"])[1] < 7
    result = lmscli(WAVE, "--start", "a=0.1, w=0.9", "--get", "solution.w")
    assert float(result.out) < 1.5 and "only local" in result.err and "w=1.9994" in result.err


@pytest.mark.parametrize(
    ("x", "y", "formula", "cause"),
    [
        ("1 2 3", "2 4.1 6", "a*b*x", "do not determine a and b"),
        ("1 2 3 4", "2 4.1 6 9", "a*exp(b + c*x)", "rank 2, not 3"),
        ("0 1 2 3", "5 5 5 5", "a*exp(-k*x) + c", "do not determine k"),
        ("1 2 3 4", "2 4 6 8", "a*x/(b + x)", "a and b grow"),
        ("1 2 3 4", "2 4 6 8", "a*exp(b*x) + c", "a and c grow"),
        ("1 2 3 4", "0 0 1 1", "1/(1 + exp(-k*(x - m)))", "k grows"),
        ("0 1 2 3", "1 0 0 0", "a*exp(-k*x)", "k grows"),
        ("1 2 3 4", "0 1 1.4 1.8", "a*sqrt(x - b)", "edge"),
    ],
)
def test_what_is_no_fit_is_exit_3(x, y, formula, cause):
    message = refused(f"nls --x '{x}' --y '{y}' --fit 'y = {formula}'", status=3)
    assert cause in message and "=" not in message


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("", 2, "--fit is missing"),
        ("--fit 'y = a*exp(-k*t)'", 2, "uses no column"),
        ("--fit 'y = a*log(x - 1)^b'", 2, "At point 1"),
        ("--fit 'y = a*log(b*x)'", 3, "no value at point 1"),
        ("--fit 'y = a*sqrt(b - x)' --start 'a=1, b=2'", 2, "no value at point 4"),
        ("--fit 'y = a*floor(k*x)'", 2, "inside floor"),
        ("--fit 'y = a*exp(-i*x)'", 2, "imaginary unit"),
        ("--fit 'y = a*x^b' --start 'q=1'", 2, "q is not a parameter"),
        ("--fit 'y = a*x^b' --start '1 2'", 2, "a=1, b=1"),
        ("--fit 'y = a*x^b' --start 'a=z'", 2, "real number"),
        ("--fit 'y = a*b^x' --sigma '0 1 0 1 0'", 3, "meets the rows with no noise"),
        ("--fit 'y - 1.4 = a*b^x' --V 'y - 1.4'", 3, "No fit was found"),
        ("--fit 'y = a*b^x' --weights 'x - 1'", 2, "negative at point 1"),
        ("--fit 'y = a*b^x' --weights 0", 2, "Every weight is zero"),
        ("--fit 'y = a*b^x' --weights '1 0 0 0 0'", 3, "1 observation cannot determine 2"),
        ("--fit 'y = a*sqrt(x + b^2) + c' --predict -100", 3, "no value at x = -100"),
        ("--fit 'y*10^400 = a*b^x'", 2, "1e+308"),
    ],
)
def test_refusals_name_the_cause(arguments, status, words):
    assert words in refused(f"{POINTS} {arguments}", status=status)


def test_a_table_with_gaps_weights_and_residuals(tmp_path):
    table, written = tmp_path / "decay.csv", tmp_path / "out.csv"
    table.write_text("time (s),V,w\n0,9.8,1\n1,6.1,1\n1.5,NA,1\n2,3.7,1\n2.5,50,0\n3,2.2,1\n4,1.4,1\n")
    options = "--fit 'V = a*exp(-k*{time (s)})' --weights w --drop-missing"
    result, plain = solved(f"nls {options}", table, "--residuals", written), solved(DECAY)
    assert (result["solution"], result["std_errors"], result["rows"]) == (plain["solution"], plain["std_errors"], 6)
    rows = list(csv.DictReader(written.read_text().splitlines()))
    assert [Decimal(row["residual"]) for row in rows if row["residual"]] == [x["value"] for x in result["residual"]]


def test_a_streamed_table_agrees_with_scipy(tmp_path):
    x, path = np.arange(30_000) / 4000, tmp_path / "long.csv"
    y = (decay(x, 5, 0.7, 1) + np.random.default_rng(3).normal(0, 0.1, len(x))).round(12)
    np.savetxt(path, np.column_stack([x, y]), "%.12f", ",", header="x,y", comments="")
    result = solved("nls --fit 'y = a*exp(-k*x) + c'", path)
    point, spread = curve_fit(decay, x, y, [5, 0.7, 1], jac=slopes, **TIGHT)
    assert floats(result["solution"]) == pytest.approx(point, rel=1e-9)
    assert floats(result["std_errors"]) == pytest.approx(np.sqrt(np.diag(spread)), rel=1e-7)
    assert result["fitted"] is None


def test_an_expression_on_the_left():
    slope, intercept = np.polyfit(np.arange(5), np.log(np.array(Y.split(), float)), 1)
    result = solved(POINTS, "--fit", "log(y) = log(a) - x/tau")
    assert floats(result["solution"]) == pytest.approx([np.exp(intercept), -1 / slope], rel=1e-12)


@pytest.mark.parametrize("answer", ["9.83*exp(-0.489*x)", "y = 9.8 e^(-0.49x)", "exp(-x*0.4886)*9.828"])
def test_an_equation_is_judged_in_any_order(answer):
    assert solved(DECAY, "--check", f"equation={answer}")["checks"][0]["verdict"] == "rounded"


HALVING = "nls --x '0 1 2 3' --y '8 4 2 1' --fit 'y = a*exp(-k*x)'"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "answer", "verdict", "words"),
    [
        (DECAY, "9.83*0.613^x", "rounded", ""),
        (DECAY, "exp(2.285 - 0.4886x)", "rounded", ""),
        (DECAY, "2.1*4.68*2^(-x/1.42)", "rounded", ""),
        (DECAY, "9.83*0.62^x", "wrong", f"9.82848*{np.exp(-0.4885848):.6f}^x"),
        (DECAY, "9.84*0.6119^x", "wrong", "logarithms"),
        (DECAY, "9.83*0.613^x + 0.12", "wrong", "^x + 0."),
        (DECAY, "10*0.613^x", "wrong", "another curve"),
        (DECAY, "9.8*0.6^x", "wrong", "rounded too far"),
        (DECAY, "9.83*0.613^x + sin(pi*x)", "wrong", "another curve"),
        (DECAY, "9.83*0.613^t", "rounded", "t is taken for x"),
        (DECAY, "9.83*0.623^t", "wrong", "It uses t"),
        (HALVING, "2^(3 - x)", "correct", ""),
        (HALVING, "8.0*0.50^x", "correct", ""),
        (HALVING, "8.0/2.01^x", "wrong", "8/2^x"),
        ("nls --x '0 1 3' --y '0 2.5 3.75' --fit 'y = a*x/(b + x)'", "1/(0.20 + 0.20/x)", "correct", ""),
    ],
)
def test_an_equation_is_judged_in_any_form(command, answer, verdict, words):
    (check,) = solved(command, "--check", f"equation={answer}", status=int(verdict == "wrong"))["checks"]
    assert check["verdict"] == verdict and words in check["hint"]


def test_a_column_named_e_is_not_the_base_of_exp():
    command, table = "nls - --fit 'y = a*sqrt(e)' --check", "e,y\n1,2.1\n2,2.9\n3,3.4\n4,4.1\n"
    assert lmscli(command, "equation=2.03*sqrt(e)", stdin=table).status == 0
    assert lmscli(command, "equation=2.03*log(e)", stdin=table).status == 1


def test_the_equation_reads_back():
    command = f"{POINTS} --fit 'y = c - a*exp(-k*(x - m))' --set m=-1/2"
    equation = lmscli(command, "--get", "equation").out.strip()
    assert "--" not in equation.replace(" ", "")
    assert solved(command, "--check", f"equation={equation}")["checks"][0]["verdict"] == "rounded"


def test_a_symmetric_twin_is_accepted():
    assert solved(WAVE, "--check", "solution=-1.0007 -1.999")["checks"][0]["verdict"] == "rounded"
    assert "Its rss is" in hint(WAVE, "solution=-1.1 -1.999")


@pytest.mark.slow
def test_slips_are_named():
    x, y, sigma = np.arange(5.0), np.array(Y.split(), float), np.array([1, 1, 2, 4, 4]) / 10
    slope, intercept = np.polyfit(x, np.log(y), 1)
    said = hint(DECAY, f"solution={np.exp(intercept):.4f} {-slope:.5f}")
    assert "logarithms" in said and "against the least" in said

    def model(x, a, k):
        return decay(x, a, k, 0)

    for used, words in ((None, "ignored"), (np.sqrt(sigma), "square roots"), (1 / sigma, "inverted")):
        a, k = curve_fit(model, x, y, [9, 0.5], used, **TIGHT)[0]
        assert words in hint(f"{DECAY} --sigma '{spaced(sigma)}'", f"solution={a:.4f} {k:.5f}")
    a, k = [9, 0.4] + np.linalg.lstsq(slopes(x, 9, 0.4, 0)[:, :2], y - model(x, 9, 0.4))[0]
    assert "one Gauss-Newton step" in hint(f"{DECAY} --start 'a=9, k=0.4'", f"solution={a:.4f} {k:.5f}")
    assert "4 were used" in hint(DECAY, f"residual_sd={(floats(solved(DECAY)['rss']) / 4) ** 0.5:.5f}")


@pytest.mark.parametrize("key", ["solution", "rss", "fitted", "covariance"])
def test_verification_fails_on_a_wrong_value(key):
    def spoiled(value):
        return [spoiled(item) for item in value] if isinstance(value, list) else value * 1001 / 1000

    with Scope().entered():
        values = {"x": X, "y": Y, "fit": "y = a*exp(-k*x)"}
        report = report_of("nls", Nls({name: [Given(text, name)] for name, text in values.items()}))
        compute = report.entries[key].compute
        report.entries[key] = report.entries[key]._replace(compute=lambda: spoiled(compute()))
        assert not all(identity.holds() for identity in report.identities())


@pytest.mark.parametrize("form", ["table", "latex", "markdown"])
def test_every_format_shows_the_working(form):
    result = lmscli(DECAY, "--steps", "--verify", "--plot", "--predict", "5", "--format", form)
    assert result.status == 0 and "Gauss-Newton" in result.out and "9.82848" in result.out
    assert "Data and fit" in result.text


def test_a_minimum_that_is_no_fit_is_given_with_its_cause():
    said = refused("nls --x '1 2 3' --y '-1 -2 -3' --fit 'y = a^2*x'", status=3)
    assert "rank 0, not 1" in said
    assert "rank 1, not 2" in refused("nls --x '1 2 3 4' --y '4 3 2 1.1' --fit 'y = c + a^2*x'", status=3)
    said = refused("nls --x '1 2 3 4 5' --y '0 0 1 1.4 1.7' --fit 'y = a*sqrt(x - b)'", status=3)
    assert "least at the edge" in said


def test_a_start_may_be_a_toml_array(tmp_path):
    problem = tmp_path / "growth.toml"
    problem.write_text('x = [1, 2, 3]\ny = [6, 12, 24]\nfit = "y = a*b^x"\nstart = ["b=1.5", "a=1"]\n')
    assert floats(solved("nls", problem)["solution"]) == pytest.approx([2, 3])


def test_a_weight_that_is_zero_only_in_theory_is_no_observation():
    assert solved(DECAY, "--weights", "sin(pi*x/4)")["dof"] == 1
    assert "do not determine b" in refused(POINTS, "--fit", "y = a*exp(-k*x) + b*sin(pi*x)", status=3)
