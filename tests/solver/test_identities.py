"""The defining identities, over every kind of number and every rank."""

import random

import numpy as np
import pytest

from lmscli.algebra.matrix import Matrix
from lmscli.solver.least_squares import Fit, Sums
from lmscli.solver.linear_lms import LinearEstimator, Moments
from lmscli.solver.noise import Weighting
from lmscli.solver.normal import NormalSystem
from lmscli.solver.projection import Projector, spanning_columns
from tests.support import exact, floats, solved, typed, value_of

UNITS = {"rational": "1/3", "complex": "i", "surd": "sqrt(2)", "complex surd": "sqrt(-3)", "symbolic": "a", "ball": "1"}
SHAPES = [(3, 2, 2), (2, 3, 2), (3, 3, 3), (4, 3, 2), (3, 3, 1), (2, 2, 0)]
everywhere = pytest.mark.parametrize(
    ("kind", "shape"), [(kind, shape) for kind in UNITS for shape in SHAPES], ids=lambda value: str(value)
)


class Draws:
    def __init__(self, kind, shape):
        self.kind, self.generator = kind, random.Random(f"{kind}{shape}")

    def full(self, height, width, share=0.5):
        unit = value_of("sin(1)").numeric() if self.kind == "ball" else value_of(UNITS[self.kind])
        draw = self.generator.randint
        entries = [draw(-9, 9) + unit * draw(1, 3) * (self.generator.random() < share) for _ in range(height * width)]
        return Matrix.filled(height, width, entries)

    def of_rank(self, height, width, rank):
        while True:
            matrix = self.full(height, rank) @ self.full(rank, width, share=0.5 * (self.kind != "symbolic"))
            if np.linalg.matrix_rank(as_array(matrix), tol=1e-9) == rank:
                return matrix

    def definite(self, size):
        factor = self.full(size, 1, share=0.5 * (self.kind != "symbolic"))
        return factor @ factor.H + Matrix.identity(size)


def as_array(matrix):
    values = [entry.substituted({"a": value_of("0.37")}).ball() for entry in matrix.entries()]
    return np.array([complex(value.mid()) for value in values]).reshape(matrix.shape)


@everywhere
def test_penrose_conditions(kind, shape):
    matrix = Draws(kind, shape).of_rank(*shape)
    system = NormalSystem(matrix.H @ matrix)
    inverse = system.solve(matrix.H)
    assert system.rank == shape[2]
    assert (matrix @ inverse @ matrix).equals(matrix)
    assert (inverse @ matrix @ inverse).equals(inverse)
    assert (matrix @ inverse).equals((matrix @ inverse).H)
    assert (inverse @ matrix).equals((inverse @ matrix).H)
    assert np.allclose(as_array(inverse), np.linalg.pinv(as_array(matrix), rcond=1e-10))


@everywhere
def test_projectors(kind, shape):
    matrix = Draws(kind, shape).of_rank(*shape)
    onto = {name: Projector(spanning_columns(matrix, name)).onto for name in ("columns", "rows", "null", "left-null")}
    for projector in onto.values():
        assert (projector @ projector).equals(projector)
        assert projector.equals(projector.H)
    assert (onto["columns"] + onto["left-null"]).equals(Matrix.identity(shape[0]))
    assert (onto["rows"] + onto["null"]).equals(Matrix.identity(shape[1]))
    assert (onto["columns"] @ matrix @ onto["rows"]).equals(matrix)
    assert onto["columns"].trace().equals(shape[2])


@everywhere
def test_the_weighted_residual_is_orthogonal(kind, shape):
    draws = Draws(kind, shape)
    matrix, response, noise = draws.of_rank(*shape), draws.full(shape[0], 1), draws.definite(shape[0])
    weighting = Weighting(noise, is_covariance=True)
    fit = Fit(Sums.of(matrix, response, weighting))
    assert (matrix.H @ weighting.times(response - matrix @ fit.solution)).is_zero()
    whiten = np.linalg.inv(np.linalg.cholesky(as_array(noise)))
    wanted = np.linalg.lstsq(whiten @ as_array(matrix), whiten @ as_array(response), rcond=1e-10)[0]
    assert np.allclose(as_array(fit.solution), wanted)


