"""One nonlinear fit, from its options to its solution."""

from dataclasses import replace
from pathlib import Path

from flint import ctx

from lmscli.algebra.scalar import ONE
from lmscli.algebra.scope import current
from lmscli.commands.nls.options import Nls
from lmscli.commands.nls.reading import read_problem, why_undefined
from lmscli.commands.nls.solution import NlsSolution
from lmscli.commands.shared.curves.failures import NowhereDefined
from lmscli.commands.shared.curves.linearised import LinearisedFit
from lmscli.commands.shared.curves.minimise import minimise
from lmscli.commands.shared.curves.reading import GUARD_BITS
from lmscli.commands.shared.fits.designs import read_columns
from lmscli.errors import InputError, NotFound
from lmscli.inputs.terms import Points


def fit_curve(options: Nls) -> NlsSolution:
    """Read the problem and minimise its rss, with guard bits unless the table is long."""
    formula = options.need("fit", 'the formula to fit, such as "y = a*exp(-k*x)"')
    if not options.given("x", "y", "data"):
        raise InputError("There are no data to fit.", "Give --x and --y, or a data file.")
    columns = read_columns(options)
    is_large = current().is_large = not isinstance(columns, Points) and not columns.is_small
    with ctx.workprec(ctx.prec if is_large else ctx.prec + GUARD_BITS):
        problem = read_problem(options, formula, columns)
        try:
            search = minimise(problem.curve, problem.data, {name: float(x) for name, x in problem.start.items()})
        except NowhereDefined as failure:
            example = why_undefined(problem.curve, problem.rows, dict.fromkeys(problem.curve.parameters, ONE * 7 / 5))
            where = f"With every parameter at 1.4, it has {example.message} " if example else ""
            hint = f"{where}Leave such rows out, change the model, or give --start."
            raise NotFound(failure.message, hint, example.span if example else None) from None
        solution = NlsSolution(problem, search, LinearisedFit(search.minimum, problem.data))
    if not options.residuals:
        return solution
    from lmscli.commands.nls.residuals import curve_residual_writer

    return replace(solution, save=curve_residual_writer(solution, Path(options.residuals.text), options.input_paths()))
