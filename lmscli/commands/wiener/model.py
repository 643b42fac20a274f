"""A signal that is heard through a channel and in noise: reading it, and the usual ways to mistake it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lmscli import limits
from lmscli.algebra.evaluate import is_known
from lmscli.algebra.scalar import ONE, POSITIVE, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.problem import shifted
from lmscli.commands.shared.filters.rational import VARIABLES, NotRational, Z, ratio_of
from lmscli.commands.wiener.options import Wiener
from lmscli.commands.wiener.processes.filters import one_formula, read_filter
from lmscli.commands.wiener.processes.lags import Lags
from lmscli.commands.wiener.processes.process import Process
from lmscli.commands.wiener.processes.rational import FilteredNoise, RationalProcess, checked_spectrum
from lmscli.inputs.given import Given
from lmscli.inputs.scales import take_as_variances
from lmscli.inputs.values import read_integer, read_nonnegative
from lmscli.solver.transfer import Ratio
from lmscli.syntax.tree import Call, Name, Node, Operation, names_in, walk

SIGNAL_KEYS = "signal_acf", "signal_filter", "signal_psd", "signal_var", "channel"
_FURTHEST_AHEAD = 100_000


class SignalModel(NamedTuple):
    """The input x = channel ∗ signal + noise, from which the signal is wanted `ahead` samples later.

    The noise is uncorrelated with the signal. `name` is s, or x for an input that is to predict itself.
    """

    signal: Process
    noise: Process | None
    channel: Ratio | None
    ahead: int
    name: str = "s"

    @property
    def target(self) -> str:
        """The desired sample, such as s[n+1]."""
        return shifted(self.name, self.ahead)

    @property
    def estimate(self) -> str:
        """The name of the filter's output."""
        return shifted(f"{self.name}\u0302", self.ahead)

    @property
    def has_white_noise(self) -> bool:
        """Whether there is white noise whose variance is known to be positive."""
        return isinstance(self.noise, FilteredNoise) and self.noise.is_white and self.noise(0).sign() == 1

    def assume_white_noise(self) -> bool:
        """Return whether there is white noise, which has power at every frequency. With symbols it is a condition."""
        return isinstance(self.noise, FilteredNoise) and self.noise.is_white and self.noise(0).assume(POSITIVE)

    def finish_reading(self) -> None:
        """Note how the problem was read. Raises InputError if a letter is both a lag and a symbol."""
        for process in (self.signal, self.noise):
            if isinstance(process, Lags):
                process.refuse_as_symbol()
        heard = "(c ∗ s)[n]" if self.channel else "s[n]"
        if self.name == "x":
            text = "The input predicts itself"
        elif self.noise:
            text = f"x[n] = {heard} + v[n], with v uncorrelated with s"
        else:
            text = f"No noise was given, so x[n] = {heard}"
        current().note(f"{text}, and d[n] = {self.target}.")


def read_model(options: Wiener) -> SignalModel:
    """Read the signal, the channel, the noise and the sample that is wanted; or --rx as a signal to predict."""
    furthest = limits.TAPS if options.iir else _FURTHEST_AHEAD
    if options.rx:
        ahead = read_integer(options.need("ahead", "how far ahead to predict"), 1, furthest)
        return SignalModel(Lags(options.rx), None, None, ahead, "x")
    options.one_of("ahead", "delay")
    ahead = read_integer(options.ahead, -furthest, furthest) if options.ahead else 0
    ahead = -read_integer(options.delay, 0, furthest) if options.delay else ahead
    channel = read_filter(options.channel) if options.channel else None
    needs_several = bool(ahead or channel) or may_need_several_lags(options)
    signal = _process(options, "signal", needs_several) or FilteredNoise(ONE, "the signal")
    if not options.given(*SIGNAL_KEYS[:3]):
        current().note(f"The signal s is white{'' if options.signal_var else ', of variance 1'}.")
    return SignalModel(signal, _process(options, "noise", may_need_several_lags(options)), channel, ahead)


def may_need_several_lags(options: Wiener) -> bool:
    """Return whether the options ask for a filter of more than one tap."""
    return bool(options.iir or (options.taps and options.taps.peek() != "1"))


def read_variance(given: Given) -> Scalar:
    """Read a variance or a power. Raises InputError if it is negative."""
    variance = read_nonnegative(given)
    take_as_variances([variance])
    return variance


def _process(options: Wiener, role: str, needs_several: bool) -> Process | None:
    """Read the signal or the noise from whichever of its options are given."""
    acf, shaping, psd, variance = (f"{role}_{kind}" for kind in ("acf", "filter", "psd", "var"))
    options.one_of(acf, shaping, psd)
    options.one_of(variance, acf, psd)
    if given := getattr(options, acf):
        return Lags(given, needs_several)
    if given := getattr(options, psd):
        return _from_spectrum(given)
    if not (stated := options.given(shaping, variance)):
        return None
    power = read_variance(given) if (given := getattr(options, variance)) else ONE
    if not getattr(options, shaping):
        return FilteredNoise(power, stated[0].origin)
    if not given:
        current().note(f"The white noise that drives {stated[0].origin} has variance 1.")
    return FilteredNoise(power, stated[0].origin, read_filter(stated[0]))


