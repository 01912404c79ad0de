"""Statistics over people. A person's value is their mean over probes, matchers or subsets, and trials."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from ..tasks.arrays import Floats, Ints

EQUAL = 1e-12
"""Values this close count as the same."""
_UPPER = 0.975


def by_person(values: Floats, person: Ints, people: Ints) -> Floats:
    """From (row, search) to (row, each of `people`): their mean, or NaN if they have no search."""
    order = np.argsort(person, kind="stable")
    present, starts, sizes = np.unique(person[order], return_index=True, return_counts=True)
    means = np.full((len(values), len(people)), np.nan)
    sums = (
        values[:, order] if len(present) == len(person) else np.add.reduceat(values[:, order], starts, axis=1)
    )
    means[:, np.searchsorted(people, present)] = sums / sizes
    return means


def combined(*parts: Floats) -> Floats:
    """One value for each person, whose mean is the mean of the parts' means, each over its own people.

    Parts are (row, person), NaN for the people that they lack. Where all have the same people, the value is
    the person's mean. Otherwise it is the jackknife's pseudo-value, so that the usual interval still holds.
    Without people in every part there is no value.
    """
    has = [~np.isnan(part[0]) for part in parts]
    anyone = np.any(has, axis=0) & all(each.any() for each in has)
    values = np.zeros((len(parts[0]), anyone.sum()))
    for part, own in zip(parts, (each[anyone] for each in has), strict=True):
        part = part[:, anyone]
        if not own.all():
            mean = part[:, own].mean(axis=1, keepdims=True)
            part = mean + np.where(own, part - mean, 0) / own.mean()
        values += part
    return values / len(parts)


def rate(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean of each row, and its 95% t interval cut to [0, 1]; Wilson's where each value is 0 or 1."""
    people, undefined = values.shape[1], np.full(len(values), np.nan)
    if not people:
        return undefined, undefined, undefined
    mean = values.mean(axis=1)
    sd = values.std(axis=1, ddof=1) if people > 1 else undefined
    binary = (np.minimum(np.abs(values), np.abs(values - 1)) <= EQUAL).all(axis=1)
    shrink = ndtri(_UPPER) ** 2 / people
    wilson = np.sqrt(shrink * np.maximum(mean * (1 - mean), 0) + shrink**2 / 4) / (1 + shrink)
    centre = np.where(binary, (mean + shrink / 2) / (1 + shrink), mean)
    reach = np.where(binary, wilson, stdtrit(people - 1, _UPPER) * sd / np.sqrt(people))
    return mean, np.clip(centre - reach, 0, 1), np.clip(centre + reach, 0, 1)


def accuracy(mp: Floats, ma: Floats) -> tuple[Floats, Floats, Floats]:
    """Like `rate`, for the mean of two recalls. Each is (row, person), NaN for the people that it lacks.

    Recalls of different people are independent, so their intervals' reaches add in quadrature (Zou and
    Donner's MOVER). That stays honest when one of the two has few people.
    """
    if (~np.isnan(mp[0] + ma[0])).any():
        return rate(combined(mp, ma))
    (one, *ends), (other, *other_ends) = rate(combined(mp)), rate(combined(ma))
    down, up = np.hypot(ends - one, other_ends - other) / 2
    mean = (one + other) / 2
    return mean, mean - down, mean + up


def spread(values: Floats) -> float:
    """The standard deviation (ddof 1), which one value does not have."""
    return float(values.std(ddof=1)) if len(values) > 1 else np.nan


class Gain(NamedTuple):
    estimate: float
    se: float
    ci_low: float
    ci_high: float


def paired_gain(differences: Floats) -> Gain:
    """An intercept-only OLS on each person's difference, with HC3 errors and a 95% t interval."""
    from statsmodels.regression.linear_model import OLS

    if len(differences) < 2:
        return Gain(float(differences[0]) if len(differences) else np.nan, np.nan, np.nan, np.nan)
    fit = OLS(differences, np.ones(len(differences)), hasconst=True).fit(cov_type="HC3", use_t=True)
    return Gain(float(differences.mean()), fit.bse[0], *fit.conf_int()[0])
