"""A plain prompt format that small models can follow, at about half the tokens of DSPy's own."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import dspy
from dspy.adapters.base import Prompt
from dspy.clients.call_result import response_text
from dspy.clients.requests import build_request
from dspy.lm15 import Message
from dspy.utils.exceptions import AdapterParseError

from cctom_dspy.models.backend import CONTINUATIONS
from cctom_dspy.models.replies import split_result

REASONING = "reasoning"
_THINK_FIRST = '\nGive your reasoning first, and end with "The answer is" and your answer. Let\'s think step by step.'
_SLOT = re.compile(r"\{(\w+)\}")
_HEADED_SLOT = re.compile(r"^\w+:\n\{(\w+)\}(?:\n\w+:$)?", re.M)


def result_field(signature: type[dspy.Signature]) -> str:
    return str(list(signature.output_fields)[-1])


def slots(wording: str) -> set[str]:
    return set(_SLOT.findall(wording))


def render(signature: type[dspy.Signature], inputs: Mapping[str, Any]) -> str:
    """The inputs in order, then the instructions.

    An input that the instructions name in braces stands there. Any other is listed under its description, so an
    optimizer that rewrites the instructions cannot lose one. The context leads, so that steps share a prefix.
    """
    values = {name: str(inputs[name]) for name in signature.input_fields if inputs.get(name)}
    placed = slots(signature.instructions)
    lines = []
    for name, value in values.items():
        if name not in placed:
            gap = "\n" if "\n" in value else " "
            lines.append(f"{signature.input_fields[name].json_schema_extra['desc']}:{gap}{value}")

    def fill_in(name: str, otherwise: str) -> str:
        return values.get(name, "") if name in signature.input_fields else otherwise

    # An empty slot takes its heading and the cue below it along: without options, "Answer:" would invite a letter.
    wording = _HEADED_SLOT.sub(lambda block: block[0] if fill_in(block[1], block[0]) else "", signature.instructions)
    request = _SLOT.sub(lambda slot: fill_in(slot[1], slot[0]), wording).strip()
    if REASONING in signature.output_fields:
        request += _THINK_FIRST
    return "\n\n".join(part for part in ("\n".join(lines), request) if part)


class PlainAdapter(dspy.Adapter):
    """For signatures with one text result, and optionally reasoning before it. It calls the model exactly once."""

    def __call__(
        self,
        lm: dspy.BaseLM,
        lm_kwargs: dict[str, Any],
        signature: type[dspy.Signature],
        demos: list[dict[str, Any]],
        inputs: dict[str, Any],
    ) -> list[dict[str, Any]]:
        options = dict(lm_kwargs)
        texts = options.pop(CONTINUATIONS, None)
        request = build_request(lm, self.format(signature, demos, inputs), options)
        if texts:
            request = replace(request, config=replace(request.config, extensions={CONTINUATIONS: list(texts)}))
        return [self.parse(signature, response_text(lm(request)) or "")]

    def format(self, signature: type[dspy.Signature], demos: list[dict[str, Any]], inputs: dict[str, Any]) -> Prompt:
        name = result_field(signature)
        needed = [field for field, info in signature.input_fields.items() if info.is_required()]
        messages = []
        for demo in demos:
            # A labelled example lacks the step's own inputs, its constraints among them, and would teach without them.
            if all(demo.get(field) for field in [*needed, name]):
                reasoning = f"{demo.get(REASONING) or ''} The answer is " if REASONING in signature.fields else ""
                messages += [
                    Message.user(render(signature, demo)),
                    Message.assistant(f"{reasoning}{demo[name]}".strip()),
                ]
        return Prompt(messages=(*messages, Message.user(render(signature, inputs))))

    def parse(self, signature: type[dspy.Signature], completion: str) -> dict[str, Any]:
        name = result_field(signature)
        reasoning, result = split_result(completion, name)
        return {REASONING: reasoning, name: result} if REASONING in signature.output_fields else {name: result}


class ProposerAdapter(dspy.XMLAdapter):
    """DSPy's default adapter for an optimizer's own prompts. It takes a proposal that lacks its tags as it stands.

    Our steps pass over it and keep the plain format, so that a program is tuned on the prompts that it will run with.
    """

    def parse(self, signature: type[dspy.Signature], completion: str) -> Any:
        try:
            return super().parse(signature, completion)
        except AdapterParseError:
            if list(signature.output_fields) not in (["proposed_instruction"], ["observations"], ["summary"]):
                raise
            return {result_field(signature): completion.strip()}
