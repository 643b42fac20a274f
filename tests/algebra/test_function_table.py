"""Each form of each function in the table, against mpmath."""

import subprocess
import sys

import mpmath
import numpy as np
import pytest
import sympy
from flint import acb, arb, fmpq

from lmscli.algebra.evaluate import evaluate, numeric_constants
from lmscli.algebra.function_table import AUXILIARY, FUNCTIONS
from lmscli.algebra.scalar import conditions, scalar
from lmscli.algebra.symbolic import function
from lmscli.commands.shared.curves.arithmetic import BALLS, FLOATS
from lmscli.commands.shared.curves.program import Program
from lmscli.errors import InputError, Source
from lmscli.syntax import vocabulary
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Name
from tests.support import floats, solved, value_of

GRAMMAR = sorted(vocabulary.FUNCTIONS.keys() - {"if"})
IN_MPMATH = {
    "abs": abs,
    "min": min,
    "max": max,
    "mod": lambda x, y: x % y,
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "log2": lambda x: mpmath.log(x, 2),
    "uppergamma": mpmath.gammainc,
    "lowergamma": lambda order, x: mpmath.gammainc(order, 0, x),
    "erfinv": lambda x: mpmath.erfinv(x) if abs(x) < 1 else mpmath.j,
}
PLACES = [fmpq(-7, 10), fmpq(3, 10), fmpq(17, 10), fmpq(47, 10)]


def reference(name):
    return IN_MPMATH.get(name) or getattr(mpmath, name.lower())


def as_mpf(number):
    return mpmath.mpf(int(number.p)) / int(number.q)


def points(name):
    """Yield arguments at which the function is real, for each number of arguments that it takes."""
    least, most = FUNCTIONS[name].arity
    for count in {least, most or 3}:
        for place in PLACES:
            point = [*(fmpq(2), fmpq(1, 2))[: count - 1], place]
            needs_positive = name in ("expint", "uppergamma", "lowergamma")
            if not (needs_positive and place < 0) and reference(name)(*map(as_mpf, point)).imag == 0:
                yield point


def is_close(ball, wanted):
    return abs(ball - arb(str(wanted.real))) < 1e-25 * max(1, abs(float(wanted.real)))


@pytest.fixture(autouse=True)
def thirty_digits():
    with mpmath.workdps(32):
        yield


def test_the_table_covers_the_grammar():
    assert set(GRAMMAR) <= FUNCTIONS.keys()
    assert all(entry.floats for entry in FUNCTIONS.values() if entry.derivatives)


@pytest.mark.parametrize("name", GRAMMAR)
def test_every_form_has_the_same_value(name):
    entry, tried = FUNCTIONS[name], list(points(name))
    assert tried
    for point in tried:
        wanted = reference(name)(*map(as_mpf, point)).real
        assert is_close(entry.ball(*map(acb, point)), wanted)
        assert is_close(entry.on_reals(*map(arb, point)), wanted)
        symbolic = function(name)(*(sympy.Rational(int(x.p), int(x.q)) for x in point))
        assert complex(symbolic) == pytest.approx(float(wanted), rel=1e-13)
        if entry.floats:
            assert entry.floats(*(np.array([float(x)]) for x in point)) == pytest.approx([float(wanted)], rel=1e-12)


@pytest.mark.parametrize("name", [name for name in GRAMMAR if FUNCTIONS[name].exact])
def test_an_exact_form_is_right_where_it_gives_a_value(name):
    numbers = [fmpq(0), fmpq(5), fmpq(1, 8), fmpq(2), fmpq(8)]
    pairs = [[x, y] for x in numbers for y in numbers if name != "log" or x * y != 0]
    tried = [[x] for x in numbers] if FUNCTIONS[name].arity[1] == 1 else pairs
    found = [(point, value) for point in tried if (value := FUNCTIONS[name].exact(*point)) is not None]
    assert found
    assert all(is_close(arb(value), reference(name)(*map(as_mpf, point))) for point, value in found)


