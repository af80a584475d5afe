"""Reads pandas containers into typed columns."""

from typing import Any

import numpy as np

from foldwise._columns.column import Column, decode_dictionary
from foldwise._columns.table import Table
from foldwise._columns.timestamps import get_zone_name
from foldwise._containers.arrow.read import read_periods, read_pyarrow
from foldwise._containers.builtins import read_range
from foldwise._containers.library import is_instance_of
from foldwise._containers.numpy import read_array
from foldwise._containers.vectors import read_vector
from foldwise._types import Array


def read_pandas(data: Any) -> Table:
    if is_instance_of(data, "pandas", "Series"):
        data = data.array
    elif is_instance_of(data, "pandas", "DataFrame"):
        columns = [read_pandas(column).to_joint_column() for _, column in data.items()]
        return Table.from_fields(columns, len(data), data.columns, is_one_key=False)
    elif is_instance_of(data, "pandas", "MultiIndex"):
        levels = list(map(_read_codes, data.codes, data.levels))
        return Table.from_fields(levels, len(data), range(len(levels)), is_one_key=True)
    elif is_instance_of(data, "pandas", "RangeIndex"):
        return read_range(range(data.start, data.stop, data.step))
    elif is_instance_of(data, "pandas", "Index"):
        data = data.array
    if is_instance_of(data, "pandas.arrays", "NumpyExtensionArray", "PandasArray"):
        return read_array(np.asarray(data))
    if is_instance_of(data, "pandas.arrays", "ArrowExtensionArray"):
        return read_pyarrow(data.__arrow_array__())
    return Table.from_column(_read_extension(data))


def _read_extension(array: Any) -> Column:
    if is_instance_of(array, "pandas", "Categorical"):
        column = _read_codes(array.codes, array.categories, is_ordered=bool(array.ordered))
        column.is_categorical = True
        return column
    if is_instance_of(array, "pandas.arrays", "DatetimeArray"):
        # This saves a pass over the rows, since `read_vector` finds NaT too.
        column = read_vector(array.asi8.view(f"M8[{array.unit}]"))
        column.zone = None if array.tz is None else get_zone_name(array.tz)
        return column
    missing = np.asarray(array.isna())
    if missing.any():
        return _read_extension(array[~missing]).insert_missing(missing)
    if is_instance_of(array, "pandas.arrays", "PeriodArray"):
        return read_periods(read_vector(array.asi8), array.dtype)
    if is_instance_of(array, "pandas.arrays", "SparseArray"):
        return read_vector(_to_dense(array))
    return read_vector(np.asarray(array, dtype=getattr(array.dtype, "numpy_dtype", None)))


def _read_codes(codes: Array, values: Any, *, is_ordered: bool = False) -> Column:
    indices = read_vector(np.asarray(codes))
    if codes.min(initial=0) < 0:
        indices = indices.mask_rows(codes < 0)
    return decode_dictionary(
        indices,
        lambda used: read_pandas(values.take(used)).to_joint_column(),
        is_ordered=is_ordered,
    )


def _to_dense(array: Any) -> Array:
    """Avoid pandas' promotion to a dtype that also holds the fill value, such as float64."""
    dtype = array.dtype.subtype
    if array.sp_index.ngaps == 0:
        return np.asarray(array.sp_values, dtype)
    fill = np.asarray(array.fill_value)
    fill_fits_dtype = (
        dtype.kind in "biu"
        and fill.dtype.kind in "biuf"
        and fill.astype(dtype).item() == fill.item()
    )
    return np.asarray(array, dtype if fill_fits_dtype else object if dtype.kind in "biu" else None)
