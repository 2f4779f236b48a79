"""`pyneuro predict` and `pyneuro evaluate`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from pyneuro.cli import options
from pyneuro.cli.options import Columns, column_option


def predict(
    model: options.ModelFile,
    data: options.Data,
    out: Annotated[
        Path | None,
        typer.Option(help="A .csv, .xlsx, .parquet or .dbf file. By default, standard output."),
    ] = None,
    keep: Annotated[Columns, column_option("Columns to copy, besides the identifiers.")] = None,
    coverage: Annotated[
        float | None, typer.Option(help="Add an interval with this share of the values, as 0.9.")
    ] = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    encoding: options.Encoding = None,
) -> None:
    """Write a prediction for each row, with its identifiers and class probabilities."""
    from pyneuro.cli.saved import open_model
    from pyneuro.tables.files.reading import Source
    from pyneuro.tables.files.writing import write_csv, write_table

    if out:
        options.check_output("--out", out, model, data)
    saved = open_model(model, dayfirst)
    source = Source(
        data,
        sheet=sheet,
        missing=[*saved.missing, *(missing or [])],
        header=header,
        decimal=decimal,
        encoding=encoding,
    )
    frames = saved.predictions(source, keep, coverage)
    if out:
        write_table(frames, out)
    else:
        write_csv(frames, sys.stdout.buffer)


def evaluate(
    model: options.ModelFile,
    data: options.Data,
    target: Annotated[
        Columns, column_option("The true values, if they are not named as in training.")
    ] = None,
    as_json: options.AsJson = False,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    encoding: options.Encoding = None,
) -> None:
    """Score a saved model on a table, beside a trivial baseline."""
    from pyneuro.cli.printing import scores_record, scores_text
    from pyneuro.cli.saved import open_model
    from pyneuro.tables.files.reading import Source

    saved = open_model(model, dayfirst)
    source = Source(
        data,
        sheet=sheet,
        missing=[*saved.missing, *(missing or [])],
        header=header,
        decimal=decimal,
        encoding=encoding,
    )
    scores = saved.scores(source, target)
    if as_json:
        rows = max(found["rows"] for found in scores.values())
        print(json.dumps({"rows": rows} | scores_record(scores)))
    else:
        print(scores_text(scores, "rows"))
