"""The run folder: ``run.json``, and ``samples.jsonl``, which only grows."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from cctom_dspy.errors import CCToMError, InputError
from cctom_dspy.eval.grading import Row
from cctom_dspy.files import differences, digest, read_versioned, write_json

VERSION = 1
RUN, SAMPLES, SCORES = "run.json", "samples.jsonl", "scores.json"
# Transport settings and package versions are recorded, but may change between sittings.
_IDENTITY = ("program", "model", "data", "seed")
_BULKY = ("trace", "context", "view", "question", "choices")


def read_header(folder: Path) -> dict[str, Any]:
    if not (folder / RUN).is_file():
        raise InputError(f"{folder} is not a run: it has no {RUN}.")
    return read_versioned(folder / RUN, "run", VERSION)


def read_rows(folder: Path) -> dict[str, Row]:
    """Each id's last row, with token counts in place of its bulky fields and its ``offset`` in the file."""
    rows: dict[str, Row] = {}
    if not (folder / SAMPLES).exists():
        return rows
    with (folder / SAMPLES).open("rb") as file:
        offset = 0
        for line in file:
            try:
                row = json.loads(line)
                rows[row["id"]] = summarised(row) | {"offset": offset}
            except (ValueError, KeyError, TypeError):
                # What a crash left half written. The item has no row, so it runs again.
                pass
            offset += len(line)
    return rows


def summarised(row: Row) -> Row:
    trace, choices = row["trace"], row["choices"]
    return {name: value for name, value in row.items() if name not in _BULKY} | {
        "item_hash": digest([row["context"], row["question"], sorted(choices), row["gold"]])[:16],
        "options": len(choices),
        "gold_choice": choices.index(row["gold"]) if row["gold"] in choices else None,
        "calls": len(trace),
        "cached_calls": sum(step["cached"] for step in trace),
        "input_tokens": sum(step["input_tokens"] for step in trace),
        "output_tokens": sum(step["output_tokens"] for step in trace),
        "paid_input_tokens": sum(step["input_tokens"] for step in trace if not step["cached"]),
        "paid_output_tokens": sum(step["output_tokens"] for step in trace if not step["cached"]),
    }


def read_samples(folder: Path, rows: list[Row]) -> Iterator[Row]:
    if rows:
        with (folder / SAMPLES).open("rb") as file:
            for row in rows:
                file.seek(row["offset"])
                yield json.loads(file.readline())


class Writer:
    def __init__(self, folder: Path, header: dict[str, Any], file: BinaryIO) -> None:
        self.folder, self.header, self._file = folder, header, file

    def append(self, row: Row) -> None:
        self._file.write(json.dumps(row, default=str).encode() + b"\n")
        self._file.flush()

    def update(self, **fields: Any) -> None:
        self.header |= fields
        write_json(self.folder / RUN, self.header)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold a folder for writing. The system lets go of the lock when its process dies."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise InputError(f"Cannot write to {folder}: a file is in the place of a folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock", timeout=0):
            yield
    except Timeout:
        raise InputError(f"Another process is writing to {folder}. Wait for it, or use another folder.") from None
    except OSError as error:
        raise CCToMError(f"Cannot write to {folder}: {error.strerror or error}. Mend that and run again.") from error


def check_same(folder: object, old: dict[str, Any], new: dict[str, Any], keys: tuple[str, ...] = _IDENTITY) -> None:
    new = json.loads(json.dumps(new, default=str))
    changed = [
        line for key in keys for line in differences(old.get(key), new[key], key) if not line.startswith("data.name")
    ]
    if changed:
        more = f", and {len(changed) - 4} more" * (len(changed) > 4)
        raise InputError(f"{folder} holds different work: {'; '.join(changed[:4])}{more}. Use another folder.")


@contextmanager
def writing(folder: Path, header: dict[str, Any]) -> Iterator[Writer]:
    """Start the run, or go on with it if the folder holds the same one."""
    with exclusive(folder):
        samples = folder / SAMPLES
        old = read_header(folder) if (folder / RUN).exists() else {}
        started = samples.exists() and samples.stat().st_size > 0
        if started and not old:
            raise InputError(f"{folder} has {SAMPLES} but no {RUN}, so nothing says what it holds. Use another folder.")
        # A run that never got an answer, say from a mistyped model, has nothing to protect.
        if started:
            check_same(folder, old, header)
        with samples.open("a+b") as file:
            if started:
                file.seek(-1, os.SEEK_END)
                file.write(b"" if file.read(1) == b"\n" else b"\n")
            writer = Writer(folder, old if started else {"format": "cctom-run", "version": VERSION, **header}, file)
            writer.update()
            yield writer
