"""The correlations of an FIR Wiener filter, from typed correlations or from a model of the signal."""

from collections.abc import Iterator, Sequence
from functools import partial

from lmscli import limits
from lmscli.algebra.definite import semidefinite
from lmscli.algebra.matrix import Matrix, exact_or_balls, ones
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.expressions import RationalFunction
from lmscli.commands.shared.filters.problem import FilterProblem, Variant
from lmscli.commands.wiener.model import SignalModel, may_need_several_lags, mistaken_models, read_variance
from lmscli.commands.wiener.options import Wiener
from lmscli.commands.wiener.processes.lags import NO_SUCH_SIGNAL, Lags
from lmscli.commands.wiener.processes.process import Process
from lmscli.commands.wiener.processes.rational import FURTHEST_LAG, FilteredNoise
from lmscli.errors import InputError, LimitError, NotFound, counted
from lmscli.inputs.scales import take_as_variances
from lmscli.inputs.values import read_integer
from lmscli.solver.filters import Correlations, Filter, at_lag, delayed_correlations
from lmscli.solver.laurent import UNIT, Laurent
from lmscli.solver.linear_lms import possible
from lmscli.solver.steps import Step, step
from lmscli.solver.toeplitz import Toeplitz, is_nearly_semidefinite, is_surely_definite

# Lags that the filter does not use can still show that a sequence is no autocorrelation. This many are tested.
_TESTED_LAGS = 40


def from_correlations(options: Wiener) -> FilterProblem:
    """Read --rx, --rdx and --power. Raises InputError if no pair of signals has them."""
    auto, cross = typed_correlations(options)
    if not options.taps and auto.length and cross.length and auto.length != cross.length:
        found = f"{auto.origin} has {counted(auto.length, 'value')}, but {cross.origin} has {cross.length}."
        hint = "Give each from lag 0, one value for each tap, or choose the number with --taps."
        raise cross.given.error(found, hint)
    taps = _tap_count(options, auto.length or cross.length)
    for lags in (auto, cross):
        lags.require(taps, f"a filter of {counted(taps, 'tap')}")
    power = read_variance(options.power) if options.power else None
    mended = _mended(auto, range(taps))
    first, column = _columns(*(list(map(lags, range(taps))) for lags in (auto, cross)))
    for lags in (auto, cross):
        lags.refuse_as_symbol()
    correlations = Correlations(mended or Toeplitz(first), column, power)
    is_definite = not mended and taps > _TESTED_LAGS and is_surely_definite(first)
    if is_definite and (power is None or Filter(correlations).error.sign() == 1):
        return FilterProblem(correlations)
    try:
        moments = possible(correlations.moments, "The joint correlation matrix of x and d")
    except InputError:
        raise impossible_correlations(cross, power) from None
    return FilterProblem(Correlations.of(moments))


def typed_correlations(options: Wiener) -> tuple[Lags, Lags]:
    """Read --rx and --rdx. Raises InputError if one is missing, or if --ahead is given too."""
    if options.ahead or not options.rdx:
        problem = "--ahead and --rdx cannot be used together." if options.ahead and options.rdx else "--rdx is missing."
        hint = "To predict x itself, give --ahead and no --rdx."
        raise InputError(problem, f"--rdx gives E[d[n] x*[n−k]] for k = 0, 1, … {hint}")
    needs_several = may_need_several_lags(options)
    return Lags(options.need("rx", "the autocorrelation of the input"), needs_several), Lags(options.rdx, needs_several)


def impossible_correlations(cross: Lags, power: Scalar | None) -> InputError:
    """Return the refusal of a cross-correlation that is too large."""
    cause = "no filter meets R·w = r_dx" if power is None else "the mean squared error would be negative"
    return InputError(
        f"No signals have these correlations: their joint matrix is not positive semidefinite, and {cause}.",
        f"{cross.origin} is too large for the autocorrelation{'' if power is None else ' and the power'}.",
    )


