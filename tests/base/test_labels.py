import numpy as np
import pandas as pd
import pytest

from pyneuro._base.targets import as_targets, encode_labels

WORDS = np.array(["", "a", "ab", "ba", "a long label", "a long lapel", "ü"])


@pytest.mark.parametrize("rows", [1, 50, 140_000])
@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.arange(-3, 4, dtype="i2"),
        np.array([5, -1, 2**40], ">i8"),
        np.array([0.0, -0.0, 7], "f4"),
        np.arange(60_000, dtype="u4"),
        WORDS,
        WORDS.astype("U3"),
        WORDS.astype(object),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_are_numbered_in_sorted_order(labels, rows):
    y = labels[np.random.default_rng(0).integers(len(labels), size=2 * rows)][::-2]
    for found, expected in zip(encode_labels(y), np.unique(y, return_inverse=True), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_series_of_text_names_its_missing_row():
    y = pd.Series(["b", "a", "b", None], dtype="string")
    assert encode_labels(as_targets(y[:3], 3))[1].tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="no label at row 3"):
        encode_labels(as_targets(y, 4))
