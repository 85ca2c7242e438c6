"""Where the command starts. This imports almost nothing, so that Ctrl-C is handled at once."""

import atexit
import gc
import sys


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. Always ends in `SystemExit`."""
    atexit.register(gc.freeze)  # a last garbage collection would delay the exit
    try:
        from separability.cli.imports import uncollected

        with uncollected():
            from separability.cli.app import run

        run(arguments)
    except (KeyboardInterrupt, Exception) as error:
        if not _is_interruption(error):
            raise
        print("interrupted", file=sys.stderr)
        sys.exit(130)


def _is_interruption(error: BaseException | None) -> bool:
    """Whether Ctrl-C caused this error. During an import, it can be wrapped in another one."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None
