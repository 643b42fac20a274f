"""Options into scalars, vectors and matrices."""

import re
from collections.abc import Callable, Mapping, Sequence

from lmscli import limits
from lmscli.algebra.definite import semidefinite
from lmscli.algebra.elimination import inverse, rank
from lmscli.algebra.evaluate import decimal_value, evaluate, pointing_at
from lmscli.algebra.matrix import Matrix, ones
from lmscli.algebra.scalar import NONNEGATIVE, ONE, Scalar
from lmscli.algebra.scope import current
from lmscli.errors import InputError, LimitError, Source, counted
from lmscli.inputs.given import Given
from lmscli.inputs.identity import multiple_of_identity, with_identity
from lmscli.inputs.scales import take_as_variances
from lmscli.syntax.arrays import parse_array
from lmscli.syntax.parser import parse_formulas
from lmscli.syntax.tree import Array, Call, Name, Node, Number, Operation, children
from lmscli.syntax.vocabulary import MATRIX_FUNCTIONS, NAME, canonical_name

# What marks a file as typed mathematics and not a data table: brackets, complex numbers, roots, `;` between rows,
# or what --get may print and no cell may hold: a very long number or exponent, or one line of formulas.
# Each is sought apart, and from a letter where it can be, for `re` then skips quickly over a table's numbers.
_TYPED = (
    r"\A\s*(\[|array\(|np\.array\(|[^\n]*;[^\n]*\s*\Z)",
    r"[ij](?<=[\d.*].)\b",
    r"sqrt\(",
    "√",
    r"e(?<=\de)[-+]\d{5}",
    r"\n(?=.{9990}).*?(?<!\d)\d{9990}",
    r"\A.*?(?<!\d)\d{9990}",
    r"\A(?=[^\n]*+\s*\Z)(?=.*[a-df-zA-DF-Z])(?=.*(?:[-+*/^({]|\bpi\b))",
)
_ONLY_FOR_TABLES = {"sep", "header", "lines", "block", "where", "encoding"}


def read_matrix(given: Given, is_vector: bool = False, identity_size: Callable[[], int] | None = None) -> Matrix:
    """Read a matrix that is typed, in a TOML array, or in a file after `@`. Raises InputError if it is malformed.

    With `identity_size`, it may hold an identity as `I`. That gives its size, or 0 if the problem does not tell.
    """
    if given.reference:
        return _from_file(given, is_vector)
    if given.items:
        given.is_used = True
        rows = [matrix_of(parse_array(Source(item, given.origin))) for item in given.items]
        if all(row.shape == (1, 1) for row in rows):
            return Matrix.of([[row[0, 0] for row in rows]])
        return matrix_of(parse_array(Source("\n".join(given.items), given.origin)))
    typed = parse_array(_as_pasted(given.source))
    return matrix_of(with_identity(typed, identity_size) if identity_size else typed, is_vector)


def size_shown_by(given: Given | None, size: Callable[[Matrix], int] = lambda matrix: max(matrix.shape)) -> int:
    """Return the `size` of another option's matrix, by default its longer side, or 0 if it is absent or unreadable."""
    try:
        with current().aside():
            return size(read_matrix(given, identity_size=lambda: 0)) if given else 0
    except InputError:
        return 0


def _as_pasted(source: Source) -> Source:
    """Return the text less what MATLAB and NumPy print round a matrix: `A =`, a common factor's line, and a dtype."""
    text = re.sub(r",\s*dtype=[\w.']+", lambda found: " " * len(found[0]), source.text)
    text = re.sub(r"\A\s*\w+\s*=(?=\s*(\[|\n|np\.|array))", lambda found: " " * len(found[0]), text)
    text = re.sub(r"\A(\s*1\.0e[-+]\d+ \*)\s*\n(.*)", r"\1[\n\2]", text, flags=re.DOTALL)
    return Source(text, source.origin)


def names_a_table(given: Given) -> bool:
    """Return whether the option is `@name`, and that file is a data table and not typed mathematics."""
    return bool(given.reference) and _typed_text(given) is None


def _typed_text(given: Given) -> Source | None:
    from lmscli.inputs.attached import stated_for
    from lmscli.inputs.decoding import read_text

    file = given.file(given.reference)
    if (
        file.is_workbook()
        or file.path.stat().st_size > limits.TEXT_LENGTH
        or stated_for(given).keys() & _ONLY_FOR_TABLES
    ):
        return None
    text = read_text(file)
    return Source(text, file.label) if any(re.search(mark, text) for mark in _TYPED) else None


