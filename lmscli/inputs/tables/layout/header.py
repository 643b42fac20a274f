"""Finding the first row and the header, by looking up from rows that are surely data."""

import re
from itertools import pairwise, takewhile

from lmscli.errors import InputError
from lmscli.inputs.tables.layout.record import FAULTY, MISSING, TEXT, VALUE, Layout, Line, Role, Shape, size_of
from lmscli.inputs.tables.numbers import is_number
from lmscli.inputs.tables.options import NO_HEADER, Options
from lmscli.inputs.tables.text.dialect import WHITESPACE, split_line

# Units only choose among lines of names, so a miss costs a name and never a number.
_UNIT = (
    r"(?:[pnuµμmcdhkMG]?(?:m|g|s|A|K|V|W|J|N|Pa|Hz|F|C|[lL]|mol|Ω|bar|eV)|°.?|%|1|min|h|in|ft|lbf?|psi|rpm|ppm|dB"
    r"|(?i:deg ?.?|(?:sec|second|minute|hour|day|year|volt|amp|ohm|count|unit|met[er]{2})s?|inch))(?:\^?-?[1-4]|[²³])?"
)
_UNITS = re.compile(rf"-+|\(.*\)|\[.*\]|<.*>|{_UNIT}(?:[/*· ]{_UNIT})*")
_TAG = re.compile(r"(?i:(?:columns?|cols|fields|data|names|variables) ?[:=] *)|FIELDS +")
_YEAR = re.compile(r"(1[5-9]|20)[0-9]{2}")


Heading = tuple[Line, list[str]]  # a line of a header, with the names on it


def layout_from(lines: list[Line], shape: Shape, sure: Line, options: Options, label: str) -> Layout:
    """Return the layout of the table that has the row `sure`. Raises InputError if its first row may be a header."""
    rows = [line for line in lines if shape.role(line, options) == Role.ROW and shape.is_plain_row(line)]
    below = [row for row in rows if row.number >= sure.number][:20] or [sure]
    start = options.first_line or _first_row(lines, shape, sure, below, options)
    above = [line for line in lines if line.number < start]
    found: list[Heading] = []
    if options.header:
        named = next((line for line in above if line.number == options.header), None)
        if named is None or not named.kinds:
            raise InputError(f"{label}, line {options.header} holds no names.", "--header counts lines from 1.")
        found = [(named, _loose_names(named, shape) or names_on(named, shape, below))]
        lower = [line for line in above if line.number > named.number and line.kinds and not line.mark]
        found += [(line, line.cells) for line in takewhile(lambda line: VALUE not in shape.kinds(line), lower)]
        found = _with_index_name(found)
    elif options.header != NO_HEADER and options.first_line:
        # --lines may start anywhere, so the header is over any run of rows above.
        numbers = {row.number for row in rows}
        tops = [at for at, line in enumerate(above) if line.number in numbers and line.number - 1 not in numbers]
        attempts = (_header_above(above[:top], shape, below) for top in reversed([*tops, len(above)]))
        found = next(filter(None, attempts), [])
    elif options.header != NO_HEADER:
        found = _header_above(above, shape, below)
        first, *rest = [row for row in rows if row.number >= start][:20] or [sure]
        is_named = bool(found) and len(found[0][1]) >= shape.width and not found[0][0].mark
        if not is_named and _holds_names(first, rest, shape, label, may_ask=not found):
            found, start = [(first, first.cells)], first.number + 1
    taken = [line for line, _ in found]
    preamble = tuple(line for line in above if line.kinds and not line.mark and line not in taken)
    if not found:
        return Layout(options, shape, start, preamble=preamble)
    return Layout(options, shape, start, taken[0], found[0][1], tuple(taken[1:]), preamble)


