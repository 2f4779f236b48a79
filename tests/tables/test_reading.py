import gzip

import numpy as np
import pandas as pd
import pytest

from pyneuro import read_table
from pyneuro.tables.files import delimited, reading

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
        CLEAN.replace("1250.5", '"$1,250.50"').replace("-0.25", "($0.25)").replace("7,", "$7,"),
        SEMICOLONS.replace("1250,5", "1.250,50 \u20ac").replace("-0,25", "0,25-"),
        CLEAN.replace("-0.25", "-25%"),
        CLEAN.replace("kind\n", "kind\nkg,mm,\n"),
        "size,size,label\n" + CLEAN,
        CLEAN + "1257.25,213,Total\n",
        CLEAN + "\nSource: our own scales\n",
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
        ("adult-test.csv.gz", (16281, 15), 6),
        ("titanic.csv", (891, 15), 6),
        ("penguins.csv", (344, 8), 5),
        ("mpg.csv", (398, 9), 7),
        ("vTargetMail_joined.csv.gz", (18484, 14), 8),
        ("ENB2012_data.xlsx", (768, 10), 10),
        ("dbase_03.dbf", (14, 31), 16),
        ("cp1251.dbf", (4, 2), 1),
    ],
)
def test_public_files(public_data, name, shape, numeric):
    frame = read_table(public_data / "tables" / name)
    assert (frame.shape, frame.select_dtypes("number").shape[1]) == (shape, numeric)


def test_public_files_in_detail(public_data):
    folder = public_data / "tables"
    air = read_table(folder / "AirQualityUCI.csv", missing=-200)
    assert air.iloc[0, :3].tolist() == [pd.Timestamp(2004, 3, 10), "18.00.00", 2.6]
    assert air["Date"].is_monotonic_increasing
    assert air["CO(GT)"].isna().sum() == 1683
    assert read_table(folder / "adult-train.csv.gz")["column_2"].isna().sum() == 1836
    source = read_table(folder / "DMAddins_SampleData.xlsx", sheet="source data")
    assert (source.shape, source.columns[-1]) == ((10000, 13), "BikeBuyer")
    assert read_table(folder / "cp1251.dbf")["NAME"][1] == "больничное"


DAYS = pd.to_datetime(["2024-01-31 00:00", "2024-02-03 00:00", "1999-12-01 00:00"])


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%d-%b-%y",
        "%d %B %Y",
        "%b %d, %Y",
        "%A, %d %B %Y",
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p", " %H.%M.%S"])
def test_dates_in_any_spelling(read, form, clock):
    moments = DAYS + pd.Timedelta(hours=14.5 if clock else 0)
    frame = read(pd.DataFrame({"when": moments.strftime(form + clock), "x": 1}).to_csv(index=False))
    assert frame["when"].tolist() == moments.tolist()


def test_time_zones_meet_in_utc(read):
    frame = read("t,x\n2024-03-31T00:30:00+01:00,1\n2024-03-31T03:30:00+02:00,2\n")
    assert frame["t"].diff()[1] == pd.Timedelta(hours=2)


def test_a_date_that_reads_either_way_is_asked_about(read):
    text = "when,x\n01/01/2024,1\n03/04/2024,2\n"
    with pytest.raises(ValueError, match=r"line 3: column 'when' holds '03/04/2024'.*--day-first"):
        read(text)
    assert [read(text, dayfirst=first)["when"][1].month for first in (True, False)] == [4, 3]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("1.5 2.5 lost 4", "line 4: column 'a' holds 'lost', which is not a number"),
        ("$1 $2 \u20ac3 $4", "line 4: column 'a' holds '\u20ac3', and also amounts in"),
        ("2024-01-02 soon 2024-01-04", "line 3: column 'a' holds 'soon', which is not a date"),
        ("2024-01-02 2024-02-30 2024-01-04", "line 3: column 'a' holds '2024-02-30'"),
        ("13/01/2024 14/01/2024 01/15/2024", "line 4: .* '01/15/2024', with day and month in"),
    ],
)
def test_a_cell_that_spoils_its_column_is_named(read, cells, message):
    text = "a,b\n" + "".join(f"{cell},1\n" for cell in cells.split())
    with pytest.raises(ValueError, match=message):
        read(text)
    assert read(text, text="A")["a"].tolist() == cells.split()


@pytest.mark.parametrize("cells", ["0 1 2 3+", "1.2.3 1.2.10 2.0.1 3.1.4", "A1 B2 17 C3"])
def test_words_among_numbers_may_be_meant(read, cells):
    cells = cells.split() * 30
    assert read("a,b\n" + "".join(f"{cell},1\n" for cell in cells))["a"].tolist() == cells


def test_missing_codes_match_numbers_and_words(read):
    frame = read("a;b;c\n-200,0;Unknown;1,5\n2,5;x;unknown\n", missing=[-200, "unknown"])
    assert frame.isna().to_numpy().tolist() == [[True, True, False], [False, False, True]]
    assert frame["c"][0] == 1.5


def test_codes_far_down_a_file_stay_text(read):
    frame = read("zip,key,x\n" + "90210,1,0.5\n" * 20_000 + "02134,,1\n7,12345678901234567890,2\n")
    assert frame["zip"].iloc[-2] == "02134"
    assert frame["key"].iloc[-1] == "12345678901234567890"


def test_a_row_of_sums_is_no_data(read):
    values = np.random.default_rng(0).integers(1, 99, (9, 3))
    text = pd.DataFrame([*values, values.sum(0)], columns=list("abc")).to_csv(index=False)
    np.testing.assert_array_equal(read(text), values)


@pytest.mark.parametrize("size", [1, 77, 5000])
def test_blocks_add_up_to_the_whole(tmp_path, monkeypatch, size):
    monkeypatch.setattr(reading, "BLOCK_SIZE", size)
    monkeypatch.setattr(delimited, "_SAMPLE_CHARACTERS", 10)
    rows = [f'{i};"two\nlines {i % 3}";{i},5\n' + "\n" * (i % 7 == 0) for i in range(60)]
    (tmp_path / "t.csv").write_text("Title\nn;text;x\n" + "".join(rows))
    source = reading.Source(tmp_path / "t.csv")
    blocks = list(source.blocks())
    assert len(blocks) > 1 or size == 5000
    pd.testing.assert_frame_equal(pd.concat(blocks), source.read(), check_dtype=False)
    assert source.read()["x"].tolist() == [i + 0.5 for i in range(60)]
