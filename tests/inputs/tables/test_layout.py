"""Files as people save them give the values of the clean file, or an error that names the place."""

import subprocess
import sys
from pathlib import Path

import pytest

from lmscli.errors import InputError
from lmscli.syntax.tree import Name
from tests.support import lmscli, refused, solved

POINTS = [["0", "1"], ["1", "7/2"], ["2", "-2"], ["3", "6"]]
CLEAN = "x,y\n0,1\n1,3.5\n2,-2\n3,6\n"
ROWS = CLEAN[4:]


def values(table, names=None):
    matrix = table.matrix([Name(name) for name in names or table.usable])
    return [[entry.text() for entry in row] for row in matrix.rows()]


SPELLINGS = {
    "clean": CLEAN,
    "no last line end": CLEAN.strip(),
    "Windows": CLEAN.replace("\n", "\r\n") + "\x1a",
    "old Mac": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "no header": ROWS,
    "no header, with a title": "Calibration run 4\n" + ROWS,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs that align": "x\t\ty\n0\t1\n1\t3.5\n2\t\t-2\n3\t6\n",
    "spaces": "  x    y\n  0    1\n  1  3.5  # odd\n  2   -2\n  3    6 \n",
    "no-break spaces": CLEAN.replace(",", "\u00a0\u00a0"),
    "spaces and decimal commas": "0 1,0\n1 3,5\n2 -2,0\n3 6,0\n",
    "semicolons": "x;y\n0;1\n1;3,5\n2;-2\n3;6\n",
    "semicolons, no header": "0,0;1,0\n1,0;3,5\n2,0;-2,0\n3,0;6,0\n",
    "quoted decimal commas": 'x,y\n0,1\n1,"3,5"\n2,-2\n3,6\n',
    "declared separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "padded": CLEAN.replace(",", " , "),
    "all quoted": '"x", "y"\n"0", "1"\n"1" ,"3.5"\n"2","-2"\n"3","6"\n',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "x,y\n" + ROWS.replace("\n", ",\n"),
    "offset in a sheet": ",,\n,Run 4,\n" + "".join(f",{line}\n" for line in CLEAN.split()),
    "title": "Run 4, on 2024-01-05\n\n" + CLEAN,
    "padded title": "Run 4,\n,\n" + CLEAN + ",\n,\n",
    "settings": "Instrument,UV-2\nExported,2024-01-05\nPoints,4\n\n" + CLEAN,
    "long preamble": "# setting 1\n" * 20_000 + CLEAN,
    "group names": "input,output\n" + CLEAN,
    "units": "x,y\ns,m/s^2\n" + ROWS,
    "units in brackets": "x,y\n[furlong],(-)\n" + ROWS,
    "comments": "# made by hand, 2024\nx,y\n0,1\n# it's \"odd\n1,3.5\n\n2,-2\n3,6\n# end\n",
    "commented header": "# y x\n1 0\n3.5 1\n-2 2\n6 3\n",
    "comment that looks like a header": "# my data\n" + ROWS,
    "Markdown": "```\n| x | y |\n|---|--:|\n| 0 | 1 |\n| 1 | 3.5 |\n| 2 | -2 |\n| 3 | 6 |\n```\n",
    "pandas index": ",x,y\n0,0,1\n1,1,3.5\n2,2,-2\n3,3,6\n",
    "pandas index, saved twice": "Unnamed: 0,x,y\n0,0,1\n1,1,3.5\n2,2,-2\n3,3,6\n",
    "pandas, printed": "   x    y\n0  0  1.0\n1  1  3.5\n2  2 -2.0\n3  3  6.0\n",
    "R write.table": '"x" "y"\n"1" 0 1\n"2" 1 3.5\n"3" 2 -2\n"4" 3 6\n',
    "R write.csv": '"","x","y"\n"1",0,1\n"2",1,3.5\n"3",2,-2\n"4",3,6\n',
    "text with quotes and lines": 'x,note,y\n0,"a, ""b""\n# 5,5",1\n1,5" disk,3.5\n2,,-2\n3,é,6\n',
    "a zero byte in text": "x,y,note\n0,1,a\0\n1,3.5,b\n2,-2,c\n3,6,d\n",
    "footnotes": CLEAN + "Total,8.5\n\nSource: a survey\nAll rights reserved,\n",
    "MATLAB comments": "% made by hand\n% x y\n" + ROWS.replace(",", " "),
    "labelled header": "Model: B0 + B1 x\n\nData: x y\n" + ROWS.replace(",", " "),
    "empty column": "x,spare,y\n0,,1\n1,NA,3.5\n2,,-2\n3,,6\n",
    "totals": CLEAN + "Total,8.5\nMean,2.125\nMax,6\n,\n",
    "totals beside names": "who,x,y\na,0,1\nb,1,3.5\nc,2,-2\nd,3,6\nTotal,6,8.5\n",
    "a category called average": "rating,x,y\naverage,0,1\ngood,1,3.5\npoor,2,-2\naverage,3,6\n",
    "someone called Max": "who,x,y\nAnn,0,1\nBo,1,3.5\nCy,2,-2\nMax,3,6\n",
    "short Markdown rule": "| **x** | `y` |\n|:-:|--:|\n"
    + "".join(f"|{row.replace(',', '|')}|\n" for row in ROWS.split()),
    "box drawing": "╒═══╤═══╕\n│ x │ y │\n"
    + "".join(f"├───┼───┤\n│{row.replace(',', '│')}│\n" for row in ROWS.split()),
    "title that names x": "# Calibration X\n#\n" + ROWS.replace(",", " "),
    "title that names y": "# Y calibration\n# load deflection\n" + ROWS.replace(",", " "),
    "a remark with the word total": "x,y,note\n0,1,\n1,3.5,\n2,-2,\n3,6,total reflection\n",
    "Total ranked third": ",who,x,y\n1,BP,0,1\n2,Eni,1,3.5\n3,Total,2,-2\n4,Shell,3,6\n",
    "Sudan and Sweden": "iso,x,y\nDE,0,1\nFR,1,3.5\nSD,2,-2\nSE,3,6\n",
    "commented header over units": "# Columns: y, x\n# m s\n#\n1 0\n3.5 1\n-2 2\n6 3\n",
    "time stamp as a title": "2024-01-05 10:22:01\n" + CLEAN.replace(",", " "),
    "row count": "   x    y\n0  0  1.0\n1  1  3.5\n2  2 -2.0\n3  3  6.0\n\n[4 rows x 2 columns]\n",
    "markers": ">>>>>Begin Spectral Data<<<<<\n" + CLEAN + ">>>>>End Spectral Data<<<<<\nEND\n(4 rows)\n",
    "rows that end before the remarks": "x,y,Comment\n" + ROWS,
    "LabVIEW": "LabVIEW Measurement\t\nChannels\t1\t\n***End_of_Header***\t\nx\ty\tComment\n" + ROWS.replace(",", "\t"),
    "French total": "who,x,y\na,0,1\nb,1,3.5\nc,2,-2\nd,3,6\nTotal général,6,8.5\n",
    "pandas margins": "who,x,y\na,0,1\nb,1,3.5\nc,2,-2\nd,3,6\nAll,6,8.5\n",
    "total with no label": "who,x,y\na,0,1\nb,1,3.5\nc,2,-2\nd,3,6\n,6,8.5\n",
    "a mean": "who,x,y\na,0,1\nb,1,3.5\nc,2,-2\nd,3,6\nClass average,1.5,2.1\n",
    "extremes": "who,x,y\na,0,1\nb,1,3.5\nc,2,-2\nd,3,6\n\nMax,3,6\nMin,0,-2\n",
    "a total in another language": CLEAN + "Yhteensä,8.5\n",
    "a second line of names": "x,y\nabc,def\n" + ROWS,
    "some remarks": "x,y,note\n0,1,a\n1,3.5\n2,-2,b\n3,6\n",
    "a last line of text": CLEAN + "no reading\n",
    "a firm called Total": "who,x,y\nBP,0,1\nEni,1,3.5\nTotal,2,-2\nShell,3,6\n",
    "a category called Total": "sex,x,y\n" + "".join(f"Total,{row}\n" for row in ROWS.split()),
    "other spellings": "x,y\n-0.,+1\n１,7/2\n.2E1,−2\n3.,0.6D+01\n",
    "money": 'x,y\n0,$1.00\n1,$3.50\n2,($2.00)\n3,"$ 6"\n',
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize("is_large", [False, True])
def test_spellings_of_one_table(table_of, as_large, text, is_large):
    if is_large:
        as_large(16)
    table = table_of(text)
    names = [table.find("x"), table.find("y")]
    assert sorted(table.usable) == sorted(names)
    assert values(table, names) == POINTS
    gram = table.sums([Name(name) for name in names]).gram
    assert [entry.text() for entry in gram.entries()] == ["14", "35/2", "35/2", "213/4"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("rows", [1, 2000])
def test_encodings(table_of, encoding, rows):
    table = table_of(("Länge (µm);coût €\r\n" + "1\u00a0234,5;–2\r\n" * rows).encode(encoding))
    assert table.names == ["Länge (µm)", "coût €"]
    assert values(table) == [["2469/2", "-2"]] * rows


@pytest.mark.parametrize("header", ["x;µm", "t;T (°C)", "£;¥", "año;y", "x;−√2×θ", "время;высота", "時間;温度"])
@pytest.mark.parametrize("rows", [1, 2000])
def test_a_few_letters_among_many_digits(table_of, header, rows):
    for encoding in ("utf-8", "utf-16", "cp1252"):
        if header.encode(encoding, "ignore").decode(encoding) == header:
            assert table_of((header + "\n1;2" * rows).encode(encoding)).names == header.split(";")


@pytest.mark.parametrize(
    ("names", "encoding"), [("время;высота", "cp1251"), ("時間;温度", "cp932"), ("时间;温度", "gbk")]
)
def test_other_code_pages_keep_their_numbers(tmp_path, names, encoding):
    path = tmp_path / "d.csv"
    path.write_bytes(f"{names}\n0;1,5\n2;2,5\n".encode(encoding))
    assert lmscli("ls", str(path), "--get", "solution").out.split() == ["1.5", "0.5"]
    assert "--encoding" in refused("ls", str(path), "--y", names.split(";")[1])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('x,y\n1,"1,234.5"\n2,"12,34,567"\n', ["2469/2", "1234567"]),
        ('x,y\n1,"1,234"\n2,"2,500"\n', ["1234", "2500"]),
        ("x;y\n1;1,234\n2;2,500\n", ["617/500", "5/2"]),
        ("x;y\n0,5;1.234\n2;2.500\n", ["1234", "2500"]),
        ("x;y\n0.5;1.234\n2;2.500\n", ["617/500", "5/2"]),
        ("x;y\n1;1.234\n2;1.234.567,5\n", ["1234", "2469135/2"]),
        ("x;y\n1;1'234.5\n2;1 000\n", ["2469/2", "1000"]),
        ("x\ty\n1\t1.234\n2\t2.500\n", ["617/500", "5/2"]),
        ('x,y,note\n0,1.125,ok\n1,2.125,"1,3"\n2,3.125,\n', ["9/8", "17/8", "25/8"]),
        ("x\ty\tnote\n0\t1.125\t\n1\t2.125\t1,3\n2\t3.125\t\n", ["9/8", "17/8", "25/8"]),
        ("x\ty\n1\t$3.459\n", ["3459/1000"]),
        ("x;y\n1;1,759 €\n", ["1759/1000"]),
        ("x\ty\n45,5\t1.200\nNA\t1.300\nNA\t1.500\n60,5\t1.450\n", ["1200", "1300", "1500", "1450"]),
        ("x;y\n1;2,5 €\n2;1.000 €\n", ["5/2", "1000"]),
        ("y\n1,5\n2\n3\n", ["3/2", "2", "3"]),
        ("x,y\n1,1+2i\n2,(0.5-1e1j)\n", ["1 + 2*i", "1/2 - 10*i"]),
    ],
)
def test_marks(table_of, text, expected):
    assert [row[0] for row in values(table_of(text), ["y"])] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows of data"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xab\xd0\xa9\xe4\x02\0", "not a text file"),
        ("x,y\n0,1\n1,\n", "line 3, column y.*missing.*--drop-missing"),
        ("x,y\n#N/A,1\n1,2\n", "line 2, column x.*missing"),
        ("x,y\nNA,NA\n1,2\n", "line 2, column x.*missing"),
        ("x,y\n0,1\n#DIV/0!,2\n3,4\n", "line 3, column x.*spreadsheet error"),
        ("x,y\n0,1\n1,2O\n2,3\n", "line 3, column y.*2O"),
        ("t,v\n1O,2O\n1,2\n", "line 2, column t.*1O"),
        ("inf,inf\n1,2\n", "line 1, column x.*inf"),
        ("a,b\n1,2\n2,4\n\nx,y,z\n3,5,1\n4,4,1\n5,1,1\n", "line 5: another table.*--block"),
        ("2O,1\n1,2\n2,3\n", "line 1, column x.*2O"),
        ("x,y\n0,1\n1,inf\n", "line 3, column y.*finite"),
        ("x,y\n0,1\n1,10²\n", "line 3, column y"),
        ("x,y\n0,1\n1,1_0\n", "line 3, column y"),
        ("x,y\n0,1\n1,1/0\n", "line 3, column y"),
        ("x,y\n0,1\n1,1e99999\n", "line 3, column y.*limit"),
        ("x,y\n0,1\n1\n2,3\n", "line 3, column y.*ends before"),
        ("x,y\n0,1\n1,2,5\n2,3\n", "line 3, column 3.*outside"),
        ("x,y\n0,1,5\n1,2,5\n2,3,5\n", "line 2, column 3.*outside"),
        ('x,y\n0,1\n1,"2"5\n', "line 3.*quoted"),
        ('x,y\n0,1\n1,"2\n3,4\n', "line 3.*quoted"),
        ("x\ty\n1\t1,234\n2\t2,500\n", "line 2, column y.*ambiguous"),
        ("x;y\n1;1.234\n2;2.500\n", "line 2, column y.*ambiguous"),
        ("x;y\n1;1,5\n2;2.5\n", "line 3, column y.*decimal comma"),
        ("y\n1,5\n2,5\n", "line 2.*one number or two"),
        ("x;y;version\n0;1,125;2.1\n1;2,125;2.1\n", "line 2, column y.*ambiguous"),
        ('x,y\n"0,5",1.125\n"1,5",2.125\n', "line 2, column y.*ambiguous"),
        ("x\ty\n1\t999 €\n2\t1.000 €\n", "line 3, column y.*ambiguous"),
        ("who,rank,x,y\nBP,1,5,1\nEni,2,7,3\nTotal,3,4,9\n", "line 4.*summary"),
        ("x,y\n0,1\nEND\n9,1\n", "line 3"),
        ("x,y\n0,1\n---,---\n9,1\n", "line 3"),
        ("who,x,y\na,1,2\nb,2,5\nTotals,3,7\nc,4,9\n", "line 4.*total of other rows"),
        ("x,y\n0,1\n########,9\n2,3\n", "line 3, column x"),
        ("a,b\n<0.1,<0.5\n1,2\n2,4\n", "line 2, column a.*<0.1"),
        ("n,a,b\ns,NA,1.2.3\nt,1,2\nu,2,4\n", "line 2, column b"),
        ("who,x,y\nN,1,1\nN,1,3\nN Total,2,4\nS,5,1\nS,7,2\n", "line 4.*N Total.*total of other rows"),
        ("who;x;y\nN;1;1,5\nN;4;3\nZwischensumme;;4,5\nS;5;1\n", "line 4.*total of other rows"),
        ("who,x,y\nTotal,6,6\na,1,1\nb,2,3\nc,3,2\n", "line 2.*total of other rows"),
    ],
)
@pytest.mark.parametrize("is_large", [False, True])
def test_refusals(table_of, as_large, text, message, is_large):
    if is_large:
        as_large()
    with pytest.raises(InputError, match=message):
        table = table_of(text)
        terms = [Name(name) for name in table.usable]
        table.sums(terms) if is_large else table.matrix(terms)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1\n2\n", ["y"]),
        ("1,2,3\n4,5,6\n", ["x1", "x2", "x3"]),
        ("time (s) height [m]\n1 2\n", ["time (s)", "height [m]"]),
        ("body mass   top speed\n1 2\n", ["body mass", "top speed"]),
        ("name,age,score\nAnn,unknown,absent\nBo,1,2\n", ["name", "age", "score"]),
        ("t,V\ns,mV\n1,2\n", ["t", "V"]),
        ("Force,Distance\nlbf,inch\n1,2\n", ["Force", "Distance"]),
        ("Season 2024,Ann\ngames,avg\n1,2\n", ["games", "avg"]),
        ("Run,A\nmethod,error\na,2\n", ["method", "error"]),
        ("country,code,2010,2020\nA,a,1.5,2\nB,b,3,7\n", ["country", "code", "2010", "2020"]),
        ("who,born,died\nA,1900,1950\nB,980,1040\n", ["who", "born", "died"]),
        ("# t, V\n1 2\n", ["t", "V"]),
        ("Run,A\n\nt,V\n1,2\n", ["t", "V"]),
        ('"time\n(s)",y\n1,2\n', ["time (s)", "y"]),
        ("country,2020,2021\nA,1.5,2\nB,3,7\n", ["country", "2020", "2021"]),
        (",0,1\n0,0.5,2\n1,3,7\n", ["column 1", "0", "1"]),
        (",0,1\n0,1,2\n1,4,5\n", ["column 1", "0", "1"]),
        (",0\n0,1\n1,4\n", ["column 1", "0"]),
        ("a,a,a (2)\n1,2,3\n", ["a", "a (3)", "a (2)"]),
    ],
)
def test_names(table_of, text, names):
    assert table_of(text).names == names


