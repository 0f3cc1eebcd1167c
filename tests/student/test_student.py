"""The shipped weights, on the real base model."""

import json
import runpy
import subprocess
import sys

import dspy
import pytest
from helpers import ROOT, SMALL, prompts, scripted, shared

import cctom_dspy as cc
from cctom_dspy.models.student import backend, weights

STORY = "Ada puts her key in the tin. Ada leaves the room. Bo moves the key to the pot."
PLACES = ["in the tin", "in the pot"]


def test_the_encoder_is_transformers_own():
    import torch
    from transformers import AutoModelForSequenceClassification

    theirs = AutoModelForSequenceClassification.from_pretrained(
        weights.BASE, revision=weights.REVISION, dtype="float32"
    )
    given = weights.passes().compare("The cat sleeps on the mat all day long. " * 20, "A cat is awake. " * 20)
    given = given._replace(tokens=given.tokens._replace(marks=[0] * len(given.tokens.ids)))
    other = weights.passes().read("It rains.", "Is it wet?", ["yes", "no"])
    with torch.no_grad():
        ours = weights.load_encoder(None).logits([other, given])[1]
        assert ours.tolist() == pytest.approx(theirs(torch.tensor([given.tokens.ids])).logits[0].tolist(), abs=1e-3)


def mixed_passes():
    make, parts = weights.passes(), STORY.split(". ")
    return [
        *(make.read(text, "Where is it?", PLACES) for text in (STORY * 3, STORY, STORY[:70])),
        *(make.minds(question) for question in ("Where does Ada think it is?", "What does Bo think Ada will do?")),
        *make.perceive(parts, "Ada"),
        make.compare(parts[0], parts[2]),
    ]


def test_padded_batches_give_what_each_pass_gives_alone(monkeypatch):
    encoder = weights.load_encoder(weights.SHIPPED.read_bytes()).requires_grad_(False)
    alone = [encoder.logits([each])[0].tolist() for each in mixed_passes()]
    monkeypatch.setattr(type(encoder), "pads", True)
    assert [each.tolist() for each in encoder.logits(mixed_passes())] == [pytest.approx(one, abs=1e-3) for one in alone]


@pytest.mark.parametrize(("precision", "error"), [("float32", 0.01), ("bfloat16", 0.5)])
def test_a_gpu_agrees_with_the_cpu(precision, error):
    from cctom_dspy.models.student.runtime import Runtime

    if weights.best_device()[0] != "cuda":
        pytest.skip("There is no CUDA device.")
    adapter = weights.SHIPPED.read_bytes()
    expected = Runtime(adapter, "cpu", "float32").logits(mixed_passes())
    found = Runtime(adapter, "cuda", precision).logits(mixed_passes())
    assert found == [pytest.approx(each, abs=error) for each in expected]


def test_with_no_model_named_it_runs_on_the_student_alone():
    result = cc.ask(STORY, "Where will Ada look for the key?", PLACES)
    assert (result.answer, result.task, result.view.missed) == (PLACES[0], "forward-action", [STORY[50:]])
    assert sum(result.probabilities) == pytest.approx(1)
    assert [(step.name, step.left_out) for step in result.trace] == [
        *(("minds", False), ("perceive", False), ("belief", True), ("desire", True), ("action", False))
    ]


@pytest.mark.parametrize(
    ("question", "minds", "answer"),
    [
        ("Where is the key really?", [], "in the pot"),
        ("After Ada has gone, where does Bo think the key is?", ["Bo"], "in the pot"),
        ("Where does Bo think Ada will look?", ["Bo", "Ada"], "in the tin"),
    ],
)
def test_minds(question, minds, answer):
    result = cc.ask(STORY, question, PLACES)
    assert (result.minds, result.answer) == (minds, answer)


def test_the_order_of_options_cannot_matter():
    lm, options = cc.model("student", precision="float32"), [*PLACES, "under the mat"]
    one, other = (cc.ask(STORY, "Where does Ada think it is?", each, model=lm) for each in (options, options[::-1]))
    assert one.probabilities == pytest.approx(other.probabilities[::-1], abs=1e-4)


