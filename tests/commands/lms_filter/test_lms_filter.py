"""Widrow's LMS filter, against a plain loop in fractions and in long decimals."""

import random
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from fractions import Fraction
from operator import mul

import numpy as np
import pytest

from lmscli.solver.adaptive.drift import Overshoots, _product_bits
from tests.support import exact, floats, fractions, lmscli, refused, solved, typed

SHORT = 'lms-filter --x "1 2 0 -1 3" --d "1 1 2 1 -1" --taps 2'


def plain_loop(x, d, size, step, offset=None):
    """Return the taps after each sample, and the errors."""
    taps, window, history, errors = [0] * size, [0] * size, [], []
    for sample, wanted in zip(x, d, strict=True):
        window = [sample, *window[:-1]]
        errors.append(wanted - sum(map(mul, taps, window)))
        energy = 1 if offset is None else offset + sum(value * value.conjugate() for value in window)
        if energy:
            taps = [w + step * errors[-1] * value.conjugate() / energy for w, value in zip(taps, window, strict=True)]
        history.append(taps)
    return history, errors


def signals(seed, count, form="{:.3f}"):
    draw = random.Random(seed).gauss
    x = [draw(0, 1) for _ in range(count + 1)]
    pairs = [(form.format(new), form.format(new - old / 2 + draw(0, 0.1))) for new, old in zip(x[1:], x, strict=False)]
    table = "x,d\n" + "".join(f"{x},{d}\n" for x, d in pairs)
    return table, *([Decimal(pair[side]) for pair in pairs] for side in (0, 1))


def to_17_digits(values):
    return list(map(Context(17, ROUND_HALF_UP).plus, values))


@pytest.mark.parametrize("seed", range(9))
def test_a_short_run_is_exact(seed):
    generator = random.Random(seed)
    x, d = ([Fraction(generator.randint(-2, 2), 2) for _ in range(7)] for _ in "xd")
    size, step, offset = (
        generator.randint(1, 4),
        Fraction(1, generator.randint(2, 9)),
        [None, 0, Fraction(1, 8)][seed % 3],
    )
    more = "" if offset is None else f"--normalized --offset {offset}"
    result = solved(f"lms-filter --taps {size} --step {step} --verify {more}", f"--x={typed(x)}", f"--d={typed(d)}")
    assert (fractions(result["history"]), fractions(result["errors"])) == plain_loop(x, d, size, step, offset)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "offset", "form"),
    [("0.02", None, "{:.3f}"), ("0.5", "0.001", "{:.18e}"), ("0.3", None, "{:.17g}"), ("0.8", None, "{:.2f}")],
    ids=["stable", "normalized", "in bursts", "divergent"],
)
def test_every_digit_of_a_long_run_is_right(step, offset, form):
    table, x, d = signals(1, 3_000, form)
    with localcontext(prec=1_200 if step == "0.8" else 80):
        history, errors = plain_loop(x, d, 4, Decimal(step), offset and Decimal(offset))
        truth = to_17_digits([*history[-1], errors[2_000], sum(map(mul, errors, errors)) / len(x)])
    more = f"--normalized --offset {offset}" if offset else ""
    result = lmscli(f"lms-filter - --taps 4 --step {step} {more} --get taps,errors.2001,mse", stdin=table)
    assert list(map(Decimal, result.out.split())) == truth


@pytest.mark.slow
def test_a_followed_filter_that_often_overshoots_keeps_its_digits(monkeypatch):
    monkeypatch.setattr("lmscli.cli.following._SPARE_BITS", 60)
    monkeypatch.setattr("lmscli.solver.adaptive.drift._CHEAP_BITS", 8)
    monkeypatch.setattr("lmscli.solver.adaptive.drift._STRETCH_SAMPLES", 64)
    table, x, d = signals(2, 1_500)
    with localcontext(prec=80):
        truth = to_17_digits(plain_loop(x, d, 2, Decimal("0.5"))[0][-1])
    last = lmscli("lms-filter - --taps 2 --step 0.5 --follow --get taps", stdin=table).out.splitlines()[-1]
    assert list(map(Decimal, last.split())) == truth


@pytest.mark.parametrize("seed", range(6))
def test_the_bound_on_a_product_of_steps_holds(seed):
    generator, size, divisor = random.Random(seed), 3, 40 * (seed + 1)
    inputs, product, bits = [generator.randint(-9, 9) for _ in range(60 + size - 1)], np.eye(size), {}
    for place in range(60):
        window = np.array(inputs[place : place + size])
        product = product - np.outer(window, window @ product) / divisor
        if window @ window > 2 * divisor:
            bits[place] = np.log2(window @ window / divisor - 1)
    bound = _product_bits([Overshoots(inputs, 1, [divisor] * 60, bits)])
    assert np.log2(np.linalg.norm(product, 2)) <= bound <= sum(bits.values()) + 1e-6


