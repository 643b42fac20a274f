"""The constants of a model, and the working for its first and second moments."""

from collections.abc import Iterator

from lmscli.algebra.scalar import Scalar
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.shared.models.reading import Estimation
from lmscli.probability.inference.second_moments import DerivedMoments
from lmscli.probability.inference.working import central_steps, mean_steps
from lmscli.probability.model.joint import Model
from lmscli.report.style import side_names
from lmscli.solver.steps import Step, step


def constants_of(model: Model) -> dict[str, Scalar]:
    """Return the value of each constant that was fixed by a total probability of 1."""
    return {name: as_scalar(value) for name, value in model.constants.items()}


def moment_steps(estimation: Estimation, derived: DerivedMoments) -> Iterator[Step]:
    """Yield the working for the means, variances and covariances of the targets and the observations."""
    theta, x = side_names(list(estimation.targets), list(estimation.observations))
    if derived.is_by_matrices:
        text = "Each variable is a constant plus a combination, a row of L, of independent errors with variances D."
        yield step(
            f"{text} Their covariance is L·D·Lᵀ.",
            (f"var({x}) = ", derived.moments.var_x),
            (f"cov({theta}, {x}) = ", derived.moments.cov),
        )
    elif derived.is_scaled:
        text = "The density is symmetric about the centre of the form, and its covariance is a multiple of Q⁻¹,"
        moments = derived.moments
        yield step(
            f"{text} the inverse of the form's matrix.",
            (f"E[{theta}] = ", moments.mean_theta, f",   E[{x}] = ", moments.mean_x),
            (f"var({x}) ∝ ", moments.var_x, f",   cov({theta}, {x}) ∝ ", moments.cov),
        )
    else:
        yield from mean_steps(estimation.means)
        yield from central_steps(estimation.means, estimation.targets, estimation.observations)
