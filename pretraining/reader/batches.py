"""From stored strips to what the reader will meet, with its targets. A whole batch at once, on the strips' device."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

from insulator_plugins.imaging.strips import COLUMN_WIDTH, DISC_RADIUS, OFFSET_UNIT, STRIP_HEIGHT, Output
from pretraining.reader.strips import HEIGHT, NOWHERE, RADIUS, WIDTH, Disc

STRIP_WIDTH = 192
_ROUGH_SHARE = 0.27  # Cut as badly as a first guess from a box would be.
_ASKEW_SHARE, _EMPTY_SHARE = 0.04, 0.04  # Cut across the string, or with none. Both count as no string.
_COARSE_SHARE = 0.3  # From strings of few pixels.
_STEEPEST_TILT = 1.15  # Beyond it, the discs hide a gap between them.
_BARS = 4


class Batch(NamedTuple):
    pictures: Tensor  # (strips, 3, STRIP_HEIGHT, STRIP_WIDTH)
    targets: Tensor  # (strips, len(Output), columns)
    weights: Tensor  # Likewise.

    def upside_down(self) -> "Batch":
        targets = self.targets.clone()
        targets[:, Output.OFFSET] *= -1
        return Batch(self.pictures.flip(2), targets, self.weights)

    def mirrored(self) -> "Batch":
        targets = self.targets.flip(2)
        targets[:, Output.CAPS_LEFT] = 1 - targets[:, Output.CAPS_LEFT]
        return Batch(self.pictures.flip(3), targets, self.weights.flip(2))


class _Cut(NamedTuple):
    """Where each strip lies in its stored one. Points of a strip count from its middle."""

    linear: Tensor  # (strips, 2, 2), from the stored pixels to the strip's,
    inverse: Tensor
    origin: Tensor  # and the stored point that lands in its middle.
    scale: Tensor
    is_mirrored: Tensor
    is_askew: Tensor


class Augmenter:
    """Each call gives a new batch of `size` strips from what `load_shards` returned."""

    def __init__(self, stored: dict[str, Tensor], size: int) -> None:
        self.stored, self.size, self.device = stored, size, stored["layers"].device
        self.rows = torch.arange(size, device=self.device)
        self.x, self.y = (
            torch.arange(side, device=self.device) + 0.5 - side / 2 for side in (STRIP_WIDTH, STRIP_HEIGHT)
        )
        self.points = torch.stack(torch.meshgrid(self.x, self.y, indexing="xy"), -1)
        is_rendered = stored["is_rendered"].float()
        self.chances = is_rendered / is_rendered.sum() + (1 - is_rendered) / (1 - is_rendered).sum()

    def __call__(self) -> Batch:
        picks = torch.multinomial(self.chances, self.size, replacement=True)
        strings = self.stored["discs"][picks]
        cut = self._cut(strings)
        source = torch.einsum("hwj,bij->bhwi", self.points, cut.inverse) + cut.origin[:, None, None]
        layers = self.stored["layers"][picks].float()
        sampled = grid_sample(layers, _shares(source, WIDTH, HEIGHT), padding_mode="border", align_corners=False) / 255
        is_empty = self._happens(_EMPTY_SHARE)
        is_drawn = _each(~is_empty) & ((source[..., 1] - HEIGHT / 2).abs() < HEIGHT / 2)[:, None]
        light, through = 2 * sampled[:, :3].square() * is_drawn, torch.where(is_drawn, sampled[:, 3:], 1)

        pictures, clear = self._behind_bars(*self._laid_over_backgrounds(light, through, cut.is_askew))
        shade = self._blotches(2, 8, self._uniform(0, 0.4))
        pictures = (pictures * shade).clamp(1e-4, 1) ** _each(self._uniform(0.35, 0.7))
        haze = _each(self._uniform(0, 0.6) * self._happens(0.2))
        pictures = self._photographed(pictures * (1 - haze) + haze * _each(self._uniform(0.4, 0.9)))

        discs = self._nearest_string(strings, cut)
        in_photo = self._in_photo(discs) & ((source[..., 0] - WIDTH / 2).abs() < WIDTH / 2)[:, None]
        beyond = self._uniform(0, 1, 3)[..., None, None] * _each(self._happens(0.5))
        targets, weights = self._targets(picks, discs, cut, clear, in_photo, ~(is_empty | cut.is_askew))
        return Batch(torch.where(in_photo, pictures, beyond), targets, weights)

    def _cut(self, strings: Tensor) -> _Cut:
        is_rough, is_askew = self._happens(_ROUGH_SHARE), self._happens(_ASKEW_SHARE)
        radius = DISC_RADIUS * self._normal(torch.where(is_rough, 0.45, 0.13)).exp()
        scale = radius.clamp(4.5, 28) / RADIUS
        angle = self._normal(torch.where(is_rough, 0.12, 0.02))
        angle = torch.where(is_askew, self._uniform(0.55, math.pi - 0.55), angle)
        mirror = torch.where(self._uniform(0, 1, 2) < 0.5, -1.0, 1.0)
        stretch, shear, cos, sin = self._uniform(0.85, 1.15), self._normal(0.08), angle.cos(), angle.sin()
        a, b, c, d = cos * stretch, cos * shear - sin, sin * stretch, sin * shear + cos
        sizes = mirror * scale[:, None]
        linear = torch.stack([a, b, c, d], 1).view(-1, 2, 2) * sizes[:, None]
        inverse = torch.stack([d, -b, -c, a], 1).view(-1, 2, 2) / (sizes * stretch[:, None])[:, :, None]

        x = WIDTH / 2 + self._uniform(-1, 1) * (WIDTH - STRIP_WIDTH / scale).clamp(min=0) / 2
        aimed_at = strings[self.rows, self._happens(0.4).long()]
        y = aimed_at[self.rows, (aimed_at[..., Disc.X] - x[:, None]).abs().argmin(1), Disc.Y]
        shift = self._normal(torch.where(is_rough, 8.0, 1.8)) / scale
        return _Cut(linear, inverse, torch.stack([x, y + shift], 1), scale, mirror[:, 0] < 0, is_askew)

    def _nearest_string(self, strings: Tensor, cut: _Cut) -> Tensor:
        """The discs of the twin that is nearer to the strip's middle, in the strip's pixels."""
        exists = strings[..., Disc.X] < NOWHERE
        places = torch.einsum("bsdj,bij->bsdi", strings[..., :2] - cut.origin[:, None, None], cut.linear)
        discs = torch.cat([places, strings[..., 2:]], -1)
        discs[..., Disc.X] = torch.where(exists, places[..., 0], NOWHERE)
        discs[..., Disc.RADIUS] *= cut.scale[:, None, None]
        discs[..., Disc.END] *= torch.where(cut.is_mirrored, -1, 1)[:, None, None]
        middle = discs[..., Disc.X].abs().argmin(2, keepdim=True)
        return discs[self.rows, discs[..., Disc.Y].gather(2, middle)[..., 0].abs().argmin(1)]

    def _laid_over_backgrounds(self, light: Tensor, through: Tensor, is_askew: Tensor) -> tuple[Tensor, Tensor]:
        """Some in patchy shade, and some with another string across them. Also how much of each pixel is clear."""
        patches = (4 * (self._blotches(4, 20, self._uniform(0.5, 1)) - 1)).clamp(0, 1)
        light = self._recoloured(light) * (1 - patches * _each(self._uniform(0.4, 0.85) * self._happens(0.25)))
        other = torch.multinomial(is_askew + 1e-6, self.size, replacement=True)
        other_light, other_through = light[other], through[other]
        is_behind, is_in_front = (_each(self._happens(0.05) & is_askew[other]) for _ in range(2))
        pictures = self._recoloured(self._backgrounds())
        pictures = torch.where(is_behind, pictures * other_through + other_light, pictures) * through + light
        pictures = torch.where(is_in_front, pictures * other_through + other_light, pictures)
        return pictures, torch.where(is_in_front, (other_through.mean(1, keepdim=True) > 0.8).float(), 1)

    def _backgrounds(self) -> Tensor:
        """In linear light. Some are plain, and some have a grain as sharp and as large as the discs."""
        stored = self.stored["backgrounds"]
        picked = stored[torch.randint(len(stored), (self.size,), device=self.device)].float()
        zoom = self._uniform(0.6, 1.6)[:, None] * torch.where(self._uniform(0, 1, 2) < 0.5, -1, 1)
        middle = torch.stack([self._uniform(0.3, 0.7) * WIDTH, self._uniform(0.4, 0.6) * HEIGHT], 1)
        grid = _shares(self.points * zoom[:, None, None] + middle[:, None, None], WIDTH, HEIGHT)
        pictures = grid_sample(picked, grid, padding_mode="reflection", align_corners=False) / 255
        is_plain = self._happens(0.15)
        plain = pictures * _each(self._uniform(0, 0.3)) + self._uniform(0.4, 0.9, 3)[..., None, None]
        pictures = torch.where(_each(is_plain), plain, pictures)
        is_grainy = self._happens(0.45) & ~is_plain
        for rows in (9, 17, 32):
            pictures = pictures * self._blotches(rows, 4 * rows, self._uniform(0, 0.27) * is_grainy)
        return pictures.square()

    def _recoloured(self, pictures: Tensor) -> Tensor:
        same = torch.eye(3, device=self.device)
        order = torch.where(self._happens(0.3)[:, None, None], same[self._uniform(0, 1, 3).argsort(1)], same)
        saturation = self._uniform(0, 1.5)[:, None, None]
        mixing = saturation * order * self._uniform(0.8, 1.25, 3)[..., None] + (1 - saturation) / 3
        mixing = mixing * self._uniform(-0.7, 0.7).exp()[:, None, None]
        return (mixing @ pictures.flatten(2)).view(-1, 3, STRIP_HEIGHT, STRIP_WIDTH).clamp(min=0)

    def _behind_bars(self, pictures: Tensor, clear: Tensor) -> tuple[Tensor, Tensor]:
        """Steel and conductors across some strips, and their shadows."""
        is_crossed, steel = self._happens(0.42), self._uniform(0.03, 0.8)
        for _ in range(_BARS):
            angle, half_width = _each(self._uniform(-1.45, 1.45)), _each(self._uniform(-0.3, 2.7).exp())
            along = self.x - _each(self._uniform(-0.5, 0.5)) * STRIP_WIDTH
            across = (along * angle.cos() + self.y[:, None] * angle.sin()) / half_width
            cover = ((1 - across.abs()) * half_width + 0.5).clamp(0, 1) * _each(is_crossed & self._happens(0.45))
            faces = torch.where(across < _each(self._uniform(-1, 1)), _each(self._normal(0.5).exp()), 1)
            colour = faces * (steel[:, None] * self._uniform(0.85, 1.15, 3))[..., None, None]
            is_shadow = _each(self._happens(0.2))
            pictures = torch.lerp(pictures, torch.where(is_shadow, 0.3 * pictures, colour), cover)
            clear = clear * (1 - cover * ~is_shadow)
        return pictures, clear

    def _photographed(self, pictures: Tensor) -> Tensor:
        """Through a camera whose pixels are up to four of the strip's, with its blur, sharpening and noise."""
        is_coarse = self._happens(_COARSE_SHARE)
        spacing = torch.where(is_coarse, self._uniform(0.2, 1.35).exp(), 1)[:, None, None]
        sharpening = self._uniform(0, 0.9)[:, None, None]
        down, up = [], []
        for side in (STRIP_HEIGHT, STRIP_WIDTH):
            pixels = torch.arange(side, device=self.device)
            distance = pixels / spacing - pixels[:, None]  # In the camera's pixels, with a row for each of them.
            blur = torch.where(is_coarse, self._uniform(-1.1, -0.35), self._uniform(-1.2, 0.35)).exp()[:, None, None]
            fine, soft = (_gaussian(distance, variance) for variance in (blur**2, blur**2 + 1.7))
            down.append((fine + sharpening * (fine - soft))[:, None])
            up.append((1 - distance.abs()).clamp(min=0)[:, None])
        taken = down[0] @ pictures @ down[1].mT
        taken = taken + torch.randn_like(taken[:, :1]) * _each(self._uniform(0, 0.03))
        return (up[0].mT @ taken @ up[1]).clamp(0, 1)

    def _in_photo(self, discs: Tensor) -> Tensor:
        """The photo's edges cut some strips short, and run along others."""
        middle = discs[self.rows, discs[..., Disc.X].abs().argmin(1)]
        is_cut, is_narrow = self._happens(0.16), self._happens(0.12)
        inside = torch.ones(self.size, 1, STRIP_HEIGHT, STRIP_WIDTH, dtype=torch.bool, device=self.device)
        for side in (-1, 1):
            along = side * self.x + self.y[:, None] * _each(self._normal(0.6) * self._happens(0.6))
            inside &= (along < _each(self._uniform(20, 96))) | _each(~(is_cut & self._happens(0.6)))
            across = side * (self.y[:, None] - _each(middle[:, Disc.Y]))
            inside &= (across < _each(middle[:, Disc.RADIUS] * self._uniform(0.7, 1.5))) | _each(~is_narrow)
        return inside

    def _targets(
        self, picks: Tensor, discs: Tensor, cut: _Cut, clear: Tensor, in_photo: Tensor, has_string: Tensor
    ) -> tuple[Tensor, Tensor]:
        is_rod, is_rendered = (self.stored[name][picks, None] for name in ("is_rod", "is_rendered"))
        tilt = self.stored["tilt"][picks, None].float()
        x, y, radius, missing, seen, end = discs.unbind(2)
        exists = x < NOWHERE
        first, last = x.amin(1, keepdim=True), torch.where(exists, x, -NOWHERE).amax(1, keepdim=True)
        pitch = ((last - first) / (exists.sum(1, keepdim=True) - 1).clamp(min=1)).clamp(min=1)

        shown = clear * in_photo
        seen = seen * _mean_along(shown, x - pitch / 2, x + pitch / 2, y)
        shows_gap = (missing > 0) & (seen >= 0.4) & (tilt < _STEEPEST_TILT)
        is_end = (end != 0) & (_mean_along(shown, x, x + 1.3 * end * radius, y) > 0.7)

        columns = self.x.view(-1, COLUMN_WIDTH).mean(1).expand(self.size, -1)
        distance, nearest = (columns[..., None] - x[:, None]).abs().min(2)

        def here(of_discs: Tensor) -> Tensor:
            return of_discs.gather(1, nearest)

        on_string = (columns > first - pitch / 2) & (columns < last + pitch / 2) & has_string[:, None]
        on_string &= (here(y).abs() < 22) & (_mean_along(in_photo.float(), columns, columns, here(y)) > 0.5)
        counts = has_string[:, None] & (here(y).abs() < 22)
        narrow = (-0.5 * (distance / (pitch / 6).clamp(min=1.3)) ** 2).exp()
        wide = (-0.5 * (distance / (pitch / 3).clamp(min=2.5)).clamp(max=5) ** 4).exp()
        is_unsure = here((missing > 0) & ~shows_gap) & on_string
        always = torch.ones_like(on_string)
        pairs = {  # Each output's target, and where it counts.
            Output.DISC: (narrow * (1 - here(missing)) * on_string, ~is_rod & ~is_unsure),
            Output.GAP: (wide * here(shows_gap) * on_string, ~is_unsure),
            Output.STRING: (on_string, always),
            Output.END: (wide * here(is_end) * counts, always),
            Output.HIDDEN: (1 - here(seen), on_string),
            Output.ROD: (is_rod, on_string),
            Output.CAPS_LEFT: (~cut.is_mirrored[:, None], on_string & is_rendered & ~is_rod),
            Output.OFFSET: (here(y) / OFFSET_UNIT, on_string),
            Output.LOG_RADIUS: ((here(radius) / DISC_RADIUS).log(), on_string),
            Output.TILT: (tilt, on_string & is_rendered),
        }
        targets, weights = (
            torch.stack([pairs[output][part].float().expand_as(columns) for output in Output], 1) for part in (0, 1)
        )
        return targets, weights

    def _blotches(self, rows: int, columns: int, strength: Tensor) -> Tensor:
        cells = torch.randn(self.size, 1, rows, columns, device=self.device) * _each(strength)
        return interpolate(cells, (STRIP_HEIGHT, STRIP_WIDTH), mode="bilinear").exp()

    def _uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(self.size, *shape, device=self.device).uniform_(low, high)

    def _normal(self, spread: float | Tensor) -> Tensor:
        return torch.randn(self.size, device=self.device) * spread

    def _happens(self, share: float) -> Tensor:
        return self._uniform(0, 1) < share


