import numpy as np
import pytest

from lmscli.algebra.matrix import Matrix, ones
from lmscli.algebra.scalar import IMAGINARY, ONE, scalar
from lmscli.algebra.scope import current
from lmscli.solver.normal import NormalSystem
from lmscli.solver.recursive import Prior, Recursion, WeightedRows


def exact_matrix(values):
    return Matrix.of([[scalar(int(x.real)) + IMAGINARY * int(x.imag) for x in row] for row in values])


@pytest.mark.parametrize("seed", range(8))
def test_a_fixed_precision_is_enough_however_far_old_rows_fade(seed):
    """Runs of rows in random subspaces. The oldest fade by 2⁻⁷⁰⁰ or more, and the balls have 128 bits."""
    random, size, forgetting = np.random.default_rng(seed), 2 + seed % 3, ONE / 2**10

    def draw(*shape):
        return random.integers(-4, 5, shape) + 1j * (seed % 2) * random.integers(-4, 5, shape)

    has_prior = seed >= 4
    runs = [draw(35, rank) @ draw(rank, size) for rank in (1 if has_prior else size, size - 1, 1)]
    values = exact_matrix(np.c_[np.vstack(runs), draw(105, 1)])
    prior = Prior(ones(size), Matrix.identity(size)) if has_prior else None
    recursion = Recursion(size, forgetting, prior, is_exact=False)
    recursion.add(WeightedRows(values).part(range(104)))
    update = recursion.update(WeightedRows(values).part(range(104, 105)), with_covariance=True)

    places = range(size)
    gram = values.H @ values.rows_scaled([forgetting**age for age in range(104, -1, -1)])
    faded = Matrix.identity(size) * (forgetting**105 * has_prior)
    spread = NormalSystem(gram.take(places, places) + faded).pseudo_inverse
    solution = spread @ (gram.take(places, [size]) + faded @ ones(size))
    for found, expected in ((update.estimate, solution), (update.covariance, spread)):
        scale = max(abs(entry.ball()).mid() for entry in expected.entries())
        assert all(abs(entry.ball()) < scale * 1e-17 for entry in (found - expected).entries())
    assert not current().missing_digits
