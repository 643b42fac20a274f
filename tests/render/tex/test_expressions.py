import math
import random
import re
from fractions import Fraction

import pytest

from lmscli.render.tex.expressions import expression, matrix
from lmscli.render.tex.lines import display_lines, mathematics
from lmscli.render.tex.notation import notation
from lmscli.report.document import Bounds, Grid, Math, Notation
from tests.support import value_of

VALUES = {"a": Fraction(3, 7), "b": Fraction(-5, 2)}


class Reader:
    """Reads TeX as a person reads the page: braces are invisible, and digits that touch are one number."""

    def __init__(self, tex):
        tex = re.sub(r"\\allowbreak ?|\\left|\\right|\\big[lr]?", "", tex)
        self.tokens = [*re.findall(r"\\[a-z]+|[\d.]+|[^\s\\,]", tex), "end"]

    def take(self, *wanted):
        return self.tokens.pop(0) if not wanted or self.tokens[0] in wanted else None

    def sum(self):
        total = -self.product() if self.take("-") else self.product()
        while sign := self.take("+", "-"):
            total += self.product() * (1 if sign == "+" else -1)
        return total

    def product(self):
        total = self.power()
        while self.tokens[0] not in ("+", "-", ")", "}", r"\rvert", "end"):
            sign = self.take(r"\cdot", r"\times", "/")
            assert sign or not re.match(r"\d|\\frac", self.tokens[0])
            total = total / self.power() if sign == "/" else total * self.power()
        return total

    def power(self):
        base = self.atom()
        return base ** self.group() if self.take("^") else base

    def group(self):
        assert self.take("{")
        return self.closed("}")

    def closed(self, closer):
        value = self.sum()
        assert self.take(closer)
        return value

    def atom(self):
        match token := self.take():
            case "(":
                return self.closed(")")
            case r"\lvert":
                return abs(self.closed(r"\rvert"))
            case r"\frac":
                return self.group() / self.group()
        return VALUES[token] if token in VALUES else Fraction(token)


def random_text(chooser, depth):
    if not depth:
        return chooser.choice(["a", "b", "2", "31", "0.5", "2e3", "1.5e-2", "1234567890123456789012345"])
    left, right = (random_text(chooser, chooser.randrange(depth)) for _ in range(2))
    left, right = (f"({each})" if chooser.random() < 0.7 else each for each in (left, right))
    forms = ["{} + {}", "{} - {}", "{}*{}", "{}/{}", "-{}*{}", "-{}", "({})^2", "({})^(-1)", "abs({})", "{}*-{}"]
    return chooser.choice(forms).format(left, right)


@pytest.mark.slow
@pytest.mark.parametrize("room", [math.inf, 12])
def test_the_page_means_what_the_text_means(room):
    chooser, compared = random.Random(1), 0
    for _ in range(400):
        text = random_text(chooser, 4)
        reader = Reader(expression(text, room))
        try:
            shown = reader.sum()
        except ZeroDivisionError:
            continue
        numbers = re.sub(r"\b[ab]\b", lambda found: f"({VALUES[found[0]]})", text)
        assert (shown, reader.tokens) == (Fraction(value_of(numbers).text()), ["end"]), text
        compared += 1
    assert compared > 350


@pytest.mark.parametrize(
    ("text", "tex"),
    [
        ("(a + b)", "(a + b)"),
        ("(a)*(b)", r"a\,b"),
        ("exp(x)^2", "(e^{x})^{2}"),
        ("e*exp(x)", r"e\,\exp(x)"),
        ("factorial(n + 1)", "(n + 1)!"),
        ("sqrt(2)*i/3", r"\frac{\sqrt{2}\,i}{3}"),
        ("log(x, 2)", r"\log_{2}(x)"),
        ("Theta1^2*sigma_w", r"\Theta_{1}^{2}\,\sigma_{w}"),
        ("2*{a+b}", r"2\,\lbrace \text{a+b}\rbrace"),
        ("unit_price", r"\text{unit}\_\text{price}"),
        ("if(0 <= x < 1, x, 1)", r"\begin{cases} x & \text{if }0 \le x < 1 \\ 1 & \text{otherwise} \end{cases}"),
        ("if(x < 1, x) + 2", r"\left(\begin{cases} x & \text{if }x < 1 \end{cases}\right) + 2"),
    ],
)
def test_expressions(text, tex):
    assert mathematics([Math(text)], math.inf) == tex


@pytest.mark.parametrize(
    ("text", "tex"),
    [
        ("(AᵀWA)⁻¹", r"(A^{\mathsf{T}}WA)^{-1}"),
        ("Θ̂1", r"\hat{\Theta}_{1}"),
        ("P₂⁻¹", "P_{2}^{-1}"),
        ("P⊥ᵀ", r"P^{\perp}{}^{\mathsf{T}}"),
        ("X^2.5", "X^{2.5}"),
        ("e^(-(x-1)/2)", "e^{-(x-1)/2}"),
        ("sqrt(1-x)", r"\sqrt{1-x}"),
        ("x*[n]", r"x^{\ast}[n]"),
        ("X*Y", r"X\cdot Y"),
        ("[θ −1]", r"[\theta \quad {-}1]"),
    ],
)
def test_notation(text, tex):
    assert notation(text) == tex


def test_parts_keep_their_brackets_limits_and_marks():
    assert mathematics([Math("(1/2)"), Notation("²")], 60) == r"\left(\frac{1}{2}\right)^{2}"
    assert mathematics([Math("x^2"), Notation("²")], 60) == "x^{2}{}^{2}"
    assert mathematics([Bounds("Σ", "k = 0", "∞"), Math("k")], 60) == r"\sum_{k = 0}^{\infty} k"
    assert r"1 & \boxed{2}" in mathematics([Grid([["1", "2"]], frozenset({(0, 1)}))], 60)


@pytest.mark.parametrize("room", [12, 30, 200])
def test_a_wide_matrix_keeps_every_entry_in_order(room):
    entries = [str(1000 + k) for k in range(14)]
    assert re.findall(r"\d{4}", matrix([entries], room)) == entries


def test_a_long_equation_breaks_before_an_equals_sign():
    side = Math(" + ".join("abcdefgh"))
    lines = display_lines([Notation("f(x = 1) = "), side, Notation(" = "), side, Notation(" = "), side], 64)
    assert [line[0] for line in lines] == ["f", "="]
