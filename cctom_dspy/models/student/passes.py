"""From a step's inputs to the tokens of one pass through the encoder. Training and inference both come through here."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from cctom_dspy.models.student.tasks import COMPARE, MINDS, PERCEIVE, READ
from cctom_dspy.theory.people import naming_words
from cctom_dspy.theory.windows import windows

OTHER, OUTERMOST, INNER = range(3)
SHARED = 0
_START, _END = 1, 2
# The most tokens of a window, of one part in it, of the text that is read, and of a question or an option.
_WINDOW, _PART, _TEXT, _QUESTION = 480, 64, 640, 128
_WORD = re.compile(r"\w+(?:-\w+)*|\S")


class Tokens(NamedTuple):
    """``blocks`` numbers each option's tokens, and ``marks`` flags the mentions of the mind."""

    ids: Sequence[int]
    positions: Sequence[int]
    blocks: Sequence[int]
    marks: Sequence[int]


class Pass(NamedTuple):
    """``spans`` are the tokens behind each result: a part's, an option's or a word's.

    The logits are one for each part or option, or three for a comparison. For minds, they are one for each kind of
    question and then three tags for each word.
    """

    head: str
    tokens: Tokens
    spans: Sequence[tuple[int, int]]


def question_words(question: str) -> list[re.Match[str]]:
    """Whose minds a question asks about shows in its beginning."""
    return list(_WORD.finditer(question[:600]))


def _plain(head: str, ids: Sequence[int], marks: Sequence[int], spans: Sequence[tuple[int, int]]) -> Pass:
    return Pass(head, Tokens(ids, range(len(ids)), [SHARED] * len(ids), marks), spans)


def _ends(values: Sequence[int], size: int) -> list[int]:
    """The start and the end of what is too long."""
    return list(values) if len(values) <= size else [*values[: size - size // 3], *values[-(size // 3) :]]


class Passes:
    def __init__(self, tokenizer: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # A user's "[SEP]" is text.
        self._tokenizer.encode_special_tokens = True
        self._encode = lru_cache(maxsize=50_000)(self._encoded)

    def _encoded(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        found = self._tokenizer.encode(text.replace("_", " "), add_special_tokens=False)
        return (found.ids, found.offsets) if found.ids else ([_END], [(0, 0)])

    def _ids(self, text: str) -> list[int]:
        return self._encode(text)[0]

    def minds(self, question: str) -> Pass:
        words = question_words(question)
        ids, offsets = self._encode(question[: words[-1].end()])
        ends = [end for _, end in offsets]
        firsts = [min(bisect_left(ends, word.start() + 1), len(ids) - 1) + 1 for word in words]
        return _plain(MINDS, [_START, *ids, _END], [0] * (len(ids) + 2), [(first, first + 1) for first in firsts])

    def perceive(self, parts: Sequence[str], mind: str) -> list[Pass]:
        """Their spans, in order, cover each part once."""
        name = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, naming_words(mind)))})(?!\w)", re.I)

        def marked(text: str) -> tuple[list[int], list[int]]:
            ids, offsets = self._encode(text)
            mentions = {at for match in name.finditer(text) for at in range(*match.span())}
            return _ends(ids, _PART), _ends([int(end - 1 in mentions) for _, end in offsets], _PART)

        asked, pieces = marked(f"What does {mind} see, hear or know?"), [marked(part) for part in parts]
        passes = []
        for shown, core in windows([len(ids) for ids, _ in pieces], [any(marks) for _, marks in pieces], _WINDOW):
            ids, marks, spans = [_START, *asked[0], _END], [0, *asked[1], 0], []
            for index in shown:
                spans += [(len(ids), len(ids) + len(pieces[index][0]))] * (index in core)
                ids += pieces[index][0]
                marks += pieces[index][1]
            passes.append(_plain(PERCEIVE, [*ids, _END], [*marks, 0], spans))
        return passes

    def read(self, text: str, question: str, options: Sequence[str]) -> Pass:
        """Options share their positions and do not see each other, so their order cannot matter."""
        ids = [*_ends(self._ids(text), _TEXT), _END, *_ends(self._ids(question), _QUESTION)]
        after = len(ids) + 1
        positions, blocks, spans = list(range(1, after)), [SHARED] * len(ids), []
        for number, option in enumerate(options, 1):
            own = [*_ends(self._ids(option), _QUESTION), _END]
            spans.append((len(ids), len(ids) + 1))
            ids += [_START, *own]
            positions += [0, *range(after, after + len(own))]
            blocks += [number] * (len(own) + 1)
        return Pass(READ, Tokens(ids, positions, blocks, [0] * len(ids)), spans)

    def compare(self, part: str, claim: str) -> Pass:
        ids = [_START, *_ends(self._ids(part), _QUESTION), _END, *_ends(self._ids(claim), _QUESTION), _END]
        return _plain(COMPARE, ids, [1] + [0] * (len(ids) - 1), [(0, 1)])
