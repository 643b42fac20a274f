"""The parser of a probability model's statements."""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from lmscli.errors import InputError, Source, Span, suggestion
from lmscli.syntax import letters
from lmscli.syntax.arrays import ArrayParser
from lmscli.syntax.distributions import SHORT_NAMES, with_entries_listed, with_variance_named
from lmscli.syntax.indices import INDEX, RANGE, IndexRange, integer_node, numbered_member, substituted
from lmscli.syntax.parser import Parser
from lmscli.syntax.small_letters import names_in_law, with_capitals
from lmscli.syntax.tokens import Token, tokenize
from lmscli.syntax.tree import Call, Name, Node, Number, Operation, children, names_in, operation
from lmscli.syntax.vocabulary import CONSTANTS

_EXAMPLE = "Write X ~ Uniform(0, 1) to draw a variable, or Y = 2*X to define one."


class Drawing(NamedTuple):
    """The statement `X, Y | given ~ Family(…)`. With `over`, each name is a family that has a member for each index."""

    names: tuple[Name, ...]
    law: Call
    span: Span
    given: tuple[Name, ...] = ()
    over: IndexRange | None = None


class Definition(NamedTuple):
    """The statement `Y = formula`. With `over`, the name is a family that has a member for each index."""

    names: tuple[Name]
    formula: Node
    span: Span
    over: IndexRange | None = None


Statement = Drawing | Definition


def has_families(source: Source) -> bool:
    """Return whether a model's text has an index: in a range, before a `for`, or on the first name of a statement."""
    tokens = tokenize(source)
    starts = [0, *(place + 1 for place, token in enumerate(tokens) if token.kind in (";", "newline"))]
    return any(token.kind == RANGE or token[:2] == ("name", "for") or token.kind == "..." for token in tokens) or any(
        [token.kind for token in tokens[start : start + 2]] == ["name", "["] for start in starts
    )


def parse_model(source: Source, families: Collection[str]) -> list[Statement]:
    """Parse statements separated by new lines or semicolons, or raise InputError. `families` names the laws."""
    if has_families(source):
        letters.allow_indices()
    parser = _ModelParser(source, families)
    statements, taken = [], set[str]()
    parser.skip("newline", ";")
    while parser.next.kind != "end":
        statement = parser.statement()
        if isinstance(statement, Drawing):
            statement = statement._replace(law=with_capitals(statement.law, statement.names, statement.given, taken))
        taken |= {name.name for name in statement.names}
        taken |= names_in_law(statement.law) if isinstance(statement, Drawing) else set(names_in(statement.formula))
        statements.append(statement)
        if parser.next.kind == ",":
            raise InputError("A comma does not end a statement.", "Use ; or a new line.", parser.next.span)
        if parser.next.kind == "~":
            raise InputError("Two statements have run together.", "Part them with ; or a new line.", parser.next.span)
        if not parser.skip("newline", ";"):
            parser.finish()
    if not statements:
        raise InputError("The model is empty.", _EXAMPLE, source.whole())
    return statements


