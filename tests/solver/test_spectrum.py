"""Singular values and truncation, against NumPy and mpmath."""

from decimal import Context
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, fmpq, fmpq_mat

from lmscli.algebra.elimination import inverse
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import scalar
from lmscli.algebra.scope import Scope
from lmscli.solver.eigensystem import Eigensystem
from lmscli.solver.separated_eigenvalues import separated_eigenvalues
from tests.support import exact, floats, refused, solved, typed


def written(array):
    return typed([[f"{int(z.real)}+({int(z.imag)})*i" for z in row] for row in array.reshape(len(array), -1)])


@pytest.mark.parametrize("seed", range(24))
def test_values_and_truncation_agree_with_numpy(seed):
    random = np.random.default_rng(seed)
    rows, size = random.integers(2, 7, 2)
    rank = random.integers(1, min(rows, size) + 1) if seed % 3 == 0 else min(rows, size)

    def drawn(*shape):
        return random.integers(-4, 5, shape) + 1j * random.integers(-2, 3, shape) * (seed % 2)

    design, response, weights = drawn(rows, rank) @ drawn(rank, size), drawn(rows), random.integers(1, 5, rows)
    result = solved(
        "wls --rcond 0.31 --verify", "--A", written(design), "--b", written(response), "--weights", typed(weights)
    )
    whitened = np.sqrt(weights)[:, None] * design
    solution, _, kept, values = np.linalg.lstsq(whitened, np.sqrt(weights) * response, rcond=0.31)
    assert np.allclose(floats(result["singular_values"]), values)
    assert exact(result["singular_values"]).count("0") == len(values) - np.linalg.matrix_rank(design)
    assert np.allclose(floats(result["solution"]), solution)
    assert (result["rank"], len(result["null_space"])) == (kept, size - kept)


@pytest.mark.parametrize(
    ("design", "values", "condition"),
    [
        ("3 0; 4 5", ["3*sqrt(5)", "sqrt(5)"], "3"),
        ("1 1; 0 1", ["1/2 + sqrt(5)/2", "-1/2 + sqrt(5)/2"], "3/2 + sqrt(5)/2"),
        ("3 2 2; 2 3 -2", ["5", "3"], "5/3"),
        ("1 i; i 1", ["sqrt(2)", "sqrt(2)"], "1"),
        ("sqrt(2) 1; 1 sqrt(2)", ["1 + sqrt(2)", "-1 + sqrt(2)"], "3 + 2*sqrt(2)"),
        ("1 2; 2 4", ["5", "0"], None),
        ("t 1; 1 t", ["t + 1", "t - 1"], "(t + 1)/(t - 1)"),
        ("1 0; 0 t", ["t", "1"], "t"),
    ],
)
def test_closed_forms(design, values, condition):
    result = solved('ls --b "1 0" --svd --verify --A', design, *["--assume", "t > 1"] * ("t" in design.split()))
    assert (exact(result["singular_values"]), exact(result["condition_number"])) == (values, condition)


def test_a_rational_value_is_exact_among_numeric_ones():
    result = solved('ls --A "1 2 3 0; 4 5 6 0; 7 8 10 0; 0 0 0 1/2" --b "1 0 0 0" --svd')
    assert exact(result["singular_values"]) == [None, None, "1/2", None]


@pytest.mark.slow
def test_every_digit_of_a_hilbert_matrix_is_right():
    rows = [[Fraction(1, r + c + 1) for c in range(16)] for r in range(16)]
    result = solved("ls --rcond 1e-12 --digits 40 --b ones(16,1) --A", typed(rows))
    with mpmath.workdps(120):
        values, vectors = mpmath.eigsy(mpmath.hilbert(16))
        kept = [k for k in range(16) if values[k] >= values[15] / 10**12]
        solution = sum((vectors[:, k] * (sum(vectors[:, k]) / values[k]) for k in kept), mpmath.zeros(16, 1))
        pairs = zip([*result["singular_values"][::-1], *result["solution"]], [*values, *solution], strict=True)
        assert all(abs(mpmath.mpf(str(ours["value"])) / theirs - 1) < 1e-39 for ours, theirs in pairs)


