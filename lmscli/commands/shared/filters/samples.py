"""Reading the samples of an input and a desired signal, typed or from a table."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from lmscli import limits
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.options import SignalOptions
from lmscli.commands.shared.filters.problem import Variant
from lmscli.commands.shared.fits.designs import read_table
from lmscli.errors import InputError, counted
from lmscli.inputs.designs import take_notes
from lmscli.inputs.terms import column_terms, label_of
from lmscli.inputs.values import read_integer, read_signal
from lmscli.solver.filters import Correlations
from lmscli.solver.signals import WINDOWS, Signals, Window
from lmscli.syntax.tree import Name, Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table


class Recording(NamedTuple):
    """The summed `signals`, and where their samples are: `typed`, or the `terms` of a `table`.

    A table `is_in_arrays` if it is long and its terms are plain fractions, which are read a whole block at a time.
    """

    signals: Signals
    typed: Sequence[Matrix] = ()
    table: "Table | None" = None
    terms: Sequence[Node] = ()
    is_in_arrays: bool = False


def sample_slips(signals: Signals, name: str) -> Iterator[Variant]:
    """Yield the sums that the usual mistakes would give in place of those of the window called `name`."""

    def rearranged(window: Window, backwards: bool, swapped: bool) -> Correlations:
        pairs = [signals.sample(time) for time in range(signals.count)][:: -1 if backwards else 1]
        x, d = [pair[swapped] for pair in pairs], [pair[not swapped] for pair in pairs]
        return Signals([(Matrix.column(x), Matrix.column(d))], signals.taps).sums(window)

    for other, window in WINDOWS.items():
        if other != name and signals.times(window):
            yield f"This is for the {other} window, not the {name} one.", partial(signals.sums, window)
    if signals.is_kept:
        hint = "The lag has the wrong sign: d[n] was paired with x[n+k], but the filter uses x[n−k]."
        yield hint, partial(rearranged, WINDOWS[name], True, False)
        yield "The roles are swapped: this filters d to match x.", partial(rearranged, WINDOWS[name], False, True)


def read_tap_count(options: SignalOptions) -> int:
    """Read --taps. Raises InputError if it is missing, or if --drop-missing would break the run of samples."""
    if options.drop_missing:
        from lmscli.inputs.tables.cells.rows import EVERY_SAMPLE

        raise InputError("--drop-missing cannot be used here.", EVERY_SAMPLE)
    return read_integer(options.need("taps", "the number of taps"), 1, limits.TAPS)


def read_signals(options: SignalOptions, may_overhang: bool) -> Signals:
    """Return only the sums and the kept samples of `read_recording`."""
    return read_recording(options, may_overhang).signals


def read_recording(options: SignalOptions, may_overhang: bool) -> Recording:
    """Read x and d, and sum their lagged products. Raises InputError if their lengths differ.

    With `may_overhang`, d may instead have one sample for each output of the filter.
    """
    taps = read_tap_count(options)
    if options.data:
        return signals_in_table(options, taps)
    given = options.need("d", "the desired signal")
    x, d = exact_or_balls(read_signal(options.need("x", "the input signal")), read_signal(given))
    overhang = d.height - x.height
    if overhang and not (may_overhang and overhang == taps - 1):
        hint = "Give one value of d for each of x"
        hint += f", or {x.height + taps - 1:,}, one for each output of the filter." if may_overhang else "."
        raise given.error(f"x has {counted(x.height, 'sample')}, but d has {d.height:,}.", hint)
    typed = _summable(x.above(Matrix.zeros(overhang, 1))), _summable(d)
    return Recording(Signals([typed], taps, overhang), typed)


def read_input_alone(options: SignalOptions, lags: int) -> Recording:
    """Read x as its own desired signal, with its sums of products at this many lags."""
    if options.data:
        return signals_in_table(options, lags, is_alone=True)
    x = _summable(exact_or_balls(read_signal(options.need("x", "the input signal")))[0])
    return Recording(Signals([(x, x)], lags), (x, x))


def _summable(signal: Matrix) -> Matrix:
    """Return the signal as it is, or as balls if exact sums would be too long, as for 1/t or many different roots."""
    if not signal.is_rational:
        return exact_or_balls(signal)[0]
    from lmscli.inputs.tables.sums.summation import common_denominator

    examples = {value.q: value for value in signal.data.entries()}
    return signal if common_denominator(list(map(Scalar, examples.values()))) else signal.numeric()


def signals_in_table(options: SignalOptions, taps: int, is_alone: bool = False) -> Recording:
    """Sum the lagged products of two columns in one pass. If x `is_alone`, it is its own desired signal."""
    table = read_table(options, is_signal=True)
    terms = chosen_columns(options, table, "x") * 2 if is_alone else chosen_columns(options, table, "xd")

    def parts() -> Iterator[tuple[Matrix, Matrix]]:
        for chunk in table.chunks(terms):
            x, d = exact_or_balls(*(_summable(chunk.values @ Matrix.column(unit)) for unit in ([1, 0], [0, 1])))
            yield x, d

    signals, is_in_arrays = current().kept.get("signals") or (None, False)
    if not signals:
        in_arrays = None if table.is_small else _summed_in_arrays(table, terms, taps)
        signals, is_in_arrays = in_arrays or Signals(parts(), taps), in_arrays is not None
    is_plain = all(isinstance(term, Name) for term in terms)
    if is_plain and signals.auto.is_exact and signals.cross.is_exact:
        current().kept["signals"] = signals, is_in_arrays
    current().is_large |= not table.is_small
    take_notes(table)
    desired = "" if is_alone else f", and the desired d is {label_of(terms[1])}"
    current().note(f"From {table.label}: the input x is {label_of(terms[0])}{desired}.")
    return Recording(signals, (), table, terms, is_in_arrays)


def _summed_in_arrays(table: "Table", terms: Sequence[Node], taps: int) -> Signals | None:
    from lmscli.inputs.tables.cells.rows import RowReader
    from lmscli.inputs.tables.sums.lagged import summed_signals
    from lmscli.inputs.tables.sums.terms import NeedsScalars

    try:
        return summed_signals(table.body, RowReader(table.columns, terms), taps)
    except NeedsScalars:
        return None


def chosen_columns(options: SignalOptions, table: "Table", keys: str) -> list[Node]:
    """Return the term of the table for each of `keys`, which is `x` or `xd`. Raises InputError if that is unclear.

    By default x is the column x, and d the column d or y; or they are all the columns, in that order.
    """
    chosen: dict[str, Node] = {}
    for key, names in zip(keys, ("x", "dy"), strict=False):
        if given := getattr(options, key):
            chosen[key], *more = column_terms(given, table)
            if more:
                raise given.error(f"With a table, {given.origin} is one column, or one expression of columns.")
        elif name := next(filter(None, map(table.find, names)), None):
            chosen[key] = Name(name)
    taken = {name for term in chosen.values() for name in names_in(term)}
    free = [name for name in table.usable if name not in taken]
    missing = [key for key in keys if key not in chosen]
    if missing and (len(table.usable) != len(keys) or len(free) != len(missing)):
        role = "input" if missing[0] == "x" else "desired signal"
        raise InputError(
            f"It is not clear which column of {table.label} is the {role}.",
            f"Name it with --{missing[0]}. The numeric columns are {', '.join(table.usable[:20]) or 'none'}.",
        )
    table.refuse_hidden(free[: len(missing)])
    chosen |= {key: Name(name) for key, name in zip(missing, free, strict=False)}
    if chosen["x"] == chosen.get("d") and not (options.x and options.d):
        raise InputError(
            f"{label_of(chosen['x'])} would be both the input and the desired signal.", "Give --x and --d."
        )
    return [chosen[key] for key in keys]
