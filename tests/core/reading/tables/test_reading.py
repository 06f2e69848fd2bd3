import bz2
import gzip
import io
import json
import lzma
import random

import numpy as np
import pandas as pd
import pytest

from tests.support.archives import zipped
from tests.support.samples import refusal
from treeaudit_core import File, Limits
from treeaudit_core.limits import Budget
from treeaudit_core.options import TableOptions
from treeaudit_core.reading.tables import (
    ColumnSpec,
    Layout,
    Text,
    delimited,
    read_table,
)

TABLE = pd.DataFrame(
    {
        "debt ratio": [0.25, np.nan, 1234.5],
        "zip": ["007", "none", np.nan],
        "owner": [True, False, True],
    }
)
EXPECTED = {"debt ratio": [0.25, None, 1234.5], "zip": ["007", "none", None], "owner": [1, 0, 1]}
CLEAN = TABLE.to_csv(index=False)


def layout():
    zip_code = ColumnSpec("zip", 1)
    zip_code.learn(["007", "7", "none", "Oslo"])
    numbers = [ColumnSpec("debt ratio", 0, as_number=True), ColumnSpec("owner", 2, as_number=True)]
    return Layout([*numbers, zip_code], None)


UNNAMED = Layout([ColumnSpec(f"x{i}", i, as_number=True) for i in range(2)], 2)
ONE = Layout([ColumnSpec("x", 0, as_number=True)], None)


def table_of(content, wanted=None, limits=None, **options):
    source = File("rows.csv", content.encode() if isinstance(content, str) else content)
    return read_table(
        source, wanted or layout(), TableOptions(**options), Budget(limits or Limits())
    )


def read(*arguments, **options):
    def plain(column):
        values = column.values[column.codes] if isinstance(column, Text) else column
        return [value if value == value else None for value in values.tolist()]

    return {name: plain(c) for name, c in table_of(*arguments, **options).columns.items()}


