import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from matesweep.analysis.pools import choose
from matesweep.tasks.consensus import Ballots, subsets_of
from matesweep.tasks.searches import Searches


def searches(identity, tied=False):
    """Search i is of person i. Both arguments are (trial, matcher, search)."""
    people, score = np.arange(identity.shape[2], dtype=np.int32), np.ones(identity.shape)
    return Searches(people, people, identity, identity, score, score * tied, identity == people)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32), st.sampled_from([2, 3, 10, 33, 64]), st.sampled_from([1, 3, 40]), st.data())
def test_tallies_are_those_of_counting_with_sets(seed, pool, identities, data):
    draw, m = np.random.default_rng(seed), data.draw(st.integers(2, pool))
    identity, tied = (
        draw.integers(identities, size=(2, pool, 4), dtype=np.int32),
        draw.random((2, pool, 4)) < 0.1,
    )
    subsets = subsets_of(pool, m, 12, seed)
    tally = Ballots.of(searches(identity, tied), np.int8([0, 1, 1, 0])).tally(subsets)

    counts, correct = np.zeros((2, len(subsets), 4, m), int), np.zeros(4, int)
    for trial, subset, search in np.ndindex(counts.shape[:3]):
        members = [each for each in range(pool) if int(subsets[subset]) >> each & 1]
        returned = {
            object() if tied[trial, each, search] else identity[trial, each, search] for each in members
        }
        counts[trial, subset, search, len(returned) - 1] = 1
        correct[search] += returned == {search}
    assert (tally.by_search == counts.sum(axis=(0, 1))).all()
    assert (tally.by_trial == counts.sum(axis=(1, 2))).all()
    assert (tally.by_subset == [counts[:, :, half].sum(axis=(0, 2)) for half in ([0, 3], [1, 2])]).all()
    assert (tally.correct == correct).all()


def test_subsets_are_distinct_and_all_there_are_up_to_the_cap():
    for m in range(2, 11):
        for most in 20, 252:
            subsets = subsets_of(10, m, most, 0).tolist()
            assert len(set(subsets)) == len(subsets) == min(math.comb(10, m), most)
            assert {each.bit_count() for each in subsets} == {m}


def test_a_chosen_pool_does_not_depend_on_the_people_it_is_scored_on():
    draw, halves = np.random.default_rng(0), np.arange(60, dtype=np.int8) % 2
    outcomes = draw.integers(3, size=(2, 1, 6, 60), dtype=np.int32)

    def choices():
        mp, ma = (Ballots.of(searches(each), halves).tally(subsets_of(6, 3, 252, 0)) for each in outcomes)
        return choose(mp, ma, 0), choose(mp, ma, 1)

    seen = []
    for _ in range(20):
        outcomes[..., halves == 1] = draw.integers(3, size=(2, 1, 6, 30))
        seen.append(choices())
    kept, changed = zip(*seen, strict=True)
    assert len(set(kept)) == 1
    assert len({choice[:2] for choice in changed}) > 5
