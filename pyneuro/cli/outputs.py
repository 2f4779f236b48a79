"""The files that the commands on torch write: checked before the work, and written whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyneuro.cli.options import check_output


def check_outputs(inputs: list[Path | None], **outputs: Path | None) -> None:
    from pyneuro._base.extras import import_extra

    for name, path in outputs.items():
        if path:
            others = [other for key, other in outputs.items() if key != name]
            check_output(f"--{name}", path, *inputs, *others)
    if plot := outputs.get("plot"):
        import_extra("matplotlib", "plot")
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise ValueError(f"--plot {plot} must end in .png, .svg or .pdf.")


@contextmanager
def figure(path: Path, n_axes: int = 1, width: float = 6.5) -> Iterator[Any]:
    """Yield a row of axes, each `width` inches wide, and then save them."""
    from matplotlib.figure import Figure

    from pyneuro._base.files import atomic_file

    sheet = Figure((width * n_axes, 4.5 + n_axes / 2), layout="constrained")
    yield sheet.subplots(1, n_axes, squeeze=False)[0]
    with atomic_file(path) as file:
        sheet.savefig(file, format=path.suffix[1:].lower())
