"""The scanned rows of a large table parted by group, so that the table is read once for all its groups."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lmscli.inputs.tables.cells.columns import Field
from lmscli.inputs.tables.cells.factors import Factor, Indicator
from lmscli.inputs.tables.layout.body import Body
from lmscli.inputs.tables.spool import Spool
from lmscli.inputs.tables.sums.limbs import Fixed, Form
from lmscli.inputs.tables.sums.scanning import Scan
from lmscli.inputs.tables.text.blocks import TextBlock

_JOINED_ROWS = 30_000
_JOINED_LIMBS = 500_000


class _Part(NamedTuple):
    """The rows of one group in one block, which ends at `position` in the file.

    `limbs` has the limbs of each column in turn, whose `forms` are given by name. The lines of `rest` are unread.
    """

    position: int
    lines: np.ndarray
    forms: dict[str, Form]
    limbs: np.ndarray
    rest: list[TextBlock]


def source_of(field: Field) -> Field:
    """Return what must be scanned for a field. An indicator follows from its factor, which serves every level."""
    return field.factor if isinstance(field, Indicator) else field


class Partition:
    """The `scans` of a whole table, which hold the codes of the `factor`, filed by its level."""

    def __init__(self, body: Body, factor: Factor, scans: Iterable[tuple[TextBlock, Scan]]) -> None:
        self._spool = Spool[_Part]()
        for block, scan in scans:
            body.show_progress("Grouping the rows of", block)
            for code, part in _parted(block.position, scan, factor, _unread_by_level(body, factor, scan)):
                self._spool.add(code, part)

    def scans(self, code: int, fields: Sequence[Field]) -> Iterator[tuple[TextBlock, Scan]]:
        """Yield these fields in the rows of one level, in order. Each block is empty, and only tells the progress."""
        held: list[_Part] = []
        rows = 0
        for part in self._spool.parts(code):
            is_full = rows > min(_JOINED_ROWS, _JOINED_LIMBS // max(len(part.limbs), 1))
            if held and (is_full or part.forms != held[0].forms):
                yield _joined(held, fields)
                held, rows = [], 0
            held.append(part)
            rows += len(part.lines) + len(part.rest)
        if held:
            yield _joined(held, fields)


def _unread_by_level(body: Body, factor: Factor, scan: Scan) -> dict[int, list[TextBlock]]:
    """Return each line that the scan left unread as a block of its own, under the code of its level."""
    found: dict[int, list[TextBlock]] = {}
    for block in scan.rest:
        lines = block.data.split(b"\n")
        for code, rows in factor.parted(body.rows(block)).items():
            own = (TextBlock(row.line, 1, lines[row.line - block.first_line] + b"\n", 0, row.number) for row in rows)
            found.setdefault(code, []).extend(own)
    return found


def _parted(
    position: int, scan: Scan, factor: Factor, unread: dict[int, list[TextBlock]]
) -> Iterator[tuple[int, _Part]]:
    """Yield the code and the rows of each level in a block."""
    lines, forms, limbs, spans = scan.lines, dict[str, Form](), np.zeros((0, 0), np.int32), dict[int, slice]()
    if len(lines):
        codes = scan.columns[factor.name].words()[0]
        order = np.argsort(codes, kind="stable")
        present, starts, counts = np.unique(codes[order], return_index=True, return_counts=True)
        spans = dict(zip(present.tolist(), map(slice, starts.tolist(), (starts + counts).tolist()), strict=True))
        forms = {name: (len(column.limbs), column.denominator) for name, column in scan.columns.items()}
        stacked = np.concatenate([column.limbs for column in scan.columns.values()], dtype=np.int32)
        lines, limbs = lines[order], stacked.take(order, axis=1)
    for code in spans.keys() | unread.keys():
        span = spans.get(code, slice(0))
        yield code, _Part(position, lines[span], forms, limbs[:, span], unread.get(code, []))


def _joined(parts: Sequence[_Part], fields: Sequence[Field]) -> tuple[TextBlock, Scan]:
    """Return parts that have the same forms as one scan of these fields."""
    limbs = np.concatenate([part.limbs for part in parts], axis=1, dtype=np.int64)
    sources, start = {}, 0
    for name, (count, denominator) in parts[0].forms.items():
        sources[name] = Fixed(limbs[start : start + count], denominator)
        start += count

    def column(field: Field) -> Fixed:
        own = sources[source_of(field).name]
        if isinstance(field, Indicator):
            return Fixed.of_words([(own.words()[0] == field.code).astype(np.int64)], 1)
        return own

    columns = {field.name: column(field) for field in fields} if sources else {}
    lines, rest = np.concatenate([part.lines for part in parts]), [line for part in parts for line in part.rest]
    return TextBlock(0, 0, b"", parts[-1].position), Scan(lines, columns, rest)
