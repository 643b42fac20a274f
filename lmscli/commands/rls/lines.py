"""The result after each row of a recursive fit, as one line."""

from collections.abc import Iterator

from flint import acb

from lmscli.algebra.decimals import decimals
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import InDoubt, current
from lmscli.commands.rls.problem import RecursiveProblem
from lmscli.errors import InputError, NoAnswer
from lmscli.report.data import bare_text, json_value, look_up
from lmscli.report.entries import Report, Value, leaves
from lmscli.report.style import Style
from lmscli.solver.recursive import Update

_SHARP_BITS = 64  # such a ball has certain digits, so it need not be written twice to find out
_IN_DOUBT = "Some values are left out, for no digit of them is certain. Raise --digits, or leave out --follow."


class RowLines:
    """`get` names one value, as for --get. Nothing is kept of a row once its line is made."""

    def __init__(self, problem: RecursiveProblem, style: Style, get: str) -> None:
        self._problem, self._style, self._get = problem, style, get
        self._names = problem.model.parameters
        current().make_only_attempt()
        if get:
            column, square = Matrix.zeros(len(self._names), 1), Matrix.identity(len(self._names))
            self._chosen(0, Update(column, column, column[0, 0], square))  # a wrong key fails before the first row

    def as_text(self) -> Iterator[str]:
        style = self._style if self._style.form == "exact" else self._style._replace(form="decimal")
        for row, update in self._updates(self._get.startswith("covariance")):
            if self._get:
                value, is_exact = self._chosen(row, update), style.form == "exact"
                is_known = all(leaf is not None for leaf in leaves(value))
                line = bare_text(self._get, value, style.digits, is_exact, ()) if is_known else "null"
                line = line.replace("\n", "; ")
            elif update.estimate is None:
                line = f"row {row}: not determined yet"
            else:
                entries = self._certain(update.estimate.entries())
                texts = ("not certain" if x is None else style.exact(x) or style.decimal(x) for x in entries)
                line = f"row {row}: " + ", ".join(map("{} = {}".format, self._names, texts))
            _note_missing_digits()
            yield line

    def as_data(self) -> Iterator[object]:
        for row, update in self._updates(not self._get or self._get.startswith("covariance")):
            value = self._chosen(row, update) if self._get else self._certain(self._values(row, update))
            data = json_value(value, self._style.digits)
            _note_missing_digits()
            yield data

    def _updates(self, with_covariance: bool) -> Iterator[tuple[int, Update]]:
        _refuse_symbols()
        recursion = self._problem.start()
        for row in self._problem.single_rows():
            _refuse_symbols()
            try:
                update = recursion.update(row, with_covariance)
            except InDoubt as error:
                message = f"At row {recursion.rows + 1} it cannot be decided whether the rows are dependent."
                raise InDoubt(message, "Raise --digits for more precision, or leave out --follow.") from error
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
        return self._certain(look_up(report, self._get).value)

    def _certain(self, value: Value) -> Value:
        """Return the value with None for each number that has no certain digit. No row can be solved again."""
        if isinstance(value, dict):
            return {key: self._certain(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._certain, value))
        if isinstance(value, Scalar) and not value.is_exact and not _is_sharp(value.value):
            try:
                decimals(value, self._style.digits)
            except NoAnswer:
                current().caution(_IN_DOUBT)
                return None
        return value


def _is_sharp(ball: acb) -> bool:
    return all(part.is_zero() or part.rel_accuracy_bits() > _SHARP_BITS for part in (ball.real, ball.imag))


def _refuse_symbols() -> None:
    if symbols := current().symbols:
        raise InputError(f"--follow needs numbers, and {min(symbols)} is a symbol.", "Give it a value with --set.")


def _note_missing_digits() -> None:
    if current().missing_digits:
        current().caution("Some values are shown with fewer digits than were asked for: only those are certain.")
