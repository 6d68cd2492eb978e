"""Fits labels into a figure, so that each can be read and told from the others."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

_PIECES = re.compile(r"\(?[A-Za-z0-9/]{1,24}[-_ ,.:;)]{0,3}|.")
_DOTS = "\N{HORIZONTAL ELLIPSIS}"
_LONGEST = 2000


@functools.cache
def own_font() -> Any:
    from matplotlib import font_manager, ft2font

    font = ft2font.FT2Font(font_manager.findfont("DejaVu Sans"))
    font.set_size(100, 72)
    return font


@functools.cache
def _ems(char: str) -> float:
    if unicodedata.east_asian_width(char) in "WF" or not own_font().get_char_index(ord(char)):
        return 1.0
    return float(own_font().load_char(ord(char)).linearHoriAdvance) / 65536 / 100


def inches(text: str, size: float) -> float:
    """The width of its longest line."""
    return max(sum(map(_ems, line)) for line in text.split("\n")) * size / 72


def wrapped(text: str, room: float, size: float) -> str:
    lines = [""]
    for word in _PIECES.findall("".join(c if c.isprintable() else " " for c in text)):
        for piece in word if inches(word, size) > room else [word]:
            if lines[-1] and inches(lines[-1] + piece.rstrip(), size) > room:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def _shared_start(first: str, second: str) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _elided(label: str, others: Sequence[str], letters: int) -> str:
    """Its start, the place where it parts from the most like it, and its end."""
    third = max(letters // 3, 1)
    parting = max((_shared_start(label, other) for other in others if other != label), default=0)
    start = min(max(third, parting - third // 2), len(label) - 2 * third)
    middle, is_at_the_end = label[start : start + third], start == len(label) - 2 * third
    return (
        label[:third]
        + _DOTS * (start > third)
        + middle
        + _DOTS * (not is_at_the_end)
        + label[-third:]
    )


def fitted(labels: Sequence[str], room: float, lines: int, size: float) -> list[str]:
    """Each whole, on up to so many lines of `room` inches. Longer ones keep what tells them
    apart."""

    def fit(label: str, prefix: str = "") -> str:
        text, letters = wrapped(prefix + label[:_LONGEST], room, size), min(len(label), _LONGEST)
        while text.count("\n") >= lines and letters > 3:
            letters = int(letters * 0.85)
            text = wrapped(prefix + _elided(label, labels, letters), room, size)
        return text

    found = {label: fit(label) for label in labels}
    uses = Counter(found.values())
    found = {
        label: text if uses[text] == 1 else fit(label, f"[{number}] ")
        for number, (label, text) in enumerate(found.items(), 1)
    }
    return [found[label] for label in labels]


def lines_in(labels: Sequence[str]) -> int:
    return 1 + max((label.count("\n") for label in labels), default=0)
