import math
import shlex
from unittest import mock

import pytest

from tests.support import lmscli, solved


def panels(command, stdin=""):
    with mock.patch("lmscli.cli.plotting.draw") as draw:
        assert lmscli(command, "--plot", stdin=stdin).status == 0
    return draw.call_args.args[0].figure


def points(panel, label):
    return next(list(series.points) for series in panel.series if series.label == label)


def test_a_fit_shows_its_points_its_curve_and_its_residuals():
    fit, residuals, _ = panels('ls --x "0 1 2 3" --y "1 3 2 6"')
    assert points(fit, "data") == [(0, 1), (1, 3), (2, 2), (3, 6)]
    assert all(y == pytest.approx(0.9 + 1.4 * x) for x, y in points(fit, "fit"))
    assert [y for _, y in points(residuals, "residual")] == pytest.approx([0.1, 0.7, -1.7, 0.9])


def test_a_known_term_is_part_of_the_curve():
    fit, *_ = panels('ls --x "0 1 2" --y "1 2 5" --fit "y = a + x^2"')
    assert points(fit, "data") == [(0, 1), (1, 2), (2, 5)]
    assert all(y == pytest.approx(1 + x * x) for x, y in points(fit, "fit"))


def test_a_curve_breaks_at_a_pole():
    fit, *_ = panels('ls --x "-2 -1 1 2" --y "-1 -3 4 2" --fit "y = a + b/x"')
    assert all(math.isnan(y) for x, y in points(fit, "fit") if abs(x) < 0.1)


def test_rounding_noise_is_no_residual():
    _, residuals, *_ = panels('ls --x "1 2 3" --y "2 2 2" --fit "y = a + b*sin(x)"')
    assert [y for _, y in points(residuals, "residual")] == [0, 0, 0]


@pytest.mark.slow
def test_drawing_changes_no_result():
    command = 'ls --x "0.3 0.4 0.6 0.7" --y "2 1 4 2" --fit "y = a + b/sin(x - 1/2) + c/(exp(2x) - exp(x)*exp(1/2))"'
    assert solved(command, "--plot") == solved(command)


def test_what_floats_would_lose_is_shifted_or_scaled():
    fit, *_ = panels('ls --x "1700000000000000001 1700000000000000002 1700000000000000005" --y "1e400 3e400 2e400"')
    assert fit.axes == ("x − 1700000000000000000", "y, in units of 1e400")
    assert points(fit, "data") == [(1, 1), (2, 3), (5, 2)]


def test_several_predictors_show_observed_against_fitted():
    fit, *_ = panels('ls --x "0 0; 1 0; 0 1; 1 1" --y "0 1 1 6"')
    assert points(fit, "data") == [(-1, 0), (2, 1), (2, 1), (5, 6)]


def test_complex_values_are_drawn_in_the_plane():
    (plane,) = panels('ls --A "1; 1" --b "2i 2"')
    assert (points(plane, "data"), points(plane, "fit")) == ([(0, 2), (2, 0)], [(1, 1), (1, 1)])


@pytest.mark.slow
@pytest.mark.parametrize("remark", ["plain", '"two\n5,5,lines"'])
def test_a_large_table_is_sampled_evenly(tmp_path, remark):
    rows = "".join(f"{k},{'' if k % 7 == 0 else k % 2},{remark if k % 500 == 499 else 'z'}\n" for k in range(50_000))
    (tmp_path / "d.csv").write_text("x,y,remark\n" + rows)
    fit, *_ = panels(f"ls {shlex.quote(str(tmp_path / 'd.csv'))} --drop-missing")
    sample = fit.series[0]
    assert sample.label == f"a sample of {len(sample.points):,} rows"
    assert all(y == x % 2 and x % 7 for x, y in sample.points)
    tenths = [sum(x // 5000 == tenth for x, _ in sample.points) for tenth in range(10)]
    assert 140 < min(tenths) <= max(tenths) < 200
    assert 0.4 < sum(y for _, y in sample.points) / len(sample.points) < 0.6


def test_an_estimator_spans_three_deviations_with_its_error_band():
    (panel,) = panels("linear-lms --mean-x 1 --var-x 4 --cov 2 --var-theta 10 --at 9")
    line = points(panel, "linear estimator")
    assert (line[0], line[-1]) == ((-5, -3), (9, 4))
    assert points(panel, "± root mean squared error")[0] == (-5, -6)
    assert points(panel, "estimate") == [(9, 4)]


def test_an_estimator_from_samples_is_drawn_over_them():
    (panel,) = panels('linear-lms - --estimate y --from "x, x^2"', "x,y\n0,0\n1,1\n3,9\n4,16\n")
    assert points(panel, "samples") == [(0, 0), (1, 1), (3, 9), (4, 16)]
    assert all(y == pytest.approx(x * x) for x, y in points(panel, "linear estimator"))


def test_several_observations_show_their_coefficients():
    (panel,) = panels('linear-lms --var-theta 1 --noise-var "1 1/2"')
    assert points(panel, "Θ") == [(1, 0.25), (2, 0.5)]


@pytest.mark.parametrize("matrix", ["1 0; 1 1; 1 2", "1 1; 1 1+1e-30; 1 1+2e-30", "1 2 0; 1 2 1; 1 2 2"])
def test_a_projection_lies_in_its_plane(matrix):
    (panel,) = panels(f'project --A "{matrix}" --b "6 0 0"')
    assert points(panel, "Pb") == [(0, 0, 0), (5, 2, -1)]
    corners = points(panel, "subspace")
    assert [x - 2 * y + z for x, y, z in corners] == pytest.approx([0] * 4, abs=1e-12)
    assert min(math.dist(corners[1], corners[k]) for k in (0, 2)) > 1


def test_a_subspace_of_many_dimensions_needs_a_vector():
    assert not panels('project --A "1; 1; 1; 1"')
    (panel,) = panels('project --A "1; 1; 1; 1" --b "4 0 0 0"')
    assert points(panel, "Pb") == [(1, 1), (2, 1), (3, 1), (4, 1)]
