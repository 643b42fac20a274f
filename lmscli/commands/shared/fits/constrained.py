"""--constraint and --nonnegative: the multipliers, the active constraints and the KKT conditions."""

from collections.abc import Iterator, Sequence

from lmscli.algebra.elimination import row_reduce
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.problem import as_equations
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.variant import Reporter, Variant
from lmscli.inputs.constraints import LinearConstraint
from lmscli.report.entries import Identity, Report, Section, Slip, Value, as_matrix
from lmscli.solver.least_squares import lagrange_multipliers
from lmscli.solver.nonnegative import nonnegative_solution
from lmscli.solver.steps import Step, adjoint_mark, step

_LISTED = 8


def add_constraints(report: Report, solution: FitSolution, reporter: Reporter) -> Variant:
    """Add the multiplier, slack and activity of each constraint, and return their steps, identities and slips."""
    return _Constrained(report, solution, reporter).variant()


def _is_nonnegative(value: Scalar) -> bool:
    return value.is_real() and -1 not in value.signs()


class _Constrained:
    """The part of a report that describes the constraints of a solution."""

    def __init__(self, report: Report, solution: FitSolution, reporter: Reporter) -> None:
        self.report, self.solution, self.reporter = report, solution, reporter
        self.problem = problem = solution.problem
        self.fit = solution.fit
        self.constraints, self.equations = problem.constraints, as_equations(problem.constraints)
        self.unequal = [place for place, each in enumerate(self.constraints) if not each.is_equality]
        self.mark = adjoint_mark(problem.sums.gram, *self.equations)
        self.product = f"A{self.mark}{problem.weight_symbol}"

    def variant(self) -> Variant:
        report, texts = self.report, [constraint.text for constraint in self.constraints]
        report.add("constraints", "constraints", lambda: texts)
        report.add(
            "multipliers", "multiplier", self._multipliers, names=texts, accepts=self._accepts, directions=self._free
        )
        report.add("slack", "slack", lambda: self.equations.slack(self.fit.solution).entries(), names=texts)
        report.add("active", "active", lambda: [slack.is_zero() for slack in report["slack"]], names=texts)
        what = "penalised rss" if self.fit.penalty else "rss"
        if self.unequal:
            current().note(f"A multiplier is how fast half the {what} rises as its inequality is tightened.")
        if len(self.unequal) < len(texts):
            current().note(f"The multiplier of an equality is how fast half the {what} rises with its right side.")
        section = Section(
            "Constraints", ["multipliers", "active", "slack"] if self.unequal else ["multipliers"], "constraint"
        )
        solving = self._solving if self.unequal else None
        return Variant([section], slips=self._slips, solving=solving, optimality=self._optimality)

    def _multipliers(self) -> list[Scalar]:
        """Return the multipliers in the order in which the constraints were given, not with the equalities first."""
        places = sorted(range(len(self.constraints)), key=lambda place: not self.constraints[place].is_equality)
        found = dict(zip(places, self.fit.multipliers().entries()[-len(places) :], strict=True))
        if self._free().width:
            current().caution("The multipliers are not unique, for the active constraints are dependent.")
        return [found[place] if is_active else ZERO for place, is_active in enumerate(self.report["active"])]

    def _free(self) -> Matrix:
        """Return the columns along which the multipliers can move and still balance the gradient."""
        places = range(len(self.constraints))
        idle = Matrix.identity(len(places)).take([place for place in places if not self.report["active"][place]])
        return row_reduce(self.equations.left.H.above(idle)).null_space()

    def _is_balanced(self, gradient: Matrix, multipliers: Matrix) -> bool:
        rest, noise_free = gradient - self.equations.left.H @ multipliers, self.problem.sums.noise_free.left
        return rest.equals(noise_free.H @ lagrange_multipliers(noise_free, rest))

    def _has_right_signs(self, multipliers: Matrix) -> bool:
        return all(_is_nonnegative(multipliers[place, 0]) for place in self.unequal)

    def _is_complementary(self, multipliers: Matrix, solution: Matrix) -> bool:
        slack = self.equations.slack(solution)
        return all(multipliers[place, 0].is_zero() or slack[place, 0].is_zero() for place in self.unequal)

    def _accepts(self, answer: Value) -> str | None:
        mine, solution = as_matrix(answer), self.fit.solution
        if (
            mine.shape == self.equations.right.shape
            and self._is_balanced(self.fit.gradient(solution), mine)
            and self._has_right_signs(mine)
            and self._is_complementary(mine, solution)
        ):
            return "The active constraints are dependent, so the multipliers are not unique; these serve too."
        return None

    def _optimality(self, pull: Matrix) -> Iterator[Identity]:
        report, fit = self.report, self.fit
        solution, multipliers = as_matrix(report["solution"]), as_matrix(report["multipliers"])
        gradient = fit.penalty @ solution - pull if fit.penalty else -pull
        yield Identity("the constraints hold", lambda: fit.is_feasible(solution))
        yield Identity(
            f"{self.product}(Aθ − b){' + λDθ' if fit.penalty else ''} = C{self.mark}μ: stationarity",
            lambda: self._is_balanced(gradient, multipliers),
        )
        if self.unequal:
            yield Identity("no inequality has a negative multiplier", lambda: self._has_right_signs(multipliers))
            yield Identity(
                "only an active inequality has a multiplier", lambda: self._is_complementary(multipliers, solution)
            )
        if not fit.is_unique:
            ties = as_matrix(report["null_space"]).T
            yield Identity("the null space changes no fitted value", lambda: (fit.matrix @ ties).is_zero())
            yield Identity("no other solution has a smaller norm", lambda: self._is_shortest(solution, ties))

    def _is_shortest(self, solution: Matrix, ties: Matrix) -> bool:
        """Return whether the active inequalities bar every move to an equally good solution of smaller norm."""
        slack, force = self.equations.slack(solution), ties.H @ solution
        rows = self.equations.left.take(place for place in self.unequal if slack[place, 0].is_zero()) @ ties
        return force.equals(rows.T @ nonnegative_solution(rows @ rows.T, rows @ force))

    def _listed(self, places: list[int]) -> str:
        texts = [self.constraints[place].text for place in places[:_LISTED]]
        return "; ".join(texts) + (f"; … ({len(places)} in all)" if len(places) > _LISTED else "")

    def _solving(self) -> Iterator[Step]:
        fit, report, relaxed = self.fit, self.report, self.solution.without_inequalities.solution
        left, right = self.equations
        yield step(
            "Write each inequality as a row of Cθ ≥ d"
            + (", and each equality likewise." if len(self.unequal) < left.height else "."),
            ("C = ", left, ",   d = ", right),
        )
        slack = self.equations.slack(relaxed)
        broken = [place for place in self.unequal if not _is_nonnegative(slack[place, 0])]
        verb = "may break" if slack.symbols else "breaks"
        verdict = f"It {verb} {self._listed(broken)}." if broken else "It meets them all, so it is the answer."
        yield step(f"Solve without the inequalities. {verdict}", ("θ = ", relaxed))
        gram = f"({self.product}A + λD)" if fit.penalty else f"{self.product}A"
        if active := [place for place in self.unequal if report["active"][place]]:
            yield step(
                f"At the minimum these are active: {self._listed(active)}. Hold them as equalities, with multipliers μ "
                f"that are zero for the rest, and solve {gram} θ − Cᵀμ = {self.product}b.",
                ("θ̂ = ", fit.solution, ",   μ = ", as_matrix(report["multipliers"])),
            )
            yield step(
                "Check the KKT conditions: no inequality has a negative slack or multiplier, and each has one of the "
                "two zero. The problem is convex, so this is the minimum.",
                ("Cθ̂ − d = ", as_matrix(report["slack"])),
            )
        if not fit.is_unique:
            yield step(
                "The other solutions are θ̂ + Nt, for each t that keeps the constraints.", ("N = ", fit.null_space)
            )

    def _slips(self) -> Iterator[Slip]:
        problem, constraints = self.problem, self.constraints

        def under(hint: str, used: Sequence[LinearConstraint]) -> Slip:
            return Slip(hint, lambda: self.reporter(FitSolution.of(problem._replace(constraints=used))))

        def scaled(hint: str, factor: int) -> Slip:
            return Slip(hint, lambda: {"multipliers": [value * factor for value in self.report["multipliers"]]})

        def clipped() -> dict[str, Value]:
            values = self.solution.without_inequalities.solution.entries()
            for row, bound, *_ in (constraints[place] for place in self.unequal):
                places = [place for place, entry in enumerate(row) if entry != ZERO]
                if len(places) == 1 and (row[places[0]] * values[places[0]] - bound).sign() == -1:
                    values[places[0]] = bound / row[places[0]]
            found: dict[str, Value] = {"solution": values}
            if derive := self.report.entries["equation"].derive:
                found["equation"] = derive(found.__getitem__)
            return found | {"rss": problem.sums.rss_at(Matrix.column(values))}

        yield under("The constraints were ignored.", ())
        if self.unequal:
            yield Slip("The free solution was cut off at its bounds: the others must be fitted again.", clipped)
            held = [each._replace(is_equality=True) for each in constraints]
            yield under("Every inequality was held as an equality, but only the active ones are.", held)
        for skipped in constraints if len(constraints) <= _LISTED else ():
            yield under(f"{skipped.text} was left out.", [each for each in constraints if each is not skipped])
        yield scaled("These are for the whole rss; here they are for half of it.", 2)
        yield scaled("These are for the whole rss, with the opposite sign; here they are for half of it.", -2)
