import pytest

from tests.support import lmscli, refused, solved

MOMENTS = "linear-lms --mean-theta 7/9 --mean-x 11/9 --var-theta 37/162 --var-x 37/162 --cov 61/324"
SMALL = "linear-lms --mean-theta 1 --mean-x 2 --var-theta 5 --var-x 4 --cov 3"
LINE = 'ls --x "0 1 2 3" --y "1 3 2 6"'
WEIGHTED = 'wls --A "1; 1" --b "0 10" --sigma "1 2"'
DEFICIENT = 'ls --A "1 0 1; 1 1 -1; 1 2 -3" --b "6 0 0"'
SQUARED = 'ls --x "1 2 3" --y "1 2 3" --fit "y^2 = a + b*x"'
PAIR = 'linear-lms --var-x "2 1; 1 2" --cov "eye(2)"'
FAR = "linear-lms --var-x 3 --cov 2 --mean-x 70 --mean-theta 48"
SYMBOLIC = "linear-lms --var-theta v --var-x 3v --cov v --mean-theta m/3"


def checks(command, *answers):
    result = lmscli(command, "--json", *(part for answer in answers for part in ("--check", answer)))
    found = solved(command, *(part for answer in answers for part in ("--check", answer)), status=result.status)[
        "checks"
    ]
    assert result.status == any(check["verdict"] == "wrong" for check in found)
    return found


