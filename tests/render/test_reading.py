"""Whole results read as a book's do: in one notation, with the kind of number that the problem was set in."""

import io
import re

import pytest
from rich.console import Console

from lmscli.render.terminal import Page
from lmscli.render.tex.prose import prose
from lmscli.report.document import Display, Math, Paragraph, Tabular
from lmscli.report.style import Style
from tests.support import lmscli, solved, value_of

BAND = 'mmse --model "Theta ~ Uniform(0,1); X ~ Uniform(0, 2*Theta)" --estimate Theta --from X'
MEASURED = 'ls --x "1.13 2.27 3.31 4.49" --y "2.71 4.83 7.19 9.02"'


def drawn(*blocks, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    Console(file=stream, width=80).print(Page(blocks))
    stream.seek(0)
    return stream.read()


@pytest.mark.slow
def test_a_greek_name_is_its_letter_everywhere_but_in_json():
    text = lmscli(f"{BAND} --steps --verify --plot").out
    assert "Θ" in text and not re.search(r"Theta|<=|\*|\^", text)
    assert "Theta" in str(solved(BAND)["posterior"])


def test_the_titles_of_a_sheet_are_set_too_but_for_the_users_own(tmp_path):
    sheet = tmp_path / "sheet.toml"
    sheet.write_text('title = "Theta*2"\ncommand = "linear-lms"\nvar-theta = 1\nnoise-var = 1\n')
    assert lmscli("run", sheet).out.startswith("Theta*2: Linear LMS estimator of Θ from X")


def test_a_terminal_without_unicode_gets_the_plain_grammar():
    assert drawn(Display([Math("sqrt(2)*sigma1^2")]), encoding="ascii").strip() == "sqrt(2)*sigma1^2"


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("So Aθ = b.", "So A theta = b."),
        ("Pₙ = λPₙ₋₁aₙᵀ", "P_n = lambda P_(n-1) a_n^T"),
        ("Σσ⁴ and λⁿ⁻ᵏ", "sum sigma^4 and lambda^(n-k)"),
        ("ŝ[n], θ̂₁, ȳ, côte", "s_hat[n], theta_hat1, y_bar, cote"),
    ],
)
def test_notation_is_spelled_in_ascii(text, spelled):
    assert drawn(Paragraph(text), encoding="ascii").strip() == spelled


def test_measured_data_get_decimals_unless_exact_values_are_asked_for():
    assert not re.search(r"√|\d/\d", lmscli(MEASURED).out)
    assert re.search(r"√\d{6}", lmscli(f"{MEASURED} --exact").out)
    assert "√210/10 ≈ 1.44914" in lmscli('ls --x "0 1 2 3" --y "1 3 2 6"').out


def test_a_short_file_of_integers_is_an_exercise_and_a_long_one_is_measured(tmp_path):
    for repeats, is_exact in ((1, True), (20, False)):
        (tmp_path / "points.csv").write_text("x,y\n" + "0,1\n1,3\n2,2\n3,6\n" * repeats)
        assert ("9/10 = 0.9" in lmscli("ls --x x --y y", tmp_path / "points.csv").out) == is_exact


@pytest.mark.parametrize(("rho", "line"), [("0.6", "70 - 0.48·65 = 38.8"), ("3/5", "70 - (12/25)·65 = 194/5")])
def test_the_working_keeps_to_the_numbers_of_the_problem(rho, line):
    assert line in lmscli(f"linear-lms --mean-theta 70 --mean-x 65 --sd-theta 12 --sd-x 15 --rho {rho} --steps").text


def test_a_sum_that_is_subtracted_gets_brackets():
    line = Style().equation(["mse = 1 − ", value_of("1 - sqrt(19)/20"), " − ", value_of("-2"), " − ", value_of("1/3")])
    assert line.as_text() == "mse = 1 − (1 - sqrt(19)/20) − (-2) − 1/3"


def test_the_moments_of_several_observations_are_named_one_by_one():
    text = lmscli('linear-lms --model "T, U, V ~ Normal(1, 1); X1 = T + U; X2 = V" --estimate T --from X1,X2').text
    assert "E[X₁] 2 E[X₂] 1" in text and "cov(T, X₁) 1 cov(T, X₂) 0" in text


def test_constants_come_before_variables():
    assert (
        "E[nΘ]"
        in lmscli(
            'linear-lms --model "Theta ~ Uniform(0,1); X ~ Binomial(n, Theta)" --estimate Theta --from X --steps'
        ).out
    )


def test_a_column_lines_up_at_its_signs():
    rows = [[["a"], ["7/6 ≈ 1.17"], ["-1"]], [["b"], ["-13/6 ≈ -2.17"], ["2"]]]
    assert drawn(Tabular(["", "x", "y"], rows)).splitlines()[2:] == ["a    7/6 ≈ 1.17   -1", "b  -13/6 ≈ -2.17   2"]


@pytest.mark.parametrize(
    ("text", "tex"),
    [
        ("A line solves AᵀA θ = Aᵀb.", r"A line solves \(A^{\mathsf{T}}A\,\theta = A^{\mathsf{T}}b\)."),
        ("Take r_x[k], a lag of A.", r"Take \(r_{x}[k]\), a lag of \(A\)."),
        ("where Ã = A + ΔA", r"where \(\tilde{A} = A + \Delta A\)"),
        ("No t_values for time (s)", r"No t\_values for time (s)"),
    ],
)
def test_latex_sets_the_notation_in_a_sentence(text, tex):
    assert prose(text) == tex


def test_latex_sets_conditions_and_filters_as_mathematics():
    symbolic = lmscli("linear-lms --var-theta sigma^2 --noise-var 1 --format latex").out
    assert r"Holds if $\sigma > 0$" in symbolic
    wiener = lmscli('wiener --signal-acf "0.8^k" --noise-var 1 --taps 2 --format latex').out
    assert r"\frac{17}{42}\,x[n] + \frac{5}{21}\,x[n - 1]" in wiener
