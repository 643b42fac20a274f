"""JSON whose numbers keep all their digits."""

import json
from collections.abc import Iterator

from lmscli.report.data import JsonNumber, JsonRationals


def _quoted(text: str | None) -> str:
    return "null" if text is None else json.encoder.encode_basestring_ascii(text)


def to_json(value: object) -> str:
    """Return a value as JSON. Containers are laid out here, since the standard encoder rounds numbers to floats."""
    return "".join(json_pieces(value))


def json_pieces(value: object, indent: str = "") -> Iterator[str]:
    """Yield the text of `to_json` in pieces of printable ASCII, so that a large result need not be held twice."""
    inner = indent + "  "
    if isinstance(value, JsonRationals):
        yield f"[\n{inner}" + value.lines.replace("\n", f",\n{inner}") + f"\n{indent}]"
    elif (line := _on_one_line(value)) is not None:
        yield line
    elif isinstance(value, list):
        for place, item in enumerate(value):
            yield f"{',' if place else '['}\n{inner}"
            yield from json_pieces(item, inner)
        yield f"\n{indent}]"
    elif isinstance(value, dict):
        is_scalar = "exact" in value or "re" in value
        start, between, end = ("{", ", ", "}") if is_scalar else (f"{{\n{inner}", f",\n{inner}", f"\n{indent}}}")
        for place, (key, item) in enumerate(value.items()):
            yield f"{between if place else start}{json.dumps(key)}: "
            yield from json_pieces(item, inner)
        yield end


def _on_one_line(value: object) -> str | None:
    """Return the text of a plain value or a real scalar, and None for any other container."""
    if isinstance(value, JsonNumber):
        return value.text
    if not value or not isinstance(value, list | dict):
        return json.dumps(value)
    if isinstance(value, dict) and len(value) == 2 and isinstance(number := value.get("value"), JsonNumber):
        return f'{{"exact": {_quoted(value["exact"])}, "value": {number.text}}}'
    return None
