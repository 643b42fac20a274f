"""Text into tokens."""

import re
from typing import NamedTuple

from lmscli import limits
from lmscli.errors import InputError, LimitError, Source, Span
from lmscli.syntax.vocabulary import KEYWORDS, NAME, canonical_name


class Token(NamedTuple):
    """`kind` is `number`, `name`, `braced`, `superscript`, `newline`, `end`, or the operator itself."""

    kind: str
    text: str
    span: Span
    after_space: bool


_PATTERN = re.compile(
    r"(?P<newline>\r\n?|\n)"
    r"|(?P<space>(?:[^\S\r\n]|[\u200b\ufeff⎡⎢⎣⎤⎥⎦])+|#[^\r\n]*)"
    r"|(?P<ellipsis>\.\.\.|…)"
    r"|(?P<date>(?:[12]\d{3}[-/][01]\d[-/][0-3]\d|[0-3]?\d/[0-3]?\d/(?:19|20)\d\d)(?![\d.]))"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)"
    r"|(?P<superscript>[⁻⁺]?[⁰¹²³⁴-⁹]+)"
    r"|(?P<operator>\.T\b|\.'|\*\*|<=|>=|!=|==|&&|[-+*/^()\[\],;=<>~:|!'&−–×·⋅∗÷√≤≥≠∼ᵀᴴ])"
    rf"|(?P<name>np\.array|{NAME}|∞)"
    r"|(?P<braced>\{(?:[^{}\n]|\{[^{}\n]*\})+\})"
)
_SPELLINGS = {
    "**": "^", "==": "=", "&&": "and", "&": "and", "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/",
    "≤": "<=", "≥": ">=", "≠": "!=", "∼": "~", "ᵀ": "T", ".T": "T", ".'": "T", "ᴴ": "'",
}  # fmt: skip
_SUPERSCRIPTS = str.maketrans("⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹", "-+0123456789")
_ADVICE = {
    "%": "Write a percentage as a decimal or a fraction: 0.05 or 5/100.",
    "{": "Braces hold one column name, as in {time (s)}. Group with round brackets.",
    "_": "A name starts with a letter.",
    "\\": "Type plain text, not LaTeX: 1/2, sqrt(2), theta.",
    ".": "Products and powers need no dot: write x*y and x^2.",
    "°": "Angles are in radians: write 30*pi/180.",
} | dict.fromkeys("¼½¾⅓⅔⅛", "Write a fraction with a slash: 1/2.")


def tokenize(source: Source) -> list[Token]:
    text = source.text
    if len(text) > limits.TEXT_LENGTH:
        raise LimitError(
            f"{source.origin} has {len(text):,} characters, past the limit of {limits.TEXT_LENGTH:,}.",
            "Put large data in a CSV file.",
        )
    tokens = []
    position, after_space = 0, False
    while position < len(text):
        found = _PATTERN.match(text, position)
        if not found:
            hint = _ADVICE.get(text[position], "Remove it.")
            raise InputError(f"Cannot read {text[position]!r} here.", hint, Span(source, position, position + 1))
        kind, word = found.lastgroup or "", found[0]
        span = Span(source, position, found.end())
        position = found.end()
        if kind == "space":
            after_space = True
            continue
        if kind == "number":
            word = word.replace("−", "-")
        elif kind == "operator":
            kind = word = _SPELLINGS.get(word, word)
        elif kind == "name":
            word = "inf" if word == "∞" else canonical_name(word)
            kind = word if word in KEYWORDS else kind
        elif kind == "braced":
            word = word[1:-1].strip()
        elif kind == "superscript":
            word = word.translate(_SUPERSCRIPTS)
        elif kind == "date":
            hint = "Give a number of days, or put dates in a data table. If it is arithmetic, add brackets or spaces."
            raise InputError(f"{word} looks like a date.", hint, span)
        elif kind == "ellipsis":
            raise InputError("Entries have been left out here.", "Give every entry, or read a file with @name.", span)
        tokens.append(Token(kind, word, span, after_space))
        after_space = kind == "newline"
    tokens.append(Token("end", "", Span(source, position, position), after_space))
    return tokens


def bare_names(text: str) -> set[str]:
    """The names that stand somewhere in the text with no round bracket after them. Any text can be searched."""
    words = [found for found in _PATTERN.finditer(text) if found.lastgroup != "space"]
    following = [*(found[0] for found in words[1:]), ""]
    return {
        canonical_name(found[0]) if found.lastgroup == "name" else found[0][1:-1].strip()
        for found, after in zip(words, following, strict=False)
        if found.lastgroup == "braced" or (found.lastgroup == "name" and after != "(")
    }
