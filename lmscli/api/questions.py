"""What the Python interface asks of a solved problem. These functions run in the worker, and return plain data."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Literal, NamedTuple

from lmscli.algebra.decimals import decimal_text, decimals
from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import Scalar, conditions, symbol
from lmscli.algebra.scope import current
from lmscli.api.quantities import Accuracy, Description
from lmscli.commands.shared.filters.impulses import parse_sequence
from lmscli.engine.calculation import read_tolerance
from lmscli.engine.outcome import Conclusion, Outcome, Requests, conclude
from lmscli.errors import LimitError, LmsError, NoAnswer, NotFound, Source
from lmscli.inputs.given import Given
from lmscli.report.combination import Combination
from lmscli.report.data import look_up
from lmscli.report.entries import Report, Value, value_at
from lmscli.report.estimates import is_estimated
from lmscli.report.judgement import Path
from lmscli.report.style import Style
from lmscli.syntax.tree import Call, Name, Node, rewritten

if TYPE_CHECKING:
    import sympy

# Enough digits that rounding them again, to a float, gives the float nearest to the value.
_FLOAT_DIGITS = 30
_FLOAT_BITS = 64

Finder = Callable[[Report, Requests], Value]


class KeyValue(NamedTuple):
    """A key's value, with a Fraction or a Description for each scalar, or else the `reason` why it has none."""

    value: object
    conditions: tuple[str, ...] = ()
    reason: LmsError | None = None


class Opening(NamedTuple):
    """The first answer about a problem: all its keys, and the values of the main ones and of any homework."""

    keys: list[str]
    main_keys: list[str]
    found: dict[str, KeyValue]
    digits: int


def opening(report: Report, requests: Requests) -> Opening:
    """Compute the main keys, and the steps, checks and identities that were asked for. Raises LmsError if one fails."""
    conclusion, digits = Conclusion(report, requests._replace(plot=False)), requests.style.digits
    main = {key: _described(report[key], digits) for key, entry in report.entries.items() if entry.main}
    conclusion.consult()
    homework = {key: _described(value, digits) for key, value in conclusion.homework().items()}
    values = {"command": requests.command, "symbols": conclusion.symbols, **main, **homework}
    keys = ["command", "notes", "symbols", "conditions", *report.entries, *homework]
    needed = tuple(conditions())
    return Opening(keys, list(main), {key: KeyValue(value, needed) for key, value in values.items()}, digits)


def key_value(key: str, report: Report, requests: Requests) -> KeyValue:
    """Compute one key, and get the second opinion on it. Raises Disagreement if that contradicts it."""
    conclusion = Conclusion(report, _plain(requests))
    try:
        value = _described(report[key], requests.style.digits)
    except NoAnswer as error:
        return KeyValue(None, reason=error.plain())
    except LimitError as error:
        return KeyValue(None, reason=NotFound(error.message, error.hint))
    conclusion.consult()
    return KeyValue(value, tuple(conditions()))


def remarks(report: Report, requests: Requests) -> dict[str, list[str]]:
    """Return the `notes` and `conditions` of JSON, which speak of every key that the options ask for."""
    data = conclude(report, _plain(requests)._replace(kind="json")).data
    assert isinstance(data, dict)
    return {key: data[key] for key in ("notes", "conditions")}


def location(text: str, report: Report, requests: Requests) -> tuple[str, Path]:
    """Return the key and the path that a text such as `solution.x` names. Raises InputError if it names none."""
    found = look_up(report, text)
    return found.key, found.path


def printed(kind: Literal["blocks", "json", "csv"], digits: int, report: Report, requests: Requests) -> Outcome:
    """Return what the command line would print."""
    return conclude(report, requests._replace(kind=kind, style=Style(digits)))


def checked(find: Finder, report: Report, requests: Requests) -> KeyValue:
    """Return the records of the checks that `find` makes, and get the second opinion on what they were held to."""
    records = _described(find(report, requests), requests.style.digits)
    Conclusion(report, _plain(requests)).consult()
    return KeyValue(records, tuple(conditions()))


def value_of_key(key: str, report: Report, requests: Requests) -> Value:
    """Return a key of the report, or of the homework that was asked for with the problem."""
    return report[key] if key in report else Conclusion(report, requests._replace(plot=False)).homework()[key]


