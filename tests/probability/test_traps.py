"""Input that looks like one question and is another, means that do not exist, and textbook forms of answers."""

from fractions import Fraction
from math import comb, factorial

import mpmath
import pytest

from lmscli.calculus import measure
from lmscli.errors import InputError, NoAnswer, OutOfTime
from tests.probability.asking import ask, estimated, is_exactly
from tests.support import floats, solved, value_of

SQUARE = "X, Y ~ Uniform(0, 1)"
CAUCHY = "X ~ Uniform(-pi/2, pi/2); Y = tan(X)"
DISC = "X, Y ~ Density(c, X^2 + Y^2 <= R^2)"


@pytest.mark.parametrize(
    ("model", "query", "product"),
    [
        ("x, y ~ Density(8xy, 0 < x < y < 1)", "E[x]", "x*y"),
        ("x ~ Density(cx^2, 0 < x < 1)", "E[x]", "c*x"),
        ("X ~ Density(cx^2, 0 < X < 1)", "E[X]", "c*X"),
        ("x ~ Density(cxe^(-x), x > 0)", "E[x]", "c*x*e"),
        ("X, Y ~ Density(cXY, 0 < X < 1, 0 < Y < 1)", "E[X]", "c*X*Y"),
        ("X ~ Density(l*exp(-lX), X > 0)", "E[X]", "l*X"),
        ("X ~ Uniform(0, 1); Y = aX + b", "var(Y)", "a*X"),
        ("X ~ Uniform(0, 1); Y = cos(2piX)", "var(Y)", "pi*X"),
        ("Theta, W ~ Normal(0, 1); X = aTheta + W", "E[X]", "a*Theta"),
        ("X1, X2 ~ Normal(0, 1); Y = a1X1 + X2", "E[Y]", "a1*X1"),
        ("L ~ Uniform(0, 1); N ~ Poisson(Lt)", "E[N]", "L*t"),
        (SQUARE + "; Z = XY", "E[Z]", "X*Y"),
        (SQUARE, "E[XY]", "X*Y"),
        (SQUARE, "E[exp(tX)]", "t*X"),
    ],
)
def test_a_product_run_together_is_refused(model, query, product):
    with pytest.raises(InputError) as caught:
        ask(model, query)
    assert f"Write {product} for the product" in caught.value.hint


@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        ("X ~ Normal(mX, var=vX); Y = X - mX", "E[Y^2]", "vX"),
        ("u ~ Uniform(0, 1); X ~ Normal(mu, var=u)", "E[X]", "mu"),
        ("X ~ Uniform(0, 1); Y = {aX} + X", "E[Y]", "aX + 1/2"),
        ("x ~ Density(1/xm, 0 < x < xm)", "E[x]", "xm/2"),
        ("X, Y ~ Density(c, 0 < X, Y < 1, X < Y)", "E[X]", "1/3"),
        ("X, Y ~ Density(exp(Y - X - 1), X > 0, Y < 1)", "E[Y]", "0"),
        ("X ~ Mass(c*binomial(4,X)*binomial(6,3-X), 0<=X<=3)", "E[X]", "6/5"),
        ("X ~ Geometric(1/2)", "E[(-2)^X/X^2]", "-pi^2/12"),
        (SQUARE, "E[(X - Y)/(X + Y)^2]", "0"),
        (SQUARE, "E[(X - Y)/(X + Y)^3 | X]", "1/(X + 1)^2"),
        (SQUARE, "E[sqrt(X^2 + Y^2)]", "(sqrt(2) + log(1 + sqrt(2)))/3"),
        (SQUARE, "E[tan(pi*X/4)]", "2*log(2)/pi"),
        (CAUCHY, "P(Y < y)", "1/2 + atan(y)/pi"),
        (CAUCHY, "P(Y < 1)", "3/4"),
        (CAUCHY, "E[X | Y = 1]", "pi/4"),
        ("X ~ Uniform(0, 2pi)", "P(cot(X) > 1)", "1/4"),
        ("X ~ Uniform(-1, 1)", "E[X^n]", "(1 + (-1)^n)/(2*(n + 1))"),
        ("X ~ Normal(0, 1)", "E[X^(2n)]", "2^n*gamma(n + 1/2)/sqrt(pi)"),
        ("X ~ Poisson(l)", "P((-1)^X = 1)", "(1 + exp(-2l))/2"),
        ("X ~ Normal(0, 1)", "P(X > 1)", "1 - Phi(1)"),
        ("X ~ Normal(0, var=4)", "P(X < 1)", "Φ(1/2)"),
        ("T ~ Sum(5, Uniform(a, 3a))", "P(T < 7a)", "1/120"),
        ("T ~ Sum(4, Beta(2, 1))", "P(T < 1)", "16/factorial(8)"),
        (DISC, "P(X > 0 | Y > X)", "1/4"),
    ],
)
def test_exact_answers(model, query, answer):
    assert is_exactly(ask(model, query), answer)


