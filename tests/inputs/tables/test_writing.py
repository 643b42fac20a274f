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
