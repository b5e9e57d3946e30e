"""Which schedulers are refused. Nothing here connects to anything."""

import sys

import pytest

from cedarscope.errors import CedarscopeError
from cedarscope.pipeline.fleet.executors import check_scheduler
from support.command import run
from support.recordings import recording


@pytest.mark.parametrize(
    "address",
    ["tcp://ap:8786", "ap:8786", "ws://192.0.2.1", "[2001:db8::1]:8786", "127.0.0.1.example:1", "tcp://0.0.0.0:1", ""],
)
def test_clear_text_to_another_host_is_refused(address):
    with pytest.raises(CedarscopeError, match="in clear"):
        check_scheduler(address)


@pytest.mark.parametrize("address", ["tls://ap:8786", "tcp://127.0.0.1:8786", "localhost:8786", "tcp://[::1]:8786"])
def test_tls_and_loopback_are_accepted(address):
    assert check_scheduler(address) is None


def test_the_command_refuses_before_it_loads_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)  # so that it could not connect even without the check
    result = run("analyze", recording("healthy.stock").capture, "--scheduler", "tcp://ap.invalid:8786")
    assert (result.status, "use a tls:// scheduler" in result.err) == (2, True)
