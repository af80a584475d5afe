from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, Literal, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

__version__: str
DEFAULT_N_BINS: int
MAX_ROWS: int
SIMD: str
THREADS: int

_RowIndices: TypeAlias = NDArray[np.signedinteger[Any]]
_SplitIterator: TypeAlias = Iterator[tuple[_RowIndices, _RowIndices]]
_ColumnValues: TypeAlias = NDArray[Any] | Text
_UInt32Array: TypeAlias = NDArray[np.uint32]
_RandomSource: TypeAlias = int | np.random.BitGenerator
_TimeKind: TypeAlias = Literal["numbers", "dates", "durations"]
_CoordinateSystem: TypeAlias = tuple[NDArray[Any], NDArray[Any], bool]
_MatrixBuffers: TypeAlias = tuple[
    str, tuple[int, int], NDArray[Any], tuple[NDArray[Any], NDArray[Any]] | None
]
_SearchArguments: TypeAlias = tuple[str, float, int, Callable[[float], None]]
_ViolationCount: TypeAlias = tuple[int, int | None]

class MissingValueError(ValueError): ...

@final
class Labels:
    def __new__(cls, codes: NDArray[Any], n_labels: int) -> Self: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def n_labels(self) -> int: ...
    def codes(self) -> NDArray[np.unsignedinteger[Any]]: ...
    def to_int64_codes(self) -> NDArray[np.int64]: ...
    def counts(self) -> NDArray[np.uint32]: ...
    def find_min_max_counts(self) -> tuple[int, int]: ...
    def find_first_rows(self) -> NDArray[np.int64]: ...
    def decode(self, values: NDArray[Any]) -> NDArray[Any]: ...
    def relabel(self, table: Labels) -> Labels: ...
    def pair_with(self, other: Labels) -> Labels: ...
    def renumber_by_appearance(self) -> Labels: ...
    def fingerprint(self) -> int: ...

@final
class Text:
    def __new__(cls, padded: NDArray[Any]) -> Self: ...
    def __len__(self) -> int: ...
    @property
    def is_str(self) -> bool: ...
    def take(self, rows: NDArray[np.int64]) -> Text: ...
    def find_spelling_variants(self, ignore_case: bool) -> list[int] | None: ...
    def tolist(self) -> list[Any]: ...

@final
class ArrowColumn:
    name: str
    type_name: str
    extension: tuple[str, str] | None
    zone: str | None
    is_ordered: bool
    n_rows: int
    missing: NDArray[np.bool_] | None
    # By layout, `content` is: a vector or a `Text`; a column per field; the starts, the lengths and
    # the items; the keys, each chunk's offset and length, and the values; the bytes and the scale.
    layout: Literal["primitive", "struct", "list", "keyed", "decimal", "unknown"]
    content: Any

@final
class BufferPools: ...

@final
class Rows:
    def __new__(cls, indices: NDArray[np.int64], n_rows: int) -> Rows: ...
    def with_buffer_pools(self, buffers: BufferPools) -> Rows: ...
    def __len__(self) -> int: ...
    def to_indices(self, use_int32: bool = False) -> _RowIndices: ...
    def get_shared_indices(self) -> _RowIndices: ...

@final
class Scheme:
    def iterate_splits(self) -> _SplitIterator: ...
    def draw_subsets(self) -> list[Rows]: ...
    def to_sequence(self, is_private: bool = False) -> SplitSequence: ...

@final
class SplitSequence:
    stored_sampler: StoredPlan | None
    n_rows: int
    n_splits: int
    n_repeats: int
    splits_per_repeat: int
    def get_subsets(self, index: int) -> tuple[Rows, Rows]: ...
    def get_test_rows(self, index: int) -> Rows: ...
    def iterate_splits(self, start: int, max_splits: int, use_int32: bool) -> _SplitIterator: ...
    def write_stacked(
        self, start: int, step: int, is_test: bool, row_len: int, out: _RowIndices
    ) -> None: ...
    def write_fold_ids(self, start: int, step: int, n_splits: int, out: _RowIndices) -> None: ...
    def serialize_fixed_plan(self) -> StoredPlan | None: ...
    def get_crossed_indices(self) -> _UInt32Array | None: ...
    def find_assignment(self, repeat: int) -> tuple[Labels | None, Labels, int | None] | None: ...
    def get_initial_generator(
        self,
    ) -> tuple[type[np.random.BitGenerator], dict[str, Any]] | None: ...

