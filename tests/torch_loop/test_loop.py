import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from pyneuro import pruning
from pyneuro._torch.classification import accuracy, cross_entropy
from pyneuro._torch.devices import choose_device, moved
from pyneuro._torch.loop import Plan, fit
from pyneuro._torch.muon import orthogonalised
from tests.torch_loop import two_processes


class Interrupted(Exception):
    pass


def run(plan, *, fail_at=None, **options):
    """A network with dropout and batch normalisation, on a loader that shuffles."""
    torch.manual_seed(0)
    inputs = torch.randn(96, 2, 1, 6)
    loader = DataLoader(TensorDataset(inputs, inputs[:, 0, 0, :3].argmax(1)), 16, shuffle=True)
    layers = [nn.Conv2d(2, 8, (1, 3)), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Dropout(0.1)]
    model = nn.Sequential(*layers, nn.Linear(32, 3)).to(memory_format=torch.channels_last)
    torch.seed()  # the run must depend on its own seed alone

    def loss(model, batch, step):
        if step == fail_at:
            raise Interrupted
        return cross_entropy(model, batch)

    def validate(model):
        return {"accuracy": accuracy(model, loader, torch.device("cpu"))}

    options = {"validate": validate, "device": "cpu"} | options
    return model, fit(model, lambda _: loader, loss, plan, **options)


def are_equal(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(torch.equal(a, b) for a, b in pairs)


def test_it_learns_and_reports_each_epoch(capsys):
    model, history = run(Plan(15, 0.03), verbose=True)
    assert [record["epoch"] for record in history] == list(range(1, 16))
    assert history[-1]["accuracy"] > 0.9
    assert history[-1]["loss"] < history[0]["loss"] / 2
    assert not model.training
    assert "90/90" in capsys.readouterr().err


def test_the_seed_decides():
    assert are_equal(run(Plan(2))[0], run(Plan(2))[0])
    assert not are_equal(run(Plan(2))[0], run(Plan(2, seed=1))[0])


def test_the_callers_generator_is_left_alone():
    model, inputs, labels = two_processes.task()
    before = torch.get_rng_state()
    fit(model, lambda _: [(inputs, labels)], cross_entropy, Plan(1))
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("optimizer", ["adamw", "muon", "sgd"])
def test_resuming_equals_an_unbroken_run(tmp_path, optimizer):
    plan, checkpoint = Plan(4, 0.01, optimizer), tmp_path / "run.checkpoint"
    whole, whole_history = run(plan)
    with pytest.raises(Interrupted):
        run(plan, fail_at=15, checkpoint=checkpoint)
    resumed, history = run(plan, fail_at=3, checkpoint=checkpoint)  # step 3 is not run again
    assert are_equal(resumed, whole)
    assert [r["loss"] for r in history] == [r["loss"] for r in whole_history]
    assert are_equal(run(plan, fail_at=20, checkpoint=checkpoint)[0], whole)


def test_another_runs_checkpoint_is_refused_and_kept(tmp_path):
    checkpoint = tmp_path / "run.checkpoint"
    run(Plan(1), checkpoint=checkpoint, identity="these")
    content = checkpoint.read_bytes()
    with pytest.raises(ValueError, match="epochs 1, not 2"):
        run(Plan(2), checkpoint=checkpoint, identity="these")
    with pytest.raises(ValueError, match="data 'these', not 'those'"):
        run(Plan(1), checkpoint=checkpoint, identity="those")
    assert checkpoint.read_bytes() == content
    checkpoint.write_bytes(content[:-10])
    with pytest.raises(ValueError, match="cut short"):
        run(Plan(1), checkpoint=checkpoint)


def test_divergence_is_named():
    with pytest.raises(ValueError, match="diverged"):
        run(Plan(2, 1e30))


@pytest.mark.parametrize("settings", [(0,), (1.5,), (1, 0), (1, float("nan")), (1, 0.1, "lion")])
def test_bad_plans(settings):
    with pytest.raises(ValueError, match="must be"):
        Plan(*settings)


def test_devices():
    assert choose_device().type == ("cuda" if torch.cuda.is_available() else "cpu")
    for name in ("gpu", "cuda:99"):
        with pytest.raises(ValueError, match=f"device '{name}' cannot be used"):
            choose_device(name)
    batch = moved({"x": (torch.ones(1), "text")}, torch.device("meta"))
    assert batch["x"][0].is_meta
    assert batch["x"][1] == "text"


def test_two_processes_train_as_one_does_with_twice_the_batch(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    command += ["-m", two_processes.__name__, str(tmp_path)]
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}
    root = Path(__file__).parents[2]
    done = subprocess.run(
        command, env=os.environ | loopback, cwd=root, capture_output=True, timeout=600
    )
    assert done.returncode == 0, done.stderr.decode()
    model, inputs, labels = two_processes.task()
    batches = two_processes.in_batches(inputs, labels, 32)
    fit(model, lambda _: batches, cross_entropy, two_processes.PLAN, device="cpu")
    trained = [pruning.load(tmp_path / f"{rank}.trained", model) for rank in (0, 1)]
    assert are_equal(*trained)
    torch.testing.assert_close(trained[0].state_dict(), model.state_dict(), atol=1e-4, rtol=0)
    assert are_equal(*[pruning.load(tmp_path / f"{rank}.pruned", model) for rank in (0, 1)])
    assert [path.name for path in tmp_path.glob("*.checkpoint")] == ["0.checkpoint"]


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_muons_update_has_the_gradients_singular_vectors(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    between = left.T @ orthogonalised(matrix) @ right.T
    torch.testing.assert_close(between, between.diag().diag(), atol=1e-4, rtol=0)
    assert 0.65 < between.diag().min() <= between.diag().max() < 1.25
