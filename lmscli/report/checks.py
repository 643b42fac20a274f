"""--check: a verdict on each answer, and for a wrong one the slip that explains it."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from lmscli.algebra.deadline import OutOfTime, within
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import LimitError, LmsError, NoAnswer
from lmscli.inputs.given import Given
from lmscli.report.alternatives import nearest_to
from lmscli.report.data import Found, look_up
from lmscli.report.entries import Lookup, Report, Slip, Undecided, Value, as_lists, leaves
from lmscli.report.judging import UNDEFINED, Judge, Judgement
from lmscli.report.rounding import Leeway, Verdict
from lmscli.report.slips import general_slips
from lmscli.report.style import Style

_HINT_SHARE = 0.1
_VERDICT_SHARE = 0.9


class Check(NamedTuple):
    """`alternative` is another right value, if the answer is, or rounds, one that is not the value shown."""

    key: str
    verdict: Verdict
    hint: str
    answer: str
    truth: Value
    judgement: Judgement
    alternative: Value = None


def run_checks(
    report: Report, answers: Sequence[tuple[str, Given]], tolerance: Scalar | None, style: Style
) -> list[Check]:
    truths = [_truth(report, key, answer) for key, answer in answers]
    names = {*report.variables, *current().symbols}
    judges = [
        Judge(answer, report.entries[found.key], report.variables, names, Leeway(tolerance))
        for (_, answer), found in zip(answers, truths, strict=True)
    ]
    rank = {key: place for place, key in enumerate(report.chain)}
    order = sorted(range(len(answers)), key=lambda number: rank.get(truths[number].key, len(rank)))
    checks: dict[int, Check] = {}
    chosen: dict[str, Value] = {}
    # Each slip is solved once, however many answers it is tried on.
    slips = cache(
        lambda: [slip._replace(solve=cache(slip.solve)) for slip in _attempt(lambda: list(report.slips())) or []]
    )
    with current().aside():
        for number in order:
            found, entry = truths[number], judges[number].entry
            # Other valid coefficients have their own intercept.
            if chosen and entry.derive and not entry.accepts and found.value is not None:
                whole = _attempt(partial(entry.derive, _lookup(report, chosen)))
                found = found if whole is None else found._replace(value=_at(as_lists(whole), found.path))
            checks[number] = _check(report, answers[number][0], found, judges[number], slips, style)
            if checks[number].alternative is not None:
                chosen[found.key] = checks[number].alternative
        _trace(report, truths, judges, checks, [number for number in order if truths[number].key in rank])
    return [checks[number] for number in range(len(answers))]


def _truth(report: Report, key: str, answer: Given) -> Found:
    try:
        return look_up(report, key)
    except NoAnswer:
        if not UNDEFINED.fullmatch(answer.text):
            raise
        return Found(key.partition(".")[0].replace("-", "_"), [], None)


def _attempt(compute: Callable[[], Value]) -> Value:
    """A hint is optional: one that fails, or takes long, is left out."""
    try:
        with current().aside():
            return within(_HINT_SHARE, compute)
    except LmsError:
        return None


def _check(
    report: Report, key: str, found: Found, judge: Judge, slips: Callable[[], list[Slip]], style: Style
) -> Check:
    judgement = judge.against(found.value)
    check = Check(key, judgement.verdict, "", judge.answer.text, found.value, judgement)
    if check.verdict == "rounded":
        return check._replace(hint=f"It is right to the digits given{_exactly(found.value, style)}.")
    if check.verdict == "correct":
        return check
    if not found.path and (accepted := _decided_alternative(check, judge)):
        return accepted
    hints = [judgement.remark, _slip([*slips(), *general_slips(report, found.key)], found, judge)]
    if not hints[1] and judgement.is_coarse:
        lenient = judge._replace(leeway=judge.leeway._replace(is_lenient=True))
        if _match(lenient, [], lambda: found.value) != "wrong":
            hints.append("It is rounded too far: give at least two significant digits.")
    mine, appraise = judgement.value, judge.entry.appraise
    if appraise and mine and not found.path and all(leaf.symbols <= set(judge.names) for leaf in leaves(mine)):
        hints.append(_attempt(partial(appraise, mine)) or "")
    return check._replace(hint=" ".join(filter(None, hints)))


def _decided_alternative(check: Check, judge: Judge) -> Check | None:
    """Unlike a hint, this decides the verdict, so it is not left out when it is slow."""
    try:
        with current().aside():
            return within(_VERDICT_SHARE, partial(_as_alternative, check, judge))
    except (OutOfTime, LimitError, Undecided) as error:
        message = f"No verdict on {check.key}: it is not the value found, but it may be another right one."
        raise NoAnswer(message, str(error)) from None
    except LmsError:
        return None


def _as_alternative(check: Check, judge: Judge) -> Check | None:
    entry, mine = judge.entry, check.judgement.value
    offered = mine or check.judgement.misshapen
    if not entry.accepts or not offered:
        return None
    if reason := entry.accepts(offered):
        return check._replace(verdict="correct", hint=reason, alternative=mine)
    nearest = nearest_to(entry, mine, check.truth) if mine else None
    if nearest and (reason := entry.accepts(nearest)) and judge.against(nearest).verdict != "wrong":
        return check._replace(verdict="rounded", hint=f"It is right to the digits given. {reason}", alternative=nearest)
    return None


def _exactly(value: Value, style: Style) -> str:
    flat = leaves(value)
    is_short = len(flat) < 5 and all(hasattr(leaf, "symbols") for leaf in flat)
    exact = [style._replace(form="both").exact(leaf) for leaf in flat] if is_short else [None]
    return f"; exactly, it is {', '.join(filter(None, exact))}" if all(exact) else ""


def _at(value: Value, path: Sequence[int | str]) -> Value:
    for place in path:
        if value is None or (isinstance(place, int) and place >= len(value)):
            return None
        value = value[place]
    return value


def _match(judge: Judge, path: Sequence[int | str], compute: Callable[[], Value]) -> Verdict:
    """How well the answer agrees with a value that was reached in some other way."""

    def verdict() -> Verdict:
        value = _at(as_lists(compute()), path)
        return "wrong" if value is None else judge.against(value).verdict

    return _attempt(verdict) or "wrong"


def _slip(slips: list[Slip], found: Found, judge: Judge) -> str:
    """The mistake that, made on purpose, gives this very answer; failing that, the first that rounds to it."""

    def value_after(slip: Slip) -> Value:
        return slip.solve().get(found.key)

    near = ""
    for slip in slips:
        verdict = _match(judge, found.path, partial(value_after, slip))
        if verdict == "correct":
            return slip.hint
        near = near or slip.hint * (verdict == "rounded")
    return near


def _lookup(report: Report, theirs: dict[str, Value]) -> Lookup:
    """Each value as the user had it: their own, or else worked out from theirs."""

    def get(key: str) -> Value:
        derive = report.entries[key].derive
        return theirs[key] if key in theirs else as_lists(derive(get)) if derive else report[key]

    return get


def _trace(
    report: Report, truths: list[Found], judges: list[Judge], checks: dict[int, Check], chained: list[int]
) -> None:
    """Point to the first wrong value in the working, and say whether each later one follows from those before it."""
    wrong = [number for number in chained if checks[number].verdict == "wrong"]
    if not wrong or wrong == chained[:1]:
        return
    theirs: dict[str, Value] = {}
    for number in chained:
        check, found, entry = checks[number], truths[number], judges[number].entry
        ways = [partial(way, _lookup(report, theirs)) for way in (entry.derive, *entry.other_ways) if way]
        if check.verdict != "wrong" or (number != wrong[0] and found.key == truths[wrong[0]].key):
            remark = ""
        elif number == wrong[0]:
            remark = "This is the first wrong value in the working: mend it first."
        elif any(_match(judges[number], found.path, way) != "wrong" for way in ways):
            remark = (
                f"It follows from your earlier values: the error is carried forward from {checks[wrong[0]].key} on."
            )
        else:
            remark = "It does not follow from your earlier values by the usual formula."
        if (check.verdict != "correct" or check.alternative is not None) and check.judgement.value is not None:
            theirs[found.key] = _with_entry(theirs.get(found.key, report[found.key]), found.path, check.judgement.value)
        checks[number] = check._replace(hint=f"{remark} {check.hint}".strip())


def _with_entry(whole: Value, path: Sequence[int | str], entry: Value) -> Value:
    if not path:
        return entry
    copy = whole.copy()
    copy[path[0]] = _with_entry(whole[path[0]], path[1:], entry)
    return copy
