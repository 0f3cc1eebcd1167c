"""The paper's steps. Each has every input that it can take; a chain removes those that its link does not need."""

import dspy


class InferPercept(dspy.Signature):
    """Following any constraints, what is the percept of {agent}?"""

    context: str = dspy.InputField(desc="Context")
    fact_question: str = dspy.InputField(desc="Fact question")
    constraints: str = dspy.InputField(desc="Constraints")
    agent: str = dspy.InputField(desc="Person")
    percept: str = dspy.OutputField(desc="the percept of the person")


class InferBelief(dspy.Signature):
    """Following any constraints, what is the belief of {agent}?"""

    context: str = dspy.InputField(desc="Context")
    constraints: str = dspy.InputField(desc="Constraints")
    percept: str = dspy.InputField(desc="Percept")
    agent: str = dspy.InputField(desc="Person")
    belief: str = dspy.OutputField(desc="the belief of the person")


class InferDesire(dspy.Signature):
    """Following any constraints, what is the desire of {agent}?"""

    context: str = dspy.InputField(desc="Context")
    constraints: str = dspy.InputField(desc="Constraints")
    agent: str = dspy.InputField(desc="Person")
    desire: str = dspy.OutputField(desc="the desire of the person")


class InferAction(dspy.Signature):
    """Following any constraints, what is the action of {agent}?"""

    context: str = dspy.InputField(desc="Context")
    constraints: str = dspy.InputField(desc="Constraints")
    agent: str = dspy.InputField(desc="Person")
    action: str = dspy.OutputField(desc="the action of the person")


class AnswerWithBelief(dspy.Signature):
    """Following any constraints, answer the question about {agent}. If it has options, pick one."""

    context: str = dspy.InputField(desc="Context")
    fact_question: str = dspy.InputField(desc="Fact question")
    constraints: str = dspy.InputField(desc="Constraints")
    percept: str = dspy.InputField(desc="Percept")
    desire: str = dspy.InputField(desc="Desire")
    action: str = dspy.InputField(desc="Action")
    agent: str = dspy.InputField(desc="Person")
    question: str = dspy.InputField(desc="Question")
    options: str = dspy.InputField(desc="Options", default="")
    answer: str = dspy.OutputField(desc="the letter of one option, or a short answer if there are none")


class AnswerWithAction(dspy.Signature):
    """Following any constraints, answer the question about {agent}. If it has options, pick one."""

    context: str = dspy.InputField(desc="Context")
    constraints: str = dspy.InputField(desc="Constraints")
    belief: str = dspy.InputField(desc="Belief")
    desire: str = dspy.InputField(desc="Desire")
    agent: str = dspy.InputField(desc="Person")
    question: str = dspy.InputField(desc="Question")
    options: str = dspy.InputField(desc="Options", default="")
    answer: str = dspy.OutputField(desc="the letter of one option, or a short answer if there are none")


class AnswerInOneStep(dspy.Signature):
    """Following the steps and any constraints, answer the question about {agent}. If it has options, pick one."""

    context: str = dspy.InputField(desc="Context")
    constraints: str = dspy.InputField(desc="Constraints")
    steps: str = dspy.InputField(desc="Steps")
    agent: str = dspy.InputField(desc="Person")
    question: str = dspy.InputField(desc="Question")
    options: str = dspy.InputField(desc="Options", default="")
    answer: str = dspy.OutputField(desc="the letter of one option, or a short answer if there are none")


class FindQueriedInformation(dspy.Signature):
    """The question asks what {agent} believes about some information. Which information?"""

    question: str = dspy.InputField(desc="Question")
    agent: str = dspy.InputField(desc="Person")
    information: str = dspy.OutputField(desc="the information, without anyone's belief about it")


class WriteFactQuestion(dspy.Signature):
    """Write a question that asks for this information."""

    information: str = dspy.InputField(desc="Information")
    fact_question: str = dspy.OutputField(desc="a question about plain facts")
