"""Keep keys out of messages and files."""

import os
import re
from collections.abc import Iterable

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_KEY_SHAPED = re.compile(r"\b(?:sk|gsk|xai|hf)[-_][\w*.-]{8,}|(?<=Bearer )\S{8,}")
_URL_SECRETS = re.compile(r"(?<=://)[^/\s]*@|(?<=[?&])(?:\w*key|\w*token|password)=[^&\s]+", re.IGNORECASE)


def redact(text: str, known: Iterable[object] = ()) -> str:
    """Servers echo keys in their errors, and addresses may carry a password."""
    in_environment = [value for name, value in os.environ.items() if _SECRET_NAME.search(name) and len(value) >= 8]
    for secret in [*in_environment, *known]:
        if isinstance(secret, str) and len(secret) >= 4:
            text = text.replace(secret, "[redacted]")
    return _URL_SECRETS.sub("", _KEY_SHAPED.sub("[redacted]", text))
