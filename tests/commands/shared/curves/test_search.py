"""With no start, everyday curves reach the minimum that SciPy reaches from the true values."""

import numpy as np
import pytest
from numpy import cos, exp, geomspace, linspace, log, pi, sin, sqrt
from scipy.optimize import curve_fit

from tests.support import floats, solved

YEARS, STAMPS = linspace(1850, 2020, 18), 1.7e9 + 3600 * np.arange(120.0)
CASES = {
    "a*exp(-x/t) + c": (lambda x, a, t, c: a * exp(-x / t) + c, [-5e-12, 3e-9, 1e-11], linspace(0, 2e-8, 30)),
    "a*exp(-x/t)": (lambda x, a, t: a * exp(-x / t), [6e123, 3e90], linspace(0, 1e91, 12)),
    "a*x^b": (lambda x, a, b: a * x**b, [2, 1.5], linspace(0, 10, 11)),
    "a*b^x": (lambda x, a, b: a * b**x, [2, 1.05], linspace(0, 50, 11)),
    "a/(1 + exp(-k*(x - m)))": (lambda x, a, k, m: a / (1 + exp(-k * (x - m))), [300, 0.05, 1950], YEARS),
    "a/(1 + exp(b - k*x))": (lambda x, a, b, k: a / (1 + exp(b - k * x)), [300, 97.5, 0.05], YEARS),
    "a*exp(-((x - m)/s)^2)": (lambda x, a, m, s: a * exp(-(((x - m) / s) ** 2)), [4, 532, 1], linspace(500, 600, 201)),
    "a/(1 + ((x - m)/g)^2)": (
        lambda x, a, m, g: a / (1 + ((x - m) / g) ** 2),
        [-4, 2.87e9, 5e6],
        linspace(2.8e9, 2.95e9, 76),
    ),
    "a*exp(-k*x)*cos(w*x + p)": (
        lambda x, a, k, w, p: a * exp(-k * x) * cos(w * x + p),
        [3, 0.2, 5, -2],
        linspace(0, 10, 101),
    ),
    "a*sin(w*x + p)": (lambda x, a, w, p: a * sin(w * x + p), [3, 2.9, 2.5], linspace(0, 59, 60)),
    "a*sin(2*pi*(x - m)/T)": (lambda x, a, m, t: a * sin(2 * pi * (x - m) / t), [3, 1.7e9 + 1e4, 86400], STAMPS),
    "V*x/(K + x)": (lambda x, v, k: v * x / (k + x), [1e-6, 3e-5], geomspace(1e-6, 1e-3, 9)),
    "A*exp(-E/(8.314*x))": (lambda x, a, e: a * exp(-e / (8.314 * x)), [1e13, 1e5], linspace(300, 400, 9)),
    "V*x^n/(K^n + x^n)": (lambda x, v, n, k: v * x**n / (k**n + x**n), [10, 2.5, 30], linspace(0, 100, 21)),
    "exp(a + b*x)": (lambda x, a, b: exp(a + b * x), [30, -0.02], linspace(0, 100, 11)),
    "x/(a + b*x)": (lambda x, a, b: x / (a + b * x), [3e4, 2e3], linspace(1, 100, 11)),
    "a*log(x - b) + c": (lambda x, a, b, c: a * log(x - b) + c, [3, 99, 5], linspace(100, 120, 21)),
    "a*sqrt(x - b)": (lambda x, a, b: a * sqrt(x - b), [3, 0.5], linspace(1, 10, 10)),
    "a + b*max(0, x - c)": (lambda x, a, b, c: a + b * np.maximum(0, x - c), [3, 2, 4.3], linspace(0, 10, 21)),
    "a*exp(-b*x) + c*exp(-d*x)": (
        lambda x, a, b, c, d: a * exp(-b * x) + c * exp(-d * x),
        [3, 0.1, 8, 2],
        linspace(0, 20, 61),
    ),
}


def fitted(formula, x, y, *more):
    x, y = (" ".join(map(repr, values.tolist())) for values in (x, y))
    return solved("nls", "--x", x, "--y", y, "--fit", f"y = {formula}", *more)


@pytest.mark.parametrize("formula", CASES)
def test_it_finds_the_natural_minimum(formula):
    model, truth, x = CASES[formula]
    y = model(x, *truth)
    size = np.ptp(y)
    y += np.random.default_rng(7).normal(0, size / 100, len(x))
    ratios = curve_fit(lambda x, *ratios: model(x, *np.multiply(ratios, truth)) / size, x, y / size, [1] * len(truth))[
        0
    ]
    result = fitted(formula, x, y)
    assert floats(result["solution"]) == pytest.approx(ratios * truth, rel=1e-3, abs=0)
    assert floats(result["rss"]) <= np.sum((y - model(x, *(ratios * truth))) ** 2) * (1 + 1e-9)


def test_it_repeats_itself():
    x = linspace(0, 6, 25)
    y = sin(2 * x) + np.random.default_rng(1).normal(0, 0.5, 25)
    assert fitted("a*sin(w*x + p)", x, y) == fitted("a*sin(w*x + p)", x, y)


@pytest.mark.parametrize("seed", range(6))
def test_noise_is_not_fitted_by_a_frequency_past_the_sampling(seed):
    random = np.random.default_rng(seed)
    x = np.sort(random.uniform(0, 10, 12))
    result = fitted("a*sin(w*x + p) + c", x, sin(x) + random.normal(0, 0.3, 12))
    assert 0.7 < floats(result["solution"])[1] < 1.3


def test_a_fast_weak_wave_in_a_long_table(tmp_path):
    x, path = linspace(0, 10, 6000), tmp_path / "wave.csv"
    y = 2 * sin(700.3 * x + 1) + np.random.default_rng(2).normal(0, 2, len(x))
    np.savetxt(path, np.column_stack([x, y]), "%.17g", ",", header="x,y", comments="")
    result = solved("nls", path, "--fit", "y = a*sin(w*x + p)")
    expected = curve_fit(lambda x, a, w, p: a * sin(w * x + p), x, y, [2, 700.3, 1])[0]
    assert floats(result["solution"]) == pytest.approx(expected, rel=1e-4)
