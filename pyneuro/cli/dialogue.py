"""`pyneuro dialogue ...`."""

import itertools
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import pyneuro
from pyneuro.cli import options
from pyneuro.cli.outputs import check_outputs, figure

app = typer.Typer(help="Train small reply models, compare them, and talk to them.")

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="Dialogues: JSON Lines, or DailyDialog's text.")
]
Method = Annotated[str, typer.Option(help="greedy, beam or nucleus.")]
BeamSize = Annotated[int | None, typer.Option(help="Of beam search. By default 5.")]
TopP = Annotated[float | None, typer.Option(help="Of nucleus search. By default 0.9.")]
Temperature = Annotated[float | None, typer.Option(help="Of nucleus search. By default 1.")]


def _share(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Latent variables")


@app.command()
def train(
    data: Data,
    out: options.Out,
    model: Annotated[
        str, typer.Option(help="recurrent-transformer, transformer, hred, hvred or hcvred.")
    ] = "recurrent-transformer",
    validation: Annotated[
        Path | None, typer.Option(help="Dialogues to validate on. By default 5% of DATA.")
    ] = None,
    width: int = 256,
    layers: Annotated[int | None, typer.Option(help="By default 6, or 1 for the HREDs.")] = None,
    vocabulary_size: int = 8000,
    max_turns: Annotated[int, typer.Option(help="The earlier turns that it reads.")] = 5,
    max_tokens: Annotated[int, typer.Option(help="A longer turn is cut.")] = 64,
    epochs: Annotated[int | None, typer.Option(help="By default 10, or more on few data.")] = None,
    batch_size: int = 64,
    learning_rate: float = 4e-3,
    dropout: float = 0.1,
    word_dropout: Annotated[float | None, _share("By default 0.25, or 0 without one.")] = None,
    annealing: Annotated[float | None, _share("Share of the steps. By default 0.4.")] = None,
    pretraining: Annotated[float | None, _share("Of hcvred, likewise. By default 0.1.")] = None,
    checkpoint: options.Checkpoint = None,
    plot: options.Plot = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Train a model from scratch, and save it with its vocabulary."""
    dialogue = pyneuro.dialogue
    check_outputs([data, validation], out=out, checkpoint=checkpoint, plot=plot)
    dialogues = dialogue.read_dialogues(data, encoding=encoding)
    trained = dialogue.train(
        dialogues,
        model=model,
        validation=dialogue.read_dialogues(validation, encoding=encoding) if validation else None,
        width=width,
        layers=layers,
        vocabulary_size=vocabulary_size,
        max_turns=max_turns,
        max_tokens=max_tokens,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        dropout=dropout,
        word_dropout=word_dropout,
        annealing=annealing,
        pretraining=pretraining,
        seed=seed,
        checkpoint=checkpoint,
        device=device,
        verbose=sys.stderr.isatty(),
    )
    from pyneuro._torch.devices import is_first_process

    if not is_first_process():
        return
    dialogue.save(trained, out)
    if plot:
        with figure(plot) as [ax]:
            pyneuro.plots.epoch_curves(trained.history, ax=ax)
    n_weights = sum(weight.numel() for weight in trained.parameters())
    n_replies = sum(len(one.replies) for one in dialogues)
    if as_json:
        counts = {"dialogues": len(dialogues), "replies": n_replies, "parameters": n_weights}
        print(json.dumps({"file": str(out), **counts, "history": trained.history}))
        return
    best = min(trained.history, key=lambda record: record["validation_loss"])
    score = f"{best['validation_perplexity']:.1f} for each word"
    if trained.has_latent:
        score = f"at most {score}, with a KL of {best['validation_kl']:.2f} for each reply"
    print(f"Read {len(dialogues):,} dialogues with {n_replies:,} replies.")
    print(f"Epoch {best['epoch']} of {len(trained.history)} is kept.", end=" ")
    print(f"Its validation perplexity is {score}.")
    print(f"Saved {out}: {trained.kind}, {n_weights:,} weights.")


@app.command()
def evaluate(
    data: Data,
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="Saved models.")],
    vectors: Annotated[
        str | None,
        typer.Option(help="For embedding scores: a word-vector file, or a Hugging Face model."),
    ] = None,
    method: Method = "greedy",
    beam_size: BeamSize = None,
    top_p: TopP = None,
    temperature: Temperature = None,
    max_replies: Annotated[int | None, typer.Option(help="Score a random sample.")] = None,
    show: Annotated[int, typer.Option(min=0, help="Print so many evenly spaced replies.")] = 0,
    plot: options.Plot = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Score models on test dialogues, beside a random and a constant reply."""
    dialogue = pyneuro.dialogue
    check_outputs([data, *models, Path(vectors) if vectors else None], plot=plot)
    if data.suffix.lower() == ".safetensors":
        raise ValueError("The dialogues come first: pyneuro dialogue evaluate DATA MODEL...")
    dialogues = dialogue.read_dialogues(data, encoding=encoding)
    stems_differ = len({path.stem for path in models}) == len(models)
    result = dialogue.evaluate(
        {p.stem if stems_differ else str(p): dialogue.load(p, device=device) for p in models},
        dialogues,
        vectors=vectors,
        max_replies=max_replies,
        seed=seed,
        method=method,
        beam_size=beam_size,
        top_p=top_p,
        temperature=temperature,
    )
    if plot:
        with figure(plot, width=10) as [ax]:
            pyneuro.plots.reply_scores(result, ax=ax)
    count = len(result.references)
    show = min(show, count)
    samples = [
        {"context": result.contexts[at][-1], "reference": result.references[at]}
        | {"replies": {name: texts[at] for name, texts in result.replies.items()}}
        for at in (count * i // show for i in range(show))
    ]
    if as_json:
        facts = {"replies": count, "removed": result.n_removed, "bounded": result.bounded}
        print(json.dumps({"scores": result.scores, **facts, "samples": samples}))
        return
    print(result)
    if not vectors:
        print("For embedding scores, add --vectors sentence-transformers/all-MiniLM-L6-v2.")
    for sample in samples:
        said: Any = sample.pop("replies")
        print("", *(f"{who}: {text!r}" for who, text in [*sample.items(), *said.items()]), sep="\n")


@app.command()
def chat(
    model: options.ModelFile,
    method: Method = "nucleus",
    beam_size: BeamSize = None,
    top_p: TopP = None,
    temperature: Temperature = None,
    seed: options.Seed = 0,
    device: options.Device = None,
) -> None:
    """Reply to each line of standard input. /reset forgets the conversation, and /quit ends it."""
    network = pyneuro.dialogue.load(model, device=device)
    how: Any = {
        "method": method,
        "beam_size": beam_size,
        "top_p": top_p,
        "temperature": temperature,
    }
    pyneuro.dialogue.replies(network, [], **how)  # checks the options
    turns: list[str] = []
    for count in itertools.count():
        try:
            line = input("> " if sys.stdin.isatty() else "").strip()
        except EOFError:
            return
        if line == "/quit":
            return
        if line == "/reset":
            turns = []
        elif line:
            turns = [*turns[-network.settings.max_turns :], line]
            turns += pyneuro.dialogue.replies(network, [turns], seed=seed + count, **how)
            print(turns[-1], flush=True)
