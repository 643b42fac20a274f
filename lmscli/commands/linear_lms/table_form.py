"""`linear-lms FILE`: the moments of the rows of a data table."""

from lmscli.algebra.matrix import exact_or_balls
from lmscli.algebra.scalar import ONE as UNIT
from lmscli.algebra.scope import current
from lmscli.commands.linear_lms.options import LinearLms
from lmscli.commands.shared.estimators.observed import with_observation
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.commands.shared.fits.designs import read_table
from lmscli.inputs.designs import take_notes
from lmscli.inputs.points import with_dates_as_days
from lmscli.inputs.terms import column_terms, label_of
from lmscli.report.figures import Series
from lmscli.solver.linear_lms import Moments
from lmscli.solver.steps import adjoint_mark, step
from lmscli.syntax.tree import ONE, Name


def problem_from_table(options: LinearLms) -> LinearProblem:
    """Read the table, and return the problem whose moments are averages over its rows."""
    table = read_table(options)
    targets = column_terms(options.need("estimate", "the columns to estimate"), table)
    observed = column_terms(options.need("from", "the columns that are observed"), table)
    terms = [*targets, *observed]
    if table.is_small:
        (rows,) = exact_or_balls(table.matrix([*terms, ONE]))
        gram, count = rows.H @ rows, rows.height
    else:
        gram, count, *_ = table.sums([*terms, ONE])
    take_notes(table)
    current().note(f"The moments are those of the {count:,} rows of {table.label}: sums are divided by N, not N − 1.")
    places = range(len(terms))
    averages = gram.T * (UNIT / count)
    mean, raw = averages.take(places, [len(terms)]), averages.take(places, places)
    joint = raw - mean @ mean.H
    split = list(places[: len(targets)]), list(places[len(targets) :])
    mark = adjoint_mark(raw)
    text = f"Average over the {count:,} rows, with Z = ({', '.join(map(label_of, terms))})."
    lines = ("E[Z] = ", mean, f",   E[ZZ{mark}] = ", raw), (f"cov(Z) = E[ZZ{mark}] − E[Z]E[Z]{mark} = ", joint)
    problem = LinearProblem(
        Moments.split(mean, joint, *split), [label_of(term) for term in targets], observed, table.names
    )

    if options.at:
        problem = with_observation(problem, with_dates_as_days(options.at, problem.used_variables, table))

    def scenery() -> list[Series]:
        from lmscli.commands.shared.fits.figures import sampled_rows

        rows = sampled_rows(table, [Name(problem.used_variables[0]), *terms])
        return [Series("samples", "points", [(float(row[0]), float(row[1])) for row in rows.rows()])]

    def unbiased() -> Moments:
        return Moments.split(mean, joint * (UNIT * count / (count - 1)), *split)

    hint = "The sums were divided by N − 1, the degrees of freedom; these moments divide by N."
    return problem._replace(working=lambda: [step(text, *lines)], slips=lambda: [(hint, unbiased)], scenery=scenery)
