"""Indexed families and their sums: X[n], sum(term, n, first, last), mean(X), and lists such as X1, ..., X50.

| text | tree |
|---|---|
| `X[n]`, `Xₙ` | `Operation("[]", (X, n))` |
| `X[1]` | `Name("X[1]")` |
| `X[1..N]`, `X1, ..., XN` | `Operation("[]", (X, Operation("..", (1, N))))` |
| `sum(t, n, a, b)`, `Σ[n=a..b](t)` | `Call("sum", (t, n, a, b))`, and `prod` in the same way |
| `sum(X)`, `prod(X)`, `mean(X)`, `median(X)` | a `Call` with one argument |
| `max(X)`, `min(X)` | `Call("maximum", (X,))` and `Call("minimum", (X,))`, apart from the functions of several values |
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from lmscli.errors import InputError
from lmscli.syntax.tree import Call, Name, Node, Number, Operation, children, names_in, rewritten

INDEX, RANGE = "[]", ".."
REDUCTIONS = {"sum": "sum", "prod": "prod", "mean": "mean", "median": "median", "max": "maximum", "min": "minimum"}
TYPED_NAMES = {own: typed for typed, own in REDUCTIONS.items()}
SIGNS = {"Σ": "sum", "∑": "sum", "Π": "prod", "∏": "prod"}
_MOST_WRITTEN_TERMS = 200


class IndexRange(NamedTuple):
    """The `for n = first..last` of a statement about a family. The letter is None in `X[1..N] ~ …`."""

    letter: Name | None
    first: Node
    last: Node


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


def integer_of(node: Node) -> int | None:
    """Return the value of a tree that is a short typed integer, with or without a minus sign, and otherwise None."""
    match node:
        case Number(text) if text.isdigit() and len(text) < 10:
            return int(text)
        case Operation("neg", (Number() as size,)) if (value := integer_of(size)) is not None:
            return -value
    return None


def numbered_member(name: str) -> tuple[str, int] | None:
    """Return the family and the index of a name such as `X[1]`, and None for any other name."""
    found = re.fullmatch(r"(\w+)\[(-?\d{1,9})\]", name)
    return (found[1], int(found[2])) if found else None


def family_of(name: str) -> str:
    """Return X for a name such as `X[1]`, and any other name as it is."""
    return (numbered_member(name) or (name,))[0]


def explicit(call: Call, families: Mapping[str, IndexRange]) -> Call:
    """Return a reduction with its index and range stated: sum(X^2) as sum(X[n]^2, n, 1, N).

    In the term, a family's name alone stands for its member. Raises InputError unless the term has one range.
    """
    term, *stated = call.arguments
    parts = _outside_reductions(term)
    members = [children(part) for part in parts if is_indexed(part)]
    if not stated:
        listed = [children(place) for _, place in members if isinstance(place, Operation) and place.operator == RANGE]
        overs = [families[part.name] for part in parts if isinstance(part, Name) and part.name in families]
        ranges = set(listed) or {(over.first, over.last) for over in overs}
        if len(ranges) != 1:
            word = TYPED_NAMES[call.function]
            what = "families with different ranges" if ranges else "no indexed family"
            raise InputError(f"This {word} has {what}.", "State its range, as in sum(n^2, n, 1, N).", call.span)
        letters = [place for _, place in members if isinstance(place, Name)]
        letters += [over.letter for over in overs if over.letter]
        unused = next(Name(name) for name in (*"nkml", "n′") if name not in names_in(term))
        stated = [letters[0] if letters else unused, *ranges.pop()]

    def change(part: Node) -> Node | None:
        match part:
            case Name(name) if name in families:
                return Operation(INDEX, (part, stated[0]), span=part.span)
            case Operation("[]", (family, Operation(".."))):
                return Operation(INDEX, (family, stated[0]), span=part.span)
        return part if is_indexed(part) or is_reduction(part) else None

    return Call(call.function, (rewritten(term, change), *stated), span=call.span)


def _outside_reductions(node: Node) -> list[Node]:
    return [] if is_reduction(node) else [node, *(part for own in children(node) for part in _outside_reductions(own))]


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
