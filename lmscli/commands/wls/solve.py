"""Reading and solving a weighted least-squares problem."""

from lmscli.algebra.scalar import ONE
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.designs import read_fit_design
from lmscli.commands.shared.fits.groups import Groups, solve_groups
from lmscli.commands.shared.fits.problem import FitProblem, KnownNoise
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.solve import note_weights, read_problem, solve_fit
from lmscli.commands.shared.fits.weights import RowWeights, weighted_sums
from lmscli.commands.wls.options import Wls
from lmscli.errors import InputError
from lmscli.inputs.designs import ColumnDesign


def solve(options: Wls) -> FitSolution | Groups[FitSolution]:
    """Read A, b and the weights, and minimise (b − Aθ)ᴴW(b − Aθ). Raises InputError if no weights are given."""
    return solve_groups(options, _solve_one) if options.by else _solve_one(options)


def _solve_one(options: Wls) -> FitSolution:
    weights, noise = RowWeights.with_noise(options)
    if weights is None:
        raise InputError("wls needs weights.", "Give one of --weights, --V, --sigma and --noise-cov, or use lmscli ls.")
    given = [weights, noise] if noise else [weights]
    design = read_fit_design(options, lambda columns: [term for each in given for term in each.terms_in(columns)])
    sums, weighting = weighted_sums(design, weights)
    new_weight = weighting.common_weight if weighting else None
    if not weighting and (options.predict or options.invert):
        assert isinstance(design, ColumnDesign) and weights.term
        new_weight = sums.total_weight / sums.rows if weights.is_constant or design.is_uniform(weights.term) else None
    problem = read_problem(options, design, sums)._replace(
        weight_kind=weights.kind,
        weighting=lambda: weighting or weights.weighting(design),
        known_scale=ONE if weights.is_known else None,
        new_weight=new_weight,
        weights=weights,
    )
    if noise:
        return solve_fit(options, _with_true_noise(problem, weights, noise))
    note_weights(weights)
    return solve_fit(options, problem)


def _with_true_noise(problem: FitProblem, weights: RowWeights, noise: RowWeights) -> FitProblem:
    """Return the problem whose covariance is that of its weights under the known noise: K·V·Kᴴ, for θ̂ = K·b."""
    weighting = problem.weighting()
    assert weighting
    if problem.sums.noise_free.left.height:
        hint = f"Give those rows some variance, or leave out {noise.flag}."
        raise InputError(f"{weights.flag} gives some rows an infinite weight.", hint)
    current().note(
        f"The fit is weighted by {weights.flag}. Its error bars are the true ones under the noise of "
        f"{noise.flag}, and use z."
    )
    known = KnownNoise.of(noise.weighting(problem.design), weighting.times(problem.design.matrix))
    return problem._replace(noise=known, new_weight=None)
