"""Writes classic pcap, which cedarscope itself only reads."""

import struct
from typing import BinaryIO

from cedarscope.capture.packet import ETHERNET
from cedarscope.capture.writer import SNAP_LENGTH


class PcapWriter:
    """Classic pcap, with times in microseconds."""

    def __init__(self, file: BinaryIO, link: int = ETHERNET) -> None:
        self._file = file
        file.write(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, SNAP_LENGTH, link))

    def write(self, data: bytes, time: float, length: int = 0) -> None:
        """`length` is the frame's size on the wire, if `data` was cut."""
        seconds, microseconds = divmod(round(time * 1e6), 1_000_000)
        self._file.write(struct.pack("<4I", seconds, microseconds, len(data), max(length, len(data))) + data)
