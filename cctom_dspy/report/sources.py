"""Find the runs, ablations and sweeps that a report is about."""

from dataclasses import dataclass, field
from pathlib import Path

from cctom_dspy.errors import InputError
from cctom_dspy.eval.run import Run
from cctom_dspy.eval.store import RUN
from cctom_dspy.files import PathLike
from cctom_dspy.optimize.ablation import MANIFEST, Ablation
from cctom_dspy.optimize.sweep_result import SUMMARY, Sweep

Source = Run | Ablation | Sweep | PathLike
_DEPTH = 3


@dataclass
class Sources:
    runs: list[Run] = field(default_factory=list)
    ablations: list[Ablation] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)

    @property
    def all_runs(self) -> list[Run]:
        return [*self.runs, *(run for ablation in self.ablations for run in ablation.runs.values())]


def gather(given: tuple[Source, ...]) -> Sources:
    if not given:
        raise InputError("A report needs at least one run, ablation or sweep.")
    found: dict[Path, Run | Ablation | Sweep] = {}
    for source in given:
        opened = [source] if isinstance(source, Run | Ablation | Sweep) else _open(Path(source), _DEPTH)
        if not opened:
            raise InputError(f"{source} holds no run, ablation or sweep.")
        found |= {each.path.resolve(): each for each in opened}
    sources = Sources(*([each for each in found.values() if isinstance(each, kind)] for kind in (Run, Ablation, Sweep)))  # type: ignore[arg-type]
    names = [run.name for run in sources.runs]
    for index, run in enumerate(sources.runs):
        if names.count(run.name) > 1:
            # A copy, so that the caller's run keeps its name.
            sources.runs[index] = Run(run.path)
            sources.runs[index].name = f"{run.path.resolve().parent.name}/{run.name}"
    return sources


def _open(folder: Path, depth: int) -> list[Run | Ablation | Sweep]:
    for name, kind in ((RUN, Run), (MANIFEST, Ablation), (SUMMARY, Sweep)):
        if (folder / name).is_file():
            return [kind(folder)]
    children = sorted(child for child in folder.iterdir() if child.is_dir()) if depth and folder.is_dir() else []
    found = [each for child in children for each in _open(child, depth - 1)]
    return sorted(found, key=lambda each: (each.path.parent, each.header["started"] if isinstance(each, Run) else ""))
