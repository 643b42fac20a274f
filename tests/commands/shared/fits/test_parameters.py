"""Where many answers are right, a rounded one passes as rounded, and a near miss does not."""

import pytest

from tests.support import solved

UPRIGHT = "--x '3 3' --y '1 1'"
WAVE = "nls --x '0 1 2 3 4 5' --y '0 1.8 1.36 -0.77 -1.94 -0.69' --fit 'y = a*sin(w*x)'"


@pytest.mark.parametrize(
    ("command", "key", "right", "rounded", "wrong"),
    [
        ("ls --A '3 3' --b 1", "solution", "1/3 0", "0.333 0", "0.335 0"),
        ("rls --A '3 3' --b 1", "solution", "1/3 0", "0.333 0", "0.335 0"),
        ("tls --A '3 3' --b 1", "solution", "1/3 0", "0.333 0", "0.335 0"),
        (f"tls {UPRIGHT}", "solution", "0 1/3", "0 0.333", "0 0.335"),
        ("wiener --rx '3 3' --rdx '1 1'", "taps", "1/3 0", "0.333 0", "0.335 0"),
        ("wiener --rx '3, 3i' --rdx '1, i'", "taps", "0, i/3", "0, 0.333i", "0, -0.333i"),
        ("ls-filter --x '3 3 3' --d '1 1 1' --taps 2", "taps", "0 1/3", "0 0.333", "0 0.335"),
        *((f"{name} {UPRIGHT}", "equation", "x/3", "0.333x", "0.335x") for name in ("ls", "rls", "tls")),
        ("nls --x '1 2' --y '2.25 4.5' --fit 'y = a^2*x' --start a=1", "solution", "-3/2", None, "-1"),
        # SciPy's curve_fit gives a = 1.942, w = 1.184, and so both signs may be turned.
        (WAVE, "solution", None, "-1.9 -1.2", "-2 -1.2"),
        (WAVE, "equation", None, "-1.9*sin(-1.2x)", "-1.9*sin(1.2x)"),
    ],
)
def test_another_right_answer_is_judged_as_the_shown_one_is(command, key, right, rounded, wrong):
    answers = {"correct": right, "rounded": rounded, "wrong": wrong}
    answers = {verdict: answer for verdict, answer in answers.items() if answer}
    checks = solved(command, *(f"--check={key}={answer}" for answer in answers.values()), status=1)["checks"]
    assert [check["verdict"] for check in checks] == list(answers)


def test_the_tolerance_holds_for_another_minimum():
    assert solved(WAVE, "--check", "solution=-1.99 -1.21", "--tolerance", "0.05")["checks"][0]["verdict"] == "rounded"
