"""Training a network on stored or fresh frames."""

import zlib
from collections.abc import Iterable
from typing import Any

import torch

from pyneuro._base.files import PathLike
from pyneuro._torch.classification import cross_entropy
from pyneuro._torch.devices import Device, choose_device
from pyneuro._torch.loop import Plan, fit
from pyneuro.modulation.alphabets import MODULATIONS, NOT_MODULATED, spelled
from pyneuro.modulation.batches import FrameLoader, FreshBatches, mixed_frames
from pyneuro.modulation.channels import Channel
from pyneuro.modulation.frames import Frames
from pyneuro.modulation.networks import NETWORKS, Recognizer

_HELD_OUT = 0.1
_MOST_VALIDATION_FRAMES = 5000
# Fresh frames are seeded by (seed, purpose, ...), which no plain `rng=seed` of a test set repeats.
_FOR_TRAINING, _FOR_VALIDATION = 1, 2


def build(network: str, classes: Iterable[str], *, width: float = 1.0, seed: int = 0) -> Recognizer:
    """An untrained network of that name."""
    if (name := str(network).lower().replace("-", "").replace("_", "")) not in NETWORKS:
        raise ValueError(f"There is no network {network!r}. Choose from {', '.join(NETWORKS)}.")
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(int(seed))
        return NETWORKS[name](classes, width)


def held_out(frames: Frames, seed: int) -> tuple[Frames, Frames]:
    """The frames for training, and for validation. Pruning at that seed holds out the same."""
    return frames.split(min(_HELD_OUT, _MOST_VALIDATION_FRAMES / len(frames)), seed)


def train(
    frames: Frames | None = None,
    *,
    network: str | Recognizer = "syncnet",
    width: float | None = None,
    epochs: int = 20,
    batch_size: int = 64,
    learning_rate: float | None = None,
    validation: Frames | None = None,
    modulations: str | Iterable[str] | None = None,
    channel: Channel | str | None = None,
    frames_per_epoch: int | None = None,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    device: Device = None,
    verbose: bool = False,
) -> Recognizer:
    """Train the network of that name, or the one given. Its `history` then has the curves.

    A tenth of `frames` is held out, unless `validation` is given. Without `frames`, each epoch
    makes `frames_per_epoch` new ones (40,000) of `modulations` (all, with noise and a bare carrier)
    on `channel` ("mixed"). A run goes on from `checkpoint` if that file exists.
    """
    if frames is not None and (modulations, channel, frames_per_epoch) != (None, None, None):
        raise ValueError(
            "modulations, channel and frames_per_epoch describe fresh frames, and cannot go with "
            "stored ones."
        )
    if batch_size < 2 or (frames_per_epoch is not None and frames_per_epoch < 1):
        raise ValueError("batch_size must be at least 2, and frames_per_epoch at least 1.")
    if isinstance(network, Recognizer):
        if width is not None or modulations is not None:
            raise ValueError("A network that is given has its own width and modulations.")
        model = network
    else:
        names = MODULATIONS + NOT_MODULATED if modulations is None else spelled(modulations)
        classes = names if frames is None else frames.classes
        model = build(network, classes, width=1.0 if width is None else width, seed=seed)
    rate = model.learning_rate if learning_rate is None else learning_rate
    plan, device = Plan(epochs, rate, "muon", seed=seed), choose_device(device)
    if frames is None:
        source = spelled(model.classes), channel or "mixed", model.length
        count = frames_per_epoch or 40_000
        if validation is None:
            n_held = min(count // 20 + 1, _MOST_VALIDATION_FRAMES)
            validation = mixed_frames(source[0], n_held, *source[1:], (seed, _FOR_VALIDATION, 1))
        identity = f"{count} fresh frames of {source}"

        def batches(epoch: int) -> Any:
            return FreshBatches(*source, count, batch_size, (seed, _FOR_TRAINING, epoch))
    else:
        if validation is None:
            frames, validation = held_out(frames, seed)
        model.length = frames.iq.shape[1]
        loader = FrameLoader(frames, model.classes, batch_size, augment=True)
        identity = f"{len(frames)} frames with checksum {zlib.crc32(frames.iq[:, 0].tobytes())}"

        def batches(epoch: int) -> Any:
            return loader

    held, labels = validation.iq, torch.from_numpy(validation.labels_among(model.classes))

    def validate(model: Recognizer) -> dict[str, float]:
        scores = model.scores(held)
        return {
            "validation_loss": torch.nn.functional.cross_entropy(scores, labels).item(),
            "validation_accuracy": (scores.argmax(1) == labels).double().mean().item(),
        }

    model.history = fit(
        model,
        batches,
        cross_entropy,
        plan,
        validate=validate,
        checkpoint=checkpoint,
        identity=f"{identity}, in batches of {batch_size}",
        device=device,
        verbose=verbose,
    )
    return model
