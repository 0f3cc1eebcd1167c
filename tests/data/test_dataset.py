from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

import cctom_dspy as cc


def test_the_sample_has_every_task_and_condition_and_says_who_wrote_it():
    data = cc.load("sample")
    assert len({(item.task, item.condition) for item in data}) == 14
    assert {item.labels["source"] for item in data} == {"model-written"}


def test_conversions_lose_nothing():
    data = cc.load("sample")
    assert list(cc.load(data.to_hf())) == list(data)
    assert list(cc.load(data.to_examples())) == list(data)
    assert set(data.to_examples()[0].inputs().keys()) == {"context", "question", "choices", "task"}


@given(st.integers(2, 6), st.integers(1, 40), st.integers(0, 99))
def test_shuffling_balances_the_right_position(options, count, seed):
    data = cc.Dataset(cc.Item(f"Story {number}.", "Which?", tuple("uvwxyz"[:options]), "u") for number in range(count))
    shuffled = data.shuffled(seed)
    positions = Counter(item.choices.index("u") for item in shuffled)
    assert max(positions.values()) - min(positions[position] for position in range(options)) <= 1
    assert list(data[: count // 2].shuffled(seed)) == list(shuffled[: count // 2])


def test_twins_share_an_order_and_a_split(twins):
    for story in twins.shuffled(3).stories().values():
        assert len({item.choices for item in story}) == 2
        assert len({item.split for item in story}) == 1


def test_a_users_stories_are_split_whole_from_the_seed():
    rows = [{"context": f"Story {number // 2}.", "question": f"Question {number}?"} for number in range(80)]
    data = cc.load(rows)
    assert [len(part.stories()) for part in (data.train, data.dev, data.test)] == [10, 10, 20]
    assert list(cc.load(rows, seed=1).dev) != list(data.dev)


def test_task_auto_hides_the_task(twins):
    assert {item.inputs()["task"] for item in twins.select(tasks=["auto"])} == {"auto"}


def test_a_split_knows_its_siblings(twins):
    assert list(twins.dev.select(limit=2).sibling("test")) == list(twins.test.select(limit=2))