def from_model(options: Wiener, model: SignalModel) -> FilterProblem:
    """Find the correlations of a signal in noise. Raises InputError if lags are missing or are no autocorrelation."""
    signal, noise, channel, ahead, _ = model
    length = 0 if channel else signal.length or 0
    taps = _tap_count(options, max(length - max(ahead, 0), 0) if length > 1 else None)
    if not options.taps:
        current().note(f"--taps was left out: the lags of {signal.origin} allow {counted(taps, 'tap')}.")
    if not (noise or channel) and -taps < ahead <= 0:
        raise missing_noise()
    purpose, delays = f"a filter of {counted(taps, 'tap')}", _delays(model, taps)
    if not (channel and channel.bottom.degree):
        signal.require(delays[-1] - delays[0] + 1, f"{purpose} for {model.target}")
    mended = _mended(signal, delays if not (channel and channel.bottom.degree) else [0], model.has_white_noise)
    if noise:
        noise.require(taps, purpose)
    clean, added = _correlations(model, taps)
    if mended:
        clean = _from_joint(mended, model, taps)
    added = (_mended(noise, range(taps)) if noise else None) or added
    model.finish_reading()
    noisy = clean._replace(matrix=clean.matrix + added)
    working, slips = partial(_working, model, clean, added), partial(_slips, model, clean, added)
    return FilterProblem(noisy, estimate=model.estimate, working=working, slips=slips)


def missing_noise() -> InputError:
    """Return the refusal of a problem whose answer would only be to copy a sample."""
    hint = "Give it, or --noise-acf. With no noise the filter would only copy a sample; to predict, add --ahead."
    return InputError("--noise-var is missing.", hint)


def _tap_count(options: Wiener, default: int | None) -> int:
    if options.taps or not default:
        if not options.taps:
            hint = "It gives the number of taps. For a filter of unlimited length, use --iir causal or noncausal."
            raise InputError("--taps is missing.", hint)
        return read_integer(options.taps, 1, limits.TAPS)
    if default > limits.TAPS:
        raise LimitError(f"{default:,} taps are past the limit of {limits.TAPS:,}.", "Ask for fewer with --taps.")
    return default


def _channel_taps(model: SignalModel) -> Laurent:
    return model.channel.top if model.channel else UNIT


def _delays(model: SignalModel, taps: int) -> list[int]:
    """Return the delays of the samples of the signal that reach the filter or are wanted."""
    channel = _channel_taps(model)
    return sorted({*range(channel.first, taps + max(channel.last, channel.first)), -model.ahead})


def _mended(process: Process, delays: Sequence[int], is_in_noise: bool = False) -> Matrix | None:
    """Test the correlation matrix of the samples at these delays, and raise InputError if no signal has it.

    Returns the nearest valid matrix if this one missed only by rounding, and otherwise None. A long sequence that
    `is_in_noise` may miss by less than any float could show, since the noise makes its equations regular all the same.
    """
    if process.is_valid:
        return None
    what, span = f"The autocorrelation matrix of {process.origin}", delays[-1] - delays[0] + 1
    take_as_variances([process(0)])
    is_long = len(delays) > _TESTED_LAGS and span <= FURTHEST_LAG
    if is_long and (is_nearly_semidefinite if is_in_noise else is_surely_definite)(
        *_columns(list(map(process, range(span))))
    ):
        return None
    matrix = delayed_correlations(process, delays)
    if len(delays) < (tested := min(process.length or span, _TESTED_LAGS)):
        whole = delayed_correlations(process, range(tested))
        if not whole.symbols:
            semidefinite(whole, what, NO_SUCH_SIGNAL)
    valid = semidefinite(matrix, what, NO_SUCH_SIGNAL)
    return None if valid is matrix else valid


def _columns(*sequences: list[Scalar]) -> list[Matrix]:
    """Return sequences as columns: exact, or as balls if the square matrices made of them would have to be."""
    size = len(sequences[0])
    return exact_or_balls(*map(Matrix.column, sequences), Matrix.zeros(size, size))[:-1]


def _correlations(model: SignalModel, taps: int) -> tuple[Correlations, Matrix]:
    """Return the correlations without the noise, and the correlation matrix of the noise."""
    signal, noise, channel, ahead, _ = model
    if channel and channel.bottom.degree:
        try:
            shaped = signal.spectrum() * channel.adjoint()
        except NotFound:
            message = f"A channel with poles needs a signal with a rational spectrum, and {signal.origin} has none."
            raise NotFound(message, "Give the channel by its first taps.") from None
        if abs(ahead) > FURTHEST_LAG:
            raise LimitError(f"With this channel, the lag of the desired sample has the limit {FURTHEST_LAG:,}.")
        heard = (shaped * channel).stable
        auto = [heard(0).real, *map(heard, range(1, taps))]
        cross = [shaped.stable(lag + ahead) for lag in range(taps)]
    else:
        mirrored = _channel_taps(model).adjoint()
        auto = _convolved(_channel_taps(model) * mirrored, signal, range(taps))
        cross = _convolved(mirrored, signal, range(ahead, ahead + taps))
    first, column, added = _columns(auto, cross, [noise(lag) if noise else ZERO for lag in range(taps)])
    return Correlations(Toeplitz(first), column, signal(0).real), Toeplitz(added)


