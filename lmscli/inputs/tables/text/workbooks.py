"""Reading one sheet of a workbook, as the text that a spreadsheet would show."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from lmscli import limits
from lmscli.errors import InputError, LimitError, suggestion
from lmscli.inputs.files import File
from lmscli.inputs.tables.numbers import UNSAVED
from lmscli.inputs.tables.options import CellRange, Options
from lmscli.inputs.tables.text.dialect import FOLD
from lmscli.inputs.tables.text.markup import Markup, read_markup
from lmscli.inputs.tables.text.sheets import Sheet

_DURATION = re.compile(r"PT([0-9]+)H([0-9]{1,2})M([0-9]{1,2})([.,][0-9]+)?S")  # how an ods file holds a day or more


def read_sheet(file: File, options: Options) -> Sheet:
    """Read the sheet that the options name, or else the first visible one that holds numbers.

    Raises InputError if the workbook cannot be read, or has no such sheet.
    """
    try:
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            if options.sheet is not None:
                return _sheet(workbook, _named(options.sheet, [sheet.name for sheet in sheets], file), file, options)[0]
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            fallback = Sheet(b"", file.label)
            for name in names:
                sheet, numbers = _sheet(workbook, name, file, options)
                if len(names) > 1:
                    note = f"Read the sheet {name}, of {', '.join(names)}; --sheet takes another."
                    sheet = sheet._replace(label=f"{file.label} (--sheet {name})", notes=(note,))
                if numbers > 1:
                    return sheet
                fallback = fallback if fallback.text else sheet
            return fallback
    except (CalamineError, BadZipFile, ParseError, KeyError, ValueError) as error:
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


def _sheet(workbook: CalamineWorkbook, name: str, file: File, options: Options) -> tuple[Sheet, int]:
    """Return the part of a sheet that the options choose, and how many of its cells are numbers."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start is None:
        return Sheet(b"", file.label), 0
    markup = _markup(file, name)
    (top, left), unsaved = sheet.start, markup.unsaved
    bottom = max([top + sheet.height, *(row for row, _ in unsaved)])
    right = max([left + sheet.width, *(column for _, column in unsaved)])
    if (bottom - top) * right > limits.SHEET_CELLS:
        raise LimitError(f"{file.label}: a sheet is limited to {limits.SHEET_CELLS:,} cells.", "Save it as CSV.")
    area = options.cells or CellRange(1, 1, bottom, right)
    text = io.StringIO()
    text.write("\n" * top)
    writer = csv.writer(text, lineterminator="\n")
    quoting_writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)  # "#2" is a label, not a comment
    numbers, hidden_rows = 0, set()
    rows: Iterator[Sequence[object]] = iter(sheet.to_python(preserve_errors=True))
    for number in range(top + 1, min(bottom, area.bottom) + 1):
        row: list[object] = [""] * right
        row[left : left + sheet.width] = next(rows, [""] * sheet.width)
        if unsaved:
            row = [UNSAVED if (number, column) in unsaved else cell for column, cell in enumerate(row, 1)]
        row = row[area.left - 1 : area.right] if number >= area.top else []
        numbers += sum(type(cell) in (int, float) for cell in row)
        cells = [_cell_text(cell, options.decimal_mark or ".") for cell in row]
        if number in markup.hidden_rows and any(cells):
            hidden_rows.add(number)
            cells = [FOLD] if options.reads_hidden is False else cells  # an empty line might end the table
        (quoting_writer if cells and re.match("#[0-9]", cells[0]) else writer).writerow(cells)
    columns = frozenset(column - area.left for column in markup.hidden_columns)
    content = text.getvalue().encode()
    return Sheet(content, file.label, (), frozenset(hidden_rows), columns, options.reads_hidden is None), numbers


def _markup(file: File, name: str) -> Markup:
    if not is_zipfile(file.path):
        return Markup(set(), set(), set())
    with ZipFile(file.path) as archive:
        return read_markup(archive, name)


def _cell_text(cell: object, mark: str) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case float():
            # A spreadsheet shows 15 digits, so that 0.1 + 0.2 is 0.3. Whole numbers are held exactly up to 2^53.
            text = str(int(cell)) if cell.is_integer() and abs(cell) <= 2**53 else f"{cell:.15g}"
            # The extra zero keeps 1.234 from looking like thousands.
            return (text + "0" if text[-4:-3] == "." and "e" not in text else text).replace(".", mark)
        case date() | time():
            return cell.isoformat()
        case timedelta():
            minutes, seconds = divmod(Decimal(abs(cell) // timedelta(milliseconds=1)) / 1000, 60)
            return f"{'-' if cell.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:06.3f}"
        case CellError():
            return cell.value
        case str() if parts := _DURATION.fullmatch(cell):
            return f"{parts[1]}:{parts[2]:0>2}:{parts[3]:0>2}{parts[4] or ''}"
    return " ".join(str(cell).replace("\0", "").splitlines())
