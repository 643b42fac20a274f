"""Reading the options of `rls` as a recursive fit, and solving it."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONNEGATIVE, ONE, POSITIVE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.rls.options import Rls
from lmscli.commands.rls.problem import RecursiveProblem
from lmscli.commands.rls.solution import RecursiveSolution
from lmscli.commands.shared.adaptive import read_samples, tap_names
from lmscli.commands.shared.by_step import residuals_writer
from lmscli.commands.shared.estimators.means import read_mean
from lmscli.commands.shared.filters.samples import read_signals, read_tap_count
from lmscli.commands.shared.fits.designs import read_design, read_model, read_table
from lmscli.commands.shared.fits.weights import RowWeights, weighted_sums
from lmscli.errors import InputError
from lmscli.inputs.designs import ColumnDesign, Design, take_notes
from lmscli.inputs.terms import LinearModel, Points
from lmscli.inputs.values import read_noise_matrix, read_scalar
from lmscli.solver.adaptive.samples import delayed_rows
from lmscli.solver.recursive import Prior, WeightedRows
from lmscli.solver.signals import WINDOWS

if TYPE_CHECKING:
    from lmscli.inputs.tables import FollowedTable, Table

_NO_NOISE = "A row with no noise is a constraint: lmscli wls takes those."


def solve(options: Rls) -> RecursiveSolution:
    """Run the recursion over every row. Raises InputError if the options state no recursive fit."""
    return RecursiveSolution(read_problem(options), residuals_writer(options))


def read_problem(options: Rls) -> RecursiveProblem:
    """Read a fit whose rows are typed or in a file. Raises InputError if it is malformed."""
    if options.given("taps", "d", "ahead"):
        return _filter_problem(options, read_table(options, is_signal=True) if options.data else None)
    noise = _noise(options)
    design = read_design(options, extras=noise.terms_in) if noise else read_design(options)
    problem = _problem(options, design.model, _rows_of(design, noise))._replace(columns=design.columns)
    if problem.forgetting != 1:
        return problem

    def sums() -> tuple[Matrix, int]:
        found = weighted_sums(design, noise)[0]
        if found.noise_free.left.height:
            raise InputError("--noise-var must be positive in every row.", _NO_NOISE)
        kept = [*range(found.size), found.size + 1]
        return found.gram.take(kept, kept), found.rows

    return problem._replace(sums=sums)


def followed_problem(options: Rls, table: "FollowedTable") -> RecursiveProblem:
    """Read a fit whose rows can be read only once, each as it arrives. Raises InputError if it is malformed."""
    if options.given("taps", "d", "ahead"):
        return _filter_problem(options, table)
    noise = _noise(options)
    also = noise.terms_in(table) if noise else []  # type: ignore[arg-type]
    if noise and not noise.term:
        raise noise.given.error("With --follow, --noise-var is one number or a column.")
    model = read_model(options, table, also)  # type: ignore[arg-type]
    return _problem(options, model, _table_rows(table, model, noise))


def _filter_problem(options: Rls, table: "Table | FollowedTable | None") -> RecursiveProblem:
    """Read the fit of d[n] by the latest samples of x."""
    for key in ("y", "A", "no_intercept"):
        options.one_of("taps", key)
    taps, noise, samples = read_tap_count(options), _noise(options), read_samples(options, table)
    weight = _common_weight(noise) if noise else ONE

    def rows() -> Iterator[WeightedRows]:
        return (WeightedRows(values, weight) for values in delayed_rows(samples(), taps))

    def sums() -> tuple[Matrix, int]:
        signals = read_signals(options, may_overhang=False)
        matrix, cross, energy = signals.sums(WINDOWS["prewindowed"])
        gram = matrix.beside(cross).above(cross.H.beside(Matrix.column([energy or ZERO])))
        return gram * weight, signals.count

    problem = _problem(options, LinearModel(tap_names(taps), [], None), rows)._replace(is_filter=True)
    current().is_large |= not getattr(table, "is_small", True)
    return problem._replace(sums=sums) if problem.forgetting == 1 and not options.ahead else problem


def _noise(options: Rls) -> RowWeights | None:
    return RowWeights(options.noise_var, "variance", True) if options.noise_var else None


def _problem(options: Rls, model: LinearModel, rows: Callable[[], Iterator[WeightedRows]]) -> RecursiveProblem:
    forgetting = read_scalar(options.forgetting) if options.forgetting else ONE
    is_valid = forgetting.is_real() and forgetting.assume(POSITIVE) and (1 - forgetting).assume(NONNEGATIVE)
    if options.forgetting and not is_valid:
        hint = "It is the factor by which each row's weight shrinks at the next, such as 0.98; 1 forgets nothing."
        raise options.forgetting.error("--forgetting must be above 0 and at most 1.", hint)
    return RecursiveProblem(model, rows, forgetting, _prior(options, len(model.parameters)), bool(options.noise_var))


def _prior(options: Rls, size: int) -> Prior | None:
    if not options.given("prior_mean", "prior_cov"):
        return None
    covariance = read_noise_matrix(options.need("prior_cov", "P₀, the covariance of the prior"), size, "parameter")
    return Prior(read_mean(options.prior_mean, size, "--prior-mean", "parameter"), covariance)


def _rows_of(design: Design, noise: RowWeights | None) -> Callable[[], Iterator[WeightedRows]]:
    if isinstance(design, ColumnDesign) and design.is_streamed and (noise is None or noise.term):
        assert not isinstance(design.columns, Points)
        current().is_large = True
        return _table_rows(design.columns, design.model, noise)
    weights: Scalar | Matrix = ONE
    if noise:
        weighting = noise.weighting(design)
        if weighting.full:
            raise noise.given.error("rls needs noise that is uncorrelated between rows.", "Use lmscli wls --noise-cov.")
        place = design.place if isinstance(design, ColumnDesign) else lambda row: f"row {row + 1}"
        weights = _weights(weighting.diagonal, noise, place)
    rows = WeightedRows(design.matrix.beside(design.response), weights)
    return lambda: iter([rows])


def _table_rows(
    table: "Table | FollowedTable", model: LinearModel, noise: RowWeights | None
) -> Callable[[], Iterator[WeightedRows]]:
    terms = [*model.terms, model.target]
    varying = noise.term if noise and not noise.is_constant else None
    common = _common_weight(noise) if noise and not varying else ONE

    def rows() -> Iterator[WeightedRows]:
        for lines, values in table.chunks([*terms, varying] if varying else terms):
            take_notes(table)  # type: ignore[arg-type]
            if not (noise and varying):
                yield WeightedRows(values, common)
                continue
            variances = values.take(columns=[len(terms)]).entries()
            weights = _weights(variances, noise, lambda row: f"line {lines[row]} of {table.label}")  # noqa: B023
            yield WeightedRows(values.take(columns=range(len(terms))), weights)
        take_notes(table)  # type: ignore[arg-type]

    return rows


def _common_weight(noise: RowWeights) -> Scalar:
    """Return 1/σ² for a variance that is one number. Raises InputError unless it is that, and positive."""
    variance = read_scalar(noise.given)
    _weights([variance], noise, str)
    return 1 / variance


def _weights(variances: Sequence[Scalar], noise: RowWeights, place: Callable[[int], str]) -> Scalar | Matrix:
    """Return 1/σ², as one number if all rows share it. Raises InputError at a variance that is not positive."""
    is_common = all(variance == variances[0] for variance in variances)
    for row, variance in enumerate(variances[:1] if is_common else variances):
        if not variance.is_real() or not variance.assume(POSITIVE):
            where = f", but is not at {place(row)}" if not is_common or (noise.term and not noise.is_constant) else ""
            raise noise.given.error(
                f"{noise.given.origin} must be positive{where}.", _NO_NOISE if variance.is_zero() else ""
            )
    return 1 / variances[0] if is_common else Matrix.column([1 / variance for variance in variances])
