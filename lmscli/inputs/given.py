"""The text of one option, from a flag or a TOML file, and the ways to read it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lmscli.errors import InputError, Source, suggestion
from lmscli.inputs.files import File


class Given:
    """The text of one option, with the `origin` by which messages name it.

    `items` are the strings of a flat TOML array, and `base` is the folder that paths are relative to. Reading `source`
    marks the option as used. One that is never used is an error, since it would have been ignored.
    """

    def __init__(self, text: str, origin: str, base: Path = Path(), items: Sequence[str] = ()) -> None:
        self._source = Source(text, origin)
        self.origin, self.base, self.items = origin, base, items
        self.is_used = False
        self.copies: Mapping[str, Path] = {}  # where each pipe's contents were put
        self.header: list[str] | None = None  # the names of the columns that were read from `@name`
        self.factors: Sequence[str] = ()  # the columns that a data frame marks as categorical
        self.beside: Mapping[str, Sequence[Given]] = {}  # the command's other options, some of which hold for `@name`

    @property
    def source(self) -> Source:
        """The text with its origin, for a parser. Reading it marks the option as used."""
        self.is_used = True
        return self._source

    @property
    def text(self) -> str:
        """The text without the space around it. Reading it marks the option as used."""
        return self.source.text.strip()

    def peek(self) -> str:
        """Return the text without marking the option as used."""
        return self._source.text.strip()

    @property
    def reference(self) -> str:
        """The name of the file in `@name`, which table options may follow; empty for any other text."""
        return self.peek()[1:].partition(" --")[0].strip() if self.peek().startswith("@") else ""

    def error(self, message: str, hint: str = "") -> InputError:
        """Return an InputError that points at the whole of this option."""
        return InputError(message, hint, self._source.whole())

    def file(self, name: str | None = None) -> File:
        """Return the file of this name, which by default is the whole text. Raises InputError if there is none."""
        name = self.text if name is None else name
        self.is_used = True
        if name in self.copies:
            return File(self.copies[name], "standard input" if name == "-" else name)
        path = self.base / name
        if not path.is_file():
            nearby = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
            problem = "is a folder" if path.is_dir() else "does not exist"
            raise InputError(f"The file {path} {problem}.", "" if path.exists() else suggestion(path.name, nearby))
        return File(path, name)

    def choice(self, choices: Sequence[str]) -> str:
        """Return the one of `choices` that the text names. Raises InputError if it names none of them."""
        word = self.text.casefold().replace("_", "-")
        if word not in choices:
            raise self.error(f"{self.origin} is one of {', '.join(choices)}.", suggestion(word, choices))
        return word
