"""Reading a model and answering the queries of `expect`. SymPy is loaded only once the options are complete."""

from typing import TYPE_CHECKING

from lmscli.algebra.scope import current
from lmscli.commands.expect.options import Expect
from lmscli.commands.shared.samples.model_text import has_samples

if TYPE_CHECKING:
    from lmscli.commands.shared.models.queries.solution import QuerySolution
    from lmscli.commands.shared.samples.queries import SampleQueries


def solve(options: Expect) -> "QuerySolution | SampleQueries":
    """Answer each query of --of. Raises NoAnswer if one has no value, or if none was found."""
    options.need("model", 'the variables and their laws, as in "X ~ Uniform(0,1); Y ~ Uniform(0, X)"')
    options.need("of", 'what to find, such as "E[X*Y]" or "P(X > 1)"')
    current().begin_symbolic()
    if not has_samples(options):
        return _solve_plain(options)
    from lmscli.commands.expect.samples import solve_samples
    from lmscli.commands.shared.samples.problem import by_index_or_written_out

    return by_index_or_written_out(options, solve_samples, _solve_plain)


def _solve_plain(options: Expect) -> "QuerySolution":
    from lmscli.commands.shared.models.queries.solution import solve_queries
    from lmscli.commands.shared.models.reading import read_means, read_queries

    return solve_queries(read_means(*options.given("model")), read_queries(options.of))
