import numpy as np
import pytest

from matesweep.tasks import score_contents, sheet_files, storage
from support import executed, refusal, tables

# (enrolled identity, template, probe's identity, probe, score). Nobody enrols c.
ROWS = [
    ("007", "t1", "007", "p1", 0.5),
    ("007", "t2", "007", "p1", 0.9),
    ("7", "t1", "007", "p1", 0.25),
    ("NA", "t1", "007", "p1", 0.125),
    ("007", "t1", "7", "p2", 0.75),
    ("7", "t1", "7", "p2", 0.625),
    ("NA", "t1", "7", "p2", 0.0),
    ("007", "t1", "c", "p3", 0.1),
    ("7", "t1", "c", "p3", 0.2),
    ("NA", "t1", "c", "p3", 0.3),
]
HEADER = "bio_ref_subject_id,bio_ref_template_id,probe_subject_id,probe_template_id,score\n"
FIVE = "".join(" ".join(map(str, row)) + "\n" for row in ROWS)
FOUR = FIVE.replace(" t1", "").replace(" t2", "")
CSV = HEADER + FIVE.replace(" ", ",")
SAVED = {
    "four.txt": FOUR,
    "five.txt": FIVE,
    "windows.TXT": "\ufeff" + FOUR.replace(" ", "\t ").replace("\n", " \r\n\r\n"),
    "bob.csv": CSV,
    "spreadsheet.csv": "Scores\n"
    + CSV.title().replace(",", ";").replace(".", ",").replace("Na", "NA").replace(";P", ";p"),
}
SEARCHES = {"p1": ("007", 0.9, 1), "p2": ("007", 0.75, 2)}, {"p3": ("NA", 0.3, 0)}


@pytest.fixture
def saved(tmp_path):
    """Writes files, and gives the overrides of a run on them."""

    def saved(files):
        for name, content in files.items():
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).write_bytes(content.encode())
        enrolled = [f"dataset.enrolled={tmp_path / 'in/enrolled.txt'}"] * ("enrolled.txt" in files)
        return "dataset=scores", f"dataset.path={tmp_path / 'in'}", f"out={tmp_path / 'out'}", *enrolled

    return saved


def searches(*overrides, matcher=0):
    """The rank-1 identity, its score and the mate's rank of each MP search, and of each MA search."""
    plan = executed(*overrides)
    [scenario] = plan.experiment.scenarios
    assert scenario.gallery.name == "all"
    return tuple(
        {
            probe: (identity, score, rank)
            for probe, identity, score, rank in zip(
                plan.cohort.images(kind.probe),
                plan.cohort.column("identity", kind.image[0, matcher]).to_pylist(),
                kind.score[0, matcher],
                kind.mate_rank[0, matcher],
                strict=True,
            )
        }
        for kind in plan.experiment.searches(scenario)
    )


@pytest.mark.parametrize("name", SAVED)
def test_every_form_gives_the_same_searches(saved, name):
    assert searches(*saved({f"a/{name}": SAVED[name]})) == SEARCHES


def test_blocks_change_nothing(saved):
    assert searches(*saved({"a/ORG.txt": FIVE}), "search.block=1") == SEARCHES


@pytest.fixture
def block_size(monkeypatch):
    def set_to(characters):
        monkeypatch.setattr(sheet_files, "BLOCK", characters)
        score_contents._contents.cache_clear()

    return set_to


@pytest.mark.parametrize("name", SAVED)
def test_a_file_may_be_read_a_few_lines_at_a_time(saved, block_size, name):
    block_size(20)
    assert searches(*saved({f"a/{name}": SAVED[name]})) == SEARCHES


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a/ORG.txt": FOUR + "\n7 d p1 1"}, "identity has changed: row 12 ('p1')"),
        ({"a/ORG.csv": CSV + " \n7,t1,c,p3,x"}, "row 13 ('x')"),
        ({"a/ORG.csv": CSV + "007,t2,007,p1,1"}, "two scores for one template and p1"),
    ],
)
def test_faults_are_found_across_blocks(saved, block_size, files, message):
    block_size(20)
    assert message in refusal("plan", *saved(files))


