"""--check: a verdict on each answer, and for a wrong one the slip that explains it."""

from collections.abc import Collection, Sequence
from functools import cache, partial
from typing import NamedTuple

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import DoesNotExist, InputError, LimitError, LmsError, NoAnswer, NotDetermined, OutOfTime
from lmscli.grading.alternatives import as_alternative, as_entries_of_alternative
from lmscli.grading.answers import refuse_run_together, strangers
from lmscli.grading.judging import Judge, is_null
from lmscli.grading.slips import agreement, attempt, general_slips, slip_behind
from lmscli.inputs.given import Given
from lmscli.report.combination import Combination
from lmscli.report.data import Found, look_up
from lmscli.report.entries import Lookup, NotListed, Report, Value, as_lists, leaves, value_at, with_entry
from lmscli.report.judgement import Judgement, Undecided
from lmscli.report.rounding import Leeway, Verdict, has_coarse_decimal
from lmscli.report.style import Style
from lmscli.syntax.tree import names_in

_VERDICT_SHARE = 0.9


class Check(NamedTuple):
    """The verdict on one answer, with the key and the answer as they were typed, and the value that it was held to."""

    key: str
    verdict: Verdict
    hint: str
    answer: str
    truth: Value
    judgement: Judgement


def run_checks(
    report: Report, answers: Sequence[tuple[str, Given]], tolerance: Scalar | None, style: Style
) -> list[Check]:
    """Judge each answer. Raises NoAnswer if one cannot be decided, and InputError if one cannot be read."""
    checks: dict[int, Check] = {}
    own: dict[int, tuple[str, Given]] = {}
    for number, (key, answer) in enumerate(answers):
        is_key = key.partition(".")[0].replace("-", "_") in report
        with current().aside():
            holder, place = (not is_key and report.named(key)) or (report, key)
            if holder is report:
                own[number] = place, answer
            else:
                (checks[number],) = _Marking(holder, [(place, answer)], tolerance, style).checks([key])
    typed = [answers[number][0] for number in own]
    checks |= dict(zip(own, _Marking(report, list(own.values()), tolerance, style).checks(typed), strict=True))
    return [checks[number] for number in range(len(answers))]


