"""The steps of a least-squares fit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from lmscli.algebra.elimination import solve
from lmscli.algebra.matrix import Matrix
from lmscli.commands.shared.fits.problem import FitProblem
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.variant import Variant
from lmscli.errors import NoAnswer, counted
from lmscli.inputs.designs import Design
from lmscli.inputs.terms import label_of
from lmscli.report.entries import Report, as_matrix, leaves
from lmscli.solver.inference import Inference
from lmscli.solver.least_squares import Fit, Sums
from lmscli.solver.steps import Factor, Line, Part, Step, adjoint_mark, step

SHOWN_ROWS = 12
_CASES = {
    "exactly determined": "A is square and invertible, so Aθ = b has exactly one solution.",
    "overdetermined": "The columns are independent and there are more equations than unknowns: overdetermined.",
    "underdetermined": "The rows are independent and there are fewer equations than unknowns: underdetermined.",
    "rank-deficient": "The columns are dependent: rank-deficient.",
}


def fit_steps(report: Report, solution: FitSolution, variants: Sequence[Variant]) -> Iterator[Step]:
    """Yield the working for --steps, from A and b through the normal equations to the error bars."""
    problem, fit, inference = solution.problem, solution.fit, solution.inference
    sums, is_short = problem.sums, problem.sums.rows <= SHOWN_ROWS
    mark = adjoint_mark(sums.gram, *([problem.design.matrix, problem.design.response] if is_short else []))
    product = f"A{mark}W" if problem.weight_kind else f"A{mark}"
    yield set_up_step(problem.design, sums)
    if problem.weight_kind:
        yield from whitening_steps(problem, mark, is_short)
    gram = f"{product}A + λD" if fit.penalty else f"{product}A"
    ridge: list[Line] = [(f"{gram} = ", fit.matrix)] if fit.penalty else []
    yield step(
        f"Form the normal equations, {f'({gram})' if fit.penalty else gram} θ = {product}b."
        + (" D is the identity, less any intercept." if fit.penalty else ""),
        (f"{product}A = ", sums.normal_matrix, f",   {product}b = ", sums.normal_rhs),
        *ridge,
    )
    if problem.rcond is None or fit.is_plain:
        yield step(f"The rank is {fit.rank}, with {counted(sums.size, 'unknown')}. {_CASES[fit.case]}")
    own = next((variant.solving for variant in variants if variant.solving), None)
    is_wide = fit.case == "underdetermined" and is_short and not fit.penalty and sums.observations == sums.rows
    yield from own() if own else _solution(fit, gram, f"{product}b", mark, problem.design if is_wide else None)
    weighted = f"e{mark}We" if problem.weight_kind else f"e{mark}e"
    rows: list[Line] = []
    if is_short:
        fitted = problem.design.matrix @ fit.solution
        rows = [("e = b − Aθ̂ = ", problem.design.response, " − ", fitted, " = ", as_matrix(report["residual"]))]
    yield step("Find the residual and its squared size.", *rows, (f"rss = {weighted} = ", fit.rss))
    if problem.shows_statistics:
        with suppress(NoAnswer):
            yield from uncertainty_steps(report, inference, f"({product}A)" + ("⁻¹" if fit.is_unique else "⁺"), mark)
    for variant in variants:
        with suppress(NoAnswer):
            yield from variant.steps()
    if problem.at:
        rows_at, offsets, _ = problem.at
        offset: Line = () if offsets.is_zero() else (" + ", offsets)
        yield step(
            "Predict from the new rows of A.",
            (rows_at, " ", fit.solution, *offset, " = ", as_matrix(report["prediction"])),
        )
    if report.entries["P"].wanted:
        yield from projector_steps(report, solution, product)


def projector_steps(report: Report, solution: FitSolution, product: str) -> Iterator[Step]:
    """Yield the step that forms P and P⊥, if they exist. `product` is the notation for AᴴW."""
    with suppress(NoAnswer):
        formula = f"P = A({product}A){'⁻¹' if solution.fit.rank == solution.problem.sums.size else '⁺'}{product}"
        if report.entries["P"].is_too_large_to_show:
            yield step("Form the projectors.", (formula,), ("P⊥ = I − P",))
            return
        onto, away = as_matrix(report["P"]), as_matrix(report["P_perp"])
        yield step("Form the projectors.", (f"{formula} = ", onto), ("P⊥ = I − P = ", away))


def set_up_step(design: Design, sums: Sums) -> Step:
    """Return the step that states A and b, or only their size if they have many rows."""
    model = design.model
    text = "Write the problem as Aθ ≈ b."
    if model.response:
        terms = ", ".join(map(label_of, model.terms[:12])) + (", …" if len(model.terms) > 12 else "")
        text += f" Each row of A holds {terms} at one point, and b holds {label_of(model.target)}."
    if sums.rows > SHOWN_ROWS:
        return step(f"{text} A is {sums.rows:,}×{sums.size:,}.")
    return step(text, ("A = ", design.matrix, ",   b = ", design.response))


def whitening_steps(problem: FitProblem, mark: str, is_short: bool) -> Iterator[Step]:
    """Yield the steps that state W and, for a few rows, whiten the problem."""
    source = {
        "weight": "The weights are W",
        "variance": "The weights are W = V⁻¹",
        "sigma": "The weights are W = diag(1/σ²)",
    }
    weighting = problem.weighting() if is_short else None
    if weighting is None:
        yield step(f"{source[problem.weight_kind]}. This whitens the rows: each is scaled to have the same noise.")
        return
    weights = weighting.times(Matrix.identity(weighting.size))
    if weighting.rank < weighting.size:
        singular = "V is singular, so W = V⁺, and the equations with no noise become constraints."
        text = singular if weighting.is_covariance else "W is singular: what it gives no weight does not count."
        yield step(f"{text} Only the rest is whitened.", ("W = ", weights))
        return
    covariance: Line = ("V = ", weighting.given, ",   ") if weighting.is_covariance else ()
    yield step(f"{source[problem.weight_kind]}.", (*covariance, "W = ", weights))
    factor = weighting.whitener
    sides = {"A": problem.design.matrix} | ({"b": problem.design.response} if problem.design.has_response else {})
    whitened: list[Part] = []
    for name, side in sides.items():
        whitened += [f"{',   ' if whitened else ''}L⁻¹{name} = ", solve(factor, side)]
    yield step(
        f"Whiten: with W⁻¹ = LL{mark}, this is the ordinary least-squares problem L⁻¹A θ ≈ L⁻¹b.",
        ("L = ", factor),
        tuple(whitened),
    )


def _solution(fit: Fit, gram: str, right: str, mark: str, wide: Design | None) -> Iterator[Step]:
    if fit.exact_rows.left.height:
        yield step(
            f"Impose Cθ = d, with multipliers μ: {f'({gram})' if fit.penalty else gram} θ − C{mark}μ = {right}.",
            ("C = ", fit.exact_rows.left, ",   d = ", fit.exact_rows.right),
            ("θ̂ = ", fit.solution, ",   μ = ", fit.multipliers()),
        )
    elif wide:
        outer = wide.matrix @ wide.matrix.H
        multipliers = solve(outer, wide.response)
        yield step(
            f"Aθ = b has many solutions. That of minimum norm lies in the row space: θ̂ = A{mark}z, with AA{mark}z = b.",
            (f"AA{mark} = ", outer, ",   z = ", multipliers),
            (f"θ̂ = A{mark}(AA{mark})⁻¹b = ", wide.matrix.H, " ", multipliers, " = ", fit.solution),
        )
    else:
        text = (
            "Solve them."
            if fit.is_unique
            else "They have many solutions. The pseudo-inverse gives that of minimum norm."
        )
        inverse = f"θ̂ = ({gram}){'⁻¹' if fit.is_unique else '⁺'} {right} = "
        working: Line = (fit.spread, " ", fit.sums.normal_rhs, " = ") if fit.sums.size <= 4 else ()
        yield step(text, (inverse, *working, fit.solution))
    if not fit.is_unique:
        yield step("Every solution is θ̂ + Nᵀt, where the rows of N span the null space.", ("N = ", fit.null_space.T))


def uncertainty_steps(report: Report, inference: Inference, inverse: str, mark: str) -> Iterator[Step]:
    """Yield the step that finds the covariance. `inverse` is the notation for the inverse of the normal matrix."""
    fit, covariance = inference.fit, report["covariance"]
    lines: list[Line] = []
    if inference.is_robust:
        text = "Estimate each row's noise from its residual e and leverage h: M is the sum of (w e/(1 − h))² xᵀx."
        formula = f"{inverse} M {inverse}"
    elif inference.noise_gram:
        middle = "WVW" if "W" in inverse else "V"
        text = "The noise covariance V is known, but was not used to weight."
        formula = f"{inverse} A{mark}{middle}A {inverse}"
    elif inference.known_scale is not None:
        text = "The noise is known, so the covariance is not scaled by the residuals."
        formula = inverse if inference.known_scale == 1 else f"σ² {inverse}"
    else:
        text, formula = f"Estimate the noise, with {counted(fit.dof, 'degree')} of freedom.", f"s² {inverse}"
        lines.append(("s² = rss/dof = ", Factor(fit.rss), f"/{fit.dof} = ", inference.residual_variance))
    if None not in leaves(covariance):
        shown = "cov(θ̂) = " if fit.exact_rows.left.height else f"cov(θ̂) = {formula} = "
        lines.append((shown, as_matrix(covariance)))
    yield step(text, *lines)
