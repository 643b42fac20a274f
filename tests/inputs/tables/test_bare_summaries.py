"""A last row of means and a first row of counts, neither of which has a label."""

import random

import pytest

from tests.support import lmscli, refused, solved

ROWS = "1,2.1\n2,3.9\n4,8.3\n7,13.8\n8,16.4\n11,21.7\n"
UNSORTED = "31.2,210\n15.9,118\n47.3,305\n22.8,171\n39.5,262\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "d.csv"


@pytest.mark.parametrize(
    "rows", [ROWS + "5.5,11.03", ROWS + "5.5,11.0", ROWS + "\n6,11.0", UNSORTED + "31.3,213", UNSORTED + "31.34,213.2"]
)
def test_a_last_row_of_rounded_means_is_asked_about(rows, path):
    path.write_text(f"x,y\n{rows}\n")
    last, count = rows.count("\n") + 2, len(rows.split())
    assert f"Give --lines :{last - 1} to leave it out, or --lines :{last} to keep" in refused("ls", path)
    assert [solved("ls", path, "--lines", f":{end}")["rows"] for end in (last - 1, last)] == [count - 1, count]


def test_means_above_standard_deviations_are_asked_about(path):
    path.write_text(f"x,y\n{ROWS}5.5,11.03\n3.83,7.59\n")
    assert "Give --lines :7 to leave it out, or --lines :9 to keep" in refused("ls", path)


def test_the_means_under_a_long_table_are_asked_about(path, as_large):
    rows = [(x, x * x % 101) for x in range(1, 401)]
    path.write_text("".join(f"{x},{y}\n" for x, y in rows) + f"200.5,{sum(y for _, y in rows) / 400:.1f}\n")
    assert "line 401" in refused("ls", path)
    as_large(block_bytes=1000)
    assert "line 401" in refused("ls", path)


@pytest.mark.parametrize(
    "rows",
    [
        "0,0.002\n5,0.251\n10,0.499\n15,0.752\n20,1.001\n10,0.501",  # a standard measured again
        "1,10.2\n2,14.1\n1,10.6\n2,13.9\n1.5,12.2",  # the centre of a design
        "1,2\n2,4\n4,8\n5,10\n3,6",
        "2,3\n3,5\n4,6\n5,9",
        "3,2\n4,2.5\n5,3.1\n6,3.4",
        "3,2\n1,1\n5,0\n2,4",
    ],
)
def test_rows_that_only_happen_to_be_central_or_to_count_are_data(rows, path):
    path.write_text(rows)
    assert solved("ls", path)["rows"] == len(rows.split())


def test_random_clean_tables_are_not_asked_about(path):
    generator = random.Random(3)
    for _ in range(60):
        xs = [generator.randint(10, 99) / 10 for _ in range(generator.randint(4, 9))]
        path.write_text("".join(f"{x},{2 * x + generator.gauss(0, 0.2):.1f}\n" for x in xs))
        assert lmscli("table", path).status == 0


@pytest.mark.parametrize("counts", ["6 2", "2 6"])
@pytest.mark.parametrize("is_large", [False, True])
def test_a_first_line_of_counts_is_asked_about(counts, is_large, path, as_large):
    if is_large:
        as_large(block_bytes=12)
    path.write_text(f"{counts}\n{ROWS.replace(',', ' ')}")
    assert "Give --lines 2: to leave it out, or --lines 1: to keep it." in refused("ls", path)
    assert [solved("ls", path, "--lines", start)["rows"] for start in ("2:", "1:")] == [6, 7]


def test_a_count_over_one_column_is_asked_about(path):
    path.write_text("4\n1.5\n2.5\n2.0\n3.5\n")
    assert "which has 4 rows" in refused('ls --y "1 2 3 4 5" --x', f"@{path}")