class _Marking:
    """The marking of the answers for one report, in the order of the working, since some answers settle others."""

    def __init__(
        self, report: Report, answers: Sequence[tuple[str, Given]], tolerance: Scalar | None, style: Style
    ) -> None:
        self.report, self.style = report, style
        self.truths = [_truth(report, key, answer) for key, answer in answers]
        names = {*report.variables, *current().symbols}
        self.judges = [
            Judge(answer, report.entries[found.key], report.variables, names, Leeway(tolerance), found.path)
            for (_, answer), found in zip(answers, self.truths, strict=True)
        ]
        self.chosen: dict[str, Value] = {}  # where many values are right, the one that was given
        # Each slip is solved once, however many answers it is tried on.
        self.slips = cache(
            lambda: [slip._replace(solve=cache(slip.solve)) for slip in attempt(lambda: list(report.slips())) or []]
        )

    def checks(self, keys: Sequence[str]) -> list[Check]:
        """Return a check for each answer, under the key that was typed for it."""
        rank = {key: place for place, key in enumerate(self.report.chain)}
        order = sorted(range(len(keys)), key=lambda number: rank.get(self.truths[number].key, len(rank)))
        checks: dict[int, Check] = {}
        for number in order:
            # What one answer needs, as log(a) needs a > 0, must not narrow where the next is compared.
            with current().aside():
                checks[number] = self._check(keys[number], number)
        with current().aside():
            _trace(self.report, self.truths, self.judges, checks, [n for n in order if self.truths[n].key in rank])
        return [checks[number] for number in range(len(keys))]

    def _check(self, key: str, number: int) -> Check:
        judge = self.judges[number]
        try:
            # Unlike a hint, this decides the verdict, so it is not left out when it is slow.
            truth, judgement = within(_VERDICT_SHARE, partial(self._decided, key, self.truths[number], judge))
        except NoAnswer as error:
            raise Undecided(f"No verdict on {key}. {error.message}", error.hint) from None
        found = self.truths[number]._replace(value=truth)
        check = Check(key, judgement.verdict, judgement.remark, judge.answer.text, truth, judgement)
        if judgement.alternative is not None:
            self.chosen[found.key] = judgement.alternative
        if check.verdict == "rounded":
            exactly = "" if judgement.remark else _exactly(truth, self.style)
            return check._replace(hint=f"It is right to the digits given{exactly}. {judgement.remark}".strip())
        return check if check.verdict == "correct" else check._replace(hint=self._hint(found, judge, judgement))

    def _decided(self, key: str, found: Found, judge: Judge) -> tuple[Value, Judgement]:
        """Return the value that an answer is held to, and the judgement."""
        report, entry, truth = self.report, judge.entry, found.value
        # Other valid coefficients have their own intercept, and another basis its own coefficients.
        follows = bool(self.chosen and entry.derive and truth is not None)
        if follows and not entry.accepts:
            truth = self._following(found)
        judgement = judge.against(truth)
        if judgement.verdict != "wrong" or truth is None:
            return truth, judgement
        held = truth, judgement
        if follows and entry.accepts and (following := self._following(found)) is not None:
            held = following, judge.against(following)
            if held[1].verdict != "wrong":
                return held
        unknown = [name for tree in judgement.trees for name in strangers(tree, {*judge.names, "?"})]
        # A vector may bring in a free parameter, as `t, 2 - t` does. A function may not.
        may_be_other = not unknown or not _variables_of(judge, truth)
        if may_be_other and (accepted := self._as_alternative(found._replace(value=truth), judge, judgement)):
            return truth, accepted
        if unknown:
            return self._with_other_letters(key, found, judge, judgement, list(dict.fromkeys(unknown)))
        is_by_key = key.replace("-", "_").startswith(found.key)
        if is_by_key and entry.mistaken_for and _fits(judge, report, entry.mistaken_for[0]):
            raise judge.answer.error(
                f"This is the value of {entry.mistaken_for[0]}, not of {found.key}.", entry.mistaken_for[1]
            )
        if entry.varies and (advice := entry.varies({each.key for each in self.truths}, found.path)):
            raise Undecided("It is not the value shown, but that depends on a choice among right answers.", advice)
        return held

    def _with_other_letters(
        self, key: str, found: Found, judge: Judge, judgement: Judgement, unknown: list[str]
    ) -> tuple[Value, Judgement]:
        """Judge an answer with names that it may not use. One new letter may stand for the function's variable."""
        entry, listed = judge.entry, ", ".join(unknown)
        formulas = [leaf for leaf in leaves(found.value) if isinstance(leaf, Combination)]
        taken = {*self.report.unobserved, *entry.names, *(name for each in formulas for name in each.columns)}
        if {name.casefold() for name in taken} & {name.casefold() for name in unknown}:
            return found.value, judgement._replace(remark=f"It uses {listed}, which it may not depend on.")
        for tree in judgement.trees:
            refuse_run_together(tree, judge.names)
        used = {*entry.known, *(name for tree in judgement.trees for name in names_in(tree))}
        unused = [name for name in _variables_of(judge, found.value) if name not in used]
        if len(unknown) > 1 or not unused or judge.bound:
            raise Undecided(f"It uses {listed}, which the problem does not have.", "Write each value in its place.")
        for name in unused:
            truth, other = self._decided(key, found, judge._replace(bound={listed: name}))
            if other.verdict != "wrong":
                return truth, other._replace(remark=f"{listed} is taken for {name}. {other.remark}".strip())
        return found.value, judgement._replace(remark=f"It uses {listed}, which the problem does not have.")

    def _following(self, found: Found) -> Value:
        others = {key: value for key, value in self.chosen.items() if key != found.key}
        return value_at(_lookup(self.report, others)(found.key), found.path)

    def _as_alternative(self, found: Found, judge: Judge, judgement: Judgement) -> Judgement | None:
        try:
            with current().aside():
                if not found.path:
                    return as_alternative(judge, judgement, found.value)
                pairs = zip(self.truths, self.judges, strict=True)
                siblings = [each for truth, each in pairs if truth.key == found.key and truth.path]
                return as_entries_of_alternative(judge, siblings, self.report[found.key])
        except (NoAnswer, LimitError) as error:
            raise Undecided("It is not the value found, but it may be another right one.", str(error)) from None
        except InputError:  # it has no value, as a function or as parameters
            return None

    def _hint(self, found: Found, judge: Judge, judgement: Judgement) -> str:
        hints = [judgement.remark, slip_behind([self.slips(), general_slips(self.report, found.key)], found, judge)]
        if not hints[1] and any(map(has_coarse_decimal, judgement.trees)):
            lenient = judge._replace(leeway=judge.leeway._replace(is_lenient=True))
            if agreement(lenient, [], lambda: found.value) != "wrong":
                hints.append("It is rounded too far: give at least two significant digits.")
        mine, appraise = judgement.value, judge.entry.appraise
        if appraise and mine and not found.path and all(leaf.symbols <= set(judge.names) for leaf in leaves(mine)):
            hints.append(attempt(partial(appraise, mine)) or "")
        return " ".join(filter(None, hints))


