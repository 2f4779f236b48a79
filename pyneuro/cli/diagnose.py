"""`pyneuro diagnose`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pyneuro.cli import options

if TYPE_CHECKING:
    import pandas as pd

    from pyneuro.faults import FaultDiagnoser

_MODEL = "Your own model"
_SIMULATED = (
    "The built-in model is trained on simulated polls, not on real networks. Train one on your own "
    "with --train."
)


def diagnose(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="BEFORE AFTER...", help="snmpwalk outputs, oldest first, or a table of polls."
        ),
    ] = None,
    interval: Annotated[
        float | None, typer.Option(help="The seconds between polls that do not give their time.")
    ] = None,
    as_json: options.AsJson = False,
    model: Annotated[
        Path | None, typer.Option(help="A saved diagnoser.", rich_help_panel=_MODEL)
    ] = None,
    train: Annotated[
        Path | None,
        typer.Option(help="A table of labelled polls to learn.", rich_help_panel=_MODEL),
    ] = None,
    label: Annotated[
        str | None, options.column_option("Its labels, if not in 'fault'.", _MODEL)
    ] = None,
    save: Annotated[
        Path | None, typer.Option(help="Where to save what --train learns.", rich_help_panel=_MODEL)
    ] = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    encoding: options.Encoding = None,
) -> None:
    """Diagnose network interfaces from two or more polls of their SNMP counters."""
    if train and model:
        raise ValueError("Give --model or --train, not both.")
    if not train and (save or label):
        raise ValueError("--save and --label go with --train.")
    if not files and not save:
        raise ValueError("Name the polls to diagnose, as in: pyneuro diagnose before.txt after.txt")
    if save:
        options.check_output("--save", save, train, *(files or []))

    import pyneuro
    from pyneuro import faults

    reading: dict[str, Any] = {"sheet": sheet, "missing": missing or (), "header": header}
    reading |= {"decimal": decimal, "dayfirst": dayfirst, "encoding": encoding}
    polls = faults.read_polls(*files, **reading) if files else None
    if train:
        examples = faults.read_polls(train, **reading)
        untimed = polls is None or not {"time", "sysUpTime"} & set(examples)
        diagnoser = faults.FaultDiagnoser(random_state=0)
        diagnoser.fit(examples, label or "fault", interval=interval if untimed else None)
    else:
        diagnoser = pyneuro.load(model) if model else faults.simulated_diagnoser()
        if not isinstance(diagnoser, faults.FaultDiagnoser):
            raise ValueError(f"{model} holds a {type(diagnoser).__name__}, not a FaultDiagnoser.")
    if save:
        pyneuro.save(diagnoser, save)
    found = None if polls is None else diagnoser.diagnose(polls, interval=interval)
    print(json.dumps(_record(diagnoser, found)) if as_json else _text(diagnoser, found))


def _record(diagnoser: "FaultDiagnoser", found: "pd.DataFrame | None") -> dict[str, Any]:
    rows = []
    if found is not None:
        if "time" in found and found["time"].dtype.kind == "M":
            found = found.assign(time=found["time"].map(lambda time: time.isoformat()))
        rows = found.astype(object).where(found.notna(), None).to_dict("records")
    counts = zip(diagnoser.classes_.tolist(), diagnoser.class_count_.tolist(), strict=True)
    origin = "simulated polls" if diagnoser.simulated_ else "labelled polls"
    return {"trained_on": origin, "training_intervals": dict(counts), "intervals": rows}


def _text(diagnoser: "FaultDiagnoser", found: "pd.DataFrame | None") -> str:
    learnt = _record(diagnoser, None)["training_intervals"]
    origin = "Trained on labelled intervals: " + _counts(learnt) + "."
    lines = [_SIMULATED if diagnoser.simulated_ else origin]
    if found is not None:
        lines = [
            *_table(found),
            "",
            _counts(found["diagnosis"].value_counts().to_dict()) + ".",
            *lines,
        ]
    return "\n".join(map(_printable, lines))


def _counts(counts: dict[Any, Any]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _table(found: "pd.DataFrame") -> list[str]:
    from rich.cells import cell_len, set_cell_size

    from pyneuro.faults.diagnoser import percent

    columns: dict[str, Any] = {}
    if "device" in found and found["device"].nunique() > 1:
        columns["device"] = found["device"].fillna("")
    columns |= {name: found[name] for name in ("ifIndex", "interface") if name in found}
    interfaces = found.groupby([found[name] for name in columns], dropna=False)
    if interfaces.ngroups < len(found):
        columns["until"] = (
            found["time"] if "time" in found else "poll " + (interfaces.cumcount() + 2).astype(str)
        )
    columns["diagnosis"] = found["diagnosis"]
    columns["probability"] = [f"{p:.2f}" if p == p else "" for p in found["probability"]]
    columns["utilisation"] = [percent(round(u, 4)) if u == u else "" for u in found["utilisation"]]
    remarks = found[["evidence", "problem", "note"]].mask(found["disabled"], "", axis=0)
    columns["signs and notes"] = ["; ".join(filter(None, row)) for row in remarks.to_numpy()]
    cells = [
        [name, *(_printable(str(cell)) for cell in column)] for name, column in columns.items()
    ]
    widths = [max(map(cell_len, column)) for column in cells]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in zip(*cells, strict=True)]


def _printable(text: str) -> str:
    """A device's names must not reach the terminal as control codes."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )
