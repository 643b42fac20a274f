"""The result of a call. It holds what has been asked of it so far, and the problem, from which to find the rest."""

import io
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from lmscli.api import questions
from lmscli.api.arguments import Input, answers_from
from lmscli.api.keywords import reworded, reworded_error, rewording
from lmscli.api.literals import literal
from lmscli.api.pool import Session
from lmscli.api.quantities import Description, Quantity, QuantityList
from lmscli.engine.calculation import Question
from lmscli.engine.jobs import Pair
from lmscli.engine.outcome import Outcome
from lmscli.engine.presentation import TABLE_DIGITS
from lmscli.errors import InputError, NoAnswer, suggestion
from lmscli.inputs.given import Given
from lmscli.report.document import Block, Paragraph

if TYPE_CHECKING:
    import sympy

_WIDTH = 100
_REMARKS = ("notes", "conditions")
_LONGEST_REPR = 200


class Record(dict[str, Any]):
    """A dict whose entries are also attributes, such as one of `orders`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no entry {name}. The entries are {', '.join(self)}.")
        return self[name]


class CheckedAnswer(Record):
    """The verdict on one answer, with the entries that JSON has under `checks`. `wrong_entries` count from 1."""

    key: str
    verdict: Literal["correct", "rounded", "wrong"]
    hint: str
    answer: str
    expected: Any
    wrong_entries: list[int]


class _Key(NamedTuple):
    """One value of a problem, as the owner of its quantities. `find` gives the value in the worker."""

    session: Session
    find: questions.Finder
    shown_digits: int
    conditions: tuple[str, ...]

    def digits(self, path: tuple[int | str, ...], count: int) -> str:
        return self.session.ask(Question(partial(questions.more_digits, self.find, path, count), count))

    def to_sympy(self, path: tuple[int | str, ...]) -> "sympy.Expr":
        return self.session.ask(Question(partial(questions.expression, self.find, path)))

    def built(self, value: object, path: tuple[int | str, ...] = ()) -> Any:
        """Return the worker's plain data with a Quantity for each scalar."""
        if isinstance(value, Fraction | Description):
            return Quantity(value, self, path)
        if isinstance(value, dict):
            fields = {name: self.built(item, (*path, name)) for name, item in value.items()}
            if "verdict" not in fields or "hint" not in fields or not isinstance(fields["hint"], str):
                return Record(fields)
            return CheckedAnswer(fields, hint=reworded(fields["hint"], self.session.job.command))
        if not isinstance(value, list):
            return value
        items = [self.built(item, (*path, place)) for place, item in enumerate(value)]
        is_numeric = all(item is None or isinstance(item, Quantity | QuantityList) for item in items)
        return QuantityList(items) if is_numeric else items


