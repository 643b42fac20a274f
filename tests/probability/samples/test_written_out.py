"""Seeded models with a symbolic N, set to 2, 3 and 5, against the same models with each sample written out."""

import random
from fractions import Fraction
from math import prod

import pytest

from lmscli.errors import Source
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Call, Name, Number, Operation
from tests.support import fractions, lmscli, solved, typed

SIZES = (2, 3, 5)


def value(text, samples):
    """A printed formula in X[1..N], worked out term by term in fractions."""

    def of(node, names):
        match node:
            case Number(digits):
                return Fraction(digits)
            case Name(name):
                return names[name]
            case Operation("[]", (_, place)):
                return samples[int(of(place, names)) - 1]
            case Call("sum", (term, Name(index), first, last)):
                places = range(int(of(first, names)), int(of(last, names)) + 1)
                return sum(of(term, names | {index: Fraction(k)}) for k in places)
            case Call("sum" | "mean" as word, (term,)):
                return sum(of(term, names | {"X": x}) for x in samples) / (len(samples) if word == "mean" else 1)
        parts = [of(own, names) for own in node.operands]
        rules = {"+": sum, "*": prod, "neg": lambda x: -x[0], "inv": lambda x: 1 / x[0], "^": lambda x: x[0] ** x[1]}
        return rules[node.operator](parts)

    return of(parse_formula(Source(text)), {"N": Fraction(len(samples))})


def as_family(prior, law):
    return f"{prior}X[n] ~ {law.format(n='n')} for n = 1..N"


def written_out(prior, law, size):
    names = [f"X{k}" for k in range(1, size + 1)]
    return prior + "; ".join(f"{name} ~ {law.format(n=name[1:])}" for name in names), ", ".join(names)


def got(command, *arguments):
    result = lmscli(command, *arguments, "--exact")
    assert result.status == 0, result.text
    return result.out.replace(",", " ").split()


def random_model(seed):
    generator = random.Random(seed)
    a, b = generator.randint(1, 3), generator.randint(4, 6)
    prior = generator.choice([f"Uniform({a}, {b})", f"Gamma({b}, rate={a})", f"Table({a}: 1/3, {b}: 2/3)"])
    gain = generator.choice(["1", "{n}", f"({a}/{b})^{{n}}", f"({{n}} + {a})"])
    laws = [f"Normal(T*{gain} + {a}, var={{n}} + {b})", f"Poisson(T*{gain})", f"Uniform(0, T*{gain})"]
    return f"T ~ {prior}; ", laws[seed % len(laws)], generator


def drawn(generator, size):
    return [Fraction(generator.randint(1, 6)) for _ in range(size)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_linear_estimators(seed):
    prior, law, generator = random_model(seed)
    general = solved("linear-lms --estimate T --from X --model", as_family(prior, law))
    for size in SIZES:
        (model, names), samples = written_out(prior, law, size), drawn(generator, size)
        found = got(
            "linear-lms --estimate T --get estimate,mse", "--model", model, "--from", names, "--at", typed(samples)
        )
        mine = [value(own["exact"], samples) for own in (general["estimator"][0], general["mse"])]
        assert mine == list(map(Fraction, found))


@pytest.mark.parametrize("seed", range(6, 8))
def test_moments_of_statistics(seed):
    prior, law, generator = random_model(seed)
    power = generator.randint(1, 2)
    query = "cov({0}, {1}) + E[T*{0}^2]"
    (general,) = solved("expect --model", as_family(prior, law), "--of", query.format("sum(X)", f"X[1]^{power}"))[
        "values"
    ]
    for size in SIZES:
        model, names = written_out(prior, law, size)
        own = query.format(f"({names.replace(',', ' +')})", f"X1^{power}")
        assert [value(general["exact"], [0] * size)] == fractions(
            solved("expect --model", model, "--of", own)["values"]
        )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_conditional_means(seed):
    generator = random.Random(seed)
    a, b = generator.randint(2, 4), generator.randint(1, 5)
    prior, law = [(f"Gamma({a}, rate={b})", "Poisson(T*{n})"), (f"Beta({a}, {b})", "Geometric(T)")][seed]
    general = lmscli("mmse --estimate T --from X --get estimator --model", as_family(f"T ~ {prior}; ", law)).out
    for size in SIZES:
        (model, names), samples = written_out(f"T ~ {prior}; ", law, size), drawn(generator, size)
        (found,) = got("mmse --estimate T --get estimate", "--model", model, "--from", names, "--at", typed(samples))
        assert value(general.strip(), samples) == Fraction(found)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1])
def test_fixed_unknowns_in_normal_noise_give_weighted_least_squares(seed):
    generator = random.Random(seed)
    gain, variance = generator.choice(["{n}", "{n}^2", "2^{n}"]), generator.choice(["3", "{n} + 1", "2^{n}"])
    problem = ["--model", as_family("", f"Normal(A + B*{gain}, var={variance})"), "--estimate", "A, B", "--from", "X"]
    blue, crlb = solved("blue", *problem), solved("crlb", *problem)
    mle = [lmscli("mle", *problem, "--get", f"estimator.{name}").out.strip() for name in "AB"]
    for size in SIZES:
        samples, places = drawn(generator, size), range(1, size + 1)
        rows, noise = typed([[1, gain.format(n=k)] for k in places]), typed([variance.format(n=k) for k in places])
        fit = solved("wls", "--A", rows, "--b", typed(samples), "--noise-cov", noise)
        for estimators in (
            [own["exact"] for own in blue["estimator"]],
            [own["exact"] for own in crlb["estimator"]],
            mle,
        ):
            assert [value(own, samples) for own in estimators] == fractions(fit["solution"])
        for matrix in (blue["covariance"], crlb["bound"]):
            assert [[value(own["exact"], samples) for own in row] for row in matrix] == fractions(fit["covariance"])
