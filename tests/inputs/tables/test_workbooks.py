import datetime
import io
import re
import zipfile

import pytest
from openpyxl import Workbook

from lmscli.errors import InputError
from lmscli.syntax.tree import Name
from tests.support import refused, solved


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


def with_hidden(rows=(), columns=()):
    book = Workbook()
    for row in [["t", "spare", "y"], [0, 7, 1], [1, 2, 3], [2, 9, 50], [3, 4, 7]]:
        book.active.append(row)
    for row in rows:
        book.active.row_dimensions[row].hidden = True
    for letter in columns:
        book.active.column_dimensions[letter].hidden = True
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_hidden_rows(table_of):
    with pytest.raises(InputError, match=r"line 4.*--hidden skip.*--hidden include"):
        column(table_of(with_hidden(rows=[4])), "y")
    assert column(table := table_of(with_hidden(rows=[4]), hidden="skip"), "y") == ["1", "3", "7"]
    assert "1 row hidden" in table.notes.cautions[0]
    assert column(table_of(with_hidden(rows=[4]), hidden="include"), "y") == ["1", "3", "50", "7"]
    assert column(table_of(with_hidden(rows=[4, 9]), lines=":3"), "y") == ["1", "3"]


def test_a_hidden_column_matters_only_if_it_would_be_chosen(tmp_path):
    (path := tmp_path / "d.xlsx").write_bytes(with_hidden(columns="B"))
    assert "--hidden skip" in refused("ls", path)
    assert solved("ls --hidden skip", path)["solution"] == solved("ls --x t", path)["solution"]
    assert len(solved("ls --hidden include", path)["solution"]) == 3


def with_formulas(results):
    """openpyxl saves no results, and asks for a calculation on opening."""
    source = zipfile.ZipFile(io.BytesIO(workbook(data=[["x", "y"], [1, "=A2"], [2, "=A3"]])))
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            data = source.read(name)
            for result in results:
                data = re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % result, data, count=1)
            archive.writestr(name, data)
    return content.getvalue()


@pytest.mark.parametrize("results", [[], [0, 0]])
def test_formulas_that_were_never_calculated(table_of, results):
    table = table_of(with_formulas(results))
    assert table.usable == ["x", "y"] and column(table, "x") == ["1", "2"]
    with pytest.raises(InputError, match=r"line 2, column y.*formula"):
        column(table, "y")


def test_a_calculated_zero_is_a_value(table_of):
    assert column(table_of(with_formulas([0, 2])), "y") == ["0", "2"]


def test_a_range_of_cells(table_of):
    content = workbook(data=[[None, "a", "b", None, "t", "v"], [None, 1, 2, None, 5, 6.5], [None, 3, 4, None, 7, 8]])
    table = table_of(content, cells="E1:F2", decimal_mark=",")
    assert (table.names, column(table, "v"), table.find("col(1)")) == (["t", "v"], ["13/2"], "t")
    assert table_of(content, cells="B:C").names == ["a", "b"]
    assert table_of(content).find("col(3)") == "b"


def test_long_durations_and_filtered_rows_in_open_document(table_of):
    cell = '<table:table-cell office:value-type="time" office:time-value="PT{}H30M00S"/>'
    rows = "".join(
        f'<table:table-row table:visibility="{seen}">{cell.format(hours)}</table:table-row>'
        for hours, seen in [(12, "visible"), (24, "visible"), (30, "filter"), (48, "visible")]
    )
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        body = f'<table:table table:name="A">{rows}</table:table>'
        archive.writestr("content.xml", f'<office:body xmlns:office="o" xmlns:table="t">{body}</office:body>')
    assert column(table_of(content.getvalue(), hidden="skip"), "y") == ["0", "1/2", "3/2"]
