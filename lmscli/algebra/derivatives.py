"""The derivative of a formula, as another syntax tree. SymPy is not loaded."""

from functools import cache, reduce

from lmscli.algebra.function_table import FUNCTIONS
from lmscli.errors import NotFound, Source
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import ONE, Call, Name, Node, Number, Operation, names_in, rewritten

_ZERO = Number("0")
_SINC = "if(u = 0, 1, sin(u)/u)"  # the table's derivative of sinc uses a function that the grammar lacks


def derivative(node: Node, name: str) -> Node:
    """Return the derivative of a formula by one real variable. That of `if` is the derivative of the branch in force.

    Raises NotFound at a function whose derivative is not known, such as floor.
    """
    if name not in names_in(node):
        return _ZERO
    match node:
        case Name():
            return ONE
        case Operation("+", operands):
            return _sum([derivative(operand, name) for operand in operands])
        case Operation("neg", (operand,)):
            return Operation("neg", (derivative(operand, name),))
        case Operation("*", factors):
            slopes = (derivative(factor, name) for factor in factors)
            return _sum([_product(*factors[:k], slope, *factors[k + 1 :]) for k, slope in enumerate(slopes)])
        case Operation("inv", (operand,)):
            return Operation("neg", (_product(derivative(operand, name), node, node),))
        case Operation("^", (base, exponent)):
            lowered = Operation("^", (base, Operation("+", (exponent, Operation("neg", (ONE,))))))
            by_base = _product(exponent, lowered, derivative(base, name))
            return _sum([by_base, _product(node, Call("log", (base,)), derivative(exponent, name))])
        case Call("if", arguments):
            conditions = range(0, len(arguments) - 1, 2)
            return Call("if", tuple(x if k in conditions else derivative(x, name) for k, x in enumerate(arguments)))
        case Call(function) if function in FUNCTIONS:
            return _of_call(node, name)
    raise NotFound("This has no derivative.", span=node.span)


def _of_call(call: Call, name: str) -> Node:
    entry, arguments = FUNCTIONS[call.function], call.arguments
    if call.function in ("min", "max") and len(arguments) > 2:
        return derivative(reduce(lambda *pair: Call(call.function, pair), arguments), name)
    if call.function != "sinc" and len(entry.derivatives) == len(arguments):
        pairs = [(rule, x) for rule, x in zip(entry.derivatives, arguments, strict=True) if name in names_in(x)]
        if all(rule for rule, _ in pairs):
            return _sum([_product(_filled(rule, call), derivative(x, name)) for rule, x in pairs if rule])
    elif definition := _SINC if call.function == "sinc" else entry.definition:
        return derivative(_filled(definition, call), name)
    raise NotFound(f"The derivative of {call.function} is not known here.", span=call.span)


@cache
def _parsed(rule: str) -> Node:
    return parse_formula(Source(rule))


def _filled(rule: str, call: Call) -> Node:
    """Return a rule of the table with the call in place of f, and its arguments in place of u and v."""
    known: dict[Node, Node] = dict(zip(map(Name, "fuv"), (call, *call.arguments), strict=False))
    return rewritten(_parsed(rule), known.get)


def _sum(terms: list[Node]) -> Node:
    kept = [term for term in terms if term != _ZERO] or [_ZERO]
    return kept[0] if len(kept) == 1 else Operation("+", tuple(kept))


def _product(*factors: Node) -> Node:
    kept = [factor for factor in factors if factor != ONE] or [ONE]
    return _ZERO if _ZERO in kept else kept[0] if len(kept) == 1 else Operation("*", tuple(kept))
