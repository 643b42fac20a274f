"""The plot of a projection."""

from lmscli.algebra.matrix import Matrix
from lmscli.commands.shared.projections.figure import subspace_panel
from lmscli.errors import NotAskedFor
from lmscli.report.coordinates import refuse_symbols, stem_panel
from lmscli.report.figures import Panel
from lmscli.solver.projection import Projector


def projection_figure(projector: Projector, vector: Matrix | None) -> list[Panel]:
    """Draw the subspace with b and Pb in two or three real dimensions, and otherwise their entries as stems."""
    basis = projector.basis
    refuse_symbols(basis, projector.adjoint, *([vector] if vector else []))
    is_drawable = basis.height in (2, 3) and not projector.adjoint.is_complex and not basis.is_complex
    title = "Projection, at right angles in the inner product of W" if projector.weighting else "Projection"
    if vector is None:
        if not is_drawable:
            raise NotAskedFor("A subspace alone is drawn only in two or three real dimensions.", "Give --b.")
        axes = Matrix.identity(basis.height)
        pairs = [(axes.take(columns=[k]), projector.onto.take(columns=[k])) for k in range(basis.height)]
        return [subspace_panel(title, basis, pairs, ("unit vectors", "columns of P", "", "subspace"))]
    image = basis @ projector.coefficients(vector)
    if is_drawable and not vector.is_complex:
        return [subspace_panel(title, basis, [(vector, image)], ("b", "Pb", "residual", "subspace"))]
    return [stem_panel("b and its projection", ("entry", "value"), {"b": vector.entries(), "Pb": image.entries()})]
