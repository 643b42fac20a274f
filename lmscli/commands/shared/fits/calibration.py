"""--invert: the x at which a fitted curve gives a new reading, with its error bar."""

from functools import cached_property

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.derivatives import derivative
from lmscli.algebra.evaluate import evaluate, is_known, numeric_constants
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONZERO, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.fitted import FittedCurve, FittedModel
from lmscli.errors import DoesNotExist, InputError, NotDetermined, NotFound, counted
from lmscli.inputs.given import Given
from lmscli.inputs.points import columns_named_in, points_at
from lmscli.inputs.terms import Points, label_of
from lmscli.inputs.values import read_vector
from lmscli.solver.inference import Inference, Intervals
from lmscli.solver.roots import Roots
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.tree import Name, Node, Operation, names_in
from lmscli.syntax.vocabulary import written_name

_TARGET = "the reading"  # a name that no formula can hold
_DOUBLINGS = 10  # outside the data, the search reaches 2¹⁰ times their span


def _short(value: Scalar) -> str:
    return (value.text() or "") if value.symbols else decimal_text(value, 6)


class Calibration:
    """The inverse predictions x̂ with f(x̂, θ̂) = y, each for one new reading y.

    The variance of x̂ is (var(y) + ∇fᵀ·cov(θ̂)·∇f)/f′(x̂)², to first order. `sigma` is the standard deviation of a
    reading, if that is given. Any other columns of the model are held at the values that come with each reading.
    Raises InputError unless that leaves a real curve in one numeric column.
    """

    def __init__(self, model: FittedModel, inference: Inference, given: Given, sigma: Scalar | None) -> None:
        self.model, self.inference, self.sigma = model, inference, sigma
        curve, estimate = model.curve, inference.fit.solution
        if curve is None:
            raise given.error(f"{given.origin} needs a curve.", "Give --x and --y, or a table, in place of matrices.")
        # The reading is of the column itself, so the left side of log(y) = … or y/x = … is worked out from it.
        read = [name for name in names_in(curve.response) if name in set(curve.columns.names) - {*curve.predictors}]
        self.measured = read[0] if len(read) == 1 else _TARGET
        self._left = curve.response if len(read) == 1 else Name(_TARGET)
        self.subject = read[0] if len(read) == 1 else label_of(curve.response)
        self.curve, self.variable = curve, _unknown_column(curve, given, self.measured)
        if self.measured == _TARGET:
            known = {_TARGET: read_vector(given).entries()}
            self.labels = [f"at {self.subject} = {_short(reading)}" for reading in known[_TARGET]]
        else:
            names = [self.measured, *(name for name in curve.predictors if name != self.variable)]
            points, self.labels = points_at(given, list(map(Name, names)), curve.columns)
            known = points.columns
        self._known = [dict(zip(known, values, strict=True)) for values in zip(*known.values(), strict=True)]
        if estimate.is_complex or not all(value.is_real() for values in known.values() for value in values):
            raise given.error(f"{given.origin} needs real numbers.")
        self._estimate = dict(zip(curve.unknowns, estimate.entries(), strict=True))
        self.gap: Node = Operation("+", (curve.formula, Operation("neg", (self._left,))))
        if not isinstance(self._left, Name):
            current().caution(f"--invert is read as a value of {self.measured}, not of {label_of(self._left)}.")

    @cached_property
    def _extent(self) -> tuple[Scalar, Scalar] | None:
        also = [self.curve.response, *map(Name, self.curve.predictors), *self.curve.also]
        return self.curve.columns.extent(self.variable, also)

    def _at(self, node: Node, values: dict[str, Scalar]) -> Scalar:
        is_symbolic = bool(current().symbols) or any(value.symbols for value in values.values())
        constants = {} if is_symbolic else numeric_constants()
        try:
            return evaluate(node, constants | self._estimate | values, on_data=not is_symbolic)
        except InputError as error:
            raise DoesNotExist(f"The model has no value for this reading. {error.message}") from None

    def _point(self, index: int) -> dict[str, Scalar]:
        return self._known[index] | {self.variable: self.values[index]}

    def gap_at(self, x: Scalar, index: int) -> Scalar:
        """Return the fitted curve less the left side, which is zero if this x gives the reading at `index`."""
        return self._at(self.gap, self._known[index] | {self.variable: x})

    @cached_property
    def values(self) -> list[Scalar]:
        """The x of each reading. Raises NotDetermined if there are several, and DoesNotExist if there is none."""
        if not self.inference.fit.is_unique:
            raise NotDetermined("The data do not determine the curve, so it cannot be inverted.")
        return [
            self._solved(known, label.removeprefix("at "))
            for known, label in zip(self._known, self.labels, strict=True)
        ]

    @property
    def has_dates(self) -> bool:
        """Whether x is a column of dates or times, so that each x̂ is a number of days."""
        return self.date_at(ZERO) is not None

    def date_at(self, x: Scalar) -> str | None:
        """Return the date or time that a value of x stands for, or None if it has none."""
        columns = self.curve.columns
        return None if isinstance(columns, Points) else columns.date_at(self.variable, x)

    def _text(self, x: Scalar) -> str:
        return self.date_at(x) or _short(x)

    def _solved(self, known: dict[str, Scalar], wanted: str) -> Scalar:
        try:
            terms = linear_terms(self.gap, [self.variable])
        except NotLinear:
            x = self._searched(known, wanted)
        else:
            slope, constant = (self._at(terms[key], known) for key in (self.variable, None))
            if not slope.assume(NONZERO):
                raise DoesNotExist(f"The fitted line is level, so no one {self.variable} gives {wanted}.")
            x = -constant / slope
        if self._extent and not x.symbols and ((x - self._extent[0]) * (self._extent[1] - x)).sign() == -1:
            current().caution(f"{wanted} is reached outside {self._range}: the curve is extrapolated.")
        return x

    @property
    def _range(self) -> str:
        assert self._extent
        return f"the data's range of {self.variable}, {self._text(self._extent[0])} to {self._text(self._extent[1])}"

    def _searched(self, known: dict[str, Scalar], wanted: str) -> Scalar:
        """Return the one root within the data, or else the nearest outside if none on the other side rivals it."""
        if not self._extent or any(value.symbols for value in known.values()) or self.inference.fit.solution.symbols:
            raise NotFound("With symbols, only a straight line is inverted.", "Give them values with --set.")
        (low, high), values = self._extent, self._estimate | known
        if self.variable not in names_in(self._left):
            self._at(self._left, values)
        try:
            roots = Roots(self.gap, self.variable, values)
            found, place = roots.between(low, high), f"within {self._range}"
        except NotFound as error:
            raise NotFound(f"No one {self.variable} was found for {wanted}. {error.message}") from None
        if not found:
            found, place = _nearest_outside(roots, low, high), f"outside {self._range}, and none does within it"
        if not found:
            raise DoesNotExist(f"The fitted curve does not reach {wanted}, in or near {self._range}.")
        if len(found) > 1:
            listed = ", ".join(map(self._text, found[:6])) + (", …" if len(found) > 6 else "")
            raise NotDetermined(
                f"More than one {self.variable} gives {wanted}: {counted(len(found), 'value')} do so {place}.",
                f"They are {listed}. Fit only the part of the data on which the curve rises, or falls.",
            )
        return found[0]

    @cached_property
    def slopes(self) -> list[Scalar]:
        """The derivative of the curve by x at each x̂. Raises DoesNotExist where it is zero."""
        slope = derivative(self.gap, self.variable)
        found = [self._at(slope, self._point(index)) for index in range(len(self.labels))]
        if not all(each.assume(NONZERO) for each in found):
            raise DoesNotExist("The curve is level there, so the error of x is unbounded.")
        return found

    @cached_property
    def curve_variances(self) -> list[Scalar]:
        """The variance of the fitted curve at each x̂."""
        slopes = [derivative(self.curve.formula, name) for name in self.curve.unknowns]
        rows = [[self._at(slope, self._point(index)) for slope in slopes] for index in range(len(self.labels))]
        return self.inference.prediction_variances(Matrix.of(rows))

    @cached_property
    def reading_variances(self) -> list[Scalar]:
        """The variance of the left side for each new reading. Raises NotDetermined if nothing gives it."""
        return [self._reading_variance(self._point(index)) for index in range(len(self.labels))]

    def _reading_variance(self, point: dict[str, Scalar]) -> Scalar:
        if self.sigma is not None:
            return (self.sigma * self._at(derivative(self._left, self.measured), point)) ** 2
        weights, weight = self.model.weights, self.model.new_weight
        if weight is None and weights and weights.term and not self.inference.is_sandwich:
            columns = self.curve.columns.names
            if all(name in point or (is_known(name) and name not in columns) for name in names_in(weights.term)):
                weight = weights.weight_from(self._at(weights.term, point))
                if weight is None:
                    return ZERO
        if weight is None or weight.is_zero() or weight.sign() == -1 or self.inference.is_robust:
            current().caution(f"The error of {self.variable} needs the noise of the new reading: give --invert-sigma.")
            raise NotDetermined("The rows differ in their noise, so that of a new reading is unknown.")
        return self.inference.scale / weight

    @cached_property
    def std_errors(self) -> list[Scalar]:
        """The standard error of each x̂."""
        parts = zip(self.curve_variances, self.reading_variances, self.slopes, strict=True)
        variances = [(curve + own) / (slope * slope) for curve, own, slope in parts]
        is_plain = all(x.rational is not None or x.symbols for x in variances)
        return [(x if is_plain else x.numeric()).sqrt() for x in variances]

    def intervals(self) -> Intervals:
        """Return the confidence interval of each x̂, symmetric about it."""
        return self.inference.around(self.values, list(self.std_errors))


