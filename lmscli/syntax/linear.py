"""A formula as a linear combination of chosen unknowns."""

from collections.abc import Collection

from lmscli.errors import InputError
from lmscli.syntax.tree import ONE, Call, Name, Node, Number, Operation, names_in

Terms = dict[str | None, Node]


class NotLinear(InputError):
    """A formula is not a linear combination of the unknowns."""


def linear_terms(node: Node, unknowns: Collection[str]) -> Terms:
    """Return the coefficient of each unknown, and under None the constant. Raises NotLinear at a nonlinear part."""
    involved = [name for name in names_in(node) if name in unknowns]
    if not involved:
        return {None: node}
    match node:
        case Name(name):
            return {name: ONE}
        case Operation("neg", (operand,)):
            terms = linear_terms(operand, unknowns).items()
            return {name: Operation("neg", (term,), span=node.span) for name, term in terms}
        case Operation("+", operands):
            gathered: dict[str | None, list[Node]] = {}
            for operand in operands:
                for unknown, term in linear_terms(operand, unknowns).items():
                    gathered.setdefault(unknown, []).append(term)
            return {name: _combined("+", parts, node) for name, parts in gathered.items()}
        case Operation("*", factors):
            varying = [place for place, factor in enumerate(factors) if set(names_in(factor)) & set(involved)]
            if len(varying) == 1:
                before, after = factors[: varying[0]], factors[varying[0] + 1 :]
                terms = linear_terms(factors[varying[0]], unknowns).items()
                return {
                    name: _combined("*", [*before, *([] if term == ONE else [term]), *after], node)
                    for name, term in terms
                }
        case Call("if", arguments) if not any(set(names_in(test)) & set(involved) for test in arguments[:-1:2]):
            return _by_cases(node, unknowns)
    raise NotLinear(f"This is not linear in {' and '.join(involved)}.", span=node.span)


def _by_cases(call: Call, unknowns: Collection[str]) -> Terms:
    """Return the terms of an `if` whose conditions hold no unknown. Each is an `if` with the same conditions."""
    parts, last = call.arguments, len(call.arguments) - 1
    branches = {place: linear_terms(part, unknowns) for place, part in enumerate(parts) if place % 2 or place == last}

    def term(name: str | None) -> Node:
        own = (branches[k].get(name, Number("0")) if k in branches else part for k, part in enumerate(parts))
        return Call("if", tuple(own), span=call.span)

    return {name: term(name) for terms in branches.values() for name in terms}


def _combined(operator: str, parts: list[Node], whole: Node) -> Node:
    return parts[0] if len(parts) == 1 else Operation(operator, tuple(parts), span=whole.span)
