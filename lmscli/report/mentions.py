"""Finding the formulas and the problem's names in labels, notes and notation, so that they are set as mathematics.

Commands write these as plain text, which is also what JSON holds. Only text that parses, and that has no name but
the problem's own and single letters, is taken for a formula. Options, quotations and file names are left alone.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from lmscli.algebra.scope import current
from lmscli.report.document import (
    TAB,
    Block,
    Bounds,
    Cell,
    Display,
    Heading,
    Inline,
    Math,
    Notation,
    Paragraph,
    Tabular,
)
from lmscli.report.entries import Report
from lmscli.report.formulas import is_enclosed, tree_of, with_variables_last
from lmscli.syntax.printing import POWER, binding, to_text
from lmscli.syntax.tree import names_in
from lmscli.syntax.vocabulary import CONSTANTS, GREEK, NAME, canonical_name, written_name

_GROUP = r"[(\[][^()\[\]]*[)\]]"
for _ in range(4):
    _GROUP = rf"[(\[](?:[^()\[\]]|{_GROUP})*+[)\]]"
_OPERAND = rf"-?(?:[\w*/^·]|\.(?=\w)|(?<=\de)[-+]|(?<=[\^*/])-|\{{[^{{}}]*\}}|{_GROUP})++"
_FORMULA = re.compile(rf"{_OPERAND}(?: (?:[-+=<>≤≥≠]|[<>!]=) {_OPERAND})*")
_VERBATIM = r"""--[a-zA-Z][\w-]*(?: "[^"]*"| \S*[=.*^]\S+)?|"[^"]*"|(?<!\w)'[^']*'|`[^`]*`|\S*\w\.[A-Za-z]\S*"""
_NOT_TYPED = re.compile(r"[^\x20-\x7eΑ-ω·≤≥≠²³₀-₉]|(?<=[\w)]) +(?!and |or )(?<!and )(?<!or )(?=[\w(])")
_PROGRAM_TEXT = re.compile(r"[*^<>]|!=|sqrt\(")
_WORD = re.compile(r"(?<![^\W⁰¹²³⁴-⁹ᵀᴴ])(?<!\w['’-])[A-Za-z][A-Za-z0-9_]*+(?![^\W⁰¹²³⁴-⁹ᵀᴴ]|-[a-z]{2}|\(|\u0302)")
_NUMBERED = re.compile(r"(?<=[Α-ω\u0302])[0-9]+")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MOST_LABELS = 2_000
_ENGLISH = ("a", "A", "I")
_UNSIGNED_FRACTION = re.compile(r"\((\d+/\d+)\)")


def _names_of(report: Report) -> set[str]:
    """Return the names that a report's text may mention: variables, symbols, and those in its labels of entries."""
    labels = {label for entry in report.entries.values() for label in (*entry.names[:_MOST_LABELS], *entry.columns)}
    words = {word for label in labels if "[" not in label for word in re.findall(NAME, label)}
    words |= {word for word in re.findall(NAME, report.title) if _is_symbol(word)}
    return {*report.variables, *report.unobserved, *current().symbols, *current().settings, *words}


def with_mathematics(blocks: Sequence[Block], report: Report) -> list[Block]:
    """Return a report's blocks with each formula in their text as Math."""
    return list(map(_Finder(report).block, blocks))


def formula_finder(report: Report) -> Callable[[str], Cell]:
    """Return a function that parts a label of this report into its formulas and the text between them."""
    return _Finder(report).pieces


