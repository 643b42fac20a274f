"""Text as LaTeX text."""

import math
import re
import unicodedata

from lmscli.render.tex.lines import mathematics
from lmscli.render.tex.notation import ACCENTED, RELATIONS, SCRIPTS, SIGNS, legible, notation
from lmscli.render.tex.runs import runs_of_notation
from lmscli.render.tex.widths import CODE_POINT
from lmscli.report.document import Notation

# Only a Unicode engine, with a font that has them, can set other scripts. The rest get the code points.
OTHER_SCRIPTS = r"\providecommand{\lmstext}[3]{\ifdefined\Umathchar\iffontchar\font#2 #1\else#3\fi\else#3\fi}"
_SPECIALS = {
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "`": r"\`{}", '"': r"\texttt{\char34}",
    "*": "{*}",
} | {character: "\\" + character for character in "#$%&_{}"}  # fmt: skip
_PIECE = re.compile(rf"(?P<sign>(?:{ACCENTED}|{SCRIPTS}|(?<=[A-Z])⊥|[{''.join(SIGNS)}]))|(?P<pair>([-',])(?=\3))|.")
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)
_LETTERS = {
    "ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "ı": "i", "§": "S",
    "¶": "P", "£": "pounds", "€": "texteuro",
}  # fmt: skip
_QUOTES = {"‘": "`", "’": "'", "“": "``", "”": "''", "–": "--", "—": "---", "\u00a0": "~"}
_LONGEST_WORD, _FRAGMENT = 20, 8


def prose(text: str) -> str:
    """Return text as LaTeX text, with every special character escaped and mathematical signs in math mode."""
    runs = runs_of_notation(legible(text).split())
    return " ".join(_in_math_mode(words) if is_notation else " ".join(map(_word, words)) for is_notation, words in runs)


def typed(text: str) -> str:
    """Return the user's input in typewriter letters, with every special character escaped."""
    return rf"\texttt{{{' '.join(map(_word, legible(text).split()))}}}"


def _in_math_mode(words: list[str]) -> str:
    """Return notation in math mode, but for the punctuation that belongs to the sentence."""
    clauses = re.split(r"([.:]|[,;](?![^(\[]*[)\]]))(?: |$)", " ".join(words))
    pairs = zip(clauses[::2], [*clauses[1::2], ""], strict=True)
    return " ".join(rf"\({mathematics([Notation(clause)], math.inf)}\){mark}" for clause, mark in pairs if clause)


def _word(word: str) -> str:
    if word in ("<=", ">=", "!="):
        return rf"\({RELATIONS[word]}\)"
    pieces = []
    for found in _PIECE.finditer(word):
        if found["sign"]:
            tex = r"^{\perp}" if found[0] == "⊥" and found.start() else notation(found[0]).strip()
            pieces.append(rf"\({tex}\)")
        else:
            pieces.append(found[0] + "{}" if found["pair"] else _SPECIALS.get(found[0], found[0]))
    step = _FRAGMENT if len(pieces) > _LONGEST_WORD else _LONGEST_WORD
    return r"\allowbreak{}".join("".join(pieces[start : start + step]) for start in range(0, len(pieces), step))


def for_any_engine(tex: str) -> str:
    """Return the LaTeX with each character beyond ASCII as a command, since pdfLaTeX stops at one that it lacks."""
    spelled = re.sub(r"[A-Za-z]?[\u0300-\u036f]+|[^\x00-\x7f]", lambda found: _spelled(found[0]), tex)
    return re.sub(r"[^\x00-\x7f]+", lambda found: _other_script(found[0]), spelled)


def _spelled(character: str) -> str:
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return rf"\{_LETTERS[character]}{{}}" if character in _LETTERS else _QUOTES.get(character, character)


def _other_script(text: str) -> str:
    points = " ".join(f"{ord(character):04X}" for character in text)
    return rf"\lmstext{{{text}}}{{{ord(text[0])}}}{{[U+{points}]}}"


def prose_width(text: str) -> float:
    """Return about how wide the text is when set, in digits."""
    return sum(map(_letter_width, text))


def _letter_width(character: str) -> float:
    if not _spelled(character).isascii() and character not in SIGNS and not re.match(SCRIPTS, character):
        return CODE_POINT
    return 0.7 if character in " ijlt.,:;" else 1.7 if character in "mw%&@" or character.isupper() else 1.1
