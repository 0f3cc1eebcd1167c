"""Every step's prompt as the model sees it, with placeholders for the text that varies."""

from cctom_dspy.models.adapter import render
from cctom_dspy.programs.base import Program
from cctom_dspy.programs.executor import AllAtOnce, Stepwise
from cctom_dspy.programs.methods import build
from cctom_dspy.programs.perceiving import Perceiver
from cctom_dspy.programs.step import lettered, numbered
from cctom_dspy.theory.chains import PERCEPT, Link
from cctom_dspy.theory.items import METHODS


def prompts_of(program: Program) -> str:
    constraints: dict[int, list[str]] = {}
    for _, module in program.named_sub_modules():
        if isinstance(module, Stepwise):
            links = [link for link in module.chain.links if link.dimension in module.steps]
            constraints |= {id(module.steps[link.dimension]): link.texts("<agent>") for link in links}
        elif isinstance(module, Perceiver) and hasattr(module, "step"):
            constraints[id(module.step)] = Link(PERCEPT).texts("<agent>")
        elif isinstance(module, AllAtOnce):
            constraints[id(module.answer)] = module.chain.texts("<agent>")
    sections = []
    for name, step in program.named_predictors():
        inputs = {field: f"<{field}>" for field in step.signature.input_fields}
        inputs |= {"options": lettered(["<option>"] * 2), "constraints": numbered(constraints.get(id(step), []))}
        sections.append(f"=== {program.method}: {name} ===\n{render(step.signature, inputs)}\n")
    return "\n".join(sections)


def all_prompts() -> dict[str, str]:
    return {method: prompts_of(build(method)) for method in METHODS}
