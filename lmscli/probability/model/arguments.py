"""Reading the arguments of a family: keywords, values, tuples and matrices."""

from lmscli.calculus.atoms import Expr
from lmscli.errors import InputError
from lmscli.probability.model.joint import Model
from lmscli.probability.model.translation import Translator
from lmscli.probability.model.validity import meet_demands
from lmscli.syntax.tree import Array, Name, Node, Operation, children


def keyword_of(argument: Node) -> tuple[str, Node]:
    """Split an argument such as var=4 into its keyword, which is empty if there is none, and its value."""
    match argument:
        case Operation("=", (Name(keyword), value)):
            return keyword, value
    return "", argument


def value_of(model: Model, node: Node) -> Expr:
    """Translate a formula in the model's names. Raises InputError if it can be undefined, as a root of X − 1 can."""
    translator = Translator(model)
    value = translator.value(node)
    meet_demands(model, translator.demands)
    return value


def entries_of(node: Node) -> tuple[Node, ...]:
    """Return the entries of a tuple or a vector, or any other formula as its only entry."""
    return (
        children(node) if isinstance(node, Array) or (isinstance(node, Operation) and node.operator == ",") else (node,)
    )


def rows_of(model: Model, node: Node) -> list[list[Expr]]:
    """Read a matrix written [[a, b], [c, d]] or [a, b; c, d]. A vector is one row."""
    if isinstance(node, Array) and len(node.rows) > 1:
        rows = node.rows
    else:
        items = entries_of(node)
        rows = tuple(map(entries_of, items)) if any(entries_of(item) != (item,) for item in items) else (items,)
    if any(len(row) != len(rows[0]) for row in rows):
        raise InputError("These rows differ in length.", span=node.span)
    return [[value_of(model, entry) for entry in row] for row in rows]
