"""Notation for the working of a recursion."""

_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def at(name: str, step: int) -> str:
    """Return the name with the number of a step as its subscript."""
    return name + str(step).translate(_LOWERED)