@disjoint_base
class StoredPlan:
    def restore(
        self, generator: np.random.BitGenerator | None = None, n_repeats: int = 1
    ) -> Scheme: ...
    @final
    class Blocks(StoredPlan):
        __match_args__ = ("n_rows", "n_blocks", "n_tested")
        n_rows: int
        n_blocks: int
        n_tested: int
        def __new__(cls, n_rows: int, n_blocks: int, n_tested: int) -> Self: ...

    @final
    class Exhaustive(StoredPlan):
        __match_args__ = ("n_rows",)
        n_rows: int
        def __new__(cls, n_rows: int) -> Self: ...

    @final
    class Partition(StoredPlan):
        __match_args__ = ("labels", "n_units", "n_tested")
        labels: Labels
        n_units: int
        n_tested: int
        def __new__(cls, labels: Labels, n_units: int, n_tested: int) -> Self: ...

    @final
    class Windows(StoredPlan):
        __match_args__ = ("n_rows", "times", "windows", "ends", "end_limits")
        n_rows: int
        times: Labels | None
        windows: _UInt32Array
        ends: Labels | None
        end_limits: _UInt32Array | None
        def __new__(
            cls,
            n_rows: int,
            times: Labels | None,
            windows: _UInt32Array,
            ends: Labels | None,
            end_limits: _UInt32Array | None,
        ) -> Self: ...

    @final
    class Purged(StoredPlan):
        __match_args__ = ("n_rows", "starts", "ends", "blocks", "n_tested")
        n_rows: int
        starts: Labels | None
        ends: Labels | None
        blocks: _UInt32Array
        n_tested: int
        def __new__(
            cls,
            n_rows: int,
            starts: Labels | None,
            ends: Labels | None,
            blocks: _UInt32Array,
            n_tested: int,
        ) -> Self: ...

    @final
    class Explicit(StoredPlan):
        __match_args__ = ("n_rows", "indices", "lengths")
        n_rows: int
        indices: _UInt32Array
        lengths: _UInt32Array
        def __new__(cls, n_rows: int, indices: _UInt32Array, lengths: _UInt32Array) -> Self: ...

    @final
    class Masks(StoredPlan):
        __match_args__ = ("n_rows", "words")
        n_rows: int
        words: NDArray[np.uint64]
        def __new__(cls, n_rows: int, words: NDArray[np.uint64]) -> Self: ...

    @final
    class Assignments(StoredPlan):
        __match_args__ = ("groups", "assignments", "n_held_out")
        groups: Labels | None
        assignments: list[Labels]
        n_held_out: int | None
        def __new__(
            cls, groups: Labels | None, assignments: list[Labels], n_held_out: int | None
        ) -> Self: ...

    @final
    class Crossed(StoredPlan):
        __match_args__ = ("plans", "may_skip")
        plans: list[list[StoredPlan]]
        may_skip: bool
        def __new__(cls, plans: list[list[StoredPlan]], may_skip: bool) -> Self: ...

    @final
    class Pairs(StoredPlan):
        __match_args__ = ("first", "second", "may_skip")
        first: list[Labels]
        second: list[Labels]
        may_skip: bool
        def __new__(cls, first: list[Labels], second: list[Labels], may_skip: bool) -> Self: ...

    @final
    class ShuffledKFold(StoredPlan):
        __match_args__ = ("n_rows", "n_folds")
        n_rows: int
        n_folds: int
        def __new__(cls, n_rows: int, n_folds: int) -> Self: ...

    @final
    class StratifiedKFold(StoredPlan):
        __match_args__ = ("classes", "n_folds")
        classes: Labels
        n_folds: int
        def __new__(cls, classes: Labels, n_folds: int) -> Self: ...

    @final
    class Shuffle(StoredPlan):
        __match_args__ = ("n_rows", "n_train", "n_test")
        n_rows: int
        n_train: int
        n_test: int
        def __new__(cls, n_rows: int, n_train: int, n_test: int) -> Self: ...

    @final
    class GroupShuffle(StoredPlan):
        __match_args__ = ("groups", "n_train", "n_test")
        groups: Labels
        n_train: int
        n_test: int
        def __new__(cls, groups: Labels, n_train: int, n_test: int) -> Self: ...

    @final
    class StratifiedShuffle(StoredPlan):
        __match_args__ = ("classes", "n_train", "n_test")
        classes: Labels
        n_train: int
        n_test: int
        def __new__(cls, classes: Labels, n_train: int, n_test: int) -> Self: ...

    @final
    class Bootstrap(StoredPlan):
        __match_args__ = ("n_rows", "classes", "groups")
        n_rows: int
        classes: Labels | None
        groups: Labels | None
        def __new__(cls, n_rows: int, classes: Labels | None, groups: Labels | None) -> Self: ...

    @final
    class V1Balanced(StoredPlan):
        __match_args__ = ("n_rows", "strata", "indicator_rows", "groups", "n_folds", "sizes")
        n_rows: int
        strata: Labels | None
        indicator_rows: Labels | None
        groups: Labels | None
        n_folds: int | None
        sizes: list[int]
        def __new__(
            cls,
            n_rows: int,
            strata: Labels | None,
            indicator_rows: Labels | None,
            groups: Labels | None,
            n_folds: int | None,
            sizes: list[int],
        ) -> Self: ...

