"""Reading and solving the problem of `crlb`. SymPy is loaded only once the options are complete."""

from typing import TYPE_CHECKING

from lmscli.commands.crlb.options import Crlb
from lmscli.commands.shared.samples.model_text import require_estimation

if TYPE_CHECKING:
    from lmscli.commands.crlb.solution import CrlbSolution


def solve(options: Crlb) -> "CrlbSolution":
    """Find the Fisher information and the bound. Raises NoAnswer if the model is not regular."""
    require_estimation(options)
    from lmscli.commands.crlb.solution import CrlbSolution
    from lmscli.commands.shared.samples.problem import solve_fixed

    return solve_fixed(options, CrlbSolution)
