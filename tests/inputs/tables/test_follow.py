import io

import pytest

from lmscli.errors import InputError
from lmscli.inputs.tables import follow_table
from lmscli.syntax.tree import Name
from tests.inputs.tables.stating import stated

TERMS = [Name("x"), Name("y")]


@pytest.mark.parametrize("head", ["", "x,y\n", "# x y\n", "Run 4\n\nx,y\ns,m\n", "\ufeffx,y\r\n"])
def test_each_row_is_given_before_the_next_is_read(head):
    lines = [head.encode() + b"0,1\n", b"\n# pause\n1,2.5\n", b"2,7/2"]
    stream = io.BytesIO(b"".join(lines))
    chunks = follow_table(stream, "stdin").chunks(TERMS)
    for count, expected in enumerate(["1", "5/2", "7/2"], 1):
        assert next(chunks).values[0, 1].text() == expected
        assert stream.tell() == len(b"".join(lines[:count]))
    assert next(chunks, None) is None


def test_decimal_commas_and_missing_values_met_later():
    table = follow_table(io.BytesIO(b"x;y\n0;\n1;2\n2;2,5\n3;1.000\n"), "stdin", stated(drop_missing=True))
    assert table.usable == ["x", "y"]
    rows = [(chunk.lines[0], chunk.values[0, 1].text()) for chunk in table.chunks(TERMS)]
    assert rows == [(3, "2"), (4, "5/2"), (5, "1000")]
    assert "Dropped 1 row with a missing value." in table.notes.cautions


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "empty"),
        (b"x,y\n1,2\n3,4O\n", "line 3, column y"),
        (b"x,y\n01/02/2024,1\n01/03/2024,2\n", "--date-format"),
        (b"n,x,y\na,1,2\nTotal,1,2\n", "line 3.*summary"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        list(follow_table(io.BytesIO(text), "stdin").chunks(TERMS))


def test_dates_after_a_missing_first_cell():
    table = follow_table(io.BytesIO(b"x,y\n,1\n2024-01-01,2\n2024-01-03,2\n"), "stdin", stated(drop_missing=True))
    assert [chunk.values[0, 0].text() for chunk in table.chunks(TERMS)] == ["0", "2"]
