import csv
import random

import pytest
from flint import fmpq

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import scalar
from lmscli.errors import InputError, Source
from lmscli.inputs.tables.writing import write_csv
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import ONE, Name


def read(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


def test_text_never_becomes_a_formula(tmp_path):
    cells = ["=1+1", " @SUM(A1)", "+cmd|x", "-2+3", "-2.5", "-1e-3", "1,2", "a;=1"]
    write_csv(tmp_path / "out.csv", ["=name"], ([cell] for cell in cells), [])
    expected = ["'=name", "'=1+1", "' @SUM(A1)", "'+cmd|x", "'-2+3", "-2.5", "-1e-3", "1,2", "a;=1"]
    assert read(tmp_path / "out.csv") == [[cell] for cell in expected]


def test_an_interruption_leaves_the_old_file_and_nothing_else(tmp_path):
    def rows():
        yield ["1"]
        raise KeyboardInterrupt

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_csv(path, ["y"], rows(), [])
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_the_input_is_never_overwritten(tmp_path):
    (source := tmp_path / "d.csv").write_text("data")
    (tmp_path / "hard.csv").hardlink_to(source)
    (tmp_path / "soft.csv").symlink_to(source)
    for name in ("d.csv", "hard.csv", "soft.csv", f"../{tmp_path.name}/d.csv", "absent/../d.csv"):
        with pytest.raises(InputError, match="is an input"):
            write_csv(tmp_path / name, ["y"], [], [source])
    assert source.read_text() == "data"


@pytest.mark.parametrize("name", [".", "absent/out.csv"])
def test_a_path_that_cannot_be_written(tmp_path, name):
    with pytest.raises(InputError, match="Cannot write"):
        write_csv(tmp_path / name, ["y"], [], [])


def test_residuals(table_of, tmp_path):
    table = table_of("Title\n,x,y,fitted\n0,0,1,=a\n1,1,NA,b\n2,2,2,c\n", drop_missing=True)
    solution = Matrix.column([1, scalar(fmpq(1, 3))])
    table.write_residuals(tmp_path / "out.csv", [ONE, Name("x"), Name("y")], solution, 4)
    assert read(tmp_path / "out.csv") == [
        ["", "x", "y", "fitted", "fitted 2", "residual"],
        ["0", "0", "1", "'=a", "1", "0"],
        ["1", "1", "NA", "b", "", ""],
        ["2", "2", "2", "c", "1.667", "0.3333"],
    ]


@pytest.mark.parametrize("term", ["x", "x^2", "sin(x)"])
@pytest.mark.parametrize("slope", [fmpq(1, 3), fmpq(-5, 4), fmpq(10**30, 7)])
@pytest.mark.parametrize("digits", [1, 3, 17])
def test_streamed_residuals_have_the_same_digits(table_of, as_large, tmp_path, term, slope, digits):
    generator = random.Random(digits)
    cells = ((generator.randint(-999, 999) / 100, generator.choice([0, 1, 2.5, "1/7", 99.95])) for _ in range(300))
    text = "x,y\n3,2\n0,1\n" + "".join(f"{x},{y}\n" for x, y in cells)
    arguments = [ONE, parse_formula(Source(term)), Name("y")], Matrix.column([1, scalar(slope)]), digits
    table_of(text).write_residuals(tmp_path / "small.csv", *arguments)
    as_large(1_000_000)
    table_of(text).write_residuals(tmp_path / "large.csv", *arguments)
    assert read(tmp_path / "large.csv") == read(tmp_path / "small.csv")


@pytest.mark.parametrize("separator", [",", ";", "\t", "  "])
@pytest.mark.parametrize(
    "odd", ["2|3|é 5%", "2|3|-2+3", "2|3|=a", "2|NA|b", "2|3| b", '2|3|"a"', "1/3|3|b", "# remark", "2|3|"]
)
def test_lines_that_are_copied_whole_are_those_written_cell_by_cell(table_of, as_large, tmp_path, separator, odd):
    odd = odd.replace("é ", "é").replace("2|3|", "2|3|b" if odd == "2|3|" else "2|3|") if separator == "  " else odd
    lines = ["x|y|note", *(f"{k / 8}|{-k * k}|n{k}" for k in range(30)), odd, "1e3|+7|z"]
    text = "\n".join(lines).replace("|", separator)
    arguments = [ONE, Name("x"), Name("y")], Matrix.column([1, scalar(fmpq(1, 3))]), 17
    table_of(text, drop_missing=True).write_residuals(tmp_path / "small.csv", *arguments)
    as_large(1_000_000)
    table_of(text, drop_missing=True).write_residuals(tmp_path / "large.csv", *arguments)
    assert (tmp_path / "large.csv").read_bytes() == (tmp_path / "small.csv").read_bytes()


@pytest.mark.parametrize("row", ["0.5,2,a b", "0,5;2,0;-1,25", "0.5\t2\t2024-01-05"])
def test_plain_lines_are_not_split_into_cells(table_of, as_large, tmp_path, monkeypatch, row):
    as_large(1_000_000)
    separator = next(each for each in ";\t," if each in row)
    table = table_of(separator.join("xyz") + f"\n{row}" * 50)
    table.sums([Name("x"), Name("y")])
    monkeypatch.setattr(table.body, "rows", None)
    table.write_residuals(tmp_path / "out.csv", [Name("x"), Name("y")], Matrix.column([3]), 17)
    assert {(each[0], *each[3:]) for each in read(tmp_path / "out.csv")[1:]} == {("0.5", "1.5", "0.5")}
