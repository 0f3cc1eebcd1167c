"""Gather the calls of many threads into batches."""

import math
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(eq=False)
class _Job:
    kind: Hashable
    size: int
    payload: Any
    taken: bool = False
    done: bool = False
    result: Any = None
    error: BaseException | None = None


class Batcher:
    """Runs at most ``workers`` batches at a time, on the callers' own threads, so nothing outlives its users.

    ``run(kind, payloads)`` returns one result for each payload. A batch holds jobs of one kind whose padded size stays
    within the ``budget`` of the job that leads it.
    """

    def __init__(self, run: Callable[[Any, list[Any]], Sequence[Any]], workers: int) -> None:
        self._run = run
        self._workers = workers
        self._running: list[list[_Job]] = []
        self._waiting: list[_Job] = []
        self._changed = threading.Condition()

    def submit(self, kind: Hashable, size: int, budget: int, payload: Any, linger: float = 0.0) -> Any:
        """With every worker idle, a batch waits until no job has come for ``linger`` seconds."""
        job = _Job(kind, size, payload)
        with self._changed:
            self._waiting.append(job)
            try:
                self._changed.wait_for(lambda: job.done or self._may_lead(job))
                seen = 0
                while linger and not (job.done or self._running) and seen < len(self._waiting):
                    seen = len(self._waiting)
                    self._changed.wait(linger)
            except BaseException:
                self._waiting = [other for other in self._waiting if other is not job]
                self._changed.notify_all()
                raise
            batch = [] if job.done else self._take(job, budget)
        if batch:
            self._finish(batch)
        if job.error:
            raise job.error
        return job.result

    def _may_lead(self, job: _Job) -> bool:
        return not job.taken and len(self._running) < self._workers and self._waiting[0] is job

    def _take(self, first: _Job, budget: int) -> list[_Job]:
        # Padding is wasted work, so a batch takes only jobs of about its leader's size, the nearest first.
        near = [job for job in self._waiting if job.kind == first.kind and abs(job.size - first.size) <= first.size / 4]
        # More than a fair share would leave the other workers idle at the end of a run.
        share = math.ceil((len(self._waiting) + sum(map(len, self._running))) / self._workers)
        batch: list[_Job] = []
        for job in sorted(near, key=lambda job: abs(job.size - first.size))[:share]:
            if batch and max(other.size for other in (*batch, job)) * (len(batch) + 1) > budget:
                break
            job.taken = True
            batch.append(job)
        self._waiting = [job for job in self._waiting if not job.taken]
        self._running.append(batch)
        self._changed.notify_all()
        return batch

    def _finish(self, batch: list[_Job]) -> None:
        try:
            for job, result in zip(batch, self._run(batch[0].kind, [job.payload for job in batch]), strict=True):
                job.result = result
        except BaseException as error:
            for job in batch:
                job.error = error
        with self._changed:
            for job in batch:
                job.done = True
            self._running.remove(batch)
            self._changed.notify_all()
