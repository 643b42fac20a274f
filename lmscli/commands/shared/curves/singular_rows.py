"""Rows in which a formula has only a limit, such as K/x at a dose of zero."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from flint import arb

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.curves.arithmetic import BALLS, FLOATS
from lmscli.commands.shared.curves.asymptotics import VARIABLE, generic_points, limit
from lmscli.commands.shared.curves.program import Program
from lmscli.commands.shared.curves.rows import Rows
from lmscli.errors import InputError, Source
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import ONE, Call, Name, Node, Operation, names_in, rewritten

_MOST_PLACES = 200
# An exponential that underflows is no zero.
_NO_UNDERFLOW = {**FLOATS, "exp": lambda exponent: np.exp(np.clip(exponent, -50, 50))}


class SingularRow(NamedTuple):
    """The `values` of the predictors in a row, as formulas, and the `side` (±1) from which `column` nears its own."""

    values: Mapping[str, Node]
    column: str
    side: int

    @property
    def condition(self) -> Node:
        """The condition that holds in the rows with these values."""
        tests = [Operation("=", (Name(name), value)) for name, value in self.values.items()]
        return tests[0] if len(tests) == 1 else Operation("and", tuple(tests))

    def has_value(self, formula: Node, parameters: Mapping[str, arb]) -> bool:
        """Return whether the formula has a value of its own here, with these parameters."""
        names = [*parameters, *self.values]
        program = Program(names, [], [])
        given: dict[Node, arb] = dict(zip(map(Name, parameters), parameters.values(), strict=True))
        given |= {Name(name): evaluate(value).ball().real for name, value in self.values.items()}
        return bool(program.run([program.slot(formula)], BALLS, given)[0].is_finite())

    def limit(self, formula: Node, parameters: Sequence[str]) -> Node | None:
        """Return the limit of a formula here, as a formula in the parameters, or None if none is found."""
        step = VARIABLE if self.side > 0 else Operation("neg", (VARIABLE,))
        moved = {**self.values, self.column: Operation("+", (self.values[self.column], step))}
        return limit(_substituted(formula, moved), parameters)


@np.errstate(all="ignore")
def singular_rows(formula: Node, parameters: Sequence[str], blocks: Sequence[Rows]) -> list[SingularRow]:
    """Return each distinct row in which the formula divides by zero or takes log(0), and yet has a limit.

    The limit is from the side on which the other rows lie. If they lie on both, the two limits must agree.
    """
    predictors = [name for name in blocks[0].names if name in names_in(formula)]
    try:
        program = Program(parameters, [*map(Name, predictors)], predictors)
        value = program.slot(formula)
    except InputError:  # a function of the data alone, such as floor, that only the general evaluator has
        return []
    generic, found = generic_points(parameters), []
    for cells in _zeros(program, value, generic, predictors, blocks):
        with current().within_error_bounds():
            given = {Name(name): cell.ball().real for name, cell in cells.items()}
            own = np.atleast_1d(program.run([value], BALLS, generic | given)[0])
        texts = {name: text for name, cell in cells.items() if (text := cell.text())}
        if all(ball.is_finite() for ball in own) or len(texts) < len(cells):
            continue
        values = {name: parse_formula(Source(text)) for name, text in texts.items()}
        ways = [SingularRow(values, name, side) for name in values for side in _sides(name, float(cells[name]), blocks)]
        found += _with_one_limit(ways, formula, parameters, own)
    return found


def _zeros(
    program: Program, value: int, generic: Mapping[Node, np.ndarray], predictors: list[str], blocks: Sequence[Rows]
) -> Iterator[dict[str, Scalar]]:
    """Yield the predictors in each distinct row that makes a divisor, a base or the argument of a logarithm zero."""
    steps = (program.steps[slot] for slot in program.plan((value,)))
    watched = [operands[0] for operation, operands in steps if operation in ("inv", "log", "^")]
    point, seen = {name: np.float64(float(values[0])) for name, values in generic.items()}, set()
    for rows in blocks if watched else ():
        columns: dict[Node, np.ndarray] = {Name(name): rows.floats(name) for name in predictors}
        is_zero = np.zeros(rows.height, bool)
        for values in program.run(watched, _NO_UNDERFLOW, {**columns, **point}):
            is_zero |= values == 0
        for row in np.flatnonzero(is_zero).tolist():
            if (key := tuple(column[row] for column in columns.values())) not in seen:
                seen.add(key)
                if len(seen) > _MOST_PLACES:
                    return
                yield {name: cell for name, cell in rows.cells(row).items() if name in predictors}


def _sides(name: str, value: float, blocks: Sequence[Rows]) -> list[int]:
    return [side for side in (1, -1) if any((side * (rows.floats(name) - value) > 0).any() for rows in blocks)]


def _with_one_limit(
    ways: Sequence[SingularRow], formula: Node, parameters: Sequence[str], own: np.ndarray
) -> list[SingularRow]:
    """Return one way to near the row, if all that have a limit agree on it and it adds to the formula's `own` values.

    A column must give a limit from each of its sides, or from none.
    """
    limits = [(way, way.limit(formula, parameters)) for way in ways]
    kept = [(way, node) for way, node in limits if node]
    if not kept or any(not node and way.column in {each.column for each, _ in kept} for way, node in limits):
        return []
    program = Program(parameters, [], [])
    try:
        slots = [program.slot(node) for _, node in kept]
    except InputError:
        return []
    with current().within_error_bounds():
        own, first, *others = np.broadcast_arrays(own, *program.run(slots, BALLS, generic_points(parameters)))
    agree = all(all(map(arb.overlaps, first, other)) for other in others)
    gains = any(new.is_finite() and not old.is_finite() for new, old in zip(first, own, strict=True))
    return [kept[0][0]] if agree and gains else []


def with_sinc(formula: Node) -> Node:
    """Return the formula with sinc(u)ⁿ for each sin(u)ⁿ/uⁿ, whose zero divisor a parameter may move onto any row."""

    def change(part: Node) -> Node | None:
        if not isinstance(part, Operation) or part.operator != "*":
            return None
        for place, factor in enumerate(part.operands):
            base, *power = factor.operands if isinstance(factor, Operation) and factor.operator == "^" else [factor]
            if isinstance(base, Call) and base.function == "sin":
                angle, sinc = base.arguments[0], Call("sinc", base.arguments)
                divisor = Operation("inv", (Operation("^", (angle, *power)) if power else angle,))
                if divisor in part.operands:
                    factors = list(part.operands)
                    factors[place] = Operation("^", (sinc, *power)) if power else sinc
                    factors[factors.index(divisor)] = ONE
                    return with_sinc(Operation("*", tuple(factors), span=part.span))
        return None

    return rewritten(formula, change)


def _substituted(formula: Node, values: Mapping[str, Node]) -> Node:
    return rewritten(formula, lambda part: values.get(part.name) if isinstance(part, Name) else None)
