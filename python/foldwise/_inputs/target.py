"""Reading a target into columns. The core decides their types and their strata."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from foldwise import _core
from foldwise._args import shorten_repr, warn
from foldwise._columns.column import Column, EncodedValues
from foldwise._columns.table import IndicatorMatrix, Table
from foldwise._containers import read_table
from foldwise._types import Array

StratifyMode: TypeAlias = Literal["auto", "classes", "quantiles", "labels"] | None

N_BINS = _core.DEFAULT_N_BINS


class TargetColumn(NamedTuple):
    """One column of a target, or the joint classes of several."""

    parameter_name: str
    # None unless it is one of several.
    name: Any
    kind: Literal["classes", "continuous", "ambiguous"]
    values: EncodedValues
    # A label per row. Missing values have an extra label, the last.
    labels: _core.Labels
    is_categorical: bool
    statistics: _core.TargetColumn


class EncodedTarget(NamedTuple):
    columns: list[TargetColumn]
    indicators: IndicatorMatrix | None = None
    # The number of data rows that each row represents. None means 1 each.
    weights: Array | None = None

    def build_strata(self, n_subsets: int, min_subset_size: int) -> _core.Strata:
        for column in self.columns:
            if column.statistics.is_mostly_distinct():
                _warn_of_mostly_distinct_classes(column)
        indicators = self.indicators and (self.indicators.rows, self.indicators.columns)
        columns = [column.statistics for column in self.columns]
        return _core.Strata(columns, indicators, self.weights, n_subsets, min_subset_size)

    def build_fold_strata(self, n_rows: int, n_folds: int) -> _core.Strata:
        sizes = [
            each.statistics.find_min_class_size(each.name is not None) for each in self.columns
        ]
        warn_if_class_is_rare(
            min((size for size in sizes if size is not None), default=n_folds), n_folds
        )
        return self.build_strata(n_folds, max(n_rows // n_folds, 1))


def read_target(
    y: Any,
    name: str,
    stratify: StratifyMode = "auto",
    n_bins: int = N_BINS,
    weights: Array | None = None,
) -> EncodedTarget:
    if stratify is None or (stratify == "auto" and y is None):
        return EncodedTarget([], None, weights)
    table = read_table(y, name)
    if stratify == "labels" or (stratify == "auto" and (table.n_columns > 1 or table.is_ragged)):
        if indicators := table.find_indicators():
            return EncodedTarget([], indicators, weights)
        if stratify == "labels" or table.is_sparse:
            raise ValueError(
                f"{name} must be an indicator matrix of 0 and 1 for multilabel strata with "
                f"stratify={stratify!r}, but has {_describe_non_binary_value(table)} (shape "
                f"{(len(table), table.n_columns)}). Binarize it, for example with "
                "MultiLabelBinarizer."
            )
    if table.n_columns < 2:
        column = table.columns[0] if table.n_columns == 1 else table.to_key_column()
        column.encode()
        return EncodedTarget([_read_column(None, column, stratify, n_bins, weights)], None, weights)
    if stratify != "quantiles":
        joint = _read_column(None, table.to_joint_column(), "classes", n_bins, weights)
        if stratify == "classes" or joint.statistics.has_only_common_values():
            return EncodedTarget([joint], None, weights)
    named = zip(table.names or range(table.n_columns), table.columns, strict=True)
    return EncodedTarget(
        [_read_column(*each, stratify, n_bins, weights) for each in named], None, weights
    )


def _describe_non_binary_value(table: Table) -> str:
    """Describe a value of `table` that is neither 0 nor 1, for an error message."""
    if table.is_sparse:
        values = table.source.tocsr().data
        if len(invalid := values[(values != 0) & (values != 1)]):
            return f"the value {invalid[0]}"
    else:
        for index, column in enumerate(table.columns):
            for value in column.encode_with_missing()[0].list_values():
                if value not in (0, 1):
                    return f"the value {shorten_repr(value)} in column {index}"
    return "values other than 0 and 1"


def check_stratify(stratify: Any) -> None:
    choices = ("auto", "classes", "quantiles", "labels")
    if stratify is not None and not (isinstance(stratify, str) and stratify in choices):
        raise ValueError(
            f"stratify must be None or one of {choices}, but is {stratify!r:.40}. The target "
            "itself is passed as y."
        )


def read_classes(y: Any) -> _core.Labels:
    """Read a target that must be one column of classes."""
    if labels := _core.encode_if_integer_array(y):
        return labels
    remedy = "BalancedKFold stratifies a target of several columns."
    column = read_table(y, "y").to_key_column(remedy)
    if column.missing is None and column.has_fractions():
        numbers = np.asarray(column.get_typed_values())
        example = numbers[((numbers % 1 != 0) | (np.abs(numbers) >= 2.0**63)).argmax()]
        raise ValueError(
            f"y must hold classes, but is continuous: it has the value {example}, which is not a "
            "64-bit integer. BalancedKFold stratifies a continuous target."
        )
    return column.encode().labels


def is_class_column(table: Table) -> bool:
    if table.n_columns != 1 or table.is_one_key:
        return False
    table.to_key_column().require_complete_values()
    return not table.to_key_column().has_fractions()


def warn_if_class_is_rare(min_class_size: int, n_folds: int) -> None:
    if min_class_size < n_folds:
        warn(
            f"The least populated class in y has only {min_class_size} members, which is less than "
            f"n_splits={n_folds}, so some test sets will not contain it. Lower n_splits, or merge "
            "rare classes."
        )


def _read_column(
    name: Any, column: Column, stratify: StratifyMode, n_bins: int, weights: Array | None
) -> TargetColumn:
    values, labels = column.encode_with_missing()
    n_values, numbers = values.labels.n_labels, None
    if stratify != "classes" and column.has_dtype_kind("biuf"):
        is_min_zero = n_values > 0 and values.list_values([0]) == [0]
        numbers = Column(values.distinct).has_fractions(), is_min_zero
    is_continuous = stratify == "quantiles"
    try:
        statistics = _core.TargetColumn(labels, n_values, numbers, is_continuous, n_bins, weights)
    except ValueError as error:
        examples = shorten_repr(values.list_values(range(min(n_values, 3))))
        raise ValueError(f"{column.name} has values such as {examples}. {error}") from None
    kind = statistics.target_type
    return TargetColumn(column.name, name, kind, values, labels, column.is_categorical, statistics)


def _warn_of_mostly_distinct_classes(column: TargetColumn) -> None:
    description = column.parameter_name
    if column.name is not None:
        description = f"Column {column.name!r} of {description}"
    warn(
        f"{description} has {column.values.labels.n_labels:,} classes in {column.labels.n_rows:,} "
        f"rows, such as {shorten_repr(column.values.list_values([0])[0])}, so stratifying by it "
        "balances almost nothing. If it is continuous or holds dates, convert it to numbers, "
        "which are binned."
    )
