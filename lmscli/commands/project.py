from typing import TYPE_CHECKING

from lmscli.commands.fitting import DesignOptions
from lmscli.commands.options import Value

if TYPE_CHECKING:
    from lmscli.report.entries import Report

SUBSPACES = ("columns", "rows", "null", "left-null")


class Project(DesignOptions):
    """The projectors P and P⊥ for a subspace of A, and the projection of b."""

    example = 'lmscli project --A "1 0; 1 1; 1 2" --b "6 0 0"'
    neighbours = ("wls",)

    onto = Value("columns (the default), rows, null or left-null.", "Subspace", choices=SUBSPACES)
    W = Value("The inner product uᴴWv, positive definite; a vector is its diagonal.", "Subspace", "MATRIX")

    def report(self) -> "Report":
        from lmscli.commands.forms.subspaces import project_report

        return project_report(self)
