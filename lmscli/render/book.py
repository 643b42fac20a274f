"""Expressions as a book writes them, in Unicode on one line: √210/10, 2X/3, σ₁², 0 ≤ Θ ≤ 1.

The grammar reads whatever is written here as the same value. No product is written with a space, since in a matrix
a space parts entries.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from lmscli.report.formulas import (
    HAT,
    has_gain,
    has_subscript,
    is_enclosed,
    is_open_ended,
    is_weighted,
    sides_of,
    tree_of,
)
from lmscli.syntax.printing import ATOM, POWER, PRODUCT, SUM, binding
from lmscli.syntax.tree import ONE, Array, Call, Name, Node, Number, Operation
from lmscli.syntax.vocabulary import GREEK, NAME, canonical_name, written_name

_LETTERS = {name: letter for letter, name in GREEK.items()}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_LOWERED = str.maketrans("0123456789nkmijt", "₀₁₂₃₄₅₆₇₈₉ₙₖₘᵢⱼₜ")
_RELATIONS = {"=": "=", "!=": "≠", "<": "<", "<=": "≤", ">": ">", ">=": "≥"}
_JOINTS = {operator: f" {sign} " for operator, sign in _RELATIONS.items()} | {
    "given": " | ", ":": ": ", "and": " and ", "or": " or ", "..": "..",
}  # fmt: skip
_FUNCTIONS = {"sum": "Σ", "prod": "Π", "maximum": "max", "minimum": "min", "zeta": "ζ"}
_PLAIN_NUMBER = re.compile(r"-?[\d.]+(e[-+]?\d+)?(/\d+)?")
_SYMBOL = re.compile(r"[A-Za-zΑ-ω](?![^\W⁰¹²³⁴-⁹₀-₉ₙₖₘᵢⱼₜΑ-ω]|\()|[Α-ω]_|[A-Za-z]_\w(?![A-Za-z])")
# Before a bracket these read as functions, to the grammar or to people.
_FUNCTION_LETTERS = frozenset("cfghuEFNPQUΓΠΣΦβγζρφ")
_MOST_RAISED_DIGITS = 6


@lru_cache(maxsize=512)
def book_text(text: str) -> str:
    """Return an expression of our grammar as a book writes it. Text that is no expression is returned as it is."""
    if re.fullmatch("[A-Za-z][0-9]*", text):
        return book_name(text)
    if _PLAIN_NUMBER.fullmatch(text) or (tree := tree_of(text)) is None:
        return text
    written = _Writer(tree).write(tree)
    return f"({written})" if is_enclosed(text, tree) else written


def book_name(name: str) -> str:
    """Return a name with its Greek letter and subscript, if that reads back as the same name: `sigma1` as σ₁."""
    if found := re.fullmatch(r"([A-Za-z]+)([0-9]*)(_\w+)?", name):
        letter = _LETTERS.get(found[1], found[1])
        short = letter + (found[2] + found[3] if found[3] else found[2].translate(_LOWERED))
        token = re.match(NAME, short)
        if len(letter) == 1 and token and token[0] == short and canonical_name(short) == name:
            return short
    if re.fullmatch(r"[A-Za-z]\w+\[[A-Za-z]\w*\]", name, re.ASCII):
        return name  # the level of a factor, which a fit reads without braces
    if name.endswith(HAT):
        return book_name(name[:-1]) + "\u0302"
    return "∞" if name == "inf" else written_name(name)


class _Writer:
    """A writer of the parts of one tidied tree."""

    def __init__(self, whole: Node) -> None:
        self.whole = whole

    def operand(self, node: Node, level: int) -> str:
        text = self.write(node)
        is_open = level == ATOM and (text[0] == "√" or text[-1] == "!" or is_open_ended(node))
        return f"({text})" if is_open or binding(node) < level else text

    def index(self, node: Node) -> str:
        return re.sub(" ([-+]) ", r"\1", self.write(node))

    def listed(self, nodes: Sequence[Node]) -> str:
        return ", ".join(map(self.write, nodes))

    def write(self, node: Node) -> str:
        match node:
            case Number(text):
                return text
            case Name(name):
                return book_name(name)
            case Call():
                return self.call(node)
            case Array(rows):
                return "[" + "; ".join(map(self.listed, rows)) + "]"
            case Operation("+", (first, *rest)):
                terms = (self.operand(term, PRODUCT) for term in rest)
                return self.write(first) + "".join(f" - {t[1:]}" if t[0] == "-" else f" + {t}" for t in terms)
            case Operation("*"):
                return self.fraction(*sides_of(node))
            case Operation("neg", (operand,)):
                return "-" + self.operand(operand, PRODUCT)
            case Operation("^", (base, exponent)):
                return self.operand(base, ATOM) + self.exponent(exponent)
            case Operation("[]", (family, index)):
                stem, place = self.write(family), self.index(index)
                is_short = place in tuple("nkmijt") and len(stem) == 1 and stem != "π"
                is_subscript = is_short and has_subscript(family, self.whole)
                return stem + (place.translate(_LOWERED) if is_subscript else f"[{place}]")
            case Operation("'" | "T" as mark, (operand,)):
                return self.operand(operand, ATOM) + mark.replace("T", "ᵀ")
            case Operation("not", (operand,)):
                return "not " + self.operand(operand, binding(node))
            case Operation(",", items):
                return f"({self.listed(items)})"
            case Operation("and", parts):
                return self.conjunction(parts, binding(node) + 1)
            case Operation("..", ends):
                return "..".join(map(self.write, ends))
            case Operation(operator, operands):
                return _JOINTS[operator].join(self.operand(each, binding(node) + 1) for each in operands)
        raise TypeError(node)

    def conjunction(self, parts: Sequence[Node], level: int) -> str:
        """Return conditions joined by `and`, with a < b and b < c as the chain a < b < c."""
        match parts:
            case (Operation("<" | "<=" as first, (low, middle)), Operation("<" | "<=" as second, (again, high))) if (
                middle == again
            ):
                below, between, above = (self.operand(part, SUM) for part in (low, middle, high))
                return below + _JOINTS[first] + between + _JOINTS[second] + above
        return " and ".join(self.operand(part, level - 1) for part in parts)

    def exponent(self, node: Node) -> str:
        text = self.write(node)
        if re.fullmatch(rf"-?[0-9]{{1,{_MOST_RAISED_DIGITS}}}", text):
            return text.translate(_RAISED)
        return f"^{text}" if isinstance(node, Name | Number) or re.fullmatch(r"\|\w+\|", text) else f"^({text})"

    def fraction(self, above: Sequence[Node], below: Sequence[Node]) -> str:
        if not below:
            return self.product(above)
        if is_weighted(above, below, self.whole):
            factor = self.write(above[-1])
            joint = "" if factor[0] == "(" or _SYMBOL.match(factor) else "·"
            return f"({self.fraction(above[:-1] or [ONE], below)}){joint}{factor}"
        if has_gain(below):
            return f"({self.fraction(above, below[:1])})/{self.divisor(below[1:])}"
        return f"{self.product(above)}/{self.divisor(below)}"

    def divisor(self, factors: Sequence[Node]) -> str:
        return self.product(factors) if len(factors) == 1 else f"({self.product(factors)})"

    def product(self, factors: Sequence[Node]) -> str:
        texts = [self.operand(factor, POWER) for factor in factors]
        joints = ("" if _may_touch(*each) else "·" for each in zip(factors, texts, texts[1:], strict=False))
        return texts[0] + "".join(joint + text for joint, text in zip(joints, texts[1:], strict=True))

    def call(self, call: Call) -> str:
        match call.function, call.arguments:
            case "sqrt", (Name() | Number() as radicand,):
                return "√" + self.write(radicand)
            case "sqrt", (radicand,):
                return f"√({self.write(radicand)})"
            case "abs", (argument,) if "|" not in (inside := self.operand(argument, SUM)):
                return f"|{inside}|"
            case "factorial", (argument,):
                return self.operand(argument, ATOM) + "!"
            case "E", arguments:
                return f"E[{self.listed(arguments)}]"
            case "sum" | "prod", (term, index, first, last):
                limits = f"{self.write(index)}={self.index(first)}..{self.index(last)}"
                return f"{_FUNCTIONS[call.function]}[{limits}]({self.write(term)})"
        return f"{_FUNCTIONS.get(call.function, call.function)}({self.listed(call.arguments)})"


def _may_touch(factor: Node, left: str, right: str) -> bool:
    """Return whether two factors read as a product with nothing between them. `factor` is the left one's tree."""
    is_symbol, is_group = bool(_SYMBOL.match(right)), right[0] in "(√"
    if isinstance(factor, Number):
        is_plain = left != "0" and "e" not in left.lower()
        return is_plain and (is_group or right[0] in "ΣΠ" or (is_symbol and right[0] not in "eE"))
    if right.startswith(("Σ[", "Π[")):
        return False
    if left[-1] in "⁰¹²³⁴⁵⁶⁷⁸⁹":
        return is_symbol or is_group
    if left[0] == "(" and left[-1] == ")" and binding(factor) < POWER:
        return is_symbol or is_group
    if not isinstance(factor, Name):
        return False
    if left[-1] in "₀₁₂₃₄₅₆₇₈₉":
        return is_symbol or right[0] == "√"
    if len(left) > 1 or left == "Δ":
        return False
    is_greek = is_symbol and (right[0] in GREEK or left == "π")
    return is_greek or right[0] == "√" or (right[0] == "(" and left not in _FUNCTION_LETTERS)
