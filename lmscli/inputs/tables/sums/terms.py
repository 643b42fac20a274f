"""Terms evaluated on whole columns, exactly or at the working precision.

Polynomials are multiplied out in limbs, and the rest is evaluated once for each distinct value.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx, fmpq

from lmscli import limits
from lmscli.algebra.evaluate import SIGNS_OF, evaluate, evaluate_column, numeric_constants
from lmscli.algebra.function_table import FUNCTIONS
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import LmsError
from lmscli.inputs.tables.sums.limbs import BITS, Fixed
from lmscli.inputs.tables.sums.rounding import Rounded
from lmscli.inputs.tables.sums.summation import common_denominator
from lmscli.syntax.tree import Call, Name, Node, Number, Operation, names_in

MOST_LIMBS = 200
_FEW_VALUES = 200
_LARGEST_POWER = 200
_LARGEST_ARGUMENT = 10_000
_ON_BALLS = frozenset(
    {"sqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "erf", "erfc"}
    | {"sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"}
)


class NeedsScalars(Exception):
    """These rows must be evaluated one by one: a value is complex, symbolic, undefined or too long."""


class Distinct(NamedTuple):
    """Row r has the value values[choices[r]], which is an `fmpq` or an `arb`."""

    values: list[Any]
    choices: np.ndarray


def term_columns(
    nodes: Sequence[Node], columns: Mapping[str, Fixed], quickly: Callable[[Node], Rounded | None] = lambda node: None
) -> list[Rounded]:
    """Return the terms' values. `quickly` is tried first on any that is no polynomial.

    A power that follows the one below it, as under --degree, takes one multiplication.
    """
    _record_magnitudes(columns)
    known: dict[Node, Rounded] = {}
    for node in nodes:
        match node:
            case Operation("^", (Name(name) as base, Number(text))) if (
                name in columns and text.isdigit() and len(text) < 9
            ):
                lower = known.get(Operation("^", (base, Number(str(int(text) - 1)))))
                if lower and lower.radius.is_zero() and len(lower.values.limbs) < MOST_LIMBS:
                    known[node] = Rounded(lower.values.times(columns[name]), lower.radius)
        if node not in known:
            known[node] = _term_column(node, columns, quickly)
    return [known[node] for node in nodes]


def _record_magnitudes(columns: Mapping[str, Fixed]) -> None:
    """Tell the scope the sizes of these columns, for a ball is taken for zero only if it is tiny beside its sources."""
    if magnitudes := current().magnitudes:
        for column in columns.values():
            magnitudes.add_bits(max(BITS * len(column.limbs), column.denominator.bit_length()))


def _term_column(node: Node, columns: Mapping[str, Fixed], quickly: Callable[[Node], Rounded | None]) -> Rounded:
    if (exact := polynomial(node, columns)) is not None:
        return Rounded(exact, arb(0))
    if rounded := quickly(node):
        return rounded
    values, index = distinct_values(node, columns)
    table, radius = as_fixed(values, max)
    return Rounded(table.take(index), radius)


def polynomial(node: Node, columns: Mapping[str, Fixed]) -> Fixed | None:
    """Return a term's values if it is a polynomial with rational coefficients, or pieces of such, or else None."""
    if isinstance(node, Name) and node.name in columns:
        return columns[node.name]
    if not columns.keys() & names_in(node):
        value = constant(node)
        return Fixed.of_integers([int(value.p)], int(value.q)) if isinstance(value, fmpq) else None
    match node:
        case Operation("+" | "*" as sign, operands):
            factors = [polynomial(operand, columns) for operand in operands]
            combine = Fixed.plus if sign == "+" else Fixed.times
        case Operation("neg", (operand,)):
            return (inner := polynomial(operand, columns)) and inner.negated()
        case Call("abs", (operand,)):
            return (inner := polynomial(operand, columns)) and inner.where(inner.signs() >= 0, inner.negated())
        case Call("max" | "min" as name, operands):
            factors, combine = [polynomial(operand, columns) for operand in operands], partial(_extreme, name)
        case Call("if", (condition, chosen, *others)) if others:
            rest = others[0] if len(others) == 1 else Call("if", tuple(others))
            return _piecewise(condition, chosen, rest, columns)
        case Operation("^", (base, exponent)) if (power := integer_power(exponent, columns)) and power > 0:
            factors, combine = [polynomial(base, columns)] * power, Fixed.times
        case _:
            return None
    known = [factor for factor in factors if factor is not None]
    if len(known) < len(factors) or sum(len(factor.limbs) for factor in known) > MOST_LIMBS:
        return None
    return reduce(combine, known)


