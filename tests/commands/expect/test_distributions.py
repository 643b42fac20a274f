"""Densities, distribution functions and quantiles, against SciPy and against answers worked out by hand."""

import pytest
from scipy import stats

from lmscli.probability.inference import quantiles, queries
from lmscli.probability.inference.posterior import Posterior
from lmscli.probability.simulation import judging
from tests.probability.asking import ask, is_exactly
from tests.support import exact, lmscli, refused, solved

TRIANGLE = 'expect --model "X, Y ~ Density(8*X*Y, 0 < X < Y < 1)"'


@pytest.mark.parametrize(
    ("law", "reference"),
    [
        ("N(1, 3^2)", stats.norm(1, 3)),
        ("Beta(5/2, 7/2)", stats.beta(2.5, 3.5)),
        ("ChiSquare(5)", stats.chi2(5)),
        ("Gamma(3, rate=10^6)", stats.gamma(3, scale=1e-6)),
        ("Laplace(1, scale=2)", stats.laplace(1, 2)),
        ("Density(c/(1 + X^2))", stats.cauchy()),
        ("Poisson(40)", stats.poisson(40)),
        ("Binomial(3, 1/2)", stats.binom(3, 0.5)),
    ],
)
def test_quantiles(law, reference):
    for level in (0.001, 0.5, 0.975):
        assert float(ask(f"X ~ {law}", f"quantile(X, {level})")) == pytest.approx(reference.ppf(level), rel=1e-11)


@pytest.mark.parametrize(
    ("model", "query", "value"),
    [
        ("X ~ Exponential(rate=r)", "quantile(X, 1/2)", "log(2)/r"),
        ("X ~ N(m, s^2)", "quantile(X, p)", "m + s*sqrt(2)*erfinv(2*p - 1)"),
        ("X ~ N(m, s^2)", "quantile(exp(X), 1/2)", "exp(m)"),
        ("X ~ Beta(2, 2)", "quantile(X, 1/2)", "1/2"),
        ("X ~ Density(1/2, 0 < X < 1 or 2 < X < 3)", "quantile(X, 1/2)", "1"),
        ("X ~ U(0, 2)", "quantile(min(X, 1), 3/4) - quantile(min(X, 1), 1/4)", "1/2"),
        ("X ~ Table(0.5: 0.2, 2: 0.8)", "quantile(X, 0.2)", "1/2"),
        ("X ~ U(0, 1)", "quantile(X, 1/2 | X > 1/2)", "3/4"),
    ],
)
def test_exact_quantiles(model, query, value):
    assert is_exactly(ask(model, query), value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("pdf(Y)", ["4Y^3", "if(0 < Y < 1, 4Y^3, 0)", "4y^3"], ["3Y^2", "if(Y > 0, 4Y^3, 0)"]),
        ("cdf(Y)", ["Y^4", "if(Y < 0, 0, Y < 1, Y^4, 1)"], ["4Y^3", "if(0 < Y < 1, Y^4, 0)"]),
        ("pdf(X | Y)", ["2X/Y^2", "if(0 < X < Y, 2X/Y^2, 0)"], ["8*X*Y", "if(0 < X < 1, 2X/Y^2, 0)"]),
        ("pdf(X/Y)", ["2*value", "2z"], ["1"]),
        ("quantile(X | Y, 1/4)", ["Y/2"], ["Y*sqrt(3)/2"]),
    ],
)
def test_a_bare_formula_is_judged_on_the_support_and_one_with_cases_everywhere(query, right, wrong):
    checks = [word for answer in right + wrong for word in ("--check", f"values={answer}")]
    verdicts = [check["verdict"] for check in solved(TRIANGLE, "--of", query, *checks, status=1)["checks"]]
    assert verdicts == ["correct"] * len(right) + ["wrong"] * len(wrong)


def test_a_density_that_was_not_divided_is_named_as_the_slip():
    assert "not divided" in lmscli(TRIANGLE, "--of", "pdf(X | Y)", "--check", "pdf(X | Y)=8*X*Y").text


def test_a_distribution_function_holds_its_jumps():
    result = solved('expect --model "X ~ U(0, 2)" --of "cdf(min(X, 1))" --of "pmf(floor(X))"')
    assert exact(result["values"]) == [
        "if(value <= 0, 0, 0 < value < 1, value/2, 1)",
        "if(value = 0, 1/2, value = 1, 1/2, 0)",
    ]


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ("pdf(K)", 3, "pmf(K)"),
        ("pmf(X)", 3, "pdf(X)"),
        ("pdf(max(X, 1/2))", 3, "cdf"),
        ("pdf(X | X > 2)", 3, "probability zero"),
        ("pdf(X | K = 1/2)", 3, "cannot occur"),
        ("2*pdf(X)", 2, "is a function"),
        ("quantile(X, 95)", 2, "between 0 and 1"),
        ("quantile(X)", 2, "level"),
    ],
)
def test_refusals(query, status, words):
    assert words in refused('expect --model "X ~ U(0, 1); K ~ Poisson(2)" --of', query, status=status)


def test_the_simulation_catches_a_wrong_quantile_and_a_wrong_density(monkeypatch):
    at, branches, joint = quantiles.Quantiles.at, Posterior.branches, queries.joint_function
    monkeypatch.setattr(judging, "_GROWTH", 1)
    monkeypatch.setattr(quantiles.Quantiles, "at", lambda self, level: at(self, level * 9 / 10))
    monkeypatch.setattr(
        Posterior, "branches", lambda self: [own._replace(value=self.symbol * 2) for own in branches(self)]
    )
    monkeypatch.setattr(queries, "joint_function", lambda *given: joint(*given) * 3 / 4)
    for query in ("quantile(Y, 1/2)", "pdf(Y)", "pdf(X, Y)"):
        assert "contradicts" in refused(TRIANGLE, "--of", query, status=3)


def test_a_joint_density_by_a_change_of_variables():
    model = 'expect --model "X, Y ~ Exp(1); U = X + Y; V = X/(X + Y)" --of "pdf(U, V)" --verify'
    result = solved(model)
    assert exact(result["values"]) == ["if(0 <= V <= 1 and U >= 0, U*exp(-U), 0)"]
    assert "a simulation agrees with pdf(U, V)" in str(result["properties"])


def test_short_forms():
    result = solved('expect --model "K ~ Binomial(4, 1/2)" --of "median(K), cdf(K, 1), pmf(K, 1 | K > 0)"')
    assert exact(result["values"]) == ["2", "5/16", "4/15"]
