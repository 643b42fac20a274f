"""--by, against fitting each group alone."""

import csv
import io
from unittest import mock

import pytest

from lmscli.inputs.tables.layout.body import Body
from tests.support import exact, floats, lmscli, refused, solved

MIXED = "run,x,y\n3,1,1\n2,1,2\n3,2,3\n2,-2,5\n3,4,4\n2,3,5\n10,1,0\n10,2,2\n10,8,3\n"


@pytest.mark.parametrize("command", ["ls --x x,z", "wls --x x --sigma s --invert 12 --derive r=intercept/x"])
def test_each_group_is_fitted_as_if_it_were_alone(command, trial, written, either_size):
    command = f"{command} {written(**trial)} --y y --where 'row > 2'"
    result = solved(command, "--by", "site", "--verify")
    assert [group["group"] for group in result["groups"]] == ["North", "south", "west"]
    for place, group in enumerate(result["groups"]):
        alone = solved(command, "--where", f"site = '{group['group']}'")
        keys = group.keys() - {"group", "error", "notes"}
        assert {key: group[key] for key in keys} == {key: alone[key] for key in keys}
        assert result["group_solution"][place] == alone["solution"]
    assert "Caution: --where leaves out 2 rows." in result["notes"]


def test_several_columns_give_a_group_for_each_combination_that_has_rows(written, either_size):
    sites, years, x = "bbbbbbaaa", [10, 10, 10, 9, 9, 9, 10, 10, 10], [1, 2, 4] * 3
    data = written(site=sites, year=years, t=x, v=[1, 3, 4, 2, 2, 7, 0, 5, 6])
    command = f"ls {data} --by 'site, year'"
    result = solved(command)
    assert [group["group"] for group in result["groups"]] == ["a:10", "b:9", "b:10"]
    for group in result["groups"]:
        where = "site = '{}' and year = {}".format(*group["group"].split(":"))
        assert group["solution"] == solved(f"ls {data} --x t --y v", "--where", where)["solution"]
    header, first, *_ = lmscli(command, "--format", "csv").out.splitlines()
    assert header.startswith("site,year,parameter,") and first.startswith("a,10,intercept,")


def test_a_row_that_lacks_one_of_its_levels_is_refused_by_that_column(written, either_size):
    data = written(site="aaab", year=[1, 1, "NA", 1], x=[1, 2, 3, 4], y=[1, 3, 4, 2])
    assert "year" in refused(f"ls {data} --by site,year")
    assert solved(f"ls {data} --by site,year --drop-missing")["groups"][0]["rows"] == 2


def test_a_nonlinear_fit_has_groups_too(written):
    data = written(g="aaabbb", x=[0, 1, 2] * 2, y=[1, 2, 4, 9, 3, 1])
    result = solved(f"nls {data} --by g --fit y~c*r^x")
    assert floats(result["group_solution"]) == [pytest.approx([1, 2]), pytest.approx([9, 1 / 3])]
    assert "Use group_solution" in refused(f"ls {data} --by g --get solution", status=3)


def test_one_group_that_fails_does_not_stop_the_others(written, either_size):
    command = f'ls {written(MIXED)} --by run --fit "y = a + b*sqrt(x)"'
    failed, *others = solved(command)["groups"]
    assert (failed["group"], failed["solution"]) == ("2", None) and "line 5" in failed["error"]
    assert [(each["group"], each["rows"], each["error"]) for each in others] == [("3", 3, None), ("10", 3, None)]
    assert "run = 2 could not be fitted" in lmscli(command, "--get", "group_rss.run[3]").err
    assert "No group could be fitted" in refused(command.replace("sqrt(x)", "log(x - 1)"))


def test_a_group_with_too_few_rows_gets_no_estimate(written):
    result = solved(f"ls {written(MIXED + '11,5,5' + chr(10))} --by run")
    assert result["group_solution"][3] is None and "With 1 row" in result["groups"][3]["error"]
    assert not any("minimum norm" in note for note in result["notes"])


def test_the_column_of_the_groups_is_no_default_x(written):
    result = solved(f"ls {written(MIXED.replace('x,y', 't,v'))} --by run")
    assert (result["parameters"], exact(result["group_solution"][1])) == (["intercept", "t"], ["1/2", "13/14"])


def test_a_row_in_no_group_is_refused_or_counted(written, either_size):
    command = f"ls {written(MIXED + 'NA,1,1' + chr(10) + '3,5,' + chr(10))} --by run"
    assert "line 11" in refused(command)
    result = solved(command, "--drop-missing")
    notes = result["notes"]
    assert not any("Dropped" in note for group in result["groups"] for note in group["notes"])
    assert {f"Caution: {where}Dropped 1 row with a missing value." for where in ("", "run = 3: ")} <= set(notes)


def test_the_residuals_of_all_groups_come_in_the_order_of_the_file(written, tmp_path, either_size):
    command = f"ls {written(MIXED)} --by run --diagnostics"
    groups = {each["group"]: iter(each["residual"]) for each in solved(command)["groups"]}
    assert lmscli(command, "--residuals", tmp_path / "out.csv").status == 0
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert [row["run"] for row in rows] == [line.split(",")[0] for line in MIXED.split()[1:]]
    assert [float(row["residual"]) for row in rows] == [float(next(groups[row["run"]])["value"]) for row in rows]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0.csv", "out.csv"]


def test_the_csv_has_a_row_for_each_parameter_of_each_group(written):
    rows = lmscli(f"ls {written(MIXED)} --by run --format csv").out.splitlines()
    assert rows[0].startswith("run,parameter,estimate,std_error") and rows[3].startswith("3,intercept,0.5,")
    assert len(rows) == 7


@pytest.mark.parametrize(("by", "words"), [("runs", "Did you mean run?"), ("run,run", "names run twice")])
def test_by_names_columns(by, words, written):
    assert words in refused(f"ls {written(MIXED)} --by {by}")
    assert "needs a data table" in refused('ls --x "1 2" --y "1 2" --by x')


def test_streamed_groups_write_the_residuals_that_small_ones_do(trial, written, stream, monkeypatch):
    trial["x"] = ["NA", "7/3", *trial["x"][2:-1], "1.2345"]
    command = f"ls {written(**trial)} --fit 'y ~ x + factor(dose)' --by site --where 'row != 9' --drop-missing"
    command += " --diagnostics --residuals -"
    small = lmscli(command)
    stream()
    monkeypatch.setattr("lmscli.inputs.tables.residuals._POOLED_LINES", 7)
    monkeypatch.setattr("lmscli.inputs.tables.residuals._BLOCK_BYTES", 100)
    monkeypatch.setattr("lmscli.inputs.tables.spool._IN_MEMORY_BYTES", 1)
    assert lmscli(command).out == small.out
    assert [row for row, line in enumerate(small.out.splitlines()) if line.endswith(",,,,,")] == [1, 9]


def test_more_groups_take_no_more_passes_over_the_table(written, stream, tmp_path):
    stream()

    def passes(groups):
        data = written(g=[k % groups for k in range(36)], x=range(36), y=[k * k % 17 for k in range(36)])
        with mock.patch.object(Body, "_pass", autospec=True, side_effect=Body._pass) as counted:
            solved(f"ls {data} --by g --invert 8 --robust-errors --diagnostics --residuals", tmp_path / "out.csv")
        return counted.call_count

    assert passes(6) == passes(2)
