"""Fits of a high degree, whose Gram matrix is summed and inverted as a Hankel matrix."""

import random
from decimal import Context

import pytest
from flint import fmpq, fmpq_mat

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import IMAGINARY, scalar
from lmscli.errors import Source
from lmscli.solver.gram import gram_matrix, successive_powers
from lmscli.solver.hankel import hankel_inverse, is_hankel
from lmscli.syntax.parser import parse_formula
from tests.support import exact, solved


def test_the_longest_run_of_powers_is_found():
    def run(*texts):
        return successive_powers([parse_formula(Source(text)) for text in texts])

    assert run("1", "z", "z^2", "x", *(f"x^{k}" for k in range(2, 12)), "x^13") == range(3, 14)
    assert not run(*(f"x^{2 * k}" for k in range(20)))


@pytest.mark.parametrize("unit", [1, IMAGINARY + 1])
def test_the_gram_matrix_is_the_full_product(unit):
    table = Matrix.of([[x % 3, *((scalar(x) * unit) ** k for k in range(2, 12)), 1 - x] for x in range(-2, 5)])
    weighted = table.rows_scaled(list(map(scalar, range(1, 8))))
    assert gram_matrix(table, weighted, range(1, 11)).equals(table.H @ weighted)


def test_the_inverse_of_a_hilbert_matrix_holds_the_exact_one():
    hilbert = fmpq_mat.hilbert(45, 45)
    assert is_hankel(Matrix(hilbert)) and not is_hankel(Matrix(hilbert * hilbert))
    for ball, true in zip(hankel_inverse(Matrix(hilbert)).data.entries(), hilbert.inv().entries(), strict=True):
        assert ball.contains(true) and ball.rel_accuracy_bits() > 100


def test_a_fit_of_high_degree_has_the_digits_of_the_exact_one(tmp_path):
    generator, degree = random.Random(1), 34
    points = [(generator.randint(1900, 2020), generator.randint(-999, 999), 1 + k % 3) for k in range(1200)]
    (path := tmp_path / "d.csv").write_text("x,y,w\n" + "".join(f"{x},{y},{w}\n" for x, y, w in points))
    moments = [sum(w * x**k for x, _, w in points) for k in range(2 * degree + 1)]
    gram = fmpq_mat([moments[k : k + degree + 1] for k in range(degree + 1)])
    right = fmpq_mat([[sum(w * y * x**k for x, y, w in points)] for k in range(degree + 1)])
    rss = sum(w * y * y for _, y, w in points) - (right.transpose() * gram.solve(right))[0, 0]
    variance = rss / (len(points) - degree - 1) * gram.solve(fmpq_mat([[1], *[[0]] * degree]))[0, 0]
    found = solved(f"wls --weights w --degree {degree} --get covariance.1.1", path)
    assert (exact(found), found["value"]) == (None, Context(17).divide(int(variance.p), int(variance.q)))


def test_exact_polynomial_data_give_exact_zeros_at_a_high_degree(tmp_path):
    xs = [fmpq(k * 7919, 10**7) for k in range(1, 140)]
    (path := tmp_path / "d.csv").write_text("x,y\n" + "".join(f"{x},{1 + 3 * x}\n" for x in xs))
    assert [each["value"] for each in solved("ls --degree 70 --get solution", path)] == [1, 3, *[0] * 69]
