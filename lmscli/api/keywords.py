"""A command's options as Python keywords, and messages about flags reworded for them."""

import keyword
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from lmscli.engine import registry
from lmscli.engine.options import Flag, Option, Repeated
from lmscli.errors import Disagreement, LmsError, NotFound, Source

# A flag, and after it any word that is plainly its value: quoted, or with a digit, a sign or an = in it.
_FLAG = re.compile(
    r"""(?<![\w-])--(?P<flag>[A-Za-z][\w-]*)"""
    r"""(?: (?P<value>"[^"]*"|'[^']*'|[^\s"=]+=[^\s"]*?|-?[\d:%@][^\s"]*?|[A-Za-z][\w.-]*?)(?=[.,;)]?(?:\s|$)))?"""
)
_WORDS = ("none", "all", "tab", "space")
_MOST_QUOTED = 200


@cache
def keywords_of(command: str) -> dict[str, Option]:
    """Return a command's options by keyword: its TOML keys and `timeout`, with `from` spelled `from_`."""
    options = registry.load(command).declared().values()
    return {_keyword(option.key): option for option in options if option.in_files or option.key == "timeout"}


def _keyword(key: str) -> str:
    return key + "_" if keyword.iskeyword(key) else key


def annotation(option: Option) -> str:
    """Return the type that an option takes, as source text."""
    if isinstance(option, Flag):
        return "bool"
    if option.choices:
        return f"Literal[{', '.join(map(repr, option.choices))}] | None".replace("'", '"')
    special = {"data": "Data", "digits": "int", "timeout": "float", "check": "Mapping[str, Input]"}
    return f"{special.get(option.key, 'Input')} | None"


def reworded(text: str, command: str) -> str:
    """Return a message with `--mean-x 3` as `mean_x=3`, `--get P` as `result.P` and `lmscli wls` as `lmscli.wls`."""
    if "--" not in text and "lmscli " not in text:
        return text
    text = re.sub(r"lmscli ([a-z-]+)( --help)?", _function_name, text)
    text = re.sub(r"--get ([\w.]*\w)(?: --exact)?", _attribute, text)
    return _FLAG.sub(lambda found: _as_keyword(found, command), text)


def _function_name(found: re.Match[str]) -> str:
    if found[1] not in registry.NAMES:
        return found[0]
    name = f"lmscli.{found[1].replace('-', '_')}"
    return f"help({name})" if found[2] else name


def _attribute(found: re.Match[str]) -> str:
    return f'result["{found[1]}"]' if "." in found[1] else f"result.{found[1]}"


def _as_keyword(found: re.Match[str], command: str) -> str:
    key, value = found["flag"].replace("-", "_"), found["value"]
    word, rest = _keyword(key), f" {value}" if value else ""
    if key == "json":
        return "the result's attributes" + rest
    commands = (command, *registry.NAMES)
    option = next((keywords_of(each)[word] for each in commands if word in keywords_of(each)), None)
    if option is None:
        return found[0]
    if isinstance(option, Flag):
        return f"`{word}=True`{rest}"
    is_prose = not value or (re.fullmatch(r"[A-Za-z][\w.-]*", value) and value not in (*option.choices, *_WORDS))
    if is_prose:
        return f"`{word}`{rest}"
    if key in ("set", "check") and isinstance(option, Repeated) and value.strip("\"'").count("=") == 1:
        name, _, given = value.strip("\"'").partition("=")
        return f'`{word}={{"{name.strip()}": {_literal(given.strip())}}}`'
    return f"`{word}={_literal(value)}`"


def _literal(text: str) -> str:
    return text if re.fullmatch(r"""-?\d+(\.\d+)?|["'].*""", text) else f'"{text}"'


@contextmanager
def rewording(command: str) -> Iterator[None]:
    """Raise any LmsError of the block in the words of keywords, with the text that it points at as a note."""
    try:
        yield
    except LmsError as error:
        raise reworded_error(error, command) from None


def reworded_error(error: LmsError, command: str) -> LmsError:
    """Return the error in the words of keywords, as an InputError or a NoAnswer."""
    kind = NotFound if isinstance(error, Disagreement) else type(error.plain())
    span = error.span
    if span:
        origin = reworded(span.source.origin, command).replace("`", "")
        span = span._replace(source=Source(span.source.text, origin))
    public = kind(reworded(error.message, command), reworded(error.hint, command), span)
    if span and span.text:
        start = max(span.source.text.rfind("\n", 0, span.start) + 1, span.start - _MOST_QUOTED // 4)
        line = span.source.text[start : start + _MOST_QUOTED].partition("\n")[0]
        lead = f"  {span.source.origin}: "
        marks = "^" * max(len(line[span.start - start : span.end - start]), 1)
        public.add_note(f"{lead}{line}\n{' ' * (len(lead) + span.start - start)}{marks}")
    return public
