from lmscli.inputs.given import Given
from lmscli.inputs.tables import read_options


def stated(**options):
    """The table options with these keys, as if they were typed."""
    texts = {key: "true" if value is True else str(value) for key, value in options.items() if value is not None}
    return read_options({key: [Given(text, "--" + key.replace("_", "-"))] for key, text in texts.items()})
