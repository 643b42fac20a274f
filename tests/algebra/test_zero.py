"""Zeros, near-zeros and ties, against answers that are known by construction."""

import random
import time
from decimal import Decimal

import mpmath
import pytest
from flint import arb, ctx, fmpq, fmpq_mat

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.elimination import rank, solve
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import scalar
from lmscli.algebra.scope import InDoubt, Scope, settle
from lmscli.errors import NoAnswer
from tests.support import lmscli, refused, solved, typed, value_of

GAPS = [1000, 5000]


def printed(command, key, digits=9):
    result = lmscli(command, "--get", key, "--digits", digits)
    assert result.status == 0, result.text
    return result.out.strip()


def is_near(text, wanted):
    return abs(mpmath.mpf(text) / wanted - 1) < 1e-8


def residual_of_last_row(rows):
    """The rss when the response is 1 in the last row and 0 in the others: one less that row's leverage."""
    design = mpmath.matrix(rows)
    last = design[design.rows - 1, :]
    return 1 - (last * mpmath.inverse(design.T * design) * last.T)[0]


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("command", ["ls", "rls", "wls --weights 1"])
def test_one_response_off_by_a_tiny_amount_gives_its_rss(command, gap):
    places = random.Random(gap).sample(range(1, 30), 5)
    problem = f"{command} --x '{typed(places)}' --fit 'y = a + b*sin(x)' --y '3, 3, 3, 3, 3"
    wanted = residual_of_last_row([[1, mpmath.sin(x)] for x in places]) * mpmath.mpf(10) ** (-2 * gap)
    assert is_near(printed(f"{problem} + 1e-{gap}'", "rss"), wanted)
    assert printed(f"{problem}'", "rss") == "0"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "term"),
    [(2020, "1 - exp(-x)"), (11600, "1 - exp(-x)"), (60, "erf(x)"), (1200, "tanh(x)")],
)
def test_a_column_that_is_nearly_constant_keeps_the_rank(start, term):
    points = f"ls --x '{typed(range(start, start + 4))}' --y '1 6 9 10'"
    assert printed(f"{points} --fit 'y = a + b*({term})'", "rank") == "2"
    assert printed(f"{points} --fit 'y = a + b*({term}) + c*(2 - 3*({term}))'", "rank") == "2"


@pytest.mark.parametrize("gap", GAPS)
def test_a_difference_of_the_third_order_keeps_the_rank(gap):
    points = f"ls --x '{typed(f'{k}e-{gap}' for k in range(1, 6))}' --y '1 6 9 10 3'"
    assert printed(f"{points} --fit 'y = a + b*x + c*sin(x)'", "rank") == "3"
    assert printed(f"{points} --fit 'y = a + b*sin(x)^2 + c*cos(2x)'", "rank") == "2"


def test_each_pivot_lowers_the_threshold_for_the_next():
    terms = " + ".join(f"c{k}*exp({k}*x)" for k in range(7))
    places = typed(f"{k}e-400" for k in range(8))
    assert printed(f"ls --x '{places}' --y '1 6 9 10 3 1 1 2' --fit 'y = {terms}'", "rank") == "7"


@pytest.mark.parametrize("seed", range(6))
def test_the_rank_of_a_product_at_any_scale(seed):
    generator = random.Random(seed)
    true_rank, scale = generator.randint(1, 3), fmpq(10) ** generator.choice([-3000, 0, 3000])
    left, right = ([generator.randrange(1, 10**6) for _ in range(4 * true_rank)] for _ in range(2))

    def ranks():
        factors = (Matrix.filled(4, true_rank, [scalar(k).numeric().sqrt() for k in each]) for each in (left, right))
        product = next(factors) @ next(factors).T * scalar(scale)
        return rank(product), rank(product + Matrix.diagonal([0, 0, 0, scalar(scale / 10**1000)]))

    assert settle(Scope, ranks)[0] == (true_rank, true_rank + 1)


@pytest.mark.parametrize(
    ("command", "key", "wanted"),
    [
        ("tls --x '1 2 3' --y '1, 2, 3 + 1e-1000'", "rss", "8.33333333e-2002"),
        ("project --A '1, 1; 1, cos(1e-2000); sin(1), sin(1); exp(1), exp(1); log(2), log(2)'", "rank", "2"),
        ("lmmse --R '1, cos(1e-2000); cos(1e-2000), 1' --g '1 0'", "coefficients", "1e+4000 -1e+4000"),
        ("ls --A '1, 0; 0, sin(1e-1000); 0, 0' --b '1 1 1' --svd", "singular_values", "1 1e-1000"),
        ("expect --model 'X ~ Gamma(3, 1)' --of 'P(X < 1e-5000)'", "values", "1.66666667e-15001"),
    ],
)
def test_tiny_differences_in_other_commands(command, key, wanted):
    assert printed(command, key) == wanted


