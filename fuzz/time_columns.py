"""The times that the duration and cut-off targets split, and the check of their splits."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

_STEPS = np.arange(24) ** 2
_HOURS = pd.Series(np.datetime64("2011-12-25T00", "s") + _STEPS.astype("m8[h]"))
TIME_COLUMNS = [
    np.datetime64("2023-12-31") + _STEPS,
    np.datetime64("2020-01") + _STEPS,
    np.datetime64("2024-02-29T23:59:59", "ns") + _STEPS * 10**8,
    np.array(["-9999-01-01", "0001-01-01", "1970-01-01", "9999-12-30", "9999-12-31"], "M8[D]"),
    np.array([1 - 2**63, -1, 0, 1, 2**63 - 1], "M8[ns]"),
    np.array([1 - 2**63, -1, 0, 1, 2**63 - 1], "M8[s]"),
    _STEPS.astype("m8[h]"),
    # Samoa skipped 30 December 2011, and Paris changed its clocks on 25 March 2012.
    _HOURS.dt.tz_localize("UTC").dt.tz_convert("Pacific/Apia"),
    (_HOURS + np.timedelta64(85, "D")).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"),
    _STEPS / 4,
]


def check_splits(make_splitter: Callable[[], Any], times: Any, groups: Any) -> list[Any]:
    """Return the first splits, after checking that they are valid, or none on a `ValueError`."""
    try:
        splits = list(make_splitter().folds(len(times), groups=groups)[:8])
    except ValueError:
        return []
    for train, test in splits:
        assert len(train) > 0
        assert len(test) > 0
        assert not set(train.tolist()) & set(test.tolist())
    return splits
