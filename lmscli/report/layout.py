"""Laying out a report's results and its working as the blocks of a document."""

import math
import re
from collections.abc import Iterator, Sequence

from lmscli.algebra.decimals import decimals
from lmscli.algebra.scalar import Scalar
from lmscli.errors import LmsError, NoAnswer
from lmscli.report.combination import Combination
from lmscli.report.document import TAB, Block, Cell, Display, Heading, Inline, Math, Notation, Paragraph, Tabular
from lmscli.report.entries import (
    MOST_MATRIX_SIDE,
    Entry,
    NotApplicable,
    Report,
    Section,
    Statement,
    Value,
    leaves,
    with_blank_rows,
)
from lmscli.report.estimates import caution_if_estimated, is_estimated
from lmscli.report.style import ESTIMATED, Style, plain_text
from lmscli.solver.steps import Step

MOST_ROWS = 40
_MOST_TERMS = 30
_MOST_NAMED_ROWS = 2_000
_MOST_SPREAD_EXACT = 12
_MOST_EXACT_COLUMNS = 4
_CASE = re.compile(r"(for .*:|otherwise:) +(.*)")
_FEW_BITS = 64
_DECIMALS = re.compile(r"[-+\d.ei]*")


class Results:
    """A report's values for one output. Each that cannot be had is None, and its reason is kept for a note."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self._missing: dict[str, list[str]] = {}

    def get(self, key: str) -> Value:
        """Return a key's value, or None if it is absent, not wanted or has no answer."""
        if key not in self.report or not self.report.entries[key].wanted:
            return None
        try:
            return self.report[key]
        except NoAnswer as error:
            if not isinstance(self.report.failure(key), NotApplicable):
                self.explain(key, error)
            return None

    def explain(self, key: str, error: LmsError) -> None:
        """Record why a key has no value."""
        if key not in (keys := self._missing.setdefault(str(error), [])):
            keys.append(key)

    def notes(self) -> list[str]:
        """Return one note for each reason that keys have no value."""
        return [f"No {', '.join(keys)}: {_lowered(reason)}" for reason, keys in self._missing.items()]


def _lowered(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:] if sentence[1:2].islower() or sentence[:2] == "A " else sentence


def result_blocks(results: Results, style: Style) -> Iterator[Block]:
    """Yield the report's headline, and then each of its sections that has a value to show."""
    for statement in results.report.headline():
        yield from _statement(statement, style)
    for section in results.report.sections:
        entries = {key: entry for key in section.keys if (entry := results.report.entries.get(key)) and entry.wanted}
        large = [key for key, entry in entries.items() if entry.is_too_large_to_show]
        found = {key: results.get(key) for key in entries if key not in large}
        found = {key: value for key, value in found.items() if value not in (None, [], {})}
        found = {key: value for key, value in found.items() if _has_digits(results, key, value, style)}
        caution_if_estimated(found)
        long = [key for key, value in found.items() if not results.report.entries[key].main and _is_unreadable(value)]
        found = {key: value for key, value in found.items() if key not in long}
        blocks = list((_side_by_side if section.across else _stacked)(section, results.report, found, style))
        blocks += [_pointer(entries[key].label or key, "is a very long formula", f"{key} --exact") for key in long]
        blocks += [_shape_pointer(key, entries[key].label, entries[key].shape) for key in large]
        if blocks:
            yield Heading(section.title)
            yield from blocks


def _has_digits(results: Results, key: str, value: Value, style: Style) -> bool:
    """Whether the value can be written. A side result that has no certain digit is left out, with a note."""
    try:
        for leaf in () if results.report.entries[key].main else leaves(value):
            if isinstance(leaf, Scalar) and not leaf.is_exact and leaf.value.rel_accuracy_bits() < _FEW_BITS:
                decimals(leaf, style.digits)
    except NoAnswer as error:
        results.explain(key, error)
        return False
    return True


def _is_unreadable(value: Value) -> bool:
    formulas = (leaf.value for leaf in leaves(value) if isinstance(leaf, Scalar) and leaf.symbols)
    return any(formula.terms > _MOST_TERMS for formula in formulas)


def _statement(statement: Statement, style: Style) -> Iterator[Block]:
    left, value = statement
    exact, decimal = style.exact(value), style.decimal(value)
    if exact and decimal and _CASE.fullmatch(left):  # a second line would read as another case
        yield Display([*_with_tab(f"{left} = "), *style.cell(value)], "strong")
        return
    if exact:
        yield Display([*_with_tab(f"{left} = "), Math(exact)], "strong")
    if (decimal and len(style.cell(value)) > 1) or not exact:
        caution_if_estimated(value)
        parts: Cell = [*_with_tab(f"{left} {style.sign(value)} "), Math(decimal or "")]
        yield Display([*parts, ESTIMATED] if is_estimated(value) else parts, "plain" if exact else "strong")


