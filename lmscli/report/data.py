"""A report's results for programs: JSON values, and the one value of --get."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lmscli.algebra.decimals import decimal_text, decimals, rational_text
from lmscli.algebra.scalar import Scalar
from lmscli.errors import InputError, NoAnswer, NotDetermined, NotFound, Span, counted, suggestion
from lmscli.report.combination import Combination
from lmscli.report.entries import Report, Value, leaves
from lmscli.report.estimates import caution_if_estimated, is_estimated
from lmscli.syntax.vocabulary import canonical_name

_LONG_LIST = 50


class JsonNumber(NamedTuple):
    """Digits to be written as they are, which a float could not hold."""

    text: str


class JsonRationals(NamedTuple):
    """A long list of rationals, each already written on a line of its own. As objects they would take far more room."""

    lines: str


def json_value(value: Value, digits: int) -> object:
    """Return a value as JSON has it, with an object for each scalar. Raises NoAnswer if one has no certain digit."""
    if isinstance(value, list):
        if len(value) > _LONG_LIST and all(type(item) is Scalar and item.rational is not None for item in value):
            objects = (f'{{"exact": "{item.value}", "value": {rational_text(item.value, digits)}}}' for item in value)
            return JsonRationals("\n".join(objects))
        return [json_value(item, digits) for item in value]
    if isinstance(value, dict):
        return {key: json_value(item, digits) for key, item in value.items()}
    if isinstance(value, Combination):
        if (constant := value.constant) is not None:
            return json_value(constant, digits)
        shown = {} if value.symbols else {"decimal": value.written(lambda x: decimal_text(x, digits))}
        return {"exact": value.text(), "value": None, **shown, **_mark(value)}
    if not isinstance(value, Scalar):
        return value
    if value.symbols and not value.is_zero():
        return {"exact": value.text(), "value": None}
    real, imag = map(JsonNumber, ("0", "0") if value.symbols else decimals(value, digits))
    return {"exact": value.text(), "value": real if imag.text == "0" else {"re": real, "im": imag}, **_mark(value)}


def _mark(value: Value) -> dict[str, bool]:
    caution_if_estimated(value)
    return {"estimated": True} if is_estimated(value) else {}


class Found(NamedTuple):
    """The entry of a key that `path` leads to, counting from 0, and its value."""

    key: str
    path: list[int | str]
    value: Value


def look_up(report: Report, text: str, span: Span | None = None) -> Found:
    """Return what `KEY`, `KEY.NAME` or `KEY.1` names, counting from 1.

    Raises InputError if there is no such key or entry, and NoAnswer if the key has no value.
    """
    typed, _, rest = text.strip().partition(".")
    key = typed if typed in report else typed.replace("-", "_")
    whole = key.replace("variance", "covariance")
    if key not in report and whole in report and report.entries[whole].label == key.replace("_", " "):
        key = whole  # the tables call a covariance of one entry a variance
    if key not in report:
        owner = next((own for own, entry in report.entries.items() if typed in entry.names), "")
        guess = f"Did you mean {owner}.{typed}?" if owner else suggestion(key, report.entries)
        hint = f"{guess} The keys are {', '.join(report.entries)}."
        raise InputError(f"There is no key {typed}.", hint.strip(), span)
    try:
        value = report[key]
    except NoAnswer as error:
        raise type(error.plain())(f"There is no {key}. {error.message}", error.hint) from None
    path: list[int | str] = []
    entry = report.entries[key]
    while rest and value is not None:
        names = list(value) if isinstance(value, dict) else [entry.names, entry.columns, ()][min(len(path), 2)]
        place, rest = _place(value, names, rest, text, span)
        path.append(place)
        value = value[place]
    return Found(key, path, value)


def _place(value: Value, names: Sequence[str], rest: str, text: str, span: Span | None) -> tuple[int | str, str]:
    """The first step of a path, and what is left. A name may itself hold dots."""
    if not isinstance(value, list | dict):
        raise InputError(f"{text} asks for an entry of a single value.", f"Leave out .{rest}.", span)
    for fold in (str, str.casefold):
        for place, name in sorted(enumerate(names), key=lambda pair: -len(pair[1])):
            for written in (name, "{" + name + "}"):
                if fold(rest + ".").startswith(fold(written) + ".") and not name.isdigit():
                    return name if isinstance(value, dict) else place, rest[len(written) + 1 :]
    first, _, after = rest.partition(".")
    if (plain := canonical_name(first)) in names and not plain.isdigit():
        return plain if isinstance(value, dict) else names.index(plain), after
    bare = [re.sub(r" *[(\[][^()\[\]]*[)\]]$", "", name).casefold() if " " in name else "" for name in names]
    if first and bare.count(first.casefold()) == 1 and not first.isdigit():  # a column without its unit
        place = bare.index(first.casefold())
        return names[place] if isinstance(value, dict) else place, after
    if isinstance(value, list) and re.fullmatch("[0-9]{1,9}", first) and 1 <= int(first) <= len(value):
        return int(first) - 1, after
    choices = f"The names are {', '.join(names)}." if names else ""
    size = f" It has {counted(len(value), 'entry', 'entries')}, counted from 1." if isinstance(value, list) else ""
    raise InputError(f"{text} names no entry.", f"{suggestion(first, names)} {choices}".strip() + size, span)


def names_in_list(text: str) -> list[str]:
    """Return the names in `solution,rss`. A comma in brackets is part of a name. Raises InputError for an empty one."""
    names, depth = [""], 0
    for character in text:
        if character == "," and depth <= 0:
            names.append("")
        else:
            names[-1] += character
            depth += (character in "([{") - (character in ")]}")
    if not all(map(str.strip, names)):
        raise InputError("--get has an empty key.", "Write it like this: --get solution,rss.")
    return [name.strip() for name in names]


def leaf_text(leaf: Value, digits: int, exact: bool) -> str:
    """Return one value in decimals, or exactly if that is asked for or it has symbols; "" if it has no exact form."""
    if not isinstance(leaf, Scalar | Combination):
        return str(leaf).lower() if isinstance(leaf, bool) else str(leaf)
    if exact or leaf.symbols:
        return leaf.text() or ""
    if isinstance(leaf, Combination):
        return leaf.written(lambda number: decimal_text(number, digits))
    return decimal_text(leaf, digits)


def _without_null_fields(value: Value) -> Value:
    """Return records without their null fields. Each line of a record names its field, so none is then misplaced."""
    if isinstance(value, dict):
        return {field: item for field, item in value.items() if item is not None} or value
    is_records = isinstance(value, list) and value and isinstance(value[0], dict)
    return list(map(_without_null_fields, value)) if is_records else value


def bare_text(name: str, value: Value, digits: int, exact: bool) -> str:
    """Return a vector on one line, or a matrix one row a line, in a form that reads back.

    Raises NoAnswer if an entry is not determined, or if an exact form is asked for and there is none.
    """
    value = _without_null_fields(value)
    if any(leaf is None for leaf in leaves(value)):
        what = name if value is None else f"An entry of {name}"
        raise NotDetermined(f"{what} is not determined by this problem.", "Use --json to see the entries that are.")
    caution_if_estimated(value)

    def word(leaf: Value) -> str:
        text = leaf_text(leaf, digits, exact)
        if not text and isinstance(leaf, Scalar | Combination):
            raise NotFound(f"{name} has no exact form: it was found numerically.", "Leave out --exact.")
        return text

    def lines(part: Value) -> list[str]:
        if isinstance(part, dict):
            return [f"{key} {line}" for key, item in part.items() for line in lines(item)]
        if not isinstance(part, list):
            return [word(part)]
        if any(isinstance(item, list | dict | Combination) or (isinstance(item, str) and " " in item) for item in part):
            return [line for item in part for line in lines(item)]
        if part and all(type(item) is Scalar and item.rational is not None for item in part):
            return [" ".join(str(item.value) if exact else rational_text(item.value, digits) for item in part)]
        return [" ".join(_one_word(word(item)) for item in part) if len(part) != 1 else word(part[0])]

    return "\n".join(lines(value))


def _one_word(text: str) -> str:
    """An entry that a space cannot split, nor join to the one before: `1 -2i` would be ambiguous."""
    text = re.sub(r" ?([-+<>=!,]+) ?", r"\1", text)
    return "0" + text if re.match(r"-([\d.]+(e[-+]?\d+)?\*?)?i\b", text) else text
