"""--set and --assume, into the scope."""

from collections.abc import Sequence

from lmscli.algebra.evaluate import SIGNS_OF, evaluate
from lmscli.algebra.scope import current
from lmscli.errors import InputError
from lmscli.inputs.given import Given
from lmscli.inputs.values import read_assignments
from lmscli.syntax.parser import parse_formulas
from lmscli.syntax.tree import Node, Operation
from lmscli.syntax.vocabulary import CONSTANTS


def apply_settings(settings: Sequence[Given]) -> None:
    """Give each name of --set its value. Raises InputError for a constant, or a name set to two values."""
    values = current().settings
    for given in settings:
        for name, value in read_assignments(given, "--set n=10").items():
            if name in CONSTANTS:
                raise given.error(f"{name} is a constant.", "Give the symbol another name.")
            if name in values and not values[name].equals(value):
                raise given.error(f"{name} is set to two different values.", "Keep one.")
            values[name] = value
    for name, value in values.items():
        if later := value.symbols & values.keys():
            raise InputError(f"--set {name} uses {min(later)} before it has a value.", f"Set {min(later)} first.")


def apply_assumptions(assumptions: Sequence[Given]) -> None:
    """Assume each condition of --assume. Raises InputError for one that cannot be read or cannot hold."""
    for given in assumptions:
        for node in parse_formulas(given.source):
            _assume(node)


def _assume(node: Node) -> None:
    match node:
        case Operation("and", parts):
            for part in parts:
                _assume(part)
        case Operation("=", _):
            raise InputError("An assumption is an inequality.", "To give a symbol a value, use --set.", node.span)
        case Operation(relation, (left, right)) if relation in SIGNS_OF:
            difference = evaluate(left) - evaluate(right)
            if not difference.is_real() or not difference.assume(frozenset(SIGNS_OF[relation])):
                hint = "It contradicts a --set value or another assumption, or leaves one value: give that with --set."
                raise InputError("This assumption cannot hold.", hint, node.span)
        case _:
            raise InputError("An assumption is an inequality.", 'Write one such as "0 < a < 1".', node.span)
