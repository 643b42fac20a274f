"""A letter before a bracket: u(x), Q(x), and the others."""

import math

import pytest

from lmscli.errors import InputError, Source
from lmscli.syntax.letters import refuse_shadowed_columns
from lmscli.syntax.parser import parse_formula
from tests.support import exact, floats, lmscli, refused, solved, value_of


def mean(model, query, *more):
    return exact(solved("expect --model", model, "--of", query, *more)["values"])[0]


@pytest.mark.parametrize(("text", "value"), [("u(0)", 1), ("u(-1e-99)", 0), ("3u(2) - u(1 - 2)", 3), ("u(u(-1))", 1)])
def test_the_unit_step_is_one_from_zero_on(text, value):
    assert value_of(text) == value


@pytest.mark.parametrize("x", [-1, 0, 2, 30])
def test_q_is_the_normal_tail(x):
    assert float(value_of(f"Q({x})")) == pytest.approx(math.erfc(x / math.sqrt(2)) / 2, rel=1e-11, abs=0)


@pytest.mark.parametrize(
    ("text", "product"),
    [
        ("c(X + Y)", "c*(X + Y)"),
        ("c(1 - X)", "c*(1 - X)"),
        ("n(n+2)", "n*(n+2)"),
        ("k(pi)", "k*pi"),
        ("g(X) + g", "g*X + g"),
        ("u(1 - u)", "u*(1 - u)"),
        ("Q(x) + {Q}", "Q*x + Q"),
        ("{u}(x)", "u*x"),
        ("θ(x) + theta", "theta*x + theta"),
    ],
)
def test_a_factor_stays_a_factor(text, product):
    assert parse_formula(Source(text)) == parse_formula(Source(product))


@pytest.mark.parametrize("text", ["g(X)", "2f(x)", "g (X)", "g(X + 1) + g(X)", "λ(t)", "u (X + 1)", "g(X) # g"])
def test_a_letter_that_may_be_a_function_is_refused_with_both_readings(text):
    with pytest.raises(InputError, match=r"a function or a factor\. For a product write .\*\("):
        parse_formula(Source(text))


def test_steps_and_tails_in_models_and_queries():
    assert mean("X ~ Density(2*exp(-2X)*u(X), X >= 0)", "E[X]") == "1/2"
    assert mean("X ~ Density(c*(u(X - 1) - u(X - 4)), -9 < X < 9)", "E[X]") == "5/2"
    assert mean("K ~ Binomial(2, 1/2)", "E[u(K - 1)]") == "3/4"
    assert mean("X ~ Normal(0, 1)", "E[Q(X)]") == "1/2"


def test_a_letter_used_bare_in_another_option_is_a_factor():
    assert mean("X ~ Uniform(0, 1)", "E[u(X)]", "--set", "u=6") == "3"
    assert mean("X ~ Uniform(0, u)", "E[u(X)]") == "u^2/2"
    assert mean("X ~ Uniform(0, 2); Q ~ Uniform(0, 4)", "E[Q(X)]") == "2"
    assert mean("X ~ Uniform(0, g)", "E[g(X)]") == "g^2/2"


def test_a_model_file_counts_but_not_its_name(tmp_path):
    (tmp_path / "u.txt").write_text("X ~ Uniform(-1, 1); Q = 3")
    assert mean(f"@{tmp_path}/u.txt", "E[u(X) + Q(X + 1)]") == "7/2"


def test_an_answer_may_use_the_tail_and_does_not_change_the_question():
    assert lmscli('expect --model "X ~ Normal(0, 1)" --of "P(X > 1)" --check "values=Q(1)"').status == 0
    result = solved('expect --model "X ~ Uniform(-1, 3)" --of "E[u(X)]" --check values=3/4+0*u')
    assert exact(result["values"]) == ["3/4"]


def test_steps_and_tails_in_fits_and_matrices():
    assert exact(solved('ls --x "0 1 2 3" --y "1 3 6 8" --fit "y = a + b*u(x - 2)"')["solution"]) == ["2", "5"]
    assert exact(solved('ls --A "u(0); u(-1)" --b "4 7"')["solution"]) == ["4"]
    tails = " ".join(repr(math.erfc(x / 2 / math.sqrt(2)) / 2) for x in range(4))
    fit = solved('nls --x "0 1 2 3" --fit "y = Q(x/s)" --start s=1 --y', tails)
    assert floats(fit["solution"]) == pytest.approx([2])
    assert "a*(x)" in refused('ls --x "0 1" --y "1 3" --fit "y = a(x) + b"')


def test_a_column_of_the_same_name_is_neither_hidden_nor_assumed():
    with pytest.raises(InputError, match="the column u, or the unit step"):
        refuse_shadowed_columns(Source("y = a*u(t - 2)"), ["t", "u", "y"])
    refuse_shadowed_columns(Source("y = a*u(t - 2) + b*u"), ["t", "u", "y"])
    refuse_shadowed_columns(Source("y = a*u(t - 2)"), ["t", "U", "Q", "y"])


def test_a_table_decides_only_by_its_columns():
    command = "ls - --fit 'y = a + b*u(t - 2)' --get solution"
    assert "the column u" in refused(command, stdin="t,u,y\n0,1,1\n1,2,3\n2,5,6\n3,1,8\n")
    assert lmscli(command, "--missing=u", "--drop-missing", stdin="t,y\n0,1\n1,3\n2,6\n3,8\n4,u\n").out == "2 5\n"
