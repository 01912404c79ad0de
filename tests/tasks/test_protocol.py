import random

import pytest

from matesweep.tasks.datasets.manifest import Manifest
from matesweep.tasks.errors import InputError
from matesweep.tasks.protocol import choose_cohort


@pytest.fixture
def choose(tmp_path):
    """The probes, the candidates and the notes of rows whose identity is their image's first letter."""

    def choose(header, rows, **settings):
        lines = [f"identity,image{header}", *(f"{row[0]},{row}" for row in rows)]
        (tmp_path / "faces.csv").write_text("\n".join(lines))
        cohort, notes = choose_cohort(
            Manifest(name="manifest", path=str(tmp_path / "faces.csv"), **settings), 0
        )
        return cohort.images(cohort.probes), cohort.images(cohort.candidates), " ".join(notes)

    return choose


def test_the_latest_image_is_the_probe_and_small_identities_are_left_out(choose):
    probes, candidates, notes = choose("", ["a10", "a9", "a2", "b1", "b2", "c1"], min_images=2)
    assert (probes, candidates) == (["a10"], ["a2", "a9", "b1", "b2"])
    assert notes == "Left out 1 identities with fewer than 2 images."


def test_images_of_the_probes_own_day_are_no_candidates(choose):
    rows = ["a1,2020-01-02 10:00", "a2,2020-01-02 09:00", "a3,2020-01-01", "b1,2020-01-01", "b2,2020-01-01"]
    probes, candidates, notes = choose(",captured", rows, min_images=1)
    assert (probes, candidates) == (["a1"], ["a3", "b1", "b2"])
    assert "1 images from their probe's own day" in notes


def test_equal_numbers_are_no_day_and_leave_the_order_to_the_ids(choose):
    rows = ["a10,5", "a9,5", "a11,4", "b2,1", "b1,2"]
    assert choose(",captured", rows, min_images=1) == (["a10", "b1"], ["a11", "a9", "b2"], "")


def test_roles_allow_several_probes_and_strangers(choose):
    rows = ["a1,probe", "a2,probe", "a3,gallery", "b1,gallery", "c1,probe"]
    assert choose(",role", rows)[:2] == (["a1", "a2", "c1"], ["a3", "b1"])


def test_row_order_changes_no_capped_choice(choose):
    rows = [f"{who}{number}" for who in "abcdefgh" for number in range(2)]
    first = choose("", rows, min_images=1, probes=3)
    assert (len(first[0]), len(first[1])) == (3, 13)
    assert choose("", random.Random(0).sample(rows, len(rows)), min_images=1, probes=3) == first


def test_where_ignores_letter_case_and_counts_the_rest(choose):
    rows = ["a1,F", "a2,f", "b1,F", "c1,M"]
    chosen = choose(",Sex", rows, min_images=1, where={"Sex": "F"})
    assert chosen == (["a2"], ["a1", "b1"], "Left out 1 images by dataset.where.")
    with pytest.raises(InputError, match="no row has sex=X; there are F, M, f"):
        choose(",Sex", rows, where={"sex": "X"})


def test_repeated_ids_are_listed(choose):
    with pytest.raises(InputError, match=r"more than once: a/1, b/1$"):
        choose("", ["a/1", "b/1", "a\\1", "b/1", "b/2"])


def test_the_run_says_when_never_enrolled_probes_become_the_ma_searches(choose):
    rows = ["a1,gallery", "a2,probe", "b1,gallery", "c1,probe"]
    assert "a probe and no gallery image: 1. dataset.mate_absent" in choose(",role", rows)[2]
    assert not choose(",role", rows, mate_absent="left_out")[2]
