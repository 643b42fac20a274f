"""A sheet of a workbook as comma-separated text, so that one reader serves both. Line numbers are row numbers."""

from typing import NamedTuple

from lmscli.errors import InputError
from lmscli.inputs.tables.text.blocks import TextBlock


class Sheet(NamedTuple):
    """With several sheets, `label` names this one beside the file.

    `hidden_rows` are the lines, and `hidden_columns` the positions, that hold something which the user does not see.
    Such rows are `in_doubt` unless --hidden says what to do with them.
    """

    text: bytes
    label: str
    notes: tuple[str, ...] = ()
    hidden_rows: frozenset[int] = frozenset()
    hidden_columns: frozenset[int] = frozenset()
    in_doubt: bool = False

    def refuse_hidden_rows(self, rows: TextBlock) -> None:
        """Raise InputError if one of these rows is hidden in the sheet, unless --hidden says what to do with it."""
        for number, text in enumerate(rows.lines(), rows.first_line) if self.in_doubt and self.hidden_rows else ():
            if text and number in self.hidden_rows:
                raise InputError(
                    f"{self.label}, line {number}: this row is hidden or filtered out in the sheet.",
                    "Give --hidden skip for the rows that you see, or --hidden include for all of them.",
                )
