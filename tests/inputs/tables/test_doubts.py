"""A file with two readings is refused with both options, each of which then gives its reading. Others are not."""

import json
import shlex
from fractions import Fraction

import pytest

from tests.support import fractions, lmscli, refused, solved


def line_through(xs, ys):
    xs, ys = ([Fraction(str(each)) for each in values] for values in (xs, ys))
    mean_x, mean_y = sum(xs) / len(xs), sum(ys) / len(ys)
    slope = sum((x - mean_x) * y for x, y in zip(xs, ys, strict=True)) / sum((x - mean_x) ** 2 for x in xs)
    return [mean_y - slope * mean_x, slope]


def with_x(cells, header="t,y"):
    return header + "\n" + "".join(f"{cell},{y}\n" for cell, y in zip(cells.split("|"), YS, strict=True))


def with_y(cells, separator=","):
    return f"t{separator}y\n" + "".join(f"{x}{separator}{cell}\n" for x, cell in zip(XS, cells.split("|"), strict=True))


def hours(*values):
    return [Fraction(value, 24) for value in values]


XS, YS = [1, 2, 3, 4], [3, 5, 4, 9]
RUNS = {"--block 1": ([0, 1, 2], [0, 1, 3]), "--block 2": ([0, 1, 2], [9, 7, 8])}
POOLED = RUNS | {"--block all": ([0, 1, 2] * 2, [0, 1, 3, 9, 7, 8])}
TOTAL = {"--lines :5": (XS, YS), "--lines :6": ([*XS, 10], [*YS, 21])}

