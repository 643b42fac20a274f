"""A text file as blocks of whole lines in UTF-8, whatever its encoding and line ends."""

import codecs
import sys
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from lmscli.errors import LimitError
from lmscli.inputs.decoding import encoding_of

LINE_BYTES = 16_000_000
_LINES_IN_A_CELL = 200


class Block(NamedTuple):
    """`data` is `line_count` lines, each ending in a line feed. `position` is how much of the file has been read."""

    first_line: int
    line_count: int
    data: bytes
    position: int = 0

    def lines(self) -> list[str]:
        return self.data.decode(errors="replace").split("\n")[:-1]

    def part(self, start: int, stop: int = sys.maxsize) -> "Block":
        """The lines numbered from `start` up to, but not including, `stop`."""
        before = min(max(start - self.first_line, 0), self.line_count)
        after = min(max(self.first_line + self.line_count - stop, 0), self.line_count - before)
        data = self.data.split(b"\n", before)[-1] if before else self.data
        count = self.line_count - before - after
        if after:
            data = data.rsplit(b"\n", after + 1)[0] + b"\n" if count else b""
        return Block(self.first_line + before, count, data, self.position)


def joined(*blocks: Block) -> Block:
    """Blocks that follow one another, as one."""
    count, data = sum(block.line_count for block in blocks), b"".join(block.data for block in blocks)
    return Block(blocks[0].first_line, count, data, blocks[-1].position)


def read_blocks(stream: BinaryIO, label: str, size: int) -> Iterator[Block]:
    """Blocks of about `size` bytes. None ends inside a quoted cell."""
    line, pending = 1, b""
    for piece in _as_utf8(stream, label, size):
        data = pending + piece
        end = _last_record_end(data)
        data, pending = data[:end], data[end:]
        if len(pending) > LINE_BYTES:
            raise LimitError(f"{label}, line {line}: a line is limited to {LINE_BYTES:,} bytes.")
        if data:
            block = as_block(data, line, label, stream.tell())
            line += block.line_count
            yield block
    if pending:
        yield as_block(pending, line, label, stream.tell())


def as_block(data: bytes, first_line: int, label: str, position: int = 0) -> Block:
    # A file may be ASCII for a million lines before its first accent.
    if not data.isascii():
        data = data.decode(encoding_of(data.replace(b"\0", b""), label)).replace("\ufeff", "").encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not data.endswith(b"\n"):
        data = data.removesuffix(b"\x1a") + b"\n"
    return Block(first_line, data.count(b"\n"), data, position)


def _as_utf8(stream: BinaryIO, label: str, size: int) -> Iterator[bytes]:
    """The stream in pieces, in which a line feed is one byte."""
    start = stream.read(4096)
    stream.seek(0)
    pieces = iter(lambda: stream.read(size), b"")
    if b"\0" not in start:
        return pieces
    # Cut after a line feed's byte and its partner, if there is one, so as not to split a surrogate pair.
    whole = start[: (start.rfind(b"\n") + 4) // 4 * 4] if len(start) == 4096 and b"\n" in start else start
    return (text.encode() for text in codecs.iterdecode(pieces, encoding_of(whole, label), errors="replace"))


def _last_record_end(data: bytes) -> int:
    # A final carriage return may be half of a line end.
    end = data.rfind(b"\n") + 1
    end = max(end, data.rfind(b"\r", end, len(data) - 1) + 1)
    if b'"' not in data or data.count(b'"', 0, end) % 2 == 0:
        return end
    opening = data.rfind(b'"', 0, end)
    if data.count(b"\n", opening, end) + data.count(b"\r", opening, end) > _LINES_IN_A_CELL:
        return end  # a stray quote, such as an inch mark
    while True:
        start = max(data.rfind(b"\n", 0, opening), data.rfind(b"\r", 0, opening)) + 1
        if data.count(b'"', opening := start, end) % 2:
            return start
        opening = data.rfind(b'"', 0, start)