@pytest.mark.parametrize(
    "text",
    [
        "land,code,2019,2020\nA,a,1,2\nB,b,,\nC,c,3,4\nD,d,5,6\nE,e,7,8\nF,f,9,9\n",
        "land,code,p,q\nA,a,,\nB,b,,\nC,c,3,4\nD,d,5,6\n",
        "when,seen,forecast,low\n1950:1,2,,\n1950:2,3,4\n1950:3,4,5\n1950:4,5,6\n1951:1,,7,6\n1951:2,,8,7\n",
        "p,q,r\n,,1\n,,2\n1,2,\n2,3,\n3,4,\n4,5,\n5,6,\n,,3\n",
        "state\tp\tq r\nOhio   1\t2\t3\nIowa   4\t5  6\n",
    ],
)
def test_rows_with_gaps_at_either_end_are_rows(text):
    found = solved("table -", stdin=text)
    assert (found["rows"], found["left_out"]) == (text.count("\n") - 1, [])


def test_too_many_columns(table_of):
    with pytest.raises(InputError, match="limit"):
        table_of("1 " * 100_000)


def test_find(table_of):
    table = table_of("θ, Mass ,v,V,e\u0301,t,t\n1,2,3,4,5,6,7\n")
    wanted = ["theta", " mass", "V", "v", "É", "t (2)", "speed"]
    assert [table.find(name) for name in wanted] == ["θ", "Mass", "V", "v", "e\u0301", "t (2)", None]
    with pytest.raises(InputError, match=r"t, t \(2\)"):
        table.find("t")


