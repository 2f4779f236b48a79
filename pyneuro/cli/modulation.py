"""`pyneuro modulation ...`."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import pyneuro
from pyneuro.cli import options
from pyneuro.cli.outputs import check_outputs, figure

app = typer.Typer(help="Recognise the modulation of radio signals.")

_CHANNELS = "standard, noisy, echoes or recorded"
_FILE = "Frames in RadioML's HDF5 layout."

OptionalData = Annotated[
    Path | None, typer.Argument(metavar="[DATA]", help=f"{_FILE} By default fresh ones are made.")
]
Model = Annotated[Path | None, typer.Option(help="A saved network. By default the shipped one.")]
Modulations = Annotated[str | None, typer.Option(help="Names with commas. By default all.")]
Snr = Annotated[str | None, typer.Option(help="In dB: 10, or 0:20. By default the channel's.")]
MaxFrames = Annotated[int | None, typer.Option(min=1, help="Read only so many frames of DATA.")]
BatchSize = Annotated[int, typer.Option(min=2)]


class Schedule(StrEnum):
    adaptive = "adaptive"
    fixed = "fixed"


@app.command()
def generate(
    out: Annotated[Path, typer.Argument(metavar="OUT", help=_FILE)],
    per_class: Annotated[int, typer.Option(min=1, help="Frames of each modulation.")] = 1000,
    modulations: Modulations = None,
    channel: Annotated[str, typer.Option(help=f"{_CHANNELS}.")] = "standard",
    snr: Snr = None,
    length: Annotated[int, typer.Option(help="Samples in a frame.")] = 1024,
    seed: options.Seed = 0,
) -> None:
    """Write labelled frames."""
    from pyneuro._base.extras import import_extra

    options.check_output("OUT", out)
    import_extra("h5py", "torch")
    frames = pyneuro.modulation.generate_frames(
        modulations, per_class, snr_db=_read_snr(snr), length=length, channel=channel, rng=seed
    )
    pyneuro.modulation.write_frames(frames, out)
    print(f"Wrote {len(frames):,} frames of {len(frames.classes)} classes to {out}.")


@app.command()
def train(
    out: options.Out,
    data: OptionalData = None,
    network: Annotated[
        str, typer.Option(help="syncnet, resnet1d, alexnet, googlenet, resnet34 or resnet50.")
    ] = "syncnet",
    width: Annotated[float, typer.Option(help="Scales the widths of the layers.")] = 1.0,
    epochs: Annotated[int, typer.Option(min=1)] = 20,
    batch_size: BatchSize = 64,
    learning_rate: Annotated[float | None, typer.Option(help="By default the network's.")] = None,
    frames_per_epoch: Annotated[
        int | None, typer.Option(min=1, help="Without DATA. By default 40,000.")
    ] = None,
    channel: Annotated[
        str | None, typer.Option(help=f"Without DATA: mixed (the default), {_CHANNELS}.")
    ] = None,
    modulations: Modulations = None,
    max_frames: MaxFrames = None,
    checkpoint: options.Checkpoint = None,
    plot: options.Plot = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Train a network and save it."""
    from pyneuro._torch.devices import is_first_process

    check_outputs([data], out=out, checkpoint=checkpoint, plot=plot)
    model = pyneuro.modulation.train(
        _read(data, max_frames),
        network=network,
        width=width,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        modulations=modulations,
        channel=channel,
        frames_per_epoch=frames_per_epoch,
        seed=seed,
        checkpoint=checkpoint,
        device=device,
        verbose=sys.stderr.isatty(),
    )
    if not is_first_process():
        return
    pyneuro.modulation.save(model, out)
    if plot:
        with figure(plot) as [ax]:
            pyneuro.plots.epoch_curves(model.history, ax=ax)
    n_weights, last = sum(weight.numel() for weight in model.parameters()), model.history[-1]
    if as_json:
        print(json.dumps({"file": str(out), "parameters": n_weights, "history": model.history}))
    else:
        print(f"Validation accuracy {last['validation_accuracy']:.1%} after {epochs} epoch(s).")
        print(f"Saved {out}: {model.kind}, {n_weights:,} weights.")


