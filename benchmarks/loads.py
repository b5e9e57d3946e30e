"""Builds the benchmark's other loads from the lab's real busy.stock and busy.raw."""

import gzip
import random
import shutil
import sys
from pathlib import Path

from pools import key_of, large_pool, short_jobs
from traffic import Pcap, Tcp, framed, records, resume_session

from cedarscope import api
from cedarscope.wire.classad import ad_from_items, pack_ad
from cedarscope.wire.primitives import pack_integer, pack_string


def transfer(pcap, key, size):
    """One output file under AES, from a starter whose session is resumed."""
    tcp = Tcp(pcap, 1)
    seals = resume_session(tcp, 61001, key)

    def say(end, *items):
        tcp.send(end, framed(b"".join(map(_prefixed, items)), seals[end]))

    for end, *items in [
        *[(0, "1#key"), (0, 1, {"SandboxSize": size}), (0, 1), (0, "big.out"), (0, 300)],
        *[(1, {"Result": 2}), (1, 300), (0, {"Result": 2}), (0, 0o644), (0, size, 262144)],
    ]:
        say(end, *items)
    chunk = random.Random(0).randbytes(262144)
    for at in range(0, size, len(chunk)):
        say(0, chunk[: size - at])
    for end, item in (0, 0), (0, {"Result": 0}), (1, {"Result": 0}):
        say(end, item)
    tcp.close()


def _prefixed(item):
    if isinstance(item, dict):
        return pack_ad(ad_from_items([(name, str(value)) for name, value in item.items()]), prefixed=True)
    if isinstance(item, str):
        return pack_string(item.encode(), prefixed=True)
    return item if isinstance(item, bytes) else pack_integer(item)


def storm(pcap, source, connections):
    """One real condor_status, with its handshake, from 5,000 hosts."""
    query = next(message for message in api.messages(source) if message.type == "QUERY_SCHEDD_ADS").connection
    port, turns = query.client_port.to_bytes(2), []
    for time, data in records(source):
        if time > query.tcp.started + 2:
            break
        if time >= query.tcp.started - 1e-3 and port in (data[34:36], data[36:38]):
            turns.append((int(data[36:38] == port), data[34 + (data[46] >> 4) * 4 :]))
    for number in range(connections):
        tcp = Tcp(pcap, number % 5000 + 1, 30000 + number // 5000)
        for end, data in turns:
            tcp.segment(end, data)
        tcp.close()


def foreign(pcap, source, connections):
    """Other protocols, half of it begun before the capture, after 3,000 packets of HTCondor."""
    for _, (time, data) in zip(range(3000), records(source), strict=False):
        pcap.write(time, data)
    pcap.time, rng = time, random.Random(0)
    for number in range(connections):
        tcp = Tcp(pcap, number + 1, server_port=443, opens=bool(number % 2))
        tcp.send(0, rng.randbytes(500))
        tcp.send(1, rng.randbytes(100_000))
        tcp.close()


def random_keys(number, seed):
    rng = random.Random(seed)
    return "".join(f"AES {rng.randbytes(32).hex()}\n" for _ in range(number))


def build(folder: Path, scale=1.0):
    """Makes whichever loads are not yet in `folder`. A small `scale` gives a quick trial."""
    stock, raw = (folder / f"busy.{security}.pcap" for security in ("stock", "raw"))
    keys = (folder / "busy.stock/keys.log").read_text()
    for path in (stock, raw):
        if not path.exists():
            with gzip.open(folder / path.stem / "capture.pcap.gz") as packed, open(path, "wb") as plain:
                shutil.copyfileobj(packed, plain)

    def scaled(number):
        return max(1, round(number * scale))

    transfer_key = bytes(range(32))
    captures = {
        "transfer.pcap": (transfer, transfer_key, scaled(2_500_000_000)),
        "storm.pcap": (storm, stock, scaled(50_000)),
        "foreign.pcap": (foreign, stock, scaled(4000)),
        "pool.pcap": (large_pool, scaled(1000)),
        "pool-long.pcap": (large_pool, scaled(1000), 20, 20),
        "pool-wide.pcap": (large_pool, scaled(10_000)),
        "outage.pcap": (large_pool, scaled(10_000), 1, 12, scaled(5000)),
        "jobs.pcap": (short_jobs, scaled(10_000)),
        "jobs-long.pcap": (short_jobs, scaled(100_000)),
    }
    for name, (make, *arguments) in captures.items():
        if not (folder / name).exists():
            with open(folder / "unfinished", "wb") as file:
                make(Pcap(file), *arguments)
            (folder / "unfinished").rename(folder / name)
    logs = {
        "pool.keys": lambda: "".join(f"AES {key_of(index).hex()}\n" for index in range(scaled(10_000))),
        "transfer.keys": lambda: f"AES {transfer_key.hex()}\n",
        "million.keys": lambda: random_keys(scaled(500_000), 1) + keys + random_keys(scaled(500_000), 2),
        "wrong.keys": lambda: random_keys(scaled(20_000), 3),
    }
    for name, text in logs.items():
        if not (folder / name).exists():
            (folder / name).write_text(text())


if __name__ == "__main__":
    build(Path(sys.argv[1]), float(sys.argv[2]))
