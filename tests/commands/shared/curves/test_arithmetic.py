import mpmath
import numpy as np
import pytest

from lmscli.commands.shared.curves.arithmetic import FLOATS

pytestmark = pytest.mark.filterwarnings("ignore:invalid value")  # the search runs with such warnings off


@pytest.mark.parametrize(
    ("name", "reference", "orders", "places"),
    [
        ("uppergamma", mpmath.gammainc, [-1.5, 0, 0.5], [0.5, 3]),
        ("uppergamma", mpmath.gammainc, [172], [400, 500]),
        ("lowergamma", lambda order, x: mpmath.gammainc(order, 0, x), [-0.5, 2, 175], [0.5, 3]),
    ],
)
def test_orders_that_scipy_lacks_agree_with_mpmath(name, reference, orders, places):
    found = FLOATS[name](np.array(orders)[:, None], np.array(places, float))
    wanted = [[float(reference(order, x).real) for x in places] for order in orders]
    assert found == pytest.approx(np.array(wanted), rel=1e-10)


def test_a_single_value_at_such_an_order():
    assert FLOATS["uppergamma"](np.float64(-1), np.float64(2)) == pytest.approx(float(mpmath.gammainc(-1, 2)))