def test_accuracy_on_our_own_scenes():
    """A guard against a broken path or the wrong weights, well below the measured figure."""
    run = cc.evaluate("enforced", cc.load("scenes", split="dev", limit=12))
    assert run.header["model"]["name"] == "student"
    assert run.scores["accuracy"]["value"] > 0.68


def test_it_perceives_for_another_model():
    lm = scripted()
    result = cc.ask(
        STORY, "Where does Ada think the key is?", PLACES, method=cc.Enforced(perceiver="student"), model=lm
    )
    assert (len(prompts(lm)), "pot." in prompts(lm)[0], result.belief) == (1, False, PLACES[0])


def test_it_perceives_beside_a_local_model_by_default_and_the_run_says_so():
    run = cc.evaluate("enforced", [cc.Item(STORY, "Where does Ada think the key is?", PLACES, PLACES[0])], model=SMALL)
    assert run.header["step_models"]["perceiver"]["adapter"] == weights.fingerprint(weights.SHIPPED.read_bytes())
    assert next(run.samples())["view"]["seen"] == [True, True, False]


def test_free_text_goes_to_a_generative_model_and_is_checked_against_the_view(monkeypatch):
    monkeypatch.setattr(backend, "DEFAULT_MODEL", SMALL)
    assert "tin" in cc.ask(STORY, "Where does Ada think the key is?").answer
    scene = cc.Scene().join("Ada", "Bo", "Cy").say("Ada", "Nice day.").say("Bo", "The code is 4471.", to="Cy")
    assert cc.ask(scene, "What does Ada think the code is?").answer == "Ada does not know."


def test_it_keeps_its_format_under_a_stock_adapter_and_runs_other_methods():
    with dspy.context(adapter=dspy.ChatAdapter()):
        for method in ("enforced", "direct", "ccotom"):
            assert cc.ask(STORY, "Where does Bo think the key is?", PLACES, method=method, model="student").choice == 1


def test_a_long_story_is_read_in_windows():
    story = STORY[:50] + "The clock ticks on the wall. A tram goes by outside. " * 100 + STORY[50:]
    result = cc.ask(story, "Where does Ada think the key is?", PLACES)
    assert (result.answer, result.view.seen[-1]) == (PLACES[0], False)


@pytest.mark.parametrize("name", ["zoom.vtt", "teams.vtt"])
def test_a_goodbye_in_captions(name, cli):
    parts = json.loads(cli("scene", shared(f"chats/{name}"), "--agent", "Cleo", "--json")[1])["parts"]
    assert [part["seen"] for part in parts] == [True, True, False, False]


@pytest.mark.parametrize(
    ("example", "lines"),
    [
        (
            "meeting_assistant",
            ["Out of date: Omar: Right, the launch is on March 3.", "Now: Pia:", "Missed: Omar: Noted."],
        ),
        (
            "game",
            ["Tomas looks in the well.", "Guard looks in the chapel.", "cannot say", "Guard: Cold", "date: Guard"],
        ),
    ],
)
def test_the_examples(example, lines, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example])
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"), run_name="__main__")
    out = capsys.readouterr().out
    assert [line for line in lines if line not in out] == []


def test_bad_weights_are_named(tmp_path):
    with pytest.raises(cc.InputError, match="Cannot read the student's adapter"):
        cc.model(f"student/{tmp_path / 'none'}")
    (tmp_path / "bad").write_text("no weights")
    with pytest.raises(cc.InputError, match="no adapter for the student"):
        cc.ask(STORY, "Where is it?", PLACES, model=f"student/{tmp_path / 'bad'}")


def test_inference_imports_no_training():
    code = f"import sys, cctom_dspy as cc; cc.ask({STORY!r}, 'Where is it?', {PLACES}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [
        name for name in loaded if "optimize.finetune" in name or "data.simulator" in name or name == "transformers"
    ] == []
