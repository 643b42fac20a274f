"""A model's statements as a program: draws from standard laws, and formulas in those draws."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lmscli.probability.simulation import samplers
from lmscli.probability.simulation.densities import DensitySampler
from lmscli.probability.simulation.formulas import all_of, formula, number, product, substituted, total
from lmscli.syntax.models import Definition, Statement
from lmscli.syntax.tree import ONE, Array, Call, Name, Node, Number, Operation, children, names_in, walk

# For each family, its parameters in order: the keywords of each, with the template that converts a value given so.
_MEAN = dict.fromkeys(["mean", "m", "mu"], "x")
_ENDS = [{"a": "x", "low": "x"}, {"b": "x", "high": "x"}]
_PARAMETERS: dict[str, list[dict[str, str]]] = {
    "Uniform": _ENDS,
    "DiscreteUniform": _ENDS,
    "Normal": [_MEAN, {"var": "sqrt(x)", "sd": "x"}],
    "Laplace": [_MEAN, {"scale": "x", "rate": "1/x"}],
    "Exponential": [{"rate": "1/x", "mean": "x", "scale": "x"}],
    "Gamma": [{"shape": "x", "k": "x"}, {"rate": "1/x", "scale": "x"}],
    "Beta": [{"a": "x", "alpha": "x"}, {"b": "x", "beta": "x"}],
    "ChiSquare": [dict.fromkeys(["k", "n", "df", "dof", "nu"], "x/2")],
    "InverseGamma": [{"shape": "x", "alpha": "x"}, {"scale": "x", "beta": "x"}],
    "LogNormal": [_MEAN, {"var": "sqrt(x)", "sd": "x"}],
    "Rayleigh": [{"scale": "x", "sigma": "x"}],
    "Pareto": [{"shape": "x", "alpha": "x"}, {"scale": "x", "xm": "x"}],
    "Bernoulli": [{"p": "x"}],
    "Binomial": [{"n": "x"}, {"p": "x"}],
    "Poisson": [dict.fromkeys(["mean", "m", "rate", "lambda"], "x")],
    "Geometric": [{"p": "x"}],
    "Pascal": [{"r": "x", "k": "x"}, {"p": "x"}],
}
_SPECIAL_CASES = {"Exponential": "Gamma", "Bernoulli": "Binomial", "Geometric": "Pascal"}  # with a first parameter of 1
_CLOSED_UNDER_SUMS = frozenset({"Normal", "Gamma", "ChiSquare", "Poisson", "Binomial", "Pascal", *_SPECIAL_CASES})
_OPEN = {"Any": "Any gives only moments, so it cannot be drawn", "Elliptical": "Elliptical leaves the density open"}
_MOST_WRITTEN_OUT = 6
FAMILIES = frozenset({*_PARAMETERS, *_OPEN, "Choice", "Table", "Sum", "Density", "Mass", "MultiNormal"})


class Sampling(NamedTuple):
    """Names that are drawn together, with their sampler."""

    names: tuple[str, ...]
    law: samplers.Sampler


@dataclass
class Program:
    """Each name is drawn or defined. An added name is a new line and a word for its kind, so none can clash."""

    draws: dict[str, Sampling] = field(default_factory=dict)
    definitions: dict[str, Node] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.draws or name in self.definitions

    def copy(self) -> "Program":
        """Return a copy that can be changed without changing this program."""
        return Program(dict(self.draws), dict(self.definitions))

    def add(self, law: samplers.Sampler, *names: str) -> Name:
        """Add a draw, under a new name unless it is given some, and return its first variable."""
        names = names or (f"\ndraw {len(self.draws)}",)
        self.draws |= dict.fromkeys(names, Sampling(names, law))
        return Name(names[0])

    def reach(self, *nodes: Node, through_laws: bool = True) -> list[str]:
        """List the variables on which formulas depend, through definitions and also through parameters."""
        found: dict[str, None] = {}
        waiting = list(nodes)
        while waiting:
            for name in names_in(waiting.pop()):
                if name in self and name not in found:
                    found[name] = None
                    if name in self.definitions:
                        waiting.append(self.definitions[name])
                    elif through_laws:
                        waiting += [*self.draws[name].law.parameters, *map(Name, self.draws[name].names)]
        return list(found)

    def in_order(self, node: Node, done: Container[str]) -> list[str]:
        """List the variables on which a formula depends, but for those `done`, each after those that it depends on."""
        found: dict[str, None] = {}
        waiting = [(name, False) for name in names_in(node)]
        while waiting:
            name, is_ready = waiting.pop()
            if is_ready:
                found[name] = None
            elif name in self and name not in done and name not in found:
                parts = [self.definitions[name]] if name in self.definitions else self.draws[name].law.parameters
                waiting += [(name, True), *((parent, False) for part in parts for parent in names_in(part))]
        return list(found)

    def drawn_in(self, *nodes: Node) -> list[str]:
        """List the drawn variables of which formulas are functions."""
        return [name for name in self.reach(*nodes, through_laws=False) if name in self.draws]

    def written_out(self, node: Node) -> Node:
        """Return a formula in drawn variables alone."""
        used = (name for name in names_in(node) if name in self.definitions)
        return substituted(node, {name: self.written_out(self.definitions[name]) for name in used})

    def is_discrete(self, name: str) -> bool:
        """Return whether a drawn variable takes only integer values."""
        law = self.draws[name].law
        return law.on_integers if isinstance(law, DensitySampler) else law.is_discrete

    def add_density(self, names: Sequence[str], shape: Node, on_integers: bool) -> None:
        """Add variables whose joint density, or mass function, is proportional to `shape`."""
        parents = tuple(Name(name) for name in names_in(shape) if name in self and name not in names)
        self.add(DensitySampler(parents, tuple(names), shape, on_integers), *names)


def free_names(statements: Sequence[Statement]) -> Iterator[str]:
    """Give every name that the statements use, apart from the keywords of parameters."""

    def used(node: Node) -> Iterator[str]:
        if isinstance(node, Call) and node.function in FAMILIES - {"Density", "Mass"}:
            for argument in node.arguments:
                yield from used(_keyword(argument)[1])
        else:
            yield from (part.name for part in walk(node) if isinstance(part, Name))

    for statement in statements:
        yield from used(statement.formula if isinstance(statement, Definition) else statement.law)


def program_of(statements: Sequence[Statement], values: Mapping[str, Node]) -> Program:
    """Translate a model in which `values` replace the symbols and the constants that were solved for."""
    translation = _Translation(values)
    for statement in statements:
        names = [name.name for name in statement.names]
        if isinstance(statement, Definition):
            translation.program.definitions[names[0]] = substituted(statement.formula, values)
        else:
            translation.draw(names, statement.law)
    return translation.program


def _keyword(argument: Node) -> tuple[str, Node]:
    match argument:
        case Operation("=", (Name(keyword), value)):
            return keyword, value
    return "", argument


def _entries(node: Node) -> list[Node]:
    """Flatten a tuple, a vector or a matrix, row by row."""
    if isinstance(node, Array) or (isinstance(node, Operation) and node.operator == ","):
        return [entry for part in children(node) for entry in _entries(part)]
    return [node]


class _Translation:
    def __init__(self, values: Mapping[str, Node]) -> None:
        self.program, self.values = Program(), values

    def _filled(self, node: Node) -> Node:
        return substituted(node, self.values)

    def draw(self, names: list[str], call: Call) -> None:
        if call.function in ("Density", "Mass"):
            shape, *region = map(self._filled, call.arguments)
            inside = formula("if(region, shape, 0)", region=all_of(region), shape=shape)
            self.program.add_density(names, inside, call.function == "Mass")
        elif call.function == "MultiNormal":
            self._multinormal(names, call)
        else:
            found: list[Node] = []
            while len(found) < len(names):
                found += self._table(call) if call.function in ("Choice", "Table") else [self._variable(call)]
            self.program.definitions |= dict(zip(names, found, strict=True))

    def _variable(self, call: Call) -> Node:
        if call.function in _OPEN:
            return self.program.add(samplers.AbstainingSampler(reason=_OPEN[call.function]))
        if call.function in ("Choice", "Table"):
            return self._table(call)[0]
        if call.function != "Sum":
            return self._family(call, ONE)
        count, term = self._filled(call.arguments[0]), call.arguments[1]
        assert isinstance(term, Call)
        if term.function in _CLOSED_UNDER_SUMS:
            return self._family(term, count)
        if isinstance(count, Number) and float(count.text) <= _MOST_WRITTEN_OUT:  # a term can then be solved for
            return total(self._variable(term) for _ in range(round(float(count.text))))
        earlier = set(self.program.draws)
        each = self._variable(term)
        return self.program.add(
            samplers.RandomSumSampler((count, each), frozenset(self.program.draws.keys() - earlier))
        )

    def _family(self, call: Call, count: Node) -> Node:
        """Return the sum of `count` independent variables of a named family."""
        spellings, found = _PARAMETERS[call.function], {}
        for place, argument in enumerate(call.arguments):
            keyword, value = _keyword(argument)
            if keyword:
                place = next(index for index, own in enumerate(spellings) if keyword in own)
            # A bare value is accepted only where every reading of it agrees.
            template = spellings[place][keyword or next(iter(spellings[place]))]
            found[place] = formula(template, x=self._filled(value))
        parameters = [found[place] for place in sorted(found)]
        if call.function in _SPECIAL_CASES:
            parameters.insert(0, ONE)
        a, b, add = product([count, parameters[0]]), parameters[-1], self.program.add
        match _SPECIAL_CASES.get(call.function, call.function):
            case "Uniform":
                return formula("a + (b - a)*x", a=a, b=b, x=add(samplers.UniformSampler()))
            case "DiscreteUniform":
                return formula("min(a + floor((b - a + 1)*x), b)", a=a, b=b, x=add(samplers.UniformSampler()))
            case "Normal":
                return formula("a + sqrt(n)*b*x", a=a, b=b, n=count, x=add(samplers.NormalSampler()))
            case "Laplace":
                return formula("a + b*x", a=a, b=b, x=add(samplers.LaplaceSampler()))
            case "Gamma":
                return product([b, add(samplers.GammaSampler((a,)))])
            case "ChiSquare":
                return formula("2*x", x=add(samplers.GammaSampler((a,))))
            case "InverseGamma":
                return formula("b*x", b=b, x=add(samplers.InverseGammaSampler((a,))))
            case "LogNormal":
                return formula("exp(a)*x", a=a, x=add(samplers.LogNormalSampler((b,))))
            case "Rayleigh":
                return product([b, add(samplers.RayleighSampler())])
            case "Pareto":
                return product([b, add(samplers.ParetoSampler((a,)))])
            case "Poisson":
                return add(samplers.PoissonSampler((a,)))
            case name:
                return add(
                    {
                        "Beta": samplers.BetaSampler,
                        "Binomial": samplers.BinomialSampler,
                        "Pascal": samplers.PascalSampler,
                    }[name]((a, b))
                )

    def _table(self, call: Call) -> list[Node]:
        arguments = map(self._filled, call.arguments)
        rows = [children(own) if call.function == "Table" else (own, ONE) for own in arguments]
        index = self.program.add(samplers.IndexSampler(tuple(chance for _, chance in rows)))
        columns = zip(*(_entries(values) for values, _ in rows), strict=True)
        return [Call("choose", (index, *column)) for column in columns]

    def _multinormal(self, names: list[str], call: Call) -> None:
        """Define the variables as their means plus the Cholesky factor times independent standard normals."""
        pairs = zip(map(_keyword, call.arguments), ("mean", "cov"), strict=True)
        given = {keyword or default: _entries(self._filled(node)) for (keyword, node), default in pairs}
        noises = [self.program.add(samplers.NormalSampler()) for _ in names]

        def factor(row: int, column: int) -> Name:
            return Name(f"\nfactor {names[row]}\n{names[column]}")

        for row, name in enumerate(names):
            for column in range(row + 1):
                explained = (product([number(-1), factor(row, k), factor(column, k)]) for k in range(column))
                rest = total([given["cov"][row * len(names) + column], *explained])
                template = "sqrt(rest)" if column == row else "if(pivot > 0, rest/pivot, 0)"
                entry = formula(template, rest=rest, pivot=factor(column, column))
                self.program.definitions[factor(row, column).name] = entry
            terms = (product([factor(row, column), noises[column]]) for column in range(row + 1))
            self.program.definitions[name] = total([given["mean"][row], *terms])