def _from_file(given: Given, is_vector: bool, is_signal: bool = False) -> Matrix:
    from lmscli.inputs.attached import attached_table

    if typed := _typed_text(given):
        return matrix_of(parse_array(typed), is_vector)
    with attached_table(given, is_signal) as table:
        names = table.usable if table.has_header else table.names
        table.refuse_hidden(names)
        matrix = table.matrix([Name(name) for name in names])
    if table.has_header:
        given.header = names
        current().note(f"{given.origin} is the columns {', '.join(names)} of {table.label}.")
    if left_out := [name for name in table.filled if name not in names]:
        current().caution(f"Columns of {table.label} left out: {', '.join(left_out[:20])}.")
    _refuse_large(*matrix.shape)
    return matrix


def read_signal(given: Given) -> Matrix:
    """Read a vector of samples. Raises InputError for an empty row in a file, which would shift every later lag."""
    return _as_vector(_from_file(given, True, is_signal=True) if given.reference else read_matrix(given, True), given)


def read_vector(given: Given, length: int | None = None, each: str = "") -> Matrix:
    """Read a vector, typed as a row or a column, and return it as a column.

    Raises InputError if it is a matrix or not of this `length`. `each` names what there is one entry for.
    """
    vector = _as_vector(read_matrix(given, is_vector=True), given)
    if length is not None and vector.height != length:
        found = counted(vector.height, "entry", "entries")
        raise given.error(f"{given.origin} has {found}, but needs {length}.", f"Give one for each {each}.")
    return vector


def _as_vector(matrix: Matrix, given: Given) -> Matrix:
    if min(matrix.shape) != 1:
        raise given.error(f"{given.origin} is a {shape_text(matrix)} matrix, but must be a vector.")
    return matrix if matrix.width == 1 else matrix.T


def read_scalar(given: Given) -> Scalar:
    """Read one value. Raises InputError if there are more."""
    matrix = read_matrix(given)
    if matrix.shape != (1, 1):
        hint = "A space parts entries: write * for a product, and a point for decimals."
        raise given.error(f"{given.origin} must be one number, but has {matrix.height * matrix.width}.", hint)
    return matrix[0, 0]


def read_integer(given: Given, least: int, most: int) -> int:
    """Read an integer. Raises LimitError if it is over `most`, and InputError if it is under `least` or no integer."""
    value = read_scalar(given).integer
    if value is not None and value > most:
        raise LimitError(f"{given.origin} is past the limit of {most:,}.", span=given.source.whole())
    if value is None or value < least:
        raise given.error(f"{given.origin} must be a whole number from {least} to {most:,}.")
    return value


def read_nonnegative(given: Given) -> Scalar:
    """Read one real value that is zero or more. Raises InputError for any other."""
    return nonnegative([read_scalar(given)], given)[0]


def nonnegative(entries: Sequence[Scalar], given: Given) -> list[Scalar]:
    """Return the entries of an option as a list. Raises InputError if one is negative or not real."""
    for place, entry in enumerate(entries, 1):
        if not entry.is_real() or not entry.assume(NONNEGATIVE):
            which = f"Entry {place} of {given.origin}" if len(entries) > 1 else given.origin
            fault = "negative" if entry.is_real() else "not real"
            raise given.error(f"{which} is {fault}.", "A variance or a weight is positive semidefinite: 0 or more.")
    return list(entries)


def read_covariance(given: Given, identity_size: Callable[[], int] = lambda: 0) -> Matrix:
    """Read a full covariance matrix. Raises InputError unless it is Hermitian and positive semidefinite."""
    matrix = _checked_square(read_matrix(given, identity_size=identity_size), given)
    take_as_variances(matrix.diagonal_entries())
    return matrix


def _checked_square(matrix: Matrix, given: Given) -> Matrix:
    if matrix.height != matrix.width:
        hint = "Part its rows with semicolons, or write diag(1, 2) for uncorrelated variables."
        raise given.error(f"{given.origin} is {shape_text(matrix)}, but must be square.", hint)
    with pointing_at(given.source.whole()):
        return semidefinite(matrix, given.origin)


def read_noise(given: Given, size: int, each: str) -> Matrix | list[Scalar]:
    """Read a noise, prior or weight matrix, and return only its diagonal if it was given as a vector or a scalar.

    Raises InputError unless it has this `size` and is positive semidefinite. `each` names what a row stands for.
    """
    # A multiple of I is read as its factor, for the size may be that of a long table.
    may_be_multiple = "I" in given.peek() and not (given.reference or given.items)
    factor = multiple_of_identity(parse_array(_as_pasted(given.source)), size) if may_be_multiple else None
    matrix = matrix_of(factor) if factor else read_matrix(given, identity_size=lambda: size)
    if matrix.shape == (1, 1):
        return nonnegative(matrix.entries(), given) * size
    if matrix.shape == (size, size):
        return _checked_square(matrix, given)
    if matrix.height * matrix.width == size:
        return nonnegative(read_vector(given).entries(), given)
    hint = f"Give one number, one for each {each}, or a {size}×{size} matrix."
    found = f"has {max(matrix.shape)} entries" if 1 in matrix.shape else f"is {shape_text(matrix)}"
    raise given.error(f"{given.origin} {found}, but needs {size}.", hint)


