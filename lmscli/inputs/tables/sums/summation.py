"""The running sums of products of a table's terms: exact while that stays small, and balls after."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from flint import ctx, fmpz

from lmscli import limits
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.errors import InputError, LimitError
from lmscli.inputs.tables.cells.rows import RowReader, Values
from lmscli.solver.gram import gram_matrix, successive_powers
from lmscli.syntax.tree import Node

# Each new σ or 1/x lengthens the common denominator. This allows all the σ's from 0.01 to 3.00.
DENOMINATOR_BITS = 1000


class Weight(NamedTuple):
    """A term that weights the rows: by w, by 1/v for a variance v, or by 1/s² for a standard deviation s."""

    node: Node
    kind: Literal["weight", "variance", "sigma"]


class TermSums(NamedTuple):
    """The sums of a table: `rows` were read, `observations` of them are in `gram`, and `noise_free` has those of no
    variance.
    """

    gram: Matrix
    rows: int
    observations: int
    noise_free: Matrix


def common_denominator(values: Sequence[Scalar]) -> fmpz | None:
    """Return the least common denominator of some values.

    The result is None if they are not all rational, or if it is past the budget and far longer than any one value's.
    """
    if any(value.rational is None for value in values):
        return None
    denominators = {value.value.q for value in values}
    budget = DENOMINATOR_BITS + max((each.bit_length() for each in denominators), default=0)
    common = fmpz(1)
    for denominator in denominators:
        common = common.lcm(denominator)
        if common.bit_length() > budget:
            return None
    return common


class Summation:
    """The running sums Σ w·tᴴt of a reader's terms t. They are exact until their denominators grow too long."""

    def __init__(self, reader: RowReader, weight: Weight | None) -> None:
        self.reader, self.weight = reader, weight
        self.terms = reader.terms[:-1] if weight else reader.terms
        self.gram = Matrix.zeros(len(self.terms), len(self.terms))
        self.powers = successive_powers(self.terms)
        self.observations = 0
        self._noise_free: dict[int, list[Scalar]] = {}
        self._precision = ctx.prec
        self._longest_part = 0

    def is_current(self) -> bool:
        """Return whether reading the table again, at the present precision, would give nothing better."""
        rows_are_exact = all(value.is_exact for row in self._noise_free.values() for value in row)
        return (self.gram.is_exact and rows_are_exact) or ctx.prec <= self._precision

    def result(self) -> TermSums:
        """Return the sums so far, with the counts of their rows and the rows that are free of noise."""
        entries = [value for line in sorted(self._noise_free) for value in self._noise_free[line]]
        noise_free = Matrix.filled(len(self._noise_free), len(self.terms), entries)
        return TermSums(self.gram, self.reader.kept, self.observations, noise_free)

    def add(self, part: Matrix, observations: int) -> None:
        """Add the sums of some more observations, and round the total if its denominator has grown too long."""
        self.gram = self.gram + part if self.observations else part
        self.observations += observations
        if self.gram.is_rational and part.is_rational:
            self._longest_part = max(self._longest_part, _denominator_bits(part))
            if _denominator_bits(self.gram) > self._longest_part + 3 * DENOMINATOR_BITS:
                self.gram = self.gram.numeric()
        else:
            self.gram = exact_or_balls(self.gram)[0]

    def weight_from(self, value: Scalar, line: int) -> Scalar | None:
        """Return the weight of a row, or None if it is free of noise.

        Raises InputError if it is negative or not real.
        """
        assert self.weight
        if not value.is_real() or value.sign() not in (0, 1):
            what = {"sigma": "standard deviation"}.get(self.weight.kind, self.weight.kind)
            raise InputError(f"{self.reader.label}, line {line}: a {what} must be real and not negative.")
        if self.weight.kind == "weight":
            return ZERO if value.is_zero() else value
        if value.is_zero():
            return None
        return 1 / value if self.weight.kind == "variance" else 1 / (value * value)

    def add_rows(self, values: Values) -> None:
        """Add rows of any kind of number, one scalar at a time."""
        count = len(values.lines)
        if not count:
            return
        by_term = [self.reader.term_values(term, values) for term in self.terms]
        weights: list[Scalar | None] = [ONE] * count
        if self.weight:
            weights = list(map(self.weight_from, self.reader.term_values(self.weight.node, values), values.lines))
        for row in (row for row in range(count) if weights[row] is None):
            self._noise_free[values.lines[row]] = [column[row] for column in by_term]
        if len(self._noise_free) > limits.LISTED_ROWS:
            raise LimitError(f"{self.reader.label} has over {limits.LISTED_ROWS:,} rows of zero variance, the limit.")
        kept = {row: weight for row, weight in enumerate(weights) if weight is not None and weight != 0}
        if kept:
            by_term = [_affordable([column[row] for row in kept]) for column in by_term]
            matrix = exact_or_balls(Matrix.of(by_term).T)[0]
            weighted = matrix.rows_scaled(_affordable(list(kept.values()))) if self.weight else matrix
            self.add(gram_matrix(matrix, weighted, self.powers), len(kept))


def _affordable(values: list[Scalar]) -> list[Scalar]:
    is_rational = all(value.rational is not None for value in values)
    return [value.numeric() for value in values] if is_rational and common_denominator(values) is None else values


def _denominator_bits(gram: Matrix) -> int:
    return max(gram.data[index, index].q.bit_length() for index in range(gram.height))
