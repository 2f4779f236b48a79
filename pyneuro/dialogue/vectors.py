"""Word vectors from a mapping, a file, or a Hugging Face model's table of embeddings."""

import gzip
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from pyneuro._base.extras import import_extra
from pyneuro._base.types import Floats
from pyneuro.dialogue.corpus import WORD

Sentence: TypeAlias = str | Sequence[str]  # a text, or its words
Lookup: TypeAlias = Callable[[Sentence], Floats]  # (known words, dimensions)

_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".gz", ".zip")
_TABLE = re.compile(
    r"(^|\.)(word_embeddings|embed_tokens|wte|shared|embedding)\.weight$|^embeddings$"
)


def word_vectors(source: Any, sentences: Sequence[Sentence]) -> Lookup:
    """Gives the vectors of a sentence's known words. A file is read for these sentences only."""
    if isinstance(source, str | os.PathLike):
        if Path(source).is_dir() or _is_model_name(source):
            return _from_model(str(source))
        spellings = {s for one in sentences for word in _words(one, ()) for s in _spellings(word)}
        spellings |= {
            s
            for one in sentences
            if isinstance(one, str)
            for word in one.split()
            for s in _spellings(word)
        }
        source = _read_file(Path(source), spellings)

    def look_up(sentence: Sentence) -> Floats:
        known = (
            next((s for s in _spellings(w) if s in source), None) for w in _words(sentence, source)
        )
        return np.array([source[word] for word in known if word is not None], np.float64)

    return look_up


def _spellings(word: str) -> tuple[str, str]:
    return word, word.lower()


def _words(sentence: Sentence, known: Any) -> Iterator[str]:
    """Punctuation is parted from a word, unless the two are known together, as in "U.S."."""
    if not isinstance(sentence, str):
        yield from sentence
        return
    for chunk in sentence.split():
        yield from [chunk] if any(s in known for s in _spellings(chunk)) else WORD.findall(chunk)


def _is_model_name(source: Any) -> bool:
    """Whether it is "owner/name", and nothing suggests a mistyped path."""
    return (
        isinstance(source, str)
        and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source, re.ASCII) is not None
        and not Path(source).parent.exists()
        and not source.lower().endswith(_FILE_SUFFIXES)
    )


def _read_file(path: Path, wanted: set[str]) -> dict[str, Floats]:
    """GloVe's and fastText's text, or word2vec's text or binary form."""
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    opener: Any = gzip.open if suffixes[-1:] == [".gz"] else open
    try:
        if ".bin" in suffixes:
            with opener(path, "rb") as file:
                return _read_binary(file, wanted)
        # Some published files cut a word in the middle of a character. No text has such a word.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            return _read_text(file, wanted)
    except (EOFError, ValueError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is not a file of word vectors: {error}.") from None


def _read_text(file: Any, wanted: set[str]) -> dict[str, Floats]:
    found: dict[str, Floats] = {}
    width = 0
    for number, line in enumerate(file, 1):
        word = (line.split(None, 1) or [""])[0]
        if not word or (width and (word not in wanted or word in found)):
            continue
        cells = line.split()[1:]
        if not width and len(cells) == 1 and (word + cells[0]).isdecimal():
            width = int(cells[0])  # the header: words, dimensions
            continue
        width = width or len(cells)
        try:
            vector = np.array(cells[-width:], np.float64)
        except ValueError:
            vector = np.array([np.nan])
        if not width or len(vector) != width or not np.isfinite(vector).all():
            raise ValueError(f"line {number} must hold a word and {width or 'its'} numbers")
        if len(cells) == width:  # if there are more, it is a phrase
            found[word] = vector
    return found


def _read_binary(file: Any, wanted: set[str]) -> dict[str, Floats]:
    if not (header := re.fullmatch(rb"(\d+) (\d{1,5})\s+", file.readline(40))):
        raise ValueError("it lacks word2vec's first line, with the numbers of words and dimensions")
    count, size = int(header[1]), 4 * int(header[2])
    found: dict[str, Floats] = {}
    buffer, at = b"", 0
    for _ in range(count):  # a word, a space, and little-endian float32 values
        if len(buffer) - at < size + 4096:
            buffer, at = buffer[at:] + file.read(2**22), 0
        if (space := buffer.find(b" ", at)) < 0 or space + 1 + size > len(buffer):
            raise ValueError("it is cut short")
        if (word := buffer[at:space].strip().decode(errors="replace")) in wanted:
            found.setdefault(word, np.frombuffer(buffer, "<f4", size // 4, space + 1).astype(float))
        at = space + 1 + size
    return found


def _from_model(name: str) -> Lookup:
    """The model's own subwords stand for words. Only its tokenizer and weights are read."""
    tokenizers, safetensors = (import_extra(m, "torch") for m in ("tokenizers", "safetensors"))
    import_extra("torch", "torch")  # NumPy has no bfloat16

    def fetch(file: str) -> str:
        if Path(name).is_dir():
            return str(Path(name) / file)
        return str(hub.hf_hub_download(name, file))

    hub = import_extra("huggingface_hub", "torch")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(fetch("tokenizer.json"))
        with safetensors.safe_open(fetch("model.safetensors"), "pt") as file:
            keys = sorted(filter(_TABLE.search, file.keys()), key=len)
            table = file.get_tensor(keys[0]).float().numpy() if keys else None
    except Exception as error:  # tokenizers raises nothing narrower
        raise ValueError(
            f"{name} is neither a file of word vectors, nor a model with tokenizer.json and "
            f"model.safetensors: {str(error).strip().splitlines()[0]}"
        ) from error
    if table is None or table.ndim != 2 or len(table) < tokenizer.get_vocab_size(False):
        raise ValueError(f"{name} has no table of word embeddings that fits its tokenizer.")
    tokenizer.no_padding(), tokenizer.no_truncation()
    marks = {n for n, token in tokenizer.get_added_tokens_decoder().items() if token.special}

    def look_up(sentence: Sentence) -> Floats:
        text = sentence if isinstance(sentence, str) else " ".join(sentence)
        numbers = tokenizer.encode(text, add_special_tokens=False).ids
        return np.asarray(table[[n for n in numbers if n not in marks and n < len(table)]], float)

    return look_up
