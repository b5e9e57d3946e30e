"""What the bytes of one packet say about the program that sent them."""

import re
from typing import Final

from cedarscope.protocol.commands import COMMANDS, DC_AUTHENTICATE, REVERSE_CONNECT, SHARED_PORT_CONNECT
from cedarscope.protocol.udp import is_raw_command
from cedarscope.wire.boundary import HEADER, OPENING_SIZE, SIGNED_HEADER, plausible_length
from cedarscope.wire.datagram import FRAGMENT_MAGIC, SECURITY_MAGIC

SSH_BANNER: Final = b"SSH-2.0-"
DATAGRAM_STARTS: Final = (FRAGMENT_MAGIC[:4], SECURITY_MAGIC, bytes(4))  # a bare command is a 64-bit number
_COMMAND_SIZE: Final = OPENING_SIZE - HEADER
_GREETINGS: Final = (SHARED_PORT_CONNECT, DC_AUTHENTICATE, REVERSE_CONNECT)
_OTHER_PROTOCOL: Final = re.compile(rb"SSH-\d|HTTP/1\.|[A-Z]{3,7} \S{1,2000} HTTP/|[\x14-\x17]\x03[\x01-\x04]")
_SECURED: Final = re.compile(SECURITY_MAGIC + rb"\0[\0-\3]")  # the flags say signed, encrypted or both
_AD_OR_ADDRESS: Final = re.compile(rb"\0{6}..[A-Za-z_]\w{0,200} ?= |<[\d\[]", re.DOTALL)


def opens_cedar(payload: bytes, at_known_port: bool) -> bool:
    """Whether a connection's first bytes are a CEDAR header and a command."""
    if len(payload) < OPENING_SIZE or plausible_length(payload, 0) < _COMMAND_SIZE:
        return False
    command = int.from_bytes(payload[HEADER:OPENING_SIZE])
    if command in _GREETINGS:
        return True
    if at_known_port:  # a newer HTCondor may have commands that we do not know
        return command < 1 << 17
    # A small number is weak evidence, so a command with no handshake must bring more.
    return command in COMMANDS and (is_whole_packets(payload) or bool(_AD_OR_ADDRESS.match(payload, OPENING_SIZE)))


def is_whole_packets(payload: bytes) -> bool:
    """Whether CEDAR headers lead from a segment's first byte exactly to its end."""
    for header_size in (HEADER, SIGNED_HEADER):
        at = 0
        while at + HEADER <= len(payload) and (length := plausible_length(payload, at)):
            at += header_size + length
        if at == len(payload):
            return True
    return False


def is_other_protocol(payload: bytes) -> bool:
    """Whether it begins as SSH, HTTP or TLS does."""
    return bool(_OTHER_PROTOCOL.match(payload))


def is_cedar_datagram(payload: bytes, at_known_port: bool) -> bool:
    if payload.startswith(FRAGMENT_MAGIC) or _SECURED.match(payload):
        return True
    if len(payload) < _COMMAND_SIZE or (command := int.from_bytes(payload[:_COMMAND_SIZE])) not in COMMANDS:
        return False
    # Command 0 is an update, but many other protocols begin with zeros too.
    if command and (at_known_port or len(payload) == _COMMAND_SIZE) and is_raw_command(payload):
        return True
    return bool(_AD_OR_ADDRESS.match(payload, _COMMAND_SIZE))
