"""Posteriors with corners, atoms and indicators."""

from lmscli.algebra.symbolic import ball_of, symbol
from tests.probability.asking import estimated, is_exactly
from tests.support import exact, solved, value_of


def test_the_top_of_a_posterior_whose_terms_have_their_own_corners():
    model = "A, B ~ Density(c*if(A < B, 1, 2), -1 <= A <= 3, 0 <= B <= 2, max(A, B) >= 1); Y = sign(B - 1/2)"
    assert is_exactly(estimated(model, "max(A, B)", "Y")["map"][0], "2")


def test_a_range_of_the_observation_does_not_speak_for_an_atom_in_it():
    (posterior,) = estimated("A ~ Bernoulli(1/3); B ~ Uniform(0, A)", "A", "B")["posterior"]
    at_zero = [
        ball_of(posterior.expr(), {symbol("A"): value_of(a).expr(), symbol("B"): value_of("0").expr()}) for a in "01"
    ]
    assert at_zero == [1, 0]


def test_a_case_on_an_indicator_is_written_in_the_grammar():
    (posterior,) = estimated("T ~ Uniform(0, 1); X = T", "T^2", "if(X > 1/2, 1, 0)")["posterior"]
    assert value_of(posterior.text()).symbols == {"X", "value1"}


def test_a_symbolic_threshold_is_taken_to_let_the_observation_vary():
    options = "--model 'T ~ Uniform(0, 1); X = if(T > a, 1, 0)' --estimate T --from X"
    found = solved(f"linear-lms {options}")
    assert (exact(found["intercept"]), found["conditions"]) == (["a/2"], ["a < 1", "a > 0"])
    assert solved(f"mmse {options}")["is_linear"]
