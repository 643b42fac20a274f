"""An estimator or a fitted equation: a sum of multiples of terms."""

from collections.abc import Callable, Sequence

from flint import fmpq

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.evaluate import evaluate, is_known
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar, scalar, symbol
from lmscli.errors import InputError, Source
from lmscli.report.rounding import Leeway, Verdict
from lmscli.solver.normal import NormalSystem
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.printing import PRODUCT, to_text
from lmscli.syntax.tree import ONE, Name, Node, Operation, names_in, rewritten


class Combination:
    """A sum of coefficients times terms, with the terms in the user's own names. One of the terms is always ONE."""

    def __init__(self, coefficients: Sequence[Scalar], terms: Sequence[Node], variables: Sequence[str]) -> None:
        self.variables = list(variables)
        gathered: dict[Node, Scalar] = {}
        for coefficient, term in zip(coefficients, terms, strict=True):
            while isinstance(term, Operation) and term.operator == "neg":
                coefficient, term = -coefficient, term.operands[0]
            if term != ONE and not set(names_in(term)) & set(variables):
                coefficient, term = coefficient * evaluate(term), ONE
            gathered[term] = gathered[term] + coefficient if term in gathered else coefficient
        gathered.setdefault(ONE, ZERO)
        self.terms, self.coefficients = list(gathered), list(gathered.values())

    def with_coefficients(self, coefficients: Sequence[Scalar]) -> "Combination":
        """Return the combination of the same terms with other coefficients."""
        return Combination(coefficients, self.terms, self.variables)

    def coefficient(self, term: Node) -> Scalar:
        """Return the coefficient of a term. Raises ValueError if it is not one of the terms."""
        if isinstance(term, Operation) and term.operator == "neg":
            return -self.coefficient(term.operands[0])
        return self.coefficients[self.terms.index(term)]

    @property
    def columns(self) -> Sequence[str]:
        """All the variables that the problem has, whether or not this depends on them."""
        return self.variables

    @property
    def symbols(self) -> frozenset[str]:
        """The free symbols in the coefficients."""
        return frozenset().union(*(coefficient.symbols for coefficient in self.coefficients))

    @property
    def constant(self) -> Scalar | None:
        """The value, if it does not depend on the variables."""
        pairs = zip(self.coefficients, self.terms, strict=True)
        return self.coefficient(ONE) if all(term == ONE or value.is_zero() for value, term in pairs) else None

    def text(self) -> str | None:
        """Return the exact expression in our grammar, or None if a coefficient is only numeric."""
        spread = self.written_exactly()
        if spread is None or not self.symbols:
            return spread
        return min(spread, self.as_scalar().text() or spread, key=len)

    def written_exactly(self) -> str | None:
        """Return the expression term by term with exact coefficients, or None if one is only numeric."""
        is_exact = all(coefficient.is_exact for coefficient in self.coefficients)
        return self.written(lambda coefficient: coefficient.text() or "") if is_exact else None

    def term_values(self) -> list[Scalar]:
        """Return the terms as formulas, in which the variables are symbols."""
        return [self._symbolic(term) for term in self.terms]

    def as_scalar(self) -> Scalar:
        """Return the sum as one formula. Raises NotFound if a coefficient is only numeric."""
        return sum((value * term for value, term in zip(self.coefficients, self.term_values(), strict=True)), ZERO)

    def written(self, write: Callable[[Scalar], str]) -> str:
        """Return the sum in our grammar, with each coefficient that is not zero as `write` gives it."""
        pairs = zip(self.coefficients, self.terms, strict=True)
        parts = [
            _product(write(value), _with_settings(term, self.variables)) for value, term in pairs if not value.is_zero()
        ]
        first, *rest = parts or ["0"]
        return first + "".join(f" - {part[1:]}" if part[0] == "-" else f" + {part}" for part in rest)

    def _symbolic(self, node: Node) -> Scalar:
        return evaluate(node, {name: symbol(name) for name in self.variables})

    def coefficients_of(self, node: Node) -> list[Scalar] | None:
        """Return the coefficients of these terms in an expression, or None if it is no combination of them."""
        # A placeholder cannot be typed, so it meets none of the user's names.
        places = {term: f"\n{index}" for index, term in enumerate(self.terms) if term != ONE}
        marked = rewritten(node, lambda part: Name(places[part]) if part in places else None)
        if not set(names_in(marked)) & set(self.variables):
            try:
                found = linear_terms(marked, places.values())
            except NotLinear:
                return self._interpolated(node)
            return [evaluate(found[key]) if (key := places.get(term)) in found else ZERO for term in self.terms]
        return self._interpolated(node)

    def in_another_form(self, node: Node, leeway: Leeway) -> tuple[Verdict, str]:
        """Return the verdict on an expression that is no combination of these terms, and a remark on it."""
        return "wrong", "It is not linear in the problem's terms."

    def _interpolated(self, node: Node) -> list[Scalar] | None:
        """Solve for the coefficients at some points, then prove that they give the expression."""
        rows: list[list[Scalar]] = []
        for trial in range(4 * len(self.terms) + 8):
            steps = (pow(3, 5 * trial + 11 * place + 2, 31) for place in range(len(self.variables)))
            values = (scalar(fmpq(step * (-1 if trial % 3 == 2 else 1), 4)) for step in steps)
            point = dict(zip(self.variables, values, strict=True))
            try:
                rows.append([evaluate(part, point) for part in (*self.terms, node)])
            except InputError:
                continue
            if len(rows) >= len(self.terms):
                table = Matrix.of(rows)
                design, values_there = table.take(columns=range(len(self.terms))), table.take(columns=[len(self.terms)])
                if (system := NormalSystem(design.H @ design)).is_regular:
                    break
        if len(rows) < len(self.terms):
            return None
        found = system.solve(design.H @ values_there).entries()
        rebuilt = sum((value * self._symbolic(term) for value, term in zip(found, self.terms, strict=True)), ZERO)
        return found if rebuilt.equals(self._symbolic(node)) else None


def _with_settings(term: Node, variables: Sequence[str]) -> Node:
    """Return the term with each --set name replaced by its value, so that it reads back alone."""

    def value(part: Node) -> Node | None:
        if (
            isinstance(part, Name)
            and part.name not in variables
            and is_known(part.name)
            and part.name not in ("pi", "e")
        ):
            known = evaluate(part)
            text = known.text() or part.name
            if known.rational is not None and 10**15 % int(known.rational.q) == 0 and known.height_bits() < 50:
                text = min(text, decimal_text(known, 30), key=len)  # 8.314, and not 4157/500
            return parse_formula(Source(text))
        return None

    return rewritten(term, value)


def _product(coefficient: str, term: Node) -> str:
    is_sum = has_outer(coefficient, "+-")
    if term == ONE:
        return coefficient
    sign, size = ("-", coefficient[1:]) if coefficient[0] == "-" and not is_sum else ("", coefficient)
    text = to_text(term, PRODUCT)
    if size == "1":
        return sign + text
    size = f"({size})" if is_sum or has_outer(size, "/") else size
    return f"{sign}{size}{text[1:]}" if text.startswith("1/") else f"{sign}{size}*{text}"


def has_outer(text: str, operators: str) -> bool:
    """Return whether one of the operators stands between two values, outside all brackets."""
    depth = 0
    for place, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        is_exponent = text[place - 1 : place] == "e" and text[place - 2 : place - 1].isdigit()
        if character in operators and place and not depth and not is_exponent:
            return True
    return False
