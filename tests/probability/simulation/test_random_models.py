"""Randomly composed models and regions, against the simulation."""

import random

import pytest

from lmscli.probability.simulation import Equals, PrintedModel, Simulator, conditional_mean, formula, read
from lmscli.probability.simulation.formulas import number
from tests.probability.asking import ask, estimated
from tests.probability.random_models import random_formula, random_model


def simulator(text):
    return Simulator(PrintedModel(text, {"c": "1"}))  # only a constant's own claim depends on its value


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_means_and_probabilities(seed):
    generator = random.Random(seed)
    text, names = random_model(generator)
    quantity, event = random_formula(generator, names), f"{random_formula(generator, names)} >= 1/2"
    is_common = seed % 2 and float(ask(text, f"P({event})")) > 0.05
    query = f"E[{quantity} | {event}]" if is_common else f"E[{quantity}] + P({event})"
    opinion = simulator(text).opinion(Equals(formula(query), number(float(ask(text, query)))))
    assert opinion.verdict == "agrees" or opinion.detail.startswith("every draw gives 0"), (text, query, opinion)


# Seeds whose estimators have a closed form that is found quickly.
@pytest.mark.parametrize("seed", [1, 4, 5, 7, 14, 15, 17, 19, 20, 21, 24, 25, 26, 27, 28, 29])
def test_the_printed_estimator_leaves_an_error_orthogonal_to_functions_of_the_observation(seed):
    generator = random.Random(seed)
    text, names = random_model(generator)
    text += f"; Y = {random_formula(generator, names)}"
    report = estimated(text, "A", "Y")
    estimator = read(report["estimator"][0].text())
    assert simulator(text).opinion(Equals(formula("E[A | Y]"), estimator)).verdict == "agrees", text
    error = formula("E[(A - g)^2]", g=conditional_mean(estimator, read("A")))
    opinion = simulator(text).opinion(Equals(error, number(float(report["mse"]))))
    assert opinion.verdict == "agrees" or (opinion.verdict == "abstains" and report["mse"].is_zero()), (text, opinion)
