"""I as the identity matrix."""

import pytest

from tests.support import refused, solved

KALMAN = 'kalman --y "1 2; 3 5" --prior-mean "0 1"'


@pytest.mark.parametrize(
    ("typed", "written_out"),
    [
        (
            f'{KALMAN} --F I --H I --Q "0.1 I" --R I/2 --prior-cov "I + [1 1; 1 1]"',
            f'{KALMAN} --F "1 0; 0 1" --H "1 0; 0 1" --Q 0.1 --R 1/2 --prior-cov "2 1; 1 2"',
        ),
        (
            "kalman --F I_2 --H 2*I_2 --Q I --R I2 --prior-cov I --count 2",
            'kalman --F "1 0; 0 1" --H "2 0; 0 2" --Q 1 --R 1 --prior-cov 1 --count 2',
        ),
        ('kalman --F 1 --H 1 --Q I --R "4 I" --steady', "kalman --F 1 --H 1 --Q 1 --R 4 --steady"),
        ('project --A I --W "4 2; 2 2" --qr', 'project --A "1 0; 0 1" --W "4 2; 2 2" --qr'),
        ('lmmse --R "[1 1; 1 1] + 3*I" --g "1 2"', 'lmmse --R "4 1; 1 4" --g "1 2"'),
        ('lmmse --H I --prior-cov "1 2" --noise-cov 3I', 'lmmse --H "1 0; 0 1" --prior-cov "1 2" --noise-cov 3'),
        ('wls --A "1; 2" --noise-cov "9 I"', 'wls --A "1; 2" --noise-cov 9'),
        ('wls --A "1; 2" --noise-cov I2 --set I2=9', 'wls --A "1; 2" --noise-cov 9'),
    ],
)
def test_i_is_the_identity_of_the_size_that_the_problem_needs(typed, written_out):
    assert solved(typed) == solved(written_out)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("kalman --F 0.5*I --H 1 --Q 1 --R 1 --steady", "I is ambiguous"),  # it could be the imaginary unit
        ('kalman --F "1 1; 0 1" --H "1 0" --Q "I(2)" --R 1 --steady', "I is ambiguous"),  # it is not 2·I
        ('ls --A "1 I; 2 3" --b "1 2"', "I is ambiguous"),
        ('ls --A "1; 2" --b "1 I"', "I is ambiguous"),
        ('kalman --F "1 1; 0 1" --H "1 0" --Q I_3 --R 1 --steady', "is 3×3, but needs 2"),
    ],
)
def test_an_i_that_could_be_something_else_is_refused(command, message):
    assert message in refused(command)
