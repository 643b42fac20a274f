"""Telling the user that a step is too large, and what its limit is."""

from collections.abc import Iterator
from contextlib import contextmanager

from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import NotFound
from lmscli.report.style import Style
from lmscli.solver.adaptive.lms import AdaptiveFilter, Diverged

_OUTGROWN = 10  # the errors have this many times the energy of d, which taps of zero would leave
_CURE = "Use a smaller --step, or --normalized."
_STYLE = Style(form="decimal")


def _is_past_limit(run: AdaptiveFilter) -> bool:
    limit = run.step_limit
    with current().within_error_bounds():
        return limit is not None and (run.rule.step - limit).signs() <= {0, 1}


def has_diverged(run: AdaptiveFilter) -> bool:
    """Return whether some updates have overshot, and the errors have grown far past the desired signal."""
    return run.peak_energy != 0 and run.error_energy.ball().real > _OUTGROWN * run.desired_energy.ball().real


def _advice(run: AdaptiveFilter) -> str:
    """Return the limit that the step must stay under, for a run that has diverged or is liable to."""
    if run.rule.offset is not None:
        return "A normalized step must be below 2."
    if (limit := run.step_limit) and _is_past_limit(run):
        return f"The limit of the step is 2/(taps × mean of |x|²) {_value(limit)}. {_CURE}"
    return f"Where the input is strongest the limit of the step is 2/‖x‖² {_value(2 / run.peak_energy)}. {_CURE}"


def _value(limit: Scalar) -> str:
    return f"= {limit.text()}" if limit.symbols else f"{_STYLE.sign(limit)} {_STYLE.decimal(limit)}"


@contextmanager
def explaining_divergence(run: AdaptiveFilter) -> Iterator[None]:
    """Add the limit of the step to the failure of a run that has grown past all bounds."""
    try:
        yield
    except Diverged as failure:
        raise NotFound(failure.message, _advice(run)) from None


def caution_on_step(run: AdaptiveFilter) -> None:
    """Give a caution if the filter has diverged, or its step is at or past the limit."""
    if not current().symbols and has_diverged(run):
        bursts = "" if _is_past_limit(run) else ", at least in bursts"
        current().caution(f"The filter diverges{bursts}: the step is too large. {_advice(run)}")
    elif _is_past_limit(run):
        current().caution(f"The step is so large that the filter is liable to diverge. {_advice(run)}")
