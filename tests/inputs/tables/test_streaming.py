"""The streaming path against the row-by-row path, and both against Python's fractions."""

import os
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from flint import ctx, fmpq

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import IMAGINARY, scalar, symbol
from lmscli.errors import InputError, Source
from lmscli.inputs.tables import Weight
from lmscli.inputs.tables.cells.rows import RowReader
from lmscli.inputs.tables.sums.limbs import Fixed, Products
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Name


def terms_of(text):
    return [parse_formula(Source(term)) for term in text.split(";")]


def random_cell(generator, style, mark):
    """A cell and its value."""
    digits, places = style["digits"], style["places"]
    if generator.random() < style["surprises"]:
        digits, places = generator.choice([1, 15, 16, 17, 19, 30, 45]), generator.choice([-25, 0, 3, 9, 17, 40, 330])
    number = Decimal(f"{generator.randint(-(10**digits), 10**digits) * (generator.random() > 0.1)}e{-places}")
    spelling = style["spelling"] if generator.random() > style["surprises"] else generator.randrange(9)
    value, plain = Fraction(number), f"{number:f}"
    if spelling == 8:
        value /= generator.randint(1, 9)
        return str(value), value
    whole, _, fraction = f"{number:,f}".partition(".")
    text = [
        plain,
        plain,
        f"{number:e}",
        f"{number:+E}",
        plain.replace("-", "−"),
        f"{whole.replace(',', chr(39))}.{fraction}0000",
        f"{Decimal((*number.as_tuple()[:2], number.as_tuple().exponent + 2)):f}%",
        f'"{plain}"',
    ][spelling]
    return text.replace(".", mark), value


def random_table(generator):
    separator, mark = generator.choice([",.", ",.", ";,", ";.", "\t.", "\t,", " .", " ,", "|."])
    styles = [
        {
            "digits": generator.choice([1, 3, 7, 14, 17, 25]),
            "places": generator.choice([0, 0, 2, 6, 16, 30]),
            "spelling": generator.choice([0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8]),
            "surprises": generator.choice([0, 0, 0.02, 0.3]),
        }
        for _ in range(3)
    ]
    has_text, padding = generator.random() < 0.3, generator.choice(["", "", " "])
    lines = [separator.join(["a", "b", "c", "w", *["note"] * has_text])]
    lines.append(separator.join([f"0{mark}5"] * 4 + ["first"] * has_text))
    rows = [[Fraction(1, 2)] * 4]
    for _ in range(generator.choice([1, 10, 60, 300])):
        cells, values = map(list, zip(*(random_cell(generator, style, mark) for style in styles), strict=True))
        quarters = generator.choice([0, 1, 2, 3, 4, 4, 4, 7])
        cells.append(str(quarters / 4).replace(".", mark))
        if generator.random() < 0.01:
            cells[generator.randrange(3)] = "NA"
        else:
            rows.append([*values, Fraction(quarters, 4)])
        notes = ["é", "one", f'"a{separator}b"', '"say ""e"""', *(['"two\nlines"', '5"', ""] * (separator != " "))]
        cells += [generator.choice(notes[: generator.choice([2, 2, 2, 7])])] * has_text
        lines.append((separator + padding).join(cells))
        if generator.random() < 0.01:
            lines.append(generator.choice(["", "# 1,2,3,4", "  "]))
    return generator.choice(["\n", "\r\n", "\r"]).join(lines), rows


def as_matrix(rows, width):
    entries = (scalar(fmpq(*value.as_integer_ratio())) for row in rows for value in row)
    return Matrix.filled(len(rows), width, entries)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_both_paths_give_the_exact_sums(table_of, as_large, seed):
    generator = random.Random(seed)
    text, rows = random_table(generator)
    content = text.encode(generator.choice(["utf-8", "utf-8", "utf-16"]))
    terms = terms_of("1; a; b^2; b^3; a*c - b/3 + 0.5; abs(a); 1/(w + 1); c")
    values = [[1, a, b**2, b**3, a * c - b / 3 + Fraction(1, 2), abs(a), 1 / (w + 1), c] for a, b, c, w in rows]
    kind = generator.choice([None, "weight", "variance", "sigma"])
    power = {None: 0, "weight": 1, "variance": -1, "sigma": -2}[kind]
    weights = [row[3] ** power if row[3] or power >= 0 else None for row in rows]
    weighted = [[value * (weight or 0) for value in row] for row, weight in zip(values, weights, strict=True)]
    expected = as_matrix(values, 8)

    assert table_of(content, drop_missing=True, unit_signs="apply").matrix(terms).equals(expected)
    as_large(generator.choice([300, 1000, 10_000, 1_000_000]), generator.choice([4, 500]), seed % 2 * 10**7)
    sums = table_of(content, drop_missing=True, unit_signs="apply").sums(terms, kind and Weight(Name("w"), kind))
    assert sums.gram.is_rational
    assert sums.gram.equals(expected.T @ as_matrix(weighted, 8))
    assert (sums.rows, sums.observations) == (len(rows), sum(map(bool, weights)))
    assert sums.noise_free.equals(expected.take(row for row, weight in enumerate(weights) if weight is None))


