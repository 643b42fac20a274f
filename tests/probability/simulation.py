"""An independent account of the model language: NumPy draws, and randomly composed models to try it on."""

import operator
from functools import reduce

import numpy as np
from scipy import special

from lmscli.errors import Source
from lmscli.syntax.models import Definition, parse_model
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Call, Name, Number, Operation

OPERATORS = {
    "+": operator.add, "*": operator.mul, "^": np.float_power, "and": np.logical_and, "or": np.logical_or,
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "=": lambda a, b: np.abs(a - b) < 1e-12, "!=": lambda a, b: np.abs(a - b) >= 1e-12,
}  # fmt: skip
UNARY = {"neg": np.negative, "inv": lambda x: np.divide(1.0, x), "not": np.logical_not}
FUNCTIONS = {
    "min": lambda *values: reduce(np.minimum, values), "max": lambda *values: reduce(np.maximum, values),
    "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "atanh": np.arctanh, "Ei": special.expi,
    "factorial": lambda x: special.gamma(x + 1), "binomial": special.binom, "expint": special.expn,
    "uppergamma": lambda a, x: special.gammaincc(a, x) * special.gamma(a),
    "polygamma": special.polygamma, "digamma": special.digamma, "zeta": special.zeta,
    "erf": special.erf, "erfc": special.erfc, "gamma": special.gamma,
}  # fmt: skip
FAMILIES = {
    "Uniform": lambda g, n, a, b: a + (b - a) * g.random(n),
    "Normal": lambda g, n, mean, var: mean + np.sqrt(var) * g.standard_normal(n),
    "Exponential": lambda g, n, rate: g.standard_exponential(n) / rate,
    "Gamma": lambda g, n, shape, rate: g.standard_gamma(shape, n) / rate,
    "Beta": lambda g, n, a, b: g.beta(a, b, n),
    "Laplace": lambda g, n, mean, scale: g.laplace(mean, scale, n),
    "Bernoulli": lambda g, n, p: g.random(n) < p,
    "Binomial": lambda g, n, trials, p: g.binomial(np.rint(trials).astype(int), p, n),
    "Poisson": lambda g, n, mean: g.poisson(mean, n),
    "Geometric": lambda g, n, p: g.geometric(p, n),
    "Pascal": lambda g, n, r, p: r + g.negative_binomial(r, p, n),
    "DiscreteUniform": lambda g, n, a, b: np.floor(a + (b - a + 1) * g.random(n)),
}
BOX = 3  # every Density and Mass here lies within ±BOX


def evaluated(node, values):
    match node:
        case Number(text):
            return float(text)
        case Name(name):
            return ({"pi": np.pi, "e": np.e, "c": 1.0} | values)[name]
        case Operation(name, (operand,)) if name in UNARY:
            return UNARY[name](evaluated(operand, values))
        case Operation(name, operands):
            return reduce(OPERATORS[name], (evaluated(operand, values) for operand in operands))
        case Call("if", arguments):
            parts = [evaluated(argument, values) for argument in arguments]
            result = parts.pop() if len(parts) % 2 else np.nan
            while parts:
                value, condition = parts.pop(), parts.pop()
                result = np.where(condition, value, result)
            return result
        case Call(name, arguments):
            return (FUNCTIONS.get(name) or getattr(np, name))(*(evaluated(part, values) for part in arguments))


class Simulation:
    """Weighted samples of a model. Keywords must be var= for a Normal, scale= for a Laplace, and otherwise rate=."""

    def __init__(self, text, count=200_000, seed=0):
        self.generator, self.count = np.random.default_rng(seed), count
        self.values, self.weights = {}, np.ones(count)
        for statement in parse_model(Source(text), {*FAMILIES, "Choice", "Table", "Sum", "Density", "Mass"}):
            names = [name.name for name in statement.names]
            if isinstance(statement, Definition):
                self.values[names[0]] = self.of(statement.formula)
            elif statement.law.function in ("Density", "Mass"):
                self._weigh(names, statement.law)
            else:
                self.values |= {name: self._draw(statement.law) for name in names}

    def of(self, formula):
        node = parse_formula(Source(formula)) if isinstance(formula, str) else formula
        with np.errstate(all="ignore"):
            return np.broadcast_to(evaluated(node, self.values), self.count).astype(float)

    def _draw(self, law):
        generator, count, arguments = self.generator, self.count, law.arguments
        if law.function == "Sum":
            counts = self.of(arguments[0])
            return sum((self._draw(arguments[1]) * (counts > k) for k in range(int(counts.max()))), np.zeros(count))
        if law.function == "Choice":
            return np.choose(generator.integers(len(arguments), size=count), [self.of(each) for each in arguments])
        if law.function == "Table":
            values, chances = ([self.of(entry.operands[side]) for entry in arguments] for side in (0, 1))
            return np.choose((generator.random(count) > np.cumsum(chances, axis=0)[:-1]).sum(axis=0), values)
        bare = [part.operands[1] if getattr(part, "operator", "") == "=" else part for part in arguments]
        return FAMILIES[law.function](generator, count, *map(self.of, bare)).astype(float)

    def _weigh(self, names, law):
        for name in names:
            whole = self.generator.integers(-BOX, BOX + 1, self.count).astype(float)
            self.values[name] = whole if law.function == "Mass" else self.generator.uniform(-BOX, BOX, self.count)
        inside = np.all([self.of(condition) > 0 for condition in law.arguments[1:]], axis=0)
        self.weights = (self.weights * self.of(law.arguments[0]))[inside]
        self.values = {name: values[inside] for name, values in self.values.items()}
        self.count = int(inside.sum())

    def deviations(self, samples, claimed, event=None):
        """How many standard errors the claimed mean is from that of the samples, where the event holds."""
        chosen = slice(None) if event is None else self.of(event) > 0
        weights, gaps = self.weights[chosen], (samples - claimed)[chosen]
        error = np.sqrt(np.sum((weights * gaps) ** 2)) / weights.sum()
        return abs(np.average(gaps, weights=weights)) / (error + 3 / len(weights))


