"""The highest point of a log-likelihood that has numbers and no closed form. Every digit of it is proved.

With one unknown, branch and bound rules out every other place. With more, a climb from several starts finds a point,
and Krawczyk's test proves that a strict local maximum lies within a tiny box around it.
"""

import math
import random
from collections.abc import Sequence
from contextlib import suppress

import sympy
from flint import acb, arb, arb_mat, ctx, fmpq_poly

from lmscli.algebra.balls import exact_value
from lmscli.algebra.deadline import within
from lmscli.algebra.formulas import Formula, Polynomial
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import rational
from lmscli.calculus.atoms import ZERO, Expr, NumericRoot, Unsolvable, is_defined
from lmscli.calculus.expansion import expand_in, reduced
from lmscli.calculus.quadrature.evaluation import ball, in_balls
from lmscli.calculus.quadrature.roots import turning_points
from lmscli.calculus.regions.cells import can_vanish, cells
from lmscli.calculus.regions.constraints import Region, span, symbols_of
from lmscli.errors import NotFound, OutOfTime
from lmscli.probability.samples.maximising import Move

_PROOF_SHARE = 0.15
_TRIED, _CLIMBED = 400, 6
_MOST_STEPS = 200
_CLIMB_BITS = 96
_MOST_TERMS = 200
Vector = list[arb]


def searched(
    height: Expr, unknowns: Sequence[Expr], region: Region, scales: Sequence[float], is_unimodal: bool
) -> Move:
    """Return the move to the highest point, whose rule is `local` if other places could not be ruled out.

    `scales` are sizes that the unknowns may have. A height that `is_unimodal` has no other local maximum. Raises
    NotFound if the height has symbols, or no maximum is found.
    """
    if others := (height.free_symbols | symbols_of(region)) - set(unknowns):
        names = ", ".join(sorted(own.name for own in others))
        raise NotFound(f"The maximum has no closed form, and it depends on {names}.", "Give values with --set.")
    slopes = [height.diff(own) for own in unknowns]
    if is_unimodal:
        with suppress(NotFound):  # the highest point may yet be on an edge
            point = _Climber(height, unknowns, region).summit(scales, True)
            return Move("search", dict(zip(unknowns, point, strict=True)), slopes, ZERO, ())
    if len(unknowns) == 1:
        with suppress(Unsolvable, OutOfTime):
            value = within(_PROOF_SHARE, lambda: _on_a_line(height, unknowns[0], region))
            return Move("search", {unknowns[0]: value}, slopes, ZERO, ())
    point = _Climber(height, unknowns, region).summit(scales, False)
    return Move("local", dict(zip(unknowns, point, strict=True)), slopes, ZERO, ())


def _on_a_line(height: Expr, own: Expr, region: Region) -> Expr:
    """Return the highest of the turning points and the ends. Raises Unsolvable unless it is proved the highest."""
    candidates, open_ends = [], []
    slope = height.diff(own)
    for low, high, _ in cells(region, own):
        places = _rational_roots(slope, own, low, high)
        candidates += turning_points(height, own, low, high) if places is None else places
        for end, side in ((low, 1), (high, -1)):
            if end.is_finite and is_defined(height.xreplace({own: end})):
                candidates.append(end)
            elif not (places and _falls_towards(end, places[0 if side == 1 else -1], slope, own)):
                open_ends.append((end, side))
    heights = [ball(height.xreplace({own: place})).real for place in candidates]
    if not candidates or not all(each.is_finite() for each in heights):
        raise Unsolvable
    best = max(range(len(heights)), key=lambda place: heights[place].mid())
    for end, side in open_ends:
        try:
            far = sympy.limit(height, own, end, "+" if side == 1 else "-")
        except (NotImplementedError, ValueError, TypeError, sympy.PoleError):
            raise Unsolvable from None
        if far != -sympy.oo and not (far.is_number and is_defined(far) and ball(far).real < heights[best]):
            raise Unsolvable
    if any(not other < heights[best] for place, other in enumerate(heights) if place != best):
        current().caution(
            "The likelihood is as high at another point, to all the digits computed. This is one of them."
        )
    return candidates[best]


