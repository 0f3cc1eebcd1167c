"""The enforced method: the paper's chains, run on what the agent perceived and on nothing else."""

import base64
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import dspy

from cctom_dspy.errors import InputError
from cctom_dspy.models.factory import ModelLike
from cctom_dspy.programs.base import Finding, Query
from cctom_dspy.programs.executor import Chained, Stepwise, attempt
from cctom_dspy.programs.knowledge import Tracker
from cctom_dspy.programs.minds import MindFinder
from cctom_dspy.programs.pairing import paired, saved_name
from cctom_dspy.programs.perceiving import Perceiver
from cctom_dspy.programs.step import SHARED_LM, Answer, Step
from cctom_dspy.signatures.common import AnswerQuestion
from cctom_dspy.signatures.enforced import CheckSupport
from cctom_dspy.theory.chains import CHAINS, PERCEPT, Chain, Link, chain_name
from cctom_dspy.theory.items import FACT, FORWARD_BELIEF, RULES_PARTS, WHO_KNOWS
from cctom_dspy.theory.scenes import Scene
from cctom_dspy.theory.search import excerpt
from cctom_dspy.theory.views import View
from cctom_dspy.theory.words import mentions

VIEW = "view"
# How many words of a view a link reads. Of a longer one it gets the parts that match the question best.
_WORDS, _LOCAL_WORDS = 20_000, 400


