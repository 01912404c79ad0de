import csv

import numpy as np
import pandas as pd
import pytest

from matesweep.runner import api
from support import SMALL, executed, tables

PEOPLE = ["007", "7", "=1+1", "'=1+1", "@José", 'Doe, "J"', "-x"]
VECTORS = np.random.default_rng(0).standard_normal((len(PEOPLE), 2, 8))


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def exported(tmp_path):
    """The export of a run with one gallery image and one probe for each of PEOPLE."""
    images = [f"{person}/{number}" for person in PEOPLE for number in range(2)]
    pd.DataFrame({"image": images, "identity": np.repeat(PEOPLE, 2)}).to_csv(
        tmp_path / "faces.csv", index=False
    )
    (tmp_path / "saved/a").mkdir(parents=True)
    np.savez(tmp_path / "saved/a/ORG.npz", image=images, embedding=VECTORS.reshape(len(images), -1))
    dataset = "dataset=manifest", f"dataset.path={tmp_path / 'faces.csv'}", "dataset.min_images=1"
    matchers = "matchers=embeddings", f"matchers.path={tmp_path / 'saved'}"
    galleries = "galleries.depths=1", "galleries.identities=[]", "trials=1"
    export(*dataset, *matchers, *galleries, f"out={tmp_path / 'out'}")
    return tmp_path / "out/scores/uniform/E1/trial-0"


def export(*overrides):
    api.run(*overrides, "analysis.export=true", "report.figures=false", quiet=True)


def read_back(folder, out):
    return "dataset=scores", f"dataset.path={folder}", f"dataset.enrolled={folder}/enrolled.txt", f"out={out}"


def test_a_probe_has_its_mate_and_its_two_best_others(exported):
    unit = VECTORS / np.linalg.norm(VECTORS, axis=2, keepdims=True)
    cosines = unit[:, 0] @ unit[0, 1]
    rows = [row for row in rows_of(exported / "a/ORG.csv") if row["probe_subject_id"] == "007"]
    expected = sorted([cosines[0], *np.sort(cosines[1:])[-2:]], reverse=True)
    assert [float(row.pop("score")) for row in rows] == pytest.approx(expected, abs=1e-14)
    mate = {
        "probe_template_id": "007/1",
        "probe_subject_id": "007",
        "probe_key": "007/1",
        "bio_ref_template_id": "007/0",
        "bio_ref_subject_id": "007",
    }
    assert mate in rows


def test_no_name_is_a_formula_and_every_name_reads_back(exported, tmp_path):
    cells = [cell for row in rows_of(exported / "a/ORG.csv") for name, cell in row.items() if name != "score"]
    assert {cell[0] for cell in cells} == set("07'D")
    cohort = executed(*read_back(exported, tmp_path / "again")).cohort
    assert sorted(cohort.images(cohort.probes)) == sorted(f"{person}/1" for person in PEOPLE)
    assert sorted(cohort.column("identity", cohort.candidates).to_pylist()) == sorted(PEOPLE)


@pytest.mark.parametrize("gallery", ["E2", "I20"])
def test_an_export_gives_the_same_tables(tmp_path, gallery):
    galleries = "galleries.depths=[2,4]", "galleries.identities=[20,40]"
    run = *SMALL, *galleries, "trials=1", "qualities=[ORG,HS-R]", f"out={tmp_path / 'out'}"
    first = tables(*run)
    export(*run)
    second = tables(*read_back(tmp_path / f"out/scores/uniform/{gallery}/trial-0", tmp_path / "again"))
    for name, rows in ("eer", "matcher == matcher"), ("recall", "method in ['consensus', 'gap_oracle']"):
        one = first[name].query(f"gallery == '{gallery}' and {rows}").reset_index(drop=True)
        other = second[name].query(rows).reset_index(drop=True)
        assert len(one) >= 6
        pd.testing.assert_frame_equal(one.drop(columns="gallery"), other.drop(columns="gallery"))


def test_each_trial_has_its_own_gallery_and_a_new_export_replaces_the_old(tmp_path):
    run = *SMALL, "galleries.depths=[]", "galleries.identities=[40]", "qualities=ORG", f"out={tmp_path}"
    experiment = executed(*run).experiment
    export(*run)
    _, absent = experiment.searches(experiment.scenarios[0])
    for trial in range(2):
        folder = tmp_path / f"scores/uniform/I40/trial-{trial}"
        rows = pd.read_csv(folder / "simulated-01/ORG.csv", dtype=str).astype({"score": float})
        assert set(rows.bio_ref_subject_id) <= set((folder / "enrolled.txt").read_text().split())
        others = rows[rows.probe_subject_id != rows.bio_ref_subject_id]
        assert others.groupby("probe_key").score.max().tolist() == absent.score[trial, 0].tolist()
    (tmp_path / "scores/notes.txt").touch()
    export(*run, "trials=1", "matchers.count=1")
    files = sorted(path.name for path in (tmp_path / "scores").rglob("*") if path.is_file())
    assert files == ["ORG.csv", "enrolled.txt", "notes.txt"]
    (earlier,) = (tmp_path / "earlier").iterdir()
    assert (earlier / "scores/uniform/I40/trial-1/simulated-03/ORG.csv").is_file()
