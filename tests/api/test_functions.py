"""The Python interface: what it takes, what it gives, and how it fails."""

import doctest
import json
import pickle
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars
import pytest
import sympy

import lmscli
from lmscli.engine import registry
from tests import stub, support

X, Y = [0, 1, 2, 3], [1, 3, 2, 6]
LINE = [Fraction(9, 10), Fraction(7, 5)]


@pytest.mark.slow
def test_the_examples_of_the_manual():
    page = Path(__file__).parents[2] / "docs" / "python.md"
    failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert failed == 0 < attempted


def test_the_stub_is_current():
    assert stub.PATH.read_text(encoding="utf-8") == stub.text(), "run: python -m tests.stub"


def test_every_command_is_a_function():
    assert all(callable(getattr(lmscli, name.replace("-", "_"))) for name in registry.NAMES)


@pytest.mark.parametrize(
    "tenth", [0.1, np.float32(0.1), Decimal("0.1"), Fraction(1, 10), "1/10", sympy.Rational(1, 10), np.array(0.1)]
)
def test_each_kind_of_number_is_read_exactly(tenth):
    assert lmscli.ls(A=[[1]], b=[tenth]).solution[0].fraction == Fraction(1, 10)


def test_complex_numbers_go_in_and_come_out():
    fit = lmscli.ls(A=np.array([[1j], [1]]), b=[2 - 1j, 0.5])
    assert np.asarray(fit.solution).tolist() == [-0.25 - 1j]


@pytest.mark.parametrize("table", [dict, polars.DataFrame])
def test_a_table_in_memory(table):
    assert lmscli.ls(data=table({"x": X, "y": np.array(Y)})).solution == LINE


def test_a_large_array_gives_what_numpy_does():
    generator = np.random.default_rng(1)
    matrix, vector = generator.normal(size=(2000, 3)), generator.normal(size=2000)
    assert np.asarray(lmscli.ls(A=matrix, b=vector).solution) == pytest.approx(np.linalg.lstsq(matrix, vector)[0])


def test_a_result_outlives_its_file_and_its_process(tmp_path):
    path = tmp_path / "line.csv"
    path.write_text("x,y\n0,1\n1,3\n2,2\n3,6\n")
    fit = lmscli.ls(path)
    path.unlink()
    copy = pickle.loads(pickle.dumps(fit))
    for result in (fit, copy):
        assert (result.solution, result.rss) == (LINE, Fraction(21, 5))


def test_more_digits_of_a_numeric_value_are_right():
    p_value = lmscli.ls(x=X, y=Y).p_values[1]
    assert (p_value.accuracy, p_value.fraction) == ("certified", None)
    # With two degrees of freedom p = 1 − t/√(2 + t²), and here t² = 14/3.
    assert p_value.digits(60) == str(sympy.N(1 - sympy.sqrt(sympy.Rational(7, 10)), 60)).rstrip("0")


def test_the_formats_are_those_of_the_command_line():
    fit, command = lmscli.ls(x=X, y=Y), 'ls --x "0 1 2 3" --y "1 3 2 6"'
    assert json.loads(fit.to_json()) == json.loads(support.lmscli(command, "--json").out)
    assert fit.to_csv() == support.lmscli(command, "--format=csv").out
    assert str(fit) == support.lmscli(command, columns=100).out.rstrip("\n")
    assert fit._repr_markdown_() == support.lmscli(command, "--format=markdown").out.rstrip("\n")


def test_a_key_without_a_value_has_a_reason():
    fit = lmscli.ls(A=[[1, 0], [0, 1]], b=[1, 2])
    assert fit.std_errors is None and isinstance(fit.reason("std_errors"), lmscli.NotDetermined)
    assert isinstance(fit.reason("derived"), lmscli.NotAskedFor) and fit.reason("solution") is None


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"A": [[1, 2], [3, 4]], "b": [1, 2, 3]}, "3"),
        ({"x": X, "y": Y, "degre": 2}, "degree"),
        ({"x": X, "y": Y, "steps": 1}, "True or False"),
        ({"x": X, "y": [1, float("nan"), 2, 6]}, "nan"),
        ({"data": {"x": X, "y": Y[1:]}}, "differ in length"),
        ({"x": X, "y": set(Y)}, "type set"),
        ({"x": X, "y": Y, "timeout": -1}, "positive"),
    ],
)
def test_bad_input_is_worded_for_keywords(keywords, message):
    with pytest.raises(lmscli.InputError, match=message) as caught:
        lmscli.ls(**keywords)
    assert "--" not in str(caught.value)


def test_a_call_after_a_timeout_works():
    with pytest.raises(lmscli.OutOfTime):
        lmscli.ls(A=np.random.default_rng(1).normal(size=(400, 300)), b=np.ones(400), svd=True, timeout=0.01)
    assert lmscli.ls(x=X, y=Y).solution == LINE


@pytest.mark.parametrize("model", [{"x": "gears", "y": "mpg"}, {"fit": "mpg ~ gears"}])
def test_a_categorical_column_of_numbers_is_a_factor(model):
    frame = polars.DataFrame({"gears": list("343455"), "mpg": [10, 21, 12, 23, 5, 7]})
    fit = lmscli.ls(frame.cast({"gears": polars.Categorical}), **model)
    assert (fit.parameters, fit.solution) == (["intercept", "gears[4]", "gears[5]"], [11, 11, -5])  # from the means


def test_a_categorical_column_is_not_fitted_as_a_number_unasked():
    frame = polars.DataFrame({"site": list("1212"), "t": X, "y": Y}).cast({"site": polars.Categorical})
    fit = lmscli.ls(frame)
    assert fit.solution == LINE and "left out: site" in fit.notes[0]
