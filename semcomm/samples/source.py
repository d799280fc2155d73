"""A file of pairs, and which of its columns or arrays are x and y."""

import csv
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from semcomm.errors import UserError, require
from semcomm.files import existing
from semcomm.samples.arrays import Samples, joined
from semcomm.samples.names import find
from semcomm.samples.table import find_header, read_columns

MAX_BYTES = 2**32

Names = str | Sequence[str] | None


def _listed(names: Names) -> list[str]:
    if names is None:
        return []
    return list(map(str, names)) if isinstance(names, list | tuple) else [str(names)]


class SampleFile:
    """Samples in one file, or x and y in a file each. Only `read` opens them."""

    group = "data"  # the config group that messages name

    def __init__(
        self,
        path: str | None = None,
        x: Names = None,
        y: Names = None,
        z: Names = None,
        x_path: str | None = None,
        y_path: str | None = None,
    ) -> None:
        wanted = {"x": _listed(x), "y": _listed(y)} | ({"z": _listed(z)} if z else {})
        self.wanted: dict[Path, dict[str, list[str]]] = {}
        for side, names in wanted.items():
            own = {"x": x_path, "y": y_path}.get(side)
            file = existing(own or path, f"{self.group}.{side + '_' if own else ''}path")
            require(file.is_file(), f"{self.group}.path: {file} is a folder; name a file")
            self.wanted.setdefault(file, {})[side] = names
        self.files = list(self.wanted)
        self.name = "+".join(file.name for file in self.files)
        self.description = ""  # one line on what `read` found

    def read(self) -> Samples:
        sides: dict[str, dict[str, np.ndarray]] = {}
        for path, wanted in self.wanted.items():
            sides |= zip(wanted, _Reader(path, wanted, self.group).read(), strict=True)
        source = " and ".join(map(str, self.files))
        samples = joined(sides, f"{source}: ", pilots=self.group == "channel")
        columns = "; ".join(f"{side} is {', '.join(names)}" for side, names in sides.items())
        self.description = f"Read {len(samples.x.values):,} rows of {source}: {columns}."
        return samples


class PilotFile(SampleFile):
    """Samples whose x is what was sent, as for `checked_pilots`."""

    group = "channel"


class _Reader:
    def __init__(self, path: Path, wanted: dict[str, list[str]], group: str) -> None:
        self.path, self.wanted, self.group = path, wanted, group
        self._require_small(self.path.stat().st_size)

    def _require_small(self, size: int) -> None:
        require(size <= MAX_BYTES, f"{self.path} is over the limit of {MAX_BYTES // 2**30} GiB")

    def _matches(self, names: Sequence[str]) -> int:
        return sum(any(map(len, find(names, wanted, side))) for side, wanted in self.wanted.items())

    def _places(self, names: Sequence[str], noun: str) -> list[list[int]]:
        """Where x's and y's columns are."""
        sides = []
        for side, wanted in self.wanted.items():
            found = find(names, wanted, side)
            for number, places in enumerate(found):
                if not places:
                    raise UserError(
                        f"{self.path} has no {noun} {wanted[number] if wanted else side}; "
                        f"set {self.group}.{side} from {', '.join(filter(None, names))[:400]}"
                    )
                require(
                    len(places) == 1,
                    f"{self.path} has {len(places)} {noun}s named {names[places[0]]}: rename one",
                )
            sides.append([places[0] for places in found])
        for place in set(sides[0]).intersection(p for side in sides[1:] for p in side):
            raise UserError(f"{noun} {names[place]} is in both {self.group}.x and {self.group}.y")
        return sides

    def _read_arrays(self) -> list[dict[str, np.ndarray]]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                self._require_small(sum(member.file_size for member in archive.infolist()))
            with np.load(self.path, allow_pickle=False) as file:
                names = file.files
                sides = self._places(names, "array")
                return [{f"array {names[p]}": file[names[p]] for p in side} for side in sides]
        except UserError:
            raise
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            raise UserError(
                f"{self.path} is no .npz file of numbers: save it with numpy.savez(path, x=x, y=y)"
            ) from None

    def _read_table(self) -> list[dict[str, np.ndarray]]:
        try:
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                require("\0" not in file.read(4096), self._not_text)
                file.seek(0)
                header = find_header(file, self._matches, self.path)
                names = [name.strip() for name in header.names]
                sides = self._places(names, "column")
                file.seek(0)
                columns = read_columns(file, header, [p for s in sides for p in s], self.path)
        except UnicodeDecodeError:
            raise UserError(self._not_text) from None
        except csv.Error as error:
            raise UserError(f"{self.path} is no table ({error}): look for an open quote") from None
        return [{f"column {names[p]}": columns[p] for p in side} for side in sides]

    @property
    def _not_text(self) -> str:
        return f"{self.path} is not UTF-8 text: save it as CSV in UTF-8, or as .npz"

    def read(self) -> list[dict[str, np.ndarray]]:
        return self._read_arrays() if self.path.suffix.lower() == ".npz" else self._read_table()
