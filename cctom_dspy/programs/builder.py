"""Who perceived and knows what, for people who build assistants and games."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import dspy

from cctom_dspy.errors import InputError
from cctom_dspy.models.factory import ModelLike, resolve_model
from cctom_dspy.programs.enforced import Enforced
from cctom_dspy.programs.knowledge import CatchUp, Knowledge, Source
from cctom_dspy.programs.methods import model_for
from cctom_dspy.theory.items import CONVERSATION, check_text
from cctom_dspy.theory.people import find, naming_words
from cctom_dspy.theory.scenes import Context, Scene
from cctom_dspy.theory.views import View
from cctom_dspy.theory.words import mentions, name_pattern


@contextmanager
def _running(model: ModelLike, perceiver: ModelLike = None) -> Iterator[Enforced]:
    program = Enforced(perceiver=perceiver)
    with dspy.context(lm=resolve_model(model_for(program, model), concurrency=1)):
        yield program


def _person(scene: Scene, name: str) -> str:
    """Someone who speaks, is declared, or is named in the words."""
    check_text("agent", name)
    if found := find(name, scene.people):
        return found
    named = naming_words(name)
    if not scene.people:
        if any(mentions(part.text, word) for part in scene.parts for word in named):
            return name
        raise InputError(f"{name!r} does not appear in the context.")
    # Among known people a mistake is likelier, so "Will" must be more than the word "will".
    if named and any(re.search(name_pattern(" ".join(named)), part.text) for part in scene.parts):
        return name
    return scene.person(name)


def perspective(
    context: Context,
    agent: str | Sequence[str],
    *,
    model: ModelLike = None,
    kind: str | None = None,
    perceiver: ModelLike = None,
) -> View:
    """The sentences or turns that ``agent`` perceived. ``["Ana", "Bo"]`` gives Bo's view as Ana pictures it."""
    scene = Scene.of(context, kind)
    minds = [_person(scene, name) for name in ([agent] if isinstance(agent, str) else list(agent) or [""])]
    with _running(model, perceiver) as program:
        return program.views(scene, minds)[-1]


def everyones_views(
    scene: Scene, people: Sequence[str] = (), *, model: ModelLike = None, perceiver: ModelLike = None
) -> dict[str, View]:
    names = [_person(scene, name) for name in people or scene.people]
    with _running(model, perceiver) as program:
        return {name: program.views(scene, [name])[0] for name in names}


def who_knows(
    conversation: Context, fact_or_question: str, *, model: ModelLike = None, perceiver: ModelLike = None
) -> Knowledge:
    """Who in a scene knows a fact, or the answer to a question.

    The result has ``knows`` and ``does_not_know``, which splits into ``outdated`` and ``never_heard``. It also has the
    ``turns`` that carry the information, and their ``heard_by``. What nobody ever said, nobody knows.
    """
    check_text("fact or question", fact_or_question)
    scene = Scene.of(conversation, CONVERSATION if isinstance(conversation, str) else None)
    if not scene.people:
        raise InputError("The context has no turns. Write each as 'Name: text', or give a list of messages.")
    with _running(model, perceiver) as program:
        views = {person: program.views(scene, [person])[0] for person in scene.people}
        with program.tracking() as track:
            return track.who_knows(scene, views, fact_or_question)


def catch_up(context: Context, agent: str, *, model: ModelLike = None, perceiver: ModelLike = None) -> CatchUp:
    """What ``agent`` missed and was not told later, and what they hold that is out of date.

    ``missed`` has the parts, the most telling first. ``outdated`` pairs what they last heard with what replaced it.
    """
    scene = Scene.of(context)
    with _running(model, perceiver) as program, program.tracking() as track:
        return track.catch_up(scene, program.views(scene, [_person(scene, agent)])[0])


def leaks(
    context: Context, agent: str, draft: str, *, model: ModelLike = None, perceiver: ModelLike = None
) -> list[Source]:
    """The parts that ``agent`` did not perceive, and that saying ``draft`` would give away."""
    check_text("draft", draft)
    scene = Scene.of(context)
    with _running(model, perceiver) as program, program.tracking() as track:
        return track.leaks(scene, program.views(scene, [_person(scene, agent)])[0], draft)
