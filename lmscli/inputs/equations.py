"""--equations: a linear system as it is written in a book."""

from lmscli import limits
from lmscli.algebra.evaluate import evaluate, is_known, refuse_slip
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO
from lmscli.algebra.scope import current
from lmscli.errors import InputError, LimitError, Source
from lmscli.inputs.designs import Design
from lmscli.inputs.given import Given
from lmscli.inputs.terms import LinearModel
from lmscli.inputs.values import read_names
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.parser import parse_formulas
from lmscli.syntax.tree import Name, Node, Operation, names_in, walk


def read_equations(given: Given, named: Given | None) -> Design:
    """Return A and b, with a row for each equation: the unknowns are taken to its left side, and the rest to its right.

    The unknowns are those that `named` lists, or else every name with no value, in order of first appearance. Raises
    InputError for anything but linear equations that each have an unknown.
    """
    sources = [Source(item, given.origin) for item in given.items] or [given.source]
    given.is_used = True
    equations = [node for source in sources for node in parse_formulas(source)]
    names = [part for node in equations for part in walk(node) if isinstance(part, Name)]
    unknowns = _listed_unknowns(named, names) if named else _free_names(equations, names)
    if len(unknowns) > limits.MATRIX_SIDE:
        raise LimitError(f"{len(unknowns):,} unknowns are past the limit of {limits.MATRIX_SIDE:,}.")
    rows = []
    for node in equations:
        terms = _terms(node, unknowns)
        rows.append([evaluate(terms[name]) if name in terms else ZERO for name in (*unknowns, None)])
    table = Matrix.of(rows)
    matrix, constants = table.take(columns=range(len(unknowns))), table.take(columns=[len(unknowns)])
    return Design(LinearModel(unknowns, [], None), matrix, -constants)


def _terms(node: Node, unknowns: list[str]) -> dict[str | None, Node]:
    if not isinstance(node, Operation) or node.operator != "=":
        hint = 'Write them like "x + y = 3; 2x - y = 1". An inequality takes --constraint.'
        raise InputError("This is not an equation with one = sign.", hint, node.span)
    if not set(names_in(node)) & set(unknowns):
        raise InputError("This equation has no unknown.", "--names lists the unknowns.", node.span)
    left, right = node.operands
    try:
        return linear_terms(
            Operation("+", (left, Operation("neg", (right,), span=right.span)), span=node.span), unknowns
        )
    except NotLinear as error:
        hint = "If some of these are symbols, list the unknowns with --names."
        raise InputError(error.message, hint, error.span) from None


def _listed_unknowns(named: Given, names: list[Name]) -> list[str]:
    unknowns, used = read_names(named), {each.name for each in names}
    for name in unknowns:
        if name not in used or name in current().settings:
            fault = "has a value from --set" if name in used else "is in no equation"
            raise named.error(f"{name} {fault}.", f"{named.origin} lists the unknowns, in the order wanted.")
    return unknowns


def _free_names(equations: list[Node], names: list[Name]) -> list[str]:
    powers = (part for node in equations for part in walk(node) if isinstance(part, Operation) and part.operator == "^")
    bases = {id(power.operands[0]) for power in powers}
    for each in names:
        if each.name == "e" and id(each) not in bases:
            hint = "List the unknowns with --names, or write exp(1) for the constant."
            raise InputError("e could be an unknown, or Euler's number.", hint, each.span)
        if each.name in ("i", "j"):
            current().caution(f"{each.name} is the imaginary unit. If it is an unknown, list them all with --names.")
        elif not is_known(each.name):
            refuse_slip(each)
    return list(dict.fromkeys(each.name for each in names if not is_known(each.name)))
