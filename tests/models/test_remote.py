import threading
import time
from concurrent.futures import ThreadPoolExecutor

import dspy
import pytest
from helpers import CHOICES, QUESTION, STORY, ChatServer, completion, failure, free_port

import cctom_dspy as cc
from cctom_dspy.models import retry
from cctom_dspy.models.errors import ModelError, ModelUnavailableError


def ask(lm):
    return cc.ask(STORY, QUESTION, CHOICES, method="direct", model=lm)


def in_turn(*replies):
    waiting = list(replies)
    return lambda prompt: waiting.pop(0) if len(waiting) > 1 else waiting[0]


@pytest.mark.parametrize(
    "fault",
    [
        failure(429, "slow down", Retry_After=0),
        failure(500, "oops"),
        failure(529, "busy"),
        None,
        "",
        completion("A", "abort"),
        completion("A", "error"),
    ],
)
def test_passing_faults_are_retried(server, fault):
    server.reply = in_turn(fault, fault, "B")
    assert ask(cc.model("m", api_base=server.url)).choice == 1
    assert len(server.requests) == 3


def test_a_time_out_is_retried(server):
    server.reply = lambda prompt: time.sleep(1.5 * (len(server.requests) == 1)) or "B"
    assert ask(cc.model("m", api_base=server.url, timeout=0.5)).choice == 1
    assert len(server.requests) >= 2


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (failure(401, "Incorrect API key provided: hunter2-secret"), "key .* was refused"),
        (failure(429, "You exceeded your current quota", "insufficient_quota"), "out of credit"),
        (failure(400, "Your credit balance is too low"), "out of credit"),
        (failure(404, "The model `m` does not exist"), "Unknown model"),
    ],
)
def test_hopeless_faults_stop_at_once_and_name_the_cause(server, fault, cause):
    server.reply = lambda prompt: fault
    with pytest.raises(ModelUnavailableError, match=cause) as raised:
        ask(cc.model("m", api_base=server.url, api_key="hunter2-secret"))
    assert len(server.requests) == 1
    assert "hunter2" not in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_reply_that_vllm_stopped_for_repeating_is_cut_off(server):
    server.reply = lambda prompt: completion("A", "repetition")
    assert ask(cc.model("m", api_base=server.url)).status == "truncated"


def test_a_model_that_is_always_too_slow_names_the_setting(server, monkeypatch):
    monkeypatch.setattr(retry, "ATTEMPTS", 1)
    server.reply = lambda prompt: time.sleep(1) or "B"
    with pytest.raises(cc.CCToMError, match="raise --timeout"):
        ask(cc.model("m", api_base=server.url, timeout=0.1))


def test_a_server_that_cuts_the_prompt_silently_is_caught(server):
    status, body, headers = completion("A")
    server.reply = lambda prompt: (status, body | {"usage": {"prompt_tokens": 2048, "completion_tokens": 1}}, headers)
    with pytest.raises(cc.InputError, match="only 2,048 tokens"):
        cc.ask(STORY * 300, QUESTION, CHOICES, method="direct", model=cc.model("m", api_base=server.url))


def test_a_dead_server_is_named():
    with pytest.raises(ModelUnavailableError, match="Cannot reach"):
        ask(cc.model("m", api_base=f"http://127.0.0.1:{free_port()}/v1"))


def test_a_missing_key_is_named_before_any_call():
    with pytest.raises(cc.InputError, match="OPENAI_API_KEY"):
        cc.model("openai/gpt-4o-mini")
    with pytest.raises(cc.InputError, match="ANTHROPIC_API_KEY"):
        cc.model("anthropic/claude-haiku-4-5")


def test_a_providers_key_does_not_go_to_another_server(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "provider-secret")
    ask(cc.model("gpt-4o-mini", api_base=server.url))
    assert "provider-secret" not in str(server.keys)
    assert server.requests[0]["model"] == "gpt-4o-mini"


