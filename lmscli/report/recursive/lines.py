"""The result after each row of a recursive fit, as one line."""

from collections.abc import Iterator

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.errors import InputError, NoAnswer
from lmscli.report.data import bare_text, json_value, look_up
from lmscli.report.entries import Report, Value
from lmscli.report.recursive.problem import RecursiveProblem
from lmscli.report.style import Style
from lmscli.solver.recursive import Update

_NEGLIGIBLE = 1e-100


class RowLines:
    """`get` names one value, as for --get. Nothing is kept of a row once its line is made."""

    def __init__(self, problem: RecursiveProblem, style: Style, get: str) -> None:
        self._problem, self._style, self._get = problem, style, get
        self._names = problem.model.parameters
        if get:
            column, square = Matrix.zeros(len(self._names), 1), Matrix.identity(len(self._names))
            self._chosen(0, Update(column, column, column[0, 0], square))  # a wrong key fails before the first row

    def as_text(self) -> Iterator[str]:
        style = self._style if self._style.form == "exact" else self._style._replace(form="decimal")
        for row, update in self._updates(self._get.startswith("covariance")):
            if self._get:
                value, is_exact = self._chosen(row, update), style.form == "exact"
                line = "null" if value is None else bare_text(self._get, value, style.digits, is_exact, ())
                line = line.replace("\n", "; ")
            elif update.estimate is None:
                line = f"row {row}: not determined yet"
            else:
                pairs = zip(self._names, update.estimate.entries(), strict=True)
                line = f"row {row}: " + ", ".join(f"{name} = {style.exact(x) or style.decimal(x)}" for name, x in pairs)
            _settle_doubts()
            yield line

    def as_data(self) -> Iterator[object]:
        for row, update in self._updates(not self._get or self._get.startswith("covariance")):
            value = self._chosen(row, update) if self._get else self._values(row, update)
            data = json_value(value, self._style.digits)
            _settle_doubts()
            yield data

    def _updates(self, with_covariance: bool) -> Iterator[tuple[int, Update]]:
        _refuse_symbols()
        recursion = self._problem.start()
        for row in self._problem.single_rows():
            _refuse_symbols()
            try:
                update = recursion.update(row, with_covariance)
            except NoAnswer as error:
                # Later rows may mend it, so this is no reason to stop.
                current().caution(f"Some rows have no estimate. {error.message} Raise --digits for more precision.")
                update = Update()
            yield recursion.rows, update
        if not recursion.is_determined:
            current().caution("The rows never determined every parameter.")

    def _values(self, row: int, update: Update) -> dict[str, Value]:
        estimate, gain, innovation, covariance = update
        return {
            "row": row,
            "parameters": self._names,
            "solution": estimate and estimate.entries(),
            "gain": gain and gain.entries(),
            "innovation": innovation,
            "covariance": covariance and covariance.rows(),
        }

    def _chosen(self, row: int, update: Update) -> Value:
        report = Report("")
        for key, value in self._values(row, update).items():
            # As main entries, they are spared the timer of a side result.
            report.add(key, key, lambda value=value: value, names=self._names, columns=self._names, main=True)  # type: ignore[misc]
        return look_up(report, self._get).value


def _refuse_symbols() -> None:
    if symbols := current().symbols:
        raise InputError(f"--follow needs numbers, and {min(symbols)} is a symbol.", "Give it a value with --set.")


def _settle_doubts() -> None:
    """Say what was in doubt in this row, and forget it, so that memory stays flat."""
    scope = current()
    if scope.missing_digits:
        scope.caution("Some values are shown with fewer digits than were asked for: only those are certain.")
    if any(not bound < _NEGLIGIBLE for bound in scope.assumed_zeros):
        scope.caution(
            "Some numeric values could not be told from zero, and are taken as 0. Raise --digits to see them."
        )
    scope.assumed_zeros.clear()
    scope.missing_digits = 0
