"""Small letters for the values of variables, as in `X, Y ~ Density(8*x*y, 0 < x < y < 1)` and `Y | X ~ U(0, x)`."""

from collections.abc import Collection, Mapping

from lmscli.syntax.tree import Call, Name, Node, Operation, names_in, renamed
from lmscli.syntax.vocabulary import CONSTANTS

_FORMULAS = ("Density", "Mass", "Elliptical")


def with_capitals(law: Call, drawn: Collection[Name], given: Collection[Name], taken: Collection[str]) -> Call:
    """Return the law with each small letter that stands for a variable replaced by that variable.

    The letter x stands for X if X is `given`, or is `drawn` from a formula, and the law does not use X itself. It keeps
    its own meaning if it is among the names that earlier statements have `taken`.
    """
    is_formula, used = law.function in _FORMULAS, names_in_law(law)
    variables = [name.name for name in (*given, *(drawn if is_formula else ()))]
    reserved = {*taken, *variables, *CONSTANTS}
    capitals = {name.lower(): name for name in variables if name not in used and name.lower() not in reserved}
    change = renamed if is_formula else _with_value_renamed
    return Call(law.function, tuple(change(argument, capitals) for argument in law.arguments), span=law.span)


def names_in_law(law: Call) -> set[str]:
    """Return the names that a law uses, apart from the keywords of its parameters."""
    values = law.arguments if law.function in _FORMULAS else map(_value, law.arguments)
    return {name for value in values for name in names_in(value)}


def _value(argument: Node) -> Node:
    match argument:
        case Operation("=", (Name(), value)):
            return value
    return argument


def _with_value_renamed(argument: Node, names: Mapping[str, str]) -> Node:
    match argument:
        case Operation("=", (Name() as keyword, value)):
            return Operation("=", (keyword, renamed(value, names)), span=argument.span)
    return renamed(argument, names)
