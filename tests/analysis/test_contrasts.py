import pytest

from matesweep.analysis.findings import find
from support import SMALL, TINY, executed


@pytest.mark.parametrize(
    ("contrast", "varied", "first", "second"),
    [
        ("E4-E1", "gallery", "gallery == 'E4'", "gallery == 'E1'"),
        ("MS-B-HS-R", "quality", "quality == 'MS-B'", "quality == 'HS-R'"),
        ("recent-uniform", "policy", "policy == 'recent'", "policy == 'uniform'"),
        ("gap-consensus_m2_k2", "method", "method == 'gap'", "method == 'consensus' and m == 2 and k == 2"),
    ],
)
def test_a_gain_is_the_difference_of_two_rows_of_recall(tmp_path, contrast, varied, first, second):
    shape = "galleries.policy=[uniform,recent]", "galleries.depths=[1,4]", "galleries.identities=[]"
    plan = executed(
        *SMALL,
        *shape,
        "analysis.calibration.gallery=E1",
        f"analysis.contrasts=[{contrast}]",
        f"out={tmp_path}",
    )
    found = find(plan.experiment, plan.config.analysis).tables
    recall = (
        found["recall"] if varied == "method" else found["recall"].query("method == 'consensus' and lead")
    )
    gains = found["paired_gain"].query("metric == 'accuracy'")
    assert gains[varied].isna().all()
    expected = recall.query(first)["accuracy"].to_numpy() - recall.query(second)["accuracy"].to_numpy()
    assert gains["estimate"].tolist() == pytest.approx(expected)
    assert expected.any()


def test_what_a_run_cannot_support_is_left_out_with_the_reason(tmp_path):
    plan = executed(*SMALL, "matchers.count=1", "qualities=HS-R", f"out={tmp_path}")
    findings = find(plan.experiment, plan.config.analysis)
    assert set(findings.tables["recall"]["method"]) == {"oracle", "oracle_maxacc", "gap_oracle"}
    assert findings.tables["paired_gain"].empty
    notes = " ".join(findings.notes)
    assert "only one matcher" in notes
    assert "calibration scenario (E2, ORG)" in notes


def test_a_method_that_only_some_scenarios_support_has_those_rows_and_a_note(tmp_path, monkeypatch):
    (tmp_path / "picky.py").write_text(
        "from matesweep.analysis import case, rules\n"
        "def rule(searches):\n"
        "    if searches.scenario.quality == 'HS-R':\n"
        "        raise case.UnsupportedError('too small')\n"
        "    return rules.vote(searches)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    settings = "analysis.method.mine.name=picky.rule", "analysis.methods=mine", "analysis.by=identity"
    plan = executed(*TINY, *settings, f"out={tmp_path}/out")
    findings = find(plan.experiment, plan.config.analysis)
    assert set(findings.tables["recall_by_group"]["quality"]) == {"ORG"}
    assert "No rows for mine at uniform/E1/HS-R, uniform/E2/HS-R: too small." in findings.notes
