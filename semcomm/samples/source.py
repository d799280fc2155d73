"""Files of samples, and which of their columns or arrays are x, y and z."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from semcomm.errors import UserError, require
from semcomm.files import existing
from semcomm.parts import Checked, Range
from semcomm.samples.arrays import Samples, Side, joined
from semcomm.samples.binary import READERS, Arrays, Columns
from semcomm.samples.layout import Matches
from semcomm.samples.names import family, find, strays
from semcomm.samples.summaries import ends_with_sums
from semcomm.samples.table import Table
from semcomm.samples.unpack import WORKBOOKS, sheets_of, text_of

Names = str | int | Sequence[str | int] | None
Content = Table | Arrays | Columns


def open_file(path: Path, matches: Matches) -> Table | Arrays:
    """By the file's suffix. Of a workbook's sheets, only one may have a header that `matches`."""
    if path.suffix.lower() in READERS:
        return Arrays(path)
    if path.suffix.lower() not in WORKBOOKS:
        return Table(text_of(path), str(path), matches)
    sheets = sheets_of(path)
    require(sheets, f"{path} holds no numbers")
    chosen = list(sheets)
    if len(sheets) > 1:
        heads = {name: text[: 2**16].decode(errors="ignore") for name, text in sheets.items()}
        rows = {name: [s.split("\t") for s in head.split("\n")] for name, head in heads.items()}
        chosen = [name for name in sheets if any(map(matches, rows[name]))]
    require(
        len(chosen) == 1,
        f"{path} has the sheets {', '.join(chosen or sheets)}: save the one to read by itself",
    )
    return Table(sheets[chosen[0]], f"{path} (sheet {chosen[0]})", matches, "\t")


def _listed(names: Names) -> list[str]:
    if names is None:
        return []
    return [str(names)] if isinstance(names, str | int | float) else list(map(str, names))


def _is_clock(values: Any) -> bool:
    is_real = isinstance(values, np.ndarray) and values.dtype.kind in "iuf"
    return is_real and values.size == len(values) > 1 and bool((np.diff(values.ravel()) > 0).all())


class SampleFile(Checked):
    """Samples in one file, or x and y in a file each. Only `read` opens them.

    Columns are given by the names of columns or arrays, or by their numbers from 1.

    Args:
        path: A table, or a NumPy, MATLAB or HDF5 file, with a row for each sample.
        x: The columns of x, or of what was sent. By default, those named like `x`, `x1` or `x_re`.
        y: The same for y, or for what was received.
        z: Columns to condition on. Of a capture, what the receiver knows.
        x_path: A file for x alone, in place of `path`. `z` and `groups` may be in it too.
        y_path: A file for y alone.
        groups: Columns that name the subject, site or device of each row.
        samples_per_symbol: Of a capture. Like the next two, it is found if it isn't given.
        delay: How many symbols late the capture's y is.
        bits_per_symbol: Where a capture's x is a stream of bits.

    Examples:
        >>> import semcomm, pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     file = pathlib.Path(folder, "pairs.csv")
        ...     _ = file.write_text("sent,heard\\n" + "0,0.1\\n1,0.8\\n" * 50)
        ...     samples = semcomm.SampleFile(str(file), x="sent", y="heard").read()
        >>> samples.y.values.shape
        (100, 1)
    """

    group = "data"  # the config group that messages name
    is_pilots = False

    def __init__(
        self,
        path: str | None = None,
        x: Names = None,
        y: Names = None,
        z: Names = None,
        x_path: str | None = None,
        y_path: str | None = None,
        groups: Names = None,
        samples_per_symbol: Annotated[float | None, Range(1, 1024)] = None,
        delay: float | None = None,
        bits_per_symbol: Annotated[int | None, Range(1, 16)] = None,
    ) -> None:
        self.hints = {
            "samples_per_symbol": samples_per_symbol,
            "delay": delay,
            "bits_per_symbol": bits_per_symbol,
        }
        further = {side: _listed(n) for side, n in (("z", z), ("groups", groups)) if _listed(n)}
        self.wanted = {"x": _listed(x), "y": _listed(y)} | further
        given = {"x": x_path, "y": y_path} | dict.fromkeys(further, None if path else x_path)
        require(
            not (path and x_path and y_path) or further,
            f"set {self.group}.path, or {self.group}.x_path and {self.group}.y_path, but not all",
        )
        self.paths: dict[str, Path] = {}
        for side in self.wanted:
            is_own = given[side] or (not path and (x_path or y_path))
            key = f"{self.group}.{side}_path" if is_own else f"{self.group}.path"
            self.paths[side] = file = existing(given[side] or path, key)
            require(file.is_file(), f"{key}: {file} is a folder; name a file")
        self.files = list(dict.fromkeys(self.paths.values()))
        self.name = "+".join(file.name for file in self.files)
        self.description = ""  # one line on what `read` found

    def _open(self, path: Path, sides: list[str]) -> Content:
        def has(names: list[str], side: str) -> bool:
            return all(
                find(names, name) for name in self.wanted[side] or family(names, side) or [side]
            )

        content = open_file(path, lambda names: sum(has(names, side) for side in sides))
        if isinstance(content, Arrays):
            wanted = [name for side in sides for name in self.wanted[side]]
            is_named = wanted and all(find(content.names, name) for name in wanted)
            if len(content.filled) == 1 and not is_named and (wanted or len(sides) > 1):
                has_both = not wanted and all(has(content.names, side) for side in sides)
                is_numbered = all(name.isdecimal() for name in wanted)
                return Columns(content) if is_numbered and not has_both else content
        elif content.starts_with_numbering:
            # It is a sample only if its numbers come again, or start a count.
            columns = (
                column.to_numpy() for _, column in content.frame.select_dtypes(float).items()
            )
            if any(c[0] not in c[1:] and not _is_clock(c) and not np.isnan(c[0]) for c in columns):
                content.leave_out([0], "a header")
        return content

    def _choices(self, content: Content, side: str) -> str:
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
        require(places, f"{lacks}: {self._choices(content, side)}")
        require(
            len(places) == 1,
            f"{content.source} has {len(places)} {content.noun}s named {name}: rename one",
        )
        return places[0]

    def _unnamed(self, content: Content, side: str, sides: list[str]) -> list[int]:
        """The places of a side that nothing names, where there is only one way to take them."""
        if content.disagreement:
            return []
        if len(sides) == 1:
            return content.filled if content.noun == "column" or len(content.filled) == 1 else []
        is_bare = not any(content.names)
        # Information is symmetric, but a channel is not.
        if is_bare and len(content.filled) == 2 and not any(self.wanted.values()):
            return [] if self.is_pilots else [content.filled[sides.index(side)]]
        return []

    def _places(self, content: Content, side: str, sides: list[str]) -> list[int]:
        wanted = self.wanted[side] or family(content.names, side)
        if wanted and not self.wanted[side] and (others := strays(content.names, side)):
            raise UserError(
                f"{content.source}: {others[0]} may belong to {side} as {wanted[0]} does; "
                + self._choices(content, side)
            )
        if wanted or not (places := self._unnamed(content, side, sides)):
            return list(dict.fromkeys(self._place(content, side, n) for n in wanted or [side]))
        for place in places if len(content.filled) > 1 else ():
            require(
                not _is_clock(content.read(place)),
                f"{content.source}: {content.label(place)} only rises, as a time or a row number "
                f"does; {self._choices(content, side)}",
            )
        return places

    def _read(self, content: Content, sides: list[str]) -> dict[str, dict[str, Any]]:
        places = {side: self._places(content, side, sides) for side in sides}
        owners: dict[int, str] = {}
        for side, place in [(s, p) for s in sides if s != "groups" for p in places[s]]:
            require(
                owners.setdefault(place, side) == side,
                f"{content.source}: {content.label(place)} is in both "
                f"{self.group}.{owners[place]} and {self.group}.{side}",
            )
        values = {place: content.read(place) for place in [*owners, *places.get("groups", [])]}
        if isinstance(content, Table) and ends_with_sums(list(values.values())):
            content.leave_out([len(content.lines) - 1], "the sum of the others")
            values = {place: column[:-1] for place, column in values.items()}
        suffix = f" of {content.source}" * (len(self.files) > 1)
        return {
            side: {content.label(p) + suffix: values[p] for p in places[side]} for side in sides
        }

    def read(self) -> Samples:
        found: dict[str, dict[str, Any]] = {}
        notes, gaps = [], set()
        for path in self.files:
            sides = [side for side in self.wanted if self.paths[side] == path]
            content = self._open(path, sides)
            found |= self._read(content, sides)
            notes += content.notes
            if isinstance(content, Table) and len(steps := np.diff(content.lines)):
                gaps.add(np.flatnonzero(steps > steps.min()).tobytes())
        require(
            len(gaps - {b""}) < 2,
            f"{self.name}: the files skip lines in different places, so their rows may not pair up",
        )
        source = f"{content.source}" * (len(self.files) == 1)
        samples = joined(found, source and f"{source}: ", self.is_pilots, not self.is_pilots)
        parts = [
            _described(side, list(found[side]), getattr(samples, side)) for side in self.wanted
        ]
        rows = f"Read {len(samples.x.values):,} rows" + (source and f" of {source}")
        self.description = f"{rows}: {'; '.join(parts + notes)}."
        return samples


class PilotFile(SampleFile):
    """Samples whose x is what was sent, as for `checked_pilots`."""

    group = "channel"
    is_pilots = True


def _described(name: str, labels: list[str], side: Side | np.ndarray) -> str:
    shown = ", ".join(labels if len(labels) <= 6 else [*labels[:3], "…", labels[-1]])
    if isinstance(side, np.ndarray):
        return f"{shown} names {side.max() + 1:,} groups"
    counts = {"real": (~side.is_label).sum(), "of labels": side.is_label.sum()}
    kinds = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    return f"{name} is {shown} ({kinds})"
