import random
from functools import partial

import pytest
from helpers import last_mentioned, perceiving, scripted
from torch import get_num_threads, set_num_threads

import cctom_dspy as cc
from cctom_dspy.data.labelled import true_views
from cctom_dspy.data.simulator import chats, claims, containers, rooms, sight
from cctom_dspy.models.student import weights
from cctom_dspy.optimize import sweeping
from cctom_dspy.optimize.finetune import compiling, training
from cctom_dspy.optimize.finetune.lessons import from_items, lessons, mind_spans
from cctom_dspy.programs.saving import describe_program


def item(name, answer="tin", **more):
    story = f"{name} puts the key in the tin. {name} leaves. Bo moves the key to the pot."
    return cc.Item(story, f"Where does {name} think the key is?", ("tin", "pot"), answer, id=name, group=name, **more)


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(training, "Settings", partial(training.Settings, step_tokens=60))
    monkeypatch.setattr(training, "_WARM_UP", 1)


@pytest.fixture
def taught(monkeypatch):
    """The items that training would get."""
    given = []

    def stop(items, *args):
        given.extend(items)
        raise KeyboardInterrupt

    monkeypatch.setattr(compiling, "from_items", stop)
    return given


def test_it_learns_from_answers_alone_and_saves_like_any_program(quick, monkeypatch, tmp_path):
    """The answers are perverse, so that only training can get them."""
    monkeypatch.setattr(compiling, "_PACE", 1.0)
    monkeypatch.setattr(compiling, "_REHEARSAL", 1e-6)
    train, dev = [item(name, "pot") for name in ("Ada", "Cy", "Dov")], [item("Eve", "pot")]
    tuned = cc.compile_program(cc.Enforced(), train, dev, optimizer="finetune", budget=0.15)
    assert (tuned.origin["zero_shot_score"], tuned.origin["score"]) == (0, 1)
    cc.save_program(tuned, tmp_path / "tuned.json")
    assert sorted(path.suffix for path in tmp_path.glob("tuned*")) == [".json", ".safetensors"]
    loaded = cc.load_program(tmp_path / "tuned.json")
    assert describe_program(loaded) == describe_program(tuned) != describe_program(cc.Enforced())
    assert [cc.ask(**item("Fay").inputs(), method=each).answer for each in (loaded, "enforced")] == ["pot", "tin"]
    next(tmp_path.glob("*.safetensors")).unlink()
    with pytest.raises(cc.InputError, match="needs its weights"):
        cc.load_program(tmp_path / "tuned.json")


def test_a_teachers_right_traces_become_labels(taught):
    teacher = scripted(perceiving(["Ada"], lambda _, part: "moves" in part, otherwise=last_mentioned))
    wrong = cc.Item(
        "Ada puts it in the tin. Bo moves it to the pot.", "Where does Ada think it is?", ("tin", "pot"), "pot"
    )
    with pytest.raises(KeyboardInterrupt):
        cc.compile_program(
            "enforced", [item("Ada", None), wrong], [item("Eve")], optimizer="finetune", teacher_model=teacher
        )
    assert [(each.answer, true_views(each)[-1].missed) for each in taught] == [
        ("tin", ["Bo moves the key to the pot."])
    ]


def test_training_goes_on_after_a_kill_and_keeps_the_best_on_dev(quick, tmp_path):
    sources = {"scenes": training.Source(from_items(cc.load("scenes", split="train", limit=1)))}
    adapters = []

    def score(adapter):
        adapters.append(adapter)
        if len(adapters) == 2:
            raise KeyboardInterrupt
        return -len(adapters)

    first = training.Trainer(None, tmp_path, training.Settings())
    with pytest.raises(KeyboardInterrupt):
        first.train(sources, 4, score, checks=[0.01, 0.5, 1])
    second = training.Trainer(None, tmp_path, training.Settings())
    assert second.progress.steps >= 1
    assert weights.adapter_of(second.encoder) in adapters
    assert second.train(sources, 4, score, checks=[0.01, 0.5, 1]) == adapters[0] != adapters[-1]
    assert second.progress.seconds >= 4


def test_a_budget_in_steps_sees_the_same_lessons_when_they_are_drawn_ahead(quick, tmp_path):
    tokens = []
    for ahead in (False, True):
        sources = {
            "rooms": training.Source(lambda rng: lessons([next(rooms.scene(rng).items("a", "a"))], rng, 1, False))
        }
        trainer = training.Trainer(None, tmp_path / str(ahead), training.Settings(unit="steps", ahead=ahead))
        trainer.train(sources, 2, lambda _: 0, checks=[1], progress=False)
        assert trainer.progress.steps == 2
        tokens.append(trainer.progress.tokens)
    assert tokens[0] == tokens[1]


