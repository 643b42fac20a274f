"""Telling the rows of a table from the other lines among and below them, in one pass and at any length."""

import re
import shlex
from itertools import pairwise

from lmscli.errors import InputError
from lmscli.inputs.tables.layout.record import COMMENT_MARKS, TEXT, VALUE, Layout, Line, Role, size_of
from lmscli.inputs.tables.notes import BadRow, Omissions, Reason, shortened
from lmscli.inputs.tables.options import ALL_BLOCKS
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.inputs.tables.text.dialect import FOLD, WHITESPACE, split_line

_RECENT_ROWS = 5
_GAP_LINES_KEPT = 2_000
_REASONS = {Role.EMPTY: Reason.EMPTY, Role.RULE: Reason.EMPTY, Role.COMMENT: Reason.COMMENT}


class SecondBlock(InputError):
    """The file holds another table after this one, and --block has not chosen."""


class _Gap:
    """The lines since the last row."""

    def __init__(self, start: int) -> None:
        self.start = start
        self.empty: list[Line] = []
        self.comments: list[Line] = []
        self.texts: list[Line] = []
        self.unkept = 0  # further lines of text
        self.figures = 0  # lines of text with several values

    def add(self, line: Line, role: Role) -> None:
        lines = {Role.EMPTY: self.empty, Role.COMMENT: self.comments, Role.RULE: []}.get(role, self.texts)
        if len(lines) < _GAP_LINES_KEPT:
            lines.append(line)
        elif lines is self.texts:
            self.unkept += 1
        if lines is self.texts and line.kinds.count(VALUE) > 1:
            self.figures += 1


