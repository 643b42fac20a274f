"""Queries such as var(mean(X)) in a model with families. Each statistic becomes a variable of an ordinary model."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from lmscli.algebra.aggregates import Maximum, Minimum
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import expression_text, symbol
from lmscli.calculus.atoms import Expr
from lmscli.calculus.scalars import as_scalar, plain
from lmscli.commands.shared.estimators.moments import query_in
from lmscli.commands.shared.models.functions import case_rows
from lmscli.commands.shared.models.linear import constants_of
from lmscli.commands.shared.models.queries.slips import slips
from lmscli.commands.shared.models.queries.solution import QuerySolution, solve_queries
from lmscli.commands.shared.models.queries.working import query_steps
from lmscli.commands.shared.samples.presenting import SampleReport, as_written
from lmscli.commands.shared.samples.problem import SampleProblem
from lmscli.errors import LmsError
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.queries import CALLS
from lmscli.probability.samples.reading import with_statistics_named
from lmscli.probability.samples.statistic_laws import REST, SpreadLaw
from lmscli.probability.samples.statistics import StatisticModel, StatisticsLaw, with_statistics
from lmscli.report.entries import Report, Section, Slip
from lmscli.solver.steps import Factor, Limits, Line, Part, Step, step
from lmscli.syntax.indices import family_of
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Call, Node, rewritten
from lmscli.syntax.vocabulary import written_name

_MARK = "#"
_COPY = re.compile(r"\{?(\w+)′([^{}]+)\}?")  # the variable of one member, or of all the others, in a joint law


class SampleQueries(NamedTuple):
    """The queries in `nodes`, and their `solution` in the `reduced` model, where each of `named` is a variable."""

    problem: SampleProblem
    nodes: Sequence[Node]
    named: dict[str, Expr]
    reduced: StatisticModel
    solution: QuerySolution


def solve_sample_queries(problem: SampleProblem, nodes: Sequence[Node]) -> SampleQueries:
    """Answer each query. Raises NotByIndex if it needs a law that is not known for every N."""
    sample, named, marks = problem.sample, dict[str, Expr](), count()
    reduced, known = StatisticModel(sample.model, [], {}), dict[frozenset, str]()

    def change(part: Node) -> Node | None:
        """Each call has statistics of its own, since the law of each may be known where their joint law is not."""
        nonlocal reduced
        if not (isinstance(part, Call) and part.function in CALLS):
            return None
        key = frozenset(with_statistics_named(sample, part)[1].items())
        is_new, mark = key not in known, known.setdefault(key, f"{_MARK}{next(marks)}")
        tree, parts = with_statistics_named(sample, part, mark)
        if is_new:
            model, values, atoms = with_statistics(sample, list(parts.values()), reduced.model)
            model.values |= dict(zip(parts, values, strict=True))
            reduced = StatisticModel(model, [], reduced.atoms | atoms)
            named.update(parts)
        return tree

    trees = [rewritten(node, change) for node in nodes]
    try:
        solution = solve_queries(Expectations(reduced.model), trees)
    except LmsError as error:
        error.message, error.hint = unbraced(error.message, named), unbraced(error.hint, named)
        for own, atom in reduced.atoms.items():
            error.message = re.sub(rf"\b{re.escape(own.name)}\b", expression_text(atom), error.message)
        raise
    current().notes = [unbraced(note, named) for note in current().notes]
    return SampleQueries(problem, nodes, named, reduced, solution)


def unbraced(text: str, named: dict[str, Expr]) -> str:
    """Return a text with each statistic as it was typed, and not in the braces of a name."""
    for name in sorted(named, key=len, reverse=True):
        text = text.replace(written_name(name), name).replace(name, name.rpartition(_MARK)[0])
    return text


def sample_query_report(solved: SampleQueries) -> SampleReport:
    """Describe the values under the key `values`, with their working and slips."""
    problem, nodes, named, _, solution = solved
    report, labels = SampleReport("Moments and probabilities", problem), list(map(to_text, nodes))
    report.variables += [
        own.name
        for name in solution.queries.variables
        for own in (named[name] if name in named else symbol(name)).free_symbols
        if family_of(own.name) in problem.sample.model.values
    ]

    def restored(value: Scalar) -> Scalar:
        if not value.symbols:
            return value
        expr = value.expr().xreplace(_meanings(solved))
        return scalar(expr) if expr.is_Piecewise else report.shown(expr)

    label = labels[0] if len(labels) == 1 else ""
    report.add_formula(
        "values", label, lambda: list(map(restored, solution.values)), names=labels, main=True, cases=case_rows
    )
    report.add("constants", "constant", lambda: constants_of(problem.sample.model))
    report.sections = [Section("Values", ["values"]), Section("Model", ["constants"])]
    report.steps = partial(_steps_aside, solved)
    report.slips = lambda: [*_size_slips(report), *slips(solution)]
    return report


def _meanings(solved: SampleQueries) -> dict[Expr, Expr]:
    """Return what is printed for each statistic of the queries: its name if the model gives it one, or its formula."""
    labels = {name: name.rpartition(_MARK)[0] for name in solved.named}
    defined = solved.problem.sample.statistics
    return {symbol(name): symbol(own) if own in defined else solved.named[name] for name, own in labels.items()}


def _size_slips(report: SampleReport) -> Iterator[Slip]:
    def scaled(factor: Expr) -> dict[str, list[Scalar]]:
        return {"values": [own * scalar(factor) for own in report["values"]]}

    rule = "var(sum(X)) = N·var(X), and var(mean(X)) = var(X)/N"
    for size in report.sizes:
        yield Slip(f"This has a factor of the number of samples too many: {rule}.", partial(scaled, size))
        yield Slip(f"This lacks a factor of the number of samples: {rule}.", partial(scaled, 1 / size))


def _steps_aside(solved: SampleQueries) -> list[Step]:
    """Return the working. A divisor in it may be a random variable, which must not become a condition."""
    with current().assuming(assumed()):
        return list(_steps(solved))


def _steps(solved: SampleQueries) -> Iterator[Step]:
    named, (model, _, atoms) = solved.named, solved.reduced
    if lines := [(f"{own.name} = ", as_written(atom)) for own, atom in atoms.items() if own.name != str(atom)]:
        yield step("Name the statistics.", *lines)
    for draw in model.draws:
        if isinstance(draw.law, StatisticsLaw):
            yield from _statistic_steps(draw.law, draw.variables)
        elif isinstance(draw.law, SpreadLaw):
            scale, freedom = as_written(draw.law.variance), as_written(draw.law.size - 1)
            yield step(
                "The squares of normal samples about their mean add up to a chi-square, independent of that mean.",
                (f"{draw.variables[0].name}/", Factor(scale), " ~ ChiSquare(", freedom, ")"),
            )
    for text, found in query_steps(solved.solution.queries):
        yield Step(unbraced(text, named), tuple(tuple(_as_typed(solved, part) for part in line) for line in found))


def _as_typed(solved: SampleQueries, part: Part) -> Part:
    """Return a part of the working with a name that the reader knows for each variable that the solver made."""
    if isinstance(part, Factor):
        return Factor(_with_known_names(solved, part.value))
    if isinstance(part, Scalar):
        return _with_known_names(solved, part)
    if isinstance(part, Limits):
        return Limits(part.sign, *(_in_known_names(solved, end) for end in (part.low, part.high)))
    if isinstance(part, str | Node):
        return _in_known_names(solved, to_text(part) if isinstance(part, Node) else part)
    return part


def _observed_names(solved: SampleQueries) -> dict[str, str]:
    """Return, for the symbol of each observed statistic, the name that the first step of the working gives it."""
    values = {name: solved.reduced.model.values[name] for name in solved.named}
    return {
        written_name(name): own.name if own.is_Symbol else name.rpartition(_MARK)[0] for name, own in values.items()
    }


def _with_known_names(solved: SampleQueries, value: Scalar) -> Scalar:
    names = {own: _COPY.sub(_copied_name, own) for own in value.symbols} | _observed_names(solved)
    changes = {symbol(old): symbol(new) for old, new in names.items() if old != new} | _meanings(solved)
    has_changes = any(own.name in value.symbols for own in changes)
    return as_written(value.expr().xreplace(changes)) if has_changes else value


def _in_known_names(solved: SampleQueries, text: str) -> str:
    for old, new in _observed_names(solved).items():
        text = text.replace(written_name(old), written_name(new))
    return unbraced(_COPY.sub(_copied_name, text), solved.named)


def _copied_name(copy: re.Match[str]) -> str:
    name, place = copy.groups()
    return name if name == REST else f"{name}[{place}]"


def _statistic_steps(law: StatisticsLaw, variables: tuple[Expr, ...]) -> Iterator[Step]:
    given = ", ".join(sorted(own.name for own in law.parameters()))
    bar, lines = f" | {given}" if given else "", list[Line]()
    for powers, (each, total) in sorted(law.cumulants_found().items(), key=lambda item: (sum(item[0]), item[0][::-1])):
        chosen = [place for place, power in enumerate(powers) for _ in range(power)]
        word = {1: "E", 2: "var" if len(set(chosen)) == 1 else "cov"}.get(len(chosen), f"κ{len(chosen)}")
        inside = ", ".join(variables[place].name for place in (chosen if len(set(chosen)) > 1 else chosen[:1])) + bar
        is_sum = all(law.statistics[place].place is None for place in chosen)
        middle: Line = ("Σ ", Factor(as_written(law.plate.indexed(each))), " = ") if is_sum else ()
        lines.append((f"E[{inside}] = " if word == "E" else f"{word}({inside}) = ", *middle, as_scalar(plain(total))))
    if lines:
        independent = f"independent given {given}" if given else "independent"
        text = f"The samples are {independent}, so their means, variances and higher cumulants add."
        yield step(text, *lines)
    if pieces := law.pieces_found():
        names = ", ".join(own.name for own in variables)
        letter = "P" if law.is_integer_valued else "f"
        text = "The law of the statistic follows from that of one sample. For the greatest, P(max ≤ t) = F(t)ᴺ."
        is_extreme = any(own.kind in (Minimum, Maximum) for own in law.statistics)
        yield step(
            text if is_extreme else "The law of the statistic follows from that of one sample.",
            *((f"{letter}({names}{bar}) = ", as_written(own.weight)) for own in pieces if own.outputs == variables),
        )


def named_sample_query(problem: SampleProblem, key: str) -> tuple[Report, str] | None:
    """Return the report for a key of --check that is a query, such as var(mean(X)), and the key of its value there."""
    if (query := query_in(key, problem.sample.model.values)) is None:
        return None
    return sample_query_report(solve_sample_queries(problem, [query])), "values.1"
