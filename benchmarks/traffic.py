"""Writes built traffic quickly: a pcap, scripted TCP connections, and CEDAR's framing and AES."""

import hashlib
import struct
from itertools import count

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cedarscope.wire.classad import ad_from_items, pack_ad
from cedarscope.wire.primitives import pack_integer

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

    def __init__(self, pcap, host, port=40000, server_port=9618, opens=True, inbound=True):
        """It runs from a numbered host to the central one at 10.0.0.1, or the other way."""
        self.pcap = pcap
        addresses = [bytes([10, 1]) + host.to_bytes(2), bytes([10, 0, 0, 1])][:: 1 if inbound else -1]
        self.ends = list(zip(addresses, (port, server_port), strict=True))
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


def resume_session(tcp, command, key):
    """Opens a command on a session under AES. Returns what seals each end's packets."""
    items = {"Command": str(command), "UseSession": '"YES"', "Sid": f'"{key[:4].hex()}"', "CryptoMethods": '"AES"'}
    greeting, aead = framed(pack_integer(60010) + pack_ad(ad_from_items(list(items.items())))), AESGCM(key)
    tcp.send(0, greeting)
    digests = [hashlib.sha256(greeting).digest(), bytes(32)]

    def sealer(end):
        numbers = count()

        def seal(last, part):
            number = next(numbers)
            nonce = number.to_bytes(4) + bytes([end]) * 12
            iv = b"" if number else nonce
            header = bytes([last]) + (len(iv) + len(part) + 16).to_bytes(4)
            bound = b"" if number else digests[end] + digests[1 - end]
            return header + iv + aead.encrypt(nonce, part, bound + header)

        return seal

    return sealer(0), sealer(1)
