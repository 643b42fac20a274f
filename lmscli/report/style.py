"""Values as they are shown: exactly, as decimals, or both."""

import re
from typing import Literal, NamedTuple

from flint import fmpq, fmpz

from lmscli.algebra.decimals import decimal_text, rounded
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.report.combination import Combination, has_outer
from lmscli.report.document import Bounds, Cell, Display, Grid, Inline, Math, Notation, cell_text
from lmscli.report.entries import Value, leaves
from lmscli.report.estimates import is_estimated
from lmscli.report.measured import Numbers
from lmscli.solver.steps import Factor, Limits, Line
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Node
from lmscli.syntax.vocabulary import GREEK

UNDEFINED = "undefined"
ESTIMATED = " (estimated)"
_READABLE = 32
_READABLE_FORMULA = 60
_TEXTBOOK_DIGITS, _MEASURED_DIGITS = 6, 2  # in any one integer of an exact form
_WORKING_SHAPE = 12, 8
_LETTERS = {name: letter for letter, name in GREEK.items()}


class Style(NamedTuple):
    """How values are shown: to how many significant `digits`, and in which `form`.

    In the form `both`, `numbers` says which exact values are worth showing. In a problem set with `fractions` or
    `decimals` they are the short ones, and with `measured` data only the likes of 3/7. JSON keeps `any` that fit.
    """

    digits: int = 6
    form: Literal["both", "exact", "decimal"] = "both"
    numbers: Numbers = "any"

    def exact(self, value: Value) -> str | None:
        """Return the exact text, or None if there is none, it is too long to read, or only decimals are wanted."""
        if value.symbols or self.form == "exact":
            return value.text()
        if self.form == "decimal":
            return None
        if isinstance(value, Combination):
            texts = list(map(self.exact, value.coefficients))
            is_shown = all(text and not (self.numbers == "measured" and "/" in text) for text in texts)
            return value.text() if is_shown else None
        if value.rational is not None and value.rational.height_bits() > 4 * _READABLE:
            return None
        text = value.text()
        if text and self.numbers != "any" and not self._is_short(value, text):
            return None
        is_number = text is not None and not re.search("[a-hj-z]", text)
        longest = _READABLE * (1 + ("i" in text)) if is_number else _READABLE_FORMULA
        is_readable = text and len(text) <= longest and (is_number or not re.search(r"\d{13}", text))
        return text if is_readable else None

    def _is_short(self, value: Scalar, text: str) -> bool:
        """Return whether the exact text of a number tells a reader more than its decimals do."""
        if re.fullmatch(r"-?\d+", text):
            return True
        longest = max(map(len, re.findall(r"\d+", text)), default=0)
        if self.numbers != "measured":
            return longest <= _TEXTBOOK_DIGITS and not re.search(rf"sqrt\(\d{{{_TEXTBOOK_DIGITS - 1}}}", text)
        return value.rational is not None and longest <= _MEASURED_DIGITS and not _is_short_decimal(value, self.digits)

    def decimal(self, value: Value) -> str | None:
        """Return the value in decimals, or None if it holds symbols or only its exact form is wanted."""
        if value.symbols or (self.form == "exact" and value.text() is not None):
            return None
        if isinstance(value, Combination):
            return value.written(lambda coefficient: decimal_text(coefficient, self.digits))
        return decimal_text(value, self.digits)

    def sign(self, value: Value) -> str:
        """Return `=` if the decimals are the whole value, and otherwise `≈`."""
        numbers = value.coefficients if isinstance(value, Combination) else leaves(value)
        parts = [part for number in numbers if number is not None for part in (number.real, number.imag)]
        return "=" if all(_is_short_decimal(part, self.digits) for part in parts) else "≈"

    def cell(self, value: Value) -> Cell:
        """Return a value as the contents of a cell, such as `61/74 ≈ 0.824324`."""
        if not isinstance(value, Scalar | Combination):
            return [plain_text(value)]
        exact, decimal = self.exact(value), self.decimal(value)
        if decimal is None or (exact and (_is_same(exact, decimal) or exact.lstrip("-").isdigit())):
            return [Math(exact or "")]
        sign = self.sign(value)
        if is_estimated(value):
            return [Notation("≈ "), Math(decimal), ESTIMATED]
        if exact is None:
            return [Math(decimal)] if sign == "=" else [Notation("≈ "), Math(decimal)]
        return [Math(exact), Notation(f" {sign} "), Math(decimal)]

    def words(self, value: Value) -> str:
        """Return a value's cell as text for a sentence."""
        return cell_text(self._replace(numbers="fractions").cell(value))

    def grids(self, rows: list[list[Scalar | None]], marked: frozenset[tuple[int, int]] = frozenset()) -> list[Inline]:
        """Return a matrix as `= [exact] ≈ [decimals]`, without a form that would add nothing."""
        known = [entry for entry in leaves(rows) if entry is not None]
        exact = [[UNDEFINED if x is None else self.exact(x) or "" for x in row] for row in rows]
        if any(entry.symbols for entry in known):
            return [
                Notation(" = "),
                Grid([[UNDEFINED if x is None else x.text() or "" for x in r] for r in rows], marked),
            ]
        parts: list[Inline] = [Notation(" = "), Grid(exact, marked)] if all(leaves(exact)) else []
        if parts and (
            self.form == "exact" or not re.search("[/a-hj-z]", "".join(leaves(exact)).replace(UNDEFINED, ""))
        ):
            return parts
        decimals = [[UNDEFINED if x is None else decimal_text(x, self.digits) for x in row] for row in rows]
        parts += [Notation(f" {self.sign(known)} "), Grid(decimals, marked)]
        return [*parts, ESTIMATED] if is_estimated(known) else parts

    def _brief(self, value: Scalar) -> str | None:
        """Return one exact form for the working. A problem that is set in decimals is worked in them if they end."""
        if self.form != "both" or not (ratio := value.rational):
            return self.exact(value)
        if _terminates(value) and ratio.q > 1:
            decimal = decimal_text(value, 32)
            is_wanted = {
                "any": ratio.q % 5 == 0 and ratio.q > 12,
                "decimals": len(decimal) <= len(str(ratio)) + 2,
                "measured": True,
            }
            if is_wanted.get(self.numbers):
                return decimal
        return self._fraction(value)

    def _fraction(self, value: Scalar) -> str | None:
        """Return a rational for the working, where an exercise needs even long fractions, and measurements none."""
        if self.numbers == "measured":
            return self.exact(value) if value.integer is not None else None
        return self._replace(numbers="any").exact(value)

    def _brief_rows(self, rows: list[list[Scalar]]) -> list[list[str | None]]:
        """Return a matrix for the working. For a reader it is all in decimals or all in fractions."""
        texts = [[self._brief(entry) for entry in row] for row in rows]
        joined = " ".join(filter(None, leaves(texts)))
        if self.numbers == "any" or "." not in joined or "/" not in joined:
            return texts
        if all(map(_terminates, leaves(rows))):
            return [[decimal_text(entry, 32) for entry in row] for row in rows]
        return [list(map(self._fraction, row)) for row in rows]

    def equation(self, line: Line) -> Display:
        """Return a line of the working. From the first rounded value on, `=` becomes `≈`."""
        parts: list[Inline] = []
        is_rounded = False
        for part in line:
            shown, is_approximate = self._part(part)
            if isinstance(shown, Math) and parts and _needs_brackets(parts[-1], shown.text):
                shown = Math(f"({shown.text})")
            is_rounded |= is_approximate
            if is_approximate and parts and isinstance(parts[-1], Notation):
                parts[-1] = Notation(re.sub("=([^=]*)$", r"≈\1", parts[-1].text))
            if is_rounded and isinstance(shown, Notation):
                shown = Notation(shown.text.replace("=", "≈"))
            parts.append(shown)
        return Display(parts)

    def _part(self, part: object) -> tuple[Inline, bool]:
        if isinstance(part, str):
            return Notation(part), False
        if isinstance(part, Limits):
            return Bounds(*part), False
        if isinstance(part, Node):
            return Math(to_text(part)), False
        if isinstance(part, Matrix):
            return self._matrix_part(part)
        value: Value = part.value if isinstance(part, Factor) else part
        exact = self._brief(value) if isinstance(value, Scalar) else self.exact(value)
        text = exact or self.decimal(value) or ""
        is_bare = not isinstance(part, Factor) or re.fullmatch(r"[\w.]+", text)
        return Math(text if is_bare else f"({text})"), exact is None and self.sign(value) == "≈"

    def _matrix_part(self, matrix: Matrix) -> tuple[Inline, bool]:
        if matrix.height > _WORKING_SHAPE[0] or matrix.width > _WORKING_SHAPE[1] or 0 in matrix.shape:
            return f"({matrix.height:,}×{matrix.width:,} matrix)", False
        rows = matrix.rows()
        exact = [
            [text or (x.text() if matrix.symbols else None) or "" for x, text in zip(row, texts, strict=True)]
            for row, texts in zip(rows, self._brief_rows(rows), strict=True)
        ]
        if all(leaves(exact)):
            return Grid(exact), False
        return Grid([[decimal_text(x, self.digits) for x in row] for row in rows]), self.sign(rows) == "≈"


