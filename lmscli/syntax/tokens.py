"""The tokenizer, which gives each operator and name one spelling and writes out lists such as X1, ..., X50."""

import re
from typing import NamedTuple

from lmscli import limits
from lmscli.errors import InputError, LimitError, Source, Span
from lmscli.syntax.pasted import MODULES
from lmscli.syntax.vocabulary import KEYWORDS, NAME, canonical_name


class Token(NamedTuple):
    """One word. `kind` is `number`, `name`, `braced`, `superscript`, `newline`, `end`, or the operator itself."""

    kind: str
    text: str
    span: Span
    after_space: bool


_PATTERN = re.compile(
    r"(?P<newline>\r\n?|\n)"
    r"|(?P<space>(?:[^\S\r\n]|[\u200b\ufeff⎡⎢⎣⎤⎥⎦])+|#[^\r\n]*)"
    r"|(?P<ellipsis>\.\.\.|…|⋯)"
    r"|(?P<date>(?:[12]\d{3}[-/][01]\d[-/][0-3]\d|[0-3]?\d/[0-3]?\d/(?:19|20)\d\d)(?![\d.]))"
    r"|(?P<number>(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)"
    r"|(?P<superscript>[⁻⁺]?[⁰¹²³⁴-⁹]+)"
    r"|(?P<operator>\.\.|(?<=\s)\|\|(?=\s)|\.T\b|\.'|\*\*|<=|>=|!=|==|&&|[-+*/^()\[\],;=<>~:?|!'&−–×·⋅∗÷√≤≥≠∼ᵀᴴ])"
    rf"|(?P<name>(?:{MODULES})?(?:{NAME})|[∞∑∏])"
    r"|(?P<braced>\{(?:[^{}\n]|\{[^{}\n]*\})+\})"
)
_SPELLINGS = {
    "**": "^", "==": "=", "&&": "and", "&": "and", "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/",
    "≤": "<=", "≥": ">=", "≠": "!=", "∼": "~", "ᵀ": "T", ".T": "T", ".'": "T", "ᴴ": "'", "||": "or",
}  # fmt: skip
_SUPERSCRIPTS = str.maketrans("⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹", "-+0123456789")
_SUBSCRIPTS = dict(zip("ₙₖₘᵢⱼₜ", "nkmijt", strict=True))
_MOST_LISTED = 500
_ADVICE = {
    "$": "Write col(2) for the second column of a table, and a column's name alone in place of data$name.",
    "%": "Write a percentage as a decimal or a fraction: 0.05 or 5/100. For 5% of a column x, write 0.05*x.",
    "{": "Braces hold one column name, as in {time (s)}. Group with round brackets.",
    "_": "A name starts with a letter.",
    "\\": "Type plain text, not LaTeX: 1/2, sqrt(2), theta.",
    ".": "Products and powers need no dot: write x*y and x^2. Write a column's name alone in place of df.name.",
    "°": "Angles are in radians: write 30*pi/180.",
} | dict.fromkeys("¼½¾⅓⅔⅛", "Write a fraction with a slash: 1/2.")


def tokenize(source: Source, has_indices: bool = False) -> list[Token]:
    """Return the tokens of a text, closed by one of kind `end`. With `has_indices`, Xₙ is X[n] and not a name.

    Raises InputError at a character or a date that has no meaning here, and LimitError if the text is too long.
    """
    text = source.text
    if len(text) > limits.TEXT_LENGTH:
        raise LimitError(
            f"{source.origin} has {len(text):,} characters, past the limit of {limits.TEXT_LENGTH:,}.",
            "Put large data in a CSV file.",
        )
    tokens: list[Token] = []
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
        if kind == "name" and has_indices and (member := re.match(f"(.+?)([{''.join(_SUBSCRIPTS)}])", word)):
            position = span.start + member.end()
            stem, mark = Span(source, span.start, position - 1), Span(source, position - 1, position)
            tokens.append(Token("name", canonical_name(member[1]), stem, after_space))
            tokens += _spelled(["[", _SUBSCRIPTS[member[2]], "]"], mark)
            after_space = False
            continue
        if kind == "number":
            word = word.replace("−", "-")
        elif kind == "operator":
            kind = word = _SPELLINGS.get(word, word)
        elif kind == "name":
            word = "inf" if word == "∞" else canonical_name(re.sub(f"^{MODULES}", "", word))
            kind = word if word in KEYWORDS else kind
        elif kind == "braced":
            word = word[1:-1].strip()
        elif kind == "superscript":
            word = word.translate(_SUPERSCRIPTS)
        elif kind == "date":
            hint = "Give a number of days, or put dates in a data table. If it is arithmetic, add brackets or spaces."
            raise InputError(f"{word} looks like a date.", hint, span)
        elif kind == "ellipsis":
            kind = word = "..."
        tokens.append(Token(kind, word, span, after_space))
        after_space = kind == "newline"
    tokens.append(Token("end", "", Span(source, position, position), after_space))
    return _with_lists_filled(tokens) if any(token.kind == "..." for token in tokens) else tokens


