"""The stationary processes of a Wiener problem, each given by its lags, its filter or its spectrum."""
