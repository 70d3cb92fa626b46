import torch
from torch import nn


class CoordAtt(nn.Module):
    """Coordinate attention (Hou et al., 2021): one gate for each row, and one for each column."""

    def __init__(self, channels, reduction=32):
        super().__init__()
        hidden = max(channels // reduction, 8)
        self.squeeze = nn.Sequential(nn.Conv1d(channels, hidden, 1), nn.BatchNorm1d(hidden), nn.Hardswish())
        self.by_row = nn.Conv1d(hidden, channels, 1)
        self.by_column = nn.Conv1d(hidden, channels, 1)

    def forward(self, x):
        rows, columns = self.squeeze(torch.cat([x.mean(3), x.mean(2)], dim=2)).split(x.shape[2:], dim=2)
        return x * self.by_row(rows).sigmoid()[..., None] * self.by_column(columns).sigmoid()[:, :, None]
