import csv
import json
import re

import pytest

from lmscli import __version__
from lmscli.engine import registry
from tests.support import exact, lmscli, refused, solved

LINE = 'ls --x "0 1 2 3" --y "1 3 2 6"'


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        ("solution", "0.9 1.4"),
        ("solution.x --exact", "7/5"),
        ("solution.1", "0.9"),
        ("covariance", "1.47 -0.63\n-0.63 0.42"),
        ("covariance.x.intercept", "-0.63"),
        ("residual_sd --digits 3", "1.45"),
        ("residual-sd --exact", "sqrt(210)/10"),
        ("equation", "0.9 + 1.4*x"),
        ("unique", "true"),
        ("parameters", "intercept x"),
        ("rss --json", '{"exact": "21/5", "value": 4.2}'),
    ],
)
def test_get(arguments, printed):
    assert lmscli(f"{LINE} --get {arguments}") == (0, printed + "\n", "")


@pytest.mark.parametrize("flags", ["", "--exact"])
def test_a_complex_vector_reads_back(flags):
    printed = lmscli(f'ls --A "eye(3)" --b "1, -2i, 3+i" --get solution {flags}').out
    assert exact(solved('ls --A "eye(3)" --b', printed)["solution"]) == ["1", "-2*i", "3 + i"]


def test_get_with_symbols():
    command = "linear-lms --var-x a --cov 1 --get coefficients"
    assert lmscli(command) == lmscli(f"{command} --exact") == (0, "1/a\n", "Holds if a > 0\n")


def test_get_prints_several_keys_in_turn():
    assert lmscli(f"{LINE} --get solution,rss").out == "0.9 1.4\n4.2\n"
    assert list(json.loads(lmscli(f"{LINE} --get solution.x,rss --json").out)) == ["solution.x", "rss"]
    assert "empty key" in refused(f"{LINE} --get solution,")
    assert "--predict" in refused(f"{LINE} --get solution,prediction", status=3)


def test_csv_is_the_main_table():
    header, *rows = csv.reader(lmscli(f"{LINE} --format csv").out.splitlines())
    assert header[:3] == ["parameter", "estimate", "std_error"]
    assert [row[:2] for row in rows] == [["intercept", "0.9"], ["x", "1.4"]]
    assert float(rows[1][2]) == pytest.approx((2.1 / 5) ** 0.5, rel=1e-15)


def test_csv_holds_no_spreadsheet_formula():
    printed = lmscli("ls - --format csv", stdin="=cmd(),y\n0,1\n1,3\n2,2\n").out
    assert [row[0] for row in csv.reader(printed.splitlines())] == ["parameter", "intercept", "'=cmd()"]


def test_residuals_on_standard_output_replace_the_tables():
    assert lmscli(f"{LINE} --residuals -").out.splitlines()[::4] == ["x,y,fitted,residual", "3,6,5.1,0.9"]
    assert "in place of" in refused(f"{LINE} --residuals - --json")


@pytest.mark.parametrize("command", ["", "ls", "run", "table"])
def test_help_shows_no_python_type(command):
    shown = lmscli(f"{command} --help")
    assert shown.status == 0 and "Usage" in shown.out and not re.search("<[a-z]+>", shown.out)


def test_help_offers_a_data_table_only_where_one_is_read():
    assert "data table" in lmscli("ls --help").text and "data table" not in lmscli("expect --help").text


def test_get_refusals():
    assert "counted from 1" in refused(f"{LINE} --get solution.0")
    assert "--predict" in refused(f"{LINE} --get prediction", status=3)
    assert "no exact form" in refused(f"{LINE} --get p_values --exact", status=3)


@pytest.mark.parametrize("columns", [40, 80])
def test_no_digit_is_cut(columns):
    command = 'project --A "1 0; 1 1; 1 2; 1 3; 1 5; 1 8" --b "1 0 0 0 0 2" --digits 90 --steps'
    shown = lmscli(command, columns=columns).out
    assert max(map(len, shown.splitlines())) <= columns
    squeezed = re.sub(r"\s|from b", "", shown)
    result = solved(command)
    assert str(result["distance"]["value"]) in squeezed
    assert all(str(entry["value"]) in squeezed for row in result["P"] for entry in row)


def test_names_stay_text():
    shown = lmscli("ls -", stdin="[bold]t[/bold] :smile:,y\n0,1\n1,3\n2,2\n").out
    assert "[bold]t[/bold] :smile:" in shown
    assert "\x1b" not in lmscli("ls -", stdin="t\x1b[31m,y\n0,1\n1,3\n2,2\n").out


def test_a_fraction_too_long_to_read_is_a_decimal():
    command = f"ls --A {7**50} --b {3**80}"
    assert str(7**50) not in lmscli(command).out
    assert f"{3**80}/{7**50}" in lmscli(command, "--exact", columns=200).out


@pytest.mark.parametrize("name", registry.NAMES)
def test_help_shows_an_example_that_works(name):
    example = registry.load(name).example
    assert example in lmscli(f"{name} --help", columns=400).out
    assert lmscli(example.removeprefix("lmscli")).status == 0


def test_version():
    assert lmscli("--version").out == f"lmscli {__version__}\n"


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("lms", "'ls'"),
        ("ls", "Try: lmscli ls"),
        ("ls --x 1 2 3 --y 4", "quotes"),
        ("ls --degre 2", "Did you mean --degree?"),
        ("ls missing.csv", "does not exist"),
        (f"{LINE} --exact --decimal", "cannot be used together"),
        (f"{LINE} --json --format latex", "cannot be used together"),
        (f"{LINE} --format html", "markdown"),
        (f"{LINE} --digits 99999", "limit"),
        (f"{LINE} --timeout 0", "positive"),
    ],
)
def test_usage_errors(command, says):
    assert says in refused(command)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "flags"),
    [
        ("exp(-84000)", ""),
        ("exp(-840000)", ""),
        ("-exp(840000)*i", ""),
        ("1/7", "--digits 10000"),
        ("3^30000", "--exact"),
        ("i/10^30", "--exact"),
        ("gamma(1/3)", "--exact"),
        ("a+pi", "--exact"),
    ],
)
def test_what_is_printed_reads_back(value, flags):
    command = f"ls --A 1 --get solution {flags}"
    printed = lmscli(command, f"--b={value}").out
    assert printed
    assert lmscli(command, f"--b={printed}").out == printed
    assert lmscli(command, "--b=@-", stdin=printed).out == printed
    assert lmscli(command, f"--b={value}", f"--check=solution={printed}").status == 0
