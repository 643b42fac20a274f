"""Which columns of a table a problem uses, and what they mean there."""

import pytest

from tests.support import exact, floats, lmscli, refused, solved

STAYS = "start,end,y\n2024-01-01,2024-01-11,10\n2024-01-02,2024-01-22,20\n2024-01-03,2024-02-02,30\n"
DAYS = "d,y\n2024-01-13,0\n2024-01-14,1\n2024-01-15,2\n"
PLANE = "t,u,y\n0,0,1\n1,0,3\n0,1,11\n1,1,13\n"


@pytest.mark.parametrize(
    ("command", "table", "solution"),
    [
        ("ls - --fit y=r*(end-start)", STAYS, [1]),
        ("ls - --x end-start", STAYS, [0, 1]),
        ("nls - --fit y=r^2*(end-start) --start r=2", STAYS, [1]),
        ("ls - --x end-start", "start,end,y\n08:00,14:00,1\n09:00,21:00,2\n", [0, 4]),
        ("ls - --x day+time", "day,time,y\n2024-01-01,06:00,1\n2024-01-02,18:00,4\n", [1, 2]),
        ("ls - --x end", "start,end,y\n2024-01-01,2024-01-11,1\n2024-01-02,2024-01-12,3\n", [1, 2]),
        ("ls -", "y (m),x (s),who\n1,0,a\n3,1,b\n", [1, 2]),
        ("ls -", "y (mm),u (m/s)\n0,1\n1,3\n", [1, 2]),
        ("ls - --x y", "y,u\n0,1\n1,3\n", [1, 2]),
        ("ls -", "Y,a,b\nyes,0,1\nno,1,3\n", [1, 2]),
        ("ls -", "t (s),x (m)\n0,1\n1,3\n", [1, 2]),
        ("ls - --fit y=a+b*(t-u)", "T,U,Y\n1,1,1\n3,2,3\n", [1, 2]),
        ("ls - --fit v=v0+drift*t", "Test,Drift,Bench\nt,temp,v\n0,20,1\n1,25,3\n", [1, 2]),
        ("ls - --fit y=a+b*t+c*u", PLANE.upper(), [1, 2, 10]),
        ("ls - --fit y=a+b*sin(pi*t/2)+c*u^2", PLANE.upper(), [1, 2, 10]),
    ],
)
def test_the_columns_that_are_chosen_give_this_solution(command, table, solution):
    assert floats(solved(command, stdin=table)["solution"]) == pytest.approx(solution)


@pytest.mark.parametrize(
    ("command", "table", "message"),
    [
        ("ls - --fit y=a+b*T", "T,B,y\n1,2,3\n2,4,1\n3,7,9\n", "b could be a parameter, or the column B"),
        ("nls - --fit y=a*exp(-b*T)", "T,B,y\n1,2,3\n2,4,1\n3,7,9\n", "b could be a parameter"),
        ("ls - --fit y=a+b*t", "T,B,Y\n1,2,3\n2,4,1\n3,7,9\n", "b could be a parameter"),
        ("ls -", "x (m),y (m),dy (m)\n1,2,3\n2,4,1\n3,7,9\n", "--y"),
        ("ls - --y 2 --x 1", DAYS, "names no column"),
        ("ls - --x 1", DAYS, "names no column"),
        ("linear-lms - --estimate 2 --from d", DAYS, "names no column"),
        ("ls -", "t,y\nJan-24,1\nFeb-24,2\n", "line 2, column t"),
        ("ls -", "t,a,y\n1,2,3 kg\n2,3,5 kg\n", "line 2, column y"),
        ("ls -", "t,a,y\n1,2,\n2,3,\n", "line 2, column y"),
        ("ls -", "x1,x2,y\n1,2 m,3\n2,3 m,5\n", "line 2, column x2"),
        ("ls -", "t,cost\n1,CHF 2.50\n2,CHF 3.50\n", "“CHF 2.50” is no number"),
        ("ls - --predict 01/02/2024", DAYS, "not clear what 01/02/2024 is"),
        ("ls - --predict 2024-02-01T00:00Z", DAYS, "not clear what"),
        ("ls - --fit y=a+b*u+c*t --predict '1 0'", PLANE, "Name the values"),
    ],
)
def test_a_doubtful_choice_of_columns_is_refused(command, table, message):
    assert message in refused(command, stdin=table)


