"""The options that weight the rows of a fit."""

from typing import TYPE_CHECKING, Literal

from lmscli.algebra.evaluate import is_known
from lmscli.algebra.scalar import NONNEGATIVE, Scalar
from lmscli.engine.options import Command
from lmscli.errors import InputError
from lmscli.inputs.designs import ColumnDesign, Design
from lmscli.inputs.given import Given
from lmscli.inputs.scales import take_as_deviations, take_as_variances, take_as_weights
from lmscli.inputs.terms import Points, column_terms, with_references
from lmscli.inputs.values import is_matrix, read_noise, read_terms
from lmscli.solver.gram import successive_powers
from lmscli.solver.least_squares import Sums
from lmscli.solver.noise import Weighting
from lmscli.syntax.tree import Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

Kind = Literal["weight", "variance", "sigma"]
_KINDS: dict[str, Kind] = {
    "weights": "weight",
    "W": "weight",
    "V": "variance",
    "noise_cov": "variance",
    "sigma": "sigma",
}
_POSITIVE_SCALES = {"weight": take_as_weights, "variance": take_as_variances, "sigma": take_as_deviations}


class RowWeights:
    """One weight option: typed values, or a term in the columns. With `is_known` it gives the noise's size too."""

    def __init__(self, given: Given, kind: Kind, is_known: bool) -> None:
        self.given, self.kind, self.is_known = given, kind, is_known
        self.term: Node | None = None
        self.is_constant = False  # a term that names no column

    @property
    def power(self) -> int:
        """The power of the option's value that is the weight."""
        return {"weight": 1, "variance": -1, "sigma": -2}[self.kind]

    @property
    def flag(self) -> str:
        """The option as it is typed, even if it came from a problem file."""
        return "--" + self.given.origin.rpartition(" ")[2].removeprefix("--").replace("_", "-")

    @staticmethod
    def of(options: Command) -> "RowWeights | None":
        """Return the weight option that was given, or None. Raises InputError if there are two."""
        key = options.one_of(*_KINDS)
        return RowWeights(options.values[key][0], _KINDS[key], key in ("sigma", "noise_cov")) if key else None

    @staticmethod
    def with_noise(options: Command) -> "tuple[RowWeights | None, RowWeights | None]":
        """Return the weight option, and the option that gives the true noise if the weights are others."""
        keys = options.one_of("weights", "W", "V"), options.one_of("sigma", "noise_cov")
        found = [RowWeights(options.values[key][0], _KINDS[key], key == keys[1]) for key in keys if key]
        return found[0] if found else None, found[1] if len(found) > 1 else None

    def terms_in(self, columns: "Points | Table") -> list[Node]:
        """Return the option as a term in these columns, and keep that as `term`. Typed values give an empty list."""
        text = self.given.text
        if self.given.reference:
            return []
        if not columns.find(text):
            terms = read_terms(with_references(self.given, columns))
            unknown = [name for term in terms for name in names_in(term) if not is_known(name)]
            is_symbolic = isinstance(columns, Points) and not set(unknown) & set(columns.names)
            if is_symbolic or (not unknown and (len(terms) > 1 or any(map(is_matrix, terms)))):
                return []
        self.term, *more = column_terms(self.given, columns, may_be_constant=True)
        if more:
            raise self.given.error(f"{self.given.origin} takes numbers, or one column or expression of columns.")
        self.is_constant = not set(names_in(self.term)) & set(columns.names)
        return [self.term]

    def weight_from(self, value: Scalar) -> Scalar | None:
        """Return the weight of a row in which the option has this value, or None if that means no noise."""
        if self.kind == "weight":
            return value
        return None if value.is_zero() else 1 / (value * value if self.kind == "sigma" else value)

    def weighting(self, design: Design) -> Weighting:
        """Return W for the rows of a design. Raises InputError for a negative value or a wrong length."""
        if self.term and isinstance(design, ColumnDesign):
            values = design.column(self.term)
            for row, value in enumerate(values):
                if not value.is_real() or not value.assume(NONNEGATIVE):
                    raise self.given.error(f"{self.given.origin} is negative at {design.place(row)}.")
        else:
            noise = read_noise(self.given, design.matrix.height, "row")
            if not isinstance(noise, list):
                if self.kind == "sigma":
                    raise self.given.error(f"{self.given.origin} is a vector.", "Give a matrix with --noise-cov.")
                _POSITIVE_SCALES[self.kind](noise.diagonal_entries())
                return Weighting(noise, self.kind == "variance")
            values = noise
        _POSITIVE_SCALES[self.kind](values)
        return Weighting([x * x for x in values] if self.kind == "sigma" else values, self.kind != "weight")


def weighted_sums(design: Design, weights: RowWeights | None) -> tuple[Sums, Weighting | None]:
    """Return the sums of products of the rows, and W unless the table is so large that it was streamed.

    Raises InputError if every weight is zero.
    """
    weighting = None
    if isinstance(design, ColumnDesign) and design.is_streamed and (weights is None or weights.term):
        from lmscli.inputs.tables import Weight

        sums = design.streamed_sums(Weight(weights.term, weights.kind) if weights and weights.term else None)
    else:
        weighting = weights.weighting(design) if weights else None
        sums = Sums.of(design.matrix, design.response, weighting, successive_powers(design.model.terms))
    if not sums.observations and not sums.noise_free.left.height:
        raise InputError("Every weight is zero, so there is nothing to fit.")
    return sums, weighting
