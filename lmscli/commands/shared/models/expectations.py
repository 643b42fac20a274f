"""The report of `expect`."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import sympy

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.calculus.atoms import Expr
from lmscli.calculus.measure import Piece, integrated, total_of
from lmscli.calculus.scalars import as_scalar, plain
from lmscli.commands.shared.models.functions import case_rows, compared
from lmscli.commands.shared.models.linear import constants_of
from lmscli.errors import NoAnswer
from lmscli.probability.inference.domains import Domain, domain_of
from lmscli.probability.inference.expectation import Expectations, restricted
from lmscli.probability.inference.queries import Queries, QueryAnswer, kind_of, split_call
from lmscli.probability.inference.reading_back import are_equal, is_at_most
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
from lmscli.probability.model.joint import Model, joint
from lmscli.report.entries import Comparison, Identity, Report, Section, Slip, Value
from lmscli.solver.steps import Line, Step
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Call, Node, Number, Operation

_IDENTITY_SHARE = 0.2
_TWO = Number("2")


def expectation_report(means: Expectations, nodes: list[Node]) -> Report:
    queries, labels = Queries(means), [to_text(node) for node in nodes]
    values, functions = [], []
    for value, answers in queries.separately(nodes):
        values.append(value)
        functions.append([answer for answer in answers if answer.shown])

    def compare(answer: Scalar, truth: Scalar) -> Comparison:
        own = next((own for value, own in zip(values, functions, strict=True) if value is truth), functions[0])
        with current().aside():
            return compared(_domain(own), answer, truth)

    report = Report("Moments and probabilities")
    report.variables = queries.variables
    report.add(
        "values",
        labels[0] if len(labels) == 1 else "",
        lambda: values,
        names=labels,
        main=True,
        compare=compare if any(functions) or any(value.symbols for value in values) else None,
        cases=case_rows,
    )
    report.add("constants", "constant", lambda: constants_of(means.model))
    report.sections = [Section("Values", ["values"]), Section("Model", ["constants"])]
    report.steps = lambda: _steps(queries)
    report.identities = lambda: _identities(report, means, nodes)
    report.slips = lambda: _slips(values, means, nodes)

    def figure() -> Value:
        from lmscli.commands.shared.models.figures import law_figure

        return law_figure(means, queries.answers[-1])

    report.figure = figure
    return report


def _domain(functions: list[QueryAnswer]) -> Domain:
    """Where all the conditional means in a query have values."""
    domains = [
        domain_of(each.conditioning, [plain(own) for own in each.shown]) for each in functions if each.conditioning
    ]
    if len(domains) < 2 or all(domain == domains[0] for domain in domains):
        return domains[0] if domains else Domain()
    model = functions[0].conditioning.model  # type: ignore[union-attr]
    names = {name: model.values[name] for domain in domains for name in domain.names}
    return Domain([model.support(*names.values())], names)


def _steps(queries: Queries) -> Iterator[Step]:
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
                    *[f",   for {where}"] * bool(where),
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


def _ask(model: Model, kind: str, subjects: list[Node], conditions: list[Node]) -> Scalar:
    *others, last = subjects
    arguments = (*others, Operation("given", (last, conditions[0])), *conditions[1:]) if conditions else subjects
    return Queries(Expectations(model)).value(Call(kind, tuple(arguments)))


def _squared(node: Node) -> Node:
    return Operation("^", (node, _TWO))


def _times(*nodes: Node) -> Node:
    return Operation("*", nodes)


def _identities(report: Report, means: Expectations, nodes: list[Node]) -> Iterator[Identity]:
    model, ask = means.model, partial(_ask, means.model)

    def by_integration(expr: Expr) -> Scalar:
        """With no use of the families' formulas for their moments."""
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
        doubled = [_times(_TWO, subjects[0]), *subjects[1:]]
        factor = {"var": 4, "rho": 1}.get(kind, 2)
        yield timed(
            f"{label} scales as it must when the quantity is doubled",
            lambda: are_equal(ask(kind, doubled, conditions), value * factor),
        )
        if kind == "E":
            yield timed(
                f"the square of {label} is at most the mean square",
                lambda: is_at_most(value * value, ask("E", [_squared(subjects[0])], conditions)),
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
    for node, value in zip(nodes, report["values"], strict=True):
        if isinstance(node, Call) and kind_of(node):
            yield from of_query(node, value)


def _slips(values: list[Scalar], means: Expectations, nodes: list[Node]) -> Iterator[Slip]:
    """Each changes one value, and leaves the others right."""
    ask = partial(_ask, means.model)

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
        if kind == "P":
            yield "This is the probability of the complement.", lambda: 1 - value
            if conditions:
                yield "The event and the condition are swapped.", lambda: ask("P", conditions, subjects)
        elif kind in ("var", "cov"):
            yield (
                "This is the raw moment: the means were not taken out.",
                lambda: ask("E", [_times(first, last)], conditions),
            )
            if kind == "var":
                yield "This is the standard deviation, not the variance.", value.sqrt
                yield (
                    "The mean was subtracted without being squared.",
                    lambda: ask("E", [_squared(first)], conditions) - ask("E", [first], conditions),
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
                lambda: ask("E", [factors[0]], conditions) * ask("E", [_times(*factors[1:])], conditions),
            )
        elif isinstance(first, Operation) and first.operator == "^" and first.operands[1] == _TWO:
            base = first.operands[0]
            yield (
                "This is the square of the mean, not the mean of the square.",
                lambda: ask("E", [base], conditions) ** 2,
            )
            yield "This is the variance: the squared mean is missing.", lambda: ask("var", [base], conditions)
        if kind in ("E", "P") and not conditions:
            for name, constant in constants_of(means.model).items():
                yield f"The constant {name} was left out.", lambda constant=constant: value / constant  # type: ignore[misc]

    def with_one(place: int, compute: Callable[[], Scalar]) -> dict[str, Value]:
        return {"values": [*values[:place], compute(), *values[place + 1 :]]}

    for place, node in enumerate(nodes):
        for hint, compute in mistakes(node, values[place]) if isinstance(node, Call) and kind_of(node) else ():
            yield Slip(hint, partial(with_one, place, compute))
