"""Telling the user that a step is too large, and what its limit is."""

from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.report.style import Style
from lmscli.solver.adaptive.lms import AdaptiveFilter

_OUTGROWN = 10  # the errors have this many times the energy of d, which taps of zero would leave
_STYLE = Style(form="decimal")


def _is_past_limit(run: AdaptiveFilter) -> bool:
    limit = run.step_limit
    with current().within_error_bounds():
        return limit is not None and (run.rule.step - limit).signs() <= {0, 1}


def has_diverged(run: AdaptiveFilter) -> bool:
    """Return whether some updates have overshot, and the errors have grown far past the desired signal."""
    return run.peak_energy != 0 and run.error_energy.ball().real > _OUTGROWN * run.desired_energy.ball().real


def advice_on_step(run: AdaptiveFilter) -> str:
    """Return the limit that the step must stay under, for a run that has diverged or is liable to."""
    if run.rule.offset is not None:
        return "A normalized step must be below 2."
    if (limit := run.step_limit) and _is_past_limit(run):
        return (
            f"The limit of the step is 2/(taps × mean of |x|²) {_value(limit)}. Use a smaller --step, or --normalized."
        )
    limit = 2 / run.peak_energy
    return (
        f"In the input's bursts the limit of the step is 2/‖x‖² {_value(limit)}. Use a smaller --step, or --normalized."
    )


def _value(limit: Scalar) -> str:
    return f"= {limit.text()}" if limit.symbols else f"{_STYLE.sign(limit)} {_STYLE.decimal(limit)}"


def caution_on_step(run: AdaptiveFilter) -> None:
    """Give a caution if the filter has diverged, or its step is at or past the limit."""
    if not current().symbols and has_diverged(run):
        current().caution(f"The filter diverges: the step is too large. {advice_on_step(run)}")
    elif _is_past_limit(run):
        current().caution(f"The step is so large that the filter is liable to diverge. {advice_on_step(run)}")
