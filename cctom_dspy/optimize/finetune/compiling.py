"""The optimizer ``finetune``: from items to labelled scenes, and from those to a program with weights of its own."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace

import dspy
from filelock import FileLock

from cctom_dspy.data.benchmarks import scenes
from cctom_dspy.data.dataset import Dataset
from cctom_dspy.data.labelled import LabelledScene, Line, Question
from cctom_dspy.errors import InputError
from cctom_dspy.eval.grading import Row
from cctom_dspy.eval.scores import main_score
from cctom_dspy.files import digest, home
from cctom_dspy.models.adapter import is_student
from cctom_dspy.models.student import weights
from cctom_dspy.optimize.finetune.lessons import from_items
from cctom_dspy.optimize.trying import try_on
from cctom_dspy.programs.enforced import Enforced
from cctom_dspy.programs.pairing import MAIN
from cctom_dspy.theory.items import CONVERSATION, FACT, FORWARD_ACTION, Item
from cctom_dspy.theory.scenes import Scene

MINUTES = 10
# From weights that have learned already, steps are smaller, and a share of our own scenes keeps what they learned.
_PACE, _REHEARSAL = 0.3, 0.3


def _enforced(program: dspy.Module) -> list[Enforced]:
    return [module for _, module in program.named_sub_modules(Enforced)]


def check_tunable(program: dspy.Module) -> None:
    if not _enforced(program):
        name = getattr(program, "method", type(program).__name__)
        raise InputError(f"finetune trains the student of an Enforced program, and {name} neither is nor holds one.")


def with_weights(program: dspy.Module, adapter: bytes) -> dspy.Module:
    tuned = program.deepcopy()
    for module in _enforced(tuned):
        module.weights = adapter
    return tuned


def finetune(
    program: dspy.Module,
    train: Dataset,
    dev: Dataset,
    lm: dspy.LM,
    teacher: dspy.LM | None = None,
    *,
    minutes: float | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    progress: bool = True,
) -> dspy.Module:
    """Trains from the weights that ``program`` runs on now. The same call after a kill goes on where it was."""
    from cctom_dspy.optimize.finetune.training import Settings, Source, Trainer

    check_tunable(program)
    first = _enforced(program)[0]
    start = first.weights or (lm.engine.backend.adapter if is_student(lm) else weights.SHIPPED.read_bytes())
    if unlabelled := [item for item in train if "missed" not in item.labels]:
        labeller = Enforced(perceiver=MAIN) if teacher else first
        rows = {row["id"]: row for row in try_on(labeller, unlabelled, teacher or lm, concurrency)}
        unlabelled = [each for item in unlabelled for each in _labelled(item, rows[item.id], taught=bool(teacher))]
    items = [item for item in (*train, *unlabelled) if "missed" in item.labels]
    if not any(item.choices or (item.labels["minds"] and "judged" not in item.labels) for item in items):
        cause = "the teacher answered none rightly" if teacher else "no item has options, or says who perceived what"
        raise InputError(f"There is nothing to learn from: {cause}.")
    sources = {"yours": Source(from_items(items))}
    if start:
        contexts = {item.context for item in dev}
        ours = [item for item in scenes.items() if item.split == "train" and item.context not in contexts]
        sources["rehearsal"] = Source(from_items(ours), _REHEARSAL)
    seconds = 60 * (minutes or MINUTES)
    work = [Dataset(items).fingerprint(), dev.fingerprint(), start and weights.fingerprint(start), seconds, seed]
    folder = home() / "finetune" / digest(work)[:16]

    def score(adapter: bytes) -> float:
        return main_score(try_on(with_weights(program, adapter), dev, lm, concurrency))

    with FileLock(folder.with_suffix(".lock")):
        trainer = Trainer(start, folder, Settings(seed, _PACE if start else 1.0))
        best = trainer.train(sources, seconds, score, progress=progress)
        shutil.rmtree(folder)
    return with_weights(program, best)


def _labelled(item: Item, row: Row, taught: bool) -> Iterator[Item]:
    """A teacher's views count where its answer is not wrong. The student's own only give the reader its input."""
    if row["status"] != "ok" or (taught and row["correct"] is False):
        return
    views: Sequence[Row] = row.get("views") or [row["view"]] if "view" in row else []
    scene = Scene.of(item.context, item.kind)
    parts, event = scene.whole().parts, item.labels.get("event")
    lines = []
    for index, text in enumerate(parts):
        seen = [view["seen"][index] for view in views]
        if event and len(views) == 1 and text in event:
            seen = [item.labels["perceived"]]
        lines.append(Line(text, [view["agents"][-1] for view, saw in zip(views, seen, strict=True) if saw]))
    kind = {FACT: FACT, FORWARD_ACTION: "action"}.get(row["routed_to"], "belief")
    answer = item.answer if item.answer is not None else row["answer"]
    asked = Question(kind, views[-1]["agents"] if views else [], item.question, item.choices, answer)
    made = LabelledScene("talk" if scene.kind == CONVERSATION else "story", lines, [asked])
    for each in made.items(item.id, item.group, None, **({} if taught or event else {"judged": True})):
        yield replace(each, task=item.task)
