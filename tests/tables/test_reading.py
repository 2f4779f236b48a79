import gzip

import numpy as np
import pandas as pd
import pytest

from pyneuro import read_table

CLEAN = "mass,length,kind\n1250.5,3,a\n-0.25,10,b\n7,200,a\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = pd.DataFrame({"mass": [1250.5, -0.25, 7], "length": [3, 10, 200], "kind": list("aba")})


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **options)

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        SEMICOLONS.replace("1250", "1.250"),
        SEMICOLONS.replace("1250", "1\u00a0250").replace("-", "\u2212"),
        CLEAN.replace("1250.5", '"1,250.5"'),
        CLEAN.replace("1250.5", '"1250,5"').replace("-0.25", '"-0,25"'),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",,\n") + ",,,,\n",
        CLEAN.replace("a\n", "a,\n"),
        "\ufeff" + CLEAN.rstrip(),
        "Masses of the samples\n\n" + CLEAN,
        "Masses; 2024,,\n,,\n" + CLEAN,
        "# made by a logger, v2, today\n" + CLEAN,
        EXPECTED.to_csv(),
        EXPECTED.to_csv(index=False, quoting=1),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    pd.testing.assert_frame_equal(read(text), EXPECTED, check_dtype=False)


def test_gzip_and_other_encodings(read):
    pd.testing.assert_frame_equal(read(gzip.compress(CLEAN.encode()), "t.csv.gz"), EXPECTED)
    pd.testing.assert_frame_equal(read(CLEAN.encode("utf-16"), encoding="utf-16"), EXPECTED)


def test_a_file_without_a_header_loses_no_row(read):
    frame = read(CLEAN.partition("\n")[2])
    assert frame.columns.tolist() == ["column_1", "column_2", "column_3"]
    assert frame["column_1"].tolist() == EXPECTED["mass"].tolist()
    assert read("400,410\n1,2\n", header=True).columns.tolist() == ["400", "410"]


def test_rows_beyond_the_sample_are_read(read):
    values = np.arange(90_000).reshape(-1, 3) / 8
    np.testing.assert_array_equal(
        read("Title\n" + pd.DataFrame(values).to_csv(index=False)), values
    )


def test_codes_and_the_word_none_stay_text(read):
    frame = read("zip,drug,dose\n00123,None,1\n40000,A,?\n")
    assert frame.iloc[0].tolist() == ["00123", "None", 1]
    assert frame["dose"].isna().tolist() == [False, True]


def test_a_doubtful_decimal_mark_is_asked_for(read):
    with pytest.raises(ValueError, match="'1,250' may have decimals or grouped thousands"):
        read("a;b\n1,250;3\n")
    assert [read("a;b\n1,250;3\n", decimal=mark)["a"][0] for mark in ",."] == [1.25, 1250]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("a,b\n", "no rows of data"),
        ("a,a\n1,2\n", "several columns are called 'a'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has more cells"),
        ("a,b\n" + "1,2\n" * 50_000 + "3,4,5\n", "line 50002"),
        ("größe,b\n1,2\n".encode("cp1252"), "--encoding cp1252"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("name", "shape", "numeric"),
    [
        ("pima-indians-diabetes.csv", (768, 9), 9),
        ("yacht.txt", (308, 7), 7),
        ("concrete.txt", (1030, 9), 9),
        ("adult-train.csv.gz", (32561, 15), 6),
        ("AirQualityUCI.csv", (9357, 15), 13),
        ("FactCallCenter.csv", (120, 14), 11),
    ],
)
def test_public_files(public_data, name, shape, numeric):
    frame = read_table(public_data / "tables" / name)
    assert (frame.shape, frame.select_dtypes("number").shape[1]) == (shape, numeric)
