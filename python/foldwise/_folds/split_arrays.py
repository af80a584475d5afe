"""The result of `Folds.take`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from foldwise import _core
from foldwise._containers import make_indexable, take_subsets

if TYPE_CHECKING:
    from foldwise._folds.folds import Folds


class SplitArrays:
    """A lazy sequence of the train rows and test rows of some arrays, per split of a `Folds`."""

    def __init__(self, folds: Folds, arrays: tuple[Any, ...]) -> None:
        self._folds = folds
        self._arrays = tuple(
            make_indexable(array, f"arrays[{index}]") for index, array in enumerate(arrays)
        )

    def __len__(self) -> int:
        return len(self._folds)

    def __iter__(self) -> Iterator[list[Any]]:
        buffers = _core.BufferPools(), _core.BufferPools()
        for index in range(self._folds.n_splits):
            subsets = map(_core.Rows.with_buffer_pools, self._folds._get_subsets(index), buffers)
            yield take_subsets(self._arrays, list(subsets))

    def __repr__(self) -> str:
        return f"<the rows of {len(self._arrays)} array(s) in {self._folds!r}>"

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return SplitArrays(self._folds[index], self._arrays)
        return take_subsets(self._arrays, self._folds._get_subsets(index))
