"""Reading a filter or a channel: as its taps, its transfer function, or its difference equation."""

import re
from contextlib import suppress

from lmscli.algebra.evaluate import evaluate, is_known
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.rational import VARIABLES, Variable, ratio_of, refuse_degree
from lmscli.errors import InputError, Source
from lmscli.inputs.given import Given
from lmscli.inputs.values import is_matrix, read_vector
from lmscli.solver.laurent import Laurent
from lmscli.solver.transfer import Ratio, assume_stable
from lmscli.syntax.arrays import parse_array
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.parser import parse_formula, parse_formulas
from lmscli.syntax.tree import Node, Operation, children, names_in

_Z = re.compile(r"(?<![^\W\d])[zZ](?![^\W⁰¹²³⁴-⁹])")
_SAMPLE = re.compile(r"\*?\s*([^\W\d]\w*)\s*[\[(]\s*[nkt]\s*(?:([-+−])\s*(\d{1,9})\s*)?[\])]")
_NAMED = re.compile(r"\A\s*[^\W\d]\w*\s*\(\s*z\s*\)\s*=")
_EQUATION = "s[n] = 0.8 s[n-1] + w[n]"


def read_filter(given: Given) -> Ratio:
    """Return the filter's transfer function. Raises InputError unless it is stable when run forwards in time."""
    if "=" in given.text and not given.reference and not _NAMED.match(given.text):
        ratio = _from_equation(given)
    elif variable := _variable_of(given):
        ratio = ratio_of(one_formula(given, "1/(1 - 0.8*z^-1)"), variable)
    else:
        taps = read_vector(given).entries()
        refuse_degree(len(taps) - 1)
        if len(taps) == 1 and taps[0].symbols and re.search("[-+]", given.text):
            current().caution(f"{given.origin} has no z in it, so it is one tap: a plain gain. A delay is z^-1.")
        return Ratio(Laurent(taps))
    if not assume_stable(ratio.bottom):
        hint = f'A delay is z^-1: {_EQUATION} has the filter "1/(1 - 0.8*z^-1)".'
        raise given.error(f"{given.origin} is unstable: it has a pole on or outside the unit circle.", hint)
    return ratio


def one_formula(given: Given, example: str) -> Node:
    """Parse the one formula that an option holds, after any name such as `H(z) =`. Raises InputError for a list."""
    text = _NAMED.sub(lambda found: " " * len(found[0]), given.source.text)
    formula, *more = parse_formulas(Source(text, given.source.origin))
    if more or is_matrix(formula):
        raise given.error(f"{given.origin} must be one formula.", f'Write it as in "{example}".')
    return formula


def _variable_of(given: Given) -> Variable | None:
    """Return z if the text has it, or the frequency of a single formula such as 1/(1 - exp(-i*w)/2); else None."""
    if given.reference:
        return None
    if found := _Z.search(given.text):
        return Variable(found[0])
    with suppress(InputError):
        if re.search(r"exp|e\^", given.text) and len(children(array := parse_array(given.source))) == 1:
            return next((each for each in VARIABLES if each.name in names_in(array) and not is_known(each.name)), None)
    return None


def _from_equation(given: Given) -> Ratio:
    """Read a difference equation. Its first sample belongs to the output, and its other signal is the input."""
    samples: dict[str, tuple[str, int]] = {}

    def as_factor(found: re.Match[str]) -> str:
        delay = int(found[3] or 0) * (-1 if found[2] == "+" else 1)
        refuse_degree(abs(delay))
        samples[name := f"{found[1]}[n{-delay:+}]"] = found[1], delay
        before = found.string[: found.start()].rstrip()
        return f"{'*' if before and before[-1] not in '+-−(=·×' else ''}{{{name}}}"

    text = _SAMPLE.sub(as_factor, given.text)
    signals = list(dict.fromkeys(signal for signal, _ in samples.values()))
    fault = given.error(
        f"{given.origin} must be a linear equation between two signals.", f'Write it as in "{_EQUATION}".'
    )
    if len(signals) != 2 or text.count("=") != 1:
        raise fault
    left, right = (parse_formula(Source(side, given.origin)) for side in text.split("="))
    try:
        terms = linear_terms(Operation("+", (left, Operation("neg", (right,)))), samples)
    except NotLinear:
        raise fault from None
    if None in terms:
        raise fault
    output, driver = (
        sum(
            (Laurent([evaluate(terms[name])], delay) for name, (own, delay) in samples.items() if own == signal),
            Laurent([]),
        )
        for signal in signals
    )
    if not output:
        raise fault
    return Ratio(driver * -1, output)
