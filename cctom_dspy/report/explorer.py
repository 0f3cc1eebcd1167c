"""The trace explorer's data. Texts recur across steps and methods, so each is stored once and named by its number."""

from collections.abc import Sequence
from typing import Any

from cctom_dspy.eval.run import Run, label
from cctom_dspy.eval.scores import task_of

_SHOWN_ELSEWHERE = ("context", "question", "options", "agent")


def explorer_data(runs: Sequence[Run]) -> dict[str, Any]:
    texts: dict[str, int] = {}

    def number(text: object) -> int:
        return texts.setdefault("" if text is None else str(text), len(texts))

    items: dict[tuple[str, str], dict[str, Any]] = {}
    for position, run in enumerate(runs):
        for record, row in zip(run.records(), run.samples(), strict=True):
            shared = {name: number(row[name]) for name in ("id", "condition", "context", "question", "gold")}
            shared |= {"task": number(task_of(row))}
            item = items.setdefault(
                (row["id"], record["item_hash"]), {**shared, "choices": list(map(number, row["choices"])), "runs": {}}
            )
            view = row.get("view")
            item["runs"][position] = {
                "answer": number(row["answer"]),
                "status": number(row.get("error") or row["status"]),
                "correct": row["correct"],
                "view": view
                and [[number(part), int(seen)] for part, seen in zip(view["parts"], view["seen"], strict=True)],
                "steps": [[number(part) for part in _step(step)] for step in row["trace"]],
            }
    return {"texts": list(texts), "runs": [label(run) for run in runs], "items": list(items.values())}


def _step(step: dict[str, Any]) -> tuple[str, str, str, str]:
    given = [f"{name}: {value}" for name, value in step["inputs"].items() if name not in _SHOWN_ELSEWHERE]
    reply = "" if step["logprobs"] or step["reply"].strip() == step["result"] else step["reply"]
    return step["name"], "\n".join([*step["constraints"], *given]), reply, step["result"]
