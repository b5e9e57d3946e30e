"""Each target takes any bytes, and raises only if it has found a fault."""

import bz2
import gzip
import io
import json
import lzma
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from random import Random
from typing import NamedTuple

import zstandard

from cedarscope import api
from cedarscope.capture import PacketSink
from cedarscope.capture.arriving import ArrivingCapture
from cedarscope.cli import main
from cedarscope.errors import CedarscopeError
from cedarscope.keylog.events import TraceParser
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.wire.ciphers import claim_keys
from cedarscope.wire.classad import pack_ad, read_ad
from cedarscope.wire.keyring import KeyRing
from cedarscope.wire.keytext import add_line
from cedarscope.wire.literals import value_of
from cedarscope.wire.primitives import Malformed, Reader, text, untext
from cedarscope.wire.secrets import mask_attribute, mask_secret
from fuzz import damage, scripts
from fuzz.checks import check_capture, scratch_folder
from fuzz.mutation import mutate_bytes
from support import packets
from support.recordings import recording

MAX_INPUT = 32 << 10


def mutate_plainly(data, random, other):
    for _ in range(random.choice((1, 2, 8))):
        data = mutate_bytes(data, random)
    return data


class Target(NamedTuple):
    run: Callable  # takes bytes
    seeds: Callable  # takes recordings, and returns bytes
    mutate: Callable = mutate_plainly  # takes bytes, a `Random` and another seed


def capture_file(data):
    """pcap, pcapng, compression, link layers, tunnels, IP, TCP and UDP."""
    with scratch_folder() as folder, suppress(CedarscopeError):
        (folder / "capture").write_bytes(data)
        check_capture(folder / "capture")


def capture_seeds(recordings):
    talk = packets.Conversation().connect().send(0, scripts.framed((60011).to_bytes(8))).close().frames
    six = packets.Conversation(("2001:db8::1", 40000), ("2001:db8::2", 9618)).connect().send(0, bytes(99)).frames
    samples = [damage.frames_in(each)[:12] for each in recordings[::8]]
    samples += [packets.encapsulate(talk + six, name) for name in packets.ENCAPSULATIONS]
    samples += [packets.fragment(talk + six, 24), [*talk[:1], packets.icmp_error(talk[0], "192.0.2.9", 3, 1)]]
    for each in recordings:
        samples += [udp[:6]] if (udp := [f for f in damage.frames_in(each) if f.headers.protocol == 17]) else []
    with scratch_folder() as folder:
        files = [packets.write(folder / name, frames).read_bytes() for frames in samples for name in ("a", "a.pcapng")]
    return files + [packer.compress(files[0]) for packer in (gzip, lzma, bz2, zstandard)]


def conversation(data):
    """Framing, every dialogue, the pool, the findings and the text and JSON reports."""
    with scratch_folder() as folder:
        check_capture(packets.write(folder / "capture", scripts.frames_of(scripts.unpack(data))))


def conversation_seeds(recordings):
    by_kind = {kind: seed for each in recordings for kind, seed in scripts.seeds_of(each).items()}
    return [seed for seed in by_kind.values() if len(seed) <= MAX_INPUT]


def commands(data):
    """The same conversations through each command, and so through extraction, export and HTML."""
    with scratch_folder() as folder:
        check_commands(packets.write(folder / "capture", scripts.frames_of(scripts.unpack(data))), folder)


def check_commands(capture, folder, *options):
    """Returns all that was printed."""
    out = io.StringIO()
    for words in (
        ("analyze", "--html", folder / "report.html"),
        ("messages", "-v"),
        ("ads", "--json"),
        ("transfers", "--extract", folder / "files"),
        ("jobs",),
        ("export", "-o", folder / "export.pcapng"),
    ):
        with redirect_stdout(out), redirect_stderr(io.StringIO()) as errors:
            status = main([words[0], *map(str, (capture, *words[1:], *options))])
        assert status == 0 or "nothing to export" in errors.getvalue(), errors.getvalue()
        assert errors.getvalue().replace("\n", "").isprintable()
    assert out.getvalue().replace("\n", "").isprintable()
    return out.getvalue()


def damaged_recording(data):
    """The ciphers, the key search and resynchronisation. The input is a recording's name and a random seed."""
    name, _, seed = data.partition(b" ")
    with suppress(LookupError, UnicodeError):
        chosen = recording(name.decode())
        name = None
    if name is None:
        random = Random(seed)
        frames = damage.lose(damage.frames_in(chosen), random)
        frames = damage.corrupt(frames, random) if random.random() < 0.5 else frames
        with scratch_folder() as folder:
            check_capture(packets.write(folder / "capture", frames), [chosen.keys] * random.randrange(2))


def reseed(data, random, other):
    return data.partition(b" ")[0] + b" %d" % random.getrandbits(32)


