"""The posterior's family, its credible interval, the MAP rule's own errors, and the working by Bayes' rule."""

import numpy as np
import pytest
from scipy import stats

from tests.probability.asking import estimated, is_exactly
from tests.support import lmscli, refused, solved

COIN = 'mmse --model "T ~ U(0, 1); X | T ~ Binomial(10, T)" --estimate T --from X'


@pytest.mark.parametrize(
    ("model", "at", "family"),
    [
        ("T ~ Beta(2, 3); X ~ Binomial(10, T)", [7], "Beta(9, 6)"),
        ("T ~ Gamma(a, rate=b); X ~ Poisson(T)", [], "Gamma(X + a, rate=b + 1)"),
        ("T ~ Gamma(2, rate=1); X ~ U(0, T)", [3], "3 + Exponential(rate=1)"),
        ("T ~ Pareto(shape=3, scale=1); X ~ U(0, T)", [], "Pareto(shape=4, scale=max(1, X))"),
        ("T ~ InverseGamma(3, 2); X ~ N(0, var=T)", [2], "InverseGamma(7/2, 4)"),
        ("T ~ N(0, 1); X ~ N(T, 1)", [1], "Normal(1/2, var=1/2)"),
        ("T ~ Poisson(10); X ~ Binomial(T, 1/4)", [3], "3 + Poisson(15/2)"),
        ("T ~ Poisson(1); W ~ Poisson(3); X = T + W", [8], "Binomial(8, 1/4)"),
        ("T ~ Geometric(1/2); X ~ Binomial(T, 1/2)", [2], "-1 + Pascal(3, 3/4)"),
        ("T, W ~ Geometric(1/3); X = T + W", [9], "DiscreteUniform(1, 8)"),
    ],
)
def test_the_family_of_a_posterior(model, at, family):
    assert estimated(model, "T", "X", *at)["posterior_family"] == [family]


def test_keys_that_do_not_apply_are_null_with_no_note():
    command = 'mmse --model "T, X ~ Density(T + X, 0 < T < 1, 0 < X < 1)" --estimate T --from X --at 1/4'
    result = solved(command)
    assert (result["posterior_family"], result["map_error_probability"], result["notes"]) == (None, None, [])
    assert "named family" in refused(command, "--get", "posterior_family", status=3)


def test_the_map_estimate_of_a_polynomial_posterior():
    (mode,) = estimated("T ~ Density(c*T^3*(1 - T)*(3T^2 - 8T + 6), 0 < T < 1); X ~ U(0, 1)", "T", "X", "1/2")["map"]
    assert np.polyval([-18, 55, -56, 18], float(mode)) == pytest.approx(0, abs=1e-12)


def test_a_threshold_on_a_count_is_an_integer():
    (rule,) = estimated("H ~ Bernoulli(1/2); K ~ Poisson(if(H = 1, 5, 2))", "H", "K")["map"]
    assert rule.text() == "if(0 <= K <= 3, 0, K >= 4, 1)"


def test_intervals_leave_equal_tails():
    (interval,) = solved(COIN, "--at", 7, "--level", "0.9")["intervals"]
    assert [float(end["value"]) for end in interval] == pytest.approx(stats.beta(8, 4).interval(0.9), rel=1e-13)


def test_an_interval_as_a_function_of_the_observation():
    ((low, high),) = estimated("T ~ Gamma(2, rate=1); X ~ U(0, T)", "T", "X")["intervals"]
    assert is_exactly(low, "X + log(40/39)")
    assert is_exactly(high, "X + log(40)")


def test_the_errors_of_the_map_rule_are_over_all_observations():
    assert is_exactly(estimated("T ~ U(0, 1); X ~ Binomial(10, T)", "T", "X", 7)["map_mse"], "1/60")
    channel = estimated("T ~ Bernoulli(1/4); X ~ Bernoulli(if(T = 1, 9/10, 1/5))", "T", "X", 1)
    assert is_exactly(channel["map_error_probability"], "1/4*1/10 + 3/4*1/5")


def test_each_new_key_is_checked_with_its_slips():
    answers = {
        "posterior_family=Beta(8, 4)": ("correct", ""),
        "posterior_family=Beta": ("correct", ""),
        "posterior_family=Beta(7, 3)": ("wrong", ""),
        "intervals=[0.390, 0.891]": ("rounded", ""),
        "intervals=[0.436, 0.865]": ("wrong", "each tail"),
        "intervals=[0.410, 0.923]": ("wrong", "standard deviations"),
        "map_mse=1/60": ("correct", ""),
        "map_mse=1/72": ("wrong", "LMS estimator"),
    }
    checks = solved(COIN, "--at", 7, *(word for own in answers for word in ("--check", own)), status=1)["checks"]
    for check, (verdict, words) in zip(checks, answers.values(), strict=True):
        assert check["verdict"] == verdict
        assert words in (check["hint"] or "")


def test_the_working_goes_from_the_prior_to_the_map_estimate():
    working = lmscli(COIN, "--at", 7, "--steps").text.partition("Working")[2]
    places = [working.index(words) for words in ("prior", "likelihood", "evidence", "Bayes", "derivative", "7/10")]
    assert places == sorted(places)


def test_the_working_sums_the_moments_of_a_table():
    result = lmscli('expect --model "X ~ Table(1: 1/3, 4: 2/3)" --of "E[X]" --steps')
    assert "1·(1/3) + 4·(2/3) = 3" in result.text


@pytest.mark.slow
def test_harmonic_sums_are_printed_as_sums():
    model = "T ~ DiscreteUniform(1, 40); X ~ DiscreteUniform(1, T)"
    result = estimated(model, "T", "X")
    assert [result[key][0].text() for key in ("estimator", "map")] == ["(41 - X)/sum(1/k, k, X, 40)", "X"]
    assert estimated(model, "T", "X", 3)["posterior"][0].text() == "1/(T*sum(1/k, k, 3, 40))"
    answers = [f"estimator=({top} - X)/sum(1/t, t, X, 40)" for top in (41, 40)]
    checked = solved(
        f'mmse --model "{model}" --estimate T --from X --check', answers[0], "--check", answers[1], status=1
    )
    assert [check["verdict"] for check in checked["checks"]] == ["correct", "wrong"]


@pytest.mark.slow
def test_the_error_from_several_normal_observations_is_that_from_their_sum():
    several = estimated("T ~ Bernoulli(1/2); A, B, C ~ N(T, 1)", "T", "A, B, C")["mse"]
    assert float(several) == pytest.approx(float(estimated("T ~ Bernoulli(1/2); S ~ N(3T, var=3)", "T", "S")["mse"]))


@pytest.mark.slow
def test_the_map_rule_is_not_costed_where_it_has_no_value():
    result = solved('mmse --model "T ~ Bernoulli(p); X ~ N(T, 1)" --estimate T --from X')
    assert "p > 0" in str(result["notes"])


def test_an_atom_of_the_observation_overrides_the_other_values_of_the_target():
    result = solved('mmse --model "T ~ Choice(0, 1/2); X ~ N(0, var=T)" --estimate T --from X')
    assert result["posterior"][0]["exact"] == "if(T = 0 and X = 0, 1, X = 0, 0, T = 1/2, 1)"
