"""The record of a solved nonlinear least-squares problem."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from flint import arb, ctx

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar, scalar
from lmscli.commands.nls.problem import CurveProblem, real_balls
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.expansion import Expansion, Point, expand, solve_definite, values_at
from lmscli.commands.shared.curves.linearised import LinearisedFit, NonlinearInference
from lmscli.commands.shared.curves.minimise import SearchResult, nearest_minimum, symmetry_at
from lmscli.commands.shared.curves.newton import Minimum
from lmscli.commands.shared.curves.observations import Observations
from lmscli.commands.shared.curves.rows import as_balls
from lmscli.commands.shared.curves.symmetries import Symmetry
from lmscli.commands.shared.fits.analysis import Analysis
from lmscli.commands.shared.fits.fitted import FittedCurve, FittedModel, FittedRows
from lmscli.commands.shared.fits.problem import as_equations
from lmscli.errors import DoesNotExist, NoAnswer, NotDetermined, OutOfTime
from lmscli.solver.inference import Inference
from lmscli.syntax.tree import Node

_HALVINGS = 30


@dataclass(frozen=True)
class NlsSolution:
    """A solved nonlinear least-squares problem.

    `search` holds the proved minimum and says how it was reached, and `fit` is the linear problem at that minimum, from
    which the error bars come. `save` writes the file of --residuals. The other results are computed when they are first
    asked for, at the `bits` of precision with which the minimum was found.
    """

    problem: CurveProblem
    search: SearchResult
    fit: LinearisedFit
    save: Callable[[], None] | None = None
    bits: int = field(default_factory=lambda: ctx.prec)

    @property
    def minimum(self) -> Minimum:
        """The balls that hold the minimiser, with the sums of products over them."""
        return self.fit.minimum

    @cached_property
    def analysis(self) -> Analysis:
        """The derived quantities, inverse predictions, diagnostics and information criteria."""
        problem, curve = self.problem, self.problem.curve
        model = FittedModel(
            curve.parameters,
            NonlinearInference(self.fit, problem.level, problem.known_scale),
            self._fitted_rows,
            FittedCurve(problem.columns, problem.response, curve.completed, curve.parameters, problem.also),
            problem.weights,
            problem.new_weight,
            lambda: scalar(problem.data.log_det_weights()),
        )
        return Analysis(model, problem.request)

    @property
    def inference(self) -> Inference:
        """The error bars and tests of the model linearised at the minimum."""
        return self.analysis.inference

    def _fitted_rows(self) -> Iterator[FittedRows]:
        data, curve = self.problem.data, self.minimum.curve
        if data.matrix:
            raise DoesNotExist("It is defined for independent rows, and the noise of these is correlated.")
        for rows, block in zip(self.problem.rows, data.all_blocks(), strict=True):
            with ctx.workprec(max(self.bits, ctx.prec)):
                value, *slopes = values_at(curve, [curve.value, *curve.derivatives], self.minimum.point, block.given)
                residuals = as_scalars(block.response - value)
            weights = [None if data.noise_free and weight.is_zero() else scalar(weight) for weight in block.weights]
            yield FittedRows(
                [*map(int, rows.lines)], Matrix(as_balls(slopes, rows.height).transpose()), residuals, weights
            )

    @cached_property
    def slack(self) -> list[Scalar]:
        """By how much each constraint is more than met."""
        slack = as_equations(self.problem.curve.constraints).slack(self.fit.solution).entries()
        return [ZERO if number in self.minimum.active else value for number, value in enumerate(slack)]

    @cached_property
    def places_of_limits(self) -> list[Mapping[str, Node]]:
        """The predictors in each row where the fitted formula has no value of its own, and takes its limit."""
        curve, estimate = self.problem.curve, dict(zip(self.problem.curve.parameters, self.minimum.point, strict=True))
        return [row.values for row in curve.singular if not row.has_value(curve.formula, estimate)]

    def _model_at(self, point: Point) -> Curve:
        """Return the model with its branches settled, for balls that lie across a corner would give it no value."""
        if all(map(arb.overlaps, point, self.minimum.point)):
            return self.minimum.curve
        return self.problem.curve.with_branches_at(point)

    def _values(self, point: Point, given: Mapping[Node, np.ndarray], count: int) -> np.ndarray:
        with ctx.workprec(self.bits):
            return np.broadcast_to(values_at(self._model_at(point), [self.problem.curve.value], point, given)[0], count)

    @cached_property
    def symmetry(self) -> Symmetry | None:
        """A change of sign, of phase or of order that gives another minimum with the same curve, if one is found."""
        return symmetry_at(self.minimum, self.problem.data)

    @cached_property
    def jacobian(self) -> Matrix:
        """The derivatives of f by the parameters at the minimum, with a row for each row of the data."""
        curve, data = self.minimum.curve, self.problem.data
        slopes = values_at(curve, curve.derivatives, self.minimum.point, data.whole.given)
        return Matrix(as_balls(slopes, data.rows).transpose())

    @cached_property
    def responses(self) -> list[Scalar]:
        """The value of y in each row."""
        return [scalar(value) for value in self.problem.data.whole.response]

    def fitted_at(self, estimate: Sequence[Scalar]) -> list[Scalar]:
        """Return f in each row for any θ. Raises DoesNotExist if it has no value in one of them."""
        balls = self._values(real_balls(estimate), self.problem.data.whole.given, self.problem.data.rows)
        if not all(ball.is_finite() for ball in balls):
            raise DoesNotExist("The model has no value in one of the rows.")
        return [scalar(ball) for ball in balls]

    def weighted_square(self, residual: Sequence[Scalar]) -> Scalar:
        """Return eᵀWe for any residual e."""
        return scalar(self.problem.data.weighted_square(real_balls(residual)))

    def prediction_at(self, estimate: Sequence[Scalar]) -> list[Scalar]:
        """Return f at each point of --predict for any θ. Raises DoesNotExist at one where it has no value."""
        assert self.problem.at
        given, labels = self.problem.at
        values = self._values(real_balls(estimate), given, len(labels))
        for label, value in zip(labels, values, strict=True):
            if not value.is_finite():
                raise DoesNotExist(f"The fitted model has no value {label}.", "Predict where it is defined.")
        return [scalar(value) for value in values]

    @cached_property
    def prediction(self) -> list[Scalar]:
        """The fitted curve at each point of --predict. Raises NotDetermined where a jump may lie on either side."""
        assert self.problem.at
        (given, labels), point = self.problem.at, list(self.minimum.point)
        for place, interval in self.minimum.jump_intervals.items():
            low, high = real_balls(interval)
            margin = (high - low) / arb(2) ** (self.bits // 2)
            ends = ([*point[:place], end, *point[place + 1 :]] for end in (low + margin, high - margin))
            for label, first, last in zip(
                labels, *(self._values(end, given, len(labels)) for end in ends), strict=True
            ):
                if not first.overlaps(last):
                    raise NotDetermined(f"The data leave the prediction {label} open: a jump may lie on either side.")
        return self.prediction_at(self.fit.solution.entries())

    @cached_property
    def prediction_gradients(self) -> Matrix:
        """The derivatives of f by the parameters, with a row for each point of --predict."""
        assert self.problem.at
        curve, (given, labels) = self.minimum.curve, self.problem.at
        return Matrix(as_balls(values_at(curve, curve.derivatives, self.minimum.point, given), len(labels)).transpose())

    def expansion_at(self, point: Point, with_hessian: bool = False) -> Expansion:
        """Return the rss and the normal equations at any θ. They are not finite where the model has no value."""
        return expand(self._model_at(point), self.problem.data, point, "Evaluating the model", with_hessian)

    def gauss_newton(self, start: Point, is_damped: bool) -> Iterator[tuple[Point, Expansion, int]]:
        """Yield each Gauss-Newton iterate, its expansion, and how often its step was halved, until there is no step.

        Only if it `is_damped` are steps halved, until the rss falls.
        """
        point, here = np.array(start, object), self.expansion_at(start)
        while here.is_finite:
            step = solve_definite(here.normal_matrix, here.normal_rhs)
            if step is None or all(part.contains(0) for part in step):
                return
            for halvings in range(_HALVINGS):
                there = self.expansion_at(list(point + step / 2**halvings))
                if not is_damped or (there.is_finite and there.rss < here.rss):
                    break
            else:
                return
            point, here = point + step / 2**halvings, there
            yield list(point), here, halvings

    def minimum_from(self, estimate: Sequence[Scalar]) -> Minimum | None:
        """Return the minimum that lies downhill from any θ, or None if there is none."""
        if any(value.symbols or not value.is_real() for value in estimate):
            return None
        try:
            return nearest_minimum(self.problem.curve, self.problem.data, real_balls(estimate))
        except OutOfTime:
            raise
        except NoAnswer:
            return None

    def refitted(self, curve: Curve, data: Observations) -> "NlsSolution":
        """Solve a changed problem, setting out from this minimum. Raises NoAnswer if that leads to no minimum."""
        minimum = nearest_minimum(curve, data, self.minimum.point)
        problem = self.problem._replace(curve=curve, data=data)
        return NlsSolution(problem, self.search._replace(minimum=minimum), LinearisedFit(minimum, data))

    def with_known_scale(self, variance: Scalar | None) -> "NlsSolution":
        """Return the same fit with the noise taken to have this variance, or with None to be unknown."""
        return replace(self, problem=self.problem._replace(known_scale=variance))


def as_scalars(point: Iterable[arb]) -> list[Scalar]:
    """Return the balls of a point as scalars."""
    return [scalar(value) for value in point]
