import copy
import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from pyneuro import pruning
from pyneuro._torch.classification import accuracy, cross_entropy
from pyneuro._torch.loop import Plan, fit
from pyneuro.plots.pruning import pruning_history
from pyneuro.pruning import rounds
from pyneuro.pruning.groups import Group
from pyneuro.pruning.measures import operations
from pyneuro.pruning.schedules import Schedule
from tests.pruning.networks import FOLLOWED, REFUSED, digits, plain
from tests.support import run_python

TRAIN, VALIDATION = digits()
IMAGES = VALIDATION[0][0]
CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def _operations_for_time(monkeypatch):
    """No test depends on the clock."""
    monkeypatch.setattr(rounds, "latencies", counted)


def counted(models, batch, threads):
    return [1e-9 * operations(model, batch) for model in models]


def cut_only(model, **options):
    """One round with no recovery, whose result is taken whatever its accuracy."""
    options = {
        "max_rounds": 1,
        "recovery_epochs": 0,
        "max_accuracy_drop": 1,
        "round_to": 1,
    } | options
    return pruning.prune(model, TRAIN[:2], VALIDATION[:1], device="cpu", **options)


@pytest.fixture(scope="module")
def trained():
    torch.manual_seed(0)
    fit(model := plain(), lambda _: TRAIN, cross_entropy, Plan(4, 0.01), device="cpu")
    return model


def test_a_trained_network_shrinks_within_the_limit(trained):
    before = copy.deepcopy(trained.state_dict())
    result = pruning.prune(
        trained, TRAIN, VALIDATION, max_accuracy_drop=0.02, recovery_epochs=2, device="cpu"
    )
    first, chosen = result.history[0], result.history[result.best_round]
    assert first["accuracy"] > 0.95
    assert accuracy(result.model, VALIDATION, CPU) == chosen["accuracy"] >= first["accuracy"] - 0.02
    assert chosen["operations"] < first["operations"] / 4
    assert chosen["parameters"] == sum(w.numel() for w in result.model.parameters())
    assert all(
        r["accuracy"] < first["accuracy"] - 0.02 for r in result.history[result.best_round + 1 :]
    )
    widths = [len(result.model[at].weight) for at in (0, 4, 8, 10)]
    assert widths[-1] == 10
    assert sum(widths) == chosen["channels"]
    assert all(width % 8 == 0 or width < 8 for width in widths[:-1])
    torch.testing.assert_close(trained.state_dict(), before, rtol=0, atol=0)
    assert "chosen" in str(result).splitlines()[1 + result.best_round]
    [curve, *_] = pruning_history(result, against="channels", ax=Figure().subplots()).lines
    assert list(curve.get_ydata()) == [100 * record["accuracy"] for record in result.history]


def test_the_choice_is_by_time_and_not_by_size(trained, monkeypatch):
    seconds = {32: 5.0, 24: 3.0, 18: 1.0, 14: 2.0}
    monkeypatch.setattr(
        rounds, "latencies", lambda models, *_, **__: [seconds[m[0].out_channels] for m in models]
    )
    result = cut_only(trained, max_rounds=3, threshold=1)
    assert (result.best_round, result.model[0].out_channels) == (2, 18)


def test_if_no_round_is_accurate_enough_the_result_is_unpruned(trained):
    result = cut_only(trained, cut=0.97, max_accuracy_drop=0.01)
    assert result.best_round == 0
    assert result.model is not trained
    assert torch.equal(result.model(IMAGES), trained(IMAGES))
    assert "unpruned" in str(result)


def test_a_round_below_the_limit_gets_a_longer_second_try(monkeypatch):
    scores, epochs = iter([0.9, 0.9, 0.5, 0.895, 0.5, 0.6]), []
    monkeypatch.setattr(rounds, "accuracy", lambda *_: next(scores))
    monkeypatch.setattr(rounds, "fit", lambda *given, **_: epochs.append(given[3].epochs))
    result = cut_only(plain(), max_rounds=9, recovery_epochs=2, max_accuracy_drop=0.01, patience=1)
    assert epochs == [2, 2, 8, 2, 8]
    assert [record["accuracy"] for record in result.history] == [0.9, 0.9, 0.895, 0.6]
    assert result.best_round == 2