@pytest.mark.parametrize(
    ("table", "caution"),
    [
        ("t,a,y\n2024Q1,1,2\n2024Q2,2,4\n", "t is left out"),
        ("t,a,y\nn.d.,1,2\n−2 °C,2,4\n3 °C,4,4\n", "t is left out"),
        ("id,t,y\n1a,1,2\n1b,2,4\n", "Columns left out: id"),
        ("t,y\n1,2\n2,4\nTotal,6\n", "from line 4"),
    ],
)
def test_a_doubt_reaches_a_script(table, caution):
    result = lmscli("ls - --get solution", stdin=table)
    assert result.status == 0 and caution in " ".join(result.err.split())


@pytest.mark.parametrize(
    "table",
    [
        ",t,y\n0,1,2\n1,2,4\n",
        "t,y\n1/4,1\n2/4,2\n3/4,4\n",
        "t,y\n06:00,1\n22:00,2\n",
        "t,y\n1/2,1\n1/3,2\n1/4,4\n",
        "t,y\n0,0\n1,1\n2,2\n3,3\n",
    ],
)
def test_an_ordinary_table_has_no_caution(table):
    assert lmscli("ls - --get solution", stdin=table)[::2] == (0, "")


@pytest.mark.parametrize(
    ("date", "days"), [("2024-02", "19"), ("1/20/24", "7"), ("02/2024", "19"), ("Feb 2, 2024", "20"), ("20240120", "7")]
)
def test_a_date_to_predict_at_may_be_spelled_otherwise(date, days):
    assert exact(solved("ls - --predict", date, stdin=DAYS)["prediction"]) == [days]
    assert exact(solved("linear-lms - --estimate y --from d --at", date, stdin=DAYS)["estimate"]) == [days]


def test_a_date_and_a_time_are_each_read_by_their_own_column():
    table = "d,t,y\n2024-01-15,06:00,0\n2024-01-16,18:00,3\n"
    for point in ("d=2024-01-17, t=12:00", "2 12:00", "2024-01-17, 12:00"):
        assert exact(solved("ls - --x d+t --predict", point, stdin=table)["prediction"]) == ["9/2"]


def test_a_point_has_the_order_of_x():
    assert exact(solved("ls - --x u,t --predict '1 0'", stdin=PLANE)["prediction"]) == ["11"]
    assert exact(solved("ls - --predict '1 0'", stdin=PLANE)["prediction"]) == ["3"]


@pytest.mark.parametrize("rows", [3, 15_000])
@pytest.mark.parametrize("table", ["x;y\n0;1,125\n1;4,250\n2;7,375\n", "x;y\n0,5;1.125\n1,5;4.250\n2;7.375\n"])
def test_residuals_read_back_as_the_same_table(tmp_path, table, rows):
    header, _, body = table.partition("\n")
    first = solved("ls - --residuals", tmp_path / "r.csv", stdin=f"{header}\n" + body * (rows // 3))
    assert solved("ls", tmp_path / "r.csv")["solution"] == first["solution"]


@pytest.mark.slow
@pytest.mark.parametrize(("last", "is_known"), [("0.5", True), ("0.6", False)])
@pytest.mark.parametrize("rows", [4, 12_000])
def test_one_noise_level_gives_a_prediction_interval_at_any_length(rows, last, is_known):
    table = "x,y,s\n" + "".join(f"{k},{k % 3},0.5\n" for k in range(rows)) + f"0,1,{last}\n"
    intervals = solved("wls - --sigma s --predict 1", stdin=table)["prediction_intervals"]
    assert intervals == (
        solved("wls - --sigma 0.5 --predict 1", stdin=table)["prediction_intervals"] if is_known else None
    )


def test_a_pipe_keeps_the_decimal_mark_that_it_has_used():
    result = lmscli("rls --follow", stdin="x\ty\n1\t1.250\n2\t2.500\n3\t3,5\n")
    assert result.status == 2 and "line 4" in result.text


def test_a_pipe_leaves_out_a_subtotal():
    result = lmscli("rls --follow", stdin="who,x,y\nN,1,2\nN,2,2\nN Total,3,4\n")
    assert result.status == 0 and len(result.out.splitlines()) == 2 and "line 4" in result.text


def test_residuals_of_a_column_with_gaps_read_back(tmp_path):
    table = "x;y\n1;2,125\n2;NA\n3;NA\n4;NA\n5;3,125\n"
    first = solved("ls - --drop-missing --residuals", tmp_path / "r.csv", stdin=table)
    assert solved("ls --drop-missing", tmp_path / "r.csv")["solution"] == first["solution"]
