"""A model with families as an ordinary model, with a statement for each member. Its ranges must be numbers."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scope import current
from lmscli.algebra.sums import families
from lmscli.errors import InputError, LimitError, NotFound
from lmscli.probability.model.reading import MOST_VARIABLES
from lmscli.probability.samples.reading import body_of
from lmscli.syntax.indices import (
    RANGE,
    TYPED_NAMES,
    IndexRange,
    explicit,
    integer_node,
    is_indexed,
    is_reduction,
    numbered_member,
    substituted,
)
from lmscli.syntax.models import Drawing, Statement
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Call, Name, Node, Number, Operation, children, names_in, rewritten
from lmscli.syntax.vocabulary import written_name


class SymbolicRange(NotFound):
    """A range has a symbol in it, so its members cannot be listed."""

    @property
    def name(self) -> str:
        """The symbol that has no value."""
        return self.message.partition(" ")[0]


class WrittenOut:
    """Writes out statements and formulas, with the names X[1], X[2], … for the members of X.

    Raises SymbolicRange if an end of a range is not a number, and LimitError if there are too many members.
    """

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.statements = statements
        self.ranges = {name.name: own.over for own in statements if own.over for name in own.names}
        self._letters = {over.letter.name if over.letter else "n" for over in self.ranges.values()}
        self.members: dict[str, list[int]] = {}
        for own in statements:
            for name in (name.name for name in own.names):
                if own.over:
                    self.members.setdefault(name, []).extend(_indices(own.over.first, own.over.last))
                elif member := numbered_member(name):
                    self.members.setdefault(member[0], []).append(member[1])
        for name, places in self.members.items():
            places.sort()
            if name in self.ranges and places == list(range(places[0], places[-1] + 1)):
                over = self.ranges[name]
                self.ranges[name] = IndexRange(over.letter, *(integer_node(places[k], over.first) for k in (0, -1)))

    def model(self) -> str:
        """Return the text of the model, with each statement after those that it depends on."""
        lines = [line for statement in self.statements for line in self._lines(statement)]
        places = {name: place for place, (names, _, _) in enumerate(lines) for name in names}
        needs = {
            place: {places[name] for name in names_in(body) if name in places} - {place}
            for place, (_, _, body) in enumerate(lines)
        }
        is_in_order = all(other < place for place, others in needs.items() for other in others)
        try:
            order = list(needs if is_in_order else TopologicalSorter(needs).static_order())
        except CycleError as cycle:
            raise InputError(f"{lines[cycle.args[1][0]][0][0]} depends on itself.") from None
        return "; ".join(
            f"{', '.join(map(written_name, lines[k][0]))} {lines[k][1]} {to_text(lines[k][2])}" for k in order
        )

    def _lines(self, statement: Statement) -> Iterator[tuple[list[str], str, Node]]:
        names, over, body = [name.name for name in statement.names], statement.over, body_of(statement)
        mark = "~" if isinstance(statement, Drawing) else "="
        if over is None:
            yield names, mark, self.formula(body)
            return
        for place in _indices(over.first, over.last):
            own = substituted(body, {over.letter.name: integer_node(place, body)}) if over.letter else body
            yield [f"{name}[{place}]" for name in names], mark, self.formula(own, place)

    def formula(self, node: Node, place: int | None = None) -> Node:
        """Return a tree with its sums written out. A family's name alone is its member at `place`."""

        def change(part: Node) -> Node | None:
            if isinstance(part, Name):
                if part.name in self.members and place is not None:
                    return self._member(part.name, place, part)
                return self._member(*member, part) if (member := numbered_member(part.name)) else None
            if is_indexed(part):
                family, index = children(part)
                is_range = isinstance(index, Operation) and index.operator == RANGE
                return self._member(to_text(family), place if is_range and place is not None else _integer(index), part)
            return self._reduction(part, place) if isinstance(part, Call) and is_reduction(part) else None

        return rewritten(node, change)

    def _member(self, family: str, place: int, like: Node) -> Name:
        if family in self.members and place not in self.members[family]:
            hint = f"Give {family}[{place}] a statement of its own, or change the range."
            raise InputError(f"The model has no {family}[{place}].", hint, like.span)
        return Name(f"{family}[{place}]", span=like.span)

    def _reduction(self, call: Call, place: int | None) -> Node:
        term, letter, first, last = explicit(call, self.ranges).arguments
        each = (substituted(term, {to_text(letter): integer_node(k, call)}) for k in _indices(first, last))
        terms = tuple(self.formula(own, place) for own in each)
        if call.function == "median":
            raise NotFound("The law of a median is not found.", span=call.span)
        if len(terms) < 2:
            return terms[0] if terms else Number("1" if call.function == "prod" else "0", span=call.span)
        if call.function in ("maximum", "minimum"):
            return Call(TYPED_NAMES[call.function], terms, span=call.span)
        whole = Operation("*" if call.function == "prod" else "+", terms, span=call.span)
        share = Operation("inv", (integer_node(len(terms), call),), span=call.span)
        return Operation("*", (whole, share), span=call.span) if call.function == "mean" else whole

    def typical_place(self, node: Node) -> int | None:
        """Return the index for which a family's name alone stands in a query: its letter's value, or the first."""
        for name in filter(self.ranges.__contains__, names_in(node)):
            letter = (families()[name].over if name in families() else self.ranges[name]).letter
            value = current().settings.get(letter.name if letter else "n")
            return value.integer if value and value.integer in self.members[name] else self.members[name][0]
        return None

    def each_member(self, node: Node, is_observed: bool) -> list[Node]:
        """Return a target or an observation once for each index, if it names a whole family, and otherwise once."""
        places: list[int] = []

        def bare(part: Node) -> Node | None:
            match part:
                case Name(name) if name in self.members:
                    places[:] = self.members[name]
                case Operation("[]", (Name(name) as family, Name() as index)) if name in self.members:
                    if index.name not in current().settings or (is_observed and index.name in self._letters):
                        places[:] = self.members[name]
                        return family
                case Operation("[]", (family, Operation("..", ends))):
                    places[:] = _indices(*ends)
                    return family
            return part if is_reduction(part) or is_indexed(part) else None

        general = rewritten(node, bare)
        return [self.formula(general, place) for place in places] if places else [self.formula(node)]


def _integer(node: Node) -> int:
    value = evaluate(node)
    if value.symbols:
        raise SymbolicRange(f"{min(value.symbols)} has no value.", span=node.span)
    if value.integer is None:
        raise InputError("An index must be an integer.", span=node.span)
    return value.integer


def _indices(first: Node, last: Node) -> range:
    places = range(_integer(first), _integer(last) + 1)
    if places.stop - places.start > MOST_VARIABLES:
        raise LimitError(f"A family is written out for up to {MOST_VARIABLES} members.", span=last.span)
    return places