def read_noise_matrix(given: Given, size: int, each: str) -> Matrix:
    """Read a noise covariance as `read_noise` does, and return it as a full matrix."""
    noise = read_noise(given, size, each)
    matrix = noise if isinstance(noise, Matrix) else Matrix.diagonal(noise)
    take_as_variances(matrix.diagonal_entries())
    return matrix


def read_names(given: Given, count: int | None = None, each: str = "") -> list[str]:
    """Read a list of names. Raises InputError if one is malformed or repeated, or if there are not `count`."""
    words = given.items or re.findall(r"\{[^{}]+\}|[^\s,;]+", given.text.strip("[]"))
    given.is_used = True
    for word in words:
        if not given.items and word[0] != "{" and not re.fullmatch(NAME, word):
            raise given.error(f"{word} is not a name.", "Start it with a letter, or put it in braces: {time (s)}.")
    names = [canonical_name(word.strip("{} ")) for word in words]
    if len(set(names)) < len(names):
        raise given.error(f"{given.origin} has a name twice.")
    if count is not None and len(names) != count:
        raise given.error(f"{given.origin} has {counted(len(names), 'name')}, but needs {count}.", f"Name each {each}.")
    return names


def read_terms(given: Given) -> list[Node]:
    """Read names or expressions, parted by commas or spaces."""
    sources = [Source(item, given.origin) for item in given.items] or [given.source]
    given.is_used = True
    return [entry for source in sources for entry in _flattened(parse_array(source))]


def _flattened(node: Node) -> list[Node]:
    return [entry for child in children(node) for entry in _flattened(child)] if isinstance(node, Array) else [node]


def read_assignments(given: Given, example: str) -> dict[str, Scalar]:
    """Read `a=1, b=2` as values by name, in the order typed. Raises InputError unless each name has one value."""
    values = {}
    for node in parse_formulas(given.source):
        match node:
            case Operation("=", (Name(name), value)) if name not in values:
                values[name] = evaluate(value)
            case _:
                raise InputError("Each name needs one value.", f"Write them like this: {example}.", node.span)
    return values


def shape_text(matrix: Matrix) -> str:
    """Return the shape of a matrix for a message, such as 3×2."""
    return f"{matrix.height}×{matrix.width}"


def _refuse_large(height: int, width: int) -> None:
    if min(height, width) > limits.MATRIX_SIDE or height * width > limits.MATRIX_SIDE**2:
        side = f"{limits.MATRIX_SIDE:,}"
        raise LimitError(f"A {height:,}×{width:,} matrix is past the limit of {side}×{side} entries.")


