"""The non-causal Wiener filter for spectra that are not rational, which is found frequency by frequency."""

from functools import cached_property

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import ZERO, Scalar, scalar, symbol
from lmscli.commands.shared.filters.expressions import RationalFunction
from lmscli.commands.wiener.model import SignalModel
from lmscli.commands.wiener.processes.frequency import CYCLES, FrequencyFunction
from lmscli.commands.wiener.processes.process import Process
from lmscli.errors import NotFound, Source
from lmscli.solver.transfer import Ratio
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Call, Node, Number, Operation, walk

_ZERO = Number("0")
_SWITCHES = frozenset({"if", "min", "max", "sign", "floor", "ceil"})


class FrequencySolution:
    """H(f) = G(f)·C*(f)·e^(2πifK), where G = P_s/P_x is real and P_x = |C|²·P_s + P_v.

    Where the input has no power, any gain does equally well, and G is 0. Raises NotFound for a channel with poles.
    """

    def __init__(self, model: SignalModel) -> None:
        channel = model.channel or Ratio.constant(1)
        if channel.bottom.degree:
            raise NotFound("A channel with poles needs rational spectra.", "Give the channel by its first taps.")
        self.model, self._shift = model, channel.top.adjoint().delayed(-model.ahead)
        self.signal, self.noise = _in_frequency(model.signal), _in_frequency(model.noise) if model.noise else _ZERO
        passed = (
            Operation("*", (_as_formula(channel * channel.adjoint()), self.signal)) if model.channel else self.signal
        )
        self.input = Operation("+", (passed, self.noise))
        self.gain = FrequencyFunction(self._over_input(self.signal, _ZERO))

    def _over_input(self, top: Node, otherwise: Node) -> Node:
        quotient = Operation("*", (top, Operation("inv", (self.input,))))
        is_passed = self._shift and not self.model.signal(0).is_zero()
        if self.model.assume_white_noise() or (is_passed and not _has_switch(self.signal)):
            return quotient
        return Call("if", (Operation(">", (self.input, _ZERO)), quotient, otherwise))

    @cached_property
    def transfer(self) -> Scalar:
        """H as a value in the symbol f."""
        shift = RationalFunction(self._shift, variable=CYCLES).text() or ""
        return self.gain.as_scalar() * evaluate(parse_formula(Source(shift)), {"f": symbol("f")})

    def tap(self, lag: int) -> Scalar:
        """Return h[lag], which multiplies x[n − lag]."""
        return sum((value * self.gain(lag - delay) for delay, value in self._shift.terms()), ZERO)

    @cached_property
    def impulse_response(self) -> Scalar:
        """h as a value in the symbol k. Raises NoAnswer if it has no closed form."""
        import sympy

        if self.model.channel or not self.gain.is_even:
            raise NotFound("No closed form was found.")
        lag = symbol("k") + self.model.ahead
        formula = self.gain.at_lag(lag)
        if not (formula - self.gain.at_lag(-lag)).is_zero():
            formula = self.gain.at_lag(abs(lag))
        poles = sympy.solve(sympy.denom(sympy.together(self.gain.at_lag(symbol("k")).expr())), symbol("k").expr())
        special = sorted({0, *(sign * int(pole) for pole in poles if pole.is_Integer for sign in (1, -1))})
        cases = [(self.gain(place).expr(), sympy.Eq(lag.expr(), place)) for place in special]
        return scalar(sympy.Piecewise(*cases, (formula.expr(), True)))

    @cached_property
    def error(self) -> Scalar:
        """The least mean squared error, ∫ P_s·P_v/P_x df."""
        return FrequencyFunction(self._over_input(Operation("*", (self.signal, self.noise)), self.signal))(0)

    def mean_of(self, *factors: Node) -> Scalar:
        """Return the integral of a product of functions of f."""
        return FrequencyFunction(Operation("*", factors))(0)


def _has_switch(formula: Node) -> bool:
    """Return whether the formula may be zero over a whole band without being zero everywhere."""
    return any(isinstance(part, Call) and part.function in _SWITCHES for part in walk(formula))


def _in_frequency(process: Process) -> Node:
    return process.in_frequency or _as_formula(process.spectrum())


def _as_formula(spectrum: Ratio) -> Node:
    return parse_formula(Source(RationalFunction.balanced(spectrum, CYCLES).text() or ""))
