"""What a sweep found, as ``sweep.json`` holds it."""

import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from cctom_dspy.eval.comparison import Comparison
from cctom_dspy.eval.table import Table, Tabular
from cctom_dspy.files import PathLike, read_versioned
from cctom_dspy.programs.base import Program
from cctom_dspy.programs.saving import load_program

VERSION = 1
SUMMARY, BEST = "sweep.json", "best.json"
_DRAWS, _ENOUGH_POINTS = 8, 240


class Sweep(Tabular):
    """``trials``, ``importances``, ``calls``, the ``best`` program, and its ``test`` result beside the baseline's."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.summary = read_versioned(self.path / SUMMARY, "sweep", VERSION)
        self.trials: list[dict[str, Any]] = self.summary["trials"]
        self.importances: dict[str, float] = self.summary["importances"]
        self.calls: dict[str, int] = self.summary["calls"]
        self.complete: bool = self.summary["stopped"] is None
        rows = self.summary["test"]
        self.test = Comparison(rows, title="The best trial against the zero-shot baseline, on test") if rows else None

    @property
    def best(self) -> Program | None:
        return load_program(self.path / BEST) if self.summary["best"] is not None else None

    def records(self) -> list[dict[str, Any]]:
        return self.trials

    def tables(self) -> list[Table]:
        ranked = sorted(
            self.trials, key=lambda trial: (trial["score"] is None, -(trial["score"] or 0), trial["tokens_per_item"])
        )
        rows = [
            [
                trial["number"],
                trial["description"],
                "pruned" if trial["score"] is None else f"{100 * trial['score']:.1f}",
                trial["stories"],
                round(trial["tokens_per_item"]),
            ]
            for trial in ranked
        ]
        paid, full = self.calls["paid"], self.calls["without_cache_and_pruning"]
        notes = [
            (
                "Scores are on dev, where the best is chosen, so the best one is "
                "optimistic. Cached calls count at full price."
            ),
            f"{paid:,} model calls, against about {full:,} without the cache and pruning ({paid / max(full, 1):.0%}).",
            *self.summary["notes"],
        ]
        tables = [Table("Sweep trials", ["Trial", "Configuration", "Score", "Stories", "Tokens an item"], rows, notes)]
        if self.importances:
            shares = [[name, f"{share:.2f}"] for name, share in self.importances.items()]
            tables.append(Table("Importance of each choice (fANOVA)", ["Choice", "Share of variance"], shares))
        return tables + (self.test.tables() if self.test else [])


def importances(trials: Sequence[Any], best: Any, seed: int) -> dict[str, float]:
    """fANOVA over all finished trials. Optuna alone would use only choices that every complete trial has.

    A pruned trial counts by how far it trailed the best on the stories that it did see. A choice that a trial was not
    offered made no difference to it, so the trial counts several times with that choice drawn at random. With one fixed
    value, any choice that only the best method offers would take that method's credit.
    """
    import optuna

    spaces = {name: space for trial in trials for name, space in trial.distributions.items() if not space.single()}
    flat, rng = optuna.create_study(), random.Random(seed)
    for trial in trials:
        gap = fmean(value - best.intermediate_values[story] for story, value in trial.intermediate_values.items())
        for _ in range(max(1, min(_DRAWS, _ENOUGH_POINTS // len(trials)))):
            values = {name: trial.params.get(name, rng.choice(space.choices)) for name, space in spaces.items()}
            flat.add_trial(optuna.trial.create_trial(params=values, distributions=spaces, value=gap))
    if not spaces or len({trial.value for trial in flat.trials}) < 2:
        return {}
    found = optuna.importance.get_param_importances(
        flat, evaluator=optuna.importance.FanovaImportanceEvaluator(seed=seed)
    )
    return {name: float(share) for name, share in found.items()}