def long_table(last, first="x,y\n", row="1,2.5\n"):
    return first + row * 1000 + last + "\n"


@pytest.mark.parametrize(
    "cell",
    ["0.1234567890123456789", "0.30000000000000004", "9007199254740993", "1.5e-7", "1e-400", "1E-400", "1e400", "1e22",
     "2.50000000000000000000000000000000000000000001", "1/3", "123456789012345", "0.000000000000001", "-.5", "5."],
)  # fmt: skip
@pytest.mark.parametrize(
    ("usual", "numpy_bytes"), [("2.5", 0), ("2.5", 10**7), ("2.5000000000000000", 0), ("25e-1", 0)]
)
def test_a_surprise_on_the_last_line_is_read_exactly(table_of, as_large, cell, usual, numpy_bytes):
    as_large(1_000_000, numpy_bytes=numpy_bytes)
    sums = table_of(long_table(f"1,{cell}", row=f"1,{usual}\n")).sums(terms_of("x; y"))
    assert Fraction(sums.gram[0, 1].text()) == 2500 + Fraction(cell)


@pytest.mark.parametrize(
    "last",
    ["1,2O", "1,", "1", "1,2,3", "1,nan", "1,inf", '1,"2"5', '1,"2', "1,1e", "1,e1", "1,-", "1,.", "1,1_0", "1,0x1",
     "1,1e1e1", "1,1e1.5", "1,--1", "1,1.2.3", "1,1 2", "1,2\0", '1,"2,5"', "1,1e99999999999", "1,1e 1"],
)  # fmt: skip
@pytest.mark.parametrize(
    ("usual", "numpy_bytes"), [("2.5", 0), ("2.5", 10**7), ("2.5000000000000000", 0), ("2.5000000000000000e0", 0)]
)
def test_a_fault_on_the_last_line_is_reported(table_of, as_large, last, usual, numpy_bytes):
    as_large(1_000_000, numpy_bytes=numpy_bytes)
    with pytest.raises(InputError, match="line 1002"):
        table_of(long_table(last, row=f"1,{usual}\n")).sums(terms_of("x; y"))


@pytest.mark.parametrize("length", [14, 15, 16, 17, 23, 24, 25, 26])
def test_the_longest_cell_is_seen_wherever_it_falls(table_of, as_large, length):
    as_large(1_000_000)
    for padding in range(0, 41, 1 if length in (17, 25) else 8):
        cell = "." + "7" * (length - 1)
        sums = table_of(f"x,y,note\n1,0.5,{'a' * padding}\n1,{cell},b\n").sums(terms_of("x; y"))
        assert Fraction(sums.gram[0, 1].text()) == Fraction(1, 2) + Fraction(cell)


def test_a_short_row_is_reported_though_its_last_column_is_not_used(table_of, as_large):
    as_large(1_000_000)
    with pytest.raises(InputError, match="line 1002, column z"):
        table_of(long_table("1,2", "x,y,z\n", "1,2,3\n")).sums(terms_of("x; y"))


@pytest.mark.parametrize("late", ["7", "1e3", "2024-01-05", "5 Jan 2024", "$5"])
def test_a_value_on_the_last_line_makes_a_column_usable(table_of, as_large, late):
    as_large()
    assert table_of(long_table(f"1,{late},b2,", "x,late,name,none\n", "1,,a1,\n")).usable == ["x", "late"]


def test_the_last_line_can_show_the_decimal_mark(table_of, as_large):
    as_large(500)
    sums = table_of(long_table("1\t0,5", "x\ty\n", "1\t1.000\n")).sums(terms_of("x; y"))
    assert sums.gram[0, 1].text() == "2000001/2"


def test_an_accent_first_met_late_in_a_windows_file(table_of, as_large):
    as_large(500)
    content = long_table("1;1\u00a0000,5", "x;y\n", "1;2\n").encode("cp1252")
    assert table_of(content).sums(terms_of("x; y")).gram[0, 1].text() == "6001/2"


@pytest.mark.parametrize("row", ["1,-2.5,a", "1,1.2345678901234567e-30,", '"1","1,234.5","a"', "2024-01-05,5%,é"])
def test_ordinary_rows_are_not_read_one_by_one(table_of, as_large, monkeypatch, row):
    as_large(5000)
    monkeypatch.delattr(RowReader, "values")
    assert table_of(long_table(row, "x,y,note\n", row + "\n")).sums(terms_of("1; x; x^2; y")).rows == 1001


@pytest.mark.parametrize("row", ["1,-2.5", "+1.\t-25e-1", " 1   -2.50"])
def test_a_short_table_of_plain_numbers_needs_no_polars(table_of, as_large, monkeypatch, row):
    as_large(5000, numpy_bytes=10**7)
    monkeypatch.delattr(RowReader, "values")
    monkeypatch.delattr("lmscli.inputs.tables.sums.streaming._frame_scans")
    header = "x" + next(each for each in ",\t " if each in row) + "y\n"
    assert table_of(long_table(row, header, row + "\n")).sums(terms_of("x; y")).gram[0, 1].text() == "-5005/2"