def test_a_step_in_shards_learns_the_same(quick, monkeypatch, tmp_path):
    monkeypatch.setattr(weights, "best_device", lambda: ("cpu", "float32"))
    sources, learned, threads = {"keys": training.Source(from_items([item("Ada"), item("Cy")]))}, [], get_num_threads()
    for shards in (1, 2):
        trainer = training.Trainer(None, tmp_path / str(shards), training.Settings(unit="steps", shards=shards))
        trainer.train(sources, 2, lambda _: 0, checks=[1], progress=False)
        learned.append(trainer.encoder.pool.up.detach().numpy())
    set_num_threads(threads)
    assert learned[0].any()
    assert learned[1] == pytest.approx(learned[0], abs=0.1 * float(abs(learned[0]).max()))


@pytest.mark.parametrize(
    ("program", "options", "cause"),
    [
        ("ccotom", {"optimizer": "finetune", "model": scripted()}, "neither is nor holds one"),
        ("enforced", {"optimizer": "bootstrap", "model": "student"}, "reads no instructions"),
        ("enforced", {"optimizer": "finetune", "budget": 0}, "above 0"),
    ],
)
def test_what_cannot_work_is_refused(program, options, cause):
    with pytest.raises(cc.InputError, match=cause):
        cc.compile_program(program, [item("Ada")], [item("Eve")], **options)


@pytest.mark.parametrize(
    ("question", "minds", "named"),
    [
        ("After Bo leaves, where does Ada think Bo will look?", ["Ada", "Bo"], [(28, 31), (38, 40)]),
        ("What does the porter think she wants?", ["the night porter", "Ada"], [(10, 20), (27, 30)]),
        ("And the other one?", ["Ada"], None),
    ],
)
def test_where_a_question_names_its_minds(question, minds, named):
    assert mind_spans(question, minds) == named


@pytest.mark.parametrize("kind", [rooms, containers, sight, chats])
def test_simulated_scenes_are_valid_and_varied(kind):
    rng = random.Random(0)
    items = [each for _ in range(150) for each in kind.scene(rng).items("s", "s")]
    assert not any(mark in each.context + each.question for each in items for mark in "[]{}|")
    minded = [views[-1] for each in items if len(views := true_views(each)) > 1]
    assert 0.3 < sum(bool(view.missed) for view in minded) / len(minded) < 0.95
    assert max(len(view.agents) for view in minded) == {rooms: 4, containers: 2, sight: 1, chats: 2}[kind]


def test_in_simulated_chats_a_mind_credits_only_a_speaker_whom_it_heard():
    rng = random.Random(0)
    items = [each for _ in range(300) for each in chats.scene(rng).items("s", "s")]
    credited = [each for each in items if "thinks it was" in (each.answer or "")]
    assert len(credited) > 20
    for each in credited:
        assert f"{each.answer.partition('thinks it was ')[2][:-1]}:" in str(true_views(each)[-1])


def test_in_simulated_rooms_a_belief_rests_on_the_view():
    rng, checked = random.Random(0), 0
    for each in (each for _ in range(300) for each in rooms.scene(rng).items("s", "s")):
        if each.labels["minds"] and not {"yes", "no"} & set(each.choices) and "not know" not in each.answer:
            checked += 1
            assert each.answer.removeprefix("in ").removeprefix("the ") in str(true_views(each)[-1])
    assert checked > 300


def test_claims_come_in_all_three_relations():
    assert {relation for _, _, relation in claims.pairs(random.Random(0))} == {"states", "replaces", "unrelated"}


def test_a_sweep_can_finetune(quick, monkeypatch, tmp_path):
    monkeypatch.setattr(sweeping, "_FINETUNE_MINUTES", 0.01)
    space = {"methods": ["enforced"], "compile": ["finetune"], "parts": [], "dimensions": [], "constraints": []}
    found = cc.sweep([item("Eve")], train=[item("Ada")], test=[item("Fay")], space=space, model="student", out=tmp_path)
    assert [trial["compile"] for trial in found.trials] == ["finetune"]
    assert found.best.weights not in (None, weights.SHIPPED.read_bytes())