def _first_row(lines: list[Line], shape: Shape, sure: Line, below: list[Line], options: Options) -> int:
    """Return the number of the first line of data. A line that may be a faulty row counts, so that it is reported."""
    above = [line for line in lines if (options.header or 0) < line.number < sure.number]
    above = [
        line
        for line in above
        if line.kinds and (shape.role(line, options) != Role.COMMENT or shape.may_have_numbered_label(line, options))
    ]
    has_numbers = any(map(is_number, sure.cells))  # then a line with only a date is a title
    index = len(above)
    for at, line in reversed(list(enumerate(above))):
        if shape.is_plain_row(line) and _may_be_row(line, shape, has_numbers):
            # Words among the rows do not start the table again, unless only a stray row or settings are above them.
            is_cut_off = any(is_heading(each, shape, below) for each in above[at + 1 : index])
            is_backed = at > 0 and (shape.is_plain_row(above[at - 1]) or is_heading(above[at - 1], shape, below))
            if is_cut_off and (not is_backed or line.kinds.rstrip(MISSING) == TEXT + VALUE):
                break
            index = at
    faulty = list(takewhile(lambda line: _may_be_row(line, shape, has_numbers), reversed(above[:index])))[::-1]
    rest = above[: index - len(faulty)]
    is_headed = bool(options.header) or (bool(rest) and is_heading(rest[-1], shape, below))
    if faulty and is_headed and not any(_is_setting(line, shape) for line in rest[-2:-1]):
        return faulty[0].number
    while faulty and _is_setting(faulty[0], shape) and (rest or faulty[1:]):
        rest = [faulty.pop(0)]
    if faulty and _names_with_numbers(faulty[0], shape):
        faulty.pop(0)
    return (*faulty, *above[index:], sure)[0].number


def _is_setting(line: Line, shape: Shape) -> bool:
    """Return whether a line is a word and one value, over a table that starts with a value."""
    return line.kinds.rstrip(MISSING) == TEXT + VALUE and shape.positions[0] == 0


def _may_be_row(line: Line, shape: Shape, has_numbers: bool) -> bool:
    kinds = shape.kinds(line)
    if not shape.fits(line) or line.cells[0].endswith((":", "=")):
        return False
    if VALUE in kinds:
        return not has_numbers or any(map(is_number, line.cells))
    is_units = all(re.fullmatch(r"-*|[0-9]+/?[a-z]+", cell) for cell in line.cells)
    has_labels = TEXT not in kinds and line.kinds.count(TEXT) > 1
    return not is_units and (shape.has_only_gaps(line) or has_labels)


def _names_with_numbers(line: Line, shape: Shape) -> bool:
    """Return whether words over some columns of values show the line to be a header, as in `time,10,20,30`."""
    kinds = shape.kinds(line)
    sizes = [size_of(cell) or 0 for cell, kind in zip(line.cells, line.kinds, strict=True) if kind == VALUE]
    is_series = len(sizes) > 1 and all(left < right for left, right in pairwise(sizes))
    is_coded = set(kinds) == {FAULTY} and all(re.match(r"[0-9.]+ ?[^\W\d]", line.cells[at]) for at in shape.positions)
    return is_coded or (TEXT in kinds and (2 * kinds.count(VALUE) <= len(kinds) or is_series))


def is_heading(line: Line, shape: Shape, below: list[Line]) -> bool:
    """Return whether the line could name the columns, or give their units."""
    if line.mark or (VALUE in shape.kinds(line) and not _names_with_numbers(line, shape)):
        return False
    count, words = len(names_on(line, shape, below)), sum(map(bool, line.cells))
    if shape.separator == WHITESPACE:
        return count == shape.width or (VALUE not in line.kinds and _names_x_or_y(line.cells))
    if line.cells[0].endswith((":", "=")) or (count < shape.width and re.search("[:=]", line.text)):
        return False
    if shape.fits(line) and not any(line.cells[at] for at in shape.positions):
        return False
    # A lone cell at the left is a title, unless it stands over the only column of values.
    return words > 1 or not line.cells[0] or shape.positions == (0,)


def _header_above(above: list[Line], shape: Shape, below: list[Line]) -> list[Heading]:
    """Return the lines of the header that ends these lines. The one that names the columns comes first."""
    written = [line for line in above if line.kinds and not line.mark]
    if not written or shape.is_plain_row(written[-1]):
        return _header_in_remarks(above, shape)
    is_lone = shape.width > 1 and not is_heading(written[-1], shape, below) and VALUE not in written[-1].kinds
    lone = written.pop() if is_lone else None
    stack: list[Line] = []
    for line in reversed(written):
        is_apart = bool(stack) and any(not each.cells for each in above if line.number < each.number < stack[0].number)
        if not is_heading(line, shape, below) or (is_apart and not _is_units(stack[0].cells, shape)):
            break
        is_over_names = bool(stack) and not _is_units(stack[0].cells, shape)
        if VALUE in shape.kinds(line) and (is_over_names or (_is_setting(line, shape) and line is not written[0])):
            break
        stack.insert(0, line)
    found = _ranked([(line, names_on(line, shape, below)) for line in stack], shape)
    if found and lone:
        # It names the index, gives some units, or is a marker. Only a file's first line is a header across a marker.
        is_units = all(map(_UNITS.fullmatch, filter(None, lone.cells)))
        is_first = stack[0] is written[0] and len(found[0][1]) == shape.width
        with_index = _with_index_name([*found, (lone, lone.cells)])
        found = with_index if is_units or is_first or with_index[0] != found[0] else []
    if found and len(found[0][1]) >= shape.width:
        return found
    # Too few names are a faulty header if they stand right over the rows, and otherwise a title.
    return _header_in_remarks(above, shape) or (found if above[-1].cells else [])


