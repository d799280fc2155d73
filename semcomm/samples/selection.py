"""Which of a file's columns or arrays are x, y and z."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from semcomm.errors import UserError, require
from semcomm.samples.binary import Arrays, Columns
from semcomm.samples.content import Content
from semcomm.samples.formats import open_file
from semcomm.samples.names import find, names_of_side, similar_names
from semcomm.samples.summaries import ends_with_sums
from semcomm.samples.table import Table


def _only_rises(values: Any) -> bool:
    is_real = isinstance(values, np.ndarray) and values.dtype.kind in "iuf"
    if not (is_real and values.size == len(values) > 1):
        return False
    return bool((values[1:] > values[:-1]).all())


class WantedSides(NamedTuple):
    """The sides that one file must give."""

    wanted: dict[str, list[str]]  # each side's names or numbers, or none if the file must tell
    group: str = "data"  # the config group that messages name
    is_pilots: bool = False

    def _provides(self, names: list[str], side: str) -> bool:
        needed = self.wanted[side] or names_of_side(names, side) or [side]
        return all(find(names, name) for name in needed)

    def _matches(self, names: list[str]) -> int:
        return sum(self._provides(names, side) for side in self.wanted)

    def open(self, path: Path) -> Content:
        content = open_file(path, self._matches)
        if isinstance(content, Arrays):
            given = [name for names in self.wanted.values() for name in names]
            has_several = bool(given) or len(self.wanted) > 1
            is_numbered = all(name.isdecimal() for name in given)
            is_named = self._matches(content.names) == len(self.wanted)
            if len(content.filled) == 1 and has_several and is_numbered and not is_named:
                return Columns(content)
        elif content.starts_with_numbering:
            # The first row is a sample only if its numbers come again, or start a count.
            columns = content.frame.select_dtypes(float).to_numpy().T
            if any(
                c[0] not in c[1:] and not _only_rises(c) and not np.isnan(c[0]) for c in columns
            ):
                content.leave_out([0], "a header")
        return content

    def _advice(self, content: Content, side: str) -> str:
        key, names = f"{self.group}.{side}", ", ".join(filter(None, content.names))[:400]
        if isinstance(content, Arrays):
            return f"set {key} from {names}"
        numbers = f"to column numbers from 1 to {len(content.names)}, as in '{key}=[1]'"
        if names:
            return f"set {key} from {names}, or {numbers}"
        cause = content.disagreement
        remedy = f"{cause}; mend that" if cause else "it has no header; add one"
        return f"{remedy}, or set {key} {numbers}"

    def _place(self, content: Content, side: str, name: str) -> int:
        places = find(content.names, name)
        if not places and name.isdecimal() and content.noun == "column":
            places = [int(name) - 1] if 0 < int(name) <= len(content.names) else []
            require(
                places != [0] or not content.has_index,
                f"{content.source}: column 1 holds the rows' names, so the data starts at column 2",
            )
        lacks = f"{content.source} has no {content.noun} {name}"
        require(places, f"{lacks}: {self._advice(content, side)}")
        require(
            len(places) == 1,
            f"{content.source} has {len(places)} {content.noun}s named {name}: rename one",
        )
        return places[0]

    def _unnamed(self, content: Content, side: str) -> list[int]:
        """The places of a side that nothing names, where there is only one way to take them."""
        if content.disagreement:
            return []
        filled = content.filled
        if len(self.wanted) == 1:
            return filled if content.noun == "column" or len(filled) == 1 else []
        # Information is symmetric, but a channel is not.
        if len(filled) != 2 or any(content.names) or any(self.wanted.values()) or self.is_pilots:
            return []
        return [filled[list(self.wanted).index(side)]]

    def _places(self, content: Content, side: str) -> list[int]:
        names = self.wanted[side] or names_of_side(content.names, side)
        if names and not self.wanted[side] and (others := similar_names(content.names, side)):
            raise UserError(
                f"{content.source}: {others[0]} may belong to {side} as {names[0]} does; "
                + self._advice(content, side)
            )
        if names or not (places := self._unnamed(content, side)):
            return list(dict.fromkeys(self._place(content, side, n) for n in names or [side]))
        for place in places if len(content.filled) > 1 else ():
            require(
                not _only_rises(content.read(place)),
                f"{content.source}: {content.label(place)} only rises, as a time or a row number "
                f"does; {self._advice(content, side)}",
            )
        return places

    def read(self, content: Content) -> dict[str, dict[str, Any]]:
        """Each side's columns or arrays, by their labels."""
        places = {side: self._places(content, side) for side in self.wanted}
        owners: dict[int, str] = {}
        for side, place in [(s, p) for s in places if s != "groups" for p in places[s]]:
            require(
                owners.setdefault(place, side) == side,
                f"{content.source}: {content.label(place)} is in both "
                f"{self.group}.{owners[place]} and {self.group}.{side}",
            )
        values = {place: content.read(place) for place in [*owners, *places.get("groups", [])]}
        if isinstance(content, Table) and ends_with_sums(list(values.values())):
            content.leave_out([len(content.lines) - 1], "the sum of the others")
            values = {place: column[:-1] for place, column in values.items()}
        return {side: {content.label(p): values[p] for p in own} for side, own in places.items()}
