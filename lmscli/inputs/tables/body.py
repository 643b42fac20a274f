"""The rows of a table as text: a file that can be read again, less its titles, header and totals."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import BinaryIO

from lmscli.algebra.scope import current
from lmscli.errors import InputError
from lmscli.inputs.files import File
from lmscli.inputs.tables.blocks import Block, joined, read_blocks
from lmscli.inputs.tables.dialect import Row, rows_in
from lmscli.inputs.tables.footer import bare_total, find_footer
from lmscli.inputs.tables.layout import IsValue, find_layout, no_data
from lmscli.inputs.tables.notes import Notes
from lmscli.inputs.tables.subtotals import without_subtotals

SMALL_BYTES = 100_000  # fitted row by row in about the time that Polars and NumPy take to load
HEAD_BYTES = 100_000
HEAD_LINES = 500


def _version_of(file: File) -> tuple[int, ...]:
    with file.opened() as stream:
        status = os.fstat(stream.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns


class Body:
    def __init__(self, file: File, sheet: str | None, is_value: IsValue) -> None:
        self.file, self.label, self._is_value = file, file.label, is_value
        self.notes = Notes()
        self._sheet_text: bytes | None = None
        self._version = _version_of(file)
        is_workbook = file.is_workbook()
        if is_workbook:
            from lmscli.inputs.tables.workbooks import read_sheet

            self._sheet_text, self.label, notes = read_sheet(file, sheet)
            self.notes.add(*notes)
        elif sheet is not None:
            raise InputError(f"--sheet is for workbooks, and {file.label} is a text file.", "Leave it out.")
        with self._opened() as stream:
            self.size = stream.seek(0, io.SEEK_END)
        self.is_small = self.size <= SMALL_BYTES

        head = self._head()
        layout = find_layout(head, self.label, is_value, "," if is_workbook else None)
        if layout is None:
            raise no_data(head, self.label)
        self.layout = layout
        self.notes.add(*layout.notes)
        self.sample = list(rows_in(head.part(layout.first_line), layout.separator, self.label, strict=False))
        if self.is_small:
            stop = max((block.first_line + block.line_count for block in self.blocks(SMALL_BYTES)), default=0)
            self.sample = [row for row in self.sample if row.line < stop]
            is_whole = stop <= head.first_line + head.line_count
            if is_whole and layout.header and (total := bare_total(self.sample)):
                self.notes.caution(
                    f"Line {total.line} of {self.label} is the sum of the rows above it, and is taken as data. "
                    "If it is a total, put # before it."
                )
        if not self.sample:
            raise no_data(head, self.label)

    def _opened(self) -> AbstractContextManager[BinaryIO]:
        return self.file.opened() if self._sheet_text is None else io.BytesIO(self._sheet_text)

    def _head(self) -> Block:
        """The first lines: enough of them to get past a long preamble, if there is one."""
        with self._opened() as stream:
            blocks = read_blocks(stream, self.label, HEAD_BYTES)
            parts, lines_with_digits = [Block(1, 0, b"")], 0
            for block in islice(blocks, 50):
                parts.append(block)
                lines_with_digits += len(re.findall(rb"(?m)^[^#\n0-9]*+[0-9]", block.data))
                if lines_with_digits >= 20:
                    break
        head = joined(*parts)
        comments = len(re.findall(rb"(?m)^(?:#|[,;\t ]*$)", head.data))
        return head.part(1, 1 + comments + HEAD_LINES)

    def blocks(self, size: int) -> Iterator[Block]:
        """All the rows, in blocks of about `size` bytes."""
        return without_subtotals(self._above_footer(size), self.layout, self.label)

    def _above_footer(self, size: int) -> Iterator[Block]:
        held: list[Block] = []  # totals may straddle the last two
        with self._opened() as stream:
            for block in read_blocks(stream, self.label, size):
                held.append(block.part(self.layout.first_line))
                if b"#" in block.data and re.search(rb"(?m)^#[0-9]", block.data):
                    self.notes.add("Rows that start with # are comments, and are skipped.")
                self._refuse_change()
                if len(held) > 2 and (ready := held.pop(0)).data:
                    yield ready
        self._refuse_change()
        last = joined(*held)
        if footer := find_footer(last, self.sample, self.layout, self.label, self._is_value):
            self.notes.caution(f"The lines from {footer.line} on are taken as totals or footnotes, and skipped.")
            last = last.part(1, footer.line)
        if last.data:
            yield last

    def _refuse_change(self) -> None:
        if self._sheet_text is None and _version_of(self.file) != self._version:
            raise InputError(f"{self.label} changed while it was being read.", "Fit a copy of it, or use rls --follow.")

    def rows(self, block: Block) -> Iterator[Row]:
        return rows_in(block, self.layout.separator, self.label)

    def show_progress(self, action: str, block: Block) -> None:
        if not self.is_small:
            current().progress(f"{action} {self.label}", block.position, self.size)

    def survey(self, positions: Sequence[int], pattern: str) -> Iterator[tuple[int, str]]:
        """The cells of these columns in which `pattern` is found, with their positions. Repeats may be left out."""
        wanted = re.compile(pattern)
        for block in self.blocks(4_000_000):
            self.show_progress("Surveying", block)
            if not self.is_small:
                from lmscli.inputs.tables.frames import matching_cells

                if (found := matching_cells(block, self.layout, self.sample, positions, pattern)) is not None:
                    yield from found
                    continue
            for _, cells in self.rows(block):
                yield from ((at, cells[at]) for at in positions if at < len(cells) and wanted.search(cells[at]))
