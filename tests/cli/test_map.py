import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

from pyneuro.cli import main


@pytest.fixture(autouse=True)
def rings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = make_circles(600, noise=0.04, factor=0.4, random_state=0)
    frame = pd.DataFrame({"id": np.arange(600) + 1, "a": X[:, 0], "b": 1e3 * X[:, 1] + 1e6})
    frame = frame.assign(ring=np.array(["=outer", "<inner>"])[y]).round(4)
    frame.to_csv("rings.csv", index=False)
    return frame


@pytest.fixture
def run(capsys):
    def command(line):
        main(["map", *line.split()])
        return capsys.readouterr().out

    return command


def test_it_writes_the_picture_and_each_rows_unit_and_cluster(run, rings):
    assert "2 clusters, of 300, 300 rows" in run("rings.csv --label RING")
    rows = pd.read_csv("rings-map.csv")
    assert list(rows) == ["id", "ring", "unit", "map_row", "map_column", "cluster", "anomaly"]
    assert rows["id"].equals(rings["id"])
    assert set(rows["ring"]) == {"'=outer", "<inner>"}
    assert adjusted_rand_score(rings["ring"], rows["cluster"]) == 1
    assert Path("rings-map.png").read_bytes().startswith(b"\x89PNG")
    assert "Wrote rings-map-2.csv." in run("rings.csv --no-picture")


def test_options_reach_the_map_and_names_stay_text(run):
    line = "rings.csv --shape 4x6 --topology RECT --algorithm online --epochs 3 --clusters 3"
    record = json.loads(run(f"{line} --out p.svg --json --keep a"))
    assert (record["shape"], record["inputs"]) == ([4, 6], ["a", "b", "ring"])
    rows = pd.read_csv(record["table"])
    assert record["cluster_sizes"] == np.bincount(rows["cluster"]).tolist()
    assert rows["unit"].equals(6 * rows["map_row"] + rows["map_column"])
    assert (record["table"], rows["cluster"].max(), list(rows)[:2]) == ("p.csv", 2, ["id", "a"])
    assert "ring = =outer" in ElementTree.parse("p.svg").getroot().itertext()


def test_a_file_as_people_save_it_gives_the_same_rows(run, rings):
    text = rings.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    Path("saved.csv").write_text("Survey\r\n\r\n" + text, "utf-8-sig", newline="")
    for name in ("rings", "saved"):
        run(f"{name}.csv --no-picture")
    assert Path("saved-map.csv").read_text() == Path("rings-map.csv").read_text()


def test_blanks_dates_and_constants(run, rings):
    frame = rings.assign(day=pd.date_range("2020", periods=600), same=1, cluster=rings["ring"])
    frame.loc[3, "a"] = frame.loc[5, ["a", "b"]] = -200
    frame.to_csv("gaps.csv", index=False)
    said = run("gaps.csv --missing -200 --ignore ring --label cluster --no-picture")
    assert "identifiers or dates: 'id', 'day'" in said
    assert "constant: 'same'" in said
    rows = pd.read_csv("gaps-map.csv")
    assert np.flatnonzero(rows["unit"].isna()).tolist() == [5]
    assert rows["cluster (given)"].notna().all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--out rings.csv", "would overwrite"),
        ("--out a.csv --out b.csv", "one table"),
        ("--out a.jpg", "ends in .png"),
        ("--shape 3x0", "--shape takes rows x columns"),
        ("--ignore a,b,ring", "No column is left"),
        ("--label colour", "no column 'colour'"),
        ("--type a=odd", "type is one of"),
        ("--shape 2x2 --clusters 9", "exceeds the map's 4 units"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(run, capsys, line, message):
    with pytest.raises(SystemExit):
        run(f"rings.csv {line}")
    assert message in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["rings.csv"]