def _with_index_name(header: list[Heading]) -> list[Heading]:
    """Return the header with the name of the index moved up from the line of its own that pandas gives it."""
    (line, names), (last, _) = header[0], header[-1]
    if last is not line and last.kinds.rstrip(MISSING) == TEXT and (not names[0] or (header[2:] and last.cells[1:])):
        return [(line, [last.cells[0], *names[1:]]), *header[1:]]
    return header


def _header_in_remarks(above: list[Line], shape: Shape) -> list[Heading]:
    """Return a header from the last comments, or from a near line that is tagged as names or has both x and y."""
    near = list(takewhile(lambda line: line.mark or not shape.is_plain_row(line), reversed(above[-30:])))
    named = [(line, _loose_names(line, shape)) for line in near if re.search(r"\w", line.text)]
    last = [
        (line, names)
        for line, names in takewhile(lambda each: each[1] and (each[0].mark or _names_x_or_y(each[1])), named)
        if names and line.mark != "@"
    ]
    for line, names in named:
        if names and (_TAG.search(line.text) or {"x", "y"} <= set(map(str.lower, names))):
            return [(line, names)]
    # Any title of two words would fit two columns, so there it must stand right over them.
    is_title = shape.width <= 2 and last and any(line.mark and line.number > last[0][0].number for line in near)
    return [] if is_title else _ranked(last[::-1], shape)


def _ranked(stack: list[Heading], shape: Shape) -> list[Heading]:
    """Return the lines of a header, with the one that names the columns moved to the front."""

    def is_complete(names: list[str]) -> bool:
        own = [names[at] for at in shape.positions if 0 < at < len(names)] + names[:1]
        return len(names) >= shape.width and all(own[:-1]) and len(set(own)) == len(own) and not _is_units(names, shape)

    if not stack:
        return []
    complete = [each for each in stack if is_complete(each[1])]
    exact = [each for each in complete if len(each[1]) == len(stack[-1][1])] or complete
    # Over several lines of units and the like, the names come first. Otherwise the lines above them are titles.
    is_first = shape.width > 2 and (stack[-1] not in complete or 0 not in shape.positions)
    usual = exact[0 if is_first else -1] if exact else None
    with_x_and_y = next((each for each in reversed(stack) if {"x", "y"} <= set(map(str.lower, each[1]))), None)
    chosen = with_x_and_y or usual or max(stack, key=lambda each: min(len(each[1]), shape.width))
    return [chosen, *(each for each in stack if each[0].number > chosen[0].number)]


def _is_units(names: list[str], shape: Shape) -> bool:
    cells = [names[at] for at in shape.positions if at < len(names) and names[at]]
    return 2 * sum(bool(_UNITS.fullmatch(cell)) for cell in cells) > len(cells) and not _names_x_or_y(names)


def _names_x_or_y(cells: list[str]) -> bool:
    return any(cell.lower() in ("x", "y") for cell in cells)


def names_on(line: Line, shape: Shape, below: list[Line]) -> list[str]:
    """Return a line's names, with `time (s)` as one name, and an empty name over the row names of R or pandas."""
    names = [re.sub(r"^(\*\*|`)(.+)\1$", r"\2", cell) for cell in line.cells]  # Markdown's bold and code
    if shape.separator == WHITESPACE and len(names) > shape.width:
        is_tagged = len(names) == shape.width + 1 and names[0].endswith(":")
        names = names[1:] if is_tagged else _spaced_names(line.text, shape.width) or names
    return ["", *names] if len(names) == shape.width - 1 and _has_row_names(line, shape, below[:20]) else names


def _has_row_names(header: Line, shape: Shape, below: list[Line]) -> bool:
    labels = [row.cells[0] for row in below]
    if len(set(labels)) < len(labels):
        return False
    if all(line.text.startswith('"') for line in (header, *below)):
        return all(row.kinds[0] != VALUE or is_number(row.cells[0]) for row in below)
    is_indented = (
        shape.separator == WHITESPACE and header.text[: len(below[0].text.rstrip().split(None, 1)[0])].isspace()
    )
    counts = [[str(first + index) for index in range(len(labels))] for first in (0, 1)]
    is_words = len(header.cells) > 1 and 0 not in shape.positions
    is_index = (labels in counts and (is_indented or len(header.cells) > 1)) or (
        is_indented and len(header.text.rstrip()) == len(below[0].text.rstrip())
    )
    return shape.separator != "," and (is_index or is_words)


