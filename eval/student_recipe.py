"""The recipe of the shipped student. Running it again resumes.

    python eval/student_recipe.py --bigtom bigtom --out runs/recipe

It learns from the train split of our twin scenes, our further twin scenes, our simulator, and BigToM's train templates.
"""

import argparse
import json
import random
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

import cctom_dspy as cc
from cctom_dspy.data import twins
from cctom_dspy.data.benchmarks import scenes
from cctom_dspy.data.labelled import LabelledScene
from cctom_dspy.data.simulator import chats, claims, containers, rooms, sight
from cctom_dspy.models.student import weights
from cctom_dspy.optimize.finetune.lessons import Draw, Lesson, from_items, lessons, minds_lesson
from cctom_dspy.optimize.finetune.training import Source, Trainer
from cctom_dspy.theory.items import BACKWARD_BELIEF, CONDITIONS, CONTROLS, FORWARD_ACTION, RELATIONS, Item


def with_views(bigtom: Iterable[Item]) -> Iterator[Item]:
    """A template says exactly who missed what: the event, and the narrator's remark that it was missed."""
    for item in (item for item in bigtom if "event" in item.labels):
        start = item.context.index(item.labels["event"])
        end = start + len(item.labels["event"]) if item.task == BACKWARD_BELIEF else len(item.context)
        labels = {
            "minds": re.findall(r"(?<= )[A-Z][\w-]+", item.question)[:1],
            "missed": [[] if item.labels["perceived"] else [[start, end]]],
            "asks": "action" if item.task == FORWARD_ACTION else "belief",
            "pair": f"{item.condition in CONTROLS}/{item.labels.get('setting')}",
        }
        yield replace(item, labels={**item.labels, **labels})


def bigtom_train(source: str) -> Iterator[Item]:
    """The paper's setting, and three in ten of the controls and of the stories that state the first belief."""
    for item in with_views(cc.load(source, split="train", conditions=CONDITIONS[:4], initial_belief="both")):
        usual = not (item.condition in CONTROLS or "setting" in item.labels)
        if usual or random.Random(item.group + item.labels["pair"] + item.task).random() < 0.3:
            yield item


def simulated(make: Callable[[random.Random], LabelledScene], reading: float, view: bool) -> Draw:
    def draw(rng: random.Random) -> list[Lesson]:
        items = list(make(rng).items("simulated", "simulated"))
        rng.shuffle(items)
        found = lessons(items[:1], rng, reading, view) if items else []
        return found + [lesson for item in items[1:2] if view for lesson in minds_lesson(item)]

    return draw


def compared(rng: random.Random) -> list[Lesson]:
    return [
        Lesson(weights.passes().compare(part, claim), [RELATIONS.index(how)]) for part, claim, how in claims.pairs(rng)
    ]


def sources(bigtom_source: str, view: bool) -> dict[str, Source]:
    written = [item for item in scenes.items() if item.split == "train"]
    for file in sorted(Path(__file__).with_name("training").glob("*.txt")):
        written += twins.read(file.read_text(encoding="utf-8"), file.name.removesuffix(".txt"))
    # A question of fact teaches nothing about perceiving, and there are many.
    written = [item for item in written if item.labels["minds"] or random.Random(item.question).random() < 0.4]

    def those(*situations: str) -> list[Item]:
        return [item for item in written if item.labels["situation"].startswith(situations)]

    changes, talk = those("backward", "noticed", "irrelevant", "spoiled", "weather", "swapped"), those("talk")
    taken = {item.id for item in (*changes, *talk)}
    rest = [item for item in written if item.id not in taken]
    # The files h1, h2 and so on are in the plainest words.
    plain, varied = ([item for item in rest if item.id.startswith("h") == wanted] for wanted in (True, False))
    found = {
        "twins": Source(from_items(varied, 0.8, view), 18),
        "plain twins": Source(from_items(plain, 0.8, view), 17),
        "changes": Source(from_items(changes, 0.5, view), 14),
        "twin talk": Source(from_items(talk, 0.7, view), 5),
        "bigtom": Source(from_items(bigtom_train(bigtom_source), 0.5, view), 5),
        "rooms": Source(simulated(rooms.scene, 0.8, view), 20),
        "containers": Source(simulated(containers.scene, 0.8, view), 11),
        "sight": Source(simulated(sight.scene, 0.8, view), 4),
        "chats": Source(simulated(chats.scene, 0.8, view), 24),
    }
    return found | ({"claims": Source(compared, 6)} if view else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bigtom", default="bigtom", help="its name, or the path of bigtom.csv")
    parser.add_argument("--minutes", type=float, default=100)
    parser.add_argument("--out", type=Path, default=Path("runs/recipe"))
    parser.add_argument("--no-view", action="store_true", help="the control: learn to answer from the whole scene")
    args = parser.parse_args()
    trainer = Trainer(None, args.out)
    adapter = trainer.train(sources(args.bigtom, not args.no_view), 60 * args.minutes, lambda _: 0.0, checks=[1.0])
    (args.out / "adapter.safetensors").write_bytes(adapter)
    print(json.dumps(asdict(trainer.progress), indent=2))


if __name__ == "__main__":
    main()
