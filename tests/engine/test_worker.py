"""The worker serves any Python program, and leaves that program as it was."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lmscli.engine.jobs import from_flags
from lmscli.engine.worker import Solver
from lmscli.errors import InputError

SCRIPT = """
import os, signal, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from lmscli.engine.worker import Solver
from lmscli.engine.jobs import from_flags

def state():
    return dict(os.environ), list(sys.path), [signal.getsignal(number) for number in signal.valid_signals()]

def mean():
    job = from_flags("ls", {"A": ["1; 1"], "b": ["a b"], "get": ["solution"], "exact": True})
    with Solver() as solver:
        return solver.solve(job, None, print).bare

print("started", end=" ")
before = state()
for name in ("sympy", "gmpy2", "signal", "pickle"):
    Path(f"{name}.py").write_text("raise SystemExit('imported')")
print(ThreadPoolExecutor().submit(mean).result() if sys.argv[1] == "thread" else mean(), state() == before)
"""


@pytest.mark.parametrize("place", ["main", "thread"])
def test_a_script_with_no_main_guard(tmp_path, place):
    """From the main thread alone the worker is a fork, if it can be, and beside another thread a new interpreter."""
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "script.py", place]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("started (a + b)/2 True\n", "")


def test_an_error_keeps_its_place_and_the_worker_goes_on():
    with Solver() as solver:
        with pytest.raises(InputError) as refusal:
            solver.solve(from_flags("ls", {"A": ["1; 1/2i"], "b": ["1 2"]}), 60, print)
        assert refusal.value.span.text == "1/2i"
        assert solver.solve(from_flags("ls", {"A": ["2"], "b": ["6"], "get": ["solution"]}), 60, print).bare == "3"
