"""Finding the wanted columns among a file's own names."""

import re
from collections.abc import Sequence

Wanted = Sequence[str] | None

# x, x1, x_2, x[0], x_re, xI: the columns that are taken when none is named.
PART = r"[ _.]?(\d+|\[\d+\]|[iq]|re(al)?|im(ag)?)"


def _plain(name: str) -> str:
    return " ".join(name.lstrip("#").split()).casefold()


def find(names: Sequence[str], wanted: Wanted, side: str) -> list[list[int]]:
    """For each wanted name, the places that match it: exactly, or else in any letter case."""
    plain = list(map(_plain, names))
    if not wanted:
        family = [name for name in plain if re.fullmatch(f"{side}({PART})?", name)]
        wanted = list(dict.fromkeys(family)) or [side]
    return [
        [place for place, name in enumerate(names) if name.strip() == one]
        or [place for place, name in enumerate(plain) if name == _plain(one)]
        for one in wanted
    ]
