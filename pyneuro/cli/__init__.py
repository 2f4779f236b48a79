"""The `pyneuro` command. The library is imported only once a command runs, so `--help` is quick."""

import os
import sys
import warnings
from typing import Any, NoReturn

import typer

from pyneuro.cli.diagnose import diagnose
from pyneuro.cli.dialogue import app as dialogue_app
from pyneuro.cli.export import export
from pyneuro.cli.map import map_table
from pyneuro.cli.modulation import app as modulation_app
from pyneuro.cli.predict import evaluate, predict
from pyneuro.cli.train import train

app = typer.Typer(
    help="Train a neural network on a table, score it, and predict with it.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (train, evaluate, predict, export, diagnose):
    app.command()(command)
app.command("map")(map_table)
app.add_typer(modulation_app, name="modulation")
app.add_typer(dialogue_app, name="dialogue")


def _fail(message: str, status: int = 1) -> NoReturn:
    print("pyneuro: error:", *message.split(), file=sys.stderr)
    sys.exit(status)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print("pyneuro: warning:", *str(message).split(), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends it with one line on standard error."""
    from pyneuro._base.extras import MissingExtraError

    arguments = sys.argv[1:] if arguments is None else arguments
    if hasattr(sys.stdout, "reconfigure"):  # a name that the terminal lacks must not end a run
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = app(arguments or ["--help"], "pyneuro", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except (ValueError, MemoryError, MissingExtraError) as error:
        _fail(str(error) or "There is not enough memory.")
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer does not export its usage errors' class
            raise
        _fail(error.format_message(), 2)
    if status:
        sys.exit(status)