def workbook(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
            writer.sheets[name]["A1"] = "Cases for review"
    return buffer.getvalue()


SPLIT = {"columns": list(TABLE), "data": TABLE.to_numpy().tolist()}
SAME = {
    "clean": CLEAN,
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Cases; by zip, 2026\nExported today,,\n\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + TABLE.to_csv(index=False, sep=";"),
    "index": TABLE.to_csv(),
    "more columns in another order": TABLE.assign(id=1, note='a "b",\nc')
    .iloc[:, ::-1]
    .to_csv(index=False),
    "header case and spaces": CLEAN.replace("debt ratio,zip", " Debt_Ratio , ZIP"),
    "spaces in cells": CLEAN.replace(",", " , "),
    "everything quoted": TABLE.to_csv(index=False, quoting=1),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "German thousands": TABLE.to_csv(index=False, sep=";", decimal=",").replace("1234", "1.234"),
    "French thousands": TABLE.to_csv(index=False, sep=";", decimal=",").replace(
        "1234", "1\u202f234"
    ),
    **{
        f"missing as {na}": TABLE.to_csv(index=False, na_rep=na)
        for na in ("NA", "NaN", "null", "#N/A", "?")
    },
    "yes and no": CLEAN.replace("True", "YES").replace("False", "no"),
    "records": TABLE.to_json(orient="records", indent=1),
    "records that leave out keys": json.dumps(
        [row.dropna().to_dict() for _, row in TABLE.iterrows()]
    ),
    "columns with NaN": json.dumps(TABLE.to_dict("list")),
    "pandas' columns": TABLE.to_json(),
    "split with NaN": json.dumps(SPLIT),
    "MLflow's dataframe_split": json.dumps({"dataframe_split": SPLIT}),
    "JSON Lines": TABLE.to_json(orient="records", lines=True),
    "numbers and text mixed": json.dumps(
        TABLE.to_dict("list") | {"debt ratio": [0.25, "n/a", "1234.5"]}
    ),
    "Parquet": TABLE.to_parquet(),
    "Parquet categories": TABLE.astype({"zip": "category"}).to_parquet(),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": b"".join(gzip.compress(x.encode()) for x in (CLEAN[:9], CLEAN[9:])),
    "gzip of JSON": gzip.compress(TABLE.to_json().encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip made on a Mac": zipped({"rows.csv": CLEAN.encode(), "__MACOSX/._rows.csv": b"\0"}),
    "rules": CLEAN.replace("owner\n", "owner\n-,-,\n---,:--:, — \n") + "===,===,===\n",
    "xlsx with #N/A, and errors in a spare column": workbook(
        cases=TABLE.assign(spare="#REF!").fillna({"zip": "#N/A"})
    ),
    "xlsx": workbook(notes=pd.DataFrame({"about": ["a table"]}), cases=TABLE),
}


@pytest.mark.parametrize("variant", SAME)
def test_a_file_as_people_save_it_reads_as_the_clean_one(variant):
    assert read(SAME[variant]) == EXPECTED


REFUSED = {
    "unreadable_value": [
        ("title\n\n" + CLEAN.replace("1234.5", "12%"), "Line 6, column 'debt ratio' has '12%'"),
        (CLEAN.replace("007", '"0\n07"').replace("1234.5", "inf"), "Line 5, column 'debt ratio'"),
        (CLEAN.replace("0.25", "yes"), "Line 2, column 'debt ratio' has 'yes'"),
        (SAME["JSON Lines"].replace("1234.5", '"many"'), "Line 3, column 'debt ratio'"),
        (workbook(cases=TABLE.assign(owner=[1, "maybe", 0])), "Line 5, column 'owner' has 'maybe'"),
        (workbook(cases=TABLE.assign(owner=[1, "#DIV/0!", 0])), "column 'owner' has '#DIV/0!'"),
        (TABLE.assign(owner=pd.Timestamp(0)).to_parquet(), "Row 1, column 'owner'"),
    ],
    "ambiguous_number": [
        ('debt ratio,zip,owner\n"1,234",7,1\n', "decimal=point"),
        ("debt ratio;zip;owner\n1.234;7;1\n", "Line 2"),
    ],
    "missing_column": [
        (CLEAN.replace("debt ratio", "dept ratio"), "Is 'dept ratio' meant to be 'debt ratio'?")
    ],
    "duplicate_column": [(TABLE.assign(ZIP=1, Zip=2).drop(columns="zip").to_csv(), "'zip'")],
    "unreadable_table": [
        (TABLE.to_csv() + "Total,1234.75,,\n,,,\n", "Line 5 starts with 'Total'"),
        (CLEAN + "1,2\n", "Line 5 has 2 cells"),
        (CLEAN + "1,2,3,4\n", "Line 5 has 4 cells"),
        ('debt ratio,zip,owner,note\n1,7,1,"open\n2,7,0,lost\n', "Line 2 opens a quote"),
        ('[{"zip": 1},\n{oops}]', "Line 2"),
        ('{"zip": [1], "owner": [1, 2]}', "one length"),
        (b"PAR1 and nothing else", "Parquet"),
        (f"```csv\n{CLEAN}```\n", "Line 6, '```', is one cell"),
        (CLEAN.replace("none", "none\0"), "line 3 holds a NUL"),
        (SAME["gzip"][:-12], "cut off"),
        (zipped({"may.csv": b"1", "june.csv": b"2"}), "'may.csv', 'june.csv'"),
        ("// exported today\n" + SAME["records"], "Line 1, '// exported today', is not JSON"),
        ("\n# cases\n\n" + SAME["JSON Lines"], "Line 2, '# cases', is not JSON"),
        ("```json\r\n" + SAME["split with NaN"] + "\r\n```", "Line 1, '```json', is not JSON"),
        (SAME["split with NaN"] + "\n```", "Line 2, column 1 is not JSON"),
    ],
    "damaged_archive": [
        (zipped({"a.csv": bytes(999)}).replace(b"a.csv", b"a.csv!", 1), "table again")
    ],
    "ambiguous_sheet": [(workbook(may=TABLE, june=TABLE), "'may', 'june'")],
    "no_rows": [("", "no rows"), ("debt ratio,zip,owner\n", "no rows"), ("[]", "no rows")],
    "not_utf8": [
        (CLEAN.encode("utf-16"), "`encoding`"),
        (CLEAN.encode("utf-16-le"), "`encoding`"),
        (CLEAN.replace("none", "Köln").encode("cp1252"), "`encoding`"),
    ],
    "file_name_sent": [("data/rows.csv", "Only the name"), ("rows.csv.gz", "Only the name")],
}


@pytest.mark.parametrize(
    ("code", "content", "words"),
    [(code, *case) for code, cases in REFUSED.items() for case in cases],
    ids=lambda value: "" if len(value) > 20 else None,
)
def test_what_is_ambiguous_or_unreadable_is_refused_with_its_place(code, content, words):
    error = refusal(read, content)
    assert (error.code, error.file) == (code, "rows.csv")
    assert words in error.detail


@pytest.mark.parametrize(
    ("cells", "options", "value"),
    [
        (["1,234", "0,5"], {}, 1.234),
        (["1.234", "0,5"], {}, 1234),
        (["1,234", "0.5"], {}, 1234),
        (["1.234", "0.5"], {}, 1.234),
        (["1.234", "1.234.567"], {}, 1234),
        (["1.234"], {"decimal": "comma"}, 1234),
        (["1,234"], {"decimal": "comma"}, 1.234),
        (["1,234"], {"decimal": "point"}, 1234),
    ],
)
def test_the_other_numbers_or_the_option_settle_what_a_mark_means(cells, options, value):
    content = "id;x\n" + "".join(f"1;{cell}\n" for cell in cells)
    assert read(content, ONE, **options)["x"][0] == value


def test_a_column_read_early_is_not_taken_for_points_when_a_later_one_shows_commas():
    both = Layout([ColumnSpec(name, 0, as_number=True) for name in "ab"], None)
    assert read("a\tb\n1.234\t0,5\n", both) == {"a": [1234], "b": [0.5]}


def test_rows_and_line_numbers_carry_on_across_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 64)
    content = "id,x\n" + "".join(f"{i},{i}.5\n" for i in range(100))
    assert read(content, ONE)["x"] == [i + 0.5 for i in range(100)]
    assert "Line 92," in refusal(read, content.replace("90.5", "?!"), ONE).detail


def test_rows_of_empty_cells_are_counted_or_on_request_kept():
    (note,) = table_of(CLEAN + ",,\n").notes
    assert (note["code"], "line 5" in note["message"]) == ("empty_rows_skipped", True)
    assert read(CLEAN + ",,\n", empty_rows="keep")["owner"] == [1, 0, 1, None]
    assert read("x\n1\n\n2\n\n", ONE)["x"] == [1, None, 2]


def test_a_category_in_another_case_is_matched_and_mentioned():
    content = CLEAN.replace("007", "\uff2fSLO\u00a0")
    assert read(content)["zip"][0] == "Oslo"
    assert "was read as 'Oslo'" in table_of(content).notes[0]["message"]


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n5,2\n3,4\n",
        "5,2\n3,4\n",
        "0,1\n5,2\n3,4\n",
        ",a,b\n0,5,2\n1,3,4\n",
        ",0,1\n0,5,2\n1,3,4\n",
        "A title\na;b\n5;2\n3;4\n",
        "id,x1,x0\n9,2,5\n9,4,3\n",
        "x1,x0\n---,---\n2,5\n4,3\n",
        "5,0;2,0\n3,0;4,0\n",
        "a;x,b\n5,2\n3,4\n",
        "[[5, 2], [3, 4]]",
    ],
)
def test_without_names_columns_match_by_position(content):
    assert read(content, UNNAMED) == {"x0": [5, 3], "x1": [2, 4]}


