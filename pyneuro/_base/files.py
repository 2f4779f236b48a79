"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def atomic_file(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that takes the name `path` once it is whole. A failure changes nothing."""
    given = Path(path)
    if given.exists() and not given.is_file():  # a pipe or a device is written to, not replaced
        with given.open("wb") as file:
            yield file
        return
    target = given.resolve()  # a link keeps pointing to the file
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename not in (None, str(draft)):  # the caller's own, about another file
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: PathLike, content: bytes) -> None:
    with atomic_file(path) as file:
        file.write(content)
