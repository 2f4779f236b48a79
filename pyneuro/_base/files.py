"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def write_atomically(path: PathLike, content: bytes) -> None:
    """Write beside `path`, flush, then rename. A failure leaves an earlier file whole."""
    given = Path(path)
    if given.exists() and not given.is_file():  # a pipe or a device is written to, not replaced
        given.write_bytes(content)
        return
    target = given.resolve()  # a link keeps pointing to the file
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
