"""Whether the decimals of an answer can be the roundings of numbers that solve some equations."""

from collections.abc import Callable, Sequence

from flint import fmpq

from lmscli.algebra.balls import exact_value
from lmscli.algebra.matrix import Matrix, ones
from lmscli.algebra.scalar import ONE, Scalar, scalar
from lmscli.report.judgement import Reading, Undecided
from lmscli.report.rounding import Leeway, decimal_ranges, with_value
from lmscli.solver.least_squares import Equations, Sums

_MOST_DECIMALS = 100
_STEPS = 4
_GRAIN = 10**9
_SLACK = fmpq(1, 1000)  # of a unit in the last place


def rounds_a_solution(reading: Reading, miss: Callable[[list[Scalar]], list[Scalar]], leeway: Leeway) -> bool:
    """Return whether some numbers that the decimals stand for make `miss` of the answer's values zero.

    This is bounded least squares in each decimal's share of its range, repeated with the same slopes in case the
    equations are not linear. Raises Undecided for very many decimals, or for a near miss that holds symbols.
    """
    ranges = decimal_ranges(reading.tree, leeway)

    def miss_at(shares: Sequence[Scalar]) -> list[Scalar]:
        tree = reading.tree
        for (literal, low, high), share in zip(ranges, shares, strict=True):
            tree = with_value(tree, literal, low + share * (high - low))
        return [part for value in miss(reading.read(tree)) for part in (value.real, value.imag)]

    if not ranges:
        return False
    if len(ranges) > _MOST_DECIMALS:
        raise Undecided(f"Another right value is sought for up to {_MOST_DECIMALS} decimals.", "Give exact values.")
    shares = [ONE / 2] * len(ranges)
    misses = miss_at(shares)
    ends = [miss_at([*shares[:place], ONE, *shares[place + 1 :]]) for place in range(len(ranges))]
    slopes = [[2 * (end[row] - value) for end in ends] for row, value in enumerate(misses)]
    moving = [row for row, own in enumerate(slopes) if not all(slope.is_zero() for slope in own)]
    if not moving or any(not value.is_zero() for row, value in enumerate(misses) if row not in moving):
        return False
    if any(value.symbols for row in moving for value in (misses[row], *slopes[row])):
        raise Undecided("It has both decimals and symbols.", "Give exact values, or use --set.")
    units = [max(abs(_middle(slope)) for slope in slopes[row]) for row in moving]

    def in_units(rows: Sequence[Sequence[Scalar]]) -> Matrix:
        pairs = zip(moving, units, strict=True)
        return Matrix.of([[_coarse(_middle(value) / unit) for value in rows[row]] for row, unit in pairs])

    jacobian = in_units(slopes)
    for _ in range(_STEPS):
        gaps = in_units([[value] for value in misses])
        if all(abs(gap.value) <= _SLACK for gap in gaps.entries()):
            return True
        shares = _within_unit_box(jacobian, jacobian @ Matrix.column(shares) - gaps)
        misses = miss_at(shares)
    return all(abs(gap.value) <= _SLACK for gap in in_units([[value] for value in misses]).entries())


def _middle(value: Scalar) -> fmpq:
    return exact_value(value.ball().real.mid()) if value.rational is None else value.rational


def _coarse(value: fmpq) -> Scalar:
    return scalar(fmpq((value * _GRAIN).round(), _GRAIN))


def _within_unit_box(matrix: Matrix, target: Matrix) -> list[Scalar]:
    """Return the x from 0 to 1 that minimises ‖matrix·x − target‖."""
    from lmscli.solver.inequalities import BoundedFit

    size, identity = matrix.width, Matrix.identity(matrix.width)
    box = Equations(identity.above(-identity), Matrix.zeros(size, 1).above(-ones(size)))
    fit = BoundedFit(Sums.of(matrix, target), box, penalty=identity * (ONE / _GRAIN))
    return [_coarse(_middle(share)) for share in fit.solution.entries()]
