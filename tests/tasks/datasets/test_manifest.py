from datetime import date, datetime

import pandas as pd
import pytest

from matesweep.tasks import sheet_files
from matesweep.tasks.datasets.manifest import Manifest
from matesweep.tasks.datasets.morph import Morph
from matesweep.tasks.errors import InputError
from matesweep.tasks.protocol import choose_cohort

CLEAN = """image,identity,captured,pose
a/1.jpg,007,2020-01-15,left
b/1.jpg,7,2020-02-03,
c/1.jpg,NA,2021-03-04,up
d/1.jpg,José,2019-12-25,up
"""
EXPECTED = {
    "image": ["a/1.jpg", "b/1.jpg", "c/1.jpg", "d/1.jpg"],
    "identity": ["007", "7", "NA", "José"],
    "captured": [datetime(2020, 1, 15), datetime(2020, 2, 3), datetime(2021, 3, 4), datetime(2019, 12, 25)],
    "pose": ["left", None, "up", "up"],
}
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"' + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"',
    "header case": CLEAN.replace("image,identity", "Image ,IDENTITY"),
    "empty rows": CLEAN.replace("left\n", "left\n\n  \n,,,\n") + ",\n\n",
    "title": "Faces; image list, 2024\n\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "Windows paths": CLEAN.replace("/", "\\").replace("a\\", ".\\a\\"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **settings):
        path = tmp_path / "faces.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Manifest(name="manifest", path=str(path), **settings).manifest().to_pydict()

    return read


@pytest.mark.parametrize("way", SAVED)
def test_a_manifest_reads_the_same_however_it_was_saved(read, way):
    assert read(SAVED[way]) == EXPECTED


def test_another_encoding_is_a_setting(read):
    with pytest.raises(InputError, match=r"not utf-8 text.*dataset\.encoding"):
        read(CLEAN.encode("cp1252"))
    assert read(CLEAN.encode("cp1252"), encoding="cp1252") == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_comes_before_the_setting(read, encoding):
    assert read(f"\ufeff{CLEAN}".encode(encoding), encoding="cp1252") == EXPECTED


def test_typography_makes_no_second_identity(read):
    rows = "1,Ann O'Neil-Li\n2,Ann\u00a0O\u2019Neil\u2013Li\n"
    assert read("image,identity\n" + rows)["identity"] == ["Ann O'Neil-Li"] * 2


def test_another_encoding_is_noticed_far_into_a_file(read):
    rows = "".join(f"{number}.jpg,a\n" for number in range(20_000))
    with pytest.raises(InputError, match="not utf-8 text"):
        read(f"image,identity\n{rows}x.jpg,José\n".encode("cp1252"))


def test_columns_may_have_other_names(read):
    renamed = CLEAN.replace("image,identity,captured,pose", "File Name,Subject,captured,identity")
    columns = {"image": "file name", "identity": "Subject", "pose": "identity"}
    assert read(renamed, columns=columns) == EXPECTED


def test_a_column_can_be_ignored(read):
    assert "role" not in read("image,identity,role\na,b,actor\n", columns={"role": None})


def test_an_attribute_may_hold_a_line_break(read):
    assert read('image,identity,note\na,b,"one,\ntwo"\nc,d,\n')["note"] == ["one,\ntwo", None]


def test_parquet_columns_become_text(tmp_path):
    columns = {
        "Image": ["a", "b"],
        "identity": [7, 8],
        "captured": [date(2020, 1, 2), date(2020, 2, 1)],
        "role": pd.Categorical(["Probe", "gallery"]),
        "age": [31.5, None],
        "embedding": [[1.0], [2.0]],
    }
    pd.DataFrame(columns, index=[5, 3]).to_parquet(tmp_path / "faces.parquet")
    assert Manifest(name="manifest", path=str(tmp_path / "faces.parquet")).manifest().to_pydict() == {
        "image": ["a", "b"],
        "identity": ["7", "8"],
        "captured": [datetime(2020, 1, 2), datetime(2020, 2, 1)],
        "role": ["probe", "gallery"],
        "age": ["31.5", None],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "faces.csv is empty"),
        ("image,identity\n", "faces.csv has no rows"),
        ("image,identity", "faces.csv has no rows"),
        ("image,subject\na,b\n", "no column identity (it has: image, subject); dataset.columns"),
        ("image,identity,Identity\na,b,c\n", "more than one column named identity"),
        ("Title\nimage,identity\na,b\n \n\nTotal,\n", "identity is empty: row 6"),
        ("image,identity\na,b,c\nd,e\nf\n", "needs 2 cells, but row 2 has 3, row 4 has 1"),
        ('image,identity,note\na,b,"tall\nc,d,short\n', "a quote is not closed: row 2"),
        ("image,identity\na,1.23457E+11\nb,#N/A\n", "row 2 ('1.23457E+11'), row 3 ('#N/A')"),
        ("image,identity,role\na,b,probe\nc,d,query\n", "neither probe nor gallery: row 3 ('query')"),
        ("image,identity,captured\na,b,1\nc,d,\n", "captured is empty: row 3"),
        ("image,identity\n" + "a,\n" * 8, "row 6 and 3 more"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError) as error:
        read(content)
    assert message in str(error.value)


