"""The working, the identities and the usual slips of `crlb`."""

from collections.abc import Callable, Iterator

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import scalar
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.crlb.solution import CrlbSolution
from lmscli.commands.shared.samples.likelihood import by_terms, likelihood_steps
from lmscli.commands.shared.samples.moments import EstimatorMoments
from lmscli.commands.shared.samples.presenting import SampleReport, as_written
from lmscli.errors import NotFound
from lmscli.report.entries import Identity, Slip, Value
from lmscli.solver.normal import NormalSystem
from lmscli.solver.steps import Line, Step, bare, step


def steps(solution: CrlbSolution, report: SampleReport) -> Iterator[Step]:
    """Yield the likelihood, the score, the information, the bound, and the test of whether it is attained."""
    information, targets = solution.information, solution.fixed.targets
    likelihood, unknowns = information.likelihood, information.unknowns
    yield from likelihood_steps(likelihood)
    scores = zip(unknowns, information.score, strict=True)
    yield step(
        "Differentiate, for the score. The support does not depend on the unknowns, so the score has mean 0.",
        *((f"∂ℓ/∂{own.name} = ", as_written(by_terms(score, set(unknowns)))) for own, score in scores),
    )
    lines: list[Line] = []
    for factor, each, own_scores in zip(likelihood.factors, information.per_sample, information.scores, strict=True):
        for row, first in enumerate(unknowns):
            for column, second in enumerate(unknowns[: row + 1]):
                if information.has_corners:
                    label, inside = "E[", own_scores[row] * own_scores[column]
                else:
                    by = f"∂{first.name}²" if row == column else f"∂{second.name}∂{first.name}"
                    label, inside = f"−E[∂² log f/{by}] = E[", -own_scores[row].diff(second)
                value = as_written(factor.named(each[row][column]))
                lines.append((label, as_written(factor.named(by_terms(inside, set(unknowns)))), "] = ", value))
    how = "the mean product of its scores" if information.has_corners else "minus the mean curvature of its log-density"
    is_product = any(factor.plate for factor in likelihood.factors)
    yield step(f"The information in {'one sample' if is_product else 'the observations'} is {how}.", *lines)
    if is_product:
        yield step("Information adds over independent samples.", ("I = ", bare(Matrix.of(report["fisher"]))))
    bound = bare(Matrix.of(report["bound"]))
    if list(targets.values()) == list(unknowns):
        yield step("The bound is the inverse of the information.", ("I⁻¹ = ", bound))
    else:
        text = "For a function of the unknowns, the bound takes in its derivatives G."
        yield step(text, ("G = ", bare(solution.slopes)), ("G·I⁻¹·Gᵀ = ", bound))
    yield from _attainment_steps(solution, report)


def _attainment_steps(solution: CrlbSolution, report: SampleReport) -> Iterator[Step]:
    try:
        attaining = solution.attaining
    except NotFound:
        return
    lines: list[Line] = []
    gain = "I⁻¹" if list(solution.fixed.targets.values()) == solution.fixed.unknowns else "G·I⁻¹"
    for (name, target), gains, own in zip(
        solution.fixed.targets.items(), solution.gains.rows(), attaining, strict=True
    ):
        candidate = solution.information.candidate(target, gains) if own is None else own
        verdict = ",   which is no estimator" if own is None else ",   which attains it"
        lines.append((f"{name} + {gain}·score = ", report.shown(candidate), verdict))
    text = "The bound is attained just if the score is I·(estimator − θ). Solve that for the estimator."
    yield step(text, *lines)


def identities(solution: CrlbSolution, report: SampleReport) -> Iterator[Identity]:
    """Yield the regularity condition, the two formulas for the information, and the moments of the estimator."""
    information, targets = solution.information, list(solution.fixed.targets.values())
    pairs = list(zip(information.likelihood.factors, information.scores, strict=True))

    def has_mean_zero() -> bool:
        return all(as_scalar(information.mean(factor, own)).is_zero() for factor, scores in pairs for own in scores)

    def is_variance_of_score() -> bool:
        return information.added_up(information.of_one_sample(True)).equals(information.fisher)

    def is_inverse() -> bool:
        return (solution.gains @ information.fisher).equals(solution.slopes) and solution.bound.equals(solution.bound.T)

    yield Identity("the score has mean 0, which is the regularity condition", has_mean_zero)
    if not information.has_corners:
        yield Identity("the covariance of the score equals minus its mean derivative", is_variance_of_score)
    yield Identity("the bound is symmetric, and its factor G·I⁻¹ times I gives G", is_inverse)
    for place, (name, formula) in enumerate(zip(solution.fixed.targets, solution.attaining, strict=True)):
        if formula is not None:
            formula = report["estimator"][place].expr() if report["efficient"] else formula
            moments = EstimatorMoments(solution.fixed.problem.sample, [formula])

            def attains(moments: EstimatorMoments = moments, place: int = place) -> bool:
                is_unbiased = moments.mean(0).equals(scalar(targets[place]))
                return is_unbiased and moments.covariance(0, 0).equals(solution.bound[place, place])

            yield Identity(f"the estimator of {name} is unbiased, and its variance is the bound", attains)


def slips(solution: CrlbSolution, report: SampleReport) -> Iterator[Slip]:
    """Yield the results of the usual mistakes in the information and in the bound."""
    information, slopes, fixed = solution.information, solution.slopes, solution.fixed
    fisher = information.fisher

    def with_information(compute: Callable[[], Matrix], slopes: Matrix = slopes) -> Callable[[], dict[str, Value]]:
        def results() -> dict[str, Value]:
            own = compute()
            bound = slopes @ NormalSystem(own).solve(slopes.T)
            return {"fisher": own.map(fixed.at_truth), "bound": bound.map(fixed.at_truth)}

        return results

    swapped = {"fisher": solution.bound, "bound": fisher}
    yield Slip("The information and the bound were exchanged: the bound is the inverse.", lambda: swapped)
    if len(report.sizes) == 1:
        hint = "This is for one sample: the information in N of them is N times as much."
        yield Slip(hint, with_information(lambda: fisher * (1 / scalar(report.sizes[0]))))
    if fisher.height > 1:
        hint = "The diagonal of I was inverted entry by entry, as if the other unknowns were known. Invert the matrix."
        yield Slip(hint, with_information(lambda: Matrix.diagonal(fisher.diagonal_entries())))
    if list(fixed.targets.values()) != list(fixed.unknowns):
        inverse = NormalSystem(fisher).pseudo_inverse
        hint = "This is the bound for the unknown itself: multiply by the square of the target's derivative."
        yield Slip(hint, lambda: {"bound": inverse})
        if slopes.shape == (1, 1):
            yield Slip("The target's derivative must be squared.", lambda: {"bound": slopes @ inverse})
    yield Slip(
        "A factor of 2 was lost in differentiating a square.", with_information(lambda: fisher * (1 / scalar(2)))
    )
    yield Slip("The ½ in the exponent was left out.", with_information(lambda: fisher * 2))
