"""Finding the runs of notation in a sentence, such as `AᵀA θ = Aᵀb` and `r_x[k]`, which are set in math mode."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from lmscli.render.tex.notation import SCRIPTS
from lmscli.syntax.vocabulary import GREEK

_SIGN = rf"[{''.join(GREEK)}‖⊥∂ℓ∇\u0302ÃÂŝŷȳ]|{SCRIPTS}"
_ALLOWED = re.compile(
    rf"(?:{_SIGN}|[A-Za-z0-9()\[\]|*/+−·,;]|\.(?=\d)|(?<=[A-Za-z])_(?=[a-z]{{1,2}}(?![a-z_]))|(?<=[\w\[])-(?=\w+\]))+"
)
_MARKED = re.compile(rf"{_SIGN}|[A-Za-z*]\[|[A-Za-z]·|^\(?[A-Za-z]_[a-z]")
_OPERATORS = frozenset("=≈+−≤≥≠<>∗")
_SHORT_NAMES = frozenset({"rss", "mse", "dof", "var", "cov", "sd", "trace", "diag"})
_LONGEST = 20


def runs_of_notation(words: Sequence[str]) -> Iterator[tuple[bool, list[str]]]:
    """Yield the words in runs, each with whether it is notation.

    A number, a name such as rss, and a letter that is also an English word are notation only beside an operator.
    """
    cores = [word.rstrip(".,:;") for word in words]
    is_operand = list(map(_is_operand, cores))
    found = [is_operand[place] and _is_marked(cores, words, place) for place in range(len(words))]
    for place, word in enumerate(words[1:-1], 1):
        if word in _OPERATORS and is_operand[place - 1] and is_operand[place + 1]:
            found[place - 1 : place + 2] = [True] * 3
    for is_notation, run in groupby(zip(found, words, strict=True), lambda pair: pair[0]):
        yield is_notation, [word for _, word in run]


def _is_operand(word: str) -> bool:
    """Return whether a word could be notation: its letters stand alone, or in a short product such as AᵀWA or Pb."""
    if len(word) > _LONGEST or not _ALLOWED.fullmatch(word):
        return False
    product = "[A-Z]{1,3}[a-z]?|[a-z]{2}" if _MARKED.search(word) else "[A-Z][a-z]?(?<!A[nst]|I[fnst]|[BM]y|[DNST]o)"
    letters = re.findall("(?<![A-Za-z_])[A-Za-z]+", word)
    return all(len(each) == 1 or each in _SHORT_NAMES or re.fullmatch(product, each) for each in letters)


def _is_marked(cores: Sequence[str], words: Sequence[str], place: int) -> bool:
    """Return whether a word that could be notation cannot be anything else."""
    word = cores[place]
    if word in ("a", "A", "I") and word != words[place]:
        return True  # no article comes before punctuation
    if word == "A":
        is_opening = not place or words[place - 1][-1] in ".:"
        return not is_opening or cores[place + 1 : place + 2] in (["is"], ["and"], ["has"])
    return bool(_MARKED.search(word) or re.fullmatch(r"[b-zB-HJ-Z][)\]]?|\[[A-Z]", word))
