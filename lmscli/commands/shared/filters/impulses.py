"""The unit impulse delta(k), in formulas for sequences."""

import re

from lmscli.errors import InputError, Source
from lmscli.syntax.parser import parse_formulas
from lmscli.syntax.tree import ONE, Call, Node, Number, Operation, rewritten

USUAL_LAGS = "k", "l", "m", "n", "tau"


def parse_sequence(source: Source) -> list[Node]:
    """Parse formulas in which delta(k), δ[k] and u[k] may stand. Each impulse comes back written with `if`."""
    text = re.sub(r"(?<![^\W\d])(δ|delta|u)\[([^\]]*)\]", r"\1(\2)", source.text)
    return [rewritten(formula, _impulse) for formula in parse_formulas(Source(text, source.origin), ("delta",))]


def _impulse(node: Node) -> Node | None:
    """delta(u) is 1 where u = 0, and 0 elsewhere."""
    if not isinstance(node, Call) or node.function != "delta":
        return None
    if len(node.arguments) != 1:
        raise InputError("delta takes one argument.", "Write delta(k) or delta(k - 1).", node.span)
    is_zero = Operation("=", (rewritten(node.arguments[0], _impulse), Number("0")), span=node.span)
    return Call("if", (is_zero, ONE, Number("0")), span=node.span)
