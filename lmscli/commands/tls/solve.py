"""Reading and solving a total least-squares problem."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.algebra.threads import keep_blas_to_one_thread
from lmscli.commands.shared.fits.analysis import Analysis
from lmscli.commands.shared.fits.designs import read_design
from lmscli.commands.shared.fits.groups import Groups, solve_groups
from lmscli.commands.shared.fits.weights import weighted_sums
from lmscli.commands.tls.fit import TotalFit, Vertical
from lmscli.commands.tls.options import Tls
from lmscli.commands.tls.uncertainty import CorrectedFit, Questions, analysis_of, read_questions
from lmscli.errors import DoesNotExist, InputError
from lmscli.inputs.designs import Design
from lmscli.inputs.terms import label_of
from lmscli.report.combination import Combination
from lmscli.report.style import Style
from lmscli.solver.inference import Inference
from lmscli.solver.least_squares import Fit

if TYPE_CHECKING:
    from lmscli.commands.tls.york import YorkSolution


@dataclass(frozen=True)
class TlsSolution:
    """A solved total least-squares problem: `design` holds A and b, and `fit` the θ with the least correction.

    The answers to the further `questions`, and the other results, are computed when they are first asked for.
    """

    design: Design
    fit: TotalFit
    questions: Questions

    @cached_property
    def singular_values(self) -> list[Scalar]:
        """The singular values of [A b], largest first, with the columns centred if there is an intercept."""
        return self.fit.spectrum.singular_values(self.fit.sums.rows, may_nest=False)

    @cached_property
    def ordinary(self) -> Fit:
        """The ordinary least-squares fit of the same data, which allows errors in b alone."""
        return Fit(self.fit.sums)

    @cached_property
    def analysis(self) -> Analysis | None:
        """The error bars, with the size of the errors estimated from the rss; None if the data hold symbols."""
        if self.fit.sums.gram.symbols:
            return None
        inference = Inference(CorrectedFit(self.fit), self.questions.level)
        return analysis_of(self.design, inference, self.questions.request, ONE)

    def residual_at(self, estimate: Matrix) -> Matrix:
        """Return b − Aθ for any θ."""
        return self.design.response - self.design.matrix @ estimate

    def with_noisy_intercept(self) -> "TlsSolution":
        """Solve again with the column of ones corrected like any other, which is a usual mistake."""
        return replace(self, fit=TotalFit(self.fit.sums))


def solve(options: Tls) -> "TlsSolution | YorkSolution | Groups[TlsSolution | YorkSolution]":
    """Read A and b, and find the θ for which the least change to both makes Aθ = b.

    Raises DoesNotExist if the closest line or plane is vertical, for then no θ describes it.
    """
    return solve_groups(options, _solve_one) if options.by else _solve_one(options)


def _solve_one(options: Tls) -> "TlsSolution | YorkSolution":
    if options.given("sigma", "sigma_x", "correlation"):
        keep_blas_to_one_thread()
        from lmscli.commands.tls.known_errors import KnownErrors
        from lmscli.commands.tls.york import solve_york  # this loads NumPy

        known = KnownErrors(options)
        return solve_york(options, _with_an_x(read_design(options, extras=known.terms_in)), known)
    design = _with_an_x(read_design(options))
    sums, _ = weighted_sums(design, None)
    for given in options.given("derive", "predict", "invert") if sums.gram.symbols else ():
        raise InputError(f"{given.origin} needs numbers.", "Give each symbol a value with --set.")
    try:
        return TlsSolution(design, TotalFit(sums, design.model.intercept), read_questions(options, design))
    except Vertical as vertical:
        raise _in_users_names(vertical, design) from None


def _with_an_x(design: Design) -> Design:
    if design.model.parameters == ["intercept"] and design.model.intercept is not None:
        raise InputError("tls needs an x as well as y.", "Give --x, or use lmscli ls for the mean.")
    return design


def _in_users_names(vertical: Vertical, design: Design) -> DoesNotExist:
    """Restate the failure with the equation of the vertical line or plane, if the columns have names."""
    model = design.model
    if not (model.response and design.columns):
        return DoesNotExist(
            f"{vertical.message} Each singular vector of [A b] for its smallest singular value ends in 0.",
            "The correction nears its least size only as θ grows without bound. Try lmscli ls.",
        )
    terms = [term for place, term in enumerate(model.terms) if place != model.intercept]
    side, style = Combination(vertical.normal, terms, design.columns.names), Style()
    left = style.exact(side) or side.written(lambda value: decimal_text(value, style.digits))
    shape = {1: "line", 2: "plane"}.get(len(terms), "hyperplane")
    return DoesNotExist(
        f"{vertical.message} {'The' if vertical.is_unique else 'A'} closest {shape} is vertical: "
        f"{left} = {style.exact(vertical.level) or style.decimal(vertical.level)}.",
        f"It cannot be solved for {label_of(model.response)}. Fit another variable in its place, or use lmscli ls.",
    )
