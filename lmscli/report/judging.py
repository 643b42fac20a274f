"""One answer against a value of any shape: the true one, or one reached by a slip."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import NamedTuple

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import Scalar, scalar, symbol
from lmscli.algebra.scope import current
from lmscli.errors import Source, counted
from lmscli.inputs.given import Given
from lmscli.inputs.values import is_matrix, matrix_of
from lmscli.report.answers import number_texts, own_names, read_expressions, strangers
from lmscli.report.combination import Combination
from lmscli.report.entries import Comparison, Entry, Value, leaves, with_blank_rows
from lmscli.report.rounding import (
    Leeway,
    Verdict,
    has_coarse_decimal,
    joint_verdict,
    verdicts_of,
    with_exact_thresholds,
    worst,
)
from lmscli.report.style import plain_text
from lmscli.syntax.arrays import parse_array
from lmscli.syntax.tree import Array, Name, Node, children, names_in

UNDEFINED = re.compile(r"\b(null|none|undefined)\b", re.IGNORECASE)


class Judgement(NamedTuple):
    """`value` is the answer in the shape of the truth, if it has that shape, and otherwise it is `misshapen`.

    `wrong` counts its entries in order. It `is_coarse` if it has a decimal of one significant digit.
    """

    verdict: Verdict
    value: Value = None
    wrong: tuple[int, ...] = ()
    remark: str = ""
    misshapen: Value = None
    is_coarse: bool = False


class Judge(NamedTuple):
    """`names` are those of the problem: its `variables` and its symbols."""

    answer: Given
    entry: Entry
    variables: Collection[str]
    names: Collection[str]
    leeway: Leeway

    def against(self, truth: Value) -> Judgement:
        if truth is None:
            return Judgement("correct" if UNDEFINED.fullmatch(self.answer.text) else "wrong")
        truth = with_blank_rows(truth)
        flat = leaves(truth)
        if any(isinstance(leaf, Combination) for leaf in flat):
            return self._expressions(truth)
        if any(isinstance(item, dict) for item in (truth if isinstance(truth, list) else [truth])):
            hint = "Check one of them, as in KEY.NAME or KEY.1.NAME."
            raise self.answer.error("This key holds several results.", hint)
        if type(truth) is int:
            return self._numbers(scalar(truth))
        if flat and not any(isinstance(leaf, Scalar) for leaf in flat):
            return self._words(truth)
        if len(flat) == 1 and (flat[0].symbols or self.entry.compare) and "[" not in self.answer.text:
            return self._expressions(truth)
        return self._numbers(truth)

    def _words(self, truth: Value) -> Judgement:
        text = {"true": "yes", "false": "no"}.get(self.answer.text.casefold(), self.answer.text)
        mine, right = (re.findall(r"[^\s,;\[\]_-]+", words) for words in (text, plain_text(truth)))
        fold = str.casefold if isinstance(truth, str | bool) else str
        return Judgement("correct" if fold("".join(mine)) == fold("".join(right)) else "wrong")

    def _value(self, node: Node) -> Scalar:
        with self._reading():
            return evaluate(node, {name: symbol(name) for name in names_in(node) if name in self.variables})

    def _reading(self) -> AbstractContextManager[None]:
        """What a function needs to be defined, as log(X) needs X > 0, must not narrow where it is compared."""
        return current().aside() if self.entry.compare else nullcontext()

    def _strangers(self, node: Node) -> str:
        names = [name for name in strangers(node, self.names) if name != "?"]
        return f"It uses {', '.join(names)}, which the problem does not have." if names else ""

    def _expressions(self, truth: Value) -> Judgement:
        nodes, flat = read_expressions(self.answer, self.names, self.entry.names, self.entry.subject), leaves(truth)
        if len(nodes) != len(flat):
            return Judgement("wrong", remark=f"It has {counted(len(nodes), 'expression')}, but needs {len(flat)}.")
        values: list[Value] = []
        verdicts = []
        for node, right in zip(nodes, flat, strict=True):
            if not isinstance(right, Combination):
                values.append(self._value(node))
                verdicts.append(self._scalar_verdict(node, right))
            elif (found := right.coefficients_of(node)) is None:
                if remark := self._strangers(node):
                    return Judgement("wrong", remark=remark)
                verdict, remark = right.in_another_form(node, self.leeway)
                return Judgement(verdict, remark=remark, is_coarse=has_coarse_decimal(node))
            else:
                values.append(right.with_coefficients(found))
                verdicts.append(self._combination_verdict(node, right))
        return self._judgement(verdicts, _shaped(values, truth), Array((tuple(nodes),)))

    def _combination_verdict(self, node: Node, truth: Combination) -> Verdict:
        return joint_verdict(node, lambda tree: truth.coefficients_of(tree) or [], truth.coefficients, self.leeway)

    def _scalar_verdict(self, node: Node, truth: Scalar) -> Verdict:
        if not self.entry.compare:
            return worst(verdicts_of(node, lambda tree: [self._value(tree)], [truth], self.leeway))
        verdict, thresholds = self._function_verdict(node, truth, self.entry.compare)
        if verdict == "wrong" and (moved := with_exact_thresholds(node, thresholds, self.leeway)):
            return worst(["rounded", self._function_verdict(moved, truth, self.entry.compare)[0]])
        return verdict

    def _function_verdict(
        self, node: Node, truth: Scalar, compare: Callable[[Scalar, Scalar], Comparison]
    ) -> tuple[Verdict, Sequence[Scalar]]:
        read, truths, thresholds = compare(self._value(node), truth)
        return worst(verdicts_of(node, lambda tree: read(self._value(tree)), truths, self.leeway)), thresholds

    def _numbers(self, truth: Value) -> Judgement:
        if not leaves(truth):
            is_empty = self.answer.text.casefold() in ("[]", "{}", "none", "empty", "0", "{0}")
            return Judgement("correct" if is_empty else "wrong")
        judgements = [self._one_form(text, truth) for text in number_texts(self.answer, self.entry.names)]
        verdict = worst([judgement.verdict for judgement in judgements])
        return next(judgement for judgement in judgements if judgement.verdict == verdict)

    def _one_form(self, text: str, truth: Value) -> Judgement:
        tree = own_names(parse_array(Source(UNDEFINED.sub("{?}", text), self.answer.origin)), self.names)
        blanks = {"?": symbol("?")} if "?" in names_in(tree) else {}
        if blanks and isinstance(truth, list) and isinstance(truth[0], list):
            tree = _with_wide_blanks(tree, len(truth[0]))
        with self._reading():
            matrix = matrix_of(tree, variables=blanks)
        flat = [symbol("?") if leaf is None else leaf for leaf in leaves(truth)]
        shape = (len(truth), len(flat) // len(truth)) if isinstance(truth, list) else (1, 1)
        is_vector = 1 in shape and sorted(shape) == sorted(matrix.shape)
        if matrix.shape != shape and not is_vector:
            remark = f"Its size is {_size_text(matrix.shape)}, but should be {_size_text(shape)}."
            return Judgement("wrong", remark=remark, misshapen=matrix.rows())
        nodes = _entry_nodes(tree)
        if len(nodes) == len(flat) and not blanks:
            verdicts = [self._scalar_verdict(node, right) for node, right in zip(nodes, flat, strict=True)]
        else:
            verdicts = verdicts_of(tree, lambda whole: matrix_of(whole, variables=blanks).entries(), flat, self.leeway)
        return self._judgement(verdicts, _shaped(matrix.entries(), truth), tree)

    def _judgement(self, verdicts: list[Verdict], value: Value, tree: Node) -> Judgement:
        wrong = tuple(place for place, verdict in enumerate(verdicts) if verdict == "wrong")
        remark = self._strangers(tree) if wrong else ""
        return Judgement(worst(verdicts), value, wrong, remark, is_coarse=has_coarse_decimal(tree))


def _with_wide_blanks(tree: Node, width: int) -> Node:
    """One null may stand for a whole row, as it does in JSON."""
    if not isinstance(tree, Array):
        return tree
    if len(tree.rows) > 1:
        return replace(tree, rows=tuple(row * width if row == (Name("?"),) else row for row in tree.rows))
    if len(children(tree)) == 1:
        return _with_wide_blanks(children(tree)[0], width)
    if not any(isinstance(entry, Array) for entry in children(tree)):
        return tree
    rows = tuple(Array(((row,) * width,)) if row == Name("?") else row for row in children(tree))
    return replace(tree, rows=(rows,))


def _size_text(shape: tuple[int, int]) -> str:
    return counted(max(shape), "entry", "entries") if 1 in shape else f"{shape[0]}×{shape[1]}"


def _entry_nodes(node: Node) -> list[Node]:
    """The entries of an array that is written out in full; nothing if it uses matrix arithmetic."""
    if isinstance(node, Array):
        found = [_entry_nodes(child) for child in children(node)]
        return [entry for part in found for entry in part] if all(found) else []
    return [] if is_matrix(node) else [node]


def _shaped(values: list[Value], like: Value) -> Value:
    remaining = iter(values)

    def fill(part: Value) -> Value:
        return [fill(item) for item in part] if isinstance(part, list) else next(remaining)

    return fill(like)
