"""What a report says, before it takes a format."""

from dataclasses import dataclass, field
from typing import Any

from cctom_dspy.eval.comparison import ALL, WITHIN_NOISE, Comparison, compare_pairs, show_difference
from cctom_dspy.eval.intervals import show
from cctom_dspy.eval.run import Run, label, results_tables
from cctom_dspy.eval.scores import grouped
from cctom_dspy.eval.table import Table
from cctom_dspy.report import plots, tables
from cctom_dspy.report.plots import Plot
from cctom_dspy.report.sources import Sources


@dataclass
class Section:
    title: str
    tables: list[Table]
    plots: list[Plot] = field(default_factory=list)


@dataclass
class Content:
    finding: str
    cautions: list[str]
    sections: list[Section]
    commands: list[str]
    differences: list[dict[str, Any]]


def _baseline_pairs(runs: list[Run]) -> list[tuple[Run, Run]]:
    """Each run against the first one on the same dataset."""
    by_data = grouped(({"run": run} for run in runs), lambda entry: entry["run"].header["data"]["name"])
    return [(first["run"], other["run"]) for first, *others in by_data.values() for other in others]


def _compiled_pairs(runs: list[Run]) -> list[tuple[Run, Run]]:
    def kind(run: Run) -> tuple[Any, ...]:
        return run.header["program"]["method"], run.header["program"].get("settings"), run.header["data"]["hash"]

    compiled = [run for run in runs if run.header.get("origin") or run.header["program"]["few_shot"]]
    pairs = (
        (next((plain for plain in runs if plain not in compiled and kind(plain) == kind(run)), None), run)
        for run in compiled
    )
    return [(plain, run) for plain, run in pairs if plain]


def compose(sources: Sources) -> Content:
    runs, everything = sources.runs, sources.all_runs
    scored = [run for run in runs if run.scores["accuracy"]]
    against_first = compare_pairs(_baseline_pairs(runs), "Each run against the first")
    compiled = compare_pairs(_compiled_pairs(runs), "Each compiled program against its zero-shot form")
    results = results_tables(runs) if runs else []
    sections = [
        Section(
            "Results",
            [*tables.table_1(runs), *tables.table_2(runs), *results],
            [plots.scores_plot(scored)] if scored else [],
        ),
        Section("Differences", against_first.tables() if against_first.rows else []),
        Section("Zero-shot against compiled", compiled.tables() if compiled.rows else []),
    ]
    for number, ablation in enumerate(sources.ablations, 1):
        effects = [plots.effects_plot(f"ablation-{number}", ablation.records())] if ablation.records() else []
        sections.append(
            Section(f"Ablation: {ablation.path.name}", [*tables.table_3(ablation), *ablation.tables()], effects)
        )
    for number, sweep in enumerate(sources.sweeps, 1):
        sections.append(
            Section(
                f"Sweep: {sweep.path.name}",
                sweep.tables(),
                plots.sweep_plots(f"sweep-{number}", sweep.trials, sweep.importances),
            )
        )
    if everything:
        sections.append(Section("Diagnostics", [tables.replies_table(everything), tables.usage_table(everything)]))
    cautions = [note for run in everything for note in run.header["notes"]]
    cautions += [f"{run.name} is incomplete." for run in everything if not run.complete]
    cautions += [f"The sweep {sweep.path.name} is incomplete." for sweep in sources.sweeps if not sweep.complete]
    commands = [_command(run) for run in everything] + [
        sweep.summary.get("command") or "cc.sweep(...)" for sweep in sources.sweeps
    ]
    compared = [
        against_first,
        compiled,
        *(each.comparison for each in sources.ablations),
        *(each.test for each in sources.sweeps),
    ]
    return Content(
        _finding(sources, scored, against_first),
        list(dict.fromkeys(cautions)),
        [section for section in sections if section.tables],
        list(dict.fromkeys(commands)),
        [row for comparison in compared if comparison for row in comparison.rows],
    )


def _command(run: Run) -> str:
    header = run.header
    data = f"{header['data']['items']} items of {header['data']['name']}, hash {header['data']['hash'][:12]}"
    call = (
        f"cc.evaluate({header['program']['method']!r}, data, model={header['model']['name']!r}, "
        f"seed={header['seed']})  # {data}"
    )
    return str(header.get("command") or call)


def _verdict(row: dict[str, Any]) -> str:
    metric = "joint accuracy" if row["metric"] == "joint" else "accuracy"
    judged = "which is within noise" if row["verdict"] == WITHIN_NOISE else "which is beyond noise"
    # With five stories or fewer, even a clean sweep has an exact p above 0.05.
    if row["stories"] <= 5:
        judged = "which is within noise: an exact test needs at least six"
    return (
        f"{row['run']} scores {100 * row['other']:.1f}% {metric} against {100 * row['baseline']:.1f}% for "
        f"{row['against']}. The difference is {show_difference(row)} points on {row['stories']} stories, {judged}."
    )


def _finding(sources: Sources, scored: list[Run], comparison: Comparison) -> str:
    for found in (comparison, *(sweep.test for sweep in sources.sweeps)):
        overall = [row for row in found.rows if row["task"] == ALL] if found else []
        if overall:
            return _verdict(
                max(
                    (row for row in overall if row["metric"] == overall[0]["metric"]), key=lambda row: row["difference"]
                )
            )
    if rows := [row for ablation in sources.ablations for row in ablation.records()]:
        real = [row for row in rows if row["verdict"] != WITHIN_NOISE]
        top = max(real or rows, key=lambda row: abs(row["difference"]))
        count = (
            f"{len(real)} of {len(rows)} ablation effects are beyond noise"
            if real
            else "Every ablation effect is within noise"
        )
        return f"{count}. The largest is {top['run']} on {top['task']}: {show_difference(top)} points."
    if scored:
        run = scored[0]
        metric = "joint accuracy" if run.scores["joint"] else "accuracy"
        return (
            f"{label(run)} has {metric} {show(run.scores['joint'] or run.scores['accuracy'], True)} "
            f"on {run.header['data']['name']}."
        )
    trials = [trial for sweep in sources.sweeps for trial in sweep.trials if trial["score"] is not None]
    if best := max(trials, key=lambda trial: trial["score"], default=None):
        return (
            f"The best trial ({best['description']}) scores {100 * best['score']:.1f}% "
            "on dev. It has not been measured on test."
        )
    return "Nothing here has a score: the items have no right answers, or none has been answered."
