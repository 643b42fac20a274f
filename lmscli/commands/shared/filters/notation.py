"""Answers in the notation of signals: functions of z, and sequences as formulas in the lag."""

import re
from collections.abc import Sequence
from contextlib import suppress

from lmscli.algebra.evaluate import evaluate, is_known
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.expressions import ImpulseResponse, RationalFunction
from lmscli.commands.shared.filters.impulses import USUAL_LAGS, parse_sequence
from lmscli.commands.shared.filters.rational import VARIABLES, NotRational, Variable, ratio_of
from lmscli.errors import InputError, Source, counted
from lmscli.grading.answers import own_names
from lmscli.grading.book_notation import EQUALS, applied_name, items_of, respelled, split_outside
from lmscli.report.entries import Report, Value
from lmscli.report.judgement import Examiner, Judgement, Reading
from lmscli.report.rounding import Leeway, Reader, decimals_in, verdicts_of, worst
from lmscli.solver.laurent import Laurent
from lmscli.solver.transfer import circle_point
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Name, Node, Operation, names_in, rewritten
from lmscli.syntax.vocabulary import canonical_name

_DELAY = "\nz"
_SAMPLE = "sample at n"
_MOST_POINTS = 16
_SPARE_LAGS = 6
_MOST_GAPS = 3
_DELAYED = re.compile(r"\*?\s*(?<![^\W\d])(?:x|δ|delta)\s*[\[(]\s*[nk]\s*(?:([-+−])\s*(\d+)\s*)?[\])]")
_SEQUENCE = re.compile(r"[\[(]\s*[znk]\s*([-+−]\s*\d+\s*)?[\])]\s*\Z")
_FUNCTION = re.compile(r"\s*[^\W\d]\w*\s*[\[(].*[\])]\s*")


def taps_named(report: Report, name: str) -> tuple[Report, str] | None:
    """Return the key that a book's name stands for in --check: w or W(z) for the taps, and w0 or w[0] for one."""
    if re.fullmatch(r"[wh]|[WH]\(z\)", name):
        return report, "taps"
    tap = re.fullmatch(r"[wh](?:_?(\d+)|\[(\d+)\])", canonical_name(name))
    return (report, f"taps.w{tap[1] or tap[2]}") if tap else None


def judge_taps(judge: Examiner, truth: Value) -> Judgement | None:
    """Read W(z) = w₀ + w₁z⁻¹ + …, w₀x[n] + w₁x[n−1] + …, w₀δ[n] + w₁δ[n−1] + …, or a formula in k."""
    text, label = _right_side(judge)
    if judge.path or text is None:
        return None
    has_z = "z" in label or _is_free(judge, "z", text) or _is_free(judge, "Z", text)
    delayed = _DELAYED.sub(_as_factor, text)
    if _is_free(judge, "k", delayed) or not (has_z or delayed != text):
        return judge_sequence(judge, truth)
    node = parse_formula(Source(delayed, judge.answer.origin))
    samples = [name for name in names_in(node) if name.startswith(_SAMPLE)]
    if samples and not _is_combination(node, samples):
        return Judgement("wrong", remark="Each term must be a multiple of one sample.")

    def in_powers(part: Node) -> Node | None:
        if isinstance(part, Name) and part.name in samples:
            return Operation("^", (Name(_DELAY), parse_formula(Source(part.name.removeprefix(_SAMPLE)))))
        return Name(_DELAY) if has_z and part in (Name("z"), Name("Z")) else None

    node = own_names(rewritten(node, in_powers), judge.names)
    try:
        found = _polynomial(node)
    except NotRational:
        return Judgement("wrong", remark="It is not a polynomial in z⁻¹, so it is not a filter of finitely many taps.")
    if stray := [power for power, _ in found.terms() if not 0 <= power < len(truth)]:
        taps = f"{counted(len(truth), 'tap')} the powers of z run from 0 to {1 - len(truth)}"
        return Judgement("wrong", remark=f"It has a term in z^{-stray[0]}, but with {taps}.")

    def read(tree: Node) -> list[Scalar]:
        coefficients = _polynomial(tree)
        return [coefficients[power] for power in range(len(truth))]

    return _judgement(judge.leeway, node, read, truth, _DELAY)


