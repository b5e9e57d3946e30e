"""Builds the benchmark's other loads from the lab's real busy.stock and busy.raw."""

import gzip
import hashlib
import random
import shutil
import struct
import sys
from itertools import count
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cedarscope import api
from cedarscope.wire.classad import ad_from_items, pack_ad
from cedarscope.wire.primitives import pack_integer, pack_string

RECORD = struct.Struct("<IIII")
HEADERS = struct.Struct("!12xHBxHH2xBB2x4s4sHHIIBBH4x")
FIN, SYN, ACK = 1, 2, 16
MSS = 1448
START = 1_800_000_000.0


def records(path):
    """Each packet of a little-endian pcap, as its time and bytes."""
    with open(path, "rb") as file:
        file.seek(24)
        while head := file.read(16):
            seconds, micros, size, _ = RECORD.unpack(head)
            yield seconds + micros / 1e6, file.read(size)


class Pcap:
    def __init__(self, file):
        self.file, self.time = file, START
        file.write(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 262144, 1))

    def write(self, time, data):
        self.file.write(RECORD.pack(int(time), int(time % 1 * 1e6), len(data), len(data)) + data)


class Tcp:
    """A connection, written as it is scripted. End 0 calls."""

    def __init__(self, pcap, host, port=40000, server_port=9618, opens=True):
        self.pcap = pcap
        self.ends = [(bytes([10, 1]) + host.to_bytes(2), port), (bytes([10, 0, 0, 1]), server_port)]
        self.next, self.idents = [host * 1000 + port, 5000], count(2)
        if opens:
            self.segment(0, flags=SYN)
            self.segment(1, flags=SYN | ACK)

    def segment(self, end, data=b"", flags=ACK):
        (src, sport), (dst, dport) = self.ends[end], self.ends[1 - end]
        ip = 0x0800, 0x45, 40 + len(data), next(self.idents) & 0xFFFF, 64, 6, src, dst
        tcp = sport, dport, self.next[end] % 2**32, self.next[1 - end] % 2**32, 80, flags, 65535
        self.next[end] += len(data) + bool(flags & (SYN | FIN))
        self.pcap.time += 2e-5
        self.pcap.write(self.pcap.time, HEADERS.pack(*ip, *tcp) + data)

    def send(self, end, data):
        for number, at in enumerate(range(0, len(data), MSS), 1):
            self.segment(end, data[at : at + MSS])
            if number % 8 == 0 or at + MSS >= len(data):
                self.segment(1 - end)

    def close(self):
        self.segment(0, flags=FIN | ACK)
        self.segment(1, flags=FIN | ACK)
        self.segment(0)


def framed(payload, seal=None):
    """One message as packets."""
    packets = []
    for at in range(0, len(payload), 4091):
        last, part = at + 4091 >= len(payload), payload[at : at + 4091]
        packets.append(seal(last, part) if seal else bytes([last]) + len(part).to_bytes(4) + part)
    return b"".join(packets)


def ten_times(pcap, source):
    """The load ten times over. Each pass has other sequence numbers, so its connections are new ones."""
    span = 0.0
    for turn in range(10):
        first = None
        for time, data in records(source):
            first = first or time
            if data[12:14] == b"\x08\0" and data[23] == 6:
                numbers = (number + turn * 400_000_000 & 0xFFFFFFFF for number in struct.unpack_from("!II", data, 38))
                data = data[:38] + struct.pack("!II", *numbers) + data[46:]
            pcap.write(time + turn * span, data)
        span = time - first + 6


def transfer(pcap, key, size=2_500_000_000):
    """One output file under AES, from a starter whose session is resumed."""
    items = [("Command", "61001"), ("UseSession", '"YES"'), ("Sid", '"load"'), ("CryptoMethods", '"AES"')]
    greeting = framed(pack_integer(60010) + pack_ad(ad_from_items(items)))
    tcp, aead = Tcp(pcap, 1), AESGCM(key)
    tcp.send(0, greeting)

    def sealer(end):
        numbers = count()
        digests = [hashlib.sha256(greeting).digest(), bytes(32)]

        def seal(last, part):
            number = next(numbers)
            nonce = number.to_bytes(4) + bytes([end]) * 12
            iv = b"" if number else nonce
            header = bytes([last]) + (len(iv) + len(part) + 16).to_bytes(4)
            bound = b"" if number else digests[end] + digests[1 - end]
            return header + iv + aead.encrypt(nonce, part, bound + header)

        return seal

    seals = sealer(0), sealer(1)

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


