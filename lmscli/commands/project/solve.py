"""Reading and solving a problem of projection."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lmscli.algebra.matrix import Matrix
from lmscli.commands.project.options import SUBSPACES, Project
from lmscli.commands.shared.fits.designs import read_design
from lmscli.errors import InputError, counted
from lmscli.inputs.values import read_noise
from lmscli.solver.gram_schmidt import GramSchmidt
from lmscli.solver.noise import Weighting
from lmscli.solver.projection import Projector, dimension, spanning_columns


@dataclass(frozen=True)
class ProjectSolution:
    """The projection onto one `subspace` of `matrix`, orthogonal under `weighting`, and of `vector` if there is one.

    `names` are those of the columns, if they have any. `qr` says whether Q and R are to be shown. Each result is
    computed when it is first asked for.
    """

    matrix: Matrix
    subspace: str
    weighting: Weighting | None = None
    vector: Matrix | None = None
    names: Sequence[str] = ()
    qr: bool = False

    @cached_property
    def projector(self) -> Projector:
        """The projector, with a basis of the subspace. Raises LimitError if a null space is too large."""
        return Projector(spanning_columns(self.matrix, self.subspace), self.weighting)

    @cached_property
    def factors(self) -> GramSchmidt:
        """The QR factorisation of the basis, orthonormal under the weights."""
        return GramSchmidt(self.projector.system.matrix, lambda: self.projector.basis, self.weighting)

    @cached_property
    def coefficients(self) -> Matrix:
        """The shortest combination of the basis that gives the projection of the vector."""
        assert self.vector
        return self.projector.coefficients(self.vector)

    def coefficients_in(self, basis: Matrix) -> Matrix:
        """Return the shortest combination of the columns of any other basis that gives the projection."""
        assert self.vector
        return Projector(basis, self.weighting).coefficients(self.vector)

    def onto(self, subspace: str) -> "ProjectSolution":
        """Project onto another subspace of the matrix, without the weights and the vector if they do not fit it."""
        if dimension(self.matrix, subspace) == dimension(self.matrix, self.subspace):
            return ProjectSolution(self.matrix, subspace, self.weighting, self.vector)
        return ProjectSolution(self.matrix, subspace)


def solve(options: Project) -> ProjectSolution:
    """Read A, the subspace, the inner product and b. Raises InputError if their sizes differ, or W is singular."""
    design = read_design(options, needs_response=False)
    matrix, vector = design.matrix, design.response if design.has_response else None
    if not options.onto and matrix.height == 1 and matrix.width > 1:
        raise InputError(
            "A has one row, so it is not clear which subspace is meant.",
            "Give --onto rows for the line along it, or --onto null for the plane at right angles to it.",
        )
    subspace = options.onto.choice(SUBSPACES) if options.onto else "columns"
    size = dimension(matrix, subspace)
    if vector and vector.height != size:
        entries = counted(vector.height, "entry", "entries")
        hint = f"A is {matrix.height}×{matrix.width}. Check b, A and --onto."
        raise InputError(f"b has {entries}, but this subspace of A is made of vectors with {size}.", hint)
    weighting = None
    if options.W:
        weighting = Weighting(read_noise(options.W, size, "coordinate"), is_covariance=False)
        if weighting.rank < size:
            raise options.W.error(f"{options.W.origin} is singular, but an inner product must be positive definite.")
    is_named = subspace == "columns" and (design.columns or options.names)
    names = design.model.parameters if is_named else ()
    return ProjectSolution(matrix, subspace, weighting, vector, names, options.qr)
