"""Right answers in other forms, each beside a near miss, for problems with no probability model."""

import random
from fractions import Fraction

import pytest

from tests.grading.marking import cases, verdicts
from tests.support import lmscli, refused, solved, typed

SPACES = {
    'project --A "3; 4" --b "1 2"': """
        correct: basis=3/5 4/5
        correct: basis=-6; -8
        correct: basis=span{(3, 4)}
        wrong: basis=4/5 3/5
        wrong: basis=0 0
        wrong: basis=3 4; 6 8
        correct correct: basis=3/5 4/5 & coefficients=11/5
        correct correct: basis=3/5 4/5 & coefficients=11/25
        correct wrong: basis=3/5 4/5 & coefficients=12/5
        wrong: coefficients=11/5
    """,
    'project --A "1 0; 1 1; 1 2"': """
        correct: basis=1 1 1; -1 0 1
        correct: basis=1 -1; 1 0; 1 1
        correct: basis={(1,1,1), (1,0,-1)}
        correct: basis=1/sqrt(3) 1/sqrt(3) 1/sqrt(3); 1/sqrt(2) 0 -1/sqrt(2)
        correct: basis=0.577 0.577 0.577; -0.707 0 0.707
        rounded: basis=0.267 0.873; 0.535 0.218; 0.802 -0.436
        wrong: basis=0.267 0.873; 0.539 0.218; 0.802 -0.436
        wrong: basis=1 1 1
        wrong: basis=1 1 1; 2 2 2
        wrong: basis=1 1 1; 1 0 1
        undecided: basis.1=1 2 3
    """,
    'project --A "1 2; 2 4" --b "1 0"': """
        correct: basis=1 2
        wrong: basis=1 0; 0 1
        correct: coefficients=1/5 0
        wrong: coefficients=0 1/5
        correct correct: basis=2 4 & coefficients=1/10
    """,
    'project --A "1 1" --onto null --b "1 0"': """
        undecided: coefficients=1/sqrt(2)
        correct correct: coefficients=1/sqrt(2) & basis=1/sqrt(2) -1/sqrt(2)
        correct wrong: basis=2 -2 & coefficients=1/2
    """,
    'project --A "1; i"': """
        correct: basis=i, -1
        wrong: basis=1, -i
    """,
    'project --A "1 0; 0 1" --b "1 2"': """
        correct: P_perp=0
        correct: residual=0
        wrong: projection=0
    """,
    'project --A "1; a"': """
        correct: basis=2, 2a
        wrong: basis=a, 1
    """,
    'ls --A "1 2 3; 4 5 6" --b "1 1"': """
        correct: null_space=span{(1, -2, 1)}
        rounded: null_space=-0.408; 0.817; -0.408
        wrong: null_space=-0.41; 0.85; -0.41
        correct: solution.1=0
        correct correct correct: solution.1=0 & solution.2=-1 & solution.3=1
        wrong wrong: solution.1=0 & solution.2=1
    """,
    'ls --A "1 2 3" --b 6': """
        rounded: null_space=0.894 -0.447 0; 0.359 0.717 -0.598
        undecided: null_space=0.667 -0.333 0; 1.333 -0.667 0
    """,
    'wls --A "1; 1" --b "0 10" --V "2 1; 1 2"': """
        correct: whitener=sqrt(3/2) 1/sqrt(2); 0 sqrt(2)
        correct: whitener=1/sqrt(2) 0; -1/sqrt(6) 2/sqrt(6)
        rounded: whitener=1.366 0.366; 0.366 1.366
        rounded: whitener=0.789 -0.211; -0.211 0.789
        wrong: whitener=1.366 0.369; 0.369 1.366
        wrong: whitener=1.414 0; 0.709 1.225
        wrong: whitener=sqrt(2) 1/sqrt(2); 0 sqrt(3/2)
    """,
    'ls --A "3 0 0; 0 2 0; 0 0 0" --b "1 1 1"': """
        correct: singular_values=0 2 3
        correct: singular_values=3 2
        wrong: singular_values=3
        wrong: singular_values=4 9 0
        wrong: solution.1=1/2
        correct: solution.3=7
    """,
}
WRITING = {
    'ls --x "0 1 2 3" --y "1 3 2 6"': """
        correct: r_squared=70%
        wrong: r_squared=71%
        rounded: intervals=0.9 ± 5.2; 1.4 ± 2.8
        rounded: intervals.x=1.4 +/- 2.79
        wrong: intervals.x=1.4 ± 2.9
        rounded: intervals.x=-1.39 < b < 4.19
        rounded: intervals.x=(-1.39, 4.19)
        correct: std_errors=0.7 sqrt(3); 0.1 sqrt(42)
        correct: residual_sd=0.1 sqrt(210)
        refused: rss=4,2
        refused: rss=4 1/5
        refused: solution=slope=1.4, offset=0.9
        refused: solution=x=1.4
        correct: equation=y(x) = 0.9 + 1.4x
        correct: equation=f(t) = 0.9 + 1.4t
        correct: equation=ŷ = 3 + 1.4(x - 1.5) = 0.9 + 1.4x
        wrong: equation=ŷ = 3 + 1.4(x - 1.5) = 0.8 + 1.4x
        correct: equation=7x - 5y + 4.5 = 0
        correct: normal_matrix=AᵀA = [4 6; 6 14]
        correct: rss=||e||^2 = 21/5 = 4.2
        wrong: rss=||e||^2 = 22/5 = 4.2
        correct: solution=b1=1.4, b0=0.9
        wrong: solution=b0=1.4, b1=0.9
        rounded: intervals=-4.32 -1.39; 6.12 4.19
        correct: equation=0.9 + 1.4t
        wrong: equation=0.8 + 1.4t
        undecided: rss=21/n
        correct: unique=1
        refused: unique=maybe
        correct: case=over-determined
        wrong: case=square
        refused: case=tall
        correct: null_space=0 0
        correct: null_space=∅
    """,
    'ls --x "1 2 4" --y "1 3 2" --fit "y = a + b*log(x)"': """
        correct: equation=3/2 + log2(x)/2
        correct: equation=1 + log(2x)/log(4)
        refused: equation=3/2 + lnx/log(4)
    """,
    'ls --x "1 2 3 4" --y "2 4 9 15" --fit "log(y) = a + b*log(x)"': """
        rounded: equation=y = 1.80*x^1.46
        wrong: equation=y = 1.79*x^1.46
    """,
    'rls --x "0 1 2" --y "1 3 2"': """
        correct: history=null 1 1.5; null 2 0.5
        wrong: history=null 2 0.5; null 1 1.5
    """,
    'lmmse --H "1 0; 1 1" --prior-cov 1 --noise-cov 1': """
        correct: estimator=((2X1 + X2)/5, (2X2 - X1)/5)
        wrong: estimator=((2X2 - X1)/5, (2X1 + X2)/5)
    """,
    'ls --A "1 0; 0 1" --b "1 -1" --nonnegative': """
        correct: active=false true
        wrong: active=true false
    """,
    'ls --A "1 0; 0 1" --b "1 1" --names "a b" --constraint "a + b = 1" --constraint "2a + 2b = 2"': """
        correct: multipliers=-1/2 0
        wrong: multipliers=1/2 0
        undecided: constraints=b + a = 1, 2 = 2a + 2b
    """,
    'linear-lms --var-x "1 1; 1 1" --cov "1 1" --mean-x "0 1"': """
        correct: estimator=x_2 - 1
        wrong: estimator=x_2
        undecided: intercept=0
        correct correct: coefficients=1 0 & intercept=0
        correct wrong: coefficients=0 1 & intercept=0
    """,
    "linear-lms --var-theta v --var-x 3v --cov v --mean-theta a*b": """
        correct: mse=v - v/3 = 2v/3
        wrong: mse=v - v/3 = v/3
        correct: estimator=E[Theta | X] = X/3 + a*b
        correct: estimator=g(y) = y/3 + a*b
        refused: estimator=X/3 + ab
    """,
    'ls --A "1; 1" --b "a 0"': """
        wrong wrong: rss=log(a) & residual_sd=a/sqrt(2)
    """,
    'nls --x "0 1 2 3 4" --y "9.8 6.1 3.7 2.2 1.4" --fit "y = a*exp(-x^2/s^2)" --start "a=9, s=2"': """
        wrong: solution=a, 2
        wrong: solution.s=5
    """,
}
FILTERS = {
    'wiener --signal-acf "0.8^k" --noise-var 1 --taps 2': """
        correct: taps=17/42 + (5/21)*z^-1
        correct: taps=W(z) = 17/42 + (5/21) z^{-1}
        correct: W(z)=(17z + 10)/(42z)
        correct: taps=(17 + 10z⁻¹)/42
        correct: taps=(17 + 10/z)*(1 - 1/z)/(42 - 42/z)
        correct: taps=d̂[n] = (17/42) x[n] + (5/21) x[n-1]
        correct: taps=w[n] = 17/42 δ[n] + 5/21 δ[n−1]
        correct: taps=w[1]=5/21, w[0]=17/42
        rounded: taps=0.405 + 0.238z^-1
        wrong: taps=0.405 + 0.240z^-1
        wrong: taps=5/21 + (17/42)*z^-1
        wrong: taps=17/42 + (5/21)*z
        wrong: taps=17/42 + (5/21)*z^-2
        wrong: taps=17/42 + (5/21)*z^-1 + z^-2/1000
        wrong: taps=(17/42)/(1 - (10/17)*z^-1)
        wrong: taps=W(z) = 17/42
        wrong: taps=17/42 + (5/21)*x[n-1]
        correct: rx=0.8^|k| + delta(k)
        wrong: rx=0.8^k
        correct: rx=0.8 2 0.8
        wrong: rx=2 0.8 2
        correct: rdx=r[k] = 0.8^k
    """,
    'wiener --rx "a^k" --ahead 1 --taps 2': """
        correct: taps=W(z) = a
        wrong: taps=a*z^-1
    """,
    'ls-filter --x "1 1 1 1" --d "1 1 1 1" --taps 2': """
        correct: taps=z^-1
        rounded: taps=0.67 + 0.34z^-1
        wrong: taps=1 + z^-1
    """,
}
MOMENTS = {
    'linear-lms --names "S R" --mean "1 2" --joint-cov "9 6; 6 12" --estimate S --from R': """
        correct correct correct: var(R)=12 & Var[S]=9 & cov(R, S)=6
        correct correct correct: E[R^2]=16 & E[SR]=8 & E[(R - S)^2]=10
        correct correct correct: var(S + 2R)=81 & sd(S)=3 & rho(S,R)=1/sqrt(3)
        correct correct: E[3R - 1]=5 & E[R]^2=4
        wrong wrong wrong: var(R)=9 & E[R^2]=12 & var(S - R)=21
        undecided: E[R^3]=1
        undecided: E[S | R = 1]=1
        refused: var(T)=1
    """,
    'linear-lms --mean-theta 1 --var-theta 4 --noise-var "1 2"': """
        correct correct correct: var(X2)=6 & cov(X1, X2)=4 & E[Θ^2]=5
        correct correct correct: var(X)=5 4; 4 6 & cov(Theta, X)=4 4 & E[X]=1 1
        correct correct correct: cov(X, Theta)=4 4 & E[X*X']=6 5; 5 7 & cov(X2, X)=4 6
        wrong wrong: var(X1)=6 & cov(X2, X)=5 4
        refused: E[X^2]=6 5; 5 7
    """,
    'lmmse --H "1; 2i" --prior-cov 1 --noise-cov 1': """
        correct correct correct: cov(X2, Theta)=2i & cov(Theta, X2)=-2i & E[|X2|^2]=5
        wrong: cov(X2, Theta)=-2i
        undecided: E[X2^2]=5
    """,
    'linear-lms --names "X Y Z" --joint-cov "2 1 0; 1 2 1; 0 1 3" --estimate X --from Y': """
        correct correct wrong: var(Z)=3 & cov(X + Y, Z)=1 & estimator=Z/2
    """,
    "linear-lms --var-x 4 --cov 1": """
        undecided: var(Theta)=1
    """,
    'linear-lms --names "X Y" --mean "1 2" --joint-cov "9 6; 6 12" --estimate X --from Y': """
        refused: var_x=9
        wrong: estimator=X/2
        wrong: var(Y)=9
        refused: mean_x=1
        refused: moment_xx=10
        correct: var_x=12
        wrong: var_x=10
    """,
}
SCALES = {
    "linear-lms --sd-x sigma --var-theta tau^2 --cov c": """
        correct: rho=c/(sigma*tau)
        wrong: rho=-c/(sigma*tau)
    """,
    "linear-lms --var-x sigma^2/n --var-theta 1 --cov 1": "correct: rho=sqrt(n)/sigma",
    'linear-lms --var-x sigma^2 --var-theta 1 --cov 1 --assume "sigma < 0"': "wrong: rho=1/sigma",
    "linear-lms --var-x a^2*v --var-theta v --cov a*v": "wrong: rho=1",
    "linear-lms --var-theta 1 --noise-var sigma^2": "correct: sd(X - Theta)=sigma",
    'ls --A "1; 1" --b "0 1" --noise-var sigma^2': "correct: std_errors=sigma/sqrt(2)",
    'ls --A "1; 1" --b "0 1" --noise-cov "sigma^2*eye(2)"': "correct: std_errors=sigma/sqrt(2)",
    'wls --A "1; 1" --b "0 1" --sigma "s, 2s"': "correct: std_errors=2s/sqrt(5)",
    'wls --A "1; 1" --b "0 1" --weights "1/s^2, 1/s^2"': "correct: whitener=s 0; 0 s",
    "lmmse --H 1 --prior-cov 1 --noise-cov sigma^2": "correct: sd(X - Theta)=sigma",
}


