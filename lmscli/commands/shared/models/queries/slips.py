"""The usual mistakes in finding a moment or a probability."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from operator import mul

from lmscli.algebra.scalar import Scalar
from lmscli.calculus.regions.branches import Branch
from lmscli.calculus.regions.constraints import joined
from lmscli.calculus.scalars import piecewise
from lmscli.commands.shared.models.linear import constants_of
from lmscli.commands.shared.models.queries.solution import TWO, QuerySolution, ask_again, squared, times
from lmscli.probability.inference.calls import kind_of, split_call
from lmscli.report.entries import Slip, Value
from lmscli.syntax.tree import ONE, Call, Operation


def slips(solution: QuerySolution) -> Iterator[Slip]:
    """Yield the usual mistakes, each of which changes one value and leaves the others right."""
    values, means, nodes = solution.values, solution.queries.means, solution.nodes
    ask = partial(ask_again, means.model)

    def mistakes(node: Call, value: Scalar) -> Iterator[tuple[str, Callable[[], Scalar]]]:
        kind, (subjects, conditions) = kind_of(node), split_call(node)
        first, last = subjects[0], subjects[-1]
        if conditions:
            yield "The condition was ignored.", lambda: ask(kind, subjects, [])
            if kind in ("E", "P"):
                yield (
                    "It was not divided by the probability of the condition.",
                    lambda: value * ask("P", conditions, []),
                )
        if kind == "quantile":
            opposite = Operation("+", (ONE, Operation("neg", (last,))))
            yield "This leaves the level above it, not below.", lambda: ask(kind, [first, opposite], conditions)
            yield "This is the mean.", lambda: ask("E", [first], conditions)
        elif kind == "cdf":
            yield "This is the probability of a larger value.", lambda: 1 - value
            yield "This is the density, not the distribution function.", lambda: ask("pdf", subjects, conditions)
            yield "This is the mass function, not the distribution function.", lambda: ask("pmf", subjects, conditions)
        elif kind in ("pdf", "pmf") and len(subjects) > 1:
            yield (
                "The marginals were multiplied, as if the variables were independent.",
                lambda: reduce(mul, (ask(kind, [own], conditions) for own in subjects)),
            )
        elif kind in ("pdf", "pmf"):
            yield "This is the distribution function.", lambda: ask("cdf", subjects, conditions)
            yield (
                "It was not divided by the probability or density of what is given.",
                lambda: _undivided(solution, node),
            )
        elif kind == "P":
            yield "This is the probability of the complement.", lambda: 1 - value
            if conditions:
                yield "The event and the condition are swapped.", lambda: ask("P", conditions, subjects)
        elif kind in ("var", "cov"):
            yield (
                "This is the raw moment: the means were not taken out.",
                lambda: ask("E", [times(first, last)], conditions),
            )
            if kind == "var":
                yield "This is the standard deviation, not the variance.", value.sqrt
                yield (
                    "The mean was subtracted without being squared.",
                    lambda: ask("E", [squared(first)], conditions) - ask("E", [first], conditions),
                )
        elif kind == "sd":
            yield "This is the variance, not the standard deviation.", lambda: value * value
        elif kind == "rho":
            yield (
                "This is the covariance: it was not divided by the standard deviations.",
                lambda: ask("cov", subjects, conditions),
            )
            yield (
                "The covariance was divided by the variances, not the standard deviations.",
                lambda: value * value / ask("cov", subjects, conditions),
            )
        elif isinstance(first, Operation) and first.operator == "*":
            factors = first.operands
            yield (
                "The means were multiplied, as if the factors were independent.",
                lambda: ask("E", [factors[0]], conditions) * ask("E", [times(*factors[1:])], conditions),
            )
        elif isinstance(first, Operation) and first.operator == "^" and first.operands[1] == TWO:
            base = first.operands[0]
            yield (
                "This is the square of the mean, not the mean of the square.",
                lambda: ask("E", [base], conditions) ** 2,
            )
            yield "This is the variance: the squared mean is missing.", lambda: ask("var", [base], conditions)
        if kind in ("E", "P", "pdf", "pmf") and not conditions:
            for name, constant in constants_of(means.model).items():
                yield f"The constant {name} was left out.", lambda constant=constant: value / constant  # type: ignore[misc]

    def with_one(place: int, compute: Callable[[], Scalar]) -> dict[str, Value]:
        return {"values": [*values[:place], compute(), *values[place + 1 :]]}

    for place, node in enumerate(nodes):
        for hint, compute in mistakes(node, values[place]) if isinstance(node, Call) and kind_of(node) else ():
            yield Slip(hint, partial(with_one, place, compute))


def _undivided(solution: QuerySolution, node: Call) -> Scalar:
    """Return the joint density that a conditional one is in proportion to."""
    distribution = next(answer.distribution for answer in solution.queries.answers if answer.call is node)
    assert distribution is not None
    law = distribution.law
    cases = (Branch(joined(own.given, own.region, law.at_atom(own)), own.joint) for own in law.parts)
    return piecewise(list(cases), distribution.shown, keeps_ranges=True)
