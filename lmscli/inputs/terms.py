"""A linear model of named columns: its parameters, the term that each multiplies, and the response."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from lmscli.algebra.evaluate import RowError, evaluate_column, is_known, refuse_slip
from lmscli.algebra.extents import extent_of
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import InputError, Span, suggestion
from lmscli.inputs.given import Given
from lmscli.inputs.references import FACTOR_CALL, position_in, with_braces
from lmscli.inputs.values import read_terms
from lmscli.syntax.letters import refuse_shadowed_columns
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.pasted import FUNCTION_NAMES, POWERS
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import ONE, Call, Name, Node, Number, Operation, children, names_in, renamed, walk
from lmscli.syntax.vocabulary import ALIASES, FUNCTIONS, GREEK, written_name

if TYPE_CHECKING:
    from lmscli.inputs.tables.cells.factors import Indicator

_FUNCTION_HEAD = re.compile(r"\s*([^\W\d]\w*) ?\(\s*([^\W\d]\w*)(?:\s*,\s*[^\W\d]\w*)*\s*\)\s*=(?!=)")
_STATISTIC_CALL = re.compile(r"(?<![\w{])(mean|average|median|sd|std|scale)\((?![^{}]*\})")
_SHORT_NAME = rf"(?:[^\W\d]|{'|'.join(GREEK.values())})[\d_]*"


class Columns(Protocol):
    """The named columns that a model may use: typed points, or a data table."""

    label: str
    names: list[str]

    def find(self, name: str) -> str | None:
        """Return the column that a typed name means, or None."""

    def find_in_other_lines(self, name: str) -> str | None:
        """Return the column that has this name elsewhere in the header, for a name that can only be a column."""

    def level_of(self, name: str) -> "Indicator | None":
        """Return the indicator that has this name, such as field[south], or None for any other name."""

    def advice_on(self, name: str) -> str:
        """Return what else to tell a user whose name was not found, or an empty text."""

    def share_origin(self, names: Iterable[str]) -> None:
        """Count the dates of these columns from one day, since they meet in one expression."""


class Points:
    """Columns that were typed as vectors. Unlike a table's, they may hold symbols."""

    label = "the points"

    def __init__(self, columns: dict[str, list[Scalar]]) -> None:
        self.columns = columns
        self.names = list(columns)
        self.count = len(next(iter(columns.values()), [None]))
        self.symbols = {name for column in columns.values() for value in column for name in value.symbols}

    def find(self, name: str) -> str | None:
        """Return the column that has this name without regard to case, or None."""
        return next((own for own in self.names if own.casefold() == name.casefold()), None)

    def find_in_other_lines(self, name: str) -> str | None:
        """Return None, for typed points have no header."""
        return None

    def advice_on(self, name: str) -> str:
        """Return an empty text, for no option changes the names of typed points."""
        return ""

    def share_origin(self, names: Iterable[str]) -> None:
        """Do nothing, for typed points hold no dates."""

    def extent(self, name: str, also: Sequence[Node]) -> tuple[Scalar, Scalar] | None:
        """Return the least and the greatest value of a column, or None if its values cannot be put in order."""
        return extent_of(self.columns[name])

    def level_of(self, name: str) -> "Indicator | None":
        """Return None, for typed points have no factors."""
        return None

    def matrix(self, terms: Sequence[Node]) -> Matrix:
        """Return a row for each point and a column for each term. Raises InputError where a term has no value."""
        exact = bool(self.symbols or current().symbols)
        try:
            return Matrix.of([evaluate_column(term, self.columns, self.count, exact) for term in terms]).T
        except RowError as error:
            raise InputError(f"At point {error.row + 1}: {error.message}", error.hint, error.span) from None


