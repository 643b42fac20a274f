import decimal
import random
from decimal import Decimal

import mpmath
import pytest
from flint import arb, fmpq

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.scalar import scalar
from lmscli.algebra.scope import Scope, settle
from lmscli.errors import NoAnswer
from tests.support import value_of


def test_rationals_round_as_the_decimal_module_does():
    generator = random.Random(1)
    for _ in range(2000):
        top = generator.choice([-1, 1]) * generator.randrange(1, 10 ** generator.randrange(1, 30))
        bottom = generator.choice([generator.randrange(1, 10**12), 2 ** generator.randrange(9), 10**25])
        digits = generator.randrange(1, 25)
        wanted = decimal.Context(digits, decimal.ROUND_HALF_UP).divide(top, bottom)
        assert Decimal(decimal_text(scalar(fmpq(top, bottom)), digits)) == wanted


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("1/2", "0.5"),
        ("1000", "1000"),
        ("1234567", "1.23457e+6"),
        ("999999.5", "1e+6"),
        ("1/30000", "0.0000333333"),
        ("1e-7", "1e-7"),
        ("1/3 - 2i", "0.333333-2i"),
        ("exp(-1000)", "5.07596e-435"),
        ("sqrt(10^60 + 1) - 10^30", "5e-31"),
        ("sin(1)^2 + cos(1)^2 - 1", "0"),
    ],
)
def test_forms(text, shown):
    assert decimal_text(value_of(text), 6) == shown


def test_three_hundred_digits_agree_with_mpmath():
    with mpmath.workdps(330):
        wanted = mpmath.nstr(mpmath.sin(1) / mpmath.log(2) + mpmath.sqrt(6) * mpmath.pi, 300)
    assert decimal_text(value_of("sin(1)/log(2) + sqrt(6)*pi"), 300) == wanted


def test_a_ball_gives_only_the_digits_that_it_holds(scope):
    assert decimal_text(scalar(arb("3.14159 +/- 2e-4")), 10) == "3.14"
    assert scope.missing_digits == 7


def test_a_ball_with_no_certain_digit_is_not_printed():
    with pytest.raises(NoAnswer):
        decimal_text(scalar(arb("0.95 +/- 0.02")), 6)


def test_cancellation_raises_the_precision():
    def attempt():
        tiny = scalar(fmpq(1, 10**70)).numeric()
        return decimal_text((1 + tiny / 3) - 1, 17)

    assert settle(Scope, attempt)[0] == "3.3333333333333333e-71"


def test_a_ball_with_a_vanishing_radius():
    assert decimal_text(scalar(arb(3, arb(2) ** -(10**30))), 17) == "3"