class Sifter:
    """A filter for the blocks of a file from its first row on, which empties each line that is not a row.

    Where the user chose a block, the sifter stops at its end, and `next_block` is the line after its last row.
    """

    def __init__(self, layout: Layout, label: str) -> None:
        self._layout, self._label, self._options, self._shape = layout, label, layout.options, layout.shape
        self.omissions = Omissions()
        self.next_block: int | None = None
        self.rows = 0
        self.last_line = 0
        self._unsure = _unsure_line(layout)
        self._gap: _Gap | None = None
        self._opening: bytes | None = None  # the first row of the present block
        self._recent: list[bytes] = []  # the last rows before the gap, with none between them

    def sift(self, block: TextBlock) -> TextBlock:
        """Return the block with all but its rows emptied. Raises InputError where the table breaks off."""
        data, first_row = block.data, self.rows + 1
        if block.is_numeric and not self._gap and self._shape.positions[0] == 0 and self._options.comments is None:
            self._take(data, block.line_count, block.first_line)
            return block._replace(first_row=first_row)
        parts, position, number, padded = [], 0, block.first_line, b"\n" + data
        while position < len(data) and self.next_block is None:
            end = position
            if not self._gap:
                unsure = self._unsure.search(padded, position)
                end = unsure.start() if unsure else len(data)
            if end > position:
                parts.append(data[position:end])
                count = parts[-1].count(b"\n")
                self._take(parts[-1], count, number)
            else:
                end, count = data.index(b"\n", position) + 1, 1
                line = self._with_marked_gaps(data[position:end])
                parts.append(line if self._judge(number, line) else b"\n")
            position, number = end, number + count
        return TextBlock(block.first_line, number - block.first_line, b"".join(parts), block.position, first_row)

    def finish(self) -> None:
        """Record any text since the last row as being below the table, now that the file has ended."""
        if self._gap and self.next_block is None:
            has_values = self._shape.width == 1 or any(VALUE in line.kinds for line in self._gap.texts)
            self._leave_out(self._gap, Reason.FIGURES if has_values else Reason.FOOTER)

    def _take(self, rows: bytes, count: int, line: int) -> None:
        self._opening = self._opening or rows[: rows.index(b"\n")]
        start = len(rows) - 1
        for _ in range(min(count, _RECENT_ROWS)):
            start = rows.rfind(b"\n", 0, start)
        self._recent = [*self._recent, *rows[start + 1 : -1].split(b"\n")][-_RECENT_ROWS:]
        self.rows, self.last_line = self.rows + count, line + count - 1

    def _with_marked_gaps(self, line: bytes) -> bytes:
        """Return the line, or a row of NA if gaps are allowed and it has cells, all of them empty."""
        separator = self._shape.separator.encode()
        if self._options.allows_gaps and line.strip(b" \r\n") and not line.translate(None, b' "\r\n' + separator):
            return separator.join([b"NA"] * self._layout.width) + b"\n"
        return line

    def _judge(self, number: int, data: bytes) -> bool:
        """Return whether the line is a row."""
        line = self._layout.line(number, data[:-1].decode(errors="replace"))
        if line.text == FOLD:
            return False
        role = self._role(line)
        if role != Role.ROW:
            self._gap = self._gap or _Gap(number)
            self._gap.add(line, role)
            if role in _REASONS:
                self.omissions.add(_REASONS[role], number)
            elif self._gap.figures > max(self.rows, 2):
                self._start_block(self._gap, line, is_alike=False)
            return False
        if self._gap:
            self._close(self._gap, line)
        if self.next_block is None:
            self._take(data, 1, number)
        return self.next_block is None

    def _role(self, line: Line) -> Role:
        """Return the role of a line, given what came before it. It is never `ODD`."""
        role, gap, header = self._shape.role(line, self._options), self._gap, self._layout.header
        if role == Role.COMMENT:
            self._refuse_numbered_label(line)
        if role in _REASONS:
            return role
        if header and line.cells == header.cells and TEXT in line.kinds:
            return Role.TEXT
        if gap and self._is_of_another_table(gap, line):
            return Role.ROW
        if gap and gap.texts:
            return Role.ROW if self._shape.is_plain_row(line) else Role.TEXT
        is_set_off = gap and gap.empty and len(self._recent) > 1
        is_prose = role == Role.ROW and not self._shape.fits(line) and line.kinds.count(TEXT) > 1
        if is_set_off and (role == Role.ODD or is_prose):
            return Role.TEXT
        return Role.ROW if role == Role.ODD else role

    def _is_of_another_table(self, gap: _Gap, line: Line) -> bool:
        """Return whether a line is a row of another length, after an empty line or a line of as many names."""
        if not gap.empty and not any(each.kinds == TEXT * len(line.kinds) for each in gap.texts[-2:]):
            return False
        is_inside = len(line.cells) > self._shape.positions[-1] and VALUE not in line.kinds[self._layout.width :]
        return not is_inside and line.kinds.count(VALUE) > 1 and TEXT not in line.kinds

    def _refuse_numbered_label(self, line: Line) -> None:
        if self._shape.may_have_numbered_label(line, self._options):
            raise InputError(
                f"{self._label}, line {line.number}: {shortened(line.cells[0])} may label a row, or start a comment.",
                "Give --comment none for a row, or --comment '#' for a comment.",
            )

    def _close(self, gap: _Gap, row: Line) -> None:
        """Decide what the lines between two rows were."""
        is_alike = not self._is_of_another_table(gap, row)
        if self.rows and (not is_alike or self._parts_blocks(gap, row)):
            self._start_block(gap, row, is_alike)
        elif gap.texts and not self._options.skip_bad:
            line = gap.texts[0]
            mark = re.match(r"\s*([;'~$/]+) ", line.text)
            first = f"Give --comment {shlex.quote(mark[1])} if it is a comment. " if mark else ""
            raise BadRow(
                f"{self._label}, line {line.number}: “{shortened(line.text.strip())}” is not a row of the table.",
                f"{first}Add --skip-bad to leave out such lines, or stop there with "
                f"--lines {self._options.first_line or ''}:{max(line.number - 1, 1)}.",
            )
        else:
            self._refuse_empty_sample(gap)
            self._leave_out(gap, Reason.BAD)
        self._gap, self._recent = None, []

    def _parts_blocks(self, gap: _Gap, row: Line) -> bool:
        """Return whether a new table starts: under a heading, or where the first column of values starts again."""
        if len(self._recent) < 2 and not gap.texts and not gap.comments:
            return False  # the file may be double-spaced
        key, separator, header = self._shape.positions[0], self._shape.separator, self._layout.header
        texts = [self._opening or b"", *self._recent]
        cells = [*(split_line(text.decode(errors="replace"), separator) for text in texts), row.cells]
        opening, *recent, following = (size_of(each[key]) if key < len(each) else None for each in cells)
        sizes = [size for size in recent if size is not None]
        direction = {_direction(earlier, later) for earlier, later in pairwise(sizes)}
        carries_on = starts_again = False
        if following is not None and len(direction - {0}) == 1:
            sign = sum(direction)
            carries_on = sign * (following - sizes[-1]) >= (0 if 0 in direction else 1e-300)
            is_far_back = len(sizes) > 3 and 0 not in direction and sign * (following - sizes[0]) <= 0
            starts_again = not carries_on and (following == opening or is_far_back)
        repeats_header = header is not None and any(line.cells == header.cells for line in gap.texts + gap.comments)
        is_headed = repeats_header or (bool(gap.empty) and any(line.kinds.count(TEXT) > 1 for line in gap.texts))
        is_wide = bool(gap.empty) and bool(gap.comments or gap.texts or (gap.empty[1:] and not header))
        if self._options.skip_bad and carries_on:
            return False
        return starts_again or is_headed or (is_wide and len(self._recent) > 1 and not carries_on)

    def _start_block(self, gap: _Gap, row: Line, is_alike: bool) -> None:
        if self._options.block:
            self.next_block = gap.start
            return
        place = f"{self._label}, line {(gap.texts or [row])[0].number}"
        if not is_alike or self._has_other_names(gap):
            raise SecondBlock(f"{place}: another table starts here, with other columns.", "Choose --block 1 or 2.")
        if self._options.block != ALL_BLOCKS:
            hint = "Choose one with --block 1, --block 2 and so on, or pool them with --block all."
            raise SecondBlock(f"{place}: another block of data starts here.", hint)
        self._leave_out(gap, Reason.BETWEEN)
        self._opening = None

    def _has_other_names(self, gap: _Gap) -> bool:
        header, names = self._layout.header, {name.casefold() for name in self._layout.names or ()} - {""}
        lines = gap.texts + gap.comments
        if header is None or any(line.cells == header.cells for line in lines):
            return False
        words = [[cell.casefold() for cell in line.cells if cell] for line in lines if VALUE not in line.kinds]
        own = [cell.casefold() for cell in header.cells if cell]
        is_delimited = self._shape.separator != WHITESPACE
        return any(len(each) == len(own) > 1 and each != own and (is_delimited or names & set(each)) for each in words)

    def _refuse_empty_sample(self, gap: _Gap) -> None:
        if not self._options.is_signal or self._options.skip_bad or not self.rows:
            return
        for line in gap.empty:
            if line.text.strip(" ") or (self._shape.width == 1 and not gap.comments):
                raise BadRow(
                    f"{self._label}, line {line.number}: the sample is empty, and leaving it out would shift every "
                    "later lag.",
                    f"{'Write NA if it is missing' if self._options.allows_gaps else 'Give it a value'}, or stop "
                    f"before it with --lines :{line.number - 1}. If it is no sample, add --skip-bad.",
                )

    def _leave_out(self, gap: _Gap, reason: Reason) -> None:
        for line in gap.texts:
            self.omissions.add(reason, line.number)
        if gap.unkept:
            self.omissions.add(reason, gap.texts[-1].number + 1, gap.unkept)


def _direction(earlier: float, later: float) -> int:
    """Return 1 for a rise, -1 for a fall, and 0 for neither."""
    return 1 if later > earlier else -1 if later < earlier else 0


def _unsure_line(layout: Layout) -> re.Pattern[bytes]:
    """Return a pattern for the line end before each line with no plain number in the first column of values."""
    marks = COMMENT_MARKS if layout.options.comments is None else layout.options.comments
    edge = re.escape(layout.separator)
    cell = (
        r'[ \t]*+(?:"[^"\n]*+"|[^ \t\n]++)[ \t]'
        if layout.separator == WHITESPACE
        else rf'(?:"[^"\n]*+"|[^{edge}\n]*+){edge}'
    )
    padding = '[ "]*+' if layout.separator == "\t" else r'[ \t"]*+'
    comment = "|".join(map(re.escape, marks)) or r"\n"
    row = rf"(?![ \t]*+(?:{comment}))(?:{cell}){{{layout.shape.positions[0]}}}{padding}[-+.$\x80-\xff]{{0,4}}+[0-9]"
    return re.compile(rf"\n(?!{row}|\Z)".encode())
