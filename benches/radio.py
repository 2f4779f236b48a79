"""The modulation networks' accuracy, and what pruning gains.

    python -m benches.radio FOLDER [PART ...]

A part is a network's name, `shipped`, `recordings`, `adaptive`, `fixed`, `scratch`, `others` or
`table`. Trained networks are kept in FOLDER, and are not trained again. All runs on one thread.
"""

import argparse
import collections
import copy
import json
import time
from pathlib import Path

import numpy as np
import torch
from scipy import signal

from pyneuro import modulation, pruning
from tests.modulation.signals import noise, record, transmit

# width, epochs, frames in an epoch
BUDGETS = {
    "syncnet": (1, 4, 10_000),
    "resnet1d": (1, 4, 10_000),
    "alexnet": (1, 12, 10_000),
    "googlenet": (0.25, 4, 10_000),
    "resnet34": (0.25, 4, 10_000),
    "resnet50": (0.25, 4, 10_000),
}
# The seeds of frames that no training or pruning sees, and of those that pruning does.
TEST, RECOVERY, VALIDATION = 101, 102, 103
ALLOWED_DROP = 0.015


def trained(folder, name):
    if not (path := folder / f"{name}.safetensors").exists():
        width, epochs, count = BUDGETS[name]
        model = modulation.train(
            network=name,
            width=width,
            epochs=epochs,
            frames_per_epoch=count,
            channel="standard",
            modulations="all",
            checkpoint=folder / f"{name}.checkpoint",
        )
        modulation.save(model, path)
    return modulation.load(path)


def accuracy(model, per_class=400, **options):
    frames = modulation.generate_frames(None, per_class, rng=TEST, **options)
    return modulation.evaluate(model, frames).accuracy


def describe(name, model):
    n_weights, seconds = (
        sum(w.numel() for w in model.parameters()),
        model.history[-1]["cpu_seconds"],
    )
    print(
        f"{name}: {n_weights:,} weights, trained in {seconds:.0f} CPU s, {accuracy(model):.2%}, "
        f"and {accuracy(model, 200, snr_db=10):.2%} at 10 dB"
    )


def shipped():
    describe("shipped", model := modulation.load())
    for snr_db in (-10, -5, 0, 5):
        print(f"  at {snr_db} dB: {accuracy(model, 100, snr_db=snr_db):.1%}")
    for channel in ("echoes", "recorded"):
        print(f"  {channel}: {accuracy(model, 200, channel=channel):.1%}")


