"""Whether local models can run on a GPU."""

import ctypes
import logging
import sys
from functools import cache
from pathlib import Path

# CTranslate2 loads this at its first product of matrices, and PyTorch brings only the next version.
LIBRARY = "cublas64_12.dll" if sys.platform == "win32" else "libcublas.so.12"


@cache
def usable() -> bool:
    import ctranslate2

    if not ctranslate2.get_cuda_device_count():
        return False
    # The wheel's copy is on no search path. Once loaded, it is found by name.
    in_wheels = (Path(folder, "nvidia", "cublas", "lib", LIBRARY) for folder in sys.path)
    for library in (LIBRARY, *filter(Path.exists, in_wheels)):
        try:
            ctypes.CDLL(str(library), winmode=0)
        except OSError:
            continue
        return True
    logging.getLogger("cctom_dspy").warning(
        "Running on the CPU: the GPU needs %s. Install the cuda extra, or CUDA 12.", LIBRARY
    )
    return False