@final
class TargetColumn:
    target_type: Literal["classes", "continuous", "ambiguous"]
    def __new__(
        cls,
        labels: Labels,
        n_values: int,
        numbers: tuple[bool, bool] | None,
        is_continuous: bool,
        n_bins: int,
        weights: NDArray[np.uint64] | None,
    ) -> Self: ...
    def has_only_common_values(self) -> bool: ...
    def is_mostly_distinct(self) -> bool: ...
    def find_min_class_size(self, is_one_of_several: bool) -> int | None: ...

@final
class Strata:
    def __new__(
        cls,
        columns: list[TargetColumn],
        indicators: tuple[Labels, Labels] | None,
        weights: NDArray[np.uint64] | None,
        n_subsets: int,
        min_subset_size: int,
    ) -> Self: ...

@final
class RankedTimes:
    def __new__(
        cls,
        labels: Labels,
        kind: _TimeKind = ...,
        values: NDArray[Any] | None = None,
        tick: int | None = None,
        zone: str | None = None,
    ) -> Self: ...

@final
class RowTimes:
    def __new__(
        cls, kind: _TimeKind, values: NDArray[Any], tick: int | None, zone: str | None
    ) -> Self: ...

@final
class TimeSize:
    @staticmethod
    def from_count(count: int) -> TimeSize: ...
    @staticmethod
    def from_distance(distance: Fraction, text: str) -> TimeSize: ...
    @staticmethod
    def from_text(name: str, text: str) -> TimeSize: ...
    @staticmethod
    def from_timedelta(attoseconds: int, text: str) -> TimeSize: ...
    @staticmethod
    def from_offset(
        months: int, days: int, attoseconds: int, is_wall_clock: bool, text: str
    ) -> TimeSize: ...

@final
class TimeSizes:
    are_counts: bool
    counts_times: bool
    uses_calendar: bool
    def __new__(
        cls,
        *,
        test_size: TimeSize | None = None,
        step: TimeSize | None = None,
        max_train_size: TimeSize | None = None,
        min_train_size: TimeSize | None = None,
        gap: TimeSize | None = None,
        horizon: TimeSize | None = None,
        embargo: TimeSize | None = None,
        val_size: TimeSize | None = None,
        train_size: TimeSize | None = None,
    ) -> Self: ...

