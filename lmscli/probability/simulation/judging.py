"""Reaching an opinion on a claim: a quick simulation, and a much larger one before any disagreement."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from lmscli.errors import Source
from lmscli.probability.simulation import symbols
from lmscli.probability.simulation.claims import Claim, Equals, Finding, Normalises
from lmscli.probability.simulation.floats import CONSTANTS
from lmscli.probability.simulation.formulas import INDEX, Abstain, formula, read, substituted, total
from lmscli.probability.simulation.intervals import FloatInterval
from lmscli.probability.simulation.means import Rigour, Trial
from lmscli.probability.simulation.program import FAMILIES, free_names, program_of
from lmscli.probability.simulation.rounding import refuse_rounding
from lmscli.syntax.models import Drawing, parse_model
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import ONE, Node, children, names_in, walk

_DRAWS, _GROWTH, _MOST_VALUES, _MOST_NODES = 2**15, 16, 2**21, 5000
_SCREENING, _CONFIRMING = Rigour(errors=4, expected=8), Rigour(errors=7, expected=40)
_NUDGE = 1e-9


class PrintedModel(NamedTuple):
    """A model, with the printed text of its `constants`, of the --set values, and of the conditions on its symbols."""

    model: str
    constants: Mapping[str, str] = {}
    settings: Mapping[str, str] = {}
    conditions: Sequence[str] = ()
    integers: frozenset[str] = frozenset()


class Opinion(NamedTuple):
    """`detail` is a clause: what the simulation found, or why it abstains."""

    verdict: Literal["agrees", "disagrees", "abstains"]
    detail: str = ""


class Simulator:
    """Judges claims about one model. An opinion depends on the problem and the claim alone."""

    def __init__(self, problem: PrintedModel) -> None:
        self.problem = problem
        self.statements = parse_model(Source(problem.model), FAMILIES)
        self.variables = {name.name for statement in self.statements for name in statement.names}
        self.conditions = list(map(read, problem.conditions))
        fixed = {**problem.settings, **problem.constants}
        self.fixed = {name: read(text) for name, text in fixed.items() if name not in self.variables}
        self._trials: dict[str, Trial] = {}

    def claim_of_constant(self, name: str) -> Claim:
        """Return the claim that a constant makes the total 1 in the first statement that uses it."""
        statement = next(own for own in self.statements if name in free_names([own]))
        assert isinstance(statement, Drawing)
        if statement.law.function in ("Density", "Mass"):
            return Normalises(statement.names[0].name)
        chances = total(children(row)[1] for row in statement.law.arguments)
        return Equals(formula("E[x]", x=chances), ONE)

    def opinion(self, claim: Claim) -> Opinion:
        """Agree, disagree or abstain. Where there are symbols, a few values are tried until it need not abstain."""
        reason = ""
        for attempt in range(symbols.ATTEMPTS):
            has_symbols = False
            try:
                with np.errstate(all="ignore"):
                    if sum(1 for own in claim.formulas() for _ in walk(own)) > _MOST_NODES:
                        raise Abstain("its formula is too long to simulate")
                    has_symbols = bool(names := self._symbols(claim))
                    chosen = symbols.values_for(names, self.problem.integers, self.conditions, attempt)
                    return self._judged(claim, {name: chosen[name] for name in names})
            except Abstain as abstention:
                reason = reason or str(abstention)
            except Exception as fault:  # the answer is not the worse for a fault in the check
                reason = reason or f"the simulator failed ({type(fault).__name__})"
            if not has_symbols:
                break
        return Opinion("abstains", reason)

    def _symbols(self, claim: Claim) -> list[str]:
        used = {*free_names(self.statements), *(name for own in claim.formulas() for name in names_in(own))}
        used |= {name for own in used & self.fixed.keys() for name in names_in(self.fixed[own])}
        return sorted(
            used - self.variables - self.fixed.keys() - CONSTANTS.keys() - {getattr(claim, "name", ""), INDEX.name}
        )

    def _judged(self, claim: Claim, chosen: dict[str, Node]) -> Opinion:
        values = chosen | {name: substituted(own, chosen) for name, own in self.fixed.items()}
        at = ", ".join(f"{name} = {to_text(own).replace('.0', '').removesuffix('/1')}" for name, own in chosen.items())
        if at not in self._trials:
            program = program_of(self.statements, values)
            count = min(_DRAWS, _MOST_VALUES // (len(program.draws) + len(program.definitions)))
            self._trials[at] = Trial(program, count, f"{self.problem.model}\0{at}", _SCREENING)
        trial, claim = self._trials[at], claim.at(values)
        trial.doubt = ""
        findings = claim.findings(trial)
        if not all(own.holds for own in findings):
            trial, findings = _confirmed(claim, trial)
        where = f" at {at}" if at else ""
        if wrong := next((own for own in findings if not own.holds), None):
            what = f"{wrong.what or 'it'} comes to {wrong.claimed:.6g}"
            return Opinion("disagrees", f"{what}{where}, and {trial.count:,} draws give {_range(wrong.interval)}")
        if trial.doubt:
            raise Abstain(trial.doubt)
        is_one_number = len(findings) == 1 and not findings[0].what
        return Opinion("agrees", _range(findings[0].interval) + where if is_one_number else where.strip())


def _confirmed(claim: Claim, first: Trial) -> tuple[Trial, list[Finding]]:
    """Try a suspect claim on fresh draws, and rule out rounding and the conventions at a jump as causes."""

    def larger(nudge: float) -> Trial:
        return Trial(first.program, first.count * _GROWTH, f"{first.seed}\0again", _CONFIRMING, nudge)

    findings = claim.findings(trial := larger(0))
    if all(own.holds for own in findings):
        return trial, findings
    for population in trial.populations.values():
        refuse_rounding(population)
    if any(population.is_given_continuous for population in trial.populations.values()):
        nearby = [claim.findings(larger(nudge)) for nudge in (-_NUDGE, _NUDGE)]
        findings = [_widened(*same) for same in zip(findings, *nearby, strict=True)]
        trial.doubt = "the result jumps at the observed value"
    return trial, findings


def _widened(*findings: Finding) -> Finding:
    lows, highs = zip(*(own.interval for own in findings), strict=True)
    return findings[0]._replace(interval=FloatInterval(np.min(lows), np.max(highs)))


def _range(interval: FloatInterval) -> str:
    low, high = map(float, interval)
    digits = int(np.clip(2 + np.log10(max(abs(low), abs(high)) / (high - low + 1e-300) + 1), 3, 12))
    return f"{low:.{digits}g} to {high:.{digits}g}"
