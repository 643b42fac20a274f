import pytest

from lmscli.errors import InputError
from lmscli.syntax.tree import Name


def with_dates(cells):
    return "when;y\n" + "".join(f"{cell};1\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "date_format", "days"),
    [
        (["2024-02-27", "2024-03-01", "2023-02-27"], None, "0 3 -365"),
        (["2024/02/27", "2024/3/1"], None, "0 3"),
        (["01/02/2024", "13/02/2024"], None, "0 12"),
        (["13/01/24", "14/01/24"], None, "0 1"),
        (["31/12/15", "31/12/16"], None, "0 366"),
        (["1/2/24", "2/13/24"], None, "0 42"),
        (["01.02.2024", "01.03.2024"], None, "0 29"),
        (["01/02/2024", "01/03/2024"], "%d/%m/%Y", "0 29"),
        (["01/02/2024", "01/03/2024"], "MM/DD/YYYY", "0 1"),
        (["01/02/2024", "01/03/2024 12:00"], "mdy", "0 3/2"),
        (["01/02/2024 06h", "01/03/2024 12h"], "%m/%d/%Y %Hh", "0 5/4"),
        (["20240227", "20240301"], "%Y%m%d", "0 3"),
        (["01/02/2024 06:00", "01/02/2024 18:00"], None, "0 1/2"),
        (["31 May 2024", "2 June 2024"], None, "0 2"),
        (["31-Jan-24", "2-Feb-24"], None, "0 2"),
        (["Jan 31, 2024", "Feb 2, 2024"], None, "0 2"),
        (["2024-01", "2024-03"], None, "0 60"),
        (["11/2023", "12/2023", "01/2024"], None, "0 30 61"),
        (["2024-01-01", "2024-01-01T00:00:00.000000864"], None, "0 1/100000000000"),
        (["2024-01-01 12:00 AM", "2024-01-01 12:00 PM", "2024-01-01 6:00:00 pm"], None, "0 1/2 3/4"),
        (["2024-03-31T00:00+01:00", "2024-04-01T00:00+02:00", "2024-03-31T23:00Z"], None, "0 23/24 1"),
        (["06:00", "18:00:00", "30:00"], None, "0 1/2 1"),
        (["1/2000", "3/4"], None, "1/2000 3/4"),
    ],
)
@pytest.mark.parametrize("is_large", [False, True])
def test_days_since_the_first(table_of, as_large, cells, date_format, days, is_large):
    if is_large:
        as_large()
    table = table_of(with_dates(cells), date_format=date_format)
    column = table.matrix([Name("when")])
    assert " ".join(entry.text() for entry in column.entries()) == days
    assert table.sums([Name("when")]).gram.equals(column.T @ column)
    assert any("days since" in note for note in table.notes.texts) == days.startswith("0")


@pytest.mark.parametrize(
    ("cells", "date_format", "message"),
    [
        (["01/02/2024", "01/03/2024"], None, "told apart.*--date-format"),
        (["24/01/13"] * 600 + ["24/01/14"], None, "day and year.*told apart.*%y/%m/%d"),
        (["13/02/2024", "02/14/2024"], None, "line 3, column when"),
        (["2024-02-28", "2024-02-30", "2024-03-01"], None, "line 3, column when"),
        (["2024-02-28", "2024-02-29", "45352"], None, "line 4, column when"),
        (["2024-01-01T00:00Z", "2024-01-02T00:00"], None, "line 3, column when"),
        (["1", "2"], "%d/%m/%Y", "No column"),
        (["2024-01-01"], "%Q", "not a date format"),
        (["2024-01-01"], "%d%d", "not a date format"),
    ],
)
def test_refusals(table_of, cells, date_format, message):
    with pytest.raises(InputError, match=message):
        table_of(with_dates(cells), date_format=date_format).matrix([Name("when")])


def test_the_last_line_can_settle_day_and_month(table_of, as_large):
    as_large(head_lines=5)
    table = table_of(with_dates(["01/02/2024"] * 50 + ["13/02/2024"]))
    assert table.sums([Name("when")]).gram[0, 0] == 144


def test_unclear_dates_in_an_unused_column_do_no_harm(table_of):
    assert table_of(with_dates(["01/02/2024", "01/03/2024"])).matrix([Name("y")]).height == 2
