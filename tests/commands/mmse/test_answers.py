"""What the model commands accept as an answer or an observation, and how they show a function."""

from unittest import mock

import pytest

from lmscli.errors import NoAnswer, OutOfTime
from lmscli.grading.checks import run_checks
from lmscli.inputs.given import Given
from lmscli.report.style import Style
from tests.probability.asking import estimated
from tests.support import exact, lmscli, refused, solved


def mmse(model, target="T", observed="X"):
    return f'mmse --model "{model}" --estimate "{target}" --from "{observed}"'


def expect(model, query):
    return f'expect --model "{model}" --of "{query}"'


ROMEO = "T ~ Uniform(0,1); X ~ Uniform(0,T)"
DICE = "A,B ~ DiscreteUniform(1,4)"
STEP = "X,Y ~ Density(c, 0<X<2, 0<Y<2, X<1 or Y<1)"
ANSWERS = [
    (
        mmse("T ~ Bernoulli(1/2); X ~ Normal(T,1)"),
        "map",
        ["if(X>1/2,1,0)", "if(2X<=1,0,1)"],
        ["if(X>0,1,0)", "if(X>0.51,1,0)", "if(X>1/2+1/10^20,1,0)", "if(1/2<X<900,1,0)", "if(X+exp(X)>2,1,0)"],
    ),
    (mmse("T ~ Choice(-1,1); X ~ Normal(T,1)"), "map", ["sign(X)"], ["if(X>1/2,1,-1)", "sign(X-1/100)"]),
    (
        mmse("T ~ Bernoulli(p); X ~ Normal(T,1)"),
        "map",
        ["if(X>1/2+log((1-p)/p),1,0)"],
        ["if(X>1/2,1,0)", "if(X>49/100+log((1-p)/p),1,0)"],
    ),
    (
        mmse("T ~ Bernoulli(1/2); X,Y ~ Normal(T,1)", observed="X,Y"),
        "map",
        ["if(X+Y>1,1,0)"],
        ["if(X+Y>99/100,1,0)", "if(X>50 and Y>50,0,X+Y>1,1,0)"],
    ),
    (mmse("T ~ Uniform(0,1); X ~ Exponential(rate=T)"), "map", ["min(1,1/X)"], ["if(X<21/20,1,1/X)"]),
    (
        mmse(ROMEO),
        "posterior",
        ["1/(T*abs(ln(X)))", "if(X<=T<=1,-1/(T*log(X)),0)"],
        ["if(0<=T<=1,-1/(T*log(X)),0)", "if(X<=T<=2,-1/(T*log(X)),0)", "if(X<=T<=99/100,-1/(T*log(X)),0)", "1/T"],
    ),
    (mmse(ROMEO) + " --at 1/2", "posterior", ["if(1/2<T<1,1/(T*log(2)),0)"], ["if(0<T<1,1/(T*log(2)),0)"]),
    (mmse(ROMEO) + " --at x", "posterior", ["1/(T*abs(ln(x)))"], ["1/(T*ln(x))"]),
    (mmse(ROMEO, observed="X^2"), "estimator", ["(1-X)/abs(log(X))"], ["(1-X^2)/abs(log(X^2))"]),
    (
        mmse("T ~ Uniform(4,10); W ~ Uniform(-1,1); X=T+W"),
        "map",
        ["max(4,X-1)", "min(10,X+1)"],
        ["X", "max(4,X-101/100)", "max(399/100,X-1)", "min(10,X+1+1/1000)"],
    ),
    (mmse(f"{DICE}; S=A+B", "A", "S"), "map", ["min(4,S-1)", "floor(S/2)"], ["S-1", "S/2"]),
    (mmse(DICE, "A", "A+B"), "map", ["min(4,A+B-1)"], ["A+B-1", "A"]),
    (mmse(DICE, "A", "A+B"), "posterior", ["1/(4-abs(A+B-5))"], ["1/4"]),
    (
        mmse("T ~ Poisson(3); X ~ Binomial(T,1/2)"),
        "estimator",
        ["abs(X)+3/2"],
        ["if(X=77,0,X+3/2)", "min(X,500)+3/2"],
    ),
    (expect("X ~ Uniform(0,1); Y ~ Uniform(0,X)", "E[X|Y]"), "values", ["(1-Y)/abs(log(Y))"], ["(1-Y)/log(Y)"]),
    (expect("X ~ Exponential(rate=1); Y ~ Uniform(0,X)", "E[Y|X]"), "values", ["abs(X)/2"], ["min(X,99)/2"]),
    (expect("X ~ Normal(0,1); Y ~ Normal(X,1)", "E[Y|X]"), "values", ["X"], ["abs(X)"]),
    (expect(STEP, "E[Y|X]"), "values", ["if(X<1,1,1/2)"], ["if(X<101/100,1,1/2)"]),
    (
        expect("X ~ Uniform(0,a)", "P(X>t)"),
        "values",
        ["max(0,min(1,1-t/a))"],
        ["if(t<0,1,t<999a/1000,1-t/a,0)"],
    ),
]


def verdicts(command, key, answers, status=1):
    """Neither the side results nor the hints bear on a verdict, and both can take seconds."""
    with mock.patch("lmscli.grading.checks.attempt", return_value=None):
        checks = solved(command, "--get=checks", *(f"--check={key}={answer}" for answer in answers), status=status)
    return [check["verdict"] for check in checks]


@pytest.mark.slow
@pytest.mark.parametrize(("command", "key", "right", "wrong"), ANSWERS)
def test_a_function_is_judged_on_all_of_its_support_and_nowhere_else(command, key, right, wrong):
    assert verdicts(command, key, right + wrong) == ["correct"] * len(right) + ["wrong"] * len(wrong)


