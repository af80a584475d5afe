"""The same values in every container. Polars and Arrow are included if installed."""

import datetime as dt
import decimal
import enum
import importlib.util
import tempfile
import uuid

import numpy as np
import pandas as pd

HAS_ARROW = all(importlib.util.find_spec(name) for name in ("pyarrow", "polars"))
if HAS_ARROW:
    import polars as pl
    import pyarrow as pa
    import pyarrow.compute


def to_object_array(values):
    return np.fromiter(values, object, len(values))


def to_memmap(array):
    with tempfile.TemporaryFile() as file:
        array.tofile(file)
        return np.memmap(file, array.dtype, "r", shape=array.shape)


def to_unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1)


def to_categorical(values, unused):
    return pd.Categorical(values, [unused, *sorted(set(values), reverse=True)], ordered=True)


def make_columns(values, unused):
    array = np.array(values)
    return {
        "list": values,
        "tuple": tuple(values),
        "list of NumPy scalars": list(array),
        "list of lists": [[value] for value in values],
        "array": array,
        "swapped": array.astype(array.dtype.newbyteorder()),
        "strided": np.repeat(array[::-1], 2)[::-2],
        "unaligned": to_unaligned(array),
        "mapped": to_memmap(array),
        "unmasked": np.ma.array(array),
        "column": array[:, None],
        "objects": to_object_array(values),
        "Series": pd.Series(values, index=range(len(values), 0, -1)),
        "object Series": pd.Series(values, dtype=object),
        "nullable": pd.Series(values).convert_dtypes(),
        "Index": pd.Index(values),
        "frame": pd.DataFrame({"a": values}),
        "categorical": pd.Series(to_categorical(values, unused)),
        "CategoricalIndex": pd.CategoricalIndex(to_categorical(values, unused)),
    } | (make_arrow_columns(values, unused) if HAS_ARROW else {})


def make_arrow_columns(values, unused):
    array, half = pa.array(values), len(values) // 2
    padded = pa.array([None, unused, unused, *values, None])
    return {
        "Arrow": array,
        "Arrow sliced": padded[3:-1],
        "Arrow chunked": pa.chunked_array([array[:half], array[:0], array[half:]]),
        "Arrow dictionary": padded.dictionary_encode(null_encoding="encode")[3:-1],
        "Arrow dictionaries": pa.chunked_array(
            [array[:half].dictionary_encode(), array[half:].dictionary_encode()]
        ),
        "Arrow table": pa.table({"a": array}),
        "pandas Arrow": pd.Series(pd.arrays.ArrowExtensionArray(padded[3:-1])),
        "Polars": pl.Series(values),
        "Polars sliced": pl.from_arrow(padded)[3:-1],
        "Polars chunked": pl.concat(
            [pl.Series(values)[:half], pl.Series(values)[half:]], rechunk=False
        ),
        "Polars frame": pl.DataFrame({"a": values}),
        "Polars objects": pl.Series(values, dtype=pl.Object),
    }


