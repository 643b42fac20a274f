"""The entries of the conditional mean's report."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import sympy

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import ZERO, Scalar, conditions, scalar, symbol
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import expression_text
from lmscli.calculus.atoms import Expr
from lmscli.calculus.scalars import NoFormula, as_scalar, piecewise
from lmscli.commands.mmse.posteriors import PosteriorJudge
from lmscli.commands.shared.estimators.equivalence import free_estimators, parts_of, why_equivalent
from lmscli.commands.shared.models.functions import (
    case_rows,
    compared,
    compared_posterior,
    is_mode,
    nearest_mode,
    observation_domain,
    pieces_of,
    through_point,
)
from lmscli.commands.shared.models.linear import constants_of
from lmscli.commands.shared.models.queries.named import named_query
from lmscli.commands.shared.models.reading import Estimation
from lmscli.errors import NoAnswer
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.least_mean_squares import LeastMeanSquares
from lmscli.probability.inference.reading_back import are_equal, as_random
from lmscli.probability.inference.working import range_text
from lmscli.report.combination import Combination
from lmscli.report.entries import Comparison, Report, Section, Statement, Value, absent, leaves
from lmscli.report.style import Style, hatted, lettered, side_names
from lmscli.syntax.tree import ONE, Name

_HEADLINE_TERMS = 24
_TABULATED = 9
_ALIGNED = 36
_FURTHER = "Some results other than the estimate hold only if"


class MmseReport(Report):
    def __init__(self, estimation: Estimation, observed: list[Scalar] | None) -> None:
        targets, observations = list(estimation.targets), list(estimation.observations)
        super().__init__(f"LMS estimator of {_listed(targets)} from {_listed(observations)}")
        self.estimation, self.observed, self.targets = estimation, observed, targets
        self.places = range(len(targets))
        # A posterior is a function of its target's value, which needs a name.
        self.values = [
            name if name in estimation.means.model.values and name not in estimation.variables else f"value{place + 1}"
            for place, name in enumerate(targets)
        ]
        self.variables = list(dict.fromkeys([*estimation.variables, *self.values]))
        self.solver = LeastMeanSquares(
            estimation.means,
            dict(zip(self.values, estimation.targets.values(), strict=True)),
            list(estimation.observations.values()),
            estimation.in_own_names(),
            None if observed is None else [value.expr() for value in observed],
        )
        self.theta, vector = side_names(targets, observations)
        self.x = ", ".join(map(lettered, observations)) if len(observations) < 4 else vector
        plain = [term.name if isinstance(term, Name) else "" for term in estimation.terms]
        self.known = {name: value for name, value in zip(plain, observed or [], strict=False) if name}
        self.unobserved = estimation.means.model.values.keys()
        self.named = partial(named_query, estimation.means.model)
        self._add_estimator()
        self._add_posterior()
        self._add_errors()
        self._lay_out()

    def __getitem__(self, key: str) -> Value:
        if self.entries[key].main:
            return super().__getitem__(key)
        scope, known = current(), self.solver.side_assumptions
        with self.solver.beside():
            value = super().__getitem__(key)
        if self.solver.side_assumptions != known or (
            known.facts and not any(_FURTHER in each for each in scope.cautions)
        ):
            own = conditions()
            with self.solver.beside():
                further = [line for line in conditions() if line not in own]
            scope.cautions = [caution for caution in scope.cautions if not caution.startswith(_FURTHER)]
            if further:
                scope.caution(f"{_FURTHER} {', '.join(further)}.")
        return value

    def each(self, compute: Callable[[int], Value]) -> Callable[[], Value]:
        return lambda: [compute(place) for place in self.places]

    def _linear_estimator(self, place: int) -> Combination:
        linear, estimation = self.solver.linear, self.estimation
        return Combination(
            [*linear.coefficients.rows()[place], linear.intercept[place, 0]],
            [*estimation.terms, ONE],
            estimation.variables,
        )

    def _other_lines(self) -> dict[str, Any]:
        """Return the details of a linear estimator's entry, by which others with the same estimates are right too."""

        def accepts(answer: Value) -> str | None:
            is_line = len(answer) == len(self.targets) and all(isinstance(each, Combination) for each in answer)
            return why_equivalent(self.solver.linear, *parts_of(answer, self.estimation.terms)) if is_line else None

        return {"accepts": accepts, "directions": lambda: free_estimators(self.solver.linear)}

    def _estimator(self, place: int) -> Scalar:
        solver, function = self.solver, self.solver.estimator(place)
        if not (solver.has_numbers and pieces_of(function) and all(own.is_Symbol for own in solver.in_own_names)):
            return function
        point = dict(zip(solver.in_own_names, solver.shown_values, strict=True))
        return through_point(function, point, self["estimate"][place])

    def _add_estimator(self) -> None:
        solver, names = self.solver, self.targets
        estimator = self.each(self._linear_estimator if solver.is_by_moments else self._estimator)
        has_formula = self.observed is not None or self._has_formula(estimator)
        self.add(
            "estimator",
            "estimator",
            estimator,
            names=names,
            main=has_formula and self.observed is None,
            compare=self._compare_estimator,
            appraise=self._appraise,
            arguments=self.estimation.variables,
            **(self._other_lines() if solver.is_by_moments else {}),
        )
        if (observed := solver.observed) is None:
            self.add("estimate", "", absent("It needs the observed values.", "Give --at."), wanted=False)
        else:
            label = f"E[{self.theta} | {self.at_text()}]" if len(names) == 1 else "estimate of"
            self.add("estimate", label, lambda: solver.estimates(observed), names=names, main=True)
        self.add("estimates", "estimate at", self._listed if has_formula else self._tabulated, main=not has_formula)

    def at_text(self) -> str:
        if self.observed is None or len(self.observed) > 3:
            return self.x
        pairs = zip(self.estimation.observations, self.observed, strict=True)
        return ", ".join(f"{lettered(name)} = {value.text()}" for name, value in pairs)

    def _has_formula(self, estimator: Callable[[], Value]) -> bool:
        try:
            estimator()
        except NoFormula:
            if len(self.estimation.terms) > 1 or len(self.targets) > 1 or current().symbols:
                raise
            return False
        return True

    def _listed(self) -> dict[str, Scalar]:
        """An estimator that is a table of numbers, entry by entry."""
        with suppress(NoAnswer):
            cases = pieces_of(self["estimator"][0]) if len(self.targets) == 1 else []
            if cases and all(when.args and not value.symbols for when, value in cases):
                return {expression_text(when): value for when, value in cases}
        return {}

    def _tabulated(self) -> dict[str, Scalar]:
        from lmscli.commands.shared.models.figures import typical_values

        found = {}
        for value in typical_values(self.solver, _TABULATED):
            found[f"{self.x} = {float(value):g}"] = self.solver.estimates([value])[0]
        return found

    def _compare_estimator(self, answer: Scalar, truth: Scalar) -> Comparison:
        with current().aside():
            return compared(observation_domain(self.solver, False), answer, truth)

    def _compare_given(self, answer: Scalar, truth: Scalar) -> Comparison:
        with self.solver.beside(), current().aside():
            return compared(observation_domain(self.solver, True), answer, truth)

    def _compare_posterior(self, answer: Scalar, truth: Scalar) -> Comparison:
        place = next((place for place, own in enumerate(self["posterior"]) if own is truth), 0)
        with self.solver.beside(), current().aside():
            return compared_posterior(self.solver, place, answer, truth)

    def as_variable(self, value: Value) -> Expr:
        """A function of the observations, as a random variable of the model."""
        model = self.estimation.means.model
        if isinstance(value, Combination):
            value = _scalar_of(value)
        return as_random(value, {name: model.values[name] for name in self.estimation.variables})

    def _appraise(self, answer: Value) -> str:
        means, words = Expectations(self.estimation.means.model), Style().words
        pairs = zip(self.solver.targets, answer, strict=True)
        own = sum((as_scalar(means.mean((target - self.as_variable(each)) ** 2)) for target, each in pairs), ZERO)
        return f"Its own mean squared error is {words(own)}, against the best, {words(self['mse'])}."

    def _add_posterior(self) -> None:
        solver, names = self.solver, self.targets
        compare = None if solver.has_numbers and not current().symbols else self._compare_given
        judge = PosteriorJudge(solver, self.values, lambda: self["posterior"], self.known)
        arguments = [*self.values, *self.estimation.variables] if len(names) == 1 else []
        given = {"compare": compare, "cases": case_rows, "known": self.known, "arguments": self.estimation.variables}
        self.add(
            "posterior",
            "posterior",
            self.each(self._posterior),
            names=names,
            compare=self._compare_posterior,
            cases=self._posterior_rows,
            notation=judge.family,
            arguments=arguments,
            known=self.known,
        )
        self.add(
            "posterior_support",
            "which holds for",
            self.each(self._posterior_support),
            names=names,
            notation=judge.support,
            known=self.known,
        )
        label = f"var({self.theta} | {self.at_text()})" if len(names) == 1 else "conditional mse"
        self.add("conditional_mse", label, solver.conditional_mse, **given)
        others: dict[str, Any] = {"accepts": self._accepts_map, "nearest": self._nearest_map}
        if solver.is_by_moments:
            others = self._other_lines() if self.observed is None else {}
        self.add("map", "MAP estimate", self._map, names=names, **given, **others)

    def _posterior(self, place: int) -> Scalar:
        solver = self.solver
        if solver.is_elliptical:
            raise NoAnswer("It depends on the function h, which Elliptical leaves open.")
        if self.values[place] != self.targets[place]:
            current().note(f"In the posterior, {self.values[place]} stands for the value of {self.targets[place]}.")
        if not solver.is_normal:
            posterior = solver.posterior(place)
            if posterior.is_mixed:
                current().note("The posterior gives a probability at each single value, and a density elsewhere.")
            branches = posterior.branches()
            return piecewise(branches, solver.shown_or_observed, keeps_ranges=True)
        variance = solver.linear.error_cov[place, place]
        if variance.is_zero():
            raise NoAnswer("The observations fix the target, so it has no density.")
        gap = symbol(self.values[place]).expr() - solver.mode(place).expr()
        return scalar(sympy.exp(-(gap**2) / (2 * variance.expr())) / sympy.sqrt(2 * sympy.pi * variance.expr()))

    def _posterior_rows(self, value: Value) -> list[tuple[str, Scalar]]:
        """A table of probabilities as P(A = 1 | S = 3), and any other case by its condition."""
        rows = []
        targets = dict(zip(self.values, map(lettered, self.targets), strict=True))
        for (when, _), (words, own) in zip(pieces_of(value), case_rows(value), strict=True):
            parts = sympy.And.make_args(when)
            fixing = [part for part in parts if isinstance(part, sympy.Eq) and str(part.lhs) in targets]
            given = [part for part in parts if part not in fixing]
            if len(fixing) == 1 and not any(part.has(fixing[0].lhs) for part in given):
                event = f"{targets[str(fixing[0].lhs)]} = {expression_text(fixing[0].rhs)}"
                words = f"P({event} | {expression_text(sympy.And(*given)) if given else self.at_text()}) ="
            rows.append((words, own))
        return rows

    def _posterior_support(self, place: int) -> str:
        self["posterior"]
        solver, name = self.solver, self.values[place]
        if solver.is_normal:
            return f"all {name}"
        branches = solver.posterior(place).branches()
        if len(branches) > 1:
            return "the cases shown (it is 0 elsewhere)"
        whole = " (whole numbers)" * bool(solver.posterior(place).symbol.is_integer)
        return (range_text(branches[0].region, solver.shown_or_observed) or f"all {name}") + whole

    def _map(self) -> Value:
        solver = self.solver
        if solver.is_elliptical:
            current().note("The MAP estimate assumes that h decreases.")
        elif len(self.targets) > 1 and not solver.is_normal:
            current().note("Each MAP estimate maximises that target's own posterior, not the joint one.")
        if solver.is_by_moments and self.observed is None:
            return self["estimator"]
        return [solver.mode(place) for place in self.places]

    def _accepts_map(self, answer: Value) -> str | None:
        """One target may be given several modes, each of which must be one."""
        offered = leaves(answer)
        places = [0] * len(offered) if len(self.targets) == 1 else list(self.places)
        if len(offered) != len(places):
            return None
        with self.solver.beside(), current().aside():
            is_right = all(
                isinstance(each, Scalar) and is_mode(self.solver, place, each, self["map"][place])
                for place, each in zip(places, offered, strict=True)
            )
        return "The posterior is as high there, so it is a MAP estimate too." if is_right else None

    def _nearest_map(self, answer: Value) -> Value:
        with self.solver.beside(), current().aside():
            return [nearest_mode(self.solver, place, each) for place, each in enumerate(answer)]

    def _add_errors(self) -> None:
        solver, theta = self.solver, self.theta
        self.add("mse", "mean squared error", self._mse)
        self.add(
            "var_estimator",
            "variance of the estimator",
            lambda: self["var_theta"] - self["mse"],
            derive=lambda get: get("var_theta") - get("mse"),
        )
        self.add("var_theta", f"their sum, var({theta})", solver.var_theta)
        lines = self.each(self._linear_estimator)
        arguments = self.estimation.variables
        self.add("linear_estimator", "estimator", lines, names=self.targets, arguments=arguments, **self._other_lines())
        self.add("linear_mse", "mean squared error", solver.linear_mse)
        self.add("is_linear", "the same as the LMS estimator", self._is_linear)
        self.add("constants", "constant", lambda: constants_of(self.estimation.means.model))

    def _mse(self) -> Scalar:
        try:
            return self.solver.mse()
        except BaseException:  # or is interrupted: the variance then stands alone, as the sum of nothing shown
            self.entries["var_theta"] = self.entries["var_theta"]._replace(label=f"var({self.theta})")
            raise

    def _is_linear(self) -> bool:
        try:
            return self.solver.is_linear()
        except NoAnswer:
            if not are_equal(self["mse"], self["linear_mse"]):
                return False
            raise

    def _lay_out(self) -> None:
        is_long = len(self.targets) * len(self.estimation.terms) > _HEADLINE_TERMS

        def headline() -> list[Statement]:
            try:
                if is_long or self["estimates"]:
                    return []
                pairs = zip(map(hatted, self.targets), self["estimator"], strict=True)
                return [statement for name, value in pairs for statement in _case_by_case(name, value)]
            except NoAnswer:
                return []

        def homework() -> Any:
            from lmscli.commands.mmse import homework as mmse_homework

            return mmse_homework

        def figure() -> Value:
            from lmscli.commands.mmse.figure import conditional_mean_figure

            return conditional_mean_figure(self.estimation, self.solver)

        def steps() -> Value:
            with self.solver.beside():
                return list(homework().steps(self))

        self.headline, self.figure, self.steps = headline, figure, steps
        self.identities = lambda: homework().identities(self)
        self.slips = lambda: homework().slips(self)
        self.chain = ["constants", "var_theta", "mse", "var_estimator"]
        self.sections = [
            Section("Estimator", ["estimator"] * is_long + ["estimates"]),
            Section("Given the observation", ["estimate", "conditional_mse", "map", "posterior", "posterior_support"]),
            Section("Error", ["mse", "var_estimator", "var_theta"]),
            Section("Linear LMS", ["linear_estimator"] * (not is_long) + ["linear_mse", "is_linear"]),
            Section("Model", ["constants"]),
        ]
        if len(self.targets) > 1:
            current().note("With several targets, each error and variance is the sum of theirs.")


def _case_by_case(name: str, value: Value) -> list[Statement]:
    cases = case_rows(value)
    width = min(max((len(words) for words, _ in cases), default=0), _ALIGNED)
    return [Statement(f"{words:{width}}  {name}", own) for words, own in cases] or [Statement(name, value)]


def _scalar_of(combination: Combination) -> Scalar:
    names = {name: symbol(name) for name in combination.variables}
    return sum(
        (
            value * evaluate(term, names)
            for value, term in zip(combination.coefficients, combination.terms, strict=True)
        ),
        ZERO,
    )


def _listed(names: list[str]) -> str:
    return ", ".join(names) if len(names) < 5 else f"{names[0]}, …, {names[-1]}"