@app.command()
def prune(
    model: options.ModelFile,
    data: Annotated[Path, typer.Argument(metavar="DATA", help=_FILE)],
    out: options.Out,
    schedule: Annotated[Schedule, typer.Option(case_sensitive=False)] = Schedule.adaptive,
    max_accuracy_drop: Annotated[float, typer.Option(help="0.02 is two points.")] = 0.01,
    paper: Annotated[
        bool, typer.Option("--paper", help="Use the source paper's settings.")
    ] = False,
    max_rounds: Annotated[int | None, typer.Option(min=1, help="By default 20.")] = None,
    recovery_epochs: Annotated[
        int | None, typer.Option(min=0, help="After each cut. By default 300 batches' worth.")
    ] = None,
    batch_size: BatchSize = 64,
    max_frames: MaxFrames = None,
    onnx: Annotated[Path | None, typer.Option(help="Also write an ONNX graph.")] = None,
    plot: options.Plot = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a network faster by removing channels. A part of DATA is held out to judge it."""
    from pyneuro._torch.devices import is_first_process
    from pyneuro.modulation.training import held_out

    modulation, pruning = pyneuro.modulation, pyneuro.pruning
    check_outputs([model, data], out=out, onnx=onnx, plot=plot)
    network = modulation.load(model, device=device)
    kept, held = held_out(_read(data, max_frames), seed)
    validation = modulation.FrameLoader(held, network.classes, batch_size)
    example = next(iter(validation))[0]
    if onnx:  # a network that cannot be exported is refused before the work
        pruning.files.onnx_bytes(network, example)
    usual: dict[str, Any] = {"optimizer": "muon", "learning_rate": network.learning_rate}
    given: dict[str, Any] = {"max_rounds": max_rounds, "recovery_epochs": recovery_epochs}
    result = pruning.prune(
        network,
        modulation.FrameLoader(kept, network.classes, batch_size, augment=True),
        validation,
        schedule=schedule.value,
        max_accuracy_drop=max_accuracy_drop,
        seed=seed,
        device=device,
        verbose=sys.stderr.isatty(),
        **dict(pruning.PAPER if paper else usual)
        | {k: v for k, v in given.items() if v is not None},
    )
    if not is_first_process():
        return
    modulation.save(result.model, out)
    if onnx:
        pruning.export_onnx(result.model, example, onnx)
    if plot:
        with figure(plot) as [ax]:
            pyneuro.plots.pruning_history(result, ax=ax)
    record = {name: value for name, value in vars(result).items() if name != "model"}
    print(json.dumps(record | {"file": str(out)}) if as_json else f"{result}\nSaved {out}.")


@app.command()
def evaluate(
    data: OptionalData = None,
    model: Model = None,
    per_class: Annotated[
        int | None, typer.Option(min=1, help="Without DATA. By default 200.")
    ] = None,
    channel: Annotated[str | None, typer.Option(help=f"Without DATA: {_CHANNELS}.")] = None,
    snr: Snr = None,
    max_frames: MaxFrames = None,
    plot: options.Plot = None,
    seed: options.Seed = 1,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Give a network's accuracy against SNR, and its confusion matrix."""
    modulation = pyneuro.modulation
    check_outputs([model, data], plot=plot)
    if data and (per_class or channel or snr):
        raise ValueError("--per-class, --channel and --snr describe fresh frames, not DATA.")
    network = modulation.load(model, device=device)
    frames = _read(data, max_frames) or modulation.generate_frames(
        [name for name in network.classes if name in modulation.MODULATIONS],
        per_class or 200,
        snr_db=_read_snr(snr),
        length=network.length,
        channel=channel or "standard",
        rng=seed,
    )
    result = modulation.evaluate(network, frames)
    if plot:
        with figure(plot, 2 if result.by_snr else 1) as axes:
            pyneuro.plots.modulation_confusion(result, ax=axes[-1])
            if result.by_snr:
                pyneuro.plots.accuracy_against_snr(result, ax=axes[0])
    print(
        json.dumps(vars(result) | {"confusion": result.confusion.tolist()}) if as_json else result
    )


@app.command()
def classify(
    recording: Annotated[
        Path, typer.Argument(metavar="RECORDING", help="SigMF, raw I/Q, a stereo WAV or .npy.")
    ],
    model: Model = None,
    format: Annotated[
        str | None,
        typer.Option(help="Of raw I/Q, if the suffix does not say: cf32, cs16, cs8, cu8, ..."),
    ] = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Find the bursts of a recording, and name each one's modulation."""
    modulation = pyneuro.modulation
    source = modulation.read_recording(recording, format=format)
    bursts = modulation.classify(source, modulation.load(model, device=device))
    if as_json:
        records = [vars(burst) | {"modulation": burst.modulation} for burst in bursts]
        known = {"sample_rate": source.sample_rate, "frequency": source.frequency}
        print(json.dumps({"samples": len(source.samples), **known, "bursts": records}))
        return
    rate, unit = (source.sample_rate, "Hz") if source.sample_rate else (1, "cycles a sample")
    base, form = (source.frequency or 0, ",.0f") if source.sample_rate else (0, ".5f")
    for burst in bursts:
        facts = [f"samples {burst.start:,} to {burst.stop:,}: {burst.label}"]
        if burst.confidence is not None:
            facts[0] += f" ({burst.confidence:.0%})"
        if burst.centre is not None:
            facts.append(f"at {base + rate * burst.centre:{form}} {unit}")
        if burst.bandwidth is not None:
            facts.append(f"{rate * burst.bandwidth:{form}} wide")
        print(", ".join(facts))
    if not any(burst.modulation for burst in bursts):
        print("No modulated signal was found.")


def _read(data: Path | None, max_frames: int | None) -> Any:
    if data is None and max_frames:
        raise ValueError("--max-frames is for DATA, and none was given.")
    return data and pyneuro.modulation.read_frames(data, max_frames=max_frames)


def _read_snr(text: str | None) -> Any:
    try:
        return [float(part) for part in text.lower().replace("db", "").split(":")] if text else None
    except ValueError:
        raise ValueError(
            f"--snr takes a number, or a range such as -10:20. Got {text!r}."
        ) from None