class Result:
    """A solved problem. Each key of the command's JSON is an attribute, and `keys()` lists them.

    The main keys are found by the call, and each other key when it is first read. A key that this problem leaves
    without a value is None, and `reason` says why. `str()` gives the tables. A result can be pickled.
    """

    def __init__(self, session: Session) -> None:
        opening = session.ask(Question(questions.opening))
        self._session, self._keys, self._digits = session, opening.keys, opening.digits
        self._main_keys = opening.main_keys
        self._values: dict[str, Any] = {}
        self._reasons: dict[str, NoAnswer] = {}
        self._outcomes: dict[str, Outcome] = {}
        for key, found in opening.found.items():
            self._keep(key, found)

    def keys(self) -> list[str]:
        """Return the names of the result's keys, in the order of JSON."""
        return list(self._keys)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._keys:
            hint = f"{suggestion(name, self._keys)} The keys are {', '.join(self._keys)}."
            raise AttributeError(f"There is no key {name}. {hint.strip()}")
        return self._value(name)

    def __getitem__(self, name: str) -> Any:
        """Return a key, or an entry as --get names it: `solution.x`, or `solution.1` counting from 1."""
        if not isinstance(name, str):
            raise TypeError("A result is indexed by the name of a key. For an entry, index the key: fit.solution[0].")
        if name in self._keys:
            return self._value(name)
        key, path = self._session.ask(Question(partial(questions.location, name)))
        value = self._value(key)
        for place in path:
            value = value[place]
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __contains__(self, name: object) -> bool:
        return name in self._keys

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._keys]

    def reason(self, key: str) -> NoAnswer | None:
        """Return the error that says why a key is None, or None if it has a value. Its class is the kind of reason."""
        self[key]
        return self._reasons.get(key)

    def check(
        self, answers: Mapping[str, Input] | None = None, /, *, tolerance: float | str | None = None, **named: Input
    ) -> list[CheckedAnswer]:
        """Judge your own answers, given by key: `check(rss=6)`, or `check({"solution.x": 1.4, "var(X)": 12})`.

        With `tolerance`, decimals within that relative error are also accepted. Raises InputError for an answer that
        cannot be read, and NoAnswer for one that cannot be judged.
        """
        command = self._session.job.command
        with rewording(command):
            givens = answers_from(command, {**(answers or {}), **named})
            allowed = None if tolerance is None else Given(str(literal(tolerance, "--tolerance")), "--tolerance")
        if not givens:
            raise InputError("check needs a key and your answer.", "Write it like this: check(mse=0.073).")
        pairs = [(given.key, given) for given in givens if isinstance(given, Pair)]
        find = partial(questions.value_of_checks, pairs, allowed)
        found = self._session.ask(Question(partial(questions.checked, find)))
        return list(_Key(self._session, find, self._digits, found.conditions).built(found.value))

    def to_json(self) -> str:
        """Return what --json prints."""
        from lmscli.render.json import to_json

        return to_json(self._outcome("json").data)

    def to_csv(self) -> str:
        """Return the main table, as --format csv prints it."""
        return f"{self._outcome('csv').bare}\n"

    def to_latex(self) -> str:
        """Return what --format latex prints."""
        from lmscli.render.latex import to_latex

        return to_latex(self._blocks())

    def to_markdown(self) -> str:
        """Return what --format markdown prints."""
        from lmscli.render.markdown import to_markdown

        return to_markdown(self._blocks())

    def __str__(self) -> str:
        from rich.console import Console

        from lmscli.render.terminal import Page

        text = io.StringIO()
        console = Console(file=text, width=_WIDTH, color_system=None, force_jupyter=False, markup=False, emoji=False)
        console.print(Page(self._blocks()), crop=False, highlight=False)
        if figure := self._outcome("blocks").figure:
            from lmscli.render.plots.characters import Plot

            console.print(Plot(figure))
        return text.getvalue().rstrip("\n")

    def __repr__(self) -> str:
        shown = ", ".join(f"{key}={self._values[key]!r}" for key in self._main_keys)
        return f"<lmscli.{self.command.replace('-', '_')}: {shown if len(shown) < _LONGEST_REPR else '…'}>"

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))

    def _value(self, key: str) -> Any:
        if key not in self._values:
            if key in _REMARKS:
                for name, texts in self._session.ask(Question(questions.remarks)).items():
                    self._values[name] = [reworded(text, self._session.job.command) for text in texts]
            else:
                self._keep(key, self._session.ask(Question(partial(questions.key_value, key))))
        return self._values[key]

    def _keep(self, key: str, found: questions.KeyValue) -> None:
        if found.reason:
            reason = reworded_error(found.reason, self._session.job.command)
            assert isinstance(reason, NoAnswer)
            self._reasons[key] = reason
        owner = _Key(self._session, partial(questions.value_of_key, key), self._digits, found.conditions)
        self._values[key] = owner.built(found.value)

    def _outcome(self, kind: Literal["blocks", "json", "csv"]) -> Outcome:
        if kind not in self._outcomes:
            digits = TABLE_DIGITS if kind == "blocks" and "digits" not in self._session.job.values else self._digits
            self._outcomes[kind] = self._session.ask(Question(partial(questions.printed, kind, digits)))
        return self._outcomes[kind]

    def _blocks(self) -> list[Block]:
        command = self._session.job.command
        return [
            block._replace(text=reworded(block.text, command)) if isinstance(block, Paragraph) else block
            for block in self._outcome("blocks").blocks
        ]
