"""Spatial block cross-validation."""

import math
from numbers import Real
from typing import Any, Literal

from foldwise import _core
from foldwise._args import (
    ArgumentError,
    check_integer,
    require_min_count,
    resolve_random_state,
    shorten_repr,
)
from foldwise._inputs.coordinates import read_coordinates
from foldwise._inputs.groups import ColumnRole, GroupsSchema, get_role_columns, require_groups
from foldwise._inputs.target import N_BINS, StratifyMode
from foldwise._splitters.balanced import BalancedSplitter
from foldwise._splitters.hooks import BaseCrossValidator
from foldwise._splitters.kfold import check_fold_count
from foldwise._types import RandomStateLike

_ROLES: dict[str, tuple[ColumnRole, ...]] = {
    "latlon": ("latitude", "longitude"),
    "lonlat": ("longitude", "latitude"),
    "xy": ("x", "y"),
}


@BaseCrossValidator.register
class SpatialKFold(BalancedSplitter):
    """Spatial block cross-validation with a buffer, against leakage by autocorrelation.

    Pass two columns of coordinates to `split` as `groups`. Each block stays in one fold, and the
    folds have similar row counts. For degrees, sizes are metres on a sphere of radius 6,371,008.8,
    and blocks have about equal area at every latitude. For "xy", sizes are in the unit of the data,
    and blocks are squares.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    block_size : float
        The side length of a block, above 0.
    coordinates : {"latlon", "lonlat", "xy"}
        The meaning and order of the two columns. Longitudes may range from -180 to 360.
    buffer : float
        A train row is dropped if a test row is within this distance. It is required: set it to the
        distance from known points at which the model will be used. 0 drops no row.
    stratify : {"auto", "classes", "quantiles", "labels"} or None, default=None
        How to read `y`: by its values, as classes, as quantile bins, or as a 0/1 matrix. None
        balances only the rows, because folds that are chosen to be similar in `y` bias the score
        upwards.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If `buffer` is None, or a size is negative or, for degrees, between 0 and 1 metre. When
        splitting, if the coordinates are invalid, or there are fewer non-empty blocks than folds.

    See Also
    --------
    BalancedGroupKFold : Random group k-fold that balances rows and strata.
    plot_splits : Draws the splits.

    References
    ----------
    Roberts, D. R., et al. (2017). Cross-validation strategies for data with temporal, spatial,
    hierarchical, or phylogenetic structure. *Ecography*, 40(8), 913-929.

    Examples
    --------
    >>> points = [(1, 1), (9, 1), (11, 1), (19, 1)]
    >>> cv = SpatialKFold(2, block_size=10, coordinates="xy", buffer=2, random_state=0)
    >>> for train, test in cv.split(points, groups=points):
    ...     print(train, test)
    [0] [2 3]
    [3] [0 1]
    """

    n_bins = N_BINS

    def __init__(
        self,
        n_splits: int = 5,
        *,
        block_size: float,
        coordinates: Literal["latlon", "lonlat", "xy"],
        buffer: float | None = None,
        stratify: StratifyMode = None,
        random_state: RandomStateLike = None,
    ) -> None:
        self.n_splits = check_integer("n_splits", n_splits, 2)
        self.block_size, self.coordinates, self.buffer = block_size, coordinates, buffer
        self.stratify, self.random_state = stratify, random_state
        self._check_sizes()
        self._check_strata()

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

    @property
    def _groups_schema(self) -> GroupsSchema:  # type: ignore[override]
        if not (isinstance(self.coordinates, str) and self.coordinates in _ROLES):
            raise ValueError(
                f"coordinates must be one of {tuple(_ROLES)}, but is {self.coordinates!r:.40}. "
                "Pass the coordinate columns to split, as groups."
            )
        return GroupsSchema(_ROLES[self.coordinates])

    def _check_sizes(self) -> tuple[float, float]:
        is_geographic = "latitude" in self._groups_schema.roles
        if self.buffer is None:
            raise ArgumentError(
                "SpatialKFold needs buffer: the distance from known points at which the model will "
                "be used. Training rows within that distance of a test row are dropped. buffer=0 "
                "drops none, so rows at the edge of a block are scored next to training rows."
            )
        sizes = (
            _check_distance("block_size", self.block_size),
            _check_distance("buffer", self.buffer),
        )
        if sizes[0] == 0:
            raise ValueError(f"block_size must be positive, but is {self.block_size!r}.")
        for name, size in zip(("block_size", "buffer"), sizes, strict=True):
            if is_geographic and 0 < size < 1:
                raise ValueError(
                    f"{name} is in metres, not degrees, but is {size}. A degree is 111 km."
                )
        return sizes

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_folds, (size, buffer) = check_fold_count(self.n_splits, n_rows), self._check_sizes()
        schema = self._groups_schema
        points = read_coordinates(get_role_columns(require_groups(groups), schema), schema.roles)
        blocks = _core.assign_spatial_blocks(points, size)
        remedy = "Lower block_size or n_splits."
        require_min_count(
            f"n_splits={n_folds}", n_folds, blocks.n_labels, "blocks with rows", remedy
        )
        strata = self._read_target(y).build_fold_strata(n_rows, n_folds)
        source = resolve_random_state(self.random_state)
        if buffer == 0:
            return _core.plan_balanced_k_fold(n_rows, strata, blocks, n_folds, 1, source)
        return _core.plan_buffered_k_fold(points, strata, blocks, n_folds, buffer, source)


def _check_distance(name: str, value: Any) -> float:
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        raise ArgumentError(
            f"{name} must be a distance of 0 or more, but is {shorten_repr(value)}."
        )
    return float(value)
