"""The options of the commands that estimate a fixed unknown."""

from lmscli.engine.options import Command, Subject, Value

PROBLEM = "The problem"
AT_HELP = 'The observed values, which also give N: "2 5 1 4", "X = 2 5; Y = 1 3" or "mean(X) = 3".'


class FixedUnknownOptions(Command):
    """The options that state a model, a function of its fixed unknowns, and the observations."""

    subject = Subject.PROBABILITY

    model = Value('Statements such as "X[1..N] ~ Normal(A, var=s)".', PROBLEM, "MODEL")
    estimate = Value('The unknown symbols, or functions of them: "A, s" or "A^2/s".', PROBLEM, "NAMES")
    from_ = Value(
        'The observations: a family X, variables "X1, X2", or expressions such as "log(X)".', PROBLEM, "NAMES"
    )
    unknown = Value("All the unknown symbols, if they are not just those in --estimate.", PROBLEM, "NAMES")
