import errno
import json
import signal
import threading
import time

import dspy
import pytest
from helpers import ROOT, TWINS, failure, oracle, plain_reply, scripted, start_cli, wait_until

import cctom_dspy as cc
from cctom_dspy.eval import store


def test_scores(twins):
    data = twins.select(tasks=["forward-belief"], limit=10)
    missed = [item.context for item in data if item.condition == "false-belief"][:4]
    run = cc.evaluate(
        "direct", data, model=scripted(oracle(data, lambda prompt: not any(text in prompt for text in missed)))
    )
    scores = run.scores["tasks"]["forward-belief"]
    assert [scores[name]["value"] for name in (*TWINS, "joint")] == [1, 0.6, 0.6]
    # Wilson's interval for 6 of 10.
    assert scores["joint"] == pytest.approx({"value": 0.6, "low": 0.3127, "high": 0.8318, "n": 10}, abs=1e-4)
    assert json.loads((run.path / "scores.json").read_text()) == run.scores
    assert len(run.to_pandas()) == 20


def test_always_picking_one_position_gets_no_story(twins):
    scores = cc.evaluate("direct", twins, model=scripted()).scores
    assert (scores["accuracy"]["value"], scores["joint"]["value"], scores["first_option"]["picked"]["value"]) == (
        0.5,
        0,
        1,
    )


def test_unreadable_is_wrong_and_a_failure_is_not(server, twins, tmp_path):
    data = twins[:2]
    server.reply = lambda prompt: "Hmm." if data[0].context in prompt else failure(500, "oops")
    run = cc.evaluate("direct", data, model=cc.model("m", api_base=server.url), out=tmp_path)
    assert [(row["status"], row["correct"]) for row in run.records()] == [("unparsed", False), ("error", None)]
    assert (run.complete, run.scores["accuracy"]["n"]) == (False, 1)
    assert "INCOMPLETE" in repr(run)
    server.reply, server.requests = plain_reply, []
    assert cc.evaluate("direct", data, model=cc.model("m", api_base=server.url, cache=False), out=tmp_path).complete
    assert len(server.requests) == 1


def test_items_without_answers_get_predictions_and_no_score():
    run = cc.evaluate("direct", [{"context": "S.", "question": "Q?", "choices": ["x", "y"]}], model=scripted())
    assert run.records()[0]["answer"] in ("x", "y")
    assert run.scores["accuracy"] is None


def test_the_limit_on_calls_stops_cleanly_and_resumes_after_a_half_written_line(twins, tmp_path):
    first = cc.evaluate("direct", twins, model=scripted(max_calls=10), out=tmp_path)
    assert (first.complete, len(first.records())) == (False, 10)
    samples = first.path / "samples.jsonl"
    samples.write_bytes(samples.read_bytes()[:-40])
    lm = scripted()
    assert cc.evaluate("direct", twins, model=lm, out=tmp_path).complete
    assert lm.engine.calls == len(twins) - 9


def test_a_full_disk_is_named_and_loses_nothing(twins, tmp_path, monkeypatch):
    def full(self, row):
        raise OSError(errno.ENOSPC, "No space left on device")

    lm = scripted(cache=True)
    with monkeypatch.context() as patch, pytest.raises(cc.CCToMError, match="No space left"):
        patch.setattr(store.Writer, "append", full)
        cc.evaluate("direct", twins, model=lm, out=tmp_path)
    assert cc.evaluate("direct", twins, model=lm, out=tmp_path).complete
    assert lm.engine.calls == len(twins)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_repeats_only_the_calls_in_flight(server, cli, tmp_path, ending):
    args = [
        "eval",
        "sample",
        "--limit",
        2,
        "--method",
        "direct",
        "--concurrency",
        3,
        "--no-cache",
        "--out",
        tmp_path,
        *server.flags,
    ]
    server.reply = lambda prompt: "A" if len(server.requests) <= 10 else failure(503, "wait", Retry_After=600)
    with start_cli(*args) as process:
        wait_until(lambda: len(server.requests) >= 11)
        time.sleep(1)
        code, _, error = cli(*args)
        assert code == 2
        assert "Another process" in error
        process.send_signal(ending)
        process.wait(timeout=10)
    answered = len(cc.load_run(tmp_path / "direct").records())
    server.reply, server.requests = plain_reply, []
    assert cli(*args)[0] == 0
    assert answered >= 8
    assert len(server.requests) == 24 - answered


def test_a_folder_refuses_different_work_and_says_what_differs(twins, tmp_path):
    def run(program="ccotom", data=twins[:2], name="scripted"):
        return cc.evaluate(program, data, model=scripted(name=name), out=tmp_path, name="same")

    run()
    for change, what in (
        ({"program": cc.CCoToM(drop=["desire"])}, "program"),
        ({"name": "other"}, "model.name"),
        ({"data": twins[:3]}, "data.items"),
    ):
        with pytest.raises(cc.InputError, match=what):
            run(**change)
    assert run().complete


def test_any_dspy_module_runs_and_sees_no_gold(twins):
    class Mine(dspy.Module):
        def forward(self, **inputs):
            assert set(inputs) == {"context", "question", "choices", "task"}
            return dspy.Prediction(answer=inputs["choices"][1])

    assert cc.evaluate(Mine(), twins, model=scripted()).scores["accuracy"]["value"] == 0.5
    run = cc.evaluate(
        dspy.Predict("context, question, choices: list[str] -> answer"),
        twins[:1],
        model=scripted(lambda prompt: "<answer>(B)</answer>"),
    )
    (row,) = run.samples()
    assert row["choice"] == 1
    assert twins[0].question in row["trace"][0]["prompt"]


def test_stored_runs_of_version_1_open_and_later_versions_are_refused(tmp_path):
    stored = cc.load_run(ROOT / "tests" / "stored" / "run-1")
    assert stored.complete
    assert stored.scores["tasks"] == json.loads((stored.path / "scores.json").read_text())["tasks"]
    (tmp_path / "run.json").write_text(json.dumps(stored.header | {"version": 99}))
    with pytest.raises(cc.InputError, match="version 99"):
        cc.load_run(tmp_path)


def test_samples_outlive_a_run_that_has_no_folder_of_its_own(twins):
    samples = cc.evaluate("direct", twins[:2], model=scripted()).samples()
    assert len(list(samples)) == 2


@pytest.mark.parametrize("cached", [0, 5])
def test_all_threads_get_to_work_once_the_cache_has_no_answer(twins, cached):
    data = twins[: cached + 4]
    if cached:
        cc.evaluate("direct", data[:cached], model=scripted(cache=True))
    together = threading.Barrier(4, timeout=30)
    lm = scripted(lambda prompt: [together.wait(), "A"][1], cache=True)
    assert cc.evaluate("direct", data, model=lm, concurrency=4).complete
    assert lm.engine.calls == 4
