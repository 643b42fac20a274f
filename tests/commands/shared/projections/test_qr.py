"""Q and R by Gram-Schmidt, on `ls` and `project`."""

import random

import numpy as np
import pytest

from lmscli.algebra.matrix import Matrix
from lmscli.engine import registry
from lmscli.engine.jobs import from_fields, options_of
from tests.support import exact, floats, refused, solved, typed, value_of


def matrix_of(value):
    return Matrix.of([[value_of(text) for text in row] for row in exact(value)])


@pytest.mark.parametrize("seed", range(12))
def test_q_is_orthonormal_and_q_r_is_a_at_any_rank(seed):
    generator = random.Random(seed)
    height, width, inner = (generator.randint(1, 5) for _ in range(3))
    unit = [1, "i", "sqrt(2)"][seed % 3] if inner < 3 else [1, "i"][seed % 2]

    def drawn(rows, columns):
        texts = (f"{generator.randint(1, 3)} + {generator.randint(-3, 3)}*{unit}" for _ in range(rows * columns))
        return Matrix.filled(rows, columns, map(value_of, texts))

    matrix = drawn(height, inner) @ drawn(inner, width)
    result = solved("project --onto columns --qr --A", typed([[x.text() for x in row] for row in matrix.rows()]))
    q, r = matrix_of(result["Q"]), matrix_of(result["R"])
    assert q.width == np.linalg.matrix_rank([[complex(x.ball()) for x in row] for row in matrix.rows()])
    assert (q.H @ q).equals(Matrix.identity(q.width))
    assert (q @ r).equals(matrix)
    starts = [next(place for place, x in enumerate(row) if not x.is_zero()) for row in r.rows()]
    assert starts == sorted(set(starts))
    assert all(r[row, start].is_real() and r[row, start].sign() == 1 for row, start in enumerate(starts))


def test_a_large_matrix_agrees_with_householder():
    matrix = np.random.default_rng(1).normal(size=(45, 30)).round(4)
    result = solved("project --qr --A", typed(matrix.tolist()))
    q, r = np.linalg.qr(matrix)
    signs = np.sign(np.diag(r))
    assert np.allclose(floats(result["Q"]), q * signs, atol=1e-12)
    assert np.allclose(floats(result["R"]), r * signs[:, None], atol=1e-12)


def test_the_inner_product_of_polynomials_gives_those_of_legendre():
    result = solved('project --A eye(3) --W "2 0 2/3; 0 2/3 0; 2/3 0 2/5" --qr --verify')
    assert [row[2] for row in exact(result["Q"])] == ["-sqrt(10)/4", "0", "3*sqrt(10)/4"]
    assert "QᵀWQ = I" in [each["name"] for each in result["properties"]]


def test_symbols_give_the_condition_for_independence():
    result = solved('ls --A "3 a; 4 0" --b "1 1" --qr --verify --assume "a > 0"')
    assert exact(result["R"]) == [["5", "3*a/5"], ["0", "4*a/5"]]
    assert "a != 0" in solved('ls --A "3 a; 4 0" --b "1 1" --qr')["conditions"]


def test_a_long_table_gives_r_without_q(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("x,y\n" + "".join(f"{k % 2},{k % 7}\n" for k in range(40_000)))
    result = solved("ls --qr --verify", path)
    assert (result["Q"], exact(result["R"])) == (None, [["200", "100"], ["0", "100"]])


def test_zero_columns_have_no_q():
    assert "Every column is zero" in refused('project --A "0 0; 0 0" --get Q', status=3)


def test_the_steps_skip_a_dependent_column_and_solve_by_back_substitution():
    dependent = solved('project --A "1 2 1; 1 2 0; 0 0 1" --qr --steps')["steps"]
    assert any(step["text"].startswith("Column 2 depends") for step in dependent)
    last = solved('ls --A "3 1; 4 2" --b "5 0" --qr --steps')["steps"][-1]
    assert last["lines"][0] == "Qᵀb = [3; -4]"


@pytest.mark.parametrize(
    ("problem", "answer", "hint"),
    [
        ("3 1; 4 2", "Q=3, -8/25; 4, 6/25", "not scaled to length 1"),
        ("3 1; 4 2", "Q=3/25, -2; 4/25, 3/2", "squared length"),
        ("3 1; 4 2", "Q=3/5, 1/sqrt(5); 4/5, 2/sqrt(5)", "not made orthogonal"),
        ("3 1; 4 2", "Q=-0.6, -0.8; -0.8, 0.6", "sign of column 1"),
        ("3 1; 4 2", "R=5, 2.2; 0, -0.4", "sign of row 2"),
        ("3 1; 4 2", "R=5, 11/5; 0, sqrt(5)", "lengths of the u's"),
        ("1 1; 1 0", "Q=1/sqrt(2), 0; 1/sqrt(2), -1", "division by uᴴu"),
        ("1 1 1; 0 1 1; 0 0 1", "Q=1, 0, -1/sqrt(2); 0, 1, 0; 0, 0, 1/sqrt(2)", "earlier columns themselves"),
        ("1 i; 0 1", "Q=1, 2i/sqrt(5); 0, 1/sqrt(5)", "added"),
        ("1 1+i; 0 1", "Q=1, 2i/sqrt(5); 0, 1/sqrt(5)", "wrong vector was conjugated"),
    ],
)
def test_usual_slips_are_named(problem, answer, hint):
    (check,) = solved("project --A", problem, "--check", answer, status=1)["checks"]
    assert hint in check["hint"]


@pytest.mark.parametrize(("key", "place"), [("Q", (0, 1)), ("R", (0, 1)), ("R", (1, 0))])
def test_the_identities_fail_on_a_wrong_entry(key, place, tmp_path):
    fields = {"command": "project", "A": "3 1; 4 2", "qr": True}
    report = registry.report_of("project", options_of(from_fields("project", fields, "spec", tmp_path / "spec.toml")))
    report[key][place[0]][place[1]] += 1
    assert not all(identity.holds() for identity in report.identities())