def judge_sequence(judge: Examiner, truth: Value) -> Judgement | None:
    """Read a formula in the lag, from lag 0, as the options that take a sequence do."""
    text, _ = _right_side(judge)
    if judge.path or text is None or not any(_is_free(judge, letter, text) for letter in USUAL_LAGS):
        return None
    return _at_lags(judge, text, dict(enumerate(truth)))


def judge_impulse_response(judge: Examiner, truth: ImpulseResponse) -> Judgement:
    """Judge a formula in the lag at as many lags as fix the response. A causal one is judged from lag 0 on."""
    reach = truth.reach + _SPARE_LAGS
    lags = range(0 if truth.is_causal else truth.centre - reach, truth.centre + reach + 1)
    judgement = _at_lags(judge, _one_formula(judge), {lag: truth.system(lag) for lag in lags}, is_function=True)
    return Judgement(judgement.verdict, trees=judgement.trees)


def judge_rational_function(judge: Examiner, truth: RationalFunction) -> Judgement:
    """Judge a transfer function or a spectrum, which may be written in z or in a frequency."""
    source = Source(_one_formula(judge), judge.answer.origin)
    node = parse_formula(source)
    free = [each for each in VARIABLES if each.name in names_in(node) and not _is_symbol(each.name)]
    variable = free[0] if free else truth.variable
    node = own_names(node, {*judge.names, variable.name})
    trees = [_without(node, variable.name)]
    top, bottom = truth.fraction
    try:
        mine = ratio_of(node, variable)
    except NotRational:
        return Judgement("wrong", remark="It is not a quotient of polynomials in z.", trees=trees)
    if (mine.top * bottom).equals(top * mine.bottom):
        return Judgement("correct", trees=trees)
    if not decimals_in(node):
        return Judgement("wrong", trees=trees)
    count = min(top.degree + bottom.degree + mine.top.degree + mine.bottom.degree + 3, _MOST_POINTS)
    points = [point for point in map(circle_point, range(count)) if not bottom.at(point).is_zero()]

    def read(tree: Node) -> list[Scalar]:
        ratio = ratio_of(tree, variable)
        return [] if any(ratio.bottom.at(point).is_zero() for point in points) else list(map(ratio.at, points))

    truths = [top.at(point) / bottom.at(point) for point in points]
    verdict = worst(verdicts_of(node, read, truths, judge.leeway._replace(is_function=True)))
    return Judgement("rounded" if verdict == "rounded" else "wrong", trees=trees)


def judge_at_points(letter: str, points: Sequence[Scalar], judge: Examiner, truth: Scalar) -> Judgement:
    """Judge a function of one letter, which may be piecewise, by its values at these points.

    A point at which the answer has no value is passed over, as sin(k)/k has none at 0.
    """
    node = own_names(parse_sequence(Source(_one_formula(judge), judge.answer.origin))[0], {*judge.names, letter})
    if letter == "f":
        angles = [Name(each.name) for each in VARIABLES if each.kind == "radians" and not _is_symbol(each.name)]
        node = rewritten(node, lambda part: parse_formula(Source("2*pi*f")) if part in angles else None)
    truths = {}
    for point in points:
        with suppress(InputError), current().aside():
            evaluate(node, {letter: point})
            truths[point] = truth.substituted({letter: point})
    if len(truths) < len(points) - _MOST_GAPS:
        return Judgement("wrong", remark=f"It has no value for some {letter}.")

    def read(tree: Node) -> list[Scalar]:
        return [evaluate(tree, {letter: point}) for point in truths]

    judgement = _judgement(judge.leeway._replace(is_function=True), node, read, list(truths.values()), letter)
    return Judgement(judgement.verdict, trees=judgement.trees)


