"""One answer against a value of any shape: the true one, or one reached by a slip."""

import re
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import NamedTuple

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import Scalar, scalar, symbol
from lmscli.algebra.scope import current
from lmscli.errors import InputError, Source, counted
from lmscli.grading.answers import Vocabulary, number_texts, own_names, read_expressions, strangers
from lmscli.grading.book_notation import fraction_readings, with_matrix_products
from lmscli.grading.words import are_right_words
from lmscli.inputs.given import Given
from lmscli.inputs.values import is_matrix, matrix_of
from lmscli.report.combination import Combination
from lmscli.report.entries import Entry, Value, as_grid, leaves
from lmscli.report.judgement import Compare, Comparison, Judgement, Path, Reading, Undecided
from lmscli.report.rounding import (
    Leeway,
    Verdict,
    joint_verdict,
    verdicts_of,
    with_exact_thresholds,
    worst,
)
from lmscli.syntax.arrays import parse_array
from lmscli.syntax.parser import parse_formulas
from lmscli.syntax.tree import Array, Call, Name, Node, children, names_in

UNDEFINED = re.compile(r"\b(null|none|undefined)\b", re.IGNORECASE)
_EMPTY = re.compile(r"[\[\]{}()0\s,;]+|none|empty|trivial|∅", re.IGNORECASE)

# Ways to write one number that the grammar reads as two, each with its spelling as one and the advice.
_ONE_NUMBER = [
    (r"(?<=\d),(?=\d)", ".", "Write a decimal with a point, and no thousands separator."),
    (r"(?<![\d./])(\d+) (\d+/\d+)", r"\1+\2", "Write a mixed number as a sum, 1 + 1/2, or as 3/2."),
]


