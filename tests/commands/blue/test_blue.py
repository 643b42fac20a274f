import pytest

from tests.support import exact, refused, solved


def blue(model, *more):
    return ["blue", "--model", model, "--estimate", "A", "--from", "X", *more]


def test_noise_that_all_samples_share_does_not_average_out():
    result = solved(*blue("B ~ Any(mean=0, var=b); X[1..N] ~ Any(mean=A + B, var=s)"))
    assert (exact(result["estimator"]), exact(result["covariance"])) == (["mean(X)"], [["b + s/N"]])


def test_a_known_sequence_takes_its_values_from_at_and_equal_weights_are_named():
    model = "X[n] ~ Any(mean=A, var=v[n]) for n = 1..N"
    result = solved(*blue(model, "--at", "X = 1 2 3; v = 1 2 4", "--check", "estimate=2"), status=1)
    assert (exact(result["estimate"]), exact(result["covariance"])) == (["11/7"], [["4/7"]])
    assert "ordinary least squares" in result["checks"][0]["hint"]


@pytest.mark.parametrize(
    ("law", "message"),
    [("Exponential(rate=A)", "unbiased"), ("Any(mean=A, var=A*n + 1)", "weights depend on the unknown")],
)
def test_there_may_be_no_blue(law, message):
    assert message in refused(*blue(f"X[n] ~ {law} for n = 1..N"), status=3)


def test_a_negative_variance_in_a_known_sequence_is_refused():
    assert "not valid" in refused(*blue("X[n] ~ Any(mean=A, var=v[n]) for n = 1..N", "--at", "X = 1 2; v = 1 -2"))