def test_idle_channels_go_first_and_change_nothing(trained):
    model = copy.deepcopy(trained)
    with torch.no_grad():
        model[1].weight.abs_().add_(0.1)
        model[4].weight[:, 1::4] = 0
    result = cut_only(model, keep=["4", "8"])
    assert torch.equal(result.model[0].weight, model[0].weight[torch.arange(32) % 4 != 1])
    torch.testing.assert_close(result.model(IMAGES), model(IMAGES), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", FOLLOWED)
def test_structures_that_are_followed(name):
    torch.manual_seed(0)
    result = cut_only(FOLLOWED[name](), recovery_epochs=1)
    assert list(result.left_whole) == ["last"]
    assert (result.model.first.out_channels, len(result.model.second.weight)) == (12, 18)
    assert result.model(IMAGES).shape == (64, 10)


@pytest.mark.parametrize("name", REFUSED)
def test_structures_that_would_be_miscut_are_left_whole(name):
    torch.manual_seed(0)
    make, layer = REFUSED[name]
    model = make()
    result = cut_only(model)
    assert layer in result.left_whole
    assert len(result.model.get_submodule(layer).weight) == len(model.get_submodule(layer).weight)
    assert len(result.model.second.weight) == 18


def test_fixed_cuts_the_same_number_each_round():
    for options, step in ({}, 20), ({"cut": 7}, 7):
        history = cut_only(plain(), schedule="fixed", max_rounds=3, **options).history
        assert [a["channels"] - b["channels"] for a, b in pairwise(history)] == [step] * 3


def test_the_papers_schedule(monkeypatch):
    """The cut shrinks only once accuracy is 4 points below where it was at the last change."""
    scores = iter([0.9, 0.88, 0.85, 0.83, 0.8, 0.7, 0.7])
    monkeypatch.setattr(rounds, "accuracy", lambda *_: next(scores))
    settings = dict(pruning.PAPER) | {"max_rounds": 6, "recovery_epochs": 0, "round_to": None}
    result = cut_only(plain(64), **settings)
    cuts = [a["channels"] - b["channels"] for a, b in pairwise(result.history)]
    assert cuts == [32, 32, 28, 28, 24, 20]
    assert result.model[8].out_features == 64


@given(
    st.lists(st.tuples(st.integers(1, 70), st.sampled_from([1, 1, 2, 3])), min_size=1, max_size=4),
    st.sampled_from(["adaptive", "fixed"]),
    st.one_of(st.integers(1, 50), st.floats(0.01, 0.99)),
    st.sampled_from([1, 4, 8, 16]),
)
def test_any_schedule_ends_with_no_layer_empty(shapes, kind, cut, round_to):
    groups = [Group(str(at), n * parts, parts, False) for at, (n, parts) in enumerate(shapes)]
    schedule = Schedule(kind, cut, 0.04, 0.86, round_to)
    for _ in range(sum(group.width for group in groups)):
        schedule.begin_round(groups)
        if not (cuts := schedule.choose(groups, {g.name: torch.rand(g.n_units) for g in groups})):
            return
        groups = [
            Group(g.name, g.width - len(cuts.get(g.name, [])), g.parts, False) for g in groups
        ]
        for group in (group for group in groups if group.name in cuts):
            assert group.width > 0
            assert group.width % group.parts == 0
            assert group.width % round_to == 0 or group.n_units < round_to
    pytest.fail("It did not end.")


def test_a_frozen_model_is_pruned_and_stays_frozen():
    model = plain().requires_grad_(False).train()
    with torch.inference_mode():
        result = cut_only(model, recovery_epochs=1)
    assert result.model[0].out_channels == 24
    assert not any(w.requires_grad for w in [*model.parameters(), *result.model.parameters()])
    assert model.training


def test_a_last_batch_of_one_example():
    model = nn.Sequential(nn.Flatten(), nn.Linear(64, 16), nn.BatchNorm1d(16), nn.Linear(16, 10))
    batches = [TRAIN[0], (IMAGES[:1], VALIDATION[0][1][:1])]
    result = pruning.prune(
        model, batches, batches, max_rounds=1, max_accuracy_drop=1, seed=np.int64(1)
    )
    assert result.model[1].out_features == 7


def test_nothing_to_prune_says_why():
    with pytest.raises(ValueError, match=r"Nothing .* '1': its channels are the network's output"):
        cut_only(nn.Sequential(nn.Flatten(), nn.Linear(64, 10)))
    with pytest.raises(ValueError, match="no convolution or dense layer"):
        cut_only(nn.Flatten())


def test_a_generator_of_batches_is_read_once():
    result = pruning.prune(
        plain(), iter(TRAIN[:2]), iter(VALIDATION[:1]), max_rounds=2, recovery_epochs=1
    )
    assert len(result.history) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_accuracy_drop": 2}, "0.02 means two points"),
        ({"schedule": "slow"}, "'adaptive' or 'fixed'"),
        ({"cut": 1.5}, "cut must be"),
        ({"round_to": 0}, "round_to must be"),
        ({"keep": ["head"]}, "'head', which is not a layer"),
        ({"max_rounds": 0}, "max_rounds must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        cut_only(plain(), **options)


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ([], "no batches"),
        ([IMAGES], r"\(inputs, labels\)"),
        ([(IMAGES, torch.eye(64, 10))], "classes' numbers"),
        ([(IMAGES * torch.nan, torch.zeros(64))], "NaN"),
    ],
)
def test_bad_loaders(batches, message):
    with pytest.raises(ValueError, match=message):
        pruning.prune(plain(), TRAIN, batches)