def _needs_brackets(before: Inline, text: str) -> bool:
    """Return whether a sum or a negative value follows a sign that would otherwise take only its first term."""
    if not isinstance(before, Notation) or not before.text.rstrip().endswith(("−", "-", "·", "/")):
        return False
    return text.startswith("-") or has_outer(text, "+-")


def _terminates(value: Scalar) -> bool:
    """Return whether the value is a decimal that could have been typed: one of at most twelve places."""
    ratio = value.rational
    return ratio is not None and fmpz(10) ** 12 % ratio.q == 0 and ratio.height_bits() < 60


def _is_short_decimal(value: Scalar, digits: int) -> bool:
    # Roots of unity, as in exp(iπ/4)⁸/4, cancel only as the formula is written out.
    if value.is_formula and not value.symbols and re.fullmatch(r"-?\d+(/\d+)?", text := value.text() or ""):
        value = Scalar(fmpq(text))
    if not value.rational:
        return value.rational is not None
    mantissa, exponent = rounded(value.rational, digits)
    return bool(mantissa * fmpq(10) ** exponent == value.rational)


def _is_same(exact: str, decimal: str) -> bool:
    return re.sub(r"[ *]|\b1(?=i)", "", exact) == re.sub(r"[ *]|\b1(?=i)", "", decimal)


