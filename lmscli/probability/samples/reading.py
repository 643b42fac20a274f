"""Reading statements with indexed families as a model of one member, and reading quantities in that model."""

from collections.abc import Collection, Sequence

import sympy

from lmscli.algebra import sums
from lmscli.algebra.aggregates import Member
from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import POSITIVE, Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import symbol
from lmscli.calculus.atoms import Expr
from lmscli.errors import InputError
from lmscli.probability.model.joint import Model
from lmscli.probability.model.reading import is_defined_in, model_of, quantity_in, unknown_name
from lmscli.probability.model.translation import Translator
from lmscli.probability.samples.model import NotByIndex, Plate, Quantity, SampleModel, general_index, plate_for
from lmscli.syntax.indices import (
    INDEX,
    RANGE,
    explicit,
    family_of,
    is_indexed,
    is_reduction,
    substituted,
)
from lmscli.syntax.models import Definition, Drawing, Statement
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Call, Name, Node, Operation, children, names_in, rewritten, walk


def body_of(statement: Statement) -> Node:
    """Return the right side of a statement."""
    return statement.law if isinstance(statement, Drawing) else statement.formula


def read_samples(statements: Sequence[Statement], text: str, fixed: Collection[str] = ()) -> SampleModel:
    """Read a model that may have families. `fixed` are names that are known to be symbols.

    Raises InputError if it is malformed, and NotByIndex if one member depends on another.
    """
    statements = in_order_of_use(statements) if any(own.over for own in statements) else statements
    reader = _Reader(statements, Model(text=text, parameters=set(fixed)))
    plain = [own for statement in statements if (own := reader.for_one_member(statement))]
    model = model_of(plain, reader.start)
    _take_factors_as_positive(reader.sequences)
    for name in reader.hidden:
        del model.values[name]
    drawn = [
        model.values[name.name] for own in statements if own.over and isinstance(own, Drawing) for name in own.names
    ]
    members = {own for own in drawn if own in model.places}
    return SampleModel(model, reader.plates, reader.statistics, members)


def _take_factors_as_positive(sequences: Collection[str]) -> None:
    """Where a product such as λ·t[n] must be positive at every index, make it a condition that each factor is."""
    for fact, signs in assumed().facts:
        factors = sympy.Mul.make_args(fact)
        if -1 not in signs and all(own.is_Symbol for own in factors) and any(own.name in sequences for own in factors):
            for own in factors if len(factors) > 1 else ():
                scalar(own).assume(POSITIVE)


def in_order_of_use(statements: Sequence[Statement]) -> list[Statement]:
    """Return the statements with each after those that it uses, for books give x[n] = A + w[n] before the law of w.

    Statements that use each other stay in the order in which they were typed.
    """
    waiting, found = list(statements), list[Statement]()
    while waiting:
        pending = {name.name: own for own in waiting for name in own.names}
        ready = (own for own in waiting if all(pending.get(name, own) is own for name in names_in(body_of(own))))
        found.append(next(ready, waiting[0]))
        waiting = [own for own in waiting if own is not found[-1]]
    return found


