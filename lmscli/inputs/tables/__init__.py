"""Data tables: text files and workbooks, into exact values of terms or their sums of products."""

from lmscli.inputs.tables.follow import FollowedTable, follow_table
from lmscli.inputs.tables.rows import Chunk
from lmscli.inputs.tables.sums import Sums, Weight
from lmscli.inputs.tables.table import Table, open_table

__all__ = ["Chunk", "FollowedTable", "Sums", "Table", "Weight", "follow_table", "open_table"]
