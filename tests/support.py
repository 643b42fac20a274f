"""Running the command line inside the test process."""

import io
import json
import os
import shlex
from contextlib import redirect_stderr, redirect_stdout
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import NamedTuple
from unittest import mock

from lmscli.algebra.evaluate import evaluate
from lmscli.cli import app
from lmscli.cli.main import run
from lmscli.engine.calculation import Calculation
from lmscli.engine.worker import Worker
from lmscli.errors import Source
from lmscli.syntax.parser import parse_formula

# A process builds its command once, and the tests would build each one hundreds of times.
app._one_command = cache(app._one_command)


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def text(self):
        """Both streams, with line breaks as spaces."""
        return " ".join((self.out + " " + self.err).split())


class InThisProcess(Worker):
    """A worker would load SymPy afresh for every problem, so only a problem with a --timeout to enforce gets one."""

    def ask(self, job, question, seconds, progress):
        if "timeout" in job.values:
            return super().ask(job, question, seconds, progress)
        return Calculation(job).answer(question, seconds, progress)


def lmscli(command, *more, stdin="", columns=80):
    """`command` is split as a shell would; `more` are further arguments as they are."""
    out, err = io.StringIO(), io.StringIO()
    environment = mock.patch.dict(os.environ, COLUMNS=str(columns), LMSCLI_DEBUG="1")
    keyboard = mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
    single, sheets = (mock.patch(f"lmscli.cli.{name}.Worker", InThisProcess) for name in ("single", "sheets"))
    with environment, keyboard, single, sheets, redirect_stdout(out), redirect_stderr(err):
        status = run([*shlex.split(command), *map(str, more)])
    return Result(status, out.getvalue(), err.getvalue())


def solved(command, *more, status=0, stdin=""):
    """The JSON result, with numbers as Decimals."""
    result = lmscli(command, *more, "--json", stdin=stdin)
    assert result.status == status, result.text
    return json.loads(result.out, parse_float=Decimal)


def refused(command, *more, status=2, stdin=""):
    """The message."""
    result = lmscli(command, *more, stdin=stdin)
    assert (result.status, result.out) == (status, ""), result.text
    return result.text


def _each(function, value):
    if isinstance(value, list):
        return [_each(function, item) for item in value]
    return None if value is None else function(value)


def exact(value):
    """The `exact` strings of a JSON value, in its shape."""
    return _each(lambda scalar: scalar["exact"], value)


def fractions(value):
    return _each(lambda scalar: Fraction(scalar["exact"]), value)


def floats(value):
    def number(scalar):
        found = scalar["value"]
        return complex(found["re"], found["im"]) if isinstance(found, dict) else float(found)

    return _each(number, value)


def value_of(text):
    return evaluate(parse_formula(Source(text)))


def typed(rows):
    """Rows of numbers or expressions as a flag's text."""
    return "; ".join(", ".join(map(str, row)) if isinstance(row, list | tuple) else str(row) for row in rows)
