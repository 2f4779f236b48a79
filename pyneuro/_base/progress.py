"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Report: TypeAlias = Callable[..., None]  # (done, loss=None, total=None)


@contextmanager
def progress_bar(label: str, total: int | None = None, *, shown: bool) -> Iterator[Report | None]:
    """Yield the function that moves a bar on standard error, or None if none is shown."""
    if not shown:
        yield None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn(label, markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.description}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("", total=total)

        def report(done: int, loss: float | None = None, total: int | None = None) -> None:
            text = f"loss {loss:.5g}" if done and loss is not None else ""
            bar.update(task, completed=done, total=total, description=text)

        yield report
