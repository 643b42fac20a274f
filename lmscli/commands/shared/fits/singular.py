"""--svd and --rcond: singular values, and the fit that drops the small ones."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.problem import FitProblem
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.variant import Reporter, Variant
from lmscli.errors import counted
from lmscli.report.entries import Identity, Report, Section, Slip, as_matrix
from lmscli.report.figures import Panel, Series
from lmscli.solver.spectrum import Spectrum
from lmscli.solver.steps import Factor, Step, adjoint_mark, step
from lmscli.solver.truncation import TruncatedFit

_WIDE_RANGE = 100  # past this ratio the small values would not show on a linear axis


def singular_variant(report: Report, solution: FitSolution, reporter: Reporter) -> Variant:
    """Return the section, steps, identities, slips and plot of the singular values, and of any truncation."""
    problem, fit, spectrum, sums = solution.problem, solution.fit, solution.spectrum, solution.problem.sums
    gram = f"A{adjoint_mark(sums.gram)}{problem.weight_symbol}A"
    if problem.weight_kind:
        current().note("The singular values are those of the whitened matrix, W^(1/2)·A.")
    if problem.penalty or problem.constraints:
        current().note("The singular values are not changed by the constraints or the ridge.")

    def steps() -> Iterator[Step]:
        values = report["singular_values"]
        yield singular_value_step(spectrum, values, gram)
        if spectrum.rank == len(values):
            line = "κ = ", Factor(values[0]), "/", Factor(values[-1]), " = ", report["condition_number"]
            yield step("The condition number is the largest over the smallest.", line)

    def identities() -> Iterator[Identity]:
        def is_ratio() -> bool:
            values = _as_balls(report["singular_values"])
            return values[0].equals(values[-1] * _as_balls([report["condition_number"]])[0])

        yield from singular_value_identities(report, sums.normal_matrix, gram)
        if spectrum.rank == min(sums.rows, sums.size):
            yield Identity("κ = σ₁/σₙ", is_ratio)

    def slips() -> Iterator[Slip]:
        design, squared = problem.design, f"This is the condition number of {gram}, which is the square of that of A."
        yield Slip(
            f"These are the eigenvalues of {gram}: the singular values are their square roots.",
            lambda: {"singular_values": spectrum.values[: sums.rows]},
        )
        yield Slip("They are listed largest first.", lambda: {"singular_values": report["singular_values"][::-1]})
        yield Slip(squared, lambda: {"condition_number": spectrum.values[0] / spectrum.values[: sums.rows][-1]})
        yield Slip(
            "This is the reciprocal.", lambda: {"condition_number": 1 / _as_balls([report["condition_number"]])[0]}
        )
        if problem.weight_kind and not design.is_streamed:
            yield Slip(
                "The weights were ignored.",
                lambda: reporter(solution.reweighted(None)),
            )

    def panels() -> Iterator[Panel]:
        yield singular_value_panel(report["singular_values"], fit.rank if isinstance(fit, TruncatedFit) else None)

    section = Section("Singular values", ["singular_values", "condition_number"])
    variant = Variant([section], steps, identities, slips, panels)
    return _truncated(variant, report, problem, fit, reporter) if isinstance(fit, TruncatedFit) else variant


def _truncated(variant: Variant, report: Report, problem: FitProblem, fit: TruncatedFit, reporter: Reporter) -> Variant:
    sums, mark = problem.sums, adjoint_mark(problem.sums.gram)
    product = f"A{mark}{problem.weight_symbol}"
    if not fit.dropped:
        current().note("--rcond drops no singular value but zeros, so this is the ordinary fit.")
        return variant
    current().note(
        f"--rcond drops {counted(fit.dropped, 'nonzero singular value')} and keeps {fit.rank}. The rank and null space "
        "are those of A without them; the fitted values and rss use A itself. The cut depends on the columns' units."
    )

    @cache
    def cut() -> Scalar:
        return report["singular_values"][0] * fit.threshold

    def solving() -> Iterator[Step]:
        yield from variant.steps()
        yield step(
            f"Take the singular values under T·σ₁ as zero, which leaves {fit.rank}.",
            ("T·σ₁ = ", cut()),
        )
        yield step(
            "Project onto the right singular vectors that are kept, and solve there.",
            (f"Σ vₖvₖ{mark} = ", fit.kept),
            (f"θ̂ = Σ vₖ (vₖ{mark} {product}b)/σₖ² = ", fit.solution),
        )

    def optimality(pull: Matrix) -> Iterator[Identity]:
        solution, dropped = as_matrix(report["solution"]), as_matrix(report["null_space"]).T

        def is_cut() -> bool:
            values = _as_balls(report["singular_values"])
            return report["rank"] == sum((value - values[0] * fit.threshold).sign() != -1 for value in values)

        yield Identity("the rank counts the singular values not under T·σ₁", is_cut)
        yield Identity("the residual is orthogonal to each kept direction", lambda: (fit.kept @ pull).is_zero())
        yield Identity("θ has no part in a dropped direction", lambda: (dropped.H @ solution).is_zero())
        yield Identity(
            f"the dropped directions are an invariant subspace of {product}A",
            lambda: (fit.kept @ sums.normal_matrix @ dropped).is_zero(),
        )

    def slips() -> Iterator[Slip]:
        def with_threshold(hint: str, threshold: Callable[[], Scalar]) -> Slip:
            return Slip(hint, lambda: reporter(FitSolution.of(problem._replace(rcond=threshold()))))

        yield from variant.slips()
        yield with_threshold("No singular value was dropped.", lambda: ZERO)
        yield with_threshold("T was applied to the eigenvalues σ², not to σ.", fit.threshold.sqrt)
        yield with_threshold(
            "The cut was made at T itself, not at T·σ₁.",
            lambda: fit.threshold / _as_balls(report["singular_values"])[0],
        )

    return variant._replace(steps=list, solving=solving, optimality=optimality, slips=slips)


def _as_balls(values: Sequence[Scalar]) -> list[Scalar]:
    """Turn nested roots into balls, on which arithmetic is quick. Symbolic values are left as they are."""
    if any(value.symbols for value in values):
        return list(values)
    return [value.numeric() if value.is_formula else value for value in values]


def singular_value_step(spectrum: Spectrum, values: Sequence[Scalar], gram: str) -> Step:
    """Return the step that takes the singular values from the eigenvalues of the matrix called `gram`."""
    return step(
        f"The singular values are the square roots of the eigenvalues of {gram}.",
        ("eigenvalues = ", Matrix.column(spectrum.values[: len(values)])),
        ("σ = ", Matrix.column(values)),
    )


def singular_value_identities(report: Report, matrix: Matrix, gram: str) -> Iterator[Identity]:
    """Yield two identities between the reported singular values and their Gram matrix, called `gram`."""

    def power_sum(power: int) -> Scalar:
        return sum((value**power for value in _as_balls(report["singular_values"])), ZERO)

    yield Identity(f"Σσ² = trace({gram})", lambda: power_sum(2).equals(matrix.trace()))
    yield Identity(f"Σσ⁴ = ‖{gram}‖²", lambda: power_sum(4).equals(matrix.squared_norm()))


def singular_value_panel(values: Sequence[Scalar], kept: int | None = None) -> Panel:
    """Draw the singular values, on a logarithmic axis if they range widely. Those after `kept` are dropped ones."""
    from lmscli.report.coordinates import refuse_symbols, stem_panel

    refuse_symbols(Matrix.column(values))
    positive = [value for value in _as_balls(values) if value != ZERO]
    groups = {"σ": slice(None)} if kept is None else {"kept": slice(kept), "dropped": slice(kept, None)}
    if positive and float(positive[0] / positive[-1]) > _WIDE_RANGE:
        sizes = [float(scalar(value.ball().log())) / math.log(10) for value in positive]
        points = [(float(place), size) for place, size in enumerate(sizes, 1)]
        panel = Panel("Singular values", ("k", "log₁₀ σ"), [Series("σ", "points", points)])
    else:
        panel = stem_panel("Singular values", ("k", "σ"), {"σ": values})
    (unsplit,) = panel.series
    series = [unsplit._replace(label=label, points=unsplit.points[part]) for label, part in groups.items()]
    return panel._replace(series=[each for each in series if each.points])