class LinearModel(NamedTuple):
    """The model response = Σ parameter·term + offset. Each name in a term is a column's own."""

    parameters: list[str]
    terms: list[Node]
    response: Node | None
    offset: Node | None = None

    @property
    def intercept(self) -> int | None:
        """The place of the term 1, or None if the model lacks it."""
        return self.terms.index(ONE) if ONE in self.terms else None

    @property
    def target(self) -> Node:
        """The response less the offset, to which the terms are fitted."""
        assert self.response
        return Operation("+", (self.response, Operation("neg", (self.offset,)))) if self.offset else self.response

    def predictors(self, columns: Columns) -> list[str]:
        """Return the columns that a prediction needs, in the order of the data."""
        used = {name for term in [*self.terms, self.offset or ONE] for name in names_in(term)}
        return [name for name in columns.names if name in used]


def label_of(term: Node) -> str:
    """Return the name of a term in results: a column's own name, or else the text of the expression."""
    return term.name if isinstance(term, Name) else to_text(term)


def with_references(given: Given, columns: Columns) -> Given:
    """Return the option with braces round `col(3)` and `pos.x`, so that they parse as names.

    Raises InputError if it holds a `factor(…)`, or a statistic of a column, which cannot stand in an expression.
    """
    if (call := FACTOR_CALL.search(given.source.text)) and not columns.find(call[0]):
        hint = (
            'ls and wls take it as a term of --x, or in R\'s notation: --fit "y ~ x + factor(cyl)". '
            "Elsewhere, write one level's indicator: field[south], or if(cyl = 6, 1, 0)."
        )
        raise InputError("A factor cannot stand here.", hint, Span(given.source, *call.span()))
    refuse_statistics(given, columns)
    text, *items = (with_braces(each, columns.find) for each in (given.source.text, *given.items))
    return (
        given
        if (text, items) == (given.source.text, list(given.items))
        else Given(text, given.origin, given.base, items)
    )


def refuse_statistics(given: Given, columns: Columns) -> None:
    """Raise InputError if an option uses a statistic of a table's column, such as `mean(x)`."""
    call = None if isinstance(columns, Points) else _STATISTIC_CALL.search(given.source.text)
    if call and not columns.find(call[1]):
        hint = "Write in its value, which --degree 0 gives for a mean. Across columns, write (a + b + c)/3."
        message = f"A term is worked out in each row alone, so it cannot use {call[1]}(…)."
        raise InputError(message, hint, Span(given.source, *call.span(1)))


def column_terms(given: Given, columns: Columns, may_be_constant: bool = False) -> list[Node]:
    """Read columns, or expressions of them. Raises InputError for a name that is no column and has no value.

    A whole name may be typed as it is, whatever signs and spaces it has.
    """
    for words in (given.items, [given.text], given.text.split(",")):
        bare = [
            word.strip() if columns.find(word.strip()) else re.sub(r"^\s*\{(.*)\}\s*$", r"\1", word) for word in words
        ]
        found = [columns.find(word.strip()) or columns.find_in_other_lines(word.strip()) for word in bare]
        if found and all(found):
            return [Name(name, span=given.source.whole()) for name in found if name]
    given = with_references(given, columns)
    try:
        terms = read_terms(given)
    except InputError as error:
        raise InputError(error.message, f"{error.hint} {_columns_hint(given.text, columns)}", error.span) from None
    refuse_shadowed_columns(given.source, columns.names)
    is_list = len(terms) == 1 or all(columns.find(name) or is_known(name) for term in terms for name in names_in(term))
    if not is_list and (close := suggestion(given.text, [name for name in columns.names if " " in name])):
        raise given.error(f"There is no column {given.text} in {columns.label}.", close)
    terms = [resolved(term, columns) for term in terms]
    if not may_be_constant and not any(name in columns.names for term in terms for name in names_in(term)):
        hint = f"Write col(2) for the second column. {_columns_hint('', columns)}"
        raise given.error(f"{given.origin} names no column of {columns.label}.", hint)
    return terms


