"""The mistakes that can be made in any result."""

from collections.abc import Callable, Iterator

from lmscli.algebra.scalar import Scalar
from lmscli.report.combination import Combination
from lmscli.report.entries import Report, Slip, Value, as_matrix, leaves


def general_slips(report: Report, key: str) -> Iterator[Slip]:
    value, flat = report[key], leaves(report[key])
    if not flat or not all(isinstance(leaf, Scalar | Combination) for leaf in flat):
        return

    def changed(hint: str, change: Callable[[Scalar], Scalar]) -> Slip:
        def apply(part: Value) -> Value:
            if isinstance(part, Combination):
                return part.with_coefficients([change(coefficient) for coefficient in part.coefficients])
            if isinstance(part, dict):
                return {name: apply(item) for name, item in part.items()}
            return [apply(item) for item in part] if isinstance(part, list) else change(part)

        return Slip(hint, lambda: {key: apply(value)})

    yield changed("The sign is reversed.", lambda x: -x)
    yield changed("This is the complex conjugate of the answer.", Scalar.conjugate)
    if key.startswith("var_") or key.endswith("mse") or key in ("error_cov", "covariance"):
        yield changed("This is the square root: a standard deviation in place of a variance.", Scalar.sqrt)
    elif key in ("std_errors", "residual_sd"):
        yield changed("This is the square: a variance in place of a standard deviation.", lambda x: x * x)
    elif key == "rss":
        yield changed("This is the length of the residual: the rss is its square.", Scalar.sqrt)
    elif key in ("distance", "singular_values"):
        yield changed("This is the square of the answer: the root was not taken.", lambda x: x * x)
    if isinstance(value, list) and all(isinstance(leaf, Scalar) for leaf in flat):
        if isinstance(value[0], list):
            yield Slip("This is the transpose of the answer.", lambda: {key: as_matrix(value).T})
        else:
            order = ", ".join(report.entries[key].names)
            yield Slip(
                f"The entries are in reverse order{f': the order is {order}' if order else ''}.",
                lambda: {key: value[::-1]},
            )