def matrix_of(node: Node, is_vector: bool = False, variables: Mapping[str, Scalar] | None = None) -> Matrix:
    """Evaluate an array, or arithmetic on arrays, where a scalar is 1×1. Raises InputError if shapes do not agree."""

    def value(node: Node) -> Matrix:
        if not is_matrix(node):
            return Matrix.column([evaluate(node, variables)])
        with pointing_at(node.span):
            match node:
                case Array(((only,),)) if is_matrix(only):
                    return value(only)
                case Array():
                    return stacked(node)
                case Operation(",", entries):
                    return stacked(Array((entries,), span=node.span))
                case Call(name, arguments) if name in MATRIX_FUNCTIONS:
                    return _constructed(name, value(Array((arguments,), span=node.span)))
                case Operation("'", (operand,)) | Operation("^", (operand, Name("H"))):
                    return value(operand).H
                case Operation("T", (operand,)) | Operation("^", (operand, Name("T"))):
                    return value(operand).T
                case Operation("^", (operand, Operation("neg", (Number("1"),)))):
                    return _inverted(value(operand))
                case Operation("neg", (operand,)):
                    return -value(operand)
                case Operation("+" | "*" as operator, (first, *rest)):
                    total = value(first)
                    for operand in rest:
                        total = _arithmetic(operator, total, value(operand))
                    return total
            raise InputError("A matrix can only be added, multiplied, transposed or inverted.")

    def stacked(array: Array) -> Matrix:
        rows: list[tuple[list[Scalar], Node]] = []
        for row in array.rows:
            if any(map(is_matrix, row)):
                rows += inner_rows(row)
            else:
                rows.append(([entry_value(entry) for entry in row], Node(span=row[0].span.through(row[-1].span))))
        is_flat = not any(is_matrix(entry) for entry in children(array))
        if array.wrapped and is_flat and (is_vector or _is_folded([len(entries) for entries, _ in rows], array)):
            return Matrix.of([[entry for entries, _ in rows for entry in entries]])
        for number, (entries, where) in enumerate(rows, 1):
            if len(entries) != len(rows[0][0]):
                found = counted(len(entries), "entry", "entries")
                hint = "Every row needs the same number. Remember that 1 -2 is two entries, and 1 - 2 is one."
                raise InputError(f"Row {number} has {found}, but row 1 has {len(rows[0][0])}.", hint, where.span)
        _refuse_large(len(rows), len(rows[0][0]))
        return Matrix.of([entries for entries, _ in rows])

    def inner_rows(entries: Sequence[Node]) -> list[tuple[list[Scalar], Node]]:
        """Bracketed rows go one under another, as in NumPy, and taller blocks side by side, as in MATLAB."""
        if bare := next((entry for entry in entries if not is_matrix(entry)), None):
            hint = "Bracket every row, or write * for a multiple of a matrix."
            raise InputError("This row mixes numbers with matrices.", hint, bare.span)
        blocks = [matrix_of(entry, isinstance(entry, Array), variables) for entry in entries]
        if len({block.height for block in blocks}) > 1:
            raise InputError("These blocks differ in height.", span=entries[0].span.through(entries[-1].span))
        if blocks[0].height == 1:
            return [(block.entries(), entry) for block, entry in zip(blocks, entries, strict=True)]
        return [(row, entries[0]) for row in blocks[0].beside(*blocks[1:]).rows()]

    def entry_value(entry: Node) -> Scalar:
        if isinstance(entry, Number) and len(entry.text) < 100 and "e" not in entry.text.lower():
            return decimal_value(entry.text)
        return evaluate(entry, variables)

    return value(node)


def _is_folded(lengths: list[int], array: Array) -> bool:
    """Return whether uneven lines are NumPy's folding of one row, which fills each line but the last."""
    lines = array.span.text.splitlines()
    return len(set(lengths)) > 1 and all(len(line) > 50 for line in lines[:-1])


def is_matrix(node: Node) -> bool:
    """Return whether an expression stands for an array, and not for a scalar."""
    if isinstance(node, Operation):
        return node.operator in (",", "'", "T") or any(map(is_matrix, node.operands))
    return isinstance(node, Array) or (isinstance(node, Call) and node.function in MATRIX_FUNCTIONS)


def _arithmetic(operator: str, left: Matrix, right: Matrix) -> Matrix:
    if operator == "*" and (1, 1) in (left.shape, right.shape):
        return left * right[0, 0] if right.shape == (1, 1) else right * left[0, 0]
    if operator == "*" and left.width == right.height:
        _refuse_large(left.height, right.width)
        return left @ right
    if operator == "+" and left.shape == right.shape:
        return left + right
    verb = "added" if operator == "+" else "multiplied"
    raise InputError(f"A {shape_text(left)} and a {shape_text(right)} matrix cannot be {verb}.")


def _inverted(matrix: Matrix) -> Matrix:
    if matrix.height != matrix.width:
        raise InputError(f"A {shape_text(matrix)} matrix has no inverse: it is not square.")
    if rank(matrix) < matrix.height:
        raise InputError("This matrix has no inverse: it is singular.")
    return inverse(matrix)


def _constructed(name: str, arguments: Matrix) -> Matrix:
    if name == "array":
        return arguments
    entries = arguments.entries()
    if name in ("diag", "toeplitz"):
        if min(arguments.shape) > 1:
            raise InputError(f"{name} takes one vector.", f"Write {name}(2, 1).")
        _refuse_large(len(entries), len(entries))
        return Matrix.diagonal(entries) if name == "diag" else Matrix.toeplitz(entries)
    sizes = [entry.integer or 0 for entry in entries]
    if min(sizes) < 1 or len(sizes) != (1 if name == "eye" else 2):
        example = "eye(3)" if name == "eye" else f"{name}(3, 1), with the rows and then the columns"
        raise InputError(
            f"{name} takes {'one whole number' if name == 'eye' else 'two whole numbers'}.", f"Write {example}."
        )
    _refuse_large(sizes[0], sizes[-1])
    return Matrix.identity(sizes[0]) if name == "eye" else ones(*sizes) * (ONE if name == "ones" else 0)
