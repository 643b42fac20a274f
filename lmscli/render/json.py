"""JSON whose numbers keep all their digits."""

import json

from lmscli.report.data import JsonNumber


def _quoted(text: str | None) -> str:
    return "null" if text is None else json.encoder.encode_basestring_ascii(text)


def to_json(value: object, indent: str = "") -> str:
    """Return a value as JSON. Containers are laid out here, since the standard encoder rounds numbers to floats."""
    if isinstance(value, JsonNumber):
        return value.text
    if not value or not isinstance(value, list | dict):
        return json.dumps(value)
    if isinstance(value, dict) and len(value) == 2 and isinstance(number := value.get("value"), JsonNumber):
        return f'{{"exact": {_quoted(value["exact"])}, "value": {number.text}}}'
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + to_json(item, inner) for item in value) + f"\n{indent}]"
    fields = [f"{json.dumps(key)}: {to_json(item, inner)}" for key, item in value.items()]
    if "exact" in value or "re" in value:
        return "{" + ", ".join(fields) + "}"
    return "{\n" + ",\n".join(inner + field for field in fields) + f"\n{indent}}}"
