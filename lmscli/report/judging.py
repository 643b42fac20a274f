"""Whether an answer equals a value, exactly or as a rounding of it."""

import re
from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from flint import fmpq

from lmscli.algebra.evaluate import evaluate, is_known, number_value
from lmscli.algebra.scalar import ZERO, Scalar, scalar, symbol
from lmscli.errors import InputError, Source, counted
from lmscli.inputs.given import Given
from lmscli.inputs.values import is_matrix, matrix_of
from lmscli.report.combination import Combination
from lmscli.report.entries import Value, leaves, with_blank_rows
from lmscli.report.style import plain_text
from lmscli.syntax.arrays import parse_array
from lmscli.syntax.parser import parse_formula, parse_formulas
from lmscli.syntax.tree import Array, Node, Number, Operation, children, names_in, renamed, rewritten, walk

Verdict = Literal["correct", "rounded", "wrong"]
Components = Callable[[Scalar], list[Scalar]]
_WORST_LAST: tuple[Verdict, ...] = ("correct", "rounded", "wrong")
_UNDEFINED = re.compile(r"\b(null|none|undefined)\b", re.IGNORECASE)


class Judgement(NamedTuple):
    """`value` is the answer in the shape of the truth, if it has that shape. `wrong` counts its entries in order."""

    verdict: Verdict
    value: Value = None
    wrong: tuple[int, ...] = ()
    remark: str = ""
    misshapen: Value = None