class _Reader:
    """Rewrites statements for one member: X[n] becomes X, and n a variable of the `start` of the model."""

    def __init__(self, statements: Sequence[Statement], start: Model) -> None:
        self.start, self.hidden = start, set[str]()
        self.plates: dict[str, Plate] = {}
        self.statistics: dict[str, Node] = {}
        self.defined = {name.name for statement in statements for name in statement.names}
        self.taken = {name for statement in statements for name in _free_names(statement)} | self.defined
        self.sequences = {
            to_text(children(part)[0])
            for statement in statements
            for part in walk(body_of(statement))
            if is_indexed(part)
        } - self.defined
        for statement in statements:
            self._add_plate(statement)
        for statement in statements:
            self._refuse_other_members(statement)

    def _refuse_other_members(self, statement: Statement) -> None:
        """Raise NotByIndex if a member depends on one at another index, as in X[n] = a*X[n - 1] + W[n]."""
        if not (over := statement.over):
            return
        own_places = (over.letter, Operation(RANGE, (over.first, over.last)))
        for part in _outside(body_of(statement)):
            if is_indexed(part) and to_text(children(part)[0]) in self.plates and children(part)[1] not in own_places:
                raise self._dependence(statement, part)

    def _dependence(self, statement: Statement, part: Node) -> NotByIndex:
        name = statement.names[0].name
        message = f"{name}[{self.plates[name].letter}] depends on {to_text(part)}, so the samples are not independent."
        return NotByIndex(message, span=part.span)

    def _add_plate(self, statement: Statement) -> None:
        if (over := statement.over) is None:
            return
        if random := self.defined.intersection(names_in(over.first) + names_in(over.last)):
            hint = f"For a sum of that many terms write S ~ Sum({min(random)}, …)."
            raise InputError("The range of a family cannot be random.", hint, over.first.span.through(over.last.span))
        plate = plate_for(over.first, over.last, over.letter.name if over.letter else "", self.taken)
        ends = plate.first, plate.last
        plate = next((own for own in self.plates.values() if (own.first, own.last) == ends), plate)
        if plate not in self.plates.values():
            self.taken.add(plate.letter)
            self.start.add(plate.draw())
        for name in statement.names:
            self.plates[name.name] = plate
            plate.members[symbol(name.name)] = Member(symbol(name.name), plate.counter)
            sums.families()[name.name] = sums.Family(over._replace(letter=Name(plate.letter)), ends, True)

    def _hide(self, value: Expr, like: Node) -> Name:
        """Return a name for a value, which no user can type and which the finished model does not keep."""
        name = f"\n{value}"
        self.start.values[name] = value
        self.hidden.add(name)
        return Name(name, span=like.span)

    def _is_statistic(self, node: Node) -> bool:
        return any(name in self.statistics or family_of(name) in self.plates for name in names_in(node))

    def for_one_member(self, statement: Statement) -> Statement | None:
        """Return the statement with its indices taken out, or None if it defines a statistic of a family."""
        body, name = body_of(statement), statement.names[0].name
        if statement.over is None and family_of(name) in self.plates:
            raise NotByIndex(f"{name} has a statement of its own, apart from its family.", span=statement.span)
        if statement.over is None and self._is_statistic(body):
            if isinstance(statement, Drawing):
                raise NotByIndex(f"The law of {name} depends on a family.", span=statement.span)
            self.statistics[name] = substituted(body, self.statistics)
            if bare := [part for part in _outside(body) if isinstance(part, Name) and part.name in self.plates]:
                hint = f"Write {name}[n] = … for n = 1..N, or a statistic such as sum({bare[0].name})."
                raise InputError(f"{bare[0].name} is a family, and {name} is one variable.", hint, bare[0].span)
            return None
        body = rewritten(body, lambda part: self._changed(part, statement))
        if isinstance(statement, Definition):
            return Definition(statement.names, body, statement.span)
        assert isinstance(body, Call)
        return Drawing(statement.names, body, statement.span, () if statement.over else statement.given)

    def _changed(self, part: Node, statement: Statement) -> Node | None:
        over, plate = statement.over, self.plates.get(statement.names[0].name)
        if is_reduction(part) and self.defined.isdisjoint(_free_in(part)):
            if over and over.letter and over.letter.name in _free_in(part):
                raise NotByIndex("This sum changes with the index.", span=part.span)
            return self._hide(evaluate(part).expr(), part)
        if over is None or plate is None:
            return None
        match part:
            case Name() if part == over.letter:
                return self._hide(plate.index, part)
            case Name(name) if name in self.sequences:
                raise InputError(f"{name} is used both with an index and without.", "Rename one.", part.span)
            case Name(name) if name in self.plates:
                return self._member(part, plate)
            case Operation("[]", (Name(name) as family, place)):
                is_own = place == over.letter or place == Operation(RANGE, (over.first, over.last))
                if name in self.sequences:
                    return self._known_member(family, None if is_own else place, statement)
                if name not in self.plates:
                    raise InputError(f"{name} is one variable, and has no index.", span=part.span)
                if is_own:
                    return self._member(family, plate)
        if is_indexed(part) or is_reduction(part) or (isinstance(part, Name) and self._is_statistic(part)):
            raise self._dependence(statement, part)
        return None

    def _member(self, family: Name, plate: Plate) -> Name:
        if self.plates[family.name] is not plate:
            raise NotByIndex(f"{family.name} has another range than this statement.", span=family.span)
        return family

    def _known_member(self, family: Name, place: Node | None, statement: Statement) -> Name:
        """Return the symbol for a member of a known sequence: s for s[n], and one of its own for s[n - 1]."""
        over, plate = statement.over, self.plates[statement.names[0].name]
        assert over
        name, index = family.name, plate.counter
        if place is not None:
            if not self.defined.isdisjoint(names_in(place)):
                raise InputError("An index cannot be random.", span=place.span)
            index = evaluate(place, {over.letter.name: scalar(plate.counter)} if over.letter else {}).expr()
            name = f"{name}[{index}]"
        if family.name in current().settings:
            hint = f'Give its values with --at "{family.name} = 1 2 3; …", or write a formula in its place.'
            raise InputError(f"--set gives one number, and {family.name} is a sequence.", hint, family.span)
        plate.members[symbol(name)] = Member(symbol(family.name), index)
        sums.families().setdefault(family.name, sums.Family(over, (plate.first, plate.last), False))
        self.start.parameters.add(name)
        current().symbols.add(family.name)
        return Name(name, span=family.span)


