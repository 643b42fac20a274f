"""A symbol that is given as a standard deviation, or whose square is given as a variance, is positive."""

from collections.abc import Iterable

from lmscli.algebra.scalar import POSITIVE, Scalar, symbol


def take_as_variances(variances: Iterable[Scalar]) -> None:
    """Make σ > 0 a condition for each variance such as σ², 4σ² or σ²/n, unless σ is assumed to be negative.

    A sum or a product of symbols, such as a²·v + 1, says nothing of their signs: a may be a gain.
    """
    for variance in variances:
        if not variance.symbols:
            continue
        _, factors = variance.formula().factors()
        match [(factor, power) for factor, power in factors if power > 0 and factor.free_symbols]:
            case [(factor, 2)] if factor.is_Symbol:
                symbol(factor.name).assume(POSITIVE)


def take_as_deviations(deviations: Iterable[Scalar]) -> None:
    """Make σ > 0 a condition for each standard deviation such as σ or 2σ that is already known not to be negative."""
    take_as_variances(deviation * deviation for deviation in deviations if deviation.symbols)


def take_as_weights(weights: Iterable[Scalar]) -> None:
    """Make σ > 0 a condition for each weight such as 1/σ², which is the inverse of a variance."""
    take_as_variances(1 / weight for weight in weights if weight.symbols and not weight.is_zero())
