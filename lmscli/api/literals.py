"""Python values as text in our syntax, and tables as CSV. No library is imported to recognise its own objects."""

import csv
import datetime
import io
import math
import numbers
import sys
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from typing import Any

from lmscli import limits
from lmscli.api.quantities import Quantity
from lmscli.errors import InputError, LimitError, counted
from lmscli.syntax.vocabulary import CONSTANTS, INFINITIES

# What a TOML file could hold: text, or lists and tables of it.
Literal = str | list["Literal"] | dict[str, "Literal"]

_DEEPEST = 4


def is_from(value: object, library: str, *classes: str) -> bool:
    """Return whether the value is an instance of one of these classes of a library, without importing that."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, name, ()) for name in classes))


def literal(value: Any, origin: str, depth: int = 0) -> Literal:
    """Return a value with each number as its exact text. Raises InputError, about `origin`, for an unusable type."""
    if (text := scalar_text(value)) is not None:
        return text
    if depth > _DEEPEST:
        raise InputError(f"{origin} is nested too deeply.", "Give a number, a vector or a matrix.")
    if isinstance(value, Mapping):
        return {str(name): literal(item, origin, depth + 1) for name, item in value.items()}
    items = [literal(item, origin, depth + 1) for item in _items(value, origin)]
    if not items:
        raise InputError(f"{origin} is empty.")
    return items


def _items(value: Any, origin: str) -> Iterable[object]:
    if is_from(value, "sympy", "MatrixBase"):
        return value.tolist()
    if is_from(value, "scipy.sparse", "spmatrix", "sparray"):
        if math.prod(value.shape) > limits.MATRIX_SIDE**2:
            raise LimitError(f"{origin} is past the limit of {limits.MATRIX_SIDE**2:,} entries, zeros included.")
        return _items(value.toarray(), origin)
    if is_from(value, "polars", "DataFrame"):
        return zip(*(_items(column, origin) for column in value.get_columns()), strict=True)
    if is_from(value, "pandas", "DataFrame"):
        return zip(*(_items(column, origin) for _, column in value.items()), strict=True)
    if is_from(value, "numpy.ma", "MaskedArray"):
        return [_items(row, origin) for row in value] if value.ndim > 1 else _unmasked(value, origin)
    if hasattr(value, "__array__") and not isinstance(value, list) and not _has_python_items(value):
        import numpy as np

        array = np.asarray(value)
        # A float32 prints as its own shortest decimal, which a Python float made from it does not.
        return array.tolist() if array.dtype.kind in "iu" or array.dtype == float else list(array)
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray | Set):
        return value
    hint = "Give text, a number, or a list or an array of them."
    raise InputError(f"{origin} cannot be, or hold, a value of the type {type(value).__name__}.", hint)


def _has_python_items(value: Any) -> bool:
    """Whether it is a column that NumPy would round, by turning integers into floats beside a missing value."""
    return is_from(value, "polars", "Series") and not value.dtype.is_float()


def _unmasked(vector: Any, origin: str) -> list[object]:
    from numpy.ma import getmaskarray

    pairs = zip(_items(vector.data, origin), getmaskarray(vector), strict=True)
    return [None if is_masked else item for item, is_masked in pairs]


def scalar_text(value: Any) -> str | None:
    """Return one number, formula or piece of text as it would be typed, or None if the value is not one.

    A float is the decimal that it prints as. A missing value is `nan`.
    """
    if type(value) is float:
        return repr(value)
    if isinstance(value, str):
        return str.__str__(value)
    if value is None or (is_from(value, "pandas.api.typing", "NAType", "NaTType")):
        return "nan"
    if isinstance(value, Quantity):
        return value.exact or value.decimal
    if is_from(value, "sympy", "Basic") and not is_from(value, "sympy", "MatrixBase"):
        return _formula_text(value)
    if isinstance(value, datetime.date | datetime.time) or is_from(value, "numpy", "datetime64"):
        return str(value)
    if is_from(value, "numpy", "timedelta64"):  # it passes for an integer, of unknown unit
        return None
    if isinstance(value, numbers.Integral) or is_from(value, "numpy", "bool"):
        return str(Decimal(int(value)))  # str() refuses a very long integer
    if isinstance(value, numbers.Rational):
        return f"{scalar_text(value.numerator)}/{scalar_text(value.denominator)}".removesuffix("/1")
    if isinstance(value, numbers.Real | Decimal):
        return str(value).lower()
    if isinstance(value, numbers.Complex):
        real, imaginary = str(value.real), str(value.imag)
        if not imaginary[-1].isdigit():
            return imaginary  # nan or inf
        return f"{real}{'' if imaginary[0] == '-' else '+'}{imaginary}i"
    if is_from(value, "numpy", "ndarray") and not value.ndim:
        return scalar_text(value[()])
    return None


def _formula_text(expr: Any) -> str:
    """Return a SymPy expression as text. Raises InputError for a part that would be read as something else."""
    from sympy.core.function import AppliedUndef

    from lmscli.algebra.symbolic import expression_text

    for name in sorted({free.name for free in expr.free_symbols} & (CONSTANTS | INFINITIES)):
        raise InputError(f"The symbol {name} would be read as a constant.", "Rename it, or use SymPy's own constant.")
    for call in sorted(expr.atoms(AppliedUndef), key=str):
        raise InputError(f"{call.func} is an undefined function.", "Put a formula or a symbol in its place.")
    return expression_text(expr)


def is_table(value: object) -> bool:
    """Return whether the value is a dict of columns, a frame, or a NumPy array with named fields."""
    return (
        isinstance(value, Mapping)
        or is_from(value, "pandas", "DataFrame")
        or is_from(value, "polars", "DataFrame", "LazyFrame")
        or bool(getattr(getattr(value, "dtype", None), "names", None))
    )


def categorical_columns(table: Any) -> list[str]:
    """Return the names of the columns whose type in pandas or Polars says that they hold levels, not quantities."""
    if is_from(table, "polars", "DataFrame", "LazyFrame"):
        kinds = table.collect_schema().items()
    elif is_from(table, "pandas", "DataFrame") or isinstance(table, Mapping):
        kinds = [(name, getattr(column, "dtype", None)) for name, column in table.items()]
    else:
        return []
    return [
        str(name).strip()
        for name, kind in kinds
        if is_from(kind, "polars", "Categorical", "Enum") or is_from(kind, "pandas", "CategoricalDtype")
    ]


def table_csv(table: Any, origin: str) -> bytes:
    """Return a table as UTF-8 CSV with a header. A pandas index is a column if it has a name.

    Raises InputError if the table has no rows, or columns of different lengths.
    """
    if is_from(table, "polars", "DataFrame", "LazyFrame"):
        frame = table.lazy().collect()
        if frame.height and not any(kind.is_nested() or kind.is_object() for kind in frame.dtypes):
            import polars.selectors

            frame = frame.with_columns(polars.selectors.boolean().cast(polars.Int8))
            return str(frame.write_csv(null_value="nan")).encode()
        columns = list(frame.to_dict().items())
    elif is_from(table, "pandas", "DataFrame"):
        levels = [name for name in table.index.names if name is not None and name not in table.columns]
        columns = [*((name, table.index.get_level_values(name)) for name in levels), *table.items()]
        columns = [(name, column if column.dtype.kind in "fiub" else column.tolist()) for name, column in columns]
    else:
        columns = [(name, table[name]) for name in (table if isinstance(table, Mapping) else table.dtype.names)]
    cells = [_cells(column, f"The column {name} of {origin}") for name, column in columns]
    if not any(cells):
        raise InputError(f"{origin} has no rows.")
    for (name, _), own in zip(columns, cells, strict=True):
        if len(own) != len(cells[0]):
            sizes = f"{columns[0][0]} has {counted(len(cells[0]), 'value')}, and {name} has {len(own):,}"
            raise InputError(f"The columns of {origin} differ in length: {sizes}.")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(name for name, _ in columns)
    writer.writerows(zip(*cells, strict=True))
    return text.getvalue().encode(errors="replace")


def _cells(column: Any, origin: str) -> list[str]:
    if scalar_text(column) is not None or isinstance(column, Mapping):
        raise InputError(f"{origin} is not a list of values.")
    cells = []
    for item in _items(column, origin):
        if (text := scalar_text(item)) is None:
            raise InputError(f"{origin} holds a {type(item).__name__}.", "A cell is a number, a date or text.")
        cells.append(text)
    return cells
