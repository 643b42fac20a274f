"""The type of a SymPy expression, for annotations."""

from typing import TypeAlias

import sympy

# SymPy's own Expr leaves out conditions such as x < 1, which pass through the same functions.
Expr: TypeAlias = sympy.Basic
