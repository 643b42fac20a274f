"""The steps, identities and usual mistakes of total least squares."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from lmscli import limits
from lmscli.algebra.definite import ldl_factorisation
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.commands.shared.fits.singular import singular_value_identities, singular_value_step
from lmscli.commands.shared.fits.working import SHOWN_ROWS, set_up_step
from lmscli.commands.tls.solve import TlsSolution
from lmscli.errors import NoAnswer
from lmscli.report.entries import Identity, Report, Slip, Value, as_matrix
from lmscli.solver.spectrum import Spectrum, root
from lmscli.solver.steps import Factor, Step, adjoint_mark, step


def total_steps(report: Report, solution: TlsSolution) -> Iterator[Step]:
    """Yield the working for --steps, from the Gram matrix of [A b] to the correction."""
    design, fit = solution.design, solution.fit
    size, mark = len(fit.noisy), adjoint_mark(fit.sums.gram)
    yield set_up_step(design, fit.sums)
    if fit.intercept is not None:
        yield step(
            "The column of ones has no error. Drop it, and take the mean off b and each other column.",
            ("means = ", fit.means),
        )
    yield step("Form the Gram matrix of [A b].", (f"S = [A b]{mark}[A b] = ", fit.scatter))
    with suppress(NoAnswer):
        yield singular_value_step(fit.spectrum, report["singular_values"], "S")
    yield step("The least squared correction is the smallest eigenvalue of S.", ("rss = σ² = ", fit.rss))
    shifted, right = fit.equations(fit.rss)
    yield step(
        f"Scale its eigenvector to [θ; −1]. That is, solve (A{mark}A − σ²I) θ = A{mark}b"
        + ("." if fit.is_unique else ", taking the minimum norm, for σ repeats."),
        (shifted, " θ = ", right),
        ("θ̂ = ", fit.slopes),
    )
    if fit.intercept is not None:
        means, intercept = fit.means.take(columns=range(size)), fit.solution[fit.intercept, 0]
        line = "intercept = ", Factor(fit.means[0, size]), " − ", means, " ", fit.slopes, " = ", intercept
        yield step("The fit passes through the means.", line)
    if fit.sums.rows <= SHOWN_ROWS:
        yield step(
            "The correction moves each row at right angles onto the fit. Here e = b − Aθ̂, and q = 1 + ‖θ̂‖².",
            (f"[ΔA Δb] = e [θ̂{mark} −1]/q = ", as_matrix(report["correction"])),
        )
    if design.columns and solution.analysis:
        with suppress(NoAnswer):
            yield step(
                "Estimate the size of the errors, and carry it to θ̂ through the corrected matrix Ã = A + ΔA.",
                ("s² = rss/dof = ", solution.analysis.inference.residual_variance),
                ("q = 1 + ‖slopes‖² = ", fit.distance_ratio(fit.solution)),
                (f"cov(θ̂) = s² q (Ã{mark}Ã)⁻¹ = ", solution.analysis.inference.full_covariance),
            )


def total_identities(report: Report, solution: TlsSolution) -> Iterator[Identity]:
    """Yield the identities that --verify tests on the reported values."""
    design, fit = solution.design, solution.fit
    sums, estimate, size = fit.sums, as_matrix(report["solution"]), len(fit.noisy)
    vector = estimate.take(fit.noisy).above(Matrix.column([-1]))

    def shifted() -> Matrix:
        return fit.scatter - Matrix.identity(size + 1) * report["rss"]

    def is_exact_after_correction() -> bool:
        return (design.matrix @ estimate + as_matrix(report["correction"]) @ vector).equals(design.response)

    def covariance_inverts() -> bool:
        places = Matrix.identity(sums.size).take(fit.noisy)
        corrected = (design.matrix + as_matrix(report["correction"]).take(columns=range(size)) @ places).numeric()
        scale = report["rss"].numeric() * fit.distance_ratio(estimate) / report["dof"]
        product = as_matrix(report["covariance"]) @ corrected.H @ corrected - Matrix.identity(sums.size) * scale
        return all(entry.ball().contains(0) for entry in product.entries())

    yield Identity("[θ; −1] is an eigenvector of S, for the eigenvalue rss", lambda: (shifted() @ vector).is_zero())
    if not fit.scatter.symbols:
        yield Identity("no eigenvalue of S is smaller", lambda: not ldl_factorisation(shifted().numeric()).failure)
    yield Identity("rss = ‖b − Aθ‖²/(1 + ‖θ‖²)", lambda: fit.objective(estimate).equals(report["rss"]))
    if sums.rows <= limits.LISTED_ROWS:
        yield Identity("(A + ΔA)θ = b + Δb", is_exact_after_correction)
        yield Identity("‖[ΔA Δb]‖² = rss", lambda: as_matrix(report["correction"]).squared_norm().equals(report["rss"]))
        if solution.analysis and fit.is_unique and sums.rows > sums.size:
            yield Identity("cov(θ̂) ÃᴴÃ = s² (1 + ‖slopes‖²) I, where Ã = A + ΔA", covariance_inverts)
    if fit.intercept is not None:
        yield Identity(
            "the fit passes through the means", lambda: (sums.against_ones.H @ estimate)[0, 0].equals(sums.total)
        )
    yield from singular_value_identities(report, fit.scatter, "S")


def total_slips(report: Report, solution: TlsSolution) -> Iterator[Slip]:
    """Yield the usual mistakes, each with the values that it leads to, so that --check can name one."""
    fit = solution.fit
    sums, size = fit.sums, len(fit.noisy)

    def solved(hint: str, estimate: Callable[[], list[Scalar]]) -> Slip:
        def values() -> dict[str, Value]:
            found: dict[str, Value] = {"solution": estimate()}
            if derive := report.entries["equation"].derive:
                found["equation"] = derive(found.__getitem__)
            return found

        return Slip(hint, values)

    def through_means(slope: Scalar) -> list[Scalar]:
        return fit.through_means(Matrix.column([slope])).entries()

    yield solved("This is ordinary least squares, which allows errors in b alone.", lambda: report["ls_solution"])
    if size == 1:
        yield solved(
            "The largest singular value was used: this is the worst line, at right angles to the best.",
            lambda: through_means(-ONE / fit.slopes[0, 0].conjugate()),
        )
        yield solved(
            "This fits x to y, which allows errors in x alone.",
            lambda: through_means(fit.scatter[1, 1] / fit.scatter[1, 0]),
        )
        yield solved("The slope is inverted: x and y are swapped.", lambda: through_means(ONE / fit.slopes[0, 0]))
    if fit.intercept is not None:
        yield solved(
            "The column of ones was corrected too, but it has no error: centre the data first.",
            lambda: solution.with_noisy_intercept().fit.solution.entries(),
        )
        used = [*fit.noisy, sums.size + 1]
        raw = sums.gram.take(used, used)
        yield Slip(
            "The data were not centred.",
            lambda: {"scatter": raw, "singular_values": Spectrum(raw).singular_values(sums.rows, may_nest=False)},
        )
    yield Slip(
        "This sums the squared vertical distances, not the perpendicular.", lambda: {"rss": sums.rss_at(fit.solution)}
    )
    yield Slip("This is the smallest singular value: the rss is its square.", lambda: {"rss": root(fit.rss)})
    yield Slip("The sums were divided by the number of rows.", lambda: {"rss": fit.rss / sums.rows})
