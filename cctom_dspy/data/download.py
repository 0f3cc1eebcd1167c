"""Fetch a benchmark once, from a pinned address."""

import hashlib
import http.client
import urllib.request
from pathlib import Path

from cctom_dspy.errors import CCToMError
from cctom_dspy.files import home, write_atomically


def fetch(url: str, sha256: str) -> Path:
    path = home() / "downloads" / url.rsplit("/", 1)[-1]
    if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
        return path
    advice = f"Get the file another way and give its path in place of the name, or save it as {path}."
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            content = response.read()
    except (OSError, http.client.HTTPException) as error:
        raise CCToMError(f"Cannot download {url} ({getattr(error, 'reason', error)}). {advice}") from None
    if (found := hashlib.sha256(content).hexdigest()) != sha256:
        raise CCToMError(f"The checksum of {url} is {found}, not {sha256}. {advice}")
    write_atomically(path, content)
    return path
