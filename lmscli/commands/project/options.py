"""The options of `project`."""

from lmscli.commands.shared.fits.options import DesignOptions
from lmscli.engine.options import Flag, Value

SUBSPACES = ("columns", "rows", "null", "left-null")


class Project(DesignOptions):
    """The projectors P and P⊥ for a subspace of A, and the projection of b."""

    example = 'lmscli project --A "1 0; 1 1; 1 2" --b "6 0 0"'
    neighbours = ("wls",)

    onto = Value("columns (the default), rows, null or left-null.", "Subspace", choices=SUBSPACES)
    W = Value("The inner product uᴴWv, positive definite; a vector is its diagonal.", "Subspace", "MATRIX")
    qr = Flag("Also give Q and R, by Gram-Schmidt on the vectors that span it.", "Subspace")
