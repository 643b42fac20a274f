import datetime
import io
import zipfile

import pytest
from openpyxl import Workbook

from lmscli.errors import InputError
from lmscli.syntax.tree import Name


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def column(table, name):
    return [entry.text() for entry in table.matrix([Name(name)]).entries()]


def test_floats_are_the_decimals_that_the_sheet_shows(table_of):
    cells = [0.1, 0.1 + 0.2, 1.234, 1e-20, 2**53 - 1, "2.5"]
    table = table_of(workbook(data=[["Run 4"], [], [None, "y"], *([None, cell] for cell in cells)]))
    assert column(table, "y") == ["1/10", "3/10", "617/500", f"1/{10**20}", str(2**53 - 1), "5/2"]


def test_three_decimals_are_not_thousands_beside_text_with_decimal_commas(table_of):
    table = table_of(workbook(data=[["x", "y"], ["1,5", 1.234], ["2,5", 2.345]]))
    assert (column(table, "x"), column(table, "y")) == (["3/2", "5/2"], ["617/500", "469/200"])


def test_dates_times_and_durations(table_of):
    rows = [
        ["day", "clock", "span"],
        [datetime.date(2024, 2, 1), datetime.time(6), datetime.timedelta(hours=12)],
        [datetime.datetime(2024, 3, 1, 6), datetime.time(18), datetime.timedelta(hours=48)],
    ]
    table = table_of(workbook(data=rows))
    assert [column(table, name)[1] for name in rows[0]] == ["117/4", "1/2", "3/2"]


@pytest.mark.parametrize(("cell", "message"), [("#DIV/0!", "spreadsheet error"), (None, "missing"), (True, "TRUE")])
def test_a_bad_cell_is_named_by_its_row(table_of, cell, message):
    rows = [[], [], ["x", "two\nlines"], [1, 2], [cell, 3], [4, 5]]
    with pytest.raises(InputError, match=f"line 5, column x.*{message}"):
        column(table_of(workbook(data=rows)), "x")


def test_a_label_that_starts_with_a_hash_is_no_comment(table_of):
    table = table_of(workbook(data=[["# by hand"], ["run", "y"], ["a", 1], ["#2", 2], ["c", 3]]))
    assert column(table, "y") == ["1", "2", "3"]


def test_sheets(table_of):
    content = workbook(About=[["Read me"]], First=[["y"], [1], [2]], Second=[["y"], [3], [4]])
    assert column(table := table_of(content), "y") == ["1", "2"]
    assert "First" in table.notes.texts[0] and "--sheet" in table.notes.texts[0]
    assert column(table_of(content, sheet="second"), "y") == column(table_of(content, sheet="3"), "y") == ["3", "4"]
    with pytest.raises(InputError, match="Did you mean Second"):
        table_of(content, sheet="Secnod")
    with pytest.raises(InputError, match="--sheet is for workbooks"):
        table_of("y\n1\n", sheet="First")


def test_open_document(table_of):
    rows = "".join(
        f'<table:table-row><table:table-cell office:value-type="float" office:value="{value}"/></table:table-row>'
        for value in ("0.1", "2")
    )
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="A">{rows}</table:table></office:body>')
    assert column(table_of(content.getvalue()), "y") == ["1/10", "2"]


def test_a_damaged_workbook(table_of):
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        table_of(workbook(data=[[1]])[:300])
