"""One problem, ready to solve: a command's options gathered from a TOML file and from flags."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from lmscli.engine import registry
from lmscli.engine.options import Command, Flag, Option, Repeated, Value
from lmscli.errors import InputError, suggestion
from lmscli.inputs.given import Given
from lmscli.inputs.specs import flat_items, value_text

_PAIRS = ("set", "check")
_NOT_FORMULAS = ("FILE", "PATH", "KEY", "FORMAT", "TEXT", "RANGE")
_SYNONYMS = {"W": "weights", "weights": "W"}
_SEVERAL = dict.fromkeys(["VALUES", "NAMES"], ", with commas between its values.") | {"KEY": ", or use --json."}


class Job(NamedTuple):
    """A command's name and the text of each option given, by key. `spec` is the problem file that they came from.

    A job with a `token` is kept by its worker, for further questions. Its `contents` are the files that it reads, by
    the names that its options give them.
    """

    command: str
    values: dict[str, list[Given]]
    title: str = ""
    spec: Path | None = None
    token: str = ""
    contents: Mapping[str, bytes] = {}

    def texts(self) -> Iterator[Given]:
        """Yield every value of every option."""
        return (given for givens in self.values.values() for given in givens)

    def outputs(self) -> list[Path]:
        """Return the files that solving the job writes. A plot is drawn afterwards, and is not one of them."""
        return [Path(given.peek()) for given in self.values.get("residuals", ())]

    def formula_texts(self) -> Iterator[str]:
        """Yield the texts that state the problem. An answer to check is not one: it may not change the question."""
        declared = registry.load(self.command).declared()
        for key, givens in self.values.items():
            if key in ("check", "sheet") or declared[key].metavar in _NOT_FORMULAS:
                continue
            for given in givens:
                if not given.reference:
                    yield given.peek()
                elif key == "model":
                    from lmscli.inputs.decoding import read_text

                    yield read_text(given.file(given.reference))


class Pair(Given):
    """The VALUE of an answer that was given as KEY=VALUE."""

    key: str


def options_of(job: Job) -> Command:
    """Return the job's values as an instance of its command's options."""
    return registry.load(job.command)(job.values, job.spec)


def from_flags(command: str, flags: Mapping[str, Any]) -> Job:
    """Return the job for flags, each a bool or a list of texts. Raises InputError if a single value is given twice."""
    values: dict[str, list[Given]] = {}
    for key, option in registry.load(command).declared().items():
        texts = ["true"] if flags.get(key) is True else flags.get(key) or []
        if isinstance(option, Value) and len(set(texts)) > 1:
            raise InputError(f"{option.flag} is given twice.", "Give it once" + _SEVERAL.get(option.metavar, "."))
        if texts:
            unique = texts if isinstance(option, Repeated) else texts[:1]
            values[key] = [_check_flag(text) if key == "check" else Given(text, option.flag) for text in unique]
    return Job(command, values)


def _check_flag(text: str) -> Given:
    # A key may have an = of its own in brackets, as P(X >= 1) has.
    depths = accumulate((character in "([{") - (character in ")]}") for character in text)
    end = next((place for place, depth in enumerate(depths) if text[place] == "=" and depth <= 0), len(text))
    key, equals, answer = text[:end], text[end : end + 1], text[end + 1 :]
    if not equals or not key.strip():
        raise Given(text, "--check").error("--check needs a key and your answer.", "Write it like this: mse=0.073.")
    return _pair(key.strip(), answer, f"--check {key.strip()}", Path(), [])


def _pair(key: str, text: str, origin: str, base: Path, items: list[str]) -> Pair:
    pair = Pair(text, origin, base, items)
    pair.key = key
    return pair


def command_of(fields: Mapping[str, Any], label: str) -> str:
    """Return the command that a problem file names. Raises InputError, about `label`, if it names none of ours."""
    name = fields.get("command")
    if name not in registry.NAMES:
        problem = "has no command key" if name is None else f"names an unknown command, {name}"
        guess = suggestion(str(name), registry.NAMES) or f'Write command = "ls", or one of {", ".join(registry.NAMES)}.'
        raise InputError(f"{label} {problem}.", guess)
    return str(name)


def from_fields(command: str, fields: Mapping[str, Any], label: str, spec: Path) -> Job:
    """Return the job that a problem file's keys state. Raises InputError for a key that a file may not give."""
    if "command" in fields and (own := command_of(fields, label)) != command:
        raise InputError(f"{label} is a problem for {own}, not {command}.", f"Use lmscli {own}, or lmscli run.")
    declared = registry.load(command).declared()
    values: dict[str, list[Given]] = {}
    for written, value in fields.items():
        key = written.replace("-", "_")
        if key in ("command", "title"):
            continue
        if key not in declared:
            raise InputError(
                f"{label} has an unknown key, {written}.", unknown_option_hint(command, key, as_flag=False)
            )
        if key in values:
            raise InputError(f"{label} gives {key} twice, in two spellings.", "Keep one.")
        if not declared[key].in_files:
            raise InputError(
                f"{label}: {written} is not part of a problem.", f"Give it as the flag {declared[key].flag}."
            )
        values[key] = givens_of(declared[key], value, f"{label}: {written}", spec.parent)
    return Job(command, values, str(fields.get("title", "")), spec)


