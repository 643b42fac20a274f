"""Linear models whose terms may hold factors, which are coded by indicators as in R (treatment contrasts)."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from lmscli import limits
from lmscli.algebra.scope import current
from lmscli.errors import InputError, LimitError, Span, counted
from lmscli.inputs.defaults import unread_measurements
from lmscli.inputs.given import Given
from lmscli.inputs.references import FACTOR_CALL
from lmscli.inputs.terms import LinearModel, Points, column_terms, label_of, listed_model, no_such_column
from lmscli.syntax.tree import Name, Node, Operation, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table


class Categorical(NamedTuple):
    """A column that is taken as a factor. `baseline` is the level with no indicator, if that is not the first."""

    column: str
    baseline: str | None = None


Variable = Node | Categorical
Interaction = tuple[Variable, ...]


def categorical(call: re.Match[str], columns: "Points | Table", span: Span) -> Categorical:
    """Return the factor that a match of FACTOR_CALL names. Raises InputError if there is no such column."""
    if isinstance(columns, Points):
        raise InputError("A factor is a column of a data table.", "Put the points in a CSV file.", span)
    typed = (call["inner"] or call["column"]).strip()
    if not (found := columns.find(typed) or columns.find(typed.strip("{}`"))) or found not in columns.columns.by_name:
        raise no_such_column(typed, columns, span)
    return Categorical(found, call["baseline"])


def as_variable(term: Node, columns: "Points | Table") -> Variable:
    """Return a factor in place of a column of text or a frame's categorical column, and any other term as it is.

    Text that looks like measurements, or in which no cell comes twice, is left for the reader of numbers to refuse.
    """
    if isinstance(columns, Points) or not isinstance(term, Name):
        return term
    if term.name in columns.columns.options.factors:
        return Categorical(term.name)
    if not (column := columns.text_column(term.name)):
        return term
    cells = column.sample
    are_names = len(set(cells)) == len(cells) == len(columns.columns.cells.sample) > 2 and columns.is_small
    return term if are_names or term.name in unread_measurements(columns) else Categorical(term.name)


def read_variables(given: Given, table: "Table") -> list[Variable]:
    """Return the columns, expressions and factors that an option such as --x lists."""
    forced: list[Categorical] = []

    def bare(call: re.Match[str]) -> str:
        if table.find(call[0]):
            return call[0]
        forced.append(categorical(call, table, given.source.whole()))
        return "{" + forced[-1].column + "}"

    items = [FACTOR_CALL.sub(bare, item) for item in given.items]
    text = ", ".join(items) or FACTOR_CALL.sub(bare, given.source.text)
    terms = column_terms(Given(text, given.origin, given.base, items) if forced else given, table)
    given.is_used = True
    for column, count in Counter(each.column for each in forced).items():
        if terms.count(Name(column)) != count:
            hint = f'For a slope in each level, use R\'s notation: --fit "y ~ x*factor({column})".'
            raise given.error(f"factor({column}) must stand alone in {given.origin}, in place of {column}.", hint)
    by_name: dict[Node, Categorical] = {Name(each.column): each for each in forced}
    return [by_name.get(term) or as_variable(term, table) for term in terms]


def model_with_factors(
    interactions: Sequence[Interaction],
    response: Node | None,
    has_intercept: bool,
    columns: "Points | Table",
    also: Sequence[Node],
) -> LinearModel:
    """Return the model with a term for each product of the indicators and numeric variables in each interaction.

    A factor's baseline has no indicator where the earlier terms already span that column. `also` are the further terms
    that a row must have, to count towards the levels.
    """
    variables = list(dict.fromkeys(variable for each in interactions for variable in each))
    numeric = [each for each in (*variables, response, *also) if isinstance(each, Node)]
    levels = _indicators([each for each in variables if isinstance(each, Categorical)], columns, numeric)
    spanned: list[set[Variable]] = [set()] if has_intercept else []
    names: list[str] = []
    terms: list[Node] = []
    for interaction in interactions:
        choices: list[Sequence[Node]] = []
        for variable in interaction:
            if not isinstance(variable, Categorical):
                choices.append([variable])
                continue
            rest = set(interaction) - {variable}
            is_contrast = any(rest <= each and each - rest <= levels.keys() for each in spanned)
            choices.append(levels[variable][1:] if is_contrast else levels[variable])
            if is_contrast:
                _note_baseline(variable, levels[variable], columns)
        if (count := len(terms) + math.prod(map(len, choices))) > limits.MATRIX_SIDE:
            raise LimitError(f"{count:,} unknowns are past the limit of {limits.MATRIX_SIDE:,}.")
        products = [each[::-1] for each in product(*choices[::-1])]  # the first varies fastest
        is_complete = choices == [levels.get(each) if isinstance(each, Categorical) else None for each in interaction]
        if is_complete and set() in spanned:  # the cells of a:b add up to the intercept, so R gives the last NA
            baseline = ":".join(map(label_of, products.pop()))
            current().note(f"Each cell is compared with {baseline}. With no intercept, each has its own mean.")
        for parts in products:
            names.append(":".join(map(label_of, parts)))
            terms.append(parts[0] if len(parts) == 1 else Operation("*", parts))
        spanned.append(set(interaction))
    return listed_model(names, terms, response, has_intercept)


def _indicators(
    factors: Sequence[Categorical], table: "Points | Table", numeric: Sequence[Node]
) -> dict[Categorical, list[Name]]:
    """Return the indicator of each level of each factor, the baseline first, and make them fields of the table."""
    if not factors or isinstance(table, Points):
        return {}
    from lmscli.inputs.tables.cells.factors import Indicator
    from lmscli.inputs.tables.levels import kept_levels

    # Reading one indicator of each factor drops the rows in which that factor is missing.
    coded = [table.columns.factor(each.column) for each in factors]
    read = [Name(table.columns.add(Indicator(factor, 0))) for factor in coded if factor.labels]
    read += [Name(name) for name in table.names if any(name in names_in(term) for term in numeric)]
    found = {}
    for each, factor in zip(factors, coded, strict=True):
        kept = kept_levels(table, factor, read, limits.LEVELS)
        table.columns.fitted_levels[each.column] = [level.code for level in kept]
        if each.baseline is not None:
            code = factor.code_of(each.baseline)
            if code not in table.columns.fitted_levels[each.column]:
                raise InputError(f"No row is left in which {each.column} is {factor.labels[code]}, the baseline.")
            kept.sort(key=lambda level: level.code != code)
        found[each] = [Name(table.columns.add(level)) for level in kept]
        for label, count in Counter(" ".join(level.level.casefold().split()) for level in kept).items():
            if count > 1:
                current().caution(f"{each.column} has {count} levels that differ only in case or spaces, like {label}.")
    return found


def _note_baseline(factor: Categorical, levels: Sequence[Name], columns: "Points | Table") -> None:
    baseline = columns.level_of(levels[0].name)
    assert baseline
    if len(levels) == 1:
        current().caution(f"{factor.column} is {baseline.level} in every row, so it has no term.")
    else:
        size = counted(len(levels), "level")
        current().note(f"{factor.column} is a factor with {size}. Each is compared with {baseline.level}.")
