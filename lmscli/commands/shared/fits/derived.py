"""--derive: functions of the parameters, with their error bars by the delta method."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from lmscli.algebra.derivatives import derivative
from lmscli.algebra.evaluate import evaluate, is_known, numeric_constants
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.errors import DoesNotExist, InputError, LimitError, NotDetermined, NotFound, Source, suggestion
from lmscli.inputs.constraints import refuse_baseline, with_parameter_names
from lmscli.inputs.given import Given
from lmscli.inputs.references import with_parameters_braced
from lmscli.inputs.terms import Columns
from lmscli.solver.inference import Inference, Intervals
from lmscli.syntax.parser import parse_formula, parse_formulas
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Call, Name, Node, Operation, names_in, rewritten, walk
from lmscli.syntax.vocabulary import CONSTANTS, written_name

_EXACT_BITS = 64  # a function of longer fractions is no easier to read than its decimals, and is slow to simplify
_NOISE = "residual_sd"  # may stand in a formula too, as in a limit of detection
_MOST_NODES = 2_000
_NOT_ANALYTIC = {"abs", "re", "im", "conj", "sign"}


class Definition(NamedTuple):
    """A named `formula` in the parameters."""

    name: str
    formula: Node


def read_definitions(givens: Sequence[Given], parameters: list[str], columns: Columns | None) -> list[Definition]:
    """Read each `name = formula`, which may use the names before it. One with no name is called by its text.

    Raises InputError for an unknown name, a name that is taken, or a formula that has no parameter.
    """
    known: dict[Node, Node] = {}
    for given in givens:
        for node in parse_formulas(with_parameters_braced(given.source, parameters)):
            name, formula = _split(node)
            formula = with_parameter_names(rewritten(formula, known.get), parameters, columns)
            _refuse_ambiguous_terms(formula, parameters)
            if name in parameters or Name(name) in known or name in current().settings:
                raise InputError(f"The name {name} is taken.", "Give the derived quantity another.", node.span)
            if sum(1 for _ in walk(formula)) > _MOST_NODES:
                raise LimitError(f"Written out, {name} is past the limit of {_MOST_NODES:,} operations.")
            for part in walk(formula):
                if isinstance(part, Name) and part.name not in (*parameters, _NOISE):
                    _require_constant(part, parameters, columns)
            if not set(names_in(formula)) & {*parameters, _NOISE}:
                raise InputError("This has no parameter in it.", _listed(parameters), node.span)
            known[Name(name)] = formula
    return [Definition(name.name, formula) for name, formula in known.items() if isinstance(name, Name)]


def _split(node: Node) -> tuple[str, Node]:
    match node:
        case Operation("=", (Name(name), formula)):
            return name, formula
        case Operation("=", _):
            raise InputError("The left side must be a name.", 'Write it like "g = 4*pi^2/b".', node.span)
    return to_text(node), node


def _refuse_ambiguous_terms(formula: Node, parameters: list[str]) -> None:
    """In a parabola, x^2 is the name of one coefficient, and also the square of another."""
    for part in walk(formula):
        typed = part.span.text
        if isinstance(part, Name) and part.name in parameters and re.search(r"[-+*/^(²³]", typed) and typed[0] != "{":
            inner = names_in(parse_formula(Source(part.name)))
            if inner and set(inner) <= set(parameters):
                other = re.sub(rf"\b{re.escape(inner[0])}\b", lambda found: f"{{{found[0]}}}", part.name)
                hint = f"Write {{{part.name}}} for the coefficient of that term, or {other} to work it out."
                raise InputError(f"{typed} could be a parameter, or a formula in {inner[0]}.", hint, part.span)


def _listed(parameters: list[str]) -> str:
    return f"The parameters are {', '.join(map(written_name, parameters[:20]))}."


def _require_constant(name: Name, parameters: list[str], columns: Columns | None) -> None:
    refuse_baseline(name, columns)
    if columns and name.name in columns.names:
        hint = f"{_listed(parameters)} Write in a number for it, or use --predict."
        raise InputError(f"{name.name} is a column of the data, not a parameter.", hint, name.span)
    if not is_known(name.name) and name.name not in current().symbols:
        hint = f"{suggestion(name.name, parameters)} {_listed(parameters)} A constant takes --set."
        raise InputError(f"There is no parameter {name.name}.", hint.strip(), name.span)


def _are_short(values: Sequence[Scalar]) -> bool:
    """Return whether functions of these values are worth keeping exact: they have symbols, or are short and exact."""
    if any(value.symbols for value in values):
        return True
    return all(value.is_exact and value.height_bits() <= _EXACT_BITS for value in values)


def formula_at(formula: Node, values: Mapping[str, Scalar]) -> Scalar:
    """Evaluate a formula. Its functions and constants stay exact only if the values that it uses are short."""
    known = {**current().settings, **values}
    free = [name for name in names_in(formula) if name not in known and name not in CONSTANTS]
    if free or _are_short([known[name] for name in names_in(formula) if name in known]):
        return evaluate(formula, values)
    return evaluate(formula, {**numeric_constants(), **values}, on_data=True)


class Derived:
    """Functions g of the parameters at the estimate. The variance of each is ∇gᵀ·cov(θ̂)·∇g, to first order."""

    def __init__(self, definitions: Sequence[Definition], parameters: list[str], inference: Inference) -> None:
        self.definitions, self.parameters, self.inference = definitions, parameters, inference
        self.names = [each.name for each in definitions]

    @cached_property
    def _noise(self) -> dict[str, Scalar]:
        """The residual sd under its name, if a formula uses it."""
        is_used = _NOISE not in self.parameters and any(_NOISE in names_in(x.formula) for x in self.definitions)
        return {_NOISE: self.inference.residual_variance.sqrt()} if is_used else {}

    def _named(self, estimate: Sequence[Scalar]) -> dict[str, Scalar]:
        return dict(zip(self.parameters, estimate, strict=True)) | self._noise

    def values_at(self, estimate: Sequence[Scalar]) -> list[Scalar]:
        """Return the quantities for any θ. Raises DoesNotExist if one has no value there, or no real one."""
        at, found = self._named(estimate), []
        for name, formula in self.definitions:
            try:
                value = formula_at(formula, at)
            except LimitError:
                raise
            except InputError as error:
                raise DoesNotExist(f"{name} has no value at the estimate. {error.message}", span=error.span) from None
            is_meant = {"i", "j"} & set(names_in(formula)) or not all(x.is_real() for x in estimate)
            if not is_meant and not value.is_real():
                raise DoesNotExist(f"{name} has no real value at the estimate.", span=formula.span)
            found.append(value)
        return found

    @cached_property
    def values(self) -> list[Scalar]:
        """The quantities at the estimate. Raises NotDetermined if equally good solutions give one other values."""
        fit = self.inference.fit
        found = self.values_at(fit.solution.entries())
        if not fit.is_unique:
            for each, is_level in zip(self.definitions, fit.determines(self.gradients), strict=True):
                if not is_level or not self._is_same_elsewhere(each.formula):
                    hint = "Equally good solutions give it other values."
                    raise NotDetermined(f"The data do not determine {each.name}.", hint)
        return found

    def _is_same_elsewhere(self, formula: Node) -> bool:
        """Return whether another minimiser gives the same value, for a gradient may vanish at one of them alone."""
        fit = self.inference.fit
        if not fit.is_plain and fit.why_no_error_bars:
            return True  # truncation or an inequality may bar the way along the null space
        steps = Matrix.column([ONE / (7 + 4 * k) for k in range(fit.null_space.width)])
        points = fit.solution, fit.solution + fit.null_space @ steps
        here, there = (self._named(x.entries()) for x in points)
        return formula_at(formula, here).equals(formula_at(formula, there))

    @cached_property
    def slopes(self) -> list[list[Node]]:
        """The derivative of each quantity by each parameter, as a formula."""
        return [[derivative(formula, name) for name in self.parameters] for _, formula in self.definitions]

    @cached_property
    def gradients(self) -> Matrix:
        """The `slopes` at the estimate, with a row for each quantity. Raises DoesNotExist where one is infinite."""
        solution = self.inference.fit.solution
        calls = {x.function for _, formula in self.definitions for x in walk(formula) if isinstance(x, Call)}
        if solution.is_complex and (kinked := calls & _NOT_ANALYTIC):
            raise NotFound(f"The delta method needs a derivative, which {min(kinked)} of a complex value lacks.")
        at = self._named(solution.entries())
        try:
            return Matrix.of([[formula_at(slope, at) for slope in row] for row in self.slopes])
        except InputError:
            raise DoesNotExist("A derived quantity has no finite derivative at the estimate.") from None

    @cached_property
    def variances(self) -> list[Scalar]:
        """The variance of each quantity, to first order."""
        pairs = zip(self.inference.prediction_variances(self.gradients), self.noise_variances, strict=True)
        return [own + more for own, more in pairs]

    @cached_property
    def noise_variances(self) -> list[Scalar]:
        """What the residual sd s adds to each variance. It is independent of θ̂, and has the variance s²/(2·dof)."""
        if not self._noise:
            return [ZERO] * len(self.names)
        inference, at = self.inference, self._named(self.inference.fit.solution.entries())
        slopes = (formula_at(derivative(formula, _NOISE), at) for _, formula in self.definitions)
        return [slope.squared_size() * inference.residual_variance / (2 * inference.fit.dof) for slope in slopes]

    @cached_property
    def std_errors(self) -> list[Scalar]:
        """The standard error of each quantity."""
        for name in self._stationary():
            current().caution(f"The derivative of {name} is zero at the estimate, so its error bar is too small.")
        return [(x.numeric() if x.is_formula and not x.symbols else x).sqrt() for x in self.variances]

    def _stationary(self) -> Iterator[str]:
        return (
            name
            for k, name in enumerate(self.names)
            if self.variances[k].is_zero() and self.gradients.take([k]).is_zero()
        )

    def intervals(self) -> Intervals:
        """Return the confidence interval of each quantity, symmetric about its value."""
        centres = [x.numeric() if x.is_formula and not x.symbols else x for x in self.values]
        return self.inference.around(centres, list(self.std_errors))
