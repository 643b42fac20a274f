"""A sheet of a workbook as comma-separated text, so that one reader serves both. Line numbers are row numbers."""

import csv
import io
import re
from datetime import date, time, timedelta
from decimal import Decimal
from typing import NamedTuple

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from lmscli import limits
from lmscli.errors import InputError, LimitError, suggestion
from lmscli.inputs.files import File


class Sheet(NamedTuple):
    """With several sheets, `label` names this one beside the file."""

    text: bytes
    label: str
    notes: list[str]


def read_sheet(file: File, wanted: str | None) -> Sheet:
    """The sheet of that name or number; by default, the first visible one that holds numbers."""
    try:
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            if wanted is not None:
                name = _named(wanted, [sheet.name for sheet in sheets], file)
                return Sheet(_text(workbook, name, file)[0], file.label, [])
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            fallback = Sheet(b"", file.label, [])
            for name in names:
                text, numbers = _text(workbook, name, file)
                sheet = Sheet(text, file.label, [])
                if len(names) > 1:
                    note = f"Read the sheet {name}, of {', '.join(names)}; --sheet takes another."
                    sheet = Sheet(text, f"{file.label} (--sheet {name})", [note])
                if numbers > 1:
                    return sheet
                fallback = fallback if fallback.text else sheet
            return fallback
    except CalamineError as error:
        raise InputError(
            f"{file.label} cannot be read as a workbook: {error}.",
            "Save it again as xlsx, ods or CSV, with no password.",
        ) from None


def _named(wanted: str, names: list[str], file: File) -> str:
    if wanted in names:
        return wanted
    for number, name in enumerate(names, 1):
        if wanted.strip().casefold() in (name.strip().casefold(), str(number)):
            return name
    hint = f"{suggestion(wanted, names)} Its sheets are {', '.join(names)}."
    raise InputError(f"{file.label} has no sheet {wanted}.", hint.strip())


def _text(workbook: CalamineWorkbook, name: str, file: File) -> tuple[bytes, int]:
    """The sheet's text, and how many of its cells are numbers."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start is None:
        return b"", 0
    if sheet.height * sheet.width > limits.SHEET_CELLS:
        raise LimitError(f"{file.label}: a sheet is limited to {limits.SHEET_CELLS:,} cells.", "Save it as CSV.")
    text = io.StringIO()
    text.write("\n" * sheet.start[0])
    writer = csv.writer(text, lineterminator="\n")
    quoting_writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)  # "#2" is a label, not a comment
    numbers = 0
    for row in sheet.to_python(preserve_errors=True):
        numbers += sum(type(cell) in (int, float) for cell in row)
        cells = list(map(_cell_text, row))
        (quoting_writer if re.match("#[0-9]", cells[0]) else writer).writerow(cells)
    return text.getvalue().encode(), numbers


def _cell_text(cell: object) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case float():
            # A spreadsheet shows 15 digits, so that 0.1 + 0.2 is 0.3. Whole numbers are held exactly up to 2^53.
            text = str(int(cell)) if cell.is_integer() and abs(cell) <= 2**53 else f"{cell:.15g}"
            # The extra zero keeps 1.234 from looking like thousands.
            return text + "0" if text[-4:-3] == "." and "e" not in text else text
        case date() | time():
            return cell.isoformat()
        case timedelta():
            minutes, seconds = divmod(Decimal(abs(cell) // timedelta(milliseconds=1)) / 1000, 60)
            return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:06.3f}"
        case CellError():
            return cell.value
    return " ".join(str(cell).replace("\0", "").splitlines())
