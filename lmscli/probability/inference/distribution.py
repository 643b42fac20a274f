"""The distribution of one quantity, for the queries pdf, pmf, cdf and quantile."""

from collections.abc import Callable, Sequence
from functools import cached_property

import sympy

from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.calculus.atoms import ZERO, Expr, Unsolvable, take_as_integer, variables_in
from lmscli.calculus.regions.branches import Branch, merged, minimal, overlaid
from lmscli.calculus.regions.constraints import Constraint
from lmscli.calculus.scalars import Shown, piecewise, plain
from lmscli.calculus.simplification.wording import condition, plainer
from lmscli.errors import DoesNotExist, NotFound
from lmscli.probability.inference.conditioning import Conditioning
from lmscli.probability.inference.posterior import Posterior
from lmscli.probability.inference.quantiles import Quantiles

_FEW_CASES = 4


class Distribution:
    """The distribution of `quantity`, as a function of `name`, given the event and the observations of `given`.

    `observed` holds each observation's value, or the symbols that a result writes for it.
    """

    def __init__(self, given: Conditioning, quantity: Expr, name: str, observed: Sequence[Expr]) -> None:
        self.given, self.quantity, self.name, self.observed = given, quantity, name, observed
        self.has_numbers = not any(value.free_symbols for value in observed)
        self.shown = given.shown([plain(value) for value in observed])

    @cached_property
    def law(self) -> Posterior:
        """The cases of the distribution. Raises DoesNotExist if what is given cannot occur."""
        given = self.given
        points = given.points(self.observed)
        if not self.has_numbers:
            for own, point in zip(given.symbols, points, strict=True):
                if own.is_integer and point.is_Symbol and not variables_in(point):
                    take_as_integer(point)
            points = [own if point.free_symbols else point for own, point in zip(given.symbols, points, strict=True)]
        if not given.evidence_at(points):
            given.refuse_impossible(points)
            raise DoesNotExist("The density of what is given is zero or infinite at this value.")
        try:
            return Posterior(given, self.quantity, self.name, points)
        except Unsolvable:
            hint = "Ask for single probabilities, such as P(X <= 1)."
            raise NotFound("No formula was found for this distribution.", hint) from None

    def function(self, is_density: bool, subject: str) -> Scalar:
        """Return the density, or else the mass function, with a last case of 0 outside the support.

        Raises DoesNotExist if the distribution of `subject` is of the other kind, or is mixed.
        """
        kind = self.law.kind
        if kind == "mixed":
            message = f"{subject} has both single values of positive probability and a density."
            raise DoesNotExist(message, f"Ask for cdf({subject}).")
        if is_density != (kind == "continuous"):
            lacking, other = ("density", "pmf") if is_density else ("mass function", "pdf")
            raise DoesNotExist(f"{subject} is {kind}, so it has no {lacking}.", f"Ask for {other}({subject}).")
        if self.law.symbol.is_integer and any(part.atom is None for part in self.law.parts):
            current().note(f"In the mass function, {self.name} is an integer.")
        return _zero_elsewhere(self.law.branches(), self.shown, self.law.is_about_value)

    def quantile(self, level: Expr) -> list[Branch]:
        """Return the quantile at a level, in the conditioning's symbols. Raises NotFound if no formula is found."""
        return Quantiles(self.law).at(level)


def joint_function(joint: Conditioning, names: Sequence[Expr], is_density: bool) -> Scalar:
    """Return the joint density, or else the joint mass function, of a conditioning's observations, given its event.

    Raises DoesNotExist if their distribution is of another kind.
    """
    if any(stratum.order != (len(names) if is_density else 0) for stratum in joint.support):
        lacking, other = ("density", "pmf") if is_density else ("mass function", "pdf")
        is_other = all(stratum.order == (0 if is_density else len(names)) for stratum in joint.support)
        raise DoesNotExist(f"These variables have no joint {lacking}.", f"Ask for their {other}." if is_other else "")
    evidence = joint.means.mean(joint.event)
    branches = [Branch(stratum.whole_region(), stratum.values[0] / evidence) for stratum in joint.support]
    if any(own.is_integer and own not in stratum.pins for stratum in joint.support for own in joint.symbols):
        current().note("In the mass function, each variable is an integer.")
    shown = joint.shown([plain(name) for name in names])
    return _zero_elsewhere(branches, shown, lambda constraint: bool(variables_in(constraint.expr)))


def _zero_elsewhere(branches: list[Branch], shown: Shown, is_support: Callable[[Constraint], bool]) -> Scalar:
    """Return a function with these cases, and a last case of 0 unless their ranges cover every value."""
    branches = [Branch(plainer(region), value) for region, value in branches]
    found = piecewise(branches, shown, keeps_ranges=True)
    supports = [tuple(filter(is_support, minimal(region))) for region, _ in branches]
    if len(supports) <= _FEW_CASES and all(items for _, items in overlaid((region, True) for region in supports)):
        return found
    cases = found.expr().args
    if not found.expr().is_Piecewise:
        cases = [(found.expr(), plain(condition(merged([Branch(own, ZERO) for own in supports])[0].region), shown))]
    return scalar(sympy.Piecewise(*cases, (ZERO, True), evaluate=False))
