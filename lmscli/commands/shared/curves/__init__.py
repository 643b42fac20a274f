"""Nonlinear least squares, for `nls` and for `tls` with known errors.

A `Curve` is a formula compiled with its derivatives, and `Observations` are its rows. `minimise` searches in floating
point (`starts`, `descent`, `search`), and then proves the minimum in balls: by `newton` where the rss is smooth, and by
`active_set` at a constraint or a corner. `LinearisedFit` gives its error bars.
"""
