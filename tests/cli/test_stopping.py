"""Signals and timeouts end the work at once, and leave neither a file nor a process behind."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stalled function reaches the worker by a fork")

ROOT = Path(__file__).parents[2]
# The program, with one function made to give its process's id and then stall: in FLINT, which would need years to
# factorise this number and holds the interpreter's lock meanwhile, or in Python.
STALLING = """
import importlib, os, signal, sys, time, flint
from lmscli.cli.main import main

module, name, way = sys.argv.pop(1).split()
original = getattr(importlib.import_module(module), name)

def stall(*arguments):
    if getattr(arguments[0], "title", "") == "quick":
        return original(*arguments)
    os.write(2, b"%d\\n" % os.getpid())
    time.sleep(600) if way == "python" else flint.fmpz((2**521 - 1) * (2**607 - 1)).factor()

setattr(sys.modules[module], name, stall)
# A test run in the background, or under nohup, would pass on signals that it ignores.
for number in (signal.SIGINT, signal.SIGHUP):
    signal.signal(number, signal.SIG_DFL)
exec(os.environ["PREPARATION"])
main()
"""
SOLVING, WRITING = "lmscli.engine.calculation _requests", "lmscli.inputs.tables.writing write_rows"
LINE = ["ls", "--x", "0 1 2", "--y", "6 0 0"]


@contextmanager
def stalled(place, arguments, folder, stdin=b"", preparation=""):
    """The program once it has stalled. Its standard error ends only when it and its worker have both gone."""
    environment = os.environ | {"TMPDIR": str(folder), "PYTHONPATH": str(ROOT), "PREPARATION": preparation}
    reader, writer = os.pipe()
    os.write(writer, stdin)
    os.close(writer)
    streams = {"stdin": reader, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [sys.executable, "-c", STALLING, place, *arguments]
    with subprocess.Popen(command, cwd=folder, env=environment, process_group=0, bufsize=0, **streams) as process:
        os.close(reader)
        try:
            process.worker = int(process.stderr.readline())
            yield process
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise


def ending(process):
    messages = process.communicate(timeout=60)[1]
    return process.returncode, messages.decode()


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_ctrl_c_ends_a_long_call_of_flint_and_removes_the_copy_of_a_pipe(tmp_path):
    with stalled(f"{SOLVING} flint", ["ls", "-"], tmp_path, b"x,y\n0,1\n1,2\n") as process:
        assert names_in(tmp_path)
        os.killpg(process.pid, signal.SIGINT)
        assert ending(process) == (130, "")
    assert not names_in(tmp_path)


def test_ctrl_c_ends_a_typed_problem_outright_with_no_worker(tmp_path):
    with stalled(f"{SOLVING} flint", LINE, tmp_path) as process:
        assert process.worker == process.pid
        process.send_signal(signal.SIGINT)
        assert ending(process) == (-signal.SIGINT, "")


def test_a_killed_parent_leaves_no_worker(tmp_path):
    with stalled(f"{SOLVING} flint", [*LINE, "--timeout", "600"], tmp_path) as process:
        assert process.worker != process.pid
        process.kill()
        assert ending(process) == (-signal.SIGKILL, "")


def test_an_ignored_hangup_stays_ignored(tmp_path):
    nohup = "signal.signal(signal.SIGHUP, signal.SIG_IGN)"
    with stalled(f"{SOLVING} python", LINE, tmp_path, preparation=nohup) as process:
        os.killpg(process.pid, signal.SIGHUP)
        process.terminate()
        assert ending(process) == (-signal.SIGTERM, "")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("way", "flags", "stop", "status"),
    [
        ("flint", [], lambda process: os.killpg(process.pid, signal.SIGHUP), 129),
        ("flint", ["--timeout", "600"], lambda process: process.terminate(), 143),
        ("flint", ["--timeout", "1"], lambda process: None, 3),
        ("flint", [], lambda process: os.kill(process.worker, signal.SIGKILL), 3),
        ("python", ["--timeout", "600"], lambda process: process.kill(), -signal.SIGKILL),
    ],
    ids=["hangup", "terminated", "timeout", "worker killed", "parent killed"],
)
def test_no_draft_of_the_residuals_is_left(tmp_path, way, flags, stop, status):
    (tmp_path / "r.csv").write_text("old")
    with stalled(f"{WRITING} {way}", [*LINE, "--residuals", "r.csv", *flags], tmp_path) as process:
        stop(process)
        assert ending(process)[0] == status
    assert (names_in(tmp_path), (tmp_path / "r.csv").read_text()) == (["r.csv"], "old")


@pytest.mark.slow
def test_no_draft_of_a_plot_is_left(tmp_path):
    with stalled(
        "lmscli.render.plots.picture write_picture python", [*LINE, "--plot-file", "p.png"], tmp_path
    ) as process:
        assert names_in(tmp_path)
        process.send_signal(signal.SIGHUP)
        assert ending(process) == (129, "")
    assert not names_in(tmp_path)


@pytest.mark.slow
def test_a_run_goes_on_after_a_timeout(tmp_path):
    problem = '[[problem]]\ncommand = "ls"\nA = "1; 1"\nb = "1 2"\n'
    (tmp_path / "p.toml").write_text(f'{problem}{problem}title = "quick"\n')
    with stalled(f"{SOLVING} flint", ["run", "p.toml", "--timeout", "1.5", "--json"], tmp_path) as process:
        problems = json.loads(process.communicate(timeout=60)[0])["problems"]
    assert [problem["status"] for problem in problems] == [3, 0]
    assert "within the limit of 1.5 s" in problems[0]["error"]