def _extreme(name: str, first: Fixed, second: Fixed) -> Fixed:
    signs = first.plus(second.negated()).signs()
    return first.where(signs > 0 if name == "max" else signs < 0, second)


def _piecewise(condition: Node, chosen: Node, rest: Node, columns: Mapping[str, Fixed]) -> Fixed | None:
    try:
        holds, first, second = _holds(condition, columns), polynomial(chosen, columns), polynomial(rest, columns)
    except (LmsError, NeedsScalars):  # a constant with no real value may lie in a piece that no row is in
        return None
    return first.where(holds, second) if holds is not None and first and second else None


def _holds(condition: Node, columns: Mapping[str, Fixed]) -> np.ndarray | None:
    """Return whether a condition holds in each row, if it compares only polynomials."""
    match condition:
        case Operation("and" | "or" as word, operands):
            parts = [part for operand in operands if (part := _holds(operand, columns)) is not None]
            return (
                reduce(operator.and_ if word == "and" else operator.or_, parts) if len(parts) == len(operands) else None
            )
        case Operation(relation, (left, right)) if relation in SIGNS_OF:
            difference = polynomial(Operation("+", (left, Operation("neg", (right,)))), columns)
            return None if difference is None else np.isin(difference.signs(), list(SIGNS_OF[relation]))
    return None


def distinct_values(node: Node, columns: Mapping[str, Fixed]) -> Distinct:
    """Evaluate a term once for each distinct row of its columns. Raises NeedsScalars unless every value is real."""
    _record_magnitudes(columns)
    names = [name for name in names_in(node) if name in columns]
    if not names:
        return Distinct([constant(node)], np.zeros(1, np.intp))
    places, index = _distinct_rows([word for name in names for word in columns[name].words()])
    arguments = {
        name: [fmpq(numerator, columns[name].denominator) for numerator in columns[name].take(places).integers()]
        for name in names
    }
    try:
        if len(places) > _FEW_VALUES and (values := _on_lists(node, arguments, len(places))) is not None:
            return Distinct(values, index)
        scalars = {name: list(map(Scalar, values)) for name, values in arguments.items()}
        return Distinct(list(map(real_number, evaluate_column(node, scalars, len(places)))), index)
    except (LmsError, ZeroDivisionError):
        raise NeedsScalars from None


