"""Overrides and config files, as users type them."""

import pytest

from matesweep.runner import api
from matesweep.runner.compose import compose
from support import TINY, assert_same_tables, matesweep, published, refusal


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("trails=3", "unknown key trails (did you mean trials?)"),
        ("+trails=3", "unknown key trails"),
        ("galleries.depth=2", "did you mean depths?"),
        ("trials=0", "trials=0"),
        ("trials=2.5", "trials=2.5"),
        ("trials=true", "whole number"),
        ("trials", "key=value"),
        ("seed=-1", "seed=-1"),
        ("study=nothing", "consensus"),
        ("dataset=nothing", "manifest"),
        ("dataset=manifest", "dataset.path must be set"),
        ("dataset=manifest dataset.path=/no/such.csv", "/no/such.csv"),
        ("qualities=[ORG,HSR]", "HSR is not one of"),
        ("qualities=[]", "qualities"),
        ("qualities=JPEG", "quality.JPEG.severity"),
        ("quality.ORG.severity=1", "cannot be redefined"),
        ("galleries.policy=newest", "newest is not one of"),
        ("galleries.policy=balanced", "no attribute 'pose'"),
        ("galleries.depths=[5]", "dataset.min_images=5"),
        ("galleries.identities=[61]", "only 60 identities"),
        ("galleries.depths=[]", "no gallery"),
        ("matchers.count=65", "matchers.count=65"),
        ("analysis.by=race", "no attribute 'race'"),
        ("analysis.by=_person", "no attribute '_person'"),
        ("dataset=null", "dataset must be set"),
        ("hydra.run.dir=there", "unknown key hydra"),
        ("analysis.methods=[orakel]", "orakel is not one of"),
        ("analysis.contrasts=[E1-ORG]", "E1-ORG"),
        ("analysis.method.fixed.fit=never", "never"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_work(tmp_path, overrides, message):
    typed = overrides.split()
    base = [each for each in TINY if not (typed[0].startswith("dataset=") and each.startswith("dataset."))]
    assert message in refusal("run", *base, *typed, f"out={tmp_path}/out")
    assert not (tmp_path / "out").exists()


def test_a_refusal_leaves_earlier_results_whole(tmp_path):
    def contents():
        return {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}

    assert matesweep("run", *TINY, f"out={tmp_path}").status == 0
    before = contents()
    refusal("run", *TINY, f"out={tmp_path}", "galleries.policy=balanced")
    refusal("analyze", tmp_path, "analysis.by=race")
    assert contents() == before


@pytest.mark.parametrize("name", ["lr=0.1,wd=[2]", "données d'été", "1e3", "007", "a b#c", "true", "a\\b"])
def test_a_path_is_taken_as_typed(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert compose([f"out={name}"]).out == str(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        "study: pose\ntrials: 7\ndataset: orl\n",
        "study: pose\ntrials: 7\ndataset: {name: orl}\n",
        "defaults:\n  - study: pose\n  - dataset: orl\ntrials: 7\n",
        "\ufeffstudy: pose\r\ntrials: 7\r\ndataset: orl\r\n",
    ],
)
@pytest.mark.parametrize("name", ["mine.yaml", "matesweep.yaml"])
def test_a_file_means_what_the_same_overrides_mean(tmp_path, text, name):
    (tmp_path / name).write_bytes(text.encode())
    assert compose(["seed=3"], str(tmp_path / name)) == compose(
        ["study=pose", "trials=7", "dataset=orl", "seed=3"]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trails: 3", "unknown key trails"),
        ("- 1", "not a list"),
        ("defaults: 3", "should be a list"),
        ("study: 3", "should be a name"),
        ("study:", "should be a name"),
        ("matchers: {name: 3}", "no matchers named 3"),
        ("hydra: {run: {dir: there}}", "unknown key hydra"),
        ("a: [", "not a YAML"),
        ("seed: 1\nseed: 2", "duplicate"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    assert message in refusal("plan", "--config", tmp_path / "mine.yaml")


def test_attribute_values_are_taken_as_typed(tmp_path):
    (tmp_path / "mine.yaml").write_text("dataset:\n  where: {site: 010, glasses: no, age: [20, 1.50]}")
    typed = "dataset.where.site=010", "dataset.where.glasses=no", "dataset.where.age=[20, 1.50]"
    expected = {"site": ("010",), "glasses": ("no",), "age": ("20", "1.50")}
    assert compose([], str(tmp_path / "mine.yaml")).dataset.where == compose(typed).dataset.where == expected


def test_analyze_starts_from_the_saved_settings_alone(tmp_path):
    api.run(*TINY, "~analysis.method.vote", "analysis.contrasts=[]", f"out={tmp_path}", quiet=True)
    assert "vote" not in set(api.analyze(tmp_path, quiet=True).tables["recall"]["method"])
    assert "analysis must be set" in refusal("analyze", tmp_path, "~analysis")


def test_a_web_address_is_no_folder():
    assert "not a web address" in refusal("run", *TINY, "out=http://files.invalid/out")


def test_a_saved_config_repeats_its_run(tmp_path):
    api.run(*TINY, "seed=4", f"out={tmp_path}/first", quiet=True)
    api.run(f"out={tmp_path}/second", config=tmp_path / "first/config.yaml", quiet=True)
    assert_same_tables(published(tmp_path / "first"), published(tmp_path / "second"))


def test_plan_shows_the_default_sweep_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = matesweep("plan").out
    assert "Simulated data: 12,926 identities, 51,704 candidates, 2,123 probes" in shown
    assert "Scenarios: 36. Matchers: 10. Subsets: 1,013. Trials: 5." in shown
    assert not list(tmp_path.iterdir())