def plain_text(value: Value) -> str:
    """Return a count, a flag, a word, None or a list of them as text."""
    if isinstance(value, list):
        return ", ".join(map(plain_text, value))
    return UNDEFINED if value is None else ("yes" if value else "no") if isinstance(value, bool) else str(value)


def lettered(name: str) -> str:
    """Return a name with its Greek letter: `Theta1` as `Θ1`."""
    stem = name.rstrip("0123456789")
    return _LETTERS.get(stem, stem) + name[len(stem) :]


def hatted(name: str) -> str:
    """Return the notation for the estimate of a quantity: its letter under a hat, or else words."""
    short = lettered(name)
    return f"{short[0]}\u0302{short[1:]}" if len(short.rstrip("0123456789")) == 1 else f"estimate of {name}"


def side_names(targets: list[str], observations: list[str]) -> tuple[str, str]:
    """Return what the working calls the targets and the observations. Several are Θ or X, unless that is taken."""
    taken = set(map(lettered, (*targets, *observations)))

    def name(names: list[str], usual: str) -> str:
        if len(names) == 1:
            return lettered(names[0])
        listed = names if len(names) < 4 else [names[0], "…", names[-1]]
        return f"({', '.join(map(lettered, listed))})" if usual in taken else usual

    return name(targets, "Θ"), name(observations, "X")
