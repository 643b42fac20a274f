"""Known errors in x and y, and the error bars of tls, against a fit in which every true x is a parameter too."""

from decimal import Decimal

import mpmath
import numpy as np
import pytest
from scipy.optimize import least_squares

from lmscli.algebra.scope import Scope
from lmscli.commands.tls.options import Tls
from lmscli.engine.registry import report_of
from lmscli.inputs.given import Given
from tests.support import floats, lmscli, refused, solved, typed

VALUES = {"x": "1 2 3 4 5", "y": "2.2 3.9 6.4 7.7 10.5", "sigma_x": ".1 .1 .2 .3 .5", "sigma": ".4 .2 .2 .3 .1"}
POINTS = "tls --x '{x}' --y '{y}'".format(**VALUES)
YORK = POINTS + " --sigma-x '{sigma_x}' --sigma '{sigma}'".format(**VALUES)
X, Y, SX, SY = (np.array(text.split(), float) for text in VALUES.values())


def spaced(values):
    return " ".join(map(str, values))


def full_fit(x, y, sx, sy, r=0):
    """The estimate, its covariance and χ², with a row of `x` for each point."""
    count = x.shape[1] + 1

    def residuals(unknowns):
        true = unknowns[count:].reshape(x.shape)
        across, up = (true - x) / sx, (unknowns[0] + true @ unknowns[1:count] - y) / sy
        return np.concatenate([across.ravel(), (up - r * across[:, 0]) / np.sqrt(1 - r * r)])

    start = [*np.linalg.lstsq(np.column_stack([y**0, x]), y)[0], *x.ravel()]
    fit = least_squares(residuals, start, "cs", method="lm", xtol=1e-15, ftol=1e-15)
    return fit.x[:count], np.linalg.inv(fit.jac.T @ fit.jac)[:count, :count], 2 * fit.cost


def assert_agrees(result, estimate, covariance, rss):
    np.testing.assert_allclose(floats(result["solution"]), estimate, rtol=1e-6)
    np.testing.assert_allclose(floats(result["covariance"]), covariance, rtol=1e-5)
    assert floats(result["rss"]) == pytest.approx(rss, rel=1e-10)


@pytest.mark.parametrize(("width", "is_correlated"), [(1, False), (1, True), (2, False)])
def test_seeded_fits_agree_with_the_full_problem(width, is_correlated):
    random = np.random.default_rng(width)
    true, sx, sy = (
        random.uniform(0, 10, (9, width)),
        random.integers(1, 9, (9, width)) / 10,
        random.integers(1, 9, 9) / 10,
    )
    x, y = random.normal(true, sx).round(2), random.normal(3 - true.sum(1) * 2, sy).round(2)
    r = random.integers(-8, 9, 9) / 10 if is_correlated else 0
    more = ["--sigma-x", typed(sx.tolist())]
    more += ["--correlation", spaced(r)] if is_correlated else []
    result = solved("tls --verify --steps", "--x", typed(x.tolist()), "--y", spaced(y), "--sigma", spaced(sy), *more)
    assert_agrees(result, *full_fit(x, y, sx, sy, r))
    assert result["chi2"] == result["rss"] and result["dof"] == 8 - width


def test_plain_error_bars_are_those_of_equal_errors_of_estimated_size():
    estimate, covariance, rss = full_fit(X[:, None], Y, 1, 1)
    assert_agrees(solved(POINTS, "--verify"), estimate, covariance * rss / 3, rss)


def test_every_digit_is_right():
    with mpmath.workdps(60):
        rows = [[*map(mpmath.mpf, row)] for row in zip(*(text.split() for text in VALUES.values()), strict=True)]

        def chi2(a, b):
            return sum((y - a - b * x) ** 2 / (sy**2 + b**2 * sx**2) for x, y, sx, sy in rows)

        root = mpmath.findroot(lambda *at: [mpmath.diff(chi2, at, order) for order in ((1, 0), (0, 1))], (0, 2))
        expected = [Decimal(mpmath.nstr(value, 40)) for value in root]
    assert [each["value"] for each in solved(YORK, "--digits", 40)["solution"]] == expected


def test_the_special_cases_have_the_digits_of_wls_and_of_plain_tls():
    def digits(command, key):
        return [each["value"] for each in solved(command)[key]]

    for key in ("solution", "std_errors"):
        weighted = f"{POINTS} --sigma '{VALUES['sigma']}'"
        assert digits(f"{weighted} --sigma-x 0", key) == digits(weighted.replace("tls", "wls"), key)
    assert digits(f"{POINTS} --sigma 3 --sigma-x 3", "solution") == digits(POINTS, "solution")


