"""The `mlnsrl` command."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from mln_srl.cli.arguments import build_parser
from mln_srl.errors import UserError

EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command in `argv`, by default the arguments of the process. Exits with a message on `UserError`."""
    options = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    # The matrices are too small to gain from threads, which would only compete with --workers for the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Labelling makes millions of objects and few cycles. By default, collecting takes a fifth of the time.
    gc.set_threshold(50_000, 20, 100)
    # Nor is it worth collecting when the process ends.
    atexit.register(gc.freeze)
    try:
        # Imported late, so that --help and a mistyped option answer at once.
        from mln_srl.cli.compilation import announce_compilation

        with announce_compilation():
            options.handler(options)
        sys.stdout.flush()
    except UserError as error:
        sys.exit(f"mlnsrl: {error}")
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except OSError as error:
        # Python flushes stdout again at exit, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(EXIT_BROKEN_PIPE if isinstance(error, BrokenPipeError) else f"mlnsrl: {error}")