class Judge:
    """Reads one answer, and compares it with any value: the true one, or one reached by a slip."""

    def __init__(self, answer: Given, variables: Collection[str], symbols: Collection[str], tolerance: Scalar | None):
        self.answer, self.variables, self.tolerance = answer, variables, tolerance
        self.names = {*variables, *symbols}
        self.components: Components | None = None
        self.is_lenient = False  # then a single significant digit counts as a rounding

    def against(self, truth: Value) -> Judgement:
        if truth is None:
            return Judgement("correct" if _UNDEFINED.fullmatch(self.answer.text) else "wrong")
        truth = with_blank_rows(truth)
        flat = leaves(truth)
        if any(isinstance(leaf, Combination) for leaf in flat):
            return self._expressions(truth)
        if any(isinstance(item, dict) for item in (truth if isinstance(truth, list) else [truth])):
            raise self.answer.error(
                "This key holds several results.", "Check one of them, as in KEY.NAME or KEY.1.NAME."
            )
        if flat and not any(isinstance(leaf, Scalar) for leaf in flat):
            return self._words(truth)
        if len(flat) == 1 and (flat[0].symbols or self.components) and "[" not in self.answer.text:
            return self._expressions(truth)
        return self._numbers(truth)

    def _words(self, truth: Value) -> Judgement:
        text = self.answer.text
        if type(truth) is int:
            return self._numbers(scalar(truth))._replace(value=None)
        text = {"true": "yes", "false": "no"}.get(text.casefold(), text)
        mine, right = (re.findall(r"[^\s,;\[\]_-]+", words) for words in (text, plain_text(truth)))
        fold = str.casefold if isinstance(truth, str | bool) else str
        return Judgement("correct" if fold("".join(mine)) == fold("".join(right)) else "wrong")

    def _own_names(self, node: Node) -> Node:
        """`x` is taken for `X` when the problem has only that."""
        changes = {}
        for name in names_in(node):
            matches = [own for own in self.names if own.casefold() == name.casefold()]
            if name not in self.names and not is_known(name) and len(matches) == 1:
                changes[name] = matches[0]
        return renamed(node, changes)

    def _value(self, node: Node) -> Scalar:
        return evaluate(node, {name: symbol(name) for name in names_in(node) if name in self.variables})

    def _strangers(self, node: Node) -> str:
        names = [name for name in names_in(node) if name not in self.names and not is_known(name)]
        return f"It uses {', '.join(names)}, which the problem does not have." if names else ""

    def _expressions(self, truth: Value) -> Judgement:
        source = self.answer.source
        if self.answer.items:
            nodes = [parse_formula(Source(item, source.origin)) for item in self.answer.items]
        else:
            nodes = parse_formulas(_without_label(source))
            nodes = list(children(nodes[0])) if isinstance(nodes[0], Array) and len(nodes) == 1 else nodes
        nodes = [self._own_names(_right_side(node)) for node in nodes]
        flat = leaves(truth)
        if len(nodes) != len(flat):
            return Judgement("wrong", remark=f"It has {counted(len(nodes), 'expression')}, but needs {len(flat)}.")
        values: list[Value] = []
        verdicts = []
        for node, right in zip(nodes, flat, strict=True):
            if not isinstance(right, Combination):
                values.append(self._value(node))
                verdicts.append(self._scalar_verdict(node, right))
            elif (found := right.coefficients_of(node)) is None:
                return Judgement("wrong", remark=self._strangers(node) or "It is not linear in the problem's terms.")
            else:
                values.append(right.with_coefficients(found))
                verdicts.append(self._combination_verdict(node, right))
        return _judgement(verdicts, _shaped(values, truth), " ".join(filter(None, map(self._strangers, nodes))))

    def _combination_verdict(self, node: Node, truth: Combination) -> Verdict:
        return _worst(self._verdicts(node, lambda tree: truth.coefficients_of(tree) or [], truth.coefficients))

    def _scalar_verdict(self, node: Node, truth: Scalar) -> Verdict:
        if not self.components:
            return self._verdicts(node, lambda tree: [self._value(tree)], [truth])[0]
        components = self.components
        return _worst(self._verdicts(node, lambda tree: components(self._value(tree)), components(truth)))

    def _numbers(self, truth: Value) -> Judgement:
        flat = leaves(truth)
        if not flat:
            is_empty = self.answer.text.casefold() in ("[]", "{}", "none", "empty", "0", "{0}")
            return Judgement("correct" if is_empty else "wrong", remark="" if is_empty else "It is empty.")
        text = "\n".join(self.answer.items) if any(" " in item for item in self.answer.items) else self.answer.text
        tree = self._own_names(parse_array(Source(_UNDEFINED.sub("{?}", text), self.answer.origin)))
        blanks = {"?": symbol("?")} if "?" in names_in(tree) else {}
        matrix = matrix_of(tree, variables=blanks)
        shape = (len(truth), len(flat) // len(truth)) if isinstance(truth, list) else (1, 1)
        is_vector = 1 in shape and sorted(shape) == sorted(matrix.shape)
        if matrix.shape != shape and not is_vector:
            remark = f"Its size is {_size_text(matrix.shape)}, but should be {_size_text(shape)}."
            return Judgement("wrong", remark=remark, misshapen=matrix.rows())
        nodes = _entry_nodes(tree)
        flat = [symbol("?") if leaf is None else leaf for leaf in flat]
        if len(nodes) == len(flat) and not blanks:
            verdicts = [self._scalar_verdict(node, right) for node, right in zip(nodes, flat, strict=True)]
        else:
            verdicts = self._verdicts(tree, lambda whole: matrix_of(whole, variables=blanks).entries(), flat)
        return _judgement(verdicts, _shaped(matrix.entries(), truth), "" if blanks else self._strangers(tree))

    def _verdicts(self, node: Node, read: Callable[[Node], list[Scalar]], truths: list[Scalar]) -> list[Verdict]:
        """For each value that the node gives. A decimal stands for every number that rounds or is cut to it."""
        values = read(node)
        if len(values) != len(truths):
            return ["wrong"]
        equal = [_is_equal(value, truth) for value, truth in zip(values, truths, strict=True)]
        variants = []
        for literal in (part for part in walk(node) if isinstance(part, Number) and not all(equal)):
            if not literal.text.isdigit():
                try:
                    ends = [read(_with_value(node, literal, end)) for end in _stands_for(literal.text)]
                except InputError:
                    continue
                if all(len(end) == len(values) for end in ends):
                    variants.append((ends, self.is_lenient or _significant_digits(literal.text) > 1))
        verdicts: list[Verdict] = []
        for place, (value, truth) in enumerate(zip(values, truths, strict=True)):
            moves = [(low[place], high[place], counts) for (low, high), counts in variants]
            is_rounded = not equal[place] and bool(moves) and self._is_rounding(value, truth, moves)
            verdicts.append("correct" if equal[place] else "rounded" if is_rounded else "wrong")
        return verdicts

    def _is_rounding(self, value: Scalar, truth: Scalar, moves: list[tuple[Scalar, Scalar, bool]]) -> bool:
        ends = [end for low, high, _ in moves for end in (low, high)]
        samples = _real_samples([value, truth, *ends])
        largest = max((abs(sample[1]) for sample in samples), key=float, default=ZERO)
        for mine, right, *moved in samples:
            shifts = [(a - mine, b - mine, move[2]) for a, b, move in zip(moved[::2], moved[1::2], moves, strict=True)]
            shifts = [shift for shift in shifts if not (shift[0].is_zero() and shift[1].is_zero())]
            error, size = right - mine, largest if truth.symbols else abs(right)
            if error.is_zero() or (shifts and self.tolerance and (abs(error) - self.tolerance * size).sign() != 1):
                continue
            ranges = [sorted((a, b), key=lambda end: end.sign() or 0) for a, b, counts in shifts if counts]
            below, above = (sum((ends[side] for ends in ranges), ZERO) for side in (0, 1))
            # Several loose decimals could otherwise stretch to cover an answer that is plainly wrong.
            loosest = size / (2 if self.is_lenient else 10 if len(ranges) == 1 else 100)
            if (error - below).sign() == -1 or (error - above).sign() == 1 or (abs(error) - loosest).sign() == 1:
                return False
        return bool(samples)


def _size_text(shape: tuple[int, int]) -> str:
    return counted(max(shape), "entry", "entries") if 1 in shape else f"{shape[0]}×{shape[1]}"


def _is_equal(value: Scalar, truth: Scalar) -> bool:
    return not (value.symbols and not truth.is_exact) and value.equals(truth)


def _real_samples(values: list[Scalar]) -> list[list[Scalar]]:
    """The values' real and imaginary parts; with symbols, at each of many points."""
    samples = [values]
    if any(value.symbols for value in values):
        if not all(value.is_exact for value in values):
            return []
        import sympy

        from lmscli.algebra.signs import sample_points
        from lmscli.algebra.symbolic import ball_of

        points = sample_points(sympy.Tuple(values[0].expr(), values[1].expr()))
        balls = [[ball_of(value.expr(), point) for value in values] for point in points]
        samples = [list(map(scalar, row)) for row in balls if row[1].is_finite()]
        if not all(value.value.is_finite() for sample in samples for value in sample):
            return []
    return [[getattr(value, part) for value in sample] for sample in samples for part in ("real", "imag")]


def _significant_digits(text: str) -> int:
    return len(text.lower().partition("e")[0].replace(".", "").lstrip("0"))


def _stands_for(text: str) -> tuple[fmpq, fmpq]:
    """From half a unit in the last place below, which rounds up to it, to just under one above, which is cut to it."""
    figures, _, exponent = text.lower().partition("e")
    unit = fmpq(10) ** (int(exponent or 0) - len(figures.partition(".")[2]))
    return number_value(text) - unit / 2, number_value(text) + unit * (1 - fmpq(1, 10**30))


def _with_value(node: Node, literal: Node, value: fmpq) -> Node:
    size = Operation("*", (Number(str(abs(value.p))), Operation("inv", (Number(str(value.q)),))))
    return rewritten(
        node, lambda part: (size if value >= 0 else Operation("neg", (size,))) if part is literal else None
    )


def _entry_nodes(node: Node) -> list[Node]:
    """The entries of an array that is written out in full; nothing if it uses matrix arithmetic."""
    if isinstance(node, Array):
        found = [_entry_nodes(child) for child in children(node)]
        return [entry for part in found for entry in part] if all(found) else []
    return [] if is_matrix(node) else [node]


def _without_label(source: Source) -> Source:
    """Blank out a leading `Θ̂ =`, whose hat the grammar does not read."""
    label = re.match(r"\s*\w\u0302\w*\s*=", source.text)
    return Source(" " * label.end() + source.text[label.end() :], source.origin) if label else source


def _right_side(node: Node) -> Node:
    return node.operands[1] if isinstance(node, Operation) and node.operator == "=" else node


def _shaped(values: list[Value], like: Value) -> Value:
    remaining = iter(values)

    def fill(part: Value) -> Value:
        return [fill(item) for item in part] if isinstance(part, list) else next(remaining)

    return fill(like)


def _worst(verdicts: list[Verdict]) -> Verdict:
    return max(verdicts, key=_WORST_LAST.index)


def _judgement(verdicts: list[Verdict], value: Value, remark: str) -> Judgement:
    wrong = tuple(place for place, verdict in enumerate(verdicts) if verdict == "wrong")
    return Judgement(_worst(verdicts), value, wrong, remark if wrong else "")
