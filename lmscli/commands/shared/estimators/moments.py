"""Moments by their own names, such as var(R) or E[X*Y], from the means and covariances of a linear problem."""

import re
from collections.abc import Collection, Sequence

from lmscli.algebra.evaluate import evaluate, is_known
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.errors import InputError, NotDetermined, Source, suggestion
from lmscli.grading.answers import names_within
from lmscli.inputs.terms import label_of
from lmscli.report.entries import Report
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Call, Name, Node, Number, Operation, names_in, rewritten, walk
from lmscli.syntax.vocabulary import FUNCTIONS, NAME

KINDS = {
    "E": "E", "var": "var", "Var": "var", "sd": "sd", "SD": "sd", "std": "sd",
    "cov": "cov", "Cov": "cov", "rho": "rho", "corr": "rho", "Corr": "rho", "P": "P", "Pr": "P",
}  # fmt: skip
_KEYS = {
    ("E", "theta"): "mean_theta",
    ("E", "x"): "mean_x",
    ("cov", "theta", "theta"): "var_theta",
    ("cov", "x", "x"): "var_x",
    ("cov", "theta", "x"): "cov",
    ("E", "theta", "theta"): "moment_theta_theta",
    ("E", "x", "x"): "moment_xx",
    ("E", "theta", "x"): "moment_theta_x",
}
# A weight for each target and observation that a quantity holds, by their marks, and under None its constant.
Linear = dict[str | None, Scalar]


def query_in(key: str, variables: Collection[str], calls: Collection[str] = KINDS) -> Node | None:
    """Return the query that a key of --check is, or None if it has none of E[…], var(…) and the like.

    As in print, E[XY] is E[X*Y].
    """
    if not re.search(rf"(?<![^\W\d])({'|'.join(calls)}|ρ)\s*[(\[]", key):
        return None

    def as_product(word: re.Match[str]) -> str:
        is_name = word[0] in {*variables, *calls, *FUNCTIONS, *current().symbols} or is_known(word[0])
        parts = [] if is_name else names_within(word[0], variables)
        return "*".join(parts) if parts and set(parts) <= set(variables) else word[0]

    return parse_formula(Source(re.sub(NAME, as_product, key), "--check"), calls)


