"""One module per container library. No other package asks what container it holds."""

from foldwise._containers.arrow import unwrap_scalar
from foldwise._containers.builtins import is_list_of_columns
from foldwise._containers.dispatch import (
    concatenate_keys,
    copy_container,
    export_keys,
    make_indexable,
    read_if_unsized,
    read_table,
    take_keys,
    take_rows,
    take_subsets,
    take_target,
    to_numpy,
)
from foldwise._containers.library import is_instance_of
from foldwise._containers.pandas.index import (
    drop_columns,
    find_unsorted_time_level,
    get_index_labels,
    get_row_index,
    get_time_index,
    is_default_index,
    is_index,
    is_indexed_mask,
    is_reordering,
    is_stale_index,
    unwrap_series,
)
from foldwise._containers.pandas.offsets import is_date_offset, read_offset
from foldwise._containers.properties import (
    get_column_names,
    holds_row_references,
    is_cheap_to_gather,
    is_square_matrix,
    is_standard_container,
)
from foldwise._containers.rows import (
    count_rows,
    get_length,
    raise_if_unsplittable,
    require_length,
    to_indices,
    to_sized,
)
from foldwise._containers.scipy import is_sparse, take_columns, to_csr_if_sparse
from foldwise._containers.vectors import read_objects, read_vector
from foldwise._containers.writes import is_unchanged, may_share_memory, take_snapshot

__all__ = [
    "concatenate_keys",
    "copy_container",
    "count_rows",
    "drop_columns",
    "export_keys",
    "find_unsorted_time_level",
    "get_column_names",
    "get_index_labels",
    "get_length",
    "get_row_index",
    "get_time_index",
    "holds_row_references",
    "is_cheap_to_gather",
    "is_date_offset",
    "is_default_index",
    "is_index",
    "is_indexed_mask",
    "is_instance_of",
    "is_list_of_columns",
    "is_reordering",
    "is_sparse",
    "is_square_matrix",
    "is_stale_index",
    "is_standard_container",
    "is_unchanged",
    "make_indexable",
    "may_share_memory",
    "raise_if_unsplittable",
    "read_if_unsized",
    "read_objects",
    "read_offset",
    "read_table",
    "read_vector",
    "require_length",
    "take_columns",
    "take_keys",
    "take_rows",
    "take_snapshot",
    "take_subsets",
    "take_target",
    "to_csr_if_sparse",
    "to_indices",
    "to_numpy",
    "to_sized",
    "unwrap_scalar",
    "unwrap_series",
]  # fmt: skip