def resolved(term: Node, columns: Columns) -> Node:
    """Return a term in the columns' own names. Raises InputError for any other name that has no value."""
    names = {}
    for part in walk(term):
        if isinstance(part, Name) and not (part.name in current().settings and part.name not in columns.names):
            if (found := _column_for(part.name, columns)) or (
                not is_known(part.name) and (found := columns.find_in_other_lines(part.name))
            ):
                names[part.name] = found
            elif not is_known(part.name):
                _refuse_bare_function(part)
                raise no_such_column(part.name, columns, part.span)
    columns.share_origin(names.values())
    return renamed(term, names)


def no_such_column(name: str, columns: Columns, span: Span) -> InputError:
    """Return the refusal of a name that is no column, with the nearest that is."""
    return InputError(f"There is no column {name} in {columns.label}.", _columns_hint(name, columns), span)


def _refuse_bare_function(name: Name) -> None:
    if ALIASES.get(name.name, name.name) in FUNCTIONS:
        refuse_slip(name)


def _column_for(name: str, columns: Columns) -> str | None:
    """Return the column that a name means, or None. A constant such as e gives way only to exactly its own name."""
    return None if is_known(name) and name not in columns.names else columns.find(name)


def _columns_hint(name: str, columns: Columns) -> str:
    names = [own for own in columns.names if not columns.level_of(own)]
    listed = ", ".join(map(written_name, names[:20])) + (", …" if len(names) > 20 else "")
    return f"{suggestion(name, names)} The columns are {listed}. {columns.advice_on(name)}".strip()


def powers_of(term: Node, degree: int) -> list[Node]:
    """Return the term's powers from 1 to `degree`."""
    return [term if power == 1 else Operation("^", (term, Number(str(power)))) for power in range(1, degree + 1)]


def listed_model(names: list[str], terms: list[Node], response: Node | None, intercept: bool) -> LinearModel:
    """Return the model of these named terms, after any intercept. Raises InputError if it has none, or one twice."""
    if intercept:
        names, terms = ["intercept", *names], [ONE, *terms]
    if not names:
        raise InputError("The model has no terms.", "Give --x, raise --degree, or leave out --no-intercept.")
    if twice := next((name for place, name in enumerate(names) if name in names[:place]), None):
        raise InputError(f"The model has the term {twice} twice.", "Name each once in --x, or use --no-intercept.")
    return LinearModel(names, terms, response)


class FitFormula(NamedTuple):
    """A --fit formula in the columns' own names, linear or not. `response` is None if it had no left side."""

    response: Node | None
    right: Node
    parameters: list[str]


def read_equation(given: Given, columns: Columns) -> FitFormula:
    """Read --fit, in which each name that is no column, constant or --set value is a parameter.

    Raises InputError if it has no parameter, or has a likely slip such as `y = ax + b`.
    """
    has_tilde = "~" in given.text
    given = with_references(_as_equation(given, columns), columns)
    refuse_shadowed_columns(given.source, columns.names)
    node = parse_formula(given.source)
    left, right = node.operands if isinstance(node, Operation) and node.operator == "=" else (None, node)
    typed = names_in(node)
    # In `V = v*t`, v is a parameter: the column V has been named exactly.
    names = {name: _column_for(name, columns) for name in typed}
    names = {name: found for name, found in names.items() if found == name or found not in typed or position_in(name)}
    own = {name: found for name, found in names.items() if found}
    parameters = [name for name in names_in(right) if name not in own and not is_known(name)]
    if has_tilde:
        _refuse_mistyped_columns(right, parameters, columns)
    _refuse_slips(right, parameters, columns, set(own))
    _refuse_glued_calls(right, parameters)
    _refuse_captured(right, parameters, own)
    columns.share_origin(own.values())
    if not parameters and left and any(name not in own and not is_known(name) for name in names_in(left)):
        raise given.error("The parameters must be on the right side.", "Solve for the response: y = a + b*x.")
    if not parameters:
        taken = ", ".join(f"{name} is the column {own[name]}" for name in names_in(right) if name in own)
        advice = " lmscli ls reads R's notation." if has_tilde else ""
        raise given.error("This formula has no parameter to fit.", f"Here {taken or 'every name has a value'}.{advice}")
    if clash := set(parameters) & getattr(columns, "symbols", set()):
        raise given.error(f"{min(clash)} is both a parameter and a symbol in the data.", "Rename one of them.")
    return FitFormula(resolved(left, columns) if left else None, renamed(right, own), parameters)


