import pytest
from scipy import optimize, stats

from tests.support import lmscli, refused


def mle(law, unknowns, *more):
    return ["mle", "--model", f"X[1..N] ~ {law}", "--estimate", unknowns, "--from", "X", *more]


def estimates(law, unknowns, samples, *more):
    result = lmscli(*mle(law, unknowns, "--at", " ".join(map(str, samples)), "--get", "estimate", *more))
    assert (result.status, "Caution" in result.err) == (0, False), result.text
    return list(map(float, result.out.split()))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("law", "unknowns", "answers"),
    [
        ("Exponential(rate=t)", "t", ["bias=t/(N - 1)"]),
        ("Uniform(-t, t)", "t", ["estimator=max(abs(X))"]),
        ("Normal(t, var=t)", "t", ["estimator=sqrt(mean(X^2) + 1/4) - 1/2"]),
        ("Poisson(t*s[1..N])", "t", ["estimator=sum(X)/sum(s[k], k, 1, N)"]),
        ("Laplace(m, scale=b)", "m, b", ["estimator=median(X), mean(abs(X - median(X)))"]),
        ("Table(0: (1-t)^2, 1: 2t(1-t), 2: t^2)", "t", ["estimator=mean(X)/2"]),
    ],
)
def test_estimators_are_those_of_the_textbook(law, unknowns, answers):
    result = lmscli(*mle(law, unknowns, "--get", "estimator", *(f"--check={own}" for own in answers)))
    assert result.status == 0, result.text


def test_an_estimate_stops_at_an_assumed_edge():
    assert estimates("Normal(A, var=1)", "A", [-1, -2, 0.5], "--assume", "A >= 0") == [0]


@pytest.mark.slow
def test_the_higher_of_two_peaks_is_taken():
    samples = [-4, -3.5, 3, 3.2, 3.9]
    peaks = [
        optimize.minimize_scalar(lambda t: -stats.cauchy.logpdf(samples, t).sum(), bounds=own)
        for own in ((-5, -1), (0, 5))
    ]
    best = min(peaks, key=lambda peak: peak.fun).x
    assert estimates("Density(1/(pi*(1 + (x - t)^2)))", "t", samples) == pytest.approx([best], rel=1e-4)


def test_two_unknowns_with_no_closed_form_agree_with_scipy():
    samples = [0.2, 0.5, 0.6, 0.35]
    expected = stats.beta.fit(samples, floc=0, fscale=1)[:2]
    assert estimates("Beta(a, b)", "a, b", samples) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("law", "unknowns", "more", "message"),
    [
        ("Normal(m, var=v)", "m, v", ["--at", "2 2 2"], "no highest point"),
        ("Bernoulli(p)", "p", ["--at", "0 2 0"], "cannot occur"),
        ("Normal(a + b, var=1)", "a, b", [], "cannot tell"),
        ("Gamma(a, rate=1)", "a", [], "--at"),
    ],
)
def test_no_estimate_is_given_where_none_is_found(law, unknowns, more, message):
    assert message in refused(*mle(law, unknowns, *more), status=3)


def test_the_method_of_moments_is_named_as_a_slip():
    result = lmscli(*mle("Uniform(0, t)", "t", "--get", "estimator", "--check", "estimator=2*mean(X)"))
    assert (result.status, "method of moments" in result.text) == (1, True)


def test_an_integer_unknown_is_where_the_likelihood_is_highest():
    samples = [3, 5, 4, 7]
    best = max(range(7, 200), key=lambda n: stats.binom.logpmf(samples, n, 1 / 3).sum())
    assert estimates("Binomial(n, 1/3)", "n", samples) == [best]


def test_two_integers_that_are_as_likely_get_a_caution():
    result = lmscli(*mle("Binomial(n, 1/2)", "n", "--at", "4", "--get", "estimate"))
    assert (result.out.split(), "as high at n = 8" in result.err) == (["7"], True)


def test_a_scale_that_is_only_squared_is_taken_as_positive():
    result = lmscli(*mle("Density(x/s^2*exp(-x^2/(2s^2)), x > 0)", "s", "--at", "3 4 5 0.5", "--get", "estimate"))
    assert float(result.out) == pytest.approx((50.25 / 8) ** 0.5)
    assert "The sign is taken as +" in result.err


def test_the_inverse_gaussian_agrees_with_scipy():
    samples = [0.8, 1.9, 1.1, 3.2]
    shape, _, scale = stats.invgauss.fit(samples, floc=0)
    law = "Density(sqrt(k/(2*pi*x^3))*exp(-k*(x - m)^2/(2*m^2*x)), x > 0)"
    assert estimates(law, "m, k", samples) == pytest.approx([shape * scale, scale])


def test_a_sample_variance_is_shown_about_its_mean():
    assert "σ² = mean((X - mean(X))²)" in lmscli(*mle("N(mu, sigma^2)", "mu, sigma^2")).out


@pytest.mark.parametrize(("mean", "estimator"), [("m^2", "sqrt(max(0, mean(X)))"), ("exp(m)", "log(max(1, mean(X)))")])
def test_a_clipped_estimator_has_a_value_for_samples_past_the_edge(mean, estimator):
    problem = mle(f"Normal({mean}, var=1)", "m", "--assume", "m >= 0", "--get", "estimator")
    result = lmscli(*problem, "--check", f"estimator={estimator}")
    assert (result.status, "only if" in result.text) == (0, False)


def test_no_bias_is_given_at_a_true_value_that_its_formula_excludes():
    problem = mle("Density(x/s^2*exp(-x^2/(2s^2)), x > 0)", "s", "--set", "s=-2", "--get", "bias")
    assert "only if s > 0, which the true value does not meet" in refused(*problem, status=3)
