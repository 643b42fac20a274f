"""The working for the values of queries."""

from collections.abc import Iterator
from contextlib import suppress

import sympy

from lmscli.calculus.regions.branches import minimal
from lmscli.calculus.regions.constraints import Region, joined
from lmscli.calculus.scalars import plain
from lmscli.errors import NoAnswer
from lmscli.probability.inference.calls import split_call
from lmscli.probability.inference.disintegration import Stratum
from lmscli.probability.inference.expectation import Expectations, restricted
from lmscli.probability.inference.posterior import PosteriorCase
from lmscli.probability.inference.quantiles import Quantiles
from lmscli.probability.inference.queries import JOINT, Queries, QueryAnswer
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
from lmscli.solver.steps import Line, Step, step
from lmscli.syntax.printing import to_text


def query_steps(queries: Queries) -> Iterator[Step]:
    """Yield the steps that give the constants, the moments and each conditional mean, and that combine them."""
    yield from constant_steps(queries.model)
    yield from mean_steps(queries.means)
    for answer in queries.answers:
        with suppress(NoAnswer):
            yield from (
                _joint_steps
                if answer.kind == JOINT
                else _distribution_steps
                if answer.distribution
                else _conditioning_steps
            )(answer)
    moments = (answer for answer in queries.answers if answer.means)
    yield from limited("Put them together.", (_answer_line(answer, queries.means) for answer in moments))


def _joint_steps(answer: QueryAnswer) -> Iterator[Step]:
    """Yield the joint law of several variables in each part of their range, before any division by a condition."""
    joint, (subjects, conditions) = answer.conditioning, split_call(answer.call)
    assert joint is not None
    label, layer = ", ".join(map(to_text, [*subjects, *conditions])), joint.layer(sympy.S.One, joint.symbols)
    shown = joint.shown([plain(own) for own in answer.shown])

    def line(stratum: Stratum) -> Line:
        where = range_text(stratum.whole_region(), shown)
        return (
            f"{'f' if stratum.order else 'P'}({label}) = ",
            *integrals_of(stratum.pieces_in(layer, joint.symbols), shown),
            value_part(stratum.values[0], shown, stratum.region),
            f",   for {where}" if where else "",
        )

    text = "Write the model's law in these variables, with the Jacobian for a density, and add up over all else."
    yield from limited(
        text + (" Then divide by the condition's probability." if conditions else ""), map(line, joint.support)
    )


def _distribution_steps(answer: QueryAnswer) -> Iterator[Step]:
    """Yield the density or mass function of a query's quantity, and the cdf or the quantile that comes from it."""
    distribution, ((subject, *_), conditions) = answer.distribution, split_call(answer.call)
    assert distribution is not None
    law, shown, condition = distribution.law, distribution.shown, ", ".join(map(to_text, conditions))
    bar = f" | {condition}" if condition else ""

    def where(region: Region) -> Line:
        return (f",   for {text}",) if (text := range_text(minimal(region), shown)) else ()

    def case_line(part: PosteriorCase) -> Line:
        letter = "f" if part.atom is None and not law.symbol.is_integer else "P"
        value = distribution.name + ("" if part.atom is None else f" = {text_of(part.atom, shown)}")
        middle = integrals_of(law.pieces_of(part), shown)
        if condition:
            top, bottom = (factor_part(own, shown, part.region) for own in (part.joint, part.evidence))
            middle = (*(("(", *middle[: middle.index(" = ")], ")") if middle else (top,)), "/", bottom, " = ")
        height = value_part(part.joint / part.evidence, shown, part.region)
        return (f"{letter}({value}{bar}) = ", *middle, height, *where(joined(part.given, part.region)))

    text = f"For the distribution of {to_text(subject)}, sum or integrate the joint law over all else."
    if condition:
        text += " Then divide by the probability or density of what is given."
    yield from limited(text, map(case_line, law.parts_in_order()))
    if answer.kind in ("cdf", "quantile"):
        below = Quantiles(law).distribution_function("t")
        yield from limited(
            "Add that up as far as a bound t, for the distribution function.",
            (
                (f"P({distribution.name} ≤ t{bar}) = ", value_part(value, shown), *where(region))
                for region, value in below
            ),
        )
    if answer.kind == "quantile":
        level = value_part(answer.quantities[1])
        yield step(
            "The quantile is the least t at which that reaches the level.",
            ("F(t) ≥ ", level, " from t = ", value_part(answer.value)),
        )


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
            label = f"{'f' if stratum.order else 'P'}({condition})"
            label = f"E[{text_of(quantity)} | {condition}]·{label}" if index else label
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
        f"For {to_text(answer.call)}, sum or integrate over the rest. Each mean is then a ratio to the first line.",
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
