"""Every command's arguments. Nothing heavy is imported here, so that ``--help`` is instant."""

import argparse
from typing import Any

from cctom_dspy.items import (
    ANALYSES,
    CONDITIONS,
    DEFAULT_EMBEDDER,
    DEFAULT_MODEL,
    KINDS,
    METHODS,
    OPTIMIZERS,
    PRECISIONS,
    SPLITS,
    TASKS,
)


def _count(text: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least {least}, not {text!r}")
    return int(text)


def _repeatable(metavar: str | None = None) -> dict[str, Any]:
    return {"action": "append", "default": [], "metavar": metavar}


def _data_options(command: argparse.ArgumentParser, split: bool = True) -> None:
    command.add_argument("data", metavar="DATA", help="sample, bigtom, fantom, a path, or a Hugging Face dataset")
    add = command.add_argument_group("selection").add_argument
    if split:
        add("--split", choices=(*SPLITS, "all"), default="all")
    add("--limit", type=_count, metavar="N", help="the first N stories" + " of each split" * (not split))
    add("--task", choices=(*TASKS, "percept-to-belief"), help="auto hides the task from the program", **_repeatable())
    add("--condition", choices=CONDITIONS, **_repeatable())
    add("--initial-belief", choices=("hidden", "shown", "both"), default="hidden", help="BigToM's setting")
    add("--length", choices=("short", "full"), default="short", help="FANToM's context")
    add("--form", choices=("choice", "free", "list", "yes-no", "fact"), help="FANToM's questions", **_repeatable())
    add("--column", help="a field's column, such as context=Plot or choices=X,Y", **_repeatable("FIELD=NAME"))
    add("--answer-base", type=int, choices=(0, 1), help="where a file's numeric answers start")
    add("--seed", type=int, default=0, help="for splits and the order of options (default: 0)")


def _model_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("model").add_argument
    add("--model", default=DEFAULT_MODEL, help=f"local/NAME or a DSPy or LiteLLM model (default: {DEFAULT_MODEL})")
    add("--api-base", metavar="URL", help="an OpenAI-compatible chat server; its key, if any, goes in CCTOM_API_KEY")
    add("--concurrency", type=_count, metavar="N", help="items at a time (default: 32 for local models, else 8)")
    add("--max-calls", type=lambda text: _count(text, 0), metavar="N", help="stop after N calls that are not cached")
    add("--max-tokens", type=_count, metavar="N", help="the longest reply")
    add("--timeout", type=_count, default=120, metavar="SECONDS", help="for one call to a server (default: 120)")
    add("--precision", choices=PRECISIONS, default="auto", help="of a local model")
    add("--no-scoring", action="store_true", help="do not use a local model's likelihoods")
    add("--no-cache", action="store_true", help="neither read nor write cached replies")
    add("--dry-run", action="store_true", help="estimate calls, tokens and cost, and call no model")


def _setting_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("method settings").add_argument
    add("--drop", help="leave out a dimension of ccotom or a part of enforced", **_repeatable("NAME"))
    add("--drop-constraint", help="leave out a constraint of ccotom, or all", **_repeatable("ID"))


def _context_options(command: argparse.ArgumentParser) -> None:
    source = command.add_mutually_exclusive_group(required=True)
    source.add_argument("--context", metavar="TEXT", help="a story, or a conversation as 'Name: text' lines")
    source.add_argument("--context-file", metavar="FILE", help="text, or a JSON list of messages; - is standard input")


def _one_program(command: argparse.ArgumentParser, default: str) -> None:
    which = command.add_mutually_exclusive_group()
    which.add_argument("--method", choices=METHODS, default=default, help=f"default: {default}")
    which.add_argument("--program", metavar="FILE", help="a saved program")
    _setting_options(command)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="cctom", description="Theory-of-mind reasoning chains, and their evaluation.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        made = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        made.add_argument("--json", action="store_true", help="print the result as JSON")
        made.set_defaults(handler=handler)
        return made

    ask = command("ask", "asking:ask", "Answer one question, with its trace")
    _context_options(ask)
    ask.add_argument("--question", required=True, metavar="TEXT")
    ask.add_argument("--choice", help="an option; give none for a free answer", **_repeatable("TEXT"))
    ask.add_argument("--agent", metavar="NAME", help="whose mind the question is about")
    ask.add_argument("--task", choices=TASKS, default="auto")
    ask.add_argument("--kind", choices=KINDS, help="of the context (default: recognised)")
    ask.add_argument("--prompts", action="store_true", help="show each step's whole prompt")
    _one_program(ask, "enforced")
    _model_options(ask)

    knows = command("who-knows", "asking:who_knows", "Say who in a conversation knows something")
    _context_options(knows)
    knows.add_argument("--fact", "--question", required=True, metavar="TEXT", help="a fact, or a question about one")
    _model_options(knows)

    _data_options(command("data", "running:data", "Print the selected items as JSON Lines"))

    evaluate = command("eval", "running:evaluate", "Run methods on a dataset; running again resumes")
    _data_options(evaluate)
    evaluate.add_argument(
        "--out", default="runs", metavar="DIR", help="each run goes in DIR/<its name> (default: runs)"
    )
    evaluate.add_argument("--method", choices=METHODS, help="default: direct, ccotom and enforced", **_repeatable())
    evaluate.add_argument("--program", help="a saved program", **_repeatable("FILE"))
    evaluate.add_argument("--embedder", metavar="NAME", help=f"for FANToM's free replies (default: {DEFAULT_EMBEDDER})")
    _setting_options(evaluate)
    _model_options(evaluate)

    score = command("score", "reading:score", "Score a run's stored replies again")
    score.add_argument("run", metavar="RUN")
    score.add_argument("--embedder", metavar="NAME")

    show = command("show", "reading:show", "Print a run's traces")
    show.add_argument("run", metavar="RUN")
    show.add_argument("--wrong", action="store_true", help="only the misses")
    show.add_argument("--id", help="only this item", **_repeatable("ID"))
    show.add_argument("--limit", type=_count, metavar="N", help="at most N items of each run")
    show.add_argument("--prompts", action="store_true", help="show each step's whole prompt")

    compare = command("compare", "reading:compare", "Compare each later run with the first, item by item")
    compare.add_argument("runs", nargs="+", metavar="RUN")

    compiling = command("compile", "optimizing:compile_program", "Optimize a program on train, and choose on dev")
    _data_options(compiling, split=False)
    compiling.add_argument("--out", required=True, metavar="FILE")
    compiling.add_argument("--optimizer", choices=OPTIMIZERS, default="wording", help="default: wording")
    compiling.add_argument("--proposer-model", metavar="NAME", help="writes instructions for mipro and gepa")
    compiling.add_argument("--proposer-api-base", metavar="URL", help="the proposer's server")
    compiling.add_argument(
        "--budget", type=_count, metavar="N", help="demos (bootstrap), trials (mipro) or metric calls (gepa)"
    )
    _one_program(compiling, "ccotom")
    _model_options(compiling)

    ablate = command("ablate", "optimizing:ablate", "Leave out each part of the chains, and compare")
    _data_options(ablate)
    ablate.add_argument("--out", default="runs/ablation", metavar="DIR")
    ablate.add_argument("--analysis", choices=ANALYSES, help="default: all", **_repeatable())
    ablate.add_argument("--embedder", metavar="NAME", help="for FANToM's free replies")
    _model_options(ablate)

    sweep = command("sweep", "optimizing:sweep", "Search configurations with Optuna; running again resumes")
    _data_options(sweep, split=False)
    sweep.add_argument("--out", default="runs/sweep", metavar="DIR")
    sweep.add_argument("--trials", type=_count, default=30, metavar="N", help="the study's total (default: 30)")
    sweep.add_argument("--space", metavar="FILE", help="a TOML file that narrows or extends the space")
    sweep.add_argument("--storage", metavar="URL", help="a database that workers share (default: DIR/study.db)")
    sweep.add_argument("--study-name", default="cctom", metavar="NAME")
    _model_options(sweep)

    report = command("report", "reading:report", "Write a report on runs, ablations and sweeps")
    report.add_argument("sources", nargs="+", metavar="DIR")
    report.add_argument("--out", required=True, metavar="FILE", help="ending in .html, .md, .tex or .csv")
    report.add_argument("--plots", choices=("svg", "pdf"), help="also save each plot beside the report")

    prompts = command("prompts", "reading:prompts", "Print every step's prompt")
    prompts.add_argument("--method", choices=METHODS, **_repeatable())
    prompts.add_argument("--out", metavar="DIR", help="write one file for each method")
    return top
