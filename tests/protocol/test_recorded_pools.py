"""The decoder against real daemons."""

import random
import re

import pytest

from cedarscope import api
from cedarscope.protocol.layout import UNKNOWN
from cedarscope.protocol.messages import FILE_DATA
from cedarscope.records.events import ConnectionClosed
from support.cedar import Decoded
from support.packets import drop, read
from support.recordings import recording, recordings

HEALTHY = [found for found in recordings(r"^\d") if found.healthy]


@pytest.mark.parametrize("found", HEALTHY, ids=str)
def test_with_keys_every_byte_of_a_healthy_pool_is_decoded(found):
    coverage = api.analyze(found.capture, found.keys).coverage
    assert coverage.decoded > 10_000
    assert (coverage.encrypted, coverage.unknown, coverage.missed) == (0, 0, 0)


@pytest.mark.parametrize("found", recordings(r"^\d.*healthy\."), ids=str)
def test_with_no_keys_the_same_bytes_are_accounted_for(found):
    without, full = api.analyze(found.capture).coverage, api.analyze(found.capture, found.keys).coverage
    assert without.decoded + without.encrypted + without.unknown == full.decoded


@pytest.mark.parametrize("found", recordings(r"^\d.*/healthy(-udp|-idle|-ccb)?\."), ids=str)
def test_we_see_as_many_updates_as_the_collector_handled(found):
    seen = sum(message.type == "UPDATE_STARTD_AD" for message in api.messages(found.capture, found.keys))
    assert seen == found.truth["startd_updates_handled"]


@pytest.mark.parametrize("found", recordings(r"^\d.*healthy\.(raw|clear)"), ids=str)
def test_packing_a_message_gives_the_bytes_that_the_daemon_sent(found):
    frames = read(found.capture)
    streams = {}
    for headers in (frame.headers for frame in frames):
        key = headers.src, headers.sport, headers.dport
        streams[key] = streams.get(key, b"") + headers.payload
    wire = b"".join(streams.values())
    short = [m for m in Decoded(frames).messages if m.size < 4091 and m.layout is not FILE_DATA]
    assert len(short) > 100
    for message in short:
        assert b"\x01" + message.size.to_bytes(4) + message.layout.pack(message.fields) in wire, message


def test_the_handshake_names_each_method_tried():
    events = api.events(recording("healthy.stock").capture)
    first = min((e.connection for e in events if isinstance(e, ConnectionClosed)), key=lambda each: each.id)
    assert [(attempt.method, attempt.succeeded) for attempt in first.attempts] == [("FS", False), ("TOKEN", True)]
    assert (first.subsystem, first.client_version, first.cipher) == ("SCHEDD", "23.9.6", "AES")


def test_ssl_is_stepped_over():
    assert "SSL" in {message.connection.method for message in api.messages(recording("healthy-ssl.stock").capture)}


def test_ccb_swaps_the_roles():
    found = recording("healthy-ccb.stock")
    (claim,) = [m for m in api.messages(found.capture, found.keys) if m.type == "REQUEST_CLAIM"]
    assert (claim.src, claim.connection.client_port, claim.connection.flipped) == ("192.0.2.2", 9618, True)


def test_claim_ids_in_readable_traffic_open_their_sessions():
    messages = list(api.messages(recording("healthy.hostbased").capture))
    (exit_call,) = [message for message in messages if message.type == "job_exit"]
    assert (exit_call.connection.cipher, exit_call.fields["reason"]) == ("AES", 100)


@pytest.mark.parametrize("name", ["healthy.stock", "healthy.3des"])
def test_a_claim_id_is_a_key_to_its_job_and_nothing_else(name, tmp_path):
    found = recording(name)
    claim_id = next(m.fields["claim_id"] for m in api.messages(found.capture, found.keys) if m.type == "ACTIVATE_CLAIM")
    (tmp_path / "claims").write_text(claim_id + "\n")
    assert [job.exit_code for job in api.jobs(found.capture, tmp_path / "claims")] == [0]
    assert api.ads(found.capture, tmp_path / "claims") == []


def test_a_daemon_log_with_keyprintf_lines_opens_the_older_ciphers(tmp_path):
    found = recording("healthy-idle.blowfish")
    keys = re.findall(r"BLOWFISH (\w+)", found.keys.read_text())
    lines = [f"01/02/27 07:47:13 KEYPRINTF: [24] {key}\n01/02/27 07:47:13 Calling HandleReq\n" for key in keys]
    (tmp_path / "CollectorLog").write_text("".join(lines))
    analysis = api.analyze(found.capture, tmp_path / "CollectorLog")
    assert (analysis.coverage.encrypted, analysis.notes) == (0, [])


def updates(decoded):
    found = [m.ad("ad") for m in decoded.messages if m.type == "UPDATE_STARTD_AD" and m.fields]
    return [(ad.string("Name"), ad.integer("UpdateSequenceNumber")) for ad in found]


@pytest.mark.parametrize("security", ["stock", "3des", "md5", "clear", "raw"])
def test_updates_are_read_again_after_any_start_or_gap(security):
    found = recording(f"healthy.{security}")
    frames = read(found.capture)
    whole = Decoded(frames, [found.keys])
    first = next(m for m in whole.messages if m.type == "UPDATE_STARTD_AD")
    port = first.connection.client_port
    numbers = [n for n, frame in enumerate(frames, 1) if frame.headers.sport == port and frame.headers.payload]
    rng = random.Random(security)
    for number in [*numbers[:3], *rng.sample(numbers[3 : len(numbers) // 2], 4)]:
        for damaged in (frames[number:], drop(frames, number), drop(frames, *range(number, number + 9))):
            got = updates(Decoded(damaged, [found.keys]))
            assert set(got) <= set(updates(whole))
            assert got[-1:] == updates(whole)[-1:], number


def test_a_flipped_bit_under_aes_costs_one_message_and_shows_nothing_of_it():
    found = recording("healthy.stock")
    frames = read(found.capture)
    whole = Decoded(frames, [found.keys])
    victim = [m for m in whole.messages if m.type == "UPDATE_STARTD_AD"][2].frame - 1
    data = frames[victim].data
    frames[victim] = frames[victim]._replace(data=data[:-20] + bytes([data[-20] ^ 1]) + data[-19:])
    damaged = Decoded(frames, [found.keys])
    assert [m.fields for m in damaged.messages if m.layout is UNKNOWN] == [{}]
    assert len(updates(damaged)) == len(updates(whole)) - 1
