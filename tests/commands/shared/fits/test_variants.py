"""Ridge, orders, and the homework options of each variant of least squares."""

import numpy as np
import pytest

from lmscli.algebra.scalar import Scalar
from lmscli.report.entries import Report
from tests.support import exact, floats, lmscli, refused, solved, typed

LINE = 'ls --x "0 1 2 3" --y "1 3 2 6"'
SQUARE = 'ls --A "3 0; 4 5" --b "1 1"'
TOTAL = 'tls --x "0 1 2 3" --y "0 4 1 3"'
NONNEGATIVE = 'ls --A "1 0; 1 1; 1 2" --b "3 1 0" --nonnegative'
PROBLEMS = [
    (f"{SQUARE} --svd", "singular_values"),
    (f"{SQUARE} --svd", "condition_number"),
    (f"{SQUARE} --rcond 0.5", "solution"),
    (f"{LINE} --ridge 2", "objective"),
    (f"{LINE} --orders --degree 2", "orders"),
    (f"{LINE} --constraint 'x = 1'", "multipliers"),
    (NONNEGATIVE, "solution"),
    (NONNEGATIVE, "multipliers"),
    (TOTAL, "solution"),
    (TOTAL, "rss"),
    (TOTAL, "correction"),
]


@pytest.mark.parametrize("seed", range(8))
def test_ridge_and_each_order_agree_with_numpy(seed):
    random, strength = np.random.default_rng(seed), seed % 4
    x, y = random.permutation(9)[:6], random.integers(-9, 10, 6)
    result = solved("ls --degree 3 --orders --verify", "--x", typed(x), "--y", typed(y), "--ridge", strength)
    assert len(result["orders"]) == 4
    for count, order in enumerate(result["orders"], 1):
        design = np.vander(x, count, increasing=True)
        stacked = np.vstack([design, np.sqrt(strength) * np.eye(count)[1:]])
        expected = np.linalg.lstsq(stacked, np.r_[y, np.zeros(count - 1)])[0]
        assert np.allclose(floats(order["solution"]), expected)
        assert floats(order["rss"]) == pytest.approx(np.sum((y - design @ expected) ** 2))
    if strength:
        hat = design @ np.linalg.pinv(stacked)[:, :6]
        assert floats(result["effective_parameters"]) == pytest.approx(np.trace(hat))
        assert result["std_errors"] is None


def test_ridge_spares_a_constant_term_however_it_is_written():
    assert exact(solved(LINE, "--ridge", 1, "--fit", "y = b*x - a")["solution"]) == ["7/6", "-5/4"]
    assert "no effect" in refused(LINE, "--ridge", 1, "--degree", 0)


def test_consistent_speaks_of_the_equations_and_not_of_the_penalised_fit():
    assert solved('ls --A "eye(2)" --b "1 2" --ridge 1')["consistent"] is True


def test_an_order_that_the_constraints_rule_out_is_null():
    result = solved(LINE, "--orders", "--constraint", "x >= 2")
    assert result["orders"][0] == dict.fromkeys(["solution", "rss", "f_statistic", "f_p_value"])
    assert exact(result["orders"][1]["solution"]) == ["0", "2"]
    assert "An order has no fit" in lmscli(LINE, "--orders", "--constraint", "x >= 2").text


def test_the_table_of_orders():
    table = lmscli('ls --x "0 1 3 4" --y "0 8 8 20" --degree 2 --orders').text
    assert "up to rss F p-value intercept x x²" in table
    assert "0.805018 2 4/3 2/3" in table


@pytest.mark.parametrize("problem", dict(PROBLEMS))
@pytest.mark.parametrize("form", ["table", "latex", "markdown"])
def test_every_format_shows_the_working(problem, form):
    result = lmscli(problem, "--steps", "--verify", "--plot", "--format", form)
    assert result.status == 0
    assert "Working" in result.out
    assert "No plot" not in result.text


