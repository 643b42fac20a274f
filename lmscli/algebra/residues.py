"""Rationals modulo a prime, which tell whether a ball that was computed from rationals alone is zero.

Sums, products and linear solves commute with reduction, and residues do not grow. A nonzero residue proves a nonzero
value. None stands for a residue that is not known, as when the prime divides a denominator.
"""

from collections.abc import Callable
from typing import Any

from flint import fmpq, fmpq_mat, nmod, nmod_mat

PRIME = 3_141_592_653_589_793_239  # of no special form, so that no likely input is a multiple of it


def reduced(value: fmpq) -> nmod | None:
    """Return a rational modulo the prime, or None if the prime divides its denominator."""
    return combined(nmod, value, PRIME)


def reduced_matrix(matrix: fmpq_mat) -> nmod_mat | None:
    """Return a rational matrix modulo the prime, or None if the prime divides a denominator."""
    return combined(nmod_mat, matrix.nrows(), matrix.ncols(), matrix.entries(), PRIME)


def combined(operation: Callable[..., Any], *operands: object) -> Any:
    """Return the operation's result, or None if an operand is None or it divides by zero."""
    for operand in operands:
        if operand is None:
            return None
    try:
        return operation(*operands)
    except ZeroDivisionError:
        return None
