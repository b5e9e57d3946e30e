"""Holds the dissector to the Python decoder, on every capture in pcaps/ and on its export."""

from collections import Counter, defaultdict

import pytest

from cedarscope.pipeline.engine import Engine
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.protocol.commands import DC_AUTHENTICATE
from cedarscope.protocol.events import Observer
from cedarscope.protocol.exported import EXPORT_MARK
from cedarscope.protocol.layout import UNKNOWN
from cedarscope.wire.classad import Ad
from cedarscope.wire.keyring import KeyRing
from support import packets
from support.command import run_on
from support.recordings import recordings
from wireshark.combined import CombinedCapture

# An export leaves out the files' data, and with it the marker of an empty one.
FILE_CONTENTS = ("FILE_DATA", "FILE_EMPTY")
# It also marks the handshake, and overwrites the random values there.
REWRITTEN = (f"{EXPORT_MARK} = ", "ECDHPublicKey = ", "Nonce = ")


class Decoded(Observer):
    """Counts the facts that Python reads from some frames."""

    def __init__(self, frames, keys):
        self.facts, self._ring, self._keyless = Counter(), KeyRing(), not keys
        self._unplaced = []
        load_keys(self._ring, keys)
        engine = Engine(self, self._ring)
        for frame in frames:
            engine.sink.push(frame.data, frame.time, frame.link, frame.length)
        engine.end()
        # An export names a connection's command at its start, though Python may have learned it only later.
        self.facts.update(("message", kind, connection.command) for kind, connection in self._unplaced)

    def message(self, message):
        if self._keyless:
            self._ring.claims.clear()  # Python would go on to use the claim ids that it has read; Lua has no ciphers
        if message.layout is UNKNOWN or message.type in FILE_CONTENTS:
            return
        command = message.fields.get("command", message.connection.command)
        if not message.sealed and command < 0 and not self._keyless:
            self._unplaced.append((message.type, message.connection))
        elif not message.sealed:
            self.facts["message", message.type, command] += 1
        for ad in _ads(list(message.fields.values())):
            self.facts["ad", message.type, ad.string("Name"), _attributes(map(" = ".join, ad.items()))] += 1

    def transfer(self, event):
        if event.over:
            self.facts.update(("file", file.name, file.announced) for file in event.transfer.files if file.name)


def _ads(value):
    if isinstance(value, Ad):
        return [value]
    return [ad for item in value for ad in _ads(item)] if isinstance(value, list | tuple) else []


def _all(tree, name):
    found = tree.get(name, [])
    return found if isinstance(found, list) else [found]


def _attributes(lines):
    """As in a ClassAd, the last of a repeated name wins."""
    by_name = {line.partition(" = ")[0].lower(): line for line in lines if not line.startswith(REWRITTEN)}
    return frozenset(by_name.values())


def _count_message(facts, tree):
    kind, ads = tree.get("cedar.type"), _all(tree, "cedar.ad_tree") or _all(tree, "cedar.ad")
    name, size = tree.get("cedar.file.name"), tree.get("cedar.file.size")
    if name and kind == "FILE_NAME":
        facts["file", name, None] += 1
    if name and size:
        facts["file", name, None] -= 1
        facts["file", name, int(size)] += 1
    if kind in (None, "UNKNOWN", *FILE_CONTENTS):
        return
    commands = [int(number) for number in _all(tree, "cedar.command")]
    if "cedar.sealed" not in tree and not any("cedar.sealed" in ad for ad in ads):
        facts["message", kind, DC_AUTHENTICATE if kind == "DC_AUTHENTICATE" else (commands or [-1])[-1]] += 1
    for ad in ads:
        if isinstance(ad, dict) and "cedar.sealed" in ad:
            continue  # Python drops an ad that it cannot read to its end
        ad = ad or {}
        facts["ad", kind, ad.get("cedar.ad.name", ""), _attributes(_all(ad, "cedar.ad.attr"))] += 1


def dissected(tshark, combined):
    facts = defaultdict(Counter)
    for packet in tshark.packets(combined.path):
        name = combined.name_of(packet.number)
        assert not {"_ws.lua.error", "_ws.malformed"} & {layer.layer_name for layer in packet.layers}, name
        for layer in [packet.cedar, *packet.cedar.duplicate_layers]:
            _count_message(facts[name], layer._all_fields)  # pyshark's accessors build an object for each attribute
    return facts


def require_agreement(expected, found):
    lines = []
    for name, facts in expected.items():
        for reader, own, other in (("Python", facts, found[name]), ("Wireshark", found[name], facts)):
            known = {line for fact in other if fact[0] == "ad" for line in fact[3]}
            for fact, count in list((own - other).items())[:4]:
                attributes = sorted(fact[3] - known)[:3] if fact[0] == "ad" else ""
                lines.append(f"{name}: only {reader} has {count} of {fact[:3]} {attributes}")
    if lines:
        pytest.fail("\n".join(lines), pytrace=False)


@pytest.fixture(scope="module")
def originals():
    return {recording.name: packets.read(recording.capture) for recording in recordings()}


@pytest.fixture(scope="module")
def keyless(originals, tmp_path_factory):
    combined = CombinedCapture(tmp_path_factory.mktemp("combined") / "captures.pcapng", originals)
    return combined, {name: Decoded(frames, []).facts for name, frames in originals.items()}


@pytest.fixture(scope="module")
def exported(originals, tmp_path_factory):
    folder, exports, expected = tmp_path_factory.mktemp("exports"), {}, {}
    for recording in recordings():
        run_on(recording, "export", "-o", folder / "export.pcapng")
        exports[recording.name] = packets.read(folder / "export.pcapng")
        expected[recording.name] = Decoded(originals[recording.name], [recording.keys]).facts
    return CombinedCapture(folder / "exports.pcapng", exports), expected


def test_captures_agree_with_python_without_keys(tshark, keyless):
    combined, expected = keyless
    assert {fact[0] for facts in expected.values() for fact in facts} == {"message", "ad", "file"}
    require_agreement(expected, dissected(tshark, combined))


def test_exports_agree_with_python_with_keys(tshark, exported):
    combined, expected = exported
    require_agreement(expected, dissected(tshark, combined))