@pytest.mark.parametrize(
    ("command", "answer", "verdict"),
    [
        (MOMENTS, "mse=130/1776", "correct"),
        (MOMENTS, "mse=0.073", "rounded"),
        (MOMENTS, "mse=0.0731", "rounded"),
        (MOMENTS, "mse=7.32e-2", "rounded"),
        (MOMENTS, "mse=0.0733", "wrong"),
        (MOMENTS, "mse=0.07300", "wrong"),
        (MOMENTS, "mse=0.07", "wrong"),
        (MOMENTS, "mse=73/1000", "wrong"),
        (MOMENTS, "mse=10.0 - 9.9", "wrong"),
        (MOMENTS + " --tolerance 0.01", "mse=0.0735", "rounded"),
        (MOMENTS + " --tolerance 0.01", "mse=147/2000", "wrong"),
        (MOMENTS, "intercept=-0.22", "rounded"),
        (MOMENTS, "intercept=-0.24", "wrong"),
        (MOMENTS, "estimator=Θ̂ = (61x - 17)/74", "correct"),
        (MOMENTS, "estimator=((X+1)^2 - X^2 - 1)*61/148 - 17/74", "correct"),
        (MOMENTS, "estimator=0.778 + 0.824(X - 1.222)", "rounded"),
        (MOMENTS, "estimator=0.824X - 17/74", "rounded"),
        (MOMENTS, "estimator=0.824X - 23/100", "wrong"),
        (MOMENTS, "estimator=(61*abs(X) - 17)/74", "wrong"),
        (MOMENTS, "estimator=(61X - 17)/74 + 1e-40*X^2", "wrong"),
        (MOMENTS, "estimator=(61Y - 17)/74", "correct"),
        (MOMENTS, "estimator=(61Y - 16)/74", "wrong"),
        (SYMBOLIC, "mse=v - v^2/(3v)", "correct"),
        (SYMBOLIC, "mse=0.667 v", "rounded"),
        (SYMBOLIC, "mse=0.668 v", "wrong"),
        (SYMBOLIC, "mse=2/3", "wrong"),
        (SYMBOLIC, "estimator=0.333(X + m)", "rounded"),
        (LINE, "solution=[0.9, 1.4]", "correct"),
        (LINE, "solution=0.9; 1.4", "correct"),
        (LINE, "solution=0.9 1.4 0", "wrong"),
        (LINE, "solution.x=7/5", "correct"),
        (LINE, "equation=y = 1.4x + 0.9", "correct"),
        (LINE, "covariance=[147 -63; -63 42]/100", "correct"),
        (LINE, "std_errors=sqrt(1.47) 0.648", "rounded"),
        (LINE, "p_values=0.535 0.163", "rounded"),
        ('lmmse --R "2 1; 1 2" --g "1 1"', "weights=1/3 1/3 0", "wrong"),
        (LINE, "equation=y - 3 = 1.4(x - 1.5)", "correct"),
        (LINE, "equation=10ŷ = 9 + 14x", "correct"),
        (LINE, "equation=0.9 + 1.4x = y", "correct"),
        (LINE, "equation=2y = 0.9 + 1.4x", "wrong"),
        (LINE, "equation=y - 5 = 0.9 + 1.4x", "wrong"),
        (SQUARED, "equation=y^2 = 4x - 10/3", "correct"),
        (SQUARED, "equation=y = sqrt(4x - 10/3)", "correct"),
        (SQUARED, "equation=y = 4x - 10/3", "wrong"),
        (SMALL, "estimator=Theta - 1 = (3/4)(X - 2)", "correct"),
        (SMALL, "estimator=Theta + 3 = (3/4)X - 1/2", "wrong"),
        (PAIR, "estimator=Theta2 = (2X2 - X1)/3; Θ̂1 = (2X1 - X2)/3", "correct"),
        (PAIR, "estimator=Theta2 = (2X1 - X2)/3, Theta1 = (2X2 - X1)/3", "wrong"),
        (FAR, "estimator=48 + 0.67(X - 70)", "rounded"),
        (FAR, "estimator=48.2 + 0.67(X - 70)", "wrong"),
        (FAR + ".2", "estimator=48 + 0.67(X - 70)", "wrong"),
        ('ls --A "1; 2i; 2" --b "1 2 0"', "solution=0.458*exp(-1.33i)", "rounded"),
        ('ls --A "1 2 3; 4 5 6" --b "1 1"', "null_space=0.4082 -0.8165 0.4082", "rounded"),
        ('ls --A "1 2 3; 4 5 6" --b "1 1"', "null_space=0.4082 -0.8175 0.4082", "wrong"),
        ('ls --A "3 1" --b 1', "solution=0.333 0", "rounded"),
        ('ls --A "3 1" --b 1', "solution=0.335 0", "wrong"),
        ('linear-lms --var-x "9 9; 9 9" --cov "1 1"', "estimator=0.111X1", "rounded"),
        ('ls --A "1; i" --b "1 2"', "solution=1/2+i", "wrong"),
        ('project --A "1; i"', "P=1 0; 0 1", "wrong"),
        ('project --A "1; 1"', "P=(1/2)[1 1; 1 1]", "correct"),
        (LINE, "solution=x=1.4, intercept=0.9", "correct"),
        (LINE, "solution=x=0.9, intercept=1.4", "wrong"),
        (LINE, "rss=21/5 = 4.2", "correct"),
        (LINE, "rss=21/5 = 4.4", "wrong"),
        ('ls --A "1" --b 1', "residual_sd=null", "correct"),
        (LINE, "rank=2", "correct"),
        (LINE, "rank=3", "wrong"),
        (LINE, "unique=true", "correct"),
        (LINE, "unique=false", "wrong"),
        (LINE, "case=Overdetermined", "correct"),
        (LINE, "null_space=[]", "correct"),
        (LINE, "null_space=1 1", "wrong"),
        (DEFICIENT, "solution=5 -3 0", "correct"),
        (DEFICIENT, "solution=5 -3 1", "wrong"),
        (DEFICIENT, "null_space=3; -6; -3", "correct"),
        (DEFICIENT, "null_space=0 0 0", "wrong"),
        ('ls --A "1 1 1" --b 3', "null_space=1 -1 0; 2 -2 0", "wrong"),
        ('ls --A "1 1 1" --b 3', "null_space=1 1; -1 1; 0 -2", "correct"),
        ('ls --A "3" --b "1+2i"', "solution=0.33+0.67i", "rounded"),
        ('ls --A "3" --b "1+2i"', "solution=0.33", "wrong"),
        ('linear-lms --var-theta 2 --cov "2 2" --var-x "3 3; 3 3"', "estimator=2*X1/3", "correct"),
        ('linear-lms --var-theta 2 --cov "2 2" --var-x "3 3; 3 3"', "estimator=2*X1/3 + 1", "wrong"),
        ('ls --x "1 2 3" --y "1 0 2" --fit "y = a*sin(x)"', "equation=0.7227 sin(x)", "rounded"),
    ],
)
def test_verdicts(command, answer, verdict):
    assert checks(command, answer)[0]["verdict"] == verdict