@pytest.mark.parametrize(
    ("model", "query"),
    [
        (SQUARE, "E[(X - Y)/(X + Y)^3]"),
        ("Y, X ~ Uniform(0, 1)", "E[(X - Y)/(X + Y)^3]"),
        (SQUARE, "E[(X^2 - Y^2)/(X^2 + Y^2)^2]"),
        (SQUARE, "E[(X - Y)/(X + Y)^3 | X < 1/2]"),
        (SQUARE + "; Z ~ Bernoulli(1 - X)", "E[(X - Y)/(X + Y)^3 | Z = 1]"),
        ("X ~ Geometric(1/2)", "E[(-2)^X/X]"),
        ("X ~ Mass(c/X^2, X >= 1)", "E[(-1)^X*X]"),
        ("X ~ Poisson(1)", "E[(-1)^X*factorial(X)/(X + 1)]"),
        (CAUCHY, "E[Y]"),
    ],
)
def test_a_mean_needs_absolute_convergence(model, query):
    with pytest.raises(NoAnswer, match="does not exist"):
        ask(model, query)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("X ~ Density(a + b*X^2, 0 < X < 1)", "a + b/3, not 1"),
        ("X, Y ~ Density(c*exp(-X^2 - Y^2), 0 < X, Y < 1)", "0 < X < 1, 0 < Y < 1"),
        ("X ~ Hypergeometric(10, 4, 3)", "Mass("),
    ],
)
def test_a_refusal_names_its_cause(model, words):
    with pytest.raises(InputError) as caught:
        ask(model, "E[X]")
    assert words in str(caught.value)


def test_a_condition_as_an_observation_is_shown_as_an_indicator():
    with pytest.raises(InputError) as caught:
        estimated("T ~ Normal(0, 1); X ~ Normal(T, 1)", "T", "X>0")
    assert "if(X>0, 1, 0)" in caught.value.hint


def test_running_out_of_time_is_not_called_having_no_closed_form(monkeypatch):
    def too_late(share, compute):
        raise OutOfTime("late")

    monkeypatch.setattr(measure, "within", too_late)
    with pytest.raises(NoAnswer, match="time allowed"):
        ask(SQUARE, "E[exp(t*X)]")


def test_an_observed_value_is_not_asked_for_twice():
    with pytest.raises(NoAnswer, match="closed form") as caught:
        estimated("T ~ Normal(0, 1); X ~ Normal(T^3, 1)", "T", "X", 2)["posterior"]
    assert "--at" not in caught.value.hint


@pytest.mark.parametrize(("count", "limit"), [(12, 7), (30, 13)])
def test_long_sums_of_uniforms(count, limit):
    below = Fraction(sum((-1) ** k * comb(count, k) * (limit - k) ** count for k in range(limit)), factorial(count))
    assert is_exactly(ask(f"T ~ Sum({count}, Uniform(0, 1))", f"P(T > {limit})"), str(1 - below))


@pytest.mark.parametrize(
    ("sines", "cosines"), [(2, -2), (0, -3), (-3, 0), (-1, -1), (3, -1), (-2, 3), (4, -1), (-1, 4)]
)
def test_quotients_of_waves(sines, cosines):
    found = ask("X ~ Uniform(pi/6, pi/3)", f"E[sin(X)^({sines})*cos(X)^({cosines})]")
    area = mpmath.quad(lambda x: mpmath.sin(x) ** sines * mpmath.cos(x) ** cosines, [mpmath.pi / 6, mpmath.pi / 3])
    assert found.is_exact
    assert float(found) == pytest.approx(float(area * 6 / mpmath.pi), rel=1e-12)


@pytest.mark.parametrize("power", [0, 1, 2, 5])
def test_powers_of_a_root_below(power):
    found = ask(SQUARE, f"E[X^{power}/(2X^2 + 2X + 1)^(5/2)]")
    area = mpmath.quad(lambda x: x**power / (2 * x**2 + 2 * x + 1) ** 2.5, [0, 1])
    assert found.is_exact
    assert float(found) == pytest.approx(float(area), rel=1e-12)


def test_the_error_of_a_precision_is_exact():
    assert is_exactly(estimated("T ~ Gamma(2, rate=1); X ~ Normal(0, var=1/T)", "T", "X")["mse"], "12/7")


def test_the_error_settles_when_the_noise_is_narrow():
    error = float(estimated("T ~ Beta(2, 2); X ~ Normal(T, var=0.0001)", "T", "X")["mse"])
    assert 0.99 / 10020 < error < 1 / 10020


def test_a_truncated_normal_mean_is_printed_as_in_a_book():
    (found,) = estimated("T ~ Exponential(rate=1); W ~ Normal(0, 1); X = T + W", "T", "X")["estimator"]
    assert found.equals(value_of("X - 1 + exp(-(X - 1)^2/2)/(sqrt(2pi)*Phi(X - 1))"))
    assert found.text().count("erf") == found.text().count("exp") == 1


