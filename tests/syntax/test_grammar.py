import random

import pytest

from lmscli.errors import InputError, LimitError, Source
from lmscli.inputs.values import matrix_of
from lmscli.syntax.arrays import parse_array
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.printing import to_text
from tests.support import value_of


def rows_of(text):
    return [[entry.text() for entry in row] for row in matrix_of(parse_array(Source(text))).rows()]


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("0.1", "1/10"),
        ("1e-3", "1/1000"),
        ("2^-3", "1/8"),
        ("2**3", "8"),
        ("-2^2", "-4"),
        ("2^3^2", "512"),
        ("1/2*3", "3/2"),
        ("(1+2i)(1-2j)", "5"),
        ("−3×2·5", "-30"),
        ("3² + 10⁻¹", "91/10"),
        ("2√8", "4*sqrt(2)"),
        ("|1-3|", "2"),
        ("4!", "24"),
        ("ln(e^2)", "2"),
        ("log(8, 2)", "3"),
        ("cbrt(-8)", "-2"),
        ("sin(π/6)", "1/2"),
        ("max(1, sqrt(2), 7/5)", "sqrt(2)"),
        ("if(1 < 2 <= 2, 5, 6)", "5"),
        ("n(n+2) - n^2", "2*n"),
        ("0.5 X", "X/2"),
        ("6x^2(1-x)/(1-x)", "6*x^2"),
        ("θ₁ - theta1", "0"),
        ("β₁x - beta1*x + ρσ_x - rho*sigma_x", "0"),
        ("cos(t)^2/(sin(t)^2 + cos(t)^2)", "cos(t)^2"),
        ("E + N + S + lambda + beta - E - N - S - beta", "lambda"),
        ("{V_{in}} + 0", "{V_{in}}"),
        ("{time (s)}*2", "2*{time (s)}"),
    ],
)
def test_formula_means(text, meaning):
    assert value_of(text).text() == meaning


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("1/2x", ["(1/2)*x", "1/(2*x)"]),
        ("1/2i", ["(1/2)*i", "1/(2*i)"]),
        ("1/2 x", ["(1/2)*x", "1/(2*x)"]),
        ("1/n(n+2)", ["(1/n)*(n+2)", "1/(n*(n+2))"]),
        ("e^2x", ["(e^2)*x", "e^(2*x)"]),
        ("√2x", ["(√2)*x", "√(2*x)"]),
        ("2e", ["2*e", "2e3"]),
    ],
)
def test_ambiguous_text_shows_both_readings(text, readings):
    with pytest.raises(InputError, match="ambiguous") as caught:
        value_of(text)
    assert all(reading in caught.value.hint for reading in readings)


@pytest.mark.parametrize(
    ("text", "marked", "says"),
    [
        ("1 + sqr(2)", "sqr", "Did you mean sqrt"),
        ("2 * (3 + 4", "(", "never closed"),
        ("1 + 1/(2-2)", "/(2-2)", "zero"),
        ("1 + nan", "nan", "not a finite number"),
        ("2*I", "I", "eye"),
        ("sin x", "sin", "brackets"),
        ("5%", "%", "0.05"),
        ("1 1/2", "1", "operator is missing"),
        ("2024-02-27", "2024-02-27", "date"),
        ("log(0)", "log(0)", "not positive"),
        ("(-8)^(1/3)", "(-8)^(1/3)", "cbrt"),
        ("min(a, i)", "min(a, i)", "real numbers"),
        ("if(i < x, 1, 2)", "i < x", "cannot be compared"),
        ("mod(b, 0)", "mod(b, 0)", "zero"),
        ("asin(2)", "asin(2)", "no real value"),
        ("__import__('os')", "_", "starts with a letter"),
    ],
)
def test_an_error_points_at_the_text(text, marked, says):
    with pytest.raises(InputError, match=says) as caught:
        value_of(text)
    assert caught.value.span.text == marked


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9^9",
        "1e999999999",
        "(" * 500 + "1" + ")" * 500,
        "-" * 500 + "1",
        "x^99999",
        "(10^9)!",
        "(1+i)^(10^9)",
        "exp(exp(100))",
        "1+" * 1_000_001 + "1",
    ],
    ids=lambda text: text[:12],
)
def test_limits(text):
    with pytest.raises(LimitError):
        value_of(text)


