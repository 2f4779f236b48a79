import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyneuro
from benches.faults.accuracy import NETWORKS, accuracies
from pyneuro import NaiveBayes, cli
from pyneuro.faults import FAULTS, Conditions, FaultDiagnoser, derive_signs, diagnose, simulate
from tests.faults.samples import BUSY, as_walk, two_polls, ward


def test_plain_cases_get_their_diagnosis_and_evidence():
    polls, expected = ward()
    found = diagnose(polls)
    assert found["diagnosis"].tolist() == expected
    assert found.attrs == {"trained_on": "simulated polls"}
    assert found["evidence"].tolist()[:3] == ["", "in errors 4.8%", "status changed"]
    assert set(found["evidence"][3].split(", ")) == {"out discards 2%", "utilisation 98%"}
    assert found["evidence"][4] == "unknown protocols 20%"
    probabilities = found[[f"P({name})" for name in FAULTS]]
    np.testing.assert_allclose(probabilities[:5].sum(axis=1), 1)
    np.testing.assert_array_equal(np.diag(probabilities), found["probability"][:5])
    assert probabilities[5:].isna().all(axis=None)


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ({}, "healthy"),
        ({"ifInUcastPkts": (0, 3), "ifInErrors": (0, 1)}, "healthy"),
        ({"ifInUcastPkts": (0, 20), "ifInUnknownProtos": (0, 2)}, "healthy"),
        (BUSY | {"without": ["ifSpeed", "ifInUnknownProtos", "ifOperStatus"]}, "healthy"),
        ({"ifOperStatus": 2}, "interface fault"),
        ({"ifOperStatus": 2, "sysUpTime": (900, 5)}, "interface fault"),
    ],
)
def test_few_packets_and_absent_signs_mislead_no_one(objects, expected):
    assert diagnose(two_polls(**objects))["diagnosis"].tolist() == [expected]


def test_it_beats_threshold_rules_on_another_network():
    [found] = accuracies({"": NETWORKS["other links"]}, 3000).to_dict("records")
    assert found["SOM + LM"] > max(85, found["tuned thresholds"])
    assert found["tuned thresholds"] > found["usual thresholds"]


def test_the_simulator_follows_its_seed_and_conditions():
    polls = simulate(2000, Conditions(healthy=0.9, intervals=[45], absent=0), 3)
    pd.testing.assert_frame_equal(
        polls, simulate(2000, Conditions(healthy=0.9, intervals=[45], absent=0), 3)
    )
    signs = derive_signs(polls)
    assert set(signs["seconds"]) == {45}
    assert set(signs["problem"]) == set(signs["note"]) == {""}
    assert np.mean(polls["fault"] == "healthy") == pytest.approx(0.9, abs=0.03)
    with pytest.raises(ValueError, match="from 0 to 1"):
        Conditions(healthy=2)


@pytest.fixture
def own_polls():
    """Labelled by a rule that the built-in model does not share."""
    polls = simulate(400, Conditions(load=0.3, absent=0), 0)
    busy = derive_signs(polls)["utilisation"] > 0.5
    return polls.assign(fault=[None] * 400 + np.where(busy, "Busy ", "calm").tolist())


@pytest.mark.parametrize("classifier", [None, NaiveBayes()], ids=repr)
def test_it_learns_the_users_labels_and_is_saved(own_polls, classifier, tmp_path):
    model = FaultDiagnoser(classifier, random_state=0).fit(own_polls)
    assert model.classes_.tolist() == ["busy", "calm"]
    assert model.score(own_polls, own_polls["fault"].tolist()) > (0.6 if classifier else 0.97)
    pyneuro.save(model, tmp_path / "model")
    loaded = pyneuro.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.diagnose(own_polls), model.diagnose(own_polls))
    assert not loaded.simulated_


def test_a_file_of_the_first_format_opens():
    """It is FaultDiagnoser(random_state=0).fit(simulate(600, random_state=0)), never rewritten."""
    found = pyneuro.load(Path(__file__).with_name("format1.safetensors")).diagnose(ward()[0])
    assert found["diagnosis"].tolist() == ward()[1]
    np.testing.assert_allclose(
        found["probability"][:5], [0.9878208, 0.9959142, 0.9732871, 0.999377, 0.9989114], atol=1e-6
    )


def test_labels_that_teach_nothing_are_refused(own_polls):
    for y, message in [
        ("cause", "has no column 'cause'"),
        (["a"], "there are 800 rows"),
        ([None] * 800, "No interval both ends in a labelled poll"),
        (["a"] * 800, "only one class"),
    ]:
        with pytest.raises(ValueError, match=message):
            FaultDiagnoser().fit(own_polls, y)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    polls, _ = ward()
    for i, name in enumerate(["before", "after"]):
        Path(name).write_text(as_walk(polls.loc[i]).replace("eth2", "\x1b[2Jeth2"))

    def call(line):
        cli.main(["diagnose", *line.split()])
        return capsys.readouterr().out

    return call


def test_the_command_prints_a_table_and_says_that_its_model_is_simulated(run):
    lines = run("before after").splitlines()
    assert lines[0].split()[:4] == ["ifIndex", "interface", "diagnosis", "probability"]
    assert all(name in line for name, line in zip(ward()[1], lines[1:8], strict=True))
    assert lines[2].endswith("in errors 4.8%")
    assert "\\x1b[2Jeth2" in lines[2]
    assert lines[7].endswith("its counters were reset")
    assert "trained on simulated polls" in lines[-1]
    assert "poll 3" in run("before after after")


def test_the_command_prints_json(run):
    result = json.loads(run("before after --json"), parse_constant=pytest.fail)
    assert result["trained_on"] == "simulated polls"
    assert [row["diagnosis"] for row in result["intervals"]] == ward()[1]
    assert result["intervals"][0]["in_octets"] == 10**8
    assert result["intervals"][6]["utilisation"] is None


def test_the_command_trains_saves_and_uses_a_model(run, own_polls):
    own_polls.rename(columns={"fault": "state"}).to_csv("own.csv", index=False)
    assert "calm" in run("--train own.csv --label state --save own.safetensors")
    result = json.loads(run("before after --model own.safetensors --json"))
    assert result["trained_on"] == "labelled polls"
    assert [row["diagnosis"] for row in result["intervals"][2:4]] == ["calm", "busy"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("before", "two polls of one interface"),
        ("--json", "Name the polls"),
        ("before nowhere", "nowhere: No such file"),
        ("before after --model before", "not a pyneuro model"),
        ("before after --save model", "go with --train"),
        ("--train before --save before", "would overwrite"),
    ],
)
def test_the_command_names_what_is_wrong(run, capsys, line, message):
    with pytest.raises(SystemExit):
        run(line)
    assert message in capsys.readouterr().err
