from decimal import Context, Decimal
from fractions import Fraction
from unittest import mock

import mpmath
import numpy as np
import pytest

from lmscli.algebra.matrix import ones
from lmscli.solver.recursive import Recursion
from tests.commands.wiener.test_wiener import all_hold, samples, vector
from tests.support import exact, floats, fractions, lmscli, refused, solved, value_of

LINE = "rls --x '0 1 2 3' --y '1 3 2 6'"


def matrix(rows):
    return "; ".join(map(vector, rows))


def table(rows, header="u,v,y"):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("seed", range(16))
def test_with_a_prior_it_is_the_textbook_recursion(seed):
    random, size, is_complex = np.random.default_rng(seed), 1 + seed % 3, seed % 2
    rows, response = samples(random, (7, size), is_complex), samples(random, 7, is_complex)
    root = samples(random, (size, 1 if seed % 4 == 0 else size), is_complex)  # then the prior is singular
    estimate, spread = samples(random, size, is_complex), root @ root.conj().T
    forgetting, variances = [1, 0.9, 0.5][seed // 2 % 3], random.integers(1, 5, 7)
    options = {"A": matrix(rows), "b": vector(response), "prior-mean": vector(estimate), "prior-cov": matrix(spread)}
    options |= {"forgetting": forgetting, "noise-var": vector(variances)}
    result = solved("rls --verify", *(f"--{key}={value}" for key, value in options.items()))
    for place, (row, value, variance) in enumerate(zip(rows, response, variances, strict=True)):
        gain = spread @ row.conj() / (forgetting * variance + row @ spread @ row.conj())
        estimate = estimate + gain * (value - row @ estimate)
        spread = (spread - np.outer(gain, row @ spread)) / forgetting
        assert np.allclose(floats(result["gains"][place]), gain)
        assert np.allclose(floats(result["history"][place]), estimate)
    assert np.allclose(floats(result["solution"]), estimate)
    assert np.allclose(floats(result["covariance"]), spread)
    assert all_hold(result)


@pytest.mark.parametrize("seed", range(12))
def test_with_no_prior_each_estimate_is_the_weighted_fit_so_far(seed):
    random, size, forgetting = np.random.default_rng(seed), 1 + seed % 4, [1, 0.8, 0.001][seed % 3]
    rows, response = samples(random, (8, size), seed % 2), samples(random, 8, seed % 2)
    rows[1], rows[5] = 2 * rows[0], 0
    result = solved("rls --verify", f"--A={matrix(rows)}", f"--b={vector(response)}", "--forgetting", forgetting)
    for count, (estimate, gain) in enumerate(zip(result["history"], result["gains"], strict=True), 1):
        if np.linalg.matrix_rank(rows[:count]) < size:
            assert estimate is gain is None
            continue
        roots = np.sqrt(forgetting) ** np.arange(count)[::-1]
        assert np.allclose(
            floats(estimate), np.linalg.lstsq(rows[:count] * roots[:, None], response[:count] * roots)[0]
        )
    assert all_hold(result)


@pytest.mark.parametrize(
    "problem",
    [
        "--x '0 1 2 3 5' --y '1 3 2 6 4' --degree 2",
        "--x '0 1 2 3' --y '1 3 2 6' --fit 'y = a + b*sin(x) + x'",
        "--A '1 2; 2 4; 3 6' --b '1 0 2'",
        "--A '1 2 3' --b 1",
        "--A '1; sqrt(2)' --b 'p q'",
    ],
)
def test_it_ends_at_the_answer_of_ls(problem):
    recursive, batch = solved(f"rls {problem} --verify --steps"), solved(f"ls {problem}")
    assert all(recursive[key] == batch[key] for key in ("solution", "unique", "parameters", "equation"))
    assert all_hold(recursive)


def test_a_symbolic_forgetting_factor():
    result = solved("rls --A '1; 1; 1' --b 'p q r' --forgetting L --verify")
    assert value_of(exact(result["solution"])[0]).equals(value_of("(L^2*p + L*q + r)/(L^2 + L + 1)"))
    assert value_of(exact(result["gains"][1])[0]).equals(value_of("1/(1 + L)"))
    assert all_hold(result)


def by_high_precision(rows, forgetting):
    """θ and P from the normal equations, with more digits than the fading can use up."""
    with mpmath.workdps(100 + int(-len(rows) * np.log10(float(forgetting)))):
        gram, factor = mpmath.zeros(len(rows[0])), mpmath.mpf(forgetting)
        for row in map(mpmath.matrix, rows):
            gram = gram * factor + row * row.T
        size = len(rows[0]) - 1
        spread = gram[:size, :size] ** -1
        return list(spread * gram[:size, size]), list(spread)


def agree(found, expected):
    """To all 17 digits."""
    with mpmath.workdps(40):
        pairs = zip(found, expected, strict=True)
        return all(abs(mpmath.mpf(str(mine["value"])) / right - 1) < 1e-16 for mine, right in pairs)


def fading_rows(seed):
    """Varied rows, then rows in a plane, then rows along a line or none at all, and perhaps one that is new."""
    random = np.random.default_rng(seed)
    basis = random.integers(-5, 6, (3, 3)) + 11 * np.eye(3, dtype=int)
    counts = (5, 3), (300, 2), (400, 1), (seed % 2 * 150, 0), (seed // 2, 3)
    terms = np.vstack([random.integers(-3, 4, (count, rank)) @ basis[:rank] for count, rank in counts])
    return np.c_[terms, random.integers(-9, 10, len(terms))].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_digits_stay_right_after_long_uninformative_input(seed):
    rows = fading_rows(seed)
    result = solved("rls - --no-intercept --forgetting 0.1", stdin=table(rows, "u,v,w,y"))
    solution, spread = by_high_precision(rows, "0.1")
    assert exact(result["solution"]) == [None] * 3
    assert agree(result["solution"], solution)
    assert agree(result["history"][-1], solution)
    assert agree([entry for row in result["covariance"] for entry in row], spread)
    assert not any("Caution" in note for note in result["notes"])


@pytest.mark.slow
def test_one_old_row_still_decides_what_no_later_row_does():
    rows = [(1, -1, 7), *[(1, 1, 5)] * 50_000]
    result = solved("rls - --no-intercept --forgetting 0.5", stdin=table(rows))
    assert [each["value"] for each in result["solution"]] == [6, -1]
    assert result["covariance"][0][0]["value"] == (Decimal(2) ** 49_998).normalize(Context(17))
    assert result["history"] is None


def test_numeric_terms_do_not_wind_up():
    rows = [(0, 1), (1, 3), *[(2, 4)] * 400]
    solution = solved("rls - --fit 'y = a + b*sin(x)' --forgetting 0.01 --get solution", stdin=table(rows, "x,y"))
    gaps, rises = np.sin([0, 1]) - np.sin(2), np.array([-3, -1])
    assert floats(solution)[1] == pytest.approx(gaps * [1, 100] @ rises / (gaps * [1, 100] @ gaps), rel=1e-13)


@pytest.mark.slow
@pytest.mark.parametrize("forgetting", [1, 0.9995])
def test_a_large_table_with_a_column_of_variances(forgetting, tmp_path):
    random, count = np.random.default_rng(5), 30_000
    values = np.c_[random.normal(size=(count, 3)), random.integers(1, 4, count)].round(6)
    np.savetxt(tmp_path / "rows.csv", values, "%.6f", ",", header="u,v,y,variance", comments="")
    result = solved(f"rls --noise-var variance --forgetting {forgetting} --verify", tmp_path / "rows.csv")
    roots = np.sqrt(forgetting ** np.arange(count)[::-1] / values[:, 3])
    expected, (rss,), *_ = np.linalg.lstsq(np.c_[np.ones(count), values[:, :2]] * roots[:, None], values[:, 2] * roots)
    assert np.allclose(floats(result["solution"]), expected, rtol=1e-9, atol=0)
    assert floats(result["rss"]) == pytest.approx(rss)
    assert all_hold(result)


def test_a_prior_of_no_variance_is_never_moved():
    result = solved(f"{LINE} --prior-mean '1 2' --prior-cov 0 --steps --verify")
    assert fractions(result["history"]) == [[1, 2]] * 4
    assert fractions(result["rss"]) == Fraction(10)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--forgetting 0", "above 0"),
        ("--forgetting 1.01", "at most 1"),
        ("--forgetting i", "at most 1"),
        ("--prior-mean '1 2'", "--prior-cov is missing"),
        ("--prior-cov '1 2; 2 1'", "not positive semidefinite"),
        ("--prior-cov 1 --prior-mean '1 2 3'", "needs 2"),
        ("--noise-var 0", "must be positive"),
        ("--noise-var '1 1 0 1'", "point 3"),
        ("--noise-var 'toeplitz(2, 1, 0, 0)'", "uncorrelated"),
    ],
)
def test_a_bad_problem_is_refused(options, words):
    assert words in refused(f"{LINE} {options}")


