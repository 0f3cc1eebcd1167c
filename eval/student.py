"""Measure the student. Running again resumes.

    python eval/student.py dev test gain speed --data FOLDER

Without --data, the benchmarks are downloaded.
"""

import argparse
import random
import resource
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fantom import sample

import cctom_dspy as cc
from cctom_dspy.data.labelled import true_views
from cctom_dspy.data.simulator import rooms
from cctom_dspy.eval.intervals import share, show
from cctom_dspy.eval.paired import paired
from cctom_dspy.files import write_json
from cctom_dspy.theory.items import ACCESSIBLE, CONDITIONS, CONVERSATION, INACCESSIBLE

FILES = {"bigtom": "bigtom/bigtom.csv", "fantom": "fantom/fantom_partial.json"}
# About 100 items of each: what rules can answer in minutes on a CPU.
DEV_STORIES = {"tomi": 92, "hitom": 20, "opentom": 4, "tombench": 51, "scenes": 12, "bigtom": 17}
TEST_STORIES = {"scenes": None, "tomi": None, "hitom": None, "opentom": 10, "tombench": 100}
GAIN_STORIES = {"scenes": 60, "tomi": 200, "hitom": 12}
RIVALS = {"control": ["untrained"], "student": ["control", "without-view"], "true-views": ["student"]}
Outcomes = dict[str, tuple[str, float]]


class Lab:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args

    def source(self, name: str) -> str:
        return str(self.args.data / FILES.get(name, name)) if self.args.data and name != "scenes" else name

    def wanted(self, sets: dict[str, Callable[[], cc.Dataset]]) -> dict[str, cc.Dataset]:
        return {name: load() for name, load in sets.items() if name in (self.args.only or sets)}

    def loader(self, name: str, split: str, limit: int | None = None, **more: object) -> Callable[[], cc.Dataset]:
        return lambda: cc.load(self.source(name), split=split, limit=limit, **more)  # type: ignore[arg-type]

    def fantom(self, split: str, each: int) -> cc.Dataset:
        return sample(self.loader("fantom", split, forms=["choice"])(), {INACCESSIBLE: each, ACCESSIBLE: each})

    def run(self, folder: str, name: str, program: object, data: cc.Dataset, model: str | None) -> Outcomes:
        run = cc.evaluate(program, data, model=model, name=name, out=self.args.out / folder, progress=False)
        return {row["id"]: (row["group"], float(bool(row["correct"]))) for row in run.samples()}

    def dev(self) -> None:
        """Accuracy of the three methods, by which the default is chosen."""
        sets = {name: self.loader(name, "dev", limit) for name, limit in DEV_STORIES.items()}
        chats = cc.Dataset([item for item in cc.load("scenes", split="dev") if item.kind == CONVERSATION], "chats")
        sets |= {"fantom": lambda: self.fantom("dev", 30), "chats": lambda: chats.select(limit=10)}
        for name, data in self.wanted(sets).items():
            methods = self.args.method or ["direct", "rules", "enforced"]
            found = {method: self.run(f"dev/{name}", method, method, data, None) for method in methods}
            report(name, found, {method: ["rules"] for method in methods if method != "rules"})

    def test(self) -> None:
        sets = {name: self.loader(name, "test", limit) for name, limit in TEST_STORIES.items()}
        sets |= {"bigtom": self.loader("bigtom", "test", conditions=CONDITIONS[:4])}
        for name, data in self.wanted(sets | {"fantom": lambda: self.fantom("test", 75)}).items():
            print(name, cc.evaluate("enforced", data, out=self.args.out / "test" / name, progress=False), flush=True)

    def gain(self) -> None:
        """Where the gain comes from. A reader without a view is ``direct``; given the true view, it reads just that."""
        sets = {name: self.loader(name, "test", limit) for name, limit in GAIN_STORIES.items()}
        student = f"student/{self.args.student}" if self.args.student else "student"
        for name, data in self.wanted(sets).items():
            variants = {
                "untrained": ("direct", data, "student/untrained"),
                "control": ("direct", data, self.args.control and f"student/{self.args.control}"),
                "without-view": ("direct", data, student),
                "student": ("enforced", data, student),
            }
            if "missed" in data[0].labels:
                seen = [replace(item, context=str(true_views(item)[-1]) or "(nothing)") for item in data]
                variants["true-views"] = ("direct", cc.Dataset(seen, name), student)
            found = {
                variant: self.run(f"gain/{name}", variant, *given)
                for variant, given in variants.items()
                if given[2] and variant in (self.args.method or variants)
            }
            report(name, found, RIVALS)

    def speed(self) -> None:
        """Each method is warmed up on other stories, and then runs without a cache."""
        warm_up, data = self.loader("bigtom", "train", 1)(), self.loader("bigtom", "dev", 10)()
        student = cc.model("student", cache=False, precision=self.args.precision)
        rng, sentences = random.Random(0), list[str]()
        while len(sentences) < 1000:
            sentences += [line.text.rstrip(",.") + "." for line in rooms.scene(rng).lines]
        cc.evaluate("enforced", warm_up, model=student, progress=False)
        for count in (100, 1000):
            started = time.perf_counter()
            story = " ".join(["Ada puts the key in the tin.", *sentences[: count - 1]])
            cc.ask(story, "Where does Ada think the key is?", ["in the tin", "in the pot"], model=student)
            megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{count} sentences: {time.perf_counter() - started:.2f} s, peak {megabytes:.0f} MB", flush=True)
            student.engine.backend.runtime.forget()
        rates = {}
        for method in self.args.method or ["enforced", "rules", "direct"]:
            lm = student if method == "enforced" else cc.model(cache=False)
            cc.evaluate(method, warm_up, model=lm, progress=False)
            started = time.perf_counter()
            cc.evaluate(method, data, model=lm, progress=False)
            rates[method] = round(len(data) / (time.perf_counter() - started), 2)
            print(f"{method}: {rates[method]} items a second, n = {len(data)}", flush=True)
        write_json(self.args.out / "speed.json", rates)


def report(name: str, found: dict[str, Outcomes], rivals: dict[str, list[str]]) -> None:
    for variant, outcomes in found.items():
        line = f"{name:9} {variant:13} {show(share(outcomes.values()), with_n=True)}"
        for rival in rivals.get(variant, []):
            if gap := rival in found and paired(found[rival], outcomes):
                line += f"   against {rival}: {100 * gap.difference:+.1f} [{100 * gap.low:+.0f}, {100 * gap.high:+.0f}]"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=("dev", "test", "gain", "speed"))
    parser.add_argument("--data", type=Path, help="a folder with a copy of each benchmark, under its name")
    parser.add_argument("--out", type=Path, default=Path("runs/student"))
    parser.add_argument("--only", action="append", help="just this dataset")
    parser.add_argument("--method", action="append", help="just this method or variant")
    parser.add_argument("--control", help="an adapter from student_recipe.py --no-view")
    parser.add_argument("--student", help="for gain, an adapter in place of the shipped one")
    parser.add_argument("--precision", default="auto", help="the student's, for speed")
    lab = Lab(parser.parse_args())
    for part in lab.args.parts:
        getattr(lab, part)()


if __name__ == "__main__":
    main()
