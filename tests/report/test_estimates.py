"""The mark on a value whose error bound is estimated."""

import pytest

from tests.support import floats, lmscli, solved

MODEL = 'expect --model "X, Y ~ Uniform(0, 1)"'
NESTED, SINGLE, EXACT = "E[exp(sin(X*Y))]", "E[exp(sin(X))]", "E[X]"


def asked(*queries):
    return [part for query in queries for part in ("--of", query)]


@pytest.mark.parametrize("order", [1, -1])
def test_only_an_estimated_value_and_what_follows_from_it_is_marked(order):
    queries = [NESTED, SINGLE, EXACT, f"{NESTED}^2 + {SINGLE}"][::order]
    values = solved(MODEL, *asked(*queries))["values"][::order]
    assert [value.get("estimated") for value in values] == [True, None, None, True]


@pytest.mark.parametrize("form", ["table", "latex", "markdown"])
def test_each_format_marks_the_value(form):
    assert lmscli(MODEL, *asked(NESTED, SINGLE), "--format", form).out.count("(estimated)") == 1
    assert "estimated" not in lmscli(MODEL, *asked(SINGLE), "--format", form).out


def test_get_says_so_on_stderr_only_for_that_value():
    estimated, proved = (lmscli(MODEL, *asked(NESTED, SINGLE), "--get", f"values.{place}") for place in (1, 2))
    assert "estimated" in estimated.err
    assert float(estimated.out) == pytest.approx(1.29885, abs=1e-5)
    assert "estimated" not in proved.text


def test_the_mark_passes_through_the_solver():
    model = "X, Y ~ Uniform(0, 1); T = exp(sin(X*Y))"
    result = solved("linear-lms --estimate T --from X --model", model)
    assert result["mse"]["estimated"]
    assert result["estimator"][0]["estimated"]
    assert "estimated" not in result["var_x"][0][0]


def test_a_zero_that_is_not_proved_is_marked_and_bounded():
    result = solved(MODEL, *asked("E[exp(sin(X))] - E[2*X*exp(sin(X^2))]"))
    assert floats(result["values"]) == [0]
    assert result["values"][0]["estimated"]
    assert any("its size is under" in note for note in result["notes"])


def test_a_side_result_with_no_certain_digit_is_left_out_of_the_tables():
    result = lmscli('ls --x "1000000 2000000 3" --y "1 2 5" --fit "y = a + b*erfc(x)"')
    assert result.status == 0
    assert "No residual" in result.text
