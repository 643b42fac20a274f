"""The manual is true: its commands print what it shows, its links lead somewhere, and its limits are the code's."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lmscli import limits
from tests import reference
from tests.support import lmscli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def examples(page):
    """Each command in a console block with the output under it, and each `lmscli` line of a sh block with None."""
    for kind, block in re.findall(r"^```(console|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S):
        if kind == "sh":
            yield from ((line, None) for line in block.replace("\\\n", "").splitlines() if line.startswith("lmscli "))
            continue
        for example in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, output = re.match(r"((?:\\\n|'[^']*'|\"[^\"]*\"|[^\n])*)\n(.*)", example, re.S).groups()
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


@every_page
def test_commands_print_what_is_shown(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)
    for command, expected in examples(page):
        status, found = shown_by(command)
        assert status == 0 if expected is None else matches(expected, found), f"$ {command}\n{found}"


@every_page
def test_links(page):
    for target in re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text(encoding="utf-8")))
    assert listed == {page.name for page in PAGES[1:]}


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run: python -m tests.reference"


def test_every_limit_is_stated():
    text = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    assert [name for name, value in vars(limits).items() if name.isupper() and f"{value:,}" not in text] == []
