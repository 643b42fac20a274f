"""The manual is true: its commands print what it shows, its links lead somewhere, and its limits are the code's."""

import re
import shutil

import pytest

from lmscli import limits
from tests import reference
from tests.examples import PAGES, ROOT, examples, matches, shown_by

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.mark.slow
@every_page
def test_commands_print_what_is_shown(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)
    for command, expected in examples(page):
        status, found = shown_by(command)
        assert status == 0 if expected is None else matches(expected, found), f"$ {command}\n{found}"


@every_page
def test_links(page):
    for name, anchor in re.findall(r"\]\(([\w./-]+\.\w+)?(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], name


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text(encoding="utf-8")))
    assert listed == {page.name for page in PAGES[1:]}


@pytest.mark.slow
def test_the_command_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run: python -m tests.reference"


def test_every_limit_is_stated():
    text = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    assert [name for name, value in vars(limits).items() if name.isupper() and f"{value:,}" not in text] == []
