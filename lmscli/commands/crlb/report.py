"""Describing the Cramér-Rao bound."""

from functools import partial
from itertools import chain

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.calculus.regions.constraints import known_facts, span
from lmscli.commands.crlb.homework import identities, slips, steps
from lmscli.commands.crlb.solution import CrlbSolution
from lmscli.commands.crlb.solve import solve
from lmscli.commands.shared.names import listed
from lmscli.commands.shared.samples.figures import against_size, points_of, spaced
from lmscli.commands.shared.samples.opinion import WrittenOutOpinion
from lmscli.commands.shared.samples.presenting import SampleReport
from lmscli.commands.shared.samples.queries import named_sample_query
from lmscli.errors import DoesNotExist
from lmscli.report.entries import Lookup, Report, Section, Value, as_matrix, leaves
from lmscli.report.figures import Panel, Series
from lmscli.report.style import hatted
from lmscli.solver.normal import NormalSystem

_REACH = 4


def report(solution: CrlbSolution) -> Report:
    """Describe the information, the bound, and the estimator that attains it if there is one."""
    fixed = solution.fixed
    problem, names, unknowns = fixed.problem, list(fixed.targets), [own.name for own in fixed.unknowns]
    title = f"Cramér-Rao bound for {listed(names)} from {listed(own.label for own in problem.observations)}"
    described = SampleReport(title, problem)

    def estimators() -> list[Scalar]:
        if missing := [name for name, own in zip(names, solution.attaining, strict=True) if own is None]:
            for name, own in zip(names, solution.attaining, strict=True):
                if own is not None:
                    current().note(f"The bound for {name} alone is attained, by {described.shown(own).text()}.")
            raise DoesNotExist(f"No unbiased estimator of {', '.join(missing)} attains the bound.")
        return list(map(described.shown, solution.attaining))

    def about_targets(answer: Value) -> str | None:
        """Accept the information about σ², as books give it, where that is the target and the unknown is σ."""
        slopes, own = solution.slopes.map(fixed.at_truth), as_matrix(answer)
        if own.shape != slopes.shape or slopes.height != slopes.width or not NormalSystem(slopes.T @ slopes).is_regular:
            return None
        pairs = zip((slopes.T @ own @ slopes).entries(), leaves(described["fisher"]), strict=True)
        is_right = all(described.are_same(*pair) for pair in pairs)
        return f"It is the information about {', '.join(names)}, and not {', '.join(unknowns)}." if is_right else None

    def bound_from(get: Lookup) -> Matrix:
        if about_targets(get("fisher")):
            return as_matrix(described["bound"])
        slopes = solution.slopes.map(fixed.at_truth)
        return slopes @ NormalSystem(as_matrix(get("fisher"))).solve(slopes.T)

    described.add_formula(
        "fisher",
        f"I({', '.join(unknowns)})",
        lambda: described.shown_rows(solution.information.fisher.map(fixed.at_truth)),
        names=unknowns,
        columns=unknowns,
        accepts=about_targets,
        main=True,
    )
    described.add_formula(
        "bound",
        f"var({hatted(names[0])}) ≥" if len(names) == 1 else "bound on the covariance",
        lambda: described.shown_rows(solution.bound.map(fixed.at_truth)),
        names=names,
        columns=names,
        main=True,
        derive=bound_from,
    )
    described.add("efficient", "attained", lambda: all(own is not None for own in solution.attaining))
    label = "by" if len(names) == 1 else "estimator of"
    described.add_formula("estimator", label, estimators, names=names, arguments=problem.variables)
    described.chain = ["fisher", "bound"]
    described.sections = [
        Section("Bound", ["bound", "efficient", "estimator"]),
        Section("Fisher information", ["fisher"]),
    ]
    keys = {"fisher": "fisher", "bound": "bound", "efficient": "efficient", "estimator": "estimator"}
    opinion = WrittenOutOpinion(
        described, problem, lambda own: report(solve(own)), keys, (), fixed.unknowns, fixed.truth
    )
    described.second_opinion = opinion
    described.steps = partial(steps, solution, described)
    described.identities = lambda: chain(identities(solution, described), opinion.identities())
    described.slips = partial(slips, solution, described)
    described.named = partial(named_sample_query, problem)
    described.figure = partial(_figure, solution, described)
    return described


def _figure(solution: CrlbSolution, report: SampleReport) -> list[Panel]:
    """Plot each bound against the one unknown that it depends on or, with none, against the number of samples."""
    bounds = {name: report["bound"][place][place] for place, name in enumerate(solution.fixed.targets)}
    varying = [own for own in solution.fixed.unknowns if any(own.name in bound.symbols for bound in bounds.values())]
    if not varying:
        return against_size(report, "The Cramér-Rao bound", bounds)
    low, high = map(float, span(known_facts(), varying[0]))
    low = max(low, min(high, _REACH / 2) - _REACH) if low == -float("inf") else low
    places = spaced(low, low + _REACH if high == float("inf") else high)
    series = [Series(name, "line", points_of(bound.expr(), varying[0], places)) for name, bound in bounds.items()]
    return [Panel("The Cramér-Rao bound", [varying[0].name, "variance"], series)]
