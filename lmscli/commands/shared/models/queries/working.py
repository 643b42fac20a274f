"""The working for the values of queries."""

from collections.abc import Iterator
from contextlib import suppress

import sympy

from lmscli.errors import NoAnswer
from lmscli.probability.inference.expectation import Expectations, restricted
from lmscli.probability.inference.queries import Queries, QueryAnswer, split_call
from lmscli.probability.inference.working import (
    constant_steps,
    factor_part,
    integrals_of,
    limited,
    mean_steps,
    range_text,
    text_of,
    value_part,
)
from lmscli.solver.steps import Line, Step
from lmscli.syntax.printing import to_text


def query_steps(queries: Queries) -> Iterator[Step]:
    """Yield the steps that give the constants, the moments and each conditional mean, and that combine them."""
    yield from constant_steps(queries.model)
    yield from mean_steps(queries.means)
    for answer in queries.answers:
        with suppress(NoAnswer):
            yield from _conditioning_steps(answer)
    yield from limited("Put them together.", (_answer_line(answer, queries.means) for answer in queries.answers))


def _conditioning_steps(answer: QueryAnswer) -> Iterator[Step]:
    given = answer.conditioning
    if given is None or not given.values or all(given.directly(each) is not None for each in answer.quantities):
        return
    points = given.points(answer.points) if answer.points else given.symbols
    if any(point.free_symbols for point in points) or not given.evidence_at(points):
        points = given.symbols
    condition = ", ".join(map(to_text, split_call(answer.call)[1]))
    found = given.strata(answer.quantities, points)
    lines: list[Line] = []
    for index, quantity in enumerate([sympy.S.One, *answer.quantities]):
        layer = given.layer(given.reduced(quantity), points)
        for stratum in found:
            label = f"E[{text_of(quantity)}; {condition}]" if index else f"{'f' if stratum.order else 'P'}({condition})"
            where = range_text(stratum.whole_region())
            value = value_part(stratum.simplest(index))
            lines.append(
                (
                    f"{label} = ",
                    *integrals_of(stratum.pieces_in(layer, points)),
                    value,
                    *([f",   for {where}"] if where else []),
                )
            )
    yield from limited(
        f"For {to_text(answer.call)}, sum or integrate over the rest. Each mean is a ratio to the first line.",
        lines,
    )


def _answer_line(answer: QueryAnswer, means: Expectations) -> Line:
    parts = [factor_part(mean) for mean in answer.means]
    given = answer.conditioning
    middle: Line = ()
    match answer.kind:
        case "var" | "sd":
            middle = (value_part(answer.means[1]), " − ", parts[0], "²")
            middle = (*middle, " = ") if answer.kind == "var" else ("√(", *middle, ") = ")
        case "cov":
            middle = (value_part(answer.means[2]), " − ", parts[0], "·", parts[1], " = ")
        case "rho":
            x, y, xx, yy, xy = answer.means
            middle = (factor_part(xy - x * y), "/√(", factor_part(xx - x**2), "·", factor_part(yy - y**2), ") = ")
        case _ if given and not given.values:
            middle = (
                factor_part(means.mean(restricted(answer.quantities[0], given.event))),
                "/",
                factor_part(means.mean(given.event)),
                " = ",
            )
    return (answer.call, " = ", *middle, value_part(answer.value))
