"""The verdicts of --check, as blocks of the document and as JSON."""

from collections.abc import Iterator, Mapping, Sequence

from lmscli.algebra.scalar import Scalar
from lmscli.grading.checks import Check
from lmscli.report.document import Block, Display, Heading, Inline, Notation, Paragraph
from lmscli.report.entries import Value, as_grid, leaves
from lmscli.report.style import Style

_SHOWN_SIDE = 12
_INDENT = len("correct ")


def check_data(check: Check) -> Mapping[str, Value]:
    """Return a check as the fields of its JSON object. `wrong_entries` count from 1, row by row."""
    places = [place + 1 for place in check.judgement.wrong] if check.verdict == "wrong" else []
    fields = {"key": check.key, "verdict": check.verdict, "hint": check.hint}
    return fields | {"answer": check.answer, "expected": check.truth, "wrong_entries": places}


def check_blocks(checks: Sequence[Check], style: Style) -> Iterator[Block]:
    """Yield the section that gives each verdict, with the right value and a hint for each wrong answer."""
    yield Heading("Your answers")
    for check in checks:
        is_wrong, answer = check.verdict == "wrong", " ".join(check.answer.split())
        typed = f"{check.key} = {answer}"
        yield Paragraph(typed, check.verdict.ljust(_INDENT - 1), "bad" if is_wrong else "good", is_typed=True)
        if is_wrong:
            yield from _comparison(check, style)
        if check.hint:
            yield Paragraph(check.hint, " " * (_INDENT - 1), "quiet")


def _comparison(check: Check, style: Style) -> Iterator[Block]:
    check = check._replace(truth=as_grid(check.truth))
    flat, mine = leaves(check.truth), check.judgement.value
    if len(flat) < 2 or not any(isinstance(leaf, Scalar) for leaf in flat):
        parts = [part for leaf in flat for part in (", ", *style.cell(leaf))][1:]
        yield Display(["The right value is ", *(parts or ["empty"])], indent=_INDENT)
        return
    rows = check.truth if any(isinstance(item, list) for item in check.truth) else [[leaf] for leaf in flat]
    if not all(isinstance(row, list) for row in rows) or max(len(rows), len(rows[0])) > _SHOWN_SIDE:
        for place in check.judgement.wrong[:_SHOWN_SIDE]:
            yield Paragraph(f"Entry {place + 1} should be {style.words(flat[place])}.", " " * (_INDENT - 1))
        return
    width = len(rows[0])
    marked = frozenset(divmod(place, width) for place in check.judgement.wrong)
    if mine is not None:
        typed = [None if "?" in leaf.symbols else leaf for leaf in leaves(mine)]
        own = [typed[start : start + width] for start in range(0, len(flat), width)]
        form = style._replace(form="decimal", digits=15) if "." in check.answer else style
        yours: list[Inline] = [Notation("yours"), *form.grids(own, marked)[:2]]
        yield Display(yours, indent=_INDENT)
    yield Display([Notation("right"), *style.grids(rows)], indent=_INDENT)
