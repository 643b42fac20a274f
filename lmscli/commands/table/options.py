"""The options of `table`."""

from lmscli.engine.options import TableOptions


class Table(TableOptions):
    """Show how a data table is read: its columns, its first and last rows, and every line that is left out.

    It ends with the options that state this reading. Change one, and give it to any command that takes a table.
    """

    example = "lmscli table specs/data/spring.csv"