class Enforced(Chained):
    """What an agent did not perceive never reaches the steps that infer its belief or action.

    ``perceiver`` names the model that finds the minds and their views: by default the student beside a local model,
    and otherwise the main model, as with ``"main"``. ``drop=["view"]`` gives every link the whole scene. Dimensions,
    constraints and ``chain`` are as in ``CCoToM``.

    >>> program = Enforced(perceiver="student", drop=["desire"])
    """

    method = "enforced"

    def __new__(cls, *args: Any, drop: Collection[str] = (), **settings: Any) -> Any:
        if old := sorted(({drop} if isinstance(drop, str) else set(drop)) & set(RULES_PARTS) - {VIEW}):
            from cctom_dspy.programs.methods import build

            message = f"{old[0]!r} is a part of the method rules, which this now builds. Ask for rules by name."
            warnings.warn(message, DeprecationWarning, stacklevel=2)
            return build("rules", drop=drop, **settings)
        return super().__new__(cls)

    def __init__(
        self,
        *,
        drop: Collection[str] = (),
        drop_constraints: Collection[str] = (),
        reasoning: bool = False,
        perceiver: ModelLike = None,
        chain: Chain | Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(perceiver, str | dspy.BaseLM | None):
            raise InputError(f"The perceiver must be a model's name or a dspy.LM, not {type(perceiver).__name__}.")
        super().__init__(
            chain, drop, drop_constraints, [VIEW], reasoning=bool(reasoning), perceiver=saved_name(perceiver)
        )
        self.perceiver = perceiver
        self.find_minds = MindFinder()
        viewing = VIEW not in self.settings["drop"]
        if viewing:
            constrained = any(self._percept(each).constraints for each in self.chains.values())
            self.perceive = Perceiver(PERCEPT not in self.settings["drop"], constrained)
        for name, each in self.chains.items():
            # The view is the percept, unless a link has its own signature for that.
            given = [PERCEPT] * (viewing and PERCEPT in each.droppable and not self._percept(each).signature)
            setattr(self, name, Stepwise(self.trimmed(each), reasoning, each, given))
        self.fact = Step("answer", AnswerQuestion, reasoning=reasoning)
        self.support = Step("support", CheckSupport)
        self.track = Tracker()
        for step in self.predictors():
            step.by_likelihood = not reasoning

    @property
    def weights(self) -> bytes | None:
        """The student's adapter, once the program is compiled into one."""
        return self.find_minds.step.weights

    @weights.setter
    def weights(self, adapter: bytes | None) -> None:
        self.find_minds.step.weights = adapter

    def _percept(self, chain: Chain) -> Link:
        """A chain without a percept link is perceived under the paper's constraints."""
        link = next((link for link in chain.links[:-1] if link.dimension == PERCEPT), Link(PERCEPT))
        return link.without(self.settings["drop_constraints"])

    @contextmanager
    def _models(self) -> Iterator[dspy.BaseLM]:
        """Sets the main model, and gives the perceiver."""
        main, perceiver = paired(self.fact.lm or dspy.settings.lm, self.perceiver, self.weights)
        with dspy.context(lm=main, **{SHARED_LM: self.fact.lm}):
            yield perceiver

    def other_models(self, lm: dspy.LM) -> dict[str, dspy.BaseLM]:
        """The models that this program calls beside ``lm`` or in its place. A run records them."""
        found = zip(("main", "perceiver"), paired(lm, self.perceiver, self.weights), strict=True)
        return {role: each for role, each in found if each is not lm}

    def views(self, scene: Scene, minds: Sequence[str], task: str = FORWARD_BELIEF) -> list[View]:
        """One for each mind, each inside the last."""
        if not hasattr(self, "perceive"):
            whole = scene.whole()
            return [View(whole.parts, whole.seen, tuple(minds[: at + 1]), whole.separator) for at in range(len(minds))]
        chain = self.chains.get("own") or CHAINS[chain_name(task, scene.kind)]
        with self._models() as perceiver, dspy.context(lm=perceiver):
            found: list[View] = self.perceive(scene, minds, self._percept(chain))
        return found

    @contextmanager
    def tracking(self) -> Iterator[Tracker]:
        """The steps that follow a piece of information through a scene."""
        with self._models() as perceiver, dspy.context(lm=perceiver):
            yield self.track

    def _solve(self, query: Query) -> Finding:
        scene = query.scene
        with self._models() as perceiver:
            with dspy.context(lm=perceiver):
                task, minds = self.find_minds(query.question, query.task, query.agent, scene.people)
            if task == WHO_KNOWS and (answer := self._who_knows(query)):
                return Finding(answer, FORWARD_BELIEF)
            if not minds:
                context = self._readable(scene.whole(), query, self.fact)
                return Finding(self.fact.pick(query.choices, context=context, question=query.question), FACT)
            _check_present(query, minds)
            views, executor = self.views(scene, minds, task), self.executor_for(task, scene.kind)
            view, last = views[-1], executor.chain.links[-1]
            agent, context = view.agents[-1], self._readable(view, query, executor.steps[last.dimension])
            seen = {PERCEPT: f"{agent} perceived all of the context, and nothing else."}
            given = seen if PERCEPT in executor.chain.droppable and PERCEPT not in executor.steps else {}
            answer, results = attempt(executor, query, context, agent, given)
            if answer.text and not query.choices and last.dimension == "belief" and not last.signature:
                answer = self._supported(answer.text, context, agent, query.question)
                results["belief"] = answer.text
        perceived = {PERCEPT: str(view)} if hasattr(getattr(self, "perceive", None), "step") else {}
        return Finding(answer, task, view.agents[0], views, perceived | results)

    @staticmethod
    def _readable(view: View, query: Query, step: Step) -> str:
        """The excerpt is chosen within the view, so not even that choice depends on what was missed."""
        asked, room = " ".join([query.question, *query.choices]), _LOCAL_WORDS if step.on_local else _WORDS
        return view.separator.join(excerpt(view.perceived, asked, room, " ".join(view.agents))) or "(nothing)"

    def _supported(self, answer: str, context: str, agent: str, question: str) -> Answer:
        """A model that must write an answer will invent one."""
        options = [answer, f"{agent} does not know."]
        choice = self.support.choose(options, context=context, agent=agent, question=question).choice
        return Answer(options[choice or 0])

    def _who_knows(self, query: Query) -> Answer | None:
        """None where the scene has no people, or the options are not lists of them."""
        scene = query.scene
        named = [{person for person in scene.people if mentions(choice, person)} for choice in query.choices]
        if not scene.people or (named and not any(named)):
            return None
        views = {person: self.views(scene, [person])[0] for person in scene.people}
        # A question may give the information on lines of its own, below.
        information = query.question.strip().partition("\n")[2] or query.question
        with self.tracking() as track:
            knows = track.who_knows(scene, views, information).knows
        if not named:
            return Answer(", ".join(knows) or "Nobody")
        choice = min(range(len(named)), key=lambda at: len(named[at] ^ set(knows)))
        return Answer(query.choices[choice], choice)

    def arguments(self) -> dict[str, Any]:
        return self.settings | {"perceiver": self.perceiver}

    def own_state(self) -> dict[str, Any]:
        return super().own_state() | ({"weights": base64.b64encode(self.weights).decode()} if self.weights else {})

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.weights = base64.b64decode(state["weights"], validate=True) if state.get("weights") else None


def _check_present(query: Query, minds: Sequence[str]) -> None:
    """Of a ``Scene`` with people, a name that is nowhere in it is a mistake. A pronoun or a role is for the model."""
    for name in minds if isinstance(query.context, Scene) and query.scene.people else ():
        proper = name[:1].isupper() and not query.question.startswith(name) and name not in query.scene.people
        if proper and not any(mentions(part.text, name) for part in query.scene.parts):
            query.scene.person(name)
