"""Names, numbers and Unicode notation, such as `AᵀA θ̂ = `, in math mode."""

import re
import unicodedata

from lmscli.render.spelling import CONTROLS
from lmscli.report.formulas import closing
from lmscli.syntax.vocabulary import GREEK

SIGNS = {letter: "\\" + name for letter, name in GREEK.items()} | {
    "≈": r"\approx", "−": "-", "×": r"\times", "·": r"\cdot", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "…": r"\ldots",
    "‖": r"\Vert", "∫": r"\int", "∑": r"\sum", "∞": r"\infty", "→": r"\to", "∝": r"\propto", "∂": r"\partial",
    "∈": r"\in", "±": r"\pm", "√": r"\surd", "•": r"\bullet", "∏": r"\prod", "µ": r"\mu", "∇": r"\nabla",
    "←": r"\leftarrow", "⇒": r"\Rightarrow", "∘": r"\circ", "⟨": r"\langle", "⟩": r"\rangle", "∼": r"\sim",
    "∬": r"\iint", "⋯": r"\cdots", "⊥": r"\perp", "′": r"\prime", "ℓ": r"\ell", "≡": r"\equiv", "÷": r"\div",
    "∗": r"\ast",
}  # fmt: skip
RELATIONS = {"=": "=", "!=": r"\ne", "<": "<", "<=": r"\le", ">": ">", ">=": r"\ge"}
_RAISED = dict(
    zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿᵀᴴᵏᵐⁱʲᴺˢ°", [*"0123456789+-n", r"\mathsf{T}", r"\mathsf{H}", *"kmijNs", r"\circ "], strict=True)
)
_LOWERED = dict(zip("₀₁₂₃₄₅₆₇₈₉₊₋ₖₘₙᵢⱼₓᵣₚₜₛₗ", "0123456789+-kmnijxrptsl", strict=True))
SCRIPTS = f"[{''.join(_RAISED)}]+|[{''.join(_LOWERED)}]+"
_ACCENTS = {"\u0302": r"\hat", "\u0304": r"\bar", "\u0303": r"\tilde"}
ACCENTED = f"[A-Za-z{''.join(GREEK)}][{''.join(_ACCENTS)}]"
# Inside \text, MathJax reads no commands and Markdown may find markup, so these are set as mathematics.
_OUTSIDE_TEXT = {character: "\\" + character for character in "#$%&_"} | {
    "\\": r"\backslash ", "{": r"\lbrace ", "}": r"\rbrace ", "^": r"{}^{\wedge}", "~": r"{\sim}", "|": r"\vert ",
    "`": r"\grave{\ }", '"': r"{}^{\prime\prime}", "*": r"{\ast}", "<": "{<}", ">": "{>}", "[": "{[}", "]": "{]}",
    ":": "{:}", "@": "{@}", "!": "{!}",
} | {sign: f"{{{command}}}" for sign, command in SIGNS.items()}  # fmt: skip
_LATIN = "A-Za-zÀ-ÖØ-öø-ɏ"
_PIECE = re.compile(
    rf"(?P<accent>{ACCENTED}[0-9]*)|(?P<number>[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?)|(?P<root>(?:sqrt|√)(?=\())"
    rf"|(?P<word>(?:[{_LATIN}](?![{''.join(_ACCENTS)}]))(?:(?:[{_LATIN}0-9]|_(?=[A-Za-z0-9]))(?![{''.join(_ACCENTS)}]))*)"
    rf"|(?P<greek>[{''.join(GREEK)}][0-9]*)|(?P<script>{SCRIPTS}|(?<=[A-Z])⊥)"
    r"|(?P<mark>(?<=\S)[\^_](?=-?[\w(]))|(?P<star>(?<=[\w)\]])\*(?![\w({]))|(?P<braced>\{.+?\}(?=$|[ *^/),]))"
    r"|(?P<given> \| )|(?P<space>\s+)|(?P<foreign>[^\W\d\x00-\u03ff\u1d00-\u20ff]+)|(?P<other><=|>=|!=|.)",
    re.DOTALL,
)
# The working runs letters together for products, as in AᵀWA or Pb. Longer words are words.
_PRODUCT_OF_LETTERS = re.compile(
    r"(?!of|if|or|is|to|at|in|sd|ln|by|as|on|no|Re|Im|MAP|LMS|MSE)(?:[A-Z]{1,3}[a-z]?|[a-z][A-Za-z]?)"
)
_OPERATORS = frozenset("=≈<>≤≥≠+−-×·∝→")
_MARKED_LETTER = "(?<![a-z])[ÃÂÛŶŝŷŵȳ](?![a-z]{2})"  # one character each, and here not part of a word
_DIGITS_TOGETHER = 20
_LETTERS_TOGETHER = 24


