"""The steps, identities and usual mistakes of --derive, --invert and --diagnostics."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.commands.shared.fits.analysis import Analysis
from lmscli.errors import NotFound
from lmscli.report.entries import Identity, Report, Slip, Value, as_matrix
from lmscli.solver.steps import Factor, Step, step

if TYPE_CHECKING:
    from lmscli.commands.shared.fits.calibration import Calibration
    from lmscli.commands.shared.fits.derived import Derived

_SHOWN_ROWS = 12


def derived_steps(derived: "Derived") -> Iterator[Step]:
    """Yield the value of each derived quantity, and then its gradient and variance."""
    pairs = zip(derived.definitions, derived.values, strict=True)
    yield step("Put the estimate into each formula.", *((f"{name} = ", node, " = ", x) for (name, node), x in pairs))
    for index, name in enumerate(derived.names):
        more = "" if derived.noise_variances[index].is_zero() else f" + (∂{name}/∂s)² s²/(2 dof)"
        yield step(
            f"Carry the covariance to {name} through its gradient by the parameters, ∇.",
            ("∇ = ", derived.gradients.take([index]).T),
            (f"var({name}) = ∇ᵀ cov(θ̂) ∇{more} = ", derived.variances[index]),
        )


def derived_identities(report: Report, derived: "Derived") -> Iterator[Identity]:
    """Yield the identity between the reported quantities and the reported solution."""
    yield Identity(
        "each derived quantity is its formula at the solution",
        lambda: Matrix.column(derived.values_at(report["solution"])).equals(as_matrix(report["derived"])),
    )


def derived_slips(derived: "Derived") -> Iterator[Slip]:
    """Yield the usual mistakes in propagating errors."""

    def contributions() -> list[list[Scalar]]:
        errors = derived.inference.std_errors
        rows = (zip(row, errors, strict=True) for row in derived.gradients.rows())
        return [[abs(slope) * error for slope, error in row if error is not None] for row in rows]

    yield Slip(
        "The covariances between the parameters were left out.",
        lambda: {"derived_std_errors": [sum((x * x for x in row), ZERO).sqrt() for row in contributions()]},
    )
    yield Slip(
        "The errors were added as they are, without squares or covariances.",
        lambda: {"derived_std_errors": [sum(row, ZERO) for row in contributions()]},
    )


def inverse_steps(found: "Calibration") -> Iterator[Step]:
    """Yield the x of each reading, and then the parts of its variance."""
    name = found.variable
    for label, x in zip(found.labels, found.values, strict=True):
        yield step(f"Solve the fitted equation for {name}, {label}.", (f"{name} = ", x))
    for own, curve, slope, error in zip(
        found.reading_variances, found.curve_variances, found.slopes, found.std_errors, strict=True
    ):
        yield step(
            "Add the variances of the reading and of the fitted curve there, and divide by the squared slope.",
            (f"var({name}) = (", Factor(own), " + ", Factor(curve), ")/", Factor(slope * slope), " = ", error * error),
        )


def inverse_identities(report: Report, found: "Calibration") -> Iterator[Identity]:
    """Yield the identity that defines an inverse prediction."""
    yield Identity(
        f"the fitted curve gives each reading at its {found.variable}",
        lambda: all(found.gap_at(x, index).is_zero() for index, x in enumerate(report["inverse"])),
    )


def inverse_slips(found: "Calibration") -> Iterator[Slip]:
    """Yield the usual mistakes in the error of an inverse prediction."""

    def only(variances: list[Scalar]) -> dict[str, Value]:
        pairs = zip(variances, found.slopes, strict=True)
        return {"inverse_std_errors": [(variance / (slope * slope)).sqrt() for variance, slope in pairs]}

    yield Slip("The noise of the new reading was left out.", lambda: only(found.curve_variances))
    yield Slip("The uncertainty of the fitted curve was left out.", lambda: only(found.reading_variances))


def diagnostic_steps(report: Report, rows: int) -> Iterator[Step]:
    """Yield the leverages of a few rows, with the formulas that take them to the other diagnostics."""
    if rows <= _SHOWN_ROWS and None not in report["leverage"]:
        yield step(
            "The leverages h are the diagonal of P. With p parameters, Cook's distance is w e² h/(p s² (1 − h)²). The "
            "studentized residual is e √(w/(1 − h)) over the residual sd of the fit without that row.",
            ("h = ", as_matrix(report["leverage"])),
        )


def diagnostic_identities(report: Report, analysis: Analysis) -> Iterator[Identity]:
    """Yield the identity that the trace of a projector is its rank."""
    fit = analysis.model.inference.fit
    if fit.sums.rows <= limits.LISTED_ROWS:
        yield Identity(
            "the leverages add up to the number of free parameters",
            lambda: sum((h for h in report["leverage"] if h is not None), ZERO).equals(fit.sums.observations - fit.dof),
        )


def diagnostic_slips(report: Report, analysis: Analysis) -> Iterator[Slip]:
    """Yield the slip of studentizing by the residual sd of all the rows."""
    dof = analysis.model.inference.fit.dof

    def internal() -> dict[str, Value]:
        if None in (values := report["studentized"]):
            raise NotFound("A row has no studentized residual.")
        return {"studentized": [t * (dof / (t.squared_size() + dof - 1)).sqrt() for t in values]}

    yield Slip("The row was kept in the estimate of the noise: this is the standardized residual.", internal)
