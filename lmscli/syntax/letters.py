"""A letter before a bracket, which is a function in u(x) and a factor in n(n + 2).

The rest of the problem tells them apart: a letter that stands anywhere without a bracket is a factor.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from lmscli.errors import InputError, Source, Span
from lmscli.syntax.tokens import bare_names, tokenize
from lmscli.syntax.tree import Call, Node, Number, Operation

MEANINGS = {"u": "the unit step", "Q": "the normal tail", "Phi": "the normal distribution function"}

_PROBLEM: ContextVar[Callable[[], Collection[str]]] = ContextVar("problem", default=frozenset)


@contextmanager
def within_problem(texts: Callable[[], Iterable[str]]) -> Iterator[None]:
    """Parse formulas as parts of the problem with these texts, which are read only if a letter is in doubt."""
    token = _PROBLEM.set(cache(lambda: {name for text in texts() for name in bare_names(text)}))
    try:
        yield
    finally:
        _PROBLEM.reset(token)


def is_bare_in_problem(name: str) -> bool:
    """Whether the name stands without a bracket in the problem that is being read. Outside a problem none does."""
    return name in _PROBLEM.get()()


def expanded(call: Call) -> Node:
    """A call of u, Q or Phi in terms of `if`, erfc or erf, so that no evaluator needs to know it."""
    span = call.span
    if len(call.arguments) != 1:
        raise InputError(f"{call.function} takes 1 argument, not {len(call.arguments)}.", span=span)
    zero, one, two = (Number(text, span=span) for text in "012")
    if call.function == "u":
        return Call("if", (Operation(">=", (call.arguments[0], zero), span=span), one, zero), span=span)

    def over(top: Node, bottom: Node) -> Node:
        return Operation("*", (top, Operation("inv", (bottom,), span=span)), span=span)

    scaled = (over(call.arguments[0], Call("sqrt", (two,), span=span)),)
    if call.function == "Q":
        return over(Call("erfc", scaled, span=span), two)
    return over(Operation("+", (one, Call("erf", scaled, span=span)), span=span), two)


def ambiguous(letter: Span, bracket: Span) -> InputError:
    """The refusal of a letter that may be a function or a factor, with the way to write each."""
    name, span = letter.text, letter.through(bracket)
    if name in MEANINGS:
        other = f"For {MEANINGS[name]} write {name}{bracket.text}, with no space."
    else:
        other = f"If {name} is a function, write its formula in place of {span.text}."
    message = f"{span.text} is ambiguous: {name} could be a function or a factor."
    return InputError(message, f"For a product write {name}*{bracket.text}. {other}", span)


def refuse_shadowed_columns(source: Source, columns: Collection[str]) -> None:
    """Refuse u(…) or Q(…) beside a column of that name, unless the problem uses the column and so makes it a factor."""
    spelled_out = {"u": "if(… >= 0, 1, 0)", "Q": "(1 - Phi(…))"}
    for name in spelled_out.keys() & set(columns):
        if name in bare_names(source.text) or is_bare_in_problem(name):
            continue
        for token in tokenize(source):
            if token.kind == "name" and token.text == name:
                hint = f"For a product write {name}*(…), and for {MEANINGS[name]} {spelled_out[name]}."
                raise InputError(f"{name} could be the column {name}, or {MEANINGS[name]}.", hint, token.span)
