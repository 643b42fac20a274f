"""Describing the solution of `mmse` for N samples."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, reduce
from itertools import chain
from operator import add

import sympy

from lmscli.algebra.deadline import within
from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import symbol
from lmscli.calculus.atoms import Expr
from lmscli.commands.mmse.samples.families import judge_family
from lmscli.commands.mmse.samples.homework import identities, slips, steps
from lmscli.commands.mmse.samples.solution import SampleMmse
from lmscli.commands.shared.models.functions import case_rows
from lmscli.commands.shared.models.linear import constants_of
from lmscli.commands.shared.names import listed
from lmscli.commands.shared.samples.figures import against_size, points_of, require_only, spaced
from lmscli.commands.shared.samples.opinion import Run, WrittenOutOpinion
from lmscli.commands.shared.samples.presenting import SampleReport
from lmscli.commands.shared.samples.queries import named_sample_query
from lmscli.errors import NoAnswer, NotFound
from lmscli.probability.inference.naming import NamedLaw
from lmscli.report.entries import Section, Value
from lmscli.report.figures import Panel, Series
from lmscli.report.style import Style

_ERROR_SHARE, _EXTRA_SHARE = 0.25, 0.06  # of a side result's time
_TAIL = 400


class SampleMmseReport(SampleReport):
    """The report of `mmse` for N samples, with the same keys as for single observations."""

    def __init__(self, solution: SampleMmse, run: Run) -> None:
        problem, names = solution.problem, [own.label for own in solution.targets]
        observed = listed(own.label for own in problem.observations)
        super().__init__(f"LMS estimator of {listed(names)} from {observed}", problem)
        self.solution, self.names, self.observed = solution, names, observed
        self.variables += solution.values
        self.add_estimator(
            names,
            lambda: self.beside("estimator", lambda: solution.formulas) if problem.has_values else solution.formulas,
            main=not problem.has_values,
            estimates=lambda: solution.means,
            appraise=self._appraised,
        )
        self._add_posterior()
        self._add_errors()
        self._lay_out()
        keys = {"estimator": "estimate", "mse": "mse", "linear_mse": "linear_mse"}
        keys |= {} if problem.has_values else {"conditional_mse": "conditional_mse"}
        opinion = WrittenOutOpinion(self, problem, run, keys, ("mse", "linear_mse", "conditional_mse"))
        self.second_opinion = opinion
        self.steps = partial(steps, solution, self)
        self.identities = lambda: chain(identities(solution, self), opinion.identities())
        self.slips = partial(slips, solution, self)
        self.named = partial(named_sample_query, problem)
        self.figure = self._figure

    def _side(self, key: str, label: str, compute: Callable[[], Value], share: float = 1, **details: object) -> None:
        self.add_formula(key, label, lambda: within(share, partial(self.beside, key, compute)), **details)

    def _each(self, compute: Callable[[int], Scalar]) -> Callable[[], list[Scalar]]:
        return lambda: [self.shown(compute(place)) for place in self.solution.places]

    def family(self, place: int) -> NamedLaw | None:
        """Return a target's posterior as a named family, with its parameters as they are printed."""
        law = self.solution.given.family(place)
        return law and NamedLaw(type(law.family)(*(self.shown(own).expr() for own in law.arguments())), law.shift)

    def _add_posterior(self) -> None:
        solution, given, names = self.solution, self.solution.given, self.names
        densities = cache(lambda: [given.density(place, name) for place, name in enumerate(solution.values)])
        by_family = partial(judge_family, self.family, self.compared, len(names))
        self._side(
            "posterior",
            "posterior",
            lambda: [self._normal(k) if solution.is_normal else own for k, (own, _) in enumerate(densities())],
            names=names,
            cases=case_rows,
            notation=by_family,
            arguments=[*solution.values, *self.problem.variables] if len(names) == 1 else [],
        )
        self._side(
            "posterior_support", "which holds for", lambda: [own for _, own in densities()], names=names, compare=None
        )

        def family_texts() -> list[str | None] | None:
            laws = list(map(self.family, solution.places))
            return [own and own.text() for own in laws] if any(laws) else None

        self._side("posterior_family", "its family", family_texts, names=names, notation=by_family, compare=None)
        label = f"var({names[0]} | {self.observed})" if len(names) == 1 else "conditional mse"
        self._side(
            "conditional_mse",
            label,
            lambda: self.shown(reduce(add, map(given.variance, solution.places))),
            cases=case_rows,
        )
        self._side(
            "map",
            "MAP estimate",
            self._each(given.mode),
            names=names,
            cases=case_rows,
            arguments=self.problem.variables,
        )
        tail, is_number = (1 - solution.level.expr()) / 2, not any(own.symbols for own in solution.means)
        self._side(
            "intervals",
            "credible interval",
            lambda: [[given.quantile(place, level) for level in (tail, 1 - tail)] for place in solution.places],
            1 if solution.is_level_given else _ERROR_SHARE,
            names=names,
            columns=["lower", "upper"],
            wanted=solution.is_level_given or is_number,
        )

    def _normal(self, place: int) -> Scalar:
        law = self.family(place)
        assert law
        gap, variance = symbol(self.solution.values[place]) - law.arguments()[0], law.arguments()[1]
        root = sympy.Pow(2 * sympy.pi * variance, -sympy.S.Half, evaluate=not variance.free_symbols)
        return scalar(sympy.Mul(sympy.exp(-(gap**2) / (2 * variance)), root, evaluate=not variance.free_symbols))

    def _add_errors(self) -> None:
        solution, names = self.solution, self.names
        self._side("mse", "mean squared error", self._mse, _ERROR_SHARE)
        self._side("var_estimator", "variance of the estimator", lambda: self.shown(self["var_theta"] - self["mse"]))
        self._side("var_theta", f"var({listed(names)})", solution.var_theta)
        self._side("map_mse", "mean squared error", self._map_mse, _EXTRA_SHARE)
        probability = solution.map_error_probability
        self._side(
            "map_error_probability", "probability of error", probability, _ERROR_SHARE, wanted=solution.is_discrete
        )
        linear = self._each(lambda place: solution.linear.formulas[place])
        self._side("linear_estimator", "estimator", linear, names=names, arguments=self.problem.variables)
        self._side("linear_mse", "mean squared error", self._linear_mse)
        self.add("is_linear", "the same as the LMS estimator", self._is_linear)
        self.add("constants", "constant", lambda: constants_of(self.problem.sample.model))

    def _linear_mse(self) -> Scalar:
        self["linear_estimator"]  # whose conditions it shares
        return self.shown(self.solution.linear.estimator.mse)

    def _is_linear(self) -> bool:
        return self.solution.is_normal or all(map(self.are_same, self["linear_estimator"], self["estimator"]))

    def _mse(self) -> Scalar:
        with suppress(NoAnswer):
            if self["is_linear"]:
                return self["linear_mse"]
        return self._error_of([own.expr() for own in self["estimator"]])

    def _error_of(self, formulas: list[Expr]) -> Scalar:
        """Return the error of estimators. It is not sought for those with special functions, which give no formula."""
        if any(own.has(sympy.erf, sympy.uppergamma, sympy.Ei, sympy.expint) for own in formulas):
            raise NotFound("No closed form was found.")
        return self.shown(self.solution.error_of(formulas))

    def _map_mse(self) -> Scalar:
        return self["mse"] if self.solution.is_normal else self._error_of(self.solution.map_rules)

    def _appraised(self, answer: Value) -> str:
        own, best = map(Style().words, (self.solution.error_of([each.expr() for each in answer]), self["mse"]))
        return f"Its own mean squared error is {own}, against the best, {best}."

    def _lay_out(self) -> None:
        solution = self.solution
        self.chain = ["constants", "var_theta", "mse", "var_estimator"]
        posterior = ["posterior", "posterior_support", "posterior_family"]
        self.sections = [
            Section("Given the observations", ["estimate", "conditional_mse", "map", *posterior]),
            Section(f"{decimal_text(solution.level * 100, 15)}% credible interval", ["intervals"], " "),
            Section("Error", ["mse", "var_estimator", "var_theta"]),
            Section("MAP rule", [] if solution.is_normal else ["map_mse", "map_error_probability"]),
            Section(
                "Linear LMS", ["is_linear"] if solution.is_normal else ["linear_estimator", "linear_mse", "is_linear"]
            ),
            Section("Model", ["constants"]),
        ]
        if len(self.names) > 1:
            current().note("With several targets, each error and variance is the sum of theirs.")
            if not solution.is_normal:
                current().note("Each MAP estimate maximises that target's own posterior, not the joint one.")

    def _figure(self) -> list[Panel]:
        """Plot each posterior at the observed values or, with none, the error against the number of samples."""
        solution, panels = self.solution, []
        if not self.problem.has_values:
            return against_size(self, "The mean squared error", {"LMS": self["mse"]})
        for place, name in enumerate(solution.values):
            density, own = self["posterior"][place].expr(), symbol(name)
            require_only(density, own)
            low, high = (float(solution.given.quantile(place, sympy.Rational(k, _TAIL))) for k in (1, _TAIL - 1))
            if solution.is_discrete:
                values = {each.rhs for each in density.atoms(sympy.Eq)} or range(int(low), int(high) + 1)
                curve = Series("posterior", "stems", points_of(density, own, values))
            else:
                curve = Series("posterior", "line", points_of(density, own, spaced(low, high)))
            mean = Series("mean", "points", [(float(solution.means[place]), 0.0)])
            panels.append(Panel(f"The posterior of {self.names[place]}", [name, ""], [curve, mean]))
        return panels
