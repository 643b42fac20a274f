"""The conditions on symbols, less those that follow from the others."""

import random
import re
from fractions import Fraction

import pytest
import sympy

from lmscli.algebra.consequences import implied_signs
from lmscli.algebra.scalar import NONNEGATIVE, NONZERO, POSITIVE, conditions
from lmscli.algebra.scope import Scope, assumed
from tests.support import value_of

SIGNS = {">": POSITIVE, ">=": NONNEGATIVE, "!=": NONZERO}


def assume(facts):
    for fact in re.split("(?<= 0), ", facts):
        text, relation, _ = fact.rsplit(" ", 2)
        assert value_of(text).assume(SIGNS[relation])


@pytest.mark.parametrize(
    ("facts", "kept"),
    [
        ("a + 1 != 0, a - 1 != 0, 1 - a^2 >= 0", ["1 - a^2 > 0"]),
        ("a + 1 != 0, 1 - a^2 >= 0", ["a + 1 != 0", "1 - a^2 >= 0"]),
        ("a + s + 1 != 0, s > 0, 1 - a^2 >= 0", ["s > 0", "1 - a^2 >= 0"]),
        ("a + s + 1 != 0, s >= 0, 1 - a^2 >= 0", ["s >= 0", "1 - a^2 >= 0", "a + s + 1 != 0"]),
        ("a + 2 != 0, a^2 - 1 > 0", ["a + 2 != 0", "(a - 1)*(a + 1) > 0"]),
        ("q > 0, r > 0, a^2*r + q + sqrt(a^4*r^2 + q) != 0", ["q > 0", "r > 0"]),
        ("1 - cos(w)^2 >= 0, 1 + cos(w) != 0", ["cos(w) + 1 != 0"]),
        ("max(1 + a, 1 - a) != 0, 1 - a^2 > 0", ["1 - a^2 > 0"]),
    ],
)
def test_only_a_condition_that_follows_is_left_out(facts, kept):
    with Scope().entered():
        assume(facts)
        assert conditions() == kept


@pytest.mark.parametrize("fact", ["1 - a^2 > 0", "1 - a^2 >= 0", "a*(2 - a)*(a + 1) >= 0", "a*(1 - 2*a) >= 0"])
def test_no_sign_that_occurs_is_ruled_out(fact):
    draw, (left, relation, _) = random.Random(1), fact.rsplit(" ", 2)
    with Scope().entered():
        assume(fact)
        limit = value_of(left).expr()
        (a,) = limit.free_symbols
        points = [
            Fraction(half, 2)
            for half in range(-6, 7)
            if sympy.sign(limit.subs(a, Fraction(half, 2))) in SIGNS[relation]
        ]
        for _ in range(12):
            expr = sympy.expand((a - draw.randint(-2, 2)) * draw.choice([1, a, a + 1]) + draw.choice([0, abs(a), 1]))
            assert {sympy.sign(expr.subs(a, point)) for point in points} <= implied_signs(expr, assumed())
