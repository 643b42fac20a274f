"""An equation in another form than the fitted one, such as a*b^x for a*exp(-k*x).

Its decimals are fitted to the true curve. If some values of them make the two curves one, each decimal is judged
against its value.
"""

from collections.abc import Sequence

import numpy as np
from flint import arb, ctx

from lmscli import limits
from lmscli.algebra.balls import exact_value
from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.evaluate import evaluate, number_value
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar, scalar
from lmscli.commands.nls.problem import CurveProblem, real_balls
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.expansion import Point, midpoints, solve_definite, values_at
from lmscli.commands.shared.curves.rows import MatrixRows, Rows, as_array, as_balls
from lmscli.commands.shared.fits.figures import sampled_rows
from lmscli.errors import InputError, Source
from lmscli.inputs.tables.sampling import spread
from lmscli.report.rounding import Leeway, Verdict, decimals_in, has_coarse_decimal, last_place, verdicts_of, worst
from lmscli.report.style import Style
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Name, Node, Number, rewritten

_ROWS = 64
_STEPS = 16
_LEAST_BITS = 128
_FURTHER_PLACES = 20


def verdict_in_form(node: Node, problem: CurveProblem, truth: Sequence[Scalar], leeway: Leeway) -> tuple[Verdict, str]:
    """Judge an equation of any form against the curve with the parameters `truth`; add a remark if it is wrong."""
    may_be_coarse = leeway.is_lenient or leeway.tolerance is not None
    decimals = [decimal for decimal in decimals_in(node) if may_be_coarse or not has_coarse_decimal(decimal)]
    try:
        meant = _meant(node, decimals, problem, real_balls(truth))
    except InputError:
        meant = None
    if meant is None:
        return "wrong", "It is another curve, not the fitted one in another form."
    verdicts = [
        verdicts_of(x, lambda tree: [evaluate(tree)], [y], leeway)[0] for x, y in zip(decimals, meant, strict=True)
    ]
    if (verdict := worst(["correct", *verdicts])) != "wrong":
        return verdict, ""
    right = [parse_formula(Source(decimal_text(value, Style().digits))) for value in meant]
    return verdict, f"In this form it is {to_text(_replaced(node, decimals, right))}."


def _replaced(node: Node, decimals: Sequence[Number], others: Sequence[Node]) -> Node:
    by_place = dict(zip(map(id, decimals), others, strict=True))
    return rewritten(node, lambda part: by_place.get(id(part)))


def _meant(node: Node, decimals: Sequence[Number], problem: CurveProblem, truth: Point) -> list[Scalar] | None:
    """Values of the decimals that give the true curve, far past their own digits: of many, those nearest as typed."""
    if len(decimals) > 2 * limits.NONLINEAR_PARAMETERS:
        return None
    names = [f"\n{place}" for place in range(len(decimals))]
    bits = min(ctx.prec, _LEAST_BITS + 4 * max((len(decimal.text) for decimal in decimals), default=0))
    curve = Curve(_replaced(node, decimals, [*map(Name, names)]), names, problem.predictors)
    with ctx.workprec(3 * bits):
        rows, point = _places(problem), midpoints(arb(number_value(decimal.text)) for decimal in decimals)
        units = midpoints(arb(last_place(decimal.text)) for decimal in decimals)

        def values(model: Curve, slots: Sequence[int], at: Point) -> np.ndarray:
            columns = rows.columns()
            given = {term: rows.term(term, columns, is_optional=True) for term in model.inputs}
            return as_array(as_balls(values_at(model, slots, at, given), rows.height))

        (balls,), (target,) = (values(problem.curve, [problem.curve.value], at) for at in (truth, [*midpoints(truth)]))
        # A form may lack a value at a few places, as 1/(a + b/x) does at 0.
        is_defined = np.array([ball.is_finite() for ball in balls])
        is_kept = is_defined & [
            x.is_finite() for x in values(curve, [curve.value, *curve.derivatives], [*point]).sum(0)
        ]
        if 2 * is_kept.sum() <= is_defined.sum():
            return None
        floor = max(abs(ball).upper() for ball in target[is_kept]) / arb(2) ** bits
        for _ in range(_STEPS):
            table = values(curve, [curve.value, *curve.derivatives], [*point])[:, is_kept]
            miss, slopes = target[is_kept] - table[0], table[1:] * units[:, None]
            if all(abs(x) <= ball.rad() + floor for x, ball in zip(miss, balls[is_kept], strict=True)):
                return [*map(_without_noise, point, decimals)]
            if not decimals:
                break
            # The slight damping takes the shortest step where decimals are redundant, as in 2.1*(4.7*x).
            normal = slopes @ slopes.T
            damping = np.eye(len(point), dtype=int) * (normal.trace() / arb(2) ** (2 * bits))
            step = solve_definite(normal + damping, slopes @ miss)
            if step is None or not all(abs(move) < 2**bits for move in step):
                break
            point = midpoints(point + step * units)
    return None


def _without_noise(value: arb, decimal: Number) -> Scalar:
    """So that a value such as 0 or 2.5 is exactly that."""
    grain = last_place(decimal.text) / 10**_FURTHER_PLACES
    return scalar((exact_value(value) / grain).round() * grain)


def _places(problem: CurveProblem) -> Rows:
    """Rows from all over the data, and points between them: a curve that only meets the data's is another one."""
    names = problem.predictors
    sample = sampled_rows(problem.columns, [*map(Name, names)]).rows() if names else [[]]
    rows = sorted({tuple(map(float, row)): row for row in sample}.items())
    chosen = Matrix.of([rows[place][1] for place in spread(len(rows), _ROWS)])
    following = chosen.take([*range(1, chosen.height), 0])
    between = [chosen + (following - chosen) * (ONE * share / 29) for share in (5, 13, 22)]
    return MatrixRows(names, range(4 * chosen.height), str, chosen.above(*between))