def value_of_checks(
    answers: Sequence[tuple[str, Given]], tolerance: Given | None, report: Report, requests: Requests
) -> Value:
    """Judge the answers, and return the records that JSON has under `checks`."""
    allowed = read_tolerance(tolerance) if tolerance else requests.tolerance
    requests = _plain(requests)._replace(answers=answers, tolerance=allowed, style=Style())
    return Conclusion(report, requests).homework()["checks"]


def more_digits(find: Finder, path: Path, count: int, report: Report, requests: Requests) -> str:
    """Return one entry of a value to `count` digits. Raises NotFound if fewer are certain."""
    value, missing = value_at(find(report, requests), path), current().missing_digits
    text = _decimal(value, count)
    if current().missing_digits > missing:
        raise NotFound(f"Fewer than {count:,} digits of this value are certain.", f"It is {text} to as many as are.")
    return text


def expression(find: Finder, path: Path, report: Report, requests: Requests) -> "sympy.Expr":
    """Return one entry of a value in SymPy's own classes, and in symbols that have no assumptions."""
    current().begin_symbolic()
    import sympy

    with current().aside():
        found = _expression(value_at(find(report, requests), path), requests.style.digits)
    return found.xreplace({free: sympy.Symbol(free.name) for free in found.free_symbols})


def _expression(value: Scalar | Combination, digits: int) -> "sympy.Expr":
    import sympy

    if isinstance(value, Scalar):
        if value.is_exact:
            return value.expr()
        real, imaginary = (0 if part == "0" else sympy.Float(part, digits) for part in decimals(value, digits))
        return real + imaginary * sympy.I
    coefficients: dict[str, sympy.Expr] = {}

    def placeholder(coefficient: Scalar) -> str:
        name = f"coefficient {len(coefficients)}"
        coefficients[name] = _expression(coefficient, digits)
        return "{" + name + "}"

    def conjugated(part: Node) -> Node | None:
        """Our symbols are real, so the conjugate of a complex variable would be lost in evaluating it."""
        if not (isinstance(part, Call) and part.function == "conj" and isinstance(inner := part.arguments[0], Name)):
            return None
        coefficients[name := f"conjugate of {inner.name}"] = sympy.conjugate(sympy.Symbol(inner.name))
        return Name(name)

    tree = rewritten(parse_sequence(Source(value.text() or value.written(placeholder)))[0], conjugated)
    formula = evaluate(tree, {name: symbol(name) for name in (*value.variables, *coefficients)}).expr()
    return formula.xreplace({free: coefficients.get(free.name, free) for free in formula.free_symbols})


def _plain(requests: Requests) -> Requests:
    return requests._replace(steps=False, verify=False, plot=False, answers=())


def _described(value: Value, digits: int) -> object:
    if isinstance(value, list | tuple):
        return [_described(item, digits) for item in value]
    if isinstance(value, dict):
        return {key: _described(item, digits) for key, item in value.items()}
    if isinstance(value, Combination) and (constant := value.constant) is not None:
        value = constant
    if not isinstance(value, Scalar | Combination):
        return value
    if isinstance(value, Scalar):
        if value.rational is not None:
            return Fraction(int(value.rational.p), int(value.rational.q))
        if value.is_formula and value.is_zero():
            return Fraction(0)
    exact = value.text()
    accuracy: Accuracy = "exact" if exact is not None else "estimated" if is_estimated(value) else "certified"
    if value.symbols:
        return Description(exact, None, None, accuracy, tuple(sorted(value.symbols)))
    number = _nearest_complex(value, digits) if isinstance(value, Scalar) else None
    return Description(exact, _decimal(value, digits), number, accuracy)


def _decimal(value: Scalar | Combination, digits: int) -> str:
    if isinstance(value, Combination):
        return value.written(lambda coefficient: decimal_text(coefficient, digits))
    return decimal_text(value, digits)


def _nearest_complex(value: Scalar, digits: int) -> complex:
    """The nearest floats, or for a wide ball those of its certain digits."""
    if value.is_exact:
        return complex(*map(float, decimals(value, _FLOAT_DIGITS)))
    parts = zip((value.value.real, value.value.imag), decimals(value, max(digits, 17)), strict=True)
    return complex(*(float(ball.mid() if ball.rel_accuracy_bits() > _FLOAT_BITS else text) for ball, text in parts))