@pytest.mark.parametrize(("command", "answers", "expected"), cases(SPACES | WRITING | FILTERS | MOMENTS | SCALES))
def test_verdict(command, answers, expected):
    assert verdicts(command, *answers) == expected


@pytest.mark.parametrize(
    "command",
    [
        "linear-lms --sd-x sigma --cov 1",
        "linear-lms --var-x 4sigma^2 --cov 1",
        "wiener --signal-acf 0.5^k --noise-var sigma^2 --taps 1",
        "wiener --signal-acf sigma^2*0.5^k --noise-var 1 --taps 1",
        'rls --A "1; 1" --b "0 1" --noise-var sigma^2',
        'wls --A "1; 1" --b "0 1" --sigma sigma',
    ],
)
def test_the_conditions_say_that_a_deviation_is_positive(command):
    assert "sigma > 0" in solved(command)["conditions"]


@pytest.mark.slow
def test_every_rounding_of_another_solution_is_accepted():
    generator = random.Random(5)
    for _ in range(25):
        row = [generator.randint(1, 9) for _ in range(4)]
        free = [Fraction(generator.randint(1000, 9999), 997) for _ in range(3)]
        last = (500 - sum(a * x for a, x in zip(row, free, strict=False))) / row[3]
        command = f'ls --A "{typed([row])}" --b 500'
        cut = [f"{int(x * 100) / 100:.2f}" for x in (*free, last)]
        assert verdicts(command, f"solution={' '.join(cut)}") != "wrong"
        off = [f"{float(x) + 0.02:.2f}" for x in (*free, last)]
        assert verdicts(command, f"solution={' '.join(off)}") == "wrong"


