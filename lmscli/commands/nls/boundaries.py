"""Describing what holds a nonlinear fit: its constraints, and the places of its jumps."""

from collections.abc import Callable, Iterator, Sequence

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.scope import current
from lmscli.commands.nls.solution import NlsSolution
from lmscli.commands.shared.fits.problem import as_equations
from lmscli.commands.shared.fits.variant import Variant
from lmscli.grading.notations import judge_intervals
from lmscli.inputs.constraints import LinearConstraint
from lmscli.report.entries import Identity, Report, Section, Slip, Value, absent, as_matrix
from lmscli.solver.steps import Step, step

_MOST_SLIPS = 8
_END_DIGITS = 15  # an end is usually a cell of the data, and its neighbour may be very near


def add_jumps(report: Report, solution: NlsSolution) -> Variant:
    """Add the interval in which each jump may lie, with a caution that the value given is only its middle."""
    intervals, parameters = solution.minimum.jump_intervals, solution.problem.curve.parameters
    names = [parameters[place] for place in intervals]
    if not intervals:
        report.add("jump_intervals", "", absent("No parameter places a jump."), wanted=False)
        return Variant()
    ends = [list(pair) for pair in intervals.values()]
    report.add("jump_intervals", "lies in", lambda: ends, names=names, notation=judge_intervals)
    others = ", with the other parameters as given" if len(names) > 1 else ""
    for name, pair in zip(names, ends, strict=True):
        low, high = (decimal_text(end, _END_DIGITS) for end in pair)
        current().caution(
            f"{name} only places a jump: every value between {low} and {high} fits as well{others}. "
            "The middle is given, and the error bars take the place as known."
        )

    def steps() -> Iterator[Step]:
        yield step(
            "The rss changes only when a jump passes a row, so try each gap between the rows, and keep the best.",
            *((low, f" < {name} < ", high) for name, (low, high) in zip(names, ends, strict=True)),
        )

    return Variant([Section("Jumps", ["jump_intervals"], "parameter")], solving=steps)


def add_constraints(report: Report, solution: NlsSolution, reporter: Callable[[NlsSolution], Report]) -> Variant:
    """Add the multiplier, slack and activity of each constraint, and return their steps, identities and slips."""
    problem, minimum, constraints = solution.problem, solution.minimum, solution.problem.curve.constraints
    texts, equations = [each.text for each in constraints], as_equations(constraints)
    unequal = [place for place, each in enumerate(constraints) if not each.is_equality]
    mark = "ᵀW" if problem.weight_kind else "ᵀ"
    report.add("constraints", "constraints", lambda: texts)
    report.add("multipliers", "multiplier", lambda: list(minimum.multipliers), names=texts)
    report.add("slack", "slack", lambda: solution.slack, names=texts)
    report.add("active", "active", lambda: [place in minimum.active for place in range(len(texts))], names=texts)
    if unequal:
        current().note("A multiplier is how fast half the rss rises as its inequality is tightened.")
    if len(unequal) < len(texts):
        current().note("The multiplier of an equality is how fast half the rss rises with its right side.")

    def steps() -> Iterator[Step]:
        if not minimum.active:
            yield step("No constraint is active at the minimum, so it is found as if there were none.")
            return
        active = "; ".join(texts[place] for place in minimum.active)
        yield step(
            f"Write the constraints as Cθ ≥ d or Cθ = d. These are active: {active}. "
            f"Hold them as equalities, and solve J{mark}e + Cᵀμ = 0 by Newton's method, with μ zero for the rest.",
            ("C = ", equations.left, ",   d = ", equations.right),
            ("μ = ", as_matrix(report["multipliers"])),
        )

    def identities() -> Iterator[Identity]:
        slack = [x.ball().real for x in equations.slack(as_matrix(report["solution"])).entries()]
        multipliers = [x.ball().real for x in report["multipliers"]]
        yield Identity(
            "the constraints hold", lambda: all(x.contains(0) or (k in unequal and x > 0) for k, x in enumerate(slack))
        )
        if unequal:
            yield Identity(
                "no inequality has a negative multiplier", lambda: not any(multipliers[k] < 0 for k in unequal)
            )
            yield Identity(
                "only an active inequality has a multiplier",
                lambda: all((multipliers[k] * slack[k]).contains(0) for k in unequal),
            )
        if not (problem.data.noise_free or minimum.corners):
            yield Identity(f"J{mark}e + Cᵀμ = 0: stationarity", is_stationary)

    def is_stationary() -> bool:
        force = (equations.left.T @ as_matrix(report["multipliers"])).entries()
        pull = solution.expansion_at([x.ball().real for x in report["solution"]]).normal_rhs
        return all((own + other.ball().real).contains(0) for own, other in zip(pull, force, strict=True))

    def under(hint: str, used: Sequence[LinearConstraint]) -> Slip:
        return Slip(hint, lambda: reporter(solution.refitted(problem.curve.with_constraints(used), problem.data)))

    def clipped() -> dict[str, Value]:
        values = solution.refitted(problem.curve.unconstrained, problem.data).fit.solution.entries()
        for row, bound, *_ in (constraints[place] for place in unequal):
            places = [place for place, entry in enumerate(row) if not entry.is_zero()]
            if len(places) == 1 and (row[places[0]] * values[places[0]] - bound).sign() == -1:
                values[places[0]] = bound / row[places[0]]
        return {"solution": values}

    def slips() -> Iterator[Slip]:
        yield under("The constraints were ignored.", ())
        if unequal:
            yield Slip("The free solution was cut off at its bounds: the others must be fitted again.", clipped)
        for skipped in minimum.active[:_MOST_SLIPS] if len(texts) > 1 else ():
            yield under(f"{texts[skipped]} was left out.", [x for k, x in enumerate(constraints) if k != skipped])
        doubled = [2 * value for value in minimum.multipliers]
        yield Slip("These are for the whole rss; here they are for half of it.", lambda: {"multipliers": doubled})

    section = Section("Constraints", ["multipliers", "active", "slack"] if unequal else ["multipliers"], "constraint")
    return Variant([section], identities=identities, slips=slips, solving=steps)
