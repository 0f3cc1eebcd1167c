"""Hosted models and OpenAI-compatible servers, with our policy on failures."""

import os
import re
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import dspy
from dspy._vendor.lm15.transports import ReadTimeout
from dspy.clients.backend_selection import resolve
from dspy.clients.call_result import response_text
from dspy.clients.engines.lm15_engine import LM15Engine, timeouts_for
from dspy.clients.errors import wrap_error
from dspy.clients.lm import _is_openai_reasoning_model
from dspy.lm15 import LM15Error, Request, Response, RouterConfig
from dspy.utils import exceptions as errors

from cctom_dspy.models import retry
from cctom_dspy.models.backend import Reply, chat_messages
from cctom_dspy.models.errors import ModelError, ModelSetupError, ModelUnavailableError, TooLongError
from cctom_dspy.models.secrets import redact

MAX_TOKENS = 1024
# Hidden reasoning counts against the limit; DSPy asks for at least this much for it.
REASONING_MAX_TOKENS = 16000
_NO_MONEY = re.compile("insufficient.(quota|balance)|credit.balance|exceeded your current quota|spend.limit", re.I)
_TOO_LONG = re.compile("context (length|size|window)|prompt is too long|maximum model length", re.I)
_UNREACHABLE = re.compile("refused|getaddrinfo|name or service|name resolution|nodename|unreachable|certificate", re.I)
_TOO_SLOW = "no reply came in time. If the model is slow, raise --timeout."
# DSPy reads these as a normal stop, so half a reply would be scored and cached.
_VLLM_FINISHES = {"abort": "error", "error": "error", "repetition": "length"}
# A server that gives nothing for this many calls in a row, retries and all, is dead.
_DEAD_AFTER = 3
_SMALLEST_CONTEXT, _MOST_CHARACTERS_A_TOKEN = 1000, 7


class RemoteBackend:
    scores = False

    def __init__(self, name: str, send: Callable[[Request], Response], server: str | None, key: object) -> None:
        self._name, self._send, self._key = name, send, key
        self._server = redact(server, [key]).rstrip("/") if server else None
        self._refused = {"temperature"} if _is_openai_reasoning_model(name) else set()
        self._throttle = retry.Throttle()
        self._down = threading.Event()
        self._answered = False
        self._successes = 0
        self._failed_in_a_row = 0
        self._cause = ""

    def identity(self) -> dict[str, Any]:
        return {"server": self._server}

    def complete(self, request: Request) -> Reply:
        self._down.clear()
        attempt, successes = 0, self._successes
        while True:
            sent = self._adapted(request)
            try:
                with self._throttle.slot() as started:
                    return self._call(sent)
            except (errors.LMError, LM15Error) as raw:
                error = errors.LMTimeoutError(_TOO_SLOW) if _timed_out(raw) else wrap_error(raw, model=self._name)
                if self._learn_refusal(error, sent):
                    continue
                self._raise_if_final(error, attempt, others_work=self._successes > successes)
                if isinstance(error, errors.LMRateLimitError):
                    self._throttle.limited(started)
                if self._down.wait(retry.delay(attempt, error.retry_after)):
                    raise ModelUnavailableError(self._cause) from None
                attempt += 1

    def _call(self, request: Request) -> Reply:
        response = self._send(request)
        self._answered = True
        finish = _finish_reason(response)
        text, truncated = response_text(response) or "", finish == "length"
        if finish == "content_filter":
            raise errors.LMInvalidRequestError("the provider's content filter withheld the reply")
        if finish == "error" or not (text.strip() or truncated):
            raise errors.LMServerError("the reply was empty or broke off")
        self._failed_in_a_row = 0
        self._successes += 1
        self._throttle.succeeded()
        usage, config = response.usage, request.config
        length = sum(len(message["content"]) for message in chat_messages(request))
        # Ollama cuts a prompt to its context length without a word; only its count of tokens shows that.
        if _SMALLEST_CONTEXT <= (usage.input_tokens or 0) < length / _MOST_CHARACTERS_A_TOKEN:
            raise errors.ContextWindowExceededError(
                message=f"it read only {usage.input_tokens:,} tokens of {length:,} characters"
            )
        sampling = {"temperature": config.temperature, "max_tokens": config.max_tokens}
        return Reply(text, usage.input_tokens or 0, usage.output_tokens or 0, truncated, sampling=sampling)

    def _adapted(self, request: Request) -> Request:
        reasons = "temperature" in self._refused
        max_tokens = request.config.max_tokens or (REASONING_MAX_TOKENS if reasons else MAX_TOKENS)
        changes = {"max_tokens": max_tokens} | dict.fromkeys(self._refused)
        return replace(request, config=replace(request.config, **changes))

    def _learn_refusal(self, error: errors.LMError, sent: Request) -> bool:
        if isinstance(error, errors.LMInvalidRequestError):
            for name in ("temperature", "max_tokens"):
                if name in error.message and getattr(sent.config, name) is not None:
                    self._refused = self._refused | {name}
                    return True
        return False

    def _raise_if_final(self, error: errors.LMError, attempt: int, others_work: bool) -> None:
        detail = redact(" ".join(error.message.split("\n\n")[0].split()), [self._key])[:300]
        who = f"{self._name} at {self._server}" if self._server else self._name
        unreachable = isinstance(error, errors.LMTransportError) and _UNREACHABLE.search(detail)
        if (
            isinstance(error, errors.LMBillingError)
            or error.status == 402
            or _NO_MONEY.search(f"{detail} {error.provider_code}")
        ):
            self._stop(f"The account for {who} is out of credit: {detail}")
        if isinstance(error, errors.LMAuthError):
            self._stop(f"The API key for {who} was refused: {detail}")
        if isinstance(error, errors.LMUnsupportedModelError) or error.status == 404:
            self._stop(f"Unknown model or address, {who}: {detail}")
        if isinstance(error, errors.LMConfigurationError | errors.LMUnsupportedFeatureError):
            self._stop(f"Cannot call {who}: {detail}")
        if unreachable and (not self._answered or attempt >= 2):
            self._stop(f"Cannot reach {who}: {detail}")
        if isinstance(error, errors.ContextWindowExceededError) or _TOO_LONG.search(detail):
            raise TooLongError(f"The prompt is too long for {who}: {detail}") from None
        retryable = errors.is_retryable_lm_error(error) or type(error) is errors.LMProviderError
        if retryable and attempt + 1 < retry.ATTEMPTS:
            return
        if (retryable or not self._answered) and not others_work:
            self._failed_in_a_row += 1
            if self._failed_in_a_row >= _DEAD_AFTER:
                self._stop(f"{who} keeps failing: {detail}")
        raise ModelError(f"{who} failed: {detail}") from None

    def _stop(self, cause: str) -> None:
        self._cause = cause
        self._down.set()
        raise ModelUnavailableError(cause) from None


