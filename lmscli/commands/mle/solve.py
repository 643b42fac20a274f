"""Reading and solving the problem of `mle`. SymPy is loaded only once the options are complete."""

from typing import TYPE_CHECKING

from lmscli.commands.mle.options import Mle
from lmscli.commands.shared.samples.model_text import require_estimation

if TYPE_CHECKING:
    from lmscli.commands.mle.solution import MleSolution


def solve(options: Mle) -> "MleSolution":
    """Find the highest point of the likelihood. Raises NoAnswer if it has none, or none is found."""
    require_estimation(options)
    from lmscli.commands.mle.solution import MleSolution
    from lmscli.commands.shared.samples.problem import solve_fixed

    return solve_fixed(options, MleSolution)
