"""Sums of squares and of products about a centre, such as Σ(x − mean(x))², in which books print estimators."""

from collections.abc import Iterator

import sympy

from lmscli.algebra.aggregates import Aggregate, Counter, Mean, Member, Total
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.sums import families
from lmscli.calculus.atoms import ONE, Expr, by_name
from lmscli.calculus.expansion import reduced
from lmscli.probability.samples.model import SampleModel
from lmscli.probability.samples.stand_ins import StandIns

_LONGEST = 60  # operations in a formula that is worth trying


def centred(sample: SampleModel, value: Scalar) -> Scalar:
    """Return an equal formula with sums about a mean or a symbol if it then has fewer operations, or else the value.

    The result has sums within sums, and is for showing only.
    """
    if not value.symbols or value.expr().is_Piecewise:
        return value
    stand_ins, expr = StandIns(sample), value.expr()
    masked = stand_ins.masked(expr.replace(Mean, lambda *parts: Total(*parts) / (parts[3] - parts[2] + 1)))
    if masked.count_ops() > _LONGEST:
        return value
    best, least = expr, StandIns(sample).masked(expr).count_ops()
    for changes, meanings in _ways(stand_ins, masked):
        moved = reduced(masked.xreplace(changes))
        totals = {own: each for own, each in meanings.items() if isinstance(each, Total)}
        means = {own: _over_family(Mean, total.term, total) for own, total in totals.items()}
        scaled = reduced(moved.xreplace({own: own * total.count_of_terms for own, total in totals.items()}))
        for form, names in ((moved, meanings), (scaled, meanings | means)):
            for own in (sympy.factor(form), sympy.expand(form)):
                if own.count_ops() < least:
                    best, least = own.xreplace(names), own.count_ops()
    return scalar(best)


def _ways(stand_ins: StandIns, masked: Expr) -> Iterator[tuple[dict[Expr, Expr], dict[Expr, Expr]]]:
    """Yield substitutions that make the symbol of each Σab stand for a centred sum, with the symbols' new meanings."""
    meanings = stand_ins.meanings
    triples = [own for own in stand_ins.products() if all(_is_of_family(meanings[each]) for each in own)]
    counts = set().union(*(meanings[own].count_of_terms.free_symbols for triple in triples for own in triple))
    for centre in (None, *by_name(masked.free_symbols - meanings.keys() - counts)) if triples else ():
        changes, new = {}, dict(meanings)
        for first, second, both in triples:
            size = meanings[both].count_of_terms
            a, b = (own / size if centre is None else centre for own in (first, second))
            changes[both] = both + a * second + b * first - size * a * b
            left, right = (meanings[own].term - (centre or _mean(meanings[own])) for own in (first, second))
            new[both] = _over_family(Total, left * right, meanings[both])
        yield changes, new


def _is_of_family(total: Total) -> bool:
    """Return whether a sum is of a function of members alone, over their whole range, so that it needs no index."""
    members, known = total.term.atoms(Member), families()
    is_whole = all(own.args[1] == total.index and known[own.args[0].name].ends == total.ends for own in members)
    return is_whole and not total.term.xreplace(dict.fromkeys(members, sympy.Dummy())).has(total.index)


def _over_family(kind: type[Aggregate], term: Expr, like: Total) -> Expr:
    return kind(term, like.index, *like.ends, ONE)


def _mean(total: Total) -> Expr:
    inner = Counter(f"{total.index.name}′", integer=True)
    return Mean(total.term.xreplace({total.index: inner}), inner, *total.ends, ONE)
