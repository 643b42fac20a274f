"""Exercises of the kinds in a first course, with answers worked out by hand."""

import math

import pytest
from flint import arb
from scipy import integrate, stats

from lmscli.algebra.scalar import conditions
from tests.probability.asking import ask, estimated, is_exactly

DISC = "X, Y ~ Density(c, X^2 + Y^2 <= 1)"
NORMALS, UNIFORMS = "X, Y, Z ~ Normal(0, 1)", "X, Y, Z ~ Uniform(0, 1)"
RACE = "X ~ Exponential(rate=a); Y ~ Exponential(rate=b)"
COUNTS = "X ~ Poisson(a); Y ~ Poisson(b)"
STUDENT = "V ~ Gamma(3, rate=2); X ~ Normal(0, var=1/V)"

QUERIES = [
    (DISC, "E[sqrt(X^2 + Y^2)]", "2/3"),
    (DISC, "P(X + Y > 1)", "1/4 - 1/(2 pi)"),
    (DISC, "var(Y | X)", "(1 - X^2)/3"),
    (NORMALS, "P(X^2 + Y^2 < 1)", "1 - exp(-1/2)"),
    (NORMALS, "E[max(X, Y, Z)]", "3/(2 sqrt(pi))"),
    (NORMALS, "P(X > 0, X + Y > 0)", "3/8"),
    (NORMALS, "E[X^2 + Y^2 | X + Y = 1]", "3/2"),
    (NORMALS, "E[cos(t X)]", "exp(-t^2/2)"),
    (UNIFORMS, "P(Y^2 > 4 X Z)", "5/36 + log(2)/6"),
    (UNIFORMS, "cov(min(X, Y), max(X, Y))", "1/36"),
    (UNIFORMS, "E[X | X/Y = 2]", "2/3"),
    (UNIFORMS, "E[X^Y]", "log(2)"),
    (UNIFORMS, "E[1/X - 1/(X (1 + X))]", "log(2)"),
    (UNIFORMS, "E[(X - E[X])^4]", "1/80"),
    (RACE, "P(X < Y)", "a/(a + b)"),
    (RACE, "E[max(X, Y)]", "1/a + 1/b - 1/(a + b)"),
    (RACE, "E[floor(X)]", "1/(exp(a) - 1)"),
    (COUNTS, "E[X | X + Y]", "a (X + Y)/(a + b)"),
    (COUNTS, "E[1/(X + 1)]", "(1 - exp(-a))/a"),
    (COUNTS, "P(mod(X, 2) = 0)", "(1 + exp(-2a))/2"),
    (STUDENT, "E[X^4]", "6"),
    ("X, Y ~ Geometric(p)", "P(X = Y)", "p/(2 - p)"),
    ("A, B, C, D, F, G ~ DiscreteUniform(1, 6)", "P(A + B + C + D + F + G = 21)", "4332/6^6"),
    ("A, B ~ DiscreteUniform(1, 6)", "E[A | (A + B)/2 = 4]", "4"),
    ("X ~ Uniform(0, 1/2); T ~ Uniform(0, pi/2)", "P(X < sin(T)/2)", "2/pi"),
    ("X ~ Density(a/X^(a + 1), X > 1)", "var(X)", "a/((a - 1)^2 (a - 2))"),
    ("X ~ Density(c/(1 + X^2), -inf < X < inf)", "P(X > 1)", "1/4"),
    ("X ~ Density(if(X < 1, X, 2 - X), 0 < X < 2)", "var(X)", "1/6"),
    ("X, Y ~ Density(c, 0 < X < 1, X^2 < Y < sqrt(X))", "E[X | Y]", "(sqrt(Y) + Y^2)/2"),
    ("X, Y ~ Density(c, (0<X<1 and 0<Y<1) or (1<X<2 and 1<Y<3))", "E[Y]", "3/2"),
    ("X, Y, Z ~ Density(c, 0 < X < Y < Z < 1)", "E[Y | X, Z]", "(X + Z)/2"),
    ("X, Y ~ Density(X + Y, 0 < X < 1, 0 < Y < 1)", "E[var(X | Y)]", "1/12 - log(3)/144"),
    ("J, K ~ Mass(d, 1 <= J <= K <= n)", "E[J]", "(n + 2)/3"),
    ("K ~ Mass(c/K^2, K >= 1)", "P(K = 1)", "6/pi^2"),
    ("X ~ Uniform(0, 2)", "E[X | floor(X) < 1/2]", "1/2"),
    ("A, B ~ Uniform(-1, 1); X ~ Normal(0, var=max(A, 0)*max(B, 0))", "P(X = 0)", "3/4"),
    ("K ~ Choice(0, 1, 2)", "E[1/K | K != 0]", "3/4"),
    ("N ~ Geometric(p); T ~ Sum(N, Exponential(rate=a))", "P(T > 1)", "exp(-a p)"),
    ("N ~ DiscreteUniform(1, 4); T ~ Sum(N, DiscreteUniform(1, 6))", "E[N | T = 4]", "10/7"),
    ("N ~ Any(mean=m, var=v); T ~ Sum(N, Any(mean=a, var=b))", "var(T)", "m b + a^2 v"),
    ("X ~ Any(var=v)", "var(3X + 1)", "9v"),
    ("U, V ~ MultiNormal([1, 0], [[2, 1], [1, 2]])", "P(U > 1, V > 0)", "1/3"),
    ("D ~ Bernoulli(0.01); T ~ Bernoulli(if(D = 1, 0.95, 0.02))", "P(D = 1 | T = 1)", "95/293"),
]