def storm(pcap, source, connections=50_000):
    """One real condor_status, with its handshake, from 5,000 hosts."""
    query = next(message for message in api.messages(source) if message.type == "QUERY_SCHEDD_ADS").connection
    port, turns = query.client_port.to_bytes(2), []
    for time, data in records(source):
        if time > query.flow.started + 2:
            break
        if time >= query.flow.started - 1e-3 and port in (data[34:36], data[36:38]):
            turns.append((int(data[36:38] == port), data[34 + (data[46] >> 4) * 4 :]))
    for number in range(connections):
        tcp = Tcp(pcap, number % 5000 + 1, 30000 + number // 5000)
        for end, data in turns:
            tcp.segment(end, data)
        tcp.close()


def slots(pcap, source, hosts=2000, each=25):
    """One real slot's update, under 50,000 names, twice."""
    update = next(message for message in api.messages(source) if message.ad("private"))
    ad, name = update.ad("ad"), update.ad("ad").string("Name").encode()
    template = update.layout.pack(update.fields | {"command": 0})
    sequence = b"UpdateSequenceNumber = %d\0" % ad.integer("UpdateSequenceNumber")
    connections = [Tcp(pcap, host) for host in range(1, hosts + 1)]
    for turn in (1, 2):
        payload = template.replace(sequence, b"UpdateSequenceNumber = %d\0" % turn)
        for host, tcp in enumerate(connections):
            for slot in range(each):
                tcp.send(0, framed(payload.replace(name, b"slot%d@node%d.pool.example" % (slot + 1, host))))


def foreign(pcap, source):
    """400 MB of other protocols, half of it begun before the capture, after 3,000 packets of HTCondor."""
    for _, (time, data) in zip(range(3000), records(source), strict=False):
        pcap.write(time, data)
    pcap.time, rng = time, random.Random(0)
    for number in range(4000):
        tcp = Tcp(pcap, number + 1, server_port=443, opens=bool(number % 2))
        tcp.send(0, rng.randbytes(500))
        tcp.send(1, rng.randbytes(100_000))
        tcp.close()


def random_keys(number, seed):
    rng = random.Random(seed)
    return "".join(f"AES {rng.randbytes(32).hex()}\n" for _ in range(number))


def build(folder: Path):
    """Makes whichever loads are not yet in `folder`."""
    stock, raw = (folder / f"busy.{security}.pcap" for security in ("stock", "raw"))
    keys = (folder / "busy.stock/keys.log").read_text()
    for path in (stock, raw):
        if not path.exists():
            with gzip.open(folder / path.stem / "capture.pcap.gz") as packed, open(path, "wb") as plain:
                shutil.copyfileobj(packed, plain)
    transfer_key = bytes(range(32))
    captures = {
        "stock10.pcap": (ten_times, stock),
        "raw10.pcap": (ten_times, raw),
        "transfer.pcap": (transfer, transfer_key),
        "storm.pcap": (storm, stock),
        "slots.pcap": (slots, raw),
        "foreign.pcap": (foreign, stock),
    }
    for name, (make, source) in captures.items():
        if not (folder / name).exists():
            with open(folder / "unfinished", "wb") as file:
                make(Pcap(file), source)
            (folder / "unfinished").rename(folder / name)
    logs = {
        "stock10.keys": lambda: keys * 10,
        "transfer.keys": lambda: f"AES {transfer_key.hex()}\n",
        "million.keys": lambda: random_keys(500_000, 1) + keys + random_keys(500_000, 2),
        "wrong.keys": lambda: random_keys(20_000, 3),
    }
    for name, text in logs.items():
        if not (folder / name).exists():
            (folder / name).write_text(text())


if __name__ == "__main__":
    build(Path(sys.argv[1]))