def test_a_nonlinear_fit_that_is_nearly_perfect():
    problem = "nls --x '0 1 2 3' --fit 'y = a*exp(b*x)' --y '1, 2, 4, 8"
    wanted = residual_of_last_row([[2**x, x * 2**x] for x in range(4)]) * mpmath.mpf(10) ** -2000
    assert is_near(printed(f"{problem} + 1e-1000'", "rss"), wanted)
    assert printed(f"{problem}'", "rss") == "0"


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("1 - erf(160)", lambda: mpmath.erfc(160)),
        ("1 - tanh(12000)", lambda: 2 * mpmath.exp(-24000)),
        ("sin(1e-5000) - 1e-5000", lambda: -mpmath.mpf("1e-15000") / 6),
        ("sin(1)^2 + cos(1)^2 - 1 + exp(-30000)", lambda: mpmath.exp(-30000)),
    ],
)
def test_a_constant_that_cancels_far_down(text, wanted):
    assert is_near(decimal_text(value_of(text), 12), wanted())


def test_what_no_precision_decides_has_no_answer():
    assert "cannot be told from zero" in refused("ls --A 1 --b '[1 - erf(10^6)]'", status=3)
    flat = "ls --x '1e6 2e6 3e6' --y '1 2 5' --fit 'y = a + b*erf(x)' --get rank"
    assert "cannot be told from zero" in refused(flat, status=3)


@pytest.mark.parametrize(
    ("text", "is_zero"),
    [
        ("sin(2a) - 2*sin(a)*cos(a)", True),
        ("abs(a) - max(a, -a)", True),
        ("floor(a) + ceil(-a)", True),
        ("sin(2a) - 2*sin(a)*cos(a) + exp(-9000)*cos(a)", False),
        ("tanh(5000 + a^2) - 1", False),
        ("floor(a^2/1000)", False),
        ("max(a*b, 1000) - 1000", False),
        ("asin(sin(a/100)) - a/100", False),
    ],
)
def test_symbolic_identities(text, is_zero):
    assert value_of(text).is_zero() == is_zero


def test_a_ball_from_rationals_is_decided_by_its_residue():
    generator, size = random.Random(1), 20
    square = Matrix(fmpq_mat(size, size, [generator.randrange(-99, 100) for _ in range(size**2)]))
    truth = [fmpq(0), fmpq(1, 10**3000), *(fmpq(k, 7) for k in range(2, size))]
    right = square @ Matrix.column(list(map(scalar, truth)))

    def entry(place):
        return settle(Scope, lambda: decimal_text(solve(square.numeric(), right)[place, 0], 6))

    (zero, scope), (tiny, _) = entry(0), entry(1)
    assert (zero, tiny) == ("0", "1e-3000")
    assert scope.bits < 3000  # by its size alone, this zero would take 60,000 bits


def test_a_fit_too_large_to_solve_exactly_has_its_rss():
    generator = random.Random(2)
    places = [fmpq(generator.randrange(10**6, 9 * 10**6), 10**6) for _ in range(62)]
    # With one row to spare, the residual lies along the weights of the divided difference.
    weights = [1 / mpmath.fprod(float(x - other) for other in places if other != x) for x in places]
    responses = [generator.randrange(-9, 10) for _ in places]
    wanted = mpmath.fdot(weights, responses) ** 2 / mpmath.fdot(weights, weights)
    assert is_near(printed(f"ls --x '{typed(places)}' --y '{typed(responses)}' --degree 60", "rss"), wanted)


@pytest.mark.parametrize(
    ("problem", "wanted"),
    [
        ("--A 1 --b '[1.2345 - exp(-9000)]'", "1.234"),
        ("--A 1 --b '[exp(-9000) - 1.2345]'", "-1.234"),
        ("--A 1 --b '[1.2345 - (sqrt(10^90 + 1) - 10^45)]'", "1.234"),
        ("--A 1 --b '[1.2345*(sin(1)^2 + cos(1)^2)]'", "1.235"),
        ("--x '2020 2020' --y '9.9995 9.9995' --fit 'y = a*(1 + exp(-x))'", "9.999"),
        ("--x '1 2' --y '9.9995 9.9995' --fit 'y = a*(sin(x)^2 + cos(x)^2)'", "10"),
    ],
)
def test_only_a_true_tie_is_rounded_away_from_zero(problem, wanted):
    assert printed(f"ls {problem}", "solution", 4) == wanted


def test_a_short_deadline_changes_no_value():
    def late():
        scope = Scope()
        scope.deadline = time.monotonic() - 1
        return scope

    tiny = scalar(fmpq(1, 10**1000))
    assert settle(late, lambda: decimal_text((1 + tiny.numeric()) - 1, 6))[0] == "1e-1000"


