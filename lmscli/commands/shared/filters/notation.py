"""Answers in the notation of signals: taps as a polynomial in z⁻¹, and a sequence as a formula in the lag."""

import re

from lmscli import limits
from lmscli.algebra.evaluate import evaluate, is_known
from lmscli.algebra.scalar import ONE, ZERO, Scalar, scalar
from lmscli.commands.shared.filters.impulses import with_impulses
from lmscli.errors import InputError, Source, counted
from lmscli.grading.answers import own_names
from lmscli.grading.book_notation import EQUALS, applied_name, items_of, respelled, split_outside
from lmscli.report.entries import Value
from lmscli.report.judgement import Examiner, Judgement, Reading
from lmscli.report.rounding import Reader, verdicts_of, worst
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Name, Node, Operation, names_in, rewritten

# The coefficient of each power of z⁻¹ that is not zero.
Polynomial = dict[int, Scalar]

_DELAY = "\nz"
_SAMPLE = "sample at n"
_MOST_EXPANDED = 100
_DELAYED = re.compile(r"\*?\s*(?<![^\W\d])(?:x|δ|delta)\s*[\[(]\s*[nk]\s*(?:([-+−])\s*(\d+)\s*)?[\])]")
_SEQUENCE = re.compile(r"[\[(]\s*[znk]\s*([-+−]\s*\d+\s*)?[\])]\s*\Z")


class _NotPolynomial(InputError):
    """An expression is not a polynomial in z and z⁻¹."""

    pass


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
    except _NotPolynomial:
        return Judgement("wrong", remark="It is not a polynomial in z⁻¹, so it is not a filter of finitely many taps.")
    if stray := [power for power in found if not 0 <= power < len(truth)]:
        taps = f"{counted(len(truth), 'tap')} the powers of z run from 0 to {1 - len(truth)}"
        return Judgement("wrong", remark=f"It has a term in z^{-stray[0]}, but with {taps}.")

    def read(tree: Node) -> list[Scalar]:
        coefficients = _polynomial(tree)
        return [coefficients.get(power, ZERO) for power in range(len(truth))]

    return _judgement(judge, node, read, truth, _DELAY)


def judge_sequence(judge: Examiner, truth: Value) -> Judgement | None:
    """Read a formula in the lag k, from k = 0, as the options that take a sequence do."""
    text, _ = _right_side(judge)
    if judge.path or text is None or not _is_free(judge, "k", text):
        return None
    source = Source(re.sub(r"(δ|delta)\[([^\]]*)\]", r"delta(\2)", text).replace("δ", "delta"), judge.answer.origin)
    node = own_names(with_impulses(parse_formula(source, ("delta",))), {*judge.names, "k"})

    def read(tree: Node) -> list[Scalar]:
        return [evaluate(tree, {"k": scalar(lag)}) for lag in range(len(truth))]

    return _judgement(judge, node, read, truth, "k")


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
        label or applied_name(side, ()) or side.strip().isalpha() for label, side in zip(labels, left, strict=True)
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


def _judgement(judge: Examiner, node: Node, read: Reader, truth: list[Scalar], letter: str) -> Judgement:
    verdicts = verdicts_of(node, read, truth, judge.leeway)
    wrong = tuple(place for place, verdict in enumerate(verdicts) if verdict == "wrong")
    without = rewritten(node, lambda part: Name("pi") if part == Name(letter) else None)
    return Judgement(worst(verdicts), read(node), wrong, reading=Reading(node, read), trees=[without])


def _polynomial(node: Node) -> Polynomial:
    """Return the expression as a polynomial in z and z⁻¹, by long division. Raises _NotPolynomial if it is none."""
    rest, divisor = _fraction(node)
    if not divisor:
        raise InputError("This divides by zero.", span=node.span)
    quotient: Polynomial = {}
    last = max(rest, default=0) - max(divisor)
    while rest:
        power = min(rest) - min(divisor)
        if power > last:
            raise _NotPolynomial("It leaves a remainder.")
        quotient[power] = rest[min(rest)] / divisor[min(divisor)]
        rest = _sum(rest, _product({power: -quotient[power]}, divisor))
    return quotient


def _fraction(node: Node) -> tuple[Polynomial, Polynomial]:
    """Return a numerator and a denominator."""
    if _DELAY not in names_in(node):
        return _sum({0: evaluate(node)}, {}), {0: ONE}
    match node:
        case Name():
            return {-1: ONE}, {0: ONE}
        case Operation("neg", (operand,)):
            top, bottom = _fraction(operand)
            return _product(top, {0: -ONE}), bottom
        case Operation("inv", (operand,)):
            top, bottom = _fraction(operand)
            return bottom, top
        case Operation("+" | "*" as operator, (first, *others)):
            top, bottom = _fraction(first)
            for above, below in map(_fraction, others):
                top = _product(top, above) if operator == "*" else _sum(_product(top, below), _product(above, bottom))
                bottom = _product(bottom, below)
            return top, bottom
        case Operation("^", (base, exponent)) if _DELAY not in names_in(exponent):
            if (power := evaluate(exponent).integer) is not None:
                top, bottom = (_power(part, abs(power), node) for part in _fraction(base))
                return (top, bottom) if power >= 0 else (bottom, top)
    raise _NotPolynomial("It is not rational in z.")


def _sum(first: Polynomial, second: Polynomial) -> Polynomial:
    total = {power: first.get(power, ZERO) + second.get(power, ZERO) for power in first.keys() | second.keys()}
    return {power: value for power, value in total.items() if not value.is_zero()}


def _product(first: Polynomial, second: Polynomial) -> Polynomial:
    total: Polynomial = {}
    for power, value in first.items():
        for other, factor in second.items():
            total[power + other] = total.get(power + other, ZERO) + value * factor
    return _sum(total, {})


def _power(base: Polynomial, exponent: int, node: Node) -> Polynomial:
    degree = exponent * max([1, *map(abs, base)])
    if degree > (most := limits.MATRIX_SIDE if len(base) < 2 else _MOST_EXPANDED):
        raise InputError(f"This is of a degree in z past the limit of {most:,}.", span=node.span)
    if len(base) == 1:
        return {power * exponent: value**exponent for power, value in base.items()}
    result = {0: ONE}
    for _ in range(exponent):
        result = _product(result, base)
    return result
