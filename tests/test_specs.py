"""Every worked problem, through every mechanism that all commands share."""

import random
import tomllib
from functools import cache
from pathlib import Path

import pytest

from lmscli.algebra.scalar import Scalar
from lmscli.engine import registry
from lmscli.engine.jobs import from_fields, options_of
from lmscli.inputs.assumptions import apply_assumptions, apply_settings
from lmscli.report.combination import Combination
from tests.support import lmscli, solved

SPECS = sorted((Path(__file__).parent.parent / "specs").glob("*.toml"))
# These show a wrong answer being caught.
WITH_MISTAKES = {path for path in SPECS if "mistake" in path.stem or path.stem == "homework-sheet"}
COMMON_KEYS = {"command", "title", "notes", "symbols", "conditions", "checks", "steps", "properties"}


@cache
def fields_of(path):
    return tomllib.loads(path.read_text(encoding="utf-8"), parse_float=str)


SINGLE = [path for path in SPECS if "problem" not in fields_of(path) and path not in WITH_MISTAKES]
every_spec = pytest.mark.parametrize("path", SPECS, ids=lambda path: path.stem)
every_single = pytest.mark.parametrize("path", SINGLE, ids=lambda path: path.stem)


def test_every_command_has_a_spec():
    assert {fields_of(path)["command"] for path in SINGLE} == set(registry.NAMES)


@every_spec
def test_answers_steps_and_identities(path):
    for problem in solved("run --steps --verify", path, status=int(path in WITH_MISTAKES))["problems"]:
        assert problem["title"] and problem["checks"] and problem["steps"]
        assert len(problem["properties"]) >= 3
        assert all(each["holds"] for each in problem["properties"])


@pytest.mark.slow
@every_spec
def test_tables_fit_the_terminal(path):
    shown = lmscli("run --steps --verify", path)
    assert (shown.status, shown.err) == (int(path in WITH_MISTAKES), "")
    assert max(map(len, shown.out.splitlines())) <= 80


def scalars_in(value):
    if isinstance(value, list):
        return [leaf for item in value for leaf in scalars_in(item)]
    return [value]


def answer_text(value, changed=None):
    """The value as a student would type it, with one entry made a little wrong if it is `changed`."""
    if isinstance(value, list):
        return ("; " if isinstance(value[0], list) else ", ").join(answer_text(item, changed) for item in value)
    text = value["exact"] or value.get("decimal") or f"{value['value']:.8e}"
    return f"({text})*(1001/1000) + 1/997" if value is changed else text


def checkable(result):
    for key, value in result.items():
        entries = scalars_in(value)
        is_numeric = entries and all(isinstance(entry, dict) and "exact" in entry for entry in entries)
        if (
            key not in COMMON_KEYS
            and is_numeric
            and all(entry["exact"] or entry["value"] is not None for entry in entries)
        ):
            yield key, value


@pytest.mark.slow
@every_single
def test_results_are_correct_and_perturbed_ones_wrong(path):
    command, generator = fields_of(path)["command"], random.Random(path.stem)
    values = dict(checkable(solved(command, path)))
    right = [f"--check={key}={answer_text(value)}" for key, value in values.items()]
    verdicts = {check["key"]: check["verdict"] for check in solved(command, path, *right)["checks"]}
    for key, value in values.items():
        is_exact = all(entry["exact"] for entry in scalars_in(value))
        assert verdicts[key] == "correct" or (verdicts[key] == "rounded" and not is_exact), key
    # A multiple of a basis vector is no mistake.
    chosen = generator.sample(sorted(values.keys() - {"null_space", "basis"}), min(len(values), 4))
    wrong = [f"--check={key}={answer_text(values[key], generator.choice(scalars_in(values[key])))}" for key in chosen]
    verdicts = {check["key"]: check["verdict"] for check in solved(command, path, *wrong, status=1)["checks"]}
    assert {key: verdicts[key] for key in chosen} == dict.fromkeys(chosen, "wrong")


def corrupted(value):
    if isinstance(value, list):
        return [corrupted(value[0]), *value[1:]]
    if isinstance(value, Combination):
        return value.with_coefficients(corrupted(value.coefficients))
    return value * 2 + 1 if isinstance(value, Scalar) else value


@every_single
def test_verify_fails_on_a_corrupted_result(path):
    fields = fields_of(path)
    options = options_of(from_fields(fields["command"], fields, path.name, path))
    apply_settings(options.set)
    apply_assumptions(options.assume)
    report = registry.report_of(fields["command"], options)
    key = next(
        key
        for key in (
            "P",
            "solution",
            "taps",
            "coefficients",
            "estimator",
            "estimator_matrix",
            "group_solution",
            "values",
        )
        if key in report and report.entries[key].wanted
    )
    report._values[key] = corrupted(report[key])
    assert not all(identity.holds() for identity in report.identities())
