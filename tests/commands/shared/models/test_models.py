"""linear-lms --model, mmse and expect, from the command line."""

import pytest
import sympy  # noqa: F401  (loaded once here, so that each worker process starts with it)

from tests.support import exact, floats, lmscli, refused, solved

BAND = '--model "X, T ~ Density(c, 0<=X<=2, 0<=T<=2, X-1<=T<=X)" --estimate T --from X'
TABLE = '--model "T ~ Uniform(0,1); X ~ Binomial(2, T^2)" --estimate T --from X'
COIN = '--model "T ~ Uniform(0,1); X ~ Binomial(10, T)" --estimate T --from X'


def verdicts(command, *answers, status):
    checks = solved(command, *(f"--check={answer}" for answer in answers), status=status)["checks"]
    return [(check["verdict"], check["hint"]) for check in checks]


@pytest.mark.slow
def test_a_piecewise_answer_is_judged_on_the_support_alone():
    answers = ["max(X/2, X - 1/2)", "if(X < 0, 7, X < 1, X/2, X <= 2, X - 1/2, 9)", "if(X < 1.01, X/2, X - 1/2)"]
    found = verdicts(f"mmse {BAND}", *(f"estimator={answer}" for answer in answers), status=1)
    assert [verdict for verdict, _ in found[:2]] == ["correct", "correct"] and found[2][0] != "correct"


@pytest.mark.slow
def test_a_table_is_the_same_as_any_formula_through_its_values():
    found = verdicts(f"mmse {TABLE}", "estimator=5/16 + 35X/96 - 5X^2/96", "estimator=5/16 + 5X/16", status=1)
    assert [verdict for verdict, _ in found] == ["correct", "wrong"]


@pytest.mark.parametrize(
    ("command", "answer", "words"),
    [
        (f"mmse {BAND}", "estimator=(61X - 17)/74", "linear LMS estimator"),
        (f"mmse {BAND}", "estimator=X/2", "mean squared error is 1/8"),
        (f"mmse {COIN} --at 7", "estimate=7/10", "MAP"),
        (f"mmse {COIN} --at 7", "estimate=2/33", "not normalised"),
        (f"linear-lms {COIN}", "var_x=5/3", "total variance"),
        (f"linear-lms {BAND}", "mean_x=11/6", "constant c"),
        ('expect --model "X ~ Uniform(0,1)" --of "var(X)"', "values=1/3", "raw moment"),
        ('expect --model "X ~ Uniform(0,1)" --of "E[X]" --of "P(X<1/4 | X<1/3)"', "values.2=1/4", "condition"),
    ],
)
def test_slips_are_named(command, answer, words):
    ((verdict, hint),) = verdicts(command, answer, status=1)
    assert verdict == "wrong" and words in hint


def test_any_top_of_a_flat_posterior_is_a_map_estimate():
    found = verdicts(f"mmse {BAND} --at 1/2", "map=1/10", "map=3/5", status=1)
    assert [verdict for verdict, _ in found] == ["correct", "wrong"]


def test_steps_show_each_integral():
    text = lmscli(f"mmse {BAND} --steps", columns=200).text
    assert "c/2 + c = 3c/2" in text and "1/12 + 19/18 = 41/36" in text and "1/72 + 1/18 = 5/72" in text


def test_assumptions_on_a_variable_are_not_conditions_of_the_answer():
    result = solved('expect --model "T ~ Any(mean=2, var=1); X = abs(T)" --of "E[X]" --assume "T > 0"')
    assert (exact(result["values"]), result["conditions"], result["symbols"]) == (["2"], [], [])
    assert "neither" in refused('expect --model "T ~ Normal(0,1)" --of "E[T]" --assume "T > 0"')


def test_a_constant_that_is_set_is_checked():
    command = 'expect --model "X ~ Density(c X, 0<X<2)" --of "E[X]" --set'
    assert exact(solved(command, "c=1/2")["values"]) == ["4/3"]
    assert "not 1" in refused(command, "c=1")


@pytest.mark.slow
def test_with_no_formula_the_estimator_is_tabulated():
    result = solved('mmse --model "T ~ Normal(0,1); X ~ Bernoulli(1/(1 + exp(-T)))" --estimate T --from X')
    low, high = floats(list(result["estimates"].values()))
    assert result["estimator"] is None and high == pytest.approx(-low)
    assert floats(result["mse"]) == pytest.approx(1 - high**2)


def test_a_linear_estimate_outside_the_support_is_cautioned():
    assert any("outside the support" in note for note in solved(f"linear-lms {BAND} --at 3")["notes"])


def test_an_elliptical_law_has_no_error():
    result = solved('linear-lms --model "T, X ~ Elliptical(2T^2 + X^2 - 2T*X)" --estimate T --from X')
    assert (exact(result["coefficients"]), result["mse"]) == ([["1/2"]], None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [f"mmse {BAND} --at 1/2", f"mmse {TABLE}", f"linear-lms {BAND}", 'expect --model "X ~ Poisson(3)" --of "E[X]"'],
)
def test_plots(command):
    result = lmscli(f"{command} --plot")
    assert result.status == 0 and "┌" in result.out and "No plot" not in result.text