def _with_tab(notation: str) -> list[Inline]:
    """Return the notation with a TAB after a leading case, such as `for 0 <= X <= 1:`."""
    found = _CASE.fullmatch(notation)
    return [Notation(found[1]), TAB, Notation(found[2])] if found else [Notation(notation)]


def _names(entry: Entry, count: int) -> Sequence[str]:
    return entry.names or [str(number) for number in range(1, count + 1)]


def _member(entry: Entry, label: str, name: str) -> str:
    """Return the label of one entry of a vector. A number after a letter is its subscript, as in σ1."""
    if entry.entry_label:
        return entry.entry_label(name)
    return label + name if len(label) == 1 and name.isdigit() else f"{label} {name}".strip()


def _stacked(section: Section, report: Report, found: dict[str, Value], style: Style) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    matrices: list[Block] = []
    for key, value in found.items():
        entry, flat = report.entries[key], leaves(value)
        if isinstance(value, dict):
            rows += [[[f"{entry.label} {name}"], style.cell(item)] for name, item in value.items()]
        elif isinstance(value, list) and isinstance(value[0], dict):
            matrices += _records(key, entry, value, style)
        elif not any(isinstance(leaf, Scalar | Combination) for leaf in flat):
            rows.append([[entry.label], [plain_text(value)]])
        elif len(flat) == 1:
            rows += _value_rows(entry.label, flat[0], entry, style)
        elif len(value) == 1 == len(entry.names) and entry.columns:
            pairs = zip(entry.columns, flat, strict=True)
            stem = f"{entry.label.removesuffix('s')} for"
            rows += [[[_member(entry, stem, name)], style.cell(item)] for name, item in pairs]
        elif any(isinstance(item, list) for item in value):
            matrices.append(_matrix(key, entry.label, value, style))
        elif len(value) > _MOST_NAMED_ROWS:
            matrices.append(_pointer(entry.label, f"has {len(value):,} entries", key))
        else:
            pairs = zip(_names(entry, len(value)), value, strict=True)
            rows += [
                row
                for name, item in pairs
                for row in _value_rows(_member(entry, entry.label, name), item, entry, style)
            ]
    if rows:
        yield Tabular(["", ""], rows)
    yield from matrices


def _value_rows(label: str, value: Value, entry: Entry, style: Style) -> list[list[Cell]]:
    """One row, or one for each case of a piecewise value."""
    cases = entry.cases(value) if entry.cases else []
    cells: list[Cell] = [[*_with_tab(f"{words} "), *style.cell(own)] for words, own in cases]
    return [[["" if place else label], cell] for place, cell in enumerate(cells or [style.cell(value)])]


def _records(key: str, entry: Entry, records: list[dict[str, Value]], style: Style) -> Iterator[Block]:
    """A row for each record. Its single values come first; its vector is spread under the entry's columns."""
    vectors = [field for field in records[0] if any(isinstance(record[field], list) for record in records)]
    singles = entry.fields or {field: field for field in records[0] if field not in vectors}
    columns = entry.columns if len(entry.columns) <= MOST_MATRIX_SIDE else ()

    if len(columns) > _MOST_EXACT_COLUMNS and style.form == "both":
        style = style._replace(form="decimal")
    styles = {field: _column_style([record[field] for record in records], style) for field in singles}
    spread_style = _column_style(
        leaves([record[each] for record in records for each in vectors]), style, _MOST_SPREAD_EXACT
    )

    def single(field: str, value: Value) -> Cell:
        # Beside a spread vector there is no room for a sign before each decimal.
        cell = [""] if value is None else styles[field].cell(value)
        return cell[1:] if columns and vectors and cell[0] == Notation("≈ ") else cell

    def brief(value: Scalar) -> Cell:
        cell = spread_style.cell(value)
        return cell[:1] if isinstance(value, Scalar) and spread_style.exact(value) else _last_form(cell)

    rows = []
    for name, record in zip(_names(entry, len(records)), records, strict=True):
        spread = [brief(item) for field in vectors for item in record[field] or () if columns]
        blanks = [[""]] * (len(columns) - len(spread))
        rows.append([[name], *(single(field, record[field]) for field in singles), *spread, *blanks])
    yield Tabular([entry.label, *singles.values(), *columns], rows)
    if vectors and not columns:
        yield _pointer(f"Each {vectors[0]}", "is too long to show", f"{key}.1.{vectors[0]}")


def _matrix(key: str, label: str, rows: list[list[Scalar | None]], style: Style) -> Block:
    if max(len(rows), len(rows[0])) > MOST_MATRIX_SIDE:
        return _shape_pointer(key, label, (len(rows), len(rows[0])))
    return Display([Notation(label), *style.grids(rows)])


