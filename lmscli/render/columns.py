"""Fitting columns into a width."""

from collections.abc import Sequence


def grouped(widths: Sequence[int], room: int, gap: int) -> list[list[int]]:
    """Return the places of the columns, in runs that each fit within `room` with `gap` between neighbours."""
    groups: list[list[int]] = []
    for place, width in enumerate(widths):
        if groups and sum(widths[k] + gap for k in groups[-1]) + width <= room:
            groups[-1].append(place)
        else:
            groups.append([place])
    return groups


def shared(narrowest: list[int], widest: list[int], room: int) -> list[int]:
    """Return column widths within `room`. The widest gives way first, and splits a word only as a last resort."""
    widths = [min(width, room) for width in widest]
    while sum(widths) > room:
        loose = [place for place, width in enumerate(widths) if width > narrowest[place]] or range(len(widths))
        widths[max(loose, key=widths.__getitem__)] -= 1
    return [max(width, 1) for width in widths]
