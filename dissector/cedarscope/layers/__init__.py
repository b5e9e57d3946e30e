"""CEDAR for Scapy. Importing this package binds the layers; see docs/scapy.md.

Each type of message is a layer of its own name: `from cedarscope.layers import UPDATE_STARTD_AD`.
"""

from cedarscope.layers.bindings import PORT
from cedarscope.layers.classad import ClassAd, expression
from cedarscope.layers.message import CedarClaim, CedarMessage, message_layer
from cedarscope.layers.opaque import CedarData, CedarNumber, CedarUnread
from cedarscope.layers.session import CedarSession
from cedarscope.layers.tcp import CedarPacket, cedar_packets
from cedarscope.layers.udp import CedarDatagram, CedarFragment, CedarSecurity, cedar_fragments
from cedarscope.protocol.layout import LAYOUTS

__all__ = [
    "PORT",
    "CedarClaim",
    "CedarData",
    "CedarDatagram",
    "CedarFragment",
    "CedarMessage",
    "CedarNumber",
    "CedarPacket",
    "CedarSecurity",
    "CedarSession",
    "CedarUnread",
    "ClassAd",
    "cedar_fragments",
    "cedar_packets",
    "expression",
    "message_layer",
]


def __getattr__(name: str) -> type[CedarMessage]:
    if name not in LAYOUTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return message_layer(name)


def __dir__() -> list[str]:
    return [*__all__, *LAYOUTS]