def _unknown_column(curve: FittedCurve, given: Given, measured: str) -> str:
    """Return the one numeric column of the curve to which --invert gives no value. Raises InputError if not one."""
    columns = curve.columns
    numeric = [name for name in curve.predictors if not columns.level_of(name)]
    if not numeric:
        raise given.error(f"{given.origin} needs a model with a numeric x.")
    if len(curve.predictors) == 1:
        return numeric[0]
    named = columns_named_in(given, columns)
    free = [name for name in numeric if name not in named]
    if len(free) == 1 and measured in named:
        return free[0]
    levels = {level.column.name: level.level for name in curve.predictors if (level := columns.level_of(name))}
    hint = "Choose one with --x."
    if measured != _TARGET:
        values = dict.fromkeys([measured, *numeric[1:8]], "1") | levels
        example = ", ".join(f"{written_name(name)}={value}" for name, value in values.items())
        hint = f'Name the reading and all the others: "{example}" solves for {numeric[0]}.'
    raise given.error(f"{given.origin} finds one x, and the model has {', '.join([*numeric, *levels][:8])}.", hint)


def _nearest_outside(roots: Roots, low: Scalar, high: Scalar) -> list[Scalar]:
    """Return the nearest root on each side of the data, less one that is over ten times as far as the other."""
    found: list[tuple[Scalar, Scalar]] = []
    for end, span in ((low, low - high), (high, high - low)):
        for doubling in range(_DOUBLINGS + 1):
            near, far = end + span * (2**doubling - 1), end + span * (2 ** (doubling + 1) - 1)
            try:
                here = roots.between(far, near)[::-1] if end is low else roots.between(near, far)
            except NotFound:
                break
            if here:
                found.append((here[0], abs(here[0].numeric() - end)))
                break
    return [x for x, distance in found if all(float(distance / other) <= 10 for _, other in found)]