@pytest.mark.slow
def test_a_tap_that_fades_is_not_taken_for_zero():
    table = "x,d\n" + "1,0\n" * 2_100
    result = lmscli("lms-filter - --taps 1 --step 0.5 --start 1 --get taps", stdin=table)
    assert [Decimal(result.out)] == to_17_digits([Context(50).power(2, -2_100)])


def test_complex_samples_are_conjugated_in_the_update(monkeypatch):
    monkeypatch.setattr("lmscli.solver.exactness.EXACT_BITS", 40)
    generator = random.Random(3)
    x, d = ([complex(generator.randint(-2, 2), generator.randint(-2, 2)) for _ in range(40)] for _ in "xd")
    result = solved("lms-filter --taps 2 --step 0.1 --verify", f"--x={typed(x)}", f"--d={typed(d)}")
    assert result["taps"][0]["exact"] is None
    assert np.allclose(floats(result["history"]), plain_loop(x, d, 2, 0.1)[0], rtol=1e-12)


@pytest.mark.parametrize("command", ["lms-filter --step 0.05", "rls --prior-cov 10"])
def test_a_predictor_has_the_delayed_signal_as_its_input(command, monkeypatch):
    x = [random.Random(time).randint(-9, 9) / 4 for time in range(20)]
    expected = solved(command, "--taps=2", f"--x={typed([0, 0, *x[:-2]])}", f"--d={typed(x)}")["taps"]
    assert solved(command, "--taps=2", "--ahead=2", f"--x={typed(x)}")["taps"] == expected
    monkeypatch.setattr("lmscli.inputs.tables.layout.body.SMALL_BYTES", 20)
    monkeypatch.setattr("lmscli.inputs.tables.series._BLOCK_BYTES", 20)
    assert solved(command, "-", "--taps=2", "--ahead=2", stdin="\n".join(map(str, x)))["taps"] == expected


def test_the_step_may_be_a_symbol():
    assert exact(solved("lms-filter --x 2 --d 3 --taps 2 --step mu")["taps"]) == ["6*mu", "0"]


@pytest.mark.parametrize(
    ("more", "limit"), [("--step 0.3", None), ("--step 0.4", "0.333333"), ("--step 2 --normalized", "below 2")]
)
def test_a_step_past_the_limit_gets_a_caution_that_gives_it(more, limit):
    result = lmscli(f"{SHORT} {more} --get taps")
    assert result.status == 0 and (limit in result.err and "diverge" in result.err if limit else not result.err)


def test_a_burst_gets_a_caution_though_the_mean_power_is_low():
    table = "x,d\n" + "0.1,1\n" * 200 + "3,1\n" * 6
    assert "2/‖x‖² ≈ 0.222222" in lmscli("lms-filter - --taps 1 --step 1 --get taps", stdin=table).err


def test_taps_past_all_bounds_are_no_answer():
    message = refused("lms-filter - --taps 1 --step 1e9", stdin="x,d\n" + "1,1\n" * 1_500, status=3)
    assert "diverges" in message and "= 2." in message


@pytest.mark.parametrize(
    ("answer", "hint"),
    [
        ("history.1=0.2 0", "doubled"),
        ("history.1=-0.1 0", "subtracted"),
        ("errors.1=0.9", "after the update"),
        ("history.2=0.2 0.1", "waited"),
    ],
)
def test_a_slip_is_named(answer, hint):
    assert hint in solved(SHORT, "--step=0.1", "--check", answer, status=1)["checks"][0]["hint"]


def test_residuals_and_the_learning_curve():
    assert lmscli(SHORT, "--step=0.1", "--residuals", "-").out.splitlines()[:3] == [
        "n,x,d,fitted,residual",
        "0,1,1,0,1",
        "1,2,1,0.2,0.8",
    ]
    assert "Learning curve" in lmscli(SHORT, "--step=0.1", "--plot").out


@pytest.mark.parametrize(
    ("command", "table", "words"),
    [
        (f"{SHORT} --step 0", "", "above 0"),
        (f"{SHORT} --step 1 --offset 1", "", "--offset has no effect"),
        ('lms-filter --x "1 2" --d 1 --taps 1 --step 1', "", "x has 2 samples"),
        ("lms-filter - --taps 1 --step 1", "x,d\n1,1\n2,\n", "every sample"),
        ("lms-filter - --taps 1 --step 1", "x,d\n" + "0.1234567,0.7654321\n0.2,0.5\n" * 4_000 + "-999,1\n", "-999"),
    ],
    ids=["step", "offset", "lengths", "gap", "sentinel"],
)
def test_a_faulty_problem_is_refused(command, table, words):
    assert words in refused(command, stdin=table)


def test_a_followed_filter_skips_no_sample():
    result = lmscli("lms-filter - --follow --taps 1 --step 0.1", stdin="x,d\n1,1\n,\n2,2\n")
    assert result.status == 2 and "line 3" in result.text


def test_the_help_tells_it_from_linear_lms():
    assert "not linear-lms" in lmscli("lms-filter --help").text
