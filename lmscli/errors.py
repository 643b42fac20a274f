"""The failures a user can meet. Each knows its exit status, and may point at the text that caused it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Source(NamedTuple):
    """Text that the user wrote, and where: `--A`, or `p.toml: A`."""

    text: str
    origin: str = ""

    def whole(self) -> "Span":
        """Return the span of all the text."""
        return Span(self, 0, len(self.text))


class Span(NamedTuple):
    """The characters of a source from `start` to before `end`."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        """The text that the span covers."""
        return self.source.text[self.start : self.end]

    def through(self, last: "Span") -> "Span":
        """Return the span from the start of this one to the end of `last`."""
        return Span(self.source, self.start, last.end)


class LmsError(Exception):
    """A failure that is the user's to read: `message` says what is wrong, `hint` how to mend it and `span` where."""

    status = 2

    def __init__(self, message: str, hint: str = "", span: Span | None = None) -> None:
        super().__init__(message, hint, span)
        self.message = message
        self.hint = hint
        self.span = span

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()

    def plain(self) -> "LmsError":
        """Return this error as the nearest class of this module, which any process can unpickle without SymPy."""
        kind = next(base for base in type(self).__mro__ if base.__module__ == __name__)
        plain: LmsError = kind(self.message, self.hint, self.span)
        return plain


class InputError(LmsError):
    """The input is malformed or inconsistent."""


class LimitError(InputError):
    """The input is past a stated limit."""


class NoAnswer(LmsError):
    """The problem is well formed, and no answer is given. Each subclass is a reason. A side result is then null."""

    status = 3


class DoesNotExist(NoAnswer):
    """It has been shown that there is no such value, as for the mean of a Cauchy variable."""


class NotDetermined(NoAnswer):
    """The problem does not give enough to fix the value, as for an error with no variance of the target."""


class NotFound(NoAnswer):
    """The value may exist, and no method here found it or could vouch for it."""


class OutOfTime(NoAnswer):
    """The time limit ended the search for the value."""


class NotAskedFor(NoAnswer):
    """The value is computed only with an option that was not given."""


class Disagreement(LmsError):
    """An independent check contradicts a result. This ends the command, even if the result was a side one."""

    status = 3

    def __init__(self, message: str, hint: str = "", span: Span | None = None) -> None:
        super().__init__(message, hint or "This is a fault in lmscli. Please report the problem that shows it.", span)


@contextmanager
def located_at(span: Span) -> Iterator[None]:
    """Let a NoAnswer that points nowhere point at this text."""
    try:
        yield
    except NoAnswer as error:
        error.span = error.span or span
        raise


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return `Did you mean …?` with the known word nearest to a mistyped one, or "" if none is near."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f"Did you mean {by_folded[nearest[0]]}?" if nearest else ""


def counted(count: int, singular: str, plural: str = "") -> str:
    """Return a count with its noun, as in `1 row` and `1,200 rows`."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