def test_the_lower_of_two_minima_is_found_though_the_ordinary_fit_leads_to_the_other():
    x, y, sx, sy = np.array([[-3, 3, -1, 1], [-3, 3, 2, -2], [2, 2, 0.1, 0.1], [2, 2, 0.1, 0.1]])
    result = solved("tls", "--x", spaced(x), "--y", spaced(y), "--sigma-x", spaced(sx), "--sigma", spaced(sy))
    assert floats(result["ls_solution"])[1] > 0 > floats(result["solution"])[1]


def test_columns_groups_and_derived_quantities(tmp_path):
    path = tmp_path / "points.csv"
    rows = [f"{run},{x},{y},{sx},{sy}" for run in "ab" for x, y, sx, sy in zip(X, Y, SX, SY, strict=True)]
    path.write_text("\n".join(["run,t,v,dt,dv", *rows, "a,9,9,NA,1"]))
    command = "tls --x t --y v --sigma-x dt --sigma dv --by run --drop-missing --derive 'root = -intercept/t'"
    first, second = solved(command, path)["groups"]
    assert first["covariance"] == second["covariance"] == solved(YORK)["covariance"]
    (a, b), covariance = floats(first["solution"]), floats(first["covariance"])
    gradient = np.array([-1 / b, a / b**2])
    assert floats(first["derived_std_errors"]) == pytest.approx([np.sqrt(gradient @ covariance @ gradient)])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--sigma 1", "--sigma-x is missing"),
        ("--sigma-x 1", "--sigma is missing"),
        ("--sigma-x '1 -1 1 1 1' --sigma 1", "--sigma-x is negative at point 2"),
        ("--sigma-x '1 1' --sigma 1", "has 2 values"),
        ("--sigma-x 'x, y' --sigma 1", "names 2 columns"),
        ("--sigma-x 'x - 1' --sigma 0", "no error in x or in y at point 1"),
        ("--sigma-x 1 --sigma 1 --correlation 1", "between -1 and 1"),
        ("--sigma-x s --sigma 1", "needs numbers"),
    ],
)
def test_refusals(arguments, words):
    assert words in refused(f"{POINTS} {arguments}")


@pytest.mark.slow
def test_each_x_may_have_its_own_value_or_column():
    table = "u,v,y,du,dv\n" + "".join(f"{u},{u * u % 7},{y},0.1,0.3\n" for u, y in zip(X, Y, strict=True))
    command = "tls - --x 'u, v' --y y --sigma 0.2 --sigma-x"
    first, *others = (solved(command, each, stdin=table)["covariance"] for each in ("du, dv", "0.1 0.3", "du, 0.3"))
    assert others == [first, first] and first != solved(command, "du", stdin=table)["covariance"]


def test_a_vertical_line_is_no_fit():
    assert "vertical" in refused("tls --x '1 3 1 3' --y '1 1 7 7' --sigma 1 --sigma-x 1", status=3)


def test_slips_are_named():
    weighted = np.polyfit(X, Y, 1, w=1 / SY)[::-1]
    rescaled = np.array(floats(solved(YORK)["std_errors"])) * floats(solved(YORK)["reduced_chi2"]) ** 0.5
    for key, values, words in (
        ("solution", weighted, "y alone"),
        ("solution", full_fit(X[:, None], Y, SY[:, None], SX)[0], "swapped"),
        ("std_errors", rescaled, "rescaled"),
    ):
        assert words in solved(YORK, "--check", f"{key}={spaced(values.round(5))}", status=1)["checks"][0]["hint"]


@pytest.mark.parametrize("key", ["solution", "chi2", "covariance", "correction"])
def test_verification_fails_on_a_wrong_value(key):
    def spoiled(value):
        return [spoiled(item) for item in value] if isinstance(value, list) else value * 1001 / 1000

    with Scope().entered():
        report = report_of("tls", Tls({name: [Given(text, name)] for name, text in VALUES.items()}))
        compute = report.entries[key].compute
        report.entries[key] = report.entries[key]._replace(compute=lambda: spoiled(compute()))
        assert not all(identity.holds() for identity in report.identities())


def test_the_plot_has_error_bars_and_a_band():
    text = lmscli(YORK, "--plot").text
    assert "± σ" in text and "95% band" in text
