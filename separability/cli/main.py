"""Where the command starts. This imports next to nothing, so that Ctrl-C is handled at once."""

import atexit
import gc
import sys


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. Always ends in `SystemExit`."""
    atexit.register(gc.freeze)  # collecting the libraries' objects would eat into a time limit
    try:
        from separability.cli.app import run

        run(arguments)
    except (KeyboardInterrupt, Exception) as error:
        if not _is_interruption(error):
            raise
        print("interrupted", file=sys.stderr)
        sys.exit(130)


def _is_interruption(error: BaseException | None) -> bool:
    """Ctrl-C during an import may come out as the cause of another error."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None
