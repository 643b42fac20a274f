"""Reading --model, --estimate and --from. This module is light: SymPy is loaded only once the options are complete."""

from typing import TYPE_CHECKING

from lmscli.algebra.scope import current
from lmscli.engine.options import Command

if TYPE_CHECKING:
    from lmscli.commands.shared.models.reading import Estimation


def stated_estimation(options: Command) -> "Estimation":
    """Read the model, the targets and the observations. Raises InputError if one is missing or malformed."""
    model = options.need("model", 'the variables and their laws, as in "Theta ~ Uniform(0,1); X ~ Uniform(0, Theta)"')
    targets = options.need("estimate", "the variable to estimate")
    observations = options.need("from", "the variables that are observed")
    current().begin_symbolic()
    from lmscli.commands.shared.models.reading import read_estimation

    return read_estimation(model, targets, observations)
