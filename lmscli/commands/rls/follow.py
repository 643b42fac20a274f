"""`rls --follow`: the estimate, the gain and the covariance as each row arrives."""

from collections.abc import Iterator
from functools import partial

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import InDoubt, current
from lmscli.commands.rls.options import Rls
from lmscli.commands.rls.problem import RecursiveProblem
from lmscli.commands.rls.solve import followed_problem, read_problem
from lmscli.commands.shared.streams import holds_numbers
from lmscli.engine.following import Record, Stream, refuse_symbols
from lmscli.errors import NoAnswer
from lmscli.inputs.tables import FollowedTable, Options
from lmscli.solver.recursive import Update


def is_typed(options: Rls) -> bool:
    """Return whether the rows are typed as matrices or points, so that no table is awaited."""
    options.one_of("A", "data")
    return not options.data and (
        bool(options.given("A", "b")) or holds_numbers(options.x if options.taps else options.y)
    )


def table_options(options: Rls, stated: Options) -> Options:
    """Return the options of the table, in which a filter may skip no sample."""
    return stated._replace(is_signal=bool(options.taps))


def stream(options: Rls, table: FollowedTable | None) -> Stream:
    """Read the problem, with its rows in the table if there is one. Raises InputError if it is malformed."""
    problem = followed_problem(options, table) if table else read_problem(options)
    problem.note_conventions()
    return stream_of(problem)


def stream_of(problem: RecursiveProblem) -> Stream:
    """Return the results of a recursive fit row by row."""
    names = problem.model.parameters
    column, square = Matrix.zeros(len(names), 1), Matrix.identity(len(names))
    return Stream(partial(_records, problem), _record(0, names, Update(column, column, column[0, 0], square)), names)


def _records(problem: RecursiveProblem, key: str) -> Iterator[Record]:
    recursion = problem.start()
    for row in problem.single_rows():
        refuse_symbols()
        try:
            update = recursion.update(row, with_covariance=key in ("", "covariance"))
        except InDoubt as error:
            message = f"At row {recursion.rows + 1} it cannot be decided whether the rows are dependent."
            raise InDoubt(message, "Raise --digits for more precision, or leave out --follow.") from error
        except NoAnswer as error:
            # Later rows may mend it, so this is no reason to stop.
            current().caution(f"Some rows have no estimate. {error.message} Raise --digits for more precision.")
            update = Update()
        yield _record(recursion.rows, problem.model.parameters, update)
    if not recursion.is_determined:
        current().caution("The rows never determined every parameter.")


def _record(row: int, names: list[str], update: Update) -> Record:
    estimate, gain, innovation, covariance = update
    return {
        "row": row,
        "parameters": names,
        "solution": estimate and estimate.entries(),
        "gain": gain and gain.entries(),
        "innovation": innovation,
        "covariance": covariance and covariance.rows(),
    }
