"""--where: which rows of a table are kept."""

import re
from collections.abc import Callable, Sequence

from lmscli.algebra.evaluate import SIGNS_OF, evaluate, is_known, numeric_constants
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.errors import InputError, Source, suggestion
from lmscli.inputs.references import with_braces
from lmscli.inputs.tables import dates, numbers
from lmscli.inputs.tables.cells.column import Column
from lmscli.inputs.tables.cells.columns import Field, TableColumns
from lmscli.inputs.tables.cells.factors import listed
from lmscli.inputs.tables.text.dialect import Row
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import COMPARISONS, Name, Node, Number, Operation, names_in, renamed, walk

_QUOTED = re.compile(r"""\{[^{}]*\}|'((?:[^']|'')*)'|"([^"]*)"|[‘“]([^’”]*)[’”]""")
_NAME = r"\{[^{}]*\}"
_AMONG = re.compile(
    rf"(?P<left>{_NAME}|[^\W\d]\w*)\s*(?:%in%|(?P<not>\snot)?\s+in\b)\s*c?[(\[](?P<items>(?:{_NAME}|[^()\[\]{{}}])+)[)\]]"
)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Match:
    """A field that is 1 in the rows whose cell in `column` is `text`, and 0 in the others."""

    def __init__(self, column: Column, text: str) -> None:
        self.column, self.text, self.name = column, text, f"{column.name} = '{text}'"

    def read(self, row: Row) -> Scalar:
        """Return 1 if the row's cell is the text, and otherwise 0."""
        return ONE if self.column.cell_in(row) == self.text else ZERO


