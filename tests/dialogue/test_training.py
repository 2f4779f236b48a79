import json
from pathlib import Path

import pytest
import torch

from pyneuro import dialogue
from pyneuro._torch import loop
from pyneuro._torch.files import read_tensors, write_tensors
from pyneuro.dialogue.batches import pairs_of
from pyneuro.dialogue.corpus import as_dialogues
from pyneuro.dialogue.likelihood import Likelihood
from pyneuro.dialogue.models import Stage
from tests.dialogue.samples import PAIRS, TINY, batch_of, every_model, recall_task, untrained

RELEASED = Path(__file__).parent / "format1"


@every_model
def test_it_learns_a_task_that_needs_an_earlier_turn(kind):
    task = recall_task()
    test, training = task[::7], [one for at, one in enumerate(task) if at % 7]
    size = TINY | {"layers": 2 if kind == "transformer" else 1}
    model = dialogue.train(training, model=kind, epochs=12, learning_rate=0.015, **size)
    said = dialogue.replies(model, [turns[:3] for turns in test])
    assert sum(reply == turns[3] for reply, turns in zip(said, test, strict=True)) >= len(test) - 1
    scores = dialogue.evaluate(model, test).scores[kind]
    assert scores["other_context_perplexity"] > 1.5 * scores["perplexity"]
    assert ("kl" in scores) == ("validation_kl" in model.history[0]) == model.has_latent


@pytest.mark.parametrize("kind", ["recurrent-transformer", "hcvred"])
def test_resuming_equals_an_unbroken_run(kind, tmp_path, monkeypatch):
    options = TINY | {"model": kind, "epochs": 3, "dropout": 0.1}
    task, write = recall_task()[:30], loop._write_checkpoint
    unbroken = dialogue.train(task, **options)

    def write_and_stop(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_write_checkpoint", write_and_stop)
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                dialogue.train(task, checkpoint=tmp_path / "run", **options)
    resumed = dialogue.train(task, checkpoint=tmp_path / "run", **options)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)
    with pytest.raises(ValueError, match="from a run with data"):
        dialogue.train(task[1:], checkpoint=tmp_path / "run", **options)


def test_the_best_epoch_is_kept(tmp_path):
    held = [["something else", "quite unlike those words"]]
    options = TINY | {"model": "hred", "epochs": 10, "checkpoint": tmp_path / "run"}
    for _ in range(2):  # the second time, all comes from the checkpoint
        model = dialogue.train(recall_task()[:20], validation=held, **options)
        losses = [record["validation_loss"] for record in model.history]
        assert min(losses) < losses[-1] - 0.05
        assert Likelihood(model, pairs_of(as_dialogues(held), 3)).scores()["loss"] == min(losses)


def test_the_kl_weight_is_zero_in_pretraining_and_then_rises_to_one(monkeypatch):
    seen = []

    def terms(self, context, reply, stage):
        kl = torch.zeros((), requires_grad=True)
        kl.register_hook(lambda slope: seen.append((float(slope), *stage)))
        return dialogue.models.base.Terms(0 * self.word_bias.sum(), kl)

    monkeypatch.setattr(Likelihood, "scores", lambda *_: {"loss": 0})

    monkeypatch.setattr(dialogue.ARCHITECTURES["hcvred"], "terms", terms)
    dialogue.train(recall_task()[:4], model="hcvred", epochs=10, pretraining=0.2, **TINY)
    weights = [slope / seen[-1][0] for slope, _, _ in seen]
    assert weights == pytest.approx([0, 0, 0.25, 0.5, 0.75, 1, 1, 1, 1, 1])
    assert [stage[1:] for stage in seen] == [(0.25, True)] * 2 + [(0.25, False)] * 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gpt"}, "There is no model 'gpt'"),
        ({"width": 30}, "multiple of 8"),
        ({"vocabulary_size": 100}, "vocabulary_size must be"),
        ({"annealing": 0.3}, "annealing has no meaning"),
        ({"model": "hvred", "pretraining": 0.3}, "pretraining has no meaning"),
        ({"model": "hcvred", "annealing": 0.95}, "sum to below 1"),
        ({"validation": recall_task()[:2]}, "also a training dialogue"),
        ({"dialogues": [["a", "b"], ["A", "b "]]}, "two different dialogues"),
        ({"dialogues": [["alone"]]}, "No dialogue has a reply"),
        ({"dialogues": ["hello", "hi"]}, "In dialogue 1, a dialogue must be a list"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        dialogue.train(**{"dialogues": recall_task()} | options)


@every_model
def test_a_saved_model_is_the_same(kind, tmp_path):
    model = untrained(kind)
    model.fingerprints = torch.tensor([3, 2**62])
    dialogue.save(model, tmp_path / "model")
    loaded = dialogue.load(tmp_path / "model", device="cpu")
    assert Likelihood(loaded, PAIRS).scores() == Likelihood(model, PAIRS).scores()
    assert loaded.fingerprints.tolist() == [3, 2**62]


@every_model
def test_a_released_model_gives_the_same_scores(kind):
    """These files are of format 1. Never write them again."""
    expected = json.loads((RELEASED / "scores.json").read_text())[kind]
    model = dialogue.load(RELEASED / f"{kind}.safetensors", device="cpu")
    with torch.no_grad():
        terms = model.terms(*batch_of(model), Stage(is_pretraining=True))
    assert list(map(float, terms)) == pytest.approx(expected, rel=1e-4)
    assert dialogue.evaluate(model, recall_task()).n_removed == 19


@pytest.mark.parametrize(
    "damage",
    [
        lambda header: header["settings"].update(width=4096, layers=48),
        lambda header: header["settings"].update(max_tokens=-1),
        lambda header: header["merges"].pop(0),
        lambda header: header["merges"].append([1, None]),
        lambda header: header.update(architecture="os.system"),
        lambda header: header.pop("history"),
    ],
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    with read_tensors(RELEASED / "hred.safetensors", "dialogue model") as (tensors, header):
        damage(header)
    write_tensors(tmp_path / "model", header.pop("kind"), tensors, **header)
    with pytest.raises(ValueError, match="cannot be used as a dialogue model"):
        dialogue.load(tmp_path / "model")
