"""What `linear-lms` and `blue` share for N samples: an estimator as a combination of sums, and its working."""

from collections.abc import Callable, Iterator, Sequence

import sympy

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.sums import total
from lmscli.algebra.symbolic import symbol
from lmscli.calculus.atoms import ZERO, Expr
from lmscli.commands.shared.samples.moments import squared_error
from lmscli.commands.shared.samples.presenting import SampleReport, as_written
from lmscli.commands.shared.samples.problem import SampleProblem
from lmscli.errors import NotDetermined
from lmscli.probability.inference.second_moments import second_moments
from lmscli.probability.samples.linear import LinearReduction
from lmscli.probability.samples.model import Quantity
from lmscli.report.entries import Identity
from lmscli.report.style import hatted
from lmscli.solver.linear_lms import LinearEstimator
from lmscli.solver.steps import Line, Part, Step, bare, step


def combined(reduction: LinearReduction, coefficients: Matrix, intercept: Matrix) -> list[Expr]:
    """Return the formula of each estimator, from its coefficients for the statistics."""
    formulas = [own.formula for own in reduction.statistics]
    return [
        intercept[place, 0].expr() + sympy.Add(*(gain.expr() * own for gain, own in zip(row, formulas, strict=True)))
        for place, row in enumerate(coefficients.rows())
    ]


class LinearFromSamples:
    """The best linear `estimator` of random targets from the statistics of the `reduction`, and its `formulas`."""

    def __init__(
        self,
        problem: SampleProblem,
        targets: list[Quantity],
        has_intercept: bool = True,
        misread: Callable[[Expr], Expr] | None = None,
    ) -> None:
        self.problem, self.targets = problem, targets
        self.reduction = own = LinearReduction(
            problem.sample, problem.observations, targets, set(), has_intercept, misread
        )
        self.estimator = LinearEstimator(
            second_moments(own.means, own.targets, own.observed, False).moments, has_intercept
        )
        self.formulas = combined(own, self.estimator.coefficients, self.estimator.intercept)

    def error_of(self, formulas: Sequence[Expr]) -> Scalar:
        """Return the mean squared error of any estimators, one for each target."""
        return squared_error(self.problem.sample, self.targets, formulas)


def lms_steps(solution: LinearFromSamples, report: SampleReport) -> Iterator[Step]:
    """Yield the reduction to sums, their moments, the normal equations, and the error."""
    estimator, names = solution.estimator, statistic_names(solution.reduction)
    moments, labels = estimator.used, [own.label for own in solution.targets]
    x, theta = names[0] if len(names) == 1 else "T", labels[0] if len(labels) == 1 else "Θ"
    yield from reduction_steps(report, solution.reduction)
    square, cross = (
        (f"var({x})", f"cov({theta}, {x})") if estimator.has_intercept else (f"E[{x}·{x}ᵀ]", f"E[{theta}·{x}ᵀ]")
    )

    def shown(matrix: Matrix) -> Part:
        return bare(Matrix.of(report.shown_rows(matrix)))

    whole = x if len(names) == 1 else f"T = ({', '.join(names)})"
    means: list[Line] = [(f"E[{theta}] = ", shown(moments.mean_theta), f",   E[{x}] = ", shown(moments.mean_x))]
    yield step(
        f"Find the moments of {whole}. The variances of the noises add, and the part that is shared does not average.",
        *(means if estimator.has_intercept else []),
        (f"{square} = ", shown(moments.var_x)),
        (f"{cross} = ", shown(moments.cov)),
    )
    centred = f"E[{theta}] + K·({x} − E[{x}])" if estimator.has_intercept else f"K·{x}"
    yield step(
        f"Solve the normal equations. The estimator is {centred}.",
        (f"K = {cross}·{square}⁻¹ = ", shown(estimator.coefficients)),
        *((f"{hatted(label)} = ", report.shown(own)) for label, own in zip(labels, solution.formulas, strict=True)),
    )
    if moments.var_theta is not None:
        prior = f"var({theta})" if estimator.has_intercept else f"E[{theta}·{theta}ᵀ]"
        yield step(
            "The error is what the estimator leaves unexplained.",
            (f"{prior} − K·{cross}ᵀ = ", shown(estimator.error_cov)),
        )


