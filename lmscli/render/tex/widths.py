"""About how wide a piece of our own TeX is when set, in digits."""

import re
from collections.abc import Iterator

LINE = 64  # the standard classes hold 66 to 69
CODE_POINT = 6  # what stands for a letter that the fonts lack

_TOKEN = re.compile(r"\\(?:begin|end)\{\w+\}(?:\{c+\})?|\\\\(?:\[\w+\])?|\\[A-Za-z]+|\\.|\S")
SCRIPT = 0.8  # the size of a script, and of a fraction that is not displayed
_COLUMN_GAP = 2
_SIGN = 1.55  # a leading minus has no space around it
_WIDTHS = {
    **dict.fromkeys(["+", "-", r"\times", r"\pm"], 2.45),
    **dict.fromkeys(
        ["=", "<", ">", r"\approx", r"\le", r"\ge", r"\ne", r"\to", r"\propto", r"\in", r"\mid", r"\ldots"], 2.7
    ),
    **dict.fromkeys([r"\text", r"\mathrm", r"\allowbreak", r"\hat", r"\overline"], 0),
    **dict.fromkeys([r"\left", r"\right", r"\bigl", r"\bigr", r"\,"], 0.4),
    **dict.fromkeys([*"()[],;.ijlt|", "\\ "], 0.8),
    **dict.fromkeys([r"\int", r"\sum", r"\prod", r"\exp", r"\log", r"\sin", r"\cos", r"\tan", r"\min", r"\max"], 3.4),
    **dict.fromkeys([r"\quad", r"\sqrt", r"\boxed", "m", "M", "W"], 2),
    **dict.fromkeys("0123456789/", 1),
}


def width(tex: str, fraction_scale: float = 1) -> float:
    """Return about how wide a formula is when set, in digits, with its fractions scaled by `fraction_scale`."""
    return _run(iter(_TOKEN.findall(tex)), fraction_scale)


def _run(tokens: Iterator[str], fraction_scale: float) -> float:
    """Return the width of the tokens up to the end of a group or an environment, setting rows as a table."""
    columns, place, cell = [0.0], 0, 0.0
    for token in tokens:
        if token == "}" or token.startswith(r"\end"):
            break
        if token == "&" or token.startswith("\\\\"):
            columns[place] = max(columns[place], cell)
            place, cell = place + 1 if token == "&" else 0, 0
            if place == len(columns):
                columns.append(0)
        else:
            cell += _SIGN if token == "-" and not cell else _item(token, tokens, fraction_scale)
    columns[place] = max(columns[place], cell)
    return sum(columns) + _COLUMN_GAP * (len(columns) - 1)


def _item(token: str, tokens: Iterator[str], fraction_scale: float) -> float:
    if token == "{":
        return _run(tokens, fraction_scale)
    if token.startswith(r"\begin"):
        return 3 + _run(tokens, SCRIPT)
    if token in ("^", "_"):
        return SCRIPT * _item(next(tokens), tokens, SCRIPT)
    if token in (r"\frac", r"\binom"):
        widest = max(_item(next(tokens), tokens, SCRIPT) for _ in range(2))
        return fraction_scale * widest + (0.5 if token == r"\frac" else 3)
    if token >= "\u0250":  # past the Latin letters
        return CODE_POINT
    return _WIDTHS.get(token, 1.7 if token.isupper() else 1.4 if token[0] == "\\" else 1.1)
