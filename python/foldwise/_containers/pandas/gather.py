"""Gathers the rows of frames and Series. Columns of one dtype are returned as one block."""

import importlib
import sys
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._containers.arrow.gather import gather_column
from foldwise._containers.blocks import gather_blocks, gather_vectors
from foldwise._containers.library import SubsetRows
from foldwise._containers.pandas.index import is_default_index
from foldwise._types import Array


def gather_pandas(data: Any, subsets: SubsetRows) -> list[Any] | None:
    pandas = sys.modules["pandas"]
    dtype, *other_dtypes = {data.dtype} if data.ndim == 1 else set(data.dtypes)
    is_matrix = not other_dtypes and isinstance(dtype, np.dtype) and dtype.kind in "biufc"
    # Earlier releases have no public way to build a frame from blocks, or to skip validation.
    if int(pandas.__version__.partition(".")[0]) < 3 and not is_matrix:
        return None
    # The indexes are taken lazily, after the gather has freed its temporary memory.
    indexes = (_take_index(data.index, subset) for subset in subsets)
    if data.ndim == 1:
        results = [
            pandas.Series(values, index, dtype, copy=False)
            for values, index in zip(_gather_series(data, subsets), indexes, strict=True)
        ]
    elif is_matrix:
        results = [
            pandas.DataFrame(matrix, index, data.columns.view(), copy=False)
            for matrix, index in zip(_gather_matrix(data, subsets), indexes, strict=True)
        ]
    else:
        create_frame = importlib.import_module("pandas.api.internals").create_dataframe_from_blocks
        results = [
            create_frame(blocks, index, data.columns.view())
            for blocks, index in zip(_gather_frame_blocks(data, subsets), indexes, strict=True)
        ]
    return [result.__finalize__(data, method="take") for result in results]


def _gather_matrix(frame: Any, subsets: SubsetRows) -> list[Array]:
    """Return the subsets of a frame of one numeric dtype, as matrices."""
    first, last = (frame.iloc[:, position].to_numpy() for position in (0, -1))
    # A frame that wraps a C-ordered matrix is read row by row.
    if not first.flags.contiguous and (matrices := _core.take_rows(frame.to_numpy(), subsets)):
        return matrices
    # A single block is viewed whole, since a Series per column costs as much as copying its rows.
    if first.base is not None and first.base is last.base:
        columns = list(frame.to_numpy().T)
    else:
        columns = [column.to_numpy() for _, column in frame.items()]
    return [block.T for block in gather_blocks(columns, subsets)[0][0]]


def _gather_frame_blocks(frame: Any, subsets: SubsetRows) -> list[Any]:
    """Return the blocks of each subset, each with the positions of its columns."""
    pandas = sys.modules["pandas"]
    columns = [column for _, column in frame.items()]
    vectors = [each.to_numpy() if isinstance(each.dtype, np.dtype) else None for each in columns]
    # Strings need temporary memory, so they are gathered before the other results exist.
    blocks = []
    for position, column in enumerate(columns):
        if vectors[position] is None:
            arrays = _gather_series(column, subsets)
            # Only these extension arrays are two-dimensional in a frame.
            if isinstance(column.dtype, pandas.DatetimeTZDtype | pandas.PeriodDtype):
                arrays = [array.reshape(1, -1) for array in arrays]
            blocks.append((arrays, [position]))
    blocks += gather_blocks(vectors, subsets)
    return [
        [(arrays[index], np.array(positions)) for arrays, positions in blocks]
        for index in range(len(subsets))
    ]


def _gather_series(series: Any, subsets: SubsetRows) -> list[Any]:
    pandas = sys.modules["pandas"]
    dtype, array = series.dtype, series.array
    if isinstance(dtype, np.dtype):
        return gather_vectors([series.to_numpy()], subsets)[0]
    if type(array) is pandas.Categorical and (codes := _core.take_rows(array.codes, subsets)):
        return [pandas.Categorical.from_codes(each, dtype=dtype, validate=False) for each in codes]
    if type(array) in (pandas.arrays.ArrowStringArray, pandas.arrays.ArrowExtensionArray):
        return list(map(dtype.__from_arrow__, gather_column(array.__arrow_array__(), subsets)))
    return [array.take(subset.get_shared_indices()) for subset in subsets]


def _take_index(index: Any, subset: _core.Rows) -> Any:
    if not is_default_index(index):
        return index.take(subset.get_shared_indices())
    # An index can expose its values without a copy, so no other result may share them.
    rows = subset.to_indices()
    # pandas returns a RangeIndex for evenly spaced rows.
    if len(rows) <= 2 or rows[-1] - rows[0] == (rows[1] - rows[0]) * (len(rows) - 1):
        return index.take(rows)
    return sys.modules["pandas"].Index(rows, name=index.name, copy=False, tupleize_cols=False)