class Judge(NamedTuple):
    """The judge of one answer to one entry.

    `names` are the problem's `variables` and its symbols. `path` leads to the part of the entry that is checked.
    """

    answer: Given
    entry: Entry
    variables: Collection[str]
    names: Collection[str]
    leeway: Leeway
    path: Path = ()
    bound: Mapping[str, str] = {}  # the problem's name for a letter that the answer brings in

    def against(self, truth: Value) -> Judgement:
        """Judge the answer against a value. Raises InputError if it cannot be read, and Undecided if in doubt."""
        try:
            judgement = self._as_typed(truth)
        except InputError:
            if other := self._with_fractions_as_factors(truth):
                return other
            raise
        is_misshapen = judgement.verdict == "wrong" and judgement.misshapen is not None
        return (is_misshapen and self._with_fractions_as_factors(truth)) or judgement

    def _with_fractions_as_factors(self, truth: Value) -> Judgement | None:
        """Judge `3/4 X` as (3/4)*X. Raises InputError if that is wrong, but 3/(4*X) would be right.

        Without the space it has this one reading only where the answer must be a sum of multiples of terms.
        """
        needs_space = not any(isinstance(leaf, Combination) for leaf in leaves(truth))
        text = "; ".join(self.answer.items) or self.answer.text
        if not (readings := fraction_readings(text, needs_space)):
            return None
        usual, other = (self._replace(answer=Given(each, self.answer.origin)) for each in readings)
        try:
            judgement = usual._as_typed(truth)
        except InputError:
            return None
        if judgement.misshapen is not None:
            return None
        if judgement.verdict == "wrong" and other._is_right(truth):
            raise self.answer.error("This is ambiguous.", f"Write {readings[0].strip()} or {readings[1].strip()}.")
        return judgement._replace(remark=f'It is read as "{readings[0].strip()}". {judgement.remark}'.strip())

    def _is_right(self, truth: Value) -> bool:
        with suppress(InputError), current().aside():
            return self._as_typed(truth).verdict != "wrong"
        return False

    def _as_typed(self, truth: Value) -> Judgement:
        if truth is None:
            return Judgement("correct" if is_null(self.answer) else "wrong")
        if self.entry.notation and (judgement := self.entry.notation(self, truth)):
            return judgement
        if isinstance(truth, dict) and all(isinstance(item, Scalar) for item in truth.values()):
            judge = self._replace(entry=self.entry._replace(names=list(truth)))
            return judge._as_typed(list(truth.values()))._replace(value=None)
        truth = as_grid(truth)
        flat = leaves(truth)
        if any(isinstance(leaf, Combination) for leaf in flat):
            return self._expressions(truth)
        if any(isinstance(item, dict) for item in (truth if isinstance(truth, list) else [truth])):
            hint = "Check one of them, as in KEY.NAME or KEY.1.NAME."
            raise self.answer.error("This key holds several results.", hint)
        if type(truth) is int:
            return self._numbers(scalar(truth))
        if any(isinstance(leaf, str | bool) for leaf in flat):
            return Judgement("correct" if are_right_words(self.answer, truth) else "wrong")
        is_function = len(flat) == 1 and flat[0] is not None and (flat[0].symbols or self.entry.compare)
        is_array = re.search(r"(?<![\w}])\[", self.answer.text.rpartition("=")[2])  # X[n] is no array
        if is_function and not is_array:
            return self._expressions(truth)
        return self._numbers(truth)

    def plainly(self, text: str, truth: Value, compare: Compare | None = None) -> Judgement:
        """Judge a text as an ordinary number, array or formula, without the key's own notation."""
        answer = self.answer if text == self.answer.text else Given(text, self.answer.origin)
        entry = self.entry._replace(notation=None, compare=compare or self.entry.compare)
        return self._replace(answer=answer, entry=entry).against(truth)

    def expressions(self, count: int, callables: Collection[str] = ()) -> list[list[Node]]:
        """Return each form that the answer gives for `count` values, as expressions without their left sides."""
        entry = self.entry
        arguments = entry.arguments or ([*self.variables] if len(self.variables) == 1 else [])
        vocabulary = Vocabulary(self.names, entry.names, arguments, entry.subject, callables, self.bound)
        return read_expressions(self.answer, vocabulary, count)

    def _value(self, node: Node) -> Scalar:
        variables = {name: symbol(name) for name in names_in(node) if name in self.variables}
        with self._reading():
            return evaluate(node, variables | dict(self.entry.known))

    def _reading(self) -> AbstractContextManager[None]:
        """Return a context that discards what a function needs to be defined, as log(X) needs X > 0."""
        return current().aside() if self.entry.compare else nullcontext()

    def _expressions(self, truth: Value) -> Judgement:
        return _worst_of([self._one_list(nodes, truth) for nodes in self.expressions(len(leaves(truth)))])

    def _one_list(self, nodes: list[Node], truth: Value) -> Judgement:
        flat = leaves(truth)
        if len(nodes) != len(flat):
            return Judgement(
                "wrong", remark=f"It has {counted(len(nodes), 'expression')}, but needs {len(flat)}.", trees=nodes
            )
        values: list[Value] = []
        verdicts = []
        for node, right in zip(nodes, flat, strict=True):
            if not isinstance(right, Combination):
                values.append(self._value(node))
                verdicts.append(self.function_verdict(node, right))
                continue
            if isinstance(node, Call) and node.function == "if" and len(node.arguments) == 2:
                raise self.answer.error("This key is one formula for every value.", "Leave out the range.")
            if (found := right.coefficients_of(node)) is None:
                if strangers(node, self.names):
                    return Judgement("wrong", trees=nodes)
                verdict, remark = right.in_another_form(node, self.leeway)
                return Judgement(verdict, remark=remark, trees=nodes)
            values.append(right.with_coefficients(found))
            verdicts.append(self._combination_verdict(node, right))

        def read(tree: Node) -> list[Scalar]:
            pairs = zip(children(tree), flat, strict=True)
            return [value for node, right in pairs for value in right.coefficients_of(node) or []]

        tree = Array((tuple(nodes),))
        reading = Reading(tree, read) if all(isinstance(right, Combination) for right in flat) else None
        return self._judgement(verdicts, _shaped(values, truth), tree)._replace(reading=reading)

    def _combination_verdict(self, node: Node, truth: Combination) -> Verdict:
        return joint_verdict(node, lambda tree: truth.coefficients_of(tree) or [], truth.coefficients, self.leeway)

    def function_verdict(self, node: Node, truth: Scalar) -> Verdict:
        """Judge one expression as the key's function. Raises Undecided if it may differ only outside the support."""
        if not self.entry.compare:
            return worst(verdicts_of(node, lambda tree: [self._value(tree)], [truth], self.leeway))
        verdict, comparison = self._compared(node, truth, self.entry.compare)
        if verdict == "wrong" and (moved := with_exact_thresholds(node, comparison.thresholds, self.leeway)):
            verdict = worst(["rounded", self._compared(moved, truth, self.entry.compare)[0]])
        if verdict == "wrong" and not comparison.is_conclusive and not strangers(node, self.names):
            message = "It is another formula, and the values at which they must agree were not found."
            raise Undecided(message, "Check it at one observed value.")
        return verdict

    def _compared(self, node: Node, truth: Scalar, compare: Compare) -> tuple[Verdict, Comparison]:
        comparison = compare(self._value(node), truth)
        read, truths = comparison.read, comparison.truths
        leeway = self.leeway._replace(is_function=len(truths) > 1)
        return worst(verdicts_of(node, lambda tree: read(self._value(tree)), truths, leeway)), comparison

    def _numbers(self, truth: Value) -> Judgement:
        if not leaves(truth):
            return Judgement("correct" if _EMPTY.fullmatch(self.answer.text) else "wrong")
        labels = [self.entry.names, self.entry.columns, ()][min(len(self.path), 2)] if isinstance(truth, list) else ()
        return _worst_of([self._one_form(text, truth) for text in number_texts(self.answer, labels, self.names)])

    def _one_form(self, text: str, truth: Value) -> Judgement:
        source = Source(UNDEFINED.sub("{?}", text), self.answer.origin)
        try:
            judgement = self._array(parse_array(source), truth)
        except InputError:
            if not (product := self._as_product(source, truth)):
                raise
            return product
        if judgement.misshapen is None:
            return judgement
        if (product := self._as_product(source, truth)) and product.misshapen is None:
            return product
        if text.strip() == "0" and all(leaf is not None and leaf.is_zero() for leaf in leaves(truth)):
            return Judgement("correct", truth)
        for pattern, spelling, hint in _ONE_NUMBER:
            if (joined := re.sub(pattern, spelling, source.text)) != source.text and self._fits(joined, truth):
                raise self.answer.error("This is ambiguous: it could be one number or two.", hint)
        with suppress(InputError):
            # Where that gives the right size, a space multiplies, as it does in a formula: 2 sqrt(3).
            other = self._array(Array((tuple(parse_formulas(source)),), span=source.whole()), truth)
            return other if other.misshapen is None else judgement
        return judgement

    def _as_product(self, source: Source, truth: Value) -> Judgement | None:
        """Judge matrices that stand side by side as their product, or return None if they have none."""
        if (text := with_matrix_products(source.text)) != source.text:
            with suppress(InputError):
                return self._array(parse_array(Source(text, source.origin)), truth)
        return None

    def _fits(self, text: str, truth: Value) -> bool:
        with suppress(InputError):
            return self._array(parse_array(Source(text)), truth).misshapen is None
        return False

    def _array(self, array: Array, truth: Value) -> Judgement:
        tree = own_names(array, self.names, self.bound)
        blanks = {"?": symbol("?")} if "?" in names_in(tree) else {}
        if blanks and isinstance(truth, list) and isinstance(truth[0], list):
            tree = _with_wide_blanks(tree, len(truth[0]))
        variables = blanks | dict(self.entry.known)
        with self._reading():
            matrix = matrix_of(tree, variables=variables)
        reading = Reading(tree, lambda whole: matrix_of(whole, variables=variables).entries())
        flat = [symbol("?") if leaf is None else leaf for leaf in leaves(truth)]
        shape = (len(truth), len(flat) // len(truth)) if isinstance(truth, list) else (1, 1)
        is_vector = 1 in shape and sorted(shape) == sorted(matrix.shape)
        if matrix.shape != shape and not is_vector:
            remark = f"Its size is {_size_text(matrix.shape)}, but should be {_size_text(shape)}."
            return Judgement("wrong", remark=remark, misshapen=matrix.rows(), reading=reading, trees=[tree])
        nodes = _entry_nodes(tree)
        if len(nodes) == len(flat) and not blanks:
            verdicts = [self.function_verdict(node, right) for node, right in zip(nodes, flat, strict=True)]
        else:
            verdicts = verdicts_of(tree, reading.read, flat, self.leeway)
        return self._judgement(verdicts, _shaped(matrix.entries(), truth), tree)._replace(reading=reading)

    def _judgement(self, verdicts: list[Verdict], value: Value, tree: Node) -> Judgement:
        wrong = tuple(place for place, verdict in enumerate(verdicts) if verdict == "wrong")
        return Judgement(worst(verdicts), value, wrong, trees=[tree])


def is_null(answer: Given) -> bool:
    """Return whether the answer says of every entry that it is undefined."""
    return bool(UNDEFINED.search(answer.text)) and not UNDEFINED.sub("", answer.text).strip("[],; \n")


def _worst_of(judgements: list[Judgement]) -> Judgement:
    verdict = worst([judgement.verdict for judgement in judgements])
    return next(judgement for judgement in judgements if judgement.verdict == verdict)


def _with_wide_blanks(tree: Node, width: int) -> Node:
    """Return the array with each null that stands for a whole row, as in JSON, repeated across that row."""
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
    """Return the entries of an array that is written out in full, or nothing if it uses matrix arithmetic."""
    if isinstance(node, Array):
        found = [_entry_nodes(child) for child in children(node)]
        return [entry for part in found for entry in part] if all(found) else []
    return [] if is_matrix(node) else [node]


def _shaped(values: list[Value], like: Value) -> Value:
    remaining = iter(values)

    def fill(part: Value) -> Value:
        return [fill(item) for item in part] if isinstance(part, list) else next(remaining)

    return fill(like)
