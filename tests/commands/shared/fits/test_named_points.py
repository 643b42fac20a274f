"""Naming the parameters of --derive and the points of --predict and --invert, as a user would."""

import csv

import numpy as np
import pytest

import lmscli as interface
from tests.support import exact, floats, lmscli, refused, solved

PARABOLA = "T [K],c (mg/L)\n1,2\n2,3\n4,9\n5,17\n8,40\n"
DATED = "day,assay %\n2024-02-20,100\n2024-03-01,99.1\n2024-03-11,97.9\n2024-03-21,97\n"


@pytest.mark.parametrize(
    ("model", "name", "place"),
    [("--x T --degree 2", "{T^2}", 2), ("--x 1/(T+1)", "{1/(T+1)}", 1), ("--x 1/T", "slope", 1)],
)
def test_a_term_is_called_as_it_was_typed(model, name, place, written):
    result = solved(f"ls {written(PARABOLA)} --y c {model} --derive k=2*{name}")
    assert floats(result["derived"]) == pytest.approx([2 * floats(result["solution"])[place]])


def test_only_a_line_has_a_slope_and_get_needs_no_unit(written):
    command = f"ls {written(PARABOLA)} --y c"
    assert "no parameter slope" in refused(f"{command} --degree 2 --derive slope")
    assert "no parameter slope" in refused(f"{command} --fit c=exp(T)*b --derive slope")
    assert lmscli(command, "--get", "solution.T").out == lmscli(command, "--get", "solution.2").out != ""


def test_a_level_is_called_by_its_value(trial, written):
    command = f"ls {written(**trial | {'dose': trial['dose'] / 1})} --fit 'y ~ x*factor(dose)'"
    result = solved(command, "--derive", "dose[20] - dose[10]", "--derive", "dose[20]:x")
    found = dict(zip(result["parameters"], floats(result["solution"]), strict=True))
    assert floats(result["derived"]) == pytest.approx(
        [found["dose[20.0]"] - found["dose[10.0]"], found["x:dose[20.0]"]]
    )
    assert "If it is the baseline" in refused(command, "--derive", "dose[5]")


def test_the_cells_of_two_factors_are_compared_with_the_last(written):
    data = written(a="ppqqppqq", b="uuuuvvvv", y=[1, 3, 4, 6, 7, 9, 20, 22])
    assert exact(solved(f"ls {data} --fit y~a:b")["solution"]) == ["21", "-19", "-16", "-13"]
    assert exact(solved(f"ls {data} --fit y~a:b-1")["solution"]) == ["2", "5", "8", "21"]


def test_several_points_are_given_by_name(trial, written):
    command = f"ls {written(**trial)} --x x,z --y y --predict"
    assert solved(command, "z=2, x=1; x=3, z=4")["prediction"] == solved(command, "1 2; 3 4")["prediction"]
    assert solved(command, "z=2; x=1")["prediction"] == solved(command, "1 2")["prediction"]
    assert "Write @new.csv" in refused(command, "new.csv")


def test_one_x_is_found_with_the_others_held(trial, written):
    command = f"ls {written(**trial)} --fit 'y ~ x + z + site' --verify --invert"
    result = solved(command, "y=9, z=1, site=south; y=7, z=0, site=North")
    matrix = np.column_stack([np.ones(30), trial["x"], trial["z"], trial["site"] == "south", trial["site"] == "west"])
    theta, (rss,), *_ = np.linalg.lstsq(matrix, trial["y"])
    rows = np.array([[1, 0, 1, 1, 0], [1, 0, 0, 0, 0]], float)
    rows[:, 1] = ([9, 7] - rows @ theta) / theta[1]
    variances = rss / 25 * (1 + np.diag(rows @ np.linalg.inv(matrix.T @ matrix) @ rows.T)) / theta[1] ** 2
    assert floats(result["inverse"]) == pytest.approx(rows[:, 1])
    assert floats(result["inverse_std_errors"]) == pytest.approx(np.sqrt(variances))
    unknowns = written(id="ab", site=["south", "North"], z=[1, 0], y=[9, 7]).strip("'")
    assert solved(command, f"@{unknowns}")["inverse"] == result["inverse"]
    assert '"y=1, z=1, site=west" solves for x' in refused(command, "9")