@pytest.mark.slow
def test_a_threshold_may_be_rounded():
    """It is 1/2 + log 2 = 1.19315."""
    answers = [f"if(X>{threshold},1,0)" for threshold in ("1/2+log(2)", "1.193", "1.2", "1.3", "1", "1.195")]
    found = verdicts(mmse("T ~ Bernoulli(1/3); X ~ Normal(T,1)"), "map", answers)
    assert found == ["correct", "rounded", "rounded", "wrong", "wrong", "wrong"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "at", "answers", "expected"),
    [
        ("T ~ Beta(1/2,1/2); X ~ Normal(T,1)", "1/2", ["0", "1", "1/2"], ["correct", "correct", "wrong"]),
        (
            "T ~ Normal(0,1); X ~ Normal(T^2,1)",
            "2",
            ["sqrt(3/2)", "1.22", "-1.22", "1.3", "T"],
            ["correct", "rounded", "rounded", "wrong", "wrong"],
        ),
        ("T ~ Normal(0,1); X ~ Normal(cosh(T),1)", "4", ["1.90", "-1.90", "2"], ["rounded", "rounded", "wrong"]),
    ],
)
def test_each_of_two_tops_is_a_map_estimate(model, at, answers, expected):
    assert verdicts(f"{mmse(model)} --at {at}", "map", answers) == expected


def test_a_rule_that_picks_an_infinite_top():
    assert verdicts(mmse("T ~ Beta(1/2,1/2); X ~ Bernoulli(T)"), "map", ["X", "1-X"]) == ["correct", "wrong"]


def test_a_check_that_runs_out_of_time_is_not_called_wrong(monkeypatch):
    def too_late(*arguments):
        raise OutOfTime("late")

    monkeypatch.setattr("lmscli.commands.mmse.answers.is_mode", too_late)
    report = estimated(DICE, "A", "A+B")
    with pytest.raises(NoAnswer, match="No verdict on map"):
        run_checks(report, [("map", Given("min(4,A+B-1)", ""))], None, Style())


def test_a_value_given_twice_is_refused():
    assert "gives X twice" in refused(mmse(ROMEO), "--at=x=1/2,X=1/3")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "observed", "possible", "impossible"),
    [
        (ROMEO, "X^2", "X=0.5", "X=-0.5"),
        ("T ~ Uniform(0,1); A,B ~ Bernoulli(T)", "A+B", "A=1,B=0", "A=2,B=0"),
        ("T ~ Uniform(0,1); A,B ~ Bernoulli(T)", "A+B", "A=0,B=1", "A=1/2,B=1/2"),
        ("T ~ Uniform(0,1); A ~ Binomial(3,T); B ~ Binomial(A,1/2)", "A+B", "A=2,B=1", "A=1,B=2"),
    ],
)
def test_the_variables_of_an_observed_expression_must_be_possible(model, observed, possible, impossible):
    command = mmse(model, observed=observed)
    linear = command.replace("mmse", "linear-lms")
    assert lmscli(command, "--get=estimate", f"--at={possible}").status == 0
    assert "cannot occur" in refused(command, f"--at={impossible}", status=3)
    assert "cannot occur" not in lmscli(linear, f"--at={possible}").text
    assert "cannot occur" in lmscli(linear, f"--at={impossible}").text


@pytest.mark.parametrize(
    ("command", "estimator", "estimate"),
    [
        (mmse(STEP, "Y"), "if(0 <= X < 1, 1, 1 <= X <= 2, 1/2)", "1/2"),
        (mmse(STEP.replace("X<1", "X<=1"), "Y"), "if(0 <= X <= 1, 1, 1 < X <= 2, 1/2)", "1"),
        (mmse("T ~ Bernoulli(1/2); X ~ Uniform(T,T+1)"), "if(X = 1, 1/2, 0 <= X < 1, 0, 1 < X <= 2, 1)", "1/2"),
    ],
)
def test_at_a_jump_the_estimator_gives_the_estimate(command, estimator, estimate):
    result = solved(command, "--at=1")
    assert (exact(result["estimator"]), exact(result["estimate"])) == ([estimator], [estimate])
    assert any("jumps at X = 1" in note for note in result["notes"])


def test_pieces_that_meet_are_not_said_to_jump():
    result = solved(mmse("T ~ Uniform(4,10); W ~ Uniform(-1,1); X=T+W"))
    assert not any("jumps" in note for note in result["notes"])


@pytest.mark.slow
def test_the_working_uses_the_names_of_the_problem():
    assert "E[X] + K·(Y - E[Y])" in lmscli(mmse("X,Y ~ Density(c*X*Y, 0<X<Y<1)", "X", "Y"), "--steps").text
    several = mmse("X,U,V ~ Normal(0,1); Y=X+U; Z=X+V", "X", "Y,Z")
    for command in (several, several.replace("mmse", "linear-lms")):
        assert "K = cov(X, (Y, Z))" in lmscli(command, "--steps").text


def test_a_discrete_result_has_a_row_for_each_case():
    result = lmscli(mmse(DICE, "A", "A+B"))
    assert "if(" not in result.out and "value1 stands for the value of A." in result.text
    assert "P(A = 2 | A + B = 4) = 1/3" in result.out and "for A + B = 5: 5/4" in result.text


def test_a_threshold_one_digit_short_is_not_a_rounding():
    command = mmse("T ~ Choice(100,101); X ~ Normal(T,1)")
    assert verdicts(command, "map", ["if(X>100.5,101,100)", "if(X>100.4,101,100)"]) == ["correct", "wrong"]