def test_a_table_beyond_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(sheet_files.MAX_BYTES + 1)
    with pytest.raises(InputError, match="8 GiB"):
        Manifest(name="manifest", path=str(tmp_path / "huge.csv")).manifest()


def captured(read, values, **settings):
    rows = "".join(f'{number},a,"{value}"\n' for number, value in enumerate(values))
    return read("image,identity,captured\n" + rows, **settings)["captured"]


@pytest.mark.parametrize(
    "values",
    [
        ["2004-01-31", "2004/2/3"],
        ["20040131", "20040203"],
        ["31/01/2004", "03/02/2004"],
        ["31.1.04", "3.2.04"],
        ["1/31/2004", "2/3/2004"],
        ["1/31/04", "2004-02-03"],
        ["31 Jan 2004", "3-Feb-04"],
        ["January 31, 2004", "03FEB2004"],
    ],
)
def test_usual_spellings_of_dates(read, values):
    assert captured(read, values) == [datetime(2004, 1, 31), datetime(2004, 2, 3)]


@pytest.mark.parametrize(
    "value",
    ["2004-01-31T23:05:00-08:00", "2004:01:31 23:05:00", "1/31/2004 11:05 PM", "2004-01-31 23:05:00.0Z"],
)
def test_times_are_taken_as_written(read, value):
    assert captured(read, [value]) == [datetime(2004, 1, 31, 23, 5)]


def test_dates_that_read_both_ways_need_the_setting(read):
    values = ["01/01/2004", "02/03/2004"]
    with pytest.raises(InputError, match=r"dataset\.date_format to day-first or month-first: row 3"):
        captured(read, values)
    assert captured(read, values, date_format="day-first")[1] == datetime(2004, 3, 2)
    assert captured(read, values, date_format="month-first")[1] == datetime(2004, 2, 3)


def test_a_year_of_two_digits_is_in_the_past(read):
    assert captured(read, ["31/1/68", "31/1/07"]) == [datetime(1968, 1, 31), datetime(2007, 1, 31)]


def test_numbers_are_dates_only_on_request(read):
    assert captured(read, ["38017", "1e2", "2,5"]) == [38017, 100, 2.5]
    with pytest.raises(InputError, match=r"dataset\.date_format to serial or number"):
        captured(read, ["38017", "38018.5"])
    assert captured(read, ["38017"], date_format="number") == [38017]
    assert captured(read, ["38017.5"], date_format="serial") == [datetime(2004, 1, 31, 12)]
    assert captured(read, ["31012004"], date_format="%d%m%Y") == [datetime(2004, 1, 31)]


@pytest.mark.parametrize(
    "values",
    [
        ["31/01/2004", "30/01/2004", "01/31/2004"],
        ["2004-01-31", "2004-01-30", "2004-02-30"],
        ["2004-01-31", "2004-01-30", "2004-01-31 25:00"],
        ["2004-01-31", "2004-01-30", "today"],
        ["2004-01-31", "2004-01-30", "200412"],
        ["1", "2", "NaN"],
        ["1", "900", "1,200"],
    ],
)
def test_the_odd_value_of_captured_is_named(read, values):
    with pytest.raises(InputError, match=rf"row 4 \('{values[2]}'\)$"):
        captured(read, values)


def test_morph_finds_crops_with_any_suffix(tmp_path):
    rows = [
        f"{who},{n},1/{12 + n}/2004,M,Album2/00{who}_{n}M54.JPG\n" for who in (9055, 9056) for n in (1, 0)
    ]
    (tmp_path / "morph.csv").write_text("id_num,picture_num,doa,gender,photo\n" + "".join(rows))
    (tmp_path / "Album2").mkdir()
    for file in "009055_1M54.png", "009055_1M54.npy", "Album2/009056_1M54.jpeg":
        (tmp_path / file).touch()
    morph = Morph(name="morph", path=str(tmp_path / "morph.csv"), min_images=1)
    cohort, _ = choose_cohort(morph, seed=0)
    assert cohort.attributes == ["gender", "picture_num"]
    assert cohort.column("identity", cohort.probes).to_pylist() == ["9055", "9056"]
    files = [picture.file for picture in morph.pictures(cohort, cohort.probes)]
    assert files == ["009055_1M54.png", "Album2/009056_1M54.jpeg"]
    (tmp_path / "Album2/009055_1M54.JPG").touch()
    with pytest.raises(InputError, match=r"009055_1M54\.png or Album2/009055_1M54\.JPG"):
        morph.pictures(cohort, cohort.probes)
