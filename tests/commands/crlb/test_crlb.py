import pytest

from tests.support import exact, refused, solved


def crlb(law, target, *more):
    return ["crlb", "--model", f"X[n] ~ {law} for n = 0..N-1", "--estimate", target, "--from", "X", *more]


@pytest.mark.parametrize(
    ("law", "target", "bound", "is_efficient"),
    [
        ("Exponential(mean=t)", "t", "t^2/N", True),
        ("Exponential(rate=t)", "t", "t^2/N", False),
        ("Laplace(t, scale=1)", "t", "1/N", False),
        ("Normal(0, sigma^2)", "sigma^2", "2*sigma^4/N", True),
        ("Normal(cos(2*pi*n/N + t), var=1)", "t", "2/N", False),
    ],
)
def test_bounds_and_whether_they_are_attained(law, target, bound, is_efficient):
    result = solved(*crlb(law, target))
    assert (exact(result["bound"]), result["efficient"]) == ([[bound]], is_efficient)


def test_another_unknown_raises_the_bound_and_forgetting_it_is_named():
    result = solved(*crlb("Normal(A + B*n, var=1)", "A", "--unknown", "A, B", "--check", "bound=1/N"), status=1)
    assert "as if the other unknowns were known" in result["checks"][0]["hint"]


@pytest.mark.parametrize("law", ["Uniform(0, t)", "Binomial(t, 1/2)", "Table(0: 1/2, t: 1/2)"])
def test_a_model_that_is_not_regular_has_no_bound(law):
    assert "regular" in refused(*crlb(law, "t"), status=3)


def test_the_information_about_a_variance_is_accepted_beside_its_bound():
    answers = ["--check", "fisher=N/(2*sigma^4)", "--check", "bound=2*sigma^4/N"]
    assert [own["verdict"] for own in solved(*crlb("Normal(0, sigma^2)", "sigma^2", *answers))["checks"]] == [
        "correct"
    ] * 2
