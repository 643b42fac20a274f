"""Reading and solving an ordinary least-squares problem."""

from lmscli.algebra.scope import current
from lmscli.commands.ls.options import Ls
from lmscli.commands.shared.fits.designs import read_fit_design
from lmscli.commands.shared.fits.groups import Groups, solve_groups
from lmscli.commands.shared.fits.problem import FitProblem, KnownNoise
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.solve import read_problem, solve_fit
from lmscli.commands.shared.fits.weights import RowWeights, weighted_sums
from lmscli.inputs.scales import take_as_variances
from lmscli.inputs.values import read_nonnegative
from lmscli.solver.noise import Weighting


def solve(options: Ls) -> FitSolution | Groups[FitSolution]:
    """Read A and b, and minimise ‖b − Aθ‖². Known noise changes the error bars, and not the estimate."""
    return solve_groups(options, _solve_one) if options.by else _solve_one(options)


def _solve_one(options: Ls) -> FitSolution:
    key = options.one_of("noise_var", "noise_cov")
    noise = RowWeights(options.values[key][0], "variance", True) if key else None
    design = read_fit_design(options, noise.terms_in if noise else lambda columns: ())
    problem = read_problem(options, design, weighted_sums(design, None)[0])._replace(weights=noise, qr=options.qr)
    if noise and noise.is_constant:
        scale = read_nonnegative(noise.given)
        take_as_variances([scale])
        problem = problem._replace(known_scale=scale)
    elif noise:
        problem = _with_known_noise(problem, noise.weighting(design), is_compared=key == "noise_cov")
    if noise:
        current().note(f"The noise is known from {noise.flag}, so the error bars are not rescaled, and use z.")
    return solve_fit(options, problem)


def _with_known_noise(problem: FitProblem, noise: Weighting, is_compared: bool) -> FitProblem:
    if noise.common_weight is not None and not is_compared:
        return problem._replace(known_scale=noise.diagonal[0])
    known = KnownNoise.of(noise, problem.design.matrix)
    if noise.common_weight is not None:
        return problem._replace(known_scale=noise.diagonal[0], noise=known)
    return problem._replace(noise=known, new_weight=None)
