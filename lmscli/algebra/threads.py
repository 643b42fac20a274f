"""The number of threads that NumPy's linear algebra uses."""

import os


def keep_blas_to_one_thread() -> None:
    """Ask for one thread, unless the user has chosen a number. NumPy reads this as it loads, so call it before.

    On many small products the spare threads only spin, on cores that other work needs.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