@pytest.mark.parametrize("characters", [6000, 2**20])
@pytest.mark.parametrize("sizes", ["[]", "[10,70]"])
def test_long_lists_keep_what_a_full_sort_keeps(saved, block_size, characters, sizes):
    block_size(characters)
    draw = np.random.default_rng(0)
    scores = draw.integers(0, 60, (4, 150, 2))
    lines = [f"{who:03} {probe:03} p{probe} {score}\n" for (probe, who, _), score in np.ndenumerate(scores)]
    plan = executed(*saved({"a/ORG.txt": "".join(draw.permutation(lines))}), f"galleries.identities={sizes}")
    for scenario in plan.experiment.scenarios:
        [held] = plan.experiment.enrolment("uniform").holds(scenario.gallery)
        best = np.where(held, scores.max(axis=2), -1)
        present, absent = plan.experiment.searches(scenario)
        for found, lists in (present, best), (absent, np.where(np.eye(4, 150), -1, best)):
            assert found.image[0, 0].tolist() == lists.argmax(axis=1).tolist()
            assert found.second[0, 0].tolist() == np.sort(lists)[:, -2].tolist()


def test_columns_may_have_other_names(saved):
    overrides = saved({"a/ORG.csv": CSV.replace("probe_template_id", "probe_reference_id")})
    assert "no column probe_template_id" in refusal("plan", *overrides)
    assert searches(*overrides, "dataset.columns.probe_template_id=probe_reference_id") == SEARCHES


def test_distances_are_negated_for_the_matchers_named(saved):
    overrides = *saved({"a/ORG.txt": FOUR, "b/ORG.txt": FOUR}), "dataset.distances=[b]"
    assert searches(*overrides) == SEARCHES
    assert searches(*overrides, matcher=1)[1] == {"p3": ("007", -0.1, 0)}
    assert searches(*overrides, "dataset.distances=true")[1] == {"p3": ("007", -0.1, 0)}
    assert "c is not one of a, b" in refusal("plan", *overrides, "dataset.distances=c")


def test_changed_scores_are_read_again(saved):
    assert searches(*saved({"a/ORG.txt": FOUR})) == SEARCHES
    assert searches(*saved({"a/ORG.txt": FOUR.replace("0.3", "0.4")}))[1] == {"p3": ("NA", 0.4, 0)}


def test_a_miss_in_a_truncated_list_is_no_absent_mate(saved):
    best = "007 007 p1 0.9\n007 7 p2 0.75\nNA c p3 0.3\n"
    message = refusal("plan", *saved({"a/ORG.txt": best}))
    assert "p1 has 1, p2 has 1, p3 has 1" in message
    assert "dataset.enrolled" in message
    present, absent = searches(*saved({"a/ORG.txt": best, "enrolled.txt": "007\r\n7\r\nNA\r\n"}))
    assert (present["p2"], list(absent)) == (("007", 0.75, 0), ["p3"])


def test_lists_of_one_candidate_have_no_gap(saved):
    files = {"a/ORG.txt": "007 007 p1 0.9\nNA c p3 0.3\n", "enrolled.txt": "007\n7\nNA\n"}
    assert set(tables(*saved(files))["recall"]["method"]) == {"oracle", "oracle_maxacc", "fixed"}


def test_truncated_lists_stand_for_no_other_gallery(saved):
    overrides = saved({"a/ORG.txt": "007 007 p1 0.9\n007 7 p2 0.75\n", "enrolled.txt": "007\n7\nNA\n"})
    assert "lists only the mate of p1" in refusal("plan", *overrides)
    saved({"a/ORG.txt": "NA 007 p1 0.9\n007 7 p2 0.75\n"})
    assert "where cannot narrow" in refusal("plan", *overrides, "dataset.where.identity=7")
    assert "fit only the whole gallery" in refusal("run", *overrides, "galleries.identities=[2]")


