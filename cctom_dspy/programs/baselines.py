"""The methods that the chains are compared with."""

from cctom_dspy.programs.base import AgentFinder, Program, Query
from cctom_dspy.programs.step import Answer, Step
from cctom_dspy.signatures.common import AnswerAsAgent, AnswerQuestion, TakePerspective


class Direct(Program):
    """Context, question and options, answered at once."""

    method = "direct"

    def __init__(self) -> None:
        super().__init__()
        self.answer = Step("answer", AnswerQuestion, reasoning=self.method == "cot")

    def _solve(self, query: Query) -> Answer:
        return self.answer.answer(query.choices, context=query.context, question=query.question)


class CoT(Direct):
    """The same as ``Direct``, with step-by-step reasoning first."""

    method = "cot"


class SimToM(Program):
    """Wilf et al. (2023): retell what the agent knows, without seeing the question; then answer as the agent."""

    method = "simtom"

    def __init__(self) -> None:
        super().__init__()
        self.find_agent = AgentFinder()
        self.perspective = Step("perspective", TakePerspective)
        self.answer = Step("answer", AnswerAsAgent)

    def _solve(self, query: Query) -> Answer:
        agent = self.find_agent(query)
        # The retelling may be as long as the context, at about four characters a token.
        room = self.perspective.room(len(query.context) // 3) if len(query.context) > 3000 else {}
        known = self.perspective.write(context=query.context, agent=agent, config=room)
        return self.answer.answer(query.choices, perspective=known, agent=agent, question=query.question)
