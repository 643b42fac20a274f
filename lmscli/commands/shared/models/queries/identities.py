"""The identities that --verify tests on the values of queries."""

from collections.abc import Callable, Iterator
from functools import partial

import sympy

from lmscli.algebra.balls import exact_value
from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.algebra.symbolic import rational
from lmscli.calculus.atoms import Expr
from lmscli.calculus.measure import integrated, total_of
from lmscli.calculus.pieces import Piece
from lmscli.calculus.regions.branches import Branch, branches_of
from lmscli.calculus.regions.constraints import joined
from lmscli.calculus.regions.switches import IsNonnegative, IsPositive
from lmscli.calculus.scalars import as_scalar, piecewise
from lmscli.commands.shared.models.queries.solution import TWO, QuerySolution, ask_again, squared, times
from lmscli.errors import NotFound
from lmscli.probability.inference.calls import OF_DISTRIBUTIONS, kind_of, split_call
from lmscli.probability.inference.distribution import Distribution
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.queries import Queries, QueryAnswer
from lmscli.probability.inference.reading_back import are_equal, as_random, is_at_most
from lmscli.probability.model.joint import joint
from lmscli.report.entries import Identity, Report
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Call, Operation

_IDENTITY_SHARE = 0.2


def identities(solution: QuerySolution, results: Report) -> Iterator[Identity]:
    """Yield tests of each value against its bounds, its scaling and a direct integration of the joint law."""
    model = solution.queries.model
    ask = partial(ask_again, model)

    def by_integration(expr: Expr) -> Scalar:
        """Return a mean with no use of the families' formulas for their moments."""
        return as_scalar(total_of(integrated(model.pieces(expr))))

    def timed(name: str, holds: Callable[[], bool]) -> Identity:
        return Identity(name, lambda: within(_IDENTITY_SHARE, holds))

    def of_query(node: Call, value: Scalar) -> Iterator[Identity]:
        label, kind, (subjects, conditions) = to_text(node), kind_of(node), split_call(node)
        if kind in OF_DISTRIBUTIONS:
            yield from of_distribution(node, value)
            return
        if kind == "P":
            opposite = Operation("not", (Operation("and", tuple(subjects)),))
            yield timed(f"{label} lies from 0 to 1", lambda: is_at_most(ZERO, value) and is_at_most(value, ONE))
            yield timed(
                f"{label} and its complement add up to 1",
                lambda: are_equal(value + ask("P", [opposite], conditions), ONE),
            )
            return
        doubled = [times(TWO, subjects[0]), *subjects[1:]]
        factor = {"var": 4, "rho": 1}.get(kind, 2)
        yield timed(
            f"{label} scales as it must when the quantity is doubled",
            lambda: are_equal(ask(kind, doubled, conditions), value * factor),
        )
        if kind == "E":
            yield timed(
                f"the square of {label} is at most the mean square",
                lambda: is_at_most(value * value, ask("E", [squared(subjects[0])], conditions)),
            )
        elif kind in ("var", "sd"):
            yield timed(f"{label} is not negative", lambda: is_at_most(ZERO, value))
        else:
            yield timed(
                f"{label} meets the Cauchy-Schwarz inequality",
                lambda: is_at_most(
                    value * value,
                    ONE
                    if kind == "rho"
                    else ask("var", subjects[:1], conditions) * ask("var", subjects[1:], conditions),
                ),
            )
        if not conditions and not model.without_density(model.values.values()):
            yield timed(
                f"{label} agrees with direct integration of the joint law", lambda: are_equal(value, directly(node))
            )

    def of_distribution(node: Call, value: Scalar) -> Iterator[Identity]:
        label, kind, ((subject, *_), conditions) = to_text(node), kind_of(node), split_call(node)
        answer = next(own for own in solution.queries.answers if own.call is node)
        if answer.shown or (distribution := answer.distribution) is None:
            return
        if kind == "quantile":
            yield timed(f"{label} has its level of the probability below it", lambda: _is_quantile(answer, value))
            return

        def moment(power: int) -> Scalar:
            return _printed_moment(distribution, value, kind == "cdf", power)

        yield timed(f"{label} gives a total probability of 1", lambda: are_equal(moment(0), ONE))
        yield timed(
            f"{label} gives the same mean as the model", lambda: are_equal(moment(1), ask("E", [subject], conditions))
        )

    def directly(node: Call) -> Scalar:
        queries = Queries(Expectations(model))
        queries.value(node)
        answer = queries.answers[-1]
        found = [by_integration(quantity) for quantity in answer.quantities]
        if answer.kind == "E":
            return found[0]
        spread = found[-1] - found[0] * found[0 if len(found) == 2 else 1]
        if answer.kind == "rho":
            return spread / ((found[2] - found[0] ** 2) * (found[3] - found[1] ** 2)).sqrt()
        return spread.sqrt() if answer.kind == "sd" else spread

    def has_total_one() -> bool:
        return are_equal(as_scalar(total_of(integrated(joint(model.draws, Piece())))), ONE)

    yield timed("the model's total probability is 1", has_total_one)
    for node, value in zip(solution.nodes, results["values"], strict=True):
        if isinstance(node, Call) and kind_of(node):
            yield from of_query(node, value)


def _printed_moment(distribution: Distribution, printed: Scalar, is_cdf: bool, power: int) -> Scalar:
    """Return a raw moment of the distribution that a printed pdf, pmf or cdf describes, over the true support."""
    law, pieces = distribution.law, []
    own = law.symbol
    function = as_random(printed, {own.name: own})
    for part in law.parts:
        region = joined(part.given, part.region)
        if not is_cdf:
            heights = [(region, function)]
        elif own.is_integer:
            heights = [(region, function - function.xreplace({own: own - 1}))]
        elif part.atom is None and not function.has(sympy.floor, sympy.ceiling):
            heights = [(inside, value.diff(own)) for inside, value in branches_of(function, region)]
        else:
            raise NotFound("Its density cannot be read off a formula that has steps.")
        for inside, height in heights:
            piece = Piece(own**power * height, inside, (own,))
            pieces.append(piece if part.atom is None else piece.at({own: part.atom}))
    shown = (piece.at(distribution.shown) for piece in integrated(pieces))
    return piecewise([Branch(region, value) for region, value in branches_of(total_of(shown)) if value != 0])


def _is_quantile(answer: QueryAnswer, value: Scalar) -> bool:
    """Return whether P(X < q) ≤ p ≤ P(X ≤ q), by the model's own probabilities. A numeric q is widened to fractions."""
    (quantity, level), distribution = answer.quantities, answer.distribution
    assert distribution is not None
    if value.is_exact:
        low = high = value.expr()
    else:
        middle = rational(exact_value(value.ball().real.mid()))
        low, high = (sympy.Rational(f"{float(middle + side * abs(middle) / 10**9):.12g}") for side in (-1, 1))
    below, up_to = (
        piecewise([case for (case,) in distribution.given.at([event], distribution.observed)])
        for event in (IsPositive(low - quantity), IsNonnegative(high - quantity))
    )
    return is_at_most(below, as_scalar(level)) and is_at_most(as_scalar(level), up_to)
