"""Answers that are words: yes or no, the case of a system, and lists of names."""

import re

from lmscli.inputs.given import Given
from lmscli.report.judgement import Undecided, Value
from lmscli.report.style import plain_text
from lmscli.syntax.vocabulary import canonical_name

_FLAGS = dict.fromkeys(["yes", "y", "true", "t", "1"], True) | dict.fromkeys(["no", "n", "false", "f", "0"], False)
_CASES = {
    "overdetermined": ["overdetermined", "over"],
    "underdetermined": ["underdetermined", "under"],
    "exactly determined": ["exactlydetermined", "determined", "evendetermined", "criticallydetermined", "square"],
    "rank-deficient": ["rankdeficient", "deficient", "singular"],
}


def are_right_words(answer: Given, truth: Value) -> bool:
    """Return whether the answer says the same as the truth.

    Raises InputError for a word that the key never has, and Undecided for a relation that is written another way.
    """
    flat = truth if isinstance(truth, list) else [truth]
    if all(isinstance(leaf, bool) for leaf in flat):
        words = _words(answer.text.casefold())
        if not set(words) <= _FLAGS.keys():
            raise answer.error("This key is yes or no.", "Write yes or no, or true or false.")
        return [_FLAGS[word] for word in words] == flat
    if isinstance(truth, str) and truth in _CASES:
        word = re.sub(r"[\s_-]", "", answer.text.casefold())
        if not any(word in spellings for spellings in _CASES.values()):
            raise answer.error("This is not one of the cases.", f"They are {', '.join(_CASES)}.")
        return word in _CASES[truth]
    mine, right = ("".join(map(canonical_name, _words(text))) for text in (answer.text, plain_text(truth)))
    if mine.replace("_", "") == right.replace("_", ""):
        return True
    if re.search("[<>=]", right):
        raise Undecided("This key is text, and is compared only letter by letter.", f"It is {plain_text(truth)}.")
    return False


def _words(text: str) -> list[str]:
    return re.findall(r"""[^\s,;\[\]"']+""", text)
