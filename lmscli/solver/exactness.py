"""When a recursion gives up exact values for balls. Fractions lengthen with every step, and formulas faster still."""

from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scope import current

EXACT_BITS = 4_096
EXACT_FORMULA_STEPS = 6  # for constants such as exp(-1/20)
_EXACT_STEPS = 2_000  # even short fractions are slower than the methods for long runs
_STATE_BITS = 200_000  # of all its entries together


def has_outgrown(steps: int, *state: Matrix) -> bool:
    """Return whether a state that has taken this many steps should become numeric. With symbols it never can."""
    if current().symbols:
        return False
    if steps >= _EXACT_STEPS or not all(matrix.is_exact for matrix in exact_or_balls(*state)):
        return True
    entries = [entry for matrix in state for entry in matrix.entries()]
    if steps >= EXACT_FORMULA_STEPS and any(entry.is_formula for entry in entries):
        return True
    lengths = [entry.height_bits() for entry in entries]
    return max(lengths) > EXACT_BITS or sum(lengths) > _STATE_BITS


def rounded_state(state: Matrix) -> Matrix:
    """Return a state as balls. Its fractions are long from the steps taken, so their lengths are not recorded."""
    magnitudes = current().magnitudes
    spread = magnitudes.spread if magnitudes else 0
    balls = state.numeric()
    if magnitudes:
        magnitudes.spread = spread
    return balls
