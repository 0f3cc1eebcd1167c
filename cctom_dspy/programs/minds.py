"""Whose minds a question asks about."""

import re
from collections.abc import Sequence
from importlib import import_module
from itertools import groupby
from typing import NamedTuple

import dspy

from cctom_dspy.programs.step import Step, UnreadableReplyError
from cctom_dspy.signatures.enforced import FindMinds
from cctom_dspy.theory.items import AUTO, FACT, FORWARD_ACTION, FORWARD_BELIEF, WHO_KNOWS
from cctom_dspy.theory.people import find
from cctom_dspy.theory.words import words

_TASKS = {FACT: FACT, WHO_KNOWS: WHO_KNOWS, "action": FORWARD_ACTION}


def _shares_a_word(name: str, question: str) -> bool:
    """A model may lengthen a name a little, but a sentence is no name."""
    return len(words(name)) <= 3 and bool({*words(name)} & {*words(question)})


def _in_question(names: Sequence[str], question: str, people: Sequence[str]) -> list[str]:
    """A name that the question lacks was made up. One with a comma in it, such as "Smith, John", came in two pieces."""
    found: list[str] = []
    for name in (re.sub(r"['\u2019]s?$", "", name) for name in names):
        if found and f"{found[-1]}, {name}" in people:
            found[-1] += f", {name}"
        elif name and (name.casefold() in question.casefold() or _shares_a_word(name, question)):
            found.append(name)
    return found


class Minds(NamedTuple):
    task: str
    names: list[str]


class MindFinder(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.step = Step("minds", FindMinds)

    def forward(self, question: str, task: str = AUTO, agent: str | None = None, people: Sequence[str] = ()) -> Minds:
        """A given ``task`` stands, and so does a given ``agent`` unless it is one of several nested minds."""
        found = self.step.infer(question=question)
        names = [name for name, _ in groupby(_in_question(found.minds or (), question, people))]
        if task == AUTO:
            # "Does Cleo know?" is about Cleo's mind, though it is also about who knows.
            task = FORWARD_BELIEF if found.asks == WHO_KNOWS and names else _TASKS.get(found.asks, FORWARD_BELIEF)
        if task in (FACT, WHO_KNOWS):
            return Minds(task, [])
        if agent and not (len(names) > 1 and find(agent, names)):
            names = [agent]
        if not names and found.minds == [] and found.asks:
            return Minds(FACT, [])
        if not names:
            raise UnreadableReplyError("minds")
        return Minds(task, names)


def __getattr__(name: str) -> object:
    """The first release had ``perspective`` and ``who_knows`` here."""
    if name not in ("perspective", "who_knows"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("cctom_dspy"), name)
