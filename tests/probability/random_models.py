"""Randomly composed models, regions and formulas."""

from lmscli.errors import Source
from lmscli.probability.simulation.program import FAMILIES, program_of
from lmscli.probability.simulation.sample import Sample
from lmscli.syntax.models import parse_model
from lmscli.syntax.tree import Name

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


def _draws(text, names):
    sample = Sample(program_of(parse_model(Source(text), FAMILIES), {}), 2000, "", 1e-3)
    return {name: sample.column(Name(name)) for name in names}


def random_model(generator):
    """The text of a model, and the names of its variables."""
    if generator.random() < 0.25:
        box = [f"{generator.choice([-2, -1, 0, 0])}<={name}<={generator.choice([2, 2, 3])}" for name in "AB"]
        region = ", ".join(box + generator.sample(BOUNDARIES, generator.randint(1, 2)))
        kind = generator.choice(["Density", "Density", "Density", "Mass"])
        return f"A, B ~ {kind}({generator.choice(SHAPES)}, {region})", ["A", "B"]
    names, statements = ["A", "B", "C"][: generator.choice([2, 2, 2, 3])], []
    for name in names:
        earlier = _draws("; ".join(statements), names[: len(statements)]) if statements else {}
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