class _ModelParser(Parser):
    """The parser of statements. Distributions take arguments only after `~`, so elsewhere Gamma is a free name."""

    def __init__(self, source: Source, families: Collection[str]) -> None:
        super().__init__(source)
        self.families = families
        self.is_in_table = False

    def statement(self) -> Statement:
        subjects = self._subjects()
        names = tuple(name for name, _ in subjects)
        given, values = self._given() if self.skip("|") else ((), {})
        mark = self.advance()
        if mark.kind == "~":
            law = self._law(names)
            law = Call(law.function, tuple(substituted(part, values) for part in law.arguments), span=law.span)
            return Drawing(names, law, names[0].span.through(law.span), given, self._range_of(subjects))
        if mark.kind != "=" or given:
            raise InputError("~ is missing here." if given else "~ or = is missing here.", _EXAMPLE, mark.span)
        if len(names) > 1:
            raise InputError("= defines one variable at a time.", "Use a statement for each.", names[1].span)
        is_short_name = self.next.text in SHORT_NAMES and _has_two_arguments(self.tokens[self.position + 1 :])
        if (self.next.text in self.families or is_short_name) and self.after_next.kind == "(":
            raise InputError("A variable is drawn with ~, not =.", f"Write {names[0].name} ~ ….", mark.span)
        formula = self.formula()
        return Definition((names[0],), formula, names[0].span.through(formula.span), self._range_of(subjects))

    def _juxtaposed(self) -> bool:
        return super()._juxtaposed() and not self._is_at("for")

    def _is_at(self, word: str) -> bool:
        return (self.next.kind, self.next.text) == ("name", word)

    def _subjects(self) -> list[tuple[Name, Node | None]]:
        """Parse the names that a statement is about, each with its index. `X[1], ..., X[N]` is X[1..N]."""
        subjects = [self._subject()]
        while self.skip(","):
            if self.next.kind != "...":
                subjects.append(self._subject())
                continue
            dots = self.advance()
            self.skip(",")
            (name, first), (again, last) = map(_with_index_apart, (subjects[0], self._subject()))
            if first is None or last is None or name != again:
                raise InputError("This list cannot be filled in.", "Write X1, ..., X50 or X[1..N].", dots.span)
            subjects = [(name, operation(RANGE, first, last))]
        return subjects

    def _subject(self) -> tuple[Name, Node | None]:
        token = self.advance()
        if token.kind not in ("name", "braced"):
            raise InputError("The name of a variable is needed here.", _EXAMPLE, token.span)
        subject = self.member(token) if self.next.kind == "[" else Name(token.text, span=token.span)
        return (
            (subject, None) if isinstance(subject, Name) else (Name(token.text, span=token.span), children(subject)[1])
        )

    def _given(self) -> tuple[tuple[Name, ...], dict[str, Node]]:
        """Parse the variables after `|`, and the letters that stand for their values, as x does in `Y | X = x`."""
        names: list[Name] = []
        values: dict[str, Node] = {}
        while not names or self.skip(","):
            name, index = self._subject()
            names.append(name)
            if self.skip("="):
                value = self.sum()
                if not isinstance(value, Name) or value.name in CONSTANTS:
                    hint = f"Choose the parameters with if, as in Y ~ Normal(if({name.name} = 0, 1, 2), var=1)."
                    raise InputError("One statement gives the law for every value that is given.", hint, value.span)
                values[value.name] = name if index is None else operation(INDEX, name, index)
        return tuple(names), values

    def _range_of(self, subjects: list[tuple[Name, Node | None]]) -> IndexRange | None:
        """Parse the `for` that may end a statement, and return the range of its families, if it is about any."""
        name, index = subjects[0]
        if other := next((own for own, place in subjects if place != index), None):
            raise InputError("The variables of one statement need the same index.", span=other.span)
        hint = f"Write {name.name}[1..N] ~ …, or {name.name}[n] ~ … for n = 1..N."
        if isinstance(index, Name) and self.next.kind == "," and self.after_next.text in (index.name, "for"):
            self.advance()
        elif not self._is_at("for"):
            if isinstance(index, Operation) and index.operator == RANGE:
                return IndexRange(None, *index.operands)
            if isinstance(index, Name) and (over := self._range_elsewhere(index)):
                return over
            if index is not None:
                raise InputError("The range of this index is missing.", hint, index.span)
            return None
        if self._is_at("for"):
            self.advance()
        letter = self.advance()
        if not isinstance(index, Name) or letter.text != index.name or self.advance().text not in ("=", "in"):
            raise InputError("A for names the index of the variable before the ~ or =.", hint, letter.span)
        return self._ends(index, letter, hint)

    def _range_elsewhere(self, index: Name) -> IndexRange | None:
        """Return the range that other statements give to an index, if they agree on one."""
        here, found = self.position, set()
        for place, token in enumerate(self.tokens[:-2]):
            letter, mark = self.tokens[place + 1 : place + 3]
            if token[:2] == ("name", "for") and letter.text == index.name and mark.text in ("=", "in"):
                self.position = place + 3
                found.add(self._ends(index, letter, ""))
        self.position = here
        return found.pop() if len(found) == 1 else None

    def _ends(self, index: Name, letter: Token, hint: str) -> IndexRange:
        """Parse the indices after `for n =`."""
        listed = [self.sum()]
        while self.skip(",") and self.next.kind not in ("...", RANGE):
            listed.append(self.sum())
        if not self.skip("...", RANGE, ":") or not _counts_up(listed):
            raise InputError("An index counts up in steps of one.", hint, letter.span.through(listed[-1].span))
        self.skip(",")
        over = IndexRange(index, listed[0], self.sum())
        if self.next.kind == ":":
            raise InputError("An index counts up in steps of one.", hint, self.next.span)
        return over

    def _law(self, names: tuple[Name, ...]) -> Call:
        if self._is_at("iid"):
            self.advance()
        token = self.advance()
        family = token.text if token.text in self.families else SHORT_NAMES.get(token.text, "")
        if family not in self.families:
            guess = _OTHER_NAMES.get(token.text.casefold())
            hint = f"Did you mean {guess}?" if guess else suggestion(token.text, self.families)
            hint = _WRITTEN_OUT.get(token.text.casefold(), hint)
            what = f"There is no family called {token.text}." if token.kind == "name" else "A family is needed here."
            raise InputError(what, hint or f"The families are {', '.join(sorted(self.families))}.", token.span)
        if self.next.kind not in ("(", "["):
            raise InputError(f"{token.text} needs its parameters, in brackets.", _EXAMPLE, token.span)
        self.callables, self.is_in_table = self.families if family == "Sum" else (), family == "Table"
        law = self.call(family, token)
        self.callables, self.is_in_table = (), False
        if self._is_at("iid"):
            self.advance()
        if self.next.kind in ("+", "-", "*", "/", "^"):
            raise InputError("A family cannot be part of a formula.", "Draw a variable, then use it.", self.next.span)
        return with_entries_listed(law, names) if family == "Table" else law

    def call(self, function: str, name: Token) -> Call:
        return with_variance_named(super().call(function, name))

    def array(self, opener: Token) -> Node:
        if not self.is_in_table:
            return super().array(opener)
        grid = ArrayParser(self.source)
        grid.tokens, grid.position, grid.depth = self.tokens, self.position, self.depth
        array = grid.array(opener)
        self.position = grid.position
        return array


