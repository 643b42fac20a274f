"""Reading --fit as an equation in columns and parameters, and refusing its likely slips."""

import re
from typing import NamedTuple

from lmscli.algebra.evaluate import is_known
from lmscli.errors import InputError, suggestion
from lmscli.inputs.fit_notation import in_own_notation
from lmscli.inputs.given import Given
from lmscli.inputs.references import position_in
from lmscli.inputs.terms import (
    Columns,
    LinearModel,
    Points,
    column_for,
    column_terms,
    columns_hint,
    no_such_column,
    refuse_bare_function,
    resolved,
)
from lmscli.syntax.letters import ambiguous, refuse_shadowed_columns
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.printing import to_text
from lmscli.syntax.tokens import bare_names
from lmscli.syntax.tree import ONE, Call, Name, Node, Operation, children, names_in, renamed, rewritten, walk
from lmscli.syntax.vocabulary import GREEK

_SHORT_NAME = rf"(?:[^\W\d]|{'|'.join(GREEK.values())})[\d_]*"


class FitFormula(NamedTuple):
    """A --fit formula in the columns' own names, linear or not. `response` is None if it had no left side."""

    response: Node | None
    right: Node
    parameters: list[str]


def read_equation(given: Given, columns: Columns, x: Given | None = None, y: Given | None = None) -> FitFormula:
    """Read --fit, in which each name that is no column, constant or --set value is a parameter.

    In a table that has no such columns, x and y stand for what the options `x` and `y` name.
    Raises InputError if it has no parameter, or has a likely slip such as `y = ax + b`.
    """
    has_tilde = "~" in given.text
    given, variable = in_own_notation(given, columns, is_x_given=x is not None)
    refuse_shadowed_columns(given.source, columns.names)
    node = parse_formula(given.source)
    left, right = node.operands if isinstance(node, Operation) and node.operator == "=" else (None, node)
    if not isinstance(columns, Points):
        left, right = left and _with_chosen(left, "y", y, columns), _with_chosen(right, variable, x, columns)
    typed = [name for side in (left, right) if side for name in names_in(side)]
    # In `V = v*t`, v is a parameter: the column V has been named exactly.
    names = {name: column_for(name, columns) for name in typed}
    names = {name: found for name, found in names.items() if found == name or found not in typed or position_in(name)}
    own = {name: found for name, found in names.items() if found}
    parameters = [name for name in names_in(right) if name not in own and not is_known(name)]
    if has_tilde:
        _refuse_mistyped_columns(right, parameters, columns)
    _refuse_slips(right, parameters, columns, set(own))
    _refuse_glued_calls(right, parameters)
    _refuse_letter_calls(right, parameters)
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


def _with_chosen(side: Node, name: str, given: Given | None, columns: Columns) -> Node:
    """Return one side of the formula with the term of --x or --y in place of a name, unless that is a column."""
    if not given or name not in names_in(side) or name in columns.names or is_known(name):
        return side
    term, *more = column_terms(given, columns)
    if more:
        message = f"{given.origin} names {len(more) + 1} columns, but {name} in the formula stands for one."
        raise given.error(message, "Write the names of the columns in the formula.")
    return rewritten(side, lambda part: term if part == Name(name) else None)


def _refuse_letter_calls(right: Node, parameters: list[str]) -> None:
    """Raise InputError for the H of `a*H(x - c)`. It has a coefficient already, so it is likelier a function."""
    bare = bare_names(right.span.source.text)
    for product in (part for part in walk(right) if isinstance(part, Operation) and part.operator == "*"):
        for before, letter, bracket in zip(*(product.operands[start:] for start in range(3)), strict=False):
            is_glued = letter.span.end == bracket.span.start and before.span.end < letter.span.start
            is_scaled = isinstance(before, Name) and before.name in parameters
            if is_glued and is_scaled and isinstance(letter, Name) and letter.name in set(parameters) - bare:
                raise ambiguous(letter.span, bracket.span)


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
            refuse_bare_function(part)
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
        hint = f"{guess} Use lmscli nls for a nonlinear fit, or --set for a known value. {columns_hint('', columns)}"
        raise InputError(error.message, hint.strip(), error.span) from None
    offset = terms.get(None)
    for part in walk(offset or ONE):
        if isinstance(part, Name) and part.name in ("i", "j") and part.name not in columns.names:
            raise InputError(f"{part.name} is the imaginary unit, not a parameter.", "Choose another name.", part.span)
    constant = [name for name in equation.parameters if not set(names_in(terms[name])) & set(columns.names)]
    if len(constant) > 1:
        message = f"Neither {constant[0]} nor {constant[1]} multiplies a column, so they cannot be told apart."
        raise InputError(message, columns_hint(constant[1], columns), equation.right.span)
    return LinearModel(equation.parameters, [terms[name] for name in equation.parameters], response, offset)
