"""The identities that define a least-squares fit, tested on the values in its report."""

from collections.abc import Iterator, Sequence

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.variant import Variant
from lmscli.commands.shared.projections.homework import projector_identities
from lmscli.report.entries import Identity, Report, as_matrix
from lmscli.solver.least_squares import Fit
from lmscli.solver.steps import adjoint_mark


def fit_identities(report: Report, solved: FitSolution, variants: Sequence[Variant]) -> Iterator[Identity]:
    """Yield the identities that --verify tests: optimality, the rss, and those that each variant adds."""
    problem, fit = solved.problem, solved.fit
    sums, solution = problem.sums, as_matrix(report["solution"])
    mark = adjoint_mark(sums.gram) + problem.weight_symbol
    if sums.rows <= limits.LISTED_ROWS:
        # From the rows themselves, so that the sums are tested too.
        design, weighting = problem.design, problem.weighting()
        residual = design.response - design.matrix @ solution
        weighted = weighting.times(residual) if weighting else residual
        pull, rss = design.matrix.H @ weighted, (residual.H @ weighted)[0, 0].real
        yield Identity(
            "fitted + residual = b",
            lambda: (
                (as_matrix(report["fitted"]) + as_matrix(report["residual"])).equals(design.response + design.offsets)
                and residual.equals(as_matrix(report["residual"]))
            ),
        )
    else:
        pull, rss = sums.normal_rhs - sums.normal_matrix @ solution, sums.rss_at(solution)
    own = next((variant.optimality for variant in variants if variant.optimality), None)
    yield from own(pull) if own else _optimality(report, fit, pull, mark)
    yield Identity(f"rss = e{mark}e", lambda: rss.equals(report["rss"]))
    for variant in variants:
        yield from variant.identities()
    if report.entries["P"].wanted:
        yield from projector_identities(report, problem.weighting(), lambda: solved.projector)


def _optimality(report: Report, fit: Fit, pull: Matrix, mark: str) -> Iterator[Identity]:
    sums, solution = fit.sums, as_matrix(report["solution"])
    force = fit.penalty @ solution if fit.penalty else Matrix.zeros(*solution.shape)
    name = f"A{mark}(b − Aθ) = " + ("λDθ" if fit.penalty else "0")
    if fit.exact_rows.left.height:
        force -= fit.exact_rows.left.H @ fit.multipliers()
        yield Identity("the constraints hold", lambda: fit.is_feasible(solution))
        yield Identity(f"A{mark}(b − Aθ) is balanced by the multipliers", lambda: pull.equals(force))
    else:
        yield Identity(
            f"{name}: the normal equations" if fit.penalty else f"{name}: the residual is orthogonal to each column",
            lambda: pull.equals(force),
        )
    if not fit.penalty and not fit.exact_rows.left.height:
        explained = (solution.H @ sums.normal_matrix @ solution)[0, 0]
        yield Identity("‖b‖² = ‖Aθ‖² + rss (Pythagoras)", lambda: sums.total_square.equals(explained + report["rss"]))
    if not fit.is_unique:
        null_space = as_matrix(report["null_space"]).T
        yield Identity("the null space changes no fitted value", lambda: (fit.matrix @ null_space).is_zero())
        yield Identity("θ is orthogonal to the null space: minimum norm", lambda: (null_space.H @ solution).is_zero())
