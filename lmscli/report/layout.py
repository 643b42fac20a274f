"""A report's results as blocks."""

from collections.abc import Iterator, Sequence

from lmscli.algebra.scalar import Scalar
from lmscli.errors import NoAnswer
from lmscli.report.combination import Combination
from lmscli.report.document import Block, Cell, Equation, Heading, Math, Notation, Paragraph, Table
from lmscli.report.entries import Entry, Report, Section, Statement, Value, leaves
from lmscli.report.style import Style, plain_text
from lmscli.solver.steps import Step

_MOST_ROWS = 40
_MOST_NAMED_ROWS = 2_000
_MOST_MATRIX_SIDE = 24


class Results:
    """A report's values for one output. Each that cannot be had is None, and its reason is kept for a note."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self._missing: dict[str, list[str]] = {}

    def get(self, key: str) -> Value:
        if key not in self.report or not self.report.entries[key].wanted:
            return None
        try:
            return self.report[key]
        except NoAnswer as error:
            self.explain(key, error)
            return None

    def explain(self, key: str, error: NoAnswer) -> None:
        if key not in (keys := self._missing.setdefault(str(error), [])):
            keys.append(key)

    def notes(self) -> list[str]:
        return [f"No {', '.join(keys)}: {_lowered(reason)}" for reason, keys in self._missing.items()]


def _lowered(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:] if sentence[1:2].islower() or sentence[:2] == "A " else sentence


def result_blocks(results: Results, style: Style) -> Iterator[Block]:
    for statement in results.report.headline():
        yield from _statement(statement, style)
    for section in results.report.sections:
        found = {key: value for key in section.keys if (value := results.get(key)) not in (None, [], {})}
        blocks = list((_side_by_side if section.across else _stacked)(section, results.report, found, style))
        if blocks:
            yield Heading(section.title)
            yield from blocks


def _statement(statement: Statement, style: Style) -> Iterator[Block]:
    left, value = statement
    exact, decimal = style.exact(value), style.decimal(value)
    if exact:
        yield Equation([Notation(f"{left} = "), Math(exact)], "strong")
    if (decimal and len(style.cell(value)) > 1) or not exact:
        yield Equation([Notation(f"{left} {style.sign(value)} "), Math(decimal or "")], "plain" if exact else "strong")


def _names(entry: Entry, count: int) -> Sequence[str]:
    return entry.names or [str(number) for number in range(1, count + 1)]


def _stacked(section: Section, report: Report, found: dict[str, Value], style: Style) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    matrices: list[Block] = []
    for key, value in found.items():
        entry, flat = report.entries[key], leaves(value)
        if isinstance(value, dict):
            rows += [[[f"{entry.label} {name}"], style.cell(item)] for name, item in value.items()]
        elif not any(isinstance(leaf, Scalar | Combination) for leaf in flat):
            rows.append([[entry.label], [plain_text(value)]])
        elif len(flat) == 1:
            rows.append([[entry.label], style.cell(flat[0])])
        elif len(value) == 1 == len(entry.names) and entry.columns:
            pairs = zip(entry.columns, flat, strict=True)
            rows += [[[f"{entry.label.removesuffix('s')} for {name}"], style.cell(item)] for name, item in pairs]
        elif any(isinstance(item, list) for item in value):
            matrices.append(_matrix(key, entry.label, value, style))
        elif len(value) > _MOST_NAMED_ROWS:
            matrices.append(_pointer(entry.label, f"has {len(value):,} entries", key))
        else:
            pairs = zip(_names(entry, len(value)), value, strict=True)
            rows += [[[f"{entry.label} {name}".strip()], style.cell(item)] for name, item in pairs]
    if rows:
        yield Table(["", ""], rows)
    yield from matrices


def _matrix(key: str, label: str, rows: list[list[Scalar | None]], style: Style) -> Block:
    if max(len(rows), len(rows[0])) > _MOST_MATRIX_SIDE:
        return _pointer(label, f"is {len(rows):,}×{len(rows[0]):,}", key)
    return Equation([Notation(label), *style.grids(rows)])


def _pointer(label: str, size: str, key: str) -> Block:
    return Paragraph(f"{label} {size}: print it with --get {key}.", tone="quiet")


def _side_by_side(section: Section, report: Report, found: dict[str, Value], style: Style) -> Iterator[Block]:
    if not found:
        return
    entries = [report.entries[key] for key in found]
    count = len(next(iter(found.values())))
    if count > (_MOST_NAMED_ROWS if entries[0].names else _MOST_ROWS):
        yield _pointer(entries[0].label, f"has {count:,} entries", next(iter(found)))
        return
    # Exact forms fit beside their decimals in the first columns only.
    styles = [
        style if len(found) < 3 or not place or style.form == "exact" else style._replace(form="decimal")
        for place in range(len(found))
    ]
    columns = [[_short(item, own) for item in value] for value, own in zip(found.values(), styles, strict=True)]
    rows = [[[name], *cells] for name, *cells in zip(_names(entries[0], count), *columns, strict=True)]
    yield Table([section.across, *(entry.label for entry in entries)], rows)


def _short(value: Value, style: Style) -> Cell:
    if isinstance(value, list):
        separator = " to " if len(value) == 2 else ", "
        return [part for item in value for part in (separator, *_short(item, style._replace(form="decimal")))][1:]
    cell = style.cell(value)
    return cell[-1:] if style.form == "decimal" else cell


def step_blocks(steps: Sequence[Step], style: Style) -> Iterator[Block]:
    yield Heading("Working")
    for number, step in enumerate(steps, 1):
        yield Paragraph(step.text, f"{number}.")
        yield from map(style.equation, step.lines)
