"""Fonts for labels in scripts that matplotlib's own font lacks, such as Chinese and Korean."""

import sys
import textwrap
import unicodedata
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text


def columns(text: str) -> int:
    """The width of a line in Latin letters. An East Asian character takes two."""
    return sum(1 + (unicodedata.east_asian_width(sign) in "WF") for sign in text)


def wrapped(text: str, width: float) -> str:
    """`width` is in Latin letters."""
    return textwrap.fill(text, max(1, int(width * len(text) / (columns(text) or 1))))


def _covered(path: str, signs: frozenset[str]) -> frozenset[str]:
    font = font_manager.get_font(path)
    is_usable = font.scalable and "lastresort" not in font.family_name.lower().replace(" ", "")
    return frozenset(sign for sign in signs if is_usable and font.get_char_index(ord(sign)))


@cache
def _fonts_for(signs: frozenset[str]) -> list[str]:
    """The files of installed fonts that have these characters. It warns once of any left over."""
    covered, chosen = {}, []
    # matplotlib's cached list of fonts misses those installed later.
    for path in sorted(font_manager.findSystemFonts(), key=lambda path: ("Bold" in path, path)):
        with suppress(OSError, RuntimeError):  # a font that FreeType can't read
            covered[path] = _covered(path, signs)
    while any(found & signs for found in covered.values()):
        chosen.append(max(covered, key=lambda path: len(covered[path] & signs)))
        font_manager.fontManager.addfont(chosen[-1])
        signs -= covered[chosen[-1]]
    if signs:
        print(
            f"Warning: no installed font has {''.join(sorted(signs)[:10])}, so figures show boxes; "
            "install one, such as Noto Sans CJK, and run task=report",
            file=sys.stderr,
        )
    return chosen


def use_installed_fonts(figure: Figure) -> list[str]:
    """Let the figure's texts fall back on fonts that have their characters. Returns the files."""
    texts = figure.findobj(Text)
    signs = frozenset(s for text in texts for s in text.get_text() if s.isprintable())
    missing = signs - _covered(font_manager.findfont(font_manager.FontProperties()), signs)
    files = _fonts_for(missing) if missing else []
    families = [font_manager.get_font(path).family_name for path in files]
    for text in texts if files else ():
        text.set_fontfamily([*text.get_fontfamily(), *families])
    return files
