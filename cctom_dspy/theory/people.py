"""Match a name as someone typed it to the people of a scene."""

import unicodedata
from collections.abc import Sequence

from cctom_dspy.errors import InputError

_LISTED = 30
_ARTICLES = ("the", "a", "an")


def naming_words(name: str) -> list[str]:
    """The words by which a text can mention someone. In "the night porter" and "her brother", the first is none."""
    words = name.split()
    return [word for word in words if word.casefold() not in (*_ARTICLES, "his", "her", "their")] or words


def _words(name: str) -> list[str]:
    words = unicodedata.normalize("NFKC", name).casefold().lstrip("@~ ").split()
    return words[1:] if len(words) > 1 and words[0] in _ARTICLES else words


def find(name: str, people: Sequence[str], shortened: bool = True) -> str | None:
    """The one person whom ``name`` means, whatever its case and article. It may be ``shortened`` to a first name."""
    if name in people:
        return name
    typed, known = _words(name), {person: _words(person) for person in people}
    found = [person for person, words in known.items() if words == typed]
    if not found and shortened and typed:
        found = [person for person, words in known.items() if words[: len(typed)] == typed]
    if len(found) > 1:
        raise InputError(f"{name!r:.80} could be any of: {listed(found)}. Give the whole name.")
    return found[0] if found else None


def listed(people: Sequence[str]) -> str:
    more = len(people) - _LISTED
    return ", ".join(people[:_LISTED]) + (f" and {more:,} more" if more > 0 else "")
