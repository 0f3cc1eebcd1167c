"""The recipe of the shipped student, in three rounds. Running it again resumes.

    python eval/student_recipe.py --bigtom bigtom --out runs/recipe

It learns from the train split of our twin scenes, those in training/, our simulator, and BigToM's train templates.
"""

import argparse
import json
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import cctom_dspy as cc
from cctom_dspy.data import twins
from cctom_dspy.data.benchmarks import scenes
from cctom_dspy.data.labelled import LabelledScene
from cctom_dspy.data.simulator import chats, claims, containers, rooms, sight
from cctom_dspy.models.student import weights
from cctom_dspy.optimize.finetune.lessons import Draw, Lesson, from_items, lessons, minds_lesson
from cctom_dspy.optimize.finetune.training import Settings, Source, Trainer
from cctom_dspy.theory.items import BACKWARD_BELIEF, CONDITIONS, CONTROLS, FORWARD_ACTION, RELATIONS, Item

# Each source's share of the tokens in each round, while all are equally hard.
SHARES = {
    "twins": (18, 36, 35),
    "plain twins": (17, 12, 11),
    "changes": (14, 14, 16),
    "twin talk": (5, 8, 7),
    "long talk": (0, 9, 10),
    "bigtom": (5, 7, 7),
    "rooms": (20, 11, 11),
    "containers": (11, 3, 3),
    "sight": (4, 1.5, 1.5),
    "chats": (24, 9, 15),
    "claims": (6, 2, 2.5),
}


class Round(NamedTuple):
    """``column`` is its place in ``SHARES``. ``unusual`` is the share kept of BigToM's controls and other settings."""

    files: str
    column: int
    unusual: float
    steps: int
    settings: Settings


ROUNDS = (
    Round("*.txt", 0, 0.3, 1996, Settings(unit="steps")),
    Round("**/*.txt", 1, 1.0, 1300, Settings(seed=1, pace=0.8, step_tokens=1500, unit="steps")),
    Round("**/*.txt", 2, 1.0, 2400, Settings(seed=2, pace=0.9, step_tokens=2400, shards=2, unit="steps")),
)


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


def bigtom_train(source: str, unusual: float) -> Iterator[Item]:
    for item in with_views(cc.load(source, split="train", conditions=CONDITIONS[:4], initial_belief="both")):
        usual = not (item.condition in CONTROLS or "setting" in item.labels)
        if usual or random.Random(item.group + item.labels["pair"] + item.task).random() < unusual:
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


def source_of(item: Item) -> str:
    situation = item.labels["situation"]
    if situation.startswith("talk"):
        return "long talk" if situation == "talk-long" else "twin talk"
    if situation.startswith(("backward", "noticed", "irrelevant", "spoiled", "weather", "swapped")):
        return "changes"
    # The files h1, p1 and so on are in the plainest words.
    return "plain twins" if item.id.startswith(("h", "p")) else "twins"


def sources(bigtom_source: str, view: bool, mix: Round) -> dict[str, Source]:
    written = [item for item in scenes.items() if item.split == "train"]
    for file in sorted(Path(__file__).with_name("training").glob(mix.files)):
        written += twins.read(file.read_text(encoding="utf-8"), file.name.removesuffix(".txt"))
    # A question of fact teaches nothing about perceiving, and there are many.
    written = [item for item in written if item.labels["minds"] or random.Random(item.question).random() < 0.4]
    grouped = defaultdict(list)
    for item in written:
        grouped[source_of(item)].append(item)
    draws = {
        "twins": from_items(grouped["twins"], 0.8, view),
        "plain twins": from_items(grouped["plain twins"], 0.8, view),
        "changes": from_items(grouped["changes"], 0.5, view),
        "twin talk": from_items(grouped["twin talk"], 0.7, view),
        "long talk": from_items(grouped["long talk"], 1.0, view),
        "bigtom": from_items(bigtom_train(bigtom_source, mix.unusual), 0.5, view),
        "rooms": simulated(rooms.scene, 0.8, view),
        "containers": simulated(containers.scene, 0.8, view),
        "sight": simulated(sight.scene, 0.8, view),
        "chats": simulated(chats.scene, 0.8, view),
    } | ({"claims": compared} if view else {})
    return {name: Source(draw, share) for name, draw in draws.items() if (share := SHARES[name][mix.column])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bigtom", default="bigtom", help="its name, or the path of bigtom.csv")
    parser.add_argument("--round", type=int, choices=range(1, len(ROUNDS) + 1), help="just this round")
    parser.add_argument("--start", type=Path, help="an adapter to go on from")
    parser.add_argument("--steps", type=int, help="of each round, in place of the recipe's")
    parser.add_argument("--out", type=Path, default=Path("runs/recipe"))
    parser.add_argument("--no-view", action="store_true", help="the control: learn to answer from the whole scene")
    args = parser.parse_args()
    adapter = args.start.read_bytes() if args.start else None
    for mix in [ROUNDS[args.round - 1]] if args.round else ROUNDS:
        settings = mix.settings._replace(ahead=True, shards=1) if weights.best_device()[0] == "cuda" else mix.settings
        trainer = Trainer(adapter, args.out / f"round-{mix.column + 1}", settings)
        taught = sources(args.bigtom, not args.no_view, mix)
        adapter = trainer.train(taught, args.steps or mix.steps, lambda _: 0.0, checks=[1.0])
        (args.out / "adapter.safetensors").write_bytes(adapter)
        print(json.dumps(asdict(trainer.progress), indent=2))


if __name__ == "__main__":
    main()
