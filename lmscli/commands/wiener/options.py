"""The options of `wiener`."""

from lmscli.commands.shared.filters.options import FILTER, BatchOptions
from lmscli.engine.options import Flag, Value

CORRELATIONS = "From correlations: vectors from lag 0, or formulas in the lag k"
SIGNAL = "From a signal in noise: x = s + v, or x = channel ∗ s + v"
IIR_KINDS = "causal", "noncausal"


class Wiener(BatchOptions):
    """The Wiener filter d̂[n] = Σ w[k] x[n−k], FIR or IIR, from correlations, a signal in noise, or samples."""

    example = 'lmscli wiener --signal-acf "0.8^k" --noise-var 1 --taps 2'
    neighbours = ("ls-filter", "lmmse")
    misnomers = {**BatchOptions.misnomers, "levinson": "orders", "causal": "iir", "noncausal": "iir"}  # noqa: RUF012

    rx = Value("r[k] = E[x[n] x*[n−k]], for k = 0, 1, …", CORRELATIONS, "VALUES")
    rdx = Value("E[d[n] x*[n−k]], for k = 0, 1, …", CORRELATIONS, "VALUES")
    power = Value("E[|d[n]|²]. Only the error needs it.", CORRELATIONS, "NUMBER")
    signal_acf = Value('The autocorrelation of s: a vector from lag 0, or a formula such as "0.8^k".', SIGNAL, "VALUES")
    signal_filter = Value(
        's is white noise through this filter: "1/(1 - 0.8*z^-1)", taps or an equation.', SIGNAL, "FILTER"
    )
    signal_var = Value("The variance of that white noise, or of a white s; 1 if left out.", SIGNAL, "NUMBER")
    signal_psd = Value("The spectrum of s, in z, or in f from −1/2 to 1/2.", SIGNAL, "FORMULA")
    channel = Value('What s passes through before the noise is added: taps such as "1 1.6", or in z.', SIGNAL, "FILTER")
    noise_var = Value("The variance of white noise v, or of the noise that drives --noise-filter.", SIGNAL, "NUMBER")
    noise_acf = Value("The autocorrelation of coloured noise v.", SIGNAL, "VALUES")
    noise_filter = Value("v is white noise through this filter.", SIGNAL, "FILTER")
    noise_psd = Value("The spectrum of v, in z or f.", SIGNAL, "FORMULA")
    ahead = Value("Estimate s[n+K]: K > 0 predicts, K < 0 smooths. With only --rx or --x, predict x[n+K].", SIGNAL, "K")
    delay = Value("Estimate s[n−D], as an equaliser does. The same as --ahead -D.", SIGNAL, "D")
    iir = Value("In place of --taps, the causal or noncausal filter of unlimited length.", FILTER, choices=IIR_KINDS)
    orders = Flag("Also give every shorter filter and the reflection coefficients, by Levinson's recursion.", FILTER)
    eigen = Flag("Also give the eigenvalues of R, the limit on a gradient step, and the error surface.", FILTER)
