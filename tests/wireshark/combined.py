"""Many captures in one file, because starting tshark takes longer than reading a recording."""

import bisect
from ipaddress import ip_address

from support import packets


class CombinedCapture:
    """Each capture's hosts are moved to a network of its own, so that no two share a connection."""

    def __init__(self, path, captures):
        self.names, self._firsts, frames = list(captures), [], []
        for index, capture in enumerate(captures.values()):
            self._firsts.append(len(frames) + 1)
            frames += [_moved(frame, index) for frame in capture]
        self.path = packets.write(path, frames)

    def name_of(self, frame_number):
        return self.names[bisect.bisect(self._firsts, int(frame_number)) - 1]


def _moved(frame, index):
    headers = frame.headers
    if not headers.src:
        return frame
    addresses = [ip_address(address).packed for address in (headers.src, headers.dst)]
    moved = [bytes([10, index]) + address[2:] for address in addresses]
    return frame._replace(data=frame.data.replace(b"".join(addresses), b"".join(moved), 1))
