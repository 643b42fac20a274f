"""Answers about a posterior that are not formulas: its family, as in Beta(2, 2), and its support."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

import sympy

from lmscli.algebra.scalar import Scalar, scalar, symbol
from lmscli.algebra.scope import current
from lmscli.calculus.atoms import Expr
from lmscli.calculus.regions.branches import Branch
from lmscli.calculus.scalars import piecewise, plain
from lmscli.commands.mmse.comparisons import (
    compared_support,
    observation_domain,
    posterior_domain,
)
from lmscli.commands.shared.models.functions import compared
from lmscli.errors import InputError
from lmscli.grading.answers import strangers
from lmscli.grading.book_notation import items_of, respelled, split_outside
from lmscli.probability.inference.least_mean_squares import LeastMeanSquares
from lmscli.probability.inference.naming import NamedLaw
from lmscli.probability.model import families
from lmscli.probability.model.drawings import draw
from lmscli.probability.model.families import FAMILIES, Family
from lmscli.probability.model.joint import Model
from lmscli.probability.model.translation import Translator
from lmscli.report.entries import Value, leaves
from lmscli.report.judgement import Comparison, Examiner, Judgement, Undecided
from lmscli.report.rounding import Verdict, decimals_in, verdicts_of, worst
from lmscli.syntax.distributions import SHORT_NAMES, with_variance_named
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.models import Drawing
from lmscli.syntax.tree import ONE, Call, Name, Node, Number, Operation, names_in, rewritten, walk
from lmscli.syntax.vocabulary import written_name

_LISTS = ("Table", "Choice")
_SHORT_NAMES = SHORT_NAMES | {"Erlang": "Gamma", "Binom": "Binomial"}
_DRAWN = Name("\ndrawn")
_EVERYWHERE = re.compile(r"all(\s+\w+)*|(the\s+)?reals?(\s+\w+)?|everywhere|[Rℝ]", re.IGNORECASE)
# The method of moments: the parameters of each family from its mean and its variance.
_FROM_MOMENTS: Mapping[type[Family], Callable[[Expr, Expr], tuple[Expr, ...]]] = {
    families.Normal: lambda m, v: (m, v),
    families.Gamma: lambda m, v: (m**2 / v, m / v),
    families.Beta: lambda m, v: (m * (m * (1 - m) / v - 1), (1 - m) * (m * (1 - m) / v - 1)),
    families.Uniform: lambda m, v: (m - sympy.sqrt(3 * v), m + sympy.sqrt(3 * v)),
    families.Laplace: lambda m, v: (m, sympy.sqrt(v / 2)),
    families.Poisson: lambda m, v: (m,),
    families.Binomial: lambda m, v: (m**2 / (m - v), 1 - v / m),
    families.Pascal: lambda m, v: (m**2 / (m + v), m / (m + v)),
}


class PosteriorJudge:
    """The judge of answers that give a posterior by its family, or give its support.

    `values` name the targets' values, `posteriors` gives their densities, and `known` are the observed values.
    """

    def __init__(
        self,
        solver: LeastMeanSquares,
        values: Sequence[str],
        posteriors: Callable[[], list[Scalar]],
        known: Mapping[str, Scalar],
    ) -> None:
        self.solver, self.values, self.posteriors, self.known = solver, values, posteriors, known

    def _places(self, judge: Examiner) -> list[int]:
        return [int(judge.path[0])] if judge.path else list(range(len(self.values)))

    def family(self, judge: Examiner, truth: Value) -> Judgement | None:
        """Judge an answer such as Beta(2, 2) or X + Poisson(1). Return None for one that is only formulas."""
        calls = {*FAMILIES, *_LISTS, *(name for name in _SHORT_NAMES if name not in judge.names)}
        places, flat = self._places(judge), leaves(truth)
        if not re.search(rf"(?<![^\W\d])({'|'.join(calls)})\s*\(", judge.answer.text):
            if len(places) == 1 and re.fullmatch(r"\[?[\d./]+([\s,;:]+[\d./]+)+\]?", judge.answer.text):
                hint = "Give each value with its probability: Table(0: 1/4, 1: 3/4)."
                raise judge.answer.error("These probabilities do not say which values they belong to.", hint)
            return None
        verdicts, remarks, trees = [], [], []
        for nodes in judge.expressions(len(places), calls):
            if len(nodes) != len(places):
                return Judgement("wrong", remark=f"It needs {len(places)} posteriors, one for each target.")
            for node, place, right in zip(nodes, places, flat, strict=True):
                verdict, remark = self._one(judge, node, place, right, calls)
                verdicts.append(verdict)
                remarks.append(remark)
                trees.append(node)
        return Judgement(worst(verdicts), remark=" ".join(dict.fromkeys(remarks)).strip(), trees=trees)

    def named_family(self, judge: Examiner, truth: Value) -> Judgement | None:
        """Judge an answer for `posterior_family`: a family with its parameters, or the family's name alone."""
        places, typed = self._places(judge), judge.answer.text.strip()
        if typed.isalpha() and len(places) == 1:
            name = _SHORT_NAMES.get(typed, typed).casefold()
            is_named = re.search(rf"\b{name}\(", (leaves(truth)[0] or "").casefold())
            return Judgement("correct" if is_named else "wrong")
        return self.family(judge, [self.posteriors()[place] for place in places])

    def _one(
        self, judge: Examiner, node: Node, place: int, truth: Scalar, calls: Collection[str]
    ) -> tuple[Verdict, str]:
        name = self.values[place]
        drawn = [part for part in walk(node) if isinstance(part, Call) and part.function in calls]
        if not drawn or (name in names_in(node) and node not in drawn):
            return judge.function_verdict(rewritten(node, _as_function), truth), ""
        if node == drawn[0] and drawn[0].function in _LISTS:
            is_discrete = self._kind(place) == "discrete"
            return judge.function_verdict(_as_cases(drawn[0], name), truth) if is_discrete else "wrong", ""
        if strangers(node, judge.names):
            return "wrong", ""
        read = partial(self._law, calls=calls, variables=judge.names)
        law = read(node)
        if (kind := self._kind(place)) != ("discrete" if law.family.is_integer_valued else "continuous"):
            return "wrong", f"The posterior is {kind}, and this family is not."
        if self._is_posterior(law, place, truth):
            return "correct", ""
        if not decimals_in(node) or truth is not self.posteriors()[place]:
            return "wrong", ""
        if not set(map(id, decimals_in(node))) <= set(map(id, decimals_in(drawn[0]))):
            raise Undecided("A decimal outside the family's brackets must be exact.", "Give it as a fraction.")
        right = law._replace(family=self._fitted(law, place))
        if not self._is_posterior(right, place, truth):
            return "wrong", "The posterior is not of this family."
        return self._parameter_verdict(judge, node, read, right.family), ""

    def _kind(self, place: int) -> str:
        if self.solver.is_by_moments:
            return "continuous"
        return self.solver.posterior(place).kind

    def _law(self, node: Node, calls: Collection[str], variables: Collection[str]) -> NamedLaw:
        """Read the family as a model does, with the observations as symbols."""
        drawn = [part for part in walk(node) if isinstance(part, Call) and part.function in calls]
        hint = "Write one family, such as Beta(2, 2) or X + Poisson(1), or the density as a formula."
        try:
            terms = linear_terms(rewritten(node, lambda part: _DRAWN if part is drawn[0] else None), [_DRAWN.name])
        except NotLinear:
            terms = {}
        if len(drawn) > 1 or not terms or drawn[0].function in _LISTS:
            raise InputError("A family can only be shifted and scaled.", hint, node.span)
        call = Call(_SHORT_NAMES.get(drawn[0].function, drawn[0].function), drawn[0].arguments, span=drawn[0].span)
        used = [name for name in names_in(node) if name in variables]
        model = Model(values={name: self.known.get(name, symbol(name)).expr() for name in used})
        with current().aside():
            draw(model, Drawing((_DRAWN,), with_variance_named(call), node.span))
            shift, scale = (Translator(model).value(terms.get(key, Number("0"))) for key in (None, _DRAWN.name))
        family = model.draws[0].law
        assert isinstance(family, Family)
        return NamedLaw(family, plain(shift), plain(scale))

    def _is_posterior(self, law: NamedLaw, place: int, truth: Scalar) -> bool:
        """Return whether the law is the posterior. Both have a total of 1, so it is enough to agree on its support."""
        with self.solver.beside(), current().aside():
            density = scalar(law.density(symbol(self.values[place]).expr()))
            read, truths, *_ = compared(posterior_domain(self.solver, place), density, truth, sympy.S.Zero)
            return all(mine.agrees_with(right) for mine, right in zip(read(density), truths, strict=True))

    def _fitted(self, law: NamedLaw, place: int) -> Family:
        """Return the member of the family that has the posterior's mean and variance."""
        kind = next((kind for kind in _FROM_MOMENTS if isinstance(law.family, kind)), None)
        if kind is None:
            raise Undecided("The parameters of this family must be exact.", "Give them as fractions.")
        solver, target = self.solver, self.solver.targets[place]
        if solver.is_by_moments:
            mean, variance = solver.mode(place), solver.linear.error_cov[place, place]
        else:
            with solver.beside():
                parts = solver.conditional([target, target**2], solver.observed)
                mean = piecewise([first for first, _ in parts], solver.shown)
                spreads = [Branch(first.region, second.value - first.value**2) for first, second in parts]
                variance = piecewise(spreads, solver.shown)
        parameters = _FROM_MOMENTS[kind]((mean.expr() - law.shift) / law.scale, variance.expr() / law.scale**2)
        return kind(*(scalar(each).expr() for each in parameters))

    def _parameter_verdict(
        self, judge: Examiner, node: Node, read: Callable[[Node], NamedLaw], right: Family
    ) -> Verdict:
        def parameter(tree: Node, place: int) -> Scalar:
            return scalar(plain(read(tree).family.parameters()[place]))

        def verdict(place: int, truth: Expr) -> Verdict:
            with self.solver.beside(), current().aside():
                values, truths, *_ = compared(
                    observation_domain(self.solver, True), parameter(node, place), scalar(truth)
                )
            leeway = judge.leeway._replace(is_function=len(truths) > 1)
            return worst(verdicts_of(node, lambda tree: values(parameter(tree, place)), truths, leeway))

        return worst(["rounded", *(verdict(place, truth) for place, truth in enumerate(right.parameters()))])

    def support(self, judge: Examiner, truth: Value) -> Judgement | None:
        """Judge a condition, an interval or a set. For a density it does not matter whether the ends are included."""
        places, flat, text = self._places(judge), leaves(truth), respelled(judge.answer.text)
        if re.sub(r"[\s\[\]]", "", text) == ",".join(flat).replace(" ", ""):
            return Judgement("correct")
        if len(places) > 1:
            raise judge.answer.error("Check one target's support at a time.", "Write posterior_support.NAME.")
        (place,), name = places, written_name(self.values[places[0]])
        text = judge.answer.items[0] if len(judge.answer.items) == 1 else text
        text = re.sub(r"\((whole numbers|integers)\)\s*\Z", "", text).strip()
        condition = " or ".join(f"({_condition(part.strip(), name)})" for part in split_outside(text, "∪"))

        def compare(answer: Scalar, posterior: Scalar) -> Comparison:
            with self.solver.beside(), current().aside():
                return compared_support(self.solver, place, answer, posterior, self._kind(place) == "continuous")

        judgement = judge.plainly(f"if({condition}, 1, 0)", self.posteriors()[place], compare)
        return judgement._replace(value=None)


