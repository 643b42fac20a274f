import pytest

from lmscli.algebra.scope import Scope


@pytest.fixture(autouse=True)
def scope():
    with Scope().entered() as entered:
        yield entered
