"""Iterated expectation along a long chain of draws."""

import sys

import pytest

from lmscli.errors import NoAnswer
from tests.probability.asking import ask, is_exactly


def chain(first, length):
    return "; ".join([f"X0 ~ {first}", *(f"X{k} ~ Normal(X{k - 1} + 1, var=2)" for k in range(1, length + 1))])


@pytest.mark.slow
def test_a_chain_deeper_than_the_stack_leaves_the_recursion_limit_alone():
    limit = sys.getrecursionlimit()
    assert is_exactly(ask(chain("Uniform(0, 1)", 340), "E[X340]"), "340 + 1/2")
    assert sys.getrecursionlimit() == limit


def test_an_infinite_mean_at_the_far_end_of_a_chain_is_found():
    with pytest.raises(NoAnswer, match="does not exist"):
        ask(chain("Density(1/X0^2, X0 > 1)", 50), "E[X50]")
