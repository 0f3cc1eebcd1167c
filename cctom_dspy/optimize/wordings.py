"""Other ways to word each step, for the ``wording`` optimizer. Input fields, constraints included, never change."""

import dspy

from cctom_dspy.signatures import common, conversations, paper, stories

_PICK = "\nOptions:\n{options}\nAnswer:"
_ANSWERING = (
    "Take the key input as true. {question}" + _PICK,
    "Think about what {agent} has and has not noticed. {question}" + _PICK,
)
_CANDIDATES: dict[type[dspy.Signature], tuple[str, ...]] = {
    common.AnswerQuestion: ("{question}" + _PICK, "Think about what each person knows at the end. {question}" + _PICK),
    common.TakePerspective: ("Retell the context with only what {agent} saw, heard or was told.",),
    common.AnswerAsAgent: ("That is all that {agent} knows. {question}" + _PICK,),
    paper.InferPercept: (
        "What changed in the story, and did {agent} notice it?",
        "Say in one sentence what {agent} sees or does not see at the end.",
    ),
    paper.InferBelief: ("Given the percept, how does {agent} think things stand now?",),
    paper.InferDesire: ("What does {agent} want?",),
    paper.InferAction: ("What is the last thing that {agent} does?",),
    paper.AnswerWithBelief: _ANSWERING,
    paper.AnswerWithAction: _ANSWERING,
    paper.AnswerInOneStep: _ANSWERING[1:],
    stories.PickTruth: ("{earlier} Everything is as {agent} expects.\n\nWhich is true?" + _PICK,),
    stories.PickTruthAfterNews: ("{earlier} {news}\n\nWhich is true now?" + _PICK,),
    stories.InferAction: (
        "{earlier} Nothing has gone wrong, and {agent} goes ahead as planned.\n\n{question}" + _PICK,
    ),
    stories.InferActionAfterNews: (
        "{earlier}\nBut then: {news}\n\nWhat will {agent} do because of this change? {question}" + _PICK,
        "{earlier} {news} {agent} sees this.\n\nHow will {agent} react? {question}" + _PICK,
    ),
    stories.ExpectReaction: ("{earlier} {news} {agent} notices this.\nWhat does {agent} do next?",),
    stories.ExpectRoutine: ("{earlier}\nWhat does {agent} do next?",),
    conversations.PickInformedBelief: ("{heard}\n\n{agent} heard this. {question}" + _PICK,),
}
# Steps hold copies of their signatures, so they are known by their wording.
WORDINGS = {signature.instructions: texts for signature, texts in _CANDIDATES.items()}
