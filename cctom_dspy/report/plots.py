"""Plots in the colour-blind-safe palette of Okabe and Ito. Shapes differ too, so colour never stands alone."""

import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, cycle
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cctom_dspy.eval.comparison import WITHIN_NOISE
from cctom_dspy.eval.run import Run, label
from cctom_dspy.eval.table import printable

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#6b7280"
_PALETTE = (BLUE, "#E69F00", "#009E73", ORANGE, "#CC79A7", "#56B4E9", "#000000")
# Names come from users, so a dollar sign in one is no formula.
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 9.5,
    "svg.hashsalt": "cctom",
    "axes.edgecolor": "#c5cad3",
}


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    figure: Figure

    def render(self, kind: str) -> bytes:
        out = io.BytesIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|constrained_layout")
            self.figure.savefig(out, format=kind, metadata={"Date" if kind == "svg" else "CreationDate": None})
        return out.getvalue()


def _axes(height: float, xlabel: str, ylabel: str = "") -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.2, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.grid(axis="y" if ylabel else "x", color="#e8eaee")
    return figure, axes


def _short(text: str) -> str:
    plain = re.sub(r"\s+", " ", printable(text))
    return plain if len(plain) <= 64 else plain[:63] + "\u2026"


def _errors(value: float, low: float, high: float) -> list[list[float]]:
    return [[100 * max(value - low, 0)], [100 * max(high - value, 0)]]


@matplotlib.rc_context(_STYLE)
def scores_plot(runs: Sequence[Run]) -> Plot:
    tasks = list(
        dict.fromkeys(task for run in runs for task, scores in run.scores["tasks"].items() if "accuracy" in scores)
    )
    figure, axes = _axes(1.3 + len(tasks) * (0.3 + 0.17 * len(runs)), "Percent")
    handles: dict[int, Any] = {}
    for index, (run, colour, marker) in enumerate(zip(runs, cycle(_PALETTE), cycle("osD^vP"))):
        for row, task in enumerate(tasks):
            scores = run.scores["tasks"].get(task, {})
            if found := scores.get("joint") or scores.get("balanced") or scores.get("accuracy"):
                position = row + (index - (len(runs) - 1) / 2) * 0.7 / len(runs)
                errors = _errors(found["value"], found["low"], found["high"])
                handles[index] = axes.errorbar(
                    100 * found["value"], position, xerr=errors, fmt=marker, color=colour, clip_on=False
                )
    axes.set_yticks(range(len(tasks)), list(map(_short, tasks)))
    axes.set(xlim=(0, 100), ylim=(len(tasks) - 0.5, -0.5))
    names = [_short(label(runs[index])) for index in handles]
    figure.legend(
        list(handles.values()),
        names,
        loc="outside upper center",
        ncols=5 if len("".join(names)) < 50 else 3,
        frameon=False,
    )
    return Plot("scores", "Joint accuracy (balanced or plain where there are no twins), with 95% intervals.", figure)


@matplotlib.rc_context(_STYLE)
def effects_plot(name: str, rows: Sequence[dict[str, Any]]) -> Plot:
    figure, axes = _axes(0.9 + 0.24 * len(rows), "Difference in points")
    for position, row in enumerate(rows):
        colour = GREY if row["verdict"] == WITHIN_NOISE else BLUE if row["difference"] > 0 else ORANGE
        errors = _errors(row["difference"], row["low"], row["high"])
        face = "white" if colour == GREY else colour
        axes.errorbar(100 * row["difference"], position, xerr=errors, fmt="o", color=colour, markerfacecolor=face)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(
        range(len(rows)), [_short(f"{row['run'].removeprefix('ccotom-')}, {row['task']}") for row in rows], fontsize=8
    )
    axes.set_ylim(len(rows) - 0.5, -0.5)
    return Plot(
        name, "Paired differences from the full method, with 95% intervals. Hollow marks are within noise.", figure
    )


@matplotlib.rc_context(_STYLE)
def sweep_plots(name: str, trials: Sequence[dict[str, Any]], importances: dict[str, float]) -> list[Plot]:
    scored = [trial for trial in trials if trial["score"] is not None]
    numbers, scores = [trial["number"] for trial in scored], [100 * trial["score"] for trial in scored]
    history, axes = _axes(2.8, "Trial", "Dev score")
    axes.plot(numbers, scores, "o", color=BLUE, label="finished")
    axes.step(numbers, list(accumulate(scores, max)), where="post", color=ORANGE, label="best so far")
    pruned = [trial["number"] for trial in trials if trial["score"] is None]
    axes.plot(
        pruned, [0.03] * len(pruned), "x", color=GREY, transform=axes.get_xaxis_transform(), label="pruned (no score)"
    )
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    history.legend(loc="outside upper center", ncols=3, frameon=False)
    price, axes = _axes(3.0, "Tokens an item, cached calls at full price", "Dev score")
    for method, colour, marker in zip(
        dict.fromkeys(trial["method"] for trial in scored), cycle(_PALETTE), cycle("osD^vP")
    ):
        points = [(trial["tokens_per_item"], 100 * trial["score"]) for trial in scored if trial["method"] == method]
        axes.plot(*zip(*points, strict=True), marker, color=colour, label=_short(method))
    if scored:
        price.legend(loc="outside upper center", ncols=4, frameon=False)
    plots = [
        Plot(f"{name}-history", "The sweep's history.", history),
        Plot(f"{name}-tokens", "Accuracy against tokens.", price),
    ]
    if importances:
        figure, axes = _axes(0.8 + 0.24 * len(importances), "Share of variance (fANOVA)")
        axes.barh(list(importances)[::-1], list(importances.values())[::-1], color=BLUE)
        plots.append(Plot(f"{name}-importances", "The importance of each choice.", figure))
    return plots
