"""`pyneuro map`."""

import itertools
import json
import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import pyneuro
from pyneuro.cli import options
from pyneuro.cli.options import Columns, column_option, find_columns

_COLUMNS, _MAP = "The columns", "The map"


class Topology(StrEnum):
    hex = "hex"
    rect = "rect"


class Algorithm(StrEnum):
    batch = "batch"
    online = "online"


def map_table(
    data: options.Data,
    out: Annotated[
        list[Path] | None,
        typer.Option(
            help="The picture (.png, .svg, .pdf) or the rows' table (.csv, .xlsx, ...). Give it "
            "twice for both. By default, new files named after DATA."
        ),
    ] = None,
    clusters: Annotated[
        int | None, typer.Option(min=1, help="By default, as many as clear ridges part.")
    ] = None,
    picture: Annotated[bool, typer.Option(help="Whether to draw the map.")] = True,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
    label: Annotated[
        str | None, column_option("Known classes: drawn on the map, but not learnt.", _COLUMNS)
    ] = None,
    ignore: Annotated[Columns, column_option("Columns to leave out.", _COLUMNS)] = None,
    keep: Annotated[
        Columns, column_option("Columns to copy, besides the identifiers.", _COLUMNS)
    ] = None,
    types: options.Types = None,
    shape: Annotated[
        str,
        typer.Option(help="Rows x columns, as 10x15, or a number of units.", rich_help_panel=_MAP),
    ] = "auto",
    topology: Annotated[
        Topology, typer.Option(case_sensitive=False, rich_help_panel=_MAP)
    ] = Topology.hex,
    toroidal: Annotated[
        bool, typer.Option("--toroidal", help="Join opposite edges.", rich_help_panel=_MAP)
    ] = False,
    algorithm: Annotated[
        Algorithm, typer.Option(case_sensitive=False, rich_help_panel=_MAP)
    ] = Algorithm.batch,
    epochs: Annotated[int | None, typer.Option(min=1, rich_help_panel=_MAP)] = None,
    final_radius: Annotated[
        float, typer.Option(help="Larger gives a smoother map.", rich_help_panel=_MAP)
    ] = 0.5,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    encoding: options.Encoding = None,
) -> None:
    """Draw a self-organizing map of a table, and write each row's unit and cluster."""
    from pyneuro._base.extras import import_extra
    from pyneuro.plots.map_sheet import write_map
    from pyneuro.tables.cells import MissingCodes
    from pyneuro.tables.fields import Reading
    from pyneuro.tables.files.reading import Source
    from pyneuro.tables.files.writing import write_table
    from pyneuro.tables.map_inputs import MapInputs
    from pyneuro.tables.names import Names

    table_path, picture_path = _outputs(data, out or [], picture)
    if picture_path:
        import_extra("matplotlib", "plot")
    som = pyneuro.SelfOrganizingMap(
        _read_shape(shape),
        topology.value,
        algorithm.value,
        epochs or "auto",
        clusters or "auto",
        toroidal=toroidal,
        final_radius=final_radius,
        random_state=seed,
        verbose=sys.stderr.isatty(),
    )
    frame = Source(
        data, sheet=sheet, missing=missing, header=header, decimal=decimal, encoding=encoding
    ).read()
    names, reading = Names(frame.columns, str(data)), Reading(MissingCodes.of(missing), dayfirst)
    labelled = [names.find(label, by_number=True)] if label else []
    copied = find_columns(names, keep) + labelled
    inputs = MapInputs.of(
        frame, find_columns(names, ignore) + labelled, options.read_types(names, types), reading
    )
    som.set_params(scale=inputs.scaling).fit(inputs.frame)
    rows = _rows_table(som, inputs.frame, frame, copied + inputs.identifiers)
    write_table(rows, table_path)
    if picture_path:
        y = _known_labels(frame[labelled[0]], reading) if labelled else None
        write_map(som, picture_path, inputs.frame, y)
    record = {
        "rows": len(frame),
        "inputs": inputs.used,
        "shape": som.shape_,
        "quantization_error": som.quantization_error(inputs.frame),
        "topographic_error": som.topographic_error(inputs.frame),
        "cluster_sizes": rows["cluster"].value_counts().sort_index().tolist(),
        "notes": reading.notes,
        "table": str(table_path),
        "picture": picture_path and str(picture_path),
    }
    print(json.dumps(record) if as_json else _as_text(record, asked=clusters is not None))


