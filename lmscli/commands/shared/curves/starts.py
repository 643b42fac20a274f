"""Starting values, drawn so that each part of the formula does something over the range of the data.

The argument of a function varies by about one, or by the cycles seen in the data; the terms of a sum are of a size, or
cancel at a data point; an exponent is small. Only the shape of the formula is used, never a list of known models.
"""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from lmscli.commands.shared.curves.arithmetic import FLOATS
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.observations import Sample
from lmscli.syntax.tree import COMPARISONS, Call, Name, Node, Operation, children

Floats = np.ndarray | float

PERIODIC = ("sin", "cos", "tan", "cot", "sec", "csc")
_PEAKS = 6
_INVERSES: dict[str, Callable[[Floats], Floats]] = {
    "log": np.exp,
    "log10": lambda x: 10**x,
    "log2": np.exp2,
    "sqrt": np.square,
}


class Periodogram:
    """Measures how many cycles the response makes across a column, over all the rows."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._found: dict[Node, tuple[np.ndarray, float]] = {}

    @property
    def most(self) -> float:
        """The most cycles that the spacing of the rows can show in any column measured so far."""
        return max((most for _, most in self._found.values()), default=np.inf)

    def of(self, node: Node, column: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
        """Return the cycle counts of the strongest peaks along a term, and the most that its spacing can show."""
        if node not in self._found:
            self._found[node] = self._measured(np.broadcast_to(column(), self.sample.response.shape))
        return self._found[node]

    def _measured(self, column: np.ndarray) -> tuple[np.ndarray, float]:
        places = (column - column.min()) / np.ptp(column)
        if not np.isfinite(places).all():
            return np.ones(1), 1.0
        gaps = np.diff(np.unique(places))
        most = float(min(0.5 / np.median(gaps), 4 * len(gaps)))
        response = self.sample.response / (np.abs(self.sample.response).max() or 1)
        response = response - np.polynomial.Polynomial.fit(places, response, 1)(places)
        bins = 2 ** int(np.log2(16 * most + 16))
        power = np.abs(np.fft.rfft(np.bincount(np.rint(places * bins).astype(int), response), 4 * bins))
        power = power[: int(4 * most) + 2]
        peaks = 1 + np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]))
        return peaks[np.argsort(-power[peaks])[:_PEAKS]] / 4 if len(peaks) else np.ones(1), most


class StartSampler:
    """Draws `count` starting points at once. The `fixed` parameters keep their values.

    Each entry of `values` is a column with a row for each point.
    """

    def __init__(
        self,
        curve: Curve,
        sample: Sample,
        periodogram: Periodogram,
        random: np.random.Generator,
        count: int,
        fixed: Mapping[str, float],
    ) -> None:
        self.curve, self.sample, self.periodogram = curve, sample, periodogram
        self.random, self.shape = random, (count, 1)
        self.values: dict[str, np.ndarray] = {name: np.full(self.shape, value) for name, value in fixed.items()}

    def points(self) -> np.ndarray:
        """Return the drawn values of the nonlinear parameters, with a row for each point."""
        curve = self.curve
        for name in curve.linear:
            self._free(curve.terms[name])
        rows = self._rows()
        self._aim(curve.offset, self.sample.response[rows] * self._either(0.6, 1, self._sign(0.7)), rows)
        return np.hstack([np.empty((self.shape[0], 0)), *(self.values[name] for name in curve.nonlinear)])

    def _free(self, node: Node) -> None:
        """Give a value to each parameter in the node that has none."""
        if not self._open(node):
            return
        match node:
            case Name(name):
                self.values[name] = self._sign(0.7) * self._either(0.8, self._sized(0.1, 10), self._sized(1e-6, 1e6))
            case Operation("+"):
                self._balance(node)
            case Operation(operator, (left, right)) if operator in COMPARISONS:
                self._balance(Operation("+", (left, Operation("neg", (right,)))))
            case Call("min" | "max", (first, *others)):
                for other in others:
                    self._balance(Operation("+", (first, Operation("neg", (other,)))))
            case Operation("^", (base, exponent)):
                self._power(base, exponent)
            case Call(function, arguments) if function not in ("if", "abs", "sign", "cbrt", *_INVERSES):
                for argument in arguments:
                    self._argument(argument, function in PERIODIC)
            case _:
                for child in children(node):
                    self._free(child)

    def _power(self, base: Node, exponent: Node) -> None:
        has_data = self.curve.has_data
        if has_data(exponent) and self._open(exponent):
            self._argument(exponent, False)
        self._aim(exponent, self._sign(0.65) * self._sized(0.2, 6), self._rows())
        if has_data(exponent) and not has_data(base):
            rate = self._sign(0.5) * self._sized(0.1, 30) / np.ptp(self._value(exponent), axis=1, keepdims=True)
            self._aim(base, np.exp(rate), self._rows())
        elif self._carrier(base):
            self._aim(base, self._sized(0.3, 3), self._rows())
        self._free(base)

    def _balance(self, node: Node) -> None:
        """Size each term of a sum by the terms that are already settled."""
        has_data = self.curve.has_data
        settled: list[Node] = []
        for part in sorted(self.curve.summands(node), key=lambda x: (self._is_adjustable(x), not has_data(x))):
            if self._open(part) and settled:
                rows, others = self._rows(), self._value(Operation("+", tuple(settled)))
                target = _at(others, rows) * self._sign(0.75) * self._sized(0.02, 50)
                if not has_data(part):
                    low, high = others.min(axis=1, keepdims=True), others.max(axis=1, keepdims=True)
                    beyond = (high - low) * self._sized(0.003, 10)
                    inside = _at(others, rows) + (high - low) * self._sign(0.5) * self._sized(1e-4, 0.03)
                    located = -self._either(0.75, inside, self._either(0.6, low - beyond, high + beyond))
                    target = np.where(high > low, self._either(0.7, located, target), target)
                self._aim(part, np.where(target == 0, self._sized(0.1, 10), target), rows)
            self._free(part)
            settled.append(part)

    def _argument(
        self, node: Node, is_periodic: bool, centre: Floats | None = None, rows: np.ndarray | None = None
    ) -> None:
        """Make the node vary by a telling amount, and pass near `centre` at some row."""
        parts = sorted(self.curve.summands(node), key=lambda part: not self.curve.has_data(part))
        for place, part in enumerate(parts):
            if not self.curve.has_data(part) and self._open(part):
                rows = self._rows() if rows is None else rows
                before = _at(self._value(Operation("+", tuple(parts[:place]))), rows) if place else 0
                near = self.random.uniform(-np.pi, np.pi, self.shape) if centre is None else centre
                self._aim(part, near - before, rows)
            elif name := self._carrier(part):
                self._scale(part, name, partial(self._stretch, part, is_periodic))
            self._free(part)

    def _stretch(self, node: Node, is_periodic: bool, values: np.ndarray) -> np.ndarray:
        """The factor by which an argument should grow."""
        spread = np.ptp(values, axis=1, keepdims=True)
        if is_periodic:
            first = {Name(name): value[0, 0] for name, value in self.values.items()}
            peaks, most = self.periodogram.of(node, lambda: self._run(node, self.periodogram.sample.given | first))
            seen = self.random.choice(peaks, self.shape) + self.random.normal(0, 0.1, self.shape)
            other = self._either(0.5, self._sized(0.1, max(most, 1)), self.random.uniform(0, most, self.shape))
            return 2 * np.pi * self._either(0.5, seen, other) / spread
        by_row = self._sized(0.1, 10) / np.abs(_at(values, self._rows()))
        by_spread = self._either(0.7, self._sized(0.1, 30), self._sized(10, 3000)) / spread
        factor = np.where(np.isfinite(by_row), self._either(0.4, by_row, by_spread), by_spread)
        return self._sign(0.6) * np.where(np.isfinite(factor), factor, by_row)

    def _aim(self, node: Node, target: Floats, rows: np.ndarray) -> None:
        """Make the node about `target` at these rows, as far as its open parameters can."""
        if not self._open(node):
            return
        if name := self._carrier(node):
            self._scale(node, name, lambda values: target / _at(values, rows))
            return
        match node:
            case Operation("neg" | "inv" as operator, (operand,)):
                self._aim(operand, -target if operator == "neg" else 1 / target, rows)
            case Operation("+", parts) if not self._is_shift(node):
                for part in parts:
                    self._aim(part, target * self._sign(0.8) * self._sized(0.05, 1.5), rows)
            case Operation("*", factors):
                chosen = max(factors, key=lambda factor: (self._is_adjustable(factor), bool(self._open(factor))))
                others = Operation("*", tuple(factor for factor in factors if factor is not chosen))
                self._free(others)
                self._aim(chosen, target / _at(self._value(others), rows), rows)
            case Operation("^", (base, exponent)) if self._open(base) and not self.curve.has_data(exponent):
                if self._open(exponent) or not self._is_shift(base):
                    self._aim(exponent, self._sign(0.65) * self._sized(0.2, 6), rows)
                    self._aim(base, np.abs(target) ** (1 / _at(self._value(exponent), rows)), rows)
            case Call("exp", (argument,)) | Operation("^", (Name("e"), argument)):
                self._argument(argument, False, np.log(np.abs(target)), rows)
            case Call(function, (argument,)) if function in _INVERSES and not self._is_shift(argument):
                self._aim(argument, _INVERSES[function](target), rows)
        self._free(node)

    def _is_shift(self, node: Node) -> bool:
        """Whether it is a sum such as x − c, whose size the data have fixed."""
        parts = self.curve.summands(node)
        return len(parts) > 1 and any(self.curve.has_data(part) and not self._open(part) for part in parts)

    def _scale(self, node: Node, name: str, ratio: Callable[[np.ndarray], np.ndarray]) -> None:
        """The node is a multiple of a power of this parameter: choose it to multiply the node by `ratio`."""
        unit = self.values[name] = np.ones(self.shape)
        self._free(node)
        values = self._value(node)
        wanted, rows = ratio(values), np.nan_to_num(np.abs(values)).argmax(axis=1, keepdims=True)
        changes = []
        for trial in (2, -1):
            self.values[name] = trial * unit
            changes.append(_at(self._value(node), rows) / _at(values, rows))
        size = np.abs(wanted) ** (1 / np.log2(changes[0]))
        size = np.where(np.isfinite(size) & (size > 0), size, self._sized(0.1, 10))
        self.values[name] = np.where((wanted < 0) & (changes[1] < 0), -size, size)

    def _carrier(self, node: Node) -> str | None:
        """An open parameter that the node is a multiple of a power of."""
        match node:
            case Name(name):
                return name if self._open(node) else None
            case Operation("*" | "neg" | "inv", parts) | Call("abs" | "sqrt" | "cbrt", parts):
                found = filter(None, map(self._carrier, parts))
                alone = [name for name in found if sum(name in self._open(part) for part in parts) == 1]
                return next(iter(alone), None)
            case Operation("^", (base, exponent)) if not self.curve.has_data(exponent):
                return self._carrier(base)
        return None

    def _is_adjustable(self, node: Node) -> bool:
        """Whether its size can be chosen freely."""
        if isinstance(node, Operation) and node.operator in ("+", "neg", "inv"):
            return all(map(self._is_adjustable, node.operands))
        return self._carrier(node) is not None

    def _open(self, node: Node) -> list[str]:
        return [name for name in self.curve.parameters_in(node) if name not in self.values]

    def _run(self, node: Node, given: Mapping[Node, np.ndarray]) -> np.ndarray:
        return np.asarray(self.curve.program.run([self.curve.program.slot(node)], FLOATS, given)[0])

    def _value(self, node: Node) -> np.ndarray:
        given = self.sample.given | {Name(name): value for name, value in self.values.items()}
        return np.broadcast_to(self._run(node, given), (self.shape[0], len(self.sample.response)))

    def _rows(self) -> np.ndarray:
        """A row for each trial; often one where the response stands out, as at a peak."""
        response = self.sample.response
        order = np.argsort(-np.abs(response - np.median(response)))
        rank = self._either(0.6, self.random.random(self.shape), self.random.random(self.shape) ** 4)
        return order[(rank * len(order)).astype(int)]

    def _sized(self, low: float, high: float) -> np.ndarray:
        return np.exp(self.random.uniform(np.log(low), np.log(high), self.shape))

    def _sign(self, chance: float) -> np.ndarray:
        return self._either(chance, 1.0, -1.0)

    def _either(self, chance: float, first: Floats, second: Floats) -> np.ndarray:
        return np.where(self.random.random(self.shape) < chance, first, second)


def _at(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, rows, axis=1)
