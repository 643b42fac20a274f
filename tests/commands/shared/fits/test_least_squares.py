import csv
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import stats

from tests.support import exact, floats, fractions, lmscli, refused, solved, typed

LINE = 'ls --x "0 1 2 3" --y "1 3 2 6"'


@pytest.mark.parametrize(
    ("matrix", "vector", "case", "solution", "consistent"),
    [
        ("2 0; 0 4", "1 1", "exactly determined", ["1/2", "1/4"], True),
        ("1; 1; 1", "1 2 6", "overdetermined", ["3"], False),
        ("3 4", "25", "underdetermined", ["3", "4"], True),
        ("1 1; 1 1; 1 1", "1 2 3", "rank-deficient", ["1", "1"], False),
        ("0 0; 0 0", "1 2", "rank-deficient", ["0", "0"], False),
    ],
)
def test_each_rank_and_shape_is_named_and_solved(matrix, vector, case, solution, consistent):
    result = solved("ls", "--A", matrix, "--b", vector)
    assert (result["case"], exact(result["solution"]), result["consistent"]) == (case, solution, consistent)


def test_inference_agrees_with_scipy():
    x, y = [1, 2, 4, 5, 7, 8], [2.1, 2.9, 5.2, 5.8, 8.4, 8.7]
    result = solved("ls", "--x", typed(x), "--y", typed(y), "--level", "0.9", "--predict", "10")
    line, t = stats.linregress(x, y), stats.t.ppf(0.95, 4)
    assert floats(result["std_errors"]) == pytest.approx([line.intercept_stderr, line.stderr])
    assert floats(result["p_values"])[1] == pytest.approx(line.pvalue) == floats(result["f_p_value"])
    assert floats(result["r_squared"]) == pytest.approx(line.rvalue**2)
    assert floats(result["intervals"])[1] == pytest.approx([line.slope - t * line.stderr, line.slope + t * line.stderr])
    spread = floats(result["residual_sd"]) * np.sqrt(1 + 1 / 6 + (10 - np.mean(x)) ** 2 / (6 * np.var(x)))
    centre = line.intercept + 10 * line.slope
    assert floats(result["prediction_intervals"])[0] == pytest.approx([centre - t * spread, centre + t * spread])


def test_known_noise_uses_z_and_chi2():
    result = solved('wls --A "1; 1; 1" --b "1 2 6" --sigma 2')
    assert exact([result["chi2"], *result["covariance"][0]]) == ["7/2", "4/3"]
    assert floats(result["p_values"]) == pytest.approx([2 * stats.norm.sf(3 / np.sqrt(4 / 3))])
    assert floats(result["chi2_p_value"]) == pytest.approx(stats.chi2.sf(3.5, 2))


def test_functions_of_data_have_all_their_digits():
    shown = lmscli('ls --x "1 2 3" --y "1 0 2" --fit "y = a*sin(x)" --get solution --digits 80').out.strip()
    with mpmath.workdps(120):
        sines = [mpmath.sin(k) for k in (1, 2, 3)]
        assert shown == mpmath.nstr((sines[0] + 2 * sines[2]) / sum(s * s for s in sines), 80)


def test_dependence_hidden_in_functions_is_found():
    result = solved('ls --x "1 2 3 4 5" --y "1 0 2 5 3" --fit "y = a + b*sin(x)^2 + c*cos(2x)"')
    assert result["rank"] == 2
    assert floats(result["null_space"]) == [[-1, 2, 1]]


def test_a_tiny_independent_part_is_not_taken_for_zero():
    assert solved('ls --x "1 2 3" --y "1 0 2" --fit "y = a*sin(x) + b*(sin(x) + 1e-60*x)"')["rank"] == 2


def test_harmonics_of_pi_stay_exact():
    result = solved('ls --x "0 1 2 3" --y "3 2 -1 0" --fit "y = a + b*cos(pi*x/2) + c*sin(pi*x/2)"')
    assert exact(result["solution"]) == ["1", "2", "1"]


def test_an_ill_conditioned_polynomial_is_recovered():
    x = [Fraction(k, 7) + 100 for k in range(20)]
    y = [sum(value**power for power in range(13)) for value in x]
    assert fractions(solved("ls", "--x", typed(x), "--y", typed(y), "--degree", 12)["solution"]) == [1] * 13


def test_a_known_term_is_an_offset():
    result = solved('ls --x "0 1 2" --y "1 4 9" --fit "y = x^2 + a*x + b" --predict 3')
    assert exact(result["solution"] + result["fitted"] + result["prediction"]) == ["2", "1", "1", "4", "9", "16"]


