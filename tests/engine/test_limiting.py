"""--limit, against limits that are known from calculus."""

import pytest

from tests.support import exact, floats, lmscli, refused, solved, value_of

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
        ("max(a, N)/N + min(a, N)", "N=inf", "a + 1"),
        ("(N - a)^N/N^N", "N=inf", "exp(-a)"),
        ("sum(n*cos(w*n)^2, n, 0, N - 1)/N^2", "N=inf", "1/4"),
        ("log(i*a*N/(N + 1)) - log(-i*a)", "N=inf --assume 'a > 0'", "i*pi"),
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
        ("exp(-a*N)", "N=inf", "sign of a"),
        ("floor(a - 1/N)", "N=inf", "one of its jumps"),
        ("mod(a - 1/N, 2)", "N=inf", "one of its jumps"),
        ("atan(a*N)", "N=inf", "sign of a"),
        ("1/(N*sin(N))", "N=inf", "could not be found"),
        ("N*(sum(1/(n + 1)^2, n, 0, N - 1) - pi^2/6)", "N=inf", "could not be found"),
        ("log(N)/sum(1/(n + 1), n, 0, N - 1)", "N=inf", "could not be found"),
    ],
)
def test_a_limit_that_is_not_established_is_no_answer(formula, limit, reason):
    assert reason in refused(of_formula(formula, limit), "--get", "solution", status=3)


@pytest.mark.parametrize(
    ("formula", "limit", "condition"),
    [
        ("(a*N + 1)/(a*N + 2)", "N=inf", "a != 0"),
        ("1/(1 + a^2*exp(N))", "N=inf", "a != 0"),
        ("(a + sqrt(t))/(a + 2*sqrt(t))", "t=0", "a != 0"),
        ("a^(1/N)", "N=inf", "a > 0"),
        ("exp(-a^2*N)", "N=inf", "a != 0"),
        ("exp(-a*N)", "N=inf --assume 'a >= 0'", "a > 0"),
        ("log(1 + a*N)/log(N)", "N=inf --assume 'a >= 0'", "a > 0"),
    ],
)
def test_a_leading_coefficient_must_not_vanish(formula, limit, condition):
    assert condition in solved(of_formula(formula, limit))["conditions"]


def test_no_condition_is_added_where_the_limit_holds_anyway():
    assert solved(of_formula("exp(-N^2)*(1 + exp(a*N))", "N=inf --assume 'a >= 0'"))["conditions"] == ["a >= 0"]


def test_a_cell_without_a_limit_is_empty():
    track = 'kalman --F "1 1; 0 1" --H "1 0" --Q 0 --R 1 --prior-cov p --y "1 3 4" --limit p=inf --format csv --exact'
    first, *_, last = lmscli(track).out.splitlines()[1:]
    assert "" in first.split(",") and "25/6,3/2" in last  # the line through the three points


def test_one_query_without_a_limit_leaves_the_others_theirs():
    result = solved('expect --model "X ~ Exponential(rate=r)" --of "P(X < 1)" --of "E[X]" --limit r=0')
    assert exact(result["values"]) == ["0", None]


@pytest.mark.slow
def test_the_wiener_filter_without_noise_inverts_the_channel():
    result = solved('wiener --channel "1 0.5" --noise-var v --iir noncausal --limit v=0')
    assert value_of(result["transfer"]["exact"]).equals(value_of("1/(1 + 0.5/z)"))


def test_a_count_of_successes_that_is_held_fixed_gets_a_caution():
    result = solved('linear-lms --model "T ~ Uniform(0, 1); X ~ Binomial(n, T)" --estimate T --from X --limit n=inf')
    assert any(note.startswith("Caution: The limit is at a fixed X") for note in result["notes"])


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
