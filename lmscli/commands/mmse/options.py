"""The options of `mmse`."""

from lmscli.engine.options import Command, Subject, Value

PROBLEM = "The problem"


class Mmse(Command):
    """The best estimator of any form, E[Θ | X], from a probability model.

    With the posterior, a credible interval, the MAP estimate, the errors, and the linear estimator beside it.
    """

    example = 'lmscli mmse --model "Theta ~ Uniform(0,1); X ~ Binomial(10, Theta)" --estimate Theta --from X --at 7'
    subject = Subject.PROBABILITY
    neighbours = ("linear-lms", "expect")

    model = Value('Statements such as "Theta ~ Uniform(0,1); X ~ Uniform(0, Theta)".', PROBLEM, "MODEL")
    estimate = Value("The targets: variables, or expressions of them.", PROBLEM, "NAMES")
    from_ = Value('The observations: "X1, X2", or expressions such as "X1 + X2".', PROBLEM, "NAMES")
    at = Value("The observed values, in order or by name: X=3.", PROBLEM, "VALUES")
    level = Value("The probability of the credible intervals; 0.95 by default.", PROBLEM, "NUMBER")
