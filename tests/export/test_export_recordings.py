"""Every recording's export: what it must keep, what it must not, and what Wireshark makes of it."""

import json
import re
import subprocess
from collections import Counter

import pytest
from exporting import export, findings, listing, run, told

from cedarscope.pipeline.reading import Reading
from cedarscope.protocol.context import FileSink
from cedarscope.protocol.events import Observer
from cedarscope.wire.classad import Ad
from support import packets
from support.recordings import recording, recordings

KEYLESS = r"/(healthy|healthy-midstream|healthy-udp|partial-get|reset-on-output|write-failure|denied|\w+-updates)\."


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    made = {}

    def get(each):
        if each not in made:
            made[each] = export(tmp_path_factory.mktemp("export"), each.capture, "--keys", each.keys)
        return made[each]

    return get


def assert_reads_back(path, *original):
    for command in ("ads", "transfers", "jobs"):
        assert listing(command, path) == listing(command, *original), command
    before, after = (
        Counter(json.dumps(one) for one in listing("messages", *words) if not one["fragment"])
        for words in (original, [path])
    )
    assert not before - after
    cut_files = [each for each in listing("transfers", path) if each["outcome"] != "complete"]
    assert [json.loads(line)["type"] for line in after - before] in ([], ["FILE_DATA"] * len(cut_files))
    assert told(path) == told(*original)


@pytest.mark.parametrize("each", recordings(), ids=str)
def test_with_no_keys_it_reads_as_the_original_does_with_them(each, exported):
    assert_reads_back(exported(each), each.capture, "--keys", each.keys)


@pytest.mark.parametrize("each", recordings(KEYLESS), ids=str)
def test_made_with_no_keys_it_keeps_what_lengths_tell_and_nothing_that_keys_open(each, tmp_path):
    path = export(tmp_path, each.capture)
    assert_reads_back(path, each.capture)
    assert listing("messages", path, "--keys", each.keys) == listing("messages", path)


class Samples(FileSink):
    def __init__(self, sample):
        self._sample = sample

    def begin(self, transfer, file):
        return lambda offset, data: self._sample(data[:32]) if offset < 5000 else None


class Secrets(Observer):
    """Collects what must not be exported, by its own rules and not by those of the masking."""

    def __init__(self, each):
        self.found = set()
        list(Reading(each.capture, each.keys, files=Samples(self._sample), tap=self).blocks())

    def message(self, message):
        for name, value in message.fields.items():
            for item in value if isinstance(value, list) else [value]:
                self._collect(name, item)

    def _collect(self, name, value):
        if isinstance(value, tuple):
            self._collect("claim_id", value[0])
            self._collect("ad", value[1])
        elif isinstance(value, Ad):
            for attribute, expression in value.items(show_secrets=True):
                self._collect(attribute, expression.strip('"'))
        elif isinstance(value, bytes):  # nonces, proofs, wrapped keys, TLS records, tokens and streamed files
            self._sample(value[-32:])
        elif isinstance(value, str):
            self.found |= {key.encode() for key in re.findall(r"[#\]]([0-9a-f]{32,})", value)}
            if name.lower().endswith(("transferkey", "_key", "nonce", "ecdhpublickey")) and value:
                self.found.add(value.encode())

    def _sample(self, data):
        if len(set(data)) > 12:
            self.found.add(data)


@pytest.mark.parametrize("each", recordings(), ids=str)
def test_no_secret_or_file_content_is_in_it(each, exported):
    secrets = Secrets(each)
    logged = re.findall(r"^\w+ ([0-9a-f]{32,})", each.keys.read_text(), re.MULTILINE)
    assert secrets.found or not listing("jobs", each.capture)
    data = exported(each).read_bytes()
    hexadecimal = b" ".join(set(re.findall(rb"[0-9a-f]{16,}", data.lower())))
    for secret in secrets.found | {bytes.fromhex(key)[:16] for key in logged}:
        assert secret not in data
        assert secret.hex().encode() not in hexadecimal
    assert not re.search(rb"eyJ[\w-]+\.[\w-]+\.[\w-]{20}", data)


def test_the_search_for_secrets_has_each_kind_to_look_for():
    secrets = Secrets(recording("healthy.raw"))
    assert {len(secret) for secret in secrets.found} >= {32, 64}  # file content, and a claim's key
    assert any(b"#" in secret and secret.isascii() for secret in secrets.found)  # a transfer key


def test_extracting_from_it_writes_only_the_files_that_were_empty(exported, tmp_path):
    run("transfers", exported(recording("healthy.stock")), "--extract", tmp_path)
    written = {path.name: path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {"empty.txt": 0, "_condor_stderr": 0}


def tshark(path, display_filter, *fields):
    checks = [word for name in ("ip", "tcp", "udp") for word in ("-o", f"{name}.check_checksum:TRUE")]
    shown = [word for field in fields for word in ("-e", field)]
    command = ["tshark", "-n", "-r", path, *checks, "-Y", display_filter, "-T", "fields", *shown]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def joined(paths, folder):
    """pcapng files can be joined end to end, which saves starting tshark for each, unless they share a connection."""
    ends_in = []
    for path in paths:
        headers = [frame.headers for frame in packets.read(path)]
        ends = {(each.src, each.sport, each.dst, each.dport) for each in headers if each.sport}
        at = next((at for at, taken in enumerate(ends_in) if taken.isdisjoint(ends)), len(ends_in))
        ends_in += [set()] * (at == len(ends_in))
        ends_in[at] |= ends
        with (folder / f"{at}.pcapng").open("ab") as file:
            file.write(path.read_bytes())
    return sorted(folder.glob("*.pcapng"))


def test_wireshark_finds_nothing_wrong_with_the_packets_and_shows_every_finding(exported, tmp_path):
    files = joined(map(exported, recordings()), tmp_path)
    bad_sum = " or ".join(f"{name}.checksum.status == 0" for name in ("ip", "tcp", "udp", "icmp", "icmpv6"))
    noise = "tcp.analysis.flags and tcp.flags.syn == 0"  # a SYN that went unanswered is repeated
    for path in files:
        assert tshark(path, f"_ws.malformed or {bad_sum} or ({noise})", "frame.number", "_ws.expert.message") == ""
    comments = "".join(tshark(path, "frame.comment", "frame.comment") for path in files)
    due = [
        each
        for faulty in recordings()
        if not faulty.healthy
        for each in findings(faulty.capture, "--keys", faulty.keys)
    ]
    assert due
    for finding in due:
        assert f"cedarscope {finding['name']} ({finding['severity']}" in comments
        assert finding["summary"].partition("\\")[0] in comments
