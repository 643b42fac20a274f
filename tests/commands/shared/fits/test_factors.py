"""Factors and R's formulas, against design matrices built by hand."""

import numpy as np
import pytest

from tests.support import exact, floats, lmscli, refused, solved

PLOTS = "site,x,y\nb,1,2\na,1,1\nb,2,4\na,3,2\nc,2,9\nc,5,7\n"
FORMULAS = {
    "y ~ x + z": "intercept x z",
    "y ~ x*z - 1": "x z x:z",
    "y ~ x:z + x": "intercept x x:z",
    "y ~ x*site": "intercept x site[south] site[west] x:site[south] x:site[west]",
    "y ~ x:site": "intercept x:site[North] x:site[south] x:site[west]",
    "y ~ 0 + site/x": "site[North] site[south] site[west] site[North]:x site[south]:x site[west]:x",
    "y ~ site + factor(dose) - 1": "site[North] site[south] site[west] dose[10] dose[20]",
    "y ~ relevel(site, ref='west') + C(dose)": "intercept site[North] site[south] dose[10] dose[20]",
    "y ~ (x + z + s)^2 - z:s": "intercept x z s x:z x:s",
    "y ~ . - s - dose": "intercept x z site[south] site[west]",
}


def column(name, trial):
    if ":" in name:
        return np.prod([column(part, trial) for part in name.split(":")], axis=0)
    factor, _, level = name.rstrip("]").partition("[")
    return np.ones(30) if name == "intercept" else 1.0 * (trial[factor].astype(str) == level) if level else trial[name]


def fitted(names, trial):
    return np.linalg.lstsq(np.array([column(name, trial) for name in names]).T, trial["y"], rcond=None)[0]


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_has_the_terms_that_r_gives_it(formula, trial, written):
    result = solved(f"ls {written(**trial)} --fit", formula)
    assert result["parameters"] == FORMULAS[formula].split()
    assert floats(result["solution"]) == pytest.approx(fitted(result["parameters"], trial))


def test_columns_in_x_are_coded_alike_at_any_size(trial, written, either_size):
    names = ["intercept", "site[south]", "site[west]", "x", "dose[10]", "dose[20]"]
    point = "x=2, site=west, dose=10.0; site='North', dose=5, x=0"
    result = solved(f'ls {written(**trial)} --y y --x "site, x, factor(dose)" --predict', point)
    expected = fitted(names, trial)
    assert (result["parameters"], floats(result["solution"])) == (names, pytest.approx(expected))
    assert floats(result["prediction"]) == pytest.approx([expected @ [1, 0, 1, 2, 1, 0], expected[0]])


@pytest.mark.parametrize(
    ("pasted", "own"),
    [
        ("y ~ x + I(x^2)", "y = a + b*x + c*x^2"),
        ("y ~ poly(x, 2, raw=TRUE)", "y = a + b*x + c*x^2"),
        ("log(y) ~ np.log(x) + offset(z)", "log(y) = a + b*log(x) + z"),
        ("y ~ a + b*x**2", "y = a + b*x^2"),
        ("f(x) = a + b*ifelse(x > 4, x, 0)", "y = a + b*if(x > 4, x, 0)"),
        ("y ~ I(x > 4) + I(site == 'west')", "y = a + b*if(x > 4, 1, 0) + c*site[west]"),
        ("y ~ x + site[west]", "y = a + b*x + c*{site[west]}"),
    ],
)
def test_pasted_notation_means_what_it_does_at_home(pasted, own, trial, written):
    command = f"ls {written(**trial)} --get solution --fit"
    assert lmscli(command, pasted).out == lmscli(command, own).out != ""


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x^2", "I(x^2)"),
        ("y ~ x - z", "I(x - z)"),
        ("y ~ x/z", "I(x/z)"),
        ("y ~ 2*x", "I(2*x)"),
        ("y ~ x + rain", "no column rain"),
        ("y ~ x*dosse", "Did you mean dose?"),
        ("y ~ poly(x, 2)", "raw=TRUE"),
        ("y ~ x + y", "both sides"),
        ("y ~ x +", "missing"),
        ("y ~ x + (1|site)", "Random effects"),
        ("y = a + b*factor(dose)", "R's notation"),
    ],
)
def test_what_r_would_read_otherwise_is_refused(formula, words, trial, written):
    assert words in refused(f"ls {written(**trial)} --fit", formula)


def test_only_levels_with_rows_count(written, either_size):
    data = written(PLOTS + "A0,4,NA\n,1,1\n")
    assert "missing" in refused(f"ls {data} --y y --x site")
    command = f"ls {data} --y y --x site --drop-missing --where \"site != 'a'\""
    result = solved(command)
    assert (result["parameters"], exact(result["solution"])) == (["intercept", "site[c]"], ["3", "5"])
    assert "No row that was fitted" in refused(command, "--predict", "a")


def test_levels_are_values_and_none_is_a_treatment(written):
    data = written("cyl,drug,y\n10,none,1\n4,aspirin,2\n4.0,none,4\n10,aspirin,3\n")
    assert solved(f'ls {data} --y y --x "factor(cyl), drug"')["parameters"] == ["intercept", "cyl[10]", "drug[none]"]


def test_names_with_spaces_need_no_braces_in_x(written):
    data = written("Soil type,Block No,y\nwet clay,1,2\nsand,1,3\nwet clay,2,5\nsand,2,7\n")
    result = solved(f'ls {data} --y y --x "Soil type, factor(Block No)"')
    assert result["parameters"] == ["intercept", "Soil type[wet clay]", "Block No[2]"]


def test_levels_are_named_in_constraints_and_derived_quantities(written):
    command = f"ls {written(PLOTS)} --y y --x site"
    assert exact(solved(command, "--derive", "gap = site[c] - site[b]")["derived"]) == ["5"]
    assert solved(command, "--check", "equation=3/2 + 3/2*site[b] + 13/2*site[c]")["checks"][0]["verdict"] == "correct"
    assert exact(solved(command, "--constraint", "site[b] = site[c]")["solution"]) == ["3/2", "4", "4"]


def test_a_file_of_points_may_hold_levels(written):
    points = written("plot,site\n1,c\n2,a\n")
    assert exact(solved(f"ls {written(PLOTS)} --y y --x site --predict @{points}")["prediction"]) == ["8", "3/2"]


def test_names_and_measurements_are_not_taken_for_levels(written):
    many = written(name=[f"n{k // 2}" for k in range(500)], y=range(500))
    assert "limit of 200 levels" in refused(f"ls {many} --y y --x name")
    data = written("mass,who,y\n3 kg,Ann,1\n5 kg,Bo,2\n3 kg,Cy,4\n")
    assert "factor(mass)" in refused(f"ls {data} --y y --x mass")
    assert "factor(who)" in refused(f"ls {data} --y y --x who")


def test_a_yes_or_no_response_is_told_how_to_become_a_number(written):
    data = written("x,ok\n0,no\n1,no\n2,yes\n")
    message = refused(f"ls {data} --y ok --x x")
    assert "ok[yes]" in message and "date" not in message
    assert exact(solved(f"ls {data} --y ok[yes] --x x")["solution"]) == ["-1/6", "1/2"]


def test_a_sum_in_x_is_said_to_be_one_term(trial, written):
    command = f"ls {written(**trial)} --y y --get solution --x"
    assert '--x "x, z"' in lmscli(command, "x + z").err
    assert lmscli(command, "x + 273").err == lmscli(command, "x - z").err == ""