def givens_of(option: Option, value: object, origin: str, base: Path) -> list[Given]:
    """Return a TOML value as the texts of an option. Raises InputError, about `origin`, if it has the wrong type."""
    if isinstance(option, Flag):
        if not isinstance(value, bool):
            raise InputError(f"{origin} must be true or false, without quotes.")
        return [Given("true", origin)] if value else []
    if option.key in _PAIRS:
        if not isinstance(value, dict):
            raise InputError(f"{origin} must be a table.", f"Write [{option.key}], then one NAME = VALUE a line.")
        if option.key == "set":
            return [Given(f"{name}={value_text(item, origin)}", origin) for name, item in value.items()]
        return [
            _pair(key, "[]" if item == [] else value_text(item, origin), f"{origin}.{key}", base, flat_items(item))
            for key, item in _dotted(value)
        ]
    if isinstance(option, Repeated) and isinstance(value, list):
        return [Given(value_text(item, origin), origin, base) for item in value]
    if option.key == "model" and isinstance(value, list):
        value = "\n".join(value_text(item, origin) for item in value)
    return [Given(value_text(value, origin), origin, base, flat_items(value))]


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield from _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def overridden(job: Job, flags: Job) -> Job:
    """Return a file's job with the flags in place of its values. --set and --check replace only the names they give."""
    values = {key: each for key, each in job.values.items() if _SYNONYMS.get(key) not in flags.values} | flags.values
    for key in _PAIRS:
        if key in job.values and key in flags.values:
            taken = {name for given in flags.values[key] for name in _names_given(given)}
            values[key] = [given for given in job.values[key] if not taken & _names_given(given)] + flags.values[key]
    return job._replace(values=values)


def _names_given(given: Given) -> set[str]:
    from lmscli.syntax.vocabulary import canonical_name

    if isinstance(given, Pair):
        return {given.key}
    return {canonical_name(part.partition("=")[0].strip()) for part in given.peek().split(",") if "=" in part}


def unknown_option_hint(command: str, key: str, as_flag: bool) -> str:
    """Return a hint at the neighbouring command that has this option, or else at the nearest of this command's own."""
    own = registry.load(command)
    if key in own.misnomers:
        meant = own.declared()[own.misnomers[key]]
        return f"Did you mean {meant.flag if as_flag else meant.key}? {meant.help}"
    for other in own.neighbours:
        if other in registry.NAMES and key in registry.load(other).declared():
            return f"It belongs to lmscli {other}: {(registry.load(other).__doc__ or '').splitlines()[0]}"
    guess = suggestion(key, own.declared() if as_flag else [*own.declared(), "command", "title"])
    return (
        guess.replace("mean ", "mean --", 1).replace("_", "-") if as_flag else guess
    ) or f"See lmscli {command} --help."