def _condition(text: str, name: str) -> str:
    """Write an interval, a set or a list of conditions as one condition on the name."""
    text = re.sub(r"\A\w+\s*(∈|\bin\b)\s*", "", text)
    if _EVERYWHERE.fullmatch(text):
        return "0 < 1"
    inner = [part.strip() for part in items_of(text[1:-1])]
    if text[:1] + text[-1:] == "{}":
        return " or ".join(f"{name} = {value}" for value in inner)
    if text[:1] in "[(" and text[-1:] in "])" and len(inner) == 2 and not re.search("[<>=≤≥]", text):
        low, high = ("<=" if bracket in "[]" else "<" for bracket in (text[0], text[-1]))
        text = f"{inner[0]} {low} {name} {high} {inner[1]}"
    parts = items_of(text)
    if not any(re.search("[<>=≤≥]", part) for part in parts[1:]) and (len(parts) > 1 or not re.search("[<>=≤≥]", text)):
        return " or ".join(f"{name} = {part.rpartition('=')[2]}" for part in parts)
    infinity = r"(?:∞|inf(?:inity)?|oo)"
    text = " and ".join(f"({part})" for part in parts)
    text = re.sub(rf"[-−]\s*{infinity}\s*(<=|<|≤)|(<=|<|≤)\s*\+?{infinity}\b|(<=|<|≤)\s*\+?∞", "", text)
    return text if re.search("[<>=≤≥]", text) else "0 < 1"


def _as_function(part: Node) -> Node | None:
    """Read Gamma(3) and Beta(2, 2) inside a density as the functions of those names."""
    if isinstance(part, Call) and (part.function, len(part.arguments)) in (("Gamma", 1), ("Beta", 2)):
        return Call(part.function.lower(), part.arguments, span=part.span)
    return None


def _as_cases(call: Call, name: str) -> Node:
    """Write Table(0: 1/4, 1: 3/4) or Choice(1, 2) as a function of the target's value."""
    terms = []
    for argument in call.arguments:
        match call.function, argument:
            case "Table", Operation(":", (value, probability)):
                pass
            case "Choice", value:
                probability = Operation("*", (ONE, Operation("inv", (Number(str(len(call.arguments))),))))
            case _:
                hint = "Write Table(0: 1/4, 1: 3/4)."
                raise InputError("Each entry of a Table is value: probability.", hint, argument.span)
        terms.append(Call("if", (Operation("=", (Name(name), value)), probability, Number("0")), span=call.span))
    return Operation("+", (Number("0"), *terms), span=call.span)
