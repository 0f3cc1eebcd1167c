"""The training loop: it runs to a budget, spends its steps where the loss still is, and resumes after a kill."""

import json
import math
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader
from tqdm import tqdm

from cctom_dspy.files import write_atomically
from cctom_dspy.models.memory import keep_freed_memory
from cctom_dspy.models.student import weights
from cctom_dspy.models.student.encoder import Encoder
from cctom_dspy.models.student.tasks import MINDS, PERCEIVE
from cctom_dspy.optimize.finetune.lessons import Draw, Lesson
from cctom_dspy.theory.items import ASKS

_WARM_UP, _SAVE_EVERY = 25, 60
# The half of each adapter that starts at zero learns faster than the other.
_RATES = {"up": 7e-4, "down": 3e-4}
_HEAD_RATE = 1e-3
# An answer turns on the part in which twins differ. Who perceived the background is often a matter of taste.
_DECISIVE, _ORDINARY = 2.5, 0.8


class Source(NamedTuple):
    """``share`` is its part of the tokens while all sources are equally hard."""

    draw: Draw
    share: float = 1.0


class Settings(NamedTuple):
    """``pace`` scales the learning rate. ``unit`` is that of the budget: ``seconds`` or ``steps``.

    ``ahead`` draws each source in a forked process, since a GPU learns faster than one core makes lessons.
    ``shards`` splits each step among threads of one core each, since a CPU's cores share one small product badly.
    """

    seed: int = 0
    pace: float = 1.0
    step_tokens: int = 900
    shards: int = 1
    unit: str = "seconds"
    ahead: bool = False


@dataclass
class Progress:
    seconds: float = 0.0
    steps: int = 0
    tokens: dict[str, int] = field(default_factory=dict)
    losses: dict[str, float] = field(default_factory=dict)
    scores: list[float] = field(default_factory=list)


def _loss(lesson: Lesson, logits: Tensor) -> Tensor:
    targets = torch.tensor(lesson.targets)
    if lesson.given.head == PERCEIVE:
        weight = torch.tensor([_DECISIVE if flag else _ORDINARY for flag in lesson.decisive])
        each = functional.binary_cross_entropy_with_logits(logits, targets.float(), weight, reduction="sum")
        return each / math.sqrt(len(targets))
    if lesson.given.head == MINDS:
        tags = functional.cross_entropy(logits[len(ASKS) :].view(-1, 3), targets[1:], reduction="sum")
        return (functional.cross_entropy(logits[: len(ASKS)], targets[0]) + tags / 3) / 2
    return functional.cross_entropy(logits, targets[0], label_smoothing=0.02)


def _stream(draw: Draw, seed: str, ahead: bool) -> Iterator[Sequence[Lesson]]:
    def drawn(numbers: Sequence[int]) -> list[Sequence[Lesson]]:
        return [draw(random.Random(f"{seed}/{number}")) for number in numbers]

    endless: Any = range(10**12)
    forking: dict[str, Any] = {"num_workers": 1, "multiprocessing_context": "fork", "prefetch_factor": 8}
    return chain.from_iterable(DataLoader(endless, 8, collate_fn=drawn, **forking if ahead else {}))


def _dealt(batch: Sequence[tuple[str, Lesson]], count: int) -> list[list[tuple[str, Lesson]]]:
    """At most ``count`` shards, of about as many tokens each."""
    shards: list[list[tuple[str, Lesson]]] = [[] for _ in batch[:count]]
    for each in sorted(batch, key=lambda each: -each[1].size):
        min(shards, key=lambda shard: sum(lesson.size for _, lesson in shard)).append(each)
    return shards


