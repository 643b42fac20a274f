import mpmath
import pytest
from scipy import stats

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.scalar import scalar
from lmscli.algebra.scope import Scope
from lmscli.solver import distributions
from tests.support import value_of


@pytest.mark.parametrize("dof", [1, 7, 99, 100, 1500, 10**6, 10**7])
@pytest.mark.parametrize("t", ["0.001", "1.5", "9", "30"])
def test_tails_agree_with_scipy(dof, t):
    value = value_of(t)
    assert float(distributions.t_tail(value, dof)) == pytest.approx(2 * stats.t.sf(float(t), dof), rel=1e-7, abs=0)
    assert float(distributions.f_tail(value, 20, dof)) == pytest.approx(stats.f.sf(float(t), 20, dof), rel=1e-7, abs=0)


@pytest.mark.parametrize(("dof", "t"), [(150, 2), (150, 400), (4000, 25)])
def test_thirty_digits_of_a_tail_agree_with_mpmath(dof, t):
    with mpmath.workdps(80):
        wanted = mpmath.betainc(dof / 2, 0.5, 0, mpmath.mpf(dof) / (dof + t * t), regularized=True)
        assert abs(mpmath.mpf(decimal_text(distributions.t_tail(value_of(str(t)), dof), 30)) / wanted - 1) < 1e-29


@pytest.mark.parametrize("dof", [1, 2, 30, 10**6, None])
@pytest.mark.parametrize("level", ["0.001", "0.5", "0.68", "0.95", "0.999999"])
def test_quantiles_agree_with_scipy(dof, level):
    wanted = (stats.norm if dof is None else stats.t(dof)).isf((1 - float(level)) / 2)
    assert float(distributions.t_quantile(value_of(level), dof)) == pytest.approx(wanted, rel=1e-7)


def test_the_tail_of_a_tiny_statistic_falls_short_of_one_by_the_right_amount():
    # With two degrees of freedom, P(|T| > t) = 1 − t/√(2 + t²).
    with Scope(60).entered():
        tiny = scalar(1) / 10**30
        shortfall = 1 - distributions.t_tail(tiny, 2)
        assert float(shortfall / tiny) == pytest.approx(2**-0.5, rel=1e-14)
