"""Reading a problem with families, and solving it by its index or, failing that, with its members written out."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import sympy

from lmscli.algebra.aggregates import Aggregate, Member, outermost
from lmscli.algebra.evaluate import evaluate, is_known
from lmscli.algebra.scalar import NONNEGATIVE, POSITIVE, Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.signs import fact_text
from lmscli.algebra.symbolic import expression_text, symbol
from lmscli.calculus.atoms import Expr, is_defined
from lmscli.calculus.regions import branches
from lmscli.calculus.regions.constraints import is_linear, known_facts
from lmscli.commands.shared.models.reading import read_queries
from lmscli.commands.shared.samples.model_text import model_source
from lmscli.commands.shared.samples.observed import Observed, read_observed
from lmscli.engine.options import Command
from lmscli.errors import DoesNotExist, InputError, LimitError, NotAskedFor, NotFound, suggestion
from lmscli.inputs.given import Given
from lmscli.inputs.values import read_names, read_terms
from lmscli.probability.model.drawings import NAMES
from lmscli.probability.samples.data import Data, number_of
from lmscli.probability.samples.model import NotByIndex, Quantity, SampleModel
from lmscli.probability.samples.reading import body_of, quantity_of, read_samples
from lmscli.probability.samples.statistics import families_in
from lmscli.probability.samples.writing_out import SymbolicRange, WrittenOut
from lmscli.syntax.indices import family_of
from lmscli.syntax.models import Definition, Statement, parse_model
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Name, Node, names_in, rewritten
from lmscli.syntax.vocabulary import CONSTANTS, written_name

Options = TypeVar("Options", bound=Command)
T = TypeVar("T")
Plain = TypeVar("Plain")
_KEPT = ("unknown", "no_intercept", "level")


class Stated(Generic[Options]):
    """A problem as it is typed: its statements, targets, observations, queries and observed values, all parsed."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.source = model_source(options.need("model", "the variables and their laws"))
        self.statements: list[Statement] = parse_model(self.source, NAMES)
        self.targets, self.terms = (
            [node for given in options.given(key) for node in read_terms(given)] for key in ("estimate", "from")
        )
        self.queries = read_queries(options.values.get("of", ()))
        self.observed: Observed | None = None
        self.targets, self.terms, self.queries = (
            [rewritten(node, self._as_member) for node in nodes] for nodes in (self.targets, self.terms, self.queries)
        )

    def _as_member(self, part: Node) -> Node | None:
        """Read X1 as X[1], if X is a family and the model has no X1."""
        found = re.fullmatch(r"(.*?\D)_?(\d{1,9})", part.name) if isinstance(part, Name) else None
        if found is None or not any(own.over and Name(found[1]) in own.names for own in self.statements):
            return None
        is_own = any(part in own.names or found[0] in names_in(body_of(own)) for own in self.statements)
        return None if is_own else Name(f"{found[1]}[{int(found[2])}]", span=part.span)

    def with_members_listed(self) -> Options:
        """Return the options with `--from x` as x[0], x[1], if those are the model's own variables."""
        written = WrittenOut(self.statements)
        if written.members.keys().isdisjoint(name for term in self.terms for name in names_in(term)):
            return self.options
        text = ", ".join(to_text(own) for node in self.terms for own in written.each_member(node, True))
        return type(self.options)({**self.options.values, "from": [Given(text, "--from")]})

    @property
    def has_ranges(self) -> bool:
        """Whether some statement is about a whole family."""
        return any(own.over for own in self.statements)

    def read_at(self) -> None:
        """Read --at, if it is given. The number of its values may set N."""
        for at in self.options.given("at"):
            self.observed = read_observed(at, self.statements, self.terms)

    def written_out(self, values: Mapping[str, str], is_typical: bool = False) -> Options:
        """Return the options of the same problem with a statement for each member, and with these observed values.

        A family among the targets is all its members or, if it `is_typical`, the one at the index's value. Raises
        SymbolicRange if a range is not a number, and LimitError if it is too long.
        """
        written = WrittenOut(self.statements)
        terms = [own for node in self.terms for own in written.each_member(node, True)]
        typical = [written.formula(node, written.typical_place(node)) for node in self.targets if is_typical]
        targets = typical or [own for node in self.targets for own in written.each_member(node, False)]
        used = dict.fromkeys(name for term in terms for name in names_in(term))
        texts = {
            "model": written.model(),
            "estimate": ", ".join(map(to_text, targets)),
            "from": ", ".join(map(to_text, terms)),
            "of": ", ".join(to_text(written.formula(node, written.typical_place(node))) for node in self.queries),
            "at": ", ".join(f"{written_name(name)} = {values[name]}" for name in used if name in values),
        }
        declared = self.options.declared()
        givens = {
            key: [Given(text, f"--{key}, written out")] for key, text in texts.items() if text and key in declared
        }
        return type(self.options)(
            {key: self.options.values[key] for key in _KEPT if key in self.options.values} | givens
        )


