"""Real recordings, edited into what admins' own captures look like, give the findings of the clean one."""

import gzip
import struct
from functools import cache
from random import Random

import pytest

from cedarscope import api
from cedarscope.capture.packet import TCP
from cedarscope.streams.header import ACK, SYN
from support import packets
from support.packets import duplicate, encapsulate, fragment, read, shift, write
from support.recordings import recording

PSH = 0x08
SAMPLE = (
    "partial-get.clear",
    "write-failure.stock",
    "ccb-no-callback.stock",
    "lost-updates.clear",
    "healthy-idle.blowfish",
)


def verdict(capture, keys):
    """The findings, less frame numbers and times, and how much was read."""
    analysis = api.analyze(capture, keys)
    coverage = analysis.coverage
    findings = [(each.name, each.severity, each.certainty, each.count, each.hosts) for each in analysis.findings]
    return sorted(findings), (coverage.decoded, coverage.encrypted, coverage.unknown)


@cache
def clean(chosen):
    return encapsulate(read(chosen.capture), "ethernet"), verdict(chosen.capture, chosen.keys)


def one_file(edit):
    return lambda frames, folder: write(folder / "edited.pcapng", edit(frames))


def rotated(frames, folder):
    """As tcpdump -C -W leaves them once it has wrapped round, some compressed, with the newest still empty."""
    size = len(frames) // 11 + 1
    for name, at in zip(Random(1).sample(range(12), 12), range(0, len(frames), size), strict=False):
        path = write(folder / f"pool.pcap{name}", frames[at : at + size])
        if name % 3 == 0:
            path.write_bytes(gzip.compress(path.read_bytes(), 1))
    (folder / "pool.pcap12").touch()
    return folder


def on_each_host(frames, folder):
    """Each host sees its own packets, by its own clock."""
    parties = [frame.headers[:2] for frame in frames]
    hosts = sorted({host for pair in parties for host in pair})
    views = [[frame for frame, pair in zip(frames, parties, strict=True) if host in pair] for host in hosts]
    return [write(folder / f"{n}.pcap", shift(view, (0, 0.003, -0.02)[n % 3])) for n, view in enumerate(views)]


def _tcp_at(frame):
    """Where the TCP header is, or 0 if the frame is not plain IPv4 with TCP."""
    return 34 if frame.data[12:15] == b"\x08\x00\x45" and frame.data[23] == TCP else 0


def _patched(frame, at, data):
    return frame._replace(data=frame.data[:at] + data + frame.data[at + len(data) :])


def bad_checksums(frames):
    return [
        _patched(_patched(frame, 24, b"\xde\xad"), 50, b"\xbe\xef") if _tcp_at(frame) else frame for frame in frames
    ]


def offloaded(frames):
    """Consecutive segments are joined, beyond 64 KiB as in BIG TCP, and their IP length is 0."""
    joined = []
    for frame in frames:
        before, now = joined[-1].headers if joined else packets.Headers(), frame.headers
        if _tcp_at(frame) and before.payload and now.payload and before[:5] == now[:5] and now.flags | PSH == ACK | PSH:
            (start,), (sequence,) = (struct.unpack_from("!I", each.data, 38) for each in (joined[-1], frame))
            if start + len(before.payload) == sequence and frame.time - joined[-1].time < 0.01:
                joined[-1] = _patched(joined[-1]._replace(data=joined[-1].data + now.payload), 16, bytes(2))
                continue
        joined.append(frame)
    return joined


def ports_reused(frames):
    """A connection takes the port of the last one between the same hosts, if that is over."""
    keys = [frozenset({(h.src, h.sport), (h.dst, h.dport)}) for h in (frame.headers for frame in frames)]
    last = {key: index for index, key in enumerate(keys)}
    closed = {key for key, frame in zip(keys, frames, strict=True) if frame.headers.flags & 0x05}
    ports, latest, edited = {}, {}, []
    for index, (frame, key) in enumerate(zip(frames, keys, strict=True)):
        headers = frame.headers
        if headers.flags == SYN and key not in ports and key in closed and _tcp_at(frame):
            route = headers.src, headers.dst, headers.dport
            earlier = latest.get(route)
            ports[key] = headers.sport, ports[earlier][1] if earlier and last[earlier] < index else headers.sport
            latest[route] = key
        if key in ports:
            frame = _patched(frame, 34 if headers.sport == ports[key][0] else 36, ports[key][1].to_bytes(2))
        edited.append(frame)
    return edited


def stepped_back(seconds):
    def edit(frames):
        # Within a burst: the length of a pause that a step falls in cannot be known.
        at = min(range(len(frames) // 3, len(frames) * 2 // 3), key=lambda n: frames[n].time - frames[n - 1].time)
        return frames[:at] + shift(frames[at:], -seconds)

    return edit


def wrapped(name):
    return lambda frames: encapsulate(frames, name)


EDITS = {
    "rotated": rotated,
    "on-each-host": on_each_host,
    "twice": one_file(duplicate),
    "fragments": one_file(fragment),
    "offload": one_file(offloaded),
    "bad-checksums": one_file(bad_checksums),
    "port-reuse": one_file(ports_reused),
    "clock-back-0.5s": one_file(stepped_back(0.5)),
    "clock-back-1h": one_file(stepped_back(3600)),
    "mirrored-tunnel": one_file(lambda frames: duplicate(fragment(encapsulate(frames, "vxlan"), 1480))),
    **{name: one_file(wrapped(name)) for name in ("vlan", "qinq", "vxlan", "gre", "erspan2", "erspan3")},
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("name", SAMPLE)
def test_the_findings_are_those_of_the_clean_capture(name, edit, tmp_path):
    chosen = recording(name)
    frames, expected = clean(chosen)
    assert bool(expected[0]) != chosen.healthy
    assert verdict(EDITS[edit](frames, tmp_path), chosen.keys) == expected


KEY_LOGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "upper-case": str.upper,
    "lower-case": str.lower,
    "blank-lines": lambda text: text.replace("\n", "\n \n\n"),
    "no-last-newline": str.rstrip,
    "tabs-and-indents": lambda text: text.replace(" ", "\t").replace("\n", " \n  "),
}


@pytest.mark.parametrize("edit", KEY_LOGS)
def test_a_key_log_saved_another_way(edit, tmp_path):
    chosen, keys = recording("write-failure.stock"), tmp_path / "keys.log"
    keys.write_bytes(KEY_LOGS[edit](chosen.keys.read_text()).encode())
    assert verdict(chosen.capture, keys) == clean(chosen)[1]
    assert api.analyze(chosen.capture, keys).notes == []


def test_a_half_written_last_line_is_named_and_not_quoted(tmp_path):
    chosen, keys = recording("write-failure.stock"), tmp_path / "keys.log"
    text = chosen.keys.read_text()
    keys.write_text(text + "AES " + "c0ffee" * 5)
    assert verdict(chosen.capture, keys) == clean(chosen)[1]
    assert api.analyze(chosen.capture, keys).notes == [
        f"{keys}: not a key, so skipped: line {len(text.splitlines()) + 1}"
    ]
