"""What calamine does not tell of a sheet, from its XML: hidden rows and columns, and formulas with no saved result."""

import posixpath
import re
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from lmscli.inputs.tables.options import column_number

_MOST_ROWS, _MOST_COLUMNS = 1 << 20, 1 << 14  # of a sheet; a hidden stretch may be declared to run on to the end


class Markup(NamedTuple):
    """Rows and columns count from 1. `unsaved` has the row and column of each formula that was never calculated."""

    hidden_rows: set[int]
    hidden_columns: set[int]
    unsaved: set[tuple[int, int]]


def read_markup(archive: ZipFile, sheet: str) -> Markup:
    """Return the markup of the named sheet of an xlsx or ods file. Any other kind of workbook has none."""
    found, parts = Markup(set(), set(), set()), archive.namelist()
    if "xl/workbook.xml" in parts:
        _read_xlsx(archive, sheet, found)
    elif "content.xml" in parts and b":visibility=" in (content := archive.read("content.xml")):
        _read_ods(content, sheet, found)
    return found


def _elements(data: bytes, event: str = "end") -> Iterator[tuple[str, dict[str, str], Element]]:
    """Yield each element with its tag and attributes, less their namespaces."""
    for _, element in iterparse(BytesIO(data), (event,)):  # type: ignore[arg-type]
        attributes = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
        yield element.tag.rpartition("}")[2], attributes, element


def _read_xlsx(archive: ZipFile, sheet: str, found: Markup) -> None:
    book = [(tag, attributes) for tag, attributes, _ in _elements(archive.read("xl/workbook.xml"))]
    key = next((each.get("id") for tag, each in book if tag == "sheet" and each.get("name") == sheet), None)
    targets = {
        each.get("Id"): each.get("Target", "") for _, each, _ in _elements(archive.read("xl/_rels/workbook.xml.rels"))
    }
    data = archive.read(posixpath.normpath(posixpath.join("/xl", targets[key])).lstrip("/"))
    # Programs that write formulas without calculating them save 0 or nothing, and ask for a calculation on opening.
    is_stale = any(tag == "calcPr" and each.get("fullCalcOnLoad") in ("1", "true") for tag, each in book)
    if not re.search(rb"hidden=.[1t]", data) and not (is_stale and re.search(rb"[<:]f[ >]", data)):
        return
    row, has_results = 0, False
    for tag, attributes, element in _elements(data):
        is_hidden = attributes.get("hidden") in ("1", "true")
        if tag == "col" and is_hidden:
            found.hidden_columns.update(range(int(attributes["min"]), min(int(attributes["max"]), _MOST_COLUMNS) + 1))
        elif tag == "row":
            row, column = int(attributes.get("r", row + 1)), 0
            if is_hidden:
                found.hidden_rows.add(row)
            for cell in element if is_stale else ():
                column = column_number(cell.get("r", "").rstrip("0123456789")) or column + 1
                if cell.find("{*}f") is not None:
                    found.unsaved.add((row, column))
                    has_results = has_results or cell.findtext("{*}v", "") not in ("", "0")
            element.clear()
    if has_results:
        found.unsaved.clear()


def _read_ods(content: bytes, sheet: str, found: Markup) -> None:
    is_wanted, row, column = False, 1, 1
    for tag, attributes, _ in _elements(content, "start"):
        is_hidden = is_wanted and attributes.get("visibility") in ("collapse", "filter")
        if tag == "table":
            is_wanted, row, column = attributes.get("name") == sheet, 1, 1
        elif tag == "table-row":
            start, row = row, row + int(attributes.get("number-rows-repeated", 1))
            found.hidden_rows.update(range(start, min(row, _MOST_ROWS + 1)) if is_hidden else ())
        elif tag == "table-column":
            start, column = column, column + int(attributes.get("number-columns-repeated", 1))
            found.hidden_columns.update(range(start, min(column, _MOST_COLUMNS + 1)) if is_hidden else ())
