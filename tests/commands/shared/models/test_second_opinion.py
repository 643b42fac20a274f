"""With the engine broken on purpose, a wrong result of a model is exit 3 and never an answer."""

import pytest
from flint import arb

from lmscli.algebra.scalar import scalar
from lmscli.algebra.scope import current
from lmscli.probability.model.families import FAMILIES
from lmscli.probability.simulation import Simulator, judging
from lmscli.report.entries import Report
from tests.support import lmscli, refused, solved, value_of

LAWS = {
    "Uniform": "(1, 3)", "Normal": "(2, var=1)", "Gamma": "(3, rate=2)", "Exponential": "(rate=2)", "Beta": "(2, 3)",
    "Laplace": "(2, scale=1)", "Binomial": "(n, 1/3)", "Bernoulli": "(p)", "Poisson": "(3)", "Pascal": "(2, 1/2)",
    "Geometric": "(1/3)", "DiscreteUniform": "(1, 600)", "ChiSquare": "(4)", "InverseGamma": "(40, 80)",
    "LogNormal": "(0, sd=1/4)", "Pareto": "(shape=30, scale=1)", "Rayleigh": "(2)",
}  # fmt: skip
BAND = '--model "X, T ~ Density(c, 0<=X<=2, 0<=T<=2, X-1<=T<=X)" --estimate T --from X'
COIN = '--model "T ~ Uniform(0,1); X ~ Binomial(n, T)" --estimate T --from X'
DICE = '--model "A, B ~ DiscreteUniform(1,3); S = max(A, B)" --estimate A --from S'


@pytest.fixture(autouse=True)
def quick_confirmation(monkeypatch):
    monkeypatch.setattr(judging, "_GROWTH", 1)


@pytest.mark.parametrize("name", sorted(FAMILIES))
def test_a_wrong_moment_formula_of_any_family_is_caught(name, monkeypatch):
    command, right = f'expect --model "X ~ {name}{LAWS[name]}" --of "E[X]"', FAMILIES[name].moment
    assert "a simulation agrees with E[X]" in lmscli(command, "--verify").text
    monkeypatch.setattr(FAMILIES[name], "moment", lambda law, own, k: right(law, own, k) * (10 + k[0]) / 10)
    assert "simulation of the model contradicts E[X]" in refused(command, status=3)


def corrupt(monkeypatch, key, change):
    """Make every report give a changed value under one key."""
    add = Report.add

    def changed(value):
        if isinstance(value, dict):
            return {name: changed(own) for name, own in value.items()}
        if hasattr(value, "rows"):
            value = value.rows()
        if hasattr(value, "with_coefficients"):
            return value.with_coefficients(list(map(change, value.coefficients)))
        return list(map(changed, value)) if isinstance(value, list) else change(value)

    def adding(report, own, label, compute, **details):
        add(report, own, label, (lambda: changed(compute())) if own == key else compute, **details)

    monkeypatch.setattr(Report, "add", adding)


def larger(value):
    return value * scalar(5) / 4


MMSE_KEYS = ["estimator", "conditional_mse", "posterior", "mse", "var_estimator", "var_theta", "linear_estimator"]
LINEAR_KEYS = [
    "estimator", "coefficients", "intercept", "estimate", "mse", "error_cov", "var_estimator", "rho", "mean_theta",
    "mean_x", "var_theta", "var_x", "cov", "moment_xx", "moment_theta_x", "moment_theta_theta",
]  # fmt: skip
RESULTS = [
    *((f"mmse {BAND}", key) for key in [*MMSE_KEYS, "linear_mse", "constants"]),
    *((f"mmse {COIN} --set n=4 --at 3", key) for key in ["estimate", "conditional_mse", "posterior", "map"]),
    *((f"mmse {DICE}", key) for key in ["estimator", "posterior", "map"]),
    *((f"linear-lms {COIN} --at 2 --exact", key) for key in LINEAR_KEYS),
]


@pytest.mark.slow
@pytest.mark.parametrize(("command", "key"), RESULTS)
def test_a_result_that_is_a_quarter_too_large_is_caught(command, key, monkeypatch):
    corrupt(monkeypatch, key, larger)
    assert "simulation of the model contradicts" in refused(command, "--get", key, status=3)


def test_an_estimator_that_is_right_only_on_average_is_caught(monkeypatch):
    corrupt(monkeypatch, "estimator", lambda value: value_of("if(X < 1, X/2, X - 1/2) + (X - 11/9)/5"))
    assert "contradicts estimator" in refused(f"mmse {BAND}", status=3)


def test_a_posterior_with_the_wrong_shape_and_the_right_total_is_caught(monkeypatch):
    corrupt(monkeypatch, "posterior", lambda value: value_of("30*T^4*(1 - T)"))
    assert "contradicts posterior" in refused(f"mmse {COIN} --set n=4 --at 3 --get posterior", status=3)


@pytest.mark.parametrize("output", ["", "--json", "--format latex", "--check mse=1", "--get mse --verify"])
def test_a_wrong_side_result_gives_no_output_and_no_verdict(output, monkeypatch):
    corrupt(monkeypatch, "mse", larger)
    assert "contradicts mse" in refused(f"linear-lms {BAND} {output}", status=3)


def test_verify_shows_each_opinion_and_scripts_see_only_properties_that_hold():
    command = 'expect --model "X ~ Normal(0,1)" --of "E[X^2]" --of "E[exp(5*X)]"'
    result = solved(command, "--verify")
    assert all(each.keys() == {"name", "holds"} and each["holds"] is True for each in result["properties"])
    assert any(each["name"].startswith("a simulation agrees with E[X^2] (0.9") for each in result["properties"])
    assert any("a simulation abstains on E[exp(5*X)]: a heavy tail" in note for note in result["notes"])
    assert "a simulation abstains on E[exp(5X)]" in lmscli(command, "--verify").text
    assert "simulation" not in lmscli(command).text + lmscli(command, "--json").text


def test_a_variable_called_e_is_not_the_constant_in_a_result():
    command = 'expect --model "e ~ Uniform(0,1); X ~ Uniform(0,1)" --of "E[X*exp(e) | X]" --verify'
    assert "a simulation agrees with E[X·exp(e) | X]" in lmscli(command).text


def test_an_opinion_is_not_repeated_at_a_higher_precision(monkeypatch):
    attempts, opinions = [], []
    begin, judge = Report.__init__, Simulator.opinion

    def in_doubt(value):
        if len(attempts) == 1:
            current().assumed_zeros.append(arb(1e-30))
        return value

    corrupt(monkeypatch, "values", in_doubt)
    monkeypatch.setattr(Report, "__init__", lambda *arguments: attempts.append(begin(*arguments)))
    monkeypatch.setattr(Simulator, "opinion", lambda *arguments: opinions.append(judge(*arguments)) or opinions[-1])
    solved('expect --model "X ~ Uniform(0,1)" --of "E[X]"')
    assert (len(attempts), len(opinions)) == (2, 1)
