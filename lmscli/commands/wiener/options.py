"""The options of `wiener`."""

from lmscli.commands.shared.filters.options import SignalOptions
from lmscli.engine.options import Value

CORRELATIONS = "From correlations: vectors from lag 0, or formulas in the lag k"
SIGNAL = "From a signal in noise: x = s + v"


class Wiener(SignalOptions):
    """The FIR Wiener filter d̂[n] = Σ w[k] x[n−k], from correlations, a signal in noise, or samples."""

    example = 'lmscli wiener --signal-acf "0.8^k" --noise-var 1 --taps 2'
    neighbours = ("ls-filter", "lmmse")

    rx = Value("r[k] = E[x[n] x*[n−k]], for k = 0, 1, …", CORRELATIONS, "VALUES")
    rdx = Value("E[d[n] x*[n−k]], for k = 0, 1, …", CORRELATIONS, "VALUES")
    power = Value("E[|d[n]|²]. Only the error needs it.", CORRELATIONS, "NUMBER")
    signal_acf = Value('The autocorrelation of s: a vector from lag 0, or a formula such as "0.8^k".', SIGNAL, "VALUES")
    noise_var = Value("The variance of white noise v.", SIGNAL, "NUMBER")
    noise_acf = Value("The autocorrelation of coloured noise v.", SIGNAL, "VALUES")
    ahead = Value("Estimate s[n+K]: K > 0 predicts, K < 0 smooths. With only --rx or --x, predict x[n+K].", SIGNAL, "K")
