"""Reads a whole message with no knowledge of its conversation, as one packet's dissection must.

Values carry no type tags, so a layout is taken only if it gives back the very same bytes.
"""

from scapy.packet import Packet

from cedarscope.layers.classad import guessed_ad
from cedarscope.layers.message import CedarMessage, message_layer
from cedarscope.layers.opaque import CedarData, CedarNumber
from cedarscope.protocol.calls import QUEUE_CALL, SYSCALL
from cedarscope.protocol.commands import DC_AUTHENTICATE, UPDATE
from cedarscope.protocol.layout import NO_SHAPE, Fields, FirstOf, Shape
from cedarscope.protocol.messages import COMMAND, REQUESTS
from cedarscope.wire.classad import Ad, pack_ad, read_ad
from cedarscope.wire.primitives import Malformed, Reader, pack_integer, starts_with_integer

_NUMBERED = FirstOf(COMMAND, QUEUE_CALL, SYSCALL)
_GREETING = pack_integer(DC_AUTHENTICATE)
_MAX_ADS = 2  # an update's public and private ones


def tcp_message(data: bytes) -> Packet:
    if not starts_with_integer(data):
        return CedarData(data)
    if len(data) == 8:
        return CedarNumber(data)
    # Ads come first, since the count of an ad's lines could pass for a command, and its secrets for plain strings.
    layer = _ads(data) or _message(data, _NUMBERED)
    if isinstance(layer, CedarMessage) and layer.layout.topic == UPDATE and not hasattr(layer.ad, "Name"):
        layer = None  # a call's reply is an ad after 0 or 1, which are also the numbers of updates
    if layer is None and (ads := _ads(data[8:])) is not None:
        layer = CedarNumber(data[:8])
        layer.add_payload(ads)
    return layer or CedarData(data)


def udp_message(data: bytes) -> Packet:
    """A command, which may follow its session's ad."""
    if not data.startswith(_GREETING):
        return _message(data, COMMAND) or CedarData(data)
    reader = Reader(data)
    try:
        reader.integer()
        command = read_ad(reader).integer("Command")
    except Malformed:
        return CedarData(data)
    greeting, rest = _message(data[: reader.position], COMMAND), data[reader.position :]
    if greeting is None:
        return CedarData(data)
    if rest:
        shape = NO_SHAPE if command is None else REQUESTS.get(command, NO_SHAPE)
        greeting.add_payload(_message(rest, shape) or CedarData(rest))
    return greeting


def _message(data: bytes, shape: Shape) -> Packet | None:
    fields: Fields = {}
    try:
        layout = shape.read(Reader(data), fields)
    except Malformed:
        return None
    layer = message_layer(layout.name).from_fields(fields)
    return layer if layer.self_build() == data else None


def _ads(data: bytes) -> Packet | None:
    reader = Reader(data)
    ads: list[Ad] = []
    try:
        while reader.remaining() and len(ads) < _MAX_ADS and reader.peek():
            ads.append(read_ad(reader))
    except Malformed:
        return None
    if b"".join(map(pack_ad, ads)) != data:
        return None
    first = guessed_ad(ads[0])
    for ad in ads[1:]:
        first.add_payload(guessed_ad(ad))
    return first
