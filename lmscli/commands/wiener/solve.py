"""Reading and solving the problem of `wiener`."""

from collections.abc import Iterator, Sequence

from lmscli import limits
from lmscli.algebra.definite import semidefinite
from lmscli.algebra.matrix import Matrix, exact_or_balls, ones
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.problem import FilterProblem, Variant, shifted
from lmscli.commands.shared.filters.solution import FilterSolution, solve_filter
from lmscli.commands.wiener.lags import Lags
from lmscli.commands.wiener.options import Wiener
from lmscli.errors import InputError, LimitError, counted
from lmscli.inputs.given import Given
from lmscli.inputs.scales import take_as_variances
from lmscli.inputs.values import read_integer, read_nonnegative
from lmscli.solver.filters import Correlations, at_lag, delayed_correlations
from lmscli.solver.linear_lms import possible
from lmscli.solver.steps import Step, step

_FURTHEST_AHEAD = 100_000
# Lags that the filter does not use can still show that a sequence is no autocorrelation. This many are tested.
_TESTED_LAGS = 40
_NO_SUCH_SIGNAL = (
    "No signal has this autocorrelation. Start at r[0], which is real and at least as large as any |r[k]|."
)


def solve(options: Wiener) -> FilterSolution:
    """Read correlations, a signal in noise or samples, and find the filter of least mean squared error."""
    options.one_of("rx", "signal_acf", "x")
    options.one_of("rx", "signal_acf", "data")
    if options.given("x", "d", "data") and not options.given("rx", "signal_acf"):
        from lmscli.commands.wiener.samples import predictor_from_samples, wiener_from_samples

        is_predictor = options.ahead and not options.d
        return solve_filter(predictor_from_samples(options) if is_predictor else wiener_from_samples(options))
    if options.rx and options.ahead and not options.rdx:
        return solve_filter(_from_signal(options, Lags(options.rx), "x"))
    if options.given("rx", "rdx") and not options.signal_acf:
        return solve_filter(_from_correlations(options))
    if not options.signal_acf:
        hint = "Give --rx and --rdx; or --signal-acf, --noise-var and --taps; or --x, --d and --taps."
        raise InputError("wiener needs correlations, a signal in noise, or samples.", hint)
    return solve_filter(_from_signal(options, Lags(options.signal_acf), "s"))


def _tap_count(options: Wiener, default: int | None) -> int:
    if options.taps or not default:
        return read_integer(options.need("taps", "the number of taps"), 1, limits.TAPS)
    if default > limits.TAPS:
        raise LimitError(f"{default:,} taps are past the limit of {limits.TAPS:,}.", "Ask for fewer with --taps.")
    return default


def _variance(given: Given) -> Scalar:
    variance = read_nonnegative(given)
    take_as_variances([variance])
    return variance


def _valid_matrix(lags: Lags, delays: Sequence[int]) -> Matrix:
    """The correlation matrix of the values at these delays, or an InputError if no signal has it."""
    what, span = f"The autocorrelation matrix of {lags.given.origin}", max(delays) - min(delays) + 1
    matrix = delayed_correlations(lags, delays)
    if len(delays) < (tested := min(lags.length or span, _TESTED_LAGS)):
        whole = delayed_correlations(lags, range(tested))
        if not whole.symbols:
            semidefinite(whole, what, _NO_SUCH_SIGNAL)
    take_as_variances([lags(0)])
    return semidefinite(matrix, what, _NO_SUCH_SIGNAL)


def _from_correlations(options: Wiener) -> FilterProblem:
    if options.ahead or not options.rdx:
        problem = "--ahead and --rdx cannot be used together." if options.ahead and options.rdx else "--rdx is missing."
        hint = "To predict x itself, give --ahead and no --rdx."
        raise InputError(problem, f"--rdx gives E[d[n] x*[n−k]] for k = 0, 1, … {hint}")
    auto, cross = Lags(options.need("rx", "the autocorrelation of the input")), Lags(options.rdx)
    if not options.taps and auto.length and cross.length and auto.length != cross.length:
        found = f"{auto.given.origin} has {counted(auto.length, 'value')}, but {cross.given.origin} has {cross.length}."
        raise cross.given.error(
            found, "Give each from lag 0, one value for each tap, or choose the number with --taps."
        )
    taps = _tap_count(options, auto.length or cross.length)
    for lags in (auto, cross):
        lags.assume(taps, f"a filter of {counted(taps, 'tap')}")
    power = _variance(options.power) if options.power else None
    matrix, column = exact_or_balls(
        _valid_matrix(auto, range(taps)), Matrix.column([cross(lag) for lag in range(taps)])
    )
    try:
        moments = possible(Correlations(matrix, column, power).moments, "The joint correlation matrix of x and d")
    except InputError:
        cause = "the mean squared error would be negative" if options.power else "no filter meets R·w = r_dx"
        raise InputError(
            f"No signals have these correlations: their joint matrix is not positive semidefinite, and {cause}.",
            f"{cross.given.origin} is too large for the autocorrelation{' and the power' if options.power else ''}.",
        ) from None
    return FilterProblem(Correlations.of(moments))


