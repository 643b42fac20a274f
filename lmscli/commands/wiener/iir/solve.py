"""Reading and solving the problem of an IIR Wiener filter."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from lmscli.algebra.scalar import NONNEGATIVE, NONZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.expressions import ImpulseResponse, RationalFunction
from lmscli.commands.shared.filters.rational import Variable, Z
from lmscli.commands.wiener.fir import impossible_correlations, missing_noise, typed_correlations
from lmscli.commands.wiener.model import SignalModel, mistaken_models, read_variance
from lmscli.commands.wiener.options import IIR_KINDS, Wiener
from lmscli.errors import InputError, NotDetermined, NotFound
from lmscli.solver.iir import CausalFilter, NoncausalFilter, Spectra
from lmscli.solver.transfer import Ratio, StableSystem

if TYPE_CHECKING:
    from lmscli.commands.wiener.iir.in_frequency import FrequencySolution

AnyIirSolution: TypeAlias = "IirSolution | FrequencySolution"

_CAUSAL_TAPS, _TAPS_EACH_SIDE = 6, 3


def lags_about(centre: int) -> range:
    """Return the lags at which the taps of a non-causal filter are listed."""
    return range(centre - _TAPS_EACH_SIDE, centre + _TAPS_EACH_SIDE + 1)


class IirProblem(NamedTuple):
    """The rational `spectra` that determine an IIR filter, and the `model` that they came from, if there is one.

    A non-causal filter is written in `variable`. `slips` gives the spectra that each usual mistake would.
    """

    spectra: Spectra
    is_causal: bool
    model: SignalModel | None = None
    variable: Variable = Z
    slips: Callable[[], Iterable[tuple[str, Callable[[], Spectra]]]] = list


class IirSolution:
    """An IIR filter problem together with its `best` filter. Raises NoAnswer if no stable filter is found."""

    def __init__(self, problem: IirProblem) -> None:
        self.problem = problem
        self.best = CausalFilter(problem.spectra) if problem.is_causal else NoncausalFilter(problem.spectra)
        self.centre = -problem.model.ahead if problem.model and not problem.is_causal else 0
        self.listed_lags = range(_CAUSAL_TAPS) if problem.is_causal else lags_about(self.centre)
        try:
            self.system  # noqa: B018
        except NotFound:
            # Symbols may hide the poles, but white noise keeps them all off the unit circle.
            if not (problem.model and problem.model.assume_white_noise()):
                raise

    @cached_property
    def system(self) -> StableSystem:
        """The filter with its poles parted by the unit circle. Raises NoAnswer if they cannot be."""
        return self.best.system

    @cached_property
    def transfer(self) -> RationalFunction:
        """H(z), as it is to be written."""
        ratio, variable = self.best.transfer, self.problem.variable
        found = RationalFunction.of(ratio) if self.problem.is_causal else RationalFunction.two_sided(ratio, variable)
        _assume_defined(*found.coefficients)
        return found

    @cached_property
    def impulse_response(self) -> ImpulseResponse:
        """h[k] in closed form. Raises NotFound if it has no short formula."""
        found = ImpulseResponse(self.system, self.problem.is_causal, self.centre)
        _assume_defined(*found.coefficients)
        return found

    def tap(self, lag: int) -> Scalar:
        """Return h[lag], which multiplies x[n − lag]."""
        return self.system(lag).real if self.problem.spectra.is_real else self.system(lag)

    @cached_property
    def output_power(self) -> Scalar:
        """The power of the estimate."""
        return self.best.output_power()

    @property
    def power(self) -> Scalar:
        """E[|d|²]. Raises NotDetermined if it was not given."""
        if self.problem.spectra.power is None:
            raise NotDetermined("It needs E[|d|²].", "Give --power.")
        return self.problem.spectra.power

    @property
    def error(self) -> Scalar:
        """The least mean squared error. Raises NotDetermined if the power of d was not given."""
        _assume_defined(error := self.power - self.output_power)
        return error


def _assume_defined(*values: Scalar) -> None:
    """Make it a condition that no value divides by zero, as a root moved out of a denominator may make it do."""
    for value in values:
        if value.symbols:
            from lmscli.algebra.rationalising import denominator

            denominator(value).assume(NONZERO)


def solve_iir(options: Wiener, model: SignalModel | None) -> AnyIirSolution:
    """Find the causal or non-causal filter for a model, or without one for --rx and --rdx."""
    given = options.need("iir", "the kind of filter")
    is_causal = given.text.casefold() != "non-causal" and given.choice(IIR_KINDS) == "causal"
    if model is None:
        solution: AnyIirSolution = _from_correlations(options, is_causal)
    else:
        solution = _from_model(model, is_causal)
        model.finish_reading()
    variables = {"k", "z", solution.problem.variable.name if isinstance(solution, IirSolution) else "f"}
    if taken := sorted(current().symbols & variables):
        raise InputError(f"{taken[0]} is a variable of the answer, so it cannot be a symbol too.", "Rename the symbol.")
    estimate = model.estimate if model else "d\u0302[n]"
    current().note(f"The estimate {estimate} is the output y[n] = Σ h[k] x[n−k], and H(z) = Σ h[k] z⁻ᵏ.")
    return solution


def _from_model(model: SignalModel, is_causal: bool) -> AnyIirSolution:
    if not (model.noise or model.channel) and (model.ahead <= 0 or not is_causal):
        if model.ahead > 0:
            raise InputError("A non-causal filter sees the sample that it is to predict.", "Use --iir causal.")
        raise missing_noise()
    processes = [process for process in (model.signal, model.noise) if process]
    if not is_causal and any(process.in_frequency for process in processes):
        from lmscli.commands.wiener.iir.in_frequency import FrequencySolution

        return FrequencySolution(model)

    def slips() -> Iterator[tuple[str, Callable[[], Spectra]]]:
        return ((hint, partial(_spectra, mistaken)) for hint, mistaken in mistaken_models(model))

    variable = next((process.variable for process in processes if process.variable.kind != "z"), Z)
    return IirSolution(IirProblem(_spectra(model), is_causal, model, Z if is_causal else variable, slips))


def _spectra(model: SignalModel) -> Spectra:
    channel = model.channel or Ratio.constant(1)
    cross = model.signal.spectrum() * channel.adjoint()
    heard = cross * channel + model.noise.spectrum() if model.noise else cross * channel
    return Spectra(heard, cross.delayed(-model.ahead), model.signal(0).real)


def _from_correlations(options: Wiener, is_causal: bool) -> IirSolution:
    auto, cross = typed_correlations(options)
    spectrum, transform = auto.spectrum(), cross.transform()
    if not is_causal:
        transform += cross.transform(-1).reversed() - Ratio.constant(cross(0))
    power = read_variance(options.power) if options.power else None
    for lags in (auto, cross):
        lags.refuse_as_symbol()
    if not spectrum.top and transform.top:
        raise impossible_correlations(cross, None)
    solution = IirSolution(IirProblem(Spectra(spectrum, transform, power), is_causal))
    if power is not None and not solution.error.assume(NONNEGATIVE):
        raise impossible_correlations(cross, power)
    return solution