@pytest.mark.parametrize("name", ["grouped", "transposed", "flatten"])
def test_operations_match_torchs_counter(name):
    model = FOLLOWED[name]()
    with FlopCounterMode(display=False) as counter:
        model(IMAGES[:1])
    assert 2 * operations(model, IMAGES) == counter.get_total_flops()


def test_latencies_leave_the_model_and_the_threads_as_they_were():
    model = plain().train()
    before = copy.deepcopy(model.state_dict())
    torch.set_num_threads(2)
    assert all(0 < seconds < np.inf for seconds in pruning.latencies([model, plain(8)], IMAGES))
    assert model.training
    assert torch.get_num_threads() == 2
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_a_saved_network_loads_in_a_new_process(trained, tmp_path):
    pruned = cut_only(trained).model
    pruning.save(pruned, tmp_path / "small.safetensors")
    program = f"""
        from pyneuro import pruning
        from tests.pruning.networks import digits, plain
        model = pruning.load({str(tmp_path / "small.safetensors")!r}, plain())
        print(model(digits()[1][0][0]).tolist())
    """
    printed = run_python(program, cwd=Path(__file__).parents[2])
    torch.testing.assert_close(torch.tensor(json.loads(printed)), pruned(IMAGES))


@pytest.mark.parametrize("name", ["depthwise", "group norm"])
def test_loading_restores_the_layers_sizes(name, tmp_path):
    model = FOLLOWED[name]()
    pruned = cut_only(model).model
    pruning.save(pruned, tmp_path / "small")
    loaded = pruning.load(tmp_path / "small", model)
    assert repr(loaded) == repr(pruned) != repr(model)
    assert torch.equal(loaded(IMAGES), pruned(IMAGES))


def test_wrong_files_are_named(tmp_path):
    path = tmp_path / "small"
    pruning.save(plain(), path)
    with pytest.raises(ValueError, match=r"only the file has '0\.bias'"):
        pruning.load(path, FOLLOWED["flatten"]())
    path.write_bytes(path.read_bytes().replace(b'format_version\\": 1', b'format_version\\": 9'))
    with pytest.raises(ValueError, match="Upgrade pyneuro"):
        pruning.load(path, plain())
    for write in (torch.save, safetensors.torch.save_file):
        write(plain().state_dict(), path)
        with pytest.raises(ValueError, match="not a pruned network of pyneuro's"):
            pruning.load(path, plain())


def test_the_result_runs_in_onnx_runtime(trained, tmp_path):
    pruned = cut_only(trained).model
    pruning.export_onnx(pruned, IMAGES[:2], tmp_path / "small.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "small.onnx")
    [scores] = session.run(["scores"], {"input": IMAGES.numpy()})
    np.testing.assert_allclose(scores, pruned(IMAGES).detach(), atol=1e-4)