def _variables_of(judge: Judge, truth: Value) -> Collection[str]:
    """Return what the value is a function of."""
    is_function = judge.entry.compare or any(isinstance(leaf, Combination) for leaf in leaves(truth))
    return judge.entry.arguments or (judge.variables if is_function else ())


def _truth(report: Report, key: str, answer: Given) -> Found:
    """Return the value that a key names. A value that does not exist is None if the answer says so, and else raises."""
    try:
        return look_up(report, key)
    except NoAnswer:
        name = key.partition(".")[0].replace("-", "_")
        if not is_null(answer) or not _is_undefined(report.failure(name)):
            raise
        return Found(name, [], None)


def _is_undefined(failure: BaseException | None) -> bool:
    """Return whether a value is missing because there is none, and not because it was not found or not listed."""
    if type(failure) is NoAnswer:
        earlier = failure.__cause__ or failure.__context__
        return not isinstance(earlier, LmsError) or _is_undefined(earlier)
    if not isinstance(failure, NoAnswer) or isinstance(failure, OutOfTime | NotListed):
        return False
    from lmscli.calculus.atoms import Diverges
    from lmscli.calculus.scalars import LeftOpen

    return isinstance(failure, DoesNotExist | NotDetermined | Diverges | LeftOpen)


def _fits(judge: Judge, report: Report, key: str) -> bool:
    """Return whether the answer is right for another key, or for the same entry of it."""
    try:
        value = value_at(report[key], judge.path)
    except NoAnswer:
        if isinstance(report.failure(key), OutOfTime):
            raise
        return False
    return value is not None and judge._replace(entry=report.entries[key]).against(value).verdict != "wrong"


def _exactly(value: Value, style: Style) -> str:
    flat = leaves(value)
    is_short = len(flat) < 5 and all(hasattr(leaf, "symbols") for leaf in flat)
    exact = [style._replace(form="both").exact(leaf) for leaf in flat] if is_short else [None]
    if not all(exact):
        return ""
    width = len(value[0]) if isinstance(value, list) and value and isinstance(value[0], list) else 1
    rows = [", ".join(filter(None, exact[start : start + width])) for start in range(0, len(exact), width)]
    return f"; exactly, it is {('; ' if width > 1 else ', ').join(rows)}"


def _lookup(report: Report, theirs: dict[str, Value]) -> Lookup:
    """Return a lookup of each value as the user had it: their own, or else one worked out from theirs."""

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
        elif any(agreement(judges[number], found.path, way) != "wrong" for way in ways):
            remark = (
                f"It follows from your earlier values: the error is carried forward from {checks[wrong[0]].key} on."
            )
        else:
            remark = "It does not follow from your earlier values by the usual formula."
        if (
            check.verdict != "correct" or check.judgement.alternative is not None
        ) and check.judgement.value is not None:
            theirs[found.key] = with_entry(theirs.get(found.key, report[found.key]), found.path, check.judgement.value)
        checks[number] = check._replace(hint=f"{remark} {check.hint}".strip())
