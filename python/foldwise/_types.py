"""Type aliases that several modules use."""

import datetime as dt
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
RowIndices: TypeAlias = NDArray[np.signedinteger[Any]]
KeywordArguments: TypeAlias = Mapping[str, Any]
TrainTestIndices: TypeAlias = tuple[RowIndices, RowIndices]
RandomStateLike: TypeAlias = (
    int | np.integer[Any] | np.random.RandomState | np.random.Generator | None
)
SubsetSize: TypeAlias = int | float | np.integer[Any] | np.floating[Any] | None
# Text such as "3mo", or a timedelta. A pandas offset is accepted too.
DurationLike: TypeAlias = str | dt.timedelta | np.timedelta64
