"""Starts the command. It imports next to nothing until it is ready for Ctrl-C and for a lack of memory."""

import gc
import os
import sys


def main() -> int:
    if sys.stderr is None:  # `print` would send the diagnostics to standard output instead
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    # The garbage collector's default pace costs a seventh of a run, and nearly all is freed without it.
    gc.set_threshold(50_000)
    try:
        from cedarscope import cli

        return cli.main()
    except KeyboardInterrupt:
        return 130
    except ImportError as error:
        if "failed to map segment" not in str(error):
            raise
        print(f"cedarscope: out of memory, or installed on a noexec mount: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        pass  # the exception holds on to all that was in use, so the message waits until it is gone
    print("cedarscope: out of memory; give it more, or read a shorter capture", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
