import numpy as np
import pytest
import torch

from pyneuro import modulation, pruning
from pyneuro._torch.files import read_tensors, write_tensors
from pyneuro.modulation import NETWORKS, Channel, FrameLoader, Frames, generate_frames
from pyneuro.modulation.networks import images, synchronizer
from pyneuro.modulation.networks.recognizer import as_tensor
from pyneuro.pruning import rounds
from tests.modulation.signals import noise, transmit
from tests.pruning.test_pruning import counted

EASY = generate_frames("OOK,2FSK", 64, length=128, rng=0)


def quickly(frames=EASY, **options):
    return modulation.train(frames, **{"width": 0.125, "batch_size": 16, "epochs": 1} | options)


@pytest.mark.parametrize("name", ["syncnet", "alexnet", "googlenet", "resnet50"])
def test_each_network_learns_prunes_and_is_saved(name, tmp_path, monkeypatch):
    monkeypatch.setattr(rounds, "latencies", counted)
    model = quickly(network=name, epochs=4, learning_rate=0.08)
    unseen = generate_frames(EASY.classes, 20, length=128, rng=1)
    assert model.history[-1]["loss"] < 0.5  # guessing gives 0.69
    batches = [next(iter(FrameLoader(EASY, model.classes, 8, augment=True)))]
    result = pruning.prune(
        model, batches, batches, max_rounds=1, recovery_epochs=1, max_accuracy_drop=1, round_to=1
    )
    assert all("network's output" in reason for reason in result.left_whole.values())
    assert result.history[1]["operations"] < 0.75 * result.history[0]["operations"]
    modulation.save(result.model, tmp_path / "small")
    loaded = modulation.load(tmp_path / "small")
    assert (type(loaded), loaded.classes, loaded.length) == (type(model), EASY.classes, 128)
    np.testing.assert_allclose(loaded.scores(unseen.iq), result.model.scores(unseen.iq), atol=1e-4)


def test_the_usual_sizes():
    def widths(name):
        with torch.device("meta"):
            layers = NETWORKS[name]("ab").named_modules()
        kinds = torch.nn.Conv2d | torch.nn.Linear
        return [len(m.weight) for at, m in layers if isinstance(m, kinds) and "shortcut" not in at]

    assert widths("alexnet") == [64, 192, 384, 256, 256, 1024, 1024, 2]
    assert [len(widths(name)) for name in ("resnet34", "resnet50", "googlenet")] == [34, 50, 58]


def test_the_images_tell_psk_orders_apart():
    """QPSK's fourth power has a line at 0, and 8PSK's has none. Their own spectra are alike."""
    frames = generate_frames(
        "QPSK,8PSK", 20, channel=Channel(carrier=0, samples_per_symbol=4), rng=0
    )
    middle = images.fourier_images(as_tensor(frames.iq))[..., 32].mean(2).view(2, 20, -1).mean(1)
    assert abs(middle[0, 2] - middle[1, 2]) < 0.15
    assert middle[0, 4] - middle[1, 4] > 0.5


@pytest.mark.parametrize("samples", [4, 7, 12])
def test_the_blind_receiver_finds_the_symbols(samples):
    rng = np.random.default_rng(0)
    sent = [transmit(rng, "QPSK", 300, samples, carrier=0.008, roll_off=0.3) for _ in range(8)]
    x = torch.tensor(
        np.array([one[n : n + 1024] + noise(rng, 1024, 20) for n, one in enumerate(sent)])
    )
    symbols, _, seen, rate, _ = synchronizer.find_symbols(x.cfloat(), torch.full((8, 1), 1024.0))
    np.testing.assert_allclose(1 / rate, samples, rtol=2e-3)
    radii = symbols[seen > 0].abs()
    assert radii.std() < 0.08 * radii.mean()


