"""Folds that depend on each row's key alone."""

from typing import Any

import numpy as np

from foldwise import _core
from foldwise._args import warn
from foldwise._columns.table import Table
from foldwise._inputs.groups import GROUP_SCHEMA, MULTIPLE_COLUMNS_REMEDY, require_groups
from foldwise._inputs.ids import warn_if_padded
from foldwise._inputs.keys import check_hash_parameters, hash_keys
from foldwise._splitters.hooks import BaseCrossValidator

_HASH_BIN_COUNT = 2**15
_MAX_FALSE_WARNING_PROBABILITY = 1e-7


class HashKFold(BaseCrossValidator):
    """Deterministic k-fold by the hash of a key, reproducible as the data set grows.

    Pass the key of each row to `split` as `groups`. A key may be a tuple or a struct. Equal keys
    are in one fold, and a row keeps its fold when data is appended or reordered. Fold sizes are
    equal only on average.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    seed : int, default=0
        The seed of the hash, from 0 to 2**64 - 1. In nested cross-validation, give the inner
        splitter another seed. It warns if the keys look like a training set of the same seed.

    Raises
    ------
    ValueError
        If `n_splits` or `seed` is out of range. When splitting, if `groups` is None, a key is
        missing, or a fold is empty.

    See Also
    --------
    hash_folds : Returns the same assignment as a column.
    fold_table : Assigns folds in a table that can be stored and extended.

    Examples
    --------
    >>> keys = ["ash", "elm", "fir", "oak", "ash"]
    >>> for train, test in HashKFold(2).split(keys, groups=keys):
    ...     print(train, test)
    [1 2 3] [0 4]
    [0 4] [1 2 3]
    """

    _groups_schema = GROUP_SCHEMA
    _follows_sklearn = False

    def __init__(self, n_splits: int = 5, *, seed: int = 0) -> None:
        self.n_splits, self.seed = check_hash_parameters(n_splits, seed)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y, groups : object, default=None
            Ignored.

        Returns
        -------
        int
            `n_splits`.
        """
        return self.n_splits

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_folds, seed = check_hash_parameters(self.n_splits, self.seed)
        table = require_groups(groups)
        if not table.is_one_key:
            table.to_key_column(MULTIPLE_COLUMNS_REMEDY)
        hashed = hash_keys(table, n_folds, seed)
        for column in table.columns:
            warn_if_padded(column.get_typed_values(), "groups")
        folds = _core.Labels(hashed, n_folds) if n_folds <= n_rows else None
        min_count, max_count = (0, 0) if folds is None else folds.find_min_max_counts()
        if folds is None or min_count == 0:
            raise ValueError(
                f"At least one of the n_splits={n_folds} folds is empty for the {n_rows} rows of "
                f"groups with seed={seed}. If groups has too few distinct keys, lower n_splits. If "
                "this splitter is nested in one with the same seed, which has removed the keys of "
                "one fold, pass another seed."
            )
        if min_count < 0.9 * max_count and _has_hash_gap(table, seed):
            warn(
                f"The folds have {min_count} to {max_count} rows, because groups lacks the keys of "
                f"a fold of seed={seed}, as in a training set of an outer HashKFold with that "
                "seed. Give the inner splitter another seed."
            )
        return _core.plan_partition(folds, n_units=n_folds, n_tested=1)


def _has_hash_gap(keys: Table, seed: int) -> bool:
    """Whether a range of hashes is empty beyond chance. A fold is one such range."""
    bins = np.unique(hash_keys(keys, _HASH_BIN_COUNT, seed)).astype(np.int64)
    gap = (np.diff(bins, append=bins[0] + _HASH_BIN_COUNT).max() - 1) / _HASH_BIN_COUNT
    return bool(len(bins) * (1 - gap) ** (len(bins) - 1) < _MAX_FALSE_WARNING_PROBABILITY)
