import random
from decimal import Decimal
from itertools import pairwise

import pytest

from lmscli.render.plots.axes import Extent, cell_size, horizontal_ticks, ranges
from lmscli.report.figures import Panel, Series


@pytest.mark.parametrize("seed", range(200))
def test_ticks_are_evenly_spaced_inside_the_range_and_say_where_they_stand(seed):
    chooser = random.Random(seed)
    centre = chooser.choice([0, 1, -1]) * 10 ** chooser.uniform(-30, 30)
    size = (abs(centre) or 1) * 10 ** chooser.uniform(-16, 2)
    extent = Extent.around(centre + chooser.uniform(-size, size) for _ in range(3))
    ticks = extent.ticks(chooser.choice([4, 8, 11]), chooser.choice([20, 70]))
    assert len(ticks) >= 2
    assert all(extent.low <= place <= extent.high and float(label) == place for place, label in ticks.items())
    assert len({after - before for before, after in pairwise(map(Decimal, ticks.values()))}) == 1


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([1700000000, 1700000300], ["1700000000", "1700000100", "1700000200", "1700000300"]),
        ([1.000000001, 1.000000003], ["1.000000001", "1.000000002", "1.000000003"]),
        ([0, 3e-12], ["0", "1e-12", "2e-12", "3e-12"]),
        ([0, 0], ["-1", "0", "1"]),
    ],
)
def test_labels(values, labels):
    assert list(Extent.around(values).ticks(4).values()) == labels


def test_an_axis_that_counts_has_whole_ticks():
    panel = Panel("", ["k", "w"], [Series("w", "stems", [(0, 0.3), (1, 0.2)])])
    across, up = ranges(panel)
    assert list(horizontal_ticks(panel, across, 11, 70).values()) == ["0", "1"]
    assert up.low < 0


def test_the_support_of_a_count_is_strips():
    cloud = [(x, y / 10) for x in range(4) for y in range(11)]
    width, height = cell_size(cloud, [Extent(0, 3), Extent(0, 1)])
    assert width < 0.1
    assert height == pytest.approx(0.1)
