"""The LMS recursion in integers."""

import random

import pytest

from lmscli.solver.adaptive.drift import Overshoots
from lmscli.solver.adaptive.integer_runs import by_blocks, by_samples


@pytest.mark.parametrize(("size", "count"), [(24, 1), (32, 100), (33, 27), (100, 60)])
@pytest.mark.parametrize("silence", [0, 0.9, 1])
def test_blocks_give_the_integers_of_single_samples(size, count, silence):
    draw = random.Random(size)

    def numbers(length, bits):
        return [0 if draw.random() < silence else draw.randint(-(2**bits), 2**bits) for _ in range(length)]

    divisors = [draw.choice([0, 2**50, 3**33]) for _ in range(count)]
    run = numbers(size, 160), Overshoots(numbers(size + count - 1, 20), 7, divisors, {}), numbers(count, 190), 1000
    (errors, history), (expected_errors, expected_history) = by_blocks(*run), by_samples(*run)
    assert (errors, history[-1]) == (expected_errors, expected_history[-1])