@final
class CutoffList:
    are_local: bool
    def __new__(cls, cutoffs: list[tuple[Fraction | int, _TimeKind, bool, str]]) -> Self: ...
    def __len__(self) -> int: ...
    def validate_on(self, kind: _TimeKind, has_zone: bool) -> None: ...

def plan_blocks(n_rows: int, n_blocks: int, n_tested: int) -> Scheme: ...
def plan_exhaustive_splits(n_rows: int) -> Scheme: ...
def plan_partition(labels: Labels, n_units: int, n_tested: int) -> Scheme: ...
def plan_shuffled_k_fold(
    n_rows: int, n_folds: int, n_repeats: int, random_source: _RandomSource
) -> Scheme: ...
def plan_stratified_k_fold(
    classes: Labels, n_folds: int, n_repeats: int, random_source: _RandomSource | None
) -> Scheme: ...
def plan_group_k_fold(
    groups: Labels, n_folds: int, random_source: _RandomSource | None
) -> Scheme: ...
def plan_stratified_group_k_fold(
    classes: Labels, groups: Labels, n_folds: int, random_source: _RandomSource | None
) -> Scheme: ...
def plan_shuffle(
    n_rows: int, n_train: int, n_test: int, n_repeats: int, random_source: _RandomSource
) -> Scheme: ...
def plan_group_shuffle(
    groups: Labels, n_train: int, n_test: int, n_repeats: int, random_source: _RandomSource
) -> Scheme: ...
def plan_stratified_shuffle(
    classes: Labels, n_train: int, n_test: int, n_repeats: int, random_source: _RandomSource
) -> Scheme: ...
def plan_bootstrap(
    n_rows: int,
    classes: Labels | None,
    groups: Labels | None,
    n_repeats: int,
    random_source: _RandomSource,
) -> Scheme: ...
def plan_rows_in_order(n_rows: int, sizes: list[int]) -> Scheme: ...
def plan_crossed_splits(sequences: list[SplitSequence], may_skip: bool) -> Scheme: ...
def plan_pair_splits(repeats: list[tuple[Labels, Labels]], may_skip: bool) -> Scheme: ...
def plan_balanced_k_fold(
    n_rows: int,
    strata: Strata,
    groups: Labels | None,
    n_folds: int,
    n_repeats: int,
    random_source: _RandomSource,
    pinned: _UInt32Array | None = None,
) -> Scheme: ...
def plan_balanced_hold_out(
    n_rows: int,
    strata: Strata,
    groups: Labels | None,
    sizes: list[int],
    shuffle_subsets: bool,
    n_repeats: int,
    random_source: _RandomSource,
) -> Scheme: ...
def plan_buffered_k_fold(
    coordinates: _CoordinateSystem,
    strata: Strata,
    blocks: Labels,
    n_folds: int,
    buffer: float,
    random_source: _RandomSource,
) -> Scheme: ...

@final
class SimilarityGraph:
    @staticmethod
    def from_vectors(matrix: _MatrixBuffers, arguments: _SearchArguments) -> SimilarityGraph: ...
    @staticmethod
    def from_pairs(row_count: int, left: NDArray[Any], right: NDArray[Any]) -> SimilarityGraph: ...
    def find_components(self) -> Labels: ...
    def count_overlap(
        self, fitted_rows: NDArray[np.int64], scored_rows: NDArray[np.int64]
    ) -> tuple[int, tuple[int, int] | None]: ...

