"""A text file as blocks of whole lines in UTF-8, whatever its encoding and line ends."""

import codecs
import sys
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from lmscli import limits
from lmscli.errors import InputError, LimitError
from lmscli.inputs.decoding import decoded, encoding_of

_BOX_LINES = dict.fromkeys(range(0x2500, 0x2580), "-") | dict.fromkeys(map(ord, "│┃┆║"), "|")
_LINES_IN_A_CELL = 200
_CACHED_BYTES = 1 << 18
_QUOTES_JUDGED = 1000


class TextBlock(NamedTuple):
    """Some whole lines of a file: `data` is `line_count` lines in UTF-8, each ending in a line feed.

    `position` is how much of the file has been read, and `first_row` the number of the block's first row in the table.
    If it `is_numeric`, every line is known to start with a number.
    """

    first_line: int
    line_count: int
    data: bytes
    position: int = 0
    first_row: int = 1
    is_numeric: bool = False

    def lines(self) -> list[str]:
        """Return the lines as text, without their line feeds."""
        return self.data.decode(errors="replace").split("\n")[:-1]

    def part(self, start: int, stop: int = sys.maxsize) -> "TextBlock":
        """Return the lines numbered from `start` up to, but not including, `stop`. `first_row` is left as it is."""
        before = min(max(start - self.first_line, 0), self.line_count)
        after = min(max(self.first_line + self.line_count - stop, 0), self.line_count - before)
        if before == self.line_count:
            return TextBlock(self.first_line + before, 0, b"", self.position)
        if before > self.line_count // 2:  # quicker from the end
            data = b"\n".join(self.data.rsplit(b"\n", self.line_count - before + 1)[1:])
        else:
            data = self.data.split(b"\n", before)[-1] if before else self.data
        count = self.line_count - before - after
        if after:
            data = data.rsplit(b"\n", after + 1)[0] + b"\n" if count else b""
        return self._replace(first_line=self.first_line + before, line_count=count, data=data)

    @property
    def last_filled_line(self) -> int:
        """The number of the last line that is not empty."""
        empty = len(self.data) - len(self.data.rstrip(b"\n")) - 1 if self.data.endswith(b"\n\n") else 0
        return self.first_line + self.line_count - 1 - empty

    def tail(self, count: int) -> "TextBlock":
        """Return the last `count` lines, up to the last that is not empty."""
        return self.part(self.last_filled_line + 1 - count, self.last_filled_line + 1)


def joined(*blocks: TextBlock) -> TextBlock:
    """Return blocks that follow one another, as one."""
    count, data = sum(block.line_count for block in blocks), b"".join(block.data for block in blocks)
    return TextBlock(blocks[0].first_line, count, data, blocks[-1].position, blocks[0].first_row)


def _count_lines(data: bytes) -> tuple[int, bool]:
    """Return the number of lines, and whether each is known to start with a digit, or with a minus sign and a digit."""
    # NumPy is five times faster, and lets other threads run; but it is not worth loading for this.
    if not (numpy := sys.modules.get("numpy")) or len(data) < 10_000:
        return data.count(b"\n"), False
    codes = numpy.frombuffer(data, "u1")
    pieces = range(0, len(codes) - 1, _CACHED_BYTES)
    ends = [(codes[at : min(at + _CACHED_BYTES, len(codes) - 1)] == ord("\n")).nonzero()[0] + at for at in pieces]
    starts = numpy.concatenate([[-1], *ends]) + 1
    return len(starts), bool((codes[starts + (codes[starts] == ord("-"))] - ord("0") < 10).all())


def read_blocks(stream: BinaryIO, label: str, size: int, encoding: str | None = None) -> Iterator[TextBlock]:
    """Yield a stream in blocks of about `size` bytes, of which none ends inside a quoted cell.

    Raises LimitError for a line that is too long, and InputError if the bytes are not text.
    """
    line, pending = 1, b""
    for piece in _as_utf8(stream, label, size, encoding):
        data = pending + piece
        end = _last_record_end(data)
        data, pending = data[:end], data[end:]
        if len(pending) > limits.LINE_BYTES:
            raise long_line(label, line)
        if data:
            block = as_block(data, line, label, stream.tell(), is_utf8=bool(encoding))
            line += block.line_count
            yield block
    if pending:
        yield as_block(pending, line, label, stream.tell(), is_utf8=bool(encoding))


def long_line(label: str, line: int) -> LimitError:
    """Return the error for a line that is past the limit on length."""
    return LimitError(f"{label}, line {line}: a line is limited to {limits.LINE_BYTES:,} bytes.")


def as_block(data: bytes, first_line: int, label: str, position: int = 0, is_utf8: bool = False) -> TextBlock:
    """Return whole lines in any encoding as a block: in UTF-8, with line feeds, and with box drawing as - and |."""
    # A file may be ASCII for a million lines before its first accent.
    if not data.isascii():
        text = data.decode().replace("\ufeff", "") if is_utf8 else decoded(data, label)
        data = (text.translate(_BOX_LINES) if "─" in text or "│" in text else text).encode()
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not data.endswith(b"\n"):
        data = data.removesuffix(b"\x1a") + b"\n"
    count, is_numeric = _count_lines(data)
    return TextBlock(first_line, count, data, position, is_numeric=is_numeric)


def _as_utf8(stream: BinaryIO, label: str, size: int, stated: str | None) -> Iterator[bytes]:
    """Return the stream in pieces, in which a line feed is one byte."""
    encoding = stated or encoding_of(stream.read(4096), label)
    stream.seek(0)
    # Ending each piece with its line spares copying it again.
    pieces = iter(lambda: stream.read(size) + stream.readline(4096), b"")
    if stated:
        return transcoded(pieces, stated, label)
    if not encoding.startswith(("utf-16", "utf-32")):
        return pieces
    return (text.encode() for text in codecs.iterdecode(pieces, encoding, errors="replace"))


def transcoded(pieces: Iterator[bytes], encoding: str, label: str) -> Iterator[bytes]:
    """Yield text in a stated encoding, as UTF-8. Raises InputError if it is not in that encoding."""
    try:
        yield from (text.encode() for text in codecs.iterdecode(pieces, encoding))
    except UnicodeError:
        raise InputError(f"{label} is not in {encoding}.", "Give another --encoding, or leave it out.") from None


def _last_record_end(data: bytes) -> int:
    # A final carriage return may be half of a line end.
    end = data.rfind(b"\n") + 1
    end = max(end, data.rfind(b"\r", end, len(data) - 1) + 1)
    # Step back over each quote that may open a cell. One left open for many lines is a stray.
    cut = position = end
    for _ in range(_QUOTES_JUDGED):
        last = data.rfind(b'"', 0, position)
        if last < 0:
            return cut
        position = last
        while position and data[position - 1] == ord('"'):
            position -= 1
        if (last - position) % 2:
            continue  # doubled quotes
        if position and data[position - 1] not in b",;:|\t\r\n ":
            return cut
        if data.count(b"\n", position, end) + data.count(b"\r", position, end) > _LINES_IN_A_CELL:
            return cut
        cut = position = max(data.rfind(b"\n", 0, position), data.rfind(b"\r", 0, position)) + 1
    return cut