def test_a_first_row_that_could_be_a_case_is_not_taken_for_a_header_silently():
    assert [note["code"] for note in table_of("0,1\n5,2\n", UNNAMED).notes] == ["header_assumed"]


def test_without_names_neither_a_spare_column_nor_a_bad_first_row_is_guessed_away():
    assert refusal(read, "id,a,b\n9,5,2\n", UNNAMED).code == "column_count"
    assert refusal(read, "5,oops\n3,4\n", UNNAMED).code == "unreadable_value"


def test_the_row_limit_is_named():
    assert "max_rows" in refusal(read, CLEAN, limits=Limits(max_rows=2)).detail


@pytest.mark.parametrize("encoding", ["cp1252", "Windows-1252", "UTF-16", "utf-16-be", "utf-8-sig"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_text_is_read_in_the_encoding_that_is_named(encoding, pack):
    table = TABLE.assign(zip=["Köln", "5 €", "007"])
    for text in (table.to_csv(sep="\t"), table.to_json(force_ascii=False)):
        found = read(pack(text.encode(encoding)), encoding=encoding)
        assert found == EXPECTED | {"zip": ["Köln", "5 €", "007"]}


def test_an_encoding_leaves_parquet_and_workbooks_alone():
    assert read(SAME["Parquet"], encoding="utf-16") == EXPECTED
    assert read(SAME["xlsx"], encoding="utf-16") == EXPECTED


@pytest.mark.parametrize(
    ("content", "encoding", "code"),
    [
        (CLEAN.encode("utf-16"), "cp1252", "wrong_encoding"),
        (CLEAN.encode("utf-8-sig"), "cp1252", "wrong_encoding"),
        (CLEAN.encode(), "utf-16", "wrong_encoding"),
        *[(b"x", name, "invalid_option") for name in ("excel", "zlib", "rot13", "punycode", "\0")],
    ],
)
def test_a_wrong_encoding_is_refused(content, encoding, code):
    error = refusal(read, content, encoding=encoding)
    assert (error.code, "`encoding`" in error.detail) == (code, True)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lambda x: zipped({"a.csv": x})])
