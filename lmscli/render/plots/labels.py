"""The words on a plot, with their formulas written as in the tables."""

import re
from collections.abc import Sequence

from lmscli.render.book import book_name, book_text
from lmscli.report.document import cell_text
from lmscli.report.entries import Report
from lmscli.report.figures import Panel
from lmscli.report.mentions import formula_finder


def with_book_labels(panels: Sequence[Panel], report: Report) -> list[Panel]:
    """Return a report's panels with Θ for Theta and x₁ for x1, in each title, axis and legend."""
    find = formula_finder(report)

    def label(text: str) -> str:
        return book_name(text) if re.fullmatch("[A-Za-z][0-9]+", text) else cell_text(find(text), book_text)

    return [
        panel._replace(
            title=label(panel.title),
            axes=tuple(map(label, panel.axes)),
            series=[each._replace(label=label(each.label)) for each in panel.series],
        )
        for panel in panels
    ]