class NamedMoments:
    """The first and second moments of the targets and the observations. Each is marked as `theta.1` or `x.2`."""

    def __init__(self, report: Report, problem: LinearProblem) -> None:
        self.report, self.problem = report, problem
        self.sides = {"x": [label_of(term) for term in problem.terms], "theta": list(problem.targets)}
        self.marks = {
            label: f"{side}.{place}" for side, labels in self.sides.items() for place, label in enumerate(labels, 1)
        }
        # A vector X stands for X1, X2, … together.
        for side, labels in self.sides.items():
            stem = labels[0].rstrip("1")
            if labels == [f"{stem}{place + 1}" for place in range(len(labels))]:
                self.marks.setdefault(stem, side)
        self.is_complex = any(matrix.is_complex for matrix in problem.moments[:5] if matrix is not None)

    def find(self, key: str) -> tuple[Report, str] | None:
        """Return the entry of the report that a query names, or else a report of that one value.

        Raises InputError for an unknown variable, and NotDetermined if the known moments do not give the value.
        """
        if key == "w" and self.problem.as_correlations:
            return self.report, "weights"
        if (node := query_in(key, {*self.marks, *self.problem.all_variables})) is None:
            return None
        marked = rewritten(node, self._marked)
        if own := self._own_key(marked):
            return self.report, own
        if self.problem.ask:
            return self.problem.ask(key)
        for part in walk(marked):
            if isinstance(part, Name) and not (_mark_of(part) or is_known(part.name) or part.name in current().symbols):
                hint = f"{suggestion(part.name, self.marks)} They are {', '.join(self.marks)}.".strip()
                raise InputError(f"{part.name} is not a target or an observation.", hint, part.span)
        value, single = self._block(marked) or self._value(marked), Report(key)
        single.add("value", key, lambda: value, main=True)
        return single, "value"

    def _marked(self, part: Node) -> Node | None:
        label = label_of(part)
        if (
            isinstance(part, Name)
            and label not in self.marks
            and not self.problem.ask
            and label not in current().symbols
        ):
            label = next((own for own in self.marks if own.casefold() == label.casefold()), label)
        return Name(f"\n{self.marks[label]}", span=part.span) if label in self.marks else None

    def _own_key(self, node: Node) -> str:
        """Return the key and the entry for a moment that the report lists, so that its slips can be named."""
        if not isinstance(node, Call) or node.function not in KINDS:
            return ""
        kind, parts = KINDS[node.function], list(node.arguments)
        if kind == "var":
            kind, parts = "cov", parts * 2 if len(parts) == 1 else []
        elif kind == "E" and len(parts) == 1:
            parts = _factors(parts[0])
            parts = [] if self.is_complex and len(parts) > 1 else parts
        elif kind == "E":
            return ""
        marks = [_mark_of(part).partition(".") for part in parts]
        if not self.is_complex and all(place for _, _, place in marks):
            marks.sort(key=lambda mark: mark[0])
        key = _KEYS.get((kind, *(side for side, _, _ in marks)), "")
        places = [place or ("1" if len(self.sides.get(side, ())) == 1 else "") for side, _, place in marks]
        if key and all(places):
            return ".".join([key, *places])
        is_whole = not any(place for _, _, place in marks) and not (kind == "E" and len(marks) > 1 and not any(places))
        return key if is_whole else ""

    def _block(self, node: Node) -> list[list[Scalar]] | None:
        """Return cov(U, V) or E[U·Vᴴ] for vectors U and V, and None for any other query."""
        match node:
            case Call("cov" | "Cov", (left, right)):
                is_raw = False
            case Call("E", (Operation("*", (left, Operation("'", (right,)))),)):
                is_raw = True
            case Call("E", (Operation("*", (left, Operation("T", (right,)))),)) if not self.is_complex:
                is_raw = True
            case _:
                return None
        if not (_mark_of(left) and _mark_of(right)):
            return None
        rows, columns = (self._entries(_mark_of(side)) for side in (left, right))
        moment = self._product_mean if is_raw else self._covariance
        return [[moment(row, column) for column in columns] for row in rows]

    def _entries(self, mark: str) -> list[Linear]:
        return (
            [{mark: ONE}] if "." in mark else [{f"{mark}.{place + 1}": ONE} for place in range(len(self.sides[mark]))]
        )

    def _product_mean(self, left: Linear, right: Linear) -> Scalar:
        """Return the mean of the left quantity times the conjugate of the right."""
        return self._covariance(left, right) + self._linear_mean(left) * self._linear_mean(right).conjugate()

    def _value(self, node: Node) -> Scalar:
        values: dict[str, Scalar] = {}

        def computed(part: Node) -> Node | None:
            if _mark_of(part):
                raise InputError("A variable is left outside E[…], so this is not one value.", span=part.span)
            if not isinstance(part, Call) or part.function not in KINDS:
                return None
            values[f"\t\t{len(values)}"] = self._moment(KINDS[part.function], part)
            return Name(f"\t\t{len(values) - 1}", span=part.span)

        return evaluate(rewritten(node, computed), values)

    def _moment(self, kind: str, call: Call) -> Scalar:
        if kind == "P" or any(isinstance(part, Operation) and part.operator == "given" for part in walk(call)):
            raise _unknown(call)
        if len(call.arguments) != (2 if kind in ("cov", "rho") else 1):
            raise InputError(
                f"{call.function} has the wrong number of arguments.", "Write var(X) or cov(X, Y).", call.span
            )
        if kind == "E":
            return self._mean(call.arguments[0])
        first, last = self._linear(call.arguments[0]), self._linear(call.arguments[-1])
        value = self._covariance(first, last)
        if kind == "rho":
            return value / (self._covariance(first, first) * self._covariance(last, last)).real.sqrt()
        return value.real.sqrt() if kind == "sd" else value

    def _mean(self, node: Node) -> Scalar:
        """Return the mean of a polynomial of degree two at most."""
        match node:
            case Operation("+", terms):
                return sum(map(self._mean, terms), ZERO)
            case Operation("neg", (operand,)):
                return -self._mean(operand)
        factors = _factors(node)
        random = [factor for factor in factors if _marks_in(factor)]
        scale = evaluate(Operation("*", (Number("1"), *(factor for factor in factors if not _marks_in(factor)))))
        match random:
            case []:
                return scale
            case [Operation("+" | "neg") as only]:
                return scale * self._mean(only)
            case [only]:
                return scale * self._linear_mean(self._linear(only))
            case [first, Call("conj", (second,))] | [Call("conj", (second,)), first]:
                pass
            case [first, second] if not self.is_complex:
                second = Call("conj", (second,))
            case _:
                raise _unknown(node)
        return scale * self._product_mean(self._linear(first), self._linear(second))

    def _linear(self, node: Node) -> Linear:
        if isinstance(node, Call) and node.function == "conj" and not self.is_complex:
            return {mark: weight.conjugate() for mark, weight in self._linear(node.arguments[0]).items()}
        if any("." not in mark for mark in _marks_in(node)):
            raise InputError("This is a vector.", "Name its entries, or check var(X) or cov(Theta, X).", node.span)
        try:
            terms = linear_terms(node, _marks_in(node))
        except NotLinear:
            raise _unknown(node) from None
        if any(isinstance(part, Call) and part.function in KINDS for part in walk(node)):
            raise InputError("A moment inside another needs a model.", "Write its value in its place.", node.span)
        return {mark and mark[1:]: evaluate(term) for mark, term in terms.items()}

    def _linear_mean(self, quantity: Linear) -> Scalar:
        def mean(mark: str | None) -> Scalar:
            side, _, place = (mark or "").partition(".")
            return self.report[f"mean_{side}"][int(place) - 1] if mark else ONE

        return sum((weight * mean(mark) for mark, weight in quantity.items()), ZERO)

    def _covariance(self, first: Linear, second: Linear) -> Scalar:
        def between(left: str, right: str) -> Scalar:
            (side, row), (other, column) = left.split("."), right.split(".")
            if (side, other) == ("x", "theta"):
                return between(right, left).conjugate()
            return self.report[_KEYS["cov", side, other]][int(row) - 1][int(column) - 1]

        pairs = ((left, right) for left in first for right in second if left and right)
        return sum((first[left] * second[right].conjugate() * between(left, right) for left, right in pairs), ZERO)


