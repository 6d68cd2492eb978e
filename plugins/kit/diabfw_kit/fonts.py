"""Finds the fonts that a figure's labels need, where it is not a browser that draws them."""

import contextlib
import functools
import re
from pathlib import Path
from typing import Any

from diabfw_kit.lettering import own_font


@functools.cache
def _installed() -> list[str]:
    """Plain faces first, and of those TrueType, which a PDF embeds as journals ask."""
    from matplotlib import font_manager

    def rank(path: str) -> tuple[bool, ...]:
        name = Path(path).name.casefold()
        is_styled = re.search("bold|bd\\.|light|thin|black|italic|oblique|mono|lastresort", name)
        return bool(is_styled), not re.search("sans|hei|yh|gothic|fang", name), _is_postscript(path)

    return sorted(sorted(font_manager.findSystemFonts()), key=rank)


def _is_postscript(path: str) -> bool:
    with Path(path).open("rb") as file:
        return b"OTTO" in file.read(128)


@functools.cache
def _fonts_for(needed: frozenset[str]) -> tuple[dict[str, str], frozenset[str]]:
    """Each font's file by its name, and the characters that none has."""
    from matplotlib import font_manager, ft2font

    found = {}
    for path in _installed() if needed else ():
        with contextlib.suppress(OSError, RuntimeError, NotImplementedError):
            font = ft2font.FT2Font(path)
            if covered := {char for char in needed if font.get_char_index(ord(char))}:
                font_manager.fontManager.addfont(path)
                found[font.family_name], needed = path, needed - covered
        if not needed:
            break
    return found, needed


def give_fonts(figure: Any) -> tuple[str, int]:
    """Words that no installed font has become numbers. This gives their key, and the type of font
    that a PDF of the figure can embed."""
    from matplotlib.text import Text

    own = own_font()
    ticks = {
        axis: axis.get_ticklabels() for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)
    }
    written = "".join(text.get_text() for text in figure.findobj(Text))
    needed = frozenset(
        c for c in set(written) if c.isprintable() and not own.get_char_index(ord(c))
    )
    fonts, lacking = _fonts_for(needed)
    key: dict[str, str] = {}

    def keyed(text: str) -> str:
        if lacking.isdisjoint(text):
            return text
        return key.setdefault(text.replace("\n", "").strip(), f"[{len(key) + 1}]")

    for axis, labels in ticks.items() if needed else ():
        if any(lacking & set(label.get_text()) for label in labels):
            axis.set_ticks(axis.get_ticklocs(), [keyed(label.get_text()) for label in labels])
    for text in figure.findobj(Text) if needed else ():
        text.set(fontfamily=[own.family_name, *fonts], text=keyed(text.get_text()))
    listed = "; ".join(f"{number} {text}" for text, number in key.items())
    return listed, 3 if any(map(_is_postscript, fonts.values())) else 42
