import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from pyneuro import NaiveBayes, TermSelector
from tests.bayes.data import counts


def test_the_example_prints_and_plots(tmp_path, monkeypatch, capsys):
    X, y = counts(300, 200)
    words = np.array([f"word{j}" for j in range(200)])
    lines = [f"topic{c}\t{' '.join(words.repeat(row))}\n" for row, c in zip(X, y, strict=True)]
    (tmp_path / "train").write_text("".join(lines[:200]))
    (tmp_path / "test").write_text("".join(lines[200:]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", "train", "test"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/term_selection.py"), None, "__main__")
    out = capsys.readouterr().out
    assert re.search(r"^200( +100\.0){4}$", out, re.MULTILINE)
    assert len(re.findall("% with 2% of the terms", out)) == 2
    assert (tmp_path / "term_selection.png").read_bytes().startswith(b"\x89PNG")


def test_two_percent_of_the_terms_suffice_on_reuters(public_data):
    train, test = (
        pd.read_csv(public_data / f"text/r8-{part}.txt.gz", sep="\t", names=["label", "text"])
        for part in ("train", "test")
    )
    model = make_pipeline(CountVectorizer(), TermSelector(k=0.02), NaiveBayes())
    assert model.fit(train["text"], train["label"]).score(test["text"], test["label"]) > 0.94