def legible(text: str) -> str:
    """Return the text on one line, with no control character, and no wide form of a sign that TeX gives a meaning."""

    def plain(character: str) -> str:
        if character in "\t\n" or re.match(CONTROLS, character):
            return " " if character.isspace() else "?"
        narrow = unicodedata.normalize("NFKD", character)
        return narrow if character not in SIGNS and re.search(r"[\\{}$&#^_%~<>`*\[\]|!@]", narrow) else character

    return text if text.isascii() and text.isprintable() else "".join(map(plain, text))


def upright(text: str) -> str:
    """Return any text in math mode, letter for letter and upright."""
    pieces = []
    for piece in re.split(rf"([{re.escape(''.join(_OUTSIDE_TEXT))}]|{SCRIPTS}|(?<=-)(?=-))", legible(text)):
        if piece in _OUTSIDE_TEXT:
            pieces.append(_OUTSIDE_TEXT[piece])
        elif re.fullmatch(SCRIPTS, piece):
            pieces.append("{}" + _script(piece))
        else:
            step = _LETTERS_TOGETHER if piece.isascii() else _LETTERS_TOGETHER // 6
            parts = (piece[start : start + step] for start in range(0, len(piece), step))
            pieces.append(r"\allowbreak ".join(rf"\text{{{part}}}" for part in parts))
    return (r"\allowbreak " if len(text) > _LETTERS_TOGETHER // 3 else "").join(filter(None, pieces))


def number(text: str) -> str:
    """Return a decimal in TeX, with its exponent as a power of ten."""
    figures, _, exponent = text.lower().partition("e")
    if len(figures) > _DIGITS_TOGETHER:
        figures = r"\allowbreak ".join(figures[start : start + 10] for start in range(0, len(figures), 10))
    return rf"{figures} \times 10^{{{int(exponent)}}}" if exponent else figures


def name(text: str) -> str:
    """Return a name in TeX: a letter with the rest as its subscript, or else an upright word."""
    found = re.fullmatch(r"([A-Za-z]+)(?:_([A-Za-z0-9]+)|([0-9]*))", text)
    if not found or (len(found[1]) > 1 and found[1] not in GREEK.values()):
        return upright(text)
    head, index = found[1] if len(found[1]) == 1 else "\\" + found[1], found[2] or found[3]
    if not index:
        return head + " " if len(head) > 1 else head
    return f"{head}_{{{name(index).strip() if index in GREEK.values() or len(index) > 2 else index}}}"


def followed(before: str, after: str) -> str:
    """Return two pieces of TeX joined, with an empty base where a script would otherwise have none or be doubled."""
    if after[:1] in ("^", "_") and re.search(r"(?:^|[\^_']|\\,|\\ |\\quad)\s*$", _without_last_group(before)):
        scripts, rest = "", before.rstrip()
        while rest.endswith("}") and (stem := _without_last_group(rest))[-1:] in ("^", "_"):
            scripts, rest = scripts + stem[-1], stem[:-1]
        if not scripts or after[0] in scripts:
            return before + "{}" + after
    return before + after


def _without_last_group(tex: str) -> str:
    tex, depth = tex.rstrip(), 0
    for place in reversed(range(len(tex))):
        depth += (tex[place] == "}") - (tex[place] == "{")
        if not depth:
            return tex[:place] if tex[place] == "{" else tex
    return tex


def notation(text: str) -> str:
    """Return mathematics that is written in Unicode, such as `AᵀA θ̂ = `, in TeX."""
    text = re.sub(_MARKED_LETTER, lambda found: unicodedata.normalize("NFD", found[0]), legible(text))
    tex, position = "", 0
    while found := _PIECE.match(text, position):
        kind, position = found.lastgroup or "", found.end()
        if kind in ("mark", "root") and (argument := _argument(text, position)):
            inside, position = argument
            piece = (r"\sqrt" if kind == "root" else found[0]) + f"{{{notation(inside).strip()}}}"
        elif kind == "space":
            piece = _space(text[: found.start()], found[0], text[position:])
        elif found[0] in ("-", "−") and tex.endswith(r"\quad "):
            piece = "{-}"  # a sign, not a subtraction
        else:
            piece = _piece(kind, found[0])
        # At the very start, a script belongs to the part before this one.
        tex = followed(tex, piece) if tex else piece
    return tex


def _argument(text: str, start: int) -> tuple[str, int] | None:
    """Return the text that a root or a script takes in and the place where it ends, or None if that is unclear."""
    if text[start] == "(":
        end = closing(text, start)
        return (text[start + 1 : end], end + 1) if start < end < start + 60 else None
    first = start + (text[start] == "-")
    found = _PIECE.match(text, first)
    return (text[start : found.end()], found.end()) if found and text[first] != "(" else None


def _space(before: str, space: str, after: str) -> str:
    left, right = before[-1:], after[:1]
    # In [A b] and [θᵀ −1] a space parts entries.
    is_in_row = re.search(r"(?<![\w\u0302*)])\[[^\[\]()]*$", before) and not re.match(r"[-−+=] ", after)
    if len(space) > 1 or (is_in_row and left not in _OPERATORS and left not in ",;"):
        return r"\quad "
    if left in _OPERATORS or right in _OPERATORS:
        return " "
    is_by_word = re.search(f"[{_LATIN}]{{2}}$|[:;]$", before[-2:]) or re.match(
        f"(?!d)[{_LATIN}]{{2}}|[a-z]{{3}}", after
    )
    return r"\allowbreak\ " if is_by_word else r"\allowbreak " if left in (",", ";") else r"\,"


def _script(text: str) -> str:
    if text == "⊥":
        return r"^{\perp}"
    mark, table = ("^", _RAISED) if text[0] in _RAISED else ("_", _LOWERED)
    return f"{mark}{{{''.join(table[character] for character in text)}}}"


def _piece(kind: str, text: str) -> str:
    match kind:
        case "accent":
            return f"{_ACCENTS[text[1]]}{{{SIGNS.get(text[0], text[0])}}}" + (f"_{{{text[2:]}}}" if text[2:] else "")
        case "greek":
            return name(GREEK[text[0]] + text[1:])
        case "number":
            return number(text)
        case "word" if text[0] == "d" and text[1:].rstrip("0123456789") in GREEK.values():
            return "d" + name(text[1:])
        case "word":
            return text if _PRODUCT_OF_LETTERS.fullmatch(text) else name(text)
        case "script":
            return _script(text)
        case "given":
            return r" \mid "
        case "braced" | "foreign":
            return upright(text)
        case "star":
            return r"^{\ast}"
    if sign := (SIGNS | RELATIONS | {"*": r"\cdot", "~": r"\sim", "'": r"^{\prime}"}).get(text):
        return sign + " " if sign[-1].isalpha() else sign
    return text if text in tuple("+-()[]/.,;:!|?") else upright(text)
