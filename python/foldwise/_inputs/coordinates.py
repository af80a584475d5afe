"""Reads and validates two columns of coordinates."""

from typing import NamedTuple

import numpy as np

from foldwise._columns.column import Column
from foldwise._types import Array

COORDINATE_ROLES = ("x", "y", "longitude", "latitude")
# Squared distances must not overflow.
_RANGES = {
    "x": (-1e150, 1e150),
    "y": (-1e150, 1e150),
    "longitude": (-180, 360),
    "latitude": (-90, 90),
}


class CoordinateSystem(NamedTuple):
    """For geographic coordinates, `x` is the longitude and `y` the latitude."""

    x: Array
    y: Array
    is_geographic: bool


def read_coordinates(columns: list[Column], roles: tuple[str, ...]) -> CoordinateSystem:
    by_role = dict(zip(roles, map(read_coordinate, columns, roles), strict=True))
    if "x" in by_role:
        return CoordinateSystem(by_role["x"], by_role["y"], False)
    return CoordinateSystem(by_role["longitude"], by_role["latitude"], True)


def read_coordinate(column: Column, role: str) -> Array:
    numbers = column.to_numbers(
        np.float64, f"{column.name} must hold coordinates as numbers in its {role}"
    )
    low, high = _RANGES[role]
    if not low <= numbers.min(initial=0) <= numbers.max(initial=0) <= high:
        if column.mark_non_finite().missing is not None:
            raise column.make_missing_error()
        row = int(((numbers < low) | (numbers > high)).argmax())
        remedy = "The columns may be swapped, or not in degrees. Check the coordinates parameter."
        raise ValueError(
            f"{column.name} has a {role} of {numbers[row]} at row {row}, outside {low} to {high}. "
            + (remedy if role in ("longitude", "latitude") else "Rescale the column.")
        )
    return numbers