@pytest.mark.parametrize("seed", range(10))
def test_balls_hold_repeated_clustered_and_tiny_eigenvalues(seed):
    random, size = np.random.default_rng(seed), 8
    gaps = [fmpq(1, 10 ** int(power)) for power in random.integers(1, 45, 3)]
    values = sorted([fmpq(3), fmpq(3), 1 + gaps[0], fmpq(1), gaps[1], gaps[1], gaps[2] ** 2, fmpq(0)], reverse=True)
    with Scope().entered():
        square = Matrix(fmpq_mat(random.integers(-3, 4, (size, size)).tolist()))
        identity, skew = Matrix.identity(size), square - square.T
        rotation = (identity - skew) @ inverse(identity + skew)
        found = Eigensystem(rotation @ Matrix.diagonal(list(map(scalar, values))) @ rotation.T, size - 1)
        for value, ball in zip(values, found.values, strict=True):
            assert ball.ball().real.overlaps(arb(value))
            assert not value or ball.ball().rel_accuracy_bits() > 80
        for count in (2, 3, 4):
            columns = rotation.take(columns=range(count))
            assert found.projector(count).equals(columns @ columns.T)


def test_a_value_on_the_threshold_is_kept():
    result = solved('ls --A "diag(4, 2, 1)" --b "4 4 4" --rcond 1/2')
    assert (exact(result["solution"]), result["rank"]) == (["1", "2", "0"], 2)


def test_error_bars_go_only_when_something_is_dropped():
    line = 'ls --x "0 1 2 3" --y "1 3 2 6"'
    truncated = solved(line, "--rcond", "0.5")
    assert truncated["std_errors"] is None
    assert any("std_errors" in note and "truncation biases" in note for note in truncated["notes"])
    assert solved(line, "--rcond", "0.01")["std_errors"] == solved(line)["std_errors"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("ls --ridge -1", "0 or more"),
        ("ls --rcond -1", "from 0 to 1"),
        ("ls --rcond 2", "from 0 to 1"),
        ("ls --rcond 0.1 --ridge 1", "cannot be used together"),
        ("ls --rcond 0.1 --nonnegative", "cannot be used together"),
        ("wls --svd --sigma '1 1 0'", "no noise"),
    ],
)
def test_refusals(options, reason):
    assert reason in refused(options, "--x", "0 1 2", "--y", "1 3 2")


@pytest.mark.parametrize("as_balls", [False, True])
@pytest.mark.parametrize("values", [[9, 5, 4, 3, 1], [10**6, 10**6 - 1, 7, 0, 0], [10**9, 10**4, 20, 10, 1]])
def test_separated_eigenvalues_hold_the_true_ones(values, as_balls):
    matrix = turned(values)
    found = separated_eigenvalues(matrix.numeric() if as_balls else matrix, np.count_nonzero(values), 40)
    assert [ball.value.real.contains(true) for ball, true in zip(found, values, strict=False)] == [True] * len(found)
    assert found[0].value.rel_accuracy_bits() > 70


@pytest.mark.parametrize("values", [[9, 5, 5, 3, 1], [10**30, 9, 5, 3, 1], [10**17 + 1, 10**17, 9 * 10**16, 0, 0]])
def test_eigenvalues_that_floats_cannot_separate_are_left_to_the_slow_way(values):
    assert separated_eigenvalues(turned(values), np.count_nonzero(values), 40) is None


def turned(values):
    """A full rational matrix with these eigenvalues, by Cayley's orthogonal matrix."""
    upper = fmpq_mat(np.triu(np.random.default_rng(0).integers(-5, 6, (5, 5)), 1).tolist())
    skew, identity = Matrix(upper - upper.transpose()), Matrix.identity(5)
    turn = (identity - skew) @ inverse(identity + skew)
    return turn @ Matrix.diagonal(values) @ turn.T


@pytest.mark.slow
def test_a_large_matrix_has_the_same_singular_values_at_any_precision():
    design = typed(np.random.default_rng(0).integers(-9, 10, (70, 62)).tolist())
    few, many = (solved("ls --b ones(70,1) --get singular_values --A", design, "--digits", n) for n in (17, 30))
    assert [each["value"] for each in few] == [Context(17).plus(each["value"]) for each in many]
