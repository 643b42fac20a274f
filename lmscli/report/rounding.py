"""Whether an answer with decimals in it is a rounding of the truth.

A decimal stands for every number that rounds, or is cut, to it. Integers and fractions stand for themselves.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from flint import fmpq

from lmscli.algebra.evaluate import evaluate, number_value
from lmscli.algebra.scalar import ZERO, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.errors import InputError
from lmscli.syntax.tree import COMPARISONS, Name, Node, Number, Operation, rewritten, walk

Verdict = Literal["correct", "rounded", "wrong"]
Reader = Callable[[Node], list[Scalar]]
_WORST_LAST: tuple[Verdict, ...] = ("correct", "rounded", "wrong")


class Leeway(NamedTuple):
    """How far an answer with decimals may be from the truth, beyond its last place.

    `tolerance` is a relative error. With `is_lenient`, a single significant digit counts as a rounding too. With
    `is_function` the values are those of one function at several points, and share one scale.
    """

    tolerance: Scalar | None = None
    is_lenient: bool = False
    is_function: bool = False


class _Swing(NamedTuple):
    """The answer's values with one decimal at each end of what it stands for."""

    literal: Number
    low: list[Scalar]
    high: list[Scalar]
    counts: bool

    def moves(self, place: int) -> bool:
        return not self.low[place].equals(self.high[place])


def worst(verdicts: list[Verdict]) -> Verdict:
    """Return the worst of the verdicts: wrong before rounded, and rounded before correct."""
    return max(verdicts, key=_WORST_LAST.index)


def has_coarse_decimal(node: Node) -> bool:
    """Return whether the tree holds a decimal with only one significant digit."""
    return any(_significant_digits(literal.text) < 2 for literal in decimals_in(node))


def verdicts_of(
    node: Node, read: Reader, truths: list[Scalar], leeway: Leeway, is_capped: bool = True
) -> list[Verdict]:
    """Return a verdict on each value that `read` gets from the tree, or one `wrong` if their count is wrong.

    If `is_capped`, a rounding must also be near the truth in relative terms.
    """
    values = read(node)
    if len(values) != len(truths):
        return ["wrong"]
    equal = [_is_equal(value, truth) for value, truth in zip(values, truths, strict=True)]
    swings = [] if all(equal) else _swings(node, read, len(values), leeway)
    scale = _largest(truths) if swings and leeway.is_function else None
    verdicts: list[Verdict] = []
    for place, (value, truth) in enumerate(zip(values, truths, strict=True)):
        is_rounded = not equal[place] and swings and _is_rounding(value, truth, place, swings, leeway, is_capped, scale)
        verdicts.append("correct" if equal[place] else "rounded" if is_rounded else "wrong")
    return verdicts


def joint_verdict(node: Node, read: Reader, truths: list[Scalar], leeway: Leeway) -> Verdict:
    """Return one verdict on the coefficients of an expression, which may share a decimal.

    In 48 + 0.67(X − 70) the slope fixes what 0.67 stands for, and with that value the intercept must be right.
    """
    plain = worst(verdicts_of(node, read, truths, leeway))
    if plain == "correct" or (plain == "rounded" and leeway.tolerance):
        return plain
    swings, places = _swings(node, read, len(truths), leeway), range(len(truths))
    for place in places:
        moving = [swing for swing in swings if swing.counts and swing.moves(place)]
        if len(moving) == 1 and sum(map(moving[0].moves, places)) > 1:
            swing, (least, most) = moving[0], _stands_for(moving[0].literal.text)
            share = (truths[place] - swing.low[place]) / (swing.high[place] - swing.low[place])
            if share.symbols or not share.is_real() or (share * (1 - share)).sign() == -1:
                continue
            pinned = with_value(node, swing.literal, least + share * (most - least))
            if _is_equal(read(pinned)[place], truths[place]):
                return worst(["rounded", *verdicts_of(pinned, read, truths, leeway, is_capped=False)])
    return plain


def with_exact_thresholds(node: Node, thresholds: Sequence[Scalar], leeway: Leeway) -> Node | None:
    """Return the tree with each decimal in a comparison replaced by the threshold that it rounds, or None."""
    moved = node
    for part in walk(node):
        is_comparison = isinstance(part, Operation) and part.operator in COMPARISONS
        for literal in decimals_in(part) if is_comparison else ():
            for threshold in thresholds:
                if verdicts_of(literal, lambda tree: [evaluate(tree)], [threshold], leeway) == ["rounded"]:
                    moved = with_value(moved, literal, threshold)
    return None if moved is node else moved


def _swings(node: Node, read: Reader, count: int, leeway: Leeway) -> list[_Swing]:
    swings = []
    for literal in decimals_in(node):
        try:
            low, high = (read(with_value(node, literal, end)) for end in _stands_for(literal.text))
        except InputError:
            continue
        if len(low) == len(high) == count:
            swings.append(_Swing(literal, low, high, leeway.is_lenient or _significant_digits(literal.text) > 1))
    return swings


