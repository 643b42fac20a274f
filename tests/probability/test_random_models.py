"""Randomly composed models and regions, against simulation."""

import random

import numpy as np
import pytest

from tests.probability.asking import ask, estimated
from tests.probability.simulation import Simulation, random_formula, random_model

STANDARD_ERRORS = 5


@pytest.mark.parametrize("seed", range(30))
def test_means_and_probabilities(seed):
    generator = random.Random(seed)
    text, names = random_model(generator)
    simulation = Simulation(text)
    quantity, event = random_formula(generator, names), f"{random_formula(generator, names)} >= 1/2"
    if seed % 2 and simulation.of(event).sum() > 1000:
        found = float(ask(text, f"E[{quantity} | {event}]"))
        assert simulation.deviations(simulation.of(quantity), found, event) < STANDARD_ERRORS, (text, quantity, event)
    else:
        found = float(ask(text, f"E[{quantity}] + P({event})"))
        samples = simulation.of(quantity) + simulation.of(event)
        assert simulation.deviations(samples, found) < STANDARD_ERRORS, (text, quantity, event)


# Seeds whose estimators have a closed form that is found quickly.
@pytest.mark.parametrize("seed", [1, 4, 5, 7, 14, 15, 17, 19, 20, 21, 24, 25, 26, 27, 28, 29])
def test_the_printed_estimator_leaves_an_error_orthogonal_to_functions_of_the_observation(seed):
    generator = random.Random(seed)
    text, names = random_model(generator)
    text += f"; Y = {random_formula(generator, names)}"
    simulation, report = Simulation(text), estimated(text, names[0], "Y")
    errors, y = simulation.of(names[0]) - simulation.of(report["estimator"][0].text()), simulation.of("Y")
    assert np.mean(np.isfinite(errors)) > 0.999, text
    errors = np.nan_to_num(errors, posinf=0, neginf=0)
    for function in (1, y > np.median(y), y >= np.median(y), np.sin(3 * y)):
        assert simulation.deviations(errors * function, 0) < STANDARD_ERRORS, text
    assert simulation.deviations(errors**2, float(report["mse"])) < STANDARD_ERRORS, text


def test_the_comparison_can_fail():
    simulation = Simulation("A ~ Uniform(0, 1); B ~ Normal(A, var=1)")
    assert simulation.deviations(simulation.of("A*B"), 1 / 3) < STANDARD_ERRORS
    assert simulation.deviations(simulation.of("A*B"), 1 / 3 + 0.02) > STANDARD_ERRORS
