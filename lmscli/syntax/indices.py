"""Indexed families and their sums: X[n], sum(term, n, first, last), mean(X), and lists such as X1, ..., X50.

| text | tree |
|---|---|
| `X[n]`, `Xₙ` | `Operation("[]", (X, n))` |
| `X[1..N]`, `X1, ..., XN` | `Operation("[]", (X, Operation("..", (1, N))))` |
| `sum(t, n, a, b)`, `Σ[n=a..b](t)` | `Call("sum", (t, n, a, b))`, and `prod` in the same way |
| `sum(X)`, `prod(X)`, `mean(X)` | a `Call` with one argument |
| `max(X)`, `min(X)` | `Call("maximum", (X,))` and `Call("minimum", (X,))`, apart from the functions of several values |
"""

from collections.abc import Mapping

from lmscli.errors import InputError
from lmscli.syntax.tree import Call, Name, Node, Number, Operation, children, rewritten

INDEX, RANGE = "[]", ".."
REDUCTIONS = {"sum": "sum", "prod": "prod", "mean": "mean", "max": "maximum", "min": "minimum"}
TYPED_NAMES = {own: typed for typed, own in REDUCTIONS.items()}
SIGNS = {"Σ": "sum", "∑": "sum", "Π": "prod", "∏": "prod"}
_MOST_WRITTEN_TERMS = 200


def is_reduction(node: Node) -> bool:
    """Return whether the node is a sum, product, mean, maximum or minimum over an index."""
    return isinstance(node, Call) and node.function in TYPED_NAMES


def is_indexed(node: Node) -> bool:
    """Return whether the node is one member of a family, or a range of members."""
    return isinstance(node, Operation) and node.operator == INDEX


def reduction(call: Call) -> Call:
    """Return the tree of a call of sum, prod, mean, max or min. Raises InputError if its arguments fit no form."""
    match call.arguments:
        case (term, Operation("=", (Name() as index, Operation("..", ends)))):
            return Call(REDUCTIONS[call.function], (term, index, *ends), span=call.span)
        case (_,) | (_, Name(), _, _):
            return Call(REDUCTIONS[call.function], call.arguments, span=call.span)
    hint = f"Write {call.function}(n^2, n, 1, N), or {call.function}(X) over a family X[1..N]."
    raise InputError(f"{call.function} takes a term, its index, and the first and last index.", hint, call.span)


def substituted(node: Node, values: Mapping[str, Node]) -> Node:
    """Return the tree with these names replaced, except where a sum binds one as its index."""

    def change(part: Node) -> Node | None:
        match part:
            case Name(name):
                return values.get(name, part)
            case Call(function, (term, Name(name) as index, *ends)) if is_reduction(part) and name in values:
                inner = substituted(term, {key: value for key, value in values.items() if key != name})
                return Call(function, (inner, index, *(substituted(end, values) for end in ends)), span=part.span)
        return None

    return rewritten(node, change)


def integer_node(value: int, like: Node) -> Node:
    """Return the tree of an integer, at the place of another node."""
    number = Number(str(abs(value)), span=like.span)
    return Operation("neg", (number,), span=like.span) if value < 0 else number


def written_out(call: Call) -> Node:
    """Return a short sum or product between typed integers term by term, and any other unchanged."""
    match call:
        case Call("sum" | "prod", (term, Name(index), Number(first), Number(last))) if (first + last).isdigit():
            is_nested = len(first + last) > 20 or _size(term) > _MOST_WRITTEN_TERMS
            if not is_nested and 0 <= int(last) - int(first) < _MOST_WRITTEN_TERMS:
                terms = [substituted(term, {index: integer_node(k, call)}) for k in range(int(first), int(last) + 1)]
                operator = "+" if call.function == "sum" else "*"
                return Operation(operator, tuple(terms), span=call.span) if len(terms) > 1 else terms[0]
    return call


def _size(node: Node) -> int:
    return 1 + sum(map(_size, children(node)))
