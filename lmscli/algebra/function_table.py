"""The table of functions: the exact, SymPy, ball and float forms of each, and its derivatives.

Every evaluator reads this table, except the simulation and the numeric check of closed forms, which must share nothing
with the code that they judge. To add a function, give its arity in `syntax/vocabulary.py`, where the parser finds it,
and an entry here. Importing the table loads neither NumPy, SciPy nor SymPy.

    >>> FUNCTIONS["expm1"].on_reals(arb("1e-30")) > 0
    True
"""

from collections.abc import Callable
from functools import cache, reduce
from importlib import import_module
from typing import Any, Literal, NamedTuple

from flint import acb, arb, ctx, fmpq, fmpz

from lmscli import limits
from lmscli.syntax import vocabulary

_MULTIPLIED_OUT = 10_000  # the largest argument of factorial and its kin, which SymPy and FLINT would multiply out
_Library = Callable[[str], Callable[..., Any]]


class Function(NamedTuple):
    """One function in each arithmetic. A form that is None is not available."""

    name: str
    ball: Callable[..., acb]  # encloses the value on complex balls
    real_ball: Callable[..., arb] | None = None  # a quicker way to the same on real balls
    floats: Callable[..., Any] | None = None  # on NumPy arrays; NaN or infinite where there is no real value
    exact: Callable[..., fmpq | None] | None = None  # on rationals; None where it finds no rational value
    # SymPy's name, if it is not ours; or a function of the SymPy module and the arguments that builds the value.
    sympy: str | Callable[..., Any] = ""
    # The derivative by each of the arguments u and v, where f is the value. None marks an order, which is constant.
    derivatives: tuple[str | None, ...] = ()
    definition: str = ""  # the value in terms of other functions, for a call that `derivatives` does not cover
    is_meromorphic: bool = False  # it has no branch cut, kink or jump
    needs_reals: bool = False
    largest_argument: int | None = None
    tail: Literal["exponential", "Gaussian"] | None = None  # how fast it nears a constant, which hides small terms
    convention: str = ""  # a note for the user, where books differ

    @property
    def arity(self) -> tuple[int, int | None]:
        """The least and the greatest number of arguments of a function of the grammar; None is any number."""
        return vocabulary.FUNCTIONS[self.name]

    @property
    def sympy_name(self) -> str:
        """The name of SymPy's class for the function, or our own name if SymPy writes it in other terms."""
        return self.sympy if self.sympy and isinstance(self.sympy, str) else self.name

    def on_reals(self, *arguments: arb) -> arb:
        """Enclose the value on real balls. The result is NaN where the value is not certainly real."""
        if self.real_ball:
            return self.real_ball(*arguments)
        value = self.ball(*map(acb, arguments))
        return value.real if value.imag.is_zero() else arb.nan()


def _loaded_on_use(module: str) -> _Library:
    """Return a way to name a function of the module that imports the module only when the function is called."""
    find = cache(lambda name: getattr(import_module(module), name))
    return lambda name: lambda *arguments: find(name)(*arguments)


_numpy, _scipy, _floats = map(_loaded_on_use, ("numpy", "scipy.special", "lmscli.algebra.floats"))


def _usual(name: str, derivative: str, library: _Library = _numpy, **more: Any) -> Function:
    """Describe a function of one argument that has the same name in FLINT and in the library of float forms."""
    return Function(name, getattr(acb, name), getattr(arb, name), library(name), derivatives=(derivative,), **more)


def _meromorphic(name: str, derivative: str, library: _Library = _numpy, **more: Any) -> Function:
    """Describe a function as `_usual` does, and mark it as having poles at worst."""
    return _usual(name, derivative, library, is_meromorphic=True, **more)


def _of_order(name: str, method: str, floats: Callable[..., Any] | None, derivative: str = "", **more: Any) -> Function:
    """Describe a special function of an order and an argument. FLINT's `method` takes them the other way round."""
    return Function(
        name,
        lambda order, x: getattr(x, method)(order),
        floats=floats,
        derivatives=(None, derivative) if derivative else (),
        largest_argument=_MULTIPLIED_OUT,
        **more,
    )