def by_index_or_written_out(
    options: Options, by_index: Callable[[Stated[Options]], T], plainly: Callable[[Options], Plain]
) -> T | Plain:
    """Solve a problem by its index. If that cannot be done and its ranges are numbers, solve it `plainly`, written out.

    Raises NotFound, with the reason, if neither can be done.
    """
    stated, scope = Stated(options), current()
    if not stated.has_ranges:
        return plainly(stated.with_members_listed())
    stated.read_at()
    saved = scope.assumptions, set(scope.symbols), list(scope.notes), list(scope.cautions)
    try:
        return by_index(stated)
    except NotByIndex as failure:
        scope.assumptions, scope.symbols, scope.notes, scope.cautions = saved
        try:
            written = stated.written_out(_observed_texts(stated))
        except SymbolicRange as symbolic:
            hint = f"For a given size it is solved with each member written out: add --set {symbolic.name}=5."
            raise NotFound(failure.message, hint, failure.span) from None
        except LimitError as limit:
            raise NotFound(failure.message, limit.message, failure.span) from None
        scope.note(f"The model is solved with each member written out. {failure.message}")
    return plainly(written)


def _observed_texts(stated: Stated[Options]) -> dict[str, str]:
    """Return the observed values by the names that they have when written out. Known sequences become settings."""
    if stated.observed is None:
        return {}
    if any(
        len(names_in(node)) != 1 or to_text(node) != written_name(names_in(node)[0])
        for node, _ in stated.observed.others
    ):
        raise stated.observed.given.error("This problem needs each observed value, and not only statistics of them.")
    values = {f"{name}[{k}]": value for name, own in stated.observed.members.items() for k, value in own.items()}
    defined = {name.name for own in stated.statements for name in own.names}
    known = {name: value for name, value in values.items() if family_of(name) not in defined}
    current().settings |= known
    current().used_settings |= known.keys()
    values |= {names_in(node)[0]: value for node, value in stated.observed.others}
    return {name: value.text() or "" for name, value in values.items()}


@dataclass
class SampleProblem:
    """A model of one member with its observations, and `data` if they have values."""

    stated: Stated
    sample: SampleModel
    observations: list[Quantity]
    data: Data | None

    @property
    def variables(self) -> list[str]:
        """The names of the observed variables and families."""
        names = (name for own in self.observations for name in sorted(map(str, own.formula.free_symbols)))
        return list(
            dict.fromkeys(
                name for name in names if family_of(name) in self.sample.plates or name in self.sample.model.values
            )
        )

    @property
    def has_values(self) -> bool:
        """Whether --at gives observed values, and not only those of a known sequence."""
        return bool(self.data and (self.data.values or self.data.members.keys() & self.sample.plates.keys()))

    def with_sequences(self, expr: Expr) -> Expr:
        """Return a formula with the value of each sum over a known sequence that --at gives."""
        if not (self.data and self.data.members.keys() - self.sample.plates.keys()):
            return expr
        atoms = outermost(expr, (Aggregate, sympy.Symbol))
        known = Data(self.data.members, {})
        return expr.xreplace({own: own if families_in(self.sample, own) else known.of(own) for own in atoms})

    def at_data(self, expr: Expr) -> Expr:
        """Return a formula at the observed values. Raises NotAskedFor with none, and InputError if it needs more."""
        if not (self.data and self.has_values):
            raise NotAskedFor("It needs the observed values.", "Give --at.")
        found = self.data.of(expr)
        if missing := [name for name in self.variables if symbol(name) in found.free_symbols]:
            atoms = [own for own in found.atoms(Aggregate, Member) if own.has(symbol(missing[0]))]
            what = min(map(expression_text, atoms), key=len, default=missing[0])
            raise InputError(f"--at has no value for {what}.", f"Give it, or each value of {missing[0]}.")
        return found

    def estimate(self, expr: Expr) -> Scalar:
        """Return the value of an estimator at the observed values. It fails as `at_data` does."""
        found = self.at_data(expr)
        if not is_defined(found):
            raise DoesNotExist("The estimator is undefined for these values: it divides by zero.")
        return number_of(found)


def read_problem(stated: Stated, fixed: Collection[str] = ()) -> SampleProblem:
    """Read the model and the observations. Raises InputError if one is malformed or is named twice."""
    sample = read_samples(stated.statements, stated.source.text, fixed)
    observations = distinct([quantity_of(sample, node, True) for node in stated.terms], stated.terms)
    return SampleProblem(stated, sample, observations, stated.observed.data(sample) if stated.observed else None)


def read_targets(problem: SampleProblem) -> list[Quantity]:
    """Read random targets. A family's name stands for its member at a general index."""
    nodes = problem.stated.targets
    return distinct([quantity_of(problem.sample, node) for node in nodes], nodes)


def distinct(quantities: list[Quantity], nodes: Sequence[Node]) -> list[Quantity]:
    """Return the quantities that were read from the trees. Raises InputError if one is there twice."""
    for place, own in enumerate(quantities):
        if own.label in (other.label for other in quantities[:place]):
            raise InputError(f"{own.label} is named twice.", "Name it once.", nodes[place].span)
    return quantities


