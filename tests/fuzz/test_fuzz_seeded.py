"""A quick, repeatable share of the fuzzing. It needs no atheris."""

import subprocess
from functools import cache
from random import Random

import pytest

from cedarscope import api
from cedarscope.pipeline.reading import Reading
from fuzz import damage
from fuzz.checks import check_capture
from fuzz.targets import TARGETS, check_commands
from support.packets import write
from support.recordings import recording, recordings

SEEDS = r"^built/|^23.9/(healthy-spool.stock|healthy-udp.clear|hibernate-overwritten.clear|write-failure.stock)"
RUNS = {
    "capture-file": 300,
    "conversation": 400,
    "commands": 8,
    "recording": 20,
    "classad": 2000,
    "expression": 2000,
    "key-file": 300,
    "pipe": 200,
    "scapy": 200,
    "trace": 500,
}
PAYLOAD = 66  # where a recording's TCP payload starts, at the latest


@cache
def seeds_from(make):
    return make(recordings(SEEDS))


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_seeds(name):
    target, random = TARGETS[name], Random(name)
    seeds = seeds_from(target.seeds)
    for _ in range(RUNS[name]):
        target.run(target.mutate(random.choice(seeds), random, random.choice(seeds)))


@pytest.mark.parametrize("name", ["partial-get.clear", "write-failure.stock", "healthy-idle.blowfish"])
def test_every_command_reads_what_editcap_has_damaged(name, tmp_path):
    chosen, damaged = recording(name), tmp_path / "damaged.pcapng"
    subprocess.run(["editcap", "-E", "0.0005", "--seed", "1", chosen.capture, damaged], check=True, capture_output=True)
    assert "DC_AUTHENTICATE" in check_commands(damaged, tmp_path, "--keys", chosen.keys)


def decrypted(messages):
    return {(each.type, each.layout.pack(each.fields)) for each in messages if each.prefixed}


@pytest.mark.parametrize("seed", range(4))
def test_aes_shows_nothing_that_was_not_sent(seed, tmp_path):
    chosen = recording("write-failure.stock")
    frames = damage.corrupt(damage.frames_in(chosen), Random(seed), PAYLOAD)
    shown = decrypted(api.messages(write(tmp_path / "corrupt.pcap", frames), chosen.keys))
    sent = {data for _, data in decrypted(api.messages(chosen.capture, chosen.keys))}
    assert shown
    assert {data for _, data in shown} <= sent


@pytest.mark.parametrize("name", ["write-failure.stock", "healthy-idle.blowfish", "healthy.3des"])
def test_wrong_keys_read_no_more_than_none(name, tmp_path):
    chosen, random = recording(name), Random(name)
    sizes = {"AES": 32, "BLOWFISH": 24, "3DES": 24}
    keys = tmp_path / "wrong.log"
    keys.write_text("".join(f"{cipher} {random.randbytes(size).hex()}\n" for cipher, size in [*sizes.items()] * 20))
    with_wrong, with_none = ([each.shown() for each in api.messages(chosen.capture, given)] for given in (keys, ()))
    assert with_wrong == with_none


@pytest.mark.parametrize("name", ["partial-get.clear", "write-failure.stock", "missing-output.raw"])
def test_lost_packets_expose_no_secret(name, tmp_path):
    chosen = recording(name)
    reading = Reading(chosen.capture, chosen.keys)
    list(reading.blocks())
    transfer_keys = [each.string("transfer_key") for each in api.messages(chosen.capture, chosen.keys)]
    secrets = [*reading.ring.claims.values(), *filter(None, transfer_keys)]
    assert secrets
    for seed in range(3):
        frames = damage.lose(damage.frames_in(chosen), Random(seed))
        output = check_capture(write(tmp_path / "lossy.pcap", frames), chosen.keys).output()
        assert not any(secret in output for secret in secrets if secret)