def find_similar_pairs(
    x: _MatrixBuffers, y: _MatrixBuffers | None, arguments: _SearchArguments
) -> list[NDArray[Any]]: ...
def fingerprint_matrix(matrix: _MatrixBuffers) -> int: ...
def plan_similarity_k_fold(
    graph: SimilarityGraph,
    strata: Strata | None,
    n_folds: int,
    threshold: float,
    random_source: _RandomSource,
) -> Scheme: ...
def plan_row_windows(
    n_rows: int, n_splits: int, test_size: int | None, gap: int, max_train_size: int | None
) -> Scheme: ...
def plan_time_windows(
    times: RankedTimes | RowTimes,
    ends: RankedTimes | RowTimes | None,
    sizes: TimeSizes,
    n_splits: int | None,
) -> Scheme: ...
def plan_cutoffs(
    times: RankedTimes | RowTimes,
    ends: RankedTimes | RowTimes | None,
    cutoffs: CutoffList,
    sizes: TimeSizes,
) -> Scheme: ...
def plan_times_in_order(
    times: RankedTimes | RowTimes,
    ends: RankedTimes | RowTimes | None,
    sizes: TimeSizes,
    row_counts: list[int] | None,
    unverified_groups: Labels | None,
) -> Scheme: ...
def plan_leave_last_out(
    series: Labels, times: RowTimes, sizes: TimeSizes, n_splits: int, allow_future: bool
) -> Scheme: ...
def plan_purged_splits(
    n_rows: int,
    starts: RankedTimes | None,
    ends: RankedTimes | None,
    sizes: TimeSizes,
    n_blocks: int,
    n_tested: int,
) -> Scheme: ...
def warn(message: str) -> None: ...
def check_row_limit(n_rows: int) -> None: ...
def encode_values(values: _ColumnValues) -> Labels: ...
def encode_if_integer_array(data: object) -> Labels | None: ...
def are_all_integers(floats: NDArray[Any]) -> bool: ...
def compute_checksum(data: NDArray[np.uint8]) -> int: ...
def fingerprint_floats(floats: NDArray[Any]) -> list[int]: ...
def find_indicator_positions(values: NDArray[Any]) -> NDArray[np.int64] | None: ...
def read_objects(items: list[Any]) -> _ColumnValues | None: ...
def contains_nat(times: NDArray[np.int64]) -> bool: ...
def read_datetimes(items: list[Any]) -> tuple[NDArray[np.int64], list[Any]] | None: ...
def factorize_objects(items: list[Any]) -> tuple[Labels, list[Any]]: ...
def read_arrow(data: object) -> ArrowColumn: ...
def take_rows(array: NDArray[Any], row_sets: Sequence[Rows]) -> list[NDArray[Any]] | None: ...
def take_block(
    columns: Sequence[NDArray[Any]], row_sets: Sequence[Rows]
) -> list[NDArray[Any]] | None: ...
def take_bits(bits: NDArray[Any], first: int, row_sets: Sequence[Rows]) -> list[NDArray[Any]]: ...
def take_ragged(
    offsets: NDArray[Any], vectors: Sequence[NDArray[Any]], row_sets: Sequence[Rows]
) -> list[list[NDArray[Any]]] | None: ...
def take_list(items: list[Any], row_sets: Sequence[Rows]) -> list[list[Any]]: ...
def hash_folds(
    columns: Sequence[tuple[_ColumnValues, Labels | None]],
    n_folds: int,
    seed: int,
    out: NDArray[Any],
) -> None: ...
def link_rows(keys: Sequence[tuple[Labels, int]], same_domain: bool) -> Labels: ...
def assign_spatial_blocks(coordinates: _CoordinateSystem, block_size: float) -> Labels: ...
def compute_group_size_limits(groups: Labels, sizes: list[int]) -> list[int | None]: ...
def parse_time(text: str) -> tuple[int, bool] | None: ...
def count_starts_at_or_before_ends(
    name: str, starts: RankedTimes, ends: RankedTimes
) -> NDArray[np.uint32]: ...
def count_overlaps(
    n_rows: int, index_sets: Sequence[NDArray[np.int64]], columns: Sequence[Labels]
) -> tuple[list[tuple[_ViolationCount, list[NDArray[np.uint32]]]], list[_ViolationCount], int]: ...