def test_the_probes_own_columns_are_attributes(saved):
    text = HEADER.replace("score", "score,probe_sex") + FIVE.replace(" ", ",").replace("\n", ",f\n")
    cohort = executed(*saved({"a/ORG.csv": text})).cohort
    assert cohort.column("sex", cohort.probes).to_pylist() == ["f"] * 3


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a/ORG.txt": FOUR.replace("0.9", "nan")}, "marks: row 2 ('nan')"),
        ({"a/ORG.txt": FOUR.replace("0.9", "None")}, "marks: row 2 ('None')"),
        ({"a/ORG.txt": "a a p 1,234\nb a p 900\n"}, "no thousands marks: row 1 ('1,234')"),
        ({"a/ORG.txt": FOUR + "7 c"}, "four columns, or every row five: row 11 ('7 c')"),
        ({"a/ORG.txt": FOUR + "7 d p3 1"}, "a probe's identity has changed: row 11 ('p3')"),
        ({"a/ORG.txt": FIVE + "7 t1 c p3 1"}, "two scores for one template and p3"),
        ({"a/ORG.txt": FIVE + "7 p2 7 p2 1"}, "also an enrolled template of its identity: row 11"),
        ({"a/ORG.txt": FOUR, "a/ORG.csv": CSV}, "keep one of a/ORG.csv or a/ORG.txt"),
        ({"a/ORG.txt": FOUR, "b/LOW.txt": FOUR}, "lacks a/LOW, b/ORG"),
        ({"a/ORG.txt": FOUR, "b/ORG.txt": FOUR.replace(" c ", " d ")}, "differ on the identity of p3"),
        (
            {"a/ORG.txt": FOUR, "b/ORG.txt": FOUR.replace("p3", "p4")},
            "lacks probes that other files have: p4",
        ),
        ({"a/ORG.txt": FOUR, "enrolled.txt": "7\nNA\n"}, "lacks identities that have scores: 007"),
    ],
)
def test_refusals_name_the_cause(saved, files, message):
    assert message in refusal("plan", *saved(files))


def test_thresholds_are_calibrated_on_the_one_gallery(saved):
    recall = tables(*saved({"a/ORG.txt": FOUR, "a/LOW.txt": FOUR.replace("0.3", "0.95")}))["recall"]
    fixed = recall[recall["method"] == "fixed"]
    assert dict(zip(fixed["quality"], fixed["recall_ma"], strict=True)) == {"ORG": 1, "LOW": 0}


def test_the_path_must_be_set():
    assert "dataset.path must be set" in refusal("plan", "dataset=scores")


def test_bobs_closed_set_file_gives_its_cmc(data, tmp_path):
    path = data / "scores/scores-cmc-4col.txt"
    cmc = tables("dataset=scores", f"dataset.path={path}", "ranks=5", f"out={tmp_path}")["cmc"]
    assert cmc["rate"].tolist() == pytest.approx([0.76, 0.89, 0.96, 0.98, 1])


@pytest.mark.parametrize(
    ("errors", "identified", "false_alarms"),
    [("", 1, 0), ("-one-error", 6 / 7, 0), ("-two-errors", 6 / 7, 0.5)],
)
def test_bobs_open_set_files_give_their_rates(data, tmp_path, errors, identified, false_alarms):
    path = data / f"scores/scores-cmc-4col-open-set{errors}.txt"
    present, absent = searches("dataset=scores", f"dataset.path={path}", f"out={tmp_path}")
    assert sum(score >= 0.5 and rank == 1 for _, score, rank in present.values()) / len(present) == identified
    assert sum(score >= 0.5 for _, score, _ in absent.values()) / len(absent) == false_alarms


@pytest.mark.parametrize("name", ["windows.TXT", "spreadsheet.csv"])
def test_files_may_be_in_an_object_store(bucket, tmp_path, name):
    storage.write(f"{bucket}/a/{name}", SAVED[name].encode())
    assert searches("dataset=scores", f"dataset.path={bucket}", f"out={tmp_path}") == SEARCHES
