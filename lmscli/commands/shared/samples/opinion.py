"""The second opinion on results for N samples: the same problem, solved with a few members written out."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, partial
from typing import Any

from lmscli.algebra.assumptions import Assumptions
from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import expression_text
from lmscli.calculus.atoms import Expr
from lmscli.commands.shared.samples.cases import SIZES, Case, small_case, small_cases
from lmscli.commands.shared.samples.presenting import SampleReport
from lmscli.commands.shared.samples.problem import SampleProblem
from lmscli.errors import Disagreement, InputError, NoAnswer, NotFound
from lmscli.report.entries import Identity, Report, Value, leaves

Run = Callable[[Any], Report]  # it takes the options of its own command
_SHARE = 0.1
_MOST_MEMBERS = 12


class WrittenOutOpinion:
    """Judges a report by solving its problem again at small N, with numbers for the symbols and the samples.

    `run` solves and describes a problem. `keys` maps each key that is judged to the key that has its value there, and
    the `slow` ones are judged only by --verify. `unknowns` stay symbols while the problem is solved again.
    """

    def __init__(
        self,
        report: SampleReport,
        problem: SampleProblem,
        run: Run,
        keys: Mapping[str, str],
        slow: Collection[str] = (),
        unknowns: Collection[Expr] = (),
        truth: Mapping[Expr, Expr] | None = None,
    ) -> None:
        self.report, self.problem, self.run = report, problem, run
        self.keys, self.slow, self.unknowns, self.truth = keys, slow, unknowns, dict(truth or {})
        self._is_verified = False

    def __call__(self) -> Iterator[Identity]:
        """Yield the judgement of one small case on the results so far. Raises Disagreement at a wrong one."""
        if self.problem.stated.has_ranges and not self._is_verified:
            keys = [key for key in self.keys if key in self.report.computed() and key not in self.slow]
            with current().assuming(assumed() | self.report.side_assumptions):
                case = next(small_cases(self.problem.sample, self.problem.data), None) if self._is_small() else None
            yield self._judged(case, keys)

    def identities(self) -> Iterator[Identity]:
        """Yield the judgement of each small case on every result that has a value."""
        if not self.problem.stated.has_ranges or not self._is_small():
            return
        keys = [key for key in self.keys if self.report.entries[key].wanted and self._has_value(key)]
        with current().assuming(assumed() | self.report.side_assumptions):
            cases = [own for size in sorted(SIZES) if (own := small_case(self.problem.sample, size, self.problem.data))]
        self._is_verified = bool(cases)
        for case in cases if cases and cases[0].counts else cases[:1]:
            yield self._judged(case, keys)

    def _has_value(self, key: str) -> bool:
        try:
            return self.report[key] is not None
        except NoAnswer:
            return False

    def _is_small(self) -> bool:
        return not any(
            plate.size.is_Integer and plate.size > _MOST_MEMBERS for plate in self.problem.sample.plates.values()
        )

    def _judged(self, case: Case | None, keys: list[str]) -> Identity:
        name = "the model written out" + (f" for {case.label}" if case and case.counts else "")
        try:
            if case is None or any(
                len(case.data.members.get(own, ())) > _MOST_MEMBERS for own in self.problem.sample.plates
            ):
                raise NotFound("It has too many members.")
            agreed = self._agreeing(case, keys)
        except NoAnswer as error:
            reason = error.message

            def abstain() -> bool:
                raise NotFound(reason)

            return Identity(f"{name} gives no second opinion", abstain)
        return Identity(f"{name} gives the same {', '.join(agreed)}", lambda: True)

    def _agreeing(self, case: Case, keys: list[str]) -> list[str]:
        """Return the keys that were confirmed. Raises NotFound if none could be judged."""
        scope, agreed, reason = current(), [], "There is no result that it could judge."
        case = case._replace(settings=case.settings | {own: case.of(value) for own, value in self.truth.items()})
        mine = {key: leaves(self.report[key]) for key in keys}
        used = set(scope.used_settings)
        with scope.aside():
            self._enter(case)
            solved = cache(partial(self._solved, case))
            for key in keys:
                try:
                    pairs = within(_SHARE, partial(self._pairs, case, mine[key], solved, self.keys[key]))
                except (NoAnswer, InputError) as error:
                    reason = error.message
                    if not solved.cache_info().currsize:
                        break
                    continue
                for own, other in pairs:
                    if not _are_same(own, other):
                        where = f" for {case.label}" if case.counts else ""
                        raise Disagreement(f"The model written out{where} contradicts {key}, so no answer is given.")
                agreed.append(key)
        scope.used_settings = used
        if not agreed:
            raise NotFound(reason)
        return agreed

    def _solved(self, case: Case) -> Report:
        """Return the report of the model written out. Raises NotFound if it comes with a caution, as a tie does."""
        current().cautions = []
        report = self.run(self.problem.stated.written_out(_texts(case), is_typical=True))
        if current().cautions:
            raise NotFound(current().cautions[0])
        return report

    def _enter(self, case: Case) -> None:
        """Give every symbol but the unknowns its value in the case."""
        scope, plates = current(), self.problem.sample.plates
        values = {own: value for own, value in case.settings.items() if own not in self.unknowns}
        scope.settings |= {own.name: scalar(value) for own, value in values.items()}
        for name, members in case.data.members.items():
            scope.settings |= {f"{name}[{k}]": scalar(value) for k, value in members.items() if name not in plates}
        facts = [(fact.xreplace(values), signs) for fact, signs in assumed().facts]
        scope.assumptions = Assumptions(integers=assumed().integers)
        for fact, signs in facts:
            if fact.free_symbols and fact.free_symbols <= set(self.unknowns):
                scalar(case.data.of(fact)).assume(signs)

    def _pairs(
        self, case: Case, mine: list[Value], solved: Callable[[], Report], key: str
    ) -> list[tuple[Value, Value]]:
        def valued(result: Value) -> Value:
            found = case.value(result) if isinstance(result, Scalar) else result
            if isinstance(found, Scalar) and found.symbols:
                raise NotFound("It is a function, which is not compared.")
            return found

        theirs = solved()[key]
        if len(mine) != len(leaves(theirs)):
            raise NotFound("It has a value for each member there.")
        return [(valued(own), valued(other)) for own, other in zip(mine, leaves(theirs), strict=True)]


def _are_same(first: Value, second: Value) -> bool:
    if not (isinstance(first, Scalar) and isinstance(second, Scalar)):
        return bool(first == second)
    if first.is_exact and second.is_exact:
        return first.equals(second)
    return bool(abs((first - second).ball()).lower() <= 1e-9 * abs(second.ball()).upper())


def _texts(case: Case) -> dict[str, str]:
    values = {f"{name}[{k}]": value for name, own in case.data.members.items() for k, value in own.items()}
    values |= {own.name: value for own, value in case.data.values.items()}
    return {name: expression_text(value) for name, value in values.items()}
