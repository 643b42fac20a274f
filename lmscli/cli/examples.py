"""`lmscli example`: the worked problems that ship with the package."""

import tomllib

from lmscli.cli.output import print_blocks, print_text
from lmscli.engine.examples import example_file, example_files
from lmscli.report.document import Cell, Paragraph, Tabular


def show_example(name: str | None) -> int:
    """Print the named example, or with no name list them all. Raises InputError if there is no such example."""
    if name is not None:
        print_text(example_file(name).read_text(encoding="utf-8").rstrip("\n"))
        return 0
    rows: list[list[Cell]] = []
    for stem, path in example_files().items():
        fields = tomllib.loads(path.read_text(encoding="utf-8"))
        rows.append([[stem], [fields.get("command", "run")], [fields.get("title", "")]])
    usage = "To solve one: lmscli example NAME > problem.toml, then lmscli run problem.toml."
    print_blocks([Tabular(["name", "command", "problem"], rows), Paragraph(usage)])
    return 0
