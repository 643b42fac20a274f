"""The worker answers questions about jobs, and keeps its latest calculations for further ones."""

import pytest

from lmscli.engine.calculation import Calculation, Question
from lmscli.engine.jobs import from_flags
from lmscli.engine.outcome import conclude
from lmscli.engine.run import run
from lmscli.engine.worker import Worker
from lmscli.errors import InputError


def test_an_error_keeps_its_place_and_the_worker_goes_on():
    with Worker() as worker:
        with pytest.raises(InputError) as refusal:
            run(from_flags("ls", {"A": ["1; 1/2i"], "b": ["1 2"]}), Question(conclude), worker, 60)
        assert refusal.value.span.text == "1/2i"
        job = from_flags("ls", {"A": ["2"], "b": ["6"], "get": ["solution"]})
        assert run(job, Question(conclude), worker, 60).bare == "3"


def test_a_calculation_is_solved_again_only_for_more_digits():
    calculation = Calculation(from_flags("ls", {"A": ["1; 1"], "b": ["1 2"]}))
    first, second, finer = (calculation.answer(Question(lambda report, _: report, digits)) for digits in (0, 6, 50))
    assert first is second is not finer
    assert "P" not in finer.computed()