class Condition:
    """The conditions of --where as one `tree` of comparisons between numbers, in terms of `fields`.

    Raises InputError for a condition that is malformed, or names no column.
    """

    def __init__(self, sources: Sequence[Source], columns: TableColumns) -> None:
        self._columns = columns
        self._texts: dict[str, str] = {}
        self.fields: dict[str, Field] = {}
        parts = tuple(self._resolved(parse_formula(self._with_names(source))) for source in sources)
        if group := columns.group:
            self.fields[group.name] = group
            parts = (Operation("=", (Name(group.name), Number("1"))), *parts)
        self.tree = Operation("and", parts)

    def _with_names(self, source: Source) -> Source:
        """Return the condition in the grammar of formulas: quoted text becomes a name, and a list comparisons."""

        def named(found: re.Match[str]) -> str:
            if found[0][0] == "{":
                return found[0]
            text = found[1].replace("''", "'") if found[1] is not None else found[2] or found[3] or ""
            name = "'" + re.sub(r"[{}\n]", "?", text) + "'"
            self._texts[name] = text.strip()
            return f"{{{name}}}"

        text = with_braces(_QUOTED.sub(named, source.text), self._columns.find)
        text = _AMONG.sub(_as_comparisons, text)
        if date := re.search(r"(?<![\w'{])[12]\d{3}-\d\d-\d\d", re.sub(r"\{[^{}]*\}", "", text)):
            raise InputError(f"{date[0]} needs quotes in {source.origin}.", f"Write '{date[0]}'.", source.whole())
        return Source(text, source.origin)

    def _resolved(self, node: Node) -> Node:
        match node:
            case Operation("and" | "or" | "not" as word, parts):
                return Operation(word, tuple(map(self._resolved, parts)), span=node.span)
            case Operation(relation, (left, right)) if relation in COMPARISONS:
                if isinstance(left, Name) and left.name in self._texts:
                    relation, left, right = _MIRRORED.get(relation, relation), right, left
                if isinstance(right, Name) and right.name in self._texts:
                    return self._against_text(node, relation, left, self._texts[right.name])
                return self._between_numbers(node)
        raise InputError("A condition is needed here.", "Write one such as t > 0, or site = 'north'.", node.span)

    def _field(self, name: Name) -> Field:
        if name.name in self._texts:
            raise InputError("Quoted text can only be compared with a column.", span=name.span)
        if (found := self._columns.find(name.name)) is None:
            names = list(self._columns.by_name)
            hint = suggestion(name.name, names) or (
                f"If it is text, put it in single quotes: '{name.name}'. The columns are {listed(names)}."
            )
            message = f"There is no column {name.name} in {self._columns.cells.label}."
            raise InputError(message, f"{hint} {self._columns.advice_on(name.name)}".strip(), name.span)
        return self._columns.field(found)

    def _between_numbers(self, node: Node) -> Node:
        parts = [part for part in walk(node) if isinstance(part, Name)]
        fields = {
            each.name: self._field(each)
            for each in parts
            if each.name in self._columns.by_name or not is_known(each.name)
        }
        if not fields:
            raise InputError(f"This names no column of {self._columns.cells.label}.", span=node.span)
        self._columns.share_origin(field.name for field in fields.values())
        self.fields |= {field.name: field for field in fields.values()}
        return renamed(node, {typed: field.name for typed, field in fields.items()})

    def _against_text(self, node: Node, relation: str, left: Node, text: str) -> Node:
        column = self._field(left) if isinstance(left, Name) else None
        if not isinstance(column, Column):
            raise InputError("Quoted text can only be compared with a column.", span=node.span)
        if (days := column.days_until(text)) is not None:
            self.fields[column.name] = column
            return Operation(relation, (Name(column.name), _as_node(days)), span=node.span)
        if relation not in ("=", "!=") or (column.calendar and not numbers.is_missing(text)):
            hint = "Text takes = and !=. A number goes without quotes. For dates that are not read, give --date-format."
            what = (
                f"is not a date like {column.first}"
                if column.calendar
                else f"cannot be put in order with {column.name}"
            )
            raise InputError(f"'{text}' {what}.", hint, node.span)
        match = Match(column, text)
        self.fields[match.name] = match
        return Operation(relation, (Name(match.name), Number("1")), span=node.span)

    def holds(self, row: Row, place: str) -> bool | Field:
        """Return whether the row is kept or, if that cannot be told, the field whose value is missing.

        Raises InputError, naming the `place`, if a side of a comparison has no value in the row.
        """
        return self._truth(self.tree, lambda name: self.fields[name].read(row), place)

    def _truth(self, node: Node, read: Callable[[str], Scalar | None], place: str) -> bool | Field:
        """Judge a condition from left to right, so that `t > 0 and log(t) < 1` never takes the logarithm of 0."""
        assert isinstance(node, Operation)
        if node.operator in ("and", "or"):
            decisive = node.operator == "or"
            result: bool | Field = not decisive
            for part in node.operands:
                if (truth := self._truth(part, read, place)) is decisive:
                    return decisive
                result = result if isinstance(truth, bool) else truth
            return result
        if node.operator == "not":
            truth = self._truth(node.operands[0], read, place)
            return not truth if isinstance(truth, bool) else truth
        values = numeric_constants() if {"pi", "e"} & set(names := names_in(node)) else {}
        for name in filter(self.fields.__contains__, names):
            if (value := read(name)) is None:
                return self.fields[name]
            values[name] = value
        try:
            left, right = (evaluate(side, values, on_data=True) for side in node.operands)
            if (difference := left - right).symbols or not difference.is_real():
                raise InputError("Only real numbers can be compared.", span=node.span)
        except InputError as error:
            raise InputError(f"{place}: {error.message}", error.hint, error.span) from None
        return difference.sign() in SIGNS_OF[node.operator]


def _as_comparisons(found: re.Match[str]) -> str:
    """Return `site in (a, b)` written out as `(site = a or site = b)`.

    Raises InputError for two numbers in brackets, which could as well be the ends of an interval.
    """
    left, items = found["left"], [item.strip() for item in re.findall(rf"(?:{_NAME}|[^,])+", found["items"])]
    is_text = any(item.startswith("{'") and not dates.is_date(item[2:-2]) for item in items)
    if len(items) == 2 and not is_text and "%in%" not in found[0]:
        low, high = (re.sub(r"^\{('.*')\}$", r"\1", item) for item in items)
        hint = f"Write {low} <= {left} <= {high} for the interval, or {left} = {low} or {left} = {high}."
        raise InputError(f"In --where, ({low}, {high}) could be an interval, or two values.", hint)
    relation, word = ("!=", " and ") if found["not"] else ("=", " or ")
    return "(" + word.join(f"{left} {relation} {item}" for item in items if item) + ")"


def _as_node(value: Scalar) -> Node:
    top, bottom = value.value.p, value.value.q
    size = Operation("*", (Number(str(abs(top))), Operation("inv", (Number(str(bottom)),))))
    return Operation("neg", (size,)) if top < 0 else size