def add_coefficients(
    report: SampleReport, reduction: LinearReduction, names: list[str], gains: Matrix, intercept: Matrix
) -> None:
    """Add the keys `coefficients`, which for a family is that of its member at a general index, and `intercept`."""
    observations = report.problem.observations
    labels = [
        as_written(own.plate.indexed(own.formula)).text() or "" if own.plate else own.label for own in observations
    ]

    def weight(row: list[Scalar], label: str) -> Scalar:
        pairs = zip(row, reduction.statistics, strict=True)
        return report.shown(sympy.Add(*(gain.expr() * own.weights.get(label, ZERO) for gain, own in pairs)))

    def coefficients() -> list[list[Scalar]]:
        if not all(own.weights for own in reduction.statistics):
            raise NotDetermined("One member has a weight of its own, which the estimator shows.")
        return [[weight(row, own.label) for own in observations] for row in gains.rows()]

    label = "coefficient" if len(names) * len(labels) == 1 else "coefficients"
    if len(names) * len(labels) == 1 and observations[0].plate:
        label += f" of {labels[0]}"
    report.add_formula("coefficients", label, coefficients, names=names, columns=labels)
    report.add_formula("intercept", "intercept", lambda: list(map(report.shown, intercept.entries())), names=names)


def has_its_coefficients(report: SampleReport) -> Identity:
    """Return the test that the printed estimator is the printed intercept plus each coefficient times its sample."""

    def rebuilt(row: list[Scalar], intercept: Scalar) -> Expr:
        terms = [intercept.expr()]
        for own, weight in zip(report.problem.observations, row, strict=True):
            term = weight.expr() * (own.plate.indexed(own.formula) if own.plate else own.formula)
            if plate := own.plate:
                term = total(
                    term.xreplace({symbol(plate.letter): plate.counter}), plate.counter, plate.first, plate.last
                )
            terms.append(term)
        return report.problem.with_sequences(sympy.Add(*terms))

    def holds() -> bool:
        rows = zip(report["estimator"], report["coefficients"], report["intercept"], strict=True)
        return all(report.are_same(own, scalar(rebuilt(row, intercept))) for own, row, intercept in rows)

    return Identity("the estimator is the intercept plus each sample times its coefficient", holds)


def statistic_names(reduction: LinearReduction) -> list[str]:
    """Return what the working calls each statistic: T, or T1, T2, … for sums, and its own name for any other."""
    count = len(reduction.statistics)
    return [
        own.formula.name if own.formula.is_Symbol else "T" if count == 1 else f"T{place}"
        for place, own in enumerate(reduction.statistics, 1)
    ]


def reduction_steps(report: SampleReport, reduction: LinearReduction) -> Iterator[Step]:
    """Yield the moments of one sample, and the sums that they lead to."""
    common = sorted(
        own.name
        for own in reduction.sample.common_variables
        & reduction.sample.ancestors(*(own.value for member in reduction.members for own in member.observations))
    )
    given = f" | {', '.join(common)}" if common else ""
    for plate, observations, means, noise in reduction.members:
        names = [as_written(plate.indexed(own.formula)).text() for own in observations]
        lines: list[Line] = [
            (f"E[{name}{given}] = ", as_written(plate.indexed(mean))) for name, mean in zip(names, means, strict=True)
        ]
        spread = Matrix.of([[as_written(plate.indexed(entry)) for entry in row] for row in noise.tolist()])
        label = f"{'var' if len(names) == 1 else 'cov'}({', '.join(map(str, names))}{given})"
        lines.append((f"E[{label}] = " if given else f"{label} = ", spread[0, 0] if len(names) == 1 else spread))
        yield step("Take one sample: its mean, and the variance of its noise. The noises are uncorrelated.", *lines)
    pairs = zip(statistic_names(reduction), reduction.statistics, strict=True)
    if sums := [(f"{name} = ", as_written(own.formula)) for name, own in pairs if not own.formula.is_Symbol]:
        text = "The best weight of a sample is its gain over its noise variance, so the samples count only through:"
        yield step(text if reduction.members else "Name the observations.", *sums)