@everywhere
def test_the_error_is_uncorrelated_with_the_observations(kind, shape):
    draws = Draws(kind, shape)
    observed, target = draws.of_rank(*shape), draws.full(2, shape[1], share=0)
    moments = Moments(
        draws.full(2, 1), draws.full(shape[0], 1), target @ target.H, observed @ observed.H, target @ observed.H
    )
    estimator = LinearEstimator(moments)
    error = target - estimator.coefficients @ observed
    assert (error @ observed.H).is_zero()
    assert estimator.error_cov.equals(error @ error.H)
    assert (estimator.coefficients @ moments.mean_x + estimator.intercept).equals(moments.mean_theta)


def text_of(matrix):
    return typed([[entry.text() for entry in row] for row in matrix.rows()])


exactly = pytest.mark.parametrize(
    ("kind", "shape"), [(kind, shape) for kind in UNITS if kind != "ball" for shape in SHAPES[:5]], ids=str
)


@pytest.mark.slow
@exactly
def test_lmmse_agrees_with_linear_lms(kind, shape):
    draws = Draws(kind, shape)
    gain, prior = draws.of_rank(*shape), draws.definite(shape[1])
    noise = Matrix.diagonal([draws.generator.randint(0, 2) for _ in range(shape[0])])
    var_x, cov = gain @ prior @ gain.H + noise, prior @ gain.H
    by_model = solved("lmmse", "--H", text_of(gain), "--prior-cov", text_of(prior), "--noise-cov", text_of(noise))
    by_moments = solved("linear-lms", "--var-theta", text_of(prior), "--var-x", text_of(var_x), "--cov", text_of(cov))
    by_correlations = solved("lmmse", "--R", text_of(var_x.T), "--g", text_of(cov.take([0])))
    for key in ("coefficients", "error_cov"):
        assert read_back(by_model[key]).equals(read_back(by_moments[key]))
    assert read_back([by_correlations["weights"]]).equals(read_back(by_model["coefficients"]).take([0]))


def read_back(rows):
    return Matrix.of([[value_of(text) for text in row] for row in exact(rows)])


@exactly
def test_printed_values_read_back_as_themselves(kind, shape):
    draws = Draws(kind, shape)
    matrix, response = draws.of_rank(*shape), draws.full(shape[0], 1)
    result = solved("ls", "--A", text_of(matrix), "--b", text_of(response), "--projectors")
    fit = Fit(Sums.of(matrix, response))
    assert read_back([result["solution"]]).T.equals(fit.solution)
    assert read_back(result["P"]).equals(Projector(matrix).onto)
    assert value_of(result["rss"]["exact"]).equals(fit.rss)
    if kind != "symbolic":
        assert np.allclose(floats(result["solution"]), as_array(fit.solution).ravel(), rtol=1e-14, atol=0)


def test_an_exact_problem_is_never_too_ill_conditioned():
    x = range(1, 101)
    result = solved("ls", "--x", typed(x), "--y", typed(k**2 for k in x), "--degree", 70, "--get", "std_errors.1")
    assert result["value"] == 0


@pytest.mark.slow
def test_a_large_fit_is_certified_where_it_is_not_exact():
    generator = np.random.default_rng(1)
    table = generator.integers(-99, 100, (200, 101))
    result = solved("ls", "--A", typed(table[:, :-1].tolist()), "--b", typed(table[:, -1].tolist()))
    solution, (rss,), *_ = np.linalg.lstsq(table[:, :-1], table[:, -1])
    errors = np.sqrt(rss / 100 * np.diag(np.linalg.inv(table[:, :-1].T @ table[:, :-1])))
    assert np.allclose(floats(result["solution"]), solution, rtol=1e-9)
    assert np.allclose(floats(result["std_errors"]), errors, rtol=1e-9)
