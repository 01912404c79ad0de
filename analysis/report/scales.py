"""The range of a chart's axis and its ticks."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from ...tasks.arrays import Floats
from .exhibits import Axis, Numbers
from .words import number


class Scale(NamedTuple):
    """In the units of `placed`."""

    low: float
    high: float
    ticks: dict[float, str]


def placed(axis: Axis, values: Numbers) -> Floats:
    """Where values lie along an axis. NaN has no place, and nor has zero on a log axis."""
    array = np.asarray(values, float)
    if axis.kind == "log":
        array = np.log10(np.where(array > 0, array, np.nan))
    return np.where(np.isfinite(array), array * (100 if axis.kind in ("rate", "points") else 1), np.nan)


def scale_of(axis: Axis, data: Iterable[Numbers], tight: bool = False) -> Scale:
    """`tight` leaves no margin around the data."""
    if axis.names:
        return Scale(
            -0.5, len(axis.names) - 0.5, {float(place): name for place, name in enumerate(axis.names)}
        )
    values = placed(axis, [value for each in data for value in each])
    values = values[~np.isnan(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        low, high = low - 1, high + 1
    if axis.kind == "rate":
        low, high = max(low, 0), min(high, 100)
    margin = 0 if tight else (high - low) * 0.06
    low, high = low - margin, high + margin
    return Scale(low, high, _log_ticks(low, high) if axis.kind == "log" else _ticks(axis, low, high))


def _ticks(axis: Axis, low: float, high: float) -> dict[float, str]:
    whole = axis.kind == "whole"
    locator = MaxNLocator(
        7 if whole else 6, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 3
    )
    places = [float(each) for each in locator.tick_values(low, high) if low <= each <= high]
    # A locator's zero can be off by a rounding error.
    return {each: number(0 if abs(each) < 1e-9 * (high - low) else each, ",.7g") for each in places}


def _log_ticks(low: float, high: float) -> dict[float, str]:
    for digits in (1,), (1, 3), (1, 2, 5), (1, 2, 3, 5, 7), range(1, 10):
        values = [digit * 10.0**power for power in range(int(low) - 1, int(high) + 1) for digit in digits]
        values = [each for each in values if low <= np.log10(each) <= high]
        if len(values) > 2:
            break
    return {float(np.log10(each)): _short(each) for each in values}


def _short(value: float) -> str:
    return f"{value / 1e6:g}M" if value >= 1e6 else f"{value / 1e3:g}k" if value >= 1e3 else f"{value:g}"
