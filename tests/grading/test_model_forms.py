"""Right answers in other forms, each beside a near miss, for probability models."""

from unittest import mock

import pytest

from lmscli.errors import OutOfTime
from tests.grading.marking import cases, verdicts
from tests.support import lmscli

COIN = 'mmse --model "X ~ Uniform(0,1); Y ~ Geometric(X)" --estimate X --from Y'
LIFETIME = 'linear-lms --model "X ~ Uniform(1,2); Y ~ Exponential(mean=X)" --estimate X --from Y'
FLAT = 'mmse --model "T ~ Uniform(0,4); X ~ Uniform(T - 1, T + 1)" --estimate T --from X'
FAMILIES = {
    f"{COIN} --at 2": """
        correct correct correct: posterior=Beta(2,2) & posterior=X | Y ~ Beta(a=2, b=Y) & posterior.X=Beta(2.0, 2)
        correct correct: posterior=f(t | y) = 6t(1 - t), 0 < t < 1 & posterior=x*(1 - x)/Beta(2,2)
        wrong wrong wrong: posterior=Beta(2,3) & posterior=Beta(2.1, 2) & posterior=Normal(0.50, var=0.050)
        wrong: posterior=6x(1 - x) for 0 < x < 2
        correct correct correct: posterior_support=[0, 1] & posterior_support=1 > x > 0 & posterior_support=x>=0, x<1
        wrong wrong wrong: posterior_support=[0, 2] & posterior_support=x > 0 & posterior_support=(0, 1/2)
        refused: posterior=Normal(1/2, 1/20)
    """,
    COIN: """
        correct wrong: posterior=Beta(2, Y) & posterior=Beta(2, Y + 1)
        correct correct wrong: posterior=Beta(2, k) & estimator=2/(k + 2) & estimator=2/(k + 1)
        correct correct: estimator=X̂ = 2/(Y + 2) & estimator=E[X | Y = k] = 2/(k + 2)
    """,
    'mmse --model "L ~ Gamma(2, rate=1); X ~ Exponential(rate=L)" --estimate L --from X': """
        correct correct: posterior=Gamma(3, rate=X+1) & posterior=Erlang(3, scale=1/(1 + x))
        wrong wrong: posterior=Gamma(3, scale=X+1) & posterior=Gamma(2, rate=X+1)
        correct wrong: posterior_support=(0, ∞) & posterior_support=all L
    """,
    'mmse --model "T ~ Normal(0, var=2); X ~ Normal(T, var=1)" --estimate T --from X': """
        correct rounded: posterior=Normal(2X/3, var=2/3) & posterior=N(0.67X, sd=0.82)
        wrong wrong: posterior=Normal(2X/3, sd=2/3) & posterior=Normal(0.68X, var=0.67)
        wrong: posterior=Laplace(0.67X, scale=0.58)
        correct wrong: posterior_support=(-inf, inf) & posterior_support=T > 0
    """,
    'mmse --model "N ~ Poisson(3); K ~ Binomial(N, 1/3)" --estimate N --from K --at 2': """
        correct wrong wrong: posterior=K + Poisson(2) & posterior=Poisson(4) & posterior=2 + Poisson(3)
        correct correct wrong: posterior_support=N >= 2 & posterior_support=N > 1 & posterior_support=N > 2
        correct correct wrong: map=3 & map=3, 4 & map=4, 5
    """,
    'mmse --model "A ~ Poisson(1); B ~ Poisson(2); S = A + B" --estimate A --from S': """
        correct rounded wrong: posterior=Binomial(S, 1/3) & posterior=Bin(n=S, p=0.33) & posterior=Binomial(S, 0.35)
    """,
    'mmse --model "A ~ Bernoulli(1/2); X ~ Bernoulli((1 + A)/4)" --estimate A --from X --at 1': """
        correct correct rounded: posterior=Bernoulli(2/3) & posterior=Table(0: 1/3, 1: 2/3) & posterior=Bern(0.67)
        wrong wrong wrong: posterior=Bernoulli(1/3) & posterior=Choice(0, 1) & posterior=Table(0: 1/3, 2: 2/3)
        correct wrong: posterior_support={0, 1} & posterior_support={0, 1, 2}
        refused: posterior=1/3, 2/3
    """,
    'mmse --model "A ~ DiscreteUniform(1, 2); X ~ Uniform(0, 1)" --estimate A --from X --at 1/2': """
        correct wrong: posterior=DiscreteUniform(1, 2) & posterior=Uniform(0, 2)
    """,
    FLAT: """
        correct wrong: posterior=Uniform(max(0, X - 1), min(4, X + 1)) & posterior=Uniform(X - 1, X + 1)
        correct: estimator=(X + 1)/2 for X < 1; X if 1 <= X <= 3; (X + 3)/2 otherwise
        wrong: estimator=(X + 1)/2 for X < 1; X for 1 <= X <= 3
    """,
}
MOMENTS = {
    LIFETIME: """
        correct correct correct correct: var(X)=1/12 & cov(X,Y)=1/12 & E[Y^2]=14/3 & E[XY]=7/3
        correct correct wrong wrong: E[Y|X=3/2]=3/2 & E[Y|X]=X & E[Y^2]=7/3 & var(Y)=1/12
        refused: var_x=1/12
    """,
    f"{COIN} --at 2": "correct correct wrong: var(X)=1/12 & E[X|Y=1]=2/3 & P(Y>=2)=1/3",
    'expect --model "X ~ Normal(0, var=sigma^2)" --of "P(X > sigma)" --of "E[|X|]"': """
        correct correct: values=Q(1), sigma*sqrt(2/pi) & values.1=1 - Φ(1)
        rounded wrong wrong: values.1=15.9% & values.1=Q(-1) & values.2=-sigma*sqrt(2/pi)
        correct correct wrong: P(X > sigma)=Q(1) & sd(X)=sigma & E[X^4]=sigma^4
    """,
    'expect --model "X ~ Exponential(rate=1)" --of "P(X <= t)"': """
        correct wrong: values=(1 - exp(-t))*u(t) & values=(1 - exp(-t))*u(t - 1)
    """,
    'expect --model "X ~ Density(c*X, 0 < X < 1)" --of "E[X]"': """
        correct correct wrong: constants=c=2 & constants=2 & constants=3
    """,
    'mmse --model "T, W ~ Normal(0, 1); X = T + W; Y = 2X" --estimate T --from "X, Y"': """
        correct correct correct wrong: estimator=X/2 & linear_estimator=Y/4 & map=X/2 & estimator=Y/2
        wrong: estimator=W/2
        correct wrong: posterior=Normal(X/2, var=1/2) & posterior=Normal(Y/2, var=1/2)
    """,
    'mmse --model "T ~ Exponential(rate=1); W ~ Exponential(rate=1); X = T + 1/7 + 6W" --estimate W --from "X, T"': """
        rounded wrong: estimator=0.17X - 0.17T - 0.024 & estimator=0.18X - 0.17T - 0.024
    """,
}


