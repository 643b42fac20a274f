"""What only a real process shows: imports, signals, pipes and encodings."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import refused

ROOT = Path(__file__).parents[2]
PROGRAM = [sys.executable, "-m", "lmscli"]
SMALL = ["ls", "--A", "1 0; 1 1; 1 2", "--b", "6 0 0"]
HEAVY = {"numpy", "scipy", "sympy", "polars", "matplotlib", "plotext", "pydantic"}
HARD = "; ".join(" ".join(f"a{row}{column}" for column in range(6)) for row in range(7))
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def call(*arguments, stdin="", **environment):
    command = [*PROGRAM, *arguments]
    return subprocess.run(command, input=stdin.encode(), capture_output=True, env=os.environ | environment, timeout=120)


def imported(*arguments, stdin=""):
    log = call(*arguments, stdin=stdin, PYTHONPROFILEIMPORTTIME="1").stderr.decode()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


def test_a_rational_problem_loads_no_heavy_library():
    assert imported(*SMALL, "--steps", "--verify", "--check", "rss=6") & {"flint", *HEAVY} == {"flint"}
    assert imported("ls", "-", stdin="x,y\n0,1\n1,3\n2,2\n") & {"flint", *HEAVY} == {"flint"}


@pytest.mark.parametrize("problem", [["-"], ["-", "--timeout", "60"], ["--A", "1; 1", "--b", "@ d.csv"]])
def test_residuals_never_replace_an_input(tmp_path, problem):
    path = tmp_path / "d.csv"
    path.write_text("y\n1\n2\n")
    with (path if "-" in problem else Path(os.devnull)).open() as stdin:
        command = [*PROGRAM, "ls", *problem, "--residuals", "d.csv"]
        done = subprocess.run(command, stdin=stdin, capture_output=True, cwd=tmp_path, timeout=120)
    assert (done.returncode, path.read_text()) == (2, "y\n1\n2\n")
    assert b"is an input" in done.stderr


def test_help_loads_no_algebra():
    assert imported("--help") & {"typer", "flint", *HEAVY} == {"typer"}


@pytest.mark.parametrize(
    ("encoding", "arguments"),
    [("cp1252", [*SMALL, "--steps"]), ("ascii", ["ls", "--help"]), ("ascii", ["ls", "--A", "θ²)", "--b", "1"])],
)
def test_a_terminal_that_is_not_utf8(encoding, arguments):
    done = call(*arguments, PYTHONIOENCODING=encoding)
    text = (done.stdout + done.stderr).decode(encoding)
    assert done.returncode == 2 * ("θ²)" in arguments)
    assert "theta" in text
    assert "Traceback" not in text


def test_no_colour_in_a_pipe():
    assert b"\x1b" not in call(*SMALL).stdout


@posix_only
@pytest.mark.parametrize(("environment", "has_codes"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(environment, has_codes):
    ours, theirs = os.openpty()
    settings = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run([*PROGRAM, "project", "--A", "1; 1"], stdout=theirs, env=settings | environment, check=True)
    assert (b"\x1b[" in os.read(ours, 9999)) == has_codes
    os.close(ours), os.close(theirs)


@posix_only
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe(flags):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, *SMALL, *flags], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@posix_only
def test_an_interrupt_leaves_nothing_behind(tmp_path):
    settings = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    # A test run in the background of a shell would pass on an ignored SIGINT.
    settings["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*PROGRAM, "ls", "-"], **settings) as process:
        # More than a pipe holds, so that it is being read by the time this returns.
        process.stdin.write(b"1,2\n" * 100_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, b"")
    assert list(tmp_path.iterdir()) == []


def test_timeout_stops_symbolic_work():
    assert "within the limit of 0.05 s" in refused("ls --timeout 0.05 --b ones(7,1) --A", HARD, status=3)


def shell(script, cwd=None):
    """The status, output and messages of a bash script in which lmscli is the program."""
    script = f'lmscli() {{ "{sys.executable}" -m lmscli "$@"; }}; {script}'
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, cwd=cwd, env=environment, timeout=120)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        (">&-", (2, "", "Error: Cannot write to standard output: it is closed.\n")),
        ("--get rss <&- 2>&-", (0, "6\n", "")),
        ("--get nothing 2>&-", (2, "", "")),
    ],
)
def test_closed_streams(ending, expected):
    assert shell(f"lmscli {shlex.join(SMALL)} {ending}") == expected


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk():
    message = "Error: Cannot write to standard output: No space left on device.\n"
    assert shell(f"lmscli {shlex.join(SMALL)} --json > /dev/full") == (2, "", message)
    assert shell(f"lmscli {shlex.join(SMALL)} > /dev/full 2>&1") == (2, "", "")


@pytest.mark.slow
@posix_only
def test_a_problem_by_process_substitution_reads_files_in_the_current_folder(tmp_path):
    (tmp_path / "d.csv").write_text("x,y\n0,6\n1,0\n2,0\n")
    (tmp_path / "p.toml").write_text('command = "ls"\ndata = "d.csv"\ncheck = {rss = 6}\n')
    assert shell("lmscli ls <(cat p.toml) --get rss", tmp_path) == (0, "6\n", "")
    assert "2 problems: 2 without fault" in shell("lmscli run <(cat p.toml) <(cat p.toml)", tmp_path)[1]


@pytest.mark.slow
@posix_only
def test_nothing_is_imported_from_the_current_folder(tmp_path):
    for name in ("signal", "typer", "pickle", "sympy", "gmpy2"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported')")
    assert shell("lmscli ls --A '1; 1' --b 'a b' --get solution --exact", tmp_path) == (0, "(a + b)/2\n", "")


@pytest.mark.slow
def test_a_notebooks_backend_does_not_matter(tmp_path):
    assert call(*SMALL, "--plot-file", tmp_path / "p.svg", MPLBACKEND="inline").returncode == 0
    assert "<svg" in (tmp_path / "p.svg").read_text(encoding="utf-8")


def test_completion():
    words = {"_LMSCLI_COMPLETE": "complete_bash", "COMP_WORDS": "lmscli project --onto l", "COMP_CWORD": "3"}
    assert call(**words).stdout.split() == [b"left-null"]
