from unittest import mock

import numpy as np
import pytest
from scipy.linalg import convolution_matrix

from lmscli.algebra.matrix import ones
from lmscli.solver.filters import Filter
from tests.commands.wiener.test_wiener import all_hold, samples, vector
from tests.support import exact, floats, lmscli, refused, solved, value_of

WINDOWS = ["covariance", "prewindowed", "postwindowed", "autocorrelation"]
EXAMPLE = "ls-filter --x '1 2 0 -1 3' --d '0 1 2 1 -1' --taps 2"


def by_numpy(x, d, taps, window):
    start = 0 if window in ("prewindowed", "autocorrelation") else taps - 1
    rows = slice(start, None if window in ("postwindowed", "autocorrelation") else len(x))
    matrix, desired = convolution_matrix(x, taps)[rows], np.concatenate([d, np.zeros(taps - 1)])[rows]
    solution = np.linalg.lstsq(matrix, desired)[0]
    return solution, desired - matrix @ solution


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize(("count", "taps"), [(1, 1), (9, 1), (9, 3), (5, 4), (4, 4), (30, 7), (3, 5)])
@pytest.mark.parametrize("is_complex", [False, True])
def test_each_window_agrees_with_numpy(window, count, taps, is_complex):
    random = np.random.default_rng([count, taps])
    x, d = samples(random, count, is_complex), samples(random, count, is_complex)
    command = f"ls-filter --verify --window {window} --taps {taps} --x '{vector(x)}' --d '{vector(d)}'"
    if window == "covariance" and taps > count:
        assert "fewer taps" in refused(command)
        return
    result, (solution, residual) = solved(command), by_numpy(x, d, taps, window)
    assert np.allclose(floats(result["taps"]), solution)
    assert np.allclose(floats(result["residual"]), residual)
    assert floats(result["rss"]) == pytest.approx(np.linalg.norm(residual) ** 2, abs=1e-9)
    assert all_hold(result)


@pytest.mark.slow
@pytest.mark.parametrize("window", WINDOWS)
def test_a_long_table_is_summed_in_parts(window, tmp_path):
    random = np.random.default_rng(3)
    x = random.normal(size=40_000).round(5)
    d = (np.convolve(x, [1, -0.5, 0.25])[: len(x)] + random.normal(size=len(x))).round(5)
    path = tmp_path / "signals.csv"
    np.savetxt(path, np.c_[np.arange(len(x)), d, x], "%.5f", ",", header="time,out,in", comments="")
    result = solved(f"ls-filter --x in --d out --taps 5 --window {window}", path)
    solution, residual = by_numpy(x, d, 5, window)
    assert np.allclose(floats(result["taps"]), solution, rtol=1e-10, atol=1e-13)
    assert floats(result["rss"]) == pytest.approx(residual @ residual, rel=1e-12)
    assert None not in exact(result["taps"])
    assert result["residual"] is None


@pytest.mark.parametrize("header", ["", "x,d\n", "input,output\n", "x,y\n"])
def test_two_columns_need_no_names(header):
    result = solved("ls-filter - --taps 2", stdin=header + "1,0\n2,1\n0,2\n-1,1\n3,-1\n")
    assert exact(result["taps"]) == ["-6/83", "82/83"]


def test_a_function_of_a_column_is_numeric():
    t = np.arange(40)
    result = solved("ls-filter - --x sin(t^2) --d t --taps 3", stdin="t\n" + "\n".join(map(str, t)))
    assert np.allclose(floats(result["taps"]), by_numpy(np.sin(t**2), t, 3, "covariance")[0])


def test_the_desired_signal_may_cover_every_output():
    result = solved("ls-filter --x '1 -2' --d '0 0 1' --taps 2 --window autocorrelation --verify")
    assert (exact(result["taps"]), exact(result["rss"])) == (["-4/21", "-10/21"], "1/21")
    assert all_hold(result)


def test_a_symbolic_inverse_filter():
    result = solved("ls-filter --x '1, -a' --d '1 0' --taps 2 --window autocorrelation")
    assert value_of(exact(result["rss"])).equals(value_of("a^4/(1 + a^2 + a^4)"))


@pytest.mark.parametrize(
    ("options", "table", "words"),
    [
        ("--x '1 2 3' --d '1 2' --taps 1", "", "3 samples, but d has 2"),
        ("--x '1 2' --d '1 2 3' --taps 2", "", "2 samples, but d has 3"),
        ("--x '1 2' --d '1 2' --taps 0", "", "whole number"),
        ("--x '1 2' --d '1 2' --taps 1 --window covarience", "", "Did you mean covariance"),
        ("- --taps 1", "x,d\n1,2\n2,NA\n3,4\n", "line 3, column d"),
        ("- --taps 1 --drop-missing", "x,d\n1,2\n2,NA\n3,4\n", "shift the lags"),
        ("- --taps 1", "a,b,c\n1,2,3\n", "Name it with --x"),
        ("- --taps 1 --x d", "x,d\n1,2\n", "both"),
        ("- --taps 1 --x 'x d'", "x,d\n1,2\n3,4\n", "one column"),
    ],
)
def test_a_bad_problem_is_refused(options, table, words):
    assert words in refused(f"ls-filter {options}", stdin=table)


@pytest.mark.parametrize("window", WINDOWS[1:])
def test_the_wrong_window_is_named(window):
    problem = "ls-filter --x '1 2 0 -1 3' --d '2 1 2 1 -1' --taps 2"
    taps = " ".join(exact(solved(f"{problem} --window {window}")["taps"]))
    hint = solved(f"{problem} --check 'taps={taps}'", status=1)["checks"][0]["hint"]
    assert f"for the {window} window" in hint
    assert "Its rss is" in hint


def test_the_steps_show_the_data_matrix():
    assert "A = [2, 1; 0, 2; -1, 0; 3, -1]" in solved(f"{EXAMPLE} --steps")["steps"][0]["lines"][0]
    assert lmscli(f"{EXAMPLE} --steps --plot").status == 0


def test_verify_fails_on_a_corrupted_filter():
    class Corrupted(Filter):
        def __init__(self, correlations):
            super().__init__(correlations)
            self.taps += ones(2)

    with mock.patch("lmscli.commands.shared.filters.solution.Filter", Corrupted):
        properties = solved(f"{EXAMPLE} --verify", status=1)["properties"]
    assert sum(not each["holds"] for each in properties) >= 3