def _rational_roots(slope: Expr, own: Expr, low: Expr, high: Expr) -> list[Expr] | None:
    """Return every root between two ends, in order, of a rational function with no pole there. Otherwise None."""
    formula = Formula(slope)
    if len(sympy.Add.make_args(slope)) > _MOST_TERMS or slope.has(sympy.Function) or formula.atoms != [own]:
        return None

    def roots(part: Polynomial) -> list[Expr]:
        terms = {int(sum(powers)): factor for powers, factor in part.terms()}
        found = []
        for factor, _ in fmpq_poly([terms.get(k, 0) for k in range(max(terms) + 1)]).factor()[1]:
            if factor.degree() == 1:
                found.append(rational(-factor[0] / factor[1]))
                continue
            for root in (each.real for each, _ in factor.complex_roots() if each.imag.is_zero()):
                start, end = (rational(exact_value(each)) for each in (root.lower(), root.upper()))
                found.append(NumericRoot(start, end - start))
        return sorted((each for each in found if low < _near(each) < high), key=_near)

    with ctx.workprec(4 * current().digits + 100):
        return None if roots(formula.quotient[1]) else roots(formula.quotient[0])


def _near(root: Expr) -> Expr:
    return root.args[0] if isinstance(root, NumericRoot) else root


def _falls_towards(end: Expr, nearest: Expr, slope: Expr, own: Expr) -> bool:
    """Return whether the height falls all the way to an end, from the root of its slope that is nearest to it."""
    way = sympy.sign(end - _near(nearest))
    between = _near(nearest) + way * (1 + abs(_near(nearest))) if end.is_infinite else (end + _near(nearest)) / 2
    return bool(ball(way * slope.xreplace({own: between})).real < 0)


