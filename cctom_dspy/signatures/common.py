"""Steps that every method may need, and the baselines' steps."""

import dspy


class NameAgent(dspy.Signature):
    """Whose belief or action is this question about? Reply with the name only."""

    question: str = dspy.InputField(desc="Question")
    agent: str = dspy.OutputField(desc="the person, as the question names them")


class ClassifyQuestion(dspy.Signature):
    """What does this question ask about?
    Options:
    {options}
    Answer:"""

    question: str = dspy.InputField(desc="Question")
    options: str = dspy.InputField(desc="Options")
    answer: str = dspy.OutputField(desc="the letter of one option")


class DetectPrediction(ClassifyQuestion):
    """What does this question ask for?
    Options:
    {options}
    Answer:"""


class ClassifyEvidence(dspy.Signature):
    """What does the story tell us about {agent} after things change?
    Options:
    {options}
    Answer:"""

    context: str = dspy.InputField(desc="Story")
    agent: str = dspy.InputField(desc="Person")
    options: str = dspy.InputField(desc="Options")
    answer: str = dspy.OutputField(desc="the letter of one option")


class AnswerQuestion(dspy.Signature):
    """Answer the question. If it has options, pick one."""

    context: str = dspy.InputField(desc="Context")
    question: str = dspy.InputField(desc="Question")
    options: str = dspy.InputField(desc="Options", default="")
    answer: str = dspy.OutputField(desc="the letter of one option, or a short answer if there are none")


class TakePerspective(dspy.Signature):
    """Copy the parts of the context that {agent} knows about, in order.
    {agent} knows what they did, saw, heard or were told.
    Leave out whatever {agent} did not notice, and whatever happened or was said while {agent} was away."""

    context: str = dspy.InputField(desc="Context")
    agent: str = dspy.InputField(desc="Person")
    perspective: str = dspy.OutputField(desc="the part of the context that the person knows")


class AnswerAsAgent(dspy.Signature):
    """You are {agent}, and the context is all that you know. Answer the question. If it has options, pick one."""

    perspective: str = dspy.InputField(desc="Context", default="")
    agent: str = dspy.InputField(desc="Person")
    question: str = dspy.InputField(desc="Question")
    options: str = dspy.InputField(desc="Options", default="")
    answer: str = dspy.OutputField(desc="the letter of one option, or a short answer if there are none")
