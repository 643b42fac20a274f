import json
import re
from unittest import mock
from xml.etree import ElementTree

import pytest

from lmscli.engine import registry
from tests.support import lmscli, refused

FIT = 'ls --x "0 1 2 3" --y "1 3 2 6"'
DRAWING = re.compile("[⠁-⣿●]")


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# The examples of these are in symbols, and only numbers can be drawn.
WITH_NUMBERS = {
    "blue": 'blue --model "X[n] ~ Any(mean=A, var=n) for n = 1..5" --estimate A --from X',
    "mle": 'mle --model "X[1..N] ~ Exponential(rate=r)" --estimate r --from X --at "1 2 4"',
    "crlb": 'crlb --model "X[1..N] ~ Normal(A, var=2)" --estimate A --from X',
}


@pytest.mark.parametrize("name", registry.NAMES)
def test_every_command_draws(name):
    result = lmscli(WITH_NUMBERS.get(name) or registry.load(name).example.removeprefix("lmscli "), "--plot")
    assert result.status == 0
    assert DRAWING.search(result.out)
    assert max(map(len, result.out.splitlines())) <= 80


@pytest.mark.parametrize("output", ["--json", "--get rss", "--format latex", "--format markdown"])
def test_the_plot_stays_out_of_what_a_program_reads(output):
    result = lmscli(f"{FIT} {output} --plot")
    assert result.out == lmscli(f"{FIT} {output}").out
    assert DRAWING.search(result.err)


@pytest.mark.parametrize(("name", "signature"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml")])
def test_the_suffix_chooses_the_format(tmp_path, name, signature):
    result = lmscli('project --A "1 0; 1 1; 1 2" --b "6 0 0" --plot-file', name)
    assert (result.status, result.err) == (0, "")
    assert not DRAWING.search(result.out)
    assert (tmp_path / name).read_bytes().startswith(signature)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_names_stay_text(tmp_path):
    (tmp_path / "d.csv").write_text("$\\frac{a$ <b>,_時間\n0,1\n1,3\n2,2\n", encoding="utf-8")
    assert lmscli("ls d.csv --plot-file a.svg")[::2] == (0, "")
    texts = {each.text for each in ElementTree.parse(tmp_path / "a.svg").iter()}
    assert {"$\\frac{a$ <b>", "_時間"} <= texts


@pytest.mark.parametrize(
    ("name", "reason"),
    [("a.jpg", ".png, .svg or .pdf"), ("none/a.png", "no folder none"), ("d.svg", "is an input"), ("f.png", "folder")],
)
def test_a_bad_destination_is_refused_before_solving(tmp_path, name, reason):
    (tmp_path / "d.svg").write_text("not even a table")
    (tmp_path / "f.png").mkdir()
    assert reason in refused("ls d.svg --plot-file", name)
    assert (tmp_path / "d.svg").read_text() == "not even a table"


def test_without_matplotlib_it_says_how_to_install_it():
    with mock.patch.dict("sys.modules", matplotlib=None):
        assert 'pip install ".[plot]"' in refused(f"{FIT} --plot-file a.png")


def test_a_failed_write_keeps_the_old_picture(tmp_path):
    def fail(panels, path, kind):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "a.png").write_text("old")
    with mock.patch("lmscli.render.plots.picture.write_picture", fail):
        assert "No space left" in refused(f"{FIT} --plot-file a.png")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_nothing_to_draw_is_a_caution_in_the_terminal_and_a_failure_for_a_file(tmp_path):
    symbolic = 'ls --x "0 1 2" --y "1 a 2" --json'
    shown, saved = lmscli(symbolic, "--plot"), lmscli(symbolic, "--plot-file", "a.png")
    assert (shown.status, saved.status) == (0, 3)
    assert any("depends on a" in note for note in json.loads(saved.out)["notes"])
    assert "a.png was not written" in saved.err
    assert not list(tmp_path.iterdir())
