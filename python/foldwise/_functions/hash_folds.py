"""Folds that depend only on each row's key."""

from typing import Any

from foldwise._containers import is_list_of_columns, read_table
from foldwise._inputs.keys import check_hash_parameters, hash_keys
from foldwise._types import RowIndices


def hash_folds(keys: Any, n_splits: int = 5, *, seed: int = 0) -> RowIndices:
    """Assign each row to a fold by hashing its key.

    A row keeps its fold when data is appended, reordered or partitioned, and equal keys share a
    fold. The fold is `(h * n_splits) >> 64`, where `h` is the XXH3-64 hash of the key's bytes.

    Parameters
    ----------
    keys : array-like of shape (n_samples,) or (n_samples, n_columns)
        Strings, hashed as UTF-8; integers, and integral floats below 2**53, hashed as 8
        little-endian bytes in two's complement; or bytes and UUIDs, hashed as they are. A
        categorical is hashed by value. Several columns, as a data frame or a tuple per row, form
        one composite key: the hash of each column is the seed of the next.
    n_splits : int, default=5
        The number of folds, at least 2.
    seed : int, default=0
        The seed of the hash, from 0 to 2**64 - 1.

    Returns
    -------
    ndarray of shape (n_samples,)
        The fold of each row, in the smallest signed dtype that holds `n_splits` folds.

    Raises
    ------
    ValueError
        If a key is missing or has another type, or if `keys` is a list of lists or arrays, which
        could be either rows or columns.

    See Also
    --------
    HashKFold : The splitter with these folds.
    fold_table : Balanced folds that are stored in a table.

    Examples
    --------
    >>> hash_folds(["ash", "elm", "fir", "oak", "ash"], 3)
    array([0, 1, 2, 2, 0], dtype=int8)
    """
    if is_list_of_columns(keys):
        raise ValueError(
            f"keys is a {type(keys).__name__} of {len(keys)} {type(keys[0]).__name__} objects, "
            "which could be either columns or rows. Pass a data frame, or a tuple per row: "
            "list(zip(*keys)) for columns, and list(map(tuple, keys)) for rows."
        )
    folds = hash_keys(read_table(keys, "keys"), *check_hash_parameters(n_splits, seed))
    return folds.view(f"i{folds.itemsize}")
