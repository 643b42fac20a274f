"""Describing the solution of `mmse`."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy

from lmscli.algebra.deadline import within
from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.scalar import Scalar, conditions
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import expression_text
from lmscli.commands.mmse.answers import AnswerComparer
from lmscli.commands.mmse.figure import conditional_mean_figure
from lmscli.commands.mmse.identities import identities
from lmscli.commands.mmse.opinion import MmseOpinion
from lmscli.commands.mmse.posteriors import PosteriorJudge
from lmscli.commands.mmse.slips import slips
from lmscli.commands.mmse.solution import MmseSolution
from lmscli.commands.mmse.solve import solve
from lmscli.commands.mmse.working import steps
from lmscli.commands.shared.models.functions import case_by_case, case_rows, pieces_of
from lmscli.commands.shared.models.linear import constants_of
from lmscli.commands.shared.models.queries.named import named_query
from lmscli.commands.shared.names import listed
from lmscli.errors import NoAnswer
from lmscli.probability.inference.reading_back import are_equal
from lmscli.report.entries import NotApplicable, Report, Section, Statement, Value
from lmscli.report.style import hatted, lettered
from lmscli.solver.steps import Step

if TYPE_CHECKING:
    from lmscli.commands.mmse.samples.solution import SampleMmse

_HEADLINE_TERMS = 24
_EXTRA_SHARE = 0.3  # of a side result's time, for those that few problems ask for
_FURTHER = "Some results other than the estimate hold only if"


def report(solution: "MmseSolution | SampleMmse") -> Report:
    """Describe the estimator, the posterior and the errors, with the linear estimator beside them."""
    if isinstance(solution, MmseSolution):
        return MmseReport(solution)
    from lmscli.commands.mmse.samples.report import SampleMmseReport

    return SampleMmseReport(solution, lambda options: report(solve(options)))


class MmseReport(Report):
    """The report of `mmse`. A condition that only a side result needs is a caution, and leaves the estimator free."""

    def __init__(self, solution: MmseSolution) -> None:
        estimation = solution.estimation
        super().__init__(f"LMS estimator of {listed(solution.targets)} from {listed(estimation.observations)}")
        self.solution, self.solver, self.targets = solution, solution.solver, solution.targets
        self.comparer = AnswerComparer(solution, self)
        self.variables = list(dict.fromkeys([*estimation.variables, *solution.values]))
        self.unobserved = solution.model.values.keys()
        self.named = partial(named_query, solution.model)
        self._add_estimator()
        self._add_posterior()
        self._add_intervals()
        self._add_errors()
        self._add_map_errors()
        self._lay_out()
        self.steps = self._steps
        self.identities = partial(identities, solution, self)
        self.slips = partial(slips, solution, self)
        self.figure = partial(conditional_mean_figure, estimation, self.solver)
        self.second_opinion = MmseOpinion(self, solution)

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

    def _add_estimator(self) -> None:
        solution, names, comparer = self.solution, self.targets, self.comparer
        is_observed = solution.observed is not None
        has_formula = is_observed or solution.has_formula()
        self.add(
            "estimator",
            "estimator",
            lambda: solution.estimators,
            names=names,
            main=has_formula and not is_observed,
            compare=comparer.compare_estimator,
            appraise=comparer.appraise,
            arguments=solution.estimation.variables,
            **(comparer.other_lines() if self.solver.is_by_moments else {}),
        )
        if is_observed:
            label = f"E[{solution.theta} | {solution.at_text()}]" if len(names) == 1 else "estimate of"
            self.add("estimate", label, lambda: solution.estimates, names=names, main=True)
        else:
            self.add("estimate", "", lambda: solution.estimates, wanted=False)
        self.add("estimates", "estimate at", self._listed if has_formula else solution.tabulated, main=not has_formula)

    def _listed(self) -> dict[str, Scalar]:
        """Return the cases of an estimator that is a table of numbers, by condition, or nothing for any other."""
        with suppress(NoAnswer):
            cases = pieces_of(self["estimator"][0]) if len(self.targets) == 1 else []
            if cases and all(when.args and not value.symbols for when, value in cases):
                return {expression_text(when): value for when, value in cases}
        return {}

    def _add_posterior(self) -> None:
        solution, solver, names, comparer = self.solution, self.solver, self.targets, self.comparer
        variables, known = solution.estimation.variables, solution.known
        compare = None if solver.has_numbers and not current().symbols else comparer.compare_given
        judge = PosteriorJudge(solver, solution.values, lambda: self["posterior"], known)
        given = {"compare": compare, "cases": case_rows, "known": known, "arguments": variables}
        self.add(
            "posterior",
            "posterior",
            lambda: solution.posteriors,
            names=names,
            compare=comparer.compare_posterior,
            cases=self._posterior_rows,
            notation=judge.family,
            arguments=[*solution.values, *variables] if len(names) == 1 else [],
            known=known,
        )
        self.add(
            "posterior_support",
            "which holds for",
            lambda: [solution.posterior_support(place) for place, _ in enumerate(self["posterior"])],
            names=names,
            notation=judge.support,
            known=known,
        )
        self.add(
            "posterior_family",
            "its family",
            self._family_texts,
            names=names,
            notation=judge.named_family,
            known=known,
        )
        label = f"var({solution.theta} | {solution.at_text()})" if len(names) == 1 else "conditional mse"
        self.add("conditional_mse", label, solver.conditional_mse, **given)
        others: dict[str, Any] = {"accepts": comparer.accepts_map, "nearest": comparer.nearest_map}
        if solver.is_by_moments:
            others = comparer.other_lines() if solution.observed is None else {}
        self.add("map", "MAP estimate", lambda: solution.map_estimates, names=names, **given, **others)

    def _family_texts(self) -> list[str | None]:
        self["posterior"]
        texts = [law and law.text() for law in self.solution.families]
        if not any(texts):
            raise NotApplicable("The posterior is not of one named family.", "Its formula is the key posterior.")
        return texts

    def _add_intervals(self) -> None:
        """Add the credible intervals. Unless --level asks for them, they are shown only if they are numbers."""
        solution = self.solution
        is_number = solution.has_numeric_intervals()
        share = 1 if solution.is_level_given else _EXTRA_SHARE
        self.add(
            "intervals",
            "credible interval",
            lambda: within(share, lambda: solution.intervals),
            names=self.targets,
            columns=["lower", "upper"],
            wanted=solution.is_level_given or is_number,
            compare=None if is_number else self.comparer.compare_given,
            known=solution.known,
            arguments=solution.estimation.variables,
        )

    def _add_map_errors(self) -> None:
        solution = self.solution

        def choice(*_: object) -> str:
            return "Several MAP rules are right here. Check your rule as map." if solution.has_tied_modes else ""

        def error_probability() -> Scalar:
            if not solution.is_discrete():
                raise NotApplicable("The target is not discrete.", "For the error of the MAP rule, ask for map_mse.")
            return solution.error_probability_of(solution.map_rules)

        self.add("map_mse", "mean squared error", lambda: within(_EXTRA_SHARE, solution.map_mse), varies=choice)
        self.add("map_error_probability", "probability of error", error_probability)

    def _posterior_rows(self, value: Value) -> list[tuple[str, Scalar]]:
        """Label each case of a posterior: as P(A = 1 | S = 3) in a table, and otherwise by its condition."""
        rows = []
        targets = dict(zip(self.solution.values, map(lettered, self.targets), strict=True))
        for (when, _), (words, own) in zip(pieces_of(value), case_rows(value), strict=True):
            parts = sympy.And.make_args(when)
            fixing = [part for part in parts if isinstance(part, sympy.Eq) and str(part.lhs) in targets]
            given = [part for part in parts if part not in fixing]
            if len(fixing) == 1 and not any(part.has(fixing[0].lhs) for part in given):
                event = f"{targets[str(fixing[0].lhs)]} = {expression_text(fixing[0].rhs)}"
                values = [part for part in given if isinstance(part, sympy.Eq)]
                ranges = sympy.And(*(part for part in given if part not in values))
                at = expression_text(sympy.And(*values)) if values and not ranges.args else self.solution.at_text()
                case = f"for {expression_text(sympy.And(*given))}: " if ranges.args else ""
                words = f"{case}P({event} | {at}) ="
            rows.append((words, own))
        return rows

    def _add_errors(self) -> None:
        solver, theta = self.solver, self.solution.theta
        self.add("mse", "mean squared error", self._mse)
        self.add(
            "var_estimator",
            "variance of the estimator",
            lambda: self["var_theta"] - self["mse"],
            derive=lambda get: get("var_theta") - get("mse"),
        )
        self.add("var_theta", f"their sum, var({theta})", solver.var_theta)
        arguments = self.solution.estimation.variables
        self.add(
            "linear_estimator",
            "estimator",
            lambda: self.solution.linear_estimators,
            names=self.targets,
            arguments=arguments,
            **self.comparer.other_lines(),
        )
        self.add("linear_mse", "mean squared error", solver.linear_mse)
        self.add("is_linear", "the same as the LMS estimator", self._is_linear)
        self.add("constants", "constant", lambda: constants_of(self.solution.estimation.means.model))

    def _mse(self) -> Scalar:
        try:
            return self.solver.mse()
        except BaseException:  # or is interrupted: the variance then stands alone, as the sum of nothing shown
            self.entries["var_theta"] = self.entries["var_theta"]._replace(label=f"var({self.solution.theta})")
            raise

    def _is_linear(self) -> bool:
        try:
            return self.solver.is_linear()
        except NoAnswer:
            if not are_equal(self["mse"], self["linear_mse"]):
                return False
            raise

    def _steps(self) -> list[Step]:
        with self.solver.beside():
            return list(steps(self.solution, self))

    def _lay_out(self) -> None:
        is_long = len(self.targets) * len(self.solution.estimation.terms) > _HEADLINE_TERMS

        def headline() -> list[Statement]:
            try:
                if is_long or self["estimates"]:
                    return []
                pairs = zip(map(hatted, self.targets), self["estimator"], strict=True)
                return [statement for name, value in pairs for statement in case_by_case(name, value)]
            except NoAnswer:
                return []

        self.headline = headline
        self.chain = ["constants", "var_theta", "mse", "var_estimator"]
        posterior = ["posterior", "posterior_support", "posterior_family"]
        intervals = ["intervals"] if self.solution.shows_intervals() else []
        self.sections = [
            Section("Estimator", ["estimator", "estimates"] if is_long else ["estimates"]),
            Section("Given the observation", ["estimate", "conditional_mse", "map", *posterior]),
            Section(f"{decimal_text(self.solution.level * 100, 15)}% credible interval", intervals, " "),
            Section("Error", ["mse", "var_estimator", "var_theta"]),
            Section("MAP rule", [] if self.solver.is_by_moments else ["map_mse", "map_error_probability"]),
            Section("Linear LMS", [*([] if is_long else ["linear_estimator"]), "linear_mse", "is_linear"]),
            Section("Model", ["constants"]),
        ]
        if len(self.targets) > 1:
            current().note("With several targets, each error and variance is the sum of theirs.")
