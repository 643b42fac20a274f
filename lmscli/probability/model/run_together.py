"""Products typed as books print them, such as 8xy or aX, which would otherwise become new symbols."""

import re
from collections.abc import Collection, Mapping
from functools import cache

from lmscli.algebra.scope import assumed, current
from lmscli.errors import InputError
from lmscli.syntax.tree import COMPARISONS, Name, Node, Operation, walk
from lmscli.syntax.vocabulary import GREEK

_WORDS = frozenset({*GREEK.values(), "inf", "Inf", "oo"})
_COEFFICIENT = re.compile(rf"(?:{'|'.join(GREEK.values())}|[^\W\d_])\d*")
_LONGEST = 40


def refuse_run_together(name: Name, within: Node, variables: Mapping[str, str], symbols: Collection[str]) -> None:
    """Raise InputError if a new name reads as a product that includes a variable.

    `variables` gives the variable that each spelling stands for, and `symbols` are the names that are used elsewhere.
    """
    word, scope = name.name, current()
    is_declared = name.span.text.startswith("{") or assumed().mentions(word)
    if is_declared or word in _WORDS or len(word) > _LONGEST:
        return
    factors = _factors(word, variables, {*symbols, *scope.settings, "e", "pi"} - {word})
    if len(factors) > 1 and not _bounds_one_of(word, factors, within):
        hint = f"Write {'*'.join(factors)} for the product. For one symbol write {{{word}}}, or choose another name."
        raise InputError(f"{word} would be a new symbol, not a product.", hint, name.span)


def _factors(word: str, variables: Mapping[str, str], symbols: Collection[str]) -> tuple[str, ...]:
    """Split a word into at least one variable, known symbols and one new letter (two in abX), or return nothing."""

    @cache
    def split(rest: str, spare: int, has_variable: bool) -> tuple[str, ...] | None:
        if not rest:
            return () if has_variable else None
        for size in range(len(rest), 0, -1):
            head = rest[:size]
            left = spare - (head not in variables and head not in symbols)
            if left == spare or (left >= 0 and _COEFFICIENT.fullmatch(head)):
                tail = split(rest[size:], left, has_variable or head in variables)
                if tail is not None:
                    return variables.get(head, head), *tail
        return None

    most = 2 if re.match("[a-z]{2}[A-Z]", word) else 1
    return next((found for spare in range(most + 1) if (found := split(word, spare, False))), ())


def _bounds_one_of(word: str, factors: Collection[str], within: Node) -> bool:
    """Return whether the word is compared with one of its factors, as in x > xm, where m is a subscript."""
    for part in walk(within):
        if isinstance(part, Operation) and part.operator in COMPARISONS:
            sides = [side.name for side in part.operands if isinstance(side, Name)]
            if word in sides and any(side in factors for side in sides):
                return True
    return False
