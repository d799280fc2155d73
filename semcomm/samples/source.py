"""Samples from one file, or from a file for each side."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from semcomm.errors import require
from semcomm.files import existing
from semcomm.parts import Checked, Range
from semcomm.samples.arrays import Samples, Side, joined
from semcomm.samples.selection import WantedSides
from semcomm.samples.table import Table

Names = str | int | Sequence[str | int] | None


def _listed(names: Names) -> list[str]:
    if names is None:
        return []
    return [str(names)] if isinstance(names, str | int | float) else list(map(str, names))


def _file(path: str | Path | None, key: str) -> Path:
    file = existing(path, key)
    require(file.is_file(), f"{key}: {file} is a folder; name a file")
    return file


class SampleFile(Checked):
    """Samples in one file, or x and y in a file each. `read()` opens and checks them.

    It returns `(x, y, z, groups)`. Each side's `values` are floats with a row for each sample, in
    which a complex column is two real ones, and labels are numbered. Afterwards `description`
    says in one line what was read and what was left out. A file that could be read in two ways
    raises a `UserError` that names the cause.

    Columns are given by the names of columns or arrays, or by their numbers from 1.

    Args:
        path: A table, a NumPy, MATLAB or HDF5 file, or a recording: SigMF, WAV, or raw samples
            whose ending gives their type, such as `.cf32`.
        x: The columns of x, or of what was sent. By default, those named like `x`, `x1` or `x_re`.
        y: The same for y, or for what was received.
        z: Columns to condition on. Of a capture, what the receiver knows.
        x_path: A file for x alone, in place of `path`. `z` and `groups` may be in it too.
        y_path: A file for y alone. In a capture it may have any other length than x.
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
            self.paths[side] = _file(given[side] or path, key)
        self.files = list(dict.fromkeys(self.paths.values()))
        self.name = "+".join(file.name for file in self.files)
        self.description = ""  # one line on what `read` found

    def read(self) -> Samples:
        """The checked samples. `files` then also has the other file of a SigMF pair."""
        found: dict[str, dict[str, Any]] = {}
        paths, notes, skipped_lines = dict.fromkeys(self.paths.values()), [], set()
        for path in paths:
            wanted = {side: own for side, own in self.wanted.items() if self.paths[side] == path}
            selection = WantedSides(wanted, self.group, self.is_pilots)
            content = selection.open(path)
            suffix = f" of {content.source}" * (len(paths) > 1)
            for side, columns in selection.read(content).items():
                found[side] = {label + suffix: values for label, values in columns.items()}
            notes += content.notes
            self.files = list(dict.fromkeys([*self.files, *content.files]))
            if isinstance(content, Table) and len(steps := np.diff(content.lines)):
                skipped_lines.add(np.flatnonzero(steps > steps.min()).tobytes())
        require(
            len(skipped_lines - {b""}) < 2,
            f"{self.name}: the files skip lines in different places, so their rows may not pair up",
        )
        source = content.source * (len(paths) == 1)
        samples = joined(found, source and f"{source}: ", self.is_pilots, not self.is_pilots)
        parts = [
            _described(side, list(found[side]), getattr(samples, side)) for side in self.wanted
        ]
        lengths = " and ".join(dict.fromkeys(f"{len(side.values):,}" for side in samples[:2]))
        rows = f"Read {lengths} rows" + (source and f" of {source}")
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


def checked_capture(tx: Any, rx: Any, z: Any = None) -> Samples:
    """As `checked_samples`, but tx and rx may differ in length, or have a row for each stream.

    Each side may also be the path of a file that holds it alone.
    """
    sides = {}
    for side, name, given in (("x", "tx", tx), ("y", "rx", rx), ("z", "z", z)):
        if isinstance(given, str | PathLike):
            selection = WantedSides({side: []})
            content = selection.open(_file(Path(given), name))
            columns = selection.read(content)[side]
            sides[side] = {f"{label} of {content.source}": v for label, v in columns.items()}
        elif given is not None or side != "z":
            sides[side] = {name: given}
    return joined(sides, "", any_lengths=True)