def make_small_integer_columns(values):
    """`values` must be from 0 to 100."""
    dtypes = ["i1", "i2", "i4", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "g", "M8[s]", "m8[D]"]
    colour = enum.Enum("Colour", {f"c{-value}": value for value in set(values)})
    days = pd.to_datetime(values, unit="D")
    containers = {dtype: np.array(values).astype(dtype) for dtype in dtypes} | {
        "floats": [float(value) for value in values],
        "ints and floats": [float(value) if row % 2 else value for row, value in enumerate(values)],
        "beyond 64 bits": [2**70 + value for value in values],
        "top of uint64": np.array([2**64 - 200 + value for value in values], np.uint64),
        "decimals": [decimal.Decimal(value) for value in values],
        "UUIDs": [uuid.UUID(int=value << 100) for value in values],
        "dates": [dt.date(2000, 1, 1) + dt.timedelta(value) for value in values],
        "tuples": to_object_array([(value // 10, str(value % 10)) for value in values]),
        "enums": [colour(value) for value in values],
        "MultiIndex": pd.MultiIndex.from_arrays(np.divmod(values, 10)),
        "structured": np.array([divmod(value, 10) for value in values], "i4,i4"),
        "sparse Series": pd.Series(pd.arrays.SparseArray(values)),
        "zoned": pd.Series(days.tz_localize("Asia/Tokyo")),
        "periods": days.to_period("D"),
        "Timestamps": list(days),
        "intervals": pd.IntervalIndex.from_arrays(values, np.add(values, 1)),
    }
    if HAS_ARROW:
        array = pa.array(values)
        containers |= {
            "Arrow run ends": pa.compute.run_end_encode(array),
            "Arrow decimals": array.cast(pa.decimal128(25, 2)),
            "Arrow half floats": pa.array(np.array(values, "f2")),
            "Arrow dates": array.cast(pa.int32()).cast(pa.date32()),
            "Arrow times of day": array.cast(pa.int32()).cast(pa.time32("s")),
            "Arrow zoned": array.cast(pa.timestamp("ms", "Asia/Tokyo")),
            "Polars Int128": pl.Series(values, dtype=pl.Int128),
            "Polars durations": pl.Series(values).cast(pl.Duration),
        }
    return containers


def make_string_columns(values):
    encoded = [value.encode() for value in values]
    containers = {
        "bytes": encoded,
        "S": np.array(encoded),
        "python strings": pd.array(values, "string[python]"),
    }
    if hasattr(np.dtypes, "StringDType"):
        containers["StringDType"] = np.array(values, np.dtypes.StringDType())
    if HAS_ARROW:
        dtypes = [
            pa.large_string(),
            pa.string_view(),
            pa.binary(),
            pa.large_binary(),
            pa.binary_view(),
        ]
        containers |= {str(dtype): pa.array(["x", *values], dtype)[1:] for dtype in dtypes} | {
            "Polars categorical": pl.Series(values, dtype=pl.Categorical),
            "Polars enum": pl.Series(
                values, dtype=pl.Enum(["unused!", *sorted(set(values), reverse=True)])
            ),
        }
    return containers


def make_tables(columns):
    """Return the same numeric columns in each multi-column container."""
    named = {f"c{index}": column for index, column in enumerate(columns)}
    matrix, frame = np.column_stack(columns), pd.DataFrame(named)
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    containers = {
        "matrix": matrix,
        "Fortran matrix": np.asfortranarray(matrix),
        "masked matrix": np.ma.masked_invalid(matrix),
        "frame": frame,
        "frame with attribute names": frame.set_axis(
            ["dtype", "fit", "array", "tz"][: len(named)], axis=1
        ),
        "structured": frame.to_records(index=False).view(np.ndarray),
        "list of tuples": rows,
        "list of lists": list(map(list, rows)),
        "list of arrays": list(matrix),
        "list of dicts": frame.to_dict("records"),
        "Series of lists": pd.Series(list(map(list, rows))),
        "MultiIndex": pd.MultiIndex.from_frame(frame),
    }
    if HAS_ARROW:
        lists = pa.array([[None], *matrix.tolist()])[1:]
        containers |= {
            "Polars frame": pl.DataFrame(named),
            "Polars struct": pl.DataFrame(named).to_struct(),
            "Polars lists": pl.Series(matrix.tolist()),
            "Polars arrays": pl.Series(matrix),
            "Arrow table": pa.table(named),
            "Arrow stream": pa.table(named).to_reader(max_chunksize=7),
            "Arrow struct": pa.table(named).to_struct_array(),
            "Arrow lists": pa.chunked_array([lists[:3], lists[3:]]),
            "Arrow list views": pa.array(matrix.tolist(), pa.list_view(lists.type.value_type)),
            "pandas Arrow lists": pd.Series(pd.arrays.ArrowExtensionArray(lists)),
        }
    return containers


def make_columns_with_missing_value():
    """Return columns of four rows whose first missing value is in row 2."""
    missing_values = [
        None,
        np.nan,
        np.float32("nan"),
        np.inf,
        pd.NA,
        pd.NaT,
        np.datetime64("NaT", "s"),
        decimal.Decimal("NaN"),
        np.ma.masked,
    ]
    containers = {
        f"{missing!r} among {first!r}": [first, first, missing, first]
        for missing in missing_values
        for first in (1, 1.0, "a")
    }
    days = pd.to_datetime(["2020-01-01", "2020-01-02", None, None])
    containers |= {
        dtype: np.array([1, 2, np.nan, np.nan], dtype) for dtype in ("f2", "f4", "f8", "g", "O")
    }
    containers |= {
        dtype: pd.Series([1, 0, None, None], dtype=dtype)
        for dtype in ("Int64", "Float32", "boolean", "category", "Sparse[float]")
    }
    containers |= {
        f"text as {dtype}": pd.Series(["a", "b", None, None], dtype=dtype)
        for dtype in ("string[python]", "str", "category", object)
    }
    containers |= {
        "masked": np.ma.array([1, 2, 3, 4], mask=[0, 0, 1, 0]),
        "masked column": np.ma.array([1, 2, 3, 4], mask=[0, 0, 1, 0])[:, None],
        "in a tuple": to_object_array([(1, 1), (1, 2), (1, np.nan), (1, 2)]),
        "NaT": days.to_numpy(),
        "NaT, swapped": days.to_numpy().astype(">M8[s]"),
        "NaT duration": (days - days[0]).to_numpy(),
        "NaT, zoned": pd.Series(days.tz_localize("UTC")),
        "NaT period": days.to_period("D"),
    }
    if hasattr(np.dtypes, "StringDType"):
        containers["StringDType"] = np.array(
            ["a", "b", None, "a"], np.dtypes.StringDType(na_object=None)
        )
    if HAS_ARROW:
        text = pa.array(["a", "b", None, "a"])
        containers |= {
            "Arrow null": pa.array([None, 1, 2, None, 3])[1:],
            "Arrow NaN": pa.array([1.0, 2.0, np.nan, 3.0]),
            "Arrow chunks": pa.chunked_array([text[:1], text[1:]]),
            "Arrow null key": text.dictionary_encode(),
            "Arrow null value": text.dictionary_encode(null_encoding="encode"),
            "Arrow NaN value": pa.array([1.0, 2.0, np.nan, 3.0]).dictionary_encode(),
            "Arrow run ends": pa.compute.run_end_encode(text),
            "pandas Arrow": pd.Series(["a", "b", None, "a"], dtype="string[pyarrow]"),
            "Polars null": pl.Series([1, 2, None, 3]),
            "Polars NaN": pl.Series([1.0, 2.0, np.nan, 3.0]),
            "Polars categorical": pl.Series(["a", "b", None, "a"], dtype=pl.Categorical),
            "Polars objects": pl.Series([1, 2, None, 3], dtype=pl.Object),
        }
    return containers
