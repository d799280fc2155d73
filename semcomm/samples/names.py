"""Finding the wanted columns among a file's own names."""

import re
from collections.abc import Sequence

# x, x1, x_2, x[0], x_re, xI, x1_im: the columns that are taken when none is named.
PART = r"[ _.]?(\d+|\[\d+\]|[iqr]|re(al)?|im(ag)?)"
UNIT = re.compile(r"\s*(\[(?!\d+\])[^]]*\]|\((?!\d+\))[^)]*\))$")  # x [V], but not x[0]


def _plain(name: str) -> str:
    return " ".join(name.lstrip("#").split()).casefold()


def find(names: Sequence[str], wanted: str) -> list[int]:
    """The places of a name: as written, or else in any letter case, or else without its unit."""
    plain = _plain(wanted)
    return (
        [place for place, name in enumerate(names) if name == wanted]
        or [place for place, name in enumerate(names) if _plain(name) == plain]
        or [place for place, name in enumerate(names) if UNIT.sub("", _plain(name)) == plain]
    )


def _order(name: str) -> tuple[list[int], bool, bool, str]:
    """By number, and real before imaginary, wherever the columns stand in the file."""
    return list(map(int, re.findall(r"\d+", name))), "q" in name, "i" in name, name


def names_of_side(names: Sequence[str], side: str) -> list[str]:
    """The names that say they belong to this side.

    >>> names_of_side(["t", "X_im [V]", "X_re [V]", "y"], "x")
    ['x_re', 'x_im']
    """
    bare = (UNIT.sub("", _plain(name)) for name in names)
    return sorted({n for n in bare if re.fullmatch(f"{side}({PART}){{0,2}}", n)}, key=_order)


def similar_names(names: Sequence[str], side: str) -> list[str]:
    """Names such as x_phase beside x_1, which may belong to the side or not."""
    members = names_of_side(names, side)
    pattern = rf"{side}([\W_\d].*|\w\w?)|.*[ _(]{side}\)?"
    alike = [name for name in names if re.fullmatch(pattern, UNIT.sub("", _plain(name)))]
    return [] if side in members else [name for name in alike if not names_of_side([name], side)]
