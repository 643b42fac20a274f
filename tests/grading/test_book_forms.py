"""Answers written as in a book: a fraction before its factor, arithmetic on matrices, and a function on the left."""

import pytest

from tests.grading.marking import cases, verdicts

POINTS = '--x "0 1 2 3 4" --y "9.8 6.1 3.7 2.2 1.4"'
TABLE = {
    "linear-lms --mean-theta 1 --mean-x 2 --var-theta 5 --var-x 4 --cov 3": """
        correct correct correct: estimator=3/4 X - 1/2 & estimator=1 + 3/4(x - 2) & rho=3/10 sqrt(5)
        wrong wrong: estimator=3/2 X - 2 & rho=3/7 sqrt(5)
        refused: rho=3/2 sqrt(5)
    """,
    'expect --model "X ~ Uniform(1,2); Y ~ Uniform(0,1/X)" --of "E[Y|X]"': """
        refused: values=1/2 X
        refused: values=1/2X
    """,
    'ls --x "0 1 2 3" --y "1 3 2 6"': """
        correct correct: solution=inv([4 6; 6 14])*[12; 25] & solution=[4 6; 6 14]⁻¹ [12; 25]
        correct correct: solution=1/20 [14 -6; -6 4][12; 25] & solution=[1; 1] + 1/10 [-1; 4]
        correct: solution=([1 1 1 1; 0 1 2 3][1 1 1 1; 0 1 2 3]')^-1 [12; 25]
        correct correct: covariance=2.1 inv([4 6; 6 14]) & normal_matrix=[4 6] [6 14]
        wrong wrong: solution=inv([4 6; 6 14]) [12; 26] & equation=log(y) = 0.9 + 1.4x
        refused: solution=[4 6; 2 3]^-1 [12; 25]
    """,
    f'nls {POINTS} --fit "y = a*exp(-k*x)"': """
        rounded rounded: equation=ln y = 2.2853 - 0.4886x & equation=log10(y) = 0.99249 - 0.21219x
        wrong: equation=log(y) = 2.2953 - 0.4886x
    """,
    f'ls {POINTS} --fit "log(y) = a + b*x"': """
        rounded rounded: equation=ln y = 2.287 - 0.4912x & equation=log10(y) = 0.9933 - 0.2133x
        rounded wrong: equation=y = 9.847*0.6119^x & equation=log10(y) = 2.287 - 0.4912x
    """,
    'mmse --model "X ~ Normal(0,1); T ~ Normal(X,1)" --estimate "exp(T)" --from X': """
        correct wrong: estimator=exp(T) = exp(X + 1/2) & estimator=exp(T) = exp(X)
    """,
}


@pytest.mark.parametrize(("command", "answers", "expected"), cases(TABLE))
def test_verdicts(command, answers, expected):
    assert verdicts(command, *answers) == expected
