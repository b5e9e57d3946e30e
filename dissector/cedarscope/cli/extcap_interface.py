"""What `extcap` streams from an interface. Wireshark takes all on stderr for an error, so notes become comments."""

import argparse
import select
import time
from contextlib import ExitStack, closing
from typing import BinaryIO

from cedarscope.cli.tapping import DEFAULT_BUFFER, catch_stop_signals, drop_privileges
from cedarscope.errors import CedarscopeError
from cedarscope.export.stream import ExportStream
from cedarscope.findings.catalogue import CATALOGUE
from cedarscope.findings.settings import Settings
from cedarscope.keylog.feed import KeyFeed
from cedarscope.live import privileges
from cedarscope.live.interface import DEFAULT_FILTER, Interface
from cedarscope.live.keys import LiveKeys
from cedarscope.live.news import OVER, WITHDRAWN, Announcement
from cedarscope.live.watch import Watch
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.wire.keyring import KeyRing


def stream_interface(args: argparse.Namespace, output: BinaryIO) -> int:
    stream = ExportStream(output)
    with ExitStack() as stack:
        watch = _watch(args, stream, stack)
        stream.is_condor_port = watch.pool.directory.is_condor_port
        stopped = catch_stop_signals()
        # On a silent wire nothing is written, so no write would fail when the reader has gone.
        reader_gone = select.poll()
        reader_gone.register(output, select.POLLERR)
        while not stopped and not watch.over:
            if reader_gone.poll(0):
                return 0
            _announce(stream, watch.step())
            stream.write_due(watch.engine.sink.now())
        _announce(stream, watch.finish())
        stream.finish(time.time(), watch.findings(), list(CATALOGUE), watch.capture.dropped)
    if watch.failure:
        raise CedarscopeError(watch.failure)
    return 0


def _watch(args: argparse.Namespace, stream: ExportStream, stack: ExitStack) -> Watch:
    """Does all that takes privilege, and then gives it up."""

    def note(text: str) -> None:
        stream.tell(f"note: {text}", time.time())

    account, ring, keys = privileges.choose_account(None), KeyRing(), None
    if not args.keyless:  # before the capture, so that no packet is older than the probes
        try:
            feed = KeyFeed.start(pids=[int(args.pid)] if args.pid else [], on_note=note)
        except CedarscopeError as error:
            raise CedarscopeError(f"{error} (the option keyless watches with no keys)") from None
        keys = LiveKeys(stack.enter_context(feed), ring)
    name, expression = args.interface or "any", args.extcap_capture_filter or DEFAULT_FILTER
    tap = stack.enter_context(closing(Interface(name, expression, DEFAULT_BUFFER << 20)))
    drop_privileges(account)
    # Only now, so that sudo opens no file that its user could not.
    for text in load_keys(ring, [args.keys] if args.keys else []):
        note(text)
    note(f"watching {name}")
    return Watch(tap, ring, Settings(), note, keys, decoded=stream.tap)


def _announce(stream: ExportStream, news: list[Announcement]) -> None:
    for each in news:
        if each.status != OVER:
            stream.announce(each.finding, time.time(), each.status == WITHDRAWN)
