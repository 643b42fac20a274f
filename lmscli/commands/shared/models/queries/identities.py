"""The identities that --verify tests on the values of queries."""

from collections.abc import Callable, Iterator
from functools import partial

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.calculus.atoms import Expr
from lmscli.calculus.measure import Piece, integrated, total_of
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.shared.models.queries.solution import TWO, QuerySolution, ask_again, squared, times
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.queries import Queries, kind_of, split_call
from lmscli.probability.inference.reading_back import are_equal, is_at_most
from lmscli.probability.model.joint import joint
from lmscli.report.entries import Identity
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Call, Operation

_IDENTITY_SHARE = 0.2


def identities(solution: QuerySolution) -> Iterator[Identity]:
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
    for node, value in zip(solution.nodes, solution.values, strict=True):
        if isinstance(node, Call) and kind_of(node):
            yield from of_query(node, value)
