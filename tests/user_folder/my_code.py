"""Blocks and losses as authors write them. The `user_file` fixture copies this into a test's working folder."""

from functools import partial

import torch
from torch import nn

from insulator_plugins.detection.box_losses import nwd_loss


class Gate(nn.Module):
    def __init__(self, channel=512, reduction=4):
        super().__init__()
        # Declared in another order than they run, which folding by position would get wrong.
        self.reduce = nn.Conv2d(channel, channel // reduction, 1)
        self.norm = nn.BatchNorm2d(channel // reduction)
        self.expand = nn.Conv2d(channel // reduction, channel, 1)

    def forward(self, x):
        halves = x.view(x.shape[0] * 2, -1, x.shape[2], x.shape[3])  # fails on a channels-last map
        return halves.view(x.shape) * self.expand(self.norm(self.reduce(x).relu())).sigmoid()


class Project(nn.Conv2d):
    def __init__(self, inp, oup, k=1, s=1):
        super().__init__(inp, oup, k, s, k // 2)


class Stack(nn.Sequential):
    def __init__(self, c1, c2, n=1, bias=True):
        super().__init__(*(nn.Conv2d(c, c2, 1, bias=bias) for c in [c1] + [c2] * (n - 1)))


class Halve(nn.Conv2d):
    def __init__(self, whatever):
        super().__init__(whatever, whatever // 2, 1)


class Sharpen(nn.Module):
    def __init__(self, factor=2.0):
        super().__init__()
        self.factor = factor

    def forward(self, x):
        return x * self.factor


class Join(nn.Module):
    def __init__(self, dim=1):
        super().__init__()
        self.dim = dim

    def forward(self, maps):
        return torch.cat(maps, self.dim)


class Levels(nn.Module):
    def __init__(self, in_channels):
        super().__init__()
        self.convs = nn.ModuleList(nn.Conv2d(c, 24, 1) for c in in_channels)

    def forward(self, maps):
        return tuple(conv(x) for conv, x in zip(self.convs, maps, strict=True))


class Unpicklable(nn.Identity):
    def __init__(self):
        super().__init__()
        self.act = lambda x: x


def l1(boxes, wanted):
    return (boxes - wanted).abs().sum(dim=1)


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("factor", torch.tensor(2.0))

    def forward(self, boxes, wanted):
        return self.factor * l1(boxes, wanted)[:, None]


class Learnt(Scaled):
    def __init__(self):
        super().__init__()
        self.power = nn.Parameter(torch.ones(1))


wide_nwd = partial(nwd_loss, constant=50)


def averaged(boxes, wanted):
    return l1(boxes, wanted).mean()


def similarity(boxes, wanted):
    return 1 - nwd_loss(boxes, wanted)


def detached(boxes, wanted):
    return l1(boxes.detach(), wanted)
