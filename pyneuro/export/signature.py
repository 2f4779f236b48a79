"""What a model takes and gives. The writers see this, and never the model."""

from dataclasses import dataclass, field
from typing import Any

from pyneuro._base.model import Model
from pyneuro._base.steps import Step


@dataclass(frozen=True)
class Signature:
    kind: str  # the model's class
    steps: list[Step]
    inputs: list[str]
    outputs: list[str]
    classes: list[str] = field(default_factory=list)
    states: dict[int, list[str]] = field(default_factory=dict)  # of inputs that are given by code
    dates: list[int] = field(default_factory=list)  # inputs that are seconds since 1970
    takes_missing: bool = False


def signature_of(model: Any) -> Signature:
    kind = type(model).__name__
    if not isinstance(model, Model):
        raise TypeError(f"Only pyneuro's own models can be exported, and not a {kind}.")
    model._require_fitted()
    if hasattr(model, "_signature"):  # its inputs are not simply the columns of X
        return Signature(kind, **model._signature())
    try:
        steps, width = model._steps(), model._predictor.outputs
    except NotImplementedError:
        raise ValueError(f"A {kind} predicts nothing, so it cannot be exported.") from None
    numbered = [f"x{i}" for i in range(model.n_features_in_)]
    classes = [str(label) for label in getattr(model, "classes_", [])]
    outputs = [str(name) for name in getattr(model, "target_names_in_", [])]
    if len(classes) == width:
        labels = outputs if getattr(model, "_multilabel_", False) and outputs else classes
        outputs = [f"P({label})" for label in labels]
    elif len(outputs) != width:
        outputs = ["y"] if width == 1 else [f"y{j}" for j in range(width)]
    states = {}
    if hasattr(model, "categories_"):
        columns = zip(model.is_categorical_.nonzero()[0].tolist(), model.categories_, strict=True)
        states = {i: values.tolist() for i, values in columns if values.dtype == object}
    return Signature(
        kind,
        steps,
        [str(name) for name in getattr(model, "feature_names_in_", numbered)],
        outputs,
        classes,
        states,
        takes_missing=model.__sklearn_tags__().input_tags.allow_nan,
    )
