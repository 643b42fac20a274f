"""Widrow's LMS filter over a run of any length: exact at first, and then as a point with one proved radius."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, repeat
from operator import mul, sub
from typing import NamedTuple

from flint import acb, arb, arb_mat, ctx, fmpq, nmod, nmod_mat

from lmscli import limits
from lmscli.algebra.magnitudes import binary_exponent
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.residues import PRIME
from lmscli.algebra.scalar import NONZERO, ONE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.errors import NotFound
from lmscli.solver.adaptive.drift import Drift, Overshoots
from lmscli.solver.adaptive.integer_runs import by_blocks, by_samples
from lmscli.solver.adaptive.samples import Fractions, Samples, as_column, as_fractions, joined, length_of, part_of
from lmscli.solver.exactness import has_outgrown, rounded_state

_BLOCK_SAMPLES = 1_024
_GUARD_BITS = 8
_LOG_SLACK = 1e-9  # more than the rounding of a logarithm in floats
_LARGEST_BITS = math.ceil(limits.DECIMAL_EXPONENT * math.log2(10))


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

    A run is as accurate as the working precision if it was given as many `spare_bits` as its `drift` has grown by.
    `peak_energy` is the greatest ‖x‖² at a sample where the update overshot, with μ‖x‖² > 2, or 0 if none did.
    """

    def __init__(self, rule: LmsRule, spare_bits: int = 0) -> None:
        self.rule, self.size, self.count, self.drift = rule, rule.start.height, 0, Drift()
        self.input_energy = self.desired_energy = self.error_energy = self.peak_energy = ZERO
        self._bits = ctx.prec + _GUARD_BITS + spare_bits
        self._centre, self._is_exact = rule.start, True
        self._past = [ZERO] * (self.size - 1)  # the latest sample first

    @property
    def taps(self) -> Matrix:
        """The taps, exact or as balls."""
        if self._is_exact:
            return self._centre
        data, error = self._centre.data, arb(0, self.drift.radius)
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
        inputs, desired = as_fractions(joined(Matrix.column(self._past[::-1]), x)), as_fractions(d)
        is_rational = all(value.rational is not None for value in (self.rule.step, self.rule.offset or ZERO))
        if inputs and desired and is_rational and type(self._centre.data) is arb_mat:
            return self._in_fixed_point(inputs, desired, with_errors, with_taps)
        pairs = zip(as_column(x).entries(), as_column(d).entries(), strict=True)
        return [self._in_matrices(sample, wanted, with_taps) for sample, wanted in pairs]

    def _in_matrices(self, sample: Scalar, wanted: Scalar, with_taps: bool) -> Adaptation:
        """Take in one sample of any kind."""
        window = [sample if self._is_exact or sample.rational is not None else sample.numeric(), *self._past]
        row = Matrix.of([window])
        column = row.H
        energy = (row @ column)[0, 0].real
        step, error = self.rule.step_at(energy), wanted - (row @ self._centre)[0, 0]
        moved = self._centre + column * (step * error)
        self._past, self.count = window[:-1], self.count + 1
        self.input_energy += (sample if self._is_exact else sample.numeric()).squared_size()
        self.desired_energy += (wanted if self._is_exact else wanted.numeric()).squared_size()
        if not current().symbols and (step * energy).ball().real > 2:
            self._note_overshoot(energy)
        if self._is_exact:
            self._centre = exact_or_balls(moved)[0]
            if has_outgrown(self.count, self._centre, Matrix.column([self.error_energy])):
                self._is_exact = False
                self._recentre(rounded_state(moved), 0.0)
        else:
            bound = arb(0, self.drift.radius * energy.ball().abs_upper().sqrt())
            is_real = type(moved.data) is arb_mat and error.ball().imag.is_zero()
            error = Scalar(error.ball() + (bound if is_real else acb(bound, bound)), residue=error.residue)
            factor = ((step * energy).ball().real - 1).upper()
            self._recentre(moved, float(factor.log_base(2).upper()) + _LOG_SLACK if factor > 1 else 0.0)
        self.error_energy += (error if self._is_exact else error.numeric()).squared_size()
        return Adaptation(sample, wanted, error, self.taps if with_taps else None)

    def _note_overshoot(self, energy: Scalar) -> None:
        if energy.ball().real > self.peak_energy.ball().real:
            self.peak_energy = energy

    def _recentre(self, balls: Matrix, growth: float) -> None:
        """Keep the midpoints of the balls, and add their radii to the one radius."""
        self.drift.add(sum(acb(entry).rad() for entry in balls.data.entries()), growth)
        self._centre = Matrix(balls.data.mid(), residues=balls.residues)

    def _overshoots(self, x: Fractions) -> Overshoots:
        """Return the step at each sample in integers, and note where it overshoots."""
        top, bottom, slope = self._integer_step(x.denominator)
        sums = [0, *accumulate(map(mul, x.numerators, x.numerators))]
        energies = list(map(sub, sums[self.size :], sums))
        divisors = [bottom + slope * energy for energy in energies] if slope else [bottom] * len(energies)
        self.input_energy += Scalar(fmpq(sums[-1] - sums[self.size - 1], x.denominator**2))
        if not slope and top * max(energies) <= 2 * bottom:
            return Overshoots(x.numerators, top, divisors, {})
        bits = {
            place: math.log2(top * energy - divisor) - math.log2(divisor) + _LOG_SLACK
            for place, (energy, divisor) in enumerate(zip(energies, divisors, strict=True))
            if top * energy > 2 * divisor
        }
        self._note_overshoot(Scalar(fmpq(max((energies[place] for place in bits), default=0), x.denominator**2)))
        return Overshoots(x.numerators, top, divisors, bits)

    def _in_fixed_point(self, x: Fractions, d: Fractions, with_errors: bool, with_taps: bool) -> list[Adaptation]:
        """Take in rational samples with the taps as integers over 2^bits. `x` starts with the samples before them.

        Only the factor of x in the update is rounded, so each sample adds at most ‖x‖ units to the error.
        """
        size, count, steps = self.size, len(d.numerators), self._overshoots(x)
        norm = (math.isqrt(size) + 1) * _largest(x)
        # The taps are of the order of d/x, and keep their digits if that is small.
        smallness = (_largest(x) * d.denominator // (_largest(d) * x.denominator)).bit_length()
        bits = self._bits + norm.bit_length() + smallness
        start = [_floor_scaled(entry, bits) for entry in self._centre.data.entries()[::-1]]
        targets = map(mul, d.numerators, repeat(x.denominator << bits))
        errors, history = (by_samples if with_taps else by_blocks)(start, steps, targets, d.denominator)
        radius = self.drift.add((size + count * norm) * arb(2) ** -bits, sum(steps.bits.values()), steps)
        error_unit, error_bound = 1 / arb(x.denominator * d.denominator << bits), arb(0, radius * norm / x.denominator)
        tap_residues, error_residues = self._residues(x, d)
        squares = sum(map(mul, errors, errors)) * error_unit**2
        squares += error_bound * (2 * (count * squares).sqrt() + count * error_bound.abs_upper())
        known = [each * each for each in error_residues if each is not None]
        self.error_energy += Scalar(acb(squares), residue=sum(known, nmod(0, PRIME)) if known else None)
        self.desired_energy += Scalar(fmpq(sum(map(mul, d.numerators, d.numerators)), d.denominator**2))
        self._past = [Scalar(fmpq(value, x.denominator)) for value in x.numerators[: count - 1 : -1]]
        self.count += count

        def as_matrix(integers: Sequence[int], residues: nmod_mat | None, radius: arb | int) -> Matrix:
            balls = [arb((integer, -bits), radius) for integer in reversed(integers)]
            return Matrix(arb_mat(size, 1, balls), residues=residues)

        self._centre = as_matrix(history[-1], tap_residues[-1], 0)
        return [
            Adaptation(
                Scalar(fmpq(x.numerators[at + size - 1], x.denominator)),
                Scalar(fmpq(d.numerators[at], d.denominator)),
                Scalar(acb(errors[at] * error_unit + error_bound), residue=error_residues[at]),
                as_matrix(history[at], tap_residues[at], radius) if with_taps else None,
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
            raise Diverged(
                f"The filter diverges: by sample {self.count:,} its errors have passed 1e{limits.DECIMAL_EXPONENT}."
            )


def _floor_scaled(point: arb, bits: int) -> int:
    """Return ⌊point · 2^bits⌋ for a ball of radius zero."""
    mantissa, exponent = map(int, point.man_exp())
    return mantissa << (exponent + bits) if exponent + bits >= 0 else mantissa >> -(exponent + bits)


def _largest(samples: Fractions) -> int:
    return max(max(samples.numerators), -min(samples.numerators), 1)
