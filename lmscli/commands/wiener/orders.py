"""The filters of every length in the report of `wiener`, with the working of Levinson's recursion."""

from collections.abc import Iterator, Sequence

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.solution import FilterSolution
from lmscli.errors import DoesNotExist
from lmscli.report.entries import Identity, Report, Section, Slip, Value, as_matrix
from lmscli.solver.filters import Correlations
from lmscli.solver.levinson import Order
from lmscli.solver.steps import Factor, Line, Step, step

_WORKED_ORDERS = 8
_OTHER_SIGN = "Books that write the prediction error as x[n] + a₁x[n−1] + … have the opposite sign"


def add_orders(report: Report, solution: FilterSolution) -> None:
    """Add the keys `orders` and `reflection`, with their working, identities and slips."""
    correlations, orders = solution.problem.correlations, solution.orders
    power, is_predictor = correlations.power, solution.is_predictor
    reached = [order for order in orders if order.mismatch is not None]
    if is_predictor and len(reached) < len(orders):
        current().note(
            f"x is predicted without error at order {len(reached)}, so the reflection coefficients end there."
        )
    counts = [str(count) for count in range(1, len(orders) + 1)]

    def records() -> Value:
        return [{"taps": each.taps, "mse": None if power is None else power - each.output_power} for each in orders]

    def reflection() -> list[Scalar]:
        if not is_predictor:
            raise DoesNotExist("It belongs to a predictor of the next sample.", "Use --ahead 1.")
        return [order.taps[-1] for order in reached]

    report.add("orders", "taps", records, names=counts, columns=report.entries["taps"].names)
    report.add("reflection", "κ", reflection, names=counts[: len(reached)], wanted=is_predictor)
    report.sections += [Section("Orders", ["orders"]), Section("Reflection coefficients", ["reflection"], "order")]
    steps, identities, slips = report.steps, report.identities, report.slips
    report.steps = lambda: [*steps(), *_steps(correlations, orders, is_predictor)]
    report.identities = lambda: [*identities(), *_identities(report, correlations, is_predictor)]
    report.slips = lambda: [*_slips(report, correlations, is_predictor), *slips()]


def _steps(correlations: Correlations, orders: Sequence[Order], is_predictor: bool) -> Iterator[Step]:
    star = "*" if correlations.matrix.is_complex else ""
    last, predictor = ("κ", "w") if is_predictor else ("q", "a")
    own = "" if is_predictor else " Here a is the predictor of x[n] from m earlier samples, found in the same way."
    yield step(
        "Levinson's recursion goes from m taps to m + 1. Δ is what the shorter filter leaves of the new equation, "
        f"and E the error of predicting x from m samples, which each order multiplies by 1 − |κ|².{own}",
        (f"Δ = r_dx[m] − ∑ w[k] r_x[m−k],   {last} = Δ/E",),
        (f"w[k] ← w[k] − {last}·{predictor}{star}[m−1−k],   w[m] = {last}",),
    )
    for count, (taps, explained, mismatch, error) in enumerate(orders[:_WORKED_ORDERS], 1):
        lines: list[Line] = [("w = ", Matrix.of([taps]))]
        if correlations.power is not None:
            lines[0] += (",   mse = ", correlations.power - explained)
        if mismatch is None:
            yield step(f"Order {count}: x is already predicted without error, so take the shortest solution.", *lines)
        else:
            yield step(
                f"Order {count}.", (f"{last} = Δ/E = ", Factor(mismatch), "/", Factor(error), " = ", taps[-1]), *lines
            )


def _identities(report: Report, correlations: Correlations, is_predictor: bool) -> Iterator[Identity]:
    matrix, cross, _ = correlations

    def solves(taps: list[Scalar]) -> bool:
        first = range(len(taps))
        return (matrix.take(first, first) @ as_matrix(taps)).equals(cross.take(first))

    def is_product() -> bool:
        error = matrix[0, 0]
        for reflection in report["reflection"]:
            error *= ONE - reflection.squared_size()
        return error.equals(matrix[0, 0] - (cross.H @ as_matrix(report["taps"]))[0, 0])

    yield Identity(
        "each order solves its own equations", lambda: all(solves(each["taps"]) for each in report["orders"])
    )
    yield Identity(
        "the last order is the filter",
        lambda: as_matrix(report["orders"][-1]["taps"]).equals(as_matrix(report["taps"])),
    )
    if is_predictor and report["unique"]:
        yield Identity("the error of predicting x is r_x[0]·∏(1 − |κ|²)", is_product)


def _slips(report: Report, correlations: Correlations, is_predictor: bool) -> Iterator[Slip]:
    if not is_predictor:
        return
    yield Slip(
        f"{_OTHER_SIGN}: here each is the last tap of its order.",
        lambda: {"reflection": [-each for each in report["reflection"]]},
    )
    yield Slip(
        "These are the taps of the longest filter: each coefficient is the last tap of its own order.",
        lambda: {"reflection": report["taps"]},
    )
    yield Slip(
        "These are the correlations r_x[m]/r_x[0]: the part that the shorter filter explains was not taken out.",
        lambda: {"reflection": (correlations.cross * (1 / correlations.matrix[0, 0])).entries()},
    )
    yield Slip(
        "Δ was divided by r_x[0], not by the prediction error of the order before.",
        lambda: {"reflection": _over_first_lag(report)},
    )


def _over_first_lag(report: Report) -> list[Scalar]:
    found, share = [], ONE
    for reflection in report["reflection"]:
        found.append(reflection * share)
        share *= 1 - reflection.squared_size()
    return found