def _logarithm_to(base: int) -> Function:
    return Function(
        f"log{base}",
        lambda x: x.log() / acb(base).log(),
        lambda x: x.log_base(base),
        _numpy(f"log{base}"),
        sympy=lambda sympy, x: sympy.log(x, base),
        definition=f"log(u)/log({base})",
    )


def _at_zero(value: int) -> Callable[[fmpq], fmpq | None]:
    return lambda x: fmpq(value) if x == 0 else None


def _exact_factorial(n: fmpq) -> fmpq | None:
    return fmpq(fmpz.fac_ui(int(n))) if n.q == 1 and n >= 0 else None


def _exact_binomial(n: fmpq, k: fmpq) -> fmpq | None:
    if n.q != 1 or k.q != 1 or n < 0:
        return None
    return fmpq(fmpz.bin_uiui(int(n), int(k))) if k >= 0 else fmpq(0)


def _exact_logarithm(x: fmpq, base: fmpq | None = None) -> fmpq | None:
    """Return the logarithm of a positive x to a positive base, if it is an integer."""
    if base is None or base == 1:
        return None
    with ctx.workprec(64 + max(x.height_bits(), base.height_bits())):
        ratio = float(arb(x).log() / arb(base).log())
    # A power is at least half as long as its factors together, so a longer one is never computed.
    is_possible = abs(ratio) * (base.height_bits() - 1) <= 2 * x.height_bits()
    return fmpq(round(ratio)) if is_possible and base ** round(ratio) == x else None


def _polygamma(order: acb, x: acb) -> acb:
    """Enclose ψ⁽ⁿ⁾(x). For an integer n ≥ 0 and real x it is real, though Arb leaves that in doubt where x < 0."""
    value = x.polygamma(order)
    is_real = x.imag.is_zero() and order.imag.is_zero() and order.real.is_integer() and order.real >= 0
    return acb(value.real) if is_real else value


def _spherical_ratio(order: acb, x: acb) -> acb:
    """Enclose jₙ(x)/xⁿ, where jₙ is the spherical Bessel function. It is entire, and is sinc for n = 0."""
    return (-x * x / 4).hypgeom_0f1(order + 1.5, regularized=True) * arb.pi().sqrt() / 2 ** (order + 1)


