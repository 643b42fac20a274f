"""The outcome of comparing an answer with a value, and what a key's own notation may ask of the judge."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, Protocol

from lmscli.algebra.scalar import Scalar
from lmscli.errors import NotFound
from lmscli.inputs.given import Given
from lmscli.report.rounding import Leeway, Reader, Verdict
from lmscli.syntax.tree import Node

# A Scalar, a Combination, a count, a flag, a word, None, or lists and dicts of these. A Matrix stands for its rows.
Value = Any
Path = Sequence[int | str]


class Undecided(NotFound):
    """It could not be told whether an answer is right."""


class Comparison(NamedTuple):
    """How to compare a function with the truth: it is right if `read` gives the `truths` for it.

    A decimal in its conditions may round one of the `thresholds`. Unless the comparison `is_conclusive`, a difference
    may lie where the function has no meaning.
    """

    read: Callable[[Scalar], list[Scalar]]
    truths: list[Scalar]
    thresholds: Sequence[Scalar] = ()
    is_conclusive: bool = True


Compare = Callable[[Scalar, Scalar], Comparison]


class Reading(NamedTuple):
    """An answer as it was typed, and how to get its numbers, row by row, from that tree or a changed one."""

    tree: Node
    read: Reader


class Judgement(NamedTuple):
    """`value` is the answer in the shape of the truth, if it has that shape, and otherwise it is `misshapen`.

    `wrong` counts its entries in order. `alternative` is another right value, if the answer is, or rounds, one that
    is not the value shown. `trees` are the answer as read.
    """

    verdict: Verdict
    value: Value = None
    wrong: tuple[int, ...] = ()
    remark: str = ""
    misshapen: Value = None
    reading: Reading | None = None
    alternative: Value = None
    trees: Sequence[Node] = ()


class Examiner(Protocol):
    """The judge of one answer. `path` leads to the entry that is checked, and is empty for a whole key."""

    @property
    def answer(self) -> Given: ...
    @property
    def names(self) -> Collection[str]: ...
    @property
    def leeway(self) -> Leeway: ...
    @property
    def path(self) -> Path: ...

    def plainly(self, text: str, truth: Value, compare: Compare | None = None) -> Judgement:
        """Judge a text as an ordinary number, array or formula."""

    def expressions(self, count: int, callables: Collection[str] = ()) -> list[list[Node]]:
        """Return each form that the answer gives, as its expressions without their left sides."""

    def function_verdict(self, node: Node, truth: Scalar) -> Verdict:
        """Judge one expression as the key's function."""


# Judges an answer that is written in a way peculiar to one key. It returns None for any other answer.
NotationJudge = Callable[[Examiner, Value], Judgement | None]
