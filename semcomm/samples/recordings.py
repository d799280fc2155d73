"""Signals as radios, oscilloscopes and sound cards save them: raw samples, WAV and SigMF."""

import tarfile
import warnings
from pathlib import Path

import numpy as np

from semcomm.errors import require
from semcomm.samples.arrays import require_size
from semcomm.samples.content import Stored

# The type of one number, by the file's ending. A complex sample is I and then Q.
COMPLEX_TYPES = {
    **dict.fromkeys([".cf32", ".fc32", ".cfile", ".complex64"], "<f4"),
    **dict.fromkeys([".cf64", ".fc64", ".complex128"], "<f8"),
    **dict.fromkeys([".cs32", ".ci32", ".sc32"], "<i4"),
    **dict.fromkeys([".cs16", ".ci16", ".sc16"], "<i2"),
    **dict.fromkeys([".cs8", ".ci8", ".sc8"], "i1"),
    ".cu16": "<u2",
    ".cu8": "u1",
}
REAL_TYPES = {
    **dict.fromkeys([".f32", ".rf32"], "<f4"),
    **dict.fromkeys([".f64", ".rf64"], "<f8"),
    **dict.fromkeys([".s16", ".i16", ".ri16"], "<i2"),
    **dict.fromkeys([".s8", ".i8", ".ri8"], "i1"),
    **dict.fromkeys([".u8", ".ru8"], "u1"),
}


def _centred(counts: np.ndarray) -> np.ndarray:
    """A converter's unsigned counts have their zero halfway up."""
    middle = np.iinfo(counts.dtype).max / 2
    return np.subtract(counts, middle, dtype=np.float32)


def _raw(path: Path) -> dict[str, Stored]:
    ending = path.suffix.lower()
    parts, kind = 1 + (ending in COMPLEX_TYPES), np.dtype((COMPLEX_TYPES | REAL_TYPES)[ending])
    count, spare = divmod(path.stat().st_size, parts * kind.itemsize)

    def load() -> np.ndarray:
        numbers = np.fromfile(path, kind, parts * count)
        if parts == 1:
            return numbers
        numbers = _centred(numbers) if kind.kind == "u" else numbers
        numbers = numbers.astype(np.result_type(kind, np.float32), copy=False)
        return numbers.view(np.result_type(numbers, np.complex64))

    note = f"{path.name} ends within a sample, which is left out" * bool(spare)
    return {"samples": Stored((count,), load, parts * kind.itemsize, note)}


def _wav(path: Path) -> dict[str, Stored]:
    """A column for each channel, so I and Q are the left and the right."""
    from scipy.io import wavfile

    require_size(path, size=path.stat().st_size)
    # Recorders add chunks of their own, and one that is stopped leaves a wrong length behind.
    with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
        samples = wavfile.read(path)[1]
    samples = _centred(samples) if samples.dtype.kind == "u" else samples
    return {"samples": Stored(samples.shape, lambda: samples, samples.itemsize)}


def _sigmf(path: Path) -> dict[str, Stored]:
    import sigmf

    is_archive = path.suffix.lower() == ".sigmf"
    metadata = path if is_archive else path.with_suffix(".sigmf-meta")
    require(metadata.is_file(), f"{path} needs {metadata.name} beside it, which gives its type")
    if is_archive:
        with tarfile.open(path, "r:") as archive:
            count = sum(name.endswith(".sigmf-meta") for name in archive.getnames())
        require(count == 1, f"{path} holds {count} recordings: unpack it, and name one")

    def opened(verify: bool) -> sigmf.SigMFFile:
        with warnings.catch_warnings(action="ignore"):  # about annotations and older versions
            return sigmf.fromfile(metadata, skip_checksum=not verify)

    recording = opened(verify=False)
    require(recording.data_file, f"{path} needs its samples beside it, in {path.stem}.sigmf-data")
    segments = recording.get_captures()
    require(
        not any(segment.get("core:header_bytes") for segment in segments[1:]),
        f"{path} has headers among its samples: save it as a conforming SigMF recording",
    )
    has_checksum = bool(recording.get_global_field("core:sha512"))
    stored = Stored(
        (recording.sample_count, recording.num_channels),
        lambda: opened(has_checksum).read_samples(),
        recording.get_sample_size(),
        f"the {len(segments)} segments of {path.name} are joined" * (len(segments) > 1),
        (metadata, recording.data_file),
    )
    return {"samples": stored}


READERS = {
    **dict.fromkeys(COMPLEX_TYPES | REAL_TYPES, _raw),
    **dict.fromkeys([".sigmf", ".sigmf-meta", ".sigmf-data"], _sigmf),
    ".wav": _wav,
}
