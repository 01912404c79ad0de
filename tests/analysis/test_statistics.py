import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from matesweep.analysis.statistics import accuracy, by_person, combined, paired_gain, rate


def interval(values):
    return np.ravel(rate(np.array([values], float)))


def test_people_weigh_equally_however_many_probes_they_have():
    means = by_person(np.array([[1.0, 0, 1, 1]]), np.array([7, 3, 7, 7]), np.array([3, 5, 7]))
    np.testing.assert_array_equal(means, [[0, np.nan, 1]])
    assert rate(combined(means))[0] == 1 / 2


@pytest.mark.parametrize("ones", [0, 3, 10])
def test_zeros_and_ones_get_wilsons_interval(ones):
    expected = [ones / 10, *proportion_confint(ones, 10, method="wilson")]
    assert interval(np.arange(10) < ones) == pytest.approx(expected, abs=1e-12)


def test_other_values_get_a_t_interval_cut_to_rates():
    values = [0.5, 1, 1, 0.75]
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert high > 1
    assert interval(values) == pytest.approx([13 / 16, low, 1])


def test_accuracy_over_different_people_has_the_mean_and_the_error_of_both_recalls():
    draw = np.random.default_rng(0)
    mp, ma, none = draw.random(300), draw.random(900) / 2, np.full(1200, np.nan)
    values = combined(np.r_[mp, none[300:]][None], np.r_[none[:300], ma][None])[0]
    assert values.mean() == pytest.approx((mp.mean() + ma.mean()) / 2)
    assert stats.sem(values) == pytest.approx(np.hypot(stats.sem(mp), stats.sem(ma)) / 2, rel=0.01)


def test_a_few_mp_people_keep_their_doubt_beside_many_ma_people():
    mp, ma = np.full((2, 1, 1005), np.nan)
    mp[0, :5], ma[0, 5:] = 1, 1
    reaches = [1 - proportion_confint(people, people, method="wilson")[0] for people in (5, 1000)]
    assert np.ravel(accuracy(mp, ma)) == pytest.approx([1, 1 - np.hypot(*reaches) / 2, 1])


def test_hc3_on_paper():
    # Residuals -2, -1, 3 and leverage 1/3 give a variance of 14 (3/2)^2 / 9.
    gain = paired_gain(np.array([0.0, 1, 5]))
    reach = 4.302652729749 * 3.5**0.5
    assert gain == pytest.approx((2, 3.5**0.5, 2 - reach, 2 + reach))


def test_one_person_has_no_interval():
    assert paired_gain(np.array([0.25])) == pytest.approx((0.25, np.nan, np.nan, np.nan), nan_ok=True)
