"""The Kalman filter's results under the names, and in the forms, that a book gives them."""

import pytest

from tests.support import floats, lmscli, refused, solved

STEADY = "kalman --F a --H 1 --Q q --R r --steady"


def test_a_steady_filter_in_symbols_is_shown_in_terms_of_its_gain():
    text = lmscli(STEADY).text
    assert "W(z) = K/(1 - a(1 - K)z⁻¹)" in text
    assert "Holds if q > 0, r > 0." in text


@pytest.mark.parametrize(("a", "q", "transfer"), [("0", "1", "1/2"), ("4/5", "9/25", "3/(8 - 4/z)")])
def test_its_transfer_function_holds_for_every_transition(a, q, transfer):
    formula = lmscli(STEADY, "--get", "transfer").out.strip().replace("sqrt", "√")
    formula = formula.replace("a", f"({a})").replace("q", f"({q})").replace("r", "1")
    found = solved(
        f"kalman --F {a} --H 1 --Q {q} --R 1 --steady", "--check", f"W(z)={formula}", "--check", f"H(z)={transfer}"
    )
    assert [check["verdict"] for check in found["checks"]] == ["correct", "correct"]


@pytest.mark.parametrize("count", [2, 70])
def test_the_gain_is_that_of_the_last_step(count):
    command = f'kalman --F "1 1; 0 1" --H I --Q 0 --R "1 2" --prior-cov 1 --count {count}'
    assert floats(solved(command, "--get", "gain")) == floats(solved(command, "--get", f"gains.{count}"))


def test_k_and_p_can_be_checked_by_those_names():
    found = solved("kalman --F 1 --H 1 --Q 0 --R 2 --prior-cov 1 --count 2 --check K=1/4 --check P=1/2")
    assert [check["verdict"] for check in found["checks"]] == ["correct", "correct"]


def test_a_column_of_decimals_has_no_sign_before_each():
    lines = lmscli('kalman --F 0.9 --H 1 --Q 1 --R 1 --prior-cov 1 --y "1 2 0"').out.splitlines()
    assert ["2", "1.43678"] in map(str.split, lines)


def test_markdown_has_no_empty_formula():
    assert "| $$" not in lmscli("kalman --F 0.8 --H 1 --Q 0.36 --R 1 --steady --format markdown").out


def test_a_picture_after_plot_is_pointed_to_plot_file():
    assert "--plot-file track.png" in refused("kalman --F 1 --H 1 --Q 1 --R 1 --steady --plot track.png")


def test_a_factor_with_a_cosine_is_written_the_way_round_that_is_positive():
    command = 'kalman --F "cos(w), -sin(w); sin(w), cos(w)" --H "1 0" --Q 0 --R 1 --prior-cov I --count 2'
    assert lmscli(command, "--get", "covariance.1.1").out.strip() == "(2 - cos(w)^2)/(4 - cos(w)^2)"