def _as_equation(given: Given, columns: Columns) -> Given:
    """Return the formula with = in place of ~, and y in place of y(x). Any other f(x) on the left is left out."""
    original = given.source.text
    text = re.sub(r"`([^`]+)`", r"{\1}", original)
    text = re.sub(r"^((?:\{[^{}]*\}|[^~=])*)~", lambda found: found[1] + ("=" if found[1].strip() else " "), text)
    if (head := _FUNCTION_HEAD.match(text)) and head[1] not in (*FUNCTIONS, *ALIASES, *FUNCTION_NAMES, *POWERS):
        if not columns.find(head[2]):
            raise no_such_column(head[2], columns, Span(given.source, *head.span(2)))
        is_named = head[1] in columns.names or (len(head[1]) > 1 and columns.find(head[1]))
        text = (f"{head[1]} =" if is_named else "").rjust(head.end()) + text[head.end() :]
    return given if text == original else Given(text, given.origin, given.base)


def _refuse_mistyped_columns(right: Node, parameters: list[str], columns: Columns) -> None:
    """Raise InputError for R's `mpg ~ wt + hpp`, in which a slip in a name would make hpp a parameter."""
    summands = _summands(right)
    has_offset = any(names_in(part) and not set(names_in(part)) & set(parameters) for part in summands)
    for part in (part for part in walk(right) if isinstance(part, Name) and part.name in parameters):
        is_near = len(part.name) > 2 and suggestion(part.name, [name for name in columns.names if len(name) > 1])
        if (is_near and len(parameters) == 1) or (part in summands and (has_offset or len(summands) == 1)):
            error = no_such_column(part.name, columns, part.span)
            raise InputError(error.message, f"{error.hint} If it is a parameter, write = in place of ~.", part.span)


def _refuse_slips(right: Node, parameters: list[str], columns: Columns, column_names: set[str]) -> None:
    bases = [part.operands[0] for part in walk(right) if isinstance(part, Operation) and part.operator == "^"]
    for part in walk(right):
        if not isinstance(part, Name) or part.name in column_names:
            continue
        if part.name in parameters and part.name not in ("min", "max"):
            _refuse_bare_function(part)
        if part.name == "e" and not any(part is base for base in bases):
            hint = "Give the parameter another name, or write exp(1) for the constant."
            raise InputError("e is Euler's number, not a parameter.", hint, part.span)
        for column in columns.names if part.name in parameters else ():
            glued = re.fullmatch(rf"({_SHORT_NAME})(sin|cos|tan|exp|log|ln|sqrt)?{re.escape(column)}(\d?)", part.name)
            if glued and part.name not in GREEK.values() and not _multiplies_a_column(part, right, column_names):
                factor = f"{glued[2]}({column})" if glued[2] else column
                product = f"{glued[1]}*{factor}" + (f"^{glued[3]}" if glued[3] else "")
                hint = f"For a product write {product}; for a parameter, choose another name."
                raise InputError(f"{part.name} is one name, so it does not use {column}.", hint, part.span)