def _timed_out(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, ReadTimeout) or _timed_out(error.__cause__))


def _finish_reason(response: Response) -> str:
    choices = (response.provider_data or {}).get("choices")
    stated = choices[0].get("finish_reason") if isinstance(choices, list) and choices else None
    return _VLLM_FINISHES.get(str(stated), response.finish_reason)


def server_backend(name: str, api_base: str, api_key: str | None, timeout: float) -> RemoteBackend:
    address = urlsplit(api_base)
    if address.scheme not in ("http", "https") or not address.netloc:
        raise ModelSetupError(f"--api-base must be a URL such as http://localhost:8000/v1, not {redact(api_base)!r}.")
    if not address.path.strip("/"):
        api_base = api_base.rstrip("/") + "/v1"
    # A provider's key in the environment must not travel to some other server.
    key = api_key or os.environ.get("CCTOM_API_KEY")
    # DSPy's vLLM route is plain chat completions. Its engine alone spares a price look-up on every call.
    config = RouterConfig(
        api_keys={"vllm": key or "none"}, base_urls={"vllm": api_base}, timeouts=timeouts_for(timeout)
    )
    engine = LM15Engine(config, model_type="chat")
    return RemoteBackend(
        name, lambda request: engine.complete(replace(request, model=f"hosted_vllm/{name}")), api_base, key
    )


def dspy_backend(lm: dspy.BaseLM) -> RemoteBackend:
    # DSPy would fetch a price table from the network on its first call.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    inner = lm.copy(cache=False, num_retries=0)

    def send(request: Request) -> Response:
        with dspy.context(disable_history=True, callbacks=[], usage_tracker=None):
            return inner(request)

    prefix = lm.model.split("/")[0].upper()
    from_environment = os.environ.get(f"{prefix}_API_BASE") or os.environ.get(f"{prefix}_BASE_URL")
    server = lm.kwargs.get("api_base") or lm.kwargs.get("base_url") or from_environment
    return RemoteBackend(lm.model, send, server, lm.kwargs.get("api_key"))


def check_key(lm: dspy.LM) -> None:
    """Name a missing key, or an unknown provider, before any call."""
    if lm.kwargs.get("api_key"):
        return
    try:
        route = resolve(lm)
    except LM15Error:
        missing = _missing_for_litellm(lm.model)
    else:
        needs_key = route.env_key and route.credential_policy == "key" and not route.placeholder_key
        missing = [route.env_key] if needs_key and not _has_key(route) else []
    if missing:
        raise ModelSetupError(f"{lm.model} needs a key: set {' and '.join(missing)}.")


def _has_key(route: Any) -> bool:
    from dspy._vendor.lm15.registry import lookup

    definition = lookup(route.provider)
    return any(os.environ.get(name) for name in (definition.access.env_keys if definition else [route.env_key]))


def _missing_for_litellm(name: str) -> list[str]:
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    import litellm

    litellm.suppress_debug_info = True
    try:
        litellm.get_llm_provider(name)
    except litellm.BadRequestError:
        raise ModelSetupError(
            f"Unknown model {name!r}. Use provider/model, local/<hub name or folder>, or --api-base URL."
        ) from None
    return list(litellm.validate_environment(name)["missing_keys"])
