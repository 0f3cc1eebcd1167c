"""What each mind perceived of a scene."""

from collections.abc import Sequence
from itertools import groupby

import dspy

from cctom_dspy.errors import InputError
from cctom_dspy.programs.step import Step, UnreadableReplyError, numbered
from cctom_dspy.signatures.enforced import Perceive
from cctom_dspy.theory.chains import Link
from cctom_dspy.theory.items import MAX_MINDS
from cctom_dspy.theory.people import find, naming_words
from cctom_dspy.theory.scenes import Part, Scene
from cctom_dspy.theory.views import View
from cctom_dspy.theory.windows import windows
from cctom_dspy.theory.words import mentions

# How many words a generative model judges in one call. The student cuts its own windows.
_WINDOW_WORDS, _LOCAL_WINDOW_WORDS = 2000, 300
_SAMPLES = 3


def _passes_by(part: Part, mind: str) -> bool:
    """Whether it is someone else's open turn, in which the mind is not named."""
    open_turn = part.speaker not in (None, mind) and part.witnesses is None
    return open_turn and not any(mentions(part.text, word) for word in naming_words(mind))


class Perceiver(dspy.Module):
    """Narrows a scene to each mind's view. What the scene declares is fact; a model judges the rest."""

    def __init__(self, judging: bool = True, constrained: bool = True) -> None:
        super().__init__()
        if judging:
            self.step = Step("perceive", Perceive, without=() if constrained else ["constraints"])

    def forward(self, scene: Scene, minds: Sequence[str], link: Link) -> list[View]:
        """One view for each mind, each inside the last. ``link`` has the constraints on percepts."""
        if len(minds) > MAX_MINDS:
            raise InputError(f"{len(minds)} minds are nested here; the limit is {MAX_MINDS}.")
        views = [scene.whole()]
        for given in minds:
            mind = find(given, scene.people) or given
            facts, outer = scene.declared(mind), views[-1]
            missed = {index for index, fact in enumerate(facts) if fact is False}
            shown = [index for index in outer.indices if index not in missed]
            if hasattr(self, "step") and any(facts[index] is None for index in shown):
                missed |= {index for index in self._judged(scene, shown, mind, link) if facts[index] is None}
            views.append(outer.narrowed(mind, missed))
        return views[1:]

    def _judged(self, scene: Scene, shown: Sequence[int], mind: str, link: Link) -> set[int]:
        """The student cannot carry a goodbye across many turns, so it judges a long stretch of them by a few."""
        samples = {}
        for bystander, run in groupby(
            shown if self.step.on_student else (), lambda at: _passes_by(scene.parts[at], mind)
        ):
            # The first turn of a stretch may still answer the mind's own.
            if bystander and len(stretch := tuple(run)[1:]) > _SAMPLES:
                samples[stretch] = (stretch[0], stretch[len(stretch) // 2], stretch[-1])
        skipped = {index for stretch, sample in samples.items() for index in stretch if index not in sample}
        asked = [index for index in shown if index not in skipped]
        missed = {asked[at] for at in self._missed([str(scene.parts[index]) for index in asked], mind, link)}
        for stretch, sample in samples.items():
            (missed.update if 2 * len(missed & set(sample)) > _SAMPLES else missed.difference_update)(stretch)
        return missed

    def _missed(self, parts: Sequence[str], mind: str, link: Link) -> set[int]:
        if self.step.on_student:
            spans = [(list(range(len(parts))), range(len(parts)))]
        else:
            room = _LOCAL_WINDOW_WORDS if self.step.on_local else _WINDOW_WORDS
            named = [mentions(part, mind) for part in parts]
            spans = list(windows([part.count(" ") + 1 for part in parts], named, room))
        missed: set[int] = set()
        constraints = numbered(link.texts(mind)) or "None."
        for shown, core in spans:
            listed = {number: " ".join(parts[index].split()) for number, index in enumerate(shown, 1)}
            numbers = self.step.infer(parts=listed, agent=mind, constraints=constraints).missed
            if numbers is None or not set(numbers) <= set(listed):
                raise UnreadableReplyError("perceive")
            missed |= {shown[number - 1] for number in numbers if shown[number - 1] in core}
        return missed
