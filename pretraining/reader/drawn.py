"""Flat drawings of strings: a second generator, which shares nothing with the renderer.

A network that sees one renderer alone learns that renderer's bare cap. Here a cap can look like anything, so only the
absent disc tells of a gap.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from insulator_plugins.datasets.rendering.chance import happens, log_uniform, one_of
from pretraining.reader.strips import HEIGHT, RADIUS, WIDTH, Disc, Strip, pack_discs, pack_layers

_FINENESS = 2
_UNIT = RADIUS * _FINENESS  # The sheet's pixels to a disc's radius, in which all lengths are given.
_REACH = round(1.3 * _UNIT)  # From a stamp's middle to its edge.
_ACROSS, _ALONG = (np.mgrid[-_REACH:_REACH, -_REACH:_REACH].astype(np.float32) + 0.5) / _UNIT
_HALF_LENGTH = WIDTH / RADIUS / 2
_ROD_SHARE, _TILTED_SHARE, _TWIN_SHARE, _RING_SHARE, _BARE_END_SHARE = 0.14, 0.22, 0.45, 0.35, 0.08
_DISC_RADII = ((1.0,),) * 22 + ((1.0, 0.75), (1.0, 0.72, 0.72), (1.0, 0.7, 0.7, 0.7, 0.7))
_SHED_RADII = ((1.0,), (1.0, 0.7), (1.0, 0.55), (1.0, 0.6, 0.6), (1.0, 0.5, 0.75, 0.5), (1.0, 0.65, 0.65, 0.65, 0.65))


class _Make(NamedTuple):
    """What the strings of a drawing share. A stamp is a square of RGB times cover, and cover."""

    pitch: float
    cap: np.ndarray
    discs: list[np.ndarray]  # Stamps, which repeat along the string.
    metal: np.ndarray
    is_rod: bool
    tilt: float


class _Sheet:
    def __init__(self) -> None:
        self.pixels = np.zeros((HEIGHT * _FINENESS, WIDTH * _FINENESS, 4), np.float32)

    def place(self, x: float, y: float) -> tuple[int, int]:
        """The pixel at a point that is given from the sheet's middle."""
        return round(x * _UNIT) + self.pixels.shape[1] // 2, round(y * _UNIT) + self.pixels.shape[0] // 2

    def stamp(self, stamp: np.ndarray, x: float, y: float, shade: float = 1) -> None:
        left, top = (middle - _REACH for middle in self.place(x, y))
        under = self.pixels[max(top, 0) : max(top + 2 * _REACH, 0), max(left, 0) : max(left + 2 * _REACH, 0)]
        over = stamp[max(-top, 0) :, max(-left, 0) :][: under.shape[0], : under.shape[1]]
        if under.size:
            kept = cv2.merge([1 - over[..., 3]] * 4)
            under[:] = under * kept + cv2.multiply(over, (shade, shade, shade, 1))


