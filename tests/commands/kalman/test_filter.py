"""The Kalman filter and smoother, against the batch estimate and the textbook recursion."""

import csv
import io
import json
import random
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from tests.commands.kalman.textbook import Model, filtered_and_smoothed, random_matrix, random_model, rounded
from tests.support import exact, fractions, lmscli, refused, solved, typed

SCALAR = "kalman --F 0.9 --H 1 --Q 1 --R 1 --prior-cov 1"
TRACK = 'kalman --F "1 1; 0 1" --H "1 0" --Q "1/3 1/2; 1/2 1" --R 2 --prior-cov "4 1"'


def as_text(rows, separator=", ", end="; "):
    return end.join(separator.join("nan" if value is None else str(value) for value in row) for row in rows)


def stacked_states(model, steps, is_at_first):
    """Return the matrix that takes the start and each step's noise to all the states, and the covariance of those."""
    size = len(model.F)
    reach = np.zeros((size * (steps + 1), size * (steps + 1)), object)
    for later in range(steps + 1):
        for earlier in range(later + 1):
            block = np.linalg.matrix_power(model.F, later - earlier)
            reach[later * size : (later + 1) * size, earlier * size : (earlier + 1) * size] = block
    noise = np.kron(np.eye(steps + 1, dtype=int), model.Q)
    noise[:size, :size] = model.prior_cov
    return reach[:-size] if is_at_first else reach[size:], noise


@pytest.mark.parametrize("seed", range(16))
def test_filter_and_smoother_are_one_batch_lmmse_estimate(seed):
    generator = random.Random(seed)
    size, count, steps, is_at_first = generator.randint(1, 3), generator.randint(1, 2), 3, bool(seed % 2)
    model, push = random_model(generator, size, count), random_matrix(generator, size, 1)
    inputs = random_matrix(generator, steps, 1)
    reach, noise = stacked_states(model, steps, is_at_first)
    pushes = [push * u for u in ([*inputs[1:, 0], 0] if is_at_first else inputs[:, 0])]
    mean, spread = reach @ np.vstack([model.prior_mean, *pushes]), reach @ noise @ reach.T
    sensors, sensor_noise = (np.kron(np.eye(steps, dtype=int), each) for each in (model.H, model.R))
    # Data that are drawn through the covariances can occur however singular those are.
    y = sensors @ (mean + spread @ random_matrix(generator, len(mean), 1))
    y += sensor_noise @ random_matrix(generator, len(y), 1)
    kept = sorted(generator.sample(range(len(y)), len(y) - 1))
    rows = np.array([y[place, 0] if place in kept else None for place in range(len(y))]).reshape(steps, count)

    more = [f"--B={typed(push.tolist())}", f"--u={typed(inputs.tolist())}", f"--y={as_text(rows)}"]
    first = "--first update" if is_at_first else ""
    ours = solved(f"kalman --smooth --verify {first}", *model.flags(), *more)
    moments = {
        "H": sensors[kept],
        "prior-mean": mean,
        "prior-cov": spread,
        "noise-cov": sensor_noise[np.ix_(kept, kept)],
    }
    batch = solved("lmmse", *(f"--{key}={typed(each.tolist())}" for key, each in (moments | {"at": y[kept].T}).items()))

    estimate, error = np.ravel(fractions(batch["estimate"])).tolist(), np.array(fractions(batch["error_cov"]))
    blocks = [error[start : start + size, start : start + size].tolist() for start in range(0, len(error), size)]
    assert np.ravel(fractions(ours["smoothed"])).tolist() == estimate
    assert fractions(ours["smoothed_covariances"]) == blocks
    assert (fractions(ours["solution"]), fractions(ours["covariance"])) == (estimate[-size:], blocks[-1])


def printed_track(command, *more, stdin):
    result = lmscli(command, *more, "--format", "csv", "--smooth", stdin=stdin)
    assert result.status == 0, result.text
    return [list(map(Decimal, row[1:])) for row in list(csv.reader(io.StringIO(result.out)))[1:]]


