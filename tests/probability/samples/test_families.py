import math
from unittest import mock

import pytest
from scipy import stats

from lmscli.probability.samples.model import SampleModel
from tests.support import exact, floats, lmscli, refused, solved

MOVING_AVERAGE = "W[0..N] ~ Any(mean=0, var=1); X[n] = A + W[n] + W[n-1] for n = 1..N"
COIN = 'mmse --model "p ~ Beta(2, 2); X[1..N] ~ Bernoulli(p)" --estimate p --from X'


def test_dependence_across_the_index_is_refused_for_a_symbol_and_written_out_for_a_number():
    assert "not independent" in refused("blue --estimate A --from X --model", MOVING_AVERAGE, status=3)
    assert exact(solved("blue --estimate A --from X --at '1 5 2' --model", MOVING_AVERAGE)["estimate"]) == ["3/2"]


@pytest.mark.parametrize(
    ("model", "query", "message"),
    [
        ("X[1..N] ~ Normal(0, 1)", "E[X[0]]", "no X"),
        ("X[1..N] ~ Normal(0, 1)", "E[sum(log(X))]", "logarithm"),
        ("N ~ Poisson(2); X[1..N] ~ Normal(0, 1)", "E[sum(X)]", "cannot be random"),
        ("X[3..2] ~ Normal(0, 1)", "E[sum(X)]", "empty"),
        ("W[1..3] ~ Normal(0, 1); X[n] = W[n-1] for n = 1..3", "E[sum(X)]", "no W"),
        ("X[n] ~ Normal(0, var=2 - n) for n = 1..5", "E[sum(X)]", "variance"),
    ],
)
def test_a_model_that_fails_at_some_index_is_refused(model, query, message):
    assert message in refused("expect --model", model, "--of", query)


def test_a_family_as_the_target_is_its_member_at_a_general_index():
    model = "s[n] ~ N(0, var=3); w[n] ~ N(0, var=1); x[n] = s[n] + w[n] for n = 0..N-1"
    result = solved("linear-lms --estimate s --from x --model", model)
    assert (exact(result["estimator"]), exact(result["mse"])) == (["3*x[n]/4"], "3/4")


def test_a_sum_has_no_mean_if_its_terms_have_none():
    assert "not exist" in refused('expect --model "X[1..N] ~ Pareto(shape=1, scale=1)" --of "E[mean(X)]"', status=3)


def test_three_measurements_print_as_a_mean_weighted_by_precisions():
    result = solved('linear-lms --mean-theta m --var-theta v0 --noise-var "v1 v2 v3"')
    assert exact(result["estimator"]) == ["(m/v0 + X1/v1 + X2/v2 + X3/v3)/(1/v0 + 1/v1 + 1/v2 + 1/v3)"]


def test_a_map_rule_covers_the_samples_that_put_it_on_an_edge():
    problem = 'mmse --model "t ~ Uniform(1, 3); X[1..N] ~ Poisson(t)" --estimate t --from X --get map.1 --check'
    assert lmscli(problem, "map=min(max(mean(X), 1), 3)").status == 0


def test_the_interval_after_many_samples_is_that_of_the_beta_posterior():
    result = lmscli(COIN, "--set", "N=1000", "--at", "sum(X) = 700", "--get", "intervals")
    assert list(map(float, result.out.split())) == pytest.approx(stats.beta(702, 302).interval(0.95), rel=1e-12)


def test_a_posterior_is_judged_by_its_family():
    answers = ["Beta(2 + sum(X), 2 + N - sum(X^2))", "Beta(2 + sum(X), 2 + N)"]
    result = lmscli(COIN, "--get", "checks", *(f"--check=posterior={own}" for own in answers))
    assert [line.split()[1] for line in result.out.splitlines() if line.startswith("verdict")] == ["correct", "wrong"]


def test_a_wrong_sum_is_caught_by_the_model_written_out():
    def one_too_many(sample, expr, plate):
        return (plate.size + 1) * expr

    with mock.patch.object(SampleModel, "summed", one_too_many):
        assert "contradicts" in refused('expect --model "X[1..N] ~ Poisson(2)" --of "var(sum(X))"', status=3)


def test_the_law_of_a_sum_gives_its_probabilities():
    result = solved('expect --model "X[1..400] ~ Exponential(rate=2)" --of "P(mean(X) > 0.52)"')
    assert floats(result["values"]) == pytest.approx([stats.gamma(400, scale=0.5).sf(208)], rel=1e-11)


def test_the_spread_of_normal_samples_is_a_chi_square():
    result = solved('expect --model "X[1..20] ~ N(3, var=4)" --of "P(sum((X - mean(X))^2) > 100)"')
    assert floats(result["values"]) == pytest.approx([stats.chi2(19).sf(25)], rel=1e-11)


def test_the_median_of_uniform_samples_is_a_beta():
    result = solved('expect --model "X[1..2*m + 1] ~ U(0, 1)" --of "var(median(X))" --set m=40')
    assert floats(result["values"]) == pytest.approx([stats.beta(41, 41).var()], rel=1e-12)


def test_one_member_given_the_greatest_is_that_value_or_uniform_below_it():
    problem = 'expect --model "X[1..N] ~ U(0, t)" --of "E[X[1] | max(X)]"'
    result = lmscli(problem, "--steps", "--check", "values=max(X)/N + (1 - 1/N)*max(X)/2")
    assert (result.status, "∫[0 to T] X[1]" in result.text) == (0, True)
    assert not {"#", "′", "{"} & set(result.out)


def test_a_long_sum_of_sinusoids_has_the_value_of_its_terms():
    result = solved('crlb --model "x[n] ~ N(A*cos(n/3), var=1) for n = 0..9999" --estimate A --from x')
    assert floats(result["fisher"]) == [[pytest.approx(math.fsum(math.cos(n / 3) ** 2 for n in range(10_000)))]]
