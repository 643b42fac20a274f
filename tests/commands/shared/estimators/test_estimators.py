import pytest

from tests.support import exact, refused, solved, value_of


def test_symbolic_sensors_weight_by_precision():
    result = solved('linear-lms --mean-theta m --var-theta v --noise-var "a b"')
    assert value_of(result["estimator"][0]["exact"]).equals(value_of("(m/v + X1/a + X2/b)/(1/v + 1/a + 1/b)"))
    assert result["symbols"] == ["a", "b", "m", "v"]
    assert "a*b + a*v + b*v != 0" in result["conditions"]


def test_symbolic_correlation():
    result = solved("linear-lms --sd-theta s --sd-x t --rho r")
    assert value_of(result["coefficients"][0][0]["exact"]).equals(value_of("r*s/t"))
    assert value_of(result["mse"]["exact"]).equals(value_of("s^2*(1 - r^2)"))
    assert {"t > 0", "s > 0"} <= set(result["conditions"])


def test_no_intercept_uses_raw_moments():
    result = solved("linear-lms --mean-theta 2 --mean-x 1 --var-theta 3 --var-x 1 --cov 1 --no-intercept")
    assert exact([*result["estimator"], result["mse"]]) == ["(3/2)*X", "5/2"]


def test_raw_joint_moments_and_named_observations():
    command = 'linear-lms --names "U V W" --mean "1 1 0" --joint-moments "3 2 1; 2 3 0; 1 0 2" --estimate U --from W,V'
    assert (
        exact(solved(command, "--at", "V=3, W=4")["estimate"])
        == exact(solved(command, "--at", "4 3")["estimate"])
        == ["4"]
    )


def test_samples_divide_by_n():
    result = solved('linear-lms - --estimate y --from "x, x^2" --at x=3', stdin="x,y\n-1,1\n0,0\n1,1\n")
    assert exact([*result["estimate"], result["var_theta"][0][0]]) == ["9", "2/9"]


def test_a_constant_observation():
    result = solved("linear-lms --mean-theta 3 --var-theta 2 --var-x 0 --cov 0")
    assert (exact(result["estimator"]), result["unique"], result["rho"]) == (["3"], False, None)


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("linear-lms --var-theta 1 --var-x 1 --cov 2", "semidefinite"),
        ("linear-lms --var-x -1 --cov 0", "negative"),
        ('linear-lms --var-x "1 1; 1 1" --cov "1 2"', "semidefinite"),
        ("linear-lms --sd-theta 1 --sd-x 1 --rho 1.2", "correlation"),
        ("linear-lms --sd-x 1 --rho 0.5", "--var-theta"),
        ('linear-lms --var-x "1 2" --cov "1 1"', "diag"),
        ('linear-lms --var-theta 9 --var-x "eye(2)" --cov "1 1 1"', "1×2"),
        ("linear-lms --var-x X --cov 1", "name of an observation"),
        ("linear-lms --var-x 1 --cov 1 --from X", "no effect"),
        ("linear-lms --var-x a --cov 1 --assume a<0", "negative"),
        ("linear-lms --var-x a --cov 1 --assume b>0", "no symbol b"),
        ("linear-lms --var-x a --cov 1 --assume a>2 --set a=1", "cannot hold"),
        ("linear-lms --var-x a --cov 1 --assume 1<=a<=1", "--set"),
        ("linear-lms --R 1 --g 1", "lmscli lmmse"),
        ("lmmse --var-x 1", "lmscli linear-lms"),
        ("lmmse --R 1 --g 2 --power 1", "semidefinite"),
        ('lmmse --R "2, i; i, 2" --g "1 1"', "Hermitian"),
        ('project --A "1 2 3"', "--onto"),
        ('project --A "1; 2" --W "1 0"', "positive definite"),
        ('project --A "1 2 3" --onto null --b "1 2"', "2 entries"),
    ],
)
def test_refusals(command, says):
    assert says in refused(command)
