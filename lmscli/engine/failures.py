"""Any exception as a message."""

import os

from lmscli.errors import InputError, LimitError, LmsError, NotFound

USE_QUOTES = 'Put a value that has spaces in quotes: --b "1 -2 3".'


def explained(failure: Exception) -> LmsError:
    """Return any failure as one that the user can read. With LMSCLI_DEBUG=1 an unforeseen one is raised again."""
    if isinstance(failure, LmsError):
        return failure
    if isinstance(failure, MemoryError | RecursionError):
        return LimitError("This problem is past the limit of the memory available.", "Try a smaller one.")
    if isinstance(failure, OSError):
        return InputError(f"{failure.filename or 'Input or output failed'}: {failure.strerror or failure}.")
    if os.environ.get("LMSCLI_DEBUG"):
        raise failure
    hint = "This is a fault in lmscli. To report it, run it again with LMSCLI_DEBUG=1."
    return NotFound(f"The calculation failed ({type(failure).__name__}: {failure}).", hint)