@pytest.mark.parametrize(
    ("command", "answer", "slip"),
    [
        (SMALL, "coefficients=3/2", "standard deviation"),
        (SMALL, "mse=1.658", "standard deviation"),
        (SMALL, "estimator=2 + 0.6(X - 1)", "roles are swapped"),
        (SMALL, "estimator=3X/4", "means were forgotten"),
        (SMALL, "coefficients=5/8", "Raw moments"),
        (SMALL, "intercept=1/2", "sign"),
        (SMALL, "mse=3", ""),
        (MOMENTS, "mse=0.07", "two significant"),
        (LINE, "solution=0 25/14", "intercept was forgotten"),
        (LINE, "solution=25/14", "intercept was forgotten"),
        (LINE, "solution=0 1/2", "roles are swapped"),
        (LINE, "residual=-0.1 -0.7 1.7 -0.9", "sign"),
        (LINE, "residual_sd=1.183", "degrees of freedom"),
        (LINE, "residual_sd=2.1", "variance"),
        ('ls --x "1 2 3 5" --y "2 3 7 8"', "residual_sd=1.8", "variance in place"),
        ('lmmse --H "1; 2" --prior-cov 4 --noise-cov 9 --at "1 3"', "estimate=14/19", "prior variances"),
        ("linear-lms --var-theta 9 --var-x 16 --rho 0.5", "coefficients=9/32", "ratio of the variances"),
        (WEIGHTED, "solution=5", "ignored"),
        (WEIGHTED, "solution=8", "inverted"),
        (WEIGHTED, "solution=10/3", "not squared"),
        ('ls --A "1; 2i" --b "1, i"', "solution=1/3", "conjugating"),
        ('project --A "1; 1"', "P_perp=1/2 1/2; 1/2 1/2", "P⊥"),
    ],
)
def test_slips(command, answer, slip):
    (check,) = checks(command, answer)
    assert check["verdict"] == "wrong"
    assert slip in check["hint"] if slip else check["hint"] == ""


def test_a_wrong_answer_is_appraised():
    assert "is 5, against the best, 11/4" in checks(SMALL, "estimator=1")[0]["hint"]
    assert "is 6, against the least, 21/5" in checks(LINE, "solution=0 2")[0]["hint"]


def test_wrong_entries_are_marked():
    assert checks(LINE, "fitted=0.9 2.3 3.6 5.1")[0]["wrong_entries"] == [3]
    assert "✗ 3.6" in lmscli(LINE, "--check", "fitted=0.9 2.3 3.6 5.1").out


def test_an_error_is_traced_to_its_first_value():
    last, first, carried = checks(LINE, "rss=1", "normal_rhs=12 26", "solution=0.6 1.6")
    assert "first wrong value" in first["hint"]
    assert "follows from your earlier values" in carried["hint"]
    assert "does not follow" in last["hint"]


@pytest.mark.parametrize(
    ("command", "answers"),
    [
        (LINE, ["dof=3", "residual_sd=sqrt(4.2/3)"]),
        ('lmmse --R "2 1; 1 2" --g "1 0" --power 3', ["weights=2 1", "mse=1"]),
        (SMALL, ["var_estimator=4", "mse=1"]),
        (SMALL, ["rho=1/2", "mse=15/4"]),
        (SMALL, ["coefficients=1/2", "mse=3"]),
    ],
)
def test_an_error_is_carried_by_any_usual_formula(command, answers):
    assert "It follows from" in checks(command, *answers)[-1]["hint"]


@pytest.mark.parametrize(("intercept", "verdict"), [("-1", "correct"), ("-3/2", "wrong")])
def test_other_coefficients_need_their_own_intercept(intercept, verdict):
    command = 'linear-lms --var-x "1 1; 1 1" --cov "1 1" --mean-x "1 2"'
    assert [each["verdict"] for each in checks(command, f"intercept={intercept}", "coefficients=1 0")] == [
        verdict,
        "correct",
    ]


def test_dividing_samples_by_n_less_one():
    result = solved("linear-lms - --estimate y --from x --check var_x=1", stdin="x,y\n0,1\n1,3\n2,2\n", status=1)
    assert "N − 1" in result["checks"][0]["hint"]


def test_what_cannot_be_checked():
    assert "solution" in refused(f"{LINE} --check soluton=1")
    assert "what is estimated" in refused(f"{LINE} --check 'equation=x = 0.9 + 1.4x'")
    assert "Did you mean solution.x?" in refused(f"{LINE} --check x=1.4")
    assert "needs a key" in refused(f"{LINE} --check 4.2")
    assert "--var-theta" in refused("linear-lms --var-x 4 --cov 3 --check mse=1", status=3)