class Trainer:
    """Keeps its state in ``folder``, and goes on from what it finds there."""

    def __init__(self, start: bytes | None, folder: Path, settings: Settings) -> None:
        keep_freed_memory()
        device, precision = weights.best_device()
        self.encoder: Encoder = weights.load_encoder(start).to(device)
        self.encoder.compute_in(precision, training=True)
        self._named = dict(self.encoder.named_parameters())
        rates = {name: settings.pace * _RATES.get(name.rpartition(".")[2], _HEAD_RATE) for name in self._named}
        groups = [
            {"params": [self._named[name] for name in rates if rates[name] == peak], "peak": peak}
            for peak in sorted(set(rates.values()))
        ]
        self._optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
        self._checkpoint, self._best = folder / "checkpoint.safetensors", folder / "best.safetensors"
        self._settings, self.progress = settings, Progress()
        self._threads = ThreadPoolExecutor(settings.shards, initializer=torch.set_num_threads, initargs=(1,))
        if self._checkpoint.exists():
            self._restore()

    def train(
        self,
        sources: Mapping[str, Source],
        budget: float,
        score: Callable[[bytes], float],
        checks: Sequence[float] = (0.5, 0.75, 1.0),
        progress: bool = True,
    ) -> bytes:
        """The adapter with the best ``score`` of those at the ``checks``, which are shares of the budget."""
        state, unit, owed = self.progress, self._settings.unit, dict.fromkeys(sources, 0.0)
        seed, ahead = f"{self._settings.seed}/{state.steps}", self._settings.ahead
        streams = {name: _stream(source.draw, f"{seed}/{name}", ahead) for name, source in sources.items()}
        form = "{desc}: {percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} {unit}{postfix}"
        spent = getattr(state, unit)
        with tqdm(
            total=budget, initial=spent, desc="finetune", unit=unit, bar_format=form, disable=not progress
        ) as bar:
            for share in checks[len(state.scores) :]:
                saved = state.seconds
                while spent < share * budget:
                    started = time.monotonic()
                    self._step(self._batch(sources, owed, streams), spent / budget)
                    state.seconds += time.monotonic() - started
                    spent = getattr(state, unit)
                    bar.set_postfix(loss=f"{sum(state.losses.values()) / len(state.losses):.2f}", refresh=False)
                    bar.update(min(spent, budget) - bar.n)
                    if state.seconds - saved > min(_SAVE_EVERY, state.seconds * budget / spent / 10):
                        saved = self._save()
                adapter = weights.adapter_of(self.encoder)
                state.scores.append(score(adapter))
                if state.scores[-1] == max(state.scores):
                    write_atomically(self._best, adapter)
                self._save()
        return self._best.read_bytes()

    def _batch(
        self, sources: Mapping[str, Source], owed: dict[str, float], streams: Mapping[str, Iterator[Sequence[Lesson]]]
    ) -> list[tuple[str, Lesson]]:
        """Sources take turns by tokens. One that is nearly learned gets fewer."""
        batch, total = [], 0
        while total < self._settings.step_tokens:
            name = min(owed, key=owed.__getitem__)
            drawn = next(streams[name])
            size = sum(lesson.size for lesson in drawn)
            owed[name] += max(size, 1) / (sources[name].share * math.sqrt(self.progress.losses.get(name, 1) + 0.02))
            self.progress.tokens[name] = self.progress.tokens.get(name, 0) + size
            batch += [(name, lesson) for lesson in drawn]
            total += size
        return batch

    def _learn(self, batch: Sequence[tuple[str, Lesson]]) -> list[float]:
        """Adds to the gradients, and gives each lesson's loss."""
        logits = self.encoder.logits([lesson.given for _, lesson in batch])
        losses = torch.stack([_loss(lesson, each) for (_, lesson), each in zip(batch, logits, strict=True)])
        (losses.sum() / 8).backward()
        return list(losses.tolist())

    def _step(self, batch: Sequence[tuple[str, Lesson]], elapsed: float) -> None:
        state, shards = self.progress, _dealt(batch, self._settings.shards)
        losses = list(self._threads.map(self._learn, shards) if len(shards) > 1 else map(self._learn, shards))
        torch.nn.utils.clip_grad_norm_(self._named.values(), 1.0)
        state.steps += 1
        schedule = min(state.steps / _WARM_UP, 1.0, (1 - elapsed) / 0.7)
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak"] * schedule
        self._optimizer.step()
        self._optimizer.zero_grad()
        for (name, lesson), loss in zip(chain(*shards), chain(*losses), strict=True):
            if lesson.given.head != MINDS or name not in state.losses:
                state.losses[name] = 0.99 * state.losses.get(name, 1.0) + 0.01 * loss

    def _save(self) -> float:
        tensors = {f"{name}/value": parameter.detach().cpu() for name, parameter in self._named.items()}
        for name, parameter in self._named.items():
            tensors |= {f"{name}/{key}": value.cpu() for key, value in self._optimizer.state[parameter].items()}
        write_atomically(self._checkpoint, save(tensors, {"progress": json.dumps(asdict(self.progress))}))
        return self.progress.seconds

    def _restore(self) -> None:
        with safe_open(self._checkpoint, "pt") as file:
            self.progress = Progress(**json.loads(file.metadata()["progress"]))
        for key, value in load_file(self._checkpoint).items():
            name, _, kind = key.partition("/")
            parameter = self._named[name]
            if kind == "value":
                parameter.data.copy_(value)
            else:
                self._optimizer.state[parameter][kind] = value.to(parameter.device, copy=True)
