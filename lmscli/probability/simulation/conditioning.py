"""Conditioning a program on observed values, by likelihood weighting.

An observation that is a linear function of a continuous draw is solved for that draw, and the draw's density there
becomes a weight. Any other observation is an event, which serves if it has a probability above zero.
"""

from collections.abc import Sequence
from typing import NamedTuple

from lmscli.probability.simulation import precise
from lmscli.probability.simulation.densities import DensitySampler
from lmscli.probability.simulation.formulas import ZERO, formula, number, product, substituted, total
from lmscli.probability.simulation.program import Program
from lmscli.syntax.tree import ONE, Call, Name, Node, Operation


class Conditioned(NamedTuple):
    """The law given the observations is that of `program`, where `events` hold, weighted by `likelihood`."""

    program: Program
    likelihood: Node
    events: list[Node]
    is_continuous: bool


def conditioned(program: Program, observations: Sequence[tuple[Node, Node]], nudge: float) -> Conditioned:
    """Condition on each quantity having its value. A continuous one is moved by about `nudge` times its size."""
    program, weights, is_continuous = program.copy(), [], False
    events: list[Node] = []
    for place, (quantity, value) in enumerate(observations):
        moved = formula("x + (abs(x) + 1/1000)*d", x=value, d=nudge * (1 + place)) if nudge else value
        if (weight := _solve_count(program, quantity, value)) is not None:
            weights.append(weight)
        elif (weight := _solve_continuous(program, quantity, moved)) is not None:
            weights.append(weight)
            is_continuous = True
        else:
            events.append(Operation("=", (quantity, value)))
    return Conditioned(program, product(weights), events, is_continuous)


def _solve_count(program: Program, quantity: Node, value: Node) -> Node | None:
    """Fix a variable of a discrete family at an integer, and return its probability."""
    while isinstance(quantity, Name) and quantity.name in program.definitions:
        quantity = program.definitions[quantity.name]
    if not isinstance(quantity, Name) or quantity.name not in program.draws:
        return None
    law = program.draws[quantity.name].law
    if not (law.is_discrete and law.written and precise.value(formula("x = floor(x)", x=value)) == 1):
        return None
    del program.draws[quantity.name]
    program.definitions[quantity.name] = value
    return law.density(value)


def _solve_continuous(program: Program, quantity: Node, value: Node) -> Node | None:
    """Replace the latest draw that can be solved for, and return the density of the observation given the others."""
    drawn = program.drawn_in(quantity)
    for name in reversed([own for own in program.draws if own in drawn and not program.is_discrete(own)]):
        names, law = program.draws[name]
        line = _line(program, quantity, name)
        others = (parameter for own in drawn for parameter in program.draws[own].law.parameters)
        if line is None or name in program.reach(*others):
            continue
        solution = formula("(x - offset)/slope", x=value, slope=line[0], offset=line[1])
        jacobian = formula("1/abs(slope)", slope=line[0])
        if len(names) == 1 and (law.written or isinstance(law, DensitySampler)):
            weight = product([law.density(solution), jacobian])
            if law.support:  # where the weight is zero, later draws still need valid parameters
                solution = Call("clamp", (solution, *map(number, law.support)))
        elif isinstance(law, DensitySampler) and not law.parameters and set(drawn) <= set(names):
            section = substituted(law.shape, {name: program.written_out(solution)})
            shape, weight = product([section, program.written_out(jacobian)]), ONE
            program.add_density([own for own in names if own != name], shape, on_integers=False)
        else:
            continue
        del program.draws[name]
        program.definitions[name] = solution
        if isinstance(quantity, Name):
            program.definitions[quantity.name] = value
        return weight
    return None


def _line(program: Program, node: Node, name: str) -> tuple[Node, Node] | None:
    """Write a formula as slope·variable + offset, if its form shows that it is one."""
    if name not in program.drawn_in(node):
        return ZERO, node
    match node:
        case Name(own):
            return (ONE, ZERO) if own == name else _line(program, program.definitions[own], name)
        case Call("clamp", (inner, _, _)):
            return _line(program, inner, name)
        case Operation("neg", (operand,)):
            return _line(program, product([number(-1), operand]), name)
        case Operation("+", terms):
            lines = [line for term in terms if (line := _line(program, term, name))]
            if len(lines) == len(terms):
                return total(slope for slope, _ in lines), total(offset for _, offset in lines)
        case Operation("*", factors):
            varying = [factor for factor in factors if name in program.drawn_in(factor)]
            if len(varying) == 1 and (line := _line(program, varying[0], name)):
                rest = [factor for factor in factors if factor is not varying[0]]
                return product([*rest, line[0]]), product([*rest, line[1]])
    return None
