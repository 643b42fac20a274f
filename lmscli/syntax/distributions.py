"""Distributions as books write them, rewritten to the one form that the readers of a model know."""

from itertools import product

from lmscli.errors import InputError, counted
from lmscli.syntax.tree import Array, Call, Name, Node, Number, Operation, children

SHORT_NAMES = {
    "N": "Normal", "𝒩": "Normal", "Gaussian": "Normal", "U": "Uniform", "Unif": "Uniform", "Exp": "Exponential",
    "Bin": "Binomial", "Ber": "Bernoulli", "Bern": "Bernoulli", "Geo": "Geometric", "Geom": "Geometric",
    "Poi": "Poisson", "Pois": "Poisson", "Lognormal": "LogNormal", "ChiSquared": "ChiSquare", "chi2": "ChiSquare",
}  # fmt: skip
_GRID = "Write Table(X=[0 1], Y=[0 1 2], [1/8 1/4 1/8; 0 1/8 3/8]), with a row for each value of the first variable."


def with_variance_named(law: Call) -> Call:
    """Return N(m, s^2) as Normal(m, var=s^2), since a square is a variance. Any other call is unchanged."""
    if law.function in ("Normal", "LogNormal") and len(law.arguments) == 2 and _is_square(spread := law.arguments[1]):
        named = Operation("=", (Name("var", span=spread.span), spread), span=spread.span)
        return Call(law.function, (law.arguments[0], named), span=law.span)
    return law


def _is_square(node: Node) -> bool:
    """Return whether the node is a square, a multiple of one, or a sum of such terms."""
    match node:
        case Operation("^", (_, Number("2"))):
            return True
        case Operation("*", factors):
            return any(map(_is_square, factors))
        case Operation("+", terms):
            return all(map(_is_square, terms))
    return False


def with_entries_listed(law: Call, names: tuple[Name, ...]) -> Call:
    """Return a Table that is given as a grid of probabilities with an entry `values: probability` for each cell.

    Raises InputError if the lists of values are not those of `names`, or if the grid has another shape.
    """
    *axes, grid = law.arguments
    if not isinstance(grid, Array):
        return law
    if len(axes) != len(names) or len(names) > 2:
        raise InputError("A grid needs a list of values for each of its one or two variables.", _GRID, law.span)
    values: dict[Node, tuple[Node, ...]] = {}
    for default, axis in zip(names, axes, strict=True):
        name, listed = children(axis) if isinstance(axis, Operation) and axis.operator == "=" else (default, axis)
        if name not in names or name in values or not isinstance(listed, Array):
            raise InputError("This is not the list of values of a variable before the ~.", _GRID, axis.span)
        values[name] = children(listed)
    rows = [children(row) for row in children(grid) if isinstance(row, Array)] or list(grid.rows)
    sizes = [len(listed) for listed in values.values()]
    cells = [cell for row in rows for cell in row]
    if len(sizes) == 1 and len(cells) != sizes[0]:
        raise InputError(f"There must be {counted(sizes[0], 'probability', 'probabilities')}.", _GRID, grid.span)
    if len(sizes) == 2 and [len(row) for row in rows] != [sizes[1]] * sizes[0]:
        raise InputError(f"This grid must have {counted(sizes[0], 'row')} of {sizes[1]}.", _GRID, grid.span)
    entries = []
    for point, cell in zip(product(*values.values()), cells, strict=True):
        ordered = tuple(dict(zip(values, point, strict=True))[name] for name in names)
        key = Operation(",", ordered, span=ordered[0].span) if len(ordered) > 1 else ordered[0]
        entries.append(Operation(":", (key, cell), span=cell.span))
    return Call(law.function, tuple(entries), span=law.span)
