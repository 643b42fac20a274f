"""Stating a reading, choosing rows and naming columns, wherever a table is read."""

import json

import pytest

from tests.support import exact, lmscli, refused, solved

SITES = (
    "site,day,t,v\nnorth,2024-03-01,0,1\nsouth,2024-03-01,1,NA\nnorth,2024-03-02,1,3\n\n# moved\n"
    "O'Hare,2024-03-03,2,-999\nnorth,2024-03-04,4,4\nsouth,2024-03-09,8,5\n"
)


@pytest.fixture(params=["small", "large", "followed"])
def fitted(request, as_large):
    """The exact solution for a table, read in each of the three ways."""
    if request.param == "large":
        as_large(30)

    def solution(options, text):
        if request.param != "followed":
            return exact(solved(f"ls - {options}", stdin=text)["solution"])
        result = lmscli(f"rls - --follow --json {options}", stdin=text)
        assert result.status == 0, result.text
        return exact(json.loads(result.out.splitlines()[-1])["solution"])

    return solution


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ("--sep : --header 2 --lines 4:6", "9:9\na:b\n7:7\n0:1\n1:3\n2:5\n8:8:8\n"),
        ("--sep ::", "a::b\n0::1\n1::3\n2::5\n"),
        ("--sep tab --x a --y b", "who\ta\tb\nA 1\t0\t1\nB 2\t1\t3\n"),
        ("--lines 4: --x a --y b", "b,a\n7,7\n8,9\n1,0\n3,1\n"),
        ("--header 1 --x a --y b", "b,a\nc,d\n1,0\n3,1\n"),
        ("--header 1", "# y x\n# by hand\n1 0\n3 1\n"),
        ("--header none", "y,x\n0,1\n1,3\n"),
        ("--comment ';' --comment REM", "; 5,5\n0,1\nREM 7,7\n1,3\n"),
        ("--missing n.d. --missing 7 --drop-missing", "x,y\n0,1\n4,n.d.\n5,7.0\n1,3\n"),
        ("--skip-bad", "x,y\n0,1\n4,2O\nreset\n5\n6,7,8\n1,3\n"),
        ("--x 'col(1)' --y 'col(3)'", "0,,1,5\n1,,3,3\n"),
        ("--x x1 --y x3", "0,,1,5\n1,,3,3\n"),
        ("--fit 'col(3) = a + b*col(1)'", "t,V,V\n0,9,1\n1,9,3\n"),
        ("--x 'col(1)' --y 'col(2)'", "| a | b |\n|---|---|\n| 0 | 1 |\n| 1 | 3 |\n"),
        ("--fit 'p.z = a + b*p.x'", "p.x,p.z\n0,1\n1,3\n"),
        ("--fit 'p = a + b*T'", "T [°C],p (mbar)\n0,1\n1,3\n"),
        ("--x Zeit --y Weg", "Zeit,Weg,Ort\nSek,Zoll,Meile\n0,1,5\n1,3,7\n"),
        ("--x row-1 --y v --drop-missing", "v\n1\n\n# pause\n3\nNA\n7\n"),
        ("--x row-1 --y v --where 'row != 2'", 'note,v,w\n"a\nb",1,0\nc,0,0\nd,5,0\n'),
    ],
)
def test_a_stated_reading(request, fitted, options, text):
    if "a\nb" in text and "followed" in request.node.name:
        text = text.replace("a\nb", "a")  # a pipe has one row on each line
    assert fitted(options, text) == ["1", "2"]


@pytest.mark.parametrize(
    ("condition", "mean"),
    [
        ("site = 'north'", "8/3"),
        ('site == "north" and t > 0', "7/2"),
        ("site = 'north' and day < '2024-03-04'", "2"),
        ("'2024-03-04' <= day", "9/2"),
        ("site != 'O''Hare' and v != 'NA'", "13/4"),
        ("not (site = 'south' or t = 2)", "8/3"),
        ("t > 0 and log(t) > 1", "9/2"),
        ("2 < t <= 2^3", "9/2"),
        ("t = 0 or sqrt(t) = 2", "5/2"),
        ("col(3) > pi", "9/2"),
        ("row >= 5", "9/2"),
    ],
)
def test_where(fitted, condition, mean):
    assert fitted(f"--fit v=m --where {json.dumps(condition)}", SITES) == [mean]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--where site=north", "single quotes: 'north'"),
        ("--where \"site='nord'\"", "site has north, south"),
        ("--where \"site<'p'\"", "in order"),
        ("--where \"day<'soon'\"", "not a date like"),
        ("--where 'day<2024-03-05'", "Write '2024-03-05'"),
        ("--where t", "A condition is needed"),
        ("--where 1<2", "names no column"),
        ("--where v>0", "line 3, column v: the value is missing"),
        ("--where 'log(t)>0'", "line 2"),
        ("--y 'col(5)'", "not among its 4 columns"),
        ("--lines 5", "first and the last line"),
        ("--lines 50:", "no rows of data"),
        ("--header 3 --lines 2:", "below the header"),
        ("--header 5", "holds no names"),
        ("--block 2", "only 1 block"),
        ("--sep 1", "cannot be"),
        ("--encoding klingon", "no encoding"),
        ("--encoding utf-16", "is not in utf-16"),
        ("--cells A1:B2", "is for workbooks"),
    ],
)
def test_a_wrong_option_says_how_to_mend_it(options, words):
    assert words in refused(f"ls - --x t {options}" + ("" if "--y" in options else " --y v"), stdin=SITES)


