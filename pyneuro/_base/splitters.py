"""Cross-validation splitters in a model file, which can hold no code."""

import inspect
from dataclasses import dataclass
from typing import Any, NoReturn


@dataclass(frozen=True)
class UnsavedSplitter:
    """Stands for a splitter of the user's own. Other folds in its place could leak."""

    name: str

    def split(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(f"The model file could not hold cv, a {self.name}. Set cv again to refit.")

    get_n_splits = split


def _known_class(name: str) -> Any:
    from sklearn import model_selection

    found = getattr(model_selection, name) if name in model_selection.__all__ else None
    return found if isinstance(found, type) and hasattr(found, "split") else None


def describe_splitter(splitter: Any) -> dict[str, Any]:
    """Its class's name, and its constructor's arguments if it is one of scikit-learn's."""
    kind = type(splitter)
    if _known_class(kind.__name__) is not kind:
        return {
            "class": splitter.name if kind is UnsavedSplitter else kind.__name__,
            "arguments": None,
        }
    held = getattr(splitter, "cvargs", {}) | vars(splitter)  # repeated splitters keep some apart
    return {
        "class": kind.__name__,
        "arguments": {n: held[n] for n in inspect.signature(kind).parameters},
    }


def build_splitter(description: dict[str, Any]) -> Any:
    name, arguments = description["class"], description["arguments"]
    kind = None if arguments is None else _known_class(name)
    return UnsavedSplitter(name) if kind is None else kind(**arguments)
