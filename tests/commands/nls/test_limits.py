"""Rows in which the formula has only a limit, against mpmath very near that row."""

import csv

import mpmath
import pytest

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import ONE
from lmscli.algebra.scope import Scope
from lmscli.commands.shared.curves.singular_rows import SingularRow
from lmscli.errors import Source
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Number
from tests.support import floats, refused, solved

DOSES = "nls --x '0 0.1 0.3 1 3 10 30' --y '4 7 16 41 74 93 98'"
FORMULAS = [
    "a/(1 + (2/x)**b)",
    "a/(1 + 10**((1 - log10(x))*b))",
    "a/(1 + (2/x)**(b - 1))",
    "(1 - exp(-b*x))/(a*x)",
    "(1 - cos(b*x))/x**2",
    "3*(sin(b*x) - b*x*cos(b*x))/(a*x)**3",
    "(1/tanh(b*x) - 1/(b*x))/x",
    "(2*besselj(1, b*x)/(a*x))**2",
    "a*x*log(x) + x**(b*x)",
    "x/expm1(b*x)",
    "1/(1 + exp(b/x))",
    "(b/x)**2*exp(b/x)/(exp(b/x) - 1)**2 + a",
    "exp(-(log(x) - b)**2/a)/x",
    "a*exp(-(a/x)**b)",
    "erfc(b/sqrt(x)) + erf(b*log(x)) + atan(b/x) + tanh(b/x)",
    "a + x*sin(b/x)",
    "(log(1 + a*x) - a*x)/x**2",
    "max(a, b/x - 1/x**2)",
]


def limit_of(text):
    return SingularRow({"x": Number("0")}, "x", 1).limit(parse_formula(Source(text)), ["a", "b"])


@pytest.mark.parametrize("text", FORMULAS)
def test_the_limit_is_what_the_formula_nears(text):
    with Scope().entered(), mpmath.workdps(400):
        limit = limit_of(text)
        for b in (3, -2):
            names = {"a": mpmath.mpf(1.5), "b": mpmath.mpf(b), "x": mpmath.mpf(10) ** -40}
            if "**b)" in text and "exp" in text:
                names["x"] = mpmath.mpf(10) ** (-3 if b > 0 else -40)
            expected = eval(text, vars(mpmath) | names)
            assert float(evaluate(limit, {"a": ONE * 3 / 2, "b": ONE * b}, True)) == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("text", ["a + b*log(x)", "a/x", "a*sin(b/x)", "gamma(a*x)"])
def test_no_limit_is_made_up(text):
    with Scope().entered():
        assert limit_of(text) is None


def test_three_forms_of_one_curve_agree_in_every_digit(tmp_path):
    written, forms = tmp_path / "out.csv", ["/(1 + (K/x)^n)", "/(1 + 10^((log10(K) - log10(x))*n))", "*x^n/(K^n + x^n)"]
    first, *others = (
        solved(DOSES, "--fit", f"y = lo + (hi - lo){form}", "--start", "lo=0, hi=90, K=1, n=1", *more)
        for form, more in zip(forms, (["--verify", "--steps", "--residuals", written], [], []), strict=True)
    )
    assert all(first[key] == other[key] for other in others for key in ("solution", "covariance"))
    assert "its limit is used" in " ".join(first["notes"]) and "its limit" not in " ".join(others[1]["notes"])
    assert float(next(csv.DictReader(written.read_text().splitlines()))["fitted"]) == floats(first["solution"])[0]


def test_a_prediction_takes_the_limit_too():
    result = solved("nls --x '1 2 3 4' --y '1.6 1.3 1.0 0.85' --fit 'y = a*(1 - exp(-k*x))/(k*x)' --predict 0")
    assert (
        result["prediction"] == result["solution"][:1] and result["prediction_std_errors"] == result["std_errors"][:1]
    )


def test_a_fitted_centre_may_fall_on_a_row():
    command = "nls --x '-2 -1 0 1 2 3 4' --y '0.3 3.2 7.7 10.1 7.7 3.2 0.3' --fit"
    result = solved(command, "y = a*sin(b*(x - c))^2/(b*(x - c))^2")
    assert result["solution"] == solved(command, "y = a*sinc(b*(x - c))^2")["solution"]
    assert floats(result["solution"])[2] == 1


def test_each_row_of_several_predictors_has_its_own_limit():
    command = "nls --x '0 0; 0 2; 1 0; 1 2; 3 0; 3 2; 9 1' --y '0.1 0 5 2.6 7.4 5.1 8.2' --fit"
    assert (
        solved(command, "y = V/(1 + K/x1*(1 + x2/J))")["rss"] == solved(command, "y = V*x1/(x1 + K*(1 + x2/J))")["rss"]
    )


@pytest.mark.parametrize(
    ("x", "formula"), [("-2 -1 0 1 2", "a*x/sqrt((b*x)^2)"), ("0 0; 1 0; 0 1; 1 1; 2 1", "a*x1/(x1 + b*x2)")]
)
def test_a_limit_that_depends_on_the_approach_is_not_taken(x, formula):
    assert "no value at point" in refused(f"nls --x '{x}' --y '1 2 3 4 5' --fit 'y = {formula}'", status=3)
