import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import sigmf

from pyneuro import modulation
from pyneuro.cli import main
from pyneuro.pruning import rounds
from tests.modulation.signals import noise, record, transmit
from tests.pruning.test_pruning import counted
from tests.support import run_python


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line):
        main(["modulation", *line.split()])
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in line else printed

    return command


def test_from_frames_to_a_pruned_network(run, monkeypatch):
    monkeypatch.setattr(rounds, "latencies", counted)
    run("generate train.h5 --per-class 80 --length 128 --modulations ook,qpsk,2fsk")
    run("generate test.h5 --per-class 20 --length 128 --modulations 2fsk,ook --snr 15dB --seed 1")
    trained = run(
        "train train.h5 --out big --network AlexNet --width 0.125 --epochs 3 --batch-size 16 "
        "--learning-rate 0.05 --plot curves.svg --checkpoint state --json"
    )
    assert [at["epoch"] for at in trained["history"]] == [1, 2, 3]
    assert "validation loss" in Path("curves.svg").read_text()
    pruned = run(
        "prune big train.h5 --out small --max-rounds 2 --recovery-epochs 2 --batch-size 16 "
        "--max-accuracy-drop 0.2 --onnx small.onnx --plot rounds.svg --json"
    )
    assert pruned["best_round"] == 2
    assert pruned["history"][0]["accuracy"] == trained["history"][-1]["validation_accuracy"]
    assert "latency" in Path("rounds.svg").read_text()
    scores = run("evaluate test.h5 --model small --plot scores.svg --json")
    assert scores["by_snr"] == [{"snr_db": 15, "frames": 40, "accuracy": scores["accuracy"]}]
    assert np.trace(scores["confusion"]) / 40 == scores["accuracy"] > 0.8
    assert "2FSK" in Path("scores.svg").read_text()
    iq = modulation.read_frames("test.h5").iq
    [onnx_scores] = onnxruntime.InferenceSession("small.onnx").run(
        None, {"input": np.stack([iq.real, iq.imag], 1)}
    )
    np.testing.assert_allclose(onnx_scores, modulation.load("small").scores(iq), atol=1e-3)


def test_evaluate_needs_no_file(run):
    printed = run("evaluate --per-class 2 --snr 20")
    assert "on 30 frames" in printed
    assert "32APSK" in printed


def test_classify_speaks_in_hertz_if_it_can(run):
    rng = np.random.default_rng(0)
    x, [span] = record(rng, [transmit(rng, "QPSK", 500, 20, carrier=0.1, roll_off=0.3)])
    recording = sigmf.fromarray(x)
    recording.set_global_field("core:sample_rate", 1e6)
    recording.add_capture(0, {"core:frequency": 868e6})
    recording.tofile("burst")
    line = run("classify burst.sigmf-meta")
    assert "QPSK" in line
    assert float(line.split("at ")[1].split()[0].replace(",", "")) == pytest.approx(
        868.1e6, abs=2e3
    )
    x.tofile("burst.bin")
    [burst] = run("classify burst.bin --format cf32 --json")["bursts"]
    assert (burst["modulation"], burst["start"]) == ("QPSK", pytest.approx(span[0], abs=30))
    noise(rng, 9000).tofile("quiet.cf64")
    assert "No modulated signal" in run("classify quiet.cf64")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("generate nowhere/a.h5", "folder that exists"),
        ("generate a.h5 --snr high", "--snr takes"),
        ("train frames.h5 --out frames.h5", "would overwrite"),
        ("train frames.h5 --out a --checkpoint a", "would overwrite"),
        ("train frames.h5 --out a --plot a.txt", "must end in"),
        ("train frames.h5 --out a --device tpu", "device 'tpu'"),
        ("train --out a --max-frames 5", "is for DATA"),
        ("evaluate frames.h5 --snr 3", "fresh frames"),
        ("evaluate --model frames.h5", "not a modulation model"),
        ("classify missing.cu8", "No such file"),
        ("classify frames.h5", "Give the format"),
    ],
)
def test_bad_input_gives_one_line(run, capsys, line, message):
    run("generate frames.h5 --per-class 2 --length 64")
    with pytest.raises(SystemExit):
        run(line)
    [error] = capsys.readouterr().err.splitlines()
    assert message in error


def test_without_torch_the_generator_works_and_the_rest_names_the_extra():
    printed = run_python("""
        import sys
        class Absent:
            def find_spec(self, name, *_):
                if name == "torch":
                    raise ModuleNotFoundError(name=name)
        sys.meta_path.insert(0, Absent())
        sys.stderr = sys.stdout
        import pyneuro.cli, pyneuro.plots
        print(pyneuro.modulation.generate("BPSK", 2)[0].shape)
        for line in ("evaluate", "train --out a", "prune a b --out c"):
            try:
                pyneuro.cli.main(["modulation", *line.split()])
            except SystemExit:
                pass
    """)
    shape, *errors = printed.splitlines()
    assert shape == "(2, 1024)"
    assert ["extra 'torch'" in line for line in errors] == [True] * 3