def draw_strip(random: Generator) -> Strip:
    make, sheet = _random_make(random), _Sheet()
    first, last = random.uniform(-22, -3), random.uniform(3, 22)
    places = np.arange(first, last, make.pitch)
    stretch, sag, spread = random.normal(0, (0.003, 0.0012, 0.008))
    apart = random.uniform(0.4, 3.6) * one_of(random, (-1, 1)) * happens(random, _TWIN_SHARE)
    tables: list[np.ndarray] = []
    for side in (1, -1) if apart else (0,):  # The further first.
        x = places + stretch * places**2 + random.uniform(-0.7, 0.7)
        tables.insert(0, _draw_string(random, sheet, make, x, side * apart / 2 * (1 + spread * x) + sag * x**2))
    pixels = cv2.resize(sheet.pixels, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    stains = np.exp(random.normal(0, random.uniform(0, 0.3), (24, 80))).astype(np.float32)
    light = pixels[..., :3] * cv2.resize(stains, (WIDTH, HEIGHT))[..., None]
    layers = pack_layers(light, cv2.merge([1 - pixels[..., 3]] * 3))
    return Strip(layers, pack_discs(tables), make.is_rod, False, make.tilt)


def _random_make(random: Generator) -> _Make:
    is_rod = happens(random, _ROD_SHARE)
    tilt = random.uniform(0.2, 0.8) * happens(random, _TILTED_SHARE)
    radii = one_of(random, _SHED_RADII if is_rod else _DISC_RADII)
    spacing = log_uniform(random, 0.22, 0.6) if is_rod else random.uniform(0.8 if tilt else 0.6, 1.45)
    pitch = spacing * math.cos(tilt)
    shell = random.uniform(0.03, 0.7) * np.exp(random.normal(0, 0.4, 3))
    metal = random.uniform(0.05, 0.8) * np.exp(random.normal(0, 0.15, 3))

    # The cap fills a whole pitch, and narrows to a pin about where its disc is.
    is_coated = is_rod or happens(random, 0.35)
    core, notch = random.uniform(0.2, 0.48), random.uniform(0, 0.28) * (not is_rod and happens(random, 0.85))
    is_pin = np.abs(_ALONG / pitch - random.normal(0, 0.1)) < notch
    outline = _texture(random, 2 * _ALONG / pitch, 0 * _ACROSS, 0.08)[..., 0]
    half_width = core * (1 - random.uniform(0.2, 0.85) * is_pin) * outline
    colour = shell * random.uniform(0.6, 1.5) if is_coated else metal
    inside = np.minimum(half_width - np.abs(_ACROSS), pitch / 2 + 0.04 - np.abs(_ALONG))
    cap = _stamp(inside, colour * _texture(random, 2 * _ALONG / pitch, _ACROSS / core, 0.35))

    thickness, curve = random.uniform(0.1, 0.38) * pitch + 0.8 * math.sin(tilt), random.normal(0, 0.15) * pitch
    blunt = 2 if tilt else random.uniform(1, 5)
    opacity = 1 if is_rod else min(random.uniform(0.6, 1.4), 1)
    taper = random.uniform(-0.25, 0.25) * happens(random, 0.3)
    groove, sheds = random.uniform(0.1, 0.4) * (not tilt and happens(random, 0.2)), one_of(random, (2, 3))
    looks, discs = random.integers(1 << 30), []
    for radius in radii:
        same = np.random.default_rng(looks)
        across = _ACROSS / radius
        along = (_ALONG + curve * np.minimum(across**2, 1)) / (thickness * radius)
        reach = np.sqrt(np.maximum(1 - np.abs(across) ** blunt, 0))
        rim = 1 - abs(taper) + taper * along.clip(-1, 1) - groove * np.cos(sheds * math.pi * (along + 1) / 2) ** 2
        inside = np.minimum((reach - np.abs(along)) * thickness, rim - np.abs(across)) * radius
        shading = _texture(same, along, across, same.uniform(0.1, 0.6))
        if tilt:  # Ribs and a rim.
            shading *= _texture(same, 0 * along, 2 * np.hypot(along, across) ** 2 - 1, same.uniform(0.2, 0.7))
        discs.append(opacity * _stamp(inside, shell * shading))
    return _Make(pitch, cap, discs, metal, is_rod, tilt)


def _draw_string(random: Generator, sheet: _Sheet, make: _Make, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Returns its table of discs."""
    is_missing = random.random(len(x)) < one_of(random, (0, 0.05, 0.1))
    is_missing[[0, -1]] = random.random(2) < _BARE_END_SHARE
    is_missing &= not make.is_rod and np.count_nonzero(~is_missing) >= 3
    _draw_fittings(random, sheet, make, x[0] - make.pitch / 2, y[0], -1)
    shades = np.exp(random.normal(0, random.uniform(0.02, 0.2), (len(x), 2)))
    for index in np.flatnonzero(np.abs(x) < _HALF_LENGTH + 1.5):
        stamps = [(make.cap, x[index], shades[index, 0])]
        if not is_missing[index]:
            stamps.append((make.discs[index % len(make.discs)], x[index], shades[index, 1]))
        if make.tilt:  # Seen from one end, a cap stands before its disc.
            stamps = [*stamps[1:], (make.cap, x[index] + make.pitch / 2, shades[index, 0])]
        for stamp, place, shade in stamps:
            sheet.stamp(stamp, place, y[index], shade)
    _draw_fittings(random, sheet, make, x[-1] + make.pitch / 2, y[-1], 1)
    for end in (0, -1):
        if happens(random, _RING_SHARE):
            _draw_ring(random, sheet, x[end] + random.normal(0, 0.9), y[end])

    table = np.zeros((len(x), len(Disc)), np.float32)
    table[:, Disc.X], table[:, Disc.Y] = x * RADIUS + WIDTH / 2, y * RADIUS + HEIGHT / 2
    table[:, Disc.RADIUS], table[:, Disc.IS_MISSING], table[:, Disc.SHARE_SEEN] = RADIUS, is_missing, 1
    table[[0, -1], Disc.END] = -1, 1
    return table[np.r_[0 : len(x) - 1 : 2, -1]] if make.is_rod else table


def _draw_fittings(random: Generator, sheet: _Sheet, make: _Make, x: float, y: float, way: int) -> None:
    """A chain of lumps, of which some are as large as a cap."""
    while abs(x) < _HALF_LENGTH:
        half_length, half_width = random.uniform(0.2, 1.1), log_uniform(random, 0.07, 0.45)
        if happens(random, 0.4):
            half_length, half_width = random.uniform(0.25, 0.55), random.uniform(0.2, 0.42)
        outline = _texture(random, _ALONG / half_length, 0 * _ACROSS, 0.35)[..., 0]
        inside = np.minimum(half_width * outline - np.abs(_ACROSS), half_length + 0.04 - np.abs(_ALONG))
        colour = make.metal * _texture(random, _ALONG / half_length, _ACROSS / half_width, 0.35)
        sheet.stamp(_stamp(inside, colour), x + way * half_length, y, log_uniform(random, 0.6, 1.6))
        x += 2 * way * half_length
        if happens(random, 0.25):  # The conductor, or a long link.
            ends = sheet.place(x, y), sheet.place(way * 20, y + random.normal(0, 2))
            cv2.line(sheet.pixels, *ends, (*make.metal, 1), int(random.integers(3, 10)))
            return


def _draw_ring(random: Generator, sheet: _Sheet, x: float, y: float) -> None:
    half_axes = round(log_uniform(random, 0.05, 3) * _UNIT), round(random.uniform(1.1, 2.3) * _UNIT)
    colour, width = (*[random.uniform(0.05, 0.9)] * 3, 1), int(random.integers(3, 10))
    cv2.ellipse(sheet.pixels, sheet.place(x, y), half_axes, random.normal(0, 10), 0, 360, colour, width)


def _stamp(inside: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """`inside` is each pixel's distance from the outline, negative outside."""
    cover = np.clip(inside * _UNIT + 0.5, 0, 1)[..., None]
    return np.dstack([colour * cover, cover]).astype(np.float32)


def _texture(random: Generator, u: np.ndarray, v: np.ndarray, strength: float) -> np.ndarray:
    """Smooth random shading around 1, for u and v from -1 to 1."""
    cells = random.normal(0, 1, (random.integers(2, 7), random.integers(2, 6), 1)) + random.normal(0, 0.15, 3)
    fine = cv2.resize(np.exp(strength * cells).astype(np.float32), (32, 32))
    columns, rows = ((share * 15 + 15.5).astype(np.float32) for share in (u, v))
    return cv2.remap(fine, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
