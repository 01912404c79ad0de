"""Faces reach OUT only when they are asked for, and leave it when they no longer are."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image, ImageFilter

from matesweep.analysis.findings import find
from matesweep.analysis.report import thumbnails
from matesweep.analysis.report.run import Run
from matesweep.analysis.report.sections import faces
from matesweep.runner import api
from matesweep.runner.thumbnails import save_thumbnails
from matesweep.tasks.errors import InputError
from photos import write_people
from support import TINY, executed, lfw, matesweep, refusal


@pytest.fixture
def overrides(tmp_path):
    write_people(tmp_path / "faces", people=4, images=3)
    return (
        *("dataset=folder", f"dataset.path={tmp_path / 'faces'}", "dataset.min_images=2", "matchers=pixels"),
        *("qualities=[ORG,MS-B]", "galleries.depths=2", "galleries.identities=[]", "trials=1"),
        f"out={tmp_path / 'out'}",
    )


def with_faces(out):
    """The files that are a face, or hold one. No other figure has a bitmap."""
    pdfs = [each for each in out.rglob("*.pdf") if b"/Subtype /Image" in each.read_bytes()]
    pngs = [each for each in out.rglob("*.png") if "faces_" in each.name or "figures" not in each.parts]
    pages = [each for each in out.rglob("*.html") if "figure-faces" in each.read_text()]
    return {each.relative_to(out).parts[0] for each in (*pdfs, *pngs, *pages)}


def test_faces_come_only_on_request_outlive_the_images_and_go_again(overrides, tmp_path):
    out = tmp_path / "out"
    assert matesweep("run", *overrides).status == 0
    assert not with_faces(out)
    assert matesweep("analyze", out, "report.faces=true").status == 0
    assert not with_faces(out) and "this folder has no thumbnails" in (out / "report.html").read_text()

    assert matesweep("run", *overrides, "report.faces=true").status == 0
    assert with_faces(out) == {"thumbnails", "figures", "report.html"}
    page = (out / "report.html").read_bytes()
    shutil.rmtree(tmp_path / "faces")
    assert matesweep("analyze", out).status == 0
    assert (out / "report.html").read_bytes() == page

    assert matesweep("analyze", out, "report.faces=false").status == 0
    assert not with_faces(out)


def test_the_figure_shows_the_probe_as_degraded_and_the_image_that_was_returned(overrides, tmp_path):
    plan = executed(*overrides, "report.faces=true")
    save_thumbnails(plan)
    experiment = plan.experiment
    run = Run(find(experiment, plan.config.analysis), plan.config.report, thumbnails.saved(experiment))
    _, searches, qualities = faces.parts(run)
    assert [each.title for each in qualities.panels] == ["ORG", "MS-B"]
    assert searches.rows == ["MP search", "MA search"] * 2

    absent = experiment.searches(experiment.scenarios[-1])[1]
    [place] = np.flatnonzero(absent.probe == thumbnails.examples(experiment)[-1].probe.row)
    rows = np.array([absent.probe[place], absent.image[0, 0, place]])
    probe, stranger = (Image.open(tmp_path / "faces" / each) for each in plan.cohort.images(rows))
    [shown_probe], [shown_stranger] = (each.marks for each in searches.panels[-2:])
    assert np.array_equal(Image.open(io.BytesIO(shown_probe.png)), probe.filter(ImageFilter.GaussianBlur(4)))
    assert np.array_equal(Image.open(io.BytesIO(shown_stranger.png)), stranger)
    assert shown_stranger.style.label == "another identity"


def test_no_report_shows_the_thumbnails_of_another_run(overrides):
    plan = executed(*overrides, "report.faces=true")
    save_thumbnails(plan)
    assert thumbnails.saved(plan.experiment)
    assert not thumbnails.saved(executed(*overrides, "seed=1").experiment)


def test_faces_that_a_stopped_run_left_are_deleted_and_earlier_ones_are_named(overrides, tmp_path):
    quick, out = (*overrides, "report.figures=false"), tmp_path / "out"
    assert matesweep("run", *quick, "report.faces=true").status == 0
    save_thumbnails(executed(*quick, "seed=1", "report.faces=true"))
    (out / "thumbnails/mine.txt").write_text("notes")
    assert f"still hold faces, in {out}/earlier/" in matesweep("run", *quick, "seed=2").err
    assert with_faces(out) == {"earlier"}
    assert (out / "thumbnails/mine.txt").exists()


def test_faces_without_images_are_refused_before_any_work(data, tmp_path):
    assert "dataset.root says where" in refusal("run", *lfw(data), "report.faces=true", f"out={tmp_path}/out")
    assert not (tmp_path / "out").exists()


def test_a_run_inside_the_folder_of_images_is_no_identity(overrides, tmp_path):
    before = api.plan(*overrides).cohort.key
    inside = f"out={tmp_path}/faces/runs/first"
    assert matesweep("run", *overrides, inside, "report.faces=true", "report.figures=false").status == 0
    assert api.plan(*overrides).cohort.key == before


def test_missing_images_are_named(overrides, tmp_path):
    plan = executed(*overrides, "report.faces=true")
    shutil.rmtree(tmp_path / "faces")
    with pytest.raises(
        InputError, match=r"report.faces=true needs the images.*png \(no such file\).*dataset.root"
    ):
        save_thumbnails(plan)
    assert not thumbnails.saved(plan.experiment)


def test_a_data_set_without_images_has_no_thumbnails(tmp_path):
    assert matesweep("run", *TINY, "report.faces=true", f"out={tmp_path}").status == 0
    assert not with_faces(tmp_path)
