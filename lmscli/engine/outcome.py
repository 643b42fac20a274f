"""A report and the user's requests, into finished output that holds only text and plain numbers."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import Scalar, conditions
from lmscli.algebra.scope import current
from lmscli.engine.presentation import OutputKind
from lmscli.errors import DoesNotExist, InputError, LimitError, NoAnswer
from lmscli.inputs.given import Given
from lmscli.report.data import bare_text, json_value, look_up, names_in_list
from lmscli.report.document import Block, Heading, Paragraph
from lmscli.report.entries import SIDE_SHARE, Report, Value, as_lists
from lmscli.report.figures import Panel
from lmscli.report.layout import Results, result_blocks, step_blocks, verification_blocks
from lmscli.report.mentions import with_mathematics
from lmscli.report.style import Style
from lmscli.solver.steps import Step


class Requests(NamedTuple):
    """What is wanted of a report: the kind and style of output, and any homework."""

    command: str
    title: str
    kind: OutputKind
    style: Style
    get: str = ""
    steps: bool = False
    verify: bool = False
    plot: bool = False
    answers: Sequence[tuple[str, Given]] = ()
    tolerance: Scalar | None = None


class Outcome(NamedTuple):
    """One of `blocks`, `data` and `bare` is the output. `asides` go to stderr beside a bare value."""

    status: int
    verdicts: Sequence[str]
    blocks: Sequence[Block] = ()
    data: object = None
    bare: str | None = None
    asides: Sequence[str] = ()
    figure: Sequence[Panel] = ()


def conclude(report: Report, requests: Requests) -> Outcome:
    """Return the finished output. Raises NoAnswer if a main result has no value, and InputError for a bad request."""
    return Conclusion(report, requests).outcome()


class Conclusion:
    """A report with its main results computed, and the steps, checks and identities that were requested."""

    def __init__(self, report: Report, requests: Requests) -> None:
        self.report, self.requests, self.style = report, requests, requests.style
        self.results = Results(report)
        for key, entry in report.entries.items():
            if entry.main and not entry.is_too_large_to_show:
                report[key]
        scope = current()
        self.symbols = sorted(scope.symbols - set(report.variables))
        self.opinions: list[dict[str, Value]] = []
        self.abstentions: list[str] = []
        self.checks = []
        if requests.answers:
            from lmscli.grading.checks import run_checks

            self.checks = run_checks(report, requests.answers, requests.tolerance, self.style)
        self.steps = list(report.steps()) if requests.steps else []
        self.properties = list(self._properties()) if requests.verify else []

    def consult(self) -> None:
        """Get the second opinion, once all that will be shown has been computed. A disagreement ends the command."""
        for identity in self.report.second_opinion():
            try:
                self.opinions.append({"name": identity.name, "holds": identity.holds()})
            except NoAnswer as error:
                self.abstentions.append(f"{identity.name}: {error.message}")

    def _properties(self) -> Iterator[dict[str, Value]]:
        for identity in self.report.identities():
            try:
                with current().aside():
                    holds = bool(identity.holds())
            except NoAnswer as error:
                current().note(f"Not verified: {identity.name}. {error.message}")
            else:
                yield {"name": identity.name, "holds": holds}

    def outcome(self) -> Outcome:
        """Return the output, with status 1 if an answer is wrong or an identity fails."""
        verdicts = [check.verdict for check in self.checks]
        failed = "wrong" in verdicts or not all(each["holds"] for each in self.properties)
        outcome = Outcome(int(failed), verdicts, figure=self._figure())
        if self.requests.get:
            return self._chosen_values(outcome)
        if self.requests.kind == "json":
            return outcome._replace(data=self._data())
        if self.requests.kind == "blocks":
            return outcome._replace(blocks=self._blocks())
        if self.requests.kind == "csv":
            from lmscli.render.csv import to_csv
            from lmscli.report.main_table import main_table_texts

            outcome = outcome._replace(bare=to_csv(main_table_texts(self.results, self.style)))
        self.consult()
        return outcome._replace(asides=self._asides())

    def _figure(self) -> Sequence[Panel]:
        if not self.requests.plot:
            return ()
        try:
            if self.report.figure is None:
                raise DoesNotExist("This form of the problem has nothing to draw.")
            from lmscli.render.plots.labels import with_book_labels

            with current().aside():
                return with_book_labels(self.report.figure(), self.report)
        except NoAnswer as error:
            current().caution(f"No plot was drawn. {error}")
            return ()

    def _cautions(self) -> list[str]:
        scope, found = current(), list(current().cautions)
        if scope.missing_digits:
            found.append("Some numeric values are shown with fewer digits than were asked for: only those are certain.")
        return found

    def _notes(self) -> list[str]:
        return [*current().notes, *self.results.notes()]

    def _abstention_notes(self) -> list[str]:
        return [f"Not verified: {abstention}" for abstention in self.abstentions] if self.requests.verify else []

    def _extras(self) -> dict[str, Value]:
        """The keys that every command has."""
        extras: dict[str, Value] = {"command": self.requests.command}
        if self.requests.title:
            extras["title"] = self.requests.title
        notes = [*(f"Caution: {caution}" for caution in self._cautions()), *self._notes(), *self._abstention_notes()]
        return extras | {"notes": notes, "symbols": self.symbols, "conditions": conditions()}

    def homework(self) -> dict[str, Value]:
        """Return those of the keys `steps`, `properties` and `checks` that were requested."""
        found: dict[str, Value] = {}
        if self.requests.steps:
            found["steps"] = [self._step_data(step) for step in self.steps]
        if self.requests.verify:
            found["properties"] = self.properties + self.opinions
        if self.checks:
            from lmscli.grading.verdicts import check_data

            found["checks"] = [check_data(check) for check in self.checks]
        return found

    def _step_data(self, step: Step) -> Value:
        return {"text": step.text, "lines": [self.style.equation(line).as_text() for line in step.lines]}

    def _data(self) -> object:
        values = {}
        for key in self.report.entries:
            try:
                write = partial(json_value, self.results.get(key), self.style.digits)
                values[key] = write() if self.report.entries[key].main else within(SIDE_SHARE, write)
            except (NoAnswer, LimitError) as error:
                if self.report.entries[key].main:
                    raise
                values[key] = None
                self.results.explain(key, error)
        self.consult()
        homework = json_value(self.homework(), self.style.digits)
        assert isinstance(homework, dict)
        return self._extras() | values | homework

    def _chosen_values(self, outcome: Outcome) -> Outcome:
        """The output of --get. In JSON, several values are one object, by the names that were typed."""
        names, report, digits = names_in_list(self.requests.get), self.report, self.style.digits
        for name in names:
            if name.partition(".")[0].replace("-", "_") in report:
                look_up(report, name)
        self.consult()
        for key, value in (self._extras() | self.homework()).items():
            report.add(key, key, partial(as_lists, value))
        found = [(name, look_up(report, name)) for name in names]
        if self.steps and all(each.key != "steps" for _, each in found):
            raise InputError("--steps would show nothing beside --get.", "Leave one of them out.")
        if self.requests.kind == "json":
            data = {name: json_value(each.value, digits) for name, each in found}
            outcome = outcome._replace(data=data if len(names) > 1 else data[names[0]])
        if outcome.data is None:
            texts = [bare_text(name, each.value, digits, self.style.form == "exact") for name, each in found]
            outcome = outcome._replace(bare="\n".join(texts))
        return outcome._replace(asides=self._asides())

    def _asides(self) -> list[str]:
        """What must reach the user even when only values are printed."""
        asides = [f"Caution: {caution}" for caution in self._cautions()]
        asides += [f"Holds if {condition}" for condition in conditions()]
        asides += [f"{check.key} is wrong. {check.hint}".strip() for check in self.checks if check.verdict == "wrong"]
        asides += [f"Does not hold: {each['name']}" for each in self.properties if not each["holds"]]
        return asides

    def _blocks(self) -> list[Block]:
        title = self.requests.title
        blocks: list[Block] = [Heading(f"{title}: {self.report.title}" if title else self.report.title, 1)]
        blocks += result_blocks(self.results, self.style)
        if self.steps:
            blocks += step_blocks(self.steps, self.style)
        self.consult()
        if self.requests.verify and (self.properties or self.opinions or self.abstentions):
            blocks += verification_blocks(self.properties + self.opinions, self.abstentions)
        notes = [Paragraph(caution, "Caution:", "caution") for caution in self._cautions()]
        if self.symbols:
            notes.append(Paragraph(f"Free symbols, taken as real: {', '.join(self.symbols)}.", "•"))
        if needed := conditions():
            notes.append(Paragraph(f"Holds if {', '.join(needed)}.", "•"))
        notes += [Paragraph(note, "•") for note in self._notes()]
        if notes:
            blocks += [Heading("Notes"), *notes]
        if self.checks:
            from lmscli.grading.verdicts import check_blocks

            blocks += check_blocks(self.checks, self.style)
        return with_mathematics(blocks, self.report)
