"""Reading a model and answering the queries of `expect`. SymPy is loaded only once the options are complete."""

from typing import TYPE_CHECKING

from lmscli.algebra.scope import current
from lmscli.commands.expect.options import Expect

if TYPE_CHECKING:
    from lmscli.commands.shared.models.queries.solution import QuerySolution


def solve(options: Expect) -> "QuerySolution":
    """Answer each query of --of. Raises NoAnswer if one has no value, or if none was found."""
    model = options.need("model", 'the variables and their laws, as in "X ~ Uniform(0,1); Y ~ Uniform(0, X)"')
    options.need("of", 'what to find, such as "E[X*Y]" or "P(X > 1)"')
    current().begin_symbolic()
    from lmscli.commands.shared.models.queries.solution import solve_queries
    from lmscli.commands.shared.models.reading import read_means, read_queries

    return solve_queries(read_means(model), read_queries(options.of))
