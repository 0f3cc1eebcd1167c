"""Sequences that go through attention together: how far apart their tokens are, and which may see which."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from cctom_dspy.models.student.passes import SHARED, Tokens

_BUCKETS, _REACH, _PADDING = 256, 512, -1


class Layout(NamedTuple):
    """``ids`` and ``marks`` hold the sequences end to end, padded to the equal ``lengths``.

    ``apart`` is each pair of tokens' row within the ``used`` rows of the distance table.
    """

    ids: Sequence[int]
    marks: Sequence[int]
    lengths: Sequence[int]
    apart: Tensor
    used: slice
    mask: Tensor


def lay_out(group: Sequence[Tokens], like: Tensor) -> Layout:
    length = max(len(each.ids) for each in group)

    def padded(field: str, padding: int = 0) -> list[int]:
        return [value for each in group for value in (*getattr(each, field), *[padding] * (length - len(each.ids)))]

    columns = torch.tensor([padded("positions"), padded("blocks", _PADDING)])
    far = min(int(columns[0].max()), _REACH)
    first, last = _buckets(columns.device)[[_REACH - far, _REACH + far]].tolist()
    positions, blocks = columns.to(like.device).view(2, len(group), length, 1)
    apart = _buckets(like.device)[(positions - positions.mT).clamp(-_REACH, _REACH) + _REACH] - first
    visible = ((blocks == blocks.mT) | (blocks == SHARED) | (blocks.mT == SHARED)) & (blocks.mT != _PADDING)
    mask = torch.where(visible, 0.0, -1e4).to(like)
    return Layout(padded("ids"), padded("marks"), [length] * len(group), apart, slice(first, last + 1), mask)


@cache
def _buckets(device: torch.device) -> Tensor:
    """DeBERTa's row of the distance table for each signed distance: exact when near, logarithmic when far."""
    distance, near = torch.arange(-_REACH, _REACH + 1), _BUCKETS // 2
    far = (torch.log(distance.abs().clamp(min=1) / near) / math.log((_REACH - 1) / near) * (near - 1)).ceil() + near
    bucket = torch.where(distance.abs() <= near, distance, far.long() * distance.sign())
    return (bucket + _BUCKETS).clamp(0, 2 * _BUCKETS - 1).to(device)