@pytest.mark.parametrize(("model", "query", "answer"), QUERIES, ids=[query for _, query, _ in QUERIES])
def test_queries(model, query, answer):
    assert is_exactly(ask(model, query), answer)


ESTIMATORS = [
    ("T ~ Beta(a, b); X ~ Binomial(n, T)", "X", "(X + a)/(n + a + b)", "a b/((a + b)(a + b + 1)(a + b + n))"),
    ("T ~ Gamma(a, rate=b); X1, X2 ~ Poisson(T)", "X1, X2", "(a + X1 + X2)/(b + 2)", "a/(b (b + 2))"),
    ("T ~ Exponential(1); X ~ Exponential(rate=T)", "X", "2/(X + 1)", "2/3"),
    ("T ~ Poisson(m); X ~ Binomial(T, p)", "X", "X + m (1 - p)", "m (1 - p)"),
    ("T ~ Uniform(0, 1); X ~ Geometric(T)", "X", "2/(X + 2)", "10/3 - pi^2/3"),
    ("T, W ~ Exponential(1); X = T + W", "X", "X/2", "1/2"),
    ("T, W ~ Normal(0, 1); X = sign(T + W)", "X", "X/sqrt(pi)", "1 - 1/pi"),
    ("T ~ Normal(0, 1); X = T^2", "X", "0", "1"),
    ("X, T ~ Density(c, X^2 + T^2 < 1, T > 0)", "X", "sqrt(1 - X^2)/2", "1/16"),
    ("T ~ Uniform(0, 1); A, B, C ~ Uniform(0, T)", "A, B, C", "2 max(A, B, C)/(1 + max(A, B, C))", "25/3 - 12 log(2)"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("model", "observed", "estimator", "mse"), ESTIMATORS, ids=[row[0] for row in ESTIMATORS])
def test_estimators(model, observed, estimator, mse):
    report = estimated(model, "T", observed)
    assert is_exactly(report["estimator"][0], estimator)
    assert is_exactly(report["mse"], mse)


@pytest.mark.parametrize(
    ("model", "key", "text"),
    [
        ("T ~ Uniform(0, 1); X ~ Binomial(10, T)", "estimator", "(X + 1)/12"),
        ("T ~ Choice(-1, 1); X ~ Normal(T, var=1)", "estimator", "tanh(X)"),
        ("T ~ Choice(-1, 1); X ~ Normal(T, var=1)", "map", "if(X <= 0, -1, X > 0, 1)"),
        ("T ~ Uniform(0, 1); X ~ Uniform(0, T)", "estimator", "(X - 1)/log(X)"),
        ("T ~ Uniform(0, 1); X ~ Binomial(n, T)", "map", "X/n"),
        ("T ~ Beta(a, b); X ~ Binomial(n, T)", "map", "(X + a - 1)/(a + b + n - 2)"),
        ("T ~ Geometric(1/2); X ~ Binomial(T, 1/2)", "estimator", "if(X = 0, 4/3, X >= 1, (4*X + 1)/3)"),
        ("T ~ Exponential(1); X = min(T, 1)", "estimator", "if(X = 1, 2, 0 <= X <= 1, X)"),
        ("T ~ Bernoulli(1/2); W ~ Normal(0, 1); X = T*W", "estimator", "if(X = 0, 0, 1)"),
    ],
)
def test_printed_as_in_a_textbook(model, key, text):
    assert estimated(model, "T", "X")[key][0].text() == text


def test_a_side_result_does_not_restrict_the_estimator(scope):
    report = estimated("T ~ Gamma(a, rate=b); X ~ Exponential(rate=T)", "T", "X")
    assert report["linear_mse"].symbols == {"a", "b"}
    assert conditions() == ["a > 0", "b > 0"]
    assert "a > 2" in scope.cautions[0]


def test_an_observation_on_the_edge_takes_the_limit():
    model = "T ~ Uniform(0, 1); X ~ Uniform(0, T)"
    assert [estimated(model, "T", "X", at)["estimate"][0].text() for at in (0, 1)] == ["0", "1"]


def test_a_target_that_the_observation_fixes():
    report = estimated("T ~ Uniform(0, 1); B ~ Bernoulli(1/3); X = T + 2B", "T", "X", "5/2")
    assert (report["estimate"][0].text(), report["map"][0].text(), report["conditional_mse"]) == ("1/2", "1/2", 0)


def test_a_case_that_is_one_point_is_not_printed_as_zero():
    assert "1/2" in ask("X ~ Choice(1/2, 3/2)", "P(X = a)").text()


def test_a_long_normal_chain():
    steps = [f"X{k + 1} ~ Normal(X{k}, var=1)" for k in range(60)]
    observed = ", ".join(f"X{k}" for k in range(2, 61, 2))
    assert estimated("; ".join(["X0 ~ Normal(0, 1)", *steps]), "X31", observed)["mse"].text() == "1/2"


def gaussian(x):
    return math.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def quadrature(function, low=-12, high=12, **options):
    return integrate.quad(function, low, high, epsabs=1e-13, epsrel=1e-12, limit=300, **options)[0]


def test_numeric_posterior():
    report = estimated("T ~ Normal(0, 1); X ~ Normal(T^3, var=1)", "T", "X", 1)
    total, first = (quadrature(lambda t, k=k: t**k * gaussian(t) * gaussian(1 - t**3)) for k in (0, 1))
    assert not report["estimate"][0].is_exact
    assert float(report["estimate"][0]) == pytest.approx(first / total, rel=1e-11)
    mode = float(report["map"][0])
    assert mode > 0.5 and 3 * mode * (1 - mode**3) == pytest.approx(1)


def test_numeric_error_with_narrow_far_peaks():
    """Two pairs of signals, so far apart that only the pair's members can be confused."""
    near = 1 - quadrature(lambda x: math.tanh(x) * gaussian(x - 1))
    report = estimated("T ~ Choice(-1, 1, 299, 301); X ~ Normal(T, var=1)", "T", "X")
    assert float(report["mse"]) == pytest.approx(near, rel=1e-10)


def test_a_logarithm_in_the_divisor():
    explained = quadrature(lambda x: (1 - x) ** 2 / -math.log(x), 0, 1)
    report = estimated("T ~ Uniform(0, 100); W ~ Uniform(0, 10); X = T*W", "T", "X")
    assert float(report["mse"]) == pytest.approx(10**4 * (1 / 3 - explained), rel=1e-9)


@pytest.mark.parametrize(("query", "event"), [("X > Y", lambda x, y: x > y), ("2X > 3Y", lambda x, y: 2 * x > 3 * y)])
def test_numeric_sums(query, event):
    pairs = ((x, y) for x in range(40) for y in range(40) if event(x, y))
    expected = math.fsum(stats.poisson.pmf(x, 2) * stats.poisson.pmf(y, 3) for x, y in pairs)
    assert float(ask("X ~ Poisson(2); Y ~ Poisson(3)", f"P({query})")) == pytest.approx(expected, rel=1e-12)


def test_numeric_bounds_hold_the_true_value():
    found = ask("V ~ Exponential(1); X ~ Normal(0, var=V)", "P(X > 1)").ball().real
    assert found.overlaps((-arb(2).sqrt()).exp() / 2) and found.rad() < 1e-12


def test_a_condition_on_a_correlation_is_an_interval():
    found = ask("X, Y ~ MultiNormal([0, 0], [[1, r], [r, 1]])", "E[max(X, Y)]")
    assert is_exactly(found, "sqrt((1 - r)/pi)") and sorted(conditions()) == ["r < 1", "r > -1"]


def test_a_mixture_of_many_gaussians():
    weights = [stats.binom.pmf(k, 30, 0.5) * gaussian((16.2 - k) / 2) for k in range(31)]
    mean = sum(k * weight for k, weight in enumerate(weights)) / sum(weights)
    report = estimated("T ~ Binomial(30, 1/2); X ~ Normal(T, var=4)", "T", "X", "16.2")
    assert float(report["estimate"][0]) == pytest.approx(mean, rel=1e-12) and report["map"] == [16]


@pytest.mark.parametrize("law", ["Poisson(M)", "Gamma(M, rate=1)"])
def test_a_far_narrow_peak_is_not_missed(law):
    near, far, both = (
        float(ask(f"M ~ Choice({means}); X ~ {law}", "E[(1 + X^2)^(1/3)]")) for means in ("2", "3000", "2, 3000")
    )
    assert far == pytest.approx(3000 ** (2 / 3), rel=1e-4)
    assert both == pytest.approx((near + far) / 2, rel=1e-12)


def test_an_estimator_whose_cases_use_different_symbols():
    model = "T ~ Bernoulli(p); W ~ Normal(if(T = 1, 2, 0), sd=if(T = 1, 1, 3)); X = T*W"
    assert estimated(model, "T", "X")["mse"] == 0


def test_a_periodic_function_of_a_symbol_is_left_as_a_condition():
    assert is_exactly(ask("X, Y ~ Density(c, 0 < Y < X < sin(a))", "E[X]"), "2 sin(a)/3")
    assert conditions() == ["sin(a) > 0"]
