"""A linear estimation problem with all that its report needs."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.names import numbered
from lmscli.report.entries import Report
from lmscli.report.figures import Series
from lmscli.solver.linear_lms import Moments
from lmscli.solver.steps import Step
from lmscli.syntax.tree import Name, Node, names_in


class LinearProblem(NamedTuple):
    """The moments of a linear estimation problem, with its names and where the moments came from.

    `terms` are the observations, as expressions in `variables`; `targets` label the things estimated. A form that
    derives the moments gives its `working`, and `slips`: the moments that each mistake in deriving them gives.
    `scenery` is drawn under the estimator when there is one target and one variable: a support, or samples.
    """

    moments: Moments
    targets: Sequence[str]
    terms: Sequence[Node]
    variables: Sequence[str]
    working: Callable[[], Iterable[Step]] | None = None
    slips: Callable[[], Iterable[tuple[str, Callable[[], Moments]]]] = list
    constants: Mapping[str, Scalar] | None = None
    scenery: Callable[[], Sequence[Series]] = list
    has_intercept: bool = True
    observed: Matrix | None = None
    as_correlations: bool = False  # stated as R w = g
    has_surface: bool = False  # the eigenvalues and the error surface are asked for
    all_variables: Collection[str] = ()  # with those that are neither estimated nor observed
    ask: Callable[[str], tuple[Report, str] | None] | None = None  # a model's answer to any query; see Report.named

    @staticmethod
    def of_names(moments: Moments, targets: Sequence[str] = (), observed: Sequence[str] = ()) -> "LinearProblem":
        """Return the problem whose observations are plain variables; by default `Theta1`… from `X1`…"""
        targets, observed = (
            targets or numbered("Theta", moments.cov.height),
            observed or numbered("X", moments.cov.width),
        )
        return LinearProblem(moments, targets, [Name(name) for name in observed], observed)

    @property
    def are_terms_names(self) -> bool:
        """Whether every observation is a plain variable, and none an expression."""
        return all(isinstance(term, Name) for term in self.terms)

    @property
    def used_variables(self) -> list[str]:
        """The variables that occur in the observations, in order."""
        variables = set(self.variables)
        return list(dict.fromkeys(name for term in self.terms for name in names_in(term) if name in variables))
