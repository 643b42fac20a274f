"""Spectra that are not rational, such as a band or a triangle, and integrals over the frequency f."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import sympy

from lmscli.algebra.deadline import within
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import IMAGINARY, POSITIVE, ZERO, Scalar, scalar, symbol
from lmscli.algebra.scope import current
from lmscli.calculus.atoms import ONE, Diverges, Expr
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.shared.filters.rational import Variable
from lmscli.commands.wiener.processes.process import Process
from lmscli.commands.wiener.processes.rational import negative_spectrum
from lmscli.errors import NoAnswer, NotFound, Source
from lmscli.inputs.given import Given
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.model.reading import read_model, value_of
from lmscli.probability.model.validity import holds
from lmscli.solver.steps import Limits, Step, step
from lmscli.solver.transfer import Ratio
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Name, Node, rewritten

CYCLES = Variable("f", "cycles")
OVER_FREQUENCY = Limits("∫", "-1/2", "1/2")
_LAG = "lag of the sequence"
_FEW_LAGS = 4
_FORMULA_SHARE = 0.2
_SHOWN_LAGS = 8


class FrequencyFunction:
    """A real function of f from −1/2 to 1/2. Calling it with an integer k gives ∫ F(f)·e^(2πifk) df.

    An integral over this range is a mean over a uniform f, so the exact and certified integrals of models serve.
    """

    def __init__(self, formula: Node) -> None:
        self.formula = formula
        self._means = Expectations(read_model(Source("f ~ Uniform(-1/2, 1/2)")))
        self._frequency = self._means.model.values["f"]
        self._expr = value_of(self._means.model, formula)
        self._values: dict[int, Scalar] = {}

    def as_scalar(self) -> Scalar:
        """Return the function as a value in the symbol f."""
        return as_scalar(self._expr)

    def assume_nonnegative(self) -> bool:
        """Return whether the function is nowhere negative. With symbols that becomes a condition."""
        return holds(self._means.model, self._expr, ">=", ONE, self.formula.span)

    @cached_property
    def is_even(self) -> bool:
        """Whether F(−f) is seen to be F(f), so that the sequence is real."""
        odd = self._expr - self._expr.xreplace({self._frequency: -self._frequency})
        with suppress(NoAnswer), current().aside():
            return odd == 0 or self._means.mean(odd * odd) == 0
        return False

    def _coefficient(self, lag: Expr) -> Scalar:
        angle = 2 * sympy.pi * self._frequency * lag
        real = as_scalar(self._means.mean(self._expr * sympy.cos(angle)))
        return real + IMAGINARY * (ZERO if self.is_even else as_scalar(self._means.mean(self._expr * sympy.sin(angle))))

    @cached_property
    def _in_the_lag(self) -> Scalar | None:
        with suppress(NoAnswer), current().aside():
            (lag := symbol(_LAG)).assume(POSITIVE)
            found = within(_FORMULA_SHARE, lambda: self._coefficient(lag.expr()))
            return None if found.expr().has(sympy.Piecewise) else found
        return None

    def at_lag(self, lag: Scalar) -> Scalar:
        """Return the closed form of the sequence at a positive lag. Raises NoAnswer if it has none, or none there."""
        if self._in_the_lag is None:
            raise NotFound("The integral over the frequency has no closed form in the lag.")
        return self._in_the_lag.substituted({_LAG: lag})

    def __call__(self, lag: int) -> Scalar:
        if lag < 0:
            return self(-lag).conjugate()
        if lag not in self._values and lag >= _FEW_LAGS:
            # The integral is continuous in the lag, so its closed form holds wherever that has a value.
            with suppress(NoAnswer):
                self._values[lag] = self.at_lag(scalar(lag))
        if lag not in self._values:
            self._values[lag] = self._coefficient(sympy.Integer(lag))
        return self._values[lag]


class FrequencyProcess(Process):
    """A process whose spectrum is any function of the frequency. Raises InputError if that is no spectrum."""

    def __init__(self, formula: Node, variable: Variable, given: Given) -> None:
        frequency = parse_formula(Source("f" if variable.kind == "cycles" else "2*pi*f"))
        self.origin, self.variable = given.origin, CYCLES
        self.in_frequency = rewritten(formula, lambda part: frequency if part == Name(variable.name) else None)
        if variable.kind == "radians":
            current().note(f"The results are written in f = {variable.name}/(2π).")
        self._density = FrequencyFunction(self.in_frequency)
        if not self._density.assume_nonnegative():
            raise negative_spectrum(given)
        try:
            self(0)
        except Diverges:
            hint = "No stationary signal has this spectrum."
            raise given.error(f"The integral of {given.origin}, which is the power, is infinite.", hint) from None
        if not self._density.is_even and not self(1).is_real():
            hint = f"A real signal has the same power at −{variable.name}: write |{variable.name}|."
            current().caution(f"{given.origin} is not even, so it is that of a complex signal. {hint}")

    def __call__(self, lag: int) -> Scalar:
        return self._density(lag)

    def spectrum(self) -> Ratio:
        """Raise NotFound, for this spectrum is not rational."""
        message = f"{self.origin} is not a rational function of z, so its causal factor has no formula."
        raise NotFound(message, "Use --iir noncausal, or approach the causal filter with many --taps.")

    def working(self, name: str, count: int) -> Iterator[Step]:
        """Yield the step from the spectrum to the first lags."""
        lags = Matrix.of([list(map(self, range(min(count, _SHOWN_LAGS))))])
        text = f"The autocorrelation of {name} is the inverse Fourier transform of its spectrum. For k = 0, 1, …:"
        yield step(text, (f"r_{name}[k] = ", OVER_FREQUENCY, f"P_{name}(f) exp(2πifk) df = ", lags))
