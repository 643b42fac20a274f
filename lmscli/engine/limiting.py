"""--limit: a report whose every result is the limit of another report's."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import assumed, current
from lmscli.errors import InputError, NoAnswer, NotDetermined, suggestion
from lmscli.inputs.given import Given
from lmscli.report.combination import Combination
from lmscli.report.entries import Entry, MainTable, Report, Slip, Statement, Value, as_lists, leaves
from lmscli.solver.steps import Step, step
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Name, Operation
from lmscli.syntax.vocabulary import INFINITIES, canonical_name


def in_the_limit(report: Report, given: Given) -> Report:
    """Return the report of the limits that `N=inf` asks for. A result that has no limit is null, with the reason.

    Raises InputError unless the text names a symbol of the problem and a value that it can tend to, and NoAnswer if
    none of the results that depend on the symbol has a limit.
    """
    for key, entry in report.entries.items():
        if entry.main:
            report[key]
    if report.save:
        raise InputError("--limit and --residuals cannot be used together.", "Keep one of them.")
    limit = _Limit(given)
    found = limit.of_report(report)
    if report.variables:
        limit.say_what_is_fixed(report)
    failures: list[NoAnswer] = []
    has_limit = False
    for key, entry in sorted(report.entries.items(), key=lambda item: not item[1].main):
        if not entry.wanted or (has_limit and not entry.main):
            continue
        try:
            found[key]
            found.entries[key] = found.entries[key]._replace(main=entry.main)
            has_limit |= limit.changes(report[key])
        except NoAnswer as error:
            if key in report.computed():
                failures.append(type(error)(f"No limit of {key} is given. {error.message}", error.hint))
    if failures and not has_limit:
        raise failures[0]
    return found


class _Limit:
    """One symbol and the value that it tends to."""

    def __init__(self, given: Given) -> None:
        scope = current()
        scope.begin_symbolic()
        from lmscli.calculus.atoms import INFINITY
        from lmscli.calculus.limit import approaches

        known = set(scope.symbols)
        match parse_formula(given.source):
            case Operation("=", (Name(name), Name(word))) if word in INFINITIES:
                self._point, self._text = INFINITY, "∞"
            case Operation("=", (Name(name), Operation("neg", (Name(word),)))) if word in INFINITIES:
                self._point, self._text = -INFINITY, "−∞"
            case Operation("=", (Name(name), node)) if (
                name not in (value := evaluate(node)).symbols and value.is_real()
            ):
                self._point, self._text = value.expr(), value.text() or ""
            case _:
                raise given.error("A limit needs one symbol and a real value.", "Write it like this: --limit N=inf.")
        if name not in known:
            hint = "Leave out its --set." if name in scope.settings else suggestion(name, known) or "Leave it out."
            raise given.error(f"The problem has no symbol {name}.", hint)
        self._name = name
        approaches(name, self._point)

    def __str__(self) -> str:
        return f"{self._name} → {self._text}"

    def changes(self, value: Value) -> bool:
        """Return whether any entry of the value depends on the symbol."""
        return any(self._name in part.symbols for part in _parts(value))

    def say_what_is_fixed(self, report: Report) -> None:
        """Note that the variables stay as they are. That is a caution if a count grows and they are not its samples."""
        from lmscli.algebra.aggregates import Aggregate

        results = _parts([report[key] for key, entry in report.entries.items() if entry.main])
        functions = [part for part in results if part.symbols & set(report.variables)]
        names = ", ".join(report.variables)
        if any(part.expr().has(Aggregate) for part in functions):
            current().note(f"As {self}, the observations are held fixed, or their means if their number grows.")
        elif functions and self._name in assumed().integers:
            current().caution(f"The limit is at a fixed {names}, even if that would grow with {self._name}.")
        elif functions:
            current().note(f"The limit is at a fixed {names}.")

    def of(self, value: Value) -> Value:
        """Return the value with the limit of each entry. Raises NoAnswer if one has none."""
        from lmscli.calculus.limit import limit

        if isinstance(value := as_lists(value), list):
            return [self.of(item) for item in value]
        if isinstance(value, Mapping):
            return {key: self.of(item) for key, item in value.items()}
        if isinstance(value, str) and self._is_named_in(value):
            raise NotDetermined(f"It is given in words, and only for a finite {self._name}.")
        if isinstance(value, bool):
            current().note(f"A yes or a no is true of each {self._name} on the way, and need not be of the limit.")
        if not self.changes(value):
            return value
        if isinstance(value, Combination) and (terms := value.term_values()) and not self.changes(terms):
            return value.with_coefficients(self.of(value.coefficients))
        return limit(_whole(value), self._name, self._point)

    def _of_key(self, report: Report, key: str) -> Value:
        """Return the limit of a key. In a vector of named numbers, one that has none is None if another has one."""
        value, names = report[key], report.entries[key].names
        is_vector = isinstance(value, list) and len(value) == len(names) and all(type(each) is Scalar for each in value)
        if not is_vector:
            return self._explained(value)
        found: list[Value] = []
        failures: dict[int, NoAnswer] = {}
        for place, each in enumerate(value):
            try:
                found.append(self._explained(each))
            except NoAnswer as error:
                found.append(None)
                failures[place] = error
        if failures and not self.changes([each for place, each in enumerate(value) if place not in failures]):
            raise next(iter(failures.values()))
        for place, failure in failures.items():
            current().caution(f"No limit is given for {names[place]} in {key}. {failure.message}")
        return found

    def _explained(self, value: Value) -> Value:
        """Return the limit. A failure adds no condition, and its message says that it is of the limit."""
        try:
            with current().trial():
                return self.of(value)
        except NoAnswer as error:
            message = f"As {self}, {error.message[0].lower()}{error.message[1:]}"
            raise type(error.plain())(message, error.hint) from None

    def of_report(self, report: Report) -> Report:
        """Return the report of the limits. Its identities and second opinion are those of the results themselves."""
        found = Report(f"{report.title}, as {self}")
        found.entries = {key: self._entry(report, key) for key in report.entries}
        found.sections, found.variables, found.unobserved = report.sections, report.variables, report.unobserved
        found.identities, found.second_opinion = report.identities, report.second_opinion
        found.headline = partial(self._headline, report, found)
        found.steps = partial(self._steps, report, found)
        found.slips = partial(self._slips, report)
        found.named = lambda text: (named := report.named(text)) and (self.of_report(named[0]), named[1])
        if table := report.main_table:
            found.main_table = lambda: MainTable(table().header, ([*map(self._cell, row)] for row in table().rows))
        return found

    def _cell(self, value: Value) -> Value:
        """Return the limit of a cell of the main table, or None if it has none."""
        try:
            return self._explained(value)
        except NoAnswer as error:
            current().caution(f"A cell is left empty. {error.message}")
            return None

    def _entry(self, report: Report, key: str) -> Entry:
        own = report.entries[key]
        kept = ("names", "columns", "wanted", "arguments", "known", "subject", "compare", "cases")
        return Entry(own.label, partial(self._of_key, report, key), **{field: getattr(own, field) for field in kept})

    def _headline(self, report: Report, limits: Report) -> Iterator[Statement]:
        statements = list(report.headline())
        if any(self._is_named_in(statement.left) for statement in statements):  # its cases are not those of the limit
            for key, entry in limits.entries.items():
                if entry.main and key in ("estimator", "equation"):
                    yield from (Statement(entry.label, leaf) for leaf in leaves(limits[key]))
            return
        for statement in statements:
            with suppress(NoAnswer):
                yield statement._replace(value=self.of(statement.value))

    def _is_named_in(self, text: str) -> bool:
        return self._name in map(canonical_name, re.findall(r"\w+", text))

    def _steps(self, report: Report, limits: Report) -> Iterator[Step]:
        yield from report.steps()
        lines = []
        for key, entry in report.entries.items():
            with suppress(NoAnswer):
                if entry.wanted and any(key in section.keys for section in report.sections):
                    pairs = zip(leaves(report[key]), leaves(limits[key]), strict=True)
                    lines += [(_whole(old), " → ", _whole(new)) for old, new in pairs if self._is_shown(old, new)]
        yield step(f"Let {self}.", *dict.fromkeys(lines))

    def _is_shown(self, old: Value, new: Value) -> bool:
        return new is not None and self.changes(old)

    def _slips(self, report: Report) -> Iterator[Slip]:
        yield Slip(f"This is the value before the limit {self} is taken.", lambda: report)
        for slip in report.slips():
            yield Slip(slip.hint, partial(self._after, slip))

    def _after(self, slip: Slip) -> Report | Mapping[str, Value]:
        result = slip.solve()
        return self.of_report(result) if isinstance(result, Report) else self.of(result)


def _parts(value: Value) -> Iterator[Scalar]:
    """Yield each scalar in the value, and the coefficients and terms of each combination."""
    for leaf in leaves(value):
        if isinstance(leaf, Combination):
            yield from (*leaf.coefficients, *leaf.term_values())
        elif isinstance(leaf, Scalar):
            yield leaf


def _whole(value: Scalar | Combination) -> Scalar:
    return value.as_scalar() if isinstance(value, Combination) else value