def classad(data):
    """An ad in either encoding, with its literals and masking."""
    reader = Reader(data[1:], prefixed=data[:1] == b"\1")
    try:
        ad = read_ad(reader)
    except Malformed:
        return
    again = read_ad(Reader(pack_ad(ad, reader.prefixed), reader.prefixed))
    assert again.items(show_secrets=True) == ad.items(show_secrets=True)
    json.dumps([ad.to_dict(), ad.masked().to_dict(), ad.string("Name"), ad.integer("Cpus")], allow_nan=False)


def _ads(recordings):
    found = (message for each in recordings[::4] for message in api.messages(each.capture, each.keys))
    return {m.type: value for m in found for value in m.fields.values() if isinstance(value, api.Ad)}.values()


def classad_seeds(recordings):
    return [bytes([prefixed]) + pack_ad(ad, prefixed) for ad in _ads(recordings) for prefixed in (False, True)]


def expression(data):
    source = text(data)
    json.dumps([value_of(source), value_of(mask_attribute("Any", source)), mask_secret(source)], allow_nan=False)


def expression_seeds(recordings):
    sources = {source for ad in _ads(recordings) for _, source in ad.items(show_secrets=True)}
    return [untext(source) for source in sorted(sources) if set(source) & set("[{#")]


def key_file(data):
    """Key logs, claim ids and KEYPRINTF lines. No message may quote a key."""
    with scratch_folder() as folder:
        (folder / "keys").write_bytes(data)
        ring = KeyRing()
        try:
            said = " ".join(load_keys(ring, [folder / "keys"]))
        except CedarscopeError as error:
            said = str(error)
    assert not any(word in said for word in text(data).split() if len(word) >= 16)
    for session in ring.claims:
        assert claim_keys(untext(ring.secret_of_claim(session)))


def key_seeds(recordings):
    claim = b'<192.0.2.11:9618?sock=startd>#1700000000#1#[Encryption="YES";]' + b"5d" * 32
    printed = b"01/02/27 07:47:16 KEYPRINTF: [24] " + b"a1" * 24
    return [each.keys.read_bytes()[:400] for each in recordings[::8]] + [
        claim,
        printed,
        b"AES %s time=1.5" % (b"0f" * 32),
    ]


def arriving(data):
    """A capture that comes through a pipe in pieces holds as many packets as when it comes whole."""
    counts = []
    for size in (len(data) + 1, 7):
        capture = ArrivingCapture("pipe")
        with suppress(CedarscopeError):
            for at in range(0, len(data), size):
                capture.push(data[at : at + size], PacketSink())
            capture.end("", False)
        counts.append((capture.packets, capture.damage))
    assert counts[0] == counts[1]


def scapy_layers(data):
    """Dissects, shows and rebuilds a TCP segment or a datagram."""
    from scapy.layers.inet import TCP, UDP

    import cedarscope.layers  # noqa: F401

    header = bytes(
        UDP(dport=9618, len=min(len(data) + 7, 0xFFFF), chksum=0) if data[:1] == b"u" else TCP(dport=9618, chksum=0)
    )
    packet = (UDP if data[:1] == b"u" else TCP)(header + data[1:])
    assert (packet.show(dump=True) + packet.summary()).replace("\n", "").isprintable()
    assert bytes(packet) == header + data[1:]


def scapy_seeds(recordings):
    seen = (frame.headers for each in recordings for frame in damage.frames_in(each)[:150])
    kinds = {
        (each.protocol, each.payload[5:13]): each
        for each in seen
        if each.payload[:2] in (b"\1\0", b"Ma", b"CR", b"\0\0")
    }
    return [(b"u" if each.protocol == 17 else b"t") + each.payload[:2000] for each in list(kinds.values())[:200]]


def trace(data):
    """The kernel's trace text. Every line made of it is one that `--keys` takes."""
    ring = KeyRing()
    for line in TraceParser(lambda note: None).feed(data, 0.0):
        assert add_line(ring, ring.new_log(), line)


def trace_seeds(recordings):
    event = b" condor_master-42 [001] DBZff 812.25: key1: (0x7f3a5c84fdc0) cipher=3 %s k0=0x1 k1=0x2 k2=0x3 k3=0x4\n"
    return [event % b"length=32", event % b"begin=100 end=132", b"CPU:1 [LOST 5 EVENTS]\n"]


TARGETS = {
    "capture-file": Target(capture_file, capture_seeds),
    "conversation": Target(conversation, conversation_seeds, scripts.mutate),
    "commands": Target(commands, conversation_seeds, scripts.mutate),
    "recording": Target(damaged_recording, lambda found: [f"{each} 0".encode() for each in found], reseed),
    "classad": Target(classad, classad_seeds),
    "expression": Target(expression, expression_seeds),
    "key-file": Target(key_file, key_seeds),
    "pipe": Target(arriving, capture_seeds),
    "scapy": Target(scapy_layers, scapy_seeds),
    "trace": Target(trace, trace_seeds),
}