def _refuse_captured(right: Node, parameters: list[str], own: dict[str, str]) -> None:
    """Raise InputError where a letter could be a parameter, or a column of the other case.

    In `a + b*T`, b is likelier a parameter than the column B: it meets another column before any parameter. A formula
    that is in lower case throughout shows that only by a whole term with no parameter.
    """
    keeps_case = any(own.get(name) == name for name in names_in(right))
    offsets = [names for names in map(names_in, _summands(right)) if not set(names) & set(parameters)]

    def has_others(node: Node, name: str) -> bool:
        return bool(own.keys() & (set(names_in(node)) - {name}))

    def is_unattached(node: Node, name: str) -> bool:
        parts = children(node)
        is_product = isinstance(node, Operation) and node.operator == "*"
        has_coefficient = is_product and any(_is_coefficient(factor, parameters, own) for factor in parts)
        return any(
            is_unattached(part, name)
            if has_others(part, name)
            else not has_coefficient and not set(names_in(part)) & set(parameters)
            for part in parts
            if name in names_in(part)
        )

    for part in (part for part in walk(right) if isinstance(part, Name)):
        is_letter = re.fullmatch(r"(?i)[a-wz]\d?", part.name)
        is_doubtful = keeps_case or any(part.name in names and len(names) > 1 for names in offsets)
        is_loose = is_letter and is_doubtful and own.get(part.name, part.name) != part.name
        if is_loose and has_others(right, part.name) and is_unattached(right, part.name):
            hint = f"Write {own[part.name]} for the column, or give the parameter another name."
            raise InputError(f"{part.name} could be a parameter, or the column {own[part.name]}.", hint, part.span)


def _is_coefficient(factor: Node, parameters: list[str], own: dict[str, str]) -> bool:
    names = set(names_in(factor))
    return bool(names & set(parameters)) and not names & own.keys()


def _summands(node: Node) -> list[Node]:
    is_sum = isinstance(node, Operation) and node.operator in ("+", "neg")
    return [part for child in children(node) for part in _summands(child)] if is_sum else [node]


def _multiplies_a_column(name: Name, right: Node, column_names: set[str]) -> bool:
    return any(name.name in names and column_names & set(names) for names in map(names_in, _summands(right)))


def _refuse_glued_calls(right: Node, parameters: list[str]) -> None:
    """Raise InputError for a term such as `asin(x)`, whose function could be a coefficient and something else."""
    for call in (part for part in _summands(right) if isinstance(part, Call)):
        word, inside = call.span.text.partition("(")[0].strip(), ", ".join(map(to_text, call.arguments))
        if word in ("asin", "acos", "atan") and "a" not in parameters:
            hint = f"Write a*{word[1:]}({inside}) for a product, or arc{word[1:]}({inside}) for the inverse function."
        elif word in ("gamma", "zeta", "γ", "ζ"):
            hint = f"Write {word}*({inside}) for a product, or 1*{word}({inside}) for the function."
        else:
            continue
        raise InputError(f"{call.span.text} is ambiguous.", hint, call.span)


def linear_model(equation: FitFormula, response: Node | None, columns: Columns) -> LinearModel:
    """Split a formula into a term for each parameter. Raises InputError if it is not linear in them."""
    try:
        terms = linear_terms(equation.right, equation.parameters)
    except NotLinear as error:
        unknown = [name for name in names_in(equation.right) if name in equation.parameters]
        guess = next(filter(None, (suggestion(name, columns.names) for name in unknown if len(name) > 1)), "")
        hint = f"{guess} Use lmscli nls for a nonlinear fit, or --set for a known value. {_columns_hint('', columns)}"
        raise InputError(error.message, hint.strip(), error.span) from None
    offset = terms.get(None)
    for part in walk(offset or ONE):
        if isinstance(part, Name) and part.name in ("i", "j") and part.name not in columns.names:
            raise InputError(f"{part.name} is the imaginary unit, not a parameter.", "Choose another name.", part.span)
    constant = [name for name in equation.parameters if not set(names_in(terms[name])) & set(columns.names)]
    if len(constant) > 1:
        message = f"Neither {constant[0]} nor {constant[1]} multiplies a column, so they cannot be told apart."
        raise InputError(message, _columns_hint(constant[1], columns), equation.right.span)
    return LinearModel(equation.parameters, [terms[name] for name in equation.parameters], response, offset)
