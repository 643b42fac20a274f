from fractions import Fraction

import pytest

from lmscli.algebra.scalar import conditions, scalar
from lmscli.errors import InputError
from tests.support import value_of


@pytest.mark.parametrize(
    ("term", "by_hand"),
    [
        ("(2n - 1)^3", lambda n, count: (2 * n - 1) ** 3),
        ("(2/3)^(2n - 1) + n", lambda n, count: Fraction(2, 3) ** (2 * n - 1) + n),
        ("(-1)^n", lambda n, count: (-1) ** n),
        ("cos(2*pi*n/N + 1)^2", lambda n, count: Fraction(1, 2)),
    ],
)
def test_closed_sums_equal_their_terms_added_up(term, by_hand):
    closed = value_of(f"sum({term}, n, 1, N)")
    assert "sum" not in closed.text()
    for count in (3, 4, 7):
        value = closed.substituted({"N": scalar(count)})
        assert Fraction(value.text()) == sum(by_hand(n, count) for n in range(1, count + 1))


def test_a_geometric_sum_states_its_condition():
    value_of("sum(r^n, n, 0, N - 1)")
    assert "r - 1 != 0" in conditions()


@pytest.mark.parametrize(
    ("left", "right", "are_equal"),
    [
        ("sum((X[n] - m)^2, n, 1, N)", "sum(X[k]^2, k, 1, N) - 2m*sum(X[1..N]) + N*m^2", True),
        ("sum(n*X[n], n, 0, N)", "sum((i + 1)*X[i + 1], i, 0, N - 1)", True),
        ("sum(X[n], n, 1, N)", "sum(X[n], n, 0, N - 1)", False),
        ("sum(X[n]^2, n, 1, 10000)", "sum(X[n], n, 1, 10000)^2", False),
        ("sum(X[n], n, 1, 10000)", "sum(X[n], n, 1, 9999)", False),
        ("sum(X[n], n, 1, 2)", "X[1] + X[2]", True),
        ("prod(a*exp(-a*X[n]), n, 1, N)", "a^N*exp(-a*sum(X[1..N]))", True),
        ("max(1 - 2X[1..N])", "1 - 2*min(X[1..N])", True),
    ],
)
def test_sums_are_compared_by_value(left, right, are_equal):
    assert value_of(left).equals(value_of(right)) == are_equal


def test_a_long_sum_of_numbers_has_a_value():
    assert float(value_of("sum(1/n^2, n, 1, 5000)")) == pytest.approx(sum(1 / n**2 for n in range(1, 5001)), rel=1e-13)


@pytest.mark.parametrize("text", ["sum(n, n, 1, 5/2)", "sum(n, n, 5, 1)", "sum(x)"])
def test_a_sum_with_no_clear_range_is_refused(text):
    with pytest.raises(InputError):
        value_of(text)
