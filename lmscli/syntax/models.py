"""The statements of a probability model."""

from collections.abc import Collection
from typing import NamedTuple

from lmscli.errors import InputError, Source, Span, suggestion
from lmscli.syntax.parser import Parser
from lmscli.syntax.tree import Call, Name, Node

_EXAMPLE = "Write X ~ Uniform(0, 1) to draw a variable, or Y = 2*X to define one."


class Drawing(NamedTuple):
    """`X, Y ~ Family(…)`"""

    names: tuple[Name, ...]
    law: Call
    span: Span


class Definition(NamedTuple):
    """`Y = formula`"""

    names: tuple[Name]
    formula: Node
    span: Span


Statement = Drawing | Definition


def parse_model(source: Source, families: Collection[str]) -> list[Statement]:
    """Statements separated by new lines or semicolons."""
    parser = _ModelParser(source, families)
    statements = []
    parser.skip("newline", ";")
    while parser.next.kind != "end":
        statements.append(parser.statement())
        if parser.next.kind == ",":
            raise InputError("A comma does not end a statement.", "Use ; or a new line.", parser.next.span)
        if parser.next.kind == "~":
            raise InputError("Two statements have run together.", "Part them with ; or a new line.", parser.next.span)
        if not parser.skip("newline", ";"):
            parser.finish()
    if not statements:
        raise InputError("The model is empty.", _EXAMPLE, source.whole())
    return statements


class _ModelParser(Parser):
    """Families take arguments only after `~`, so that elsewhere Gamma and Beta are free to be names."""

    def __init__(self, source: Source, families: Collection[str]) -> None:
        super().__init__(source)
        self.families = families

    def statement(self) -> Statement:
        names = [self._name()]
        while self.skip(","):
            names.append(self._name())
        mark = self.advance()
        if mark.kind == "~":
            law = self._law()
            return Drawing(tuple(names), law, names[0].span.through(law.span))
        if mark.kind == "|":
            hint = "Name the given variables in the parameters: X ~ Normal(Theta, var=1)."
            raise InputError("A draw takes no | before the ~.", hint, mark.span)
        if mark.kind != "=":
            raise InputError("~ or = is missing here.", _EXAMPLE, mark.span)
        if len(names) > 1:
            raise InputError("= defines one variable at a time.", "Use a statement for each.", names[1].span)
        if self.next.text in self.families and self.after_next.kind == "(":
            raise InputError("A variable is drawn with ~, not =.", f"Write {names[0].name} ~ ….", mark.span)
        formula = self.formula()
        return Definition((names[0],), formula, names[0].span.through(formula.span))

    def _name(self) -> Name:
        token = self.advance()
        if token.kind not in ("name", "braced"):
            raise InputError("The name of a variable is needed here.", _EXAMPLE, token.span)
        return Name(token.text, span=token.span)

    def _law(self) -> Call:
        token = self.advance()
        if token.text not in self.families:
            guess = _OTHER_NAMES.get(token.text.casefold())
            hint = f"Did you mean {guess}?" if guess else suggestion(token.text, self.families)
            hint = _WRITTEN_OUT.get(token.text.casefold(), hint)
            what = f"There is no family called {token.text}." if token.kind == "name" else "A family is needed here."
            raise InputError(what, hint or f"The families are {', '.join(sorted(self.families))}.", token.span)
        if self.next.kind not in ("(", "["):
            raise InputError(f"{token.text} needs its parameters, in brackets.", _EXAMPLE, token.span)
        self.callables = self.families if token.text == "Sum" else ()
        law = self.call(token.text, token)
        self.callables = ()
        if self.next.kind in ("+", "-", "*", "/", "^"):
            raise InputError("A family cannot be part of a formula.", "Draw a variable, then use it.", self.next.span)
        return law


_WRITTEN_OUT = {
    "hypergeometric": "For 3 drawn from 4 good and 6 bad, write X ~ Mass(c*binomial(4,X)*binomial(6,3-X), 0<=X<=3).",
    "cauchy": "Write X ~ Density(c/(1 + X^2)).",
    "rayleigh": "Write X ~ Density(c*X*exp(-X^2/2), X > 0).",
    "pareto": "Write X ~ Density(c/X^(a + 1), X > 1).",
    "lognormal": "Write Z ~ Normal(0, 1); X = exp(Z).",
    "chisquare": "For n degrees of freedom write Gamma(n/2, scale=2).",
}
_OTHER_NAMES = {
    "n": "Normal", "gaussian": "Normal", "u": "Uniform", "exp": "Exponential", "bin": "Binomial", "geo": "Geometric",
    "erlang": "Gamma", "negativebinomial": "Pascal", "pdf": "Density", "pmf": "Mass",
}  # fmt: skip