@pytest.mark.parametrize("group", [3, 700, 5000])
def test_a_subtotal_is_found_after_a_group_of_any_length(table_of, as_large, group):
    as_large(4000)
    text = "who,x,y\n" + "N,1,2\n" * group + f"N Total,{group},{2 * group}\n" + "S,5,1\n" * 3000
    with pytest.raises(InputError, match=f"line {group + 2}:.*N Total"):
        table_of(text).sums([Name("x"), Name("y")])


def test_dropped_rows_depend_on_the_columns_used(table_of):
    table = table_of("x,y,z\n0,1,\n\n1,null,1\n2,3,4\n", drop_missing=True)
    assert table.lines([Name("x"), Name("y")]) == [2, 5]
    assert table.notes.cautions == ["Dropped 1 row with a missing value."]
    assert table.lines([Name("y"), Name("z")]) == [5]
    with pytest.raises(InputError, match="every row"):
        values(table_of("x,y\n1,\n,2\n", drop_missing=True))


def test_a_small_table_loads_no_large_library(tmp_path):
    (tmp_path / "d.csv").write_text(CLEAN)
    script = (
        "import pathlib, sys\n"
        "from lmscli.algebra.scope import Scope\n"
        "from lmscli.inputs.files import File\n"
        "from lmscli.inputs.tables import open_table\n"
        "from lmscli.syntax.tree import Name\n"
        "with Scope().entered():\n"
        "    table = open_table(File(pathlib.Path(sys.argv[1]), 'd'))\n"
        "    table.matrix([Name(name) for name in table.usable])\n"
        "print({'numpy', 'polars', 'sympy', 'chardet', 'python_calamine'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, str(tmp_path / "d.csv")]
    assert subprocess.check_output(command, text=True, cwd=Path(__file__).parents[3]).strip() == "set()"
