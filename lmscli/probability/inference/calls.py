"""The forms of a query: the names of its calls, their parts, and the short ways of writing them."""

from collections.abc import Collection

from lmscli.errors import InputError, Span, counted
from lmscli.syntax.tree import NOWHERE, Call, Node, Number, Operation, names_in, operation, rewritten

_SPELLINGS = {
    "E": "E", "P": "P", "Pr": "P", "var": "var", "Var": "var", "sd": "sd", "SD": "sd", "std": "sd",
    "cov": "cov", "Cov": "cov", "rho": "rho", "corr": "rho", "Corr": "rho",
    "pdf": "pdf", "PDF": "pdf", "pmf": "pmf", "PMF": "pmf", "cdf": "cdf", "CDF": "cdf", "quantile": "quantile",
}  # fmt: skip
CALLS = frozenset(_SPELLINGS)
MEDIAN = "median"  # a query only where the model has no indexed family, whose median is that of its members
OF_DISTRIBUTIONS = frozenset({"pdf", "pmf", "cdf", "quantile"})
EXAMPLE = 'Write one such as "E[X*Y]", "var(X)", "cov(X, Y)" or "P(X > 1 | Y = 2)".'


def kind_of(call: Call) -> str:
    """Return the standard name of a query, such as var for Var, or nothing for a call that is not a query."""
    return _SPELLINGS.get(call.function, "")


def split_call(call: Call) -> tuple[list[Node], list[Node]]:
    """Return a query's arguments before the bar, and its conditions with each `and` taken apart."""
    subjects: list[Node] = []
    conditions: list[Node] = []
    for argument in call.arguments:
        if isinstance(argument, Operation) and argument.operator == "given":
            if conditions:
                raise InputError(
                    "A query has one bar.", "Part the conditions with commas: E[X | Y = 1, Z > 0].", argument.span
                )
            subjects.append(argument.operands[0])
            conditions += _conjuncts(argument.operands[1])
        elif conditions:
            conditions += _conjuncts(argument)
        else:
            subjects.append(argument)
    return subjects, conditions


def _conjuncts(node: Node) -> list[Node]:
    if isinstance(node, Operation) and node.operator in ("and", ","):
        return [part for operand in node.operands for part in _conjuncts(operand)]
    return [node]


def check_count(call: Call, count: int) -> None:
    """Raise InputError unless the call has as many arguments before its bar as its kind takes."""
    kind = kind_of(call)
    wanted = 2 if kind in ("cov", "rho", "quantile") else 1
    if kind == "P" or count == wanted or (kind in ("pdf", "pmf") and count > 1):
        return
    if kind == "quantile":
        raise InputError("quantile takes a quantity and a level.", "For the median write quantile(X, 1/2).", call.span)
    hint = EXAMPLE
    if kind in OF_DISTRIBUTIONS:
        hint = "Write cdf(X), cdf(X | Y) or cdf(X, 1). For several variables write P(X <= x, Y <= y)."
    raise InputError(f"{call.function} takes {counted(wanted, 'quantity', 'quantities')}.", hint, call.span)


def in_standard_form(node: Node, variables: Collection[str]) -> Node:
    """Return a query without its short forms.

    median(X) is quantile(X, 1/2), quantile(X | Y, p) is quantile(X, p | Y), cdf(X, a) is P(X <= a), and pmf(X, a) is
    P(X = a).
    """

    def is_fixed(part: Node) -> bool:
        return not any(name in variables for name in names_in(part))

    def change(part: Node) -> Node | None:
        if not isinstance(part, Call) or (kind := kind_of(part) or part.function) not in (*OF_DISTRIBUTIONS, MEDIAN):
            return None
        subjects, conditions = split_call(part)
        if kind == MEDIAN:
            kind, subjects = "quantile", [*subjects, Operation("*", (Number("1"), Operation("inv", (Number("2"),))))]
        elif kind == "quantile" and len(subjects) == 1 and len(conditions) > 1 and is_fixed(conditions[-1]):
            subjects.append(conditions.pop())
        elif kind in ("cdf", "pmf") and len(subjects) == 2 and is_fixed(subjects[1]):
            kind, subjects = "P", [operation("<=" if kind == "cdf" else "=", *subjects)]
        else:
            return None
        return query_call(kind, subjects, conditions, part.span)

    return rewritten(node, change)


def query_call(kind: str, subjects: list[Node], conditions: list[Node], span: Span = NOWHERE) -> Call:
    """Return the call with these arguments before its bar, and these conditions after it."""
    *others, last = subjects
    arguments = (*others, Operation("given", (last, conditions[0])), *conditions[1:]) if conditions else subjects
    return Call(kind, tuple(arguments), span=span)
