"""The printer of syntax trees, whose text reads back with the same value."""

from lmscli.syntax.indices import TYPED_NAMES
from lmscli.syntax.tree import COMPARISONS, Array, Call, Name, Node, Number, Operation
from lmscli.syntax.vocabulary import written_name

_LEVELS = {"given": 0, ":": 0, "or": 1, "and": 2, "not": 3, "+": 5, "neg": 6, "*": 6, "inv": 6, "^": 8}
_LEVELS |= dict.fromkeys(COMPARISONS, 4)
SUM, PRODUCT, POWER, ATOM = 5, 6, 8, 9


def binding(node: Node) -> int:
    """Return how tightly the node binds. A higher level needs brackets in fewer places."""
    return _LEVELS.get(node.operator, ATOM) if isinstance(node, Operation) else ATOM


def to_text(node: Node, level: int = 0) -> str:
    """Return the text of a node, in brackets if it binds less tightly than `level`."""
    text = _bare(node)
    return f"({text})" if binding(node) < level else text


def _bare(node: Node) -> str:
    match node:
        case Number(text):
            return text
        case Name(name):
            return written_name(name)
        case Call(function, arguments):
            inside = ", ".join(map(to_text, arguments))
            return f"E[{inside}]" if function == "E" else f"{TYPED_NAMES.get(function, function)}({inside})"
        case Array(rows):
            return "[" + "; ".join(", ".join(map(to_text, row)) for row in rows) + "]"
        case Operation("+", (first, *rest)):
            return to_text(first, SUM) + "".join(map(_term, rest))
        case Operation("*", (first, *rest)):
            return to_text(first, PRODUCT) + "".join(map(_factor, rest))
        case Operation("inv"):
            return "1" + _factor(node)
        case Operation("neg", (operand,)):
            return "-" + to_text(operand, PRODUCT)
        case Operation("not", (operand,)):
            return "not " + to_text(operand, binding(node))
        case Operation("'" | "T" as mark, (operand,)):
            return to_text(operand, ATOM) + mark.replace("T", ".T")
        case Operation("^", (base, exponent)):
            return f"{to_text(base, ATOM)}^{to_text(exponent, ATOM)}"
        case Operation("[]", (family, index)):
            return f"{to_text(family)}[{to_text(index)}]"
        case Operation("..", (first, last)):
            return f"{to_text(first)}..{to_text(last)}"
        case Operation(",", items):
            return "(" + ", ".join(map(to_text, items)) + ")"
        case Operation(operator, operands):
            joint = {"given": " | ", ":": ": "}.get(operator, f" {operator} ")
            return joint.join(to_text(operand, binding(node) + 1) for operand in operands)
    raise TypeError(node)


def _term(node: Node) -> str:
    if isinstance(node, Operation) and node.operator == "neg":
        return " - " + to_text(node.operands[0], PRODUCT)
    return " + " + to_text(node, PRODUCT)


def _factor(node: Node) -> str:
    if isinstance(node, Operation) and node.operator == "inv":
        return "/" + to_text(node.operands[0], POWER)
    return "*" + to_text(node, POWER)
