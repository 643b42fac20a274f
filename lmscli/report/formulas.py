"""Reading the text of a result back as a tree, in the simplest arrangement of its signs and fractions."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from lmscli.errors import LmsError, Source
from lmscli.syntax.indices import is_reduction
from lmscli.syntax.letters import allow_indices, within_problem
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import ONE, Call, Name, Node, Number, Operation, names_in, rewritten, walk
from lmscli.syntax.vocabulary import ALIASES, FUNCTIONS, NAME, canonical_name

HAT = "ˆ"  # ends the name of an estimate in a tree, since a combining mark cannot be part of a name
_APPLIED = re.compile(rf"({NAME})\(")
_GRAMMAR = {*FUNCTIONS, *ALIASES, "sum", "prod", "mean", "not", "and", "or"}


@lru_cache(maxsize=512)
def tree_of(text: str) -> Node | None:
    """Return the tidied tree of a formula that we wrote, or None if the text is not one.

    Our own text has a sign for every product, so a name before a bracket is a function, as in f(x) and var(X).
    """
    text = text.replace("\u0302", HAT)
    applied = {canonical_name(name) for name in _APPLIED.findall(text)} - _GRAMMAR
    try:
        with within_problem(list):  # apart from the user's problem, whose names do not decide how our text reads
            allow_indices()
            return tidied(parse_formula(Source(text), {"E", *applied}))
    except LmsError:
        return None


def is_enclosed(text: str, tree: Node) -> bool:
    """Return whether the text is all in one pair of brackets, which its tree forgets but its neighbours need."""
    return text.startswith("(") and closing(text, 0) == len(text) - 1 and not is_operation(tree, ",")


def closing(text: str, opening: int) -> int:
    """Return the place of the round bracket that closes the one at `opening`, or −1."""
    depth = 0
    for place in range(opening, len(text)):
        depth += (text[place] == "(") - (text[place] == ")")
        if not depth:
            return place
    return -1


def is_operation(node: Node, operator: str) -> bool:
    """Return whether the node applies this operator."""
    return isinstance(node, Operation) and node.operator == operator


def is_open_ended(node: Node) -> bool:
    """Return whether the node is written with Σ or Π, which would seem to take in a factor or a power after it."""
    return isinstance(node, Call) and node.function in ("sum", "prod")


def tidied(node: Node) -> Node:
    """Return a tree of the same value in which each product is one fraction, with at most one sign, at its front.

    So (2/3)*X is 2*X/3, a - (-b) is a + b, (-a - b)/(-c) is (a + b)/c, and -x/(z - 1) is x/(1 - z).
    """

    def change(part: Node) -> Node | None:
        if isinstance(part, Operation) and part.operator in ("*", "neg", "inv"):
            return _fraction(part)
        if isinstance(part, Operation) and part.operator == "+":
            terms = [_fraction(term, is_term=True) for term in part.operands]
            flat = [inner for term in terms for inner in _terms(term)]
            if len(flat) > 1 and (surd := _over_one_denominator(flat[:2])):
                flat[:2] = [surd]
            return Operation("+", tuple(flat)) if len(flat) > 1 else flat[0]
        return None

    return rewritten(node, change)


def _over_one_denominator(terms: Sequence[Node]) -> Node | None:
    """Return 3/4 - √61/4 as (3 - √61)/4, and None for any terms but two fractions of numbers with a root in them."""
    pair = Operation("+", tuple(terms))
    if names_in(pair) or {part.function for part in walk(pair) if isinstance(part, Call)} != {"sqrt"}:
        return None
    parts = []
    for term in terms:
        is_negative = isinstance(term, Operation) and term.operator == "neg"
        above, below = sides_of(term.operands[0] if isinstance(term, Operation) and is_negative else term)
        multiple = above.pop(0) if isinstance(above[0], Number) else ONE
        match multiple, below:
            case Number(top), [Number(bottom)] if (top + bottom).isdigit() and len(top + bottom) < 20 and int(bottom):
                parts.append((is_negative, int(top), above, int(bottom)))
            case _:
                return None
    common = max(bottom for *_, bottom in parts)
    if common != math.lcm(*(bottom for *_, bottom in parts)):
        return None
    tops = []
    for is_negative, multiple_of, factors, bottom_of in sorted(parts, key=lambda part: part[0]):
        product = Operation("*", (Number(str(multiple_of * common // bottom_of)), *factors))
        tops.append(Operation("neg", (product,)) if is_negative else product)
    return _fraction(Operation("*", (Operation("+", tuple(tops)), Operation("inv", (Number(str(common)),)))))


def with_variables_last(node: Node, variables: Collection[str], constants: Collection[str]) -> Node:
    """Return the tree with c·X for X·c, in each product of these names alone. The `constants` must be scalars."""
    last = set(map(Name, variables))
    known = last | set(map(Name, constants))

    def letter(factor: Node) -> Node:
        return factor.operands[0] if isinstance(factor, Operation) and factor.operator == "^" else factor

    def change(part: Node) -> Node | None:
        if not isinstance(part, Operation) or part.operator != "*":
            return None
        above = sides_of(part)[0]
        if not all(isinstance(letter(factor), Number) or letter(factor) in known for factor in above):
            return None
        ordered = sorted(above, key=lambda factor: letter(factor) in last)
        below = (
            with_variables_last(factor, variables, constants) for factor in part.operands if is_operation(factor, "inv")
        )
        return Operation("*", (*ordered, *below))

    return rewritten(node, change)


def sides_of(node: Node) -> tuple[list[Node], list[Node]]:
    """Return the factors above and below the line of a product."""
    factors = node.operands if isinstance(node, Operation) and node.operator == "*" else (node,)
    below = [factor.operands[0] for factor in factors if isinstance(factor, Operation) and factor.operator == "inv"]
    return [factor for factor in factors if not is_operation(factor, "inv")], below


def is_weighted(above: Sequence[Node], below: Sequence[Node], whole: Node) -> bool:
    """Return whether a fraction is a weight times x[n], z⁻¹ or (1/2)^k, which books on signals write apart from it.

    A weight times z is one too, in a `whole` formula that has z⁻¹.
    """
    match above, below:
        case ([Number(), Name("z") | Operation("^", (Name("z"), Number()))] | [Name("z")], [Number()]):
            return any(map(_is_delay, walk(whole)))
        case ([*weight, factor], [Number()]) if not any(map(names_in, weight)):
            return is_operation(factor, "[]") or _is_delay(factor) or _is_geometric(factor)
    return False


def has_subscript(family: Node, whole: Node) -> bool:
    """Return whether a family's index is a subscript, as in Xₙ and in any sum, and not as in a signal x[n]."""
    return (isinstance(family, Name) and family.name[0].isupper()) or any(map(is_reduction, walk(whole)))