def _shape_pointer(key: str, label: str, shape: Sequence[int]) -> Block:
    return _pointer(label, f"has {shape[0]:,} entries" if len(shape) == 1 else f"is {shape[0]:,}×{shape[1]:,}", key)


def _pointer(label: str, size: str, key: str) -> Block:
    return Paragraph(f"{label} {size}: print it with --get {key}.", tone="quiet")


def _side_by_side(section: Section, report: Report, found: dict[str, Value], style: Style) -> Iterator[Block]:
    if not found:
        return
    entries = [report.entries[key] for key in found]
    count = len(next(iter(found.values())))
    if count > (_MOST_NAMED_ROWS if entries[0].names else MOST_ROWS):
        yield _pointer(entries[0].label, f"has {count:,} entries", next(iter(found)))
        return
    if len(entries) == 1 and (names := entries[0].columns):
        rows = with_blank_rows(next(iter(found.values())), len(names))
        columns = [_spread_column(column, style) for column in zip(*rows, strict=True)]
        yield _table([section.across, *names], _names(entries[0], count), columns)
        return
    # Exact forms fit beside their decimals in the first columns only.
    styles = [
        style if len(found) < 3 or not place or style.form == "exact" else style._replace(form="decimal")
        for place in range(len(found))
    ]
    columns = [_column(values, own) for values, own in zip(found.values(), styles, strict=True)]
    yield _table([section.across, *(entry.label for entry in entries)], _names(entries[0], count), columns)


def _table(header: Sequence[str], names: Sequence[str], columns: Sequence[list[Cell]]) -> Tabular:
    rows = zip(names, *map(_without_signs, columns), strict=True)
    return Tabular(header, [[[name], *cells] for name, *cells in rows])


def _without_signs(column: list[Cell]) -> list[Cell]:
    """Return a column of decimals alone with no ≈ before each. Beside exact forms, the sign tells the two apart."""
    bare = [cell[1:] if cell and cell[0] == Notation("≈ ") else cell for cell in column]
    texts = (part.text for cell in bare for part in cell if isinstance(part, Math))
    return bare if all(map(_DECIMALS.fullmatch, texts)) else column


def _column(values: list[Value], style: Style) -> list[Cell]:
    """Return a column's cells, with all its numbers as decimals alone unless each shows its fraction."""
    if (own := _column_style(values, style)) == style:
        return [_short(value, style) for value in values]
    return [_short(value, style) if isinstance(value, list) else own.cell(value) for value in values]


def _column_style(values: Sequence[Value], style: Style, longest: float = math.inf) -> Style:
    """Return the style for numbers that stand together: decimal, if one has an exact form that is not shown."""
    numbers = [value for value in values if isinstance(value, Scalar) and not value.symbols]
    texts = [style.exact(number) for number in numbers if number.rational is not None or style.exact(number)]
    is_mixed = style.form == "both" and any(text is None or len(text) > longest for text in texts)
    return style._replace(form="decimal") if is_mixed else style


def _spread_column(values: Sequence[Value], style: Style) -> list[Cell]:
    """Return the cells of one column of a matrix that is shown as a table, where only short fractions fit."""
    return list(map(_column_style(values, style, _MOST_SPREAD_EXACT).cell, values))


def _short(value: Value, style: Style) -> Cell:
    if isinstance(value, list):
        separator = " to " if len(value) == 2 else ", "
        return [part for item in value for part in (separator, *_short(item, style._replace(form="decimal")))][1:]
    cell = style.cell(value)
    return _last_form(cell) if style.form == "decimal" else cell


def _last_form(cell: Cell) -> Cell:
    return cell[-2:] if cell[-1] == ESTIMATED else cell[-1:]


def verification_blocks(properties: Sequence[dict[str, Value]], abstentions: Sequence[str]) -> Iterator[Block]:
    """Yield whether each property holds, and one line for each reason that a second opinion was not given."""
    yield Heading("Verification")
    for each in properties:
        yield Paragraph(each["name"], "holds ", "good") if each["holds"] else Paragraph(each["name"], "FAILS ", "bad")
    subjects: dict[tuple[str, str], list[str]] = {}
    for abstention in abstentions:
        if found := re.fullmatch("(.+? abstains on )(.+?)(: .+)", abstention):
            subjects.setdefault((found[1], found[3]), []).append(found[2])
        else:
            subjects[abstention, ""] = []
    for (opening, reason), names in subjects.items():
        yield Paragraph(opening + ", ".join(names) + reason, "open  ", "caution")


def step_blocks(steps: Sequence[Step], style: Style) -> Iterator[Block]:
    """Yield the working: each step's numbered text, and then its lines of mathematics."""
    yield Heading("Working")
    for number, step in enumerate(steps, 1):
        yield Paragraph(step.text, f"{number}.")
        yield from map(style.equation, step.lines)
