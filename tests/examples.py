"""The manual's console examples. `python -m tests.examples [PAGE…]` rewrites those whose output has changed.

A line of three dots stands for lines left out, and is kept. Read the diff: the script records a wrong answer too.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from difflib import SequenceMatcher
from pathlib import Path

import pytest

from tests.support import lmscli

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(console|sh)\n(.*?)^```", re.M | re.S)
EXAMPLE = re.compile(r"""^\$ ((?:\\\n|'[^']*'|"[^"]*"|[^\n])*)\n(.*?)(?=^\$ |\Z)""", re.M | re.S)


def examples(page):
    """Each command in a console block with the output under it, and each `lmscli` line of a sh block with None."""
    for kind, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if kind == "sh":
            yield from ((line, None) for line in block.replace("\\\n", "").splitlines() if line.startswith("lmscli "))
            continue
        for command, output in EXAMPLE.findall(block):
            yield command.replace("\\\n", ""), output


def shown_by(command):
    if command.startswith("lmscli ") and not re.search(r"[|<>;&$]", re.sub(r"\"[^\"]*\"|'[^']*'", "", command)):
        result = lmscli(command.removeprefix("lmscli "))
        return result.status, result.out + result.err
    if not shutil.which("bash"):
        pytest.skip("this page needs a shell")
    environment = os.environ | {"COLUMNS": "80", "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"}
    script = f'lmscli() {{ "{sys.executable}" -m lmscli "$@"; }}; {command}'
    done = subprocess.run(["bash", "-c", script], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.returncode, done.stdout.decode()


def matches(expected, found):
    """A line of three dots stands for any lines."""
    lines = [
        r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line.rstrip()) + "\n"
        for line in expected.rstrip().splitlines()
    ]
    return re.fullmatch("".join(lines), "".join(line.rstrip() + "\n" for line in found.rstrip().splitlines()))


def excerpt(old, found):
    """The output `found`, with the lines left out that `old`, an earlier excerpt of it, left out."""
    lines, kept, position = [line.rstrip() for line in found.rstrip().splitlines()], [], 0
    runs = [run.splitlines() for run in re.split(r"^ *\.\.\. *(?:\n|\Z)", old.rstrip(), flags=re.M)]
    for number, run in enumerate(runs):
        if number:
            kept.append("...")
        if not run and len(runs) > 1:
            continue
        starts = range(position, len(lines)) if number else [0]
        spans = [
            (start, end)
            for start in starts
            for end in ([len(lines)] if number == len(runs) - 1 else range(start + 1, len(lines) + 1))
            if len(runs) == 1 or abs(end - start - len(run)) <= max(3, len(run) // 2)
        ]
        start, position = max(spans, key=lambda span: likeness(run, lines[slice(*span)]), default=(position, None))
        kept += lines[start:position]
        position = position or len(lines)
    return "".join(line + "\n" for line in kept)


def likeness(old, new):
    words = (re.findall(r"[A-Za-z]+|[0-9]+|\n", "\n".join(lines)) for lines in (old, new))
    return SequenceMatcher(None, *words, autojunk=False).ratio()


def refreshed(page):
    """The page's text, with what each command now prints. The commands run in the order of the page."""

    def example(found):
        command, old = found.groups()
        _, shown = shown_by(command.replace("\\\n", ""))
        gap = old[len(old.rstrip("\n")) + 1 :]
        return found[0] if matches(old, shown) else f"$ {command}\n{excerpt(old, shown)}{gap}"

    def block(found):
        return f"```console\n{EXAMPLE.sub(example, found[2])}```" if found[1] == "console" else found[0]

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(ROOT / "specs", "specs")
        return BLOCK.sub(block, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        if (text := refreshed(page)) != page.read_text(encoding="utf-8"):
            page.write_text(text, encoding="utf-8")
            print("rewrote", page.name)
