import time

import pytest

from lmscli.algebra.deadline import within
from lmscli.errors import OutOfTime


def wait(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


def test_an_interrupt_that_lands_in_a_finaliser_still_ends_the_work(scope):
    class Slow:
        def __del__(self):
            wait(5)

    def work():
        Slow()
        wait(5)

    scope.deadline = time.monotonic() + 0.1
    with pytest.raises(OutOfTime):
        within(1, work)