def noisy_table(rows=900):
    generator = random.Random(1)
    cells = ((generator.uniform(0.1, 9), generator.gauss(0, 50), generator.uniform(0.01, 30)) for _ in range(rows))
    return "x,y,s\n" + "".join(f"{x:.6f},{y:.4f},{s:.7f}\n" for x, y, s in cells)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [None, "weight", "sigma"])
@pytest.mark.parametrize("block_bytes", [1500, 1_000_000])
def test_rounded_sums_hold_the_true_ones(table_of, as_large, kind, block_bytes):
    terms = terms_of("1; sin(2*pi*x/12); log(x); 1/x; x^1.5; e^(-x); sqrt(x)*y; max(x, 2)*pi; y")
    weight = kind and Weight(terms_of("exp(-s)" if kind == "weight" else "s")[0], kind)
    with ctx.workprec(400):
        table = table_of(noisy_table(400))
        values = weighted = table.matrix(terms)
        if weight:
            weights = table.matrix([weight.node]).entries()
            weighted = values.rows_scaled([w if kind == "weight" else 1 / (w * w) for w in weights])
        truth = values.T @ weighted
    as_large(block_bytes)
    gram = table_of(noisy_table(400)).sums(terms, weight).gram
    for ball, true in zip(gram.data.entries(), truth.data.entries(), strict=True):
        assert ball.contains(true) or true.contains(ball)
        assert ball.rel_accuracy_bits() > 70


def test_sums_are_read_again_only_to_sharpen_them(table_of, as_large):
    as_large(10_000)
    table = table_of(noisy_table())
    exact, rounded = table.sums(terms_of("x; y")), table.sums(terms_of("sin(x); y"))
    assert table.sums(terms_of("sin(x); y")).gram is rounded.gram
    with ctx.workprec(512):
        assert table.sums(terms_of("x; y")).gram is exact.gram
        assert table.sums(terms_of("sin(x); y")).gram.data[0, 0].rel_accuracy_bits() > 450


def test_complex_and_symbolic_terms(table_of, as_large, scope):
    as_large(200)
    scope.settings["k"] = symbol("a")
    gram = table_of("x,y\n" + "1,2\n" * 99 + "1,1+i\n").sums(terms_of("i*x; k*x; y")).gram
    assert gram[0, 2].equals(1 - 199 * IMAGINARY)
    assert gram[1, 1].equals(100 * symbol("a") ** 2)


@pytest.mark.parametrize(("term", "kind"), [("log(y)", None), ("1/(y + 1)", None), ("x", "weight"), ("x", "sigma")])
def test_an_undefined_term_or_a_negative_weight_names_its_line(table_of, as_large, term, kind):
    as_large(1_000_000)
    text = "x,y\n" + "".join(f"1,{row + 1}\n" for row in range(1000)) + "1,-1\n"
    with pytest.raises(InputError, match="line 1002"):
        table_of(text).sums(terms_of(term), kind and Weight(Name("y"), kind))


@pytest.mark.parametrize("bits", [21, 42, 63, 64, 200])
def test_limbs_at_their_largest(bits):
    generator = random.Random(bits)
    extremes = [2**bits - 1] * 5000 + [-(2**bits)] * 5000
    numbers = [extremes, [generator.choice([-1, 0, 1, *extremes[4999:5001]]) for _ in extremes]]
    columns = [Fixed.of_integers(each, 1) for each in numbers]
    assert columns[0].times(columns[1]).plus(columns[0]).integers() == [
        a * b + a for a, b in zip(*numbers, strict=True)
    ]
    products = Products(columns, columns)
    products.add(columns, columns, len(extremes))
    exact = np.array(numbers, dtype=object)
    assert products.total().tolist() == (exact @ exact.T).tolist()


@pytest.mark.parametrize("changed", ["x,y\n1,2\n3,4\n5,6\n", "x,y\n1,2\n3,5\n", ""])
def test_a_table_that_changes_between_passes_is_refused(table_of, as_large, tmp_path, changed):
    as_large()
    table = table_of("x,y\n1,2\n3,4\n")
    table.sums(terms_of("x; y"))
    (path,) = tmp_path.iterdir()
    path.write_text(changed)
    os.utime(path, (1, 1))  # the clock may not have ticked since the first write
    with pytest.raises(InputError, match="changed while"):
        table.matrix(terms_of("x; y"))


def test_a_table_too_long_to_hold_is_refused_before_any_row_is_held(table_of, as_large, monkeypatch):
    as_large(1000)
    monkeypatch.delattr(RowReader, "values")
    table = table_of(long_table("1,2"))
    assert not table.has_more_rows(terms_of("x; y"), 1001)
    assert table.has_more_rows(terms_of("x; y"), 1000)
