"""--qr: the keys Q and R, wherever a matrix is factored."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.errors import DoesNotExist
from lmscli.report.entries import Identity, Report, Section, Slip, Value, as_matrix, require_listed
from lmscli.report.judgement import Examiner, Judgement
from lmscli.solver.gram_schmidt import GramSchmidt
from lmscli.solver.steps import Step


class Factored(NamedTuple):
    """The `factors` of a matrix with this many `rows`, which the steps call by its `letter`.

    `target` is the vector b, if the reported solution is that of Rθ = Qᴴb.
    """

    factors: GramSchmidt
    rows: int
    letter: str = "A"
    target: Callable[[], Matrix] | None = None


def add_qr(report: Report, factored: Factored, is_wanted: bool) -> None:
    """Add Q and R to a finished report. If they are wanted, its sections, steps and identities gain theirs too."""
    factors = factored.factors

    def need_a_column() -> None:
        if not factors.pivots:
            raise DoesNotExist("Every column is zero, so none can be scaled to length 1.")
        if len(factors.pivots) < factors.gram.width:
            skipped = [str(place + 1) for place in range(factors.gram.width) if place not in factors.pivots]
            listed = ", ".join(skipped[:8]) + (", …" if len(skipped) > 8 else "")
            current().note(f"Q has no column for a column that depends on the earlier ones: here {listed}.")

    def q() -> Value:
        require_listed(factored.rows)
        need_a_column()
        return factors.q

    def r() -> Value:
        need_a_column()
        return factors.r

    report.add("Q", "Q", q, wanted=is_wanted, notation=_judge_q)
    report.add(
        "R",
        "R",
        r,
        wanted=is_wanted,
        notation=_judge_r,
        derive=lambda get: as_matrix(get("Q")).H @ factors.weighted(factors.columns()),
    )
    report.chain += ["Q", "R"]
    own_steps, own_identities, own_slips = report.steps, report.identities, report.slips

    def steps() -> Iterable[Step]:
        from lmscli.commands.shared.projections.qr_homework import qr_steps

        return chain(own_steps(), qr_steps(report, factors, factored.rows, factored.letter, factored.target))

    def identities() -> Iterable[Identity]:
        from lmscli.commands.shared.projections.qr_homework import qr_identities

        return chain(own_identities(), qr_identities(report, factors, factored.rows, factored.letter))

    def slips() -> Iterator[Slip]:
        from lmscli.commands.shared.projections.qr_homework import qr_slips

        yield from own_slips()
        yield from qr_slips(factors)

    report.slips = slips
    if is_wanted:
        report.sections.insert(1, Section(f"Gram-Schmidt: {factored.letter} = QR", ["Q", "R"]))
        report.steps, report.identities = steps, identities


def _judge_q(judge: Examiner, truth: Value) -> Judgement | None:
    from lmscli.commands.shared.projections.qr_homework import judge_signs

    return judge_signs(judge, truth, "column")


def _judge_r(judge: Examiner, truth: Value) -> Judgement | None:
    from lmscli.commands.shared.projections.qr_homework import judge_signs

    return judge_signs(judge, truth, "row")
