"""The unit impulse delta(k), in formulas for sequences."""

from lmscli.errors import InputError
from lmscli.syntax.tree import ONE, Call, Node, Number, Operation, rewritten


def with_impulses(formula: Node) -> Node:
    """Return the formula with each delta(u) written with `if`."""
    return rewritten(formula, _impulse)


def _impulse(node: Node) -> Node | None:
    """delta(u) is 1 where u = 0, and 0 elsewhere."""
    if not isinstance(node, Call) or node.function != "delta":
        return None
    if len(node.arguments) != 1:
        raise InputError("delta takes one argument.", "Write delta(k) or delta(k - 1).", node.span)
    is_zero = Operation("=", (rewritten(node.arguments[0], _impulse), Number("0")), span=node.span)
    return Call("if", (is_zero, ONE, Number("0")), span=node.span)
