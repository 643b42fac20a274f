"""R's notation for linear models (Wilkinson and Rogers): `mpg ~ wt + hp`, with `:`, `*`, `^`, `/` and `- 1`."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from lmscli import limits
from lmscli.algebra.evaluate import is_known
from lmscli.errors import InputError, LimitError, Source, Span
from lmscli.inputs.factors import Categorical, Interaction, Variable, as_variable, categorical, model_with_factors
from lmscli.inputs.given import Given
from lmscli.inputs.references import FACTOR_CALL, with_braces
from lmscli.inputs.terms import LinearModel, Points, label_of, no_such_column, powers_of, resolved
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import COMPARISONS, Call, Name, Node, Number, Operation, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

_WORD = re.compile(r"\s*(\*\*|[-+*/:^().]|[0-9]+(?![\w.])|`[^`]+`|\{[^{}]+\}|[^\W\d][\w.]*(?:\[[^\[\]]+\])?)")
_OWN_CALL = re.compile(r"(I|C|offset|poly|factor|as\.factor|relevel)\((.*)\)", re.DOTALL)
_POLY = re.compile(r"(.+?),\s*(?:degree\s*=\s*)?([0-9]{1,4})\s*(,\s*raw\s*=\s*T(?:RUE|rue)?\s*)?", re.DOTALL)
_OPERATORS = {"+", "-", "*", "/", ":", "^", "**", "(", ")"}


class RFormula(NamedTuple):
    """The terms of a formula, those of fewer variables first. `response` is None if it had no left side."""

    response: Node | None
    interactions: list[Interaction]
    has_intercept: bool
    offset: Node | None

    @property
    def variables(self) -> list[Variable]:
        """Each variable once, in order."""
        return list(dict.fromkeys(variable for each in self.interactions for variable in each))

    def model(self, response: Node | None, columns: "Points | Table", also: Sequence[Node]) -> LinearModel:
        """Return the linear model, with its factors coded. `also` are further terms that each row must have."""
        read = [*also, self.offset] if self.offset else also
        model = model_with_factors(self.interactions, response, self.has_intercept, columns, read)
        return model._replace(offset=self.offset)


def read_r_formula(given: Given, columns: "Points | Table", also: Sequence[Node] = ()) -> RFormula | None:
    """Return the formula if it has a `~` with only columns on its right, and otherwise None.

    A `.` stands for the columns that are neither on the left nor in `also`. Raises InputError where R would silently
    ignore a part, as in `y ~ x^2`.
    """
    source = given.source
    if not (tilde := re.fullmatch(r"((?:`[^`]*`|\{[^{}]*\}|[^~∼`{])*)[~∼].*", source.text, re.DOTALL)):
        return None
    if mixed := re.search(r"\(\s*[01][^()|]*\|[^()|]+\)", source.text):
        hint = "For an intercept in each level, add the column as a term. For a fit in each, use --by."
        raise InputError("Random effects are not offered.", hint, Span(source, *mixed.span()))
    words = _words(source, tilde.end(1) + 1)
    if not words or not _has_only_columns(words, columns):
        return None
    response = _expression(tilde[1], source, columns) if tilde[1].strip() else None
    taken = {name for term in (response, *also) if term for name in names_in(term)}
    return _Reader(words, columns, taken).formula(response)


def _words(source: Source, position: int) -> list[Span] | None:
    """Return the operators and operands, a call being one operand, or None if the text is not made of such."""
    words, text = [], source.text.rstrip()
    while position < len(text):
        if not (found := _WORD.match(text, position)):
            return None
        position, depth = found.end(), 0
        while found[1][0].isalpha() and position < len(text) and (depth or text[position] == "("):
            depth += {"(": 1, ")": -1}.get(text[position], 0)
            position += 1
        words.append(Span(source, found.start(1), position))
    return words


def _has_only_columns(words: list[Span], columns: "Points | Table") -> bool:
    """Return whether the words are to be read as R's, which they also are if they hold a sign that only R has."""
    if any(word.text in (":", ".") or (_OWN_CALL.fullmatch(word.text) and word.text[0] not in "IC") for word in words):
        return True

    def is_column(name: str) -> bool:
        found = columns.find(name)
        # Beside a column A, the a of `y ~ a*x` is likelier a parameter.
        return found is not None and (found == name or len(name) > 1 or name.lower() in "xy")

    for word in (word for word in words if word.text not in _OPERATORS):
        name = re.fullmatch(r"([^\W\d][\w.]*)(\[.*\])?", word.text)
        if name and not (columns.find(word.text) or columns.find(name[1]) or is_known(word.text)):
            return False  # a parameter, perhaps one such as a[field] or mu.max that the grammar lacks
        inner = own[2] if (own := _OWN_CALL.fullmatch(word.text)) else word.text
        names = names_in(_parsed(inner, word.source, columns))
        if not all(is_column(name) or is_known(name) for name in names):
            return False
    return True


