"""The options that the least-squares commands share."""

from lmscli.engine.options import Command, Flag, Repeated, TableOptions, Value

MATRICES, POINTS, NOISE = "From matrices", "From points or a data table", "Weights and noise"
VARIANTS, RESULTS, ANALYSIS = "Constraints and regularisation", "More results", "Analysis"


class MatrixOptions(Command):
    """The options that give A and b as matrices."""

    A = Value("The matrix. No intercept is added.", MATRICES, "MATRIX")
    b = Value("The right-hand side.", MATRICES, "VECTOR")
    names = Value("The names of the unknowns; theta1… by default.", MATRICES, "NAMES")


class PointOptions(Command):
    """The options that give points, or choose the columns of a table."""

    x = Value("The x values; with a table, columns or expressions of them.", POINTS, "VALUES")
    y = Value("The y values; with a table, a column or an expression.", POINTS, "VALUES")


class InterceptOptions(Command):
    """The option that leaves out the constant term."""

    no_intercept = Flag("Leave the intercept out.", POINTS)


class TermOptions(InterceptOptions):
    """The options that say which terms are fitted."""

    degree = Value("Fit a polynomial, in rising powers.", POINTS, "N")
    fit = Value('A formula linear in its parameters, "y = a + b*sin(x)", or R\'s: "y ~ x + z".', POINTS, "FORMULA")


class WeightOptions(Command):
    """The options that weight the rows."""

    weights = Value("W, which multiplies the squared residuals: a value or a column.", NOISE, "VALUES")
    W = Value("The same as --weights.", NOISE, "MATRIX")
    V = Value("The noise covariance up to an unknown factor: W = V⁻¹.", NOISE, "MATRIX")
    sigma = Value("Known standard deviations: a value or a column.", NOISE, "VALUES")
    noise_cov = Value("The known noise covariance; a vector is its diagonal.", NOISE, "MATRIX")


class InferenceOptions(Command):
    """The options that ask for more results from a fit, linear or not."""

    predict = Value("Predict at these x values, or rows of A.", RESULTS, "VALUES")
    level = Value("The level of the intervals; 0.95 by default.", RESULTS, "NUMBER")
    residuals = Value("Write the fitted values and residuals to a CSV file.", RESULTS, "PATH", False)


class AnalysisOptions(InferenceOptions):
    """The options that take a fit, linear or not, on to what a lab report needs."""

    derive = Repeated('A function of the parameters, with its error: "g = 4*pi^2/b".', ANALYSIS, "FORMULA")
    invert = Value("Find the x that gives each of these new readings of y, with its error.", ANALYSIS, "VALUES")
    invert_sigma = Value("The standard deviation of such a reading, if it is not the fit's.", ANALYSIS, "NUMBER")
    diagnostics = Flag("Give each row's leverage, Cook's distance and studentized residual.", ANALYSIS)
    robust_errors = Flag("Error bars that allow each row its own noise (HC3).", ANALYSIS)
    stats = Flag("Show every statistic: t, F, p-values, adjusted R², AIC and BIC.", ANALYSIS)


class GroupOptions(TableOptions):
    """The option that fits each part of a table on its own."""

    by = Value("Make one fit for each level of a column, or each combination of several.", ANALYSIS, "COLUMNS")


class VariantOptions(Command):
    """The options that constrain, regularise or dissect a linear fit."""

    ridge = Value("Add λ‖θ‖², the intercept left out.", VARIANTS, "λ")
    constraint = Repeated('A linear constraint with =, <= or >=: "a + b = 1".', VARIANTS, "RELATION")
    nonnegative = Flag("Keep every parameter at zero or above.", VARIANTS)
    rcond = Value("Drop the singular values under T times the largest.", VARIANTS, "T")
    svd = Flag("Also give the singular values and the condition number.", RESULTS)
    orders = Flag("Also fit with the first 1, 2, … terms.", RESULTS)
    projectors = Flag("Also give P and P⊥.", RESULTS)


class DesignOptions(MatrixOptions, PointOptions, TermOptions, TableOptions):
    """The options that give A and b, from matrices, points or a table."""


class EquationOptions(MatrixOptions):
    """The options that give A and b as matrices, or as equations."""

    A = Value("The matrix. With no --b, give the matrix that takes any b to the estimate.", MATRICES, "MATRIX")
    equations = Value('The system as it is written: "x + y = 3; 2x - y = 1".', MATRICES, "EQUATIONS")


class FitOptions(EquationOptions, PointOptions, TermOptions, VariantOptions, AnalysisOptions, GroupOptions):
    """The options that `ls` and `wls` have in common."""
