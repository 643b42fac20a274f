"""A projection forms only what is shown, and a large one prints what a small one would."""

import json
from fractions import Fraction

import pytest

from lmscli.algebra.scalar import scalar
from lmscli.inputs.tables import Table
from lmscli.solver.projection import Projector
from tests.support import exact, lmscli, solved


def test_a_projector_that_is_not_shown_is_not_formed(monkeypatch):
    monkeypatch.delattr(Projector, "onto")
    assert "--get P_perp" in lmscli('project --A "ones(1000, 1)"').text


def test_a_long_table_is_projected_from_its_sums(tmp_path, monkeypatch):
    (path := tmp_path / "d.csv").write_text("x,y\n" + "".join(f"{k % 2},{k % 4}\n" for k in range(40_000)))
    assert lmscli("project --get projection.4", path).out == "2\n"
    monkeypatch.delattr(Table, "matrix")
    assert "40,000 entries" in lmscli("project", path).text
    found = solved("project --get coefficients,distance", path)
    assert (exact(found["coefficients"]), exact(found["distance"])) == (["1", "1"], "200")


def test_long_rows_are_written_as_short_ones_are():
    command = "project --A " + ";".join(map(str, range(60)))
    text = lmscli(command, "--json").out
    rows = json.loads(text)["P"]
    assert [Fraction(each["exact"]) for each in rows[7]] == [Fraction(7 * k, 70210) for k in range(60)]
    assert rows[7][59]["value"] == 413 / 70210
    assert '    [\n      {"exact": "0", "value": 0},\n      {"exact": "1/70210", "value": 0.0000142429853297' in text
    assert lmscli(command, "--get", "P.2").out.split()[2] == lmscli(command, "--get", "P.2.3").out.strip()


LONG_LINE = "--x '{}' --y '{}'".format(*(" ".join(str(k**power % 31) for k in range(30)) for power in (1, 3)))


@pytest.mark.parametrize("command", ["project", "ls --projectors", "wls --weights 2 --projectors"])
def test_a_projector_that_is_not_shown_is_verified_without_being_formed(command, monkeypatch):
    monkeypatch.setattr(Projector, "onto", property(lambda self: pytest.fail("P was formed")))
    result = lmscli(f"{command} {LONG_LINE} --verify --steps")
    assert result.status == 0 and "P² = P, on random vectors" in result.text


def test_random_vectors_catch_an_oblique_projector(monkeypatch):
    def oblique(self):
        return self.basis.rows_scaled([scalar(k + 1) for k in range(self.size)]).H

    monkeypatch.setattr(Projector, "adjoint", property(oblique))
    failed = [
        each["name"] for each in solved(f"project {LONG_LINE} --verify", status=1)["properties"] if not each["holds"]
    ]
    assert "P is self-adjoint, on random vectors" in failed
