"""Prose, notation and expressions as LaTeX. Whatever the user wrote comes out as text, never as a command."""

import re
import unicodedata

from lmscli.errors import LmsError, Source
from lmscli.report.document import Bounds, Cell, Grid, Inline, Math
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.printing import ATOM, POWER, PRODUCT, SUM, binding
from lmscli.syntax.tree import Array, Call, Name, Node, Number, Operation
from lmscli.syntax.vocabulary import GREEK

_SPECIALS = {
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "`": "{`}", '"': "''", "’": "'",
    "–": "--", "\n": " ",
} | {character: "\\" + character for character in "#$%&_{}"}  # fmt: skip
_SIGNS = {letter: "\\" + name for letter, name in GREEK.items()} | {
    "≈": r"\approx", "−": "-", "×": r"\times", "·": r"\cdot", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "…": r"\ldots",
    "‖": r"\|", "∫": r"\int", "∑": r"\sum", "∞": r"\infty", "→": r"\to", "∝": r"\propto", "∂": r"\partial", "∈": r"\in",
    "±": r"\pm", "√": r"\surd", "•": r"\bullet", "∏": r"\prod", "µ": r"\mu", "⊥": r"{}^{\perp}", "∇": r"\nabla",
    "←": r"\leftarrow", "⇒": r"\Rightarrow", "∘": r"\circ", "°": r"{}^{\circ}",
}  # fmt: skip
_RAISED = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿᵀᴴᵏᵐⁱ", "0123456789+-nTHkmi", strict=True))
_LOWERED = dict(zip("₀₁₂₃₄₅₆₇₈₉₊₋ₖₘₙᵢⱼₓᵣₚₜₛ", "0123456789+-kmnijxrpts", strict=True))
_SCRIPTS = f"[{''.join(_RAISED)}]+|[{''.join(_LOWERED)}]+"
_OPERATORS = {"=": "=", "!=": r"\ne", "<": "<", "<=": r"\le", ">": ">", ">=": r"\ge", "given": r"\mid", ":": ":"}
_OPERATORS |= {word: rf"\text{{ {word} }}" for word in ("and", "or")}
_BUILT_IN = frozenset(["exp", "log", "sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "min", "max"])
_NOTATION = re.compile(
    rf"(?P<hat>\w\u0302)|(?P<number>\d+\.?\d*(?:e[-+]\d+)?)|(?P<word>[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)*(?!\u0302))"
    rf"|(?P<script>{_SCRIPTS})|(?P<power>\^(?:\d+|\w|\([^()]*\)))|(?P<space> +)|(?P<other><=|>=|!=|.)",
    re.DOTALL,
)
# The working runs letters together for products, as in AᵀWA or Pb. Longer words are words.
_PRODUCT_OF_LETTERS = re.compile(r"[A-Z]{1,3}[a-z]?|d[A-Za-z]|[a-z]")


def prose(text: str) -> str:
    pieces = re.findall(
        rf"\w\u0302|{_SCRIPTS}|.", unicodedata.normalize("NFC", text) if "\u0302" not in text else text, re.DOTALL
    )
    return "".join(map(_prose_piece, pieces))


def _prose_piece(piece: str) -> str:
    if piece in _SPECIALS:
        return _SPECIALS[piece]
    if piece in _SIGNS or piece[0] in _RAISED or piece[0] in _LOWERED or len(piece) > 1:
        return rf"\({notation(piece)}\)"
    # pdfLaTeX stops at a character that it has no glyph for.
    is_latin = "\u00c0" <= piece <= "\u00ff" and piece not in "ÐÞðþ"
    return piece if " " <= piece <= "~" or is_latin else f"{{[}}U+{ord(piece):04X}{{]}}"


def notation(text: str) -> str:
    return "".join(_notation_piece(found.lastgroup or "", found[0]) for found in _NOTATION.finditer(text))


def _notation_piece(kind: str, text: str) -> str:
    match kind:
        case "hat":
            return rf"\hat{{{notation(text[0])}}}"
        case "number":
            return _number(text) if text.isascii() else rf"\text{{{_prose_piece(text[0])}}}" + notation(text[1:])
        case "word":
            return text + " " if _PRODUCT_OF_LETTERS.fullmatch(text) else _name(text)
        case "script":
            mark, table = ("^", _RAISED) if text[0] in _RAISED else ("_", _LOWERED)
            return "{}" + mark + r"{\mathrm{" + "".join(table[character] for character in text) + "}}"
        case "power":
            return "{}^{" + notation(text[2:-1] if text[1] == "(" else text[1:]) + "}"
        case "space":
            return r"\quad " if len(text) > 1 else r"\, "
    if text in _SIGNS or text in ("<=", ">=", "!="):
        return (_SIGNS | _OPERATORS)[text] + " "
    return text if text in "+-=<>()[]/,.;:!|'*?" else rf"\text{{{_prose_piece(text)}}}"


def _number(text: str) -> str:
    figures, _, exponent = text.lower().partition("e")
    return rf"{figures} \times 10^{{{int(exponent)}}}" if exponent else figures


def _name(name: str) -> str:
    found = re.fullmatch(r"([A-Za-z]+?)(?:_([A-Za-z0-9]+)|(\d*))", name)
    if not found:
        return rf"\text{{{prose(name)}}}"
    stem, index = found[1], found[2] or found[3]
    head = rf"\{stem}" if stem in GREEK.values() else stem if len(stem) == 1 else rf"\mathrm{{{stem}}}"
    return f"{{{head}_{{{index}}}}}" if index else head + " "


def expression(text: str) -> str:
    try:
        return _node(parse_formula(Source(text), ("E", "P", "var", "cov", "sd", "rho"))).strip()
    except LmsError:
        return notation(text)


def _node(node: Node, level: int = 0) -> str:
    return rf"\left({_bare(node)}\right)" if binding(node) < level else _bare(node)


def _bare(node: Node) -> str:
    match node:
        case Number(text):
            return _number(text)
        case Name(name):
            return _name(name)
        case Call():
            return _call(node)
        case Array(rows):
            return _matrix([[_node(entry) for entry in row] for row in rows])
        case Operation("+", (first, *rest)):
            terms = (_node(term, SUM + 1) for term in rest)
            return _node(first, SUM) + "".join(f" {term}" if term[0] == "-" else f" + {term}" for term in terms)
        case Operation("*", factors):
            return _product(factors)
        case Operation("inv"):
            return _product((node,))
        case Operation("neg", (operand,)):
            is_signed = isinstance(operand, Operation) and operand.operator == "neg"
            return "-" + _node(operand, POWER if is_signed else PRODUCT)
        case Operation("^", (base, exponent)):
            is_whole = not (isinstance(base, Call) and base.function == "exp") and "times" not in _node(base)
            return f"{{{_node(base, ATOM if is_whole else ATOM + 1)}}}^{{{_node(exponent)}}}"
        case Operation("not", (operand,)):
            return rf"\text{{not }}{_node(operand, SUM)}"
        case Operation(",", items):
            return rf"\left({', '.join(map(_node, items))}\right)"
        case Operation("'", (operand,)):
            return f"{{{_node(operand, ATOM)}}}^{{H}}"
        case Operation("and", (Operation(first, (low, middle)), Operation(second, (again, high)))) if middle == again:
            return f"{_node(low)} {_OPERATORS[first]} {_node(middle)} {_OPERATORS[second]} {_node(high)}"
        case Operation(operator, operands):
            return f" {_OPERATORS[operator]} ".join(_node(operand, binding(node) + 1) for operand in operands)
    raise TypeError(node)


def _product(factors: tuple[Node, ...]) -> str:
    first = factors[0]
    if isinstance(first, Operation) and first.operator == "neg":
        return "-" + _product((first.operands[0], *factors[1:]))
    above = [factor for factor in factors if not (isinstance(factor, Operation) and factor.operator == "inv")]
    below = [factor.operands[0] for factor in factors if isinstance(factor, Operation) and factor.operator == "inv"]
    if not below:
        return _side_by_side(above)
    top, bottom = (_node(part[0]) if len(part) == 1 else _side_by_side(part) for part in (above, below))
    return rf"\frac{{{top or 1}}}{{{bottom}}}"


def _side_by_side(factors: list[Node]) -> str:
    texts = [
        _node(factor, POWER if isinstance(factor, Operation) and factor.operator == "neg" else PRODUCT)
        for factor in factors
    ]
    return "".join(
        (r" \cdot " if re.match(r"\{?(\d|\\frac)", text) else r"\,") * bool(place) + text
        for place, text in enumerate(texts)
    )


def _call(call: Call) -> str:
    parts = [_node(argument) for argument in call.arguments]
    inside = ", ".join(parts)
    match call.function:
        case "sqrt":
            return rf"\sqrt{{{inside}}}"
        case "exp" if len(inside) < 40:
            return f"e^{{{inside}}}"
        case "abs":
            return rf"\left|{inside}\right|"
        case "binomial":
            return rf"\binom{{{parts[0]}}}{{{parts[1]}}}"
        case "factorial":
            return _node(call.arguments[0], ATOM) + "!"
        case "E":
            return rf"E\left[{inside}\right]"
        case "if":
            rows = [rf"{value} & \text{{if }} {when}" for when, value in zip(parts[::2], parts[1::2], strict=False)]
            rows += [rf"{parts[-1]} & \text{{otherwise}}"] * (len(parts) % 2)
            return r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}"
    name = {"gamma": r"\Gamma"}.get(call.function) or (
        rf"\{call.function}" if call.function in _BUILT_IN else rf"\operatorname{{{call.function}}}"
    )
    return rf"{name}\left({inside}\right)"


def _matrix(rows: list[list[str]]) -> str:
    gap = r" \\[3pt] " if any("frac" in entry for row in rows for entry in row) else r" \\ "
    body = gap.join(" & ".join(row) for row in rows)
    # bmatrix stops at ten columns.
    if len(rows[0]) > 10:
        return rf"\left[\begin{{array}}{{{'c' * len(rows[0])}}} {body} \end{{array}}\right]"
    return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}"


def mathematics(parts: Cell) -> str:
    """The parts, to stand in math mode."""
    return " ".join(map(_inline, parts))


def _inline(part: Inline) -> str:
    if isinstance(part, str):
        return rf"\text{{{prose(part)}}}"
    if isinstance(part, Grid):
        rows = enumerate(part.rows)
        return _matrix(
            [
                [rf"\boxed{{{expression(x)}}}" if (r, c) in part.marked else expression(x) for c, x in enumerate(row)]
                for r, row in rows
            ]
        )
    if isinstance(part, Bounds):
        return f"{notation(part.sign)}_{{{expression(part.low)}}}^{{{expression(part.high) if part.high else ''}}}"
    return expression(part.text) if isinstance(part, Math) else notation(part.text)
