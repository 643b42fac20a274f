"""The syntax tree. Nodes compare by structure, whatever text they came from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from lmscli.errors import Source, Span

NOWHERE = Span(Source(""), 0, 0)


@dataclass(frozen=True)
class Node:
    """A part of a formula, with the `span` of text that it was read from."""

    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Number(Node):
    """An unsigned decimal as it was typed: `3`, `0.250`, `1e-3`."""

    text: str


@dataclass(frozen=True)
class Name(Node):
    """A variable, symbol, column or constant, in its canonical spelling."""

    name: str


@dataclass(frozen=True)
class Operation(Node):
    """`operator` applied to `operands`.

    | operator | operands |
    |---|---|
    | `+`, `*`, `and`, `or` | two or more |
    | `neg`, `inv`, `not`, `'`, `T` | one; a − b is a + neg(b), and a/b is a * inv(b) |
    | `^`, `=`, `!=`, `<`, `<=`, `>`, `>=` | two; `a < b < c` is an `and` of two comparisons |
    | `,` | a tuple in round brackets |
    | `[]`, `..` | two: a family and its index, and the ends of a range; see indices.py |
    | `:`, `given` | two, only as an argument: `key: value` and `quantity | condition` |
    """

    operator: str
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Call(Node):
    """`f(a, b)` or `E[a]`. A keyword argument is an `=` operation."""

    function: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True)
class Array(Node):
    """Rows of entries, not yet known to be of one length. `wrapped` rows may be one long line folded by NumPy."""

    rows: tuple[tuple[Node, ...], ...]
    wrapped: bool = False


ONE = Number("1")
COMPARISONS = frozenset({"=", "!=", "<", "<=", ">", ">="})


def operation(operator: str, *operands: Node) -> Operation:
    """Return the operation, with a span from its first operand to its last."""
    return Operation(operator, operands, span=operands[0].span.through(operands[-1].span))


def children(node: Node) -> tuple[Node, ...]:
    """Return the operands, arguments or entries of a node."""
    match node:
        case Operation(_, operands) | Call(_, operands):
            return operands
        case Array(rows):
            return tuple(entry for row in rows for entry in row)
    return ()


def walk(node: Node) -> Iterator[Node]:
    """Yield the node and all below it, in reading order."""
    yield node
    for child in children(node):
        yield from walk(child)


def names_in(node: Node) -> list[str]:
    """Return the names used, in order of first appearance."""
    return list(dict.fromkeys(part.name for part in walk(node) if isinstance(part, Name)))


def rewritten(node: Node, change: Callable[[Node], Node | None]) -> Node:
    """Return the tree with each node replaced by `change(node)`, unless that is None."""
    if (changed := change(node)) is not None:
        return changed
    match node:
        case Operation(head, parts) | Call(head, parts):
            return type(node)(head, tuple(rewritten(part, change) for part in parts), span=node.span)
        case Array(rows, wrapped):
            return Array(tuple(tuple(rewritten(x, change) for x in row) for row in rows), wrapped, span=node.span)
    return node


def renamed(node: Node, names: Mapping[str, str]) -> Node:
    """Return the tree with each name that is a key of `names` replaced by its value."""
    return rewritten(
        node, lambda part: Name(names.get(part.name, part.name), span=part.span) if isinstance(part, Name) else None
    )
