"""The problem files of each release still open, and get the answers that the release itself gave.

A folder holds a release's `specs/` unchanged. Its `answers.jsonl` has a line for each problem of `lmscli run --json`,
with each scalar as its exact form, or else its decimal.
"""

import json
from pathlib import Path

import pytest

from tests.support import lmscli, value_of

FILES = sorted(Path(__file__).parent.glob("*/*.toml"))
# The changelog gives the reason: a standard deviation is now positive, so abs(sigma) is sigma.
CHANGED = {"sigma^2/(sqrt(k*mu^2 + k*sigma^2 - mu^2)*abs(sigma))": "sigma/sqrt(k*mu^2 + k*sigma^2 - mu^2)"}


def assert_same(found, released, where):
    if isinstance(released, list):
        assert len(found) == len(released), where
        for pair in zip(found, released, strict=True):
            assert_same(*pair, where)
    elif isinstance(released, dict):
        for key, value in released.items():
            assert_same(found[key], value, f"{where}.{key}")
    elif isinstance(found, dict):
        text = found["exact"] or found.get("decimal") or str(found["value"])
        released = CHANGED.get(released, released)
        # A formula may be arranged differently, and a number may not.
        assert text == released or (found["value"] is None and value_of(text).equals(value_of(released))), where
    else:
        assert found == released, where


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_problem_file_gets_the_same_answers(path):
    lines = (path.parent / "answers.jsonl").read_text(encoding="utf-8").splitlines()
    released = [problem for problem in map(json.loads, lines) if problem["file"] == path.name]
    problems = json.loads(lmscli("run --json", path).out, parse_float=str)["problems"]
    for problem in problems:
        problem |= {"file": path.name, "checks": [check["verdict"] for check in problem.get("checks", [])]}
    assert_same(problems, released, path.stem)