def _distinct_rows(words: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the place of one row of each kind, and the kind of each row."""
    count = len(words[0])
    index = _ranks(words[0])
    for word in words[1:]:
        index = _ranks(index * count + _ranks(word))
    places = np.empty(index.max() + 1, np.intp)
    places[index] = np.arange(count)
    return places, index


def _ranks(values: np.ndarray) -> np.ndarray:
    """Number the distinct values from 0. Those in a narrow range need no sorting."""
    least = int(values.min())
    if int(values.max()) - least > 4 * len(values):
        return np.unique(values, return_inverse=True)[1]
    offsets = values - least
    return (np.cumsum(np.bincount(offsets) > 0) - 1)[offsets]


def as_fixed(values: list[Any], size_of: Callable[[Any], arb]) -> Rounded:
    """Return the values exactly, if their common denominator is short; else rounded far below `size_of` their sizes."""
    common = common_denominator(list(map(Scalar, values))) if all(type(each) is fmpq for each in values) else None
    if common is not None:
        if max(each.p.bit_length() for each in values) + common.bit_length() > BITS * MOST_LIMBS:
            raise NeedsScalars
        return Rounded(Fixed.of_integers([int(each.p * (common // each.q)) for each in values], int(common)), arb(0))
    balls = [each if type(each) is arb else arb(each) for each in values]
    middles = list(map(arb.mid, balls))
    sizes = [size for size in map(abs, middles) if not size.is_zero()] or [arb(1)]
    shift = max(ctx.prec - _magnitude(size_of(sizes)), 0)
    if shift > BITS * MOST_LIMBS or shift + _magnitude(max(sizes)) > BITS * MOST_LIMBS:
        raise NeedsScalars
    numerators = [_floor(middle, shift) for middle in middles]
    return Rounded(Fixed.of_integers(numerators, 1 << shift), max(map(arb.rad, balls)) + arb(2) ** -shift)


def _magnitude(size: arb) -> int:
    mantissa, exponent = size.mid().man_exp()
    return mantissa.bit_length() + int(exponent)


def _floor(point: arb, shift: int) -> int:
    mantissa, exponent = point.man_exp()
    shift += int(exponent)
    return int(mantissa) << shift if shift >= 0 else int(mantissa) >> -shift


def real_number(value: Scalar) -> Any:
    """Return a scalar as an `fmpq` or an `arb`. Raises NeedsScalars if it is complex, symbolic or not finite."""
    if value.rational is not None:
        return value.rational
    if value.symbols or not (ball := value.ball()).imag.is_zero() or not ball.is_finite():
        raise NeedsScalars
    return ball.real


def constant(node: Node) -> fmpq | arb:
    """Return the value of a term that names no column. Raises NeedsScalars unless it is a real number."""
    value = evaluate(node, numeric_constants(), on_data=True)
    if value.rational is not None:
        value.numeric()  # records its length among the magnitudes met
    return real_number(value)


def integer_power(exponent: Node, columns: Mapping[str, object]) -> int | None:
    """Return the exponent, if it is the same small integer in every row."""
    value = None if columns.keys() & names_in(exponent) else constant(exponent)
    return int(value) if isinstance(value, fmpq) and value.q == 1 and abs(value) <= _LARGEST_POWER else None


def _on_lists(node: Node, columns: Mapping[str, list[fmpq]], count: int) -> list[Any] | None:
    """Evaluate a term as `evaluate_column` does, but many times faster. Return None at a pole or any other doubt."""

    def on_balls(name: str, function: Callable[..., arb], *operands: Node) -> list[arb]:
        balls = [[each if type(each) is arb else arb(each) for each in values(operand)] for operand in operands]
        results = list(map(function, *balls))
        if not all(map(arb.is_finite, results)):
            raise NotImplementedError
        if magnitudes := current().magnitudes:
            magnitudes.add_call(name, balls[-1], results)
        return results

    def values(node: Node) -> list[Any]:
        if not columns.keys() & names_in(node):
            return [constant(node)] * count
        match node:
            case Name(name):
                return columns[name]
            case Operation("+" | "*" as sign, operands):
                combine = operator.add if sign == "+" else operator.mul
                return reduce(lambda left, right: list(map(combine, left, right)), map(values, operands))
            case Operation("neg", (operand,)):
                return list(map(operator.neg, values(operand)))
            case Call("abs", (operand,)):
                return list(map(abs, values(operand)))
            case Operation("inv", (operand,)):
                return [1 / each for each in values(operand)]
            case Operation("^", (base, exponent)) if (power := integer_power(exponent, columns)) is not None:
                bases = values(base)
                bits = max((each.height_bits() for each in bases if type(each) is fmpq), default=0)
                if abs(power) * bits <= limits.NUMBER_BITS:
                    return [each**power for each in bases]
            case Operation("^", (base, exponent)) if not all(_is_whole(each) for each in values(exponent)):
                return on_balls(
                    "^", lambda x, y: x**y if x > 0 and abs(y) < _LARGEST_ARGUMENT else arb.nan(), base, exponent
                )
            case Call(name, (operand,)) if name in _ON_BALLS:
                return on_balls(name, FUNCTIONS[name].on_reals, operand)
        raise NotImplementedError

    try:
        results = values(node)
    except NotImplementedError:
        return None
    return results if all(type(each) is fmpq or each.is_finite() for each in results) else None


def _is_whole(value: Any) -> bool:
    return type(value) is fmpq and value.q == 1
