"""The generator against theory."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from pyneuro.modulation import CHANNELS, MODULATIONS, Channel, generate, generate_frames
from pyneuro.modulation.alphabets import CONSTELLATIONS
from tests.modulation.signals import root_raised_cosine

# C42 = E|x|^4 - |E x^2|^2 - 2 at unit power. For rings, E|x|^4 = mean(r^4) / mean(r^2)^2.
C42 = {
    "OOK": -1,
    "4PAM": -1.36,
    "BPSK": -2,
    "QPSK": -1,
    "OQPSK": -1,
    "8PSK": -1,
    "16QAM": -0.68,
    "32QAM": -0.69,
    "64QAM": -0.619,
    "16APSK": 16 * (4 + 12 * 2.85**4) / (4 + 12 * 2.85**2) ** 2 - 2,
    "32APSK": 32 * (4 + 12 * 2.84**4 + 16 * 5.27**4) / (4 + 12 * 2.84**2 + 16 * 5.27**2) ** 2 - 2,
}


def c42(x):
    x = x / np.sqrt(np.mean(abs(x) ** 2))
    return np.mean(abs(x) ** 4) - abs(np.mean(x**2)) ** 2 - 2


def clean(name, length=2**16, n=1, **settings):
    plain = {"samples_per_symbol": 8, "carrier": 0, "echo_db": -np.inf, "snr_db": np.inf}
    return generate([name], n, length=length, channel=Channel(**plain | settings), rng=0)[0]


def best_samples(filtered, step):
    """At the timing where the matched filter's output is strongest."""
    return max((filtered[at::step] for at in range(step)), key=lambda x: np.var(x))


@pytest.mark.parametrize("name", C42)
def test_cumulants_of_the_received_symbols(name):
    assert c42(CONSTELLATIONS[name]) == pytest.approx(C42[name], abs=1e-3)
    [x] = clean(name, 2**19, samples_per_symbol=32, roll_off=0.35)
    filtered = signal.fftconvolve(x, root_raised_cosine(32, 0.35), "valid")
    if name == "OQPSK":  # the axes show in the fourth power; then Q is brought back into step
        filtered = filtered * np.exp(-1j * np.angle(-np.mean(filtered**4)) / 4)
        filtered = filtered.real[:-16] + 1j * filtered.imag[16:]
    assert c42(best_samples(filtered, 32)) == pytest.approx(C42[name], abs=0.025)


@pytest.mark.parametrize("name", MODULATIONS)
def test_the_snr_is_true(name):
    """The same seed without noise gives the signal alone."""
    noisy = generate_frames([name], 20, snr_db=(-10, 30), rng=1)
    alone = generate_frames([name], 20, snr_db=(300, 301), rng=1).iq
    np.testing.assert_allclose(np.mean(abs(alone) ** 2, axis=1), 1, rtol=1e-4)
    errors = -10 * np.log10(np.mean(abs(noisy.iq - alone) ** 2, axis=1)) - noisy.snr_db
    assert abs(errors).max() < 0.55  # 4 standard errors at 1024 samples
    assert abs(errors.mean()) < 0.12


def test_the_spectrum_is_a_raised_cosine_over_white_noise():
    x = clean("16QAM", 2**14, 32, samples_per_symbol=6.3, roll_off=0.4, snr_db=10, carrier=0.05)
    f, density = signal.welch(x, nperseg=256, return_onesided=False, detrend=False)
    edge = np.clip((abs(f - 0.05) * 6.3 - 0.3) / 0.4, 0, 1)
    theory = 6.3 * (1 + np.cos(np.pi * edge)) / 2 + 0.1
    np.testing.assert_allclose(density.mean(0), theory, rtol=0.1, atol=0.04)


