"""Certified solves against exact ones."""

import random

import pytest
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from lmscli.algebra.elimination import inverse, solve
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.refinement import NearInverse, is_surely_definite


def random_system(seed, size=14):
    generator = random.Random(seed)
    scales = [fmpq(10) ** generator.randint(-12, 12) / 3 for _ in range(size)]
    rows = [[generator.randint(-999, 999) for _ in range(size)] for _ in range(2 * size)]
    closeness = generator.choice([0, 10, 300])
    for row in rows:
        row[1] += closeness * row[0]
    design = fmpq_mat([[entry * scale for entry, scale in zip(row, scales, strict=True)] for row in rows])
    return design.transpose() * design, fmpq_mat([[generator.randint(-9, 9) * scale, 0] for scale in scales])


def holds(balls, exact):
    with ctx.workprec(20_000):
        return all(ball.contains(arb(value)) for ball, value in zip(balls.entries(), exact.entries(), strict=True))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("bits", [10, 128, 2048])
def test_the_balls_hold_the_exact_solution(seed, bits):
    square, right = random_system(seed)
    with ctx.workprec(max(bits, 128)):
        near = NearInverse(arb_mat(square))
        assert near.is_certified
        solution = near.solve(arb_mat(right), bits)
    assert holds(solution, square.solve(right))
    assert solution[0, 0].rel_accuracy_bits() > bits - 45


@pytest.mark.parametrize("seed", range(6))
def test_the_radii_of_the_data_reach_the_solution(seed):
    square, right = random_system(seed)
    blurred = arb_mat(square) * arb(1, 1e-16), arb_mat(right) * arb(1, 1e-16)
    solution = NearInverse(blurred[0]).solve(blurred[1], 128)
    square[0, 1] *= 1 + fmpq(9, 10**17)
    assert holds(solution, square.solve(right))


@pytest.mark.parametrize(
    "square", [[[1, 2], [2, 4]], [[1, 1], [1, 1 + fmpq(1, 10**14)]], [[0, 1], [1, 0]], [[10**400]]]
)
def test_what_floats_cannot_invert_is_left_to_arb(square):
    assert not NearInverse(arb_mat(fmpq_mat(square))).is_certified


def test_large_systems_take_this_path(monkeypatch):
    square, right = random_system(1, size=30)
    monkeypatch.setattr("lmscli.algebra.elimination._FLOAT_SIZE", 20)
    monkeypatch.setattr("lmscli.algebra.elimination._EXACT_STEPS", 0)
    solved, original = [], NearInverse.solve
    monkeypatch.setattr(NearInverse, "solve", lambda *given: solved.append(original(*given)) or solved[-1])
    assert holds(solve(Matrix(square), Matrix(right)).data, square.solve(right))
    assert holds(inverse(Matrix(square)).data, square.inv())
    assert len(solved) == 2 and all(each is not None for each in solved)


@pytest.mark.parametrize(("least", "is_proved"), [("1e-6", True), ("1e-20", False), ("0", False), ("-1e-20", False)])
def test_definiteness_is_proved_only_where_it_holds(least, is_proved):
    steps = arb_mat([[(r == c) - (r == c + 1) for c in range(29)] for r in range(30)])
    assert is_surely_definite(steps * steps.transpose() + arb(least)) == is_proved