def random_recording(rng, name):
    """Two packets or one endless signal from the tests' transmitter, and the right labels."""

    def log_uniform(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    samples, options = (
        int(log_uniform(4, 300)),
        {"carrier": rng.choice([0, rng.uniform(-0.3, 0.3)])},
    )
    n_symbols = int(log_uniform(40 if name in ("OOK", "2FSK", "BPSK") else 200, 800))
    if name == "noise":
        white = noise(rng, n_symbols * samples)
        return signal.lfilter(*signal.butter(4, rng.choice([0.05, 0.6, 0.99])), white), []
    if name == "carrier":
        options["bits"] = np.ones(n_symbols, int)
    elif name == "GMSK":
        options |= {"index": 0.5, "bt": rng.uniform(0.3, 0.5)}
    elif name.endswith("FSK"):
        samples = max(samples, 3 * (order := int(name[0])))
        options["index"] = min(
            log_uniform(0.7, 30 if order == 2 else 3), 0.4 * samples / (order - 1)
        )
        options["bt"] = rng.choice([None, 0.5]) if order == 2 else None
    elif rng.random() < 0.5:
        options["roll_off"] = rng.uniform(0.2, 0.5)
    pause = int(rng.choice([0, 60, 400])) * samples
    count = 2 if pause and name != "carrier" else 1
    sent = "OOK" if name == "carrier" else name
    packets = [transmit(rng, sent, n_symbols, samples, **options) for _ in range(count)]
    offset = rng.choice([0, 0.1 + 0.2j]) if pause else 0
    x, _ = record(rng, packets, snr_db=rng.uniform(8, 35), pause=pause, offset=offset)
    return x, [] if name == "carrier" else [name] * count


def recordings(count=50):
    model, rng, right = modulation.load(), np.random.default_rng(TEST), collections.Counter()
    names = ["OOK", *modulation.MODULATIONS[-4:], "BPSK", "QPSK", "8PSK", "16QAM", "64QAM"]
    names += ["noise", "carrier"]
    for name in names * count:
        x, expected = random_recording(rng, name)
        found = [burst.modulation for burst in modulation.classify(x, model) if burst.modulation]
        right[name] += found == expected
    print(f"{right.total()} of {count * len(names)} recordings wholly right: {dict(right)}")


class CountingLoader(modulation.FrameLoader):
    n_passes = 0

    def __iter__(self):
        for number, batch in enumerate(super().__iter__(), 1):
            self.n_passes += number == len(self)
            yield batch


def recovery_frames(per_class=2000):
    return modulation.generate_frames(None, per_class, rng=RECOVERY)


def pruned(model, per_class=2000, **options):
    validation = modulation.generate_frames(None, per_class * 3 // 20, rng=VALIDATION)
    loader = CountingLoader(recovery_frames(per_class), model.classes, augment=True)
    started = time.process_time()
    result = pruning.prune(
        model,
        loader,
        modulation.FrameLoader(validation, model.classes),
        max_accuracy_drop=ALLOWED_DROP,
        optimizer="muon",
        learning_rate=model.learning_rate,
        **options,
    )
    cost = {"cpu_seconds": time.process_time() - started, "epochs": loader.n_passes}
    print(result, cost, sep="\n")
    return result, cost


def prune_alexnet(folder, schedule):
    result, cost = pruned(trained(folder, "alexnet"), schedule=schedule)
    modulation.save(result.model, folder / f"{schedule}.safetensors")
    (folder / f"{schedule}.json").write_text(json.dumps(cost | {"history": result.history}))


def scratch(folder):
    """The adaptive result's widths, for as many frames as it and the unpruned network saw."""
    model = copy.deepcopy(modulation.load(folder / "adaptive.safetensors"))
    torch.manual_seed(0)
    for layer in model.modules():
        getattr(layer, "reset_parameters", lambda: None)()
    frames, (_, epochs, count) = recovery_frames(), BUDGETS["alexnet"]
    epochs = json.loads((folder / "adaptive.json").read_text())["epochs"] + epochs * count // len(
        frames
    )
    validation = modulation.generate_frames(None, 20, rng=VALIDATION)
    modulation.train(frames, network=model, epochs=epochs, validation=validation)
    modulation.save(model, folder / "scratch.safetensors")
    print(f"scratch: {epochs} epochs, {model.history[-1]['cpu_seconds']:.0f} CPU s")


def others(folder):
    for name in ("googlenet", "resnet34"):
        result, _ = pruned(
            trained(folder, name), 500, max_rounds=2, recovery_epochs=1, second_try=2
        )
        modulation.save(result.model, folder / f"{name}-pruned.safetensors")


def table(folder):
    for names in (
        ("alexnet", "adaptive", "fixed", "scratch"),
        ("googlenet", "googlenet-pruned"),
        ("resnet34", "resnet34-pruned"),
    ):
        models = [modulation.load(folder / f"{name}.safetensors") for name in names]
        seconds = pruning.latencies(models, torch.randn(64, 2, 1024))
        for name, model, spent in zip(names, models, seconds, strict=True):
            print(
                f"{name}: {sum(w.numel() for w in model.parameters()):,} weights, "
                f"{1000 * spent:.1f} ms ({spent / seconds[0]:.1%}), {accuracy(model):.2%}"
            )


def main():
    parts = {name: lambda f, name=name: describe(name, trained(f, name)) for name in BUDGETS}
    parts |= {"shipped": lambda _: shipped(), "recordings": lambda _: recordings()}
    parts |= {name: lambda f, name=name: prune_alexnet(f, name) for name in ("adaptive", "fixed")}
    parts |= {"scratch": scratch, "others": others, "table": table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"There is no part {min(unknown)}.")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    for part in arguments.parts:
        parts[part](arguments.folder)


if __name__ == "__main__":
    main()
