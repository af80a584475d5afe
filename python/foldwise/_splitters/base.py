"""The base class of all splitters. A subclass defines `_make_scheme` and `_groups_schema`."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from foldwise import _core
from foldwise._args import ArgumentError, get_seed, warn
from foldwise._columns.table import Table
from foldwise._containers import count_rows, get_row_index, read_if_unsized, to_sized
from foldwise._folds.explicit import plan_explicit_splits
from foldwise._folds.folds import Folds
from foldwise._folds.state import FoldsOrigin, FoldsState
from foldwise._inputs.alignment import (
    may_be_misaligned,
    require_aligned_indexes,
    warn_if_misaligned,
)
from foldwise._inputs.groups import (
    UNKNOWN_SCHEMA,
    GroupsSchema,
    fingerprint_groups,
    is_constant,
    require_groups,
    validate_groups,
)
from foldwise._inputs.target import N_BINS, StratifyMode
from foldwise._inputs.target_fingerprint import fingerprint_target
from foldwise._public import is_foldwise_class
from foldwise._sklearn.registry import SklearnCompatible
from foldwise._sklearn.repr import format_splitter
from foldwise._sklearn.routing import (
    get_split_requests,
    install_request_setter,
    make_metadata_request,
)
from foldwise._types import TrainTestIndices

_ALL_HOOKS = ("_iter_test_indices", "_iter_test_masks", "_iter_indices", "_make_test_folds")


class Splitter(SklearnCompatible):
    _groups_schema: GroupsSchema = UNKNOWN_SCHEMA
    _ignores_groups: ClassVar[bool] = False
    _stratifies_by_class: ClassVar[bool] = False
    # Whether scikit-learn's result must be kept, so that misaligned inputs only warn.
    _follows_sklearn: ClassVar[bool] = True
    # The private methods by which a subclass can supply the splits, as in scikit-learn.
    _split_hooks: ClassVar[tuple[str, ...]] = ()
    _is_builtin: ClassVar[bool] = True

    if TYPE_CHECKING:

        def set_split_request(self, **requests: bool | str | None) -> Self: ...

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._is_builtin = is_foldwise_class(cls)
        install_request_setter(cls)
        if not (cls._is_builtin or cls._follows_sklearn):
            _raise_if_hook_is_ignored(cls)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[TrainTestIndices]:
        """Generate the train indices and the test indices of each split, as int64 arrays.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The data. Only its row count and any pandas index are used.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target, for splitters that stratify.
        groups : array-like of shape (n_samples,) or (n_samples, n_columns), default=None
            The group, time, key or coordinates of each row, for splitters that use them.

        Yields
        ------
        train : ndarray of shape (n_train,)
            The row indices of the train set.
        test : ndarray of shape (n_test,)
            The row indices of the test set.

        Raises
        ------
        ValueError
            If the arguments differ in length, a required `y` or `groups` is missing, or the data is
            too small for the splitter's parameters.

        Examples
        --------
        >>> next(KFold(2).split(range(4)))
        (array([2, 3]), array([0, 1]))
        """
        self._warn_if_ignored(groups)
        return self._yield_splits(X, y, groups)

    def folds(
        self, X: Any, y: Any = None, groups: Any = None, *, dtype: DTypeLike = np.int64
    ) -> Folds:
        """Return the splits as a `Folds`, which can be indexed, pickled and passed as `cv`.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...) or int
            The data, or its row count.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target, for splitters that stratify.
        groups : array-like of shape (n_samples,) or (n_samples, n_columns), default=None
            The group, time, key or coordinates of each row, for splitters that use them.
        dtype : {np.int64, np.int32}, default=np.int64
            The dtype of the indices.

        Returns
        -------
        Folds
            The splits that `split` would yield.

        Raises
        ------
        ValueError
            If `split` rejects the data, or `dtype` is another type or too small for the row count.

        See Also
        --------
        Folds : Stores the splits of one data set.

        Examples
        --------
        >>> KFold(2).folds(4)[1]
        (array([0, 1]), array([2, 3]))
        """
        X, y, groups = to_sized(X), read_if_unsized(y, "y"), read_if_unsized(groups, "groups")
        n_rows = self._count_rows(X, y, groups)
        self._check_alignment(X, y, groups)
        use_int32 = dtype is not np.int64 and np.dtype(dtype) != np.int64
        if use_int32 and np.dtype(dtype) != np.int32:
            raise ValueError(f"dtype must be np.int64 or np.int32, but is {np.dtype(dtype)}.")
        if use_int32 and n_rows > 2**31:
            raise ValueError(f"dtype=np.int32 allows 2**31 rows, but X has {n_rows}. Use np.int64.")
        schema, groups_fingerprint = self._groups_schema, None
        if self._has_custom_splits():
            scheme = plan_explicit_splits(n_rows, self.split(X, y, groups))
            # A subclass may accept `groups` that are not a column.
            with suppress(ValueError, TypeError):
                if not (
                    self._ignores_groups or is_constant(groups := require_groups(groups, schema))
                ):
                    groups_fingerprint = fingerprint_groups(groups, schema)
        elif schema.roles:
            groups = require_groups(groups, schema)
            scheme, groups_fingerprint = (
                self._make_scheme(n_rows, y, groups),
                fingerprint_groups(groups, schema),
            )
        else:
            self._warn_if_ignored(groups)
            scheme = self._make_scheme(n_rows, y, groups)
        target_fingerprint = (
            None if groups_fingerprint is None or y is None else fingerprint_target(y)
        )
        get_origin = partial(_describe_origin, type(self), vars(self).copy())
        sequence = scheme.to_sequence()
        indices = range(sequence.n_splits)
        return Folds(
            FoldsState(
                sequence,
                indices,
                use_int32,
                schema,
                groups_fingerprint,
                target_fingerprint,
                get_origin,
                None if groups_fingerprint is None else get_row_index(X),
            )
        )

    @abstractmethod
    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...), default=None
            The data, for splitters whose number of splits depends on it.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target, for splitters that stratify.
        groups : array-like of shape (n_samples,) or (n_samples, n_columns), default=None
            The group, time, key or coordinates of each row, for splitters that use them.

        Returns
        -------
        int
            The number of splits that `split` yields for this data.
        """

    def get_metadata_routing(self) -> Any:
        """Return the metadata that `split` requests from scikit-learn's metadata routing.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
            A splitter that uses or rejects `groups` requests them by default.

        Raises
        ------
        ImportError
            If scikit-learn is not installed.
        """
        return make_metadata_request(self, get_split_requests(self))

    def __repr__(self) -> str:
        return format_splitter(self)

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        raise NotImplementedError(
            f"{type(self).__name__} must define split, _iter_test_indices or _iter_test_masks."
        )

    def _count_rows(self, X: Any, y: Any, groups: Any) -> int:
        return count_rows(X, y, groups)

    def _check_alignment(self, X: Any, y: Any, groups: Any) -> None:
        check = warn_if_misaligned if self._follows_sklearn else require_aligned_indexes
        check(X=X, y=y, groups=groups)

    def _validate_groups(self, groups: Any) -> Table | None:
        return validate_groups(groups, type(self).__name__, self._groups_schema)

    def _get_target_options(self) -> tuple[StratifyMode, int]:
        """Return the `stratify` mode and the `n_bins` with which `y` is read."""
        return "classes" if self._stratifies_by_class else "auto", N_BINS

    def _has_split_hooks(self) -> bool:
        """Whether a subclass supplies the splits through one of `_split_hooks`."""
        return self._overrides_method(self._split_hooks)

    def _iterate_hooked_splits(
        self, n_rows: int, X: Any, y: Any, groups: Any
    ) -> Iterable[TrainTestIndices]:
        raise NotImplementedError

    def _iterate_native_splits(self, X: Any, y: Any, groups: Any) -> Iterator[TrainTestIndices]:
        """Return the splits of this class itself, to a hook that calls `super()`.

        As in scikit-learn, the lengths may differ here: the stratified or grouped column wins.
        """
        if self._groups_schema.roles and groups is not None:
            X = groups
        elif self._get_target_options()[0] == "classes" and y is not None:
            X = y
        return self._make_scheme(self._count_rows(X, None, None), y, groups).iterate_splits()

    def _yield_splits(self, X: Any, y: Any, groups: Any) -> Iterator[TrainTestIndices]:
        if may_be_misaligned(y, groups):
            y, groups = read_if_unsized(y, "y"), read_if_unsized(groups, "groups")
            self._check_alignment(X, y, groups)
        n_rows = self._count_rows(X, y, groups)
        if self._has_split_hooks():
            yield from self._iterate_hooked_splits(n_rows, X, y, groups)
        else:
            yield from self._make_scheme(n_rows, y, groups).iterate_splits()

    def _has_custom_splits(self) -> bool:
        return self._has_split_hooks() or self._overrides_method(("split",))

    def _overrides_method(self, methods: tuple[str, ...]) -> bool:
        """Whether a user has defined any of these methods, in a subclass or on this object."""
        for name in methods:
            if name in self.__dict__:
                return True
        return not self._is_builtin and bool(_find_overrides(type(self), methods))

    def _warn_if_ignored(self, groups: Any) -> None:
        if groups is not None and self._ignores_groups:
            warn(
                f"The groups parameter is ignored by {type(self).__name__}, so a group can be in "
                "both the train set and the test set. Use a group splitter, such as GroupKFold, or "
                "GroupTimeSeriesSplit for dates."
            )


