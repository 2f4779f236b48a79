"""The `pyneuro` command. The library is imported only once a command runs, so `--help` is quick."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NoReturn

import typer

app = typer.Typer(
    help="Train a neural network on a table, score it, and predict with it.",
    add_completion=False,
    pretty_exceptions_enable=False,
)


class ModelKind(StrEnum):
    auto = "auto"
    mlp = "mlp"
    lm = "lm"
    bayes = "bayes"
    elm = "elm"
    delta = "delta"


class Task(StrEnum):
    auto = "auto"
    classification = "classification"
    regression = "regression"


Data = Annotated[Path, typer.Argument(metavar="DATA", help="A CSV file or other delimited text.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Header = Annotated[
    bool | None, typer.Option("--header/--no-header", help="Whether the first row holds names.")
]
Decimal = Annotated[str | None, typer.Option(help="The decimal mark, if it is in doubt.")]
Encoding = Annotated[str, typer.Option(help="The file's text encoding.")]


@app.command()
def train(
    data: Data,
    target: Annotated[str, typer.Option(help="The column to predict: its name, or number from 1.")],
    model: Annotated[ModelKind, typer.Option(case_sensitive=False)] = ModelKind.auto,
    task: Annotated[Task, typer.Option(case_sensitive=False)] = Task.auto,
    out: Annotated[
        Path | None, typer.Option(help="The model file. By default a new one named after DATA.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds of training, for --model auto.")
    ] = None,
    as_json: AsJson = False,
    header: Header = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Score a model on held-out rows, then train it on all rows and save it."""
    from pyneuro.cli import commands

    choice = commands.ModelChoice(model.value, seed, time_limit)
    commands.train(
        commands.Sheet(data, header, decimal, encoding), target, choice, task.value, out, as_json
    )


@app.command()
def evaluate(
    model: ModelFile,
    data: Data,
    target: Annotated[
        str | None, typer.Option(help="The column of true values. By default, as in training.")
    ] = None,
    as_json: AsJson = False,
    header: Header = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Score a saved model on a table, beside a trivial baseline."""
    from pyneuro.cli import commands

    commands.evaluate(model, commands.Sheet(data, header, decimal, encoding), target, as_json)


@app.command()
def predict(
    model: ModelFile,
    data: Data,
    out: Annotated[
        Path | None, typer.Option(help="A CSV file. By default, standard output.")
    ] = None,
    header: Header = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Write a prediction for each row, with class probabilities where there are any."""
    from pyneuro.cli import commands

    commands.predict(model, commands.Sheet(data, header, decimal, encoding), out)


def _fail(message: str, status: int = 1) -> NoReturn:
    print("pyneuro: error:", *message.split(), file=sys.stderr)
    sys.exit(status)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends it with one line on standard error."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        status = app(arguments or ["--help"], "pyneuro", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except (ValueError, MemoryError) as error:
        _fail(str(error) or "There is not enough memory.")
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer does not export its usage errors' class
            raise
        _fail(error.format_message(), 2)
    if status:
        sys.exit(status)
