"""The options of `kalman`."""

from lmscli.engine.options import Flag, Subject, TableOptions, Value

MODEL, START, MEASUREMENTS, RESULTS = "The model", "The start", "The measurements", "More results"
FIRST_STEPS = ("predict", "update")


class Kalman(TableOptions):
    """The Kalman filter, its smoother and its steady state.

    The state moves as xₖ = F xₖ₋₁ + B uₖ + wₖ and is measured as yₖ = H xₖ + vₖ, with cov(w) = Q and cov(v) = R. Steps
    count from 1, and the prior is for the state one step before the first measurement. An entry of the model changes
    from step to step if it names a column of the table, such as dt, or row, the number of the step.
    """

    example = 'lmscli kalman --F 0.9 --H 1 --Q 1 --R 1 --prior-cov 1 --y "1 2 0"'
    subject = Subject.SIGNALS
    neighbours = ("rls", "wiener", "lmmse")
    misnomers = (
        dict.fromkeys(["A", "a", "Phi", "f"], "F")
        | dict.fromkeys(["C", "c", "h"], "H")
        | dict.fromkeys(["P0", "P", "M0", "prior_var"], "prior_cov")
        | dict.fromkeys(["x0", "s0", "start"], "prior_mean")
        | dict.fromkeys(["z", "x", "measurements"], "y")
        | dict.fromkeys(["noise_var", "noise_cov", "r"], "R")
        | dict.fromkeys(["N", "n", "rows"], "count")
        | {
            "q": "Q",
            "predict": "ahead",
            "forecast": "ahead",
            "Gamma": "G",
            "smoother": "smooth",
            "steady_state": "steady",
        }
    )

    F = Value("The transition matrix.", MODEL, "MATRIX")
    H = Value("The measurement matrix, with a row for each measurement.", MODEL, "MATRIX")
    Q = Value("The covariance of the process noise; a vector is its diagonal.", MODEL, "MATRIX")
    R = Value("That of the measurement noise. For one measurement, also a variance for each step.", MODEL, "MATRIX")
    G = Value("The process noise enters as G w, so that it adds G Q Gᴴ.", MODEL, "MATRIX")
    B = Value("The matrix through which a known input enters.", MODEL, "MATRIX")
    u = Value("The input: a row for each step, one row for all, or columns.", MODEL, "VALUES")
    names = Value("The names of the states; x1… by default.", MODEL, "NAMES")
    prior_mean = Value("The mean of the state at the start; 0 if left out.", START, "VECTOR")
    prior_cov = Value("Its covariance; a vector is its diagonal.", START, "MATRIX")
    first = Value(
        "predict (the default), or update if the prior is for the state at the first measurement.",
        START,
        choices=FIRST_STEPS,
    )
    y = Value("A row for each step, or columns of a table. Write nan for a missing one.", MEASUREMENTS, "VALUES")
    count = Value("With no measurements: the gains and covariances of this many steps.", MEASUREMENTS, "N")
    follow = Flag("Print a line as each row arrives, from a pipe or a file.", MEASUREMENTS, in_files=False)
    smooth = Flag("Also estimate each state from all the measurements (Rauch-Tung-Striebel).", RESULTS)
    ahead = Value("Also forecast the state this many steps after the last.", RESULTS, "N")
    steady = Flag("The gain, covariances and transfer function that the filter settles to.", RESULTS)
    residuals = Value("Write each step's estimate and innovation to a CSV file.", RESULTS, "PATH", False)
