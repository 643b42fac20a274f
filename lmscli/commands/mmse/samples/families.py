"""Judging a posterior that is given by its family, with sums in its parameters: Gamma(a + N, rate=b + sum(X))."""

import re
from collections.abc import Callable

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.errors import InputError
from lmscli.probability.inference.naming import NamedLaw
from lmscli.probability.model.arguments import keyword_of
from lmscli.probability.model.families import FAMILIES, Family
from lmscli.report.entries import Value
from lmscli.report.judgement import Compare, Examiner, Judgement
from lmscli.report.rounding import Verdict, verdicts_of, worst
from lmscli.syntax.distributions import SHORT_NAMES, with_variance_named
from lmscli.syntax.tree import Call, Node


def judge_family(
    law_of: Callable[[int], NamedLaw | None], compare: Compare, count: int, judge: Examiner, truth: Value
) -> Judgement | None:
    """Judge a family with its parameters, or its name alone. Returns None for an answer that is a formula."""
    calls = {*FAMILIES, *(name for name in SHORT_NAMES if name not in judge.names)}
    places, typed = [int(judge.path[0])] if judge.path else list(range(count)), judge.answer.text.strip()
    if typed in calls and len(places) == 1:
        law = law_of(places[0])
        return Judgement(
            "correct" if law and isinstance(law.family, FAMILIES[SHORT_NAMES.get(typed, typed)]) else "wrong"
        )
    if not re.search(rf"(?<![^\W\d])({'|'.join(calls)})\s*\(", typed):
        return None
    verdicts, trees = [], []
    for nodes in judge.expressions(len(places), calls):
        if len(nodes) != len(places):
            return Judgement("wrong", remark=f"It needs {len(places)} posteriors, one for each target.")
        trees += nodes
        verdicts += [_verdict(node, law_of(place), compare, judge) for node, place in zip(nodes, places, strict=True)]
    return Judgement(worst(verdicts), trees=trees)


def _verdict(node: Node, law: NamedLaw | None, compare: Compare, judge: Examiner) -> Verdict:
    if (
        not isinstance(node, Call)
        or SHORT_NAMES.get(node.function, node.function) not in FAMILIES
        or (law and law.shift)
    ):
        raise InputError("This is not one plain family.", "Write one such as Beta(2, 2), or the density.", node.span)
    mine = _family(node)
    if law is None or not (isinstance(mine, type(law.family)) or isinstance(law.family, type(mine))):
        return "wrong"
    comparisons = [
        compare(scalar(own), scalar(right))
        for own, right in zip(mine.parameters(), law.family.parameters(), strict=True)
    ]

    def read(tree: Node) -> list[Scalar]:
        assert isinstance(tree, Call)
        pairs = zip(comparisons, _family(tree).parameters(), strict=True)
        return [value for comparison, own in pairs for value in comparison.read(scalar(own))]

    return worst(verdicts_of(node, read, [value for own in comparisons for value in own.truths], judge.leeway))


def _family(call: Call) -> Family:
    """Return the family that a call states. Raises InputError if a parameter is missing or is ambiguous."""
    call = with_variance_named(Call(SHORT_NAMES.get(call.function, call.function), call.arguments, span=call.span))
    kind, found = FAMILIES[call.function], {}
    for place, argument in enumerate(call.arguments[: len(kind.spellings)]):
        keyword, node = keyword_of(argument)
        place = next((k for k, spellings in enumerate(kind.spellings) if keyword in spellings), place)
        spellings = kind.spellings[place]
        ways = {spellings[keyword]} if keyword in spellings else set() if keyword else set(spellings.values())
        if len(ways) != 1:
            hint = f"Write {' or '.join(f'{word}=…' for word in list(spellings)[:2])}."
            raise InputError(f"This parameter of {call.function} needs its keyword.", hint, argument.span)
        with current().aside():
            found[place] = ways.pop()(evaluate(node).expr())
    if len(call.arguments) != len(kind.spellings) or len(found) != len(kind.spellings):
        raise InputError(f"{call.function} takes {len(kind.spellings)} parameters, each once.", span=call.span)
    return kind(*(found[place] for place in sorted(found)))
