"""How a command declares its options. Nothing here loads the algebra, so --help and completion stay quick."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import ClassVar

from lmscli.errors import InputError
from lmscli.inputs.given import Given

Values = Mapping[str, Sequence[Given]]


class Option:
    """The attribute `mean_x` is the flag `--mean-x` and the TOML key `mean_x`; `from_` is `--from`.

    `group` heads it in --help. An option that is not `in_files` is a flag only: a file may not choose what is written.
    """

    def __init__(
        self,
        help: str,
        group: str,
        metavar: str = "",
        in_files: bool = True,
        choices: Sequence[str] = (),
    ) -> None:
        self.help, self.group, self.in_files, self.choices = help, group, in_files, choices
        self.metavar = metavar or ("NAME" if choices else "")

    def __set_name__(self, owner: type, name: str) -> None:
        self.key = name.rstrip("_")
        self.flag = "--" + self.key.replace("_", "-")


class Value(Option):
    """An option that is given at most once. It reads as its text, or None."""

    def __get__(self, options: "Command", owner: type) -> Given | None:
        return next(iter(options.values.get(self.key, ())), None)


class Repeated(Option):
    """An option that may be given many times. It reads as the sequence of its texts."""

    def __get__(self, options: "Command", owner: type) -> Sequence[Given]:
        return options.values.get(self.key, ())


class Flag(Option):
    """An option with no value. It reads as whether it was given."""

    def __get__(self, options: "Command", owner: type) -> bool:
        return any(given.text == "true" for given in options.values.get(self.key, ()))


SYMBOLS, HOMEWORK, OUTPUT, DATA = "Symbols", "Homework", "Output", "Data table"
LAYOUT, SPELLING = "Where the table is: see lmscli table", "How the table is written"
UNDER_CHECK = "In the file it stands under [check]: move it above."
FORMATS = ("table", "json", "latex", "markdown", "csv")


class Subject(StrEnum):
    """The headings of `lmscli --help`, in order."""

    LINEAR = "Linear estimation and least squares"
    FITTING = "Other fits"
    PROBABILITY = "Probability models and N samples"
    SIGNALS = "Signals and recursive estimates"
    FILES = "Tables and problem files"


class Command:
    """The options that every command has. A subclass's docstring is its --help, and `example` a command that works."""

    example: ClassVar[str]
    subject: ClassVar[Subject] = Subject.LINEAR
    # Options that belong to a neighbouring command, which a user who gives one is pointed to.
    neighbours: ClassVar[Sequence[str]] = ()
    # Names that books or other programs give to an option, and its key here. They are suggested, never accepted.
    misnomers: ClassVar[Mapping[str, str]] = {}

    set = Repeated("Give a symbol a value before solving: n=10.", SYMBOLS, "NAME=VALUE")
    assume = Repeated('A condition on symbols: "0 < a < 1".', SYMBOLS, "CONDITION")
    limit = Value("Give the limit of each result that has one: N=inf, sigma=0.", SYMBOLS, "NAME=VALUE")
    timeout = Value("Stop after this long. Without it, only symbolic work has a limit: 30.", SYMBOLS, "SECONDS", False)
    steps = Flag("Show the working.", HOMEWORK)
    verify = Flag("Test the defining identities on the result.", HOMEWORK)
    check = Repeated("Judge your own answer for any key: mse=0.073.", HOMEWORK, "KEY=VALUE")
    tolerance = Value("Also accept decimals within this relative error.", HOMEWORK, "NUMBER")
    plot = Flag("Draw the problem in the terminal.", HOMEWORK)
    plot_file = Value("Draw it to a PNG, SVG or PDF file.", HOMEWORK, "PATH", False)
    format = Value(
        "table (the default), json, latex, markdown, or csv for the main table.",
        OUTPUT,
        in_files=False,
        choices=FORMATS,
    )
    json = Flag("Short for --format json.", OUTPUT, in_files=False)
    get = Value("Print only these values: solution, solution.x, solution.1 or solution,rss.", OUTPUT, "KEY", False)
    exact = Flag("Show only exact values.", OUTPUT, in_files=False)
    decimal = Flag("Show only decimals.", OUTPUT, in_files=False)
    digits = Value("Significant digits: 6 in tables, 17 in JSON and --get.", OUTPUT, "N")

    def __init__(self, values: Values, spec: Path | None = None) -> None:
        self.values, self.spec = values, spec
        for given in (given for givens in values.values() for given in givens if given.reference):
            given.beside = values

    def input_paths(self) -> list[Path]:
        """Return every file that the problem is read from, and that no output may replace."""
        paths = [given.base / given.peek() for given in self.given("data")]
        paths += [given.base / given.reference for each in self.values.values() for given in each if given.reference]
        return paths + ([self.spec] if self.spec else [])

    @classmethod
    @cache
    def declared(cls) -> dict[str, Option]:
        """Return the options by key: the command's own first, and the common ones last."""
        found: dict[str, Option] = {}
        for base in cls.__mro__:
            for option in vars(base).values():
                if isinstance(option, Option):
                    found.setdefault(option.key, option)
        return found

    def given(self, *keys: str) -> list[Given]:
        """Return the first value of each of these options that was given."""
        return [self.values[key][0] for key in keys if self.values.get(key)]

    def one_of(self, *keys: str) -> str | None:
        """Return the key of the one of these options that was given, or None. Raises InputError if two were."""
        present = [key for key in keys if self.values.get(key)]
        if len(present) > 1:
            first, second = (given.origin for given in self.given(*present[:2]))
            raise InputError(f"{first} and {second} cannot be used together.", "Keep one of them.")
        return present[0] if present else None

    def is_under_check(self, key: str) -> bool:
        """Return whether a problem file has this key in its [check] table."""
        return any(given.origin.endswith(f"check.{key}") for given in self.check)

    def need(self, key: str, purpose: str) -> Given:
        """Return an option's value. Raises InputError, saying that it gives `purpose`, if it is missing."""
        if not self.values.get(key):
            hint = UNDER_CHECK if self.is_under_check(key) else f"It gives {purpose}."
            raise InputError(f"--{key.replace('_', '-')} is missing.", hint)
        return self.values[key][0]


