"""What the adaptive filters share: reading x and d in order, the table of errors, and the learning curve."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.options import SignalOptions
from lmscli.commands.shared.filters.samples import chosen_columns
from lmscli.commands.shared.streams import holds_numbers
from lmscli.errors import counted
from lmscli.inputs.terms import label_of
from lmscli.inputs.values import read_integer, read_signal
from lmscli.report.entries import MainTable
from lmscli.report.figures import Panel, Series
from lmscli.solver.adaptive.samples import Samples, for_prediction

if TYPE_CHECKING:
    from lmscli.inputs.tables import FollowedTable, Table

# Reads x and d from their start, some samples of each at a time.
SampleBlocks = Callable[[], Iterator[Sequence[Samples]]]

CONVENTION = "The output is Σ w[k]·x[n−k], and the samples before the first are zero."
_CURVE_POINTS = 200
_DRAWN_TAPS = 6


def tap_names(count: int) -> list[str]:
    """Return the names of the taps, from w0 for the latest sample."""
    return [f"w{delay}" for delay in range(count)]


def are_typed(options: SignalOptions) -> bool:
    """Return whether the samples are typed, so that --follow awaits no table."""
    return not options.data and holds_numbers(options.x)


def read_samples(options: SignalOptions, table: "Table | FollowedTable | None") -> SampleBlocks:
    """Read x and d, or with --ahead x alone, typed or from the table. Raises InputError if they are malformed."""
    if options.one_of("d", "ahead") != "ahead":
        return _read_pair(options, table)
    ahead = read_integer(options.need("ahead", "the lag"), 1, limits.TAPS)
    current().note(
        f"As a predictor, the filter has the signal as d, and the signal delayed by {counted(ahead, 'sample')} as x."
    )
    if table is None:
        signal = read_signal(options.need("x", "the signal to predict"))
        return lambda: for_prediction([signal], ahead)
    from lmscli.inputs.tables.series import sample_blocks

    terms = chosen_columns(options, table, "x")  # type: ignore[arg-type]
    current().note(f"From {table.label}: the signal is {label_of(terms[0])}.")
    return lambda: for_prediction((block for (block,) in sample_blocks(table, terms)), ahead)


def _read_pair(options: SignalOptions, table: "Table | FollowedTable | None") -> SampleBlocks:
    if table is None:
        x, given = read_signal(options.need("x", "the input signal")), options.need("d", "the desired signal")
        if (d := read_signal(given)).height != x.height:
            raise given.error(f"x has {counted(x.height, 'sample')}, but d has {d.height:,}.", "Give one d for each x.")
        return lambda: iter([(x, d)])
    from lmscli.inputs.tables.series import sample_blocks

    terms = chosen_columns(options, table, "xd")  # type: ignore[arg-type]
    current().note(
        f"From {table.label}: the input x is {label_of(terms[0])}, and the desired d is {label_of(terms[1])}."
    )
    return lambda: sample_blocks(table, terms)


def error_table(samples: Iterable[tuple[Scalar, Scalar, Scalar | None]]) -> MainTable:
    """Return the table for --residuals from each x, d and error before the update, which is None if there is none."""
    rows = ((time, x, d, error and d - error, error) for time, (x, d, error) in enumerate(samples))
    return MainTable(["n", "x", "d", "fitted", "residual"], rows)


def drawn_stride(count: int) -> int:
    """Return how many samples of a run of this length each point of a plot stands for."""
    return math.ceil(count / _CURVE_POINTS)


def adaptation_figure(curve: Panel, path: Sequence[tuple[int, Matrix]]) -> list[Panel]:
    """Draw the learning curve, unless every error is zero, and then the first taps after each number of samples."""
    last = path[-1][1]
    names = tap_names(min(last.height, _DRAWN_TAPS))
    series = [
        Series(name, "line" if len(path) > 1 else "points", [(count, float(taps[place, 0])) for count, taps in path])
        for place, name in enumerate(names)
    ]
    title = "Taps after each sample" + (", real parts" if last.is_complex else "")
    title += f", first {len(names)} taps" if len(names) < last.height else ""
    return [*([curve] if curve.series[0].points else []), Panel(title, ["sample", "weight"], series)]


def learning_curve(errors: Iterable[Scalar | None], count: int) -> Panel:
    """Draw the squared error in decibels for `count` samples. In a long run each point is the mean of several."""
    stride, points = drawn_stride(count), []
    total, terms = None, 0
    for number, error in enumerate(errors, 1):
        if error is not None:
            square = abs(error.ball()) ** 2
            total, terms = square if total is None else total + square, terms + 1
        if total is not None and (not number % stride or number == count):
            if total > 0:
                points.append((number, 10 * float((total / terms).log_base(10))))
            total, terms = None, 0
    title = "Learning curve" + (f", in means of {stride:,} samples" if stride > 1 else "")
    return Panel(
        title, ["sample", "|e|² in dB"], [Series("squared error", "line" if len(points) > 1 else "points", points)]
    )