# fmt: off
_POWERS = [
    _usual("sqrt", "1/(2*f)"),
    Function("cbrt", lambda x: x.sgn() * acb(abs(x)).root(3), floats=_numpy("cbrt"),
             sympy=lambda sympy, x: sympy.sign(x) * sympy.cbrt(abs(x)), definition="if(u < 0, -(-u)^(1/3), u^(1/3))"),
    _meromorphic("exp", "f", largest_argument=limits.NUMBER_BITS),
    _meromorphic("expm1", "exp(u)", exact=_at_zero(0), sympy=lambda sympy, x: sympy.exp(x) - 1,
            largest_argument=limits.NUMBER_BITS, tail="exponential"),
    Function("log", lambda x, base=None: x.log() if base is None else x.log() / base.log(),
             lambda x, base=None: x.log() if base is None else x.log() / base.log(), _floats("log"), _exact_logarithm,
             derivatives=("1/u",), definition="log(u)/log(v)"),
    _usual("log1p", "1/(1 + u)", exact=_at_zero(0), sympy=lambda sympy, x: sympy.log(1 + x)),
    _logarithm_to(10),
    _logarithm_to(2),
]
_TRIGONOMETRIC = [
    _meromorphic("sin", "cos(u)"),
    _meromorphic("cos", "-sin(u)"),
    _meromorphic("tan", "1 + f^2"),
    Function("cot", acb.cot, definition="cos(u)/sin(u)", is_meromorphic=True),
    Function("sec", acb.sec, definition="1/cos(u)", is_meromorphic=True),
    Function("csc", acb.csc, definition="1/sin(u)", is_meromorphic=True),
    # The quotient rule would divide by zero at 0, and cancel near it.
    _meromorphic("sinc", "-u*spherical_ratio(1, u)", _floats, exact=_at_zero(1),
            convention="sinc(x) is sin(x)/x. MATLAB's and NumPy's is sinc(pi*x), which is how np.sinc(x) is read."),
    _usual("asin", "1/sqrt(1 - u^2)"),
    _usual("acos", "-1/sqrt(1 - u^2)"),
    _usual("atan", "1/(1 + u^2)"),
    Function("atan2", lambda y, x: acb(arb.atan2(y.real, x.real)), arb.atan2, _numpy("atan2"),
             derivatives=("v/(u^2 + v^2)", "-u/(u^2 + v^2)"), needs_reals=True),
    Function("radians", lambda x: x * arb.pi() / 180, lambda x: x * arb.pi() / 180, _numpy("radians"), _at_zero(0),
             lambda sympy, x: x * sympy.pi / 180, definition="u*(pi/180)"),
    Function("degrees", lambda x: x * 180 / arb.pi(), lambda x: x * 180 / arb.pi(), _numpy("degrees"), _at_zero(0),
             lambda sympy, x: x * 180 / sympy.pi, definition="u*(180/pi)"),
    _meromorphic("sinh", "cosh(u)", largest_argument=limits.NUMBER_BITS),
    _meromorphic("cosh", "sinh(u)", largest_argument=limits.NUMBER_BITS),
    _meromorphic("tanh", "1/cosh(u)^2", tail="exponential"),
    _usual("asinh", "1/sqrt(u^2 + 1)"),
    _usual("acosh", "1/sqrt(u^2 - 1)"),
    _usual("atanh", "1/(1 - u^2)"),
]
# These are exact on any exact scalar, and not only on rationals; `functions.py` decides them by comparisons.
_PIECEWISE = [
    Function("abs", lambda x: acb(abs(x)), floats=_numpy("abs"), sympy="Abs", definition="if(u < 0, -u, u)"),
    Function("sign", acb.sgn, floats=_numpy("sign"), definition="if(u < 0, -1, u > 0, 1, 0)", needs_reals=True),
    Function("floor", lambda x: acb(x.real.floor()), floats=_numpy("floor"), needs_reals=True),
    Function("ceil", lambda x: acb(x.real.ceil()), floats=_numpy("ceil"), sympy="ceiling", needs_reals=True),
    Function("mod", lambda x, y: x - y * (x / y).real.floor(), sympy="Mod", needs_reals=True),
    Function("min", lambda *values: acb(reduce(arb.min, (value.real for value in values))), sympy="Min",
             definition="if(v < u, v, u)", needs_reals=True),
    Function("max", lambda *values: acb(reduce(arb.max, (value.real for value in values))), sympy="Max",
             definition="if(u < v, v, u)", needs_reals=True),
    Function("conj", acb.conjugate, sympy="conjugate"),
    Function("re", lambda x: acb(x.real)),
    Function("im", lambda x: acb(x.imag)),
]
_SPECIAL = [
    _meromorphic("erf", "2*exp(-u^2)/sqrt(pi)", _scipy, tail="Gaussian"),
    _meromorphic("erfc", "-2*exp(-u^2)/sqrt(pi)", _scipy, tail="Gaussian"),
    _meromorphic("erfi", "2*exp(u^2)/sqrt(pi)", _scipy, largest_argument=_MULTIPLIED_OUT),
    Function("erfinv", lambda x: acb(x.real.erfinv() if x.imag.is_zero() else arb.nan()), arb.erfinv,
             _scipy("erfinv"), derivatives=("sqrt(pi)*exp(f^2)/2",), needs_reals=True),
    _meromorphic("gamma", "f*polygamma(0, u)", _scipy, largest_argument=_MULTIPLIED_OUT),
    Function("digamma", acb.digamma, definition="polygamma(0, u)", is_meromorphic=True,
             largest_argument=_MULTIPLIED_OUT),
    Function("factorial", lambda x: (x + 1).gamma(), floats=_floats("factorial"), exact=_exact_factorial,
             definition="gamma(u + 1)", is_meromorphic=True, largest_argument=_MULTIPLIED_OUT),
    Function("binomial", lambda n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(),
             floats=_floats("binomial"), exact=_exact_binomial, is_meromorphic=True, largest_argument=_MULTIPLIED_OUT,
             definition="gamma(u + 1)/(gamma(v + 1)*gamma(u - v + 1))"),
    Function("beta", lambda a, b: a.gamma() * b.gamma() * (a + b).rgamma(), floats=_scipy("beta"),
             definition="gamma(u)*gamma(v)/gamma(u + v)", is_meromorphic=True, largest_argument=_MULTIPLIED_OUT),
    Function("zeta", acb.zeta, is_meromorphic=True, largest_argument=_MULTIPLIED_OUT, tail="exponential"),
    Function("Ei", acb.ei, arb.ei, _scipy("expi"), derivatives=("exp(u)/u",), largest_argument=_MULTIPLIED_OUT),
    Function("Si", acb.si, floats=_floats("sine_integral"), derivatives=("sinc(u)",), is_meromorphic=True),
    Function("Ci", acb.ci, floats=_floats("cosine_integral"), derivatives=("cos(u)/u",)),
    _of_order("expint", "expint", _floats("expint"), "-expint(u - 1, v)"),
    _of_order("uppergamma", "gamma_upper", _floats("upper_gamma"), "-v^(u - 1)*exp(-v)", tail="exponential"),
    _of_order("lowergamma", "gamma_lower", _floats("lower_gamma"), "v^(u - 1)*exp(-v)", tail="exponential"),
    Function("polygamma", _polygamma, floats=_floats("polygamma"), derivatives=(None, "polygamma(u + 1, v)"),
             largest_argument=_MULTIPLIED_OUT),
    _of_order("polylog", "polylog", None, tail="exponential"),
    _of_order("besselj", "bessel_j", _scipy("jv"), "(besselj(u - 1, v) - besselj(u + 1, v))/2"),
    _of_order("besseli", "bessel_i", _scipy("iv"), "(besseli(u - 1, v) + besseli(u + 1, v))/2"),
    _of_order("besselk", "bessel_k", _scipy("kv"), "-(besselk(u - 1, v) + besselk(u + 1, v))/2"),
]
# fmt: on

