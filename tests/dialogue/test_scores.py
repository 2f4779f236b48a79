import gzip
import math

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import tokenizers
import torch

from pyneuro import dialogue
from pyneuro.dialogue import bleu, distinct, embedding_scores
from pyneuro.dialogue.corpus import as_dialogue
from tests.dialogue.samples import recall_task, untrained

VECTORS = {"a": [1, 0], "b": [0, 2], "c": [-3, 4], "é": [1, 1]}
# "a c" against "b": means (-1, 2) and (0, 2); cosines 0 and 0.8; extrema (-3, 4) and (0, 2).
BY_HAND = {"average": 2 / math.sqrt(5), "greedy": (0.4 + 0.8) / 2, "extrema": 0.8}


def test_embedding_scores_by_hand():
    assert embedding_scores(["a c"], ["b"], VECTORS) == pytest.approx(BY_HAND)
    assert embedding_scores([["a", "c"]], [["b"]], VECTORS) == pytest.approx(BY_HAND)
    assert embedding_scores(["A unknown, c!"], ["b?"], VECTORS) == pytest.approx(BY_HAND)


def test_an_empty_reply_scores_zero_and_an_unknown_reference_is_left_out():
    scores = embedding_scores(["a c", "", "a"], ["b", "b", "what"], VECTORS)
    assert scores == pytest.approx({name: value / 2 for name, value in BY_HAND.items()})
    with pytest.raises(ValueError, match="know no word"):
        embedding_scores(["a"], ["what"], VECTORS)
    with pytest.raises(ValueError, match="1 replies and 2 references"):
        embedding_scores(["a"], ["a", "b"], VECTORS)


GLOVE = "".join(f"{word} {x} {y}\n" for word, (x, y) in VECTORS.items())
BINARY = b"".join(
    f"{w} ".encode() + np.array(v, "<f4").tobytes() + b"\n" for w, v in VECTORS.items()
)
FILES = {
    "glove.txt": (GLOVE + "a phrase 9 9\n").encode(),
    "fast.vec": ("4 2\n" + GLOVE.replace("\n", " \r\n")).encode(),
    "tabs.txt.gz": gzip.compress(GLOVE.replace(" ", "\t").encode()),
    "word2vec.bin": b"4 2\n" + BINARY,
}


@pytest.mark.parametrize("name", FILES)
def test_files_of_vectors(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    assert embedding_scores(["a, C"], ["b"], tmp_path / name) == pytest.approx(BY_HAND)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", b"a 1 0\nb 2\n", "line 2 must hold a word and 2 numbers"),
        ("v.txt", b"a 1 0\nb nan 1\n", "line 2"),
        ("v.txt", b"just some prose\n", "line 1"),
        ("v.bin", b"5 2\n" + BINARY, "cut short"),
    ],
)
def test_a_bad_file_of_vectors_is_named(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        embedding_scores(["a"], ["b"], tmp_path / name)


def test_a_hugging_face_model_by_name_or_folder(tmp_path, monkeypatch):
    words = {"[UNK]": 0, "a": 1, "b": 2, "c": 3}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(["[UNK]"])
    tokenizer.enable_padding(length=9, pad_id=1)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    table = torch.tensor([[7, 7], [1, 0], [0, 2], [-3, 4]], dtype=torch.bfloat16)
    tensors = {"embeddings.word_embeddings.weight": table, "position_embedding.weight": -table}
    safetensors.torch.save_file(tensors, tmp_path / "model.safetensors")
    asked = []
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda name, file: asked.append(name) or tmp_path / file
    )
    for source in (tmp_path, "owner/model"):
        assert embedding_scores(["a zebra c"], ["b"], source) == pytest.approx(BY_HAND)
    with pytest.raises(FileNotFoundError):  # a mistyped path is not sent anywhere
        embedding_scores(["a"], ["b"], "private/vectors.txt")
    assert asked == ["owner/model"] * 2


def test_bleu_and_distinct_by_hand():
    precisions = 4 / 5 * 3 / 4 * 2 / 3 * 1 / 2
    expected = 100 * math.exp(1 - 6 / 5) * precisions**0.25
    assert bleu(["A b c d x"], ["a b c d e f"]) == pytest.approx(expected)
    assert distinct(["a b a", "A b"], 1) == 2 / 5
    assert distinct(["a b a", "A b"], 2) == 2 / 3
    assert distinct([""], 2) == 0


def test_all_models_are_scored_on_dialogues_that_none_has_seen():
    task = [[f"ask {n}", f"answer {n}"] for n in range(8)] + [["x", "same"], ["y", "same"]]
    first, second = untrained("hred"), untrained("hvred")
    first.fingerprints = torch.tensor([as_dialogue(["ASK  0", "answer 0"]).fingerprint()])
    second.fingerprints = torch.tensor([as_dialogue(task[1]).fingerprint()])
    result = dialogue.evaluate({"a": first, "b": second}, task, vectors={"answer": [1.0]})
    assert (result.n_removed, result.bounded) == (2, ["b"])
    assert result.references == [turns[1] for turns in task[2:]]
    assert result.replies["constant reply"] == ["same"] * 8
    assert all(map(str.__ne__, result.replies["random reply"][:6], result.references))
    assert set(result.replies["random reply"]) <= set(result.references)
    assert result.scores["constant reply"]["distinct_1"] == 1 / 8
    assert str(result).splitlines()[2].split()[1].startswith("<=")
    assert len(dialogue.evaluate(first, recall_task(), max_replies=5).references) == 5
