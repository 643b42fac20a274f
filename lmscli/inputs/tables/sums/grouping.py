"""The sums of products of every group of a large table, from one pass over it."""

from collections.abc import Iterator, Sequence

import numpy as np

from lmscli.algebra.scope import current
from lmscli.inputs.tables.cells.columns import TableColumns
from lmscli.inputs.tables.cells.factors import Factor, Indicator
from lmscli.inputs.tables.cells.rows import RowReader
from lmscli.inputs.tables.layout.body import Body
from lmscli.inputs.tables.sums.adding import Adder
from lmscli.inputs.tables.sums.scanning import Scan
from lmscli.inputs.tables.sums.streaming import as_scalars, in_slices, scans
from lmscli.inputs.tables.sums.summation import Summation, Weight
from lmscli.syntax.tree import Name, Node


def sums_by_level(
    body: Body, columns: TableColumns, factor: Factor, terms: Sequence[Node], weight: Weight | None
) -> dict[int, Summation]:
    """Return the summation for each level of the factor, by its code. The caller finishes the reader of each it uses.

    `terms` end with the weight's, if there is one. Raises InputError for a fault in the rows of any group.
    """
    whole = columns.view(None)
    reader = RowReader(whole, [*terms, Name(whole.add(factor))])
    sums: dict[int, Summation] = {}
    adders: dict[int, Adder] = {}

    def summation(code: int) -> Summation:
        if code not in sums:
            sums[code] = Summation(RowReader(columns.view(Indicator(factor, code)), terms), weight)
            adders[code] = Adder(sums[code])
        return sums[code]

    for block, scan in scans(body, reader):
        for code, rows in factor.parted(row for rest in scan.rest for row in body.rows(rest)).items():
            summation(code).add_rows(summation(code).reader.values(rows))
        for code, own in _parted(scan, factor.name):
            summation(code).reader.kept += len(own.lines)
            for part in in_slices(own, terms, weight is not None, is_first=not adders[code].has_begun):
                for values in as_scalars(part, adders[code].add(part)):
                    sums[code].add_rows(values)
        body.show_progress("Reading", block)
    reader.refuse_sentinels()
    for code, adder in adders.items():
        adder.flush()
        current().is_large |= not sums[code].gram.is_exact
    return sums


def _parted(scan: Scan, name: str) -> Iterator[tuple[int, Scan]]:
    """Yield each code in the column `name`, with the other columns in its rows."""
    if not len(scan.lines):
        return
    codes = scan.columns[name].words()[0]
    order = np.argsort(codes, kind="stable")
    present, starts = np.unique(codes[order], return_index=True)
    for code, rows in zip(present.tolist(), np.split(order, starts[1:]), strict=True):
        columns = {own: column.take(rows) for own, column in scan.columns.items() if own != name}
        yield code, Scan(scan.lines[rows], columns, [])
