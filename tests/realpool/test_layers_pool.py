"""A real collector takes updates that the Scapy layers built. The judge is condor_status."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cedarscope import layers as cedar
from lab import Pool, until
from lab.network import address

ROOTS = os.environ.get("CEDARSCOPE_LAB_ROOTS", "").split(":")
# Runs in the network of the host `desk`, and sends each line of its input.
SEND = f"""
import socket, sys
with socket.socket(type=getattr(socket, sys.argv[1])) as collector:
    collector.connect(("{address("cm")}", {cedar.PORT}))
    for line in sys.stdin:
        collector.sendall(bytes.fromhex(line))
"""
VALUES = {
    "Cpus": 4,
    "Load": 0.25,
    "Idle": True,
    "Path": "C:\\new",
    "Quote": 'a "b"',
    "List": [1, "a"],
    "Notes": "x" * 9000,
}


@pytest.fixture(scope="module", params=ROOTS, ids=os.path.basename)
def pool(request):
    assert request.param, "set CEDARSCOPE_LAB_ROOTS to the lab's roots, separated by colons"
    with Pool(Path(request.param), "raw", "USE_SHARED_PORT = false") as pool:
        pool.up("cm", "desk")
        yield pool


def send(pool, kind, pieces):
    lines = "".join(f"{bytes(piece).hex()}\n" for piece in pieces)
    subprocess.run([*pool.in_network("desk"), sys.executable, "-c", SEND, kind], input=lines, text=True, check=True)


def status(pool, name):
    return json.loads(pool.sh("desk", f"condor_status -json -constraint 'Name == \"{name}\"'") or "[]")


@pytest.mark.parametrize(
    ("kind", "split"),
    [
        ("SOCK_STREAM", lambda message: [cedar.CedarPacket() / message]),
        ("SOCK_STREAM", cedar.cedar_packets),
        ("SOCK_DGRAM", cedar.cedar_fragments),
    ],
    ids=["one-packet", "packets", "fragments"],
)
def test_the_collector_lists_a_built_update_and_drops_it_on_a_built_invalidation(pool, kind, split, request):
    identity = {"Name": f"slot1@{request.node.callspec.id}", "MyAddress": f"<{address('desk')}:9618>"}
    ad = identity | VALUES | {"MyType": "Machine", "Start": cedar.expression("Cpus > 1")}
    send(pool, kind, split(cedar.UPDATE_STARTD_AD(ad=ad, private=identity)))
    until(lambda: status(pool, ad["Name"]), "the update")
    (listed,) = status(pool, ad["Name"])
    assert {name: listed[name] for name in ad} == ad

    query = identity | {"MyType": "Query", "TargetType": "Machine"}
    send(pool, kind, split(cedar.INVALIDATE_STARTD_ADS(ad=query)))
    until(lambda: not status(pool, ad["Name"]), "the invalidation")
