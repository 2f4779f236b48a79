"""What the commands do."""

import itertools
import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

import pyneuro
from pyneuro._base.files import write_atomically
from pyneuro._base.randomness import hold_out
from pyneuro._base.targets import encode_labels
from pyneuro.cli import scores
from pyneuro.cli.models import ModelChoice as ModelChoice
from pyneuro.cli.sheet import Sheet as Sheet
from pyneuro.tables.numbers import is_number

HELD_OUT_SHARE = 0.25
MIN_ROWS = 8
MAX_CLASSES = 1000


def _check_output(out: Path, *sources: Path) -> None:
    """Fail before the work, not after it."""
    if out.is_dir() or not out.resolve().parent.is_dir():
        raise ValueError(f"--out {out} must name a file in a folder that exists.")
    if out.is_file() and any(out.samefile(source) for source in sources):
        raise ValueError(f"--out {out} would overwrite an input of this command.")


def _unused_name(data: Path) -> Path:
    stem = Path(data.name.removesuffix(".gz")).stem
    suffixes = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
    return next(path for s in suffixes if not (path := Path(f"{stem}{s}.safetensors")).exists())


def train(
    sheet: Sheet, target: str, choice: ModelChoice, task: str, out: Path | None, as_json: bool
) -> None:
    out = out or _unused_name(sheet.path)
    _check_output(out, sheet.path)
    target = sheet.find(target, by_number=True)
    inputs = [name for name in sheet.names if name != target]
    if not inputs:
        raise ValueError(f"{sheet.path} has no column but the target {target!r}.")
    X = pd.DataFrame(sheet.numbers(inputs), columns=inputs, copy=False)
    if len(X) < MIN_ROWS:
        raise ValueError(f"{sheet.path} has {len(X)} rows. Training needs at least {MIN_ROWS}.")
    classifies = sheet.holds_classes(target) if task == "auto" else task == "classification"
    y = sheet.labels(target) if classifies else sheet.numbers([target])[:, 0]
    classes, codes = encode_labels(y) if classifies else (None, None)
    if classes is not None and len(classes) > min(MAX_CLASSES, len(y) // 2):
        raise ValueError(
            f"Column {target!r} has {len(classes):,} different values in {len(y):,} rows, such as "
            f"{classes.tolist()[0]!r}. That is too many for classes."
        )

    kept, held = hold_out(np.arange(len(y)), codes, HELD_OUT_SHARE, choice.seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the scores say how good the fit is
        trial = choice.build(classifies, len(kept)).fit(X.iloc[kept], y[kept])
        held_out = scores.score(trial, X.iloc[held], y[held], y[kept])
        model = choice.build(classifies, len(y)).fit(X, pd.Series(y, name=target))
    pyneuro.save(model, out)

    if as_json:
        summary = {
            "task": "classification" if classifies else "regression",
            "target": target,
            "inputs": inputs,
            "rows": len(y),
            "held_out_rows": len(held),
            "scores": held_out,
            "estimator": type(model).__name__,
            "choices": getattr(model, "choices_", None),
            "file": str(out),
        }
        print(json.dumps(summary))
        return
    taken_as = "a number" if classes is None else f"{len(classes)} classes"
    if classes is not None and task == "auto" and len(classes) > 2 and y.dtype.kind != "O":
        taken_as += " (if it is a quantity, pass --task regression)"
    print(f"{len(y):,} rows, {len(inputs):,} inputs. Target {target!r}: {taken_as}.\n")
    print(scores.as_table(held_out, f"{len(held):,} held-out rows"))
    if hasattr(model, "summary"):
        print(f"\n{model.summary()}")
    print(f"\nSaved {out}: {type(model).__name__}, trained on all rows.")


def _target_names(model: Any) -> list[str]:
    return list(getattr(model, "target_names_in_", []))


def evaluate(model_file: Path, sheet: Sheet, target: str | None, as_json: bool) -> None:
    model = pyneuro.load(model_file)
    wanted = _target_names(model) if target is None else [target]
    if not wanted:
        raise ValueError(f"{model_file} does not name its target. Pass --target.")
    if getattr(model, "_multilabel_", False):
        raise ValueError("evaluate does not score multi-label models.")
    targets = [sheet.find(name, by_number=True) for name in wanted]
    X = sheet.inputs_for(model, targets)
    y = sheet.labels(targets[0], model.classes_) if is_classifier(model) else sheet.numbers(targets)
    found = scores.score(model, X, y, y)
    if as_json:
        print(json.dumps({"rows": len(y), "scores": found}))
    else:
        print(scores.as_table(found, f"{len(y):,} rows"))


def _as_text(cell: Any) -> Any:
    """Keeps a spreadsheet from running a name or a label as a formula."""
    risky = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if risky and not is_number(cell) else cell


def predict(model_file: Path, sheet: Sheet, out: Path | None) -> None:
    if out:
        _check_output(out, model_file, sheet.path)
    model = pyneuro.load(model_file)
    X = sheet.inputs_for(model, [])
    table = pd.DataFrame(model.predict(X))
    width = table.shape[1]
    names = _target_names(model) or [
        f"prediction{'' if width == 1 else i + 1}" for i in range(width)
    ]
    if is_classifier(model):
        table = table.replace({c: _as_text(c) for c in model.classes_.tolist() if _as_text(c) != c})
        if hasattr(model, "predict_proba"):
            table = pd.concat(
                [table, pd.DataFrame(model.predict_proba(X).astype(np.float32))], axis=1
            )
            names += [f"P({label})" for label in (model.classes_ if width == 1 else names)]
    header = [_as_text(name) for name in names]
    if out:
        write_atomically(out, table.to_csv(index=False, header=header).encode())
    else:
        table.to_csv(sys.stdout, index=False, header=header, lineterminator="\n")