def _mark_of(node: Node) -> str:
    return node.name[1:] if isinstance(node, Name) and node.name.startswith("\n") else ""


def _marks_in(node: Node) -> list[str]:
    return [name for name in names_in(node) if name.startswith("\n")]


def _factors(node: Node) -> list[Node]:
    """Return the factors of a product, with X² as X and X, and |X|² as X and its conjugate."""
    match node:
        case Operation("*", operands):
            return [factor for operand in operands for factor in _factors(operand)]
        case Operation("^", (Call("abs", (base,)), Number("2"))):
            return [base, Call("conj", (base,))]
        case Operation("^", (base, Number("2"))):
            return [base, base]
    return [node]


def _unknown(node: Node) -> NotDetermined:
    return NotDetermined("Means and covariances do not determine this.", "State the problem with --model.", node.span)


def mistaken_keys(targets: Sequence[str], observed: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return, for each key whose letter is that of the other side, the key that it suggests and the advice."""
    found = {}
    sides = [("x", "theta", targets, observed, "observation"), ("theta", "x", observed, targets, "target")]
    for letter, other, labels, own, role in sides:
        name = next((label for label in labels if label.rstrip("0123456789_").casefold() == letter), None)
        if name and name not in own:
            for kind, count, query in (("E", 1, f"E[{name}]"), ("cov", 2, f"var({name})"), ("E", 2, f"E[{name}^2]")):
                key, meant = (_KEYS[(kind, *[side] * count)] for side in (letter, other))
                advice = f'{key} is about the {role}, {", ".join(own)}. For {name} write --check "{query}=…".'
                found[key] = meant, advice
    return found
