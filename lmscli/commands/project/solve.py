"""Reading and solving a problem of projection."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.commands.project.options import SUBSPACES, Project
from lmscli.commands.shared.fits.designs import read_design
from lmscli.commands.shared.fits.weights import weighted_sums
from lmscli.errors import InputError, counted
from lmscli.inputs.designs import Design
from lmscli.inputs.values import read_noise
from lmscli.solver.gram_schmidt import GramSchmidt
from lmscli.solver.least_squares import Sums
from lmscli.solver.noise import Weighting
from lmscli.solver.projection import Projector, SummedProjector, dimension, spanning_columns


@dataclass(frozen=True)
class ProjectSolution:
    """The projection onto one `subspace` of a design's A, orthogonal under `weighting`, and of its b if `has_vector`.

    `names` are those of the columns, if they have any. `qr` says whether Q and R are to be shown. A long table comes as
    its `sums`, and its rows are held only for a result that lists them. Each result is computed when first asked for.
    """

    design: Design
    subspace: str
    weighting: Weighting | None = None
    has_vector: bool = False
    names: Sequence[str] = ()
    qr: bool = False
    sums: Sums | None = None

    @property
    def vector(self) -> Matrix:
        """The vector b, if there is one."""
        assert self.has_vector
        return self.design.response

    @cached_property
    def projector(self) -> Projector:
        """The projector, with a basis of the subspace. Raises LimitError if a null space is too large."""
        if self.sums:
            return SummedProjector(self.sums.normal_matrix, self.sums.rows, lambda: self.design.matrix)
        return Projector(spanning_columns(self.design.matrix, self.subspace), self.weighting)

    @cached_property
    def factors(self) -> GramSchmidt:
        """The QR factorisation of the basis, orthonormal under the weights."""
        return GramSchmidt(self.projector.system.matrix, lambda: self.projector.basis, self.weighting)

    @cached_property
    def coefficients(self) -> Matrix:
        """The shortest combination of the basis that gives the projection of the vector."""
        if self.sums:
            return self.projector.system.solve(self.sums.normal_rhs)
        return self.projector.coefficients(self.vector)

    @cached_property
    def distance(self) -> Scalar:
        """The length of b − Pb."""
        if self.sums:
            return self.sums.rss_at(self.coefficients).sqrt()
        return self.projector.squared_length(self.vector - self.projector.basis @ self.coefficients).sqrt()

    def coefficients_in(self, basis: Matrix) -> Matrix:
        """Return the shortest combination of the columns of any other basis that gives the projection."""
        return Projector(basis, self.weighting).coefficients(self.vector)

    def onto(self, subspace: str) -> "ProjectSolution":
        """Project onto another subspace of the matrix, without the weights and the vector if they do not fit it."""
        if dimension(self.design.matrix, subspace) == dimension(self.design.matrix, self.subspace):
            return ProjectSolution(self.design, subspace, self.weighting, self.has_vector)
        return ProjectSolution(self.design, subspace)


def solve(options: Project) -> ProjectSolution:
    """Read A, the subspace, the inner product and b. Raises InputError if their sizes differ, or W is singular."""
    design = read_design(options, needs_response=False)
    subspace = options.onto.choice(SUBSPACES) if options.onto else "columns"
    names = design.model.parameters if subspace == "columns" and (design.columns or options.names) else ()
    if design.is_streamed and design.has_response and subspace == "columns" and not options.W:
        return ProjectSolution(design, subspace, None, True, names, options.qr, weighted_sums(design, None)[0])
    matrix, vector = design.matrix, design.response if design.has_response else None
    if not options.onto and matrix.height == 1 and matrix.width > 1:
        raise InputError(
            "A has one row, so it is not clear which subspace is meant.",
            "Give --onto rows for the line along it, or --onto null for the plane at right angles to it.",
        )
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
    return ProjectSolution(design, subspace, weighting, design.has_response, names, options.qr)
