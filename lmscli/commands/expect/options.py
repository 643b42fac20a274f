"""The options of `expect`."""

from lmscli.engine.options import Command, Repeated, Subject, Value

PROBLEM = "The problem"


class Expect(Command):
    """Means, variances, covariances and probabilities in a probability model, with or without conditions."""

    example = 'lmscli expect --model "X, Y ~ Density(c*X*Y, 0<X<Y<1)" --of "cov(X,Y)" --of "P(X > 1/2 | Y = 3/4)"'
    subject = Subject.PROBABILITY
    neighbours = ("mmse",)

    model = Value('Statements such as "Theta ~ Uniform(0,1); X ~ Uniform(0, Theta)".', PROBLEM, "MODEL")
    of = Repeated("E[X*Y], var(X), sd(X), cov(X,Y), rho(X,Y) or P(X>1), each also with | condition.", PROBLEM, "QUERY")
