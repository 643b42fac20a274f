"""The ways in which R, NumPy and gnuplot write a formula to fit, put into the grammar of formulas."""

import re

from lmscli import limits
from lmscli.errors import InputError, Span
from lmscli.inputs.given import Given
from lmscli.inputs.references import FACTOR_CALL
from lmscli.inputs.terms import Columns, no_such_column, with_references
from lmscli.syntax.pasted import DEFINITIONS, FUNCTION_NAMES, MODULES
from lmscli.syntax.tokens import bare_names
from lmscli.syntax.vocabulary import ALIASES, FUNCTIONS

_WORD = r"[^\W\d]\w*"
_BRACED = r"\{(?:[^{}\n]|\{[^{}\n]*\})+\}"
_NAMES = rf"(?P<variable>{_WORD})(?:\s*,\s*{_WORD})*"
_FUNCTION_HEAD = re.compile(rf"\s*(?P<function>{_WORD}) ?\(\s*{_NAMES}\s*\)\s*=(?!=)")
_LAMBDA_HEAD = re.compile(rf"\s*lambda\s+{_NAMES}\s*:")
# Each of these passes over a name in braces, which may hold any text.
_AS_IS = re.compile(rf"{_BRACED}|(?<![\w.])(I)(?=\()")
_LEVEL_TEST = re.compile(
    rf"""(?P<column>{_BRACED}|(?<![\w.]){_WORD}(?:\.\w+)*)(?:\s*(?P<test>==?|!=)\s*(?P<level>'[^'{{}}]*'|"[^"{{}}]*"))?"""
)
_ODD_NAME = re.compile(
    rf"{_BRACED}|(?<![\w.])(?!{MODULES})(?P<stem>{_WORD}(?:\.\w+)*)(?:\[(?P<index>[^\[\]{{}}\n]+)\])?(?![\w.(])"
)


def in_own_notation(given: Given, columns: Columns, is_x_given: bool) -> tuple[Given, str]:
    """Return --fit as the parser reads it, and the name of its variable: that in `f(t) = …`, or else x.

    Raises InputError if the head of a function names no column, unless an x `is_x_given` for it to stand for.
    """
    original = given.source.text
    text = re.sub(r"`([^`]+)`", r"{\1}", original)
    if "~" in text and "I" not in (*bare_names(text), *columns.names):
        text = _AS_IS.sub(lambda found: " " if found[1] else found[0], text)
    text = re.sub(r"^((?:\{[^{}]*\}|[^~=])*)~", lambda found: found[1] + ("=" if found[1].strip() else " "), text)
    variable = "x"
    if head := _head_of(text):
        variable, function = head["variable"], head.groupdict().get("function", "")
        if not is_x_given and not columns.find(variable):
            error = no_such_column(variable, columns, Span(given.source, *head.span("variable")))
            raise InputError(error.message, f"{error.hint} --x says which of them {variable} is.", error.span)
        is_named = function in columns.names or (len(function) > 1 and columns.find(function))
        text = (f"{function} =" if is_named else "").rjust(head.end()) + text[head.end() :]
    text = _LEVEL_TEST.sub(lambda found: _level_test(found, columns), text)
    text = _ODD_NAME.sub(lambda found: _parameter(found, columns), text)
    return with_references(given if text == original else Given(text, given.origin, given.base), columns), variable


def _head_of(text: str) -> re.Match[str] | None:
    """Return the `f(x) =` or `lambda x, a:` that opens a formula. In `log(y) =` the function is a known one."""
    head = _FUNCTION_HEAD.match(text)
    is_known = head and head["function"] in (*FUNCTIONS, *ALIASES, *FUNCTION_NAMES, *DEFINITIONS)
    return None if is_known else head or _LAMBDA_HEAD.match(text)


def _level_test(found: re.Match[str], columns: Columns) -> str:
    """Return `field == 'south'` as a condition on the indicator of that level."""
    name = found["level"] and f"{found['column'].strip('{}')}[{found['level'][1:-1]}]"
    indicator = name and columns.find(name)
    return f"{{{indicator}}} {found['test']} 1" if indicator else found[0]


def _parameter(found: re.Match[str], columns: Columns) -> str:
    """Return a parameter such as `mu.max` or `p[0]` in braces, and `K[field]` as one parameter for each level."""
    stem, index = found["stem"], (found["index"] or "").strip()
    if not stem or not (index or "." in stem) or any(map(columns.find, {stem, stem.rpartition(".")[2]})):
        return found[0]
    if not index or index.isdigit():
        return f"{{{found[0]}}}"
    terms = [f"{{{stem}{level}}}*{{{name}}}" for level, name in _indicators(index, columns).items()]
    return f"({' + '.join(terms)})" if terms else found[0]


def _indicators(index: str, columns: Columns) -> dict[str, str]:
    """Return the name of each level's indicator, by the level in its brackets; none unless `index` names a factor.

    A column of numbers must be written as factor(cyl), for Exp[x] is likelier a function than a parameter for each x.
    """
    from lmscli.inputs.tables import Table
    from lmscli.inputs.tables.levels import kept_levels

    call = FACTOR_CALL.fullmatch(index)
    column = columns.find((call and call["column"] and not call["baseline"] and call["column"].strip()) or index)
    if not isinstance(columns, Table) or not column or column not in columns.columns.by_name:
        return {}
    if not (call or columns.text_column(column) or column in columns.columns.options.factors):
        hint = f"A function takes round brackets. For a parameter in each level, write [factor({index})]."
        raise InputError(f"[{index}] is ambiguous, for {index} is a column of numbers.", hint)
    levels = kept_levels(columns, columns.columns.factor(column), (), limits.LEVELS)
    columns.columns.fitted_levels[column] = [level.code for level in levels]
    return {name.removeprefix(column): name for name in map(columns.columns.add, levels)}