def _at_lags(judge: Examiner, text: str, truths: dict[int, Scalar], is_function: bool = False) -> Judgement:
    """Judge a formula in k, or in another of the usual letters for a lag, against the values at some lags."""
    node = parse_sequence(Source(text, judge.answer.origin))[0]
    letter = next((each for each in USUAL_LAGS if each in names_in(node) and not _is_symbol(each)), "k")
    node = own_names(node, {*judge.names, letter})

    def read(tree: Node) -> list[Scalar]:
        return [evaluate(tree, {letter: scalar(lag)}) for lag in truths]

    leeway = judge.leeway._replace(is_function=is_function)
    return _judgement(leeway, node, read, list(truths.values()), letter)


def _is_symbol(name: str) -> bool:
    return name in current().symbols or is_known(name)


def _one_formula(judge: Examiner) -> str:
    if (text := _right_side(judge)[0]) is None:
        raise judge.answer.error("This key is one formula.", "Give it alone, or after its name and an equals sign.")
    return text


def _without(node: Node, letter: str) -> Node:
    """Return the tree with a constant for its variable, so that only names which the problem lacks stand out."""
    return rewritten(node, lambda part: Name("pi") if part == Name(letter) else None)


def judge_autocorrelation(judge: Examiner, truth: Value) -> Judgement | None:
    """Read a formula in k, or the lags on both sides of 0, for r[−k] is the conjugate of r[k]."""
    judgement = judge_sequence(judge, truth) or judge.plainly(judge.answer.text, truth)
    if judgement.misshapen is None or judge.path:
        return judgement
    both = judge.plainly(judge.answer.text, [*(value.conjugate() for value in truth[:0:-1]), *truth])
    return judgement if both.verdict == "wrong" else Judgement(both.verdict)


def _right_side(judge: Examiner) -> tuple[str | None, str]:
    """Return the one formula that the answer is, if it is one, and the brackets of a left side such as W(z)."""
    text = respelled(judge.answer.text)
    if judge.answer.items or len(items_of(text)) > 1:
        return None, ""
    *left, right = split_outside(text, EQUALS)
    labels = [_SEQUENCE.search(side) for side in left]
    if not all(
        label or _FUNCTION.fullmatch(side) or applied_name(side, ()) or side.strip().isalpha()
        for label, side in zip(labels, left, strict=True)
    ):
        return None, ""
    return right, "".join(label[0] for label in labels if label)


def _is_free(judge: Examiner, letter: str, text: str) -> bool:
    """Return whether the text uses the letter, and the problem does not."""
    is_used = re.search(rf"(?<![^\W\d]){letter}(?![^\W⁰¹²³⁴-⁹])", text)
    return bool(is_used) and letter not in judge.names and not is_known(letter)


def _as_factor(sample: re.Match[str]) -> str:
    """Write a delayed sample as a factor, so that 5/21 x[n−1] has its usual reading."""
    before = sample.string[: sample.start()].rstrip()
    times = "*" if before and before[-1] not in "+-−(·×" else ""
    return f"{times}{{{_SAMPLE}{'+' if sample[1] == '+' else '-'}{sample[2] or 0}}}"


def _is_combination(node: Node, samples: list[str]) -> bool:
    try:
        return None not in linear_terms(node, samples)
    except NotLinear:
        return False


def _judgement(leeway: Leeway, node: Node, read: Reader, truth: list[Scalar], letter: str) -> Judgement:
    verdicts = verdicts_of(node, read, truth, leeway)
    wrong = tuple(place for place, verdict in enumerate(verdicts) if verdict == "wrong")
    return Judgement(worst(verdicts), read(node), wrong, reading=Reading(node, read), trees=[_without(node, letter)])


def _polynomial(node: Node) -> Laurent:
    """Return the expression as a polynomial in z and z⁻¹. Raises NotRational if it is none."""
    ratio = ratio_of(node, Variable(_DELAY))
    if ratio.bottom.degree:
        raise NotRational("It leaves a remainder.")
    return ratio.top