# The file, the line that is named, and for each option the points that it gives.
DOUBTS = {
    "runs under comments": ("0 0\n1 1\n2 3\n\n\n# run 2\n0 9\n1 7\n2 8\n", 7, POOLED),
    "runs parted by empty lines": ("0 0\n1 1\n2 3\n\n\n0 9\n1 7\n2 8\n", 6, POOLED),
    "runs parted by a mark": ("0 0\n1 1\n2 3\n&\n0 9\n1 7\n2 8\n", 4, POOLED),
    "joined files": ("t,v\n0,0\n1,1\n2,3\nt,v\n0,9\n1,7\n2,8\n", 5, POOLED),
    "titled runs": ("Run 1\nt,v\n0,0\n1,1\n2,3\n\nRun 2\nt,v\n0,9\n1,7\n2,8\n", 7, POOLED),
    "swapped columns": ("x,y\n0,0\n1,1\n2,3\n\ny,x\n9,0\n7,1\n8,2\n", 6, RUNS),
    "a wider table": ("x,y\n0,0\n1,1\n2,3\n\nz,x,y\n5,0,9\n5,1,7\n6,2,8\n", 6, RUNS),
    "numbered columns": (
        "0,1\n1.5,3.0\n2.5,5.0\n4.0,4.5\n",
        1,
        {"--header 1": ([1.5, 2.5, 4], [3, 5, 4.5]), "--header none": ([0, 1.5, 2.5, 4], [1, 3, 5, 4.5])},
    ),
    "numbered columns of integers": (
        "0,1\n12,305\n15,377\n11,290\n",
        1,
        {"--header 1": ([12, 15, 11], [305, 377, 290]), "--header none": ([0, 12, 15, 11], [1, 305, 377, 290])},
    ),
    "a total of three rows": (
        "x,y\n1,10.5\n2,20.1\n3,30.7\n6,61.3\n",
        5,
        {"--lines :4": ([1, 2, 3], [10.5, 20.1, 30.7])},
    ),
    "statistics in another language": (
        "who,x,y\na,1,3\nb,2,5\nc,3,4\nd,4,9\n\nMittelwert,2.5,5.25\nStabw,1.29,2.63\n",
        7,
        {"--lines :6": (XS, YS)},
    ),
    "other comments": ("1 3\n2 5\n; pause\n3 4\n4 9\n", 3, {"--comment ';'": (XS, YS), "--skip-bad": (XS, YS)}),
    "a total with no label": (with_x("1|2|3|4") + "10,21\n", 6, TOTAL),
    "a firm or a total": (
        "who,x,y\na,1,3\nb,2,5\nc,3,4\nd,4,9\nTotal,7,2\n",
        6,
        {"--lines :5": (XS, YS), "--lines :6": ([*XS, 7], [*YS, 2])},
    ),
    "subtotals": (
        "who,x,y\nN,1,3\nN,2,5\nN Total,3,8\nS,3,4\nS,4,9\nS Total,7,13\nGrand Total,10,21\n",
        None,
        {"--skip-bad": (XS, YS)},
    ),
    "a message": (
        "t,v\n1,3\n2,5\nlow battery\n3,4\n4,9\n",
        4,
        {"--skip-bad": (XS, YS), "--lines :3": ([1, 2], [3, 5])},
    ),
    "a cut row": ("t,v\n1,3\n2,5\n3,4\n4,9\n5\n", 6, {"--skip-bad": (XS, YS)}),
    "a word for no value": (with_y("3|ERR|4|9"), 3, {"--missing ERR --drop-missing": ([1, 3, 4], [3, 4, 9])}),
    **{
        f"the code {code}": (
            with_y(f"3|5|{code}|9"),
            4,
            {f"--missing {shown} --drop-missing": ([1, 2, 4], [3, 5, 9]), "--missing none": (XS, [3, 5, code, 9])},
        )
        for code, shown in [("-9999.00", -9999), ("-99.9", -99.9), ("999.9", 999.9), ("9.9E+37", 9.9e37)]
    },
    "thousands": (
        with_y("950|1.900|2.850|4.100", "\t"),
        3,
        {"--decimal-mark ,": (XS, [950, 1900, 2850, 4100]), "--decimal-mark .": (XS, [950, 1.9, 2.85, 4.1])},
    ),
    "thousands with commas": (
        with_y("950|1,900|2,850|4,100", ";"),
        3,
        {"--decimal-mark .": (XS, [950, 1900, 2850, 4100]), "--decimal-mark ,": (XS, [950, 1.9, 2.85, 4.1])},
    ),
    "some per cent": (
        with_y("3%|5%|4|9%"),
        4,
        {"--unit-signs ignore": (XS, YS), "--unit-signs apply": (XS, [0.03, 0.05, 4, 0.09])},
    ),
    "two currencies": (with_y("$3|$5|€4|$9"), 4, {"--unit-signs ignore": (XS, YS)}),
    "days as integers": (
        with_x("20240130|20240131|20240201|20240203"),
        2,
        {
            "--date-format %Y%m%d": ([0, 1, 2, 4], YS),
            "--date-format none": ([20240130, 20240131, 20240201, 20240203], YS),
        },
    ),
    "months as integers": (with_x("202311|202312|202401|202402"), 2, {"--date-format %Y%m": ([0, 30, 61, 92], YS)}),
    "seasons": (with_x("2020/21|2021/22|2022/23|2023/24"), 2, {"--date-format %Y/%y": ([0, 366, 731, 1096], YS)}),
    "seasons or months": (
        with_x("2001-02|2002-03|2003-04|2004-05"),
        2,
        {"--date-format %Y-%y": ([0, 365, 730, 1095], YS), "--date-format %Y-%m": ([0, 393, 789, 1185], YS)},
    ),
    "days with no year": (with_x("12/27|12/28|12/29|12/31"), 2, {"--date-format %m/%d": ([0, 1, 2, 4], YS)}),
    "midnight": (
        with_x("22:00|23:00|00:00|02:00"),
        4,
        {"--rollover forward": (hours(0, 1, 2, 4), YS), "--rollover none": (hours(0, 1, -22, -20), YS)},
    ),
    "midnight, newest first": (
        with_x("01:00|00:00|23:00|21:00"),
        4,
        {"--rollover forward": (hours(0, -1, -2, -4), YS)},
    ),
    "midnight, with AM": (
        with_x("10:00 PM|11:00 PM|12:00 AM|2:00 AM"),
        4,
        {"--rollover forward": (hours(0, 1, 2, 4), YS)},
    ),
    "noon": (with_x("11:00|12:00|1:00|3:00"), 4, {"--rollover forward": (hours(0, 1, 2, 4), YS)}),
    "two centuries": (
        with_x("13/01/67|13/01/68|13/01/69|13/01/70"),
        None,
        {"--first-year 1967": ([0, 365, 731, 1096], YS), "--first-year 1969": ([0, 365, -35794, -35429], YS)},
    ),
    "numbered labels": (
        "id,x,y\n#1,1,3\nB,2,5\n#3,3,4\nD,4,9\n",
        2,
        {"--comment none": (XS, YS), "--comment '#'": ([2, 4], [5, 9])},
    ),
    "uncertainties": ("t,y,y_err\n1,3,1\n2,5,2\n3,4,1\n4,9,3\n", None, {"--x t": (XS, YS)}),
    "x comes second": ("load,x\n1,3\n2,5\n3,4\n4,9\n", None, {"--y x": (XS, YS), "--y load": (YS, XS)}),
}


@pytest.mark.parametrize("name", DOUBTS)
@pytest.mark.parametrize("is_large", [False, True])
def test_each_option_in_the_refusal_gives_its_reading(as_large, name, is_large):
    text, line, readings = DOUBTS[name]
    if is_large:
        as_large(20)
    message = refused("ls -", stdin=text)
    assert line is None or f"line {line}" in message
    for options, points in readings.items():
        assert options in message.replace("--block 1 or 2", "--block 1, --block 2")
        assert fractions(solved(f"ls - {options} --get solution", stdin=text)) == line_through(*points)


# A pipe has given a line for each row before the doubt arose, so these can only be stated beforehand.
UNSEEN_IN_A_PIPE = {
    "numbered columns",
    "numbered columns of integers",
    "subtotals",
    "numbered labels",
    "statistics in another language",
}


