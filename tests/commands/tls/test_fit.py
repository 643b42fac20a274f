"""Total least squares, against NumPy's SVD."""

import numpy as np
import pytest

from tests.support import exact, floats, refused, solved, typed


def by_svd(table):
    _, values, rows = np.linalg.svd(table, full_matrices=False)
    vector = rows[-1].conj()
    return -vector[:-1] / vector[-1], values


@pytest.mark.parametrize("seed", range(24))
def test_agrees_with_the_svd(seed):
    random = np.random.default_rng(seed)
    shape = 7, seed % 4 + 2
    table = random.integers(-20, 21, shape) + 1j * random.integers(-9, 10, shape) * (seed % 3 == 0)
    cells = [[f"{int(z.real)}+({int(z.imag)})*i" for z in row] for row in table]
    left, right = typed([row[:-1] for row in cells]), typed([row[-1] for row in cells])
    for flags, means in ((("--A", "--b"), None), (("--x", "--y"), table.mean(axis=0))):
        result = solved("tls --verify", flags[0], left, flags[1], right)
        slopes, values = by_svd(table if means is None else table - means)
        expected = slopes if means is None else [means[-1] - means[:-1] @ slopes, *slopes]
        assert np.allclose(floats(result["solution"]), expected)
        assert np.allclose(floats(result["singular_values"]), values)
        assert floats(result["rss"]) == pytest.approx(values[-1] ** 2)
        assert (None not in exact(result["solution"])) == (shape[1] == 2)


def test_a_large_table_is_streamed_to_a_surd(tmp_path):
    random = np.random.default_rng(0)
    table = np.round(random.normal(size=(60_000, 2)) @ [[2, 1], [0, 1]] + [5, 3], 4)
    np.savetxt(tmp_path / "cloud.csv", table, "%.4f", ",", header="x,y", comments="")
    result = solved("tls --verify", tmp_path / "cloud.csv")
    assert floats(result["solution"])[1] == pytest.approx(by_svd(table - table.mean(axis=0))[0][0], rel=1e-12)
    assert "sqrt" in exact(result["solution"])[1]


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        ('--x "1 3 1 3" --y "1 1 7 7"', "line is vertical: x = 2."),
        ('--x "5 5 5" --y "1 2 4"', "line is vertical: x = 5."),
        ('--x "1 -1" --y "3 3" --no-intercept', "line is vertical: x = 0."),
        ('--x "1 2; 2 3; 3 4; 4 5" --y "1 0 2 5"', "plane is vertical: x1 - x2 = -1."),
        ('--A "1 0; 0 0; 0 0" --b "1 1 1"', "ends in 0"),
    ],
)
def test_no_solution(problem, reason):
    assert reason in refused(f"tls {problem}", status=3)


def test_a_round_cloud_has_many_lines():
    result = solved('tls --x "1 3 1 3" --y "1 1 3 3" --verify --check "equation=y = x"')
    assert (exact(result["solution"]), result["unique"]) == (["2", "0"], False)
    assert solved('tls --x "1 3 1 3" --y "1 1 3 3" --check "equation=y = x + 1"', status=1)


def test_too_few_rows_give_the_minimum_norm():
    result = solved('tls --A "1 2 3" --b 14 --verify')
    assert (exact(result["solution"]), exact(result["rss"]), result["unique"]) == (["1", "2", "3"], "0", False)