def test_undetermined_parameters_have_no_error_bar():
    result = solved('ls --A "1 1 0; 1 1 0; 0 0 1; 0 0 1" --b "1 3 4 8"')
    assert exact(result["std_errors"]) == [None, None, "sqrt(10)/2"]


def test_a_singular_full_covariance_is_a_constraint():
    result = solved('wls --A "1 0; 0 1; 1 1" --b "1 2 4" --noise-cov "1 1 0; 1 1 0; 0 0 1"')
    assert (exact(result["solution"]), result["dof"]) == (["7/5", "12/5"], 1)
    assert "infeasible" in refused('wls --A "1; 1" --b "1 2" --noise-cov "1 1; 1 1"', status=3)


def test_thousands_of_different_sigmas_turn_numeric():
    sigmas = [1 + k / 4096 for k in range(4000)]
    result = solved('wls --A "ones(4000,1)" --get solution', "--b", typed(range(4000)), "--sigma", typed(sigmas))
    assert exact(result) == [None]
    assert floats(result) == [pytest.approx(np.average(range(4000), weights=np.power(sigmas, -2)))]


def test_known_noise_is_compared_with_the_weighted_fit():
    result = solved('ls --A "1; 1" --b "1 4" --noise-cov "1 9"')
    assert exact([result["covariance"][0][0], result["wls_covariance"][0][0]]) == ["5/2", "9/10"]


def test_a_covariance_from_floating_point_is_repaired():
    vector = np.array([1 / 3, 1 / 7, 2 / 9])
    joint = np.outer(vector, vector)
    joint[0, 1] = np.nextafter(joint[0, 1], 1)
    result = solved("linear-lms", "--joint-cov", typed(joint.tolist()), "--estimate", "X1", "--from", "X2")
    assert floats(result["coefficients"]) == [[pytest.approx(7 / 3)]]
    assert abs(floats(result["mse"])) < 1e-15
    assert any("repaired" in note for note in result["notes"])
    assert "semidefinite" in refused('linear-lms --joint-cov "1 1.0001; 1.0001 1" --estimate X1 --from X2')


@pytest.mark.parametrize("ratio", [3, np.pi])
def test_a_repair_keeps_a_redundant_observation_redundant(ratio):
    generator, repaired = np.random.default_rng(1), 0
    for _ in range(12):
        x, other = generator.normal(size=(2, 7))
        joint = np.cov([x + other, x, ratio * x])
        wanted = joint[0, 0] - joint[0, 1] ** 2 / joint[1, 1]
        at = ["--at", typed([0.7, ratio * 0.7])]
        blocks = ["--var-x", typed(joint[1:, 1:].tolist()), "--cov", typed(joint[0, 1:].tolist()), *at]
        for arguments in (
            [*blocks, "--var-theta", joint[0, 0]],
            blocks,
            ["--joint-cov", typed(joint.tolist()), "--estimate", "X1", "--from", "X2,X3", *at],
        ):
            result = solved("linear-lms", *arguments)
            assert floats(result["estimate"]) == [pytest.approx(0.7 * joint[0, 1] / joint[1, 1])]
            assert floats(result["mse"]) in (None, pytest.approx(wanted))
            assert any("Caution" in note for note in result["notes"])
            repaired += not result["unique"]
    assert repaired > 5


def test_a_repair_invents_no_constraint():
    noise = "0.1 0.30000000000000004; 0.30000000000000004 0.9"
    assert "infeasible" in refused('wls --A "1; 3" --b "1 3.1" --noise-cov', noise, status=3)
    assert "negative" in refused('linear-lms --var-x "1e20 0; 0 -0.123456789012345678" --cov "1 0"')


@pytest.mark.parametrize(
    "pasted", ["A =\n\n   1.0e+03 *\n\n    0.0010    0\n    0    0.0020\n", "A = array([[1, 0], [0, 2]], dtype=int64)"]
)
def test_a_matrix_is_read_as_pasted(pasted):
    assert exact(solved('ls --b "1 1" --A', pasted)["solution"]) == ["1", "1/2"]


def test_points_that_could_mean_something_else():
    assert "decimal commas" in refused('ls --y "1 2 4" --x', "1,5\n2,5\n3,7")
    assert "variable of the fit" in refused('ls --x "1 2 3" --y "2 3 x"')


