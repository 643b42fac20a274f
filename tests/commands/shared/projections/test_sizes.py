"""A projection forms only what is shown, and a large one prints what a small one would."""

import json
from fractions import Fraction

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
