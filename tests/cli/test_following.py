import gc
import json
import signal
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager
from decimal import Decimal
from threading import Timer

import pytest

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import scalar
from lmscli.algebra.scope import current
from lmscli.commands.rls.follow import stream_of
from lmscli.commands.rls.problem import RecursiveProblem
from lmscli.engine.following import StreamLines
from lmscli.inputs.terms import LinearModel
from lmscli.report.style import Style
from lmscli.solver.recursive import WeightedRows
from tests.commands.rls.test_rls import agree, by_high_precision, fading_rows, table
from tests.support import lmscli, refused, solved

POINTS = "x,y\n2,1\n2,3\n3,4\n5,9\n"


def followed(options, stdin):
    result = lmscli(f"rls --follow --json {options}", stdin=stdin)
    assert result.status == 0, result.text
    return [json.loads(line, parse_float=Decimal) for line in result.out.splitlines()]


@contextmanager
def live(*options):
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += "from lmscli.cli.main import main; main()"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", script, "rls", "-", "--follow", *options], text=True, **pipes
    ) as child:
        watchdog = Timer(30, child.kill)
        watchdog.start()
        try:
            yield child
        finally:
            watchdog.cancel()
            child.kill()


def send(child, text):
    child.stdin.write(text)
    child.stdin.flush()


def test_each_line_is_out_before_the_next_row_is_in():
    with live() as child:
        send(child, "x,y\n0,1\n")
        assert child.stdout.readline() == "row 1: not determined yet\n"
        send(child, "1,3\n")
        assert child.stdout.readline() == "row 2: intercept = 1, x = 2\n"
        child.stdin.close()
        assert child.wait() == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("ending", "status"), [("interrupt", 130), ("closed pipe", 141)])
def test_it_stops_cleanly(ending, status):
    with live("--get", "solution") as child:
        send(child, "0 1\n")
        assert child.stdout.readline() == "null\n"
        if ending == "interrupt":
            child.send_signal(signal.SIGINT)
        else:
            child.stdout.close()
            send(child, "1 2\n")
        assert (child.wait(), child.stderr.read()) == (status, "")


@pytest.mark.parametrize(
    "options",
    ["", "--forgetting 0.9 --noise-var x --x x", "--prior-cov 3 --noise-var 2", "--fit 'y = a*x^n + b' --set n=2"],
)
def test_the_lines_are_the_history(options):
    lines, whole = followed(options, POINTS), solved(f"rls - {options}", stdin=POINTS)
    assert [line["row"] for line in lines] == [1, 2, 3, 4]
    for own, key in (("solution", "history"), ("gain", "gains"), ("innovation", "innovations")):
        assert [line[own] for line in lines] == whole[key]
    assert lines[-1]["covariance"] == whole["covariance"]


def test_a_file_typed_points_and_a_pipe_give_the_same_lines(tmp_path):
    (tmp_path / "points.csv").write_text(POINTS)
    sources = ["-", "", f"'{tmp_path / 'points.csv'}'", "--x '2 2 3 5' --y '1 3 4 9'"]
    outputs = {lmscli(f"rls {source} --follow --get solution.x --exact", stdin=POINTS).out for source in sources}
    assert outputs == {"null\nnull\n2\n7/3\n"}


@pytest.mark.slow
def test_digits_stay_right_after_long_uninformative_input():
    rows = fading_rows(2)
    lines = followed("--no-intercept --forgetting 0.1", table(rows, "u,v,w,y"))
    for count in (300, len(rows) - 1, len(rows)):
        solution, spread = by_high_precision(rows[:count], "0.1")
        assert agree(lines[count - 1]["solution"], solution)
        assert agree([entry for row in lines[count - 1]["covariance"] for entry in row], spread)


@pytest.mark.slow
def test_nothing_is_kept_of_a_row():
    def rows():
        return (WeightedRows(Matrix.of([[1, row % 7, 2 * (row % 7)]])) for row in range(1_800))

    problem = RecursiveProblem(LinearModel(["a", "b"], [], None), rows, scalar(9) / 10, None, False)
    sizes = []
    tracemalloc.start()
    try:
        for number, _ in enumerate(StreamLines(stream_of(problem), Style(), "").as_text()):
            if number in (799, 1_799):
                gc.collect()  # each row leaves cycles, and when they are freed depends on the tests before
                sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sizes[1] - sizes[0] < 10_000
    assert not current().assumed_zeros


@pytest.mark.parametrize(("row", "words"), [("5,abc", "line 4, column y"), ("5", "line 4"), ("5,NA", "missing")])
def test_a_bad_row_is_reported_with_its_line_after_the_good_ones(row, words):
    result = lmscli("rls - --follow", stdin=f"x,y\n0,1\n1,3\n{row}\n6,7\n")
    assert (result.status, len(result.out.splitlines())) == (2, 2)
    assert words in result.text


def test_dropped_rows_are_counted():
    result = lmscli("rls - --follow --drop-missing", stdin="x,y\n0,1\n1,NA\n2,5\n")
    assert result.out.splitlines()[-1] == "row 2: intercept = 1, x = 2"
    assert "Dropped 1 row" in result.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--steps", "cannot be used together"),
        ("--check solution=1", "cannot be used together"),
        ("--format latex", "plain lines or JSON"),
        ("--forgetting L", "--set"),
        ("--set n=1", "no effect"),
        ("--get solutions", "Did you mean solution"),
        ("--noise-var '1 2 3 4'", "one number or a column"),
        ("--prior-cov @-", "same pipe"),
        ("absent.csv", "does not exist"),
    ],
)
def test_what_cannot_be_followed_is_refused(options, words):
    assert words in refused(f"rls --follow {options}", stdin=POINTS)


def test_a_periodic_term_is_numeric_and_its_zeros_are_seen():
    lines = followed("--fit 'y = a*sin(pi*x/2)'", "x,y\n2,5\n4,5\n1,3\n")
    assert [line["solution"] for line in lines] == [None, None, [{"exact": None, "value": 3}]]
