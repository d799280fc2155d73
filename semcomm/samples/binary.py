"""The arrays of NumPy, MATLAB and HDF5 files. Their shapes are known before any is loaded."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from semcomm.errors import UserError, explain, require
from semcomm.samples.arrays import MIN_ROWS, has_signals_in_rows, require_size
from semcomm.samples.content import Content, Stored

MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint")


def in_memory(array: np.ndarray) -> Stored:
    return Stored(array.shape, partial(np.array, array), array.itemsize)


def _npy(path: Path) -> dict[str, Stored]:
    array = np.lib.format.open_memmap(path, "r")
    if array.dtype.names:
        return {name: in_memory(array[name]) for name in array.dtype.names}
    return {path.stem: in_memory(array)}


def _npz(path: Path) -> dict[str, Stored]:
    def load(member: str) -> np.ndarray:
        with ZipFile(path) as archive, archive.open(member) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    arrays = {}
    with ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as file:
                is_first = np.lib.format.read_magic(file) == (1, 0)
                read = getattr(np.lib.format, f"read_array_header_{1 if is_first else 2}_0")
                shape, _, kind = read(file)
            arrays[member.removesuffix(".npy")] = Stored(
                shape, partial(load, member), kind.itemsize
            )
    return arrays


def _hdf5(path: Path) -> dict[str, Stored]:
    import h5py

    def load(name: str) -> np.ndarray:
        with h5py.File(path) as file:
            kind = np.asarray(file[name].attrs.get("MATLAB_class", "")).astype(str).item()
            require(not kind or kind.startswith(MATLAB_NUMBERS), _not_numbers(path, name, kind))
            array = file[name][()]
        if array.dtype.names == ("real", "imag"):
            array = array["real"] + 1j * array["imag"]
        array = array.astype(bool) if kind == "logical" else array
        return array.T if kind else array  # MATLAB stores its axes in reverse

    def add(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and not name.startswith("#"):
            shape = (item.shape or ())[:: -1 if "MATLAB_class" in item.attrs else 1]
            arrays[name.replace("/", ".")] = Stored(shape, partial(load, name), item.dtype.itemsize)

    arrays: dict[str, Stored] = {}
    with h5py.File(path) as file:
        file.visititems(add)
    return arrays


def _not_numbers(path: Path, name: str, kind: str) -> str:
    return f"{path}: {name} is a MATLAB {kind}; save it as an array of numbers, or use writetable"


def _fields(name: str, value: Any) -> dict[str, Stored]:
    """The arrays in a struct, named as in MATLAB: capture.tx."""
    value = np.asarray(value)
    if not (value.dtype.names and value.size == 1):
        return {name: in_memory(value)}
    inner = (_fields(f"{name}.{field}", value[field].item()) for field in value.dtype.names)
    return {key: stored for found in inner for key, stored in found.items()}


def _mat(path: Path) -> dict[str, Stored]:
    from scipy import io, sparse

    with path.open("rb") as file:
        start = file.read(10)
    require(not start.startswith(b"#"), f"{path} is in Octave's text format: save it with -v7")
    if start.startswith(b"\x89HDF") or io.matlab.matfile_version(path)[0] == 2:
        return _hdf5(path)

    def load(name: str, kind: str) -> np.ndarray:
        array = io.loadmat(path, variable_names=[name])[name]
        if kind == "cell":
            is_plain = all(np.size(cell) == 1 for cell in array.flat)
            require(is_plain, _not_numbers(path, name, "cell array of arrays"))
            return np.reshape([cell.item() for cell in array.flat], array.shape)
        array = array.toarray() if sparse.issparse(array) else array
        return array.astype(bool) if kind == "logical" else array

    try:
        listed = io.whosmat(path)
    except TypeError:  # at a table, a string or another object, so the rest are listed one by one
        listed = []
        with path.open("rb") as file:
            for _, variable in io.matlab.varmats_from_mat(file):
                with suppress(TypeError):
                    listed += io.whosmat(variable)
        listed = [entry for entry in listed if not entry[0].startswith("__")]
        require(listed, _not_numbers(path, "each variable", "object"))
    arrays: dict[str, Stored] = {}
    for name, shape, kind in listed:
        if kind == "struct" and math.prod(shape) == 1:
            arrays |= _fields(name, load(name, kind))
        else:
            arrays[name] = Stored(shape, partial(load, name, kind))
    return arrays


READERS = {".npy": _npy, ".npz": _npz, ".mat": _mat, ".h5": _hdf5, ".hdf5": _hdf5}


class Arrays(Content):
    """The named arrays of one file, as its format's `reader` lists them."""

    noun = "array"

    def __init__(self, path: Path, reader: Callable[[Path], dict[str, Stored]]) -> None:
        self.path, self.source = path, str(path)
        with self._reading():
            found = reader(path)
        require(found, f"{path} holds no arrays")
        self.names, self.stored = list(found), list(found.values())
        self.notes = [stored.note for stored in self.stored if stored.note]
        self.files = tuple(file for stored in self.stored for file in stored.files)

    @property
    def filled(self) -> list[int]:
        """Unlike a sampling rate or a date beside the samples."""
        sizes = [math.prod(stored.shape) for stored in self.stored]
        least = min(MIN_ROWS, max(sizes))
        return [place for place, size in enumerate(sizes) if size >= least]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except Exception as error:  # each library has its own errors for a damaged file
            raise UserError(
                f"{self.path} is no {self.path.suffix} file of numbers ({explain(error)})"
            ) from None

    def load(self, place: int) -> np.ndarray:
        shape, load, item_bytes, *_ = self.stored[place]
        count = math.prod(shape)
        source = f"{self.source}: {self.label(place)}"
        require_size(source, max(shape, default=0), count, count * item_bytes)
        with self._reading():
            return load()

    def read(self, place: int) -> np.ndarray:
        array = self.load(place)
        if array.ndim == 2 and len(array) == 1:
            return array.T
        if has_signals_in_rows(array):
            self.notes.append(f"{self.names[place]} is transposed")
            return array.T
        return array


class Columns(Content):
    """The columns of a file's only array, which go by number."""

    def __init__(self, arrays: Arrays) -> None:
        array = arrays.read(arrays.filled[0])
        self.source, self.notes, self.files = arrays.source, arrays.notes, arrays.files
        require(0 < array.ndim <= 2, f"{self.source} has shape {array.shape}; a table has two axes")
        self.array = array[:, None] if array.ndim == 1 else array
        self.names = [""] * self.array.shape[1]

    def read(self, place: int) -> np.ndarray:
        return self.array[:, place]