@pytest.mark.parametrize(
    ("options", "mistaken", "words"),
    [
        ("--forgetting 0.5", "", "forgetting factor was ignored"),
        ("--forgetting 0.5", "--forgetting 0.25", "squared"),
        ("--forgetting 0.5", "--noise-var '1 2 4 8'", "wrong way"),
        ("--prior-cov 2", "", "prior was ignored"),
        ("--prior-cov 2", "--prior-cov 1/2", "inverse"),
        ("--prior-cov 2 --noise-var 9", "--prior-cov 2", "taken as 1"),
        ("--prior-cov 2 --noise-var 9", "--prior-cov 2 --noise-var 3", "standard deviation"),
        ("--prior-cov 16 --forgetting 0.5", "--prior-cov 1 --forgetting 0.5", "not forgotten"),
    ],
)
def test_a_slip_is_named(options, mistaken, words):
    answer = " ".join(exact(solved(f"{LINE} {mistaken}")["solution"]))
    hint = solved(f"{LINE} {options} --check 'solution={answer}'", status=1)["checks"][0]["hint"]
    assert words in hint
    assert "against the least" in hint


@pytest.mark.parametrize(
    ("answer", "verdict", "words"),
    [
        ("history=null null; 1 2; 1.5 0.5; 0.9 1.4", "correct", ""),
        ("history=0 0; 1 2; 1.5 0.5; 0.9 1.4", "wrong", ""),
        ("history.1=null", "correct", ""),
        ("history.2=null", "wrong", ""),
        ("history.1=1 0", "wrong", ""),
        ("history.3=1 2", "wrong", "row before"),
        ("gains.3.x=1/2", "correct", ""),
        ("gains.3=-1 3", "wrong", "not divided"),
        ("covariance=4 6; 6 14", "wrong", "information matrix"),
    ],
)
def test_rows_of_the_history_are_checked(answer, verdict, words):
    (check,) = solved(f"{LINE} --check", answer, status=int(verdict == "wrong"))["checks"]
    assert (check["verdict"], words in check["hint"]) == (verdict, True)
    assert "{?}" not in lmscli(f"{LINE} --check", answer).text


