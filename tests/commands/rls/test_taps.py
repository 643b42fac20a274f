"""rls as an adaptive filter, against the same fit with its rows of delayed samples written out."""

import random

import pytest

from tests.support import lmscli, refused, solved, typed


def delayed(x, taps):
    return [[x[time - delay] if time >= delay else 0 for delay in range(taps)] for time in range(len(x))]


@pytest.mark.parametrize(
    "more", ["", "--forgetting 0.9", "--prior-cov 10 --noise-var 2", "--prior-cov 1 --forgetting 1/2"]
)
@pytest.mark.parametrize("unit", [1, 1j])
def test_it_is_the_fit_to_the_delayed_samples(more, unit, monkeypatch):
    monkeypatch.setattr("lmscli.solver.adaptive.samples._BLOCK_ENTRIES", 6)
    generator = random.Random(more)
    x, d = ([generator.randint(1, 4) + unit * generator.randint(-4, 4) for _ in range(7)] for _ in "xd")
    ours = solved(f"rls --taps 3 --verify {more}", f"--x={typed(x)}", f"--d={typed(d)}")
    theirs = solved(f"rls {more}", f"--A={typed(delayed(x, 3))}", f"--b={typed(d)}")
    assert all(ours[key] == theirs[key] for key in ("solution", "covariance", "rss", "history", "gains"))
    assert (ours["taps"], ours["errors"]) == (theirs["solution"], theirs["innovations"])


def test_a_table_and_a_pipe_give_the_typed_answer():
    table, command = "x,d\n1,0\n2,1\n0,2\n-1,1\n3,-1\n", "rls - --taps 2 --prior-cov 100 --get solution --exact"
    assert lmscli(command, stdin=table).out == "-8600/127443 125800/127443\n"
    assert lmscli(command, "--follow", stdin=table).out.splitlines()[-1] == "-8600/127443 125800/127443"


def test_residuals_are_the_errors_before_each_update():
    lines = lmscli('rls --x "1 2 1" --d "2 3 0" --taps 1 --residuals -').out.splitlines()
    assert lines == ["n,x,d,fitted,residual", "0,1,2,,", "1,2,3,4,-1", "2,1,0,1.6,-1.6"]
    assert lmscli('rls --A "1; 1" --b "2 3" --residuals -').out.splitlines()[::2] == [
        "row,observed,fitted,residual",
        "2,3,2,1",
    ]


def test_its_plot_is_the_learning_curve():
    assert "Learning curve" in lmscli('rls --x "1 2 1" --d "2 3 0" --taps 1 --prior-cov 1 --plot').out


@pytest.mark.parametrize(("more", "words"), [('--d "1 2"', "--taps is missing"), ('--y "1 2" --taps 1', "--y")])
def test_half_of_a_filter_is_refused(more, words):
    assert words in refused(f'rls --x "1 2" {more}')
