"""Sums that are rounded through floats hold the true ones, and cost no digit and no exact answer."""

import random
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, ctx, fmpq

from lmscli.algebra.ball_arrays import BallArray
from lmscli.inputs.tables import Weight
from lmscli.inputs.tables.sums import streaming
from lmscli.inputs.tables.sums.limbs import Fixed
from lmscli.inputs.tables.sums.rounding import as_balls, as_rounded, gram_of
from lmscli.syntax.tree import Name
from tests.inputs.tables.test_streaming import terms_of
from tests.support import solved


@pytest.fixture
def passes(monkeypatch):
    """The precision of each pass that sums a table."""
    found, original = [], streaming.stream_sums
    monkeypatch.setattr(streaming, "stream_sums", lambda *given: found.append(ctx.prec) or original(*given))
    return found


@pytest.mark.parametrize("bits", [5, 42, 53, 84, 130, 400])
@pytest.mark.parametrize("is_relative", [False, True])
def test_a_column_survives_the_way_through_floats(bits, is_relative):
    generator = random.Random(bits)
    numerators = [generator.randint(-(2**k), 2**k) for k in generator.choices(range(bits), k=50)]
    numerators += [0, -1, -(2**bits), 2**bits - 1]
    values, radius = as_rounded(as_balls(Fixed.of_integers(numerators, 10**7)), is_relative)
    assert radius < arb(2) ** (bits - 100) / 10**7
    with ctx.workprec(2000):
        for own, true in zip(values.integers(), numerators, strict=True):
            assert abs(arb(fmpq(own, values.denominator) - fmpq(true, 10**7))) <= radius


def test_a_gram_matrix_of_balls_holds_the_exact_one():
    x = BallArray.of_floats(np.arange(1.0, 3001))
    gram = gram_of([1 / x, x, BallArray.of(fmpq(1, 3))], 3000)
    with ctx.workprec(300):
        assert gram[0, 1].contains(3000) and gram[0, 2].contains(fmpq.harmonic(3000) / 3)
    assert gram[0, 0].rel_accuracy_bits() > 90
    assert gram_of([1 / (x - 7)], 3000) is None


def test_rows_that_floats_cannot_do_are_still_summed(table_of, as_large):
    rows = [(k % 97 * (k % 5 > 0), 1 + k * (k % 50 > 0) * 37 % 1009) for k in range(1, 900)]
    text = "x,s\n" + "".join(f"{x},{(s - 1) / 1000}\n" for x, s in rows)
    terms = terms_of("sqrt(x); x^1.5; sin(10^(x/7)); exp(-x^2); erf(x); min(sin(x), 0.2)")
    with ctx.workprec(400):
        table = table_of(text)
        sigmas = table.matrix([Name("s")]).entries()
        noisy = [row for row, sigma in enumerate(sigmas) if sigma != 0]
        values = table.matrix(terms).take(noisy)
        truth = values.T @ values.rows_scaled([sigmas[row] ** -2 for row in noisy])
    as_large(1_000_000)
    sums = table_of(text).sums(terms, Weight(Name("s"), "sigma"))
    assert (sums.observations, sums.noise_free.height) == (len(noisy), len(rows) - len(noisy))
    for ball, true in zip(sums.gram.data.entries(), truth.data.entries(), strict=True):
        assert ball.contains(true) and ball.rad() < 1e-12 * (1 + abs(true))


def test_few_weights_with_long_fractions_stay_exact(table_of, as_large):
    generator = random.Random(1)
    rows = [(generator.randint(-(10**9), 10**9), max(generator.randint(-300, 300), 1)) for _ in range(6000)]
    as_large(1_000_000)
    table = table_of("x,s\n" + "".join(f"{x},{s / 100}\n" for x, s in rows))
    gram = table.sums(terms_of("1; x"), Weight(Name("s"), "sigma")).gram
    assert Fraction(gram[0, 1].text()) == sum(Fraction(10_000 * x, s * s) for x, s in rows)


@pytest.mark.parametrize(("span", "floats_serve"), [(10, True), (0.001, False)])
def test_an_ill_conditioned_fit_is_summed_again_and_has_every_digit(tmp_path, as_large, passes, span, floats_serve):
    generator = random.Random(2)
    draws = ((1 + span * generator.random(), generator.gauss(0, 1), generator.uniform(1, 2)) for _ in range(800))
    cells = [[f"{value:.9f}" for value in row] for row in draws]
    (path := tmp_path / "d.csv").write_text("x,y,s\n" + "".join(",".join(row) + "\n" for row in cells))
    as_large(1_000_000)
    found = solved('wls --sigma s --fit "y = a + b*sin(x) + c*log(x) + d/x"', path)["solution"]
    with mpmath.workdps(80):
        numbers = [list(map(mpmath.mpf, row)) for row in cells]
        rows = [[each / s for each in (1, mpmath.sin(x), mpmath.log(x), 1 / x, y)] for x, y, s in numbers]
        columns = list(zip(*rows, strict=True))
        gram = mpmath.matrix([[mpmath.fdot(left, right) for right in columns] for left in columns])
        truth = [Decimal(mpmath.nstr(each, 17)) for each in mpmath.lu_solve(gram[:4, :4], gram[:4, 4])]
    assert [each["value"] for each in found] == truth
    assert (max(passes) == 128) == floats_serve


def test_pieces_of_polynomials_are_summed_exactly_in_bulk(table_of, as_large, monkeypatch):
    generator = random.Random(3)
    draws = ((generator.randint(-40, 40) / 4, generator.randint(-(2**45), 2**45)) for _ in range(200))
    text = "x,z\n-2097152,0\n" + "".join(f"{x},{z}\n" for x, z in draws)
    terms = terms_of("max(x - 1/3, 0)^3; min(x, z, 2); abs(x*z); -x; if(x < 0, 1, 1 <= x < 3 or z > 0, x, 7/2); z")
    values = table_of(text).matrix(terms)
    as_large(1_000_000)
    monkeypatch.delattr("lmscli.inputs.tables.sums.terms.distinct_values")
    assert table_of(text).sums(terms).gram.equals(values.T @ values)
