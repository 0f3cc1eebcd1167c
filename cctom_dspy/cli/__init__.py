"""The ``cctom`` command: a thin layer over the Python calls."""

import atexit
import gc
import io
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from cctom_dspy.cli.arguments import parser
from cctom_dspy.errors import CCToMError, InputError


def main(argv: Sequence[str] | None = None) -> int:
    """Exit 0: done. 1: incomplete or failed. 2: bad input. 130: interrupted."""
    args = parser().parse_args(argv)
    args.argv = sys.argv[1:] if argv is None else argv
    module, _, function = args.handler.partition(":")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows, say, cannot hold every name. An answer that was paid for should still be shown.
        sys.stdout.reconfigure(errors="backslashreplace")
    if argv is None:
        # Python's default would search DSPy's many long-lived objects for garbage over and over, and again at exit.
        gc.set_threshold(50_000, 20, 100)
        atexit.register(gc.freeze)
    try:
        code: int = getattr(import_module(f"{__name__}.{module}"), function)(args)
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (CCToMError, OSError) as error:
        from cctom_dspy.eval.table import printable

        print(f"cctom: {printable(error)}", file=sys.stderr)
        code = 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("\ncctom: Interrupted. Finished work is kept; run the same command to go on.", file=sys.stderr)
        code = 130
    if argv is None and threading.active_count() > 1:
        # Abandoned calls may sit in native code, which a normal exit would wait for or crash in.
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(code)
    return code