def _outputs(data: Path, given: list[Path], picture: bool) -> tuple[Path, Path | None]:
    """The table and the picture. One that is not named gets a name that is free."""
    from pyneuro.plots.map_sheet import SUFFIXES

    if other := [p for p in given if p.suffix.lower() in (".jpg", ".jpeg", ".gif", ".html")]:
        raise ValueError(f"--out {other[0]}: a picture's name ends in {', '.join(SUFFIXES)}.")
    pictures = [path for path in given if path.suffix.lower() in SUFFIXES]
    tables = [path for path in given if path not in pictures]
    if len(tables) > 1 or len(pictures) > picture:
        raise ValueError("--out takes one table, and one picture unless --no-picture is given.")
    for path in given:
        options.check_output("--out", path, data)
    stem = Path((given or [data])[0].name.removesuffix(".gz")).stem
    base = given[0].parent / stem if given else f"{stem}-map"
    wanted = [".csv"] * (not tables) + [".png"] * (picture and not pictures)
    numbered = itertools.chain([f"{base}"], (f"{base}-{n}" for n in itertools.count(2)))
    free = next(name for name in numbered if not any(Path(name + s).exists() for s in wanted))
    table = tables[0] if tables else Path(f"{free}.csv")
    return table, pictures[0] if pictures else Path(f"{free}.png") if picture else None


def _read_shape(text: str) -> Any:
    if text.strip().lower() == "auto":
        return "auto"
    sides = re.split(r"\s*[xX,*\u00d7]\s*|\s+", text.strip())
    if len(sides) > 2 or not all(side.isdecimal() and int(side) for side in sides):
        raise ValueError(f"--shape takes rows x columns, as 10x15, or a number. Got {text!r}.")
    return int(sides[0]) if len(sides) == 1 else tuple(map(int, sides))


def _known_labels(column: Any, reading: Any) -> Any:
    import pandas as pd

    from pyneuro.tables.fields import distinct_states

    codes, states, _ = distinct_states(column, reading)
    labels = pd.Categorical.from_codes(codes.tolist(), pd.Index(states))
    return pd.Series(labels, name=column.name) if states else None


def _rows_table(som: Any, X: Any, frame: Any, copied: list[Any]) -> Any:
    """A row without any value has no place on the map, and gets blanks."""
    import pandas as pd

    units, anomaly = som.best_units(X), som.anomaly_score(X)
    row, column = divmod(units, som.shape_[1])
    places = {"unit": units, "map_row": row, "map_column": column, "cluster": som.labels_}
    answers = pd.DataFrame(places, frame.index, dtype="Int64").assign(anomaly=anomaly.round(4))
    kept = frame[[name for name in frame.columns if name in copied]].convert_dtypes()
    kept.columns = pd.Index([f"{name} (given)" if name in answers else name for name in kept])
    return pd.concat([kept, answers.mask(answers["anomaly"].isna(), axis=0)], axis=1)


def _as_text(record: dict[str, Any], *, asked: bool) -> str:
    from pyneuro.tables.names import listing

    sizes = record["cluster_sizes"]
    found = f"{len(sizes)} clusters, of {', '.join(map(str, sizes))} rows."
    if len(sizes) == 1:
        found = (
            "One cluster." if asked else "No clear ridge parts the rows. --clusters N cuts anyway."
        )
    return "\n".join(
        [
            f"{record['rows']:,} rows and {len(record['inputs']):,} columns, on a map of "
            f"{record['shape'][0]} x {record['shape'][1]} units.",
            f"Mapped: {listing(record['inputs'])}.",
            *record["notes"],
            f"Quantisation error {record['quantization_error']:.3g}, topographic error "
            f"{record['topographic_error']:.1%}.",
            found,
            f"Wrote {' and '.join(filter(None, [record['table'], record['picture']]))}.",
        ]
    )