def _convolved(weights: Laurent, process: Process, lags: range) -> list[Scalar]:
    """Return Σₘ weights[m]·r[k − m] for each of the lags k."""
    reach = range(lags.start - weights.last, lags.stop - weights.first)
    product = Laurent([at_lag(process, lag) for lag in reach], reach.start) * weights
    return [product[lag] for lag in lags]


def _from_joint(joint: Matrix, model: SignalModel, taps: int) -> Correlations:
    """Return the correlations that follow from a mended matrix of the signal's samples, which is not Toeplitz."""
    channel = _channel_taps(model)
    rows = [
        [*(channel[delay - tap] for tap in range(taps)), ONE if delay == -model.ahead else ZERO]
        for delay in _delays(model, taps)
    ]
    mixing = Matrix.of(rows)
    return Correlations.split(mixing.H @ joint @ mixing, range(taps), taps)


def _working(model: SignalModel, clean: Correlations, noise: Matrix) -> Iterator[Step]:
    name, taps = model.name, noise.height
    own, added = clean.matrix.take(columns=[0]).T, noise.take(columns=[0]).T
    delays = _delays(model, taps)
    yield from model.signal.working(name, delays[-1] - delays[0] + 1)
    if model.noise:
        yield from model.noise.working("v", taps)
    heard, lag = "y" if model.noise else "x", f"k{model.ahead:+}" if model.ahead else "k"
    if model.channel:
        star = "" if model.channel.is_real else "*"
        yield step(
            f"The channel gives {heard} = c ∗ s. For k = 0, 1, …:",
            ("C(z) = ", RationalFunction.of(model.channel)),
            (f"r_{heard}[k] = c[k] ∗ c{star}[−k] ∗ r_s[k] = ", own),
        )
        formula = f"∑ c{star}[m] r_s[{lag}+m]"
    else:
        heard, formula = name, f"r_{name}[{lag}]"
    if model.noise:
        yield step(
            "The signal and the noise are uncorrelated, so their autocorrelations add. For k = 0, 1, …:",
            (f"r_x[k] = r_{heard}[k] + r_v[k] = ", own, " + ", added, " = ", own + added),
        )
    alone = ", and only the signal in x is correlated with it" if model.noise else ""
    yield step(
        f"The desired signal is {model.target}{alone}.",
        (f"r_dx[k] = {formula} = ", clean.cross.T),
        (f"E[|d|²] = r_{name}[0] = ", clean.power or ZERO),
    )


def _slips(model: SignalModel, clean: Correlations, noise: Matrix) -> Iterator[Variant]:
    taps, noisy = noise.height, clean._replace(matrix=clean.matrix + noise)

    def of(mistaken: SignalModel) -> Correlations:
        own, added = _correlations(mistaken, taps)
        return own._replace(matrix=own.matrix + added)

    yield from ((hint, partial(of, mistaken)) for hint, mistaken in mistaken_models(model))
    if model.noise:
        hint = "The noise was added to the cross-correlation too, but it is uncorrelated with the signal."
        yield hint, lambda: noisy._replace(cross=noisy.cross + noise.take(columns=[0]))
    if isinstance(model.noise, FilteredNoise) and model.noise.is_white:
        hint = "White noise adds to lag 0 alone, not to every lag."
        yield hint, lambda: clean._replace(matrix=clean.matrix + ones(taps, taps) * noise[0, 0])
    if model.channel:
        channel = _channel_taps(model)
        hint = "The channel was not reversed in the cross-correlation: for a white signal r_dx[k] is c*[D − k]."
        lags = range(model.ahead, model.ahead + taps)
        yield hint, lambda: noisy._replace(cross=Matrix.column(_convolved(channel, model.signal, lags)))