def test_any_solution_of_an_undetermined_problem_is_accepted():
    assert solved("rls --A '1 1' --b 2 --check 'solution=2 0'")["checks"][0]["verdict"] == "correct"
    assert solved("rls --A '1 1' --b 2 --check 'solution=2 1'", status=1)["checks"][0]["verdict"] == "wrong"


@pytest.mark.parametrize("output", ["table", "latex", "markdown"])
def test_the_history_is_a_table_in_every_format(output):
    result = lmscli(f"{LINE} --steps --plot --format {output}")
    assert result.status == 0
    assert result.text.count("undefined") == 4


def test_verify_fails_on_a_corrupted_solution():
    with mock.patch.object(Recursion, "solution", lambda self: ones(2)):
        properties = solved(f"{LINE} --verify", status=1)["properties"]
    assert sum(not each["holds"] for each in properties) >= 2


def test_an_irrational_forgetting_factor_turns_numeric():
    x, y = np.arange(40), np.arange(40) ** 2 % 7
    result = solved("rls - --forgetting 'exp(-1/20)'", stdin=table(zip(x, y, strict=True), "x,y"))
    assert np.allclose(floats(result["history"][-1]), np.polyfit(x, y, 1, w=np.exp(x / 40))[::-1])
    assert exact(result["solution"]) == [None, None]


def test_a_wrong_equation_is_appraised():
    assert "Its rss is 10," in solved(f"{LINE} --check 'equation=y = 1 + 2x'", status=1)["checks"][0]["hint"]


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("null; -1 2; 1 0.5", "correct"),
        ("null null; -1 2; 1 0.5", "correct"),
        ("[null, [-1, 2], [1, 0.5]]", "correct"),
        ("null; null; 1 0.5", "wrong"),
        ("[null, [-1, 2], [1, 0.6]]", "wrong"),
    ],
)
def test_one_null_stands_for_a_row_of_the_history(answer, verdict):
    result = solved("rls --x '1 2 3' --y '1 3 2' --check", f"history={answer}", status=int(verdict == "wrong"))
    assert result["checks"][0]["verdict"] == verdict
