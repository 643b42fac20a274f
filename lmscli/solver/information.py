"""The sums of a recursive fit, kept so that what was learnt long ago keeps its digits.

With forgetting, a direction that no recent row informs fades as λⁿ, and in one rounded matrix it would soon be lost
under the rounding of the rest. So the sums are kept in layers, newest first. Each knows the directions in which it,
and every newer layer, holds exactly nothing; the equations are solved in a basis where those zeros stay exact.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from flint import nmod_mat

from lmscli.algebra.elimination import row_reduce, solve
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import NotFound
from lmscli.solver.normal import along

# How far the weights within one layer may differ. It is fixed, so that each precision meets the same zeros.
_LAYER_BITS = 32


@dataclass
class _Layer:
    """`gram` is Σ weight·tᴴt over some successive rows t = [a b].

    The columns of `unobserved` span the null space of these rows and of all later ones.
    """

    gram: Matrix
    unobserved: Matrix


class Information:
    """The information matrix J = Σ λⁿ⁻ᵏ·aᴴa and the vector h = Σ λⁿ⁻ᵏ·aᴴb.

    They are held in at most `size` + 1 layers, and in only one while the rows keep spanning every direction.
    """

    def __init__(self, size: int, forgetting: Scalar, prior: Matrix | None = None) -> None:
        self.size = size
        self._layers: list[_Layer] = []
        self._bases: list[Matrix] = []
        if prior is not None:
            gram = prior.beside(Matrix.zeros(size, 1)).above(Matrix.zeros(1, size + 1))
            self._layers.append(_Layer(gram, Matrix.zeros(size, 0)))
        self._open_layer()
        self._rows = 0
        self._fading = fading = 0.0 if forgetting.symbols else -float(forgetting.ball().real.log()) / math.log(2)
        self.layer_rows = max(int(_LAYER_BITS / max(fading, 1e-30)), 1)

    def _open_layer(self) -> None:
        self._layers.insert(0, _Layer(Matrix.zeros(self.size + 1, self.size + 1), Matrix.identity(self.size)))
        self._age, self._bases = 0, []

    def add(self, gram: Matrix, count: int, decay: Scalar, seen: Callable[[], Matrix]) -> None:
        """Fade what is held by `decay`, and add the sums of `count` rows.

        `seen` gives a matrix with the null space of their A.
        """
        if self._age and self._age + count > self.layer_rows:
            self._open_layer()
        self._age += count
        self._rows += count
        if magnitudes := current().magnitudes:
            magnitudes.add_depth(math.ceil(2 * self._fading * self._rows))  # the first row still counts, squared
        if decay != 1:
            for layer in self._layers:
                layer.gram *= decay
        self._layers[0].gram += gram
        if self._layers[0].unobserved.width:
            self._narrow(seen())
        if len(self._layers) > 1:
            self._merge()

    def _narrow(self, seen: Matrix) -> None:
        for layer in self._layers:
            if not layer.unobserved.width or not (echelon := row_reduce(seen @ layer.unobserved)).pivots:
                return
            layer.unobserved @= echelon.null_space()
            self._bases = []

    def _merge(self) -> None:
        """Join each layer to the newer ones if it has their null space."""
        kept = self._layers[:1]
        for layer in self._layers[1:]:
            if layer.unobserved.width == kept[-1].unobserved.width:
                kept[-1].gram += layer.gram
                self._bases = []
            else:
                kept.append(layer)
        self._layers = kept

    def make_numeric(self) -> None:
        """Turn the sums into balls. Their fractions are long from forgetting, which says nothing of the data."""
        magnitudes = current().magnitudes
        spread = magnitudes.spread if magnitudes else 0
        for layer in self._layers:
            layer.gram = layer.gram.numeric()
        if magnitudes:
            magnitudes.spread = spread

    @property
    def null_space(self) -> Matrix:
        """A basis of the null space of J, as columns."""
        return self._layers[-1].unobserved

    @property
    def gram(self) -> Matrix:
        """The faded Gram matrix of [A b], which holds J and h."""
        return sum((layer.gram for layer in self._layers[1:]), self._layers[0].gram)

    def solve(self, row: Matrix | None = None, inverse: bool = False) -> Matrix:
        """Return as columns the θ of least norm with J·θ = h, J⁻¹·aᴴ for the newest `row` a, and J⁻¹ if asked.

        The last two need a regular J. Raises NotFound if the precision is too low.
        """
        places, last = range(self.size), [self.size]
        is_plain = len(self._layers) == 1 or all(layer.gram.is_exact for layer in self._layers)
        if is_plain and not self.null_space.width:
            gram = self.gram
            more = [row.H] if row else []
            more += [Matrix.identity(self.size)] if inverse else []
            return solve(gram.take(places, places), gram.take(places, last).beside(*more))
        self._bases = bases = self._bases or self._adapted_bases()
        rank = bases[-1].width
        matrix, right = Matrix.zeros(rank, rank), Matrix.zeros(rank, 1)
        for basis, layer in zip(bases, self._layers, strict=True):
            matrix += basis.H @ layer.gram.take(places, places) @ basis
            right += basis.H @ layer.gram.take(places, last)
        more = [(row @ bases[0]).H] if row else []
        more += [bases[-1].H] if inverse else []
        found = bases[-1] @ _solve_graded(matrix, right.beside(*more))
        return found - along(self.null_space, found)

    def _adapted_bases(self) -> list[Matrix]:
        """Return a basis of the range of J, with the directions that were observed most recently first.

        There is a copy for each layer, in which the directions that the layer leaves unobserved are zero columns.
        """
        null_spaces = [layer.unobserved for layer in reversed(self._layers)]
        candidates = null_spaces[0].beside(*null_spaces[1:], Matrix.identity(self.size))
        independent = row_reduce(candidates).pivots[null_spaces[0].width :][::-1]
        return [
            candidates.take(columns=independent[: self.size - layer.unobserved.width]).beside(
                Matrix.zeros(self.size, layer.unobserved.width - null_spaces[0].width)
            )
            for layer in self._layers
        ]


def _solve_graded(matrix: Matrix, right: Matrix) -> Matrix:
    """Solve by LU from the heaviest direction down. FLINT's preconditioning would lose the small entries' digits."""
    pair = matrix.in_flint_with(right)
    if not pair or not matrix.height or (matrix.is_exact and right.is_exact):
        return solve(matrix, right)
    try:
        return Matrix.computed(pair[0].solve(pair[1], algorithm="lu"), matrix, right, rule=nmod_mat.solve)
    except ZeroDivisionError:
        current().ask_for_precision()
        raise NotFound("The equations are too ill-conditioned for the precision of their data.") from None
