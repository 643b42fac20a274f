"""Columns of exact numbers in NumPy, and their sums of products through BLAS.

An integer is split into limbs of 21 bits. A product of two has 42 bits and a sum of 2,048 such has 53, so float64
holds every partial sum exactly, in whatever order BLAS adds them.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from flint import fmpq_mat, fmpz_mat

BITS = 21
_MASK = (1 << BITS) - 1
_ROWS_IN_FLOAT = 2048
_ROWS_IN_INTEGER = 1 << 20
_MOST_HELD_SUMS = 1 << 20
_MOST_WEIGHTS = 1000

Form = tuple[int, int]  # the number of limbs of a column, and its denominator
Ratio = tuple[int, int]  # a fraction, as integers that are quick to hash


class Run(NamedTuple):
    """The rows from `start` up to `stop` all have this weight."""

    weight: Ratio
    start: int
    stop: int


class Fixed(NamedTuple):
    """A column of exact numbers, whose row r is Σ limbs[k, r]·2^(21k) / denominator.

    The last limb carries the sign, and none is over 2^21 in size.
    """

    limbs: np.ndarray
    denominator: int

    @staticmethod
    def of_words(words: Sequence[np.ndarray], denominator: int) -> "Fixed":
        """Make a column from int64 arrays, lowest first: the low 63 bits of each, and all of the signed last one."""
        top = words[-1]
        bits = max(int(top.max(initial=0)), ~int(top.min(initial=0))).bit_length()
        limbs = np.empty((3 * len(words) - 3 + max(-(-bits // BITS), 1), len(top)), np.int64)
        for level, limb in enumerate(limbs):
            np.right_shift(words[level // 3], BITS * (level % 3), out=limb)
        limbs[:-1] &= _MASK
        return Fixed(_trimmed(limbs) if len(words) > 1 else limbs, denominator)

    @staticmethod
    def of_double_limbs(words: np.ndarray, denominator: int) -> "Fixed":
        """Make the column Σ words[k]·2^(42k), which must fit in 42 bits a word.

        The words are signed, and overwritten.
        """
        for level in range(len(words) - 1):
            words[level + 1] += words[level] >> 2 * BITS
            words[level] &= (1 << 2 * BITS) - 1
        limbs = np.empty((2 * len(words), words.shape[1]), np.int64)
        np.bitwise_and(words, _MASK, out=limbs[::2])
        np.right_shift(words, BITS, out=limbs[1::2])
        return Fixed(_trimmed(limbs), denominator)

    @staticmethod
    def of_integers(numerators: Sequence[int], denominator: int) -> "Fixed":
        """Make a column from numerators of any length, over one denominator."""
        count = max(max(numerators), ~min(numerators)).bit_length() // 63 + 1
        rest, words = np.array(numerators, dtype=object), []
        for _ in range(count - 1):
            words.append((rest & (2**63 - 1)).astype(np.int64))
            rest = rest >> 63
        return Fixed.of_words([*words, rest.astype(np.int64)], denominator)

    def words(self) -> list[np.ndarray]:
        """Return the numerators in int64 arrays of 63 bits, lowest first. The last carries the sign."""
        return [
            np.asarray(sum(limb << BITS * level for level, limb in enumerate(self.limbs[start : start + 3])))
            for start in range(0, len(self.limbs), 3)
        ]

    def integers(self) -> list[int]:
        """Return the numerators as Python integers."""
        words = self.words()
        total = words.pop()
        for word in reversed(words):
            total = (total.astype(object) << 63) + word.astype(object)
        return total.tolist()

    def floats(self) -> np.ndarray:
        """Return the values as rough floats. They are all 0 if they have too many digits for a float's range."""
        if BITS * len(self.limbs) > 1000 or self.denominator.bit_length() > 1000:
            return np.zeros(self.limbs.shape[1])
        total = self.limbs[-1].astype(float)
        for limb in self.limbs[-2::-1]:
            total *= 1 << BITS
            total += limb
        total /= self.denominator
        return total

    def ends(self) -> "Fixed":
        """Return the least and the greatest value, as far as the two highest limbs tell."""
        leading = self.limbs[0] if len(self.limbs) == 1 else (self.limbs[-1] << BITS) | self.limbs[-2]
        return self.take(np.array([leading.argmin(), leading.argmax()]))

    def signs(self) -> np.ndarray:
        """Return the sign of each row: -1, 0 or 1."""
        return np.where(self.limbs[-1] < 0, -1, self.limbs.any(axis=0))

    def take(self, rows: np.ndarray) -> "Fixed":
        """Return the rows at these indices."""
        return Fixed(self.limbs.take(rows, axis=1), self.denominator)

    def times(self, other: "Fixed") -> "Fixed":
        """Multiply two columns row by row. A column of one row stands for a constant."""
        short, long = sorted((self.limbs, other.limbs), key=len)
        product = np.zeros((len(short) + len(long) + 1, max(short.shape[1], long.shape[1])), np.int64)
        for level, limb in enumerate(short):
            product[level : level + len(long)] += limb * long
        return Fixed(_carried(product), self.denominator * other.denominator)

    def plus(self, other: "Fixed") -> "Fixed":
        """Add row by row."""
        first, second, common = self._aligned(other)
        return Fixed(_carried(first + second), common)

    def negated(self) -> "Fixed":
        """Return each row with the other sign."""
        return Fixed(_carried(np.pad(-self.limbs, [(0, 1), (0, 0)])), self.denominator)

    def where(self, condition: np.ndarray, other: "Fixed") -> "Fixed":
        """Return these rows where the condition holds, and the other's elsewhere."""
        first, second, common = self._aligned(other)
        return Fixed(_carried(np.where(condition, first, second)), common)

    def _aligned(self, other: "Fixed") -> tuple[np.ndarray, np.ndarray, int]:
        """Return the limbs of both over a common denominator, equally many and with one to spare, but not carried."""
        common = math.lcm(self.denominator, other.denominator)
        parts = [each.times(Fixed.of_integers([common // each.denominator], 1)).limbs for each in (self, other)]
        first, second = (np.pad(part, [(0, max(map(len, parts)) + 1 - len(part)), (0, 0)]) for part in parts)
        return first, second, common


def _carried(limbs: np.ndarray) -> np.ndarray:
    for level in range(len(limbs) - 1):
        limbs[level + 1] += limbs[level] >> BITS
        limbs[level] &= _MASK
    return _trimmed(limbs)


def _trimmed(limbs: np.ndarray) -> np.ndarray:
    """Return the limbs without any at the top that hold only the sign."""
    while len(limbs) > 1 and limbs[-1].max(initial=0) <= 0 and limbs[-1].min(initial=0) >= -1:
        limbs[-2] += limbs[-1] << BITS
        limbs = limbs[:-1]
    return limbs


class Products:
    """Σ w·left[i]·right[j] over rows, for each pair of columns, while the columns keep their denominators.

    Rows come in runs of one weight w. Each weight has its own sums, so a long fraction is multiplied in only once.
    """

    def __init__(self, left: Sequence[Fixed], right: Sequence[Fixed]) -> None:
        self._forms = _forms(left), _forms(right)
        self._sums: dict[Ratio, np.ndarray] = {}
        self.rows = 0

    def accepts(self, left: Sequence[Fixed], right: Sequence[Fixed], rows: int) -> bool:
        """Return whether these columns have the denominators of the earlier ones, and there is room for their sums."""
        has_room = self.rows + rows <= _ROWS_IN_INTEGER and len(self._sums) <= self.most_weights
        pairs = zip(self._forms, (left, right), strict=True)
        return has_room and all([each for _, each in forms] == [x.denominator for x in side] for forms, side in pairs)

    @property
    def most_weights(self) -> int:
        """How many weights are worth keeping apart."""
        count = math.prod(sum(size for size, _ in forms) for forms in self._forms)
        return max(min(_MOST_HELD_SUMS // count, _MOST_WEIGHTS), 1)

    def add(self, left: Sequence[Fixed], right: Sequence[Fixed], rows: int, runs: Sequence[Run] = ()) -> None:
        """Add the rows. With no `runs`, each has the weight 1."""
        assert self.accepts(left, right, rows)
        waiting = list(reversed(runs)) or [Run((1, 1), 0, rows)]
        self._widen(_forms(left), _forms(right))
        lefts, rights = _stacked(left, self._forms[0], rows), _stacked(right, self._forms[1], rows)
        for start, part in zip(range(0, rows, _ROWS_IN_FLOAT), lefts, strict=True):
            other, stop = part if right is left else next(rights), start + part.shape[1]
            while waiting and (run := waiting[-1]).start < stop:
                span = slice(max(run.start - start, 0), run.stop - start)
                sums = (part[:, span] @ other[:, span].T).astype(np.int64)
                if self._sums.setdefault(run.weight, sums) is not sums:
                    self._sums[run.weight] += sums
                if run.stop > stop:
                    break
                waiting.pop()
        self.rows += rows

    def _widen(self, left: list[Form], right: list[Form]) -> None:
        """Make room for the further limbs of any column that has more than before."""
        wider = list(map(max, self._forms[0], left)), list(map(max, self._forms[1], right))
        for axis, (old, new) in enumerate(zip(self._forms, wider, strict=True)):
            if old != new:
                sizes, new_sizes = (np.array([size for size, _ in forms]) for forms in (old, new))
                places = np.repeat(np.cumsum(sizes), new_sizes - sizes)
                self._sums = {weight: np.insert(sums, places, 0, axis) for weight, sums in self._sums.items()}
        self._forms = wider

    def total(self) -> fmpq_mat:
        """Return the exact sums."""
        (down, row_denominators), (across, column_denominators) = map(_by_level, self._forms)
        shape = len(self._sums), len(row_denominators), len(column_denominators)
        limbs = np.zeros((len(down) + len(across) + 3, *shape), np.int64)
        padded = np.pad(np.array(list(self._sums.values())), [(0, 0), (0, 1), (0, 1)])
        for level, rows in enumerate(down):
            part = padded[:, rows][:, :, across].transpose(2, 0, 1, 3)
            limbs[level : level + len(across)] += part & _MASK
            limbs[level + 1 : level + 1 + len(across)] += part >> BITS
        integers = np.array(Fixed(_carried(limbs.reshape(len(limbs), -1)), 1).integers(), object).reshape(shape)
        denominator = math.lcm(*(bottom for _, bottom in self._sums))
        factors = [top * (denominator // bottom) for top, bottom in self._sums]
        sums = integers[0] if factors == [1] else np.tensordot(np.array(factors, object), integers, 1)
        for denominators in (row_denominators, column_denominators):
            common = math.lcm(*denominators)
            for row in (row for row, each in enumerate(denominators) if each != common):
                sums[row] *= common // denominators[row]
            sums, denominator = sums.T, denominator * common
        return fmpq_mat(fmpz_mat(sums.tolist())) / denominator


def _by_level(forms: list[Form]) -> tuple[np.ndarray, list[int]]:
    """Return the place of each column's limb in the stack, or -1, for each level; and the columns' denominators."""
    sizes = np.array([size for size, _ in forms])
    levels = np.arange(sizes.max())[:, None]
    return np.where(levels < sizes, np.cumsum(sizes) - sizes + levels, -1), [each for _, each in forms]


def _forms(columns: Sequence[Fixed]) -> list[Form]:
    return [(len(column.limbs), column.denominator) for column in columns]


def _stacked(columns: Sequence[Fixed], forms: list[Form], rows: int) -> Iterator[np.ndarray]:
    """Yield all the limbs as floats in one buffer, as many rows at a time as can be summed exactly."""
    limbs = [np.broadcast_to(column.limbs, (len(column.limbs), rows)) for column in columns]
    places = [0, *accumulate(size for size, _ in forms)]
    buffer = np.zeros((places[-1], min(rows, _ROWS_IN_FLOAT)))
    for start in range(0, rows, _ROWS_IN_FLOAT):
        part = buffer[:, : rows - start]
        for place, each in zip(places, limbs, strict=False):
            part[place : place + len(each)] = each[:, start : start + _ROWS_IN_FLOAT]
        yield part
