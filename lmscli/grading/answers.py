"""An answer as people write it, with labels and left sides, into the bare expressions to judge."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from lmscli.algebra.evaluate import is_known
from lmscli.errors import InputError, Source
from lmscli.grading.book_notation import EQUALS, applied_name, items_of, respelled, split_outside, with_cases_as_if
from lmscli.inputs.given import Given
from lmscli.inputs.references import with_parameters_braced
from lmscli.syntax.indices import is_reduction
from lmscli.syntax.letters import MEANINGS
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Array, Call, Name, Node, Number, Operation, children, names_in, rewritten, walk
from lmscli.syntax.vocabulary import ALIASES, CONSTANTS, FUNCTIONS, MATRIX_FUNCTIONS, NAME, canonical_name

_SUBJECT = Name("\nsubject")


class Vocabulary(NamedTuple):
    """The words that an answer may use: the problem's `names`, and the `labels` of the key's entries.

    `arguments` and `subject` are those of the `Entry`. `bound` gives the problem's name for a new letter.
    """

    names: Collection[str]
    labels: Sequence[str] = ()
    arguments: Sequence[str] = ()
    subject: Node | None = None
    callables: Collection[str] = ()
    bound: Mapping[str, str] = {}


def own_names(node: Node, names: Collection[str], bound: Mapping[str, str] | None = None) -> Node:
    """Return the tree in the problem's spelling: `X` for `x` and `X1` for `x_1`, where only one name fits.

    `bound` gives the problem's name for each letter that a left side brought in.
    """

    def own(name: str) -> str:
        if name in names or is_known(name):
            return name
        for spelling in (name, (bound or {}).get(name, name)):
            matches = [each for each in names if _folded(each) == _folded(spelling)]
            if len(matches) == 1:
                return matches[0]
        return name

    keywords = _keywords(node)
    return rewritten(
        node,
        lambda part: (
            Name(own(part.name), span=part.span) if isinstance(part, Name) and id(part) not in keywords else None
        ),
    )


def _folded(name: str) -> str:
    return name.casefold().replace("_", "")


def _keywords(node: Node) -> set[int]:
    """Return the identities of the names such as `var` in Normal(0, var=1), which are not symbols."""
    calls = (part for part in walk(node) if isinstance(part, Call) and part.function not in FUNCTIONS)
    arguments = (argument for call in calls for argument in call.arguments)
    return {id(each.operands[0]) for each in arguments if isinstance(each, Operation) and each.operator == "="}


def _bound_indices(node: Node) -> set[int]:
    """Return the identities of the names such as k in sum(1/k, k, 1, n), which are not symbols."""
    sums = (part.arguments for part in walk(node) if isinstance(part, Call) and is_reduction(part))
    return {id(part) for own in sums if len(own) == 4 for part in (*walk(own[0]), own[1]) if part == own[1]}


def strangers(node: Node, names: Collection[str]) -> list[str]:
    """Return the names in the tree that are neither among `names` nor constants or settings."""
    keywords = _keywords(node) | _bound_indices(node)
    used = dict.fromkeys(part.name for part in walk(node) if isinstance(part, Name) and id(part) not in keywords)
    return [name for name in used if name not in names and not is_known(name)]


def names_within(name: str, words: Collection[str]) -> list[str]:
    """Return the words that make up a name such as `ab`, longest first; nothing if it is not made of several."""
    parts = re.findall("|".join(map(re.escape, sorted(words, key=len, reverse=True))), name, re.IGNORECASE)
    return parts if len(parts) > 1 and "".join(parts) == name else []


def refuse_run_together(node: Node, names: Collection[str]) -> None:
    """Raise InputError for a name such as `ab` or `lnx` that the problem lacks, but that is made of names it has."""
    for name in strangers(node, names):
        if parts := names_within(name, {*names, *CONSTANTS, *FUNCTIONS, "ln"}):
            span = next(part.span for part in walk(node) if part == Name(name))
            hint = f"If it means {' and '.join(parts)}, write * for a product, and brackets after a function."
            raise InputError(f"The problem has no {name}.", hint, span)


def read_expressions(answer: Given, vocabulary: Vocabulary, count: int) -> list[list[Node]]:
    """Return each form of an answer for `count` values: `Θ = 2(X + 1) = 2X + 2` has two.

    A form is its expressions, each solved for what it gives, and in the order of the labels if it names them.
    """
    texts = [respelled(text) for text in answer.items or [answer.source.text]]
    if count == 1 and len(texts) == 1:
        texts = [with_cases_as_if(texts[0])]
    items = texts if answer.items else items_of(texts[0])
    solved = [_forms_of(Source(item, answer.origin), vocabulary) for item in items]
    match solved:
        case [(_, [Array() | Operation(",") as vector])]:
            solved = [("", [entry]) for entry in children(vector)]
    labels = vocabulary.labels
    places = [_place(label, labels) for label, _ in solved]
    if len(solved) > 1 and any(place is not None for place in places):
        if sorted(place for place in places if place is not None) != list(range(len(solved))):
            raise answer.error("The left sides do not name each target once.", f"The targets are {', '.join(labels)}.")
        solved = [solved[places.index(place)] for place in range(len(solved))]
    most = max(len(forms) for _, forms in solved)
    return [[forms[min(number, len(forms) - 1)] for _, forms in solved] for number in range(most)]


def _forms_of(source: Source, vocabulary: Vocabulary) -> tuple[str, list[Node]]:
    """Return what one equation, or chain of equations, is about, and each expression that it gives for that."""
    *drawn, text = split_outside(source.text, "[~∼]")
    label = drawn[0].partition("|")[0].strip() if drawn else ""
    sides = split_outside(text, EQUALS)
    bound = dict(vocabulary.bound)
    for side in sides[:-1]:
        if left := applied_name(side, vocabulary.arguments):
            label, bound = label or left.name, bound | left.bound
            sides.remove(side)
    known = [*vocabulary.names, *names_in(vocabulary.subject)] if vocabulary.subject else vocabulary.names
    sources = (with_parameters_braced(Source(side, source.origin), list(known)) for side in sides)
    nodes = [parse_formula(each, vocabulary.callables) for each in sources]
    own, forms = _labelled([own_names(node, known, bound) for node in nodes], vocabulary)
    return label or own, forms


def _labelled(sides: list[Node], vocabulary: Vocabulary) -> tuple[str, list[Node]]:
    """Return what a chain of equal sides is about, and each side solved for it. With no unknown, all are forms."""
    names, labels, arguments, subject, *_ = vocabulary
    if len(sides) == 1:
        return "", sides
    names = [name for name in names if name not in labels or name in arguments or not arguments]
    if not subject and not any(strangers(side, names) for side in sides):
        return "", sides
    first, *others = sides
    solved = [_solved(Operation("=", (first, other), span=first.span), names, labels, subject) for other in others]
    return solved[0][0], [node for _, node in solved]


def _plain(name: str) -> str:
    return re.sub(r"[_\s()\[\]{}]|hat", "", canonical_name(name.strip()).casefold())


def _place(label: str, labels: Sequence[str]) -> int | None:
    places = [place for place, own in enumerate(labels) if own == label]
    places = places or [place for place, own in enumerate(labels) if _plain(own) == _plain(label)]
    return places[0] if len(places) == 1 else None


def _solved(node: Operation, names: Collection[str], labels: Sequence[str], subject: Node | None) -> tuple[str, Node]:
    """Return the name that an equation is about, and the expression it gives for that. Raises InputError if none."""
    left, right = node.operands
    if not subject and not isinstance(left, Name) and _place(to_text(left), labels) is not None:
        return to_text(left), right
    if left != subject and (undone := _undone(left, right, names_in(subject) if subject else labels)):
        left, right = undone
        node = Operation("=", undone, span=node.span)
    if subject and not isinstance(subject, Name) and subject not in walk(node):
        # For a fit of log(y), `y = exp(a + b*x)` says that log(y) = log(exp(a + b*x)).
        if isinstance(left, Name) and left.name in names_in(subject):
            return "", rewritten(rewritten(subject, lambda part: right if part == left else None), _expanded_log)
        subject = None
    if not subject or subject not in walk(node):
        unknown = strangers(left, names) or strangers(right, names)
        if not unknown:
            raise InputError("This equation does not say what is estimated.", "Leave out its left side.", node.span)
        subject = Name(unknown[0])
    label = subject.name if isinstance(subject, Name) else ""
    if left == subject and subject not in walk(right):
        return label, right
    difference = Operation("+", (left, Operation("neg", (right,))), span=node.span)
    try:
        terms = linear_terms(rewritten(difference, lambda part: _SUBJECT if part == subject else None), [_SUBJECT.name])
    except NotLinear:
        raise InputError("Solve this equation for what is estimated.", span=node.span) from None
    rest = Operation("neg", (terms[None],)) if None in terms else Number("0")
    return label, Operation("*", (rest, Operation("inv", (terms[_SUBJECT.name],), span=node.span)), span=node.span)


def _undone(left: Node, right: Node, unknowns: Collection[str]) -> tuple[Node, Node] | None:
    """Return log(y) = f as y and exp(f), and likewise for the other functions of y that have one inverse."""

    def apply(operator: str, *operands: Node) -> Node:
        return Operation(operator, operands, span=right.span)

    inverse: Node
    match left:
        case Call("log", (Name() as unknown,)):
            inverse = Call("exp", (right,), span=right.span)
        case Call("log10" | "log2" as function, (Name() as unknown,)):
            inverse = apply("^", Number(function.removeprefix("log")), right)
        case Call("exp", (Name() as unknown,)):
            inverse = Call("log", (right,), span=right.span)
        case Operation("*", (Number("1"), Operation("inv", (Name() as unknown,)))):
            inverse = apply("*", Number("1"), apply("inv", right))
        case _:
            return None
    return (unknown, inverse) if unknown.name in unknowns and unknown not in walk(right) else None


def _expanded_log(node: Node) -> Node | None:
    """Write log(a·x^b) as log(a) + b·log(x), whose coefficients can then be read off."""
    if not isinstance(node, Call) or node.function not in ("log", "log10", "log2"):
        return None

    log_of_e = Call(node.function, (Call("exp", (Number("1"),)),))

    def log(argument: Node) -> Node:
        call = Call(node.function, (argument,), span=node.span)
        return _expanded_log(call) or call

    match node.arguments:
        case (Call("exp", (exponent,)),):
            return Operation("*", (exponent, log_of_e), span=node.span)
        case (Operation("^", (Number() as base, exponent)),):
            return Operation("*", (exponent, log(base)), span=node.span)
        case (Operation("*", factors),):
            return Operation("+", tuple(map(log, factors)), span=node.span)
        case (Operation("^", (base, Number() | Operation("neg", (Number(),)) as power)),):
            return Operation("*", (power, log(base)), span=node.span)
    return None


def number_texts(answer: Given, labels: Sequence[str], names: Collection[str]) -> list[str]:
    """Return the forms given for a scalar, vector or matrix: two for `18/5 = 3.6`, and one for `b=2, a=1`.

    Named entries are put in the order of `labels`. Raises InputError unless each is named once.
    """
    text = respelled("\n".join(answer.items) if any(" " in item for item in answer.items) else answer.text)
    pairs = [split_outside(item, EQUALS) for item in items_of(text)]
    places = _places([pair[0] for pair in pairs], labels)
    if all(len(pair) > 1 for pair in pairs) and (len(pairs) > 1 or (len(labels) > 1 and places != [None])):
        if len(places) != len(labels) or set(places) != set(range(len(labels))):
            listed = f"The names are {', '.join(labels)}. " if labels else ""
            raise answer.error("This does not name each entry once.", f"{listed}Give the values alone, in order.")
        ordered = [pairs[places.index(place)][1:] for place in range(len(labels))]
        most = max(map(len, ordered))
        return [", ".join(forms[min(number, len(forms) - 1)].strip() for forms in ordered) for number in range(most)]
    *earlier, last = split_outside(text, EQUALS)
    return [*(form for form in earlier if not _is_label(form, names)), last]


def _places(sides: Sequence[str], labels: Sequence[str]) -> list[int | None]:
    """Return the entry that each left side names: by its label, or by its number, as in `b0=…, b1=…`."""
    places = [_place(side, labels) for side in sides]
    numbered = [found for side in sides if (found := re.fullmatch(r"(\D+)(\d+)", _plain(side)))]
    if None in places and len(numbered) == len(sides) > 1 and len({found[1] for found in numbered}) == 1:
        first = min(1, *(int(found[2]) for found in numbered))
        return [int(found[2]) - first for found in numbered]
    return places


def _is_label(text: str, names: Collection[str]) -> bool:
    """Return whether a side of `AᵀA = [4 6; 6 14]` only says what the value is called, or how it is found."""
    if re.fullmatch(rf"\s*((?:{NAME})(⊥|²|\^2)?)?\s*", text) or applied_name(text, ()) or re.search(r"\|\||‖", text):
        return True
    known = {*map(_folded, (*names, *FUNCTIONS, *MATRIX_FUNCTIONS, *ALIASES, *MEANINGS))}
    words = re.findall(NAME, re.sub(r"(?<=[\])])\^[TH]|(?<=[\d.])[eE][-+]?\d+", "", text))
    return any(_folded(word) not in known and not is_known(word) for word in map(canonical_name, words))
