"""The options of `linear-lms`."""

from lmscli.engine.options import Flag, TableOptions, Value

MOMENTS, JOINT, SENSORS = "From moments", "From one joint matrix", "From measurements Xₖ = Θ + Wₖ"
MODEL, CHOICE = "From a probability model", "What to estimate"


class LinearLms(TableOptions):
    """The best linear estimator with an intercept, from moments, a model or samples.

    Θ̂ = E[Θ] + cov(Θ,X) var(X)⁻¹ (X − E[X])
    """

    example = "lmscli linear-lms --mean-theta 5 --mean-x 2 --var-theta 4 --var-x 4 --cov 3 --at 6"
    neighbours = ("lmmse",)

    mean_theta = Value("E[Θ]; 0 if left out.", MOMENTS, "VECTOR")
    mean_x = Value("E[X]; 0 if left out.", MOMENTS, "VECTOR")
    var_theta = Value("var(Θ). Only the error needs it.", MOMENTS, "MATRIX")
    sd_theta = Value("The standard deviation of Θ, in place of its variance.", MOMENTS, "NUMBER")
    var_x = Value("var(X).", MOMENTS, "MATRIX")
    sd_x = Value("The standard deviation of X, in place of its variance.", MOMENTS, "NUMBER")
    cov = Value("cov(Θ, X), with a row for each Θ.", MOMENTS, "MATRIX")
    rho = Value("The correlation coefficient, in place of --cov.", MOMENTS, "NUMBER")
    names = Value("The variables, in the order of the matrix.", JOINT, "NAMES")
    mean = Value("Their means; 0 if left out.", JOINT, "VECTOR")
    joint_cov = Value("Their covariance matrix.", JOINT, "MATRIX")
    joint_moments = Value("Their raw moments E[ZZᴴ], in place of --joint-cov.", JOINT, "MATRIX")
    noise_var = Value("The variance of each Wₖ, with --mean-theta and --var-theta.", SENSORS, "VECTOR")
    model = Value('Statements such as "Theta ~ Uniform(0,1); X ~ Uniform(0, Theta)".', MODEL, "MODEL")
    estimate = Value("The targets, for a joint matrix, a model or a data table.", CHOICE, "NAMES")
    from_ = Value('The observations; for a model or a table also expressions: "X, X^2".', CHOICE, "NAMES")
    at = Value("The observed values, in order or by name: X=3.", CHOICE, "VALUES")
    no_intercept = Flag("The best strictly linear estimator.", CHOICE)
