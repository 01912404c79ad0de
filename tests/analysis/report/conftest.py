import numpy as np
import pandas as pd
import pytest

from matesweep.analysis.findings import find
from matesweep.analysis.report.run import Run
from matesweep.analysis.report.sections import sections_of
from support import SMALL, executed, matesweep

NAMES = ("<b>", "a_b&c", "$x$", "[red]", "=1+1")


class View(Run):
    """What the report makes of a run, before any of it is drawn or set."""

    @property
    def parts(self):
        return [part for section in sections_of(self, ()) for part in section.parts]

    def exhibits(self, kind):
        return {part.name: part for part in self.parts if isinstance(part, kind)}


@pytest.fixture(scope="session")
def view(tmp_path_factory):
    def view(*overrides):
        plan = executed(*overrides, "analysis.bootstrap=20", f"out={tmp_path_factory.mktemp('view')}")
        return View(find(plan.experiment, plan.config.analysis), plan.config.report, {})

    return view


@pytest.fixture(scope="session")
def sweep(view):
    """A simulated run that has a use for nearly every section."""
    return view(
        *SMALL,
        "matchers.count=4",
        "qualities=[ORG,MS-R,HS-R,MIXED]",
        "galleries.depths=[1,2,4]",
        "galleries.identities=[30,60]",
        "galleries.uneven=4",
    )


@pytest.fixture(scope="session")
def names():
    """Each means something to HTML, LaTeX, matplotlib, the console or a spreadsheet."""
    return NAMES


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """The overrides of a run whose matchers, identities, groups and second quality have those names."""
    folder, draw = tmp_path_factory.mktemp("awkward"), np.random.default_rng(0)
    people = [*NAMES, "\\input{x}", "100%", "a very long name " * 9 + "that ends here"]
    rows = [
        (f"{name}/{image}", name, NAMES[place % 5]) for place, name in enumerate(people) for image in "1234"
    ]
    manifest = pd.DataFrame(rows, columns=["image", "identity", "site"])
    manifest.to_csv(folder / "manifest.csv", index=False)
    centres = np.repeat(draw.normal(size=(len(people), 8)), 4, axis=0)
    for matcher in NAMES:
        (folder / "vectors" / matcher).mkdir(parents=True)
        for quality, noise in ("ORG", 0.6), ("<i>$q$_&", 1.2):
            vectors = centres + noise * draw.normal(size=centres.shape)
            images = np.array(manifest["image"], str)
            np.savez(folder / "vectors" / matcher / f"{quality}.npz", image=images, embedding=vectors)
    return (
        *("dataset=manifest", f"dataset.path={folder / 'manifest.csv'}", "dataset.min_images=3"),
        *("matchers=embeddings", f"matchers.path={folder / 'vectors'}", "trials=3", "analysis.by=site"),
        *("galleries.depths=[2]", "galleries.identities=[]", "galleries.policy=[uniform,recent]"),
        "analysis.contrasts=[consensus-oracle,recent-uniform]",
    )


@pytest.fixture(scope="session")
def published(awkward, tmp_path_factory):
    """That run's folder, and what the command printed."""
    out = tmp_path_factory.mktemp("published")
    outcome = matesweep("run", *awkward, f"out={out}")
    assert outcome.status == 0, outcome
    return out, outcome.out
