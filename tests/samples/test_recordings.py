"""Captures as radios, oscilloscopes and sound cards save them."""

import json
import tarfile
import tracemalloc
import wave
from pathlib import Path

import numpy as np
import pytest
import sigmf
from scipy.io import savemat, wavfile

from semcomm.errors import UserError
from semcomm.samples import SampleFile, checked_capture, checked_samples

RNG = np.random.default_rng(0)
TX = RNG.choice([1, -1, 1j, -1j], 200).astype(np.complex64)
IQ = RNG.integers(-128, 128, (571, 2))  # whole numbers, which every type holds exactly
RX = (IQ @ [1, 1j]).astype(np.complex64)


@pytest.fixture(autouse=True)
def _beside_tx(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TX.tofile("tx.cf32")


def received(name, **keys):
    return SampleFile(x_path="tx.cf32", y_path=name, **keys).read().y.values


def save_sigmf(numbers, datatype, stem="rx", segments=({},), **fields):
    numbers.tofile(f"{stem}.sigmf-data")
    described = {"core:datatype": datatype, "core:version": "1.0.0"}
    described |= {f"core:{key}": value for key, value in fields.items()}
    captures = [{"core:sample_start": 100 * i} | own for i, own in enumerate(segments)]
    metadata = {"global": described, "captures": captures, "annotations": []}
    Path(f"{stem}.sigmf-meta").write_text(json.dumps(metadata))


@pytest.mark.parametrize(
    ("name", "kind", "zero"),
    [
        ("rx.cf32", "<f4", 0),
        ("rx.cfile", "<f4", 0),
        ("RX.FC64", "<f8", 0),
        ("rx.cs32", "<i4", 0),
        ("rx.2.4GHz.cs16", "<i2", 0),
        ("rx.sc8", "i1", 0),
        ("rx.cu8", "u1", 127.5),
        ("rx.cu16", "<u2", 32767.5),
    ],
)
def test_raw_iq_by_its_ending(name, kind, zero):
    stored = (IQ + np.ceil(zero)).astype(kind)
    stored.tofile(name)
    assert np.array_equal(received(name), stored - zero)
    assert np.array_equal(checked_capture("tx.cf32", Path(name)).y.values, stored - zero)


@pytest.mark.parametrize(("name", "kind"), [("rx.f32", "<f4"), ("rx.s16", "<i2"), ("rx.u8", "u1")])
def test_raw_real_samples(name, kind):
    abs(IQ[:, 0]).astype(kind).tofile(name)
    assert np.array_equal(received(name), abs(IQ[:, :1]))


def test_the_run_gives_both_lengths_and_tells_of_a_cut_sample():
    Path("rx.cf32").write_bytes(RX.tobytes()[:-3])
    source = SampleFile(x_path="tx.cf32", y_path="rx.cf32")
    assert np.array_equal(source.read().y.values, IQ[:-1])
    assert source.description.startswith("Read 200 and 570 rows")
    assert "rx.cf32 ends within a sample" in source.description


@pytest.mark.parametrize(("kind", "zero"), [("f4", 0), ("i2", 0), ("u1", 127.5)])
def test_wav_has_i_and_q_as_its_channels(kind, zero):
    stored = (IQ + np.ceil(zero)).astype(kind)
    wavfile.write("rx.wav", 48_000, stored)
    assert np.array_equal(received("rx.wav"), stored - zero)
    assert np.array_equal(received("rx.wav", y=2), stored[:, 1:] - zero)
    assert np.array_equal(SampleFile("rx.wav").read().x.values, stored[:, :1] - zero)


def test_a_wav_of_24_bits_that_was_cut_short():
    with wave.open("rx.wav", "wb") as file:
        file.setparams((1, 3, 48_000, 0, "NONE", ""))
        file.writeframes(IQ[:, :1].astype("<i4").view("u1")[:, :3].tobytes())
    Path("rx.wav").write_bytes(Path("rx.wav").read_bytes()[:-30])
    assert np.array_equal(received("rx.wav") / 256, IQ[:-10, :1])


@pytest.mark.parametrize("name", ["rx.sigmf-meta", "rx.sigmf-data"])
@pytest.mark.parametrize(
    ("kind", "datatype", "scale"), [("<f4", "cf32_le", 1), (">i2", "ci16_be", 2**15)]
)
def test_either_file_of_a_sigmf_pair(name, kind, datatype, scale):
    save_sigmf(IQ.astype(kind), datatype, segments=[{}, {}])
    source = SampleFile(x_path="tx.cf32", y_path=name)
    assert np.array_equal(source.read().y.values * scale, IQ)
    assert {file.name for file in source.files} == {"tx.cf32", "rx.sigmf-meta", "rx.sigmf-data"}
    assert "2 segments" in source.description


def test_a_sigmf_archive_and_two_channels():
    sigmf.fromarray(RX).tofile("rx.sigmf")
    assert np.array_equal(received("rx.sigmf"), IQ)
    save_sigmf(np.c_[RX, 2 * RX], "cf32_le", "both", num_channels=2)
    assert np.array_equal(received("both.sigmf-meta"), np.c_[IQ, 2 * IQ])
    x, y, *_ = SampleFile("both.sigmf-meta", x=2, y=1).read()
    assert np.array_equal(x.values, 2 * y.values)


def two_recordings():
    with tarfile.open("rx.sigmf", "w") as archive:
        for stem in "ab":
            save_sigmf(RX, "cf32_le", stem)
            archive.add(f"{stem}.sigmf-meta")
            archive.add(f"{stem}.sigmf-data")


def without(name):
    save_sigmf(RX, "cf32_le")
    Path(name).unlink()


def too_long():
    with open("rx.cu8", "wb") as file:
        file.truncate(2 * 10**8)


FAULTS = [
    ("rx.sigmf-data", lambda: without("rx.sigmf-meta"), "needs rx.sigmf-meta"),
    ("rx.sigmf-meta", lambda: without("rx.sigmf-data"), "needs its samples"),
    ("rx.sigmf-meta", lambda: save_sigmf(RX, "cf32_le", sha512="0" * 128), "hash"),
    ("rx.sigmf-meta", lambda: save_sigmf(RX, "complex"), "sigmf-meta file"),
    ("rx.sigmf", two_recordings, "2 recordings"),
    ("rx.sigmf.gz", lambda: sigmf.fromarray(RX).tofile("rx.sigmf.gz"), "unpack"),
    ("rx.bin", lambda: RX.tofile("rx.bin"), "such as .cf32"),
    ("rx.dat", lambda: RX.tofile("rx.dat"), "such as .cf32"),
    ("rx.cf32", lambda: IQ.astype("<i2").tofile("rx.cf32"), "NaN"),
    ("rx.cf32", Path("rx.cf32").touch, "0 rows"),
    ("rx.wav", lambda: RX.tofile("rx.wav"), "no .wav file"),
    ("rx.cu8", too_long, "over the limit"),
]


@pytest.mark.parametrize(("name", "save", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_fault_names_its_cause(name, save, message):
    save()
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        received(name)


BITS = np.r_[1, RNG.integers(2, size=399)]
DIGITS = "".join(map(str, BITS))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("bits.txt", lambda path: path.write_text(DIGITS + "\n")),
        ("bits.txt", lambda path: path.write_text(f"{DIGITS[:320]}\r\n{DIGITS[320:]}")),
        ("bits.csv", lambda path: np.savetxt(path, BITS, "%d")),
        ("bits.u8", BITS.astype("u1").tofile),
        ("bits.npy", lambda path: np.save(path, BITS.astype(bool))),
        ("bits.mat", lambda path: savemat(path, {"b": BITS.astype(bool)})),
    ],
)
def test_bits_keep_their_values(name, save):
    save(Path(name))
    assert np.array_equal(checked_capture(name, RX).x.values[:, 0], BITS)


@pytest.mark.parametrize("shape", [(14, 3276), (60, 64), (300, 12)])
def test_an_ofdm_grid_keeps_its_shape_and_its_empty_subcarriers(shape):
    grid = RNG.normal(size=(*shape, 2)) @ [1, 1j] * (np.arange(shape[1]) > 0)
    np.savez("grid.npz", x=grid, y=2 * grid)
    source = SampleFile("grid.npz")
    for samples in (source.read(), checked_capture(grid, 2 * grid)):
        assert np.array_equal(samples.y.values, (2 * grid).view(float))
    with pytest.raises(UserError, match="14 rows"):
        checked_samples(grid[:14], grid[:14])


@pytest.mark.parametrize(("name", "most"), [("rx.cf32", 1.4), ("rx.cs16", 1.6), ("", 0.4)])
def test_a_long_recording_is_held_once(name, most):
    rx = np.tile(RX, 2000)
    rx.tofile("rx.cf32")
    rx.view("f4").astype("<i2").tofile("rx.cs16")
    tracemalloc.start()
    try:
        checked_capture(TX, name or rx)
        assert tracemalloc.get_traced_memory()[1] < most * rx.nbytes
    finally:
        tracemalloc.stop()


def test_a_grid_of_few_ofdm_symbols_gets_a_rate(semcomm):
    tx, noise = np.random.default_rng(0).normal(size=(2, 40, 64, 2)) @ [1, 1j]
    np.savez("grid.npz", x=tx, y=tx + noise / 3)
    code, printed, _ = semcomm("task=mi data.path=grid.npz")
    assert code == 0
    rate = next(line for line in printed.splitlines() if line.startswith("rate "))
    assert float(rate.split()[1]) == pytest.approx(np.log(10), abs=0.1)
