"""A report's main table, which --format csv prints."""

from collections.abc import Iterable, Iterator, Sequence

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.scalar import Scalar
from lmscli.report.combination import Combination
from lmscli.report.data import leaf_text
from lmscli.report.entries import Entry, MainTable, Report, Value, with_blank_rows
from lmscli.report.estimates import caution_if_estimated
from lmscli.report.layout import Results
from lmscli.report.style import Style

# The heading of a key's column, where that is not the key without its plural s.
_HEADINGS = {"solution": "estimate", "taps": "estimate"}
_REMEMBERED_CELLS = 8_192


def main_table(results: Results) -> MainTable:
    """Return the table that the report names as its main one, or else the default one."""
    return results.report.main_table() if results.report.main_table else default_table(results)


def default_table(results: Results) -> MainTable:
    """Return the table of the report's first section, or else one with a row for each single value."""
    return _side_by_side(results) or _by_key(results)


def main_table_texts(results: Results, style: Style) -> Iterator[list[str]]:
    """Yield the header and the rows of the main table as text. A value that is not determined is an empty cell."""
    header, rows = main_table(results)
    yield list(header)
    yield from row_texts(rows, style)


def row_texts(rows: Iterable[Sequence[Value]], style: Style) -> Iterator[list[str]]:
    """Yield the cells of each row as text. None is an empty cell."""
    # A long table repeats the very same numbers, such as settled standard errors. Holding each keeps its id its own.
    recent: dict[int, tuple[Value, str]] = {}
    for row in rows:
        if len(recent) > _REMEMBERED_CELLS:
            recent.clear()
        yield [(recent.get(id(cell)) or recent.setdefault(id(cell), (cell, _text(cell, style))))[1] for cell in row]


def _text(cell: Value, style: Style) -> str:
    if type(cell) is Scalar and not (cell.is_exact or cell.is_estimated):
        return decimal_text(cell, style.digits)
    caution_if_estimated(cell)
    is_exact = style.form == "exact" and isinstance(cell, Scalar | Combination) and cell.text() is not None
    return "" if cell is None else leaf_text(cell, style.digits, is_exact)


def _side_by_side(results: Results) -> MainTable | None:
    """A row for each name of the first section, and a column for each key that is shown against the same names."""
    report = results.report
    across = report.sections[0].across if report.sections else ""
    keys = [key for section in report.sections if across and section.across == across for key in section.keys]
    first = results.get(keys[0]) if keys else None
    if not first:
        return None
    columns = [(across, _names(report.entries[keys[0]].names, len(first)))]
    for key in dict.fromkeys(keys):
        if key in report and report.entries[key].wanted:
            columns += _columns(key, report.entries[key], results.get(key) or [None] * len(first))
    return MainTable([heading for heading, _ in columns], zip(*(cells for _, cells in columns), strict=True))


def _columns(key: str, entry: Entry, values: list[Value]) -> list[tuple[str, Sequence[Value]]]:
    """The columns of a vector, or of a matrix. Intervals keep their two even when none is determined."""
    heading = _HEADINGS.get(key) or (key if key.endswith("ss") else key.removesuffix("s"))
    parts = ["low", "high"] if key.endswith("intervals") else entry.columns
    rows = with_blank_rows(values, len(parts))
    if not isinstance(rows[0], list):
        return [(heading, rows)]
    return [
        (f"{heading}_{part}", cells)
        for part, cells in zip(_names(parts, len(rows[0])), zip(*rows, strict=True), strict=True)
    ]


def _by_key(results: Results) -> MainTable:
    """A row for each single value that the tables would show, under the name that --get takes."""
    report: Report = results.report
    keys = [key for key, entry in report.entries.items() if entry.main]
    keys += [key for section in report.sections for key in section.keys if key in report]
    rows: list[Sequence[Value]] = []
    for key in dict.fromkeys(keys):
        entry = report.entries[key]
        if (value := results.get(key)) is not None:
            rows += _flattened(key, value, [entry.names, entry.columns])
    return MainTable(["key", "value"], rows)


def _flattened(name: str, value: Value, labels: Sequence[Sequence[str]]) -> Iterator[Sequence[Value]]:
    if isinstance(value, list):
        value = dict(zip(_names(labels[0] if labels else (), len(value)), value, strict=True))
    if isinstance(value, dict):
        for label, item in value.items():
            yield from _flattened(f"{name}.{label}", item, labels[1:])
    else:
        yield name, value


def _names(names: Sequence[str], count: int) -> Sequence[str]:
    return names if len(set(names)) == count else [str(number) for number in range(1, count + 1)]
