import pytest

from lmscli.errors import InputError, LimitError, Source
from lmscli.syntax.arrays import parse_array
from lmscli.syntax.letters import within_problem
from lmscli.syntax.models import parse_model
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.printing import to_text

LAWS = {"Normal", "Uniform", "Table", "Geometric"}


def statements(text):
    found = parse_model(Source(text), LAWS)
    return [(own.names, own[1], own.over) for own in found]


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("a*np.exp(-k*x) + numpy.pi", "a*exp(-k*x) + pi"),
        ("np.power(x, 3) + np.square(y)", "x^3 + y^2"),
        ("ifelse(x < 1, a, b)", "if(x < 1, a, b)"),
        ("np.where(x < 1, np.maximum(a, 0), b)", "if(x < 1, max(a, 0), b)"),
        ("x < 0 || x > 2 ? a : x < 1 ? b : c", "if(x < 0 or x > 2, a, if(x < 1, b, c))"),
        ("X1 + X2 + ... + X4", "X1 + X2 + X3 + X4"),
        ("X1 + X2 + ... + XN", "sum(X[1..N])"),
        ("Σ(X²)/Π(X)", "sum(X^2)/prod(X)"),
        ("Σ[n=0..N - 1](sₙXₙ/σₙ²)", "sum(s[n]*X[n]/sigma[n]^2, n, 0, N - 1)"),
        ("√210/10 + σ₁²", "sqrt(210)/10 + sigma1^2"),
    ],
)
def test_other_notations_give_the_plain_tree(typed, plain):
    tree = parse_formula(Source(typed))
    assert tree == parse_formula(Source(plain)) == parse_formula(Source(to_text(tree)))


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("c(2, 4, 6)", "2 4 6"),
        ("c(a + b)", "c*(a + b)"),
        ("[1] 12 15 -19\n[4] 20", "12 15 -19 20"),
        ("     [,1] [,2]\n[1,]    1    2\n[2,]    3    4", "1 2; 3 4"),
        ("X1, ..., X4", "X1 X2 X3 X4"),
    ],
)
def test_pasted_arrays_give_the_plain_rows(typed, plain):
    assert parse_array(Source(typed)).rows == parse_array(Source(plain)).rows


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("X ~ U(0,1); Y | X ~ Geometric(X)", "X ~ Uniform(0,1); Y ~ Geometric(X)"),
        ("Y | X = x ~ N(2x, σ²/n)", "Y ~ Normal(2X, var=sigma^2/n)"),
        ("X ~ N(0, 9)", "X ~ Normal(0, 9)"),
        ("X, Y ~ Table(Y=[0 1], X=[2 -3], [a b; c d])", "X, Y ~ Table((2,0): a, (-3,0): b, (2,1): c, (-3,1): d)"),
        ("X ~ Table([0 1], [1/4 3/4])", "X ~ Table(0: 1/4, 1: 3/4)"),
        ("X1, ..., Xn ~ iid U(0, 1)", "X[1..n] ~ Uniform(0, 1)"),
        ("X[1], ..., X[N] ~ U(0, 1)", "X[1..N] ~ Uniform(0, 1)"),
        ("x[n] = A + w[n], n = 0, 1, ..., N-1", "x[n] = A + w[n] for n = 0..N-1"),
    ],
)
def test_book_notation_gives_the_plain_statements(typed, plain):
    assert statements(typed) == statements(plain)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("X1, X3, ..., X9 ~ U(0, 1)", "steps of one"),
        ("X[n] ~ U(0, 1) for n = 0, 2, ..., N", "steps of one"),
        ("X[n] ~ U(0, 1)", "range of this index"),
        ("X[n] ~ U(0, 1) for k = 1..N", "names the index"),
        ("Y | X = 0 ~ U(0, 1)", "every value"),
        ("X, Y ~ Table(X=[0 1], Y=[0 1 2], [a b; c d; f g])", "2 rows of 3"),
        ("X1, ..., X9999 ~ U(0, 1)", "limit"),
    ],
)
def test_unclear_statements_are_refused(model, message):
    with pytest.raises((InputError, LimitError), match=message):
        statements(model)


def test_a_problem_with_no_family_keeps_subscripted_names_and_refuses_reductions():
    with within_problem(list):
        assert to_text(parse_formula(Source("xᵢ + sum(k*x, k, 1, 2)"))) == "xᵢ + (1*x + 2*x)"
        for text in ("max(x)", "sum(x)", "mean(x)", "x[1]"):
            with pytest.raises(InputError):
                parse_formula(Source(text))