def _largest(values: Sequence[Scalar]) -> Scalar:
    return max((abs(value) for value in values if not value.symbols), key=float, default=ZERO)


def _is_rounding(
    value: Scalar,
    truth: Scalar,
    place: int,
    swings: list[_Swing],
    leeway: Leeway,
    is_capped: bool,
    scale: Scalar | None,
) -> bool:
    samples = _real_samples([value, truth, *(end[place] for swing in swings for end in (swing.low, swing.high))])
    size = _largest([sample[1] for sample in samples])
    is_function = scale is not None or bool(truth.symbols)
    reach = _largest([size, scale or ZERO])
    for mine, right, *moved in samples:
        ends = zip(moved[::2], moved[1::2], swings, strict=True)
        shifts = [(a - mine, b - mine, swing.counts) for a, b, swing in ends if not (a.equals(mine) and b.equals(mine))]
        error = right - mine
        if error.is_zero() or (shifts and leeway.tolerance and (abs(error) - leeway.tolerance * size).sign() != 1):
            continue
        ranges = [sorted((a, b), key=lambda end: end.sign() or 0) for a, b, counts in shifts if counts]
        below, above = (sum((pair[side] for pair in ranges), ZERO) for side in (0, 1))
        if (error - below).sign() == -1 or (error - above).sign() == 1:
            return False
        # Loose decimals that cancel, as in 10.0 − 9.9, could otherwise stretch to cover a plainly wrong answer.
        loosest = reach / (2 if leeway.is_lenient else 10 if len(ranges) == 1 or is_function else 100)
        if is_capped and (abs(error) - loosest).sign() == 1:
            return False
    return bool(samples)


def _is_equal(value: Scalar, truth: Scalar) -> bool:
    return not (value.symbols and not truth.is_exact) and value.agrees_with(truth)


def _real_samples(values: list[Scalar]) -> list[list[Scalar]]:
    """Return the values' real and imaginary parts. With symbols, return them at each of many sample points."""
    samples = [values]
    if any(value.symbols for value in values):
        if not all(value.is_exact for value in values):
            return []
        import sympy

        from lmscli.algebra.signs import sample_points
        from lmscli.algebra.symbolic import ball_of

        points = sample_points(sympy.Tuple(values[0].expr(), values[1].expr()))
        balls = [[ball_of(value.expr(), point) for value in values] for point in points]
        samples = [list(map(scalar, row)) for row in balls if row[1].is_finite()]
        if not all(value.value.is_finite() for sample in samples for value in sample):
            return []
    return [[getattr(value, part) for value in sample] for sample in samples for part in ("real", "imag")]


def decimals_in(node: Node) -> list[Number]:
    """Return the numbers in the tree that are written with a point or an exponent."""
    return [part for part in walk(node) if isinstance(part, Number) and not part.text.isdigit()]


def _significant_digits(text: str) -> int:
    return len(text.lower().partition("e")[0].replace(".", "").lstrip("0"))


def last_place(text: str) -> fmpq:
    """Return the unit of the last place of a decimal as it was typed: 1/100 for `2.50`."""
    figures, _, exponent = text.lower().partition("e")
    return fmpq(10) ** (int(exponent or 0) - len(figures.partition(".")[2]))


def _stands_for(text: str) -> tuple[Scalar, Scalar]:
    """Return the range of a decimal: from half a unit in its last place below, to just under one unit above."""
    figures, _, exponent = text.lower().partition("e")
    value, unit = number_value(figures), last_place(figures)
    scale = evaluate(Number(f"1e{exponent or 0}"))  # numeric, if it is too large to be exact
    return scalar(value - unit / 2) * scale, scalar(value + unit * (1 - fmpq(1, 10**30))) * scale


def decimal_ranges(node: Node, leeway: Leeway) -> list[tuple[Number, Scalar, Scalar]]:
    """Return each decimal that may be a rounding, with the least and the greatest number that it stands for."""
    found = []
    for literal in decimals_in(node):
        typed = scalar(number_value(literal.text))
        ends = [*_stands_for(literal.text)] if leeway.is_lenient or _significant_digits(literal.text) > 1 else []
        if leeway.tolerance and not typed.is_zero():
            ends += [typed / (1 + leeway.tolerance), typed / (1 - leeway.tolerance)]
        if ends:
            found.append((literal, min(ends, key=lambda end: end.value), max(ends, key=lambda end: end.value)))
    return found


def with_value(node: Node, literal: Node, value: Scalar) -> Node:
    """Return the tree with a value in place of one literal. It stays valid until the enclosing `aside` ends."""
    settings = current().settings
    name = Name(f"\t{len(settings)}")
    settings[name.name] = value
    return rewritten(node, lambda part: name if part is literal else None)