def test_a_large_covariance_is_checked():
    rows = "--A ones(60,1) --b ones(60,1) --V"
    assert exact(solved(f"wls {rows}", "toeplitz(2, 1" + ", 0" * 58 + ")")["solution"]) == ["1"]
    assert "semidefinite" in refused(f"wls {rows}", "toeplitz(2, 1.01" + ", 0" * 58 + ")")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ('--fit "y = ax + b"', "a*x"),
        ('--fit "y = a + bx + c*x^2"', "b*x"),
        ('--fit "y = beta1x + c*x^2"', "beta1*x"),
        ('--fit "y = a*x + bsinx"', "b*sin(x)"),
        ('--fit "y = asin(x/9) + b*x"', "a*sin("),
        ('--fit "y = alpha + gamma(x + 1)"', "gamma*("),
        ('--fit "y = a sin x + b"', "sin is a function"),
        ('--fit "ln y = a + b*x"', "ln is a function"),
        ('--fit "a*x + b*y = 1"', "right side"),
        ('--fit "y = a*t + b"', "nls"),
        ('--fit "y = d*x + e"', "Euler"),
        ('--fit "y = h*x + i*x^2"', "imaginary"),
        ('--fit "y = a + b*log(x)"', "point 1"),
        ('--fit "y = a + b*x" --degree 2', "--degree has no effect"),
        ('--fit "y = a*x" --no-intercept', "--no-intercept has no effect"),
        ("--degree 1.5", "whole number"),
        ("--degree 1 --degree 2", "twice"),
        ("--level 95", "0.95"),
        ("--sigma 1", "lmscli wls"),
        ("--set n=1", "no symbol n"),
        ("--drop-missing", "no effect"),
        ('--A "1; 2" --b "1 2"', "no effect"),
    ],
)
def test_a_malformed_problem_is_refused_with_its_cause(arguments, says):
    assert says in refused(f"{LINE} {arguments}")


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "d.csv"
    path.write_text("t,u,y,s\n0,1,1,1\n1,0,3,1\n2,1,2,2\n3,5,6,0.5\n")
    return path


@pytest.mark.parametrize(
    ("command", "parameters"),
    [
        ("wls --sigma s", ["intercept", "t", "u"]),
        ("wls --weights 1/s^2", ["intercept", "t", "u"]),
        ('ls --x "t u"', ["intercept", "t", "u"]),
        ('ls --x "T, t*u" --no-intercept', ["t", "t*u"]),
        ('ls --fit "a + b*t"', ["a", "b"]),
    ],
)
def test_parameters_are_named_after_their_columns(table, command, parameters):
    assert solved(command, table)["parameters"] == parameters


@pytest.mark.parametrize("at", ["2024-03-02", "02.03.2024", "day=2024-03-02", "4"])
def test_predicting_at_a_date(at):
    rows = "day,y\n27.02.2024,1\n28.02.2024,3\n29.02.2024,2\n01.03.2024,6\n"
    assert exact(solved("ls - --predict", at, stdin=rows)["prediction"]) == ["13/2"]


def test_residuals_are_written_beside_the_data(table, tmp_path):
    solved("ls --x t", table, "--residuals", tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["residual"] for row in rows] == ["0.1", "0.7", "-1.7", "0.9"]
    solved(LINE, "--residuals", tmp_path / "points.csv")
    assert (tmp_path / "points.csv").read_text().splitlines()[:2] == ["x,y,fitted,residual", "0,1,0.9,0.1"]


def test_residuals_never_replace_an_input(tmp_path):
    spec = tmp_path / "p.toml"
    spec.write_text('A = "@a.csv"\nb = [1, 2]\n')
    (tmp_path / "a.csv").write_text("1\n1\n")
    for name in ("p.toml", "a.csv"):
        assert "is an input" in refused("ls", spec, "--residuals", tmp_path / name)
    assert (tmp_path / "a.csv").read_text() == "1\n1\n"


@pytest.mark.parametrize(
    "content",
    ["1,0\n1,1\n1,2\n", "p;q\r\n1,0;0,0\r\n1,0;1,0\r\n1,0;2,0\r\n", "[[1 0]\n [1 1]\n [1 2]]", "1 0; 1 1; 1 2\n"],
)
def test_a_matrix_is_read_from_a_file(content):
    assert exact(solved('ls --A @- --b "6 0 0"', stdin=content)["solution"]) == ["5", "-3"]


@pytest.mark.slow
@pytest.mark.parametrize("header", ["", "x{0}y\n"])
@pytest.mark.parametrize("row", ["{x},{y}", "{x};{y},0", "{x},0 {y},0", "{x}\t{y}", "{x}, {y}.0"])
@pytest.mark.parametrize("count", [5, 400, 3000, 30_000])
def test_a_table_is_split_alike_at_any_length(header, row, count):
    separator = next(each for each in (";", "\t", ",0 ", ",") if each in row)[-1]
    text = header.format(separator) + "".join(row.format(x=k, y=2 * k + 1) + "\n" for k in range(count))
    assert lmscli("ls - --get solution", stdin=text) == (0, "1 2\n", "")
