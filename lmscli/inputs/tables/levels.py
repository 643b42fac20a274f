"""The levels of a factor that occur in the rows of a fit."""

from collections.abc import Iterator, Sequence

from lmscli.algebra.scope import current
from lmscli.inputs.tables.cells.factors import Factor, Indicator, too_many_levels
from lmscli.inputs.tables.cells.rows import RowReader
from lmscli.inputs.tables.table import Table
from lmscli.syntax.tree import Name, Node


def kept_levels(
    table: Table, factor: Factor, also: Sequence[Node], most: int, reads_every_row: bool = False
) -> list[Indicator]:
    """Return the indicator of each level of a factor, in sorted order. A level with no row left is not among them.

    Rows that lack a value for a term in `also` do not count. With `reads_every_row`, one that has no level
    is refused or counted as dropped here. Raises LimitError for over `most` levels.
    """
    name, options = factor.title, table.columns.options
    codes: Sequence[int] = range(len(factor.labels))
    is_filtered = options.where or options.drop_missing or options.skip_bad or table.columns.group
    if is_filtered or not codes or len(factor.parts) > 1 or (reads_every_row and len(codes) <= most):
        codes = current().once(("levels", name, *also), lambda: sorted(set(_codes(table, factor, also))))
    if len(codes) > most:
        raise too_many_levels(name, f"{len(codes):,}", (factor.labels[code] for code in codes))
    return [Indicator(factor, code) for code in codes]


def _codes(table: Table, factor: Factor, also: Sequence[Node]) -> Iterator[int]:
    """Yield the code of each level in the kept rows, at least once."""
    view, body = table.view(table.columns.group), table.body
    reader = RowReader(view.columns, [Name(view.columns.add(factor)), *also])
    if table.is_small:
        for values in view.values(reader):
            yield from (code.integer or 0 for code in values.columns[factor.name])
        return
    from lmscli.inputs.tables.sums.streaming import scans, unscanned

    for block, scan in scans(body, reader):
        body.show_progress("Finding the levels in", block)
        for values in unscanned(body, reader, scan):
            yield from (code.integer or 0 for code in values.columns[factor.name])
        if len(scan.lines):
            yield from set(scan.columns[factor.name].integers())
    reader.finish()
