"""Results for N samples as a book prints them, and the entries that all such reports have."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import sympy

from lmscli.algebra.aggregates import Aggregate, Counter, Mean, Total, outermost
from lmscli.algebra.assumptions import Assumptions
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONZERO, Scalar, conditions, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.sums import families
from lmscli.algebra.symbolic import expression_text, symbol
from lmscli.calculus.atoms import Expr
from lmscli.calculus.expansion import expand_in
from lmscli.calculus.scalars import as_scalar, plain
from lmscli.commands.shared.models.functions import case_by_case
from lmscli.commands.shared.samples.cases import compared_in_cases
from lmscli.commands.shared.samples.centring import centred
from lmscli.commands.shared.samples.problem import SampleProblem
from lmscli.errors import NoAnswer
from lmscli.probability.samples.data import number_of
from lmscli.probability.samples.model import SampleModel, general_index
from lmscli.probability.samples.reading import formula_of
from lmscli.probability.samples.stand_ins import StandIns
from lmscli.report.entries import Report, Statement, Value
from lmscli.report.judgement import Comparison
from lmscli.report.style import hatted
from lmscli.syntax.indices import family_of

_NAMED_MEMBERS = 200
_SHORT = 30


def book_form(sample: SampleModel, expr: Expr) -> Scalar:
    """Return a formula in its shortest form, with means in place of sums where that is shorter."""
    expr = _with_plain_index(expr)
    if not expr.free_symbols:
        return number_of(expr)
    if expr.is_Piecewise:
        return scalar(expr)
    stand_ins = StandIns(sample)
    masked = stand_ins.masked(expr)
    ways = [(masked, stand_ins.meanings)]
    if totals := {own: each for own, each in stand_ins.meanings.items() if isinstance(each, Total) and each.args[4]}:
        scaled = masked.xreplace({own: own * total.count_of_terms for own, total in totals.items()})
        ways.append((scaled, stand_ins.meanings | {own: Mean(*total.args) for own, total in totals.items()}))
    with current().assuming(assumed()):  # the solver has already made a condition of each divisor
        forms = [(as_scalar(own, {each: each for each in meanings}).expr(), meanings) for own, meanings in ways]
    candidates = [
        own.xreplace(meanings)
        for form, meanings in forms
        for own in (_with_common_factors(form), _by_statistic(form, set(meanings)), form)
    ]
    candidates = [*(sympy.factor_terms(own) for own in candidates if own.is_Add and stand_ins.meanings), *candidates]
    shortest = min(candidates, key=lambda own: len(expression_text(own).replace("mean", "sum")))
    return scalar(_as_weighted_mean(shortest.replace(sympy.gamma, lambda own: sympy.gamma(sympy.expand_mul(own)))))


def _with_plain_index(expr: Expr) -> Expr:
    whole = {own: own for own in outermost(expr)}
    return expr.xreplace({own: symbol(own.name) for own in expr.free_symbols if isinstance(own, Counter)} | whole)


def _with_common_factors(expr: Expr) -> Expr:
    """Write (r²·T − T)/(rᴺ − 1) as (1 − r²)·T/(1 − rᴺ)."""
    top, bottom = sympy.fraction(expr)
    if expr.is_Piecewise or not bottom.has(sympy.Add) or top.count_ops() > _SHORT:
        return expr
    top, divisor = sympy.expand(top, force=True, log=False, power_base=False, multinomial=False).as_numer_denom()
    bottom *= divisor
    factors = [
        *sympy.Mul.make_args(sympy.factor_terms(top, clear=True)),
        *(1 / own for own in sympy.Mul.make_args(bottom)),
    ]
    powers = [own.as_base_exp() for own in factors]
    turned = [base for base, power in powers if base.is_Add and base.as_coeff_Add()[0] == -1 and abs(power) == 1]
    return sympy.Mul(*((-base if base in turned and len(turned) == 2 else base) ** power for base, power in powers))


def _by_statistic(expr: Expr, statistics: set[Expr]) -> Expr:
    """Write N·T + T + 1 as (N + 1)·T + 1 in a numerator."""
    top, bottom = sympy.fraction(expr)
    if not statistics or top.count_ops() > 2 * _SHORT:
        return expr
    front, rest = top.as_independent(*statistics, as_Add=False)
    parts = expand_in(rest, statistics).items()
    return front * sympy.Add(*(term * sympy.factor(factor) for term, factor in parts)) / bottom


def _as_weighted_mean(expr: Expr) -> Expr:
    """Write (m + v·ΣX/s)/(1 + v·Σ1/s) as (m/v + ΣX/s)/(1/v + Σ1/s), in which the precisions add."""
    top, bottom = sympy.fraction(expr)
    terms = [term for term in sympy.Add.make_args(bottom) if term.has(Aggregate)]
    if len(bottom.args) != 2 or not bottom.is_Add or len(terms) != 1:
        return expr
    scale, total = terms[0].as_independent(Total, as_Add=False)
    if not isinstance(total, Total) or total.args[4] or not scale.free_symbols or not scalar(scale).assume(NONZERO):
        return expr
    above, below = (sympy.Add(*(term / scale for term in sympy.Add.make_args(part))) for part in (top, bottom))
    return above / below


def as_written(expr: Expr) -> Scalar:
    """Return a formula for a line of working, in the form that it has."""
    return scalar(_with_plain_index(plain(expr)))


def _forget_bound_indices() -> None:
    """Drop the conditions on a divisor inside a sum, such as n + 1 ≠ 0. Reading the model has shown that they hold."""
    inner = [fact for fact, _ in assumed().facts if any(isinstance(own, Counter) for own in fact.free_symbols)]
    current().assumptions = assumed().without(inner)


class SampleReport(Report):
    """A report whose formulas may hold sums, and are compared with an answer at small cases of the problem."""

    def __init__(self, title: str, problem: SampleProblem) -> None:
        super().__init__(title)
        self.problem, sample = problem, problem.sample
        self.side_assumptions = Assumptions()
        self._needs: dict[str, Assumptions] = {}  # of each side result
        self._cautioned: dict[str, list[str]] = {}  # the side results that each further condition is for
        self._is_beside, self._main_conditions = False, list[str]()
        members = [
            f"{name}[{k}]"
            for name, plate in sample.plates.items()
            if name in problem.variables and plate.size.is_Integer and plate.size <= _NAMED_MEMBERS
            for k in range(int(plate.first), int(plate.last) + 1)
        ]
        letters = [general_index(plate).name for plate in sample.plates.values()]
        self.variables = list(
            dict.fromkeys([*problem.variables, *letters, *members, *(problem.data.members if problem.data else ())])
        )
        self.variables += sample.statistics
        self.sizes = list(dict.fromkeys(plate.size for plate in sample.plates.values()))
        self.unobserved = sample.model.values.keys()
        scope = current()
        _forget_bound_indices()
        unsummed = set().union(*(outermost(fact, sympy.Symbol) for fact, _ in assumed().facts))
        for name, family in families().items():
            if not family.is_random and symbol(name) in unsummed:
                scope.note(f"A condition on {name} is one on each of its members.")
        scope.symbols -= {name for name in scope.symbols if family_of(name) in sample.model.values}
        scope.symbols -= problem.data.members.keys() if problem.data else set()

    def add_formula(self, key: str, label: str, compute: Callable[[], Value], **details: Any) -> None:
        """Add an entry whose values are formulas in the symbols and the samples."""
        details.setdefault("compare", self.compared)
        self.add(key, label, compute, **details)

    def __getitem__(self, key: str) -> Value:
        """Return a key's value. A side result that is made from another needs that one's conditions too."""
        value = super().__getitem__(key)
        if self._is_beside and key in self._needs:
            current().assumptions = assumed() | self._needs[key]
        return value

    def beside(self, key: str, compute: Callable[[], Value]) -> Value:
        """Compute a side result. A condition that only it needs becomes a caution, and leaves the estimator free."""
        scope, was_beside = current(), self._is_beside
        if not was_beside:
            self._main_conditions = conditions()
        with scope.assuming(assumed()):
            self._is_beside = True
            try:
                value = compute()
            except NoAnswer as error:
                error.hint = "" if "--at" in error.hint and self.problem.has_values else error.hint
                raise
            finally:
                self._is_beside = was_beside
            _forget_bound_indices()
            # A divisor speaks for itself.
            further = [line for line in conditions() if line not in self._main_conditions and "!=" not in line]
            self._needs[key] = assumed()
            self.side_assumptions |= assumed()
        if further:
            self._caution(key, ", ".join(further))
        return value

    def _caution(self, key: str, condition: str) -> None:
        """Say that a result needs a condition, in one caution with the other results that need the same."""
        scope, subjects = current(), self._cautioned.setdefault(condition, [])
        label = self.entries[key].label
        subjects.append(label if label.endswith("variance") else key.replace("_", " "))
        ending = f" only if {condition}."
        scope.cautions = [own for own in scope.cautions if not own.endswith(ending)]
        *first, last = dict.fromkeys(subjects)
        scope.caution(f"The {', '.join(first)} and {last} hold{ending}" if first else f"The {last} holds{ending}")

    def compared(self, answer: Scalar, truth: Scalar) -> Comparison:
        """Return the comparison of two formulas at small cases that meet the conditions of every result so far."""
        with current().assuming(assumed() | self.side_assumptions):
            found = compared_in_cases(self.problem.sample, self.problem.data, *map(self._defined, (answer, truth)))
        return found._replace(read=lambda own: found.read(self._defined(own)))

    def _defined(self, value: Scalar) -> Scalar:
        """Return a formula with the definition of each statistic that the model names, such as S = sum(X)."""
        sample = self.problem.sample
        names = value.symbols & sample.statistics.keys()
        meanings = {symbol(name): formula_of(sample, sample.statistics[name]) for name in names}
        return scalar(value.expr().xreplace(meanings)) if names else value

    def are_same(self, first: Scalar, second: Scalar) -> bool:
        """Return whether two formulas agree at small cases of the problem."""
        read, truths, *_ = self.compared(first, second)
        return all(own.equals(truth) for own, truth in zip(read(first), truths, strict=True))

    def shown(self, value: Expr | Scalar) -> Scalar:
        """Return a result in the form in which it is printed, with the values given to known sequences."""
        if isinstance(value, Scalar) and not (value.is_exact and value.is_formula):
            return value
        expr = value.expr() if isinstance(value, Scalar) else value
        return book_form(self.problem.sample, self.problem.with_sequences(expr))

    def shown_rows(self, matrix: Matrix) -> list[list[Scalar]]:
        """Return a matrix with each entry as it is printed."""
        return [list(map(self.shown, row)) for row in matrix.rows()]

    def add_estimator(self, names: Sequence[str], formulas: Callable[[], Sequence[Expr]], **details: Any) -> None:
        """Add the keys `estimator` and `estimate`, and the headline that shows the estimator."""
        problem, estimates = self.problem, details.pop("estimates", None)
        details.setdefault("main", True)
        self.add_formula(
            "estimator",
            "estimator",
            lambda: list(map(self.shown, formulas())),
            names=names,
            arguments=problem.variables,
            **details,
        )
        self.add_formula(
            "estimate",
            hatted(names[0]) if len(names) == 1 else "estimate of",
            estimates or (lambda: list(map(problem.estimate, formulas()))),
            names=names,
            main=problem.has_values,
            wanted=problem.has_values,
        )
        self.headline = partial(self.estimator_lines, names)

    def estimator_lines(self, names: Sequence[str]) -> Iterator[Statement]:
        """Yield each estimator as an equation, or nothing if it has no formula."""
        try:
            estimators = self["estimator"]
        except NoAnswer:
            return
        for name, own in zip(names, estimators, strict=True):
            if own:
                yield from case_by_case(hatted(name), centred(self.problem.sample, own))
