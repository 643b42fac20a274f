"""The options of project, into a projection."""

from lmscli.commands.project.options import SUBSPACES, Project
from lmscli.commands.shared.fits.designs import read_design
from lmscli.commands.shared.projections.report import projection_report
from lmscli.errors import InputError, counted
from lmscli.inputs.values import read_noise
from lmscli.report.entries import Report
from lmscli.solver.noise import Weighting
from lmscli.solver.projection import dimension


def solve(options: Project) -> Report:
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
    report = projection_report(matrix, subspace, weighting, vector)
    if subspace == "columns":
        names = design.model.parameters if design.columns or options.names else ()
        report.entries["coefficients"] = report.entries["coefficients"]._replace(names=names)
    return report