def true_track(models, rows):
    def cells(x, P):
        return [*map(rounded, x), *(rounded(mpmath.sqrt(P[place, place])) for place in range(len(x)))]

    with mpmath.workdps(60):
        return [[*cells(*own), *cells(*best)] for own, best in zip(*filtered_and_smoothed(models, rows), strict=True)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_every_digit_of_a_long_run_with_gaps_is_right(seed, monkeypatch):
    monkeypatch.setattr("lmscli.solver.exactness.EXACT_BITS", 200)
    generator = random.Random(seed)
    model = random_model(generator, 2, 2, is_regular=True)
    model = model._replace(F=model.F * (1 + 2 * seed))  # the second is unstable
    rows = [[generator.randint(-99, 99) if generator.random() < 0.8 else None for _ in "ab"] for _ in range(150)]
    table, truth = "a,b\n" + as_text(rows, ",", "\n"), true_track([model] * len(rows), rows)
    assert printed_track("kalman -", *model.flags(), stdin=table) == truth
    last = lmscli("kalman - --get solution", *model.flags(), stdin=table).out
    assert list(map(Decimal, last.split())) == truth[-1][:2]


def test_a_model_may_change_with_a_column(monkeypatch):
    monkeypatch.setattr("lmscli.solver.exactness.EXACT_BITS", 200)
    generator = random.Random(0)
    rows = [(generator.randint(1, 4), generator.randint(-99, 99)) for _ in range(80)]
    models = [
        Model(*map(np.array, ([[1, dt], [0, 1]], [[1, 0]], [[0, 0], [0, dt]], [[row]], [[1, 0], [0, 1]], [[0], [0]])))
        for row, (dt, _) in enumerate(rows, 1)
    ]
    models = [Model(*(matrix.astype(object) for matrix in model)) for model in models]
    command = 'kalman - --F "1 dt; 0 1" --H "1 0" --Q "0 dt" --R row --prior-cov 1'
    track = printed_track(command, stdin="dt,y\n" + as_text(rows, ",", "\n"))
    assert track == true_track(models, [row[1:] for row in rows])


@pytest.mark.slow
def test_a_settled_filter_keeps_every_digit():
    # From its steady state this filter is x ← x/2 + 3y/8, with a variance of 3/8.
    values, x = [random.Random(step).randint(-99, 99) for step in range(2_500)], Fraction(0)
    for value in values:
        x = x / 2 + Fraction(3, 8) * value
    command = "kalman - --F 0.8 --H 1 --Q 0.36 --R 1 --prior-cov 100"
    last = lmscli(command, "--format=csv", stdin="\n".join(map(str, values))).out.splitlines()[-1]
    with mpmath.workdps(40):
        truth = [2_500, rounded(mpmath.mpf(x.numerator) / x.denominator), rounded(mpmath.sqrt(0.375))]
    assert list(map(Decimal, last.split(","))) == truth


def test_the_covariance_stays_definite_where_floats_lose_it():
    command = 'kalman --F "eye(2)" --H "1 1; 1 1+1e-12" --Q 0 --R 1e-24 --prior-cov 1 --count 300 --digits 40'
    with mpmath.workdps(100):
        small = mpmath.mpf(10) ** -12
        sensors = mpmath.matrix([[1, 1], [1, 1 + small]])
        truth = (mpmath.eye(2) + 300 * sensors.T * sensors / small**2) ** -1
        expected = [rounded(truth[row, column], 40) for row in range(2) for column in range(2)]
    assert list(map(Decimal, lmscli(command, "--get=covariance").out.split())) == expected


def test_a_state_that_is_measured_without_noise_has_no_variance_in_a_long_run(monkeypatch):
    monkeypatch.setattr("lmscli.solver.exactness.EXACT_BITS", 50)
    found = lmscli(TRACK.replace("--R 2", "--R 0"), "--count=100", "--get=covariance").out.split()
    assert found == ["0", "0", "0", f"{1 / Decimal(12).sqrt():.17f}"]


def test_symbols_give_kays_running_mean():
    result = solved('kalman --F 1 --H 1 --Q 0 --R s --prior-cov p --y "a b" --verify')
    assert exact(result["solution"]) == ["p*(a + b)/(2*p + s)"]


def test_a_complex_model_conjugates():
    result = solved('kalman --F i --H "2i" --Q 0 --R 1 --prior-cov 1 --y 5 --verify')
    assert (exact(result["solution"]), exact(result["covariance"])) == (["-2*i"], [["1/5"]])


def test_noise_may_differ_by_step_and_enter_through_a_matrix():
    assert exact(solved('kalman --F 1/2 --H 1 --Q 2 --R "1 1/2" --prior-cov 1 --count 2')["gains"]) == [
        ["9/13"],
        ["113/139"],
    ]
    through, whole = (
        solved(f'kalman --F "1 1; 0 1" --H "1 0" --R 1 --prior-cov 1 --count 2 {noise}')["covariance"]
        for noise in ('--G "1/2 1" --Q 4', '--Q "1 2; 2 4"')
    )
    assert through == whole


@pytest.mark.parametrize("table", ["y\n1\nNA\n0\n", 'y\n1\n""\n0\n', "t,y\n1,1\n2,\n3,0\n", "t,y\n1,1\n,\n3,0\n"])
def test_a_gap_in_a_table_or_a_pipe_is_a_step(table):
    expected = solved(SCALAR, "--y", "1 ? 0")
    assert expected["innovations"][1] == [None] and exact(expected["gains"][1]) == ["0"]
    assert solved(SCALAR, "-", stdin=table)["history"] == expected["history"]
    lines = lmscli(SCALAR, "-", "--follow", "--json", stdin=table).out.splitlines()
    assert [json.loads(line, parse_float=Decimal)["solution"] for line in lines] == expected["history"]


def test_row_counts_typed_steps_and_n_is_a_constant():
    command = "kalman --F 1/2 --H 1 --Q 2 --prior-cov 1 --count 2 --get gains --exact --R"
    assert lmscli(command, "(1/2)^(row - 1)").out.split() == ["9/13", "113/139"]
    assert "n is taken as a constant" in lmscli(command, "n").err


def test_one_row_of_h_may_be_typed_as_a_column():
    assert solved(TRACK.replace('"1 0"', '"1; 0"'), "--y", "1 2") == solved(TRACK, "--y", "1 2")


def test_a_forecast_is_the_estimate_after_missing_measurements():
    ours, padded = solved(TRACK, "--y", "1 2", "--ahead=2", "--steps"), solved(TRACK, "--y", "1 2 nan nan")
    assert (ours["forecast"], ours["forecast_covariance"]) == (padded["solution"], padded["covariance"])


def test_residuals_hold_each_prediction_and_innovation():
    lines = lmscli('kalman --F 1 --H 2 --Q 0 --R 12 --prior-cov 1 --prior-mean 1 --y "10 nan" --residuals -').out
    header, *rows = csv.reader(io.StringIO(lines))
    assert header == ["step", "x", "std_error_x", "measured_y", "fitted_y", "residual_y"]
    assert [row[:2] + row[3:] for row in rows] == [["1", "2", "10", "2", "8"], ["2", "2", "", "4", ""]]


@pytest.mark.parametrize(
    ("answer", "hint"),
    [
        ("gains.1=1/2", "--first update"),
        ("gains.1=81/181", "Q was left out"),
        ("gains.1=19/29", "F was not squared"),
        ("gains.1=1629/2810", "one-step predictor"),
        ("covariances.1=1.81", "before the update"),
        ("history.2=181/281", "the step before"),
        ("smoothed.1=181/281", "no later measurement"),
    ],
)
def test_a_slip_is_named(answer, hint):
    assert hint in solved(SCALAR, "--y", "1 2 0", "--smooth", "--check", answer, status=1)["checks"][0]["hint"]


def test_a_list_of_matrices_is_checked_stacked_or_nested():
    command = 'kalman --F "1 1; 0 1" --H "1 0" --Q 1 --R 1 --prior-cov 1 --count 2 --check'
    for answer in ("3/4 1/4; 1/4 7/4; 4/5 2/5; 2/5 39/20", "[[[3/4,1/4],[1/4,7/4]],[[4/5,2/5],[2/5,39/20]]]"):
        assert solved(command, f"covariances={answer}")["checks"][0]["verdict"] == "correct"
    assert solved(command, "covariances=3/4 1/4; 1/4 7/4; 4/5 2/5; 2/5 2", status=1)["checks"][0]["wrong_entries"] == [
        8
    ]


@pytest.mark.parametrize(
    ("command", "table", "status", "words"),
    [
        (f'{TRACK} --y "1 2; 3 4"', "", 2, "H has 1 row"),
        (f'{TRACK} --y "1 2" --B "1; 1"', "", 2, "--u is missing"),
        (f'{TRACK} --y "1 2 3" --B "1; 1" --u "1 2"', "", 2, "there are 3 steps"),
        (TRACK, "", 2, "no measurements"),
        (f"{TRACK} --count 2 --get solution", "", 3, "needs measurements"),
        (f"{TRACK} --count 1e7", "", 2, "past the limit"),
        (f"{TRACK} - --follow --smooth", "1\n", 2, "cannot be used together"),
        (f"{TRACK} -", "t,height\n1,2\n2,3\n", 2, "--y"),
        (f"{TRACK} -", "y\n1\n\n2\n3\n", 2, "Write NA"),
        (f"{TRACK} - --B '1 1' --u a", "a,y\n1,2\n,3\n", 2, "line 3: a is missing"),
        ("kalman - --F 1 --H 1 --Q q --R 1 --prior-cov 1", "q,y\n1,2\n-1,3\n", 2, "line 3: --Q is negative"),
        ('kalman --F 1 --H 1 --Q 0 --R 0 --prior-cov 1 --y "1 2"', "", 3, "Step 2: This measurement cannot occur"),
        ("kalman --F 1 --H 1 --Q 0 --R 1 --prior-cov inf --y 1", "", 2, "--limit"),
    ],
)
def test_a_faulty_problem_is_refused(command, table, status, words):
    assert words in refused(command, status=status, stdin=table)


def test_the_plot_has_the_track_its_band_and_the_measurements():
    text = lmscli(TRACK, "--y", "1 2 nan 4", "--smooth", "--plot").text
    assert all(words in text for words in ("±2 standard errors", "measured", "filtered", "smoothed"))