def test_a_condition_may_use_a_set_value():
    assert solved("ls - --fit 'v=m*sin(1)' --where t>k --set k=2", stdin=SITES)["rows"] == 2


def test_every_option_is_a_key(tmp_path):
    (tmp_path / "d.txt").write_bytes("9:9\nжар:b\n0:1,0\n; x\n5:-999\n1:3,0\nно\n2:9,5\n3:7\n".encode("cp1251"))
    (tmp_path / "p.toml").write_text(
        'data = "d.txt"\nsep = ":"\ndecimal_mark = ","\nencoding = "cp1251"\ncomment = ";"\nheader = 2\nlines = "3:8"\n'
        'block = "all"\nmissing = [-999, "x"]\ndrop_missing = true\nskip_bad = true\nwhere = "жар < 2"\n'
        'date_format = "none"\nfirst_year = 1950\nrollover = "none"\nunit_signs = "apply"\n',
        encoding="utf-8",
    )
    assert exact(solved("ls", tmp_path / "p.toml")["solution"]) == ["1", "2"]


def test_options_hold_for_a_table_after_at(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.txt").write_text("x\n0\n1\nreset\n2\n")
    (tmp_path / "y.txt").write_text("y\n1\n3\n5\n")
    assert "@x.txt --" in refused("ls --x @x.txt --y @y.txt")
    assert exact(solved("ls --x @x.txt --y @y.txt --skip-bad")["solution"]) == ["1", "2"]
    assert exact(solved("ls --x '@x.txt --lines :3' --y '@y.txt --where y>1'")["solution"]) == ["3", "2"]
    assert solved("project --A '@x.txt --skip-bad'")["rank"] == 1
    assert "Did you mean lines" in refused("ls --x '@x.txt --line :3' --y @y.txt")


@pytest.mark.parametrize(
    ("new", "expected"),
    [("b,a\n0,5\n", ["5"]), ("y,B,a (m),who\n0,1,2,Al\n,0,3,Bo\n", ["12", "3"]), ("5,0\n", ["5"])],
)
def test_points_to_predict_at_are_matched_by_their_header(tmp_path, new, expected):
    (tmp_path / "new.csv").write_text(new)
    (tmp_path / "A.csv").write_text("a,b\n1,0\n0,1\n1,1\n")
    table, at = "a,b,y\n1,0,1\n0,1,10\n1,1,11\n2,1,12\n", f"@{tmp_path / 'new.csv'}"
    assert exact(solved("ls - --predict", at, stdin=table)["prediction"]) == expected
    assert exact(solved("ls --b '1 10 11' --A", f"@{tmp_path / 'A.csv'}", "--predict", at)["prediction"]) == expected


def test_points_under_other_names_are_taken_in_order_only_if_asked(tmp_path):
    (tmp_path / "new.csv").write_text("p,q\n5,0\n")
    table, at = "a,b,y\n1,0,1\n0,1,10\n1,1,11\n2,1,12\n", f"@{tmp_path / 'new.csv'}"
    assert "--header none --lines 2:" in refused("ls - --predict", at, stdin=table)
    assert exact(solved("ls - --predict", f"{at} --header none --lines 2:", stdin=table)["prediction"]) == ["5"]


def test_dates_to_predict_at_count_from_the_data(tmp_path):
    (tmp_path / "new.csv").write_text("d\n01/02/2024\n02/02/2024\n")
    found = solved("ls - --predict", f"@{tmp_path / 'new.csv'}", stdin="d,y\n13/01/2024,0\n14/01/2024,1\n")
    assert exact(found["prediction"]) == ["19", "20"]


@pytest.mark.parametrize("is_large", [False, True])
def test_table_accounts_for_every_line(as_large, is_large):
    if is_large:
        as_large(30)
    found = solved("table - --where t!=2 --drop-missing --lines :8", stdin=SITES)
    assert [column["kind"] for column in found["columns"]] == ["text", "date", "number", "number"]
    assert (found["rows"], found["rows_used"]) == (5, 3)
    assert [each["lines"] for each in found["left_out"]] == [[[line, line]] for line in (3, 5, 6, 7, 9)]


def test_a_streamed_table_keeps_the_rank_of_a_term_that_is_nearly_constant(as_large):
    as_large(100_000)
    text = "x,y\n" + "".join(f"{2020 + k / 100},{k % 7}\n" for k in range(250))
    assert solved("ls - --fit 'y = a + b*(1 - exp(-x))' --get rank", stdin=text) == 2
