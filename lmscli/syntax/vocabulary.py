"""The words of the grammar."""

import re

# Each function with its least and greatest number of arguments; None is any number. What each one computes is
# in algebra/function_table.py.
FUNCTIONS: dict[str, tuple[int, int | None]] = {
    **dict.fromkeys(["sqrt", "cbrt", "exp", "log10", "log2", "abs", "sign", "floor", "ceil"], (1, 1)),
    **dict.fromkeys(["sin", "cos", "tan", "cot", "sec", "csc", "asin", "acos", "atan"], (1, 1)),
    **dict.fromkeys(["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"], (1, 1)),
    **dict.fromkeys(["erf", "erfc", "erfi", "gamma", "digamma", "factorial", "zeta", "Ei", "Si", "Ci"], (1, 1)),
    **dict.fromkeys(["erfinv", "expm1", "log1p", "sinc", "radians", "degrees"], (1, 1)),
    **dict.fromkeys(["conj", "re", "im"], (1, 1)),
    **dict.fromkeys(["binomial", "beta", "atan2", "expint", "uppergamma", "lowergamma", "polylog"], (2, 2)),
    **dict.fromkeys(["besseli", "besselj", "besselk", "polygamma", "mod"], (2, 2)),
    "log": (1, 2),
    "min": (2, None),
    "max": (2, None),
    "if": (2, None),
}
MATRIX_FUNCTIONS = frozenset({"eye", "diag", "ones", "zeros", "toeplitz", "array"})
# Without an argument in brackets, these are ordinary names.
ALSO_SYMBOLS = frozenset({"beta", "gamma", "zeta", "degrees", "radians"})
ALIASES = {
    "ln": "log",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "sgn": "sign",
    "ceiling": "ceil",
    "np.array": "array",
    "Matrix": "array",
}
CONSTANTS = frozenset({"pi", "e", "i", "j"})
INFINITIES = frozenset({"inf", "infinity", "Inf", "Infinity", "oo"})
KEYWORDS = frozenset({"and", "or", "not"})

_GREEK_NAMES = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi omega"  # noqa: E501
GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψω", _GREEK_NAMES.split(), strict=True))
GREEK |= {letter: GREEK[letter.lower()].capitalize() for letter in "ΓΔΘΛΞΠΣΦΨΩ"}
_VARIANTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉\u00b5ϑϕϵ\u2126", "0123456789μθφεΩ")

# Superscripts are powers, though Unicode calls some of them digits. As in print, a subscript ends a name and a Greek
# letter starts one, so β₁x and ρσ_x are products; Δθ and σ_θ are single names.
_NEVER = "⁰¹²³⁴-⁹₀-₉¼-¾⅐-⅞ᵀᴴ"
NAME = rf"π|[^\W\d_{_NEVER}](?:[^\W{_NEVER}Α-ω]|(?<=[_Δ])[Α-ω])*[₀-₉]*"


def canonical_name(name: str) -> str:
    """Return the one spelling that stands for a name: `θ₁` is `theta1`, so either can be typed."""
    if name.isascii():
        return name
    name = name.translate(_VARIANTS)
    if name[0] in GREEK and not name[1:2].isalpha():
        return GREEK[name[0]] + name[1:]
    return name


def written_name(name: str) -> str:
    """Return the name as it must be typed, which is in braces if the grammar would not read it as one name."""
    plain = re.fullmatch(rf"(?:{NAME})(?:\[-?\d+\])?", name) and name not in KEYWORDS and canonical_name(name) == name
    return name if plain else "{" + name + "}"