@pytest.mark.parametrize("order", [2, 4, 8])
def test_fsk_has_its_tones_and_a_constant_envelope(order):
    [x] = clean(f"{order}FSK", samples_per_symbol=32, fsk_index=0.8)
    np.testing.assert_allclose(abs(x), 1, atol=1e-3)
    tones = np.angle(x[1:] * x[:-1].conj()) / (2 * np.pi) * 32 / 0.8 + (order - 1) / 2
    assert np.mean(abs(tones - tones.round()) < 0.02) > 0.96
    shares = np.bincount(tones.round().astype(int)) / len(tones)
    np.testing.assert_allclose(shares, np.full(order, 1 / order), atol=0.035)


@pytest.mark.parametrize(("bt", "width"), [(0.3, 0.91), (0.5, 1.04)])
def test_gmsk_holds_99_percent_of_its_power_in_the_textbook_band(bt, width):
    f, density = signal.welch(
        clean("GMSK", 2**18, gmsk_bt=bt)[0], 8, nperseg=4096, return_onesided=False
    )
    inside = np.cumsum(density[np.argsort(abs(f))]) / density.sum()
    assert 2 * np.sort(abs(f))[np.searchsorted(inside, 0.99)] == pytest.approx(width, abs=0.03)


def test_the_echoes_have_their_power():
    """With echoes two symbols late, x = s + g s(t - 2), and E|g|^2 is their power."""
    x = clean("QPSK", 2**12, 400, roll_off=0.35, echo_db=-15, echo_delay=2, samples_per_symbol=4)
    filtered = signal.fftconvolve(x, root_raised_cosine(4, 0.35)[None], "valid", axes=1)
    gains = np.mean(filtered[:, 8:] * filtered[:, :-8].conj(), 1) / np.mean(abs(filtered) ** 2, 1)
    assert 10 * np.log10(np.mean(abs(gains) ** 2)) == pytest.approx(-15, abs=0.7)


def test_rate_and_carrier_fill_the_standard_ranges():
    x = generate("BPSK", 300, snr_db=np.inf, rng=0)[0]
    f = np.fft.fftfreq(4096)
    carriers = f[abs(np.fft.fft(x**2, 4096)).argmax(1)] / 2
    rates = f[(abs(np.fft.fft(abs(x) ** 2 - 1, 4096)) * (f > 0.07) * f**2).argmax(1)]
    np.testing.assert_allclose(np.quantile(carriers, [0, 0.5, 1]), [-0.01, 0, 0.01], atol=0.0015)
    np.testing.assert_allclose(np.quantile(1 / rates, [0.05, 0.5, 0.95]), [4.4, 8, 11.6], atol=0.6)


@given(
    st.sampled_from(list(CHANNELS)), st.integers(16, 700), st.integers(1, 3), st.integers(0, 999)
)
def test_any_frames_are_finite_and_repeatable(channel, length, count, seed):
    names = (*MODULATIONS, "noise", "carrier")
    iq, labels = generate(names, count, length=length, channel=channel, rng=seed)
    assert (iq.shape, iq.dtype) == ((17 * count, length), np.complex64)
    assert np.isfinite(iq).all()
    assert iq.any(axis=1).all()
    assert labels.tolist() == sorted(list(range(17)) * count)
    assert np.array_equal(iq, generate(names, count, length=length, channel=channel, rng=seed)[0])


def test_names_may_be_spelled_as_others_do():
    assert generate_frames("qam16, 8-psk,Pam4", 1).classes == ("16QAM", "8PSK", "4PAM")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"modulations": ["FM"]}, "no modulation 'FM'"),
        ({"modulations": "BPSK bpsk"}, "twice"),
        ({"modulations": []}, "at least one"),
        ({"n_per_class": 0}, "n_per_class"),
        ({"n_per_class": 10**7}, "The limit"),
        ({"length": 3}, "length"),
        ({"snr_db": (20, 10)}, "snr_db"),
        ({"snr_db": np.nan}, "snr_db"),
        ({"snr_db": [0, 5, 10]}, "snr_db"),
        ({"channel": "moon"}, "no channel"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        generate(**options)