def test_a_key_that_fits_the_target_points_to_its_own_name():
    command = 'linear-lms --names "X Y" --joint-cov "9 6; 6 12" --estimate X --from Y'
    assert "var(X)" in refused(command, "--check", "var_x=9")


def test_a_named_moment_has_its_place_in_the_working():
    command = 'linear-lms --names "S R" --mean "1 2" --joint-cov "9 6; 6 12" --estimate S --from R'
    result = lmscli(command, "--check", "E[R]=2", "--check", "var(R)=16", "--check", "coefficients=3/8")
    assert "carried forward from var(R)" in result.text


def test_moments_of_a_table_go_by_its_columns(tmp_path):
    (tmp_path / "d.csv").write_text("h,w\n1,2\n2,2\n3,5\n")
    command = f'linear-lms {tmp_path / "d.csv"} --estimate w --from "h, h^2"'
    assert (
        verdicts(command, "var(h)=2/3", "cov(h,w)=1", "E[h^2]=14/3", "E[w^2]=11") == "correct correct correct correct"
    )
    assert verdicts(command, "var(h)=1") == "wrong"


@pytest.mark.parametrize("command", ["ls", "nls"])
def test_another_column_does_not_stand_for_the_predictor(tmp_path, command):
    (tmp_path / "d.csv").write_text("h,t,w\n1,5,2\n2,3,4\n3,4,6\n")
    problem = f'{command} {tmp_path / "d.csv"} --fit "w = a*h"'
    assert verdicts(problem, "equation=2s", "equation=2t") == "correct wrong"


def test_null_is_not_right_for_a_value_that_is_only_too_long_to_list(tmp_path):
    (tmp_path / "d.csv").write_text("x,y\n" + "".join(f"{k},{k % 7}\n" for k in range(10_001)))
    assert verdicts(f"ls {tmp_path / 'd.csv'}", "fitted=null") == "undecided"