@pytest.mark.parametrize(("ball", "failure"), [("0 +/- 1e-30", InDoubt), ("3 +/- 2", NoAnswer), ("nan", NoAnswer)])
def test_a_ball_that_no_precision_narrows_is_not_printed(ball, failure):
    attempts = []

    def attempt():
        attempts.append(ctx.prec)
        return decimal_text(scalar(arb(ball)), 6)

    with pytest.raises(failure):
        settle(Scope, attempt)
    assert len(attempts) <= 3


def test_a_file_is_not_finished_with_a_value_in_doubt():
    written = []

    def finish(value):
        written.append(decimal_text(value, 6))

    settle(Scope, lambda: (1 + scalar(fmpq(1, 10**1000)).numeric()) - 1, finish)
    assert written == ["1e-1000"]


def test_following_tells_a_zero_from_what_an_old_row_leaves():
    rows = "".join(f"{k % 7},{2 * (k % 7)}\n" for k in range(400))
    command = "rls - --follow --forgetting 1/64 --get solution.1"
    assert lmscli(command, stdin=f"x,y\n{rows}").out.splitlines()[-1] == "0"
    result = lmscli(command, stdin=f"x,y\n3,1\n{rows}")
    assert (result.status, result.out.splitlines()[-1]) == (0, "null")
    assert "0" not in result.out.split()[2:] and "no digit of them is certain" in result.text


def test_following_stops_where_it_cannot_tell_the_rank():
    command, rows = "rls - --follow --fit 'y = a + b*(1 - exp(-x))' --get solution.2", "x,y\n2020,1\n2021,6\n"
    result = lmscli(command, stdin=rows)
    assert result.status == 3 and "At row 2" in result.text
    slope = lmscli(command, "--digits", 2000, stdin=rows).out.split()[-1]
    assert is_near(slope, 5 / (mpmath.exp(-2020) - mpmath.exp(-2021)))


@pytest.mark.slow
def test_values_past_any_fraction_do_not_end_the_process():
    points = "ls --x '1000000 2000000 3' --y '1 2 5'"
    assert solved(f"{points} --fit 'y = a + b*floor(erfc(x))'")["rss"]["exact"] == "26/3"
    assert Decimal(printed(f"{points} --fit 'y = a + b*erfc(x)'", "rss")) == Decimal("0.5")
    assert "too large" in refused("ls --A 1 --b '[floor(exp(10^6))]'")
    assert value_of("floor(exp(300))").integer == int(mpmath.floor(mpmath.exp(300, prec=600), prec=600))
    assert is_near(decimal_text(value_of("log(2, 1 + 1e-1000)"), 12), mpmath.log(2) * mpmath.mpf(10) ** 1000)


@pytest.mark.parametrize(
    "command",
    [
        "ls --x '2 2 2' --y '1 2 3' --get solution",
        "wls --A '1 1; 1 1' --b '1 2' --weights '1 2' --get solution",
        "rls --A '1 1; 1 1' --b '1 2' --get solution",
        "tls --A '1; 0' --b '0 1' --get solution",
        "lmmse --R '1 1; 1 1' --g '1 1' --get coefficients",
        "project --A '1 1; 1 1' --b '1 2' --get coefficients",
        "wiener --signal-acf '1 1 1' --noise-var 0 --taps 2 --get taps",
    ],
)
def test_a_script_is_told_that_a_solution_is_not_unique(command):
    result = lmscli(command)
    assert result.status == 0, result.text
    assert "Caution:" in result.err and "minimum norm" in result.err


@pytest.mark.parametrize(
    ("formula", "has_twin"),
    [
        ("a*sin(b*x/4)", True),
        ("a*sin(x/2 + b)", True),
        ("a*exp(-(x - b)^2/c^2)", True),
        ("a*exp(b*x)", False),
        ("a*x/(b + x)", False),
    ],
)
def test_a_script_is_told_of_a_symmetric_twin(formula, has_twin):
    result = lmscli(f"nls --x '1 2 3 4 5' --y '1 1.9 2.4 2.6 2.5' --fit 'y = {formula}' --get solution")
    assert result.status == 0, result.text
    assert ("not unique" in result.err) == has_twin


@pytest.mark.parametrize(("last", "wanted"), [("2", "0"), ("2 + 1e-1000", "5e-1001")])
def test_a_residual_in_a_file_is_decided_too(tmp_path, last, wanted):
    path = tmp_path / "residuals.csv"
    problem = f"ls --x '1 1' --y '2, {last}' --fit 'y = a*sin(x)' --get solution"
    assert lmscli(problem, "--residuals", path).status == 0
    assert path.read_text().split(",")[-1].strip() == wanted


def test_independent_rows_are_met_exactly_whatever_their_range():
    result = solved("ls --x '0 1 500' --y '1 2 5' --fit 'y = a + b*exp(-x^2) + c*exp(-(x - 1)^2)'")
    assert [value["exact"] for value in (result["rss"], *result["residual"])] == ["0"] * 4
