"""The working that `mle`, `crlb` and `mmse` share: the likelihood and its logarithm."""

from collections.abc import Iterator

import sympy

from lmscli.algebra.aggregates import Total
from lmscli.algebra.sums import aggregate
from lmscli.algebra.symbolic import expression_text
from lmscli.calculus.atoms import Expr
from lmscli.calculus.expansion import expand_in, reduced
from lmscli.calculus.simplification.simplify import simplified
from lmscli.calculus.simplification.wording import condition
from lmscli.commands.shared.samples.presenting import as_written
from lmscli.probability.samples.likelihood import Likelihood, LikelihoodFactor
from lmscli.solver.steps import Factor, Limits, Line, Part, Step, step


def parameter_names(likelihood: Likelihood) -> str:
    """Return the names of a likelihood's parameters, for the notation L(θ)."""
    return ", ".join(sorted(own.name for own in likelihood.parameters))


def sample_names(factor: LikelihoodFactor) -> str:
    """Return the observations of one factor at a general index, as in X[n]."""
    return ", ".join(expression_text(factor.named(own)) for own in factor.density.symbols)


def by_terms(expr: Expr, symbols: set[Expr]) -> Expr:
    """Return a score with the terms that have the same function of the symbols gathered."""
    return sympy.Add(*(term * reduced(factor) for term, factor in expand_in(expr, symbols).items()))


def term_by_term(factor: LikelihoodFactor, expr: Expr) -> Expr:
    """Return the sum over the samples of an expression, with no square multiplied out: Σ(X − μ)²/v."""
    plate, found = factor.plate, []
    for term in _with_normal_constant_joined(factor.named(expr)):
        if plate is None or plate.counter not in term.free_symbols:
            found.append(term * (plate.size if plate else 1))
        else:
            outer, inner = term.as_independent(plate.counter, as_Add=False)
            found.append(outer * aggregate(Total, inner, plate.counter, plate.first, plate.last))
    return sympy.Add(*found)


def _with_normal_constant_joined(log: Expr) -> list[Expr]:
    """Return the terms of a log-density, with −log σ − log(2)/2 − log(π)/2 as −log(2πσ²)/2."""
    terms = list(sympy.Add.make_args(log))
    parts = {term: term.as_coeff_Mul() for term in terms}
    joined = [
        term for term, (times, own) in parts.items() if isinstance(own, sympy.log) and times in (-1, -sympy.S.Half)
    ]
    if -sympy.log(sympy.pi) / 2 not in joined:
        return terms
    inside = sympy.Mul(*(parts[term][1].args[0] ** (-2 * parts[term][0]) for term in joined))
    return [*(term for term in terms if term not in joined), -sympy.log(inside) / 2]


def _density(factor: LikelihoodFactor) -> Line:
    """Return one sample's density as a book has it, with its constant factors under one root."""
    varying = sympy.Mul(
        *(own for own in sympy.Mul.make_args(factor.density.formula) if own.has(*factor.density.symbols))
    )
    constant = simplified(factor.density.formula / varying, factor.context)
    if constant.has(sympy.pi) and (square := reduced(constant**-2)).is_polynomial():
        return as_written(factor.named(varying)), "/√", Factor(as_written(factor.named(square)))
    return (as_written(factor.named(varying * constant)),)


def likelihood_steps(likelihood: Likelihood, with_logarithm: bool = True) -> Iterator[Step]:
    """Yield the likelihood as a product over the samples, and its logarithm as a formula in their sums."""
    names, lines, product = parameter_names(likelihood), list[Line](), list[Part]()
    for factor in likelihood.factors:
        letter = "P" if all(own.is_integer for own in factor.density.symbols) else "f"
        density, plate = f"{letter}({sample_names(factor)}; {names})", factor.plate
        where = expression_text(factor.named(condition(factor.density.region))) if factor.density.region else ""
        lines.append(
            (
                f"{density} = ",
                *_density(factor),
                *([f",   for {where}"] if where else []),
            )
        )
        if plate:
            product.append(Limits("Π", f"{plate.letter} = {expression_text(plate.first)}", expression_text(plate.last)))
        product.append(density)
    is_product = any(factor.plate for factor in likelihood.factors)
    text = "The samples are independent, so the likelihood is the product of their densities."
    yield step(
        text if is_product else "The likelihood is the density of the observations.",
        *lines,
        (f"L({names}) = ", *product),
    )
    if bounds := likelihood.bounds:
        limits = " and ".join(expression_text(_as_inequality(own)) for own in bounds)
        yield step("It is zero unless every observation lies in the support.", (limits,))
    if with_logarithm:
        yield step(
            "Take logarithms" + (", which turn the product into sums." if is_product else "."),
            (
                f"ℓ({names}) = log L = ",
                as_written(sympy.Add(*(term_by_term(own, own.log) for own in likelihood.factors))),
            ),
        )


def _as_inequality(gap: Expr) -> Expr:
    left = sympy.Add(*(term for term in sympy.Add.make_args(gap) if not term.could_extract_minus_sign()))
    return sympy.Ge(left, left - gap, evaluate=False)
