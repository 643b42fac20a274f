"""An answer as people write it, with labels and left sides, into the bare expressions to judge."""

import re
from collections.abc import Collection, Sequence

from lmscli.algebra.evaluate import is_known
from lmscli.errors import InputError, Source
from lmscli.inputs.given import Given
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.parser import parse_formula, parse_formulas
from lmscli.syntax.tree import Array, Name, Node, Number, Operation, children, names_in, renamed, rewritten, walk
from lmscli.syntax.vocabulary import canonical_name

_SUBJECT = Name("\nsubject")


def own_names(node: Node, names: Collection[str]) -> Node:
    """`x` is taken for `X` when the problem has only that."""
    changes = {}
    for name in names_in(node):
        matches = [own for own in names if own.casefold() == name.casefold()]
        if name not in names and not is_known(name) and len(matches) == 1:
            changes[name] = matches[0]
    return renamed(node, changes)


def strangers(node: Node, names: Collection[str]) -> list[str]:
    return [name for name in names_in(node) if name not in names and not is_known(name)]


def read_expressions(answer: Given, names: Collection[str], labels: Sequence[str], subject: Node | None) -> list[Node]:
    """Each expression, solved for what it gives if it is an equation, and in the order of `labels` if it names them."""
    # The grammar does not read a hat. Dropping it leaves the name: Θ̂ is Θ, and ŷ is y.
    texts = [re.sub("[\u0302ˆ]", "", text.replace("ŷ", "y")) for text in answer.items or [answer.source.text]]
    sources = [Source(text, answer.origin) for text in texts]
    nodes = [parse_formula(source) for source in sources] if answer.items else parse_formulas(sources[0])
    nodes = list(children(nodes[0])) if isinstance(nodes[0], Array) and len(nodes) == 1 else nodes
    known = [*names, *names_in(subject)] if subject else names
    solved = [_solved(own_names(node, known), names, subject) for node in nodes]
    places = [_place(label, labels) for label, _ in solved]
    if len(solved) > 1 and any(place is not None for place in places):
        if sorted(place for place in places if place is not None) != list(range(len(solved))):
            raise answer.error("The left sides do not name each target once.", f"The targets are {', '.join(labels)}.")
        solved = [solved[places.index(place)] for place in range(len(solved))]
    return [node for _, node in solved]


def _place(label: str, labels: Sequence[str]) -> int | None:
    def plain(name: str) -> str:
        return re.sub("_|hat", "", canonical_name(name).casefold())

    places = [place for place, own in enumerate(labels) if own == label]
    places = places or [place for place, own in enumerate(labels) if plain(own) == plain(label)]
    return places[0] if len(places) == 1 else None


def _solved(node: Node, names: Collection[str], subject: Node | None) -> tuple[str, Node]:
    """The name that an equation is about, and what it says that equals."""
    if not isinstance(node, Operation) or node.operator != "=":
        return "", node
    left, right = node.operands
    if subject and not isinstance(subject, Name) and subject not in walk(node):
        # For a fit of log(y), `y = exp(a + b*x)` says that log(y) = log(exp(a + b*x)).
        if isinstance(left, Name) and left.name in names_in(subject):
            return "", rewritten(subject, lambda part: right if part == left else None)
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


def number_texts(answer: Given, labels: Sequence[str]) -> list[str]:
    """The forms given for a scalar, vector or matrix: two in `18/5 = 3.6`, and one in `b=2, a=1`, put in order."""
    text = "\n".join(answer.items) if any(" " in item for item in answer.items) else answer.text
    pairs = [part.partition("=") for part in re.split(r"[,;\n](?=[^,;\n()]*=)", text)]
    places = [_place(name.strip(" {}"), labels) for name, _, _ in pairs]
    if len(pairs) > 1 and sorted(place for place in places if place is not None) == list(range(len(labels))) != []:
        return [", ".join(pairs[places.index(place)][2].strip() for place in range(len(labels)))]
    forms = re.split(r"(?<![<>!])[=≈]", text) if "dtype" not in text and "if(" not in text else [text]
    has_label = len(forms) > 1 and re.fullmatch(r"\s*([^\W\d][\w\u0302⊥]*)?\s*", forms[0])
    return forms[1:] if has_label else forms
