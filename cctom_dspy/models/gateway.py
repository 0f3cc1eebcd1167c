"""The one door to a model: the cache, calls in flight, and the limit on calls."""

import json
import sqlite3
import threading
from concurrent.futures import Future
from dataclasses import asdict
from functools import cached_property
from typing import Any

import diskcache
from dspy._vendor.lm15.serde import config_to_dict
from dspy.lm15 import Message, Request, Response, Usage

from cctom_dspy.files import digest, home
from cctom_dspy.models.backend import Backend, Reply, chat_messages
from cctom_dspy.models.errors import CallLimitError, ModelError, ModelUnavailableError


class Gateway:
    """A DSPy engine. DSPy's own cache ignores the server, keeps empty replies and forgets token counts."""

    def __init__(self, name: str, backend: Backend, *, cache: bool, max_calls: int | None) -> None:
        self.name, self.backend, self.max_calls = name, backend, max_calls
        self.calls = 0
        # Optimizers swallow errors, so whoever ran one looks here afterwards.
        self.failures = 0
        self.last_failure: ModelError | None = None
        self.cached = cache
        self._lock = threading.Lock()
        self._in_flight: dict[str, Future[Reply]] = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Gateway":
        return self

    @property
    def scores(self) -> bool:
        return self.backend.scores

    @cached_property
    def identity(self) -> dict[str, Any]:
        return {"name": self.name, **self.backend.identity()}

    def switch(self, backend: Backend) -> None:
        self.backend = backend
        vars(self).pop("identity", None)

    @cached_property
    def _store(self) -> diskcache.Cache:
        # Texts stay inside SQLite, and nothing is pickled or evicted: a reply may have cost money.
        return diskcache.Cache(str(home() / "replies-1"), eviction_policy="none", disk_min_file_size=2**30)

    def complete(self, request: Request) -> Response:
        try:
            # A sampled reply is meant to differ each time.
            reuse = self.cached and not request.config.temperature
            reply, cached = self._through_cache(request) if reuse else (self._call(request), False)
        except ModelError as error:
            with self._lock:
                self.failures += 1
                self.last_failure = error
            raise
        return Response(
            id=None,
            model=request.model,
            message=Message.assistant(reply.text),
            finish_reason="length" if reply.truncated else "stop",
            usage=Usage(input_tokens=reply.input_tokens, output_tokens=reply.output_tokens),
            provider_data={"cached": cached, "logprobs": reply.logprobs, "sampling": reply.sampling},
        )

    def _through_cache(self, request: Request) -> tuple[Reply, bool]:
        key = digest([self.identity, chat_messages(request), config_to_dict(request.config)])
        mine: Future[Reply] = Future()
        with self._lock:
            first = self._in_flight.setdefault(key, mine)
        if first is not mine:
            return first.result(), True
        try:
            stored = self._store.get(key, retry=True)
            reply = Reply(**json.loads(stored)) if stored else self._call(request)
            if not stored:
                self._store.set(key, json.dumps(asdict(reply)), retry=True)
            mine.set_result(reply)
            return reply, bool(stored)
        except (sqlite3.Error, OSError) as error:
            failure = ModelUnavailableError(f"Cannot use the reply cache in {home()}: {error}.")
            mine.set_exception(failure)
            raise failure from error
        except BaseException as error:
            mine.set_exception(error)
            raise
        finally:
            with self._lock:
                del self._in_flight[key]

    def _call(self, request: Request) -> Reply:
        with self._lock:
            if self.max_calls is not None and self.calls >= self.max_calls:
                raise CallLimitError(f"Stopped at the limit of {self.max_calls} model calls. Run again to go on.")
            self.calls += 1
        return self.backend.complete(request)
