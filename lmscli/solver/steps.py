"""The working, as solvers record it. Every output format is drawn from these."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.syntax.tree import Node


class Limits(NamedTuple):
    """An integral or summation sign. The limits are notation: `0`, `X - 1`, `∞`, `k = 0`."""

    sign: str
    low: str
    high: str


class Factor(NamedTuple):
    """A value set among others, so that it takes brackets unless it is a plain number or name."""

    value: Scalar


class Written(Protocol):
    """A formula that writes itself, given the way to write each of its numbers, as a transfer function does."""

    def written(self, write: Callable[[Scalar], str]) -> str: ...


# A string is mathematical notation in Unicode, such as "AᵀA θ̂ = " or "E[X^2] = ".
Part = str | Scalar | Factor | Matrix | Node | Limits | Written
Line = tuple[Part, ...]


class Step(NamedTuple):
    """A sentence, and the lines of mathematics under it."""

    text: str
    lines: tuple[Line, ...]


def step(text: str, *lines: Line) -> Step:
    """Return the step with this sentence and these lines."""
    return Step(text, lines)


def adjoint_mark(*matrices: Matrix) -> str:
    """Return the superscript of a transpose: ᴴ if any of the matrices is complex, and otherwise ᵀ."""
    return "ᴴ" if any(matrix.is_complex for matrix in matrices) else "ᵀ"


def bare(matrix: Matrix) -> Matrix | Scalar:
    """Return the entry of a 1×1 matrix, so that it is written with no brackets, and any other matrix as it is."""
    return matrix[0, 0] if matrix.shape == (1, 1) else matrix
