"""Reading a mean vector that may be left out, and the convention for the moments of complex variables."""

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.inputs.given import Given
from lmscli.inputs.values import read_vector

COMPLEX_CONVENTION = "For complex variables cov(U, V) = E[(U − EU)(V − EV)ᴴ]."


def read_mean(given: Given | None, size: int, flag: str, each: str) -> Matrix:
    """Read a column of `size` means, one for `each` thing named. A single 0, or no option at all, gives zeros.

    A note names the `flag` if it was left out. A vector of another length is an InputError.
    """
    if given is None:
        current().note(f"{flag} was not given, so it is taken as 0.")
    elif given.text != "0":
        return read_vector(given, size, each)
    return Matrix.zeros(size, 1)
