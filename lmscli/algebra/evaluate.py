"""A syntax tree into a scalar."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from flint import acb, fmpq, fmpz

from lmscli import limits
from lmscli.algebra import functions
from lmscli.algebra.scalar import IMAGINARY, NONZERO, Scalar, scalar, symbol
from lmscli.algebra.scope import InDoubt, current
from lmscli.errors import InputError, LimitError, LmsError, Span
from lmscli.syntax.indices import is_indexed, is_reduction
from lmscli.syntax.tree import COMPARISONS, Array, Call, Name, Node, Number, Operation, names_in
from lmscli.syntax.vocabulary import ALIASES, ALSO_SYMBOLS, CONSTANTS, FUNCTIONS, MATRIX_FUNCTIONS

SIGNS_OF = {"=": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}
_NOT_NUMBERS = frozenset({"nan", "na", "inf", "infinity", "null", "none", "true", "false"})
_EXACT_ROWS = 200  # past this, pi and e in a term are numeric: an exact value for each row would only cost time
_EXACT_EXPONENT = 100_000


class RowError(InputError):
    """A term has no value in one row of the data; `row` counts from 0."""

    row = 0


def number_value(text: str) -> fmpq:
    """Return an unsigned decimal as an exact rational. Raises LimitError if its exponent is too large."""
    if text.isdigit():
        return fmpq(fmpz(text))
    figures, _, exponent = text.lower().partition("e")
    integer_part, _, fraction = figures.partition(".")
    if len(exponent.lstrip("+-0")) > 9 or abs(shift := int(exponent or 0)) > limits.TYPED_EXPONENT:
        raise LimitError(f"This exponent is past the limit of {limits.TYPED_EXPONENT:,}.")
    return fmpz(integer_part + fraction) * fmpq(10) ** (shift - len(fraction))


def decimal_value(text: str) -> Scalar:
    """Return an unsigned decimal exactly, or as a ball if its exponent is huge, as that of a numeric result may be."""
    figures, _, exponent = text.lower().partition("e")
    if len(exponent) < 20 and _EXACT_EXPONENT < abs(int(exponent or 0)) <= limits.TYPED_EXPONENT:
        return functions.checked_size(scalar(acb(number_value(figures)) * acb(10) ** int(exponent)))
    return Scalar(number_value(text))


def refuse_slip(node: Name) -> None:
    """Refuse a name that is far likelier a mistake than a symbol."""
    name = node.name
    if name.casefold() in _NOT_NUMBERS and name != "Na":
        raise InputError(f"{name} is not a finite number.", "Give a number, or leave this observation out.", node.span)
    if name == "I":
        raise InputError("I is ambiguous.", "Write i for the imaginary unit, or eye(3) for an identity.", node.span)
    if re.fullmatch(r"[-\d.\s]*|.*\d\s*,\s*[-\d].*", name):
        raise InputError("Braces hold a name, not numbers.", "Write a matrix as [[1, 2], [3, 4]].", node.span)
    if meant := _meant_by(name):
        raise InputError(
            f"{node.span.text or name} would be a symbol.", f"Write {meant}, or use another name.", node.span
        )
    word = ALIASES.get(name, name)
    if (word in FUNCTIONS or word in MATRIX_FUNCTIONS) and word not in ALSO_SYMBOLS:
        raise InputError(f"{name} is a function.", f"Put its argument in brackets: {name}(2).", node.span)


def _meant_by(name: str) -> str:
    if glued := re.fullmatch(r"(sqrt|exp|log|ln|sin|cos|tan)(\d+|pi)", name):
        return f"{glued[1]}({glued[2]})"
    if imaginary := re.fullmatch(r"j(\d+)|[ij](pi)", name):
        return f"{imaginary[1] or imaginary[2]}*i"
    return "pi" if name in ("Pi", "PI") else ""


def is_known(name: str) -> bool:
    """Return whether the name is a constant or has been given a value with --set."""
    return name in CONSTANTS or name in current().settings


@contextmanager
def pointing_at(span: Span) -> Iterator[None]:
    """Make a failure that has no place yet point at `span`. It is an input error, unless it is a doubt."""
    try:
        yield
    except LmsError as error:
        if error.span:
            raise
        kind = type(error) if isinstance(error, InputError | InDoubt) else InputError
        raise kind(error.message, error.hint, span) from None


def evaluate(node: Node, variables: Mapping[str, Scalar] | None = None, on_data: bool = False) -> Scalar:
    """Return the value of a syntax tree. Raises InputError, pointing at the part of it that has no value.

    A name is one of the `variables`, a --set value, a constant, or else a symbol. See `functions.power` for `on_data`.
    """
    variables = variables or {}

    def value(node: Node) -> Scalar:
        if isinstance(node, Name):
            return variables[node.name] if node.name in variables else _named(node)
        if isinstance(node, Number) and node.text.isdigit() and len(node.text) < 1000:
            return scalar(int(node.text))
        with pointing_at(node.span):
            return functions.checked_size(computed(node))

    def computed(node: Node) -> Scalar:
        match node:
            case Number(text):
                return decimal_value(text)
            case Operation("+" | "*" as operator, (first, *rest)):
                total = value(first)
                for operand in map(value, rest):
                    total = functions.checked_size(total + operand if operator == "+" else total * operand)
                return total
            case Operation("neg", (operand,)):
                return -value(operand)
            case Operation("inv", (operand,)):
                divisor = value(operand)
                divisor.assume(NONZERO)
                return 1 / divisor
            case Operation("^", (Name("e"), exponent)) if "e" not in variables:
                return functions.apply("exp", [value(exponent)], on_data)
            case Operation("^", (base, exponent)):
                return functions.power(value(base), value(exponent), on_data)
            case Call("if", arguments):
                return chosen(arguments)
            case Call(name, arguments) if name in FUNCTIONS:
                return functions.apply(name, [value(argument) for argument in arguments], on_data)
            case _ if is_indexed(node) or is_reduction(node):
                current().begin_symbolic()
                from lmscli.algebra.sums import indexed_value

                return indexed_value(node, variables, evaluate)
            case Array() | Call() | Operation("," | "'" | "T"):
                raise InputError("A single number is needed here, not a list or a matrix.")
        raise InputError("A number is needed here, not a condition.")

    def chosen(arguments: Sequence[Node]) -> Scalar:
        """if(condition, value, condition, value, …, otherwise)"""
        pieces: list[tuple[object, object]] = []
        for index in range(0, len(arguments), 2):
            has_condition = index + 1 < len(arguments)
            when = truth(arguments[index]) if has_condition else True
            if when is True and not pieces:
                return value(arguments[index + has_condition])
            if when is not False:
                with current().aside():
                    pieces.append((value(arguments[index + has_condition]).expr(), when))
        if not pieces:
            raise InputError("None of these conditions holds.", "Add a last value for the other cases.")
        import sympy

        return scalar(sympy.Piecewise(*pieces))

    def truth(node: Node) -> object:
        """True, False, or a SymPy condition."""
        if isinstance(node, Operation) and node.operator in COMPARISONS:
            left, right = map(value, node.operands)
            if not (left.is_real() and right.is_real()):
                raise InputError("Complex numbers cannot be compared.", span=node.span)
            if (left - right).symbols:
                from lmscli.algebra.symbolic import RELATIONS

                return RELATIONS[node.operator](left.expr(), right.expr())
            return (left - right).sign() in SIGNS_OF[node.operator]
        if not isinstance(node, Operation) or node.operator not in ("and", "or", "not"):
            raise InputError("A condition is needed here.", "Write one such as x > 0.", node.span)
        parts = [truth(operand) for operand in node.operands]
        if all(isinstance(part, bool) for part in parts):
            return {"and": all(parts), "or": any(parts), "not": not parts[0]}[node.operator]
        import sympy

        return {"and": sympy.And, "or": sympy.Or, "not": sympy.Not}[node.operator](*parts)

    return value(node)


def _named(node: Name) -> Scalar:
    scope = current()
    if node.name in scope.settings:
        scope.used_settings.add(node.name)
        return scope.settings[node.name]
    if node.name in ("i", "j"):
        return IMAGINARY
    if node.name in CONSTANTS:
        scope.begin_symbolic()
        import sympy

        return scalar(sympy.pi if node.name == "pi" else sympy.E)
    refuse_slip(node)
    scope.symbols.add(node.name)
    return symbol(node.name)


def numeric_constants() -> dict[str, Scalar]:
    """Return pi and e as balls, by name, for work that would load SymPy only to round them."""
    return {"pi": scalar(acb.pi()), "e": scalar(acb(1).exp())}


def evaluate_column(
    node: Node, columns: Mapping[str, Sequence[Scalar]], count: int, exact: bool = False
) -> list[Scalar]:
    """Return the value of a term in each of `count` rows, whose data are `columns`.

    Functions of data give balls unless `exact` is set, as it must be where there are symbols, which cannot mix with
    balls.
    """
    if isinstance(node, Name) and node.name in columns:
        return list(columns[node.name])
    match node:
        # A polynomial has hundreds of these in each row.
        case Operation("^", (Name(name), Number(text))) if name in columns and text.isdigit() and len(text) < 4:
            bases, exponent = columns[name], int(text)
            if all(x.rational is not None and exponent * x.height_bits() <= limits.NUMBER_BITS for x in bases):
                return [Scalar(x.value**exponent) for x in bases]
    used = [name for name in names_in(node) if name in columns]
    if not used:
        return [evaluate(node, on_data=not exact)] * count
    constants = numeric_constants() if count > _EXACT_ROWS and not exact else {}
    values = []
    for row in range(count):
        try:
            values.append(evaluate(node, constants | {name: columns[name][row] for name in used}, not exact))
        except InputError as error:
            failure = RowError(error.message, error.hint, error.span)
            failure.row = row
            raise failure from None
    return values