class TableOptions(Command):
    """The options of a command that reads a data table."""

    data = Value("A CSV or text file or a workbook; - is standard input. The same as FILE.", DATA, "FILE")
    where = Repeated("Keep only these rows: \"t > 0 and site = 'north'\".", DATA, "CONDITION")
    drop_missing = Flag("Leave out rows with a missing value.", DATA)
    missing = Repeated("One more mark of a missing value, such as -999; none if that is a value.", DATA, "TEXT")
    skip_bad = Flag("Leave out lines that are not rows of the table.", DATA)
    header = Value("The line of the names, or none.", LAYOUT, "LINE")
    lines = Value("The lines of the data, as an editor counts them: 4:20, 4: or :20.", LAYOUT, "A:B")
    block = Value("One of several tables in the file, or all of them pooled.", LAYOUT, "N")
    sheet = Value("The sheet of a workbook.", LAYOUT, "NAME")
    cells = Value("A range of the sheet: B3:F20.", LAYOUT, "RANGE")
    hidden = Value("skip or include the sheet's hidden rows and columns.", LAYOUT, choices=("skip", "include"))
    sep = Value("What separates cells: ';', tab, or space for any run of spaces.", SPELLING, "TEXT")
    decimal_mark = Value("The decimal mark: . or ,", SPELLING, "MARK")
    encoding = Value("The text's encoding, such as cp1251 or gbk.", SPELLING, "NAME")
    comment = Repeated("What starts a comment, or none.", SPELLING, "TEXT")
    date_format = Repeated("How dates are written, such as %d/%m/%Y; none if 20240130 is a number.", SPELLING, "FORMAT")
    first_year = Value("The first of the 100 years that two digits stand for; 1969 by default.", SPELLING, "YEAR")
    rollover = Value("forward if times run on past midnight or noon, or none.", SPELLING, choices=("forward", "none"))
    unit_signs = Value(
        "apply or ignore % and currency signs that differ in a column.", SPELLING, choices=("apply", "ignore")
    )
