import cmath

import pytest
import sympy

from lmscli.algebra.realness import is_real
from lmscli.algebra.scalar import conditions, scalar
from lmscli.algebra.symbolic import function, symbol
from tests.support import floats, solved, value_of

A = symbol("a")


@pytest.mark.parametrize(
    ("expr", "wanted"),
    [
        (sympy.sqrt(1 - sympy.sqrt(2)), False),
        (sympy.asin(2), False),
        (sympy.log(1 - sympy.pi), False),
        (sympy.Integer(-8) ** sympy.Rational(1, 3), False),
        (sympy.acos(1 + sympy.Rational(1, 10**1000)), False),
        (sympy.sqrt(-1 - A**2), False),
        (sympy.exp(sympy.I) + sympy.exp(-sympy.I), True),
        (sympy.asin(2) + sympy.acos(2), True),
        (sympy.sqrt(1 + A**2), True),
        (sympy.asin(sympy.sin(A)), True),
        (sympy.sqrt(A), None),
        (sympy.acosh(A), None),
    ],
)
def test_realness_goes_by_the_value(expr, wanted):
    assert is_real(expr) is wanted


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("sqrt(1 - sqrt(2))", cmath.sqrt(1 - 2**0.5)),
        ("sqrt(i + sqrt(1 - pi))", cmath.sqrt(1j + cmath.sqrt(1 - cmath.pi))),
        ("sqrt(exp(i) + exp(-i) - 3)", cmath.sqrt(2 * cmath.cos(1).real - 3)),
        ("asinh(2i)", cmath.asinh(2j)),
        ("atan(2i)", cmath.atan(2j)),
    ],
)
def test_a_complex_entry_is_conjugated(text, value):
    result = solved(f"ls --A '1; {text}' --b '1 0'")
    assert floats(result["rss"]) == pytest.approx(abs(value) ** 2 / (1 + abs(value) ** 2))


def test_a_substitution_can_make_a_value_complex():
    value = scalar(sympy.asin(A)).substituted({"a": scalar(2)})
    assert float(value.squared_size()) == pytest.approx(abs(cmath.asin(2)) ** 2)


@pytest.mark.parametrize(
    ("text", "needed"),
    [("sqrt(a)", ["a >= 0"]), ("asin(a)", ["a <= 1", "a >= -1"]), ("acosh(a)", ["a >= 1"]), ("a^b", ["a >= 0"])],
)
def test_a_function_of_a_symbol_states_where_it_is_real(text, needed):
    value_of(text)
    assert conditions() == needed


def test_a_power_of_a_negative_number_is_real_only_for_integers(scope):
    assert not value_of("(-2)^b").is_real()
    scope.assumptions = scope.assumptions.with_integers(["n"])
    assert value_of("(-2)^n").is_real()


def test_a_nested_mod_keeps_its_value_when_it_is_rebuilt():
    mod = function("mod")
    for expr in (mod(2 * mod(sympy.floor(A), 3), 5), mod(2 * mod(A, 3), 5).subs(A, sympy.floor(A))):
        assert [expr.subs(A, n) for n in range(-4, 5)] == [2 * (n % 3) % 5 for n in range(-4, 5)]
