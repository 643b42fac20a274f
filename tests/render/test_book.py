"""Mathematics is written as a book writes it, and reads back as the same value."""

import cmath
import math
import random

import pytest

from lmscli.errors import Source
from lmscli.render.book import book_name, book_text
from lmscli.render.folding import folded
from lmscli.syntax.arrays import parse_array
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Call, Name, Number, Operation

NAMES = [
    "x",
    "X",
    "n",
    "u",
    "Q",
    "e",
    "E",
    "i",
    "d",
    "D",
    "pi",
    "pi1",
    "x1",
    "x10",
    "E1",
    "e2",
    "X01",
    "x_1",
    "theta",
    "Theta",
    "Theta2",
    "sigma1",
    "sigma_x",
    "sigma_theta",
    "Delta",
    "Phi",
    "Sigma",
    "Pi",
    "beta",
    "gamma",
    "time",
    "CO2",
    "x1y",
    "Δθ",
    "θ",
    "a*b",
]
NUMBERS = ["0", "1", "2", "3", "10", "12", "300", "0.5", "1.25", "1e-3"]
FUNCTIONS = {
    "sqrt": cmath.sqrt, "abs": abs, "exp": cmath.exp, "sin": cmath.sin, "factorial": lambda x: x * x + 1,
    "zeta": lambda x: x + 2,
}  # fmt: skip


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("sqrt(210)/10", "√210/10"),
        ("X^2/12", "X²/12"),
        ("(2/3)*X - (1/8)*X2", "2X/3 - X₂/8"),
        ("rho*sigma1^2*sigma2", "ρσ₁²σ₂"),
        ("n*(n + 2)/(12*(a + b))", "n(n + 2)/(12(a + b))"),
        ("sqrt(2)*x*exp(-x^2)/(2*sqrt(pi))", "√2·x·exp(-x²)/(2√π)"),
        ("0 <= Theta <= X and a != 1", "0 ≤ Θ ≤ X and a ≠ 1"),
        ("1.5e-7*x + 2*e + 3*time", "1.5e-7·x + 2·e + 3·time"),
        ("factorial(n)*abs(x)^3*r^(2*n)", "n!·|x|³r^(2n)"),
        ("(-a - b)/(-c - d)", "(a + b)/(c + d)"),
        ("-x/(z - 1)", "x/(1 - z)"),
        ("log(2) - (-digamma(1))", "log(2) + digamma(1)"),
        ("(17/42)*x[n] - x[n - 1]/3", "(17/42)x[n] - (1/3)x[n-1]"),
        ("sum(X)^2 + Theta*sum(1/k, k, X, 100)^2", "(Σ(X))² + Θ(Σ[k=X..100](1/k))²"),
        ("X*sum(1/k, k, X, 100)", "X·Σ[k=X..100](1/k)"),
        ("sum(X[n]^2, n, 0, N - 1)/sum(X)", "Σ[n=0..N-1](Xₙ²)/Σ(X)"),
        ("3/4 - sqrt(61)/4 + (-5/6 + sqrt(61)/3)*x", "(3 - √61)/4 + (2√61 - 5)x/6"),
        ("x/(-1/2 - sqrt(5)/2)", "-x/((1 + √5)/2)"),
        ("(3/8)/(1 - (1/2)*z^-1) + (3/8)*(1/2)^k", "(3/8)/(1 - (1/2)z⁻¹) + (3/8)(1/2)^k"),
        ("(1/2) s\u0302[n-1] + X[n]", "(1/2)s\u0302[n-1] + Xₙ"),
        ("(11/9)", "(11/9)"),
        ("{x1 [m]}*{θ}", "{x1 [m]}·{θ}"),
    ],
)
def test_forms(text, written):
    assert book_text(text) == written


def test_different_names_stay_different():
    assert len(set(map(book_name, NAMES))) == len(NAMES)
    assert [parse_formula(Source(book_name(name))) for name in NAMES] == list(map(Name, NAMES))


def random_tree(rng, depth):
    if not depth or rng.random() < 0.15:
        return Name(rng.choice(NAMES)) if rng.random() < 0.6 else Number(rng.choice(NUMBERS))

    def parts(count, wrapper):
        first, *rest = (random_tree(rng, depth - 1) for _ in range(count))
        return first, *(Operation(wrapper, (part,)) if rng.random() < 0.35 else part for part in rest)

    kind = rng.choice("++***^^-f")
    if kind in "+*":
        return Operation(kind, parts(rng.randint(2, 4), "neg" if kind == "+" else "inv"))
    if kind == "^":
        exponent = rng.choice([Number("2"), Operation("neg", (Number("1"),)), Name("n"), random_tree(rng, 1)])
        return Operation("^", (random_tree(rng, depth - 1), exponent))
    operand = (random_tree(rng, depth - 1),)
    return Operation("neg", operand) if kind == "-" else Call(rng.choice([*FUNCTIONS, "sqrt", "sqrt"]), operand)


def value(node):
    """Each name has a complex value of its own. Zero's sign is dropped, so that no branch cut depends on it."""
    match node:
        case Number(text):
            return complex(text)
        case Name(name):
            return cmath.rect(0.7 + NAMES.index(name) / 50, 0.1 + NAMES.index(name) / 40)
        case Call(function, (argument,)):
            return FUNCTIONS[function](value(argument)) + 0j
    values = [value(operand) for operand in node.operands]
    operations = {
        "+": sum,
        "*": math.prod,
        "neg": lambda v: -v[0],
        "inv": lambda v: 1 / v[0],
        "^": lambda v: v[0] ** v[1],
    }
    return operations[node.operator](values) + 0j


@pytest.mark.slow
def test_what_is_written_reads_back_alone_and_in_a_matrix():
    rng, compared = random.Random(16), 0
    for _ in range(800):
        tree = random_tree(rng, 3)
        written = book_text(to_text(tree))
        assert "sqrt" not in written
        alone, ((_, entry, _),) = parse_formula(Source(written)), parse_array(Source(f"x, {written}, 1")).rows
        try:
            expected = value(tree)
        except (ZeroDivisionError, OverflowError, ValueError):
            continue
        if 1e-30 < abs(expected) < 1e30:
            compared += 1
            assert [value(alone), value(entry)] == pytest.approx([expected] * 2, rel=1e-6), (to_text(tree), written)
    assert compared > 500


def test_a_long_line_breaks_before_a_relation_and_outside_brackets():
    line = "var(Θ | X) = E[Θ² | X] - E[Θ | X]² = X²/3 - (X/2)² = X²/12"
    assert folded(line, 44, hanging=2) == ["var(Θ | X) = E[Θ² | X] - E[Θ | X]²", "  = X²/3 - (X/2)² = X²/12"]
    assert folded("1" * 25, 10) == ["1" * 10, "1" * 10, "1" * 5]
