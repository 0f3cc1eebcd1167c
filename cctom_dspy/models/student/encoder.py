"""DeBERTa-v3 with a low-rank adapter and the student's heads.

The forward pass is our own because the student needs what transformers' lacks: options that share one pass without
seeing each other, and position projections that are computed once instead of in every call.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby

import torch
from torch import Tensor, nn
from torch.nn import functional

from cctom_dspy.models.student.int8 import Rounded
from cctom_dspy.models.student.layout import Layout, lay_out
from cctom_dspy.models.student.passes import Pass
from cctom_dspy.models.student.tasks import COMPARE, MINDS, PERCEIVE
from cctom_dspy.theory.items import INT8

WIDTH, HEADS, LAYERS = 768, 12, 12
FROZEN, RANK = 4, 16
_EPSILON = 1e-7
# The question's minds show long before the last layer.
MINDS_DEPTH = 8


class Linear(nn.Module):
    """A frozen layer. Its adapter is trained beside it, and merged into it for inference."""

    weight: Tensor
    bias: Tensor

    def __init__(self, base: Mapping[str, Tensor], names: Sequence[str], rank: int) -> None:
        super().__init__()
        for kind in ("weight", "bias"):
            self.register_buffer(kind, torch.cat([base[f"{name}.{kind}"] for name in names]).float(), persistent=False)
        self.rounded: Rounded | None = None
        outputs, inputs = self.weight.shape
        self.down = nn.Parameter(torch.randn(rank, inputs) / math.sqrt(3 * inputs)) if rank else None
        self.up = nn.Parameter(torch.zeros(outputs, rank)) if rank else None

    def forward(self, values: Tensor) -> Tensor:
        result = self.rounded(values) if self.rounded else functional.linear(values, self.weight, self.bias)
        if self.down is None or self.up is None:
            return result
        return torch.addmm(result, values @ self.down.to(values.dtype).T, self.up.to(values.dtype).T, alpha=2)

    def merge(self) -> None:
        if self.down is not None and self.up is not None:
            self.weight, self.down, self.up = self.weight + 2 * (self.up @ self.down).detach(), None, None


class Norm(nn.Module):
    weight: Tensor
    bias: Tensor

    def __init__(self, base: Mapping[str, Tensor], name: str) -> None:
        super().__init__()
        for kind in ("weight", "bias"):
            self.register_buffer(kind, base[f"{name}.LayerNorm.{kind}"].float(), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return functional.layer_norm(values, (WIDTH,), self.weight, self.bias, _EPSILON)


class Layer(nn.Module):
    far_queries: Tensor
    far_keys: Tensor

    def __init__(self, base: Mapping[str, Tensor], index: int, distances: Tensor) -> None:
        super().__init__()
        at, rank = f"deberta.encoder.layer.{index}", RANK * (index >= FROZEN)
        self.attend = Linear(base, [f"{at}.attention.self.{n}_proj" for n in ("query", "key", "value")], 2 * rank)
        self.gather = Linear(base, [f"{at}.attention.output.dense"], rank)
        self.widen = Linear(base, [f"{at}.intermediate.dense"], rank)
        self.narrow = Linear(base, [f"{at}.output.dense"], rank)
        self.first, self.second = Norm(base, f"{at}.attention.output"), Norm(base, f"{at}.output")
        projected = functional.linear(distances, self.attend.weight[: 2 * WIDTH], self.attend.bias[: 2 * WIDTH])
        queries, keys = projected.view(-1, 2, HEADS, WIDTH // HEADS).permute(1, 2, 3, 0) / math.sqrt(3 * WIDTH // HEADS)
        self.register_buffer("far_queries", queries.contiguous(), persistent=False)
        self.register_buffer("far_keys", keys.contiguous(), persistent=False)

    def forward(self, hidden: Tensor, layouts: Sequence[Layout]) -> Tensor:
        each = self.attend(hidden).split([len(layout.ids) for layout in layouts])
        mixed = torch.cat([self._attention(*pair) for pair in zip(each, layouts, strict=True)])
        hidden = self.first(hidden + self.gather(mixed))
        result: Tensor = self.second(hidden + self.narrow(functional.gelu(self.widen(hidden))))
        return result

    def _attention(self, projected: Tensor, layout: Layout) -> Tensor:
        query, key, value = projected.view(len(projected), 3, HEADS, -1).permute(1, 2, 0, 3).contiguous()
        apart = layout.apart.expand(HEADS, -1, -1, -1)
        shape = (*apart.shape[:3], -1)
        scores = (query @ self.far_keys[:, :, layout.used]).view(shape).gather(-1, apart) + layout.mask
        scores = scores + (key @ self.far_queries[:, :, layout.used]).view(shape).gather(-1, apart.mT).mT
        query, key, value, scores = (each.reshape(shape).flatten(0, 1) for each in (query, key, value, scores))
        scores = torch.baddbmm(scores, query, key.mT, alpha=1 / math.sqrt(3 * WIDTH // HEADS))
        return (scores.softmax(-1) @ value).view(HEADS, len(projected), -1).transpose(0, 1).reshape(-1, WIDTH)


class Encoder(nn.Module):
    """Its ``state_dict`` is the adapter and the new heads alone."""

    def __init__(self, base: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.words = base["deberta.embeddings.word_embeddings.weight"]
        self.embedded = Norm(base, "deberta.embeddings")
        distances = Norm(base, "deberta.encoder")(base["deberta.encoder.rel_embeddings.weight"].float())
        self.layers = nn.ModuleList(Layer(base, index, distances) for index in range(LAYERS))
        self.pool, self.entail = Linear(base, ["pooler.dense"], RANK), Linear(base, ["classifier"], 0)
        self.mark = nn.Parameter(0.1 * torch.randn(WIDTH))
        self.perceive, self.tag, self.chain = nn.Linear(WIDTH, 1), nn.Linear(WIDTH, 3), nn.Linear(WIDTH, 4)

    @property
    def pads(self) -> bool:
        return bool(self.mark.is_cuda)

    def compute_in(self, precision: str, training: bool = False) -> None:
        """The trained parameters stay in float32. With int8, all but the large products is in bfloat16."""
        if precision == INT8:
            for layer in self.layers:
                for each in (each for each in layer.children() if isinstance(each, Linear)):
                    # The inputs of the narrowing layer have outliers that int8 cannot hold.
                    forward = each is not layer.narrow
                    each.rounded = Rounded(each.weight, each.bias, forward, training and each.down is not None)
        dtype = torch.float32 if precision == "float32" else torch.bfloat16
        for module in self.modules():
            for name, buffer in module.named_buffers(recurse=False):
                setattr(module, name, buffer.to(dtype) if buffer.is_floating_point() else buffer)

    def forward(self, passes: Sequence[Pass], depth: int) -> Tensor:
        """The mean of the last layer over each span. The shortest pass must come first."""
        like = self.embedded.weight
        # A CPU is spared the padding. A GPU would idle on one sequence, so it gets those of like length at once.
        groups = groupby(enumerate(passes), lambda each: len(each[1].tokens.ids).bit_length() if self.pads else each[0])
        layouts = [lay_out([each.tokens for _, each in group], like) for _, group in groups]
        hidden = self.embedded(self.words[[token for layout in layouts for token in layout.ids]].to(like))
        marks = torch.tensor([mark for layout in layouts for mark in layout.marks]).to(like)[:, None]
        for index, layer in enumerate(self.layers[:depth]):
            hidden = layer(hidden + marks * self.mark.to(like) if index == FROZEN else hidden, layouts)
        starts = accumulate((length for layout in layouts for length in layout.lengths), initial=0)
        spans = [range(at + a, at + b) for at, each in zip(starts, passes, strict=False) for a, b in _spans(each)]
        rows, offsets = [row for span in spans for row in span], list(accumulate(map(len, spans[:-1]), initial=0))
        indices = torch.tensor([*rows, *offsets], device=like.device)
        return functional.embedding_bag(indices[: len(rows)], hidden.float(), indices[len(rows) :], mode="mean")

    def logits(self, passes: Sequence[Pass]) -> list[Tensor]:
        """One flat tensor on the CPU for each pass, as ``Pass`` describes."""
        order = sorted(range(len(passes)), key=lambda at: (passes[at].head == MINDS, len(passes[at].tokens.ids)))
        ordered = [passes[at] for at in order]
        depths = groupby(ordered, lambda each: MINDS_DEPTH if each.head == MINDS else LAYERS)
        pooled = torch.cat([self(list(group), depth) for depth, group in depths])
        # The base model's own head: entailed, neutral, contradicted.
        verdicts = self.entail(functional.gelu(self.pool(pooled.to(self.pool.weight)))).float()
        # Every head on every span is cheaper than a call for each pass.
        table = torch.cat([self.perceive(pooled), verdicts, self.tag(pooled), self.chain(pooled)], 1).cpu()
        found = dict(zip(order, table.split([len(_spans(each)) for each in ordered]), strict=True))
        return [_own(each.head, found[at]) for at, each in enumerate(passes)]


def _spans(given: Pass) -> Sequence[tuple[int, int]]:
    """What a question asks for is read from the whole of it."""
    return [(0, len(given.tokens.ids)), *given.spans] if given.head == MINDS else given.spans


def _own(head: str, table: Tensor) -> Tensor:
    seen, verdicts, tags, kinds = table.tensor_split([1, 4, 7], 1)
    if head == MINDS:
        return torch.cat([kinds[0], tags[1:].flatten()])
    if head == PERCEIVE:
        return seen.flatten()
    return verdicts[0] if head == COMPARE else verdicts[:, 0] - verdicts[:, 1:].logsumexp(-1)
