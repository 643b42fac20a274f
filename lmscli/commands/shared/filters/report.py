"""The entries of a filter's report."""

import re
from collections.abc import Callable, Mapping
from functools import partial

from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.filters import homework
from lmscli.commands.shared.filters.figure import filter_figure
from lmscli.commands.shared.filters.notation import judge_taps, taps_named
from lmscli.commands.shared.filters.problem import FilterProblem, shifted
from lmscli.commands.shared.filters.slips import filter_slips
from lmscli.commands.shared.filters.solution import FilterSolution
from lmscli.report.combination import Combination
from lmscli.report.entries import Lookup, Report, Section, Statement, Value, as_matrix
from lmscli.report.style import Style
from lmscli.solver.filters import Filter
from lmscli.solver.normal import best_solution
from lmscli.syntax.tree import Name

_HEADLINE_TAPS = 8
_BRACED_SAMPLE = re.compile(r"(\*?)\{(\w\[[^]]*\])\}")


class WeightedSamples(Combination):
    """A sum of samples, each with its weight, for a headline: in the notation of signals, not that of the grammar."""

    def __init__(self, weights: Mapping[str, Scalar]) -> None:
        super().__init__(list(weights.values()), [Name(name) for name in weights], list(weights))

    def written(self, write: Callable[[Scalar], str]) -> str:
        """Return the sum with each weight as `write` gives it."""
        return _BRACED_SAMPLE.sub(lambda found: (" " if found[1] else "") + found[2], super().written(write))

    def text(self) -> str | None:
        """Return the exact sum, or None if a weight is only numeric."""
        return self.written_exactly()


def filter_report(solution: FilterSolution, title: str, describe: Callable[[FilterSolution], Report]) -> Report:
    """Describe what every FIR filter has: its taps, working, identities, slips and plot.

    The command adds its own keys. `describe` gives its whole report, for a solution that was reached by a slip.
    """
    problem, best, _ = solution
    report = Report(title)
    _add_taps(report, problem, best)
    report.sections = [Section("Taps", ["taps"], "tap")]
    if best.taps.height <= _HEADLINE_TAPS:
        samples = [shifted("x", -delay) for delay in range(best.taps.height)]
        report.headline = lambda: [
            Statement(problem.estimate, WeightedSamples(dict(zip(samples, report["taps"], strict=True))))
        ]
    report.steps = lambda: homework.filter_steps(report, problem, best)
    report.identities = lambda: homework.filter_identities(report, problem)
    report.slips = lambda: filter_slips(report, problem, best, describe)
    report.figure = lambda: filter_figure(problem, best)
    if problem.write_output:
        report.save = partial(problem.write_output, best.taps)
    return report


def _add_taps(report: Report, problem: FilterProblem, best: Filter) -> None:
    def accepts(answer: Value) -> str | None:
        is_best = best.is_minimiser(as_matrix(answer))
        return "It is one of the many best filters, though not the minimum-norm one." if is_best else None

    def appraise(answer: Value) -> str:
        mine, style = as_matrix(answer), Style()
        what = "rss" if problem.window else "mean squared error"
        miss = mine - best.taps
        excess = f"{style.words((miss.H @ (problem.correlations.matrix @ miss))[0, 0].real)} above the least"
        if problem.correlations.power is None:
            return f"Its {what} is {excess}."
        own, least = best.error_of(mine), best.error
        if style.decimal(own) and style.decimal(own) == style.decimal(least):
            return f"Its {what} is only {excess}, {style.words(least)}."
        return f"Its {what} is {style.words(own)}, against the least, {style.words(least)}."

    def from_equations(get: Lookup) -> Value:
        matrix, right = (as_matrix(get(key)) for key in report.chain[report.chain.index("taps") - 2 :][:2])
        return best_solution(matrix, right).entries()

    names = [f"w{delay}" for delay in range(best.taps.height)]
    details = {"accepts": accepts, "appraise": appraise, "derive": from_equations, "directions": best.directions}
    report.add("taps", "weight", best.taps.entries, names=names, main=True, notation=judge_taps, **details)
    report.add("unique", "unique", lambda: best.is_unique)
    report.named = partial(taps_named, report)