@pytest.mark.parametrize(("problem", "key"), PROBLEMS)
def test_verify_fails_on_a_corrupted_result(problem, key, monkeypatch):
    def corrupted(value):
        if isinstance(value, dict):
            return {name: corrupted(item) for name, item in value.items()}
        return value + 1 if isinstance(value, Scalar) else value and list(map(corrupted, value))

    assert all(each["holds"] for each in solved(problem, "--verify")["properties"])
    honest = Report.__getitem__
    monkeypatch.setattr(
        Report, "__getitem__", lambda own, name: (corrupted if name == key else lambda x: x)(honest(own, name))
    )
    assert not all(each["holds"] for each in solved(problem, "--verify", status=1)["properties"])


@pytest.mark.parametrize(
    ("problem", "answer", "hint"),
    [
        (f"{SQUARE} --svd", "singular_values=45 5", "eigenvalues"),
        (f"{SQUARE} --svd", "condition_number=9", "square"),
        (f"{LINE} --rcond 0.5", "solution=0.9 1.4", "No singular value was dropped"),
        (f"{LINE} --ridge 2", "solution=9/10 7/5", "left out"),
        (f"{LINE} --ridge 2", "solution=11/6 7/9", "squared"),
        (f"{LINE} --ridge 1", "solution=30/39 53/39", "intercept was penalised"),
        (f"{LINE} --orders", "orders.1.solution=0.9", "cut short"),
        (f"{LINE} --orders", "orders.1.rss=4.2", "next order"),
        (NONNEGATIVE, "solution=17/6 0", "cut off"),
        (NONNEGATIVE, "solution=17/6 -3/2", "breaks a constraint"),
        (NONNEGATIVE, "multipliers=0 6", "whole rss"),
        (TOTAL, "solution=1.1 0.6", "ordinary least squares"),
        (TOTAL, "equation=y = 2.70 - 0.468x", "largest singular value"),
        (TOTAL, "rss=1.896", "its square"),
    ],
)
def test_slips_are_named(problem, answer, hint):
    assert hint in solved(problem, "--check", answer, status=1)["checks"][0]["hint"]


@pytest.mark.parametrize(
    ("problem", "right", "wrong"),
    [
        ('ls --A "1 1" --b 2 --nonnegative', "solution=2 0", "solution=3 -1"),
        (
            'ls --A "eye(2)" --b "1 1" --constraint "theta1 <= 0, theta2 <= 0, theta1 + theta2 <= 0"',
            "multipliers=1/2 1/2 1/2",
            "multipliers=2 2 -1",
        ),
    ],
)
def test_other_valid_answers(problem, right, wrong):
    checks = solved(problem, "--check", right, "--check", wrong, status=1)["checks"]
    assert [check["verdict"] for check in checks] == ["correct", "wrong"]


def test_a_name_in_a_constraint_is_not_taken_for_a_symbol_by_mistake():
    line, table = "--fit 'y = b0 + b1*Temp'", "Temp,y\n1,1\n2,3\n3,2\n"
    points = "ls --x '1 2 3' --y '1 3 2' --fit 'y = b0 + b1*x'"
    assert "x is a column" in refused(points, "--constraint", "b0 + b1*x = 2")
    assert "y is a column" in refused(f"ls - {line}", "--constraint", "b0 + b1 = y", stdin=table)
    assert "no parameter c" in refused(f"ls - {line}", "--constraint", "b0 + b1 = c", stdin=table)
    assert solved(points, "--constraint", "b0 = c")["symbols"] == ["c"]
    assert exact(solved("ls - --constraint 'temp >= 1'", stdin=table)["solution"]) == ["0", "1"]


@pytest.mark.parametrize("more", ["", "--verify"])
def test_the_projector_of_a_ridge_fit_is_explained(more):
    notes = solved(f"ls --x '1 2 3' --y '1 3 2' --ridge 1 --projectors {more}")["notes"]
    assert any("P projects onto all the columns" in note for note in notes)
