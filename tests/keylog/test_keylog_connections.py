"""Hints for this process's own loopback sockets, read from the real /proc. The keys are made up."""

import os
import socket
from contextlib import contextmanager

import pytest

from cedarscope.keylog.connections import LASTING_SECONDS, ConnectionHints
from cedarscope.keylog.events import KeyUse
from lab import until


@contextmanager
def accepted(listen_on="127.0.0.1", call="127.0.0.1"):
    family = socket.AF_INET6 if ":" in listen_on else socket.AF_INET
    with socket.socket(family) as server:
        server.bind((listen_on, 0))
        server.listen()
        with socket.create_connection((call, server.getsockname()[1])), server.accept()[0] as connection:
            yield connection


def use(connection):
    return {KeyUse(os.getpid(), connection.fileno(), "AES 00")}


@pytest.mark.parametrize(
    ("listen_on", "call", "shown"),
    [("127.0.0.1", "127.0.0.1", "127.0.0.1"), ("::1", "::1", "[::1]"), ("::ffff:127.0.0.1", "127.0.0.1", "127.0.0.1")],
)
def test_a_lasting_connection_is_named_once(listen_on, call, shown):
    hints, lines = ConnectionHints(), []
    with accepted(listen_on, call) as connection:
        ends = sorted(f"{shown}:{end[1]}" for end in (connection.getsockname(), connection.getpeername()))
        hints.add(use(connection), 0.0)
        assert hints.take(0.1) == []
        until(lambda: lines.extend(hints.take(2 * LASTING_SECONDS)) or lines, "the hint")
        hints.add(use(connection), 300.0)
        assert lines + hints.finish() == [f"AES 00 tcp={ends[0]},{ends[1]}"]


def test_a_connection_that_has_ended_and_a_socket_that_is_not_tcp_get_no_line():
    hints = ConnectionHints()
    with accepted() as connection:
        hints.add(use(connection), 0.0)
    with socket.socket(socket.AF_UNIX) as local:
        hints.add(use(local) | {KeyUse(os.getpid(), 99_999, "AES 00")}, 0.0)
        assert hints.finish() == []
