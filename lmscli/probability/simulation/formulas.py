"""Building and rewriting syntax trees, which are the simulator's only form of formula."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cache

from lmscli.errors import Source
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import ONE, Call, Name, Node, Number, Operation, rewritten

ZERO, INDEX = Number("0"), Name("\nindex")
QUERIES = {
    "E": "E", "P": "P", "Pr": "P", "var": "var", "Var": "var", "sd": "sd", "SD": "sd", "std": "sd",
    "cov": "cov", "Cov": "cov", "rho": "rho", "corr": "rho", "Corr": "rho", "quantile": "quantile",
}  # fmt: skip


class Abstain(Exception):
    """The simulation cannot judge a result. The message is a clause that says why."""


def read(text: str) -> Node:
    """Parse a printed result or condition. The index of each sum is renamed, so that it is taken for no symbol."""

    def change(part: Node) -> Node | None:
        match part:
            case Call("sum", (term, Name(index), *ends)):
                return Call("sum", (substituted(term, {index: INDEX}), INDEX, *ends))
        return None

    return rewritten(parse_formula(Source(text)), change)


def number(value: float) -> Node:
    """Return the tree of a finite float."""
    digits = Number(repr(abs(float(value))))
    return Operation("neg", (digits,)) if value < 0 else digits


def fraction(value: float) -> Node:
    """Return the tree of the simple fraction that a float was rounded from, or else of the float."""
    near = Fraction(value).limit_denominator(10**5)
    is_rounded = abs(near - Fraction(value)) < 1e-14 * abs(value)
    return formula("p/q", p=near.numerator, q=near.denominator) if is_rounded else number(value)


def substituted(node: Node, values: Mapping[str, Node]) -> Node:
    """Replace each name that has an entry in `values`."""
    return rewritten(node, lambda part: values.get(part.name) if isinstance(part, Name) else None)


@cache
def _template(text: str) -> Node:
    return parse_formula(Source(text), QUERIES)


def formula(template: str, **parts: Node | float) -> Node:
    """Fill in a template: `formula("a + 2*b", a=tree, b=0.5)`."""
    trees = {name: part if isinstance(part, Node) else number(part) for name, part in parts.items()}
    return substituted(_template(template), trees)


def total(terms: Iterable[Node]) -> Node:
    """Return the sum of any number of terms."""
    return _joined("+", terms, ZERO)


def product(factors: Iterable[Node]) -> Node:
    """Return the product of any number of factors."""
    factors = list(factors)
    return ZERO if any(factor is ZERO for factor in factors) else _joined("*", factors, ONE)


def all_of(conditions: Iterable[Node]) -> Node:
    """Return the conjunction of any number of conditions. A condition's value is 1 where it holds and 0 elsewhere."""
    return _joined("and", conditions, ONE)


def _joined(operator: str, parts: Iterable[Node], neutral: Node) -> Node:
    kept = tuple(part for part in parts if part is not neutral)
    return Operation(operator, kept) if len(kept) > 1 else kept[0] if kept else neutral
