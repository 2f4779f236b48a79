"""The shipped network, on fresh frames and on recordings that the generator did not make."""

from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from pyneuro import modulation
from tests.modulation.signals import noise, record, transmit


@pytest.fixture(scope="module")
def shipped():
    return modulation.load()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def labels(shipped):
    return lambda x: [burst.label for burst in modulation.classify(x, shipped)]


def test_size_and_accuracy(shipped):
    assert (Path(modulation.__file__).parent / "default.safetensors").stat().st_size < 500_000
    assert (
        modulation.evaluate(shipped, modulation.generate_frames(None, 60, rng=77)).accuracy > 0.98
    )
    weakest = modulation.generate_frames(None, 40, snr_db=10, rng=78)
    assert modulation.evaluate(shipped, weakest).accuracy > 0.95


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ask.complex", ["OOK"]),
        ("fsk.complex", ["2FSK"]),
        ("ook_overshoot.complex16s", ["OOK"] * 5),
    ],
)
def test_public_recordings(public_data, labels, name, expected):
    assert labels(public_data / "radio" / name) == expected


def test_each_burst_has_its_own_rate_carrier_and_modulation(shipped, rng):
    sent = [
        ("QPSK", 400, 25, 0.11, {"roll_off": 0.35}),
        ("2FSK", 120, 100, -0.2, {"index": 4}),
        ("OOK", 100, 150, 0.02, {}),
        ("16QAM", 900, 5, -0.05, {"roll_off": 0.25}),
        ("GMSK", 300, 40, 0.3, {"index": 0.5, "bt": 0.35}),
        ("4FSK", 300, 30, 0.0, {}),
        ("BPSK", 100, 60, 0.49, {}),
        ("8FSK", 400, 50, 0.1, {}),
    ]
    parts = [transmit(rng, *one[:3], carrier=one[3], **one[4]) for one in sent]
    x, spans = record(rng, parts, snr_db=18, pause=8000, offset=0.3 - 0.1j)
    bursts = modulation.classify(x * 1e-4, shipped)
    assert [burst.modulation for burst in bursts] == [one[0] for one in sent]
    for burst, span, one in zip(bursts, spans, sent, strict=True):
        slack = 6 * one[2] if one[0] == "OOK" else 40  # it may begin or end with zeros
        np.testing.assert_allclose((burst.start, burst.stop), span, atol=slack)
        assert burst.centre == pytest.approx(one[3], abs=0.2 * burst.bandwidth)


@pytest.mark.parametrize(
    ("name", "samples", "options"),
    [
        ("OOK", 40, {}),
        ("BPSK", 40, {}),
        ("64QAM", 8, {"roll_off": 0.3}),
        ("16QAM", 90, {"roll_off": 0.3}),
        ("GMSK", 100, {"index": 0.5, "bt": 0.4}),
    ],
)
def test_a_signal_that_never_stops_at_exactly_the_centre(labels, rng, name, samples, options):
    x, _ = record(rng, [transmit(rng, name, 600, samples, **options)], pause=0)
    assert labels(x) == [name]


@pytest.mark.parametrize("name", modulation.MODULATIONS)
def test_one_long_frame_of_the_generator(labels, name):
    assert labels(modulation.generate(name, 1, length=8192, rng=3)[0]) == [name]


def test_awkward_packets(labels, rng):
    seldom = transmit(rng, "2FSK", 400, 60, index=6, bits=(np.arange(400) % 16 == 0).astype(int))
    mostly_on = transmit(
        rng, "OOK", 400, 60, carrier=0.1, bits=(np.arange(400) % 8 > 0).astype(int)
    )
    assert labels(record(rng, [seldom, mostly_on], pause=30_000)[0]) == ["2FSK", "OOK"]
    packet = transmit(rng, "2FSK", 200, 200, carrier=0.07, index=2)
    assert labels(record(rng, [packet], snr_db=-3, pause=50_000)[0]) == ["2FSK"]
    assert labels(record(rng, [packet], snr_db=np.inf)[0]) == ["2FSK"]
    assert labels(record(rng, [packet], offset=4)[0]) == ["2FSK"]
    assert labels(np.pad(record(rng, [packet, packet], pause=20_000)[0], 20_000)) == ["2FSK"] * 2


def test_noise_is_not_a_modulation(labels, rng):
    white = noise(rng, 100_000)
    narrow = signal.lfilter(*signal.butter(5, 0.03), white)
    quantised = np.round(white.view(float)).view(complex)
    gated = record(rng, [white[:20_000]])[0]
    for x in (white, white[:300], white + 3, narrow, quantised, gated, np.zeros(5000, complex)):
        assert not set(labels(x)) & set(modulation.MODULATIONS)
    assert labels(white) == ["noise"]


def test_a_bare_carrier_is_not_a_modulation(labels, rng):
    time = np.arange(100_000)
    drifting = [np.exp(0.3j * time + 1j * drift * time**2) for drift in (0, 2e-9, 2e-8, -1e-7)]
    for carrier in (*drifting, np.ones(len(time))):
        for pause in (0, 20_000):
            assert labels(record(rng, [carrier], pause=pause, snr_db=15)[0]) == ["carrier"]


@pytest.mark.parametrize("count", [1, 2, 31, 64, 130])
def test_a_few_samples_name_nothing(labels, rng, count):
    for x in (noise(rng, count), np.exp(0.3j * np.arange(count))):
        assert not set(labels(x)) & set(modulation.MODULATIONS)
