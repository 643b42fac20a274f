"""--where on whole columns of scanned rows."""

from collections.abc import Mapping

import numpy as np

from lmscli.algebra.evaluate import SIGNS_OF
from lmscli.inputs.tables.sums.limbs import Fixed
from lmscli.inputs.tables.sums.terms import NeedsScalars, distinct_values, polynomial
from lmscli.syntax.tree import Node, Operation, names_in


def rows_kept(node: Node, columns: Mapping[str, Fixed], count: int) -> np.ndarray:
    """Return whether the condition holds in each of `count` rows.

    Raises NeedsScalars if some row must be decided alone.
    """
    assert isinstance(node, Operation)
    if node.operator == "not":
        return ~rows_kept(node.operands[0], columns, count)
    if node.operator in ("and", "or"):
        kept = rows_kept(node.operands[0], columns, count)
        for part in node.operands[1:]:
            # A later part may have no value in the rows that an earlier one has decided.
            if len(rows := np.flatnonzero(kept == (node.operator == "and"))):
                rest = {name: columns[name].take(rows) for name in names_in(part) if name in columns}
                kept[rows] = rows_kept(part, rest, len(rows))
        return kept
    left, right = node.operands
    signs = _signs(Operation("+", (left, Operation("neg", (right,)))), columns)
    return np.array([sign in SIGNS_OF[node.operator] for sign in (-1, 0, 1)])[signs + 1]


def _signs(node: Node, columns: Mapping[str, Fixed]) -> np.ndarray:
    if (exact := polynomial(node, columns)) is not None:
        return exact.signs()
    values, index = distinct_values(node, columns)
    signs = [1 if value > 0 else -1 if value < 0 else 0 if value == 0 else None for value in values]
    if None in signs:
        raise NeedsScalars
    return np.array(signs)[index]
