import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import brute
from matesweep.analysis.thresholds import Scored, Scores


def fits(mp, ma, false_accepts=0):
    """The thresholds of equal error, of best accuracy, and within some false accepts."""
    scores = Scores(
        *(Scored(np.array([[each]]), np.arange(len(each)), np.ones(len(each))) for each in (mp, ma))
    )
    once = np.ones((max(len(mp), len(ma)), 1), np.uint8)
    within = scores.lowest_within(np.array([float(false_accepts)]), once)
    return scores.equal_error(once).item(), scores.most_accurate(once).item(), within.item()


FEW_VALUES = st.lists(st.integers(-6, 6).map(lambda value: value / 4), min_size=1, max_size=12).map(np.array)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(FEW_VALUES, FEW_VALUES, st.integers(0, 5))
def test_thresholds_are_those_of_a_brute_force(mp, ma, allowed):
    expected = brute.equal_error(mp, ma), brute.most_accurate(mp, ma), brute.lowest_within(mp, ma, allowed)
    assert fits(mp, ma, allowed) == expected


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_neighbouring_floats_are_separated(kind):
    low = kind(0.7)
    high = np.nextafter(low, kind(1))
    for threshold in fits([high], [low]):
        assert float(low) < threshold <= float(high)


@pytest.mark.parametrize(("apart", "decimals"), [(0, 9), (1, 1), (2, 2), (20, 9), (-20, 0)])
def test_each_resample_of_many_people_gets_its_own_thresholds(apart, decimals):
    draw, people = np.random.default_rng(decimals), np.arange(300)
    mp, ma = (draw.normal(mean, 1, 300).round(decimals) for mean in (apart, 0))
    counts, allowed = draw.poisson(1, (300, 5)).astype(np.uint8), np.array([0, 1, 7, 100, 1000])
    scores = Scores(*(Scored(np.array([[each]]), people, np.ones(300)) for each in (mp, ma)))
    samples = [(np.repeat(mp, each), np.repeat(ma, each)) for each in counts.T]
    assert scores.equal_error(counts)[0, 0].tolist() == [brute.equal_error(*each) for each in samples]
    for few in slice(0, 3), slice(0, 5):
        assert scores.lowest_within(allowed[few] * 1.0, counts[:, few].copy())[0, 0].tolist() == [
            brute.lowest_within(*each, most) for each, most in zip(samples[few], allowed[few], strict=True)
        ]
