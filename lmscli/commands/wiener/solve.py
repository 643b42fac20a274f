"""Reading and solving the problem of `wiener`."""

from typing import TYPE_CHECKING

from lmscli import limits
from lmscli.commands.shared.filters.problem import FilterProblem
from lmscli.commands.shared.filters.solution import FilterSolution, solve_filter
from lmscli.commands.wiener.fir import from_correlations, from_model
from lmscli.commands.wiener.model import SIGNAL_KEYS, read_model
from lmscli.commands.wiener.options import Wiener
from lmscli.errors import InputError, LimitError

if TYPE_CHECKING:
    from lmscli.commands.wiener.iir.solve import AnyIirSolution


def solve(options: Wiener) -> "FilterSolution | AnyIirSolution":
    """Read correlations, a signal in noise or samples, and find the filter of least mean squared error."""
    stated = next((key for key in SIGNAL_KEYS if options.given(key)), SIGNAL_KEYS[0])
    options.one_of("rx", stated, "x")
    options.one_of("rx", stated, "data")
    if not options.given("rx", "rdx", "x", "d", "data", stated):
        hint = "Give --rx and --rdx; or --signal-acf, --noise-var and --taps; or --x, --d and --taps."
        raise InputError("wiener needs correlations, a signal in noise, or samples.", hint)
    has_samples = bool(options.given("x", "d", "data")) and not options.given("rx", stated)
    has_model = bool(options.given(stated) or (options.rx and options.ahead and not options.rdx))
    if options.residuals and not has_samples:
        raise InputError("--residuals needs samples to filter.", "Give --x and --d, or a table, with --taps.")
    if options.iir:
        if has_samples:
            raise InputError("--iir needs a model of the signal, not samples.", "For samples, give --taps.")
        from lmscli.commands.wiener.iir.solve import solve_iir

        options.one_of("iir", "taps")
        return solve_iir(options, read_model(options) if has_model else None)
    if has_samples:
        problem = _from_samples(options)
    else:
        problem = from_model(options, read_model(options)) if has_model else from_correlations(options)
    if options.orders and problem.correlations.cross.height > limits.ORDERS:
        raise LimitError(f"--orders is for up to {limits.ORDERS:,} taps, the limit.", "Ask for fewer with --taps.")
    return solve_filter(problem._replace(has_orders=options.orders, has_surface=options.eigen))


def _from_samples(options: Wiener) -> FilterProblem:
    from lmscli.commands.wiener.samples import predictor_from_samples, wiener_from_samples

    return predictor_from_samples(options) if options.ahead and not options.d else wiener_from_samples(options)
