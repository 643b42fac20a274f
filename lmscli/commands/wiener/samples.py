"""Wiener filters and predictors whose correlations are estimated from samples."""

from collections.abc import Iterator

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.output import output_writer
from lmscli.commands.shared.filters.problem import FilterProblem, Variant, shifted
from lmscli.commands.shared.filters.samples import read_input_alone, read_recording, read_tap_count, sample_slips
from lmscli.commands.wiener.options import Wiener
from lmscli.inputs.values import read_integer
from lmscli.solver.filters import Correlations
from lmscli.solver.signals import WINDOWS
from lmscli.solver.steps import Step, adjoint_mark, step
from lmscli.solver.toeplitz import Toeplitz


def wiener_from_samples(options: Wiener) -> FilterProblem:
    """Estimate the correlations of x and d as their sums of lagged products divided by the number of samples."""
    recording = read_recording(options, may_overhang=False)
    signals = recording.signals
    count = signals.count
    sums = signals.sums(WINDOWS["autocorrelation"])
    averages = sums.scaled(ONE / count)
    _note_averaging(count)

    def working() -> Iterator[Step]:
        star = "*" if adjoint_mark(sums.matrix, sums.cross) == "ᴴ" else ""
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
        for hint, variant in sample_slips(signals, "autocorrelation"):
            yield hint, lambda variant=variant: variant().scaled(ONE / count)  # type: ignore[misc]

    return FilterProblem(
        averages, signals, working=working, slips=slips, write_output=output_writer(options, recording)
    )


def predictor_from_samples(options: Wiener) -> FilterProblem:
    """Estimate the correlations for predicting x[n+K] from x[n], x[n−1], …, by the autocorrelation of the samples."""
    taps = read_tap_count(options)
    ahead = read_integer(options.need("ahead", "how far ahead to predict"), 1, limits.TAPS)
    recording = read_input_alone(options, taps + ahead)
    signals = recording.signals
    count, target = signals.count, shifted("x", ahead)
    lags = signals.auto * (ONE / count)
    correlations = Correlations(
        Toeplitz(lags.take(range(taps))), lags.take(range(ahead, ahead + taps)), lags[0, 0].real
    )
    _note_averaging(count)
    current().note(f"The input predicts itself, and d[n] = {target}.")

    def working() -> Iterator[Step]:
        yield step(
            f"Estimate the autocorrelation from the N = {count:,} samples, for k = 0, 1, …",
            (f"r_x[k] = (1/N) ∑ x[n] x{'*' if lags.is_complex else ''}[n−k] = ", lags.T),
        )
        yield step(f"The desired signal is {target}.", (f"r_dx[k] = r_x[k+{ahead}] = ", correlations.cross.T))

    def slips() -> Iterator[Variant]:
        yield "The sums were not divided by N.", lambda: correlations.scaled(ONE * count)

    problem = FilterProblem(correlations, estimate=shifted("x\u0302", ahead), working=working, slips=slips)
    return problem._replace(write_output=output_writer(options, recording, delay=ahead))


def _note_averaging(count: int) -> None:
    current().note(f"The correlations are sums over the samples divided by N = {count:,}, with no mean taken out.")