def has_gain(below: Sequence[Node]) -> bool:
    """Return whether a denominator is a number times polynomials in z⁻¹. The number then belongs above the line."""
    return len(below) > 1 and isinstance(below[0], Number) and any(map(_is_delay, walk(below[1])))


def _is_delay(node: Node) -> bool:
    match node:
        case Operation("^", (Name(), Operation("neg", (Number(),)))):
            return True
    return False


def _is_geometric(node: Node) -> bool:
    match node:
        case Operation("^", (Operation("*" | "neg") as ratio, exponent)):
            return not names_in(ratio) and bool(names_in(exponent))
    return False


def _terms(node: Node) -> Sequence[Node]:
    return node.operands if isinstance(node, Operation) and node.operator == "+" else [node]


def _factors(node: Node, is_below: bool = False) -> Iterator[tuple[Node | None, bool]]:
    """Yield each factor and whether it divides. None stands for a factor of −1. A fraction that divides stays one."""
    match node:
        case Operation("neg", (operand,)):
            yield None, is_below
            yield from _factors(operand, is_below)
        case Operation("inv", (operand,)) if not is_below:
            yield from _factors(operand, True)
        case Operation("*", factors) if not is_below or not sides_of(node)[1]:
            for factor in factors:
                yield from _factors(factor, is_below)
        case _:
            factor = tidied(node)
            has_become_fraction = is_operation(node, "+") and not is_operation(factor, "+")
            yield from _factors(factor, is_below) if has_become_fraction else [(factor, is_below)]


def _fraction(node: Node, is_term: bool = False) -> Node:
    """Return a product with its sign in front. A term of a sum keeps a minus, which reads as a subtraction."""
    is_negative = False
    above: list[Node] = []
    below: list[Node] = []
    for factor, is_below in _factors(node):
        if factor is None:
            is_negative = not is_negative
            continue
        if all(is_operation(term, "neg") for term in _terms(factor)):
            is_negative, factor = not is_negative, _negated(factor)
        if factor != ONE:
            (below if is_below else above).append(factor)
    differences = [place for place, factor in enumerate(below) if _is_difference(factor)]
    if is_negative and differences and not is_term:
        is_negative, below[differences[0]] = False, _negated(below[differences[0]])
    factors = [*(_numbers_first(above) or [ONE]), *(Operation("inv", (factor,)) for factor in _numbers_first(below))]
    product = Operation("*", tuple(factors)) if len(factors) > 1 else factors[0]
    return Operation("neg", (product,)) if is_negative else product


def _numbers_first(factors: list[Node]) -> list[Node]:
    return sorted(factors, key=lambda factor: not isinstance(factor, Number))


def _is_difference(node: Node) -> bool:
    return [is_operation(term, "neg") for term in _terms(node)] == [False, True]


def _negated(node: Node) -> Node:
    """Return minus a sum, term by term, with the terms that are added before those that are subtracted."""
    added = [term.operands[0] for term in _terms(node) if isinstance(term, Operation) and term.operator == "neg"]
    terms = [*added, *(Operation("neg", (term,)) for term in _terms(node) if not is_operation(term, "neg"))]
    return Operation("+", tuple(terms)) if len(terms) > 1 else terms[0]
