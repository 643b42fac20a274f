"""Long filters with complex correlations."""

import numpy as np
import pytest
from scipy.linalg import solve_toeplitz

from tests.support import floats, refused, solved

LAGS = np.arange(100)
POLE, TONE = (0.6 + 0.5j) ** LAGS, np.exp(0.3j * LAGS)
IMPULSE = np.where(LAGS == 0, 1, 0)


@pytest.mark.parametrize(
    ("options", "auto", "cross"),
    [
        ('--signal-acf "(0.6+0.5j)^k" --noise-var 1', POLE + IMPULSE, POLE),
        ('--signal-acf "exp(0.3j*k)" --noise-var 1', TONE + IMPULSE, TONE),
        ('--rx "0.8^k" --rdx "(0.6+0.5j)^k"', 0.8**LAGS + 0j, POLE),
    ],
)
def test_the_taps_are_those_of_scipy(options, auto, cross):
    taps = floats(solved(f"wiener {options} --taps 100 --get taps"))
    assert taps == pytest.approx(solve_toeplitz(auto, cross), abs=1e-12)


def test_the_taps_that_vanish_are_exactly_zero():
    taps = floats(solved('wiener --signal-acf "(0.6+0.5j)^k" --ahead 1 --taps 100 --get taps'))
    assert taps == [0.6 + 0.5j] + [0] * 99


def test_a_sequence_that_is_no_autocorrelation_is_refused():
    assert "not positive semidefinite" in refused('wiener --signal-acf "(0.8+0.7j)^k" --noise-var 1 --taps 50')
