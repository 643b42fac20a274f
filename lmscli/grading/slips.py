"""Naming the slip behind a wrong answer, by making each likely slip on purpose."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, takewhile

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import LmsError
from lmscli.grading.judging import Judge
from lmscli.report.combination import Combination
from lmscli.report.data import Found
from lmscli.report.entries import Report, Slip, Value, as_lists, as_matrix, leaves, value_at
from lmscli.report.rounding import Verdict

_HINT_SHARE = 0.1


def general_slips(report: Report, key: str) -> Iterator[Slip]:
    """Yield the slips that any command's value can suffer: a sign, a conjugate, a root, a transpose or an order."""
    value, flat = report[key], leaves(report[key])
    if not flat or not all(isinstance(leaf, Scalar | Combination) for leaf in flat):
        return

    def changed(hint: str, change: Callable[[Scalar], Scalar]) -> Slip:
        def apply(part: Value) -> Value:
            if isinstance(part, Combination):
                return part.with_coefficients([change(coefficient) for coefficient in part.coefficients])
            if isinstance(part, dict):
                return {name: apply(item) for name, item in part.items()}
            return [apply(item) for item in part] if isinstance(part, list) else change(part)

        return Slip(hint, lambda: {key: apply(value)})

    yield changed("The sign is reversed.", lambda x: -x)
    yield changed("This is the complex conjugate of the answer.", Scalar.conjugate)
    if key.startswith("var_") or key.endswith("mse") or key in ("error_cov", "covariance"):
        yield changed("This is the square root: a standard deviation in place of a variance.", Scalar.sqrt)
    elif key in ("std_errors", "residual_sd"):
        yield changed("This is the square: a variance in place of a standard deviation.", lambda x: x * x)
    elif key == "rss":
        yield changed("This is the length of the residual: the rss is its square.", Scalar.sqrt)
    elif key in ("distance", "singular_values"):
        yield changed("This is the square of the answer: the root was not taken.", lambda x: x * x)
    if isinstance(value, list) and all(isinstance(leaf, Scalar) for leaf in flat):
        if isinstance(value[0], list) and value[0] and isinstance(value[0][0], list):
            return
        if isinstance(value[0], list):
            yield Slip("This is the transpose of the answer.", lambda: {key: as_matrix(value).T})
        else:
            order = ", ".join(report.entries[key].names)
            yield Slip(
                f"The entries are in reverse order{f': the order is {order}' if order else ''}.",
                lambda: {key: value[::-1]},
            )


def attempt(compute: Callable[[], Value]) -> Value:
    """Return what a hint needs, or None if computing it fails or takes more than a small share of the time left."""
    try:
        with current().aside():
            return within(_HINT_SHARE, compute)
    except LmsError:
        return None


def agreement(judge: Judge, path: Sequence[int | str], compute: Callable[[], Value]) -> Verdict:
    """Return the verdict on the answer against a value reached in another way, or `wrong` if that has no value."""

    def verdict() -> Verdict:
        value = value_at(as_lists(compute()), path)
        return "wrong" if value is None else judge.against(value).verdict

    return attempt(verdict) or "wrong"


def slip_behind(groups: Sequence[Iterable[Slip]], found: Found, judge: Judge) -> str:
    """Return the hint of the slip that gives this very answer, else of the first that rounds to it, else nothing."""

    def value_after(slip: Slip) -> Value:
        return slip.solve().get(found.key)

    def in_time(slips: Iterable[Slip]) -> Iterator[Slip]:
        reserve = current().seconds_left() * (1 - _HINT_SHARE)
        return takewhile(lambda _: current().seconds_left() >= reserve, slips)

    near = ""
    for slip in chain.from_iterable(map(in_time, groups)):
        verdict = agreement(judge, found.path, partial(value_after, slip))
        if verdict == "correct":
            return slip.hint
        near = near or (slip.hint if verdict == "rounded" else "")
    return near
