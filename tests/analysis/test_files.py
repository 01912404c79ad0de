import csv
import io

import pandas as pd
import pyarrow as pa
import pytest

from matesweep.analysis import files
from support import TINY, executed


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    shape = "galleries.policy=[uniform,recent]", "galleries.uneven=3", "galleries.identities=[40]"
    return executed(*TINY, *shape, f"out={tmp_path_factory.mktemp('files')}").experiment


def test_formulas_are_defused_in_csv_and_kept_in_parquet():
    names = ["=1+1", "+a", "-a", "@a", "\tb", "a=b", 'say "a", b', None]
    table = pa.Table.from_pandas(pd.DataFrame({"name": names, "gain": -0.1 / 3}), preserve_index=False)
    written = files.table_files("t", table)
    assert pd.read_parquet(io.BytesIO(written["tables/t.parquet"])).equals(table.to_pandas())
    sheet = list(csv.DictReader(io.StringIO(written["tables/t.csv"].decode())))
    assert [row["name"] for row in sheet] == ["'=1+1", "'+a", "'-a", "'@a", "'\tb", "a=b", 'say "a", b', ""]
    assert {float(row["gain"]) for row in sheet} == {-0.1 / 3}


def test_the_saved_menus_give_every_gallery_that_was_searched(experiment, monkeypatch):
    monkeypatch.setattr(files, "_ROWS_AT_ONCE", 100)
    menus, cohort = pa.concat_tables(files.enrolment(experiment)).to_pandas(), experiment.cohort()
    listed = files.galleries(experiment).to_pylist()
    assert len(listed) == 8
    for gallery, row in zip(experiment.galleries, listed, strict=True):
        depth = menus[f"depth_{row['gallery']}"] if gallery.uneven else row["depth"]
        held = menus[
            (menus["policy"] == row["policy"])
            & (menus["slot"] <= depth)
            & (menus["position"] <= row["identities"])
        ]
        for trial, holds in enumerate(experiment.enrolment(gallery.policy).holds(gallery)):
            assert set(held["image"][held["trial"] == trial]) == set(cohort.images(cohort.candidates[holds]))


def test_probes_are_listed_without_the_cohorts_own_columns(experiment):
    probes = files.probes(experiment)
    assert probes.column_names == ["image", "identity"]
    assert len(set(probes["identity"].to_pylist())) == len(probes) == 30