def _from_signal(options: Wiener, signal: Lags, name: str) -> FilterProblem:
    """`name` is s for a signal in noise, and x for an input that is to predict itself."""
    least = 1 if name == "x" else -_FURTHEST_AHEAD
    ahead = read_integer(options.ahead, least, _FURTHEST_AHEAD) if options.ahead else 0
    length = signal.length or 0
    taps = _tap_count(options, max(length - max(ahead, 0), 0) if length > 1 else None)
    if not options.taps:
        current().note(f"--taps was left out: the lags of {signal.given.origin} allow {counted(taps, 'tap')}.")
    purpose = f"a filter of {counted(taps, 'tap')}"
    delays = sorted({*range(taps), -ahead})
    signal.assume(delays[-1] - delays[0] + 1, f"{purpose} for {shifted(name, ahead)}")
    places = range(delays.index(0), delays.index(0) + taps)
    valid = _valid_matrix(signal, delays)
    joint, noise = exact_or_balls(
        valid, _noise(options, taps, ahead, purpose) if name == "s" else Matrix.zeros(taps, taps)
    )
    clean = Correlations.split(joint, places, delays.index(-ahead))
    is_noisy = bool(options.given("noise_var", "noise_acf"))
    heard = "x[n] = s[n] + v[n], with v uncorrelated with s" if is_noisy else "No noise was given, so x[n] = s[n]"
    current().note(f"{heard if name == 's' else 'The input predicts itself'}, and d[n] = {shifted(name, ahead)}.")

    def with_noise(other: Matrix) -> Correlations:
        return clean._replace(matrix=clean.matrix + other)

    def with_ahead(other: int) -> Correlations:
        return with_noise(noise)._replace(cross=Matrix.column([at_lag(signal, lag + other) for lag in range(taps)]))

    def noise_slips() -> Iterator[Variant]:
        noisy, first, variance = with_noise(noise), noise.take(columns=[0]), noise[0, 0]
        yield "The noise was forgotten: r_x[k] = r_s[k] + r_v[k].", lambda: clean
        yield (
            "The noise was added to the cross-correlation too, but it is uncorrelated with the signal.",
            lambda: noisy._replace(cross=noisy.cross + first),
        )
        if options.noise_var:
            white = Matrix.identity(taps)
            yield "White noise adds to lag 0 alone, not to every lag.", lambda: with_noise(ones(taps, taps) * variance)
            yield "A standard deviation was used for the noise variance.", lambda: with_noise(white * variance.sqrt())
            yield "The noise variance was squared.", lambda: with_noise(noise @ noise)
        else:
            yield "The noise was taken for white.", lambda: with_noise(Matrix.identity(taps) * variance)

    def slips() -> Iterator[Variant]:
        if is_noisy:
            yield from noise_slips()
        if ahead:
            yield f"This estimates {name}[n], not {shifted(name, ahead)}.", lambda: with_ahead(0)
            reversed_lag = f"The lag has the wrong sign: this estimates {shifted(name, -ahead)}."
            yield f"{reversed_lag} The cross-correlation is r_{name}[k{ahead:+}].", lambda: with_ahead(-ahead)
        for other in {ahead - 1, ahead + 1} - {0, -ahead}:
            hint = f"The lags are off by one: this estimates {shifted(name, other)}, not {shifted(name, ahead)}."
            yield hint, lambda other=other: with_ahead(other)  # type: ignore[misc]

    def working() -> Iterator[Step]:
        own, added = clean.matrix.take(columns=[0]).T, noise.take(columns=[0]).T
        lag = f"k{ahead:+}" if ahead else "k"
        if is_noisy:
            yield step(
                "The signal and the noise are uncorrelated, so their autocorrelations add. For k = 0, 1, …:",
                ("r_x[k] = r_s[k] + r_v[k] = ", own, " + ", added, " = ", own + added),
            )
        alone = ", and only the signal in x is correlated with it" if is_noisy else ""
        yield step(
            f"The desired signal is {shifted(name, ahead)}{alone}.",
            (f"r_dx[k] = r_{name}[{lag}] = ", clean.cross.T),
            (f"E[|d|²] = r_{name}[0] = ", clean.power or ZERO),
        )

    return FilterProblem(with_noise(noise), estimate=shifted(f"{name}\u0302", ahead), working=working, slips=slips)


def _noise(options: Wiener, taps: int, ahead: int, purpose: str) -> Matrix:
    options.one_of("noise_var", "noise_acf")
    if options.noise_acf:
        lags = Lags(options.noise_acf)
        lags.assume(taps, purpose)
        return _valid_matrix(lags, range(taps))
    if options.noise_var:
        return Matrix.identity(taps) * _variance(options.noise_var)
    if -taps < ahead <= 0:
        hint = "Give it, or --noise-acf. With no noise the filter would only copy a sample; to predict, add --ahead."
        raise InputError("--noise-var is missing.", hint)
    return Matrix.zeros(taps, taps)
