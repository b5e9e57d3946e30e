"""Where HTCondor is known to be."""

from collections.abc import Iterable

from cedarscope.capture.bounded import Bounded
from cedarscope.live.traffic.verdict import MAX_REMEMBERED
from cedarscope.protocol.signs import WELL_KNOWN_PORT


class Peers:
    """This is only ever supporting evidence: any program can call a daemon's port, or take it over."""

    def __init__(self, ports: Iterable[bytes]) -> None:
        self._ports = {WELL_KNOWN_PORT.to_bytes(2), *ports}
        self._ends: Bounded[bytes, bool] = Bounded(MAX_REMEMBERED)
        self._addresses: Bounded[bytes, bool] = Bounded(MAX_REMEMBERED)

    def add(self, caller: bytes, callee: bytes) -> None:
        self._ends.put(callee, True)
        self._addresses.put(caller[:-2], True)
        self._addresses.put(callee[:-2], True)

    def has_port(self, one: bytes, other: bytes) -> bool:
        """Whether a daemon listens at either end."""
        return (
            one[-2:] in self._ports or other[-2:] in self._ports or one in self._ends.items or other in self._ends.items
        )

    def has_address(self, address: bytes) -> bool:
        return address in self._addresses.items