def test_a_compressed_table_is_held_to_the_limit_on_unpacked_bytes(pack):
    content = pack(CLEAN.replace("007", "007" + " " * 10_000).encode())
    assert read(content, limits=Limits(max_inflated_bytes=11_000)) == EXPECTED
    error = refusal(read, content, limits=Limits(max_inflated_bytes=10_000))
    assert "max_inflated_bytes" in error.detail


@pytest.mark.parametrize("blank", [",,\n", " \n"])
def test_blank_rows_are_held_to_the_row_limit(blank):
    assert "max_rows" in refusal(read, CLEAN + blank * 6, limits=Limits(max_rows=5)).detail


def test_a_row_with_no_value_is_counted_in_a_note():
    table = table_of(CLEAN + "-,-,\n1,7,1\nNA,?,null\n-,none,-\n")
    skipped, kept = table.notes
    assert table.n_rows == 6
    assert "1 row has only empty cells or dashes, first at line 5" in skipped["message"]
    assert "1 row has every value marked as missing, first at line 7" in kept["message"]


def test_a_dash_that_the_model_knows_as_a_category_is_a_value():
    wanted = layout()
    wanted.columns[2].learn(["-"])
    assert read(CLEAN + ",-,\n", wanted)["zip"] == ["007", "none", None, "-"]


@pytest.mark.parametrize("separator", ",;\t|")
def test_the_separator_is_found_whatever_the_other_cells_hold(separator):
    rng = random.Random(0)
    for _ in range(40):
        name, *cells = ("n" + "".join(rng.choices(',;|\t" a', k=4)) for _ in range(4))
        table = TABLE.assign(**{name: cells}).sample(frac=1, axis=1, random_state=rng.randrange(99))
        assert read(table.to_csv(index=False, sep=separator)) == EXPECTED
