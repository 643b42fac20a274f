"""Reading and solving a weighted least-squares problem."""

from lmscli.algebra.scalar import ONE
from lmscli.commands.shared.fits.designs import read_design
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.solve import note_weights, read_problem, solve_fit
from lmscli.commands.shared.fits.weights import RowWeights, weighted_sums
from lmscli.commands.wls.options import Wls
from lmscli.errors import InputError
from lmscli.inputs.designs import ColumnDesign


def solve(options: Wls) -> FitSolution:
    """Read A, b and the weights, and minimise (b − Aθ)ᴴW(b − Aθ). Raises InputError if no weights are given."""
    weights = RowWeights.of(options)
    if weights is None:
        raise InputError("wls needs weights.", "Give one of --weights, --V, --sigma and --noise-cov, or use lmscli ls.")
    design = read_design(options, extras=weights.terms_in)
    sums, weighting = weighted_sums(design, weights)
    note_weights(weights)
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
    return solve_fit(options, problem)
