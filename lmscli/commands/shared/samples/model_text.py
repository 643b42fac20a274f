"""What can be told from the text of a model, before SymPy is loaded."""

from lmscli.algebra.scope import current
from lmscli.engine.options import Command
from lmscli.errors import Source
from lmscli.inputs.given import Given
from lmscli.syntax.models import has_families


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
