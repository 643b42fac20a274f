"""Notation pasted from R, NumPy and gnuplot."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from lmscli.errors import InputError, LimitError, Source, counted
from lmscli.syntax.tree import Call, Name, Node, Operation, rewritten, walk

MODULES = r"(?:np|numpy|math|(?:scipy\.|sp\.)?special)\."
FUNCTION_NAMES = {
    "ifelse": "if", "where": "if", "maximum": "max", "minimum": "min", "pmax": "max", "pmin": "min", "fabs": "abs",
    "absolute": "abs", "arctan2": "atan2", "arcsinh": "asinh", "arccosh": "acosh", "arctanh": "atanh",
    "choose": "binomial", "comb": "binomial", "deg2rad": "radians", "rad2deg": "degrees", "jv": "besselj",
    "iv": "besseli", "kv": "besselk", "expit": "plogis", "Heaviside": "heaviside",
}  # fmt: skip
# Functions that are written out as they are read: the formula for each list of arguments.
DEFINITIONS = {
    "pow": {"x p": "x^p"},
    "power": {"x p": "x^p"},
    "square": {"x": "x^2"},
    "exp2": {"x": "2^x"},
    "hypot": {"x y": "sqrt(x^2 + y^2)"},
    "clip": {"x low high": "min(max(x, low), high)"},
    "heaviside": {"x": "if(x < 0, 0, x > 0, 1, 1/2)", "x middle": "if(x < 0, 0, x > 0, 1, middle)"},
    "np.sinc": {"x": "sinc(pi*x)"},
    "besj0": {"x": "besselj(0, x)"},
    "besj1": {"x": "besselj(1, x)"},
    "np.j0": {"x": "besselj(0, x)"},
    "np.j1": {"x": "besselj(1, x)"},
    "plogis": {"x": "1/(1 + exp(-x))", "x m s": "1/(1 + exp((m - x)/s))"},
    "pnorm": {"x": "(1 + erf(x/sqrt(2)))/2", "x m s": "(1 + erf((x - m)/(s*sqrt(2))))/2"},
    "dnorm": {"x": "exp(-x^2/2)/sqrt(2*pi)", "x m s": "exp(-(x - m)^2/(2*s^2))/(s*sqrt(2*pi))"},
    "SSasymp": {"x top start rate": "top + (start - top)*exp(-exp(rate)*x)"},
    "SSasympOff": {"x top rate c": "top*(1 - exp(-exp(rate)*(x - c)))"},
    "SSasympOrig": {"x top rate": "top*(1 - exp(-exp(rate)*x))"},
    "SSbiexp": {"x a rate b other": "a*exp(-exp(rate)*x) + b*exp(-exp(other)*x)"},
    "SSfpl": {"x a b m s": "a + (b - a)/(1 + exp((m - x)/s))"},
    "SSgompertz": {"x top b c": "top*exp(-b*c^x)"},
    "SSlogis": {"x top m s": "top/(1 + exp((m - x)/s))"},
    "SSmicmen": {"x top k": "top*x/(k + x)"},
    "SSweibull": {"x top drop rate p": "top - drop*exp(-exp(rate)*x^p)"},
}

_MOST_NODES = 20_000  # a definition may repeat an argument, so nested calls double in length
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|NA|NaN|-?Inf"
_R_VECTOR_LINE = re.compile(rf"(\s*\[(\d+)\])((?:[ \t]+(?:{_NUMBER}))+)\s*")
_R_COLUMN_LABELS = re.compile(r"\s*\[,1\](?:[ \t]+\[,\d+\])*[ \t]*\r?\n")


def defined_name(word: str, typed: str) -> str | None:
    """Return the key in `DEFINITIONS` of a function, or None. With a module before it, sinc is NumPy's own."""
    keys = [f"np.{word}"] if re.match(MODULES, typed) else []
    return next((key for key in (*keys, FUNCTION_NAMES.get(word, word)) if key in DEFINITIONS), None)


def written_out(call: Call, parse: Callable[[Source], Node]) -> Node:
    """Return the formula that a call of one of the `DEFINITIONS` stands for, with the span of the call.

    Raises InputError for a wrong number of arguments, and LimitError if nested calls make it too long.
    """
    forms = {len(names.split()): (names.split(), text) for names, text in DEFINITIONS[call.function].items()}
    word = call.span.text.partition("(")[0]
    if len(call.arguments) not in forms:
        *fewer, most = forms
        wanted = " or ".join([*map(str, fewer), counted(most, "argument")])
        raise InputError(f"{word} takes {wanted}.", span=call.span)
    names, text = forms[len(call.arguments)]
    values = dict(zip(names, call.arguments, strict=True))
    for value in call.arguments:
        if isinstance(value, Operation) and value.operator == "=":
            raise InputError(f"{word} takes its arguments in order, without their names.", span=value.span)

    def filled(part: Node) -> Node:
        if isinstance(part, Name) and part.name in values:
            return values[part.name]
        return replace(rewritten(part, lambda each: None if each is part else filled(each)), span=call.span)

    formula = filled(parse(Source(text)))
    if next(islice(walk(formula), _MOST_NODES, None), None):
        raise LimitError("Written out, these nested functions are too long.", span=call.span)
    return formula


def without_r_labels(source: Source) -> Source:
    """Return a vector or matrix that R printed with its labels, such as `[1]` and `[2,]`, blanked out.

    Any other text is returned as it is. Each character keeps its place, so that errors point at the right one.
    """
    text = source.text
    if (labels := _R_COLUMN_LABELS.match(text)) and "[," not in text[labels.end() :]:
        return Source(re.sub(r"\[(,\d+|\d+,)\]", lambda found: " " * len(found[0]), text), source.origin)
    if not text.lstrip().startswith("[1]"):
        return source
    lines, count = [], 0
    for line in text.rstrip().splitlines():
        found = _R_VECTOR_LINE.fullmatch(line)
        if line.strip() and (not found or found[2] != str(count + 1)):
            return source
        count += len(found[3].split()) if found else 0
        lines.append(" " * len(found[1]) + line[len(found[1]) :] if found else line)
    return Source(" ".join(lines), source.origin)
