"""Reading --sigma-x, --sigma and --correlation, the known errors of each point."""

from typing import TYPE_CHECKING

from lmscli.algebra.evaluate import evaluate, is_known
from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.fits.weights import RowWeights
from lmscli.commands.tls.options import Tls
from lmscli.errors import InputError, counted
from lmscli.inputs.designs import ColumnDesign, Design
from lmscli.inputs.given import Given
from lmscli.inputs.terms import Points, column_terms, with_references
from lmscli.inputs.values import read_matrix, read_terms, shape_text
from lmscli.syntax.tree import Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table


class KnownErrors:
    """The options that give a column of errors for each x, one for y, and perhaps one of correlations.

    Each is typed values or terms in the columns of the data. Raises InputError unless x and y both have errors given.
    """

    def __init__(self, options: Tls) -> None:
        if not options.sigma_x:
            raise InputError("--sigma-x is missing.", "If the x's are exact, use lmscli wls.")
        if not options.sigma:
            raise InputError("--sigma is missing.", "It is the error of y. If y is exact, write --sigma 0.")
        self.givens = [options.sigma_x, options.sigma, *([options.correlation] if options.correlation else [])]
        self._terms: list[list[Node]] = [[] for _ in self.givens]
        self._columns: list[str] = []

    def terms_in(self, columns: "Points | Table") -> list[Node]:
        """Read the options that are terms in these columns, and return all those terms."""
        self._columns = columns.names
        self._terms = [_terms_of(given, columns) for given in self.givens]
        return [term for terms in self._terms for term in terms]

    def terms(self, count: int) -> list[Node] | None:
        """Return the term for each column of errors of a fit to `count` x's, or None if some values are typed."""
        self._check(count)
        if not all(self._terms):
            return None
        across, *others = self._terms
        return [*(across * (count // len(across))), *(terms[0] for terms in others)]

    def values(self, design: Design, count: int) -> list[list[Scalar]]:
        """Return each column of errors, with a value for each row. Raises InputError for a wrong shape."""
        self._check(count)
        found = []
        for given, terms, width in zip(self.givens, self._terms, (count, 1, 1), strict=False):
            if terms and isinstance(design, ColumnDesign):
                own = [design.column(term) for term in terms]
            else:
                own = _typed(given, design.matrix.height, width)
            found += own * (width // len(own))
        return found

    def common_weight(self) -> Scalar | None:
        """Return 1/σ² if the error of y was given as one number other than zero, and otherwise None."""
        given, terms = self.givens[1], self._terms[1]
        if any(not is_known(name) or name in self._columns for term in terms for name in names_in(term)):
            return None
        sigma, *others = [evaluate(terms[0])] if terms else read_matrix(given, is_vector=True).entries()
        return None if others or sigma.is_zero() else 1 / (sigma * sigma)

    def _check(self, count: int) -> None:
        for given, terms, width in zip(self.givens, self._terms, (count, 1, 1), strict=False):
            if len(terms) not in (0, 1, width):
                raise given.error(f"{given.origin} names {len(terms)} columns, but takes {width}.")
        if len(self.givens) > 2 and count > 1:
            raise self.givens[2].error(f"{self.givens[2].origin} is for a fit with one x.")


def _terms_of(given: Given, columns: "Points | Table") -> list[Node]:
    if not given.reference and not columns.find(given.text):
        terms = read_terms(with_references(given, columns))
        if len(terms) > 1 and any(columns.find(x) for term in terms for x in names_in(term) if not is_known(x)):
            return column_terms(given, columns, may_be_constant=True)
    return RowWeights(given, "sigma", True).terms_in(columns)


def _typed(given: Given, rows: int, width: int) -> list[list[Scalar]]:
    """Return one column, or `width` of them, from one value, one for each row, one for each x, or a matrix."""
    matrix = read_matrix(given, is_vector=True)
    values, is_vector = matrix.entries(), 1 in matrix.shape
    if matrix.shape == (rows, width):
        return matrix.T.rows()
    if is_vector and len(values) in (1, width) and (len(values) == 1 or rows != width):
        return [[value] * rows for value in values]
    if is_vector and len(values) == rows != width:
        return [values]
    found = f"has {counted(len(values), 'value')}" if is_vector else f"is {shape_text(matrix)}"
    each = f", or a matrix with {counted(width, 'column')}, one for each x" if width > 1 else ""
    raise given.error(f"{given.origin} {found}, for {counted(rows, 'point')}.", f"Give one value, one for each{each}.")