def _from_spectrum(given: Given) -> Process:
    formula = one_formula(given, "1/(1.25 - cos(2*pi*f))")
    used = [each for each in VARIABLES if each.name in names_in(formula) and not is_known(each.name)]
    # Beside z or f, the letters for an angle are ordinary symbols, such as the width of a band.
    used = [each for each in used if each.kind != "radians"] or used
    if len(used) > 1:
        raise given.error(f"{given.origin} has both {used[0].name} and {used[1].name}.", "Write it in one of them.")
    if not used and (letter := _unknown_frequency(formula)):
        hint = "Write the spectrum in z, in f from −1/2 to 1/2, or in omega from −pi to pi."
        raise given.error(f"{given.origin} has no frequency, unless that is {letter}.", hint)
    variable = used[0] if used else Z
    if variable.kind != "z":
        extent = "cycles for each sample, from −1/2 to 1/2" if variable.kind == "cycles" else "radians, from −π to π"
        current().note(f"The frequency {variable.name} is in {extent}.")
    try:
        spectrum = ratio_of(formula, variable)
    except NotRational as error:
        if variable.kind == "z":
            raise NotRational(error.message, "Write any other spectrum in the frequency f.", error.span) from None
        from lmscli.commands.wiener.processes.frequency import FrequencyProcess

        return FrequencyProcess(formula, variable, given)
    if not used:
        if spectrum.top.symbols and re.search("[-+]", given.text):
            current().caution(f"{given.origin} has no z or f in it, so it is taken to be the same at every frequency.")
        return FilteredNoise(read_variance(given), given.origin)
    return RationalProcess(checked_spectrum(spectrum, given), given.origin, variable)


def _unknown_frequency(formula: Node) -> str:
    """Return a symbol that stands where only a frequency would: in a function or a condition."""
    for part in walk(formula):
        is_function = isinstance(part, Call) and part.function != "sqrt"
        is_exponential = isinstance(part, Operation) and part.operator == "^" and part.operands[0] == Name("e")
        if (is_function or is_exponential) and (free := [name for name in names_in(part) if not is_known(name)]):
            return free[0]
    return ""


def mistaken_models(model: SignalModel) -> Iterator[tuple[str, SignalModel]]:
    """Yield each usual mistake in stating the model, with the model that it would give."""
    signal, noise, channel, ahead, name = model
    if noise:
        yield "The noise was forgotten: r_x[k] = r_s[k] + r_v[k].", model._replace(noise=None)
        if not (isinstance(noise, FilteredNoise) and noise.is_white):
            yield "The noise was taken for white.", model._replace(noise=FilteredNoise(noise(0), noise.origin))
    for role, process in (("noise", noise), ("signal", signal)):
        if not isinstance(process, FilteredNoise):
            continue
        variance, shaping = process.variance, process.shaping
        variants = [
            (f"A standard deviation was used for the {role} variance.", variance.sqrt(), shaping),
            (f"The {role} variance was squared.", variance * variance, shaping),
        ]
        if not process.is_white and not process(0).is_zero():
            hint = f"--{role}-var was taken for the power of the {role}, but it is that of the filter's white input."
            variants.append((hint, variance * variance / process(0), shaping))
            hint = f"The filter of the {role} has its signs reversed: 1/(1 − a·z⁻¹) has its pole at +a."
            variants.append((hint, variance, shaping.alternated()))
        for hint, power, own in variants:
            yield hint, model._replace(**{role: FilteredNoise(power, process.origin, own)})  # type: ignore[arg-type]
    if channel:
        yield "The channel was left out.", model._replace(channel=None)
        if not channel.bottom.degree:
            backwards = Ratio(channel.top.adjoint().conjugate().delayed(channel.top.first + channel.top.last))
            yield "The taps of the channel were taken in reverse order.", model._replace(channel=backwards)
    if ahead:
        yield f"This estimates {name}[n], not {model.target}.", model._replace(ahead=0)
        reversed_lag = f"The lag has the wrong sign: this estimates {shifted(name, -ahead)}."
        advice = "" if channel else f" The cross-correlation is r_{name}[k{ahead:+}]."
        yield reversed_lag + advice, model._replace(ahead=-ahead)
    for other in sorted({ahead - 1, ahead + 1} - {0, -ahead}):
        hint = f"The lags are off by one: this estimates {shifted(name, other)}, not {model.target}."
        yield hint, model._replace(ahead=other)
