"""The numbers, vectors and matrices of a result, used as Python's and NumPy's own are."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
import sympy

import lmscli


@pytest.fixture(scope="module")
def line():
    return lmscli.ls(x=[0, 1, 2, 3], y=[1, 3, 2, 6], projectors=True)


def test_arithmetic_among_rationals_is_exact(line):
    intercept, slope = line.solution
    assert [intercept + 4 * slope, 1 - slope, slope**2, -intercept / slope, sum(line.residual)] == [
        Fraction(13, 2), Fraction(-2, 5), Fraction(49, 25), Fraction(-9, 14), 0,
    ]  # fmt: skip
    assert int(line.rss) == 4


def test_other_numbers_are_floats(line):
    assert line.residual_sd**2 == pytest.approx(2.1)
    assert np.sqrt(line.rss) == math.sqrt(4.2)
    for product in (line.solution[1] * np.arange(3), np.arange(3) * line.solution[1]):
        assert product.dtype == float and product.tolist() == [0, 1.4, 2.8]


def test_a_vector_is_scaled_and_added_and_never_repeated_or_joined(line):
    vector = line.solution
    vector *= 2
    for doubled in (vector, 2 * line.solution, line.solution + line.solution, [0.9, 1.4] + line.solution):  # noqa: RUF005
        assert doubled.tolist() == [1.8, 2.8]
    assert len(line.solution) == 2
    assert np.allclose(line.P @ [1, 3, 2, 6], line.fitted)


def test_slices_stay_vectors(line):
    assert np.asarray(line.solution[1:]).dtype == float
    assert line.P[0, 1] == Fraction(2, 5) and line.P[:, 0] == line.P[0]
    assert pickle.loads(pickle.dumps(line.P[1:, :2])) == line.P[1:, :2]


def test_a_value_too_small_for_a_float_is_not_zero():
    (tiny,) = lmscli.ls(A=1, b="sqrt(2)*1e-400").solution
    assert tiny != 0 and 0 < tiny < 1e-300


def test_a_sparse_matrix_is_its_entries():
    assert lmscli.ls(A=scipy.sparse.csr_matrix([[2, 0], [0, 4]]), b=[2, 2]).solution == [1, 0.5]


@pytest.mark.parametrize("value", [sympy.Symbol("i"), sympy.Symbol("e"), sympy.Function("f")(sympy.Symbol("s") + 1)])
def test_a_formula_that_would_change_its_meaning_is_refused(value):
    with pytest.raises(lmscli.InputError, match=r"constant|undefined function"):
        lmscli.ls(A=1, b=[value])