ROOTS = [
    "Uniform(0,1)", "Uniform(-1,2)", "Uniform(1,3)", "Normal(0,1)", "Normal(1, var=4)", "Exponential(rate=2)",
    "Gamma(2, rate=1)", "Gamma(3/2, rate=2)", "Beta(2,3)", "Beta(1/2,1)", "Laplace(1, scale=1/2)", "Bernoulli(1/3)",
    "Binomial(3,1/4)", "Binomial(30,1/2)", "Poisson(2)", "Geometric(1/2)", "DiscreteUniform(-1,3)", "Choice(-1,1)",
    "Choice(1/2,1,3)", "Table(0: 1/2, 3/2: 1/3, 2: 1/6)", "Pascal(2,2/3)", "Sum(2, Uniform(0,1))",
]  # fmt: skip
# {r} is any earlier variable; {p} is one that is not negative, {u} one from 0 to 1, and {n} a count.
CHILDREN = [
    "Uniform({r}, {r}+1)", "Uniform({r}-1, {r}+2)", "Normal({r}, var=1)", "Normal(2*{r}, var=1/4)",
    "Laplace({r}, scale=1)",
    "Uniform(0, {p})", "Uniform(-{p}, 1)", "Exponential(rate={p}+1)", "Exponential(rate=1/({p}+1))", "Poisson({p})",
    "Normal(0, var={p})", "Gamma(2, rate={p}+2)", "Bernoulli({u})", "Binomial(4, {u})", "Geometric(({u}+1)/2)",
    "Binomial({n}, 1/3)", "DiscreteUniform(0, {n})", "Sum({n}, Exponential(rate=1))", "Sum({n}, Normal(1, var=1))",
    "Bernoulli(if({r}>1, 1/4, 2/3))", "Choice({r}, 0, -{r})", "Table(0: {u}, 2: 1-{u})", "Beta({n}+1, 2)",
    "Normal(if({r}>1/2, 1, -1), var=1)", "Uniform(0, max({r}, 1))",
]  # fmt: skip
FORMULAS = [
    "{a}", "{a}", "{a}+{b}", "{a}+{b}", "{a}-{b}", "2*{a}+{b}", "{a}*{b}", "max({a},{b})", "min({a},{b})",
    "abs({a}-{b})",
    "{a}^2", "abs({a})", "sign({a}-1/2)", "if({a}>{b}, {a}, 0)", "min({a},1)", "floor({a})", "exp(-abs({a}))",
    "{a}/(1+abs({b}))", "sqrt(abs({a}))", "max({a}+{b},0)", "{a}^2+{b}", "1/(1+{a}^2)",
]  # fmt: skip
BOUNDARIES = [
    "A+B<=2", "B<=A", "B>=A-1", "A+2B>=1", "A^2+B^2<=4", "B>=A^2-1", "abs(A-B)<=1", "A*B<=1", "(A<=1 or B<=1)",
    "max(A,B)>=1", "2A-B<=2", "B<=sqrt(abs(A))+1",
]  # fmt: skip
SHAPES = ["c", "c", "c*(A+B+7)", "c*A^2", "c*(1+A^2*B^2)", "c*exp(-A)", "c*(abs(B)+1)", "c*if(A<B, 1, 2)", "c/(A+4)"]


def random_model(generator):
    """The text of a model, and the names of its variables."""
    if generator.random() < 0.25:
        box = [f"{generator.choice([-2, -1, 0, 0])}<={name}<={generator.choice([2, 2, 3])}" for name in "AB"]
        region = ", ".join(box + generator.sample(BOUNDARIES, generator.randint(1, 2)))
        kind = generator.choice(["Density", "Density", "Density", "Mass"])
        return f"A, B ~ {kind}({generator.choice(SHAPES)}, {region})", ["A", "B"]
    names, statements = ["A", "B", "C"][: generator.choice([2, 2, 2, 3])], []
    for name in names:
        earlier = Simulation("; ".join(statements), 2000).values if statements else {}
        laws = dict(statement.split(" ~ ") for statement in statements)
        roles = {
            "r": list(earlier),
            "p": [own for own in earlier if earlier[own].min() >= 0 and "Normal" not in laws[own]],
        }
        roles["p"] = [own for own in roles["p"] if laws[own] in ROOTS and "Laplace" not in laws[own]]
        roles["u"] = [own for own in roles["p"] if earlier[own].max() <= 1]
        roles["n"] = [own for own in roles["p"] if (earlier[own] % 1 == 0).all()]
        chosen = {role: generator.choice(options) for role, options in roles.items() if options}
        usable = [law for law in CHILDREN if all(role in chosen for role in roles if f"{{{role}}}" in law)]
        law = generator.choice(usable if usable and generator.random() < 0.6 else ROOTS)
        statements.append(f"{name} ~ {law.format(**chosen)}")
    return "; ".join(statements), names


def random_formula(generator, names):
    a, b = generator.sample(names, 2)
    return generator.choice(FORMULAS).format(a=a, b=b)
