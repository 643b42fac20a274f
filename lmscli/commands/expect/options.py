"""The options of `expect`."""

from lmscli.engine.options import Command, Repeated, Subject, Value

PROBLEM = "The problem"


class Expect(Command):
    """Moments, probabilities, densities and quantiles in a probability model, with or without conditions."""

    example = 'lmscli expect --model "X, Y ~ Density(c*X*Y, 0<X<Y<1)" --of "cov(X,Y)" --of "P(X > 1/2 | Y = 3/4)"'
    subject = Subject.PROBABILITY
    neighbours = ("mmse",)

    model = Value('Statements such as "Theta ~ Uniform(0,1); X ~ Uniform(0, Theta)".', PROBLEM, "MODEL")
    of = Repeated(
        "E[X*Y], var(X), sd(X), cov(X,Y), rho(X,Y), P(X>1), pdf(X), pmf(X), cdf(X) or quantile(X, 0.9),"
        " each also with | condition.",
        PROBLEM,
        "QUERY",
    )