@pytest.mark.parametrize("name", [name for name in GRAMMAR if FUNCTIONS[name].definition])
def test_a_definition_has_the_same_value(name):
    formula = parse_formula(Source(FUNCTIONS[name].definition))
    tried = [point for point in points(name) if len(point) == (2 if "v" in FUNCTIONS[name].definition else 1)]
    assert tried
    for point in tried:
        found = evaluate(formula, numeric_constants() | dict(zip("uv", map(scalar, point), strict=False)), on_data=True)
        assert is_close(found.ball(), reference(name)(*map(as_mpf, point)))


def derivatives(text, place, count):
    """Return the first derivatives by x of a formula, in balls and in floats."""
    program = Program(["x"], [], [])
    slots = [program.slot(parse_formula(Source(text), AUXILIARY))]
    for _ in range(count):
        slots.append(program.derivative(slots[-1], "x"))
    with np.errstate(all="ignore"):
        rounded = program.run(slots[1:], FLOATS, {Name("x"): np.float64(float(place))})
    return zip(program.run(slots[1:], BALLS, {Name("x"): arb(place)}), rounded, strict=True)


@pytest.mark.parametrize("name", [name for name in GRAMMAR if FUNCTIONS[name].derivatives])
def test_each_derivative_is_the_slope(name):
    rules = FUNCTIONS[name].derivatives
    for point in (point for point in points(name) if len(point) == len(rules)):
        for varied in (place for place, rule in enumerate(rules) if rule):
            text = f"{name}({', '.join('x' if place == varied else str(x) for place, x in enumerate(point))})"
            orders = [int(place == varied) for place in range(len(point))]
            wanted = mpmath.diff(reference(name), list(map(as_mpf, point)), orders)
            ((ball, rounded),) = derivatives(text, point[varied], 1)
            assert is_close(ball, wanted)
            assert rounded == pytest.approx(float(wanted.real), rel=1e-11)


@pytest.mark.parametrize("place", [fmpq(0), fmpq(1, 10**9), fmpq(-199, 100), fmpq(2), fmpq(1000)])
def test_sinc_is_smooth_at_zero_and_far_from_it(place):
    for order, (ball, rounded) in enumerate(derivatives("sinc(x)", place, 3), 1):
        wanted = mpmath.diff(mpmath.sinc, as_mpf(place), order)
        assert is_close(ball, wanted)
        assert rounded == pytest.approx(float(wanted), rel=1e-11, abs=1e-25)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("sinc(0)", "1"),
        ("sinc(pi/2)", "2/pi"),
        ("sin(radians(30))", "1/2"),
        ("degrees(atan(1))", "45"),
        ("expm1(log1p(a))", "a"),
    ],
)
def test_exact_arguments_give_exact_values(text, same):
    assert value_of(text).is_exact
    assert value_of(text).equals(value_of(same))


def test_log1p_needs_an_argument_above_minus_one():
    with pytest.raises(InputError, match="not positive"):
        value_of("log1p(-1)")
    value_of("log1p(a)")
    assert conditions() == ["a > -1"]


def test_degrees_without_an_argument_is_a_symbol():
    assert value_of("2*degrees").symbols == {"degrees"}


def test_a_fit_with_sinc_passes_through_zero_and_states_the_convention():
    ys = " ".join(f"{2 * float(mpmath.sinc(1.3 * x)):.12f}" for x in range(-3, 4))
    result = solved(f"nls --x '-3 -2 -1 0 1 2 3' --y '{ys}' --fit 'y = a*sinc(b*x)' --start 'a=1, b=1'")
    assert floats(result["solution"]) == pytest.approx([2, 1.3])
    assert any("sin(x)/x" in note for note in result["notes"])


def test_the_table_loads_no_large_library():
    code = "import sys, lmscli.algebra.functions; print(*{'numpy', 'scipy', 'sympy'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
