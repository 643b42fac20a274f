"""--limit, against limits that are known from calculus."""

import pytest

from tests.support import exact, floats, refused, solved, value_of

NOISY = 'linear-lms --model "T ~ Normal(mu, var=s); W ~ Normal(0, var=v); X = T + W" --estimate T --from X'


def of_formula(formula, limit):
    return f'ls --A 1 --b "{formula}" --limit {limit}'


@pytest.mark.parametrize(
    ("formula", "limit", "expected"),
    [
        ("(1 + a/N)^N", "N=inf", "exp(a)"),
        ("sqrt(N^2 + a*N) - N", "N=inf", "a/2"),
        ("sin(a)/a", "a=0", "1"),
        ("(a^2 - b^2)/(a - b)", "a=b", "2*b"),
        ("atan(a)", "a=-inf", "-pi/2"),
        ("2 + sin(w*N)/N", "N=inf", "2"),
        ("(1 - r^(2*N))/(1 - r^2)", "N=inf --assume '0 < r < 1'", "1/(1 - r^2)"),
        ("(r^N + N)/(2*r^N + 1)", "N=inf --assume 'r > 1'", "1/2"),
        ("abs(a)/a", "a=0 --assume 'a < 0'", "-1"),
        ("if(N < 5, N, 3 + 1/N)", "N=inf", "3"),
        ("1/sum(1/(n + 1)^2, n, 0, N - 1)", "N=inf", "6/pi^2"),
        ("1/sum(1/(n + 1), n, 0, N - 1)", "N=inf", "0"),
    ],
)
def test_known_limits(formula, limit, expected):
    (found,) = exact(solved(of_formula(formula, limit))["solution"])
    assert value_of(found).equals(value_of(expected))


def test_a_series_with_no_closed_form_is_summed_numerically():
    (found,) = floats(solved(of_formula("sum(1/(n^2 + 1), n, 0, N)", "N=inf"))["solution"])
    assert found == pytest.approx(2.0766740474685811, rel=1e-15)  # (1 + π coth π)/2


@pytest.mark.parametrize(
    ("formula", "limit", "reason"),
    [
        ("1/a", "a=0", "without bound"),
        ("abs(a)/a", "a=0", "two sides differ"),
        ("sin(N)", "N=inf", "oscillates"),
        ("r^N", "N=inf", "size of r"),
        ("exp(-a*N)", "N=inf", "could not be found"),
        ("1/(N*sin(N))", "N=inf", "could not be found"),
        ("N*(sum(1/(n + 1)^2, n, 0, N - 1) - pi^2/6)", "N=inf", "could not be found"),
        ("log(N)/sum(1/(n + 1), n, 0, N - 1)", "N=inf", "could not be found"),
    ],
)
def test_a_limit_that_is_not_established_is_no_answer(formula, limit, reason):
    assert reason in refused(of_formula(formula, limit), "--get", "solution", status=3)


def test_a_leading_coefficient_must_not_vanish():
    assert "a != 0" in solved(of_formula("(a*N + 1)/(a*N + 2)", "N=inf"))["conditions"]


def test_a_flat_prior_leaves_the_observation_and_a_result_without_a_limit_is_null():
    result = solved(f"{NOISY} --limit s=inf")
    assert (exact(result["estimator"]), exact(result["mse"]), result["var_x"]) == (["X"], "v", None)


def test_answers_are_judged_against_the_limit():
    right, wrong = solved(f"{NOISY} --limit s=inf --check mse=v --check 'coefficients=s/(s + v)'", status=1)["checks"]
    assert (right["verdict"], wrong["verdict"]) == ("correct", "wrong")
    assert "before the limit" in wrong["hint"]


@pytest.mark.parametrize(
    ("limit", "message"),
    [("N=inf", "no symbol N"), ("s", "one symbol and a real value"), ("s=i", "real value"), ("s=-1", "rule that out")],
)
def test_bad_limits(limit, message):
    assert message in refused(f"{NOISY} --limit {limit}")