@pytest.mark.slow
@pytest.mark.parametrize(("command", "answers", "expected"), cases(FAMILIES | MOMENTS))
def test_verdict(command, answers, expected):
    assert verdicts(command, *answers) == expected


def test_a_problem_file_names_moments_in_quotes(tmp_path):
    (tmp_path / "p.toml").write_text(
        'command = "expect"\nmodel = "X ~ Uniform(0,1); Y ~ Uniform(0,X)"\nof = "E[Y]"\n'
        '[check]\n"E[Y|X=0.5]" = 0.25\n"var(X)" = "1/12"\n"cov(X,Y)" = "1/12"\n'
    )
    assert verdicts(f"expect {tmp_path / 'p.toml'}") == "correct correct wrong"


@pytest.mark.slow
def test_a_named_moment_has_the_slips_of_expect():
    assert "square of the mean" in lmscli(COIN, "--at", "2", "--check", "E[X^2]=1/4").text


@pytest.mark.parametrize(
    ("slow", "answer"),
    [
        ("lmscli.probability.inference.least_mean_squares.modes", "map=null"),
        ("lmscli.probability.inference.least_mean_squares.modes", "map=2"),
        ("lmscli.commands.mmse.answers.is_mode", "map=5/2"),
    ],
)
def test_there_is_no_verdict_when_time_runs_out(slow, answer):
    with mock.patch(slow, side_effect=OutOfTime("It was not found in the time allowed.")):
        assert verdicts(f"{FLAT} --at 2", answer) == "undecided"
