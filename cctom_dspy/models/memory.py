"""Keep freed memory for the next layer of the model.

glibc gives large blocks back to the system at once, so each layer would fault its tensors in again, page by page.
"""

import ctypes
import os
import platform

_MIB = 2**20
# mallopt's numbers for M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD. The last is at its maximum.
_SETTINGS = {-1: 512 * _MIB, -2: 64 * _MIB, -3: 32 * _MIB}


def keep_freed_memory() -> None:
    """This concerns the whole process, so it yields to any tuning of the user's own."""
    tuned = any(name.startswith("MALLOC_") for name in os.environ) or "malloc" in os.environ.get("GLIBC_TUNABLES", "")
    if platform.libc_ver()[0] == "glibc" and not tuned:
        for setting, value in _SETTINGS.items():
            ctypes.CDLL(None).mallopt(setting, value)