def test_an_inverse_in_a_column_of_dates_is_a_date(written):
    result = solved(f"ls {written(DATED)} --y assay --invert 95")
    assert floats(result["inverse"]) == pytest.approx([15 + 3.5 / 0.102])
    assert (result["inverse_dates"], result["inverse_date_intervals"]) == (
        ["2024-04-09"],
        [["2024-04-01", "2024-04-16"]],
    )
    assert "at day = 2024-05-01" in lmscli(f"ls {written(DATED)} --y assay --predict 2024-05-01 --format csv").out


@pytest.mark.parametrize(
    ("times", "moment"),
    [
        (["23:00", "23:10", "23:20"], "23:15:00"),
        (["00:10.0", "00:20.0", "00:30.0"], "00:25"),
        (["2024-12-31T23:00+01:00", "2025-01-01T00:00+01:00", "2025-01-01T01:00+01:00"], "2024-12-31 23:30:00Z"),
        (["27.02.2023 12:00", "28.02.2023 12:00", "01.03.2023 12:00"], "2023-03-01 00:00:00"),
    ],
)
def test_an_inverse_in_a_column_of_times_is_a_time(times, moment, written):
    assert solved(f"ls {written(t=times, v=[0, 2, 4])} --invert 3")["inverse_dates"] == [moment]


def test_the_csv_holds_the_predictions():
    command = 'ls --x "0 1 2 3" --y "1 3 2 6" --predict 4 --format csv --digits 4'
    *_, mean, new = csv.reader(lmscli(command).out.splitlines())
    assert mean == ["mean at x = 4", "6.5", "1.775", "", "", "", ""]
    assert new == ["new value at x = 4", "6.5", "", "", "", "-3.359", "16.36"]


def test_a_key_that_waits_for_an_option_says_so():
    fit = interface.ls(x=[0, 1, 2, 3], y=[1, 3, 2, 6])
    for key in ("prediction", "derived", "inverse", "orders", "objective", "multipliers", "chi2"):
        assert isinstance(fit.reason(key), interface.NotAskedFor)


def test_where_takes_a_list_of_values(trial, written, either_size):
    command = f"ls {written(**trial)} --x x --y y --where"
    kept = np.isin(trial["site"], ["west", "North"]) & (trial["dose"] != 10)
    assert solved(command, "site in ('west', 'North') and dose not in (1, 2, 10)")["rows"] == kept.sum()
    assert solved(command, "dose %in% c(5, 20)")["rows"] == (trial["dose"] != 10).sum()
    assert "could be an interval" in refused(command, "dose in [5, 20]")


def test_a_date_and_a_time_add_up_with_no_caution(written):
    data = written(d=["2024-03-01", "2024-03-01", "2024-03-02"], t=["06:00", "18:00", "06:00"], y=[0, 1, 2])
    result = lmscli(f"ls {data} --x d+t --y y --get solution")
    assert (result.out, result.err) == ("0 2\n", "")


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("week,y\n2024-W01,1\n2024-W02,3\n2024-W03,4\n", "", "2024-W01"),
        ("x,y\n1,2.1 ± 0.1\n2,3.9 ± 0.2\n", "", "in two columns"),
        ("x,0,1,2,3\ny,1,3,2,6\n", "", "transpose the table"),
        (PARABOLA, "--y c --x T-mean(T)", "in each row alone"),
        (PARABOLA, "--fit c~scale(T)", "in each row alone"),
    ],
)
def test_a_refusal_says_what_to_do(text, options, words, written):
    assert words in refused(f"ls {written(text)} {options}")
