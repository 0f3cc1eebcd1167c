"""``compare``: is the difference between runs real?"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from cctom_dspy.errors import InputError
from cctom_dspy.eval.grading import Row
from cctom_dspy.eval.paired import holm, paired
from cctom_dspy.eval.run import Run, find_runs, label
from cctom_dspy.eval.scores import grouped, item_outcomes, joint_outcomes, task_of
from cctom_dspy.eval.table import Table, Tabular
from cctom_dspy.files import PathLike

ALL = "all tasks"
WITHIN_NOISE = "within noise"
_METHOD = (
    "Points on shared items. Intervals (95%) resample whole stories. p is an exact paired test on stories, "
    "with Holm's correction."
)


class Comparison(Tabular):
    """``rows`` has one paired difference for each run and task. ``warnings`` says what makes them less comparable."""

    def __init__(
        self, rows: list[dict[str, Any]], warnings: Sequence[str] = (), title: str = "Paired differences"
    ) -> None:
        self.rows, self.warnings, self.title = rows, list(warnings), title

    def records(self) -> list[dict[str, Any]]:
        return self.rows

    def tables(self) -> list[Table]:
        columns = ["Run", "Against", "Task", "Score", "Its score", "Theirs", "Difference", "n", "p", "Verdict"]
        body = [
            [
                *(row[name] for name in ("run", "against", "task", "metric")),
                *(f"{100 * row[name]:.1f}" for name in ("other", "baseline")),
                show_difference(row),
                row["n"],
                "<0.001" if row["p_holm"] < 0.001 else f"{row['p_holm']:.3f}",
                row["verdict"],
            ]
            for row in self.rows
        ]
        return [Table(self.title, columns, body, [_METHOD, *self.warnings])]


def show_difference(row: dict[str, Any]) -> str:
    return f"{100 * row['difference']:+.1f} [{100 * row['low']:+.0f}, {100 * row['high']:+.0f}]"


def compare(*runs: Run | PathLike) -> Comparison:
    """Compare each later run with the first. A run is a ``Run``, its folder, or a folder of runs."""
    opened = [run for each in runs for run in ([each] if isinstance(each, Run) else find_runs(each))]
    if len(opened) < 2:
        raise InputError(f"Comparing takes at least two runs; got {len(opened)}.")
    baseline, *others = opened
    result = compare_pairs([(baseline, other) for other in others])
    if not result.rows:
        raise InputError(f"{baseline.name} shares no scored item with the other runs.")
    return result


def compare_pairs(
    pairs: Sequence[tuple[Run, Run]], title: str = "Paired differences", overall: bool = True
) -> Comparison:
    """Holm's correction runs over the rows for single tasks, and apart from them over those for all tasks."""
    rows = [row for baseline, other in pairs for row in _rows(baseline, other, overall)]
    for family in grouped(rows, lambda row: (row["task"] == ALL, row["task"] == ALL and row["metric"])).values():
        for row, p in zip(family, holm([row["p"] for row in family]), strict=True):
            row |= {
                "p_holm": p,
                "verdict": WITHIN_NOISE if p >= 0.05 else "better" if row["difference"] > 0 else "worse",
            }
    warnings = dict.fromkeys(warning for pair in pairs for warning in _warnings(*pair, same_items=overall))
    return Comparison(rows, list(warnings), title)


def _shared(baseline: Run, other: Run) -> tuple[list[Row], list[Row]]:
    """Ids such as 1, 2, 3 recur in unrelated files, so the texts must agree too."""
    ours, theirs = ({(row["id"], row["item_hash"]): row for row in run.records()} for run in (baseline, other))
    keys = [key for key in ours if key in theirs]
    return [ours[key] for key in keys], [theirs[key] for key in keys]


def _rows(baseline: Run, other: Run, overall: bool) -> Iterator[dict[str, Any]]:
    ours, theirs = _shared(baseline, other)
    our_tasks, their_tasks = grouped(ours, task_of), grouped(theirs, task_of)
    parts = [(task, rows, their_tasks.get(task, [])) for task, rows in our_tasks.items()]
    names = [label(run) if label(baseline) != label(other) else str(run.path) for run in (baseline, other)]
    for task, before, after in [*parts, (ALL, ours, theirs)] if overall else parts:
        for metric, outcomes in (("joint", joint_outcomes), ("accuracy", item_outcomes)):
            if difference := paired(outcomes(before), outcomes(after)):
                yield {"run": names[1], "against": names[0], "task": task, "metric": metric, **asdict(difference)}
                if task != ALL:
                    break


def _warnings(baseline: Run, other: Run, same_items: bool) -> Iterator[str]:
    sizes, shared = [run.header["data"]["items"] for run in (baseline, other)], len(_shared(baseline, other)[0])
    if same_items and baseline.header["data"]["hash"] != other.header["data"]["hash"]:
        yield (
            f"{baseline.name} and {other.name} ran on different items ({sizes[0]} and {sizes[1]}); they share {shared}."
        )
    for run in (baseline, other):
        if not run.complete:
            yield f"{run.name} is incomplete; only its finished items count."
    for name, what in (("model", "models or model settings"), ("seed", "orders of options"), ("embedder", "embedders")):
        if baseline.header.get(name) != other.header.get(name):
            yield f"{baseline.name} and {other.name} used different {what}."
