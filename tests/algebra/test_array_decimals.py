"""Whole arrays are written as single values are, and as Python's decimal module rounds them."""

import random
from decimal import ROUND_HALF_UP, Context, Decimal

import pytest
from flint import arb, fmpq

from lmscli.algebra.array_decimals import decimal_rows
from lmscli.algebra.ball_arrays import BallArray
from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.scalar import scalar


@pytest.mark.parametrize("digits", [1, 2, 6, 16, 17])
def test_each_certain_row_has_the_right_text(digits):
    generator = random.Random(digits)
    usual = [fmpq(generator.randint(-(10**9), 10**9), 7**9) * fmpq(10) ** generator.randint(-9, 20) for _ in range(200)]
    near = [1 + fmpq(step, 100) / 10 ** (digits - 1) for step in (-51, -50, -49, -6, -5, -4, 0, 4, 49, 50, 51)]
    edges = [
        x * fmpq(10) ** k for x in (*near, fmpq(-12), fmpq(105)) for k in (-250, -6, -5, -1, 0, 1, 15, 16, 17, 250)
    ]
    values = [*usual, *edges, fmpq(0)]
    texts, is_certain = decimal_rows([BallArray.of_each(values), -BallArray.of_each(values)], digits)
    assert is_certain[:200].all() and not is_certain[-1]
    context = Context(digits, ROUND_HALF_UP)
    for value, text in ((value, text) for value, text, sure in zip(values, texts, is_certain, strict=True) if sure):
        assert text.decode() == f"{decimal_text(scalar(value), digits)},{decimal_text(scalar(-value), digits)}"
        assert Decimal(text.decode().split(",")[0]) == context.divide(int(value.p), int(value.q))


def test_a_ball_across_a_rounding_boundary_is_not_certain():
    balls = BallArray.of_each([arb("1.2349", "0.0002"), arb("1.2347", "0.0002"), arb("1", "0.001"), arb.nan()])
    assert decimal_rows([balls], 3)[1].tolist() == [False, True, False, False]
