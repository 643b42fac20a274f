"""Reading the options of `lms-filter` as a run of the filter, and making it."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import POSITIVE, ZERO
from lmscli.algebra.scope import current
from lmscli.commands.lms_filter.divergence import explaining_divergence
from lmscli.commands.lms_filter.options import LmsFilter
from lmscli.commands.shared.adaptive import CONVENTION, SampleBlocks, read_samples
from lmscli.commands.shared.by_step import Writer, residuals_writer
from lmscli.commands.shared.filters.samples import read_tap_count
from lmscli.commands.shared.fits.designs import read_table
from lmscli.inputs.values import read_nonnegative, read_scalar, read_vector
from lmscli.report.entries import NotListed, require_listed
from lmscli.solver.adaptive.lms import Adaptation, AdaptiveFilter, LmsRule
from lmscli.solver.adaptive.samples import length_of, part_of

if TYPE_CHECKING:
    from lmscli.inputs.tables import FollowedTable, Table

_LISTED_TAPS = 200_000
_HARMLESS_GROWTH = 16  # bits, which the working precision has to spare
_BY_SAMPLE = "Use --residuals PATH or --follow."


class LmsProblem(NamedTuple):
    """The rule by which the taps move, and the samples."""

    rule: LmsRule
    samples: SampleBlocks


class LmsSolution:
    """An LMS filter after its last sample, as `final`. Raises NotFound if the taps grow past all bounds.

    The results at each sample are computed when they are asked for. `write` is for --residuals.
    """

    def __init__(self, problem: LmsProblem, write: Writer | None = None) -> None:
        self.problem, self.write, self._spare_bits = problem, write, 0
        self.final = self._run()
        if self.final.drift.growth > _HARMLESS_GROWTH:
            self._spare_bits = math.ceil(self.final.drift.growth)
            self.final = self._run()

    def _run(self) -> AdaptiveFilter:
        run = AdaptiveFilter(self.problem.rule, self._spare_bits)
        with explaining_divergence(run):
            for x, d in self.problem.samples():
                run.advance(x, d)
        return run

    def each_sample(self, with_taps: bool = False) -> Iterator[Adaptation]:
        """Run the filter again, and yield the result of each sample, `with_taps` or without."""
        again = AdaptiveFilter(self.problem.rule, self._spare_bits)
        return (each for x, d in self.problem.samples() for each in again.adapt(x, d, with_taps))

    def taps_every(self, stride: int) -> Iterator[tuple[int, Matrix]]:
        """Run the filter again, and yield the number of samples and the taps at least once in so many samples."""
        again = AdaptiveFilter(self.problem.rule, self._spare_bits)
        for x, d in self.problem.samples():
            for start in range(0, length_of(x), stride):
                again.advance(part_of(x, start, start + stride), part_of(d, start, start + stride))
                yield again.count, again.taps

    @cached_property
    def errors(self) -> Sequence[Adaptation]:
        """The result of each sample, without the taps. Raises NotListed if there are too many samples."""
        require_listed(self.final.count, _BY_SAMPLE)
        return list(self.each_sample())

    @cached_property
    def history(self) -> list[Matrix]:
        """The taps after each sample. Raises NotListed if there are too many samples."""
        if self.final.count > (most := min(limits.LISTED_ROWS, _LISTED_TAPS // self.final.size)):
            raise NotListed(f"They are listed for up to {most:,} samples with this many taps.", "Use --follow.")
        return [each.taps for each in self.each_sample(with_taps=True) if each.taps]


def solve(options: LmsFilter) -> LmsSolution:
    """Run the filter over every sample. Raises InputError if the options state no such run."""
    table = read_table(options, is_signal=True) if options.data else None
    current().is_large |= table is not None and not table.is_small
    return LmsSolution(read_problem(options, table), residuals_writer(options))


def read_problem(options: LmsFilter, table: "Table | FollowedTable | None") -> LmsProblem:
    """Read the rule, and the samples as typed or from the table. Raises InputError if they are malformed."""
    size, given = read_tap_count(options), options.need("step", "the step size μ, in w ← w + μ e x*")
    if not (step := read_scalar(given)).is_real() or not step.assume(POSITIVE):
        raise given.error(f"{given.origin} must be above 0.", "It is the μ in w ← w + μ e x*.")
    offset = (read_nonnegative(options.offset) if options.offset else ZERO) if options.normalized else None
    start = (
        read_vector(options.start, size, "tap")
        if options.start and options.start.text != "0"
        else Matrix.zeros(size, 1)
    )
    samples = read_samples(options, table)
    current().note(CONVENTION)
    return LmsProblem(LmsRule(start, step, offset), samples)
