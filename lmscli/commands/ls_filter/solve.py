"""Reading and solving the problem of `ls-filter`."""

from collections.abc import Iterator
from functools import partial

from lmscli import limits
from lmscli.algebra.scope import current
from lmscli.commands.ls_filter.options import WINDOW_NAMES, LsFilter
from lmscli.commands.shared.filters.output import output_writer
from lmscli.commands.shared.filters.problem import FilterProblem
from lmscli.commands.shared.filters.samples import read_recording, sample_slips
from lmscli.commands.shared.filters.solution import FilterSolution, solve_filter
from lmscli.errors import InputError
from lmscli.solver.signals import WINDOWS
from lmscli.solver.steps import Step, step

_ZEROS = {
    "covariance": "no sample outside the data is needed",
    "prewindowed": "x is taken as 0 before its first sample",
    "postwindowed": "the signals are taken as 0 after their last samples",
    "autocorrelation": "the signals are taken as 0 before their first samples and after their last",
}


def solve(options: LsFilter) -> FilterSolution:
    """Sum the samples over the chosen window, and find the filter of least squared error there."""
    name = options.window.choice(WINDOW_NAMES) if options.window else "covariance"
    window = WINDOWS[name]
    recording = read_recording(options, window.after)
    signals = recording.signals
    times = signals.times(window)
    if not times:
        raise InputError(
            f"The covariance window of {signals.taps:,} taps needs as many samples, but there are {signals.count:,}.",
            "Use fewer taps, or another --window.",
        )
    current().note(f"The {name} window sums over n = {times[0]:,} to {times[-1]:,}, counting from 0: {_ZEROS[name]}.")

    def working() -> Iterator[Step]:
        text = f"Write d[n] ≈ Σ w[k] x[n−k] for n = {times[0]:,} to {times[-1]:,}: row n of A is x[n], x[n−1], …"
        if len(times) * signals.taps > limits.LISTED_ROWS:
            yield step(f"{text} A is {len(times):,}×{signals.taps:,}.")
        else:
            yield step(text, ("A = ", signals.data_matrix(times), ",   d = ", signals.desired(times)))

    slips = partial(sample_slips, signals, name)
    problem = FilterProblem(signals.sums(window), signals, name, working=working, slips=slips)
    return solve_filter(problem._replace(write_output=output_writer(options, recording, times[0])))
