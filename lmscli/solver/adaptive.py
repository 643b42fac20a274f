"""Widrow's LMS filter over a run of any length: exact at first, and then with a proved error.

An error δ in the taps becomes (I − μ x* xᵀ) δ at the next sample, and the norm of that matrix is max(1, μ‖x‖² − 1). So
the taps are kept as a point and one radius, which grows by that factor and by the rounding. Balls for each tap would
instead widen exponentially.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import mul
from typing import NamedTuple

from flint import acb, arb, arb_mat, ctx, fmpq, fmpq_mat, nmod, nmod_mat

from lmscli import limits
from lmscli.algebra.magnitudes import binary_exponent
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.residues import PRIME
from lmscli.algebra.scalar import NONZERO, ONE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.errors import NotFound
from lmscli.solver.exactness import has_outgrown, rounded_state

_BLOCK_SAMPLES = 1_024
_BLOCK_ENTRIES = 65_536
_GUARD_BITS = 32
_LONGEST_DENOMINATOR = 2_000  # bits; a common denominator of values such as 1/n soon passes this
_LARGEST_BITS = math.ceil(limits.DECIMAL_EXPONENT * math.log2(10))


class Fractions(NamedTuple):
    """Rational samples over a common denominator."""

    numerators: list[int]
    denominator: int


Samples = Matrix | Fractions


def as_column(samples: Samples) -> Matrix:
    """Return the samples as a column of a matrix."""
    if isinstance(samples, Matrix):
        return samples
    return Matrix(fmpq_mat(len(samples.numerators), 1, samples.numerators) / samples.denominator)


def _as_fractions(samples: Samples) -> Fractions | None:
    if isinstance(samples, Fractions):
        return samples
    if not samples.is_rational:
        return None
    common = 1
    for denominator in {int(entry.q) for entry in samples.data.entries()}:
        if (common := math.lcm(common, denominator)).bit_length() > _LONGEST_DENOMINATOR:
            return None
    return Fractions([int(entry.p) for entry in (samples.data * common).entries()], common)


def length_of(samples: Samples) -> int:
    """Return the number of samples."""
    return samples.height if isinstance(samples, Matrix) else len(samples.numerators)


def part_of(samples: Samples, start: int, stop: int) -> Samples:
    """Return the samples from `start` to before `stop`."""
    if isinstance(samples, Fractions):
        return Fractions(samples.numerators[start:stop], samples.denominator)
    return samples.take(range(samples.height)[start:stop])


def delayed_rows(blocks: Iterable[Sequence[Samples]], taps: int) -> Iterator[Matrix]:
    """Yield the rows x[n], x[n−1], …, d[n] for blocks of x and d, some at a time. Before its start x is zero."""
    past, most = Matrix.zeros(taps - 1, 1), max(_BLOCK_ENTRIES // taps, 1)
    for x, d in blocks:
        for start in range(0, length_of(x), most):
            new, desired = (as_column(part_of(each, start, start + most)) for each in (x, d))
            inputs = past.above(new)
            past, is_rational = (
                inputs.take(range(new.height, inputs.height)),
                inputs.is_rational and desired.is_rational,
            )
            samples, wanted = ((each.data if is_rational else each).entries() for each in (inputs, desired))
            flat = [entry for time, value in enumerate(wanted) for entry in (*samples[time : time + taps][::-1], value)]
            shape = new.height, taps + 1
            yield Matrix(fmpq_mat(*shape, flat)) if is_rational else Matrix.filled(*shape, flat)


class LmsRule(NamedTuple):
    """w ← w + μ e x* from the taps `start`. With an `offset` ε it is normalised: μ is divided by ε + ‖x‖²."""

    start: Matrix
    step: Scalar
    offset: Scalar | None = None

    def step_at(self, energy: Scalar) -> Scalar:
        """Return the factor of e x* at a sample with this ‖x‖². A normalised filter does not move if x is zero."""
        if self.offset is None:
            return self.step
        return self.step / (self.offset + energy) if (self.offset + energy).assume(NONZERO) else ZERO


class Adaptation(NamedTuple):
    """One sample: the input x[n] and the desired d[n], the error before the update, and the taps after it."""

    x: Scalar
    d: Scalar
    error: Scalar
    taps: Matrix | None


class Diverged(NotFound):
    """The taps have grown past any use."""


class AdaptiveFilter:
    """The taps after the samples so far, with Σ|x|², Σ|d|² and Σ|e|².

    `growth` is the number of bits by which steps with μ‖x‖² > 2 may have magnified the rounding errors. A run is as
    accurate as the working precision if it was given that many `spare_bits`. `peak_energy` is the greatest ‖x‖² at such
    a step, or 0 if there was none.
    """

    def __init__(self, rule: LmsRule, spare_bits: int = 0) -> None:
        self.rule, self.size, self.count, self.growth = rule, rule.start.height, 0, 0.0
        self.input_energy = self.desired_energy = self.error_energy = self.peak_energy = ZERO
        self._bits = ctx.prec + _GUARD_BITS + spare_bits
        self._centre, self._radius, self._is_exact = rule.start, arb(0), True
        self._past = [ZERO] * (self.size - 1)  # the latest sample first

    @property
    def taps(self) -> Matrix:
        """The taps, exact or as balls."""
        if self._is_exact:
            return self._centre
        data, error = self._centre.data, arb(0, self._radius)
        blur = type(data)(self.size, 1, [error if type(data) is arb_mat else acb(error, error)] * self.size)
        with ctx.workprec(self._bits):
            return Matrix(data + blur, residues=self._centre.residues)

    @property
    def input_power(self) -> Scalar:
        """The mean of |x|² so far."""
        return self.input_energy / self.count

    @property
    def step_limit(self) -> Scalar | None:
        """The step from which the mean squared error is liable to diverge: 2/tr(R), or 2 for a normalised filter.

        It is None if the input has been zero.
        """
        if self.rule.offset is not None:
            return 2 * ONE
        return None if self.input_energy.is_zero() else 2 / (self.input_power * self.size)

    def adapt(self, x: Samples, d: Samples, with_taps: bool = False) -> Iterator[Adaptation]:
        """Take in samples, and yield the result of each. Raises Diverged if the taps pass the limit of exponents."""
        return chain.from_iterable(self._blocks(x, d, True, with_taps))

    def advance(self, x: Samples, d: Samples) -> None:
        """Take in samples without making a result for each. Raises Diverged as `adapt` does."""
        deque(self._blocks(x, d, False, False), 0)

    def _blocks(self, x: Samples, d: Samples, with_errors: bool, with_taps: bool) -> Iterator[list[Adaptation]]:
        done = 0
        while done < length_of(x):
            stop = done + (1 if self._is_exact else _BLOCK_SAMPLES)
            with ctx.workprec(self._bits):
                found = self._adapt_block(part_of(x, done, stop), part_of(d, done, stop), with_errors, with_taps)
            yield found
            done = stop
            self._check_size()

    def _adapt_block(self, x: Samples, d: Samples, with_errors: bool, with_taps: bool) -> list[Adaptation]:
        inputs, desired, past = (_as_fractions(each) for each in (x, d, Matrix.column(self._past[::-1])))
        is_rational = all(value.rational is not None for value in (self.rule.step, self.rule.offset or ZERO))
        if inputs and desired and past and is_rational and type(self._centre.data) is arb_mat:
            common = math.lcm(past.denominator, inputs.denominator)
            joined = [value * (common // each.denominator) for each in (past, inputs) for value in each.numerators]
            return self._in_fixed_point(Fractions(joined, common), desired, with_errors, with_taps)
        pairs = zip(as_column(x).entries(), as_column(d).entries(), strict=True)
        return [self._in_matrices(sample, wanted, with_taps) for sample, wanted in pairs]

    def _in_matrices(self, sample: Scalar, wanted: Scalar, with_taps: bool) -> Adaptation:
        """Take in one sample of any kind."""
        window = [sample if self._is_exact else sample.numeric(), *self._past]
        row = Matrix.of([window])
        column = row.H
        energy = (row @ column)[0, 0].real
        step, error = self.rule.step_at(energy), wanted - (row @ self._centre)[0, 0]
        moved = self._centre + column * (step * error)
        self._past, self.count = window[:-1], self.count + 1
        if not current().symbols and (step * energy).ball().real > 2:
            self._note_overshoot(energy)
        if self._is_exact:
            self._centre = exact_or_balls(moved)[0]
            if has_outgrown(self.count, self._centre, Matrix.column([self.error_energy])):
                self._is_exact = False
                self._recentre(rounded_state(moved))
        else:
            bound = arb(0, self._radius * energy.ball().abs_upper().sqrt())
            is_real = type(moved.data) is arb_mat and error.ball().imag.is_zero()
            error = Scalar(error.ball() + (bound if is_real else acb(bound, bound)), residue=error.residue)
            factor = ((step * energy).ball().real - 1).upper()
            if factor > 1:
                self._radius, self.growth = self._radius * factor, self.growth + float(factor.log_base(2))
            self._recentre(moved)
        for name, value in (("input_energy", sample), ("desired_energy", wanted), ("error_energy", error)):
            setattr(self, name, getattr(self, name) + (value if self._is_exact else value.numeric()).squared_size())
        return Adaptation(sample, wanted, error, self.taps if with_taps else None)

    def _note_overshoot(self, energy: Scalar) -> None:
        if energy.ball().real > self.peak_energy.ball().real:
            self.peak_energy = energy

    def _recentre(self, balls: Matrix) -> None:
        """Keep the midpoints of the balls, and add their radii to the one radius."""
        self._radius = (self._radius + sum(acb(entry).rad() for entry in balls.data.entries())).upper()
        self._centre = Matrix(balls.data.mid(), residues=balls.residues)

    def _in_fixed_point(self, x: Fractions, d: Fractions, with_errors: bool, with_taps: bool) -> list[Adaptation]:
        """Take in rational samples with the taps as integers over 2^bits. `x` starts with the samples before them.

        Only the factor of x in the update is rounded, so each sample adds at most ‖x‖ units to the error.
        """
        size, inputs, count = self.size, x.numerators, len(d.numerators)
        norm = (math.isqrt(size) + 1) * max(max(inputs), -min(inputs), 1)
        bits = self._bits + norm.bit_length() + d.denominator.bit_length()
        top, bottom, slope = self._integer_step(x.denominator)
        taps = [_floor_scaled(entry, bits) for entry in self._centre.data.entries()[::-1]]
        scale, denominator, energy = (
            x.denominator << bits,
            d.denominator,
            sum(value * value for value in inputs[: size - 1]),
        )
        errors, history, growth, peak = [], [], 0.0, 0
        for start, wanted in enumerate(d.numerators):
            window = inputs[start : start + size]
            energy += window[-1] ** 2
            errors.append(error := wanted * scale - denominator * sum(map(mul, taps, window)))
            if divisor := bottom + slope * energy:
                factor = error * top // (divisor * denominator)
                taps = [tap + factor * value for tap, value in zip(taps, window, strict=False)]
                if top * energy > 2 * divisor:
                    growth += math.log2(top * energy - divisor) - math.log2(divisor) + 1e-9
                    peak = max(peak, energy)
            energy -= window[0] ** 2
            if with_taps:
                history.append(taps)

        self._note_overshoot(Scalar(fmpq(peak, x.denominator**2)))
        unit, error_unit = arb(2) ** -bits, 1 / arb(scale * denominator)
        self._radius = ((self._radius + (size + count * norm) * unit) * arb(2) ** arb(growth)).upper()
        error_bound = arb(0, self._radius * norm / x.denominator)
        tap_residues, error_residues = self._residues(x, d)
        squares = sum(map(mul, errors, errors)) * error_unit**2
        squares += error_bound * (2 * (count * squares).sqrt() + count * error_bound.abs_upper())
        residue = sum((each * each for each in error_residues if each is not None), nmod(0, PRIME))
        self.error_energy += Scalar(acb(squares), residue=None if None in error_residues else residue)
        self.input_energy += _energy(inputs[size - 1 :], x.denominator)
        self.desired_energy += _energy(*d)
        self._past = [Scalar(fmpq(value, x.denominator)) for value in inputs[: count - 1 : -1]]
        self.count, self.growth = self.count + count, self.growth + growth

        def as_matrix(integers: Sequence[int], residues: nmod_mat | None, radius: arb | int) -> Matrix:
            balls = [arb((integer, -bits), radius) for integer in reversed(integers)]
            return Matrix(arb_mat(size, 1, balls), residues=residues)

        self._centre = as_matrix(taps, tap_residues[-1], 0)
        return [
            Adaptation(
                Scalar(fmpq(inputs[at + size - 1], x.denominator)),
                Scalar(fmpq(d.numerators[at], denominator)),
                Scalar(acb(errors[at] * error_unit + error_bound), residue=error_residues[at]),
                as_matrix(history[at], tap_residues[at], self._radius) if with_taps else None,
            )
            for at in range(count if with_errors else 0)
        ]

    def _integer_step(self, denominator: int) -> tuple[int, int, int]:
        """Return a, b and c such that the step is D² a / (b + c ‖X‖²) for samples X / D."""
        step = self.rule.step.value
        if self.rule.offset is None:
            return int(step.p), int(step.q) * denominator**2, 0
        offset = self.rule.offset.value
        return int(step.p * offset.q), int(step.q * offset.p) * denominator**2, int(step.q * offset.q)

    def _residues(self, x: Fractions, d: Fractions) -> tuple[Sequence[nmod_mat | None], Sequence[nmod | None]]:
        """Return the taps and the error at each sample modulo a prime, if they are needed to tell which are zero."""
        taps, unknown = self._centre.residues, [None] * len(d.numerators)
        if taps is None or not x.denominator * d.denominator % PRIME:
            return unknown, unknown
        top, bottom, slope = self._integer_step(x.denominator)
        history, errors = [], []
        for start, wanted in enumerate(d.numerators):
            window = x.numerators[start : start + self.size][::-1]
            column = nmod_mat(self.size, 1, window, PRIME)
            errors.append(nmod(wanted, PRIME) / d.denominator - (column.transpose() * taps)[0, 0] / x.denominator)
            if divisor := bottom + (slope and slope * sum(map(mul, window, window))):
                if not divisor % PRIME:
                    return unknown, unknown
                taps += column * (errors[-1] * top * x.denominator / divisor)
            history.append(taps)
        return history, errors

    def _check_size(self) -> None:
        if self._is_exact:
            return
        if magnitudes := current().magnitudes:
            magnitudes.add_depth(4 * self.count)  # what is left of the start is not zero
        if max(map(binary_exponent, self._centre.data.entries())) > _LARGEST_BITS:
            raise Diverged(f"By sample {self.count:,} the taps have passed 1e{limits.DECIMAL_EXPONENT}.")


def _floor_scaled(point: arb, bits: int) -> int:
    """Return ⌊point · 2^bits⌋ for a ball of radius zero."""
    mantissa, exponent = map(int, point.man_exp())
    return mantissa << (exponent + bits) if exponent + bits >= 0 else mantissa >> -(exponent + bits)


def _energy(numerators: Sequence[int], denominator: int) -> Scalar:
    return Scalar(fmpq(sum(map(mul, numerators, numerators)), denominator**2))