# The grammar lacks these, but the derivatives above lead to them.
AUXILIARY = {
    "spherical_ratio": Function(
        "spherical_ratio",
        _spherical_ratio,
        floats=_floats("spherical_ratio"),
        derivatives=(None, "-v*spherical_ratio(u + 1, v)"),
    )
}
# The grammar lacks these too, but SymPy's rewriting can lead to them. They go by SymPy's names.
_FROM_SYMPY = [
    Function("LambertW", lambda x, branch=0: x.lambertw(int(acb(branch).unique_fmpz()))),
    Function("loggamma", acb.lgamma),
    Function("Shi", acb.shi),
    Function("Chi", acb.chi),
    Function("li", acb.li),
    Function("sech", acb.sech),
    Function("csch", acb.csch),
    Function("coth", acb.coth, tail="exponential"),
    Function("acot", lambda x: (1 / x).atan()),
    Function("acoth", lambda x: (1 / x).atanh()),
    Function("asec", lambda x: (1 / x).acos()),
    Function("acsc", lambda x: (1 / x).asin()),
    Function("asech", lambda x: (1 / x).acosh()),
    Function("acsch", lambda x: (1 / x).asinh()),
    Function("arg", lambda x: acb(x.arg())),
    Function("frac", lambda x: x - x.real.floor()),
    Function("fresnels", acb.fresnel_s),
    Function("fresnelc", acb.fresnel_c),
    Function("erfcinv", lambda x: acb(x.real.erfcinv())),
    Function("bessely", lambda order, x: x.bessel_y(order)),
    Function(
        "harmonic",
        lambda n, order=None: (
            (n + 1).digamma() + arb.const_euler() if order is None else order.zeta() - order.zeta(n + 1)
        ),
    ),
    Function("RisingFactorial", acb.rising),
    Function("FallingFactorial", lambda x, n: (x - n + 1).rising(n)),
    Function("lerchphi", acb.lerch_phi),
]

FUNCTIONS = {entry.name: entry for entry in (*_POWERS, *_TRIGONOMETRIC, *_PIECEWISE, *_SPECIAL, *_FROM_SYMPY)}
FUNCTIONS |= AUXILIARY
BY_SYMPY_NAME = {entry.sympy_name: entry for entry in FUNCTIONS.values()}