def _spelled(words: list[str], span: Span) -> list[Token]:
    """Return tokens for words that the text implies, all at one place."""
    kinds = ("number" if word.isdigit() else "name" if word[0].isalpha() else word for word in words)
    return [Token(kind, word, span, False) for kind, word in zip(kinds, words, strict=True)]


def _with_lists_filled(tokens: list[Token]) -> list[Token]:
    """Write out `X1, ..., X50` and `X1 + ... + X50`. With a letter as the last index they are ranges of a family."""
    filled: list[Token] = []
    position = 0
    while position < len(tokens):
        match tokens[position : position + 5]:
            case [Token("name") as first, Token("," | "+" | "*") as joint, Token("..."), again, Token("name") as last]:
                start = re.fullmatch(r"(.*?\D)(\d{1,9})", first.text)
                if start and again.kind == joint.kind and last.text.startswith(start[1]):
                    filled += _listed(filled, first, joint.kind, last, start[1], int(start[2]))
                    position += 5
                    continue
        filled.append(tokens[position])
        position += 1
    return filled


def _listed(before: list[Token], first: Token, joint: str, last: Token, stem: str, start: int) -> list[Token]:
    """Return the tokens from `first` to `last`. A range takes in the members that end `before`, as in X1, X2, ..."""
    span, end = first.span.through(last.span), last.text.removeprefix(stem)
    previous = before[-2].text if len(before) > 1 and before[-1].kind == joint else ""
    skips = re.fullmatch(re.escape(stem) + r"\d+", previous) and previous != f"{stem}{start - 1}"
    if skips or not re.fullmatch(r"\d{1,9}|[A-Za-z]", end) or (end.isdigit() and int(end) <= start):
        raise InputError("This list does not count up in steps of one.", "Write it as X1, ..., X50.", span)
    if not end.isdigit():
        while len(before) > 1 and (before[-2].text, before[-1].kind) == (f"{stem}{start - 1}", joint):
            first, start = before[-2], start - 1
            del before[-2:]
        words = [stem.rstrip("_"), "[", str(start), "..", end, "]"]
        words = words if joint == "," else ["sum" if joint == "+" else "prod", "(", *words, ")"]
    elif int(end) - start >= _MOST_LISTED:
        hint = f"Write a family: {stem}[{start}..{end}]."
        raise LimitError(f"This list is past the limit of {_MOST_LISTED} names.", hint, span)
    else:
        words = [word for number in range(start, int(end) + 1) for word in (joint, f"{stem}{number}")][1:]
    head, *rest = _spelled(words, span)
    return [head._replace(after_space=first.after_space), *rest]


def bare_names(text: str) -> set[str]:
    """Return the names that stand somewhere in the text with no round bracket after them. Any text can be searched."""
    words = [found for found in _PATTERN.finditer(text) if found.lastgroup != "space"]
    following = [*(found[0] for found in words[1:]), ""]
    return {
        canonical_name(found[0]) if found.lastgroup == "name" else found[0][1:-1].strip()
        for found, after in zip(words, following, strict=False)
        if found.lastgroup == "braced" or (found.lastgroup == "name" and after != "(")
    }
