"""A child process that runs one function, exchanges pickled messages with this one, and can be killed at any time.

The child is a fork where that is safe, and otherwise a new interpreter. Neither runs the caller's main script again,
imports from the current folder, or changes the caller's signals, environment or import path.
"""

import ctypes
import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, NoReturn

import flint

from lmscli.engine.stack import with_room

if TYPE_CHECKING:
    from subprocess import Popen

_PR_SET_PDEATHSIG = 1
_WATCH_SECONDS = 1
# The package is loaded from where the parent has it, which must not stay on the path: it may be the current folder.
_BOOTSTRAP = """
import sys
parent, lasting, root, *folders = sys.argv[1:]
sys.path.insert(0, root)
import lmscli
del sys.path[0]
sys.path += [folder for folder in folders if folder not in sys.path]
from lmscli.engine.processes import run_spawned
run_spawned(int(parent), lasting == "True")
"""


class Channel(NamedTuple):
    """One side's ends of the two pipes between a parent and its child."""

    incoming: IO[bytes]
    outgoing: IO[bytes]

    def send(self, message: object) -> None:
        """Send one object, or raise EOFError if the other side has gone."""
        pickled = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        try:
            self.outgoing.write(pickled)
            self.outgoing.flush()
        except OSError:
            raise EOFError from None

    def receive(self) -> object:
        """Wait for one object, or raise EOFError if the other side has gone, even in the middle of a message."""
        try:
            return pickle.load(self.incoming)
        except pickle.UnpicklingError:
            raise EOFError from None

    def close(self) -> None:
        """Close both pipes."""
        for stream in self:
            with suppress(OSError):  # a message that was never taken
                stream.close()


def can_fork() -> bool:
    """Return whether a fork is safe: on Linux, with no other thread, whose locks the child could never take."""
    try:
        return sys.platform == "linux" and len(list(Path("/proc/self/task").iterdir())) == 1
    except OSError:
        return False


class Child:
    """A process that runs `work(channel)`, which must be a function of a module. On Linux it dies with its parent.

    One that `is_lasting` serves a program that goes on with other things. It is never a fork, which would hold on to
    that program's memory and open files; it prints nothing; and it outlives the thread that started it.
    """

    def __init__(self, work: Callable[[Channel], None], is_lasting: bool = False) -> None:
        self._spawned: Popen[bytes] | None = None
        self.channel = self._fork(work) if can_fork() and not is_lasting else self._spawn(work, is_lasting)

    def has_ended(self) -> bool:
        """Return whether a new interpreter is known to have ended. A fork's end shows only when it is spoken to."""
        return self._spawned is not None and self._spawned.poll() is not None

    def kill(self) -> None:
        """End the process at once. Any thread may call this, until `close` has been called."""
        if self._spawned:
            self._spawned.kill()
        else:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)

    def close(self) -> None:
        """End the process, wait until it has gone, and close the pipes."""
        self.kill()
        if self._spawned:
            self._spawned.wait()
        else:
            with suppress(ChildProcessError):  # the system has reaped it if the caller ignores SIGCHLD
                os.waitpid(self._pid, 0)
        self.channel.close()

    def _fork(self, work: Callable[[Channel], None]) -> Channel:
        (their_in, our_out), (our_in, their_out), parent = os.pipe(), os.pipe(), os.getpid()
        ours = Channel(os.fdopen(our_in, "rb"), os.fdopen(our_out, "wb"))
        theirs = Channel(os.fdopen(their_in, "rb"), os.fdopen(their_out, "wb"))
        # Until the child has its own handlers, a signal would make it unwind its copy of the caller's stack.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP, signal.SIGTERM})
        try:
            self._pid = os.fork()
            if not self._pid:
                gc.freeze()  # collecting the caller's garbage here could delete its temporary files
                ours.close()
                sys.path[:] = _import_path()
                _run(work, theirs, parent, is_lasting=False)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()
        return ours

    def _spawn(self, work: Callable[[Channel], None], is_lasting: bool) -> Channel:
        from subprocess import DEVNULL, PIPE, Popen

        root = str(Path(__file__).parents[2])
        command = [sys.executable, "-P", "-c", _BOOTSTRAP, str(os.getpid()), str(is_lasting), root, *_import_path()]
        errors = DEVNULL if is_lasting and not os.environ.get("LMSCLI_DEBUG") else None
        # In a group of its own, it cannot be hit by a Ctrl-C while it starts and so print a traceback.
        group = 0 if os.name == "posix" else None
        self._spawned = Popen(command, stdin=PIPE, stdout=PIPE, stderr=errors, process_group=group)
        assert self._spawned.stdout and self._spawned.stdin
        channel = Channel(self._spawned.stdout, self._spawned.stdin)
        with suppress(EOFError):  # the first real message reports it
            channel.send(work)
        return channel


def _import_path() -> list[str]:
    """The import path without the current folder, unless that is where Python or the libraries are installed."""
    homes = (Path(os.__file__).parent, Path(flint.__file__).parents[1])
    if any(map(_is_current_folder, homes)):
        return list(sys.path)
    return [entry for entry in sys.path if not _is_current_folder(Path(entry))]


def _is_current_folder(folder: Path) -> bool:
    try:
        return folder.samefile(os.curdir)
    except OSError:
        return False


def run_spawned(parent: int, is_lasting: bool) -> NoReturn:
    """Be the main function of a new interpreter, whose standard input and output are the pipes to its parent."""
    channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))

    def work(channel: Channel) -> None:
        function = channel.receive()
        assert callable(function)
        function(channel)

    _run(work, channel, parent, is_lasting)


def _run(work: Callable[[Channel], None], channel: Channel, parent: int, is_lasting: bool) -> NoReturn:
    """Run the work in the child, and leave without the parent's exit handlers or its buffered output."""
    try:
        # A library's last words, such as FLINT's, belong neither among the results nor among the messages.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if _bind_to(parent, is_lasting):
            with_room(lambda: work(channel))
    except (EOFError, SystemExit, KeyboardInterrupt):
        pass
    except BaseException:
        import traceback

        os.write(2, traceback.format_exc().encode(errors="replace"))
    finally:
        os._exit(0)


def _bind_to(parent: int, is_lasting: bool) -> bool:
    """Leave the terminal's signals to the parent, and ask for SIGTERM when it dies. Say whether it still lives."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform == "win32":
        return True  # Ctrl-C must end the child there, since it does not interrupt the parent's wait on a pipe
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)
    signal.set_wakeup_fd(-1)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
    if is_lasting:
        # The system's own signal would come when the thread that started this process ends.
        threading.Thread(target=_stop_when_orphaned, args=(parent,), daemon=True).start()
    elif sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGTERM))
    return os.getppid() == parent


def _stop_when_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)
