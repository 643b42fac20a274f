"""Data tables: text files and workbooks, into exact values of terms or their sums of products.

Imports point one way: `sums` (bulk reading) → `cells` (what a cell means) → `layout` (where the rows are) → `text`.
"""

from lmscli.inputs.tables.cells.rows import Chunk
from lmscli.inputs.tables.follow import FollowedTable, follow_table
from lmscli.inputs.tables.options import Options, read_options
from lmscli.inputs.tables.sums.summation import TermSums, Weight
from lmscli.inputs.tables.table import Table, open_table

__all__ = [
    "Chunk",
    "FollowedTable",
    "Options",
    "Table",
    "TermSums",
    "Weight",
    "follow_table",
    "open_table",
    "read_options",
]
