"""Why the best point found is not a fit."""

from collections.abc import Sequence

import numpy as np
from flint import arb

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.scalar import scalar
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.expansion import Expansion, Point, column_lengths, expand, solve_definite
from lmscli.commands.shared.curves.newton import Unconverged
from lmscli.commands.shared.curves.observations import Observations
from lmscli.errors import NotFound
from lmscli.syntax.vocabulary import written_name

_FLAT = 1e-13
_NEARBY = 1e-12  # of a parameter's size
_CANCELLING = 1e5  # times the size of the response
_ELSEWHERE = "If you expect a fit elsewhere, point to it with --start."
_FIX = "Simplify the model, or give a parameter its value with --set."


class NowhereDefined(NotFound):
    """The model had no value at any point that was tried."""


def short(value: arb) -> str:
    """Return the first digits of a ball, all of which are right."""
    return decimal_text(scalar(value), 6)


def point_text(names: Sequence[str], point: Point) -> str:
    """Return a proved point in the form that --start reads."""
    return ", ".join(f"{written_name(name)}={short(value)}" for name, value in zip(names, point, strict=True))


def listed(words: Sequence[str]) -> str:
    """Return the words joined by commas and a last `and`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def no_fit(curve: Curve, data: Observations, stop: Unconverged, advice: str = "") -> NotFound:
    """Return the error for a point that is not a minimum. It gives no values, since none of their digits is proved."""
    cause, hint = _cause(curve, data.softened, stop)
    return NotFound(f"No fit was found: {cause}", advice or hint)


def _cause(curve: Curve, data: Observations, stop: Unconverged) -> tuple[str, str]:
    if stop.misses:
        return "no minimum was reached at which the curve meets the rows with no noise.", "Give those rows some noise."
    if stop.has_open_jump:
        return f"the data do not determine {listed(curve.jumps)}: a jump can lie anywhere beyond the rows.", _FIX
    here, names = stop.expansion, curve.parameters
    edge = "at the edge of where the model is defined"
    at_edge = f"the rss is least {edge}, so it has no derivative there.", _FIX
    if not here.is_finite:
        return at_edge
    shares = column_lengths(here.normal_matrix) * np.abs(stop.point) / here.response_size
    has_lost_term = any(shares[names.index(name)] < _FLAT for name in curve.linear)
    drifts = [] if has_lost_term or curve.comparisons else _drifts(names, stop)
    cancelling = [name for name in curve.linear if shares[names.index(name)] > _CANCELLING]
    if drifts := drifts or ([f"{listed(cancelling)} grow in size and cancel"] if cancelling else []):
        return (
            f"the rss has no minimum here. It keeps falling as {listed(drifts)}, so the fit does not converge.",
            f"The data may suit a limiting form of the model, with fewer parameters. {_ELSEWHERE}",
        )
    rank, loose = _undetermined(curve, here, stop.point)
    if loose:
        what = listed([names[place] for place in loose])
        effect = "other values of them fit as well" if len(loose) > 1 else "it has no effect on the fit there"
        return f"the data do not determine {what}: {effect} (the Jacobian has rank {rank}, not {len(names)}).", _FIX
    if curve.comparisons:
        return (
            "the rss is least where a corner or a jump of the model meets a row, and it has no strict minimum there.",
            "Other places may fit as well, or the rss may fall until the model jumps. Fix the place with --set.",
        )
    if _is_at_edge(curve, data, stop.point):
        return at_edge
    step = solve_definite(here.normal_matrix, here.normal_rhs)
    if step is None or step @ here.normal_rhs > here.rss * 1e-20:
        return f"the search did not converge. The least rss may lie {edge}.", _ELSEWHERE
    return "the rss is stationary, but is not at a strict minimum.", _ELSEWHERE


def _is_at_edge(curve: Curve, data: Observations, point: Point) -> bool:
    """Whether the model is undefined somewhere in a tiny box around the point."""
    box = [arb(value.mid(), (abs(value) * _NEARBY).abs_upper()) for value in point]
    return not expand(curve, data, box, "Looking for the cause").rss.is_finite()


def _drifts(names: Sequence[str], stop: Unconverged) -> list[str]:
    """What the parameters did during the polish, if one of them was running away."""
    pairs = zip(names, stop.start, stop.point, strict=True)
    ratios = {name: abs(after / before) for name, before, after in pairs if not before.is_zero()}
    growing = [name for name, ratio in ratios.items() if ratio > 1.01]
    if not growing:
        return []
    shrinking = [name for name, ratio in ratios.items() if ratio < 0.9]
    return [
        f"{listed(group)} {verb}{'s' if len(group) == 1 else ''} {end}"
        for group, verb, end in ((growing, "grow", "in size"), (shrinking, "near", "0"))
        if group
    ]


def _undetermined(curve: Curve, here: Expansion, point: Point) -> tuple[int, list[int]]:
    """The numerical rank of the Jacobian, and the parameters that its null space moves."""
    lengths = column_lengths(here.normal_matrix)
    scaled = (here.normal_matrix / np.outer(lengths, lengths)).astype(float)
    for place, value in enumerate(point):
        reach = abs(value) if abs(value) > _FLAT else 1  # a parameter at 0 has no size of its own to go by
        if lengths[place] * reach < here.response_size * _FLAT:
            scaled[place, :] = scaled[:, place] = 0
    for place in map(curve.parameters.index, curve.jumps):
        scaled[place, place] = 1
    sizes, axes = np.linalg.eigh(scaled)
    flat = axes[:, sizes < _FLAT]
    return len(point) - flat.shape[1], np.flatnonzero(np.vecdot(flat, flat) > 1e-6).tolist()