def _each(values: Tensor) -> Tensor:
    """One value for each picture, shaped to broadcast over it."""
    return values[:, None, None, None]


def _gaussian(distance: Tensor, variance: Tensor) -> Tensor:
    """Weights that sum to 1 along the last axis. The floor keeps out denormal numbers, which are slow on a CPU."""
    return (-0.5 * distance.square() / variance).clamp(min=-20).softmax(-1)


def _shares(points: Tensor, width: int, height: int) -> Tensor:
    """From pixels to the coordinates of `grid_sample`."""
    return torch.stack([2 * points[..., 0] / width - 1, 2 * points[..., 1] / height - 1], -1)


def _mean_along(masks: Tensor, start: Tensor, stop: Tensor, y: Tensor) -> Tensor:
    """Of each strip's mask, over level lines that are given from the strip's middle."""
    x = torch.lerp(start[..., None], stop[..., None], torch.linspace(0, 1, 9, device=masks.device))
    points = torch.stack([x + STRIP_WIDTH / 2, y[..., None].expand_as(x) + STRIP_HEIGHT / 2], -1)
    grid = _shares(points, STRIP_WIDTH, STRIP_HEIGHT)
    return grid_sample(masks, grid, padding_mode="border", align_corners=False)[:, 0].mean(2)