def _parsed(text: str, source: Source, columns: "Points | Table") -> Node:
    text = re.sub(r"""^\s*([^\W\d][\w.]*)\s*==\s*(['"])([^'"]+)\2\s*$""", r"\1[\3]", text)
    braced = with_braces(re.sub(r"`([^`]+)`", r"{\1}", text), columns.find)
    return parse_formula(Source(braced, source.origin))


def _expression(text: str, source: Source, columns: "Points | Table") -> Node:
    own = _OWN_CALL.fullmatch(text.strip())
    term = resolved(_parsed(own[2] if own and own[1] == "I" else text, source, columns), columns)
    is_condition = isinstance(term, Operation) and term.operator in (*COMPARISONS, "and", "or", "not")
    return Call("if", (term, Number("1"), Number("0")), span=term.span) if is_condition else term


class _Reader:
    """A recursive-descent reader of the right side. Each rule returns a list of distinct sets of variables."""

    def __init__(self, words: list[Span], columns: "Points | Table", taken: set[str]) -> None:
        self._words, self._columns, self._taken = words[::-1], columns, taken
        self._last, self._depth = words[-1], 0
        self._order: dict[Variable, int] = {}
        self._has_intercept = True
        self._offsets: list[Node] = []

    def formula(self, response: Node | None) -> RFormula:
        terms = self._sum()
        if self._words:
            raise InputError("An operator is missing here.", "Join the terms with +.", self._words[-1])
        if response and frozenset([response]) in terms:
            raise InputError(f"{label_of(response)} is on both sides.", span=self._last.source.whole())
        interactions = [tuple(sorted(term, key=self._order.__getitem__)) for term in sorted(terms, key=len)]
        offsets = self._offsets
        offset = Operation("+", tuple(offsets)) if len(offsets) > 1 else next(iter(offsets), None)
        return RFormula(response, interactions, self._has_intercept, offset)

    def _take(self, *operators: str) -> Span | None:
        return self._words.pop() if self._words and self._words[-1].text in operators else None

    def _sum(self) -> list[frozenset[Variable]]:
        terms: list[frozenset[Variable]] = []
        sign = self._take("+", "-")
        while True:
            is_removed = sign is not None and sign.text == "-"
            is_alone = len(self._words) < 2 or self._words[-2].text in ("+", "-")
            if is_alone and not self._depth and (constant := self._take("0", "1")):
                self._has_intercept = (constant.text == "1") != is_removed
            elif is_alone and not self._depth and not is_removed and self._words and self._is_offset(self._words[-1]):
                word = self._words.pop()
                self._offsets.append(_expression(word.text.removeprefix("offset"), word.source, self._columns))
            elif not is_removed:
                terms = _distinct([*terms, *self._product()])
            elif not (removed := set(self._product())) & set(terms):
                hint = "In R's notation - takes a term out. For a difference, write I(x - z)."
                raise InputError("What follows is not among the terms before it.", hint, sign)
            else:
                terms = [term for term in terms if term not in removed]
            if not (sign := self._take("+", "-")):
                return terms

    @staticmethod
    def _is_offset(word: Span) -> bool:
        return word.text.startswith("offset(")

    def _product(self) -> list[frozenset[Variable]]:
        terms = self._interaction()
        while sign := self._take("*", "/"):
            right, whole = self._interaction(), frozenset[Variable]().union(*terms)
            if sign.text == "*":
                terms = _distinct([*terms, *right, *_crossed(terms, right)])
            elif any(isinstance(variable, Categorical) for variable in whole):
                terms = _distinct([*terms, *_crossed([whole], right)])
            else:
                raise InputError("In R's notation / nests within a factor.", "For a ratio, write I(x/z).", sign)
        return terms

    def _interaction(self) -> list[frozenset[Variable]]:
        terms = self._power()
        while self._take(":"):
            terms = _crossed(terms, self._power())
        return terms

    def _power(self) -> list[frozenset[Variable]]:
        base = terms = self._operand()
        if sign := self._take("^", "**"):
            exponent = self._words.pop().text if self._words else ""
            if len(base) < 2 or not re.fullmatch("[1-9][0-9]?", exponent):
                hint = "For a power, write I(x^2). (a + b + c)^2 gives the terms and their pairs."
                raise InputError("In R's notation ^ crosses a sum of terms with itself.", hint, sign)
            for _ in range(min(int(exponent), len(base)) - 1):
                terms = _crossed(terms, base)
        return terms

    def _operand(self) -> list[frozenset[Variable]]:
        if opening := self._take("("):
            self._depth += 1
            if self._depth > limits.NESTING:
                raise LimitError(f"The brackets are nested past the limit of {limits.NESTING}.", span=opening)
            terms = self._sum()
            self._depth -= 1
            if not self._take(")"):
                raise InputError("This bracket is never closed.", span=opening)
            return terms
        if not self._words or self._words[-1].text in _OPERATORS:
            raise InputError("A term is missing here.", span=self._words[-1] if self._words else self._last)
        variables = self._variables(self._words.pop())
        for variable in variables:
            self._order.setdefault(variable, len(self._order))
        return [frozenset([variable]) for variable in variables]

    def _variables(self, word: Span) -> Sequence[Variable]:
        columns, own = self._columns, _OWN_CALL.fullmatch(word.text)
        if word.text == ".":
            names = [name for name in columns.names if name != "y"] if isinstance(columns, Points) else columns.filled
            if not isinstance(columns, Points):
                columns.refuse_hidden(set(names) - self._taken)
            return [as_variable(Name(name), columns) for name in names if name not in self._taken]
        if call := FACTOR_CALL.fullmatch(re.sub(r"^C\(", "factor(", word.text)):
            return [categorical(call, columns, word)]
        if own and own[1] == "poly":
            if not (poly := _POLY.fullmatch(own[2])) or not poly[3] or not 1 <= int(poly[2]) <= limits.DEGREE:
                hint = "Write poly(x, 2, raw=TRUE) for x and x^2, which give the same curve."
                raise InputError("R's orthogonal polynomials are not offered.", hint, word)
            return powers_of(_expression(poly[1], word.source, columns), int(poly[2]))
        if own and own[1] != "I":
            hint = "Write factor(cyl) or relevel(field, 'west'), and add offset(z) as a term of its own."
            raise InputError(f"This use of {own[1]} is not understood.", hint, word)
        if re.fullmatch(r"[^\W\d][\w.]*", word.text) and not columns.find(word.text):
            raise no_such_column(word.text, columns, word)
        term = _expression(word.text, word.source, columns)
        if not set(names_in(term)) & set(columns.names):
            raise InputError("In R's notation a term needs a column.", "Put arithmetic inside I(…): I(2*x).", word)
        return [as_variable(term, columns)]


def _distinct(terms: list[frozenset[Variable]]) -> list[frozenset[Variable]]:
    found = list(dict.fromkeys(terms))
    if len(found) > limits.MATRIX_SIDE:
        raise LimitError(f"The formula has over {limits.MATRIX_SIDE:,} terms, the limit.")
    return found


def _crossed(left: list[frozenset[Variable]], right: list[frozenset[Variable]]) -> list[frozenset[Variable]]:
    found: list[frozenset[Variable]] = []
    for first in left:
        found = _distinct([*found, *(first | second for second in right)])
    return found