def _describe_origin(cls: type[Splitter], attributes: dict[str, Any]) -> FoldsOrigin:
    if not cls._is_builtin:
        return FoldsOrigin(cls.__name__, None)
    splitter = object.__new__(cls)
    vars(splitter).update(attributes)
    # An address would make the pickles of equal folds differ.
    return FoldsOrigin(
        re.sub(r" at 0x\w+", "", " ".join(repr(splitter).split())), get_seed(splitter)
    )


def split_stratified(
    self: Splitter, X: Any, y: Any, groups: Any = None
) -> Iterator[TrainTestIndices]:
    """Generate the train indices and the test indices of each split, stratified by `y`.

    Parameters
    ----------
    X : array-like of shape (n_samples, ...)
        The data. Only its row count and any pandas index are used.
    y : array-like of shape (n_samples,)
        The class of each row.
    groups : object, default=None
        Ignored, with a warning.

    Yields
    ------
    train : ndarray of shape (n_train,)
        The row indices of the train set.
    test : ndarray of shape (n_test,)
        The row indices of the test set.

    Raises
    ------
    ValueError
        If `y` is None, differs from `X` in length, or has classes that are too small.
    """
    self._warn_if_ignored(groups)
    if y is None:
        raise ArgumentError(f"{type(self).__name__} stratifies by y, but y is None. Pass y.")
    return self._yield_splits(X, y, groups)


def _find_overrides(cls: type, methods: tuple[str, ...]) -> list[str]:
    """Return the `methods` whose definitions in `cls` come from outside foldwise."""
    owners = {name: next((b for b in cls.__mro__ if name in vars(b)), None) for name in methods}
    return [name for name, owner in owners.items() if owner and not is_foldwise_class(owner)]


def _raise_if_hook_is_ignored(cls: type[Splitter]) -> None:
    hooks = _find_overrides(cls, _ALL_HOOKS)
    if hooks and not _find_overrides(cls, ("split", *cls._split_hooks)):
        raise TypeError(
            f"{cls.__name__} defines {hooks[0]}, which its base class never calls. Define split "
            "instead, or subclass BaseCrossValidator."
        )
