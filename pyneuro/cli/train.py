"""`pyneuro train`."""

import itertools
import json
import sys
import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import pyneuro
from pyneuro.cli import options
from pyneuro.cli.options import Columns, column_option, find_columns

_ROLES, _ORDER = "The columns", "Time and groups"


class Task(StrEnum):
    auto = "auto"
    classification = "classification"
    regression = "regression"


def train(
    data: options.Data,
    target: Annotated[
        list[str],
        typer.Option(help="The column to predict: its name, or number from 1. Repeatable."),
    ],
    model: Annotated[
        str, typer.Option(help="auto, microsoft, logistic, mlp, lm, or any estimator's name.")
    ] = "auto",
    out: Annotated[
        Path | None, typer.Option(help="The model file. By default a new one named after DATA.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML page.")] = None,
    seed: options.Seed = 0,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds of training, for --model auto.")
    ] = None,
    as_json: options.AsJson = False,
    task: Annotated[
        Task, typer.Option(case_sensitive=False, help="For all targets.", rich_help_panel=_ROLES)
    ] = Task.auto,
    ignore: Annotated[Columns, column_option("Columns to leave out.", _ROLES)] = None,
    types: options.Types = None,
    also_input: Annotated[
        Columns, column_option("Targets that help to predict the others.", _ROLES)
    ] = None,
    time: Annotated[str | None, column_option("Hold out only later rows.", _ORDER)] = None,
    group: Annotated[str | None, column_option("Hold out whole groups.", _ORDER)] = None,
    no_time: Annotated[
        bool, typer.Option("--no-time", help="Do not look for a time.", rich_help_panel=_ORDER)
    ] = False,
    no_group: Annotated[
        bool, typer.Option("--no-group", help="Do not look for groups.", rich_help_panel=_ORDER)
    ] = False,
    lags: Annotated[
        str | None,
        typer.Option(
            help="Earlier rows as inputs: 3 for up to 3 back, or 1,24.", rich_help_panel=_ORDER
        ),
    ] = None,
    past_only: Annotated[Columns, column_option("Columns to use only as lags.", _ORDER)] = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    encoding: options.Encoding = None,
) -> None:
    """Score a model on held-out rows, then train it on all rows and save it."""
    from sklearn.exceptions import ConvergenceWarning

    from pyneuro._base.extras import import_extra
    from pyneuro.cli import models
    from pyneuro.tables import TableWarning
    from pyneuro.tables.files.reading import Source
    from pyneuro.tables.names import Names

    out = out or _unused_name(data)
    options.check_output("--out", out, data)
    if report:
        options.check_output("--report", report, data, out)
        import_extra("matplotlib", "plot")
    if (time and no_time) or (group and no_group):
        raise ValueError("--time cannot go with --no-time, nor --group with --no-group.")
    if time_limit is not None and not (model.lower() == "auto" and time_limit > 0):
        raise ValueError("--time-limit must be above 0, and is only for --model auto.")
    frame = Source(
        data, sheet=sheet, missing=missing, header=header, decimal=decimal, encoding=encoding
    ).read()
    names = Names(frame.columns, str(data))
    targets = find_columns(names, target)
    kind = {Task.classification: "discrete", Task.regression: "continuous"}.get(task)
    network = pyneuro.TableNetwork(
        targets,
        also_inputs=find_columns(names, also_input),
        ignore=find_columns(names, ignore),
        types=(dict.fromkeys(targets, kind) if kind else {}) | options.read_types(names, types),
        missing=missing or (),
        dayfirst=dayfirst,
        time=None if no_time else names.find(time, by_number=True) if time else "auto",
        group=None if no_group else names.find(group, by_number=True) if group else "auto",
        lags=_read_lags(lags or "0"),
        past_only=find_columns(names, past_only),
        time_limit=time_limit and time_limit / 2,  # the command fits twice
        random_state=seed,
        verbose=sys.stderr.isatty(),
        **models.parameters_for(model, len(frame)),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the scores say how good the fit is
        warnings.simplefilter("ignore", TableWarning)  # they are printed with the scores
        holdout = network.holdout(frame)
        network.fit(frame)
    pyneuro.save(network.set_params(verbose=False), out)
    if report:
        pyneuro.plots.write_report(network, holdout, report, title=data.name)
    if as_json:
        print(json.dumps(_as_record(network, holdout) | {"file": str(out)}))
    else:
        print(_as_text(network, holdout, guessed=task == Task.auto))
        print(f"\nSaved {out}, trained on all rows." + (f" Wrote {report}." if report else ""))


def _unused_name(data: Path) -> Path:
    stem = Path(data.name.removesuffix(".gz")).stem
    suffixes = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
    return next(path for s in suffixes if not (path := Path(f"{stem}{s}.safetensors")).exists())


def _read_lags(text: str) -> int | list[int]:
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if not parts or not all(part.isdecimal() for part in parts):
        raise ValueError(f"--lags takes a number, or a list such as 1,2,24. Got {text!r}.")
    return [int(part) for part in parts] if "," in text else int(parts[0])


def _inputs(network: Any) -> list[Any]:
    return [c["column"] for c in network.columns_ if "input" in c["role"] or "lags" in c["role"]]


def _as_record(network: Any, holdout: Any) -> dict[str, Any]:
    from pyneuro.cli.printing import scores_record

    return scores_record(holdout.scores) | {
        "rows": network.n_rows_,
        "held_out_rows": len(holdout.rows),
        "split": network.split_,
        "inputs": _inputs(network),
        "columns": network.columns_,
        "warnings": network.warnings_,
        "notes": network.notes_,
        "networks": [
            {"estimator": type(part).__name__, "choices": getattr(part, "choices_", None)}
            for part in network.networks_
        ],
    }


def _as_text(network: Any, holdout: Any, *, guessed: bool) -> str:
    from pyneuro.cli.printing import scores_text

    lines = [f"{network.n_rows_:,} rows, {len(_inputs(network)):,} input columns."]
    for target, states in network.states_.items():
        taken_as = f"{len(states):,} classes" if states else "a number"
        if guessed and len(states) > 2 and not isinstance(states[0], str):
            taken_as += " (if it is a quantity, pass --task regression)"
        lines.append(f"Target {target!r}: {taken_as}.")
    lines += [*network.notes_, f"Rows are held out {network.split_}.", ""]
    lines += [scores_text(holdout.scores, "held-out rows"), "", network.summary()]
    return "\n".join(lines + [f"\nWarning: {warning}" for warning in network.warnings_])
