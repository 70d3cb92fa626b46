"""Degrees as metres, also across the date line."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_RADIUS = 6_371_000  # A sphere is wrong by half a percent at most: centimetres, at a tower.


class Place(NamedTuple):
    latitude: float
    longitude: float

    def offset_to(self, other: "Place") -> tuple[float, float]:
        """Metres east and north, to a place nearby."""
        east = math.radians(_wrapped(other.longitude - self.longitude)) * self._parallel_radius
        return east, math.radians(other.latitude - self.latitude) * _RADIUS

    def moved(self, east: float, north: float) -> "Place":
        longitude = _wrapped(self.longitude + math.degrees(east / self._parallel_radius))
        return Place(round(self.latitude + math.degrees(north / _RADIUS), 7), round(longitude, 7))

    @property
    def _parallel_radius(self) -> float:
        return _RADIUS * math.cos(math.radians(self.latitude))


def middle(places: Sequence[Place]) -> Place:
    east, north = np.mean([places[0].offset_to(place) for place in places], axis=0).tolist()
    return places[0].moved(east, north)


def compass_point(east: float, north: float) -> str:
    """The nearest of eight, in words."""
    points = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
    return points[round(math.degrees(math.atan2(east, north)) / 45) % 8]


def in_space(places: Sequence[Place]) -> np.ndarray:
    """(N, 3) metres from the earth's centre, for an index of neighbours."""
    latitude, longitude = np.radians(np.reshape(places, (-1, 2))).T
    across = np.cos(latitude)
    return _RADIUS * np.stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)], axis=1)


def _wrapped(longitude: float) -> float:
    return (longitude + 180) % 360 - 180