def _spaced_names(text: str, width: int) -> list[str] | None:
    """Return `width` names that hold spaces, if wider gaps or brackets show where each ends, and otherwise None."""
    readings = ([name.strip() for name in re.split(gap, text.strip())] for gap in (r"\t+| {2,}", r"\s+(?![\s(\[])"))
    return next((names for names in readings if len(names) == width), None)


def _loose_names(line: Line, shape: Shape) -> list[str] | None:
    """Return a name for each column, from a comment, or from a line that is tagged or separated in its own way."""
    text = line.text.strip()
    if line.mark:
        is_part_of_name = shape.separator != WHITESPACE and re.match(r"[%@](?![xyXY]\b)\w", text)
        text = text if is_part_of_name else text.removeprefix(line.mark).lstrip("#%!/ ")
    is_lettered = re.match(r"#[A-Z] ", line.text)  # as in the `#L` of a SPEC file
    untagged = text[1:].lstrip() if is_lettered else re.sub(rf"^(?:{_TAG.pattern}|\w+: +)", "", text)
    for words in [untagged] if is_lettered and line.text[1] not in "XY" else [text, untagged]:
        readings = [split_line(words, separator) for separator in (shape.separator, ",", ";", "\t", WHITESPACE)]
        for names in (*readings, _spaced_names(words, shape.width) or []):
            is_prose = any(re.search(r"[:=]$|^[:=]|[:=] |[,;]$|^[-#]+$", name) or is_number(name) for name in names)
            is_phrase = len(names) == 1 and " " in names[0]
            if len(names) == shape.width and any(names) and not is_prose and not is_phrase:
                return names
    return None


def _holds_names(first: Line, rest: list[Line], shape: Shape, label: str, may_ask: bool) -> bool:
    """Return whether a first row of numbers is a header: years, or the 0, 1, 2 that pandas writes over unnamed columns.

    Raises InputError if it could as well be data.
    """
    has_label = first.kinds[0] != VALUE
    cells = [cell for cell, kind in zip(first.cells, first.kinds, strict=True) if kind == VALUE]
    places = [at for at, kind in enumerate(first.kinds) if kind == VALUE]
    columns = [[row.cells[at] for row in rest if row.kinds[at : at + 1] == VALUE] for at in places]
    is_counting = cells == list(map(str, range(len(cells)))) and len(cells) >= len(first.cells) - 1
    is_years = len(cells) > 1 and all(map(_YEAR.fullmatch, cells)) and cells == sorted(set(cells))
    is_years = is_years and bool(rest) and not any(_YEAR.fullmatch(cell) for column in columns for cell in column)
    if has_label:
        has_index = len(cells) > 1 or [row.cells[0] for row in rest[:2]] == ["0", "1"]
        return is_years or (is_counting and not first.cells[0] and has_index)
    is_pandas = is_counting and (shape.separator != WHITESPACE or shape.width == 1)
    if may_ask and (is_years or is_pandas) and _stands_apart(cells, columns):
        raise InputError(
            f"{label}, line {first.number}: {', '.join(cells[:5])} may be the names of the columns, or a row of data.",
            f"Give --header {first.number} for names, or --header none for data.",
        )
    return False


def _stands_apart(cells: list[str], columns: list[list[str]]) -> bool:
    """Return whether a row of integers is unlike the rows below: in spelling, size, or the first column's steps."""
    if any(len(column) < 2 for column in columns):
        return False
    sizes = [[size_of(cell) or 0 for cell in column] for column in columns]
    steps = [round(later - earlier, 9) for earlier, later in pairwise([float(cells[0]), *sizes[0]])]
    is_even = len(set(steps)) == 1
    reach = 3 if is_even or len(cells) == 1 else 1
    is_far = any(
        len(column) > 2 and min(abs(float(cell) - each) for each in column) > reach * (max(column) - min(column)) > 0
        for cell, column in zip(cells, sizes, strict=True)
    )
    if is_far or is_even or len(cells) == 1:
        return is_far
    is_decimal = all(re.search("[.,]", cell) for column in columns for cell in column)
    is_off_step = steps[0] <= 0 and len(set(steps[1:])) == 1 and steps[1] > 0
    return is_decimal or (len(steps) > 2 and (is_off_step or len(cells) > 2))
