"""The band, the error bars and the ellipse in the plot of a fit."""

import math
from unittest import mock

import numpy as np
import pytest
from scipy import stats

from tests.support import floats, lmscli, solved

POINTS = '--x "0 1 2 3 5" --y "1 3 2 6 7"'


def drawn(command):
    """The finite points of each series, by its label, from the first panel that has it."""
    with mock.patch("lmscli.cli.plotting.draw") as draw:
        assert lmscli(command, "--plot").status == 0
    every = [series for panel in draw.call_args.args[0].figure for series in panel.series]
    return {series.label: [point for point in series.points if math.isfinite(point[1])] for series in every[::-1]}


def test_the_band_is_the_interval_of_the_mean():
    result = solved(f"ls {POINTS} --predict 5")
    (centre,), (error,) = floats(result["prediction"]), floats(result["prediction_std_errors"])
    ends = sorted(y for x, y in drawn(f"ls {POINTS} --level 0.8")["80% band"] if x == 5)
    assert ends == pytest.approx(stats.t.interval(0.8, 3, centre, error))


@pytest.mark.parametrize("noise", ['wls --sigma "1 2 1 3 1"', 'ls --noise-cov "1 4 1 9 1"'])
def test_points_have_bars_only_if_their_noise_is_known(noise):
    assert drawn(f"{noise} {POINTS}")["± σ"][2:4] == [(1, 1), (1, 5)]
    assert "± σ" not in drawn(f'wls {POINTS} --weights "1 2 1 3 1"')


@pytest.mark.parametrize(
    ("noise", "square"), [("", 2 * stats.f.ppf(0.95, 2, 3)), ("--noise-var 2", stats.chi2.ppf(0.95, 2))]
)
def test_the_ellipse_is_the_joint_confidence_region(noise, square):
    result = solved(f"ls {POINTS} {noise}")
    offsets = np.array(drawn(f"ls {POINTS} {noise}")["95% region"]) - floats(result["solution"])
    assert (offsets @ np.linalg.inv(floats(result["covariance"])) * offsets).sum(axis=1) == pytest.approx(square)


def test_a_biased_fit_has_no_band():
    assert not {"95% band", "95% region"} & drawn(f"ls {POINTS} --ridge 1").keys()


def test_groups_share_one_plot(written):
    series = drawn(f"ls {written(g='aabbab', x=range(6), y=[1, 2, 7, 9, 4, 9])} --by g")
    assert series["g = a"] == [(0, 1), (1, 2), (4, 4)] and len(series["g = b"]) == 3
