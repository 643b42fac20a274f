"""Reading and solving the problem of `mmse`. SymPy is loaded only once the options are complete."""

from typing import TYPE_CHECKING

from lmscli.commands.mmse.options import Mmse
from lmscli.commands.shared.levels import read_level
from lmscli.commands.shared.models.stating import stated_estimation
from lmscli.commands.shared.samples.model_text import has_samples, require_estimation

if TYPE_CHECKING:
    from lmscli.commands.mmse.samples.solution import SampleMmse
    from lmscli.commands.mmse.solution import MmseSolution


def solve(options: Mmse) -> "MmseSolution | SampleMmse":
    """Read the model and the observed values. The solution finds each of its results when it is first asked for."""
    if not has_samples(options):
        return _solve_plain(options)
    require_estimation(options)
    from lmscli.commands.mmse.samples.solution import SampleMmse
    from lmscli.commands.shared.samples.problem import by_index_or_written_out

    level, is_given = read_level(options.level), bool(options.level)
    return by_index_or_written_out(options, lambda stated: SampleMmse(stated, level, is_given), _solve_plain)


def _solve_plain(options: Mmse) -> "MmseSolution":
    estimation = stated_estimation(options)
    from lmscli.commands.mmse.observed import read_observed
    from lmscli.commands.mmse.solution import MmseSolution

    observed = read_observed(options.at, estimation) if options.at else None
    return MmseSolution(estimation, observed, read_level(options.level) if options.level else None)
