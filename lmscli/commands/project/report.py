"""Describing a projection."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from lmscli import limits
from lmscli.algebra.elimination import inverse
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.commands.project.solve import ProjectSolution
from lmscli.commands.shared.projections.homework import projector_identities, swapped_projectors
from lmscli.commands.shared.projections.qr import Factored, add_qr
from lmscli.errors import counted
from lmscli.grading.notations import judge_basis
from lmscli.report.entries import Identity, Lookup, Report, Section, Slip, Value, absent, as_matrix
from lmscli.report.figures import Panel
from lmscli.report.judgement import Path
from lmscli.report.layout import MOST_ROWS
from lmscli.report.style import Style
from lmscli.solver.projection import Projector
from lmscli.solver.steps import Line, Step, adjoint_mark, step

_NAMES = {"columns": "column space", "rows": "row space", "null": "null space", "left-null": "left null space"}
_VECTOR_KEYS = ("projection", "residual", "distance", "coefficients")


def report(solution: ProjectSolution) -> Report:
    """Describe a projection: its keys, how they are shown and judged, its steps and its plot."""
    projector, subspace = solution.projector, solution.subspace
    report = Report(f"Projection onto the {_NAMES[subspace]} of A")
    size = projector.size
    shape = (size, size) if size <= limits.PROJECTOR_SIDE else ()

    def vector() -> Matrix | None:
        return solution.vector if solution.has_vector else None

    def away(get: Lookup) -> Value:
        return Matrix.identity(size) - as_matrix(get("P"))

    report.add("P", "P", lambda: projector.onto, main=not solution.has_vector, shape=shape)
    report.add("P_perp", "P⊥", lambda: projector.away, derive=away, shape=shape)
    report.add("rank", "rank of P", lambda: projector.system.rank)
    report.add(
        "basis", "basis, as rows", lambda: projector.basis.T, wanted=size <= limits.PROJECTOR_SIDE, notation=judge_basis
    )
    if not solution.has_vector:
        for key in _VECTOR_KEYS:
            report.add(key, key, absent("It needs a vector to project.", "Give --b."), wanted=False)
    else:
        _add_vector(report, solution)
    report.sections = [
        Section("Projection of b", ["projection", "residual"], "entry"),
        Section(
            "Subspace", ["rank", "distance", "coefficients", *(["basis"] if subspace in ("null", "left-null") else [])]
        ),
        Section("Projectors", ["P", "P_perp"]),
    ][:: 1 if solution.has_vector else -1]
    report.chain = ["basis", "P", "P_perp", "coefficients", "projection", "residual", "distance"]
    if projector.weighting:
        current().note("Lengths and right angles are those of the inner product uᴴWv.")
    if subspace == "rows" and projector.basis.is_complex:
        current().note("The row space is that of the conjugated rows, so that it is orthogonal to the null space.")

    def figure() -> list[Panel]:
        from lmscli.commands.project.figure import projection_figure

        return projection_figure(projector, vector())

    report.steps = lambda: _steps(report, projector, subspace, vector())
    report.identities = lambda: _identities(report, projector, vector())
    report.slips = lambda: _slips(report, solution)
    report.figure = figure
    add_qr(report, Factored(solution.factors, size, "A" if subspace == "columns" else "B"), solution.qr)
    if solution.qr and subspace != "columns":
        current().note(f"The columns of B, which span the {_NAMES[subspace]}, are the vectors of the key basis.")
    return report


def _add_vector(report: Report, solution: ProjectSolution) -> None:
    projector, subspace = solution.projector, solution.subspace
    shape = (projector.size,) if projector.size > MOST_ROWS else ()

    def residual(get: Lookup) -> Value:
        return (solution.vector - as_matrix(get("projection"))).entries()

    def distance(get: Lookup) -> Value:
        return projector.squared_length(as_matrix(get("residual"))).sqrt()

    def accepts(answer: Value) -> str | None:
        mine = as_matrix(answer)
        is_valid = (
            mine.shape == solution.coefficients.shape and (projector.basis @ (mine - solution.coefficients)).is_zero()
        )
        return "They give the same projection, though they are not the minimum-norm ones." if is_valid else None

    def appraise(answer: Value) -> str:
        mine = as_matrix(answer)
        if not (projector.basis @ projector.coefficients(mine)).equals(mine):
            return "It does not lie in the subspace."
        own, best = projector.squared_length(solution.vector - mine).sqrt(), report["distance"]
        return f"Its distance from b is {Style().words(own)}, against the least, {Style().words(best)}."

    def shown_coefficients() -> Value:
        if not projector.system.is_regular:
            current().caution(
                "The coefficients are not unique, for the vectors are dependent; these have minimum norm."
            )
        return solution.coefficients.entries()

    def in_basis(get: Lookup) -> Value:
        return solution.coefficients_in(as_matrix(get("basis")).T).entries()

    def varies(checked: Collection[str], path: Path) -> str:
        is_open = subspace in ("null", "left-null") and projector.system.rank and "basis" not in checked
        return "They depend on the basis: check yours too, with basis=…" if is_open else ""

    def projection() -> Value:
        return (projector.basis @ solution.coefficients).entries()

    report.add(
        "projection",
        "Pb",
        projection,
        main=True,
        shape=shape,
        appraise=appraise,
        derive=lambda get: (as_matrix(get("P")) @ solution.vector).entries(),
    )
    report.add("residual", "b − Pb", lambda: residual(report.__getitem__), derive=residual, shape=shape)
    report.add("distance", "distance from b", lambda: solution.distance, derive=distance)
    report.add(
        "coefficients",
        "coefficient",
        shown_coefficients,
        names=solution.names,
        accepts=accepts,
        directions=lambda: projector.system.null_space,
        derive=in_basis,
        varies=varies,
    )


def _steps(report: Report, projector: Projector, subspace: str, vector: Matrix | None) -> Iterator[Step]:
    basis, system = projector.basis, projector.system
    mark = adjoint_mark(basis, *([vector] if vector else []))
    adjoint = f"B{mark}W" if projector.weighting else f"B{mark}"
    source = {
        "columns": "those of A",
        "rows": "the rows of A",
        "null": "the solutions of Ax = 0, from the reduced row echelon form",
        "left-null": f"the solutions of A{mark}x = 0, from the reduced row echelon form",
    }
    yield step(f"The columns of B span the {_NAMES[subspace]}. They are {source[subspace]}.", ("B = ", basis))
    power = "⁻¹" if system.is_regular else "⁺"
    how = "independent, so it has an inverse" if system.is_regular else "dependent, so take its pseudo-inverse"
    lines: list[Line] = [(f"{adjoint}B = ", system.matrix)]
    if system.size <= 8:
        lines.append((f"({adjoint}B){power} = ", system.pseudo_inverse))
    yield step(f"Form the matrix of the normal equations. The rank is {system.rank}: the columns are {how}.", *lines)
    formula = f"P = B({adjoint}B){power}{adjoint}"
    if report.entries["P"].is_too_large_to_show:
        yield step("Form the projectors.", (formula,), ("P⊥ = I − P",))
    elif basis.height <= limits.PROJECTOR_SIDE:
        yield step("Form the projectors.", (f"{formula} = ", projector.onto), ("P⊥ = I − P = ", projector.away))
    if vector:
        projection, residual = as_matrix(report["projection"]), as_matrix(report["residual"])
        yield step(
            f"Project b, by solving {counted(system.size, 'normal equation')}.",
            (f"c = ({adjoint}B){power}{adjoint}b = ", as_matrix(report["coefficients"])),
            ("Pb = Bc = ", projection, ",   b − Pb = ", residual),
            ("‖b − Pb‖ = ", report["distance"]),
        )


def _identities(report: Report, projector: Projector, vector: Matrix | None) -> Iterator[Identity]:
    yield from projector_identities(report, projector.weighting, lambda: projector)

    def onto() -> Projector | Matrix:
        return projector if report.entries["P"].is_too_large_to_show else as_matrix(report["P"])

    yield Identity("P leaves the subspace as it is", lambda: (onto() @ projector.basis).equals(projector.basis))
    yield Identity("trace P = rank", lambda: onto().trace().equals(report["rank"]))
    if vector:
        projection, length = as_matrix(report["projection"]), projector.squared_length
        yield Identity(
            "Pb is the combination given by the coefficients",
            lambda: (projector.basis @ as_matrix(report["coefficients"])).equals(projection),
        )
        yield Identity(
            "b − Pb is orthogonal to the subspace", lambda: (projector.adjoint @ (vector - projection)).is_zero()
        )
        yield Identity(
            "‖b‖² = ‖Pb‖² + distance² (Pythagoras)",
            lambda: length(vector).equals(length(projection) + report["distance"] ** 2),
        )


def _slips(found: Report, solution: ProjectSolution) -> Iterator[Slip]:
    projector, vector = solution.projector, solution.vector if solution.has_vector else None
    basis, weighting = projector.basis, projector.weighting

    def using(onto: Matrix) -> dict[str, Value]:
        values: dict[str, Value] = {"P": onto, "P_perp": Matrix.identity(onto.height) - onto}
        return values | (
            {"projection": (onto @ vector).entries(), "residual": (vector - onto @ vector).entries()} if vector else {}
        )

    def other_way() -> dict[str, Value]:
        length = projector.squared_length(as_matrix(found["projection"])).sqrt()
        return {"projection": found["residual"], "residual": found["projection"], "distance": length}

    yield swapped_projectors(found)
    if vector:
        yield Slip("P and P⊥ are swapped: this belongs to the orthogonal complement.", other_way)
    if weighting:
        yield Slip("The weights W were ignored.", lambda: report(replace(solution, weighting=None)))
        yield Slip("The weights were inverted.", lambda: report(replace(solution, weighting=weighting.swapped())))
    if basis.is_complex:
        yield Slip(
            "The matrix was transposed without conjugating.", lambda: using(basis @ inverse(basis.T @ basis) @ basis.T)
        )
    yield Slip(
        "The inverse in the middle was left out: BBᴴ projects only if the columns are orthonormal.",
        lambda: using(basis @ basis.H),
    )
    lengths = projector.system.matrix.diagonal_entries()
    yield Slip(
        "The projections onto each column were added, which works only if the columns are orthogonal.",
        lambda: using(basis @ projector.adjoint.rows_scaled([1 / x for x in lengths])),
    )

    def onto(subspace: str) -> Report:
        return report(solution.onto(subspace))

    for other, name in _NAMES.items():
        if other != solution.subspace:
            yield Slip(f"This is for the {name} of A.", partial(onto, other))
