"""The fitted formula, with the parameters' values written in."""

from collections.abc import Callable, Sequence

from lmscli.algebra.evaluate import evaluate, numeric_constants
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.commands.nls.problem import CurveProblem
from lmscli.commands.shared.curves.program import factors_of
from lmscli.errors import Source
from lmscli.grading.answers import strangers
from lmscli.report.combination import Combination
from lmscli.report.rounding import Leeway, Verdict
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Call, Name, Node, Operation, children, rewritten

Found = dict[str, Scalar]


class FittedFormula(Combination):
    """The formula at given parameter values, shown and judged as a Combination with those as its coefficients."""

    def __init__(self, problem: CurveProblem, values: Sequence[Scalar]) -> None:
        self.problem, self.curve = problem, problem.curve
        self.coefficients, self.variables = list(values), problem.predictors

    def with_coefficients(self, coefficients: Sequence[Scalar]) -> "FittedFormula":
        """Return the same formula with other values of the parameters."""
        return FittedFormula(self.problem, coefficients)

    @property
    def columns(self) -> Sequence[str]:
        """The names of the columns of the data."""
        return self.problem.columns.names

    @property
    def constant(self) -> None:
        """None, for a nonlinear formula is never shown as one number."""
        return None

    def written(self, write: Callable[[Scalar], str]) -> str:
        """Return the formula as text, with each parameter's value as `write` gives it."""
        texts = dict(zip(self.curve.parameters, map(write, self.coefficients), strict=True))

        def filled(part: Node) -> Node | None:
            if not isinstance(part, Name) or part.name in (*self.variables, "pi", "e"):
                return None
            return parse_formula(Source(texts.get(part.name) or evaluate(part).text() or part.name))

        return to_text(_with_tidy_signs(rewritten(self.curve.formula, filled)))

    def coefficients_of(self, node: Node) -> list[Scalar] | None:
        """Return the parameter values for which the formula is this node, or None if it has another form."""
        found = None if strangers(node, self.variables) else self._matched(self.curve.formula, node, {})
        return None if found is None else [found[name] for name in self.curve.parameters]

    def in_another_form(self, node: Node, leeway: Leeway) -> tuple[Verdict, str]:
        """Judge an answer whose form is not the formula's, and return the verdict with a remark."""
        from lmscli.commands.nls.other_forms import verdict_in_form

        return verdict_in_form(node, self.problem, self.coefficients, leeway)

    def _matched(self, pattern: Node, node: Node, found: Found) -> Found | None:
        """The parameters that make the pattern this node. Terms and factors may come in any order."""
        patterns, nodes = self.curve.summands(pattern), self.curve.summands(node)
        if len(patterns) > 1 and self.curve.has_data(pattern) and pattern not in self.curve.inputs:
            return self._paired(patterns, nodes, found)
        (constants, patterns), (numbers, nodes) = self._factors(pattern), self._factors(node)
        if not patterns and nodes:
            return None
        numeric = self._with_constant(constants, evaluate(numbers, numeric_constants(), on_data=True), found)
        return None if numeric is None else self._paired(patterns, nodes, numeric, self._same_shape)

    def _paired(
        self, patterns: list[Node], nodes: list[Node], found: Found, match: Callable[..., Found | None] | None = None
    ) -> Found | None:
        if len(patterns) != len(nodes) or not patterns:
            return None if patterns or nodes else found
        for place, node in enumerate(nodes):
            if (more := (match or self._matched)(patterns[0], node, found)) is not None:
                return self._paired(patterns[1:], nodes[:place] + nodes[place + 1 :], more, match)
        return None

    def _same_shape(self, pattern: Node, node: Node, found: Found) -> Found | None:
        pattern, node = self._with_exp(pattern), self._with_exp(node)
        if pattern == node and not self.curve.parameters_in(pattern):
            return found
        heads = [(getattr(x, "operator", ""), getattr(x, "function", ""), len(children(x))) for x in (pattern, node)]
        if heads[0] != heads[1] or not children(pattern):
            return None
        if heads[0][0] == "+" and pattern not in self.curve.inputs:
            return self._matched(pattern, node, found)
        for part, own in zip(children(pattern), children(node), strict=True):
            if (more := self._matched(part, own, found)) is None:
                return None
            found = more
        return found

    def _with_exp(self, node: Node) -> Node:
        match node:
            case Operation("^", (Name("e"), exponent)) if "e" not in self.variables:
                return Call("exp", (exponent,))
        return node

    def _factors(self, node: Node) -> tuple[Node, list[Node]]:
        """The product of the factors that hold no data, and the others."""
        sign, factors = factors_of(node)
        constants = [factor for factor in factors if not self.curve.has_data(factor)]
        product = Operation("*", (parse_formula(Source(str(sign))), *constants))
        return product, [factor for factor in factors if self.curve.has_data(factor)]

    def _with_constant(self, pattern: Node, value: Scalar, found: Found) -> Found | None:
        """Solve pattern = value for its one open parameter, if it is proportional to that, its square or an inverse."""
        missing = [name for name in self.curve.parameters_in(pattern) if name not in found]

        def at(trial: Scalar) -> Scalar:
            return evaluate(pattern, numeric_constants() | found | dict.fromkeys(missing, trial), on_data=True)

        if len(missing) != 1:
            return found if not missing and at(ZERO).equals(value) else None
        if at(ONE).is_zero():
            return None
        ratio = value / at(ONE)
        roots = [ratio, abs(ratio).sqrt()]
        trials = roots if ratio.is_zero() else [*roots, *(1 / root for root in roots)]
        return next((found | {missing[0]: trial} for trial in trials if at(trial).equals(value)), None)


def _with_tidy_signs(node: Node) -> Node:
    """x - 2 for x + (-2), and 2*x for -(-2)*x."""

    def tidied(part: Node) -> Node | None:
        if not isinstance(part, Operation) or part.operator not in ("*", "neg"):
            return None
        sign, factors = factors_of(part)
        product = Operation("*", tuple(map(_with_tidy_signs, factors)) or (parse_formula(Source("1")),))
        return product if sign > 0 else Operation("neg", (product,))

    return rewritten(node, tidied)