def test_a_model_that_refuses_temperature_still_works_and_the_run_says_so(server, twins):
    refusal = failure(400, "Unsupported value: 'temperature' does not support 0 with this model.", "unsupported_value")
    server.reply = lambda prompt: refusal if "temperature" in server.requests[-1] else "A"
    run = cc.evaluate("direct", twins[:4], model=cc.model("m", api_base=server.url), concurrency=1)
    assert run.complete
    assert run.header["sampling_used"] == [{"temperature": None, "max_tokens": 16000}]


def test_reasoning_content_is_not_the_answer_and_a_cut_off_reply_is_marked(server):
    server.reply = in_turn(
        completion("B", reasoning_content="Answer: A"),
        completion("Answer: A, or", "length"),
        completion(None, "length"),
    )
    lm = cc.model("m", api_base=server.url, cache=False)
    assert [(result.choice, result.status) for result in (ask(lm), ask(lm), ask(lm))] == [
        (1, "ok"),
        (None, "truncated"),
        (None, "truncated"),
    ]


def test_an_unreadable_reply_is_not_asked_again(server):
    server.reply = lambda prompt: "Who can say?"
    assert ask(cc.model("m", api_base=server.url)).status == "unparsed"
    assert len(server.requests) == 1


def test_the_cache_tells_servers_apart_and_keeps_tokens_but_no_failures(server):
    server.reply = lambda prompt: failure(500, "oops")
    with pytest.raises(ModelError):
        ask(cc.model("m", api_base=server.url))
    server.reply = lambda prompt: "A"
    first, again = (ask(cc.model("m", api_base=server.url)).trace[0] for _ in range(2))
    assert (first.cached, again.cached, again.input_tokens) == (False, True, 7)
    with ChatServer() as other:
        other.reply = lambda prompt: "B"
        assert ask(cc.model("m", api_base=other.url)).choice == 1
        other.shutdown()


def test_identical_calls_in_flight_are_sent_once(server):
    server.reply = lambda prompt: time.sleep(0.3) or "A"
    lm = cc.model("m", api_base=server.url)
    with ThreadPoolExecutor(6) as pool:
        assert [result.choice for result in pool.map(ask, [lm] * 6)] == [0] * 6
    assert len(server.requests) == 1


def test_concurrency_backs_off_under_429(server, twins):
    room = threading.Semaphore(2)

    def reply(prompt):
        if not room.acquire(blocking=False):
            return failure(429, "too many")
        time.sleep(0.02)
        room.release()
        return "A"

    server.reply = reply
    assert cc.evaluate("direct", twins, model=cc.model("m", api_base=server.url), concurrency=16).complete
    assert len(server.requests) < 2 * len(twins)


def test_retry_after_is_obeyed_up_to_a_cap():
    assert 3 <= retry.delay(0, 3) < 4
    assert retry.delay(0, 86400) == retry.LONGEST_WAIT


@pytest.mark.parametrize("engine", ["auto", "litellm"])
def test_a_users_own_dspy_model_leaves_no_key_in_the_run(server, twins, tmp_path, engine):
    lm = dspy.LM("hosted_vllm/m", api_base=server.url, api_key="hunter2-secret", engine=engine)
    assert cc.evaluate("direct", twins[:2], model=lm, out=tmp_path / "runs").complete
    assert "hunter2-secret" in server.keys[0]
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_anthropics_dialect(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hunter2-secret")
    monkeypatch.setenv("ANTHROPIC_API_BASE", server.url)
    content = [{"type": "thinking", "thinking": "Answer: A", "signature": "s"}, {"type": "text", "text": "B"}]
    message = {
        "id": "1",
        "model": "m",
        "role": "assistant",
        "content": content,
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 5, "output_tokens": 1},
    }
    server.reply = in_turn(
        (529, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}, {}), (200, message, {})
    )
    assert ask("anthropic/claude-haiku-4-5").choice == 1
