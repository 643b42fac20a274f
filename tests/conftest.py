import gc
import os

import pytest

from lmscli.algebra.scope import Scope
from lmscli.engine.stack import with_room

# Otherwise each test of a real process would compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Idle threads of NumPy's linear algebra spin, on cores that the other tests need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_finish():
    gc.freeze()  # the libraries and the collected tests last to the end, so no collection need look through them


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """Each test runs as the program does: with room on the stack, and few collections of garbage."""
    test = pyfuncitem.obj
    pyfuncitem.obj = lambda **arguments: with_room(lambda: test(**arguments))
    gc.set_threshold(100_000)
    try:
        return (yield)
    finally:
        pyfuncitem.obj = test


@pytest.fixture(autouse=True)
def scope():
    with Scope().entered() as entered:
        yield entered
