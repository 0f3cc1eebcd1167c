"""From parsed arguments to datasets, models and programs, and from results to standard output."""

import json
import logging
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from cctom_dspy.data.dataset import Dataset
from cctom_dspy.data.loading import load
from cctom_dspy.errors import InputError
from cctom_dspy.eval.table import Table, printable

if TYPE_CHECKING:
    import dspy

    from cctom_dspy.eval.dry_run import Estimate


def dataset(args: Namespace, whole: bool = False) -> Dataset:
    """``whole`` leaves splitting and limiting to the caller."""
    columns = {}
    for given in args.column:
        field, _, names = given.partition("=")
        if not names:
            raise InputError(f"--column takes FIELD=NAME, such as context=Plot, not {given!r}.")
        columns[field] = names.split(",") if field == "choices" else [names]
    return load(
        args.data,
        split="all" if whole else args.split,
        limit=None if whole else args.limit,
        tasks=args.task,
        conditions=args.condition,
        initial_belief=args.initial_belief,
        length=args.length,
        forms=args.form,
        columns=columns,
        answer_base=args.answer_base,
        seed=args.seed,
    )


def language_model(args: Namespace, concurrency: int = 8) -> "dspy.LM":
    from cctom_dspy.eval.runner import command
    from cctom_dspy.models.factory import model
    from cctom_dspy.models.secrets import redact

    # Cut-off replies are counted in the results; DSPy's warning for each would break up the progress bar.
    logging.getLogger("dspy.clients.lm").setLevel(logging.ERROR)
    command.set(shlex.join(["cctom", *map(redact, args.argv)]))
    return model(
        args.model,
        api_base=args.api_base,
        cache=not args.no_cache,
        max_calls=args.max_calls,
        max_tokens=args.max_tokens,
        timeout=args.timeout,
        precision=args.precision,
        scoring=not args.no_scoring,
        concurrency=args.concurrency or concurrency,
    )


def program(args: Namespace, method: str, path: str | None = None) -> "dspy.Module":
    from cctom_dspy.programs.methods import build
    from cctom_dspy.programs.saving import load_program

    settings = {
        name: given for name, given in (("drop", args.drop), ("drop_constraints", args.drop_constraint)) if given
    }
    if path and settings:
        raise InputError("A saved program brings its own settings; leave out --drop and --drop-constraint.")
    return load_program(path) if path else build(method, **settings)


def emit(args: Namespace, as_json: Any, as_text: Iterable[Table | str]) -> None:
    print(json.dumps(as_json, indent=2) if args.json else printable("\n\n".join(map(str, as_text))))


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def emit_estimates(args: Namespace, estimates: Sequence["Estimate"]) -> int:
    from cctom_dspy.eval.dry_run import estimate_records, estimate_table

    records = estimate_records(estimates, args.model)
    emit(args, records, [estimate_table(records, args.model)])
    return 0