class _Climber:
    """Newton's method on a smooth height, with steps that are shortened until they rise."""

    def __init__(self, height: Expr, unknowns: Sequence[Expr], region: Region) -> None:
        self.unknowns, self.region = unknowns, region
        slopes = [height.diff(own) for own in unknowns]
        if height.has(sympy.Abs, sympy.Piecewise, sympy.floor):
            raise NotFound("The likelihood has corners, and its highest point was not found.")
        self._height, self._slopes = in_balls(height), list(map(in_balls, slopes))
        self._bends = [[in_balls(slope.diff(own)) for own in unknowns[: row + 1]] for row, slope in enumerate(slopes)]
        self._gaps = [in_balls(part.expr) for part in region]

    def _at(self, point: Vector) -> dict[Expr, acb]:
        return dict(zip(self.unknowns, map(acb, point), strict=True))

    def height(self, point: Vector) -> arb:
        """Return the height, or −∞ outside the region."""
        at = self._at(point)
        value = self._height(at) if all(gap(at).real > 0 for gap in self._gaps) else acb(arb.nan())
        return value.real if value.is_finite() and value.imag.contains(0) else arb.neg_inf()

    def slope(self, point: Vector) -> arb_mat:
        """Return the gradient, as a column."""
        return arb_mat([[own(self._at(point)).real] for own in self._slopes])

    def curvature(self, point: Vector) -> arb_mat:
        """Return minus the Hessian."""
        lower, places = [[-own(self._at(point)).real for own in row] for row in self._bends], range(len(point))
        return arb_mat([[lower[max(j, k)][min(j, k)] for k in places] for j in places])

    def summit(self, scales: Sequence[float], is_unimodal: bool) -> list[Expr]:
        """Return the highest local maximum that is found. Raises NotFound if it cannot be proved to be one."""
        with ctx.workprec(_CLIMB_BITS):
            starts = sorted(self._starts(scales), key=lambda point: -float(self.height(point).mid()))
            tops = []
            for start in filter(lambda point: self.height(point).is_finite(), starts[:_CLIMBED]):
                tops.append(self._climbed(start))
                if is_unimodal:
                    with suppress(NotFound):
                        return self._proved(tops[-1])
            best = max(tops, key=lambda point: float(self.height(point).mid()), default=None)
        if best is None:
            raise NotFound("No value of the unknowns was found at which these observations can occur.")
        return self._proved(best)

    def _starts(self, scales: Sequence[float]) -> list[Vector]:
        generator, spans = random.Random(0), [tuple(map(float, span(self.region, own))) for own in self.unknowns]

        def drawn(low: float, high: float) -> float:
            if math.isfinite(high - low):
                return generator.uniform(low, high)
            size = generator.choice(scales) * (math.exp(generator.gauss(0, 1.5)) if generator.random() < 0.7 else 1)
            if math.isfinite(low) or math.isfinite(high):
                return low + abs(size) if math.isfinite(low) else high - abs(size)
            return size if generator.random() < 0.7 else -size

        return [[arb(drawn(*ends)) for ends in spans] for _ in range(_TRIED)]

    def _climbed(self, point: Vector) -> Vector:
        """Climb by Levenberg and Marquardt's rule: the damping falls after a step that rises, and grows otherwise."""
        damping, height, places = 1e-3, self.height(point), range(len(point))
        for _ in range(_MOST_STEPS):
            slope, curvature = self.slope(point).mid(), self.curvature(point).mid()
            while True:
                damped = arb_mat(curvature)
                for k in places:
                    damped[k, k] += damping * abs(curvature[k, k]) + arb(2) ** -200
                step = damped.solve(slope, nonstop=True)
                moved = [(point[k] + step[k, 0]).mid() for k in places]
                if (higher := self.height(moved)) > height:
                    break
                if (damping := damping * 8) > 1e12:
                    return point
            point, height, damping = moved, higher, damping / 16
        return point

    def _proved(self, point: Vector) -> list[Expr]:
        """Sharpen a point by Newton's method, and prove that a tiny box around it holds a strict local maximum."""
        bits, places = 4 * current().digits + 100, range(len(point))
        with ctx.workprec(2 * bits + 200):
            for _ in range(bits.bit_length() + 4):
                step = self.curvature(point).mid().solve(self.slope(point).mid(), nonstop=True)
                point = [(point[k] + step[k, 0]).mid() for k in places]
            if all(own.is_finite() for own in point):
                radii = [((abs(own) + arb(2) ** -64) * arb(2) ** -bits).mid() for own in point]
                box = [own + radius * arb(0, 1) for own, radius in zip(point, radii, strict=True)]
                curvature = self.curvature(box)
                inverse = curvature.mid().inv(nonstop=True).mid()
                identity = arb_mat([[int(j == k) for k in places] for j in places])
                offsets = arb_mat([[radius * arb(0, 1)] for radius in radii])
                image = inverse * self.slope(point) + (identity - inverse * curvature) * offsets
                minors = (arb_mat([[curvature[j, k] for k in range(n + 1)] for j in range(n + 1)]) for n in places)
                is_inside = self.height(box).is_finite() and all(abs(image[k, 0]) < radii[k] for k in places)
                if is_inside and all(minor.det() > 0 for minor in minors):
                    exact = [[rational(exact_value(own)) for own in pair] for pair in zip(point, radii, strict=True)]
                    return [NumericRoot(middle - radius, 2 * radius) for middle, radius in exact]
        raise NotFound(
            "No highest point of the likelihood was found: it may lie on an edge or at infinity, or not be unique.",
            "Bound the unknowns with --assume, or give some values with --set.",
        )


def is_full_exponential(log: Expr, unknowns: Sequence[Expr], statistics: Sequence[Expr], region: Region) -> bool:
    """Return whether a log-likelihood is Σ ηⱼ(θ)·Tⱼ − A(θ), with as many statistics T as unknowns and η regular.

    It is then concave in η, so a point in the region where its slope vanishes is its highest.
    """
    parts = expand_in(log, set(statistics))
    natural = [factor for term, factor in parts.items() if term != 1]
    if len(natural) != len(unknowns) or any(term != 1 and not term.is_Symbol for term in parts):
        return False
    determinant = reduced(sympy.Matrix(natural).jacobian(unknowns).det(method="berkowitz"))
    return determinant != 0 and not can_vanish(region, determinant.as_numer_denom()[0])
