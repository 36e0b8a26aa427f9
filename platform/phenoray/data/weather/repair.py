"""Finding sensor faults and filling short gaps.

Values are at a regular step, with NaN for a gap. `run` numbers the unbroken stretches of one
place's weather, which lie end to end; nothing is carried from one run to another.
"""

import numpy as np
from numpy.typing import NDArray

LONGEST_GAP_DAYS = 14
_WINDOW = np.r_[-10:0, 1:11]  # the 20 samples around a value
_NEIGHBOURS = 5
_SEARCH_DAYS = np.r_[-20:0, 1:21]
_DAYS_PER_DEVIATION = 10.0  # this far apart in time counts as one deviation in another variable
_BLOCK = 8192

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]


def find_faults(values: Floats, run: Rows, least_jump: float) -> NDArray[np.bool_]:
    """Values over two standard deviations from their 20-sample window, that are also spikes.

    Two deviations alone (Ni et al. 2025, section 2.1.1) would take one real value in twenty. A
    spike also lies `least_jump` from the median of the five samples around it, which follows
    a front and the daily cycle, but not one or two wild readings.
    """
    faults = np.zeros(len(values), dtype=bool)
    rows = np.arange(len(values))
    jumps = ~(np.abs(np.diff(values, prepend=np.nan, append=np.nan)) < least_jump / 2)
    rows = rows[(jumps[:-1] | jumps[1:]) & ~np.isnan(values)]
    near = _at(values, run, rows, np.arange(-2, 3))
    enough = np.isfinite(near).sum(axis=1) >= 4
    rows = rows[enough]
    if rows.size:
        rows = rows[np.abs(values[rows] - np.nanmedian(near[enough], axis=1)) > least_jump]
        window = _at(values, run, rows, _WINDOW)
        departure = np.abs(values[rows] - np.nanmean(window, axis=1))
        faults[rows] = departure > 2 * np.nanstd(window, axis=1)
    return faults


def impute(values: Floats, run: Rows, steps_per_day: int, memory_days: list[float]) -> Floats:
    """Fill gaps of up to `LONGEST_GAP_DAYS` in (steps, variables) from k nearest neighbours.

    The candidates are the same hour of the days around a gap; the nearest are those closest in
    time and in the variables that were measured. Their mean is then bent to meet the readings
    on both sides of the gap, as far as the variable's memory reaches.

    Reference: Cover and Hart (1967), IEEE Trans. Inf. Theory 13, 21-27.
    """
    filled = values.copy()
    if not np.isnan(values).any():
        return filled
    scaled = (values / np.maximum(np.nanstd(values, axis=0), 1e-6)).astype(np.float32)
    for column, memory in enumerate(memory_days):
        series = np.ascontiguousarray(values[:, column])
        gaps = _short_gaps(series, run, LONGEST_GAP_DAYS * steps_per_day)
        for start in range(0, gaps.shape[1], _BLOCK):
            rows, before, after = gaps[:, start : start + _BLOCK]
            shifts = _nearest_shifts(scaled, column, run, rows, steps_per_day)
            estimate = _mean(_at(series, run, rows, shifts))
            if memory:
                steps = np.stack([before, after], axis=1)
                edges = steps * [-1, 1]
                expected = [
                    _mean(_at(series, run, rows, edge[:, None] + shifts)) for edge in edges.T
                ]
                surprise = _at(series, run, rows, edges) - np.stack(expected, axis=1)
                estimate += _bridge(surprise, np.exp(-steps / (memory * steps_per_day)))
            filled[rows, column] = estimate
    return filled


def _bridge(ends: Floats, correlation: Floats) -> Floats:
    """A first-order autoregression between its values at two ends, (rows, 2); NaN is no end."""
    near = np.where(np.isnan(ends), 0.0, correlation)
    far = near[:, ::-1]
    between: Floats = np.nansum(ends * near * (1 - far**2) / (1 - (near * far) ** 2), axis=1)
    return between


def _short_gaps(series: Floats, run: Rows, longest: int) -> Rows:
    """Three rows: where values are missing, and the steps back and forward to the gap's edges."""
    missing = np.flatnonzero(np.isnan(series))
    opens = (np.diff(missing, prepend=-2) > 1) | (np.diff(run[missing], prepend=-1) != 0)
    gap = np.cumsum(opens) - 1
    length = np.bincount(gap)[gap]
    before = missing - missing[opens][gap] + 1
    return np.stack([missing, before, length + 1 - before])[:, length <= longest]


def _nearest_shifts(
    scaled: NDArray[np.float32], column: int, run: Rows, rows: Rows, steps_per_day: int
) -> Rows:
    """(rows, neighbours): how many steps away each row's nearest neighbours are."""
    shifts = _SEARCH_DAYS * steps_per_day
    candidates = np.clip(rows[:, None] + shifts, 0, len(run) - 1)
    squares = (scaled[candidates] - scaled[rows, None]) ** 2
    # Where a candidate lacks a variable, it differs by as much as any two values do.
    measured = np.isfinite(scaled[rows, None])
    distance = np.where(np.isnan(squares), 2.0 * measured, squares).sum(axis=2)
    distance += (_SEARCH_DAYS / _DAYS_PER_DEVIATION) ** 2
    distance[np.isnan(_at(scaled[:, column], run, rows, shifts))] = np.inf
    nearest: Rows = shifts[np.argsort(distance, axis=1, kind="stable")[:, :_NEIGHBOURS]]
    return nearest


def _at(series: NDArray[np.floating], run: Rows, rows: Rows, shifts: Rows) -> Floats:
    """(rows, shifts): the values that many steps away, and NaN outside each row's own run."""
    wanted = rows[:, None] + shifts
    inside = np.clip(wanted, 0, len(series) - 1)
    return np.where((inside == wanted) & (run[inside] == run[rows, None]), series[inside], np.nan)


def _mean(values: Floats) -> Floats:
    """Of each row's known values; NaN, without a warning, if there are none."""
    count = np.isfinite(values).sum(axis=1)
    mean: Floats = np.nansum(values, axis=1) / np.where(count, count, np.nan)
    return mean