def _free_in(node: Node) -> set[str]:
    """Return the names in a tree, but for the indices that its sums bind."""
    found = {node.name} if isinstance(node, Name) else set().union(*map(_free_in, children(node)))
    is_binding = is_reduction(node) and len(children(node)) == 4
    return found - set(names_in(children(node)[1])) if is_binding else found


def _free_names(statement: Statement) -> set[str]:
    names, over = _free_in(body_of(statement)), statement.over
    if over is None:
        return names
    return names - {over.letter.name if over.letter else ""} | _free_in(over.first) | _free_in(over.last)


def _outside(node: Node) -> list[Node]:
    """Return the parts of a tree, without looking into a sum or at the parts of a member."""
    inner = () if is_reduction(node) or is_indexed(node) else children(node)
    return [node, *(part for own in inner for part in _outside(own))]


def formula_of(sample: SampleModel, node: Node) -> Expr:
    """Return a tree as a formula in the user's names. What it needs in order to be defined is not made a condition."""
    with current().aside():
        names = {name: scalar(symbol(name)) for name in names_in(node) if name in sample.model.values}
        constants = {name: scalar(value) for name, value in sample.model.constants.items()}
        value, integers = evaluate(node, names | constants), assumed().integers
    current().assumptions = assumed().with_integers(integers)
    return value.expr()


def with_statistics_named(sample: SampleModel, node: Node, mark: str = "") -> tuple[Node, dict[str, Expr]]:
    """Return a tree with a name in place of each sum and each single member, and the formula for each such name.

    Each name is the part's text and then `mark`. A family's name alone is its member at a general index.
    Raises InputError for a term that can be undefined.
    """
    found: dict[str, Expr] = {}

    def change(part: Node) -> Node | None:
        label, plate = to_text(part), sample.plates.get(part.name) if isinstance(part, Name) else None
        if isinstance(part, Name) and part.name in sample.statistics:
            inner = quantity_of(sample, sample.statistics[part.name])
            found[label] = inner.formula
        elif isinstance(part, Name) and plate:
            found[label] = Member(symbol(part.name), general_index(plate))
        elif is_reduction(part) or is_indexed(part) or (isinstance(part, Name) and family_of(label) in sample.plates):
            whole = substituted(part, sample.statistics)
            _check_statistic(sample, whole)
            found[label] = formula_of(sample, whole)
        else:
            return None
        return Name(label + mark, span=part.span)

    return rewritten(node, change), {label + mark: formula for label, formula in found.items()}


