"""--check: a verdict on each answer, and for a wrong one the slip that explains it."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import LmsError
from lmscli.inputs.given import Given
from lmscli.report.combination import Combination
from lmscli.report.data import Found, look_up
from lmscli.report.document import Block, Equation, Heading, Inline, Notation, Paragraph
from lmscli.report.entries import Report, Slip, Value, as_lists, as_matrix, leaves, with_blank_rows
from lmscli.report.judging import Judge, Judgement, Verdict
from lmscli.report.style import Style

_SLIP_SHARE = 0.1
_SHOWN_SIDE = 12


class Check(NamedTuple):
    key: str
    verdict: Verdict
    hint: str
    answer: str
    truth: Value
    judgement: Judgement


def run_checks(
    report: Report, answers: Sequence[tuple[str, Given]], tolerance: Scalar | None, style: Style
) -> list[Check]:
    truths = [look_up(report, key) for key, _ in answers]
    with current().aside():
        judges = [Judge(answer, report.variables, current().symbols, tolerance) for _, answer in answers]
        checks = []
        for (key, _), found, judge in zip(answers, truths, judges, strict=True):
            judge.components = report.entries[found.key].components
            checks.append(_check(report, key, found, judge, style))
        _trace(report, truths, judges, checks)
    return checks


def _attempt(compute: Callable[[], Value]) -> Value:
    """A hint is optional: one that fails, or takes long, is left out."""
    try:
        with current().aside():
            return within(_SLIP_SHARE, compute)
    except LmsError:
        return None


def _check(report: Report, key: str, found: Found, judge: Judge, style: Style) -> Check:
    entry, judgement = report.entries[found.key], judge.against(found.value)
    verdict, hints = judgement.verdict, [judgement.remark]
    mine = None if found.path else judgement.value
    if verdict == "rounded":
        hints = [f"It is right to the digits given{_exactly(found.value, style)}."]
    elif verdict == "wrong":
        accepts, offered = entry.accepts, mine or judgement.misshapen
        if accepts and offered and not found.path and (reason := _attempt(lambda: accepts(offered))):
            return Check(key, "correct", reason, judge.answer.text, found.value, judgement)
        hints.append(_slip(report, found, judge) or _coarseness(found, judge))
        if (appraise := entry.appraise) and mine and not any(leaf.symbols - judge.names for leaf in leaves(mine)):
            hints.append(_attempt(lambda: appraise(mine)) or "")
    return Check(key, verdict, " ".join(filter(None, hints)), judge.answer.text, found.value, judgement)


def _coarseness(found: Found, judge: Judge) -> str:
    lenient = copy.copy(judge)
    lenient.is_lenient = True
    is_coarse = _reproduces(lenient, found._replace(path=[]), lambda: found.value)
    return "It is rounded too far: give at least two significant digits." if is_coarse else ""


def _exactly(value: Value, style: Style) -> str:
    flat = leaves(value)
    exact = [style._replace(form="both").exact(leaf) for leaf in flat] if len(flat) < 5 and None not in flat else [None]
    return f"; exactly, it is {', '.join(filter(None, exact))}" if all(exact) else ""


def _reproduces(judge: Judge, found: Found, compute: Callable[[], Value]) -> bool:
    def matches() -> bool:
        value = as_lists(compute())
        for place in found.path:
            if value is None or (isinstance(place, int) and place >= len(value)):
                return False
            value = value[place]
        return value is not None and judge.against(value).verdict != "wrong"

    return bool(_attempt(matches))


def _slip(report: Report, found: Found, judge: Judge) -> str:
    """The first mistake that, made on purpose, gives this very answer."""

    def value_after(slip: Slip) -> Value:
        result = slip.solve()
        return result.get(found.key)

    for slip in [*(_attempt(lambda: list(report.slips())) or []), *_general_slips(report, found.key)]:
        if _reproduces(judge, found, partial(value_after, slip)):
            return slip.hint
    return ""


def _general_slips(report: Report, key: str) -> Iterator[Slip]:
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
        if isinstance(value[0], list):
            yield Slip("This is the transpose of the answer.", lambda: {key: as_matrix(value).T})
        else:
            order = ", ".join(report.entries[key].names)
            yield Slip(
                f"The entries are in reverse order{f': the order is {order}' if order else ''}.",
                lambda: {key: value[::-1]},
            )


def _trace(report: Report, truths: list[Found], judges: list[Judge], checks: list[Check]) -> None:
    """Point to the first wrong value in the working, and say whether each later one follows from those before it."""
    chained = [n for n, found in enumerate(truths) if found.key in report.chain]
    chained.sort(key=lambda n: report.chain.index(truths[n].key))
    wrong = [n for n in chained if checks[n].verdict == "wrong"]
    if not wrong or wrong == chained[:1]:
        return
    theirs: dict[str, Value] = {}

    def as_they_had_it(key: str) -> Value:
        derive = report.entries[key].derive
        return theirs[key] if key in theirs else as_lists(derive(as_they_had_it)) if derive else report[key]

    first = checks[wrong[0]].key
    for number in chained:
        check, found = checks[number], truths[number]
        derive, remark = report.entries[found.key].derive, ""
        if number == wrong[0]:
            remark = "This is the first wrong value in the working: mend it first."
        elif (
            check.verdict == "wrong" and derive and _reproduces(judges[number], found, partial(derive, as_they_had_it))
        ):
            remark = f"It follows from your earlier values: the error is carried forward from {first} on."
        elif check.verdict == "wrong":
            remark = "It does not follow from your earlier values, so it has a mistake of its own."
        if check.verdict != "correct" and check.judgement.value is not None:
            theirs[found.key] = _with_entry(theirs.get(found.key, report[found.key]), found.path, check.judgement.value)
        checks[number] = check._replace(hint=f"{remark} {check.hint}".strip())


def _with_entry(whole: Value, path: Sequence[int | str], entry: Value) -> Value:
    if not path:
        return entry
    copy = whole.copy()
    copy[path[0]] = _with_entry(whole[path[0]], path[1:], entry)
    return copy


def check_data(check: Check) -> Mapping[str, Value]:
    """`wrong_entries` count from 1, row by row."""
    places = [place + 1 for place in check.judgement.wrong] if check.verdict == "wrong" else []
    fields = {"key": check.key, "verdict": check.verdict, "hint": check.hint}
    return fields | {"answer": check.answer, "expected": check.truth, "wrong_entries": places}


def check_blocks(checks: Sequence[Check], style: Style) -> Iterator[Block]:
    yield Heading("Your answers")
    for check in checks:
        is_wrong, answer = check.verdict == "wrong", " ".join(check.answer.split())
        yield Paragraph(f"{check.key} = {answer}", check.verdict.ljust(7), "bad" if is_wrong else "good")
        if is_wrong:
            yield from _comparison(check, style)
        if check.hint:
            yield Paragraph(check.hint, " " * 7, "quiet")


def _comparison(check: Check, style: Style) -> Iterator[Block]:
    check = check._replace(truth=with_blank_rows(check.truth))
    flat, mine = leaves(check.truth), check.judgement.value
    if len(flat) < 2 or not any(isinstance(leaf, Scalar) for leaf in flat):
        shown = [[style.words(leaf) for leaf in flat]] if flat else [["empty"]]
        yield Paragraph(f"The right value is {', '.join(shown[0])}.", " " * 7)
        return
    rows = check.truth if any(isinstance(item, list) for item in check.truth) else [[leaf] for leaf in flat]
    if not all(isinstance(row, list) for row in rows) or max(len(rows), len(rows[0])) > _SHOWN_SIDE:
        for place in check.judgement.wrong[:_SHOWN_SIDE]:
            yield Paragraph(f"Entry {place + 1} should be {style.words(flat[place])}.", " " * 7)
        return
    width = len(rows[0])
    marked = frozenset(divmod(place, width) for place in check.judgement.wrong)
    if mine is not None:
        typed = [None if "?" in leaf.symbols else leaf for leaf in leaves(mine)]
        own = [typed[start : start + width] for start in range(0, len(flat), width)]
        form = style._replace(form="decimal", digits=15) if "." in check.answer else style
        yours: list[Inline] = [Notation("yours"), *form.grids(own, marked)[:2]]
        yield Equation(yours)
    yield Equation([Notation("right"), *style.grids(rows)])