def _with_index_apart(subject: tuple[Name, Node | None]) -> tuple[Name, Node | None]:
    """Return a name such as X[1] as the family and the index."""
    name = subject[0]
    parts = numbered_member(name.name)
    return (Name(parts[0], span=name.span), integer_node(parts[1], name)) if parts else subject


def _counts_up(listed: list[Node]) -> bool:
    """Return whether the indices typed before the dots, such as the 0, 1 of `0, 1, ..., N-1`, are consecutive."""
    numbers = [
        int(node.text) for node in listed if isinstance(node, Number) and node.text.isdigit() and len(node.text) < 9
    ]
    return len(listed) == 1 or (len(numbers) == len(listed) and all(b == a + 1 for a, b in pairwise(numbers)))


def _has_two_arguments(tokens: list[Token]) -> bool:
    """Return whether the bracket that opens these tokens holds a comma, so that it cannot be a factor."""
    depth = 0
    for token in tokens:
        depth += (token.kind == "(") - (token.kind == ")")
        if depth == 0 or (depth == 1 and token.kind == ","):
            return depth == 1
    return False


_WRITTEN_OUT = {
    "hypergeometric": "For 3 drawn from 4 good and 6 bad, write X ~ Mass(c*binomial(4,X)*binomial(6,3-X), 0<=X<=3).",
    "cauchy": "Write X ~ Density(c/(1 + X^2)).",
}
_OTHER_NAMES = {
    "n": "Normal", "gaussian": "Normal", "u": "Uniform", "exp": "Exponential", "bin": "Binomial", "geo": "Geometric",
    "erlang": "Gamma", "negativebinomial": "Pascal", "pdf": "Density", "pmf": "Mass",
}  # fmt: skip
