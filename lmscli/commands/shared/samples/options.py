"""The options of the commands that estimate a fixed unknown, and a test for families that needs no SymPy."""

from lmscli.algebra.scope import current
from lmscli.engine.options import Command, Subject, Value
from lmscli.errors import Source
from lmscli.inputs.given import Given
from lmscli.syntax.models import has_families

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


def require_estimation(options: Command) -> None:
    """Raise InputError if the model, the targets or the observations are missing. Symbolic work may then begin."""
    options.need("model", 'the samples and their law, as in "X[1..N] ~ Normal(A, var=s)"')
    options.need("estimate", "what to estimate")
    options.need("from", "the variables that are observed")
    current().begin_symbolic()


def model_source(given: Given) -> Source:
    """Return the text of a model, from the option itself or from the file that it names."""
    if not given.reference:
        return given.source
    from lmscli.inputs.decoding import read_text

    file = given.file(given.reference)
    return Source(read_text(file), file.label)


def has_samples(options: Command) -> bool:
    """Return whether the model that the options state has an index."""
    return any(has_families(model_source(given)) for given in options.given("model"))
