"""Figures: no label overlaps another or leaves the page, whatever the shape of the run."""

import io
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from PIL import Image

from matesweep.analysis.report import drawing
from matesweep.analysis.report.canvas import Canvas
from matesweep.analysis.report.exhibits import Axis, Chart, Face, Panel, Series
from matesweep.analysis.report.styles import Style
from support import TINY


def outline(text, renderer):
    """A slanted label's own rectangle, not the upright one around it."""
    angle, anchor = text.get_rotation(), text.get_transform().transform(text.get_position())
    text.set_rotation(0)
    corners = text.get_window_extent(renderer).padded(-1).corners()[[0, 1, 3, 2, 0]]
    return Path(corners).transformed(Affine2D().rotate_deg_around(*anchor, angle))


@pytest.fixture
def labels(monkeypatch):
    """Draws a run's charts, and gives each one's page and the outlines of its labels."""

    def measured(canvas):
        renderer = FigureCanvasAgg(canvas.figure).get_renderer()
        texts = [each for each in canvas.figure.texts if each.get_text()]
        return canvas.figure.bbox, [(each.get_text(), outline(each, renderer)) for each in texts]

    monkeypatch.setattr(Canvas, "saved", measured)
    return lambda run: drawing.figures_of(run.exhibits(Chart).values(), run.experiment.simulated, ())[0]


def assert_legible(figures):
    assert figures
    for name, (page, texts) in figures.items():
        boxes = [(text, path, path.get_extents()) for text, path in texts]
        for text, _, box in boxes:
            assert page.contains(*box.min) and page.contains(*box.max), (name, text)
        for (one, path, box), (other, other_path, other_box) in combinations(boxes, 2):
            assert not (box.overlaps(other_box) and path.intersects_path(other_path)), (name, one, other)


def test_a_sweep_is_legible_and_every_figure_says_simulated(sweep, labels):
    figures = labels(sweep)
    assert_legible(figures)
    assert all("simulated data" in dict(texts) for _, texts in figures.values())


def test_awkward_names_are_legible_and_real_data_is_not_called_simulated(view, awkward, labels):
    figures = labels(view(*awkward))
    assert_legible(figures)
    assert not any("simulated data" in dict(texts) for _, texts in figures.values())
    assert any(text.endswith("ends here") for text, _ in figures["gain_by_person"][1])


SHAPES = {
    "one matcher": ["matchers.count=1", "qualities=ORG"],
    "two matchers, one trial": ["matchers.count=2", "trials=1", "ranks=1"],
    "many matchers": ["matchers.count=14", "subsets=5", "ranks=20", "galleries.depths=2"],
    "two people": ["dataset.identities=2", "dataset.probes=2"],
    "one probe": ["dataset.probes=1"],
    "no method": ["matchers.count=1", "analysis.methods=consensus"],
    "no calibration": ["qualities=HS-R", "analysis.pooled=true", "analysis.split=true"],
    "policies": [
        "galleries.policy=[uniform,recent,farthest]",
        "qualities=[ORG,MS-B,MS-R,HS-R,MIXED]",
        "analysis.contrasts=[recent-uniform,E2-E1,ORG-HS-R]",
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_runs_of_other_shapes_are_legible(view, labels, shape):
    assert_legible(labels(view(*TINY, *SHAPES[shape])))


def chart(label):
    panel = Panel("", [Series(Style(label), [1, 2, 3], [0.1, np.nan, np.inf])])
    return Chart(name="chart", title="", caption="", panels=[panel], at=Axis("x"), value=Axis("y"))


def test_files_are_the_same_each_time_whatever_the_users_matplotlib_settings():
    first, notes = drawing.figures_of([chart("$x$")], False, ())
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        assert drawing.figures_of([chart("$x$")], False, ()) == (first, notes)
    assert notes == []
    assert b">$x$</text>" in first["chart"]["svg"]
    assert b"/CIDFontType2" in first["chart"]["pdf"] and b"/Type3" not in first["chart"]["pdf"]
    assert np.asarray(Image.open(io.BytesIO(first["chart"]["png"]))).std() > 0


@pytest.mark.parametrize(
    ("label", "fonts", "note"),
    [
        ("Łukasz, Σοφία", (), None),
        ("顔", (), "lack some letters"),
        ("\N{MATHEMATICAL BOLD CAPITAL A}", (), "lack some letters"),
        ("\N{MATHEMATICAL BOLD CAPITAL A}", ("STIXGeneral",), None),
        ("a", ("No Such Font",), "knows no font No Such Font"),
    ],
)
def test_letters_that_no_font_has_get_a_note(label, fonts, note):
    _, notes = drawing.figures_of([chart(label)], False, fonts)
    assert [note in each for each in notes] == [True] * bool(note)


def test_a_face_is_upright():
    face, png = Image.new("RGB", (8, 8), "blue"), io.BytesIO()
    face.paste("red", (0, 0, 4, 4))
    face.save(png, "PNG")
    chart = Chart(name="face", title="", caption="", panels=[Panel("", [Face(Style(), png.getvalue())])])
    drawn = Image.open(io.BytesIO(drawing.figures_of([chart], False, ())[0]["face"]["png"])).convert("RGB")
    red, blue = (np.argwhere((np.asarray(drawn) == each).all(axis=2)) for each in ((255, 0, 0), (0, 0, 255)))
    assert (red.mean(axis=0) < blue.mean(axis=0)).all()
