"""Conversations as lists of plaintext steps. Any edit of one is still well framed, so it reaches the deep dialogues."""

import re
import struct
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cedarscope
from cedarscope import api
from cedarscope.protocol.messages import FILE_DATA
from cedarscope.records.events import ConnectionClosed
from cedarscope.wire.classad import SECRET_MARKER, Ad, ad_from_lines
from fuzz.mutation import mutate_bytes, mutate_list
from support.packets import START, Conversation, datagram

OPEN, MESSAGE, BARE, PIECES, LOSE, CUT, FIN, RESET, WAIT, DATAGRAM = range(10)
_HEAD = struct.Struct(">BBBH")
_FILE_SIZE = 300  # of any file in a seed


class Step(NamedTuple):
    action: int
    lane: int  # which connection. One that is never opened starts in mid-stream
    end: int
    data: bytes = b""


def pack(steps):
    return b"".join(_HEAD.pack(*step[:3], len(step.data[:0xFFFF])) + step.data[:0xFFFF] for step in steps)


def unpack(data):
    steps, at = [], 0
    while at + _HEAD.size <= len(data):
        action, lane, end, size = _HEAD.unpack_from(data, at)
        at += _HEAD.size + size
        steps.append(Step(action % (DATAGRAM + 1), lane, end & 1, data[at - size : at]))
    return steps


def framed(message):
    return b"\x01" + len(message).to_bytes(4) + message


def frames_of(steps):
    talks, frames, time = {}, [], START
    for action, lane, end, data in steps:
        if action == WAIT:
            time += int.from_bytes(data[:1])
            continue
        if action == DATAGRAM:
            frames.append(datagram(data[:60000], time, ident=len(frames) & 0xFFFF))
            continue
        if action == OPEN or lane not in talks:
            caller, callee = (data + b"\x0b\x01")[:2] if action == OPEN else (11, 1)
            talks[lane] = Conversation((f"192.0.2.{caller}", 40000 + lane), (f"192.0.2.{callee}", 9618), mss=9000)
        talk = talks[lane]
        talk.time, before = time, len(talk.frames)
        _act(talk, action, end, data)
        time = talk.time
        frames += talk.frames[before:]
    return frames


def _act(talk, action, end, data):
    if action == OPEN:
        talk.connect()
    elif action == FIN:
        talk.fin(end)
    elif action == RESET:
        talk.reset(end)
    elif action == PIECES:
        for piece in re.findall(rb"^.{1,3}|.{1,97}", framed(data), re.DOTALL):
            talk.segment(end, piece)
    elif action in (LOSE, CUT):
        kept = framed(data)[: 5 + len(data) // 2] if action == CUT else b""
        talk.send(end, kept).skip(end, 5 + len(data) - len(kept)).ack(1 - end).wait(0.2)
    else:
        talk.send(end, data if action == BARE else framed(data))


def mutate(data, random, other):
    steps = unpack(data)
    for _ in range(random.choice((1, 1, 2, 4))):
        if not steps or random.random() < 0.25:
            steps = mutate_list(steps, random, unpack(other))
            continue
        at = random.randrange(len(steps))
        step, kind = steps[at], random.random()
        if kind < 0.7:
            steps[at] = step._replace(data=mutate_bytes(step.data, random))
        elif kind < 0.85:
            steps[at] = step._replace(action=random.choice((BARE, PIECES, LOSE, CUT)))
        else:
            action = random.choice((FIN, RESET, WAIT, WAIT, MESSAGE))
            steps.insert(at, Step(action, step.lane, random.randrange(2), step.data if action == MESSAGE else b"\x7f"))
    return pack(steps)


# Seeds.


def seeds_of(recording):
    """The whole recording, each kind of connection in it, and each of those as it looks with no keys."""
    events = list(api.events(recording.capture, recording.keys))
    found = [event for event in events if isinstance(event, api.Message)]
    closed = [event.connection for event in events if isinstance(event, ConnectionClosed)]
    closers = {each.id: each.closed_by() ^ each.flipped for each in closed if each.closed_by() >= 0}
    by_connection = {}
    for message in found:
        by_connection.setdefault(message.connection.id, []).append(message)
    seeds = {recording.name: pack(_steps(found, closers))}
    for own in by_connection.values():
        kind = own[-1].connection.command_name(), *dict.fromkeys(message.type for message in own)
        seeds[kind] = pack(_steps(own, closers))
        if own[-1].connection.cipher == "AES" and not own[0].connection.is_udp:
            seeds["sealed", *kind] = pack(_steps(own, closers, sealed=True))
    return seeds


def _steps(found, closers, sealed=False):
    lanes, begun, time = {}, set(), found[0].time if found else 0
    lasts = {message.connection.id: message for message in found}
    chunked = False
    for message in found:
        connection, end = message.connection, message.side ^ message.connection.flipped
        if message.time - time >= 1:
            yield Step(WAIT, 0, 0, bytes([min(255, int(message.time - time))]))
            time = message.time
        fields = {name: _trimmed(message, name) for name in message.fields}
        data = message.layout.pack(fields)
        if connection.is_udp:
            number = b"" if "command" in fields else connection.command.to_bytes(8, signed=True)
            yield Step(DATAGRAM, 0, 0, number + data)
            continue
        if connection.id not in lanes:
            lanes[connection.id] = len(lanes) % 256
            callers_first = [connection.address(side ^ connection.flipped) for side in (0, 1)]
            hosts = bytes(int(f"0{address.split('.')[-1] * ('.' in address)}") for address in callers_first)
            yield Step(OPEN, lanes[connection.id], 0, hosts)
        lane, is_data = lanes[connection.id], message.layout is FILE_DATA
        data = b"x" * min(message.size, _FILE_SIZE) if is_data else data
        if not sealed:
            data = data.replace(b"CryptoMethods = ", b"CryptoMethodz = ")  # a session with no cipher
        elif message.prefixed or is_data:
            data = b"\x99" * (len(data) + (16 if end in begun else 32))
            begun.add(end)
        yield Step(BARE if is_data and not chunked else MESSAGE, lane, end, data)
        chunked = "chunk" in fields
        if lasts[connection.id] is message and closers.get(connection.id, -1) >= 0:
            yield from (Step(FIN, lane, closers[connection.id] ^ turn) for turn in (0, 1))


def _trimmed(message, name):
    """Small files, and only the attributes that cedarscope looks at, so that most edits land where they matter."""
    value = message.fields[name]
    if isinstance(value, Ad):
        lines = [line for line in value.lines() if line != SECRET_MARKER]
        return ad_from_lines(line for line in lines if line.partition(b" ")[0] in _words_in_source())
    is_size = (message.type, name) == ("FILE_SIZE", "size") or (name == "mode_or_size" and value > 0o777)
    return min(value, _FILE_SIZE) if is_size else value


@cache
def _words_in_source():
    sources = Path(cedarscope.__file__).parent.rglob("*.py")
    return {word for source in sources for word in re.findall(rb'"(\w+)"', source.read_bytes())}
