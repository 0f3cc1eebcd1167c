import random
import runpy

import pytest
from helpers import ROOT, shared

from cctom_dspy.data import twins
from cctom_dspy.data.benchmarks import scenes
from cctom_dspy.models.student.tasks import PERCEIVE, READ
from cctom_dspy.theory.words import words


def phrases(texts, size=10):
    return {" ".join(each[at : at + size]) for each in map(words, set(texts)) for at in range(len(each) - size + 1)}


def test_no_training_scene_repeats_a_held_out_one():
    files = list((ROOT / "eval" / "training").rglob("*.txt"))
    trained = phrases(item.context for file in files for item in twins.read(file.read_text("utf-8"), file.stem))
    held_out = phrases(item.context for item in scenes.items() if item.split != "train")
    assert trained
    assert held_out
    assert not trained & held_out


@pytest.mark.parametrize(("number", "view"), [(0, True), (0, False), (2, True)])
def test_every_source_teaches_and_the_control_only_reads(number, view):
    recipe = runpy.run_path(str(ROOT / "eval" / "student_recipe.py"))
    sources = recipe["sources"](str(shared("bigtom/bigtom.csv")), view, recipe["ROUNDS"][number])
    drawn = [[lesson for seed in range(3) for lesson in each.draw(random.Random(seed))] for each in sources.values()]
    assert all(drawn)
    heads = {lesson.given.head for lessons in drawn for lesson in lessons}
    assert heads > {PERCEIVE, READ} if view else heads == {READ}