def _check_statistic(sample: SampleModel, node: Node) -> None:
    """Raise InputError for a name that the model lacks, and for a term such as log(X) where X can be negative."""
    known = sums.families()
    for part in walk(node):
        if is_indexed(part) and isinstance(family := children(part)[0], Name) and family.name not in known:
            raise InputError(f"The model has no family {family.name}.", span=family.span)
    if is_indexed(node) and isinstance(place := children(node)[1], Operation) and place.operator == RANGE:
        raise NotByIndex("This is a range of members, where one quantity is needed.", span=node.span)
    if not isinstance(node, Call):
        return
    term, letter, *_ = explicit(node, {name: own.over for name, own in known.items()}).arguments
    bare = rewritten(term, lambda part: children(part)[0] if is_indexed(part) and children(part)[1] == letter else None)
    is_plain = not any(is_reduction(part) or is_indexed(part) or part == letter for part in walk(bare))
    names = names_in(bare)
    if is_plain and sample.plates.keys() & names and all(is_defined_in(sample.model, name) for name in names):
        quantity_in(sample.model, bare)


def quantity_of(sample: SampleModel, node: Node, may_be_family: bool = False) -> Quantity:
    """Read a target or an observation. If it `may_be_family`, X and X[n] stand for every member of X.

    Raises InputError unless it is a random formula in the model's names.
    """
    label = to_text(node)
    bare = rewritten(node, lambda part: _whole_family(sample, part))
    plates = {sample.plates.get(part.name) for part in _outside(bare) if isinstance(part, Name)} - {None}
    if may_be_family and plates:
        others = (part for part in walk(bare) if is_reduction(part) or is_indexed(part))
        named = (name for name in names_in(bare) if name not in sample.plates)
        if len(plates) > 1 or any(others) or any(_is_of_family(sample, name) for name in named):
            raise NotByIndex(f"{label} mixes different members, so its values are not independent.", span=node.span)
        return Quantity(label, plates.pop(), quantity_in(sample.model, bare), formula_of(sample, bare))
    tree, named_parts = with_statistics_named(sample, node)
    if not named_parts:
        return Quantity(label, None, quantity_in(sample.model, node), formula_of(sample, node))
    known = {*named_parts, *current().symbols}
    for part in walk(tree):
        if isinstance(part, Name) and part.name not in known and not is_defined_in(sample.model, part.name):
            raise unknown_name(sample.model, part)
    parts: dict[str, Scalar] = {name: scalar(own) for name, own in named_parts.items()}
    with current().aside():
        formula = evaluate(tree, parts).expr()
    return Quantity(label, None, Translator(sample.model, named_parts).value(tree), formula)


def _is_of_family(sample: SampleModel, name: str) -> bool:
    return name in sample.statistics or family_of(name) in sample.plates


def _whole_family(sample: SampleModel, part: Node) -> Node | None:
    """Return X for X[n] with a free letter, and for X[1..N] over the whole range. A sum is left as it is."""
    match part:
        case Operation(operator, (Name(name) as family, place)) if operator == INDEX and name in sample.plates:
            plate = sample.plates[name]
            if isinstance(place, Name) and place.name not in {*current().symbols, *current().settings}:
                return family
            if isinstance(place, Operation) and place.operator == RANGE:
                ends = tuple(evaluate(end).expr() for end in place.operands)
                return family if ends == (plate.first, plate.last) else part
    return part if is_reduction(part) or is_indexed(part) else None