def test_plain_forms():
    assert "2*asin(y)/pi" in ask("X ~ Uniform(0, pi/2)", "P(sin(X) < y)").text()
    assert ask(DISC, "E[sqrt(X^2 + Y^2)]").text() == "2*abs(R)/3"
    coin = estimated("T ~ Uniform(0, 1); X ~ Bernoulli(T)", "T", "X")
    assert coin["conditional_mse"].text() == "1/18"
    assert "factorial" not in coin["posterior"][0].text()
    (rule,) = estimated("T ~ Bernoulli(p); X ~ Normal(2T - 1, var=s)", "T", "X")["map"]
    assert rule.text().startswith("if(X <")


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("(exp(-X) - exp(-2X))/X", lambda x: (mpmath.exp(-x) - mpmath.exp(-2 * x)) / x),
        ("(1 - exp(-X))/X", lambda x: -mpmath.expm1(-x) / x),
        ("exp(-X)*log(X)", lambda x: mpmath.exp(-x) * mpmath.log(x)),
        ("(exp(-X) - exp(-2X))/X^(4/3)", lambda x: -mpmath.exp(-x) * mpmath.expm1(-x) / mpmath.cbrt(x) ** 4),
    ],
)
def test_poles_that_cancel_leave_a_finite_part(formula, function):
    with mpmath.workdps(30):
        area = float(mpmath.quad(function, [0, 1]))
    assert float(ask("X ~ Uniform(0, 1)", f"E[{formula}]")) == pytest.approx(area, rel=1e-12)


def test_a_pole_in_disguise():
    found = ask("X ~ Uniform(0, log(2) + log(5))", "E[(exp(X) - 10)/(X - log(10))]")
    end = mpmath.log(10)
    assert float(found) == pytest.approx(float(mpmath.quad(lambda u: -10 * mpmath.expm1(-u) / u, [0, end]) / end))


def test_an_incomplete_gamma_function_at_zero():
    assert "uppergamma(a, 0)" not in ask("X ~ Gamma(a, rate=1)", "P(X < 1)").text()
    for model in ("X ~ Exponential(rate=1)", "X ~ Gamma(1/3, rate=1)"):
        with pytest.raises(NoAnswer, match="infinite"):
            ask(model, "E[1/X | X < 1]")


def test_a_prior_of_many_values_in_normal_noise():
    weights = {k: mpmath.npdf(998, k, 5) for k in range(1, 1001)}
    mean = sum(k * weight for k, weight in weights.items()) / sum(weights.values())
    report = estimated("T ~ DiscreteUniform(1, 1000); X ~ Normal(T, sd=5)", "T", "X", 998)
    assert float(report["estimate"][0]) == pytest.approx(float(mean), rel=1e-13)


@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        ("N ~ Poisson(1); X ~ Normal(0, 1)", "P(N*X = 0)", "1/e"),
        ("N ~ Poisson(1); X ~ Normal(0, 1)", "P(exp(N*X) = 1)", "1/e"),
        ("N ~ Poisson(1); X ~ Uniform(0, 1)", "P(N*X <= 0)", "1/e"),
        ("N ~ Poisson(1); X ~ Uniform(0, 1)", "P(N*X = X)", "1/e"),
        ("N ~ Poisson(1); X ~ Uniform(0, 1)", "E[floor(N*X)]", "1/(2*e)"),
        ("N ~ Binomial(100, 1/100); X ~ Uniform(0, 1)", "P(N*X = 0)", "(99/100)^100"),
        (SQUARE + "; U = X/(X + Y); V = Y/(X + Y)", "P(U + V = 1)", "1"),
        (SQUARE, "P(log(X*Y) = log(X) + log(Y))", "1"),
        (SQUARE, "P(sin(X) = Y)", "0"),
    ],
)
def test_an_equation_in_continuous_variables_can_have_probability(model, query, answer):
    assert is_exactly(ask(model, query), answer)


def test_an_equation_that_holds_on_a_range_is_not_given_probability_zero():
    with pytest.raises(NoAnswer, match="over a range"):
        ask("X ~ Uniform(0, 3)", "P(asin(sin(X)) = X)")


HEAVY = "X ~ Density(1/X^2, X > 1); Y ~ Uniform(-X, X)"
STUDENT = "T ~ Gamma(1/2, rate=1); X, Y ~ Normal(0, var=1/T); Z ~ Normal(0, 1)"


@pytest.mark.parametrize(
    ("model", "missing", "present"),
    [(HEAVY, "E[Y]", "E[Y | X < 3]"), (STUDENT, "E[X | Z]", "E[X | T]"), (STUDENT, "E[X + Z | Z = 1]", "E[X | Y = 1]")],
)
def test_an_inner_mean_of_zero_does_not_hide_a_heavy_tail(model, missing, present):
    assert is_exactly(ask(model, present), "0")
    with pytest.raises(NoAnswer, match="does not exist"):
        ask(model, missing)


def test_a_far_tail_is_a_possible_condition():
    """By the series x + 1/x − 2/x³ + 10/x⁵."""
    found = solved("expect --model 'X ~ Normal(0, 1)' --of 'E[X | X > 100]'")
    assert floats(found["values"]) == pytest.approx([100.009998001], rel=1e-13)


def test_independent_factors_need_no_caution():
    found = solved("expect --model 'T ~ Density(c*exp(-T^4)); W ~ Any(mean=0, var=1)' --of 'E[T*W]'")
    assert (floats(found["values"]), found["notes"]) == ([0], [])
