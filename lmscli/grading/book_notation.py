"""What books and people write round a value, which the grammar does not read: hats, per cent, left sides and cases."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lmscli.errors import InputError
from lmscli.report.formulas import closing
from lmscli.syntax.vocabulary import ALIASES, FUNCTIONS, NAME, canonical_name

SEPARATORS = r"[,;\n]"
EQUALS = r"(?<![<>!=])=(?!=)"
_COMPARISON = r"[<>≤≥≠=]"
_CASE_WORDS = r"\b(?:for|when|where|if(?!\()|otherwise|elsewhere|else)\b"
_LAST_CASE_WORDS = ("otherwise", "elsewhere", "else")
_PERCENT = re.compile(r"(\{[^{}]*\})|(?<![\w.^])(\d+\.?\d*|\.\d+) ?%")
_INVERSE = re.compile(r"(?<![\w.])(?:(?:np\.|numpy\.)?linalg\.)?inv\(")
_MATRIX_JOINT = r"(?<=[\])\d'⁰¹²³⁴-⁹ᵀᴴTH])[ \t]*(?=\(*\[)| *@ *"
_BRACKETED = r"\((?:[^()]|\([^()]*\))*\)"
# A fraction of two numbers, and the factor after it. 1/2 pi is left out, since it often stands for 1/(2*pi).
_COEFFICIENT = (
    rf"(?<![\w.^/])(?<![\^/]-)(?<!/ )(\d+\.?\d*) ?/ ?(\d+\.?\d*)(?![\d.]|[eE][-+]?\d)( *)"
    rf"(?!(?:pi|and|or|not)\b|π|{_CASE_WORDS})"
    rf"((?:(?:{NAME})(?:{_BRACKETED}|\[[^\[\]]*\])?|√?{_BRACKETED}|√\w+)(?:\^(?:-?[\w.]+|{_BRACKETED})|[⁻⁰¹²³⁴-⁹]+)?)"
)
_APPLIED = re.compile(rf"\s*(?P<name>{NAME})(?:\{{·*\}})?\s*[(\[](?P<inside>·*)[)\]]\s*")


def respelled(text: str) -> str:
    """Return the text with no hats, with ≈ as =, z^{-1} as z^(-1), x_{1} as x_1, and 70% as the decimal 70e-2.

    The left side `ln y` gets its brackets, and inv(M) becomes (M)^(-1).
    """
    text = re.sub("[\u0302ˆ]", "", text.replace("ŷ", "y").replace("ŵ", "w").replace("≈", "="))
    text = re.sub(r"\^\{([-+−]?\d+|[-−]\w+)\}", r"^(\1)", text)
    text = re.sub(r"(?<=\w)_\{(\w+)\}", r"_\1", text)
    text = re.sub(rf"^\s*(ln|log|log10|log2) +({NAME})(?=\s*=)", r"\1(\2)", text)
    while (found := _INVERSE.search(text)) and (end := closing(text, found.end() - 1)) > 0:
        text = f"{text[: found.start()]}{text[found.end() - 1 : end + 1]}^(-1){text[end + 1 :]}"
    return _PERCENT.sub(lambda found: found[1] or f"{found[2]}e-2", text)


def fraction_readings(text: str, needs_space: bool) -> tuple[str, str] | None:
    """Return a text such as `3/4 X` with brackets for each reading: (3/4)*X, and 3/(4*X). Other text gives None."""

    def reading(form: str) -> str:
        return re.sub(_COEFFICIENT, lambda found: found.expand(form) if found[3] or not needs_space else found[0], text)

    usual = reading(r"(\1/\2)*\4")
    return (usual, reading(r"\1/(\2*\4)")) if usual != text else None


def with_matrix_products(text: str) -> str:
    """Return the text with a * before each matrix that follows a number or a matrix, as in 1/20 [14 -6; -6 4]."""

    def joint(found: re.Match[str]) -> str:
        is_inside_matrix = text.count("[", 0, found.start()) > text.count("]", 0, found.start())
        return found[0] if is_inside_matrix else "*"

    return re.sub(_MATRIX_JOINT, joint, text)


def _masked(text: str) -> str:
    """Return the text with a dot for each character inside brackets."""
    characters, depth = [], 0
    for character in text:
        depth -= character in ")]}"
        characters.append("·" if depth > 0 else character)
        depth += character in "([{"
    return "".join(characters)


def split_outside(text: str, pattern: str) -> list[str]:
    """Split the text wherever the pattern matches outside all brackets."""
    cuts = [found.span() for found in re.finditer(pattern, _masked(text))]
    starts, ends = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


def items_of(text: str) -> list[str]:
    """Return the parts between commas, semicolons and new lines outside all brackets."""
    return [part for part in split_outside(text, SEPARATORS) if part.strip()] or [text]


class LeftSide(NamedTuple):
    """An answer's left side: the `name` that it speaks of, and the problem's name for each letter `bound` in it."""

    name: str
    bound: dict[str, str]


def applied_name(side: str, arguments: Sequence[str]) -> LeftSide | None:
    """Read a left side such as g(y), f(t | x), P(K = k | X = x) or E[Θ | X]; return None for any other text.

    A lone letter in the brackets stands for the one of `arguments` in the same place.
    """
    found = _APPLIED.fullmatch(_masked(side))
    if not found or ALIASES.get(found["name"], found["name"]) in FUNCTIONS:
        return None
    inside = side[slice(*found.span("inside"))]
    parts = [[word.strip() for word in part.split("=")] for part in split_outside(inside, "[|,;]")]
    is_query = found["name"] in ("E", "P", "var", "Var", "cov", "Cov") or "|" in inside
    if not is_query and not all(re.fullmatch(rf"{NAME}|\d+", word) for part in parts for word in part):
        return None
    bound = {}
    for place, part in enumerate(parts):
        if len(part) == 2:
            bound[canonical_name(part[1])] = canonical_name(part[0])
        elif place < len(arguments) and found["name"] != "E":
            bound[canonical_name(part[0])] = arguments[place]
    return LeftSide(parts[0][0] if is_query else found["name"], bound)


def with_cases_as_if(text: str) -> str:
    """Rewrite `a for X < 1; b otherwise` or `a, 0 < X < 1` with if(…), keeping any left side. Other text is unchanged.

    Raises InputError if a value has neither a condition nor `otherwise`.
    """
    cut = f"{SEPARATORS}|{_CASE_WORDS}"
    first, *others = split_outside(text, cut)
    marks = re.findall(cut, _masked(text))
    if not any(mark.isalpha() for mark in marks) and not any(_is_condition(part) for part in others):
        return text
    *left, value = split_outside(first, f"{EQUALS}|~")
    cases: list[tuple[str, list[str]]] = [(value, [])]
    for part in filter(str.strip, others):
        if _is_condition(part):
            cases[-1][1].append(f"({part})")
        else:
            cases.append((part, []))
    last = [cases.pop()[0]] if not cases[-1][1] and any(mark in _LAST_CASE_WORDS for mark in marks) else []
    if not cases or not all(conditions for _, conditions in cases):
        hint = "Write X/2 for 0 < X < 1; 1/2 otherwise, or if(0 < X < 1, X/2, 1/2)."
        raise InputError("Each case of this answer needs its condition.", hint)
    arguments = [part for value, conditions in cases for part in (" and ".join(conditions), value)]
    return "=".join([*left, f"if({', '.join(arguments + last)})"])


def _is_condition(text: str) -> bool:
    return bool(re.search(_COMPARISON, _masked(text)))
