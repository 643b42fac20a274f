"""--orders: the fit with the first 1, 2, … terms."""

from collections.abc import Collection, Iterator
from itertools import pairwise

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.variant import Variant
from lmscli.errors import counted
from lmscli.report.entries import Identity, Report, Section, Slip, Value, as_matrix
from lmscli.report.figures import Panel, Series
from lmscli.report.judgement import Path
from lmscli.solver.least_squares import Fit
from lmscli.solver.steps import Factor, Line, Step, step

_SHOWN_ORDERS = 8


def add_orders(report: Report, solved: FitSolution) -> Variant:
    """Add the solution, rss and F test of each order, and return their steps, identities, slips and plot."""
    problem, fit = solved.problem, solved.fit
    names = problem.design.model.parameters

    def orders() -> Value:
        if problem.constraints:
            current().note("In each order the constraints hold with the later parameters at zero.")
        return [
            {"solution": own and own.solution.entries(), "rss": own and own.rss, "f_statistic": f, "f_p_value": p}
            for own, (f, p) in zip(solved.orders, solved.order_tests, strict=True)
        ]

    def varies(checked: Collection[str], path: Path) -> str:
        own = solved.orders[int(path[0])] if "solution" in path else None
        return (
            "This order has many solutions: fit its terms alone, and check solution."
            if own and not own.is_unique
            else ""
        )

    def reported() -> list[tuple[Fit, Matrix, Value]]:
        pairs = zip(solved.orders, report["orders"], strict=True)
        return [(own, as_matrix(order["solution"]), order["rss"]) for own, order in pairs if own]

    def steps() -> Iterator[Step]:
        before = None
        for own, solution, rss in reported()[:_SHOWN_ORDERS]:
            fall: Line = () if before is None else (Factor(before), " − ", Factor(before - rss), " = ")
            count, before = solution.height, rss
            yield step(
                f"Fit with {counted(count, 'term')}, up to {names[count - 1]}: solve the leading {count}×{count} block "
                "of the normal equations.",
                (own.matrix, " θ = " if own.is_plain else " and ", own.sums.normal_rhs, ",   θ̂ = ", solution),
                ("rss = ", *fall, rss),
            )

    def identities() -> Iterator[Identity]:
        def never_rises() -> bool:
            values = [own.objective(solution) for own, solution, _ in reported()]
            return all((earlier - later).sign() != -1 for earlier, later in pairwise(values))

        yield Identity(
            "each order's rss is that of its solution",
            lambda: all(own.sums.rss_at(solution).equals(rss) for own, solution, rss in reported()),
        )
        if all(own is None or own.is_plain for own in solved.orders):
            yield Identity(
                "each order solves its normal equations",
                lambda: all(own.gradient(solution).is_zero() for own, solution, _ in reported()),
            )
        if problem.rcond is None and not problem.sums.gram.symbols:
            yield Identity(f"a further term never raises the {'penalised ' if fit.penalty else ''}rss", never_rises)

    def slips() -> Iterator[Slip]:
        blank = dict.fromkeys(report["orders"][0])

        def cut_short() -> Value:
            return [blank | {"solution": report["solution"][: count + 1]} for count in range(len(names))]

        def shifted(places: int) -> Value:
            padded = [None, *report["orders"], None]
            return padded[1 + places :]

        yield Slip("The full solution was cut short: each order must be fitted again.", lambda: {"orders": cut_short()})
        counting = "Orders count the terms from 1, the intercept included."
        yield Slip(f"This belongs to the next order. {counting}", lambda: {"orders": shifted(1)})
        yield Slip(f"This belongs to the order before. {counting}", lambda: {"orders": shifted(-1)})

    def panels() -> Iterator[Panel]:
        from lmscli.report.coordinates import Axis, refuse_symbols

        values = [rss for _, _, rss in reported()]
        refuse_symbols(Matrix.column(values))
        up = Axis("rss", values)
        points = [(float(solution.height), up(rss)) for _, solution, rss in reported()]
        yield Panel("rss by order", ("terms", up.label), [Series("", "line", points), Series("rss", "points", points)])

    has_tests = problem.shows_statistics and any(f is not None for f, _ in solved.order_tests)
    fields = {"rss": "rss"} | ({"f_statistic": "F", "f_p_value": "p-value"} if has_tests else {})
    report.add("orders", "up to", orders, names=names, columns=names, varies=varies, fields=fields)
    return Variant([Section("The fit with the first 1, 2, … terms", ["orders"])], steps, identities, slips, panels)
