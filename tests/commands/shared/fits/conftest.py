import shlex

import numpy as np
import pytest


@pytest.fixture
def written(tmp_path):
    """Writes text, or columns by name, as a CSV file, and gives its name as a shell word."""

    def write(text=None, **columns):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        rows = [columns, *zip(*columns.values(), strict=True)]
        path.write_text(text or "".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
        return shlex.quote(str(path))

    return write


@pytest.fixture
def stream(monkeypatch):
    """Makes every table from then on one that is read a few rows at a time."""

    def begin():
        monkeypatch.setattr("lmscli.inputs.tables.layout.body.SMALL_BYTES", -1)
        monkeypatch.setattr("lmscli.inputs.tables.sums.streaming._BLOCK_BYTES", 256)

    return begin


@pytest.fixture(params=["small", "streamed"])
def either_size(request, stream):
    """Runs a test on a table that is held whole, and again on one that is streamed."""
    if request.param == "streamed":
        stream()


@pytest.fixture
def trial():
    """Seeded columns of a field trial, whose noise `s` differs from row to row."""
    random = np.random.default_rng(7)
    x, z, s = (random.uniform(low, high, 30).round(2) for low, high in ((1, 9), (-2, 2), (0.3, 1.5)))
    site, dose = random.choice(["west", "North", "south"], 30), random.choice([5, 10, 20], 30)
    y = (2 + 1.5 * x - z + (site == "south") * x / 3 + dose / 9 + random.normal(0, s)).round(2)
    return {"x": x, "z": z, "s": s, "site": site, "dose": dose, "y": y}
