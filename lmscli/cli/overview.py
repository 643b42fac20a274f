"""lmscli table: how a file is read."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from lmscli.algebra.scope import Scope
from lmscli.cli.output import print_blocks, print_text, progress_bar
from lmscli.cli.pipes import pipes_copied
from lmscli.commands.table.options import Table as TableCommand
from lmscli.engine.jobs import Job, from_flags
from lmscli.engine.options import FORMATS
from lmscli.errors import InputError, counted
from lmscli.inputs.given import Given
from lmscli.inputs.tables import open_table, read_options
from lmscli.inputs.tables.notes import shortened
from lmscli.inputs.tables.options import KEYS, SWITCH_KEYS
from lmscli.inputs.tables.overview import LeftOut, Overview, overview_of
from lmscli.report.document import Block, Heading, Paragraph, Tabular

_COLUMNS_OF_ROWS = 8
_SPANS_SHOWN = 30


def show_table(file: str | None, flags: Mapping[str, Any]) -> int:
    """Print how a data table is read, and return the exit status. Raises InputError if it cannot be read."""
    job = from_flags("table", flags)
    if file and "data" in job.values:
        raise InputError(f"Both {file} and --data name a table.", "Keep one of them.")
    if file:
        job.values["data"] = [Given(file, f"The file {file}")]
    command = TableCommand(job.values)
    data = command.need("data", f"the table, as in: {command.example}")
    output = "json" if command.json else command.format.choice(FORMATS) if command.format else "table"
    with pipes_copied(job), progress_bar() as progress, Scope().entered() as scope:
        scope.progress = progress
        overview = overview_of(open_table(data.file(), read_options(job.values)))
    arguments = _arguments(overview, job)
    if output == "json":
        print_text(json.dumps(_data(overview, arguments), indent=2, ensure_ascii=False))
    else:
        print_blocks(_blocks(overview, arguments), output)
    return 0


def _arguments(overview: Overview, job: Job) -> list[str]:
    """The options that were found, and then those that were given and still have an effect beside them."""
    stated = [(key, given.peek()) for key in KEYS for given in job.values.get(key, ()) if key not in overview.options]
    arguments = []
    for key, text in (*overview.options.items(), *stated):
        if key != "block" or not text.isdigit():
            arguments += ["--" + key.replace("_", "-"), *([] if key in SWITCH_KEYS else [text])]
    return arguments


def _data(overview: Overview, arguments: list[str]) -> dict[str, object]:
    return {
        "command": "table",
        "columns": [column._asdict() for column in overview.columns],
        "rows": overview.rows,
        "rows_used": overview.used,
        "ends": [{"line": line, "cells": cells} for line, cells in overview.ends],
        "left_out": [
            {"reason": each.reason, "count": each.count, "lines": [[span[0], span[-1]] for span in each.spans]}
            for each in overview.left_out
        ],
        "options": arguments,
        "doubts": overview.doubts,
        "notes": overview.notes,
        "conditions": [],
    }


def _blocks(overview: Overview, arguments: list[str]) -> list[Block]:
    size = counted(len(overview.columns), "column")
    size = size if overview.rows is None else f"{counted(overview.rows, 'row')}, {size}"
    if overview.used not in (None, overview.rows):
        size += f"; {overview.used:,} of the rows can be used"
    blocks: list[Block] = [Heading(f"{overview.label}: {size}", 1), Heading("Columns")]
    listed = [[[f"col({each.position})"], [each.name], [each.kind]] for each in overview.columns]
    blocks.append(Tabular(["position", "name", "kind"], listed))
    shown = overview.columns[:_COLUMNS_OF_ROWS]
    title = "First and last rows" if overview.rows is not None else "First rows"
    blocks.append(Heading(title if shown == overview.columns else f"{title}, in the first {len(shown)} columns"))
    rows = [[[str(line)], *([shortened(cell)] for cell in cells[: len(shown)])] for line, cells in overview.ends]
    blocks.append(Tabular(["line", *(each.name for each in shown)], rows))
    if overview.left_out:
        blocks.append(Heading("Left out"))
        blocks += [Paragraph(f"{_lines(each)}: {each.reason}.", "•") for each in overview.left_out]
    if overview.notes or overview.doubts:
        blocks.append(Heading("Notes"))
        blocks += [Paragraph(doubt, "A fit would stop:", "caution") for doubt in overview.doubts]
        blocks += [Paragraph(note, "•") for note in overview.notes]
    return [*blocks, Heading("Options that state this reading"), Paragraph(shlex.join(arguments))]


def _lines(left_out: LeftOut) -> str:
    spans = left_out.spans[:_SPANS_SHOWN]
    text = ", ".join(str(span[0]) if len(span) == 1 else f"{span[0]} to {span[-1]}" for span in spans)
    more = left_out.count - sum(map(len, spans))
    return f"{'Line' if left_out.count == 1 else 'Lines'} {text}" + (f" and {more:,} more" if more else "")
