"""--by: one fit for each level of a column, or of several together, for any command that fits a table.

The command's own `solve` runs once for each group, and `read_table` then gives it only that group's rows.
"""

import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from lmscli import limits
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.designs import read_table
from lmscli.commands.shared.fits.options import GroupOptions
from lmscli.errors import Disagreement, LmsError, OutOfTime
from lmscli.inputs.files import refuse_overwrite
from lmscli.inputs.given import Given
from lmscli.inputs.references import FACTOR_CALL
from lmscli.inputs.terms import no_such_column

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

Options = TypeVar("Options", bound=GroupOptions)
Solution = TypeVar("Solution")
T = TypeVar("T")


class Group(Generic[Solution]):
    """The rows of one `level`, with their `solution` or else the `failure` that prevented one.

    With several columns, `levels` has that of each. `kept` stands for the scope's store while the group is worked on,
    and `table` has only the group's rows.
    """

    def __init__(self, levels: list[str], kept: dict[Hashable, object], table: "Table") -> None:
        self.levels, self.level, self.kept, self.table = levels, ":".join(levels), kept, table
        self.solution: Solution | None = None
        self.failure: LmsError | None = None
        self.notes: list[str] = []
        self.cautions: list[str] = []

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Work on this group's rows, and keep what is noted meanwhile with the group."""
        scope = current()
        outer = scope.notes, scope.cautions, scope.kept
        scope.notes, scope.cautions, scope.kept = self.notes, self.cautions, self.kept
        try:
            yield
        finally:
            self.notes, self.cautions = scope.notes, scope.cautions
            scope.notes, scope.cautions, scope.kept = outer


class Groups(Generic[Solution]):
    """The groups of a `table` by some `columns`, in sorted order. `residuals` is the file for all their residuals."""

    def __init__(
        self, table: "Table", columns: list[str], members: list[Group[Solution]], residuals: Path | None
    ) -> None:
        self.table, self.columns, self.members, self.residuals = table, columns, members, residuals
        self.column = ":".join(columns)

    def each(self, work: Callable[[Group[Solution]], T], is_quiet: bool = False) -> list[T | None]:
        """Do the work in each group that has not failed, and give None for one in which it fails.

        A failure is then the group's own, with a caution, unless every group has failed: that raises the first.
        The groups' notes are then passed on, unless it `is_quiet` because more groups may yet fail.
        """
        from lmscli.inputs.tables.notes import BadRow

        found: list[T | None] = [None] * len(self.members)
        for place, group in enumerate(self.members):
            current().progress(f"Fitting each {self.column}", place, len(self.members))
            try:
                with group.entered():
                    found[place] = None if group.failure else work(group)
            except (BadRow, Disagreement, OutOfTime):
                raise
            except LmsError as error:
                group.failure, group.solution = error, None
        self._refuse_total_failure()
        if not is_quiet:
            self._pass_on_notes()
        return found

    def _refuse_total_failure(self) -> None:
        failures = [group.failure for group in self.members if group.failure]
        if len(failures) < len(self.members):
            return
        first = failures[0].plain()
        if len({failure.message for failure in failures}) == 1:
            raise first
        message = f"No group could be fitted. For {self.column} = {self.members[0].level}: {first.message}"
        raise type(first)(message, first.hint, first.span)

    def _pass_on_notes(self) -> None:
        """Say once what holds for every fitted group, and name the groups of anything else."""
        from lmscli.inputs.tables.cells.factors import listed

        scope, notes = current(), self.table.notes
        notes.report()
        fitted = [group for group in self.members if not group.failure]
        levels: dict[tuple[bool, str], list[str]] = {}
        for group in fitted:
            group.notes = [text for text in group.notes if text not in notes.texts]
            group.cautions = [text for text in group.cautions if text not in notes.cautions]
            for is_caution, texts in ((False, group.notes), (True, group.cautions)):
                for text in texts:
                    levels.setdefault((is_caution, text), []).append(group.level)
        for (is_caution, text), own in levels.items():
            say = scope.caution if is_caution else scope.note
            say(text if len(own) == len(fitted) else f"{self.column} = {listed(own)}: {text}")
        for group in (group for group in self.members if group.failure):
            scope.caution(f"{self.column} = {group.level} could not be fitted. {group.failure}")


def solve_groups(options: Options, solve: Callable[[Options], Solution]) -> Groups[Solution]:
    """Solve the problem for the rows of each level of --by. Raises InputError if that names no column of a table."""
    from lmscli.inputs.tables.levels import kept_levels

    given = options.need("by", "the column of the groups")
    if not options.data:
        raise given.error(f"{given.origin} needs a data table.", "Put the points, and their groups, in a CSV file.")
    table, scope = read_table(options), current()
    columns = _columns_of(given, table)
    residuals = next((Path(each.text) for each in options.given("residuals")), None)
    if residuals:
        refuse_overwrite(residuals, options.input_paths())
    members: list[Group[Solution]] = []
    for level in kept_levels(table, table.columns.factor(*columns), (), limits.GROUPS, reads_every_row=True):
        kept = scope.once(("group", level.code), dict[Hashable, object])
        own = cast("Table", kept.setdefault("table", table.view(level)))
        members.append(Group(level.levels, kept, own))

    def fit(group: Group[Solution]) -> None:
        values = {key: each for key, each in options.values.items() if key != "by"}
        group.solution = solve(type(options)(values, options.spec))

    groups = Groups(table, columns, members, residuals)
    groups.each(fit, is_quiet=True)
    return groups


def _columns_of(given: Given, table: "Table") -> list[str]:
    """Return the one column that the whole text names, or else those in a list. Raises InputError for another name."""

    def column(text: str) -> str | None:
        call = FACTOR_CALL.fullmatch(text)
        typed = text if not call or table.find(text) else call["column"] or text
        found = table.find(typed) or table.find(typed.strip("{} "))
        return found if found in table.columns.by_name else None

    words = [given.text] if column(given.text) else given.items or re.findall(r"(?:\{[^{}]*\}|[^,])+", given.text)
    found = []
    for word in map(str.strip, words or [given.text]):
        if not (name := column(word)):
            raise no_such_column(word, table, given.source.whole())
        if name in found:
            raise given.error(f"{given.origin} names {name} twice.", "Name each column once.")
        found.append(name)
    return found
