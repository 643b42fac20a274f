"""Expressions of the grammar in math mode. What is wider than `room` takes a form that TeX can break into lines."""

import math
import re
from collections.abc import Sequence

from lmscli.render.book import book_name
from lmscli.render.columns import grouped
from lmscli.render.tex.notation import RELATIONS, name, notation, number, upright
from lmscli.render.tex.widths import SCRIPT, width
from lmscli.report.formulas import (
    HAT,
    has_gain,
    has_subscript,
    is_enclosed,
    is_open_ended,
    is_weighted,
    sides_of,
    tree_of,
)
from lmscli.syntax.printing import ATOM, PRODUCT, SUM, binding
from lmscli.syntax.tree import ONE, Array, Call, Name, Node, Number, Operation, names_in
from lmscli.syntax.vocabulary import written_name

_JOINTS = RELATIONS | {"given": r"\mid", ":": ":", "and": r"\text{ and }\allowbreak", "or": r"\text{ or }\allowbreak"}
_BUILT_IN = ["exp", "log", "sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "min", "max"]
_FUNCTIONS = {function: "\\" + function for function in _BUILT_IN} | {
    "asin": r"\arcsin", "acos": r"\arccos", "atan": r"\arctan", "gamma": r"\Gamma", "zeta": r"\zeta", "rho": r"\rho",
    "log10": r"\log_{10}", "log2": r"\log_{2}", "re": r"\mathrm{Re}", "im": r"\mathrm{Im}", "Phi": r"\Phi",
    "maximum": r"\max", "minimum": r"\min",
}  # fmt: skip
_FENCES = {"abs": (r"\lvert ", r"\rvert "), "floor": (r"\lfloor ", r"\rfloor "), "ceil": (r"\lceil ", r"\rceil ")}
_TALL = re.compile(r"\\(?:frac|binom|begin|sqrt)")
_SHORT_EXPONENT = 16
_BMATRIX_COLUMNS = 10
_CASES_FRAME = 5


def expression(text: str, room: float) -> str:
    """Return an expression in TeX, breakable if it is wider than `room`. Other text is set as notation."""
    if (node := tree_of(text)) is None:
        return notation(text)
    writer = _Writer(node, room)
    return (writer.fenced(writer.write(node)) if is_enclosed(text, node) else writer.write(node)).strip()


def _side_by_side(texts: Sequence[str], room: float) -> str:
    """Return factors as a product. A dot keeps 2·3 from reading as 23, and 2·½ as a mixed number."""
    space = r"\," if width("".join(texts)) <= room else r" \cdot "
    return texts[0] + "".join((r" \cdot " if re.match(r"[\d.]|\\frac", text) else space) + text for text in texts[1:])


def _function_name(function: str) -> str:
    if function in _FUNCTIONS:
        return _FUNCTIONS[function]
    return rf"\mathrm{{{function}}}" if re.fullmatch("[A-Za-z]{2,}[0-9]*", function) else name(function)


class _Writer:
    """A writer of the parts of one tree as TeX."""

    def __init__(self, whole: Node, room: float) -> None:
        self.whole, self.room = whole, room
        self.has_e = "e" in names_in(whole)  # it may be a variable, and so cannot stand for exp

    def fits(self, tex: str) -> bool:
        return width(tex) <= self.room

    def fenced(self, tex: str, left: str = "(", right: str = ")") -> str:
        if not _TALL.search(tex):
            return f"{left}{tex}{right}"
        grown = rf"\left{left}{tex}\right{right}"
        return grown if self.fits(grown) else rf"\bigl{left}{tex}\bigr{right}"

    def operand(self, node: Node, level: int) -> str:
        """Return a node in TeX, in brackets where its neighbours would otherwise change its meaning."""
        tex = self.write(node)
        is_open = isinstance(node, Call) and node.function == "if"
        is_open |= binding(node) == PRODUCT <= level and r"\big/" in tex
        if level == ATOM:
            is_open |= (
                is_open_ended(node)
                or tex.startswith("e^")
                or "times" in tex
                or tex.endswith(("!", r"^{\prime}", r"^{1/2}", r"^{1/3}"))
            )
        return self.fenced(tex) if is_open or binding(node) < level else tex

    def unsigned(self, node: Node, level: int) -> str:
        tex = self.operand(node, level)
        return self.fenced(tex) if tex.startswith("-") else tex

    def write(self, node: Node) -> str:
        match node:
            case Number(text):
                return number(text)
            case Name(text) if text.endswith(HAT) and text != HAT:
                return rf"\hat{{{self.write(Name(text[:-1])).strip()}}}"
            case Name("inf"):
                return r"\infty "
            case Name(text) if not book_name(text).startswith("{") and "[" in text:
                return upright(text)
            case Name(text):
                return name(text) if written_name(text) == text else rf"\lbrace {upright(text)}\rbrace "
            case Call():
                return self.call(node)
            case Array(rows):
                return matrix([[self.write(entry) for entry in row] for row in rows], self.room)
            case Operation("+", (first, *rest)):
                terms = (self.operand(term, SUM + 1) for term in rest)
                signed = (f" - {term[1:]}" if term.startswith("-") else f" + {term}" for term in terms)
                return self.operand(first, SUM) + "".join(signed)
            case Operation("*"):
                return self.fraction(*sides_of(node))
            case Operation("[]", (family, index)):
                stem, place = self.write(family).strip(), self.write(index)
                is_subscript = has_subscript(family, self.whole) and "_" not in stem
                return f"{stem}_{{{place}}}" if is_subscript else f"{stem}[{place}]"
            case Operation("..", ends):
                return r",\ldots,".join(map(self.write, ends))
            case Operation("neg", (operand,)):
                return "-" + self.unsigned(operand, PRODUCT)
            case Operation("^", (base, exponent)):
                return self.power(self.operand(base, ATOM), exponent)
            case Operation("T", (operand,)):
                return self.operand(operand, ATOM) + r"^{\mathsf{T}}"
            case Operation("'", (operand,)):
                return self.operand(operand, ATOM) + r"^{\prime}"
            case Operation("not", (operand,)):
                return r"\text{not }" + self.operand(operand, SUM)
            case Operation(",", items):
                return self.fenced(r",\allowbreak ".join(map(self.write, items)))
            case Operation("and", (Operation(first, (low, middle)), Operation(second, (again, high)))) if (
                middle == again and {first, second} <= RELATIONS.keys()
            ):
                parts = (self.operand(part, SUM) for part in (low, middle, high))
                return f"{next(parts)} {RELATIONS[first]} {next(parts)} {RELATIONS[second]} {next(parts)}"
            case Operation(operator, operands):
                level = binding(node) if operator == "and" else binding(node) + 1
                return f" {_JOINTS[operator]} ".join(self.operand(each, level) for each in operands)
        raise TypeError(node)

    def power(self, base: str, exponent: Node) -> str:
        raised = self.write(exponent)
        if short := re.fullmatch(r"(-?)\\frac\{(\w+)\}\{(\w+)\}", raised):
            raised = "{}{}/{}".format(*short.groups())
        return f"{base}^{{{raised}}}" if self.fits(raised) else base + r"\text{\textasciicircum}" + self.fenced(raised)

    def fraction(self, above: Sequence[Node], below: Sequence[Node]) -> str:
        if not below:
            levels = [*(ATOM if is_open_ended(factor) else PRODUCT for factor in above[:-1]), PRODUCT]
            return _side_by_side(list(map(self.unsigned, above, levels)), self.room)
        if is_weighted(above, below, self.whole):
            return _side_by_side([self.fraction(above[:-1] or [ONE], below), self.write(above[-1])], self.room)
        gain, below = (below[:1], below[1:]) if has_gain(below) else ((), below)
        top, bottom = (self.write(part[0]) if len(part) == 1 else self.fraction(part, ()) for part in (above, below))
        top = self.fraction(above, gain) if gain else top
        if self.fits(stacked := rf"\frac{{{top}}}{{{bottom}}}"):
            return stacked
        top, bottom = (tex if re.fullmatch(r"(\d|\\allowbreak )+", tex) else self.fenced(tex) for tex in (top, bottom))
        return rf"{top} \big/ \allowbreak {bottom}"

    def call(self, call: Call) -> str:
        function, parts = call.function, [self.write(argument) for argument in call.arguments]
        inside = r",\allowbreak ".join(parts)
        is_narrow = self.fits(inside + "00")
        match function:
            case "sqrt" | "cbrt" if not is_narrow:
                return self.fenced(inside) + ("^{1/2}" if function == "sqrt" else "^{1/3}")
            case "sqrt" | "cbrt":
                return rf"\sqrt{'[3]' if function == 'cbrt' else ''}{{{inside}}}"
            case "exp" if width(inside) <= _SHORT_EXPONENT and not self.has_e:
                return self.power("e", call.arguments[0])
            case "conj" if is_narrow:
                return rf"\overline{{{inside}}}"
            case "binomial" if is_narrow:
                return rf"\binom{{{parts[0]}}}{{{parts[1]}}}"
            case "log" if len(parts) == 2 and is_narrow:
                return rf"\log_{{{parts[1]}}}{self.fenced(parts[0])}"
            case "factorial":
                return self.operand(call.arguments[0], ATOM) + "!"
            case "E":
                return "E" + self.fenced(inside, "[", "]")
            case "if":
                return self.cases(parts)
            case "sum" | "prod":
                limits = f"_{{{parts[1]}={parts[2]}}}^{{{parts[3]}}}" if parts[1:] else ""
                return f"\\{function}{limits} " + self.unsigned(call.arguments[0], PRODUCT)
            case "mean" if is_narrow:
                return (
                    rf"\overline{{{inside}}}"
                    if isinstance(call.arguments[0], Name)
                    else r"\mathrm{mean}" + self.fenced(inside)
                )
        if function in _FENCES:
            return self.fenced(inside, *_FENCES[function])
        return _function_name(function) + self.fenced(inside)

    def cases(self, parts: Sequence[str]) -> str:
        rows = [(value, r"\text{if }" + when) for when, value in zip(parts[::2], parts[1::2], strict=False)]
        if len(parts) % 2:
            rows.append((parts[-1], r"\text{otherwise}"))
        gap = _row_gap(parts)
        side_by_side = [" & ".join(row) for row in rows]
        room = self.room - max(width(value, SCRIPT) for value, _ in rows) - _CASES_FRAME
        folded = [f"{value} & {_folded(when, room)}" for value, when in rows]
        for lines in (side_by_side, folded, [(gap + r"\quad ").join(row) for row in rows]):
            if self.fits(tex := r"\begin{cases} " + gap.join(lines) + r" \end{cases}"):
                return tex
        return self.fenced(r";\allowbreak\quad ".join(map(r"\ \allowbreak ".join, rows)), r"\lbrace ", r"\rbrace ")


def _folded(condition: str, room: float) -> str:
    """A condition on several rows of `cases`, broken before `and` or `or`."""
    clauses = re.split(r"(?=\\text\{ (?:and|or) \})", condition)
    if "\\left" in condition or "\\begin" in condition or room == math.inf:
        return condition
    rows = grouped([math.ceil(width(clause, SCRIPT)) for clause in clauses], int(room), 0)
    return r" \\ & ".join("".join(clauses[place] for place in row) for row in rows)


def _row_gap(entries: Sequence[str]) -> str:
    return r" \\[3pt] " if any(_TALL.search(entry) for entry in entries) else r" \\ "


def matrix(rows: Sequence[Sequence[str]], room: float) -> str:
    """Return a matrix of TeX entries. One that is too wide goes some columns at a time, or else entry by entry."""
    gap = _row_gap([entry for row in rows for entry in row])

    def body(columns: Sequence[int]) -> str:
        return gap.join(" & ".join(row[column] for column in columns if column < len(row)) for row in rows)

    def array(columns: Sequence[int]) -> str:
        return rf"\begin{{array}}{{{'c' * len(columns)}}} {body(columns)} \end{{array}}"

    every = range(max(map(len, rows)))
    whole = rf"\begin{{bmatrix}} {body(every)} \end{{bmatrix}}"
    whole = whole if len(every) <= _BMATRIX_COLUMNS else rf"\left[{array(every)}\right]"
    if width(whole) <= room:
        return whole
    widths = [int(width(array([column]))) - 2 for column in every]
    if max(widths) > room - 10:
        return r"\bigl[" + r";\allowbreak\quad ".join(map(r",\allowbreak\ ".join, rows)) + r"\bigr]"
    slices = [array(columns) for columns in grouped(widths, int(room) - 10, 2)]
    return r"\left[" + r"\right. \cdots \allowbreak \cdots \left.".join(slices) + r"\right]"
