"""Formulas pasted from R, NumPy and gnuplot, against the same model in the grammar's own words."""

import numpy as np
import pytest
from scipy import special, stats

from tests.report.test_figures import panels
from tests.support import floats, lmscli, refused, solved, value_of

DATA = """S,state,v
0.02,on,76
0.06,on,97
0.11,on,139
0.56,on,191
1.1,on,207
0.02,off,51
0.11,off,98
0.22,off,131
1.1,off,160
"""


def fitted(formula, more="", command="nls"):
    return solved(f"{command} - {more}", "--fit", formula, stdin=DATA)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("np.sinc(0.3)", np.sinc(0.3)),
        ("sinc(0.3)", np.sin(0.3) / 0.3),
        ("np.heaviside(0, 0.25) + heaviside(0) + 2*heaviside(3) + heaviside(-1)", 2.75),
        ("np.clip(7, 1, 3) + np.hypot(3, 4) + np.exp2(3)", 16),
        ("scipy.special.expit(0.7)", special.expit(0.7)),
        ("special.j1(2) + besj0(2)", special.j1(2) + special.j0(2)),
        ("plogis(1, 2, 3)", stats.logistic.cdf(1, 2, 3)),
        ("pnorm(1, 2, 3) + pnorm(0.4)", stats.norm.cdf(1, 2, 3) + stats.norm.cdf(0.4)),
        ("dnorm(1, 2, 3) + dnorm(0.4)", stats.norm.pdf(1, 2, 3) + stats.norm.pdf(0.4)),
        ("SSfpl(1, 2, 5, 3, 4)", 2 + 3 * stats.logistic.cdf(1, 3, 4)),
        ("SSasymp(2, 5, 1, log(3))", 5 - 4 * np.exp(-6)),
    ],
)
def test_a_pasted_function_has_the_value_that_it_has_at_home(text, expected):
    assert float(value_of(text)) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize(
    ("formula", "more"),
    [
        ("v ~ SSmicmen(S, Vm, K)", '--start "list(Vm = 200, K = 0.1)"'),
        ("v ~ a*I(S/(b + S))", ""),
        ("v ~ v.max*S/(k.m + S)", "--start v.max=200"),
        ("v = p[0]*S/(p[1] + S)", ""),
        ("lambda s, a, b: a*s/(b + s)", "--x S --y v"),
        ("f(x) = a*x/(b + x)", "--x S --y v"),
        ("y = a/(1 + b*x)", "--x 1/S --y v"),
    ],
)
def test_each_notation_gives_the_same_fit(formula, more):
    assert fitted(formula, more)["solution"] == fitted("v = a*S/(b + S)")["solution"]


def test_a_parameter_may_have_a_value_for_each_level():
    apart = floats(fitted("v = a*S/(b + S)", "--by state")["group_solution"])
    together = fitted("v ~ a[state]*S/(b[state] + S)")
    assert together["parameters"] == ["a[off]", "a[on]", "b[off]", "b[on]"]
    assert floats(together["solution"]) == pytest.approx(np.transpose(apart).ravel())
    shared = floats(fitted("v ~ a[state]*S/(b + S)")["solution"])
    assert floats(fitted("v ~ ifelse(state != 'on', lo, hi)*S/(b + S)")["solution"]) == pytest.approx(shared)
    assert fitted("v = a[factor(S)]", command="ls")["parameters"][:2] == ["a[0.02]", "a[0.06]"]
    lines = fitted("v ~ a[state] + b*S", command="ls")
    assert lines["solution"] == fitted("v ~ 0 + state + S", command="ls")["solution"]


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("v = a + d*H(S - c)", "H could be a function"),
        ("v = a*Exp[S]", "[factor(S)]"),
        ("f(x) = a*x/(b + x)", "--x says which"),
        ("v = a*dnorm(S, sd = s, mean = m)", "without their names"),
        ("v = a*pnorm(S, m)", "takes 1 or 3 arguments"),
        ("v = a*" + "heaviside(" * 30 + "S" + ")" * 30, "too long"),
    ],
)
def test_what_could_be_misread_is_refused(formula, words):
    assert words in refused("nls -", "--fit", formula, stdin=DATA)


def test_the_caution_says_which_change_gives_the_same_curve():
    points = 'nls --x "0.5 1 2 4 8 12" --y "4.4 6.4 7.4 6.3 3.9 2.4"'
    text = lmscli(points, "--fit", "y = D*ka/(ka - ke)*(exp(-ke*x) - exp(-ka*x))").text
    assert "the values of ka and ke exchanged, and D changed to match" in text
    assert "the sign of s reversed." in lmscli(points, "--fit", "y = a*exp(-(x - m)^2/s^2)").text


@pytest.mark.slow
def test_a_series_of_dilutions_is_drawn_on_a_logarithmic_axis():
    command = 'nls --y "4 7 16 41 74 93" --fit "y = lo + (hi - lo)/(1 + (K/x)^n)" --x'
    upper = panels(f'{command} "0 0.01 0.1 1 10 100"')[0]
    assert upper.axes[0] == "log10(x), with x = 0 drawn at -3"
    assert [x for x, _ in upper.series[0].points] == pytest.approx([-3, -2, -1, 0, 1, 2])
    assert panels(f'{command} "0 1 2 3 4 5"')[0].axes[0] == "x"