@pytest.mark.parametrize("name", DOUBTS)
def test_a_pipe_is_asked_the_same(name):
    text, _, readings = DOUBTS[name]
    assert lmscli("rls - --follow", stdin=text).status == 2 or name in UNSEEN_IN_A_PIPE
    for options, points in readings.items():
        result = lmscli(f"rls - --follow --json {options}", stdin=text)
        assert result.status == 0, result.text
        assert fractions(json.loads(result.out.splitlines()[-1])["solution"]) == line_through(*points)


@pytest.mark.parametrize(
    "text",
    [
        "0,1\n1,3\n2,2\n3,6\n",
        "0,1\n0.5,1.6\n1.0,2.7\n1.5,4.5\n",
        "0,1\n1,10\n2,100\n3,1000\n",
        "x,y\n1,2\n2,4\n3,6\n",
        "x,y\n0,0\n1,2\n2,4\n3,6\n",
        "x,y\n0,0.000\n1,0.101\n2,0.203\n3,0.304\n",
        "x,y\n3,1\n1,2\n\n4,4\n2,6\n",
        "x,y\n1,1\n2,2\n\n# after lunch\n3,4\n4,6\n",
        "who,x,y\na,1,2\nb,2,4\nc,3,6\n",
        "who,x,y\na,-1,2\nb,1,4\nc,0,3\n",
        with_y("-1004|-999|-991|-988"),
        with_y("995|996|997|999"),
        with_y("9|99|999|9999"),
        with_y("1|3|8|99"),
        with_y("1|1.125|2.375|4", "\t"),
        with_y("0|10%|15%|20%"),
        with_y("$3|5|4|9"),
        with_x("1/2|1/3|1/4|1/5"),
        with_x("1/2|3/2|5/2|7/2"),
        with_x("1/10|1/20|1/30|1/40"),
        with_x("200000|200500|201000|201100"),
        with_x("14:00|09:00|23:00|01:00"),
        with_x("9:00|12:00|15:00|18:00"),
        with_x("13/01/98|13/01/99|13/01/00|13/01/01"),
        "id,x,y\n20240130,1,3\n20240131,2,5\n20240201,3,4\n",
        "x,y,flag\n1,3,1\n2,5,-999\n3,4,2\n",
        "sigma,y\n1,3\n2,5\n3,4\n",
        "t,x\n1,3\n2,5\n3,4\n",
    ],
)
def test_a_clean_file_meets_no_question(text):
    assert solved("ls -", stdin=text)["rows"] == sum(
        line[:1] != "#" and any(map(str.isdigit, line)) for line in text.splitlines()
    )


def test_days_that_pass_the_new_year():
    text = with_x("12/30|12/31|1/1|1/3")
    assert "--rollover forward" in refused("ls - --date-format %m/%d", stdin=text)
    found = solved("ls - --date-format %m/%d --rollover forward", stdin=text)
    assert fractions(found["solution"]) == line_through([0, 1, 2, 4], YS)


@pytest.mark.parametrize("header", ["t (mm:ss),y", "t [min:sec],y", "t,y\nmm:ss,V"])
def test_minutes_and_seconds_under_a_header_that_says_so(header):
    found = solved("ls -", stdin=with_x("00:00|00:30|01:00.5|75:00", header))
    assert fractions(found["solution"]) == line_through([Fraction(s) / 86_400 for s in ("0", "30", "60.5", "4500")], YS)


def test_a_total_is_found_at_any_length():
    rows = [(k % 7, k % 5 + 1) for k in range(30_000)]
    text = "x,y\n" + "".join(f"{x},{y}\n" for x, y in [*rows, map(sum, zip(*rows, strict=True))])
    assert "--lines :30001" in refused("ls -", stdin=text)
    assert solved("ls - --lines :30001", stdin=text)["rows"] == 30_000


@pytest.mark.parametrize(
    ("text", "options"), [("x,d\n1,0\n2,1\n,\n-1,0\n3,5\n", ""), ("x\n1\n2\n\n-1\n3\n", "--d x --x x")]
)
def test_an_empty_sample_is_not_closed_up_unless_asked(text, options):
    assert "line 4" in refused(f"ls-filter - --taps 2 {options}", stdin=text)
    whole = "".join(line + "\n" for line in text.split() if line != ",")
    found = solved(f"ls-filter - --taps 2 --skip-bad {options}", stdin=text)
    assert found["taps"] == solved(f"ls-filter - --taps 2 {options}", stdin=whole)["taps"]


def test_a_damaged_sample_is_never_skipped(tmp_path):
    assert "shift" in refused("ls-filter - --taps 1 --skip-bad", stdin="x,d\n1,0\n2,1O\n3,5\n")
    (tmp_path / "x.txt").write_text("1\n2\n\n3\n")
    assert "line 3" in refused("ls-filter --taps 1 --d '1 2 3' --x", f"@{tmp_path / 'x.txt'}")


def test_table_lists_a_doubt_and_does_not_stop():
    for text, _, readings in (DOUBTS[name] for name in ("joined files", "the code -99.9", "midnight", "two centuries")):
        (doubt,) = solved("table -", stdin=text)["doubts"]
        assert all(options in doubt for options in readings)
        assert not solved("table -", *shlex.split(next(iter(readings))), stdin=text)["doubts"]
