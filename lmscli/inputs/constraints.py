"""Reading --constraint as linear relations on the parameters."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from lmscli.algebra.evaluate import evaluate, is_known
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.errors import InputError, Source, suggestion
from lmscli.inputs.given import Given
from lmscli.inputs.references import with_parameters_braced
from lmscli.inputs.terms import Columns, Points
from lmscli.syntax.linear import linear_terms
from lmscli.syntax.parser import parse_formula, parse_formulas
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Name, Node, Operation, names_in, rewritten, walk
from lmscli.syntax.vocabulary import written_name


class LinearConstraint(NamedTuple):
    """The relation row·θ = bound, or else row·θ ≥ bound, with the `text` that stated it."""

    row: list[Scalar]
    bound: Scalar
    is_equality: bool
    text: str


def read_constraints(givens: Sequence[Given], parameters: list[str], columns: Columns | None) -> list[LinearConstraint]:
    """Read each relation of each --constraint. Raises InputError for one that is strict or not linear."""
    constraints = []
    for given in givens:
        nodes = parse_formulas(with_parameters_braced(given.source, parameters))
        for first, second in pairwise(nodes):
            _refuse_shared_bounds(first, second, parameters)
        constraints += [_constraint(part, parameters, columns) for node in nodes for part in _relations(node)]
    return constraints


def _refuse_shared_bounds(first: Node, second: Node, parameters: list[str]) -> None:
    """Raise InputError for `0 <= a, b <= 1`, which books write for both bounds on both names."""
    if not (isinstance(first, Operation) and isinstance(second, Operation) and first.span and second.span):
        return
    if first.operator != second.operator or first.operator not in ("<=", ">="):
        return
    outer, (a, b) = (first.operands[0], second.operands[1]), (first.operands[1], second.operands[0])
    is_free = not {name for side in outer for name in names_in(side)} & set(parameters)
    if is_free and a != b and to_text(a) in parameters and to_text(b) in parameters:
        low, high, sign = *map(to_text, outer), first.operator
        both = ", ".join(f"{low} {sign} {to_text(name)} {sign} {high}" for name in (a, b))
        hint = f'For both bounds on both, write "{both}". For one on each, give each its own --constraint.'
        raise InputError("This is ambiguous.", hint, first.span.through(second.span))


def nonnegativity(parameters: list[str]) -> list[LinearConstraint]:
    """Return the constraints that keep each parameter at zero or above."""
    return [
        LinearConstraint(
            [ONE if own == name else ZERO for own in parameters], ZERO, False, f"{written_name(name)} >= 0"
        )
        for name in parameters
    ]


def _relations(node: Node) -> list[Node]:
    if isinstance(node, Operation) and node.operator == "and":
        return [part for operand in node.operands for part in _relations(operand)]
    return [node]


def with_parameter_names(node: Node, parameters: list[str], columns: Columns | None) -> Node:
    """Return the formula with each parameter under its own name, where it was called by its column or its term.

    A column matches as it does elsewhere, without its unit or regard to case. A term is one such as x^2, and `{x}^2`
    stays the square of x. The factors of an interaction may come in any order, and the only x of a line is its `slope`.
    """

    def as_column(part: Node) -> Node | None:
        if not (columns and isinstance(part, Name)) or part.name in parameters or is_known(part.name):
            return None
        column = columns.find(part.name)
        is_used = column and any(column in name for name in parameters)
        return Name(column, span=part.span) if column and is_used else None

    def as_parameter(part: Node) -> Node | None:
        if isinstance(part, Name) or to_text(part) not in parameters:
            return None
        is_braced = any(isinstance(x, Name) and x.span.text == f"{{{written_name(x.name)}}}" for x in walk(part))
        return None if is_braced else Name(to_text(part), span=part.span)

    def as_spelled(part: Node) -> Node | None:
        if not (columns and isinstance(part, Name)) or part.name in (*parameters, *columns.names):
            return None
        if part.name == "slope" and not is_known(part.name):
            found = _slope(parameters, columns)
        elif ":" in part.name:
            wanted = sorted(columns.find(each) or each for each in part.name.split(":"))
            found = next((name for name in parameters if sorted(name.split(":")) == wanted), None)
        else:
            try:
                found = to_text(rewritten(parse_formula(Source(part.name)), as_column))
            except InputError:
                return None
        return Name(found, span=part.span) if found and found in parameters else None

    return rewritten(rewritten(rewritten(node, as_column), as_spelled), as_parameter)


def _slope(parameters: list[str], columns: Columns) -> str | None:
    """Return the parameter of the only term beside the intercept, if it is named after that term."""
    others = [name for name in parameters if name != "intercept"]
    if len(others) != 1:
        return None
    words = re.findall(r"\{([^{}]+)\}", others[0]) + re.findall(r"\w+", others[0]) + others
    return others[0] if set(words) & set(columns.names) else None


def _constraint(node: Node, parameters: list[str], columns: Columns | None) -> LinearConstraint:
    if not isinstance(node, Operation) or node.operator not in ("=", "<=", ">="):
        is_strict = isinstance(node, Operation) and node.operator in ("<", ">")
        hint = "A strict one may have no best solution." if is_strict else 'Write each in full: "a >= 0, a + b = 1".'
        raise InputError("A constraint uses =, <= or >=.", hint, node.span)

    named = with_parameter_names(node, parameters, columns)
    names = [part for part in walk(named) if isinstance(part, Name)]
    for name in names:
        if name.name not in parameters:
            _require_constant(name, parameters, columns)
    if not any(name.name in parameters for name in names):
        raise InputError(
            "This constraint has no parameter in it.", f"They are {', '.join(parameters[:20])}.", node.span
        )
    assert isinstance(named, Operation)
    larger, smaller = named.operands[:: -1 if node.operator == "<=" else 1]
    terms = linear_terms(
        Operation("+", (larger, Operation("neg", (smaller,), span=smaller.span)), span=node.span), parameters
    )
    values = {name: evaluate(term) for name, term in terms.items()}
    return LinearConstraint(
        [values.get(name, ZERO) for name in parameters], -values.get(None, ZERO), node.operator == "=", to_text(node)
    )


def refuse_baseline(name: Name, columns: Columns | None) -> None:
    """Raise InputError if a name that is no parameter is a level of a factor, such as the one taken as its baseline."""
    if columns and (level := columns.level_of(columns.find(name.name) or "")):
        hint = f"If it is the baseline, its effect is 0. For another, write factor({level.column.name}, LEVEL)."
        raise InputError(f"The level {name.name} has no parameter in this model.", hint, name.span)


def _require_constant(name: Name, parameters: list[str], columns: Columns | None) -> None:
    listed = f"The parameters are {', '.join(map(written_name, parameters[:20]))}."
    refuse_baseline(name, columns)
    if columns and name.name in columns.names:
        hint = f"{listed} To make the fit pass through a point, write that point's numbers in."
        raise InputError(f"{name.name} is a column of the data, not a parameter.", hint, name.span)
    takes_symbols = columns is None or isinstance(columns, Points)
    # A lone letter is a symbol; anything longer is far likelier a mistyped parameter.
    is_letter = len(name.name) == 1 and not any(len(own) == 1 for own in parameters)
    if is_known(name.name) or name.name in current().symbols or (takes_symbols and is_letter):
        return
    rename = " To call them otherwise, give --names." if columns is None else ""
    constant = "A constant takes --set" + (", or --assume to stay a symbol" if takes_symbols else "")
    hint = f"{suggestion(name.name, parameters)} {listed}{rename} {constant}."
    raise InputError(f"There is no parameter {name.name}.", hint.strip(), name.span)
