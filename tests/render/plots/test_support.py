"""The support of a model is drawn with its true edge."""

import pytest

from lmscli.cli import plotting
from lmscli.render.plots.axes import runs
from tests.support import lmscli


def test_the_edge_of_a_triangle_has_no_stairs(tmp_path, monkeypatch):
    saved = []
    monkeypatch.setattr(plotting, "save", lambda figure, *_: saved.extend(figure))
    model = "X, T ~ Density(c, 0 < X < 1, 0 < T < 1, 3*T < 2*X + 1)"
    assert lmscli(f'mmse --model "{model}" --estimate T --from X --plot-file', tmp_path / "a.png").status == 0
    (support,) = (series for series in saved[0].series if series.label == "support")
    polygons = list(runs(support.points))
    assert max(3 * t - 2 * x for polygon in polygons for x, t in polygon) <= 1
    sides = (side for polygon in polygons for side in zip(polygon, [*polygon[1:], polygon[0]], strict=True))
    assert sum(x * u - y * t for (x, t), (y, u) in sides) / 2 == pytest.approx(2 / 3, abs=5e-4)