class FixedProblem(NamedTuple):
    """A problem about fixed `unknowns`. `targets` are functions of them, and `truth` their values from --set."""

    problem: SampleProblem
    unknowns: list[Expr]
    targets: dict[str, Expr]
    truth: dict[Expr, Expr]

    def at_truth(self, value: Scalar) -> Scalar:
        """Return a bound or a moment at the values that --set gives to the unknowns.

        Raises NotFound if they fail a condition under which it was derived.
        """
        if self.truth and (broken := _condition_broken(self.truth)):
            raise NotFound(f"The formula holds only if {broken}, which the true value does not meet.")
        return scalar(value.expr().xreplace(self.truth)) if self.truth and value.symbols else value


def _condition_broken(truth: dict[Expr, Expr]) -> str:
    """Return a condition on the unknowns that their true values contradict, or an empty text if there is none."""
    with current().aside():
        for fact, signs in assumed().facts:
            if fact.has(*truth) and not scalar(fact.xreplace(truth)).assume(signs):
                return fact_text(fact, signs)
    return ""


def solve_fixed(options: Options, solve: Callable[[FixedProblem], T]) -> T:
    """Read a problem with fixed unknowns and solve it, with its members written out if that is needed."""
    truth: dict[Expr, Expr] = {}

    def plainly(own: Options) -> T:
        stated = Stated(own)
        stated.read_at()
        return solve(_read_fixed(stated, truth))

    return by_index_or_written_out(options, lambda stated: solve(_read_fixed(stated, truth)), plainly)


def _read_fixed(stated: Stated, truth: dict[Expr, Expr]) -> FixedProblem:
    scope, options = current(), stated.options
    defined = {name.name for own in stated.statements for name in own.names}
    ends = {name for own in stated.statements if own.over for end in own.over[1:] for name in names_in(end)}
    letters = {own.over.letter.name for own in stated.statements if own.over and own.over.letter}
    present = [name for own in stated.statements for name in names_in(body_of(own)) if name not in defined | letters]
    listed = [name for given in options.given("unknown") for name in read_names(given)]
    named = dict.fromkeys(name for node in stated.targets for name in names_in(node) if name not in CONSTANTS)
    where = options.given("unknown", "estimate")[0]
    for name in (*named, *listed):
        if name in defined:
            hint = "For a random target use linear-lms or mmse. To make it fixed, leave out its statement."
            raise where.error(f"{name} is a variable of the model, and not a fixed unknown.", hint)
        if name not in present and (name in listed or not (listed or name in ends or is_known(name))):
            raise where.error(f"The model has no symbol {name}.", suggestion(name, present))
    names = listed or [name for name in named if name in present and name not in ends and not is_known(name)]
    names = names or [name for name in named if name in present and name not in ends]
    if not names or ends.intersection(names):
        raise where.error("This names no unknown.", "It must be a symbol of the model, and not the number of samples.")
    truth |= {symbol(name): scope.settings.pop(name).expr() for name in names if name in scope.settings}
    scope.used_settings -= set(names)
    formulas = [own.formula for own in stated.statements if isinstance(own, Definition)]
    signals = {name for formula in formulas for name in names_in(formula) if name[0].isupper()}
    problem = read_problem(stated, {*names, *signals.intersection(present)})
    unknowns = list(map(symbol, names))
    _assume_intervals(unknowns)
    if sequence := next(
        (own for plate in problem.sample.plates.values() for own in unknowns if own in plate.members), None
    ):
        raise where.error(f"{sequence.name} is a sequence, with an unknown for each index.", "Estimate a few symbols.")
    targets = {to_text(node): evaluate(node).expr() for node in stated.targets}
    for node in stated.targets:
        if not targets[to_text(node)].has(*unknowns):
            raise InputError("This does not depend on an unknown.", f"They are {', '.join(names)}.", node.span)
    _note_symbols(problem, names, truth, ends)
    return FixedProblem(problem, unknowns, targets, truth)


def _assume_intervals(unknowns: list[Expr]) -> None:
    """State a condition on one unknown, such as p − p² ≥ 0, as the interval that it is, from which signs follow."""
    for part in known_facts():
        if len(part.expr.free_symbols) == 1 and part.expr.has(*unknowns) and not is_linear(part):
            intervals = branches.plainly((part,))
            for gap, is_strict in intervals[0] if len(intervals) == 1 else ():
                with current().assuming(assumed().without([part.expr, -part.expr])):
                    scalar(gap).assume(POSITIVE if is_strict else NONNEGATIVE)
                    narrowed = assumed()
                current().assumptions = assumed() | narrowed


def _note_symbols(problem: SampleProblem, names: list[str], truth: dict[Expr, Expr], ends: set[str]) -> None:
    scope = current()
    if known := sorted(scope.symbols - {*names, *ends, *problem.sample.model.values, *problem.sample.model.constants}):
        scope.note(f"Taken as known: {', '.join(known)}. To make one unknown, list it with the others in --unknown.")
    if truth:
        listed = ", ".join(f"{own.name} = {expression_text(value)}" for own, value in truth.items())
        if _condition_broken(truth):
            raise InputError(f"The model is not valid for {listed}.")
        scope.note(f"Errors and bounds are those for the true value {listed}.")