def test_a_long_sum_is_not_deep():
    assert value_of("+".join(["1"] * 5000)) == 5000


@pytest.mark.parametrize(
    "text",
    [
        "1 0; 1 -1",
        "1,0;1,-1",
        "[1 0; 1 -1]",
        "[[1,0],[1,-1]]",
        "1 0\r\n1 −1\r\n",
        "1\t0;\n1\t-1;",
        "[[ 1.  0.]\n [ 1. -1.]]",
        "array([[1, 0],\n       [1, -1]])",
        "(1,0),(1,-1)",
        "[1 1; 0 -1]'",
        "[1 1; 0 -1]^T",
        "np.array([[1, 1], [0, -1]]).T",
        "[ones(2,1) [0; -1]]",
        "(1/2)[2 0; 2 -2]",
        "⎡ 1   0 ⎤\n⎣ 1  -1 ⎦",
        "[2 0; 2 -2]/2",
        "ones(2,2) - [0 1; 0 2]",
        "1 0 # first\n1 1 - 2",
    ],
)
def test_ways_to_type_a_matrix(text):
    assert rows_of(text) == [["1", "0"], ["1", "-1"]]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1 -2", [["1", "-2"]]),
        ("1 - 2", [["-1"]]),
        ("(1 -2)", [["1", "-2"]]),
        ("2 x", [["2", "x"]]),
        ("1+i -2i", [["1 + i", "-2*i"]]),
        ("[1. -2.j]", [["1 - 2*i"]]),
        ("[-1.5+2.j  3. -1.j]", [["-3/2 + 2*i", "3 - i"]]),
        ("[1 i]ᵀ", [["1"], ["i"]]),
        ("[1 i]^H", [["1"], ["-i"]]),
        ("diag(1 -2)", [["1", "0"], ["0", "-2"]]),
        ("s^2*eye(2)", [["s^2", "0"], ["0", "s^2"]]),
        ("toeplitz(2, i)", [["2", "-i"], ["i", "2"]]),
    ],
)
def test_entries(text, rows):
    assert rows_of(text) == rows


def test_numpy_folds_a_long_vector():
    import numpy as np

    assert rows_of(str(np.arange(60))) == [[str(k) for k in range(60)]]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("1 -2i", "ambiguous"),
        ("1,5 2,5", "ambiguous"),
        ("1,000", "ambiguous"),
        ("c(1,2) + 1", "leave out c"),
        ("1.5x10^-3", "1.5e-3"),
        ("1d-3", "1e-3"),
        ("0x10", "decimal"),
        ("0.1(6)", "fraction"),
        ("1+j2", "2\\*i"),
        ("sqrt2", "sqrt\\(2\\)"),
        ("PI", "Write pi"),
        ("{{1,2},{3,4}}", "not numbers"),
        ("1 0; 1", "Row 2"),
        ("[1 2 ... 9]", "left out"),
        ("eye(5000)", "limit"),
        ("ones(3)", "rows and then the columns"),
        ("[1 2] + 1", "cannot be added"),
    ],
)
def test_refused_matrices(text, says):
    with pytest.raises(InputError, match=says):
        rows_of(text)


def test_printing_keeps_the_value():
    generator = random.Random(1)

    def text(depth):
        if not depth:
            return generator.choice(["2", "0.5", "x", "y", "i"])
        left, right = text(depth - 1), text(generator.randrange(depth))
        shapes = ["{} + {}", "{} - ({})", "({})*({})", "-({})*{}", "({})^2 - {}", "({})/(7 + ({})^2)"]
        return generator.choice(shapes).format(left, right)

    for _ in range(100):
        original = text(3)
        assert value_of(to_text(parse_formula(Source(original)))).equals(value_of(original)), original
