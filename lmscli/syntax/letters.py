"""A letter before a bracket, which is a function in u(x) and a factor in n(n + 2).

The rest of the problem tells them apart: a letter that stands anywhere without a bracket is a factor.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

from lmscli.errors import InputError, Source, Span
from lmscli.syntax.tokens import bare_names, tokenize
from lmscli.syntax.tree import Call, Node, Number, Operation

MEANINGS = {"u": "the unit step", "Q": "the normal tail", "Phi": "the normal distribution function"}


@dataclass
class _Context:
    """What the parser knows of the whole problem: its names without brackets, and whether it has indexed families."""

    bare_names: Callable[[], Collection[str]]
    has_families: bool = False


_PROBLEM: ContextVar[_Context | None] = ContextVar("problem", default=None)


@contextmanager
def within_problem(texts: Callable[[], Iterable[str]]) -> Iterator[None]:
    """Parse formulas as parts of the problem with these texts, which are read only if a letter is in doubt."""
    token = _PROBLEM.set(_Context(cache(lambda: {name for text in texts() for name in bare_names(text)})))
    try:
        yield
    finally:
        _PROBLEM.reset(token)


def is_bare_in_problem(name: str) -> bool:
    """Return whether the name stands without a bracket in the problem being read. Outside a problem none does."""
    problem = _PROBLEM.get()
    return problem is not None and name in problem.bare_names()


def allow_indices() -> None:
    """Read X[n] and sum(X) in the rest of the problem, whose model has an indexed family."""
    if problem := _PROBLEM.get():
        problem.has_families = True


def are_indices_allowed() -> bool:
    """Return whether X[n] and sum(X) are read: in a problem with an indexed family, and outside any problem."""
    problem = _PROBLEM.get()
    return problem is None or problem.has_families


def expanded(call: Call) -> Node:
    """Return a call of u, Q or Phi in terms of `if`, erfc or erf, so that no evaluator needs to know it."""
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
    """Return the refusal of a letter that may be a function or a factor, with the way to write each."""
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
