"""Reading and solving the problem of `linear-lms`, in whichever form it is stated."""

from functools import partial
from typing import TYPE_CHECKING

from lmscli.algebra.scope import current
from lmscli.commands.linear_lms.moments import problem_from_joint, problem_from_moments, problem_from_sensors
from lmscli.commands.linear_lms.options import LinearLms
from lmscli.commands.shared.estimators.means import COMPLEX_CONVENTION
from lmscli.commands.shared.estimators.observed import refuse_shadowing, with_observation
from lmscli.commands.shared.estimators.solution import LinearSolution, solve_linear
from lmscli.commands.shared.models.stating import stated_estimation
from lmscli.commands.shared.samples.model_text import has_samples, require_estimation
from lmscli.errors import InputError

if TYPE_CHECKING:
    from lmscli.commands.linear_lms.model_form import ModelSolution
    from lmscli.commands.shared.samples.linear import LinearFromSamples

_READERS = {"noise_var": problem_from_sensors, "joint_cov": problem_from_joint, "joint_moments": problem_from_joint}


def solve(options: LinearLms) -> "LinearSolution | ModelSolution | LinearFromSamples":
    """Find the best linear estimator. Raises InputError if the options state no problem, or more than one."""
    form = options.one_of("model", "data", "joint_cov", "joint_moments", "noise_var", "var_x", "sd_x")
    if form == "model":
        return _solve_samples(options) if has_samples(options) else _solve_model(options)
    if form == "data":
        from lmscli.commands.linear_lms.table_form import problem_from_table

        problem = problem_from_table(options)
    elif form is None:
        hint = "Give --var-x with --cov; or --joint-cov, --noise-var, --model or a data file."
        raise InputError("The variance of the observation is missing.", hint)
    else:
        problem = refuse_shadowing(_READERS.get(form, problem_from_moments)(options))
    if problem.observed is None:
        problem = with_observation(problem, options.at)
    if problem.moments.cov.is_complex or problem.moments.var_x.is_complex:
        current().note(COMPLEX_CONVENTION)
    return solve_linear(problem._replace(has_intercept=not options.no_intercept))


def _solve_samples(options: LinearLms) -> "ModelSolution | LinearFromSamples":
    require_estimation(options)
    from lmscli.commands.linear_lms.samples_form import solve_samples
    from lmscli.commands.shared.samples.problem import by_index_or_written_out

    return by_index_or_written_out(
        options, partial(solve_samples, has_intercept=not options.no_intercept), _solve_model
    )


def _solve_model(options: LinearLms) -> "ModelSolution":
    estimation = stated_estimation(options)
    from lmscli.commands.linear_lms.model_form import solve_model

    return solve_model(estimation, options.at, not options.no_intercept)