class _Finder:
    def __init__(self, report: Report) -> None:
        self.title, self.variables = report.title, {*report.variables, *report.unobserved}
        self.constants = current().symbols - self.variables
        names = _names_of(report)
        self.names = {name for name in names if written_name(name) == name}
        # A column may be called a*b, and that is then its name and not a product.
        awkward = sorted(names - self.names, key=len, reverse=True)
        own = "".join(rf"(?<![\w{{]){re.escape(name)}(?![\w}}])|" for name in awkward if not name.isdigit())
        self.verbatim = re.compile(f"({own}{_VERBATIM})")

    def block(self, block: Block) -> Block:
        if isinstance(block, Display):
            return block._replace(parts=_without_needless_brackets(self.cell(block.parts)))
        if isinstance(block, Tabular):
            header = list(map(self.cell, block.header_cells()))
            return Tabular(header, [list(map(self.cell, row)) for row in block.rows])
        if isinstance(block, Paragraph) and block.is_typed:
            return block
        if isinstance(block, Heading) and block.level == 1:
            # The user's own title, before the report's, stays as it was typed.
            return block._replace(parts=[block.text.removesuffix(self.title), *self.cell([self.title])])
        return block._replace(parts=self.cell([block.text]))

    def cell(self, parts: Cell) -> Cell:
        found: list[Inline] = []
        for part in parts:
            if isinstance(part, Notation) and part != TAB:
                pieces = self.pieces(re.sub(r"\bd(?=[A-Za-z]\w)", self._differential, part.text))
                found += [Notation(_subscripted(each)) if isinstance(each, str) else each for each in pieces]
            elif isinstance(part, Math):
                found.append(self._ordered(part))
            else:
                found += self.pieces(part) if isinstance(part, str) and not part.isdigit() else [part]
        return found

    def _ordered(self, value: Math) -> Math:
        if not self.variables or "*" not in value.text or (tree := tree_of(value.text)) is None:
            return value
        if (ordered := with_variables_last(tree, self.variables, self.constants)) == tree:
            return value
        return Math(f"({to_text(ordered)})" if is_enclosed(value.text, tree) else to_text(ordered))

    def _differential(self, found: re.Match[str]) -> str:
        """Part the d of dTheta from its variable, by a mark that `pieces` takes out."""
        word = re.match(r"\w+", found.string[found.end() :])
        return "d\0" if word and word[0] in self.names and f"d{word[0]}" not in self.names else "d"

    def pieces(self, text: str) -> list[str | Math]:
        """Return the text as formulas and the runs of other text between them."""
        found: list[str | Math] = []
        for place, part in enumerate(self.verbatim.split(text)):
            for piece in [part] if place % 2 else self._formulas(part):
                if isinstance(piece, str) and found and isinstance(found[-1], str):
                    found[-1] += piece
                elif piece:
                    found.append(piece)
        return [piece.replace("d\0", "d") if isinstance(piece, str) else piece for piece in found]

    def _formulas(self, text: str) -> Iterator[str | Math]:
        position = 0
        for found in _FORMULA.finditer(text):
            if found[0].isascii() and found[0].isalpha() and found[0] not in self.names:
                continue  # most of any text is plain words
            before, after = text[max(found.start() - 1, 0) : found.start()], text[found.end() : found.end() + 1]
            is_whole = before not in ("\u0302", "-", "'", "’") and after not in ("\u0302", "-")
            yield text[position : found.start()]
            yield from (
                [self._ordered(Math(found[0]))]
                if is_whole and self._is_formula(found[0])
                else self._inside(found[0], after)
            )
            position = found.end()
        yield text[position:]

    def _inside(self, text: str, after: str) -> Iterator[str | Math]:
        """Yield the formulas in the operands or the brackets of a text that is not one itself, or else its names."""
        operands = list(re.finditer(_OPERAND, text))
        groups = [(each.start() + 1, each.end() - 1) for each in re.finditer(_GROUP, text)]
        position = 0
        for start, end in [each.span() for each in operands] if len(operands) > 1 else groups:
            yield from self._names(text[position:start], text[start])
            yield from self._formulas(text[start:end]) if text[end:] or after != "\u0302" else [text[start:end]]
            position = end
        yield from self._names(text[position:], after)

    def _names(self, text: str, after: str) -> Iterator[str | Math]:
        position = 0
        for found in _WORD.finditer(text + after):
            if found[0] in self.names and len(found[0]) > 1 and after != "-" and _is_symbol(found[0]):
                yield text[position : found.start()]
                yield Math(found[0])
                position = found.end()
        yield text[position:]

    def _is_formula(self, text: str) -> bool:
        if re.fullmatch("[α-ω][0-9]+", text):
            return True
        if text.isalnum() and text.isascii():
            return text in self.names and text not in _ENGLISH and _is_symbol(text)
        words = set(map(canonical_name, re.findall(NAME, text)))
        if _NOT_TYPED.search(text) or not (words & self.names or _PROGRAM_TEXT.search(text)):
            return False
        tree = tree_of(text)
        names = names_in(tree) if tree else []
        is_known = all(
            name in self.names or name in CONSTANTS or f"{{{name}}}" in text or _is_letter(name) for name in names
        )
        # Words with no symbol among them, as in log(price), read best as they were typed.
        return tree is not None and is_known and (any(map(_is_symbol, names)) or bool(_PROGRAM_TEXT.search(text)))


def _is_letter(name: str) -> bool:
    stem = name.rstrip("0123456789")
    return len(stem) == 1 or stem in GREEK.values() or name == "inf"


def _is_symbol(name: str) -> bool:
    """Return whether a name is a Latin or Greek letter, with or without a subscript, and not a word."""
    return _is_letter(name.partition("_")[0])


def _subscripted(notation: str) -> str:
    return _NUMBERED.sub(lambda found: found[0].translate(_SUBSCRIPTS), notation)


def _without_needless_brackets(parts: Cell) -> Cell:
    """Return the parts with no brackets round a value that reads the same without them."""
    texts = ["", *(x.text if isinstance(x, Notation) else " " if isinstance(x, Bounds) else "?" for x in parts), " = "]
    return [
        Math(part.text[1:-1]) if isinstance(part, Math) and _needs_no_brackets(before, part.text, after) else part
        for before, part, after in zip(texts, parts, texts[2:], strict=False)
    ]


def _needs_no_brackets(before: str, text: str, after: str) -> bool:
    """Return whether the text is a bracketed fraction that is only added, or a power or root that is not raised."""
    if not text.startswith("(") or not re.search("[ /·(]$", before) or not re.match(" [-−+=≈] |[/·)]| d", after):
        return False
    if _UNSIGNED_FRACTION.fullmatch(text):
        return before.endswith((" + ", " − ", " - ", " = ", "(")) and after[0] in " )"
    tree = tree_of(text)
    return tree is not None and is_enclosed(text, tree) and binding(tree) >= POWER
