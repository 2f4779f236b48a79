"""Workbooks, Parquet and dBASE. openpyxl is the independent reader and writer of workbooks."""

import csv
import datetime
import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pyneuro import read_table
from pyneuro.tables import write_table

TABLE = pd.DataFrame(
    {
        "code": ["007", "010", "x"],
        "label": ["größe", None, "=1+1"],
        "count": [1, -20, 3_000_000_000],
        "share": [0.25, np.nan, -1234.5],
        "day": pd.to_datetime(["2024-01-31", None, "1999-12-01"]),
        "sure": [True, False, True],
    }
)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "XLSX", "parquet", "dbf"])
def test_a_table_comes_back_from_each_format(tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    write_table([TABLE[:2], TABLE[2:]], path)
    expected = TABLE.replace("=1+1", "'=1+1") if "sv" in suffix else TABLE
    pd.testing.assert_frame_equal(read_table(path), expected, check_dtype=False)


@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("tsv", "\t")])
@pytest.mark.parametrize("columns", [["x"], ["text"], ["x", "text", "n"]])
def test_text_files_are_what_the_csv_module_writes(tmp_path, suffix, delimiter, columns):
    rng = np.random.default_rng(0)
    x = [*np.frombuffer(rng.bytes(8000)), *rng.normal(size=1000) * 10 ** rng.uniform(-6, 18, 1000)]
    x += [0.0, -0.0, 1e5, 1e-4, 1e16, 1e16 - 2, 5e-324, np.inf, -np.inf, np.nan]
    texts = [
        "a" + "".join(rng.choice(list('é ,\t"\n;'), 3)) if i % 9 else None for i in range(len(x))
    ]
    frame = pd.DataFrame({"x": x, "text": texts, "n": np.arange(len(x)) - 5})[columns]
    write_table(frame, path := tmp_path / f"t.{suffix}")
    writer = csv.writer(expected := io.StringIO(), delimiter=delimiter, lineterminator="\n")
    writer.writerows([columns, *frame.astype(object).where(frame.notna(), None).to_numpy()])
    assert path.read_bytes() == expected.getvalue().encode()


def test_text_in_a_workbook_is_never_a_formula_or_a_link(tmp_path):
    cells = ["=1+1", "{=SUM(A1)}", "https://example.org", "007"]
    write_table(pd.DataFrame({"=A1": cells}), tmp_path / "t.xlsx")
    found = [row[0] for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active.rows]
    assert [(c.value, c.data_type, c.hyperlink) for c in found] == [
        (text, "s", None) for text in ["=A1", *cells]
    ]


def test_long_dbase_names_stay_distinct(tmp_path):
    write_table(
        pd.DataFrame({"P(very long a)": [0.5], "P(very long b)": [0.25]}), tmp_path / "t.dbf"
    )
    assert read_table(tmp_path / "t.dbf").to_dict("list") == {
        "P_very_lon": [0.5],
        "P_very_l_2": [0.25],
    }


@pytest.mark.parametrize(
    ("name", "frame", "message"),
    [
        ("t.xlsx", pd.DataFrame({"a": np.zeros(2**20)}), "1,048,575 rows"),
        ("t.dbf", pd.DataFrame(np.zeros((1, 256))), "255 columns"),
        ("t.dbf", pd.DataFrame({"a": ["x" * 300]}), "254 bytes"),
        ("t.xls", TABLE, "written as .xlsx"),
    ],
    ids=["rows", "fields", "text", "old Excel"],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, name, frame, message):
    (tmp_path / name).write_text("earlier")
    with pytest.raises(ValueError, match=message):
        write_table(frame, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.fixture
def book(tmp_path):
    book = openpyxl.Workbook()
    book.active.title, book.active["B2"] = "Cover", "A note"
    sheet = book.create_sheet("Runs")
    sheet["B2"] = "Runs of the week"
    rows = [
        ["batch", "day", "mass", "time"],
        ["a", datetime.date(2024, 1, 2), 1.5, datetime.time(8, 30)],
        [None, datetime.datetime(2024, 1, 3, 12), " 2.5 ", datetime.time(9)],
        [],
        ["b", "2024-01-04", "#DIV/0!", None],
        ["Total", None, 4, None],
    ]
    for row, cells in enumerate(rows, 4):
        for column, cell in enumerate(cells, 2):
            sheet.cell(row, column, cell)
    sheet.merge_cells("B5:B6")
    return book, tmp_path / "book.xlsx"


def test_a_workbook_as_people_keep_it(book):
    book, path = book
    book.save(path)
    frame = read_table(path)
    assert frame["batch"].tolist() == ["a", "a", "b"]
    assert frame["day"].dt.strftime("%d %H").tolist() == ["02 00", "03 12", "04 00"]
    np.testing.assert_array_equal(frame["mass"], [1.5, 2.5, np.nan])
    assert frame["time"][0] == "08:30:00"


def test_a_workbook_names_its_sheets_and_its_rows(book):
    book, path = book
    book.copy_worksheet(book["Runs"])["D6"] = "spilt"
    book["Runs Copy"]["D8"] = 3
    book.save(path)
    with pytest.raises(ValueError, match="--sheet: 'Runs', 'Runs Copy'"):
        read_table(path)
    with pytest.raises(ValueError, match="no sheet 'x'"):
        read_table(path, sheet="x")
    with pytest.raises(ValueError, match="row 6: column 'mass' holds 'spilt'"):
        read_table(path, sheet=3)
    assert len(read_table(path, sheet="RUNS")) == 3


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dbf"])
@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_a_file_cut_short_is_refused(tmp_path, suffix, share):
    path = tmp_path / f"t.{suffix}"
    write_table(TABLE, path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="Cannot read"):
        read_table(path)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ImportError, match=r"\.\[formats\]"):
        read_table(tmp_path / "t.xlsx")
