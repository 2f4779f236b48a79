"""A dialogue's turns, from the forms in which people keep them."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

WORD = re.compile(r"\w+(?:['\u2019]\w+)*|[^\w\s]")

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_TURNS = ("messages", "turns", "dialogue", "dialog", "conversation", "conversations", "utterances")
_ROLE, _CONTENT = ("role", "from", "speaker"), ("content", "value", "text")
_UNSPOKEN = {"system", "developer", "tool", "function"}
_ASSISTANT = {"assistant", "gpt", "bot", "model"}


@dataclass(frozen=True)
class Dialogue:
    """`turns` are texts, and `replies` the positions of those that a model should learn to say."""

    turns: tuple[str, ...]
    replies: tuple[int, ...]

    def fingerprint(self) -> int:
        """63 bits, equal for dialogues that differ only in letter case and spacing."""
        text = "\n".join("".join(turn.casefold().split()) for turn in self.turns)
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def tidy(text: str) -> str:
    """The text on one line, in composed form, without control characters."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("a turn holds half of a character (a lone surrogate)") from None
    text = _CONTROLS.sub(" ", _COLOURS.sub("", text))
    return " ".join(unicodedata.normalize("NFC", text).split())


def as_dialogue(record: Any) -> Dialogue:
    """From a list of texts or of messages, or from an object that holds such a list.

    An empty turn is dropped, and turns in a row by one speaker are joined. If one role is an
    assistant's, only its turns are replies.
    """
    if isinstance(record, Dialogue):
        return record
    if isinstance(record, Mapping):
        record = _field(record, _TURNS)
    if not isinstance(record, list | tuple):
        raise ValueError(f"a dialogue must be a list of turns, not {record!r:.40}")
    spoken: list[tuple[str, list[str]]] = []
    has_assistant = False
    for place, item in enumerate(record):
        role, text = _message(item, place)
        has_assistant |= role in _ASSISTANT
        if text and role not in _UNSPOKEN:
            if not spoken or spoken[-1][0] != role:
                spoken.append((role, []))
            spoken[-1][1].append(text)
    replies = [i for i in range(1, len(spoken)) if not has_assistant or spoken[i][0] in _ASSISTANT]
    return Dialogue(tuple(" ".join(texts) for _, texts in spoken), tuple(replies))


def as_dialogues(records: Iterable[Any], what: str = "dialogue") -> list[Dialogue]:
    dialogues = []
    for number, record in enumerate(records, 1):
        try:
            dialogues.append(as_dialogue(record))
        except ValueError as error:
            raise ValueError(f"In {what} {number}, {error}.") from None
    return dialogues


def _message(item: Any, place: int) -> tuple[str, str]:
    role, content = str(place % 2), item  # without roles, two speakers alternate
    if isinstance(item, Mapping):
        role = str(_field(item, _ROLE, role)).strip().casefold()
        content = _field(item, _CONTENT, *[None] * ("tool_calls" in item))
        if isinstance(content, list) and all(isinstance(part, Mapping) for part in content):
            content = " ".join(str(part.get("text", "")) for part in content)
    if content is None:
        return role, ""
    if not isinstance(content, str):
        raise ValueError(f"turn {place + 1} must be text, not {content!r:.40}")
    return role, tidy(content)


def _field(record: Mapping[Any, Any], names: tuple[str, ...], *default: Any) -> Any:
    fields = {str(key).strip().casefold(): value for key, value in record.items()}
    if found := [fields[name] for name in names if name in fields] or default:
        return found[0]
    raise ValueError(f"an object has no {names[0]!r} or {names[1]!r}, only {list(record)!r:.80}")
