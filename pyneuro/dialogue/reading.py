"""Files of dialogues: JSON Lines, a JSON array, and DailyDialog's text."""

import gzip
import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from pyneuro._base.files import PathLike
from pyneuro.dialogue.corpus import Dialogue, as_dialogue, as_dialogues

_END_OF_TURN = re.compile("__eou__", re.IGNORECASE)
_BESIDE_THE_TEXT = re.compile(r"/$|^__MACOSX/|(^|/)(dialogues_(act|emotion|topic)|readme)", re.I)
_UNREADABLE = (EOFError, LookupError, UnicodeError, zlib.error, gzip.BadGzipFile, zipfile.error)


def read_dialogues(path: PathLike, *, encoding: str | None = None) -> list[Dialogue]:
    """The dialogues of a file, which may be in a `.gz` or a `.zip`. The text is UTF-8 by default.

    Each line is a dialogue: a JSON list of texts or of {"role", "content"} messages, an object
    with such a list under "messages" or "turns", or turns that end in `__eou__`.
    """
    try:
        with _opened(Path(path)) as file, io.TextIOWrapper(file, encoding or "utf-8-sig") as text:
            content = text.read()
    except _UNREADABLE as error:
        hint = " Name its encoding, such as cp1252 or utf-16." * isinstance(error, UnicodeError)
        raise ValueError(f"Cannot read {path}: {error}.{hint}") from None
    try:
        dialogues = as_dialogues(array) if (array := _one_array(content)) else _lines(content)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if not any(dialogue.replies for dialogue in dialogues):
        raise ValueError(f"{path} holds no dialogue with a reply.")
    return dialogues


def given_dialogues(source: PathLike | Iterable[Any]) -> list[Dialogue]:
    """Those dialogues of a file or a list that have a reply."""
    is_path = isinstance(source, str | os.PathLike)
    found = read_dialogues(source) if is_path else as_dialogues(source)  # type: ignore[arg-type]
    if found := [dialogue for dialogue in found if dialogue.replies]:
        return found
    raise ValueError("No dialogue has a reply: each needs at least two turns.")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix.lower() != ".zip":
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not _BESIDE_THE_TEXT.search(name)]
        if len(names) != 1:
            raise ValueError(f"{path} holds {len(names)} files. Unpack it, and name one.")
        with archive.open(names[0]) as file:
            yield file


def _one_array(content: str) -> list[Any] | None:
    """The dialogues, if the whole text is one JSON value."""
    try:
        whole = json.loads(content)
    except json.JSONDecodeError as error:
        if re.match(r"\s*\[\s*\n", content):  # an array over many lines
            raise ValueError(f"In line {error.lineno}, the JSON is broken: {error.msg}.") from None
        return None
    except RecursionError:
        return None
    with suppress(ValueError):
        return [as_dialogue(whole)]
    return whole if isinstance(whole, list) else None


def _lines(content: str) -> list[Dialogue]:
    dialogues = []
    for number, line in enumerate(content.split("\n"), 1):
        if line := line.strip().lstrip("\ufeff"):  # joined files keep their byte-order marks
            try:
                dialogues.append(as_dialogue(_record(line)))
            except ValueError as error:
                raise ValueError(f"In line {number}, {error}.") from None
    return dialogues


def _record(line: str) -> Any:
    reason = "the text is neither JSON nor turns that end in __eou__"
    if line[0] in "[{":
        try:
            return json.loads(line)
        except json.JSONDecodeError as error:
            reason = f"the JSON is broken at column {error.colno}: {error.msg}"
        except RecursionError:
            reason = "the JSON is nested too deeply"
    if len(turns := _END_OF_TURN.split(line)) > 1:
        return turns
    raise ValueError(reason)