@pytest.mark.parametrize("name", ["syncnet", "alexnet", "resnet34"])
def test_scale_does_not_matter_and_odd_frames_stay_finite(name):
    model, iq = modulation.build(name, "abc", width=0.125), EASY.iq[::16]
    for scale in (1e-25, 3e4, 1e25):
        np.testing.assert_allclose(model.scores(iq * scale), model.scores(iq), atol=2e-3)
    for length in (64, 65, 333):
        odd = np.array([np.zeros(length), np.ones(length), np.eye(length)[0]], complex)
        np.testing.assert_allclose(model.predict_proba(odd).sum(1), 1, rtol=1e-5)
    with pytest.raises(ValueError, match="at least 64 samples"):
        model.predict(iq[:, :63])


def test_fresh_frames_resume_to_the_same_weights(tmp_path, monkeypatch):
    options = {"modulations": "BPSK,GMSK", "frames_per_epoch": 32, "epochs": 2}
    whole = quickly(None, **options)
    with monkeypatch.context() as patch:
        scores, answers = modulation.Recognizer.scores, iter([True])
        patch.setattr(modulation.Recognizer, "scores", lambda *a: next(answers) and scores(*a))
        with pytest.raises(StopIteration):  # at the end of the second epoch
            quickly(None, checkpoint=tmp_path / "run", **options)
    resumed = quickly(None, checkpoint=tmp_path / "run", **options)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    with pytest.raises(ValueError, match="from a run with data"):
        quickly(checkpoint=tmp_path / "run", epochs=2)


def test_classes_with_a_direction_are_not_mirrored():
    upper = np.exp(2j * np.pi * 0.1 * np.arange(64)) * np.ones((64, 1))
    frames = Frames(upper, np.arange(64) % 2, ("USB", "2FSK"))
    [(pairs, labels)] = FrameLoader(frames, frames.classes, augment=True)
    is_upper = pairs[:, 0, 0] * pairs[:, 1, 1] > pairs[:, 1, 0] * pairs[:, 0, 1]
    assert is_upper[labels == 0].all()
    assert not is_upper[labels == 1].all()


def test_evaluation_counts_by_name_and_by_snr():
    class Stub:
        classes = ("BPSK", "noise", "QPSK")

        def predict_proba(self, iq):
            return np.eye(3)[[2, 2, 1, 0, 0, 2]]

    frames = Frames(
        np.ones((6, 64), complex), [0, 0, 0, 1, 1, 1], ("qpsk", "bpsk"), [1, 5, 1, 5, 5, 1]
    )
    result = modulation.evaluate(Stub(), frames)
    assert result.accuracy == 4 / 6
    assert result.confusion.tolist() == [[2, 0, 1], [0, 0, 0], [0, 1, 2]]
    assert [tuple(at.values()) for at in result.by_snr] == [(1, 3, 1 / 3), (5, 3, 1)]
    with pytest.raises(ValueError, match="does not know OOK, 2FSK"):
        modulation.evaluate(Stub(), EASY)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": "vgg"}, "no network 'vgg'"),
        ({"width": 0}, "width must be"),
        ({"channel": "noisy"}, "cannot go with stored"),
        ({"frames": None, "modulations": "BPSK"}, "two classes"),
        ({"frames": EASY.take([0, 70])}, "too few"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        quickly(**options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"network": "os.system"}, "no network"),
        ({"classes": ["a", "b", "c"]}, "do not match its classes"),
        ({"width": 1e9}, "width must be"),
        ({"sizes": {}}, "is missing"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, change, message):
    path = tmp_path / "model"
    modulation.save(modulation.build("alexnet", "ab", width=0.05), path)
    with pytest.raises(ValueError, match="holds a modulation model, not a pruned network"):
        pruning.load(path, torch.nn.ReLU())
    with read_tensors(path, "modulation model") as (tensors, header):
        write_tensors(path, header.pop("kind"), tensors, **header | change)
    with pytest.raises(ValueError, match=message):
        modulation.load(path)
