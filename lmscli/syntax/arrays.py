"""The parser of vectors and matrices, where a space parts entries and never multiplies."""

from itertools import accumulate

from lmscli.errors import InputError, Source
from lmscli.syntax.parser import FACTOR_STARTS, Parser
from lmscli.syntax.pasted import without_r_labels
from lmscli.syntax.tokens import Token
from lmscli.syntax.tree import Array, Call, Name, Node, Number, Operation, walk
from lmscli.syntax.vocabulary import MATRIX_FUNCTIONS

_ENTRY_STARTS = FACTOR_STARTS | {"+", "-", "[", "|"}
_ENTRY_ENDS = frozenset({",", ";", "newline", "]", ")", "end"})


def parse_array(source: Source) -> Array:
    """Parse a scalar, vector or matrix, or raise InputError. An entry may be a row, or a matrix such as `2*eye(3)`."""
    parser = ArrayParser(without_r_labels(source))
    parser.skip("newline")
    parser.skip_r_constructor()
    if parser.is_one_round_group():
        array = parser.array(parser.advance())
        parser.skip("newline")
    else:
        array = Array(parser.rows(bracketed=False).rows, span=source.whole())
    parser.finish()
    return array


class ArrayParser(Parser):
    """A parser in which spaces or commas part the entries of a row, and semicolons or new lines part the rows."""

    def __init__(self, source: Source) -> None:
        super().__init__(source, MATRIX_FUNCTIONS)
        self.space_multiplies = False
        self.brackets = 0

    def skip_r_constructor(self) -> None:
        """Pass over the `c` of R's c(2, 4, 6), if that is the whole text. With no comma, c(a + b) is a product."""
        if (self.next.kind, self.next.text, self.after_next.kind) == ("name", "c", "("):
            self.position += 1
            depths = accumulate((token.kind == "(") - (token.kind == ")") for token in self.tokens)
            has_comma = any(token.kind == "," and depth == 1 for token, depth in zip(self.tokens, depths, strict=True))
            if not (has_comma and self.is_one_round_group()):
                self.position -= 1

    def is_one_round_group(self) -> bool:
        """Return whether one pair of round brackets holds all the rest of the text."""
        depth = 0
        tokens = [token for token in self.tokens[self.position :] if token.kind not in ("newline", "end")]
        for token in tokens[:-1]:
            depth += (token.kind == "(") - (token.kind == ")")
            if depth == 0:
                return False
        return depth == 1 and tokens[0].kind == "("

    def array(self, opener: Token) -> Array:
        """Parse the rows in a square bracket that has been opened."""
        self.brackets += 1
        with self.nested(newline_is_space=False):
            inside = self.rows(bracketed=True)
            span = self.close(opener)
        self.brackets -= 1
        return Array(inside.rows, inside.wrapped, span=span)

    def call(self, function: str, name: Token) -> Call:
        """Parse the arguments after the name of a function."""
        if function not in MATRIX_FUNCTIONS:
            return super().call(function, name)
        inside = self.array(self.advance())
        arguments = tuple(entry for row in inside.rows for entry in row)
        return Call(function, arguments, span=name.span.through(inside.span))

    def rows(self, bracketed: bool) -> Array:
        """Parse rows of entries, up to the closing bracket if they are `bracketed`."""
        self.skip("newline")
        rows, only_newlines = [self._row(bracketed)], True
        while self.next.kind in (";", "newline"):
            self.skip("newline")
            if self.next.kind == ";":
                only_newlines = False
                self.advance()
                self.skip("newline")
            if self.next.kind not in ("]", ")", "end"):
                rows.append(self._row(bracketed))
        return Array(tuple(rows), wrapped=bracketed and only_newlines and len(rows) > 1)

    def _row(self, bracketed: bool) -> tuple[Node, ...]:
        entries = [self._entry()]
        comma = space = None
        while True:
            token = self.next
            if token.kind == ",":
                comma = self.advance()
                if bracketed:
                    self.skip("newline")
                if self.next.kind in _ENTRY_ENDS - {","}:
                    break
                self._refuse_digit_groups(entries[-1], comma)
            elif token.kind in _ENTRY_STARTS and (token.after_space or isinstance(entries[-1], Array)):
                space = token
            else:
                break
            if comma and space:
                hint = "Part the entries with commas alone or with spaces alone, and write decimals with a point: 1.5."
                raise InputError("This row is ambiguous: it has both commas and spaces.", hint, comma.span)
            entries.append(self._entry())
        return tuple(entries)

    def _refuse_digit_groups(self, before: Node, comma: Token) -> None:
        token = self.next
        padded = token.kind == "number" and token.text[0] == "0" and token.text[1:2].isdigit()
        if padded and not token.after_space and not comma.after_space:
            span = before.span.through(token.span)
            hint = "Write numbers with a decimal point and no thousands separator, and leave a space between entries."
            raise InputError(f"{span.text} is ambiguous: it could be one number or two.", hint, span)

    def _entry(self) -> Node:
        token, following = self.next, self.after_next
        # Most entries are plain numbers, and large matrices are read several times faster this way.
        if token.kind == "number" and (
            following.kind in _ENTRY_ENDS or (following.kind == "number" and following.after_space)
        ):
            self.position += 1
            return Number(token.text, span=token.span)
        return self.sum()

    def sign_starts_entry(self, terms: list[Node]) -> bool:
        """Return whether the next sign begins a new entry, as it does in `1 -2`."""
        sign, following = self.next, self.after_next
        if self.newline_is_space or not sign.after_space or following.after_space:
            return False
        length = self._imaginary_term_length()
        if not length or any(part in (Name("i"), Name("j")) for term in terms for part in walk(term)):
            return True
        last = self.tokens[self.position + length]
        if self.brackets and last.text == "j" and "." in following.text and _is_pointed_number(terms[-1]):
            return False
        span = terms[0].span.through(last.span)
        real, imaginary = terms[0].span.through(terms[-1].span).text, sign.span.through(last.span).text
        hint = f"Write {real}{imaginary} for one entry, or {real}, {imaginary} with commas throughout for two."
        raise InputError(f"{span.text} is ambiguous.", hint, span)

    def _imaginary_term_length(self) -> int:
        """Return how many tokens after the sign spell a bare imaginary number, such as `2i` or `2*i`, or 0."""
        ahead = self.tokens[self.position + 1 : self.position + 4]
        for length, token in enumerate(ahead, 1):
            if token.after_space:
                return 0
            if token.kind == "name" and token.text in ("i", "j"):
                return length
            if token.kind not in ("number", "*"):
                return 0
        return 0


def _is_pointed_number(node: Node) -> bool:
    if isinstance(node, Operation) and node.operator == "neg":
        node = node.operands[0]
    return isinstance(node, Number) and "." in node.text
