"""No character in a name can command the terminal, or change the order in which a line is shown."""

import io
import sys
import unicodedata

import pytest

from lmscli.cli import output
from lmscli.render.spelling import printable
from tests.support import lmscli, solved

CONTROLS = "\u202e\u2066\u200f\u061c\x1b\x9b\x07\x7f"
NAME = f"a{CONTROLS}b"
TABLE = f"{NAME},y,note{CONTROLS}\n0,1,p\n1,3,q\n2,2,r\n"


def is_clean(text):
    return not set(text) & set(CONTROLS)


def test_every_control_and_every_mark_of_direction_is_made_visible():
    directions = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
    for character in map(chr, range(0x10000)):
        is_control = unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") and character not in "\t\n"
        if is_control or unicodedata.bidirectional(character) in directions:
            assert printable(character, "utf-8") == "?"


@pytest.mark.parametrize("name", ["זמן", "اندازه\u200cگیری", "時間", "θ̂"])
def test_names_in_any_script_are_kept(name):
    assert printable(name, "utf-8") == name


@pytest.mark.parametrize(
    "flags",
    [
        "--steps --plot",
        "--get equation --exact",
        "--get notes",
        "--json --plot",
        "--format latex",
        "--format markdown",
        "--x missing",
        f"--x '1 + {CONTROLS}'",
        f"--{CONTROLS}",
        f"--check 'solution.{NAME}=9'",
    ],
    ids=ascii,
)
def test_in_tables_notes_errors_and_plots(flags):
    result = lmscli(f"ls - {flags}", stdin=TABLE)
    assert "?" in result.text
    assert is_clean(result.out + result.err)


def test_json_keeps_the_name_in_escapes():
    assert solved("ls -", stdin=TABLE)["parameters"][1] == NAME


@pytest.mark.slow
def test_in_a_picture(tmp_path):
    assert lmscli("ls - --plot-file", tmp_path / "p.svg", stdin=TABLE).status == 0
    text = (tmp_path / "p.svg").read_text(encoding="utf-8")
    assert "a????????b" in text and is_clean(text)


def test_in_the_progress_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(output, "_QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    with output.progress_bar() as progress:
        progress(f"Reading {NAME}", 1, 2)
    assert "Reading a????????b" in terminal.getvalue()
