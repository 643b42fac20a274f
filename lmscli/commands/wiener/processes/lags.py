"""A correlation sequence, typed as a vector from lag 0 or as a formula in the lag."""

import re
from contextlib import suppress

from lmscli.algebra.evaluate import evaluate, is_known
from lmscli.algebra.scalar import NONNEGATIVE, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.impulses import USUAL_LAGS, parse_sequence
from lmscli.commands.shared.filters.rational import NotRational
from lmscli.commands.wiener.processes.process import Process
from lmscli.commands.wiener.processes.recurrence import z_transform
from lmscli.errors import InputError, NotFound, counted
from lmscli.inputs.given import Given
from lmscli.inputs.scales import take_as_variances
from lmscli.inputs.values import is_matrix, read_vector
from lmscli.solver.laurent import Laurent
from lmscli.solver.transfer import Ratio, assume_nonnegative, assume_stable
from lmscli.syntax.arrays import parse_array
from lmscli.syntax.tree import Call, Name, Node, Operation, children, names_in, rewritten, walk
from lmscli.syntax.vocabulary import NAME, canonical_name

NO_SUCH_SIGNAL = "No signal has this autocorrelation. Start at r[0], which is real and at least as large as any |r[k]|."
_K = re.compile(r"(?<![^\W\d])k(?!\w)")
_IMPULSE = re.compile(r"(?:δ|delta)\s*[(\[]([^)\]]*)")
_EXPANDED_LAGS = 30


class Lags(Process):
    """A correlation as it was typed. `letter` is the lag of a formula, and is empty for a vector.

    If the problem needs only lag 0, then `exp(-a)` is that one value, and only the usual letters can be lags.
    """

    def __init__(self, given: Given, needs_several: bool = True) -> None:
        self.given, self.origin = given, given.origin
        self.letter = "" if given.reference else _lag_letter(given, needs_several)
        self._formula: Node | None = None
        self._values: dict[int, Scalar] = {}
        if not self.letter:
            self._values = dict(enumerate(read_vector(given).entries()))
            self.length = len(self._values)
            return
        self._formula, *more = parse_sequence(given.source)
        if more or is_matrix(self._formula):
            hint = f'Give one formula, such as "0.8^k", or a vector in which no symbol is called {self.letter}.'
            raise given.error(f"In {given.origin}, {self.letter} is the lag.", hint)
        if self.letter != "k":
            current().note(f"In {given.origin}, {self.letter} is the lag.")

    def require(self, count: int, purpose: str) -> None:
        """Refuse a vector that is too short. Its missing lags may only have been forgotten, so they are not zero."""
        if self.length is None or self.length >= count:
            return
        hint = "Give the others too, as 0 where they are zero, or give a formula in k."
        if self.length == 1 and self(0).symbols:
            hint = 'If it is a formula, call the lag k, as in "0.8^k". White noise is "delta(k)".'
        found = f"{self.origin} has {counted(self.length, 'value')}"
        raise self.given.error(f"{found}, but {purpose} needs {count:,}: lags 0 to {count - 1:,}.", hint)

    def refuse_as_symbol(self) -> None:
        """Raise InputError if a letter other than k is the lag here, and a symbol elsewhere in the problem."""
        if self.letter != "k" and self.letter in current().symbols:
            message = f"{self.letter} is the lag in {self.origin}, but a symbol in another option."
            raise self.given.error(message, "Call the lag k.")

    def __call__(self, lag: int) -> Scalar:
        if lag not in self._values:
            if self._formula is None:
                raise self.given.error(f"{self.origin} has no value at lag {lag}.")
            try:
                self._values[lag] = _in_one_angle(evaluate(self._formula, {self.letter: scalar(lag)}), lag)
            except InputError as error:
                hint = error.hint or ("" if lag else 'Give lag 0 its own value, as in "if(k = 0, 1, sin(k)/k)".')
                raise type(error)(f"At lag {self.letter} = {lag}: {error.message}", hint, error.span) from None
        return self._values[lag]

    def transform(self, side: int = 1) -> Ratio:
        """Return Σ r[side·k]·z⁻ᵏ over k ≥ 0. Raises NotFound unless it is rational and r decays, or InputError.

        A vector is taken to hold every lag that is not zero.
        """
        if self._formula is None:
            if side < 0:
                hint = 'Give a formula that holds for negative k too, such as "0.8^|k|".'
                raise self.given.error(f"A non-causal filter needs {self.origin} at negative lags.", hint)
            if not self(last := len(self._values) - 1).is_zero():
                current().caution(f"{self.origin} is taken to be 0 at every lag past {last}.")
            return Ratio(Laurent(self._values.values()))
        lag = Name(self.letter)
        formula = rewritten(self._formula, lambda part: Operation("neg", (lag,)) if side < 0 and part == lag else None)
        try:
            found = z_transform(formula, self.letter, lambda at: self(side * at))
        except NotRational:
            hint = "Give its spectrum in f for a non-causal filter, or ask for an FIR filter with --taps."
            raise NotFound(f"The spectrum of {self.origin} is not a rational function of z.", hint) from None
        if assume_stable(found.bottom):
            return found
        if side < 0:
            hint = 'A non-causal filter needs both sides, as in "0.8^|k|" or "0.8^k*u(k)".'
            raise self.given.error(f"{self.origin} does not die away at negative lags.", hint)
        message = f"{self.origin} does not die away, so its spectrum is not a function, and no stable filter is best."
        raise NotFound(message, "Ask for an FIR filter with --taps.")

    def spectrum(self) -> Ratio:
        """Return the z-transform over all lags, with r[−k] = r*[k]."""
        if not self(0).is_real():
            raise self.given.error(f"{self.origin} is not real at lag 0.", NO_SUCH_SIGNAL)
        take_as_variances([self(0)])
        try:
            half = self.transform()
        except NotFound:
            if any(not (self(0) - abs(self(lag))).assume(NONNEGATIVE) for lag in range(4)):
                raise self.given.error(f"{self.origin} is largest at a lag other than 0.", NO_SUCH_SIGNAL) from None
            raise
        found = half + half.adjoint() - Ratio.constant(self(0))
        if not assume_nonnegative(found):
            raise self.given.error(f"The spectrum of {self.origin} is negative at some frequency.", NO_SUCH_SIGNAL)
        return found


