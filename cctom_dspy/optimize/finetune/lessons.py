"""What the student learns from an item: a pass through the encoder, with the right result."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from cctom_dspy.data.labelled import true_views
from cctom_dspy.models.student import weights
from cctom_dspy.models.student.passes import INNER, OTHER, OUTERMOST, Pass, question_words
from cctom_dspy.theory.items import ASKS, Item
from cctom_dspy.theory.views import View

# The share of views that the reader gets with one part wrong, as it will from the perceiver.
_NOISE = 0.12
_PRONOUN = r"\b(?:he|she|they)\b"


class Lesson(NamedTuple):
    """``decisive`` flags the parts that are perceived in one twin and missed in the other."""

    given: Pass
    targets: Sequence[int]
    decisive: Sequence[bool] = ()

    @property
    def size(self) -> int:
        return len(self.given.tokens.ids)


Draw = Callable[[random.Random], Sequence[Lesson]]


def mind_spans(question: str, minds: Sequence[str]) -> list[tuple[int, int]] | None:
    """Where the question names each mind: in full, in short or by a pronoun. None if it does not."""
    spans: list[tuple[int, int]] = []
    for mind in minds:
        first, *_, last = [re.escape(word) for word in mind.split()] * 2
        short = rf"\b(?:(?:the|his|her|their) )?{last}\b"
        patterns = [rf"(?<!\w){re.escape(mind)}(?!\w)", short, *[rf"\b{first}\b"] * mind[0].isupper(), _PRONOUN]
        # "Ada's brother" does not name Ada, if the question has a better place.
        found = [
            min(free, key=lambda span: (question[span[1] : span[1] + 2] == "'s", bool(spans) and span < spans[-1]))
            for pattern in patterns
            if (free := [m.span() for m in re.finditer(pattern, question, re.I) if m.span() not in spans])
        ]
        if not found:
            return None
        spans.append(found[0])
    return spans


def minds_lesson(item: Item) -> Iterator[Lesson]:
    if "minds" in item.labels and (spans := mind_spans(item.question, item.labels["minds"])) is not None:
        asks = item.labels.get("asks")
        tags = [
            next((INNER if depth else OUTERMOST for depth, (a, b) in enumerate(spans) if a <= word.start() < b), OTHER)
            for word in question_words(item.question)
        ]
        yield Lesson(weights.passes().minds(item.question), [ASKS.index(asks if asks in ASKS else "belief"), *tags])


def perceive_lessons(outer: View, inner: View, name: str, decisive: Container[str]) -> Iterator[Lesson]:
    indices = iter(outer.indices)
    for given in weights.passes().perceive(outer.perceived, name):
        judged = list(islice(indices, len(given.spans)))
        yield Lesson(given, [int(inner.seen[at]) for at in judged], [outer.parts[at] in decisive for at in judged])


def read_lesson(item: Item, text: str) -> Iterator[Lesson]:
    if item.choices and item.answer is not None:
        yield Lesson(weights.passes().read(text, item.question, item.choices), [item.choices.index(item.answer)])


def lessons(twins: Sequence[Item], rng: random.Random, reading: float, view: bool) -> list[Lesson]:
    """``twins`` ask one question of versions of one scene. In one step, all that they share cancels out."""
    found = list(minds_lesson(twins[0])) if view else []
    reads, noisy = rng.random() < reading, rng.random() < _NOISE
    labelled = [true_views(item) for item in twins]
    ends = [views[-1] for views in labelled if views]
    decisive = {part for end in ends for part in end.missed} & {part for end in ends for part in end.perceived}
    for item, views in zip(twins, labelled, strict=True):
        if not (view and views):
            found += read_lesson(item, item.context)
            continue
        if "judged" not in item.labels:
            # The perceiver gets a mind as the question names it.
            spans = mind_spans(item.question, item.labels["minds"])
            names = [item.question[slice(*span)] for span in spans] if spans else item.labels["minds"]
            perceiving = [
                list(perceive_lessons(views[at], views[at + 1], name, decisive)) for at, name in enumerate(names)
            ]
            found += [lesson for each in rng.sample(perceiving, min(len(perceiving), 2)) for lesson in each]
        if reads or len(views) == 1 or "judged" in item.labels:
            last = views[-1]
            wrong = rng.randrange(len(last.parts)) if noisy and last.agents else None
            kept = [part for index, part in enumerate(last.parts) if last.seen[index] != (index == wrong)]
            found += read_lesson(item, last.separator.join(kept))
    return found


def from_items(items: Iterable[Item], reading: float = 0.6, view: bool = True) -> Draw:
    """Goes through the questions in a new order each time round. ``view=False`` teaches reading the whole scene."""
    grouped = defaultdict(list)
    for item in items:
        grouped[item.group, item.question, item.task, item.labels.get("pair")].append(item)
    deck: list[list[Item]] = []

    def draw(rng: random.Random) -> list[Lesson]:
        deck.extend(() if deck else rng.sample(list(grouped.values()), len(grouped)))
        return lessons(deck.pop()[:4], rng, reading, view)

    return draw
