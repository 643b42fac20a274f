"""The rows of a table as text: a file that can be read again, less everything that its layout leaves out."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import islice
from typing import BinaryIO

from lmscli.algebra.scope import current
from lmscli.errors import InputError, counted
from lmscli.inputs.decoding import encoding_of
from lmscli.inputs.files import File
from lmscli.inputs.tables.layout.counts import refusing_counts
from lmscli.inputs.tables.layout.record import Layout
from lmscli.inputs.tables.layout.search import find_layout, no_data
from lmscli.inputs.tables.layout.sifting import Sifter
from lmscli.inputs.tables.layout.totals import Totals
from lmscli.inputs.tables.notes import Notes, Omissions, Reason, shortened
from lmscli.inputs.tables.options import Options
from lmscli.inputs.tables.text.blocks import TextBlock, joined, read_blocks
from lmscli.inputs.tables.text.dialect import LONG_SEPARATOR, Row, folded, rows_in
from lmscli.inputs.tables.text.sheets import Sheet

SMALL_BYTES = 100_000  # fitted row by row in about the time that Polars and NumPy take to load
HEAD_BYTES = 100_000
HEAD_LINES = 500
_SURVEY_BYTES = 4_000_000


class Body:
    """The rows of a table's file, whose layout is found from its first lines. Each pass over `blocks` reads it again.

    Raises InputError if the file holds no table, or if two layouts that give different numbers fit it equally well.
    """

    def __init__(self, file: File, options: Options) -> None:
        self.file, self.label, self.notes = file, file.label, Notes()
        self._options, self._version = options, _version_of(file)
        self.sheet = _sheet_of(file, options)
        if self.sheet:
            self.label = self.sheet.label
            self.notes.add(*self.sheet.notes)
        self.hidden_columns = self.sheet.hidden_columns if self.sheet else frozenset()
        with self._opened() as stream:
            self.size = stream.seek(0, io.SEEK_END)
        self.is_small = self.size <= SMALL_BYTES
        self.layout = self._find_layout()
        self.notes.add(*notes_on(self.layout))
        self.last_line = 0  # of the data, once a pass has reached it
        self.first_line_beyond: int | None = None  # where --lines or --block stopped that pass
        self.sample = self._sample()
        if not self.sample:
            raise InputError(f"{self.label} has no rows of data.")

    @cached_property
    def encoding(self) -> str:
        """The encoding that is stated, or else the one that the start of the file shows."""
        with self._opened() as stream:
            found = self._options.encoding or encoding_of(stream.read(HEAD_BYTES) + stream.readline(4096), self.label)
        return "utf-8" if found == "ascii" else found

    def _opened(self) -> AbstractContextManager[BinaryIO]:
        return io.BytesIO(self.sheet.text) if self.sheet else self.file.opened()

    def _lines_from(self, start: int, size: int) -> Iterator[TextBlock]:
        """Yield the lines from `start` to the end of --lines. Raises InputError if the file has changed meanwhile."""
        stop = (self._options.last_line or 10**18) + 1
        with self._opened() as stream:
            for block in read_blocks(stream, self.label, size, self._options.encoding):
                self._refuse_change()
                if (part := block.part(start, stop)).line_count:
                    yield with_short_separator(part, self._options)
                if block.first_line + block.line_count >= stop:
                    break
        self._refuse_change()

    def _refuse_change(self) -> None:
        if not self.sheet and _version_of(self.file) != self._version:
            raise InputError(f"{self.label} changed while it was being read.", "Fit a copy of it, or use rls --follow.")

    def _head(self, start: int) -> TextBlock:
        """Return the first lines from `start` on: enough of them to get past a long preamble, if there is one."""
        parts, lines_with_digits = [TextBlock(start, 0, b"")], 0
        for block in islice(self._lines_from(start, HEAD_BYTES), 50):
            parts.append(block)
            lines_with_digits += len(re.findall(rb"(?m)^[^#%@!\n0-9]*+[0-9]", block.data))
            if lines_with_digits >= 20:
                break
        head = joined(*parts)
        comments = len(re.findall(rb"(?m)^(?:[#%@!]|[,;\t ]*$)", head.data))
        return head.part(start, start + comments + HEAD_LINES)

    def _find_layout(self) -> Layout:
        options = self._options
        head = [self._head(1)]
        for line in filter(None, (options.header, options.first_line)):
            for start in (line - 30, line):
                if (part := self._head(max(start, 1)).part(head[-1].first_line + head[-1].line_count)).line_count:
                    head.append(part)
        separator = "," if self.sheet else short_separator(options)
        if (layout := find_layout(head, options, self.label, separator)) is None:
            raise no_data(head, options, self.label)
        for number in range(1, options.block or 1):
            sifter = Sifter(layout, self.label)
            for _ in self._sifted(layout, sifter, HEAD_BYTES):
                pass
            later = sifter.next_block and find_layout(
                [self._head(sifter.next_block)], unplaced(options), self.label, separator
            )
            if not later:
                raise InputError(f"{self.label} has only {counted(number, 'block')} of data.", "Lower --block.")
            layout = following(layout, later)
        return layout

    def _sifted(self, layout: Layout, sifter: Sifter, size: int) -> Iterator[TextBlock]:
        for block in self._lines_from(layout.first_line, size):
            yield sifter.sift(folded(block, layout.separator))
            if sifter.next_block:
                break
        sifter.finish()

    def _sample(self) -> list[Row]:
        """Return the first rows. A fault below them is left for the first full pass to report."""
        if self.is_small:
            with suppress(InputError):
                return list(islice((row for block in self._whole for row in self.rows(block)), HEAD_LINES))
        sifter, rows = Sifter(self.layout, self.label), list[Row]()
        head = folded(self._head(self.layout.first_line), self.layout.separator)
        try:
            for number, line in enumerate(head.data.split(b"\n")[:-1], head.first_line):
                rows += self.rows(sifter.sift(TextBlock(number, 1, line + b"\n")))
        except InputError:
            if not rows:
                raise
        return rows

    @cached_property
    def _whole(self) -> list[TextBlock]:
        """A small table is read only once."""
        return list(self._pass(SMALL_BYTES))

    def blocks(self, size: int) -> Iterable[TextBlock]:
        """Return all the rows, in blocks of about `size` bytes whose other lines are empty.

        Reading them raises InputError at a line that may or may not be a row, such as a total.
        """
        return self._whole if self.is_small else self._pass(size)

    def _pass(self, size: int) -> Iterator[TextBlock]:
        layout, sifter = self.layout, Sifter(self.layout, self.label)

        def reread() -> Iterator[TextBlock]:
            return self._sifted(layout, Sifter(layout, self.label), HEAD_BYTES)

        totals = Totals(layout, self.label, reread, sifter.omissions)
        blocks = totals.without_summaries(self._sifted(layout, sifter, size))
        for block in refusing_counts(blocks, layout, self.label):
            if self.sheet:
                self.sheet.refuse_hidden_rows(block)
            if len(block.data) > block.line_count:
                self.last_line = block.last_filled_line
                yield block
        self.first_line_beyond = sifter.next_block or (self._options.last_line and self._options.last_line + 1)
        self._note_hidden(sifter.omissions)
        self.notes.record("lines", sifter.omissions)

    def _note_hidden(self, omissions: Omissions) -> None:
        if self.sheet and self._options.reads_hidden is False:
            for line in sorted(line for line in self.sheet.hidden_rows if line >= self.layout.first_line):
                omissions.add(Reason.HIDDEN, line)

    def line_count(self) -> int:
        """Return the number of lines in the whole file."""
        with self._opened() as stream:
            blocks = read_blocks(stream, self.label, _SURVEY_BYTES, self._options.encoding)
            return sum(block.line_count for block in blocks)

    def rows(self, block: TextBlock) -> Iterator[Row]:
        """Yield the rows of a block, split into cells."""
        return rows_in(block, self.layout.separator)

    def show_progress(self, action: str, block: TextBlock) -> None:
        """Show how far an action has come through a large file, given the block that it has reached."""
        if not self.is_small:
            current().progress(f"{action} {self.label}", block.position, self.size)

    def survey(self, positions: Sequence[int], pattern: str) -> Iterator[tuple[int, str]]:
        """Yield the position and text of each cell of these columns in which `pattern` is found, perhaps only once."""
        wanted = re.compile(pattern)
        for block in self.blocks(_SURVEY_BYTES) if positions else ():
            self.show_progress("Surveying", block)
            if not self.is_small:
                from lmscli.inputs.tables.text.frames import matching_cells

                found = matching_cells(block, self.layout.separator, self.sample, positions, pattern)
                if found is not None:
                    yield from found
                    continue
            for _, cells, _ in self.rows(block):
                yield from ((at, cells[at]) for at in positions if at < len(cells) and wanted.search(cells[at]))

    def changes(self, position: int, pattern: str) -> Iterator[tuple[int, str]]:
        """Yield the line and cell of a column, in order, at least wherever a group of `pattern` changes."""
        for block in self.blocks(_SURVEY_BYTES):
            if not self.is_small:
                from lmscli.inputs.tables.text.frames import changing_cells

                if (found := changing_cells(block, self.layout.separator, self.sample, position, pattern)) is not None:
                    yield from found
                    continue
            yield from ((line, cells[position]) for line, cells, _ in self.rows(block) if position < len(cells))


def _version_of(file: File) -> tuple[int, ...]:
    with file.opened() as stream:
        status = os.fstat(stream.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns


def _sheet_of(file: File, options: Options) -> Sheet | None:
    is_workbook = file.is_workbook()
    refuse_misplaced(options, file.label, is_workbook)
    if not is_workbook:
        return None
    from lmscli.inputs.tables.text.workbooks import read_sheet

    return read_sheet(file, options)


def refuse_misplaced(options: Options, label: str, is_workbook: bool) -> None:
    """Raise InputError for an option that only the other kind of file has."""
    for_text = {"--sep": options.separator, "--encoding": options.encoding}
    for_sheets = {"--sheet": options.sheet, "--cells": options.cells, "--hidden": options.reads_hidden}
    for flag, value in (for_text if is_workbook else for_sheets).items():
        if value is not None:
            kinds = ("text files", "workbook") if is_workbook else ("workbooks", "text file")
            raise InputError(f"{flag} is for {kinds[0]}, and {label} is a {kinds[1]}.", "Leave it out.")


def short_separator(options: Options) -> str | None:
    """Return the stated separator as the one byte that stands for it in blocks."""
    return options.separator and (options.separator if len(options.separator.encode()) == 1 else LONG_SEPARATOR)


def with_short_separator(block: TextBlock, options: Options) -> TextBlock:
    """Return the block with a stated separator of several bytes replaced by the one byte that stands for it."""
    if options.separator and short_separator(options) == LONG_SEPARATOR:
        return block._replace(data=block.data.replace(options.separator.encode(), LONG_SEPARATOR.encode()))
    return block


def unplaced(options: Options) -> Options:
    """Return the options for a later block, to which the lines stated for the first do not apply."""
    return options._replace(header=options.header and None, first_line=None)


def following(earlier: Layout, later: Layout) -> Layout:
    """Return the layout of the next block. One of the same shape keeps the names, unless it has a header of its own."""
    is_named = later.header and (not later.header.mark or (earlier.header and earlier.header.mark))
    if earlier.header and not is_named and later.shape.width == earlier.shape.width:
        return later._replace(header=earlier.header, names=earlier.names, subheadings=earlier.subheadings)
    return later


def notes_on(layout: Layout) -> list[str]:
    """Return the notes that tell a user how the table was found, other than what they stated."""
    notes, options = [], layout.options
    if layout.preamble and not options.header and not options.first_line:
        first = shortened(" ".join(filter(None, layout.preamble[0].cells)))
        where = "header" if layout.header else "data"
        notes.append(f"Skipped {counted(len(layout.preamble), 'line')} above the {where}, from “{first}”.")
    if layout.header and not options.header and (layout.header.mark or any(map(str.isdigit, layout.names or ()))):
        notes.append(f"The names of the columns are read from the line “{shortened(layout.header.text.strip())}”.")
    for line in () if options.first_line else layout.subheadings:
        notes.append(f"Line {line.number} is taken as units, or another part of the header, and skipped.")
    return notes