def _lag_letter(given: Given, needs_several: bool) -> str:
    """Return the letter that is the lag, or "" if the text is a vector. Raises InputError if several could be."""
    text = given.text
    in_impulses = _letters(
        [canonical_name(name) for inside in _IMPULSE.findall(text) for name in re.findall(NAME, inside)]
    )
    if "k" in in_impulses or (_K.search(text) and not in_impulses):
        return "k"
    choices = in_impulses or _lag_like(given)
    usual = [letter for letter in choices if letter in USUAL_LAGS]
    choices = usual or (choices if needs_several or in_impulses else [])
    if len(choices) > 1:
        raise given.error(f"In {given.origin}, the lag could be {' or '.join(choices)}.", "Call it k.")
    return choices[0] if choices else ""


def _lag_like(given: Given) -> list[str]:
    """Return the letters that stand where a lag does: in an exponent, a function or a divisor of the first entry.

    The first entry of a vector is a power, so `1 cos(w)` is a vector, while `0.9^l cos(pi l/4)` is a formula.
    """
    if not re.search(r"[^\W\d]", given.text):
        return []
    with suppress(InputError):
        formula, *more = parse_sequence(given.source)
        entries = [formula]
        with suppress(InputError):
            entries = list(children(parse_array(given.source)))
        if more or is_matrix(formula):
            return []
        for is_place in (_is_exponent_or_size, _is_function, _is_divisor):
            inner = (
                children(part)[-1:] if isinstance(part, Operation) else children(part)
                for part in filter(is_place, walk(entries[0]))
            )
            found = _letters([name for nodes in inner for node in nodes for name in names_in(node)])
            if found := [letter for letter in found if len(entries) == 1 or letter in USUAL_LAGS]:
                return found
    return []


def _is_exponent_or_size(node: Node) -> bool:
    return (isinstance(node, Operation) and node.operator == "^") or (isinstance(node, Call) and node.function == "abs")


def _is_function(node: Node) -> bool:
    return isinstance(node, Call) and node.function != "sqrt"


def _is_divisor(node: Node) -> bool:
    return isinstance(node, Operation) and node.operator == "inv" and not isinstance(node.operands[0], Name)


def _letters(names: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if (len(name) == 1 or name in USUAL_LAGS) and not is_known(name)]


def _in_one_angle(value: Scalar, lag: int) -> Scalar:
    """Return cos(2w) in terms of cos(w), so that the lags of a sinusoid are seen to be related."""
    if not value.symbols or abs(lag) > _EXPANDED_LAGS:
        return value
    from sympy import cos, expand_trig, sin

    return scalar(expand_trig(value.expr())) if value.expr().has(cos, sin) else value
