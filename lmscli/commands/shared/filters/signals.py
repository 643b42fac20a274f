"""Samples of an input and a desired signal, into the problems of ls-filter and wiener."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from lmscli import limits
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.ls_filter.options import WINDOW_NAMES, LsFilter
from lmscli.commands.shared.filters.problem import FilterProblem, Variant, shifted
from lmscli.commands.shared.filters.report import filter_report
from lmscli.commands.shared.fits.designs import read_table
from lmscli.commands.wiener.options import SignalOptions, Wiener
from lmscli.errors import InputError, counted
from lmscli.inputs.designs import take_notes
from lmscli.inputs.terms import column_terms, label_of
from lmscli.inputs.values import read_integer, read_signal
from lmscli.report.entries import Report
from lmscli.solver.filters import Correlations, delayed_correlations
from lmscli.solver.signals import WINDOWS, Signals, Window
from lmscli.solver.steps import Step, adjoint_mark, step
from lmscli.syntax.tree import Name, Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

_ZEROS = {
    "covariance": "no sample outside the data is needed",
    "prewindowed": "x is taken as 0 before its first sample",
    "postwindowed": "the signals are taken as 0 after their last samples",
    "autocorrelation": "the signals are taken as 0 before their first samples and after their last",
}


def ls_filter_report(options: LsFilter) -> Report:
    name = options.window.choice(WINDOW_NAMES) if options.window else "covariance"
    window = WINDOWS[name]
    signals = _read_signals(options, window.after)
    times = signals.times(window)
    if not times:
        raise InputError(
            f"The covariance window of {signals.taps:,} taps needs as many samples, but there are {signals.count:,}.",
            "Use fewer taps, or another --window.",
        )
    current().note(f"The {name} window sums over n = {times[0]:,} to {times[-1]:,}, counting from 0: {_ZEROS[name]}.")

    def working() -> Iterator[Step]:
        text = f"Write d[n] ≈ Σ w[k] x[n−k] for n = {times[0]:,} to {times[-1]:,}: row n of A is x[n], x[n−1], …"
        if len(times) * signals.taps > limits.LISTED_ROWS:
            yield step(f"{text} A is {len(times):,}×{signals.taps:,}.")
        else:
            yield step(text, ("A = ", signals.data_matrix(times), ",   d = ", signals.desired(times)))

    slips = partial(_slips, signals, name)
    return filter_report(FilterProblem(signals.sums(window), signals, name, working=working, slips=slips))


def wiener_from_samples(options: Wiener) -> FilterProblem:
    signals = _read_signals(options, may_overhang=False)
    count = signals.count
    sums = signals.sums(WINDOWS["autocorrelation"])
    averages = sums.scaled(ONE / count)
    _note_averaging(count)

    def working() -> Iterator[Step]:
        star = "*" * (adjoint_mark(sums.matrix, sums.cross) == "ᴴ")
        yield step(
            f"Estimate the correlations from the N = {count:,} samples, for k = 0, 1, …",
            (f"r_x[k] = (1/N) ∑ x[n] x{star}[n−k] = ", averages.matrix.take(columns=[0]).T),
            (f"r_dx[k] = (1/N) ∑ d[n] x{star}[n−k] = ", averages.cross.T),
            ("E[|d|²] = (1/N) ∑ |d[n]|² = ", signals.energy / count),
        )

    def unbiased() -> Correlations:
        shares = [ONE / (count - lag) for lag in range(signals.taps)]
        matrix = Matrix.toeplitz(signals.auto.rows_scaled(shares).entries())
        return Correlations(matrix, signals.cross.rows_scaled(shares), averages.power)

    def slips() -> Iterator[Variant]:
        yield "The sums were not divided by N.", lambda: sums
        yield "The sum at lag k was divided by N − k; here every sum is divided by N.", unbiased
        yield "The sums were divided by N − 1, not N.", lambda: sums.scaled(ONE / (count - 1))
        for hint, variant in _slips(signals, "autocorrelation"):
            yield hint, lambda variant=variant: variant().scaled(ONE / count)  # type: ignore[misc]

    return FilterProblem(averages, signals, working=working, slips=slips)


def predictor_from_samples(options: Wiener) -> FilterProblem:
    """x[n+K] from x[n], x[n−1], …, by the autocorrelation of the samples."""
    taps = _tap_count(options)
    ahead = read_integer(options.need("ahead", "how far ahead to predict"), 1, limits.TAPS)
    if options.data:
        signals = _from_table(options, taps + ahead, is_alone=True)
    else:
        x = _summable(exact_or_balls(read_signal(options.need("x", "the input signal")))[0])
        signals = Signals([(x, x)], taps + ahead)
    count, target = signals.count, shifted("x", ahead)
    lags = signals.auto * (ONE / count)
    joint = delayed_correlations(lags.entries().__getitem__, [-ahead, *range(taps)])
    correlations = Correlations.split(joint, range(1, taps + 1), 0)
    _note_averaging(count)
    current().note(f"The input predicts itself, and d[n] = {target}.")

    def working() -> Iterator[Step]:
        yield step(
            f"Estimate the autocorrelation from the N = {count:,} samples, for k = 0, 1, …",
            (f"r_x[k] = (1/N) ∑ x[n] x{'*' * lags.is_complex}[n−k] = ", lags.T),
        )
        yield step(f"The desired signal is {target}.", (f"r_dx[k] = r_x[k+{ahead}] = ", correlations.cross.T))

    def slips() -> Iterator[Variant]:
        yield "The sums were not divided by N.", lambda: correlations.scaled(ONE * count)

    return FilterProblem(correlations, estimate=shifted("x\u0302", ahead), working=working, slips=slips)


def _note_averaging(count: int) -> None:
    current().note(f"The correlations are sums over the samples divided by N = {count:,}, with no mean taken out.")


def _slips(signals: Signals, name: str) -> Iterator[Variant]:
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


def _tap_count(options: SignalOptions) -> int:
    if options.drop_missing:
        from lmscli.inputs.tables.cells.rows import EVERY_SAMPLE

        raise InputError("--drop-missing cannot be used here.", EVERY_SAMPLE)
    return read_integer(options.need("taps", "the number of taps"), 1, limits.TAPS)


def _read_signals(options: SignalOptions, may_overhang: bool) -> Signals:
    taps = _tap_count(options)
    if options.data:
        return _from_table(options, taps)
    given = options.need("d", "the desired signal")
    x, d = exact_or_balls(read_signal(options.need("x", "the input signal")), read_signal(given))
    overhang = d.height - x.height
    if overhang and not (may_overhang and overhang == taps - 1):
        hint = "Give one value of d for each of x"
        hint += f", or {x.height + taps - 1:,}, one for each output of the filter." if may_overhang else "."
        raise given.error(f"x has {counted(x.height, 'sample')}, but d has {d.height:,}.", hint)
    return Signals([(_summable(x.above(Matrix.zeros(overhang, 1))), _summable(d))], taps, overhang)


def _summable(signal: Matrix) -> Matrix:
    """As it is, or as balls where exact sums would be too long: values such as 1/t, or many different roots."""
    if not signal.is_rational:
        return exact_or_balls(signal)[0]
    from lmscli.inputs.tables.sums.summation import common_denominator

    examples = {value.q: value for value in signal.data.entries()}
    return signal if common_denominator(list(map(Scalar, examples.values()))) else signal.numeric()


def _from_table(options: SignalOptions, taps: int, is_alone: bool = False) -> Signals:
    """If x `is_alone`, it is its own desired signal."""
    table = read_table(options, is_signal=True)
    terms = _chosen_columns(options, table, "x") * 2 if is_alone else _chosen_columns(options, table, "xd")

    def parts() -> Iterator[tuple[Matrix, Matrix]]:
        for chunk in table.chunks(terms):
            x, d = exact_or_balls(*(_summable(chunk.values @ Matrix.column(unit)) for unit in ([1, 0], [0, 1])))
            yield x, d

    signals = current().kept.get("signals") or Signals(parts(), taps)
    is_plain = all(isinstance(term, Name) for term in terms)
    if is_plain and signals.auto.is_exact and signals.cross.is_exact:
        current().kept["signals"] = signals
    current().is_large |= not table.is_small
    take_notes(table)
    desired = "" if is_alone else f", and the desired d is {label_of(terms[1])}"
    current().note(f"From {table.label}: the input x is {label_of(terms[0])}{desired}.")
    return signals


def _chosen_columns(options: SignalOptions, table: "Table", keys: str) -> list[Node]:
    """By default x is the column x, and d the column d or y; or they are all the columns, in that order."""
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
