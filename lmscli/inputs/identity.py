"""`I` as the identity matrix, in an option whose size the rest of the problem gives."""

import re
from collections.abc import Callable

from lmscli.algebra.scope import current
from lmscli.syntax.tree import Array, Call, Name, Node, Number, Operation, operation, rewritten


def with_identity(typed: Node, size: Callable[[], int]) -> Node:
    """Return the tree with `eye` for each I that is a term or a factor, as in `0.1*I`, and for the likes of `I_3`.

    `size` is called only for a bare I. If it is under 2, I could be the imaginary unit, and is left to be refused.
    """

    def sized(node: Node) -> Node | None:
        if _is_identity(node) and (side := int(_stated_size(node) or size())) > 1:
            return Call("eye", (Number(str(side), span=node.span),), span=node.span)
        return None if isinstance(node, Operation) and node.operator != "," else node

    return typed if (term := _only_term(typed)) is None or (found := rewritten(term, sized)) == term else found


def multiple_of_identity(typed: Node, size: int) -> Node | None:
    """Return the tree of c if the typed one is c·I for an identity of this size, and otherwise None."""
    term = _only_term(typed)
    factors = term.operands if isinstance(term, Operation) and term.operator == "*" else (term,) if term else ()
    identities = [each for each in factors if _is_identity(each) and _stated_size(each) in ("", str(size))]
    if len(identities) != 1:
        return None
    return operation("*", *(Number("1", span=each.span) if each is identities[0] else each for each in factors))


def _only_term(typed: Node) -> Node | None:
    """Return the one expression that was typed. A space before a last I multiplies, for I is no entry of a vector."""
    match typed:
        case Array(((only,),)):
            return only
        case Array(((factor, Name("I") as last),)) if "," not in typed.span.text:
            return operation("*", factor, last)
    return None


def _is_identity(node: Node) -> bool:
    if not isinstance(node, Name) or node.name in current().settings:
        return False
    # I(3) has been read as a product, which it is not.
    is_called = node.span.source.text[node.span.end :].startswith("(")
    return not is_called and re.fullmatch(r"I(_?([2-9]|[1-9]\d{1,5}))?", node.name) is not None


def _stated_size(node: Node) -> str:
    return node.name.lstrip("I_") if isinstance(node, Name) else ""
