"""Reading and solving the problem of `blue`. SymPy is loaded only once the options are complete."""

from typing import TYPE_CHECKING

from lmscli.commands.blue.options import Blue
from lmscli.commands.shared.samples.model_text import require_estimation

if TYPE_CHECKING:
    from lmscli.commands.blue.solution import BlueSolution


def solve(options: Blue) -> "BlueSolution":
    """Find the best linear unbiased estimator. Raises NoAnswer if there is none."""
    require_estimation(options)
    from lmscli.commands.blue.solution import BlueSolution
    from lmscli.commands.shared.samples.problem import solve_fixed

    return solve_fixed(options, BlueSolution)
