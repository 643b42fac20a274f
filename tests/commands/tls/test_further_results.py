"""What follows from a fit with errors in x: predictions, inverse predictions and residuals."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from tests.support import floats, lmscli, refused, solved

X, Y = np.array([1, 2, 3, 4, 5]), np.array([2.2, 3.9, 6.4, 7.7, 10.5])
POINTS = 'tls --x "1 2 3 4 5" --y "2.2 3.9 6.4 7.7 10.5"'
OVERFLOWING = """x,y,sx,sy
1.0645,3.3395,0.13418,0.29542
1.9951,5.1956,0.14842,0.42208
2.7628,6.1304,0.27503,0.45707
3.3225,7.852,0.1291,0.42936
4.2052,9.5759,0.24986,0.13667
5.1982,11.444,0.14134,0.44397
5.8701,12.767,0.21212,0.11072
7.0166,14.532,0.22451,0.2928
7.5883,16.164,0.15321,0.15706
8.4246,17.552,0.24744,0.15232
9.5424,19.214,0.28561,0.21158
9.6925,21.335,0.19349,0.45401
"""


@pytest.mark.parametrize("errors", ["", "--sigma-x 0.1 --sigma 0.3"])
def test_predictions_and_their_inverses_carry_the_covariance(errors):
    result = solved(f"{POINTS} {errors} --predict 7 --invert 5 --verify")
    (a, b), covariance = floats(result["solution"]), np.array(floats(result["covariance"]))
    reading = 0.3 if errors else floats(result["residual_sd"])
    ahead, back = np.array([1, 7]), np.array([1, (5 - a) / b])
    assert floats(result["prediction"]) == pytest.approx([a + 7 * b])
    assert floats(result["prediction_std_errors"]) == pytest.approx([np.sqrt(ahead @ covariance @ ahead)])
    assert floats(result["inverse"]) == pytest.approx([back[1]])
    assert floats(result["inverse_std_errors"]) == pytest.approx([np.sqrt(back @ covariance @ back + reading**2) / b])


def test_a_new_reading_has_no_error_unless_all_the_old_ones_had_the_same():
    result = solved(f'{POINTS} --sigma-x 0.1 --sigma "0.3 0.1 0.2 0.2 0.4" --predict 7 --invert 5')
    assert result["prediction_intervals"] is None and result["inverse_std_errors"] is None


@pytest.mark.parametrize("question", ["--predict 3", "--derive s=2*x", "--invert 2"])
def test_nothing_follows_from_one_of_many_equally_close_lines(question):
    assert "do not determine" in refused(f'tls --x "0 1 0 1" --y "0 0 1 1" {question}', status=3)


@pytest.mark.parametrize("errors", ["", "--sigma-x 0.1 --sigma 0.3"])
def test_the_residuals_are_vertical(errors):
    a, b = floats(solved(f"{POINTS} {errors}")["solution"])
    header, *rows = lmscli(f"{POINTS} {errors} --residuals -").out.splitlines()
    assert header == "x,y,fitted,residual"
    assert [float(row.split(",")[3]) for row in rows] == pytest.approx(Y - a - b * X)


def test_a_slope_that_overflows_in_the_search_does_not_hide_the_line_through_the_origin():
    x, y, sx, sy = np.loadtxt(OVERFLOWING.splitlines(), delimiter=",", skiprows=1).T
    best = minimize_scalar(lambda b: np.sum((y - b * x) ** 2 / (sy**2 + (b * sx) ** 2)), (1, 3), tol=1e-12)
    result = solved("tls - --sigma-x sx --sigma sy --no-intercept", stdin=OVERFLOWING)
    assert floats(result["solution"]) == pytest.approx([best.x])
