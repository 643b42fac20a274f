"""Where a plot goes: the terminal, or a file."""

import sys
from collections.abc import Sequence
from pathlib import Path

from lmscli.cli.output import console_on
from lmscli.engine.outcome import Outcome
from lmscli.engine.presentation import Presentation
from lmscli.errors import DoesNotExist, InputError
from lmscli.inputs.files import refuse_overwrite, replacing
from lmscli.report.figures import Panel

_SUFFIXES = (".png", ".svg", ".pdf")


def check_destination(name: str, inputs: Sequence[Path]) -> None:
    """Refuse now what would otherwise fail only after the problem has been solved."""
    from importlib.util import find_spec

    path = Path(name)
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--plot-file {name} names no picture format.", "End the name in .png, .svg or .pdf.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {name}: there is no folder {path.parent}.", "Make it, or choose another.")
    if path.is_dir():
        raise InputError(f"Cannot write {name}: it is a folder.", "Give the name of a file.")
    refuse_overwrite(path, inputs)
    if not find_spec("matplotlib"):
        hint = 'In a clone of lmscli, run: pip install ".[plot]". Or draw in the terminal with --plot.'
        raise InputError("--plot-file needs matplotlib, which is not installed.", hint)


def save(panels: Sequence[Panel], name: str, inputs: Sequence[Path]) -> None:
    """Write the plot to a file, whole or not at all. Raises InputError if that is one of the `inputs`."""
    from lmscli.render.plots.picture import write_picture

    with replacing(Path(name), inputs) as draft:
        write_picture(panels, draft, Path(name).suffix[1:].lower())


def draw(outcome: Outcome, presentation: Presentation) -> None:
    """Show the plot after the results, and never inside output that a program reads."""
    if presentation.plot_file and not outcome.figure:
        raise DoesNotExist(
            f"{presentation.plot_file} was not written: there is nothing to draw.", "The caution says why."
        )
    if presentation.plot and outcome.figure:
        from lmscli.render.plots.characters import Plot

        is_tables = outcome.blocks and presentation.format == "table"
        console_on(sys.stdout if is_tables else sys.stderr).print(Plot(outcome.figure))
