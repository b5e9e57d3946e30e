"""What the commands that watch this host share: they start as root, and run until they are stopped."""

import argparse
import gc
import signal
from collections.abc import Callable
from importlib import import_module

from cedarscope.live import privileges

# What would otherwise be imported on first use, when the decoder's account may be unable to read the installation.
LATE_IMPORTS = """base64 bz2 cedarscope.capture.gunzip cedarscope.pipeline.read_back cedarscope.wire.decryption difflib
    dpkt encodings.utf_8_sig json lzma zlib_ng zstandard"""
DEFAULT_BUFFER = 128  # MiB
_MAX_BUFFER = 2047  # MiB; libpcap takes an int


def add_buffer(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--buffer",
        type=_buffer,
        default=DEFAULT_BUFFER,
        metavar="MIB",
        help="the kernel's buffer (default: %(default)s MiB)",
    )


def drop_privileges(account: privileges.Account | None) -> None:
    for module in LATE_IMPORTS.split():
        import_module(module)
    privileges.drop(account)
    gc.freeze()  # a full collection holds up the capture, so it should not walk every module as well


def catch_stop_signals(on_stop: Callable[[], None] = lambda: None) -> list[int]:
    """The list gets the first signal, which interrupts nothing. A second ends the process at once."""
    caught: list[int] = []

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        caught.append(number)
        on_stop()

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # honour nohup
        signal.signal(signal.SIGHUP, stop)
    return caught


def release_stop_signals() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def mebibytes(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of MiB, at least 1, not {text!r}")
    return int(text)


def _buffer(text: str) -> int:
    if (size := mebibytes(text)) > _MAX_BUFFER:
        raise argparse.ArgumentTypeError(f"libpcap takes at most {_MAX_BUFFER} MiB")
    return size
