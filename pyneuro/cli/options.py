"""Arguments and options that several commands take. Nothing heavy is imported here."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from pyneuro.tables.names import Names

_FILE = "Reading the file"

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table: CSV or other text, xlsx, Parquet or dBASE.")
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")
]
Out = Annotated[Path, typer.Option(help="The file to write.")]
Plot = Annotated[Path | None, typer.Option(help="Also draw a figure: .png, .svg or .pdf.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:1, ... By default CUDA if any.")]
Checkpoint = Annotated[
    Path | None, typer.Option(help="Written after each epoch. If it exists, go on from it.")
]
Columns = list[str] | None
Types = Annotated[
    list[str] | None,
    typer.Option("--type", metavar="COLUMN=TYPE", help="continuous, discrete, date or identifier."),
]

Sheet = Annotated[
    str | None, typer.Option(help="A workbook's sheet: its name or number.", rich_help_panel=_FILE)
]
Missing = Annotated[
    list[str] | None,
    typer.Option(
        help="A code that means a blank, such as -200. Repeatable.", rich_help_panel=_FILE
    ),
]
Header = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header", help="Whether the first row holds names.", rich_help_panel=_FILE
    ),
]
Decimal = Annotated[
    str | None, typer.Option(help="The decimal mark, if it is in doubt.", rich_help_panel=_FILE)
]
DayFirst = Annotated[
    bool | None,
    typer.Option(
        "--day-first/--month-first", help="How to read 03/04/2005.", rich_help_panel=_FILE
    ),
]
Encoding = Annotated[
    str | None, typer.Option(help="The text encoding, if not UTF-8.", rich_help_panel=_FILE)
]


def column_option(text: str, panel: str | None = None) -> Any:
    return typer.Option(metavar="COLUMN", help=text, rich_help_panel=panel)


def find_columns(names: "Names", given: Columns) -> list[Any]:
    """Each text is a name, a number from 1, or a list of them with commas."""
    found = []
    for text in given or []:
        parts = [text] if names.get(text) is not None else text.split(",")
        found += [names.find(part.strip(), by_number=True) for part in parts]
    return list(dict.fromkeys(found))


def read_types(names: "Names", given: list[str] | None) -> dict[Any, str]:
    pairs = [text.rpartition("=") for text in given or []]
    if not all(name for name, _, _ in pairs):
        raise ValueError("--type takes COLUMN=TYPE, as in --type zip=discrete.")
    return {names.find(name, by_number=True): kind.strip().lower() for name, _, kind in pairs}


def check_output(option: str, out: Path, *others: Path | None) -> None:
    """Fail before the work, not after it. `others` are the command's other files."""
    if out.is_dir() or not out.resolve().parent.is_dir():
        raise ValueError(f"{option} {out} must name a file in a folder that exists.")
    for other in others:
        if other and (out.resolve() == other.resolve() or _are_one_file(out, other)):
            raise ValueError(f"{option} {out} would overwrite another file of this command.")


def _are_one_file(first: Path, second: Path) -> bool:
    return first.is_file() and second.is_file() and first.samefile(second)
