import json

import h5py
import numpy as np
import pytest
import sigmf
from scipy.io import wavfile

from pyneuro import modulation
from pyneuro.modulation import Frames, frames, read_frames, read_recording, recordings

TONE = 0.8 * np.exp(2j * np.pi * 0.01 * np.arange(500))
PAIRS = np.stack([TONE.real, TONE.imag], axis=1)


def stored(code):
    kind = np.dtype(code)
    if kind.kind == "f":
        return PAIRS.astype(kind)
    half = 2 ** (8 * kind.itemsize - 1)
    return np.round(PAIRS * half + (half - 0.5) * (kind.kind == "u")).astype(kind)


def write_sigmf(stem, datatype, code, **fields):
    stored(code).tofile(f"{stem}.sigmf-data")
    about = {"core:datatype": datatype, "core:version": "1.2.0", "core:sample_rate": 2e6} | fields
    captures = [{"core:sample_start": 0, "core:frequency": 433.92e6}]
    meta = stem.with_suffix(".sigmf-meta")
    meta.write_text(json.dumps({"global": about, "captures": captures, "annotations": []}))
    return meta


@pytest.mark.parametrize(
    ("suffix", "code"),
    [
        ("cfile", "<f4"),
        ("COMPLEX", "<f4"),
        ("cf64", "<f8"),
        ("cs16", "<i2"),
        ("complex32u", "<u2"),
        ("complex16s", "i1"),
        ("cu8", "u1"),
    ],
)
def test_raw_files(tmp_path, suffix, code):
    path = tmp_path / f"tone.{suffix}"
    path.write_bytes(stored(code).tobytes() + b"\0")  # the recorder stopped within a sample
    np.testing.assert_allclose(read_recording(path).samples, TONE, atol=0.006)
    other = path.rename(tmp_path / "tone.bin")
    np.testing.assert_allclose(read_recording(other, format=suffix).samples, TONE, atol=0.006)


@pytest.mark.parametrize(
    ("datatype", "code"),
    [("cf32_le", "<f4"), ("cf64_be", ">f8"), ("ci16_be", ">i2"), ("ci8", "i1"), ("cu8", "u1")],
)
def test_sigmf_by_any_of_its_names(tmp_path, datatype, code):
    meta = write_sigmf(tmp_path / "tone", datatype, code)
    sigmf.fromfile(meta).archive(tmp_path / "packed.sigmf")
    for name in ("tone", "tone.sigmf-meta", "tone.sigmf-data", "packed.sigmf"):
        recording = read_recording(tmp_path / name)
        np.testing.assert_allclose(recording.samples, TONE, atol=0.012)
        assert (recording.sample_rate, recording.frequency) == (2e6, 433.92e6)


def test_two_real_channels_are_i_and_q(tmp_path):
    wavfile.write(tmp_path / "tone.wav", 48000, stored("<i2"))
    np.save(tmp_path / "pairs.npy", PAIRS)
    np.save(tmp_path / "complex.npy", TONE[None])
    write_sigmf(tmp_path / "tone", "ri16_le", "<i2", **{"core:num_channels": 2})
    for name in ("tone.wav", "pairs.npy", "complex.npy", "tone.sigmf-meta"):
        np.testing.assert_allclose(read_recording(tmp_path / name).samples, TONE, atol=1e-4)


def test_bad_recordings_are_named(tmp_path, monkeypatch):
    def refused(name, message, content=None):
        if content is not None:
            (tmp_path / name).write_bytes(content)
        with pytest.raises(ValueError, match=f"{name}: .*{message}"):
            read_recording(tmp_path / name)

    refused("a.bin", "Give the format", b"1234")
    refused("a.cf32", "empty", b"")
    refused("a.cf32", "Sample 1 is NaN", np.array([1, np.nan], "F").tobytes())
    refused("a.wav", "", b"RIFF")
    refused("a.npy", "", b"")
    refused("a.sigmf", "not a valid SigMF", b"text")
    refused("a.sigmf-data", "sigmf-meta file is missing", b"1234")
    refused("a.sigmf-meta", "not a valid SigMF", b"[]")
    refused(write_sigmf(tmp_path / "real", "rf32_le", "<f4").name, "1 channel.* of rf32_le")
    write_sigmf(tmp_path / "b", "cf32_le", "<f4").with_suffix(".sigmf-data").unlink()
    refused("b.sigmf-meta", "sigmf-data file is missing")
    monkeypatch.setattr(recordings, "MAX_SAMPLES", 100)
    refused("long.cu8", "the limit is 100", bytes(202))


def test_frames_come_back_from_their_file(tmp_path):
    made = modulation.generate_frames("QPSK,GMSK,noise", 5, length=64, rng=0)
    modulation.write_frames(made, tmp_path / "frames.h5")
    read = read_frames(tmp_path / "frames.h5")
    assert read.classes == made.classes
    for name in ("iq", "labels", "snr_db"):
        assert np.array_equal(getattr(read, name), getattr(made, name))


@pytest.fixture
def radioml(tmp_path):
    """Sorted by class and then by SNR, with no names, as RadioML 2018.01A is."""
    labels, snr = np.repeat(np.arange(24), 40), np.tile(np.repeat([-20, 0, 10, 30], 10), 24)
    with h5py.File(tmp_path / "radioml.hdf5", "w") as file:
        file["X"] = np.broadcast_to(np.stack([labels, snr], 1)[:, None], (960, 16, 2)).astype("f")
        file["Y"], file["Z"] = np.eye(24, dtype=np.int64)[labels], snr[:, None]
    return tmp_path / "radioml.hdf5"


def test_a_part_of_radioml_covers_every_class_and_snr(radioml):
    part = read_frames(radioml, max_frames=96)
    assert np.array_equal(part.iq[:, 0], part.labels + 1j * part.snr_db)
    assert len(set(part.iq[:, 0])) == 96
    assert [part.classes[at] for at in (0, 3, 12, 23)] == ["OOK", "BPSK", "16QAM", "OQPSK"]


def test_bad_frame_files_are_named(radioml, monkeypatch):
    with pytest.raises(ValueError, match="24 classes, but 2 are named"):
        read_frames(radioml, classes=["a", "b"])
    monkeypatch.setattr(frames, "MAX_BYTES", 1280)
    with pytest.raises(ValueError, match="Read up to 10 of them"):
        read_frames(radioml)
    with h5py.File(radioml, "a") as file:
        del file["Y"]
    with pytest.raises(ValueError, match="their classes as Y"):
        read_frames(radioml)
    radioml.write_bytes(radioml.read_bytes()[:999])
    with pytest.raises(ValueError, match="not an HDF5 file, or is cut short"):
        read_frames(radioml)


def test_frames_take_every_usual_layout():
    for layout in (TONE[None], PAIRS[None], PAIRS.T[None]):
        np.testing.assert_allclose(Frames(layout, [0], ["a"]).iq, TONE[None], atol=1e-6)
    with pytest.raises(ValueError, match=r"Got float64 with shape \(1, 500\)"):
        Frames(TONE.real[None], [0], ["a"])
    with pytest.raises(ValueError, match="Sample 2 of frame 0"):
        Frames([[1j, 0, np.inf]], [0], ["a"])
    with pytest.raises(ValueError, match="from 0 to 0"):
        Frames(TONE[None], [1], ["a"])
