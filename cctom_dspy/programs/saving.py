"""Programs as versioned JSON. DSPy's own format stores headers, omits our settings and loads fields by position."""

import inspect
import json
from pathlib import Path
from typing import Any

import dspy

from cctom_dspy.errors import InputError
from cctom_dspy.files import PathLike, digest, read_versioned, write_json
from cctom_dspy.programs.base import Program
from cctom_dspy.programs.methods import build

VERSION = 1


def _step_state(step: dspy.Predict) -> dict[str, Any]:
    signature = step.signature
    demos = [{name: str(demo[name]) for name in signature.fields if demo.get(name) is not None} for demo in step.demos]
    state = {
        "inputs": list(signature.input_fields),
        "outputs": list(signature.output_fields),
        "instructions": signature.instructions,
        "demos": demos,
    }
    threshold = getattr(step, "threshold", None)
    return state if threshold is None else state | {"threshold": threshold}


def program_state(program: dspy.Module) -> dict[str, Any]:
    if not isinstance(program, Program):
        raise InputError(f"Only this package's programs can be saved this way; use {type(program).__name__}.save().")
    return {
        "format": "cctom-program",
        "version": VERSION,
        "method": program.method,
        "settings": program.settings,
        "origin": program.origin,
        "steps": {name: _step_state(step) for name, step in program.named_predictors()},
    }


def save_program(program: dspy.Module, path: PathLike) -> None:
    """Save a program with its method, settings, origin, instructions, thresholds and demonstrations."""
    write_json(Path(path), program_state(program))


def load_program(path: PathLike) -> Program:
    """Open what ``save_program`` or ``cctom compile`` wrote."""
    return program_from_state(read_versioned(Path(path), "program", VERSION), path)


def program_from_state(state: dict[str, Any], source: object) -> Program:
    try:
        program = build(state["method"], **state["settings"])
        program.origin = dict(state.get("origin") or {})
        steps = dict(program.named_predictors())
        if odd := sorted(set(steps) ^ set(state["steps"])):
            raise InputError(f"Its steps are not those of {program.method} with its settings: {', '.join(odd)}.")
        for name, step in steps.items():
            _restore(step, state["steps"][name], name)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{source} is damaged: a field is missing or of the wrong type ({error}).") from None
    return program


def _restore(step: dspy.Predict, saved: dict[str, Any], name: str) -> None:
    current = _step_state(step)
    odd = {field for side in ("inputs", "outputs") for field in set(saved[side]) ^ set(current[side])}
    odd |= {field for demo in saved["demos"] for field in demo} - set(step.signature.fields)
    if odd:
        raise InputError(f"The step {name} has other fields than the saved one: {', '.join(sorted(odd))}.")
    if not isinstance(saved["instructions"], str):
        raise TypeError("instructions")
    step.signature = step.signature.with_instructions(saved["instructions"])
    step.demos = [dspy.Example(**demo) for demo in saved["demos"]]
    if "threshold" in current:
        step.threshold = float(saved["threshold"])


def describe_program(program: dspy.Module) -> dict[str, Any]:
    """All that decides what a program does, without the text of its demonstrations."""
    steps = {name: _step_state(step) for name, step in program.named_predictors()}
    described = {
        "method": getattr(program, "method", type(program).__name__),
        "few_shot": any(step["demos"] for step in steps.values()),
        "steps": {name: digest(step)[:12] for name, step in steps.items()},
    }
    if isinstance(program, Program):
        return described | {"settings": program.settings}
    try:
        code = inspect.getsource(type(program))
    except (OSError, TypeError):
        code = ""
    plain = {
        name: value for name, value in vars(program).items() if isinstance(value, str | int | float) and name != "stage"
    }
    own_models = [getattr(step.lm, "model", None) for step in program.predictors()]
    return described | {"code": digest([code, json.dumps(plain), own_models])[:12]}
